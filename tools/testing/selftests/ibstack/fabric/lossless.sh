#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# An InfiniBand link loses nothing to a receiver that is slower than its sender.
# cpus: 2
# slow: it keeps a receiver busy for seconds
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"

stack ours softhca
fabric_up pair
# OpenSM sweeps each second, and would give up on a port that was too busy to answer.
start_sm -s 1
check "a burst of multicast datagrams arrives whole" burst.bin
check "and the port counts no loss" equal 0 "$(counter hca1 1 PortRcvErrors)"
check "OpenSM has had every answer in time" not sm_logged IB_TIMEOUT
finish
