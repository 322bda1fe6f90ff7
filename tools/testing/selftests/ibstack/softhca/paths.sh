#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# When the direct copy is used, and that packets get through loss when it is not.
# timeout: 300
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack "${CORE:-ours}" softhca
roce_pair softhca

flip_paths() {
	RANDOM=${SEED:-1}
	while :; do
		set_direct $((RANDOM % 2))
		nap 0.003
	done
}

stays_off_the_wire() {
	local packets=/sys/class/net/veth0/statistics/tx_packets before counted

	before=$(<"$packets")
	counted=$(hca_counter roce1 rx_packets)
	goes direct 20 && (($(<"$packets") - before < 20 &&
		$(hca_counter roce1 rx_packets) - counted > 600))
}

ends roce0 10.9.0.1 roce0 10.9.0.1
check "two QPs of one device copy directly" goes direct
set_direct 0
check "but not with direct=0" goes by_packets
set_direct 1
ends roce0 fd09::1 roce1 fd09::2
check "so do the ends of a veth pair, over IPv6" goes direct
ends roce0 10.9.0.1 roce1 10.9.0.2
check "and over IPv4, with ports that count and a netdev that doesn't" stays_off_the_wire

flip_paths &
check "QPs change paths while they work" stream.bin "${ENDS[@]}" 30
kill $!
wait $!
set_direct 1

must nft 'add table ip test; add chain ip test in { type filter hook input priority 0; }'
check "a firewall sees packets" goes by_packets
must nft delete table ip test

must nft 'add table ip test; add chain ip test in { type filter hook input priority 225; }'
check "also at the priority of a security module" goes by_packets 1
must nft delete table ip test
must ip xfrm policy add dir in src 192.0.2.9 action block
check "so does IPsec, with a policy only for what comes in" goes by_packets 1
must ip xfrm policy flush
for hook in 'veth0 egress' 'veth1 ingress'; do
	must tc qdisc add dev "${hook% *}" clsact
	must tc filter add dev "${hook% *}" "${hook#* }" matchall action pass
	check "so does a tc filter on $hook" goes by_packets 1
	must tc qdisc delete dev "${hook% *}" clsact
done

must spoil_link 5 3 80 1 veth0 veth1
check "loss, duplicates and reordering lose nothing" goes by_packets "${ROUNDS:-8}"
for name in retransmissions rx_duplicates rx_out_of_sequence; do
	check "$name were counted" test "$(hca_counter roce0 $name)" -gt 0
done
must tc qdisc delete dev veth0 root
check "a qdisc at either end is enough" goes by_packets 1
must tc qdisc delete dev veth1 root
check "the copies resume when it goes" goes direct
finish
