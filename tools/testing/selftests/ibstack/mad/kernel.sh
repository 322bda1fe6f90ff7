#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The in-kernel MAD interface and directed routes, on a mock HCA and a mock switch.
. "${0%/*}/../lib.sh"

SUITES=/sys/kernel/debug/mad_test

stack ours mad_test
check_program cat $SUITES/agents
check_program cat $SUITES/directed
check_program cat $SUITES/drivers
check_program cat $SUITES/packing
check "QP1 has the queues that drivers are made for" \
	equal $'InfiniBand 128 512\nRoCE 128 512' "$(<$SUITES/queue_sizes)"

must unload_modules
must load ib_core send_queue_size=8192 recv_queue_size=2048
must load mad_test
check "bnxt_re, qedr: on RoCE no setting makes them larger than 512" \
	equal $'InfiniBand 8192 2048\nRoCE 512 512' "$(<$SUITES/queue_sizes)"

if with_baselines; then
	must unload_modules
	stack distro mad_test
	TAP_PREFIX="the distribution's core agrees: " check_program cat $SUITES/packing
fi
finish
