#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Packets that leave as a burst are valid RoCEv2 one by one, and no filter meets a burst.
# timeout: 300
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack "${CORE:-ours}" softhca
roce_pair softhca
set_direct 0
ends roce0 10.9.0.1 roce1 10.9.0.2

# capture: the first packets that roce0 sends of a stream, as they arrive.
capture() {
	client_server "grep -q listening server.log" \
		"within 120 tcpdump -i veth1 -Q in -Z root -B 16384 -c 400 -w capture udp" \
		"stream.bin ${ENDS[*]} 10"
}

# captured FILTER: how many of them match.
captured() {
	tcpdump -r capture "$1" 2>/dev/null | wc -l
}

# Only a burst's later packets have an IPv4 ID.
sends_bursts() {
	capture && (($(captured 'ip[4:2] != 0') > 100)) && equal 0 "$(captured 'greater 1515')"
}

sends_no_bursts() {
	capture && equal 0 "$(captured 'ip[4:2] != 0 or greater 1515')"
}

has_no_bad_icrc() {
	equal 0 $(($(hca_counter roce0 rx_bad_icrc) + $(hca_counter roce1 rx_bad_icrc)))
}

check "a netdev that would pass a burst on whole gets none" sends_no_bursts

must ethtool -K veth0 tx-gso-list off
must ethtool -K veth1 tx-gso-list off
check "any other gets bursts, as packets that fit its MTU" sends_bursts
check "scapy computes the same ICRC for each place in a burst" \
	python3 "$SELFTESTS/softhca/check_icrc.py" capture 30 4
check "every kind of request works" operations.bin "${ENDS[@]}"

must nft 'add table ip test; add chain ip test out { type filter hook output priority 0; }'
must nft add rule ip test out udp dport 4791 ip dscp set 26
check "a firewall gets single packets" sends_no_bursts
check "and so marks them all" equal 400 "$(captured 'ip[1] >> 2 == 26')"
must nft delete table ip test

must tc qdisc add dev veth0 clsact
must tc filter add dev veth0 egress matchall action pass
check "so does a tc filter" sends_no_bursts
must tc qdisc delete dev veth0 clsact

must tc qdisc add dev veth0 root tbf rate 10gbit burst 1m limit 1m
check "and a qdisc that shapes" sends_no_bursts
must tc qdisc replace dev veth0 root fq_codel
check "an empty fq_codel gets bursts" sends_bursts
must tc qdisc delete dev veth0 root

ends roce0 fd09::1 roce1 fd09::2
check "bursts work over IPv6" goes by_packets 10
check "no packet had a bad ICRC" has_no_bad_icrc
finish
