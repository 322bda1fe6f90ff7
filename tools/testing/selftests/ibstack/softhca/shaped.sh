#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Senders keep a netdev's queue short, so that fq_codel drops nothing that it has taken.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

one_processor
stack "${CORE:-ours}" softhca
roce_pair softhca
fixed_neighbours

for netdev in veth0 veth1; do
	must tc qdisc add dev $netdev root handle 1: tbf rate 20mbit burst 4k limit 16k
	must tc qdisc add dev $netdev parent 1: fq_codel limit 32
done
ends roce0 fd09::1 roce1 fd09::2
check_program narrow.bin "${ENDS[@]}"
check "the queue dropped nothing" prints 'dropped 0,' tc -s qdisc show dev veth0 root
finish
