#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# An InfiniBand link loses nothing to a receiver that is slower than its sender.
# cpus: 2
# slow: it keeps a receiver busy for seconds
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"

stack ours softhca
fabric_up pair
start_sm
# OpenSM gives up on a port that is too busy to answer, as this one is on the debug kernel.
stop_sm
check "a burst of multicast datagrams arrives whole" burst.bin
check "and the port counts no loss" equal 0 "$(counter hca1 1 PortRcvErrors)"
finish
