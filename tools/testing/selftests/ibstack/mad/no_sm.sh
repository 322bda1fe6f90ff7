#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The log names a port that waits for a subnet manager, and a manager that has stopped.
# slow: it waits for the core's patience to end
# takes: 20
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"

stack ours softhca
fabric_up pair
check "a port without a subnet manager has no LID" prints 'port_lid:\s+0$' ibv_devinfo -d softib0
check "and the log says what it waits for" wait_for logged 'softib0: port 1: .*no subnet manager'

start_sm
stop_sm
must load ib_ipoib
must ip link set ib0 up
check "a subnet manager that has died is named" \
	wait_for logged 'softib0: port 1: the subnet manager at LID [0-9]+ may have stopped'
check "the port that waited was named once" \
	equal 1 "$(logged 'softib0: port 1: .*no subnet manager' | wc -l)"
finish
