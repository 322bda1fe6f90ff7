#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The in-kernel MAD interface and directed routes, on a mock HCA and a mock switch.
. "${0%/*}/../lib.sh"

SUITES=/sys/kernel/debug/mad_test

stack ours mad_test
check_program cat $SUITES/agents
check_program cat $SUITES/directed
check_program cat $SUITES/packing

if with_baselines; then
	must unload_modules
	stack distro mad_test
	TAP_PREFIX="the distribution's core agrees: " check_program cat $SUITES/packing
fi
finish
