#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Verbs programs run across three switches, and RC survives a pulled cable.
# timeout: 300
# takes: 20
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

DIRECT=/sys/module/softhca/parameters/direct

received() {
	echo $((4 * $(</sys/class/infiniband/softib1/ports/1/counters/port_rcv_data)))
}

received_more_than() {
	(($(received) > $1))
}

# The SM is stopped while the cable is pulled, so the transfer has to wait for it.
survives_pull() {
	local start cable transfer sm status=0

	sm=$(<sm.main/pid) start=$(received)
	rc_stream.bin "$PWD/enough" &
	transfer=$!
	wait_for received_more_than $((start + 1000000)) && kill -STOP "$sm" &&
		cable=$(pull_route "$(lid hca0)" "$(lid hca1)") &&
		wait_for discards "$cable" || status=1
	kill -CONT "$sm"
	start=$(received)
	wait_for received_more_than $((start + 1000000)) || status=1
	touch enough
	wait "$transfer" || status=1
	rm enough
	ibfabric plug "$cable" && wait_for all_active && return "$status"
}

discards() {
	(($(counter "${1%:*}" "${1#*:}" PortXmitDiscards) > 0))
}

direct_copies() {
	awk '{ sum += $1 } END { print sum + 0 }' \
		/sys/class/infiniband/softib[01]/ports/1/hw_counters/direct_copies
}

removed_while_busy() {
	local start

	start=$(received)
	rc_stream.bin "$PWD/never" &
	wait_for received_more_than $((start + 100000)) && within 30 ibfabric down &&
		[ ! -e /sys/class/infiniband/softib0 ]
}

stack ours softhca
fabric_up standard
start_sm

for kind in rc uc ud srq; do
	check "ibv_${kind}_pingpong" crosses $SPINES 40000 pingpong $kind -n 20 -s 1024
done
for verb in send write read; do
	check "ib_${verb}_bw" crosses $SPINES 1300000 perftest ib_${verb}_bw -n 20
done
check "ib_atomic_bw" crosses $SPINES 15000 perftest ib_atomic_bw -n 200
check "ib_send_lat" crosses $SPINES 40000 perftest ib_send_lat -n 20 -s 1024
check "those were direct copies" test "$(direct_copies)" -ge 200
check "RC survives a pulled cable, by direct copy" survives_pull

echo 0 >$DIRECT
check "ibv_rc_pingpong in packets, with a GRH" \
	crosses $SPINES 400000 pingpong rc -n 20 -s 10001 -g 0
check "ib_read_bw in packets" crosses $SPINES 1300000 perftest ib_read_bw -n 20
must perfquery -R -a "$(lid leaf0)" >/dev/null
check "RC survives a pulled cable, in packets" survives_pull
check "the fabric goes from under an SM and a transfer" removed_while_busy
finish
