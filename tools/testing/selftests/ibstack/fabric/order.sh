#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A datagram that is copied directly never overtakes one that went as a packet.
# cpus: 2
# slow: it needs many datagrams to meet a race
# timeout: 300
# takes: 30
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/softhca/lib.sh"

keep_switching() {
	while :; do
		set_direct 0
		set_direct 1
	done
}

# Each program sends from its own HCA, so that one's processor moves the other's packets.
two_bursts() {
	local other

	incast.bin ud 20000 "$1" softib2 &
	other=$!
	incast.bin ud 20000 "$1" softib4 && wait "$other"
}

stack ours softhca
fabric_up --fat-tree=5 --ports 4
start_sm -s 0
keep_switching &
for size in 64 1024 4096; do
	check "datagrams of $size bytes keep their order" two_bursts $size
done
check "some were copied directly" counts hca_counter softib2 direct_copies
check "and some went as packets" \
	test "$(hca_counter softib2 direct_copies)" -lt 60000
finish
