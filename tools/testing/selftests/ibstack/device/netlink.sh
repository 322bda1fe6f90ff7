#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Malformed netlink, and links that are added, renamed, flapped and deleted at once.
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/device/lib.sh"

stack ours rdma_rxe
must ip_do "link add veth0 type veth peer name veth1" "link add veth2 type veth peer name veth3"
must rdma link add roce0 type rxe netdev veth0
check_program malformed.bin roce0 veth1
check "the device is as it was" prints '^link roce0/1 state DOWN.*netdev veth0' rdma link

check_program churn.bin "${CHURN_SECONDS:-5}" veth1 veth2 veth3

query_port() {
	while read -r _ <$CLASS/roce0/ports/1/rate; do :; done 2>/dev/null
}
must ip link set veth1 up
query_port &
query_port &
for _ in {1..10}; do
	printf '%s\n' "link set veth0 up" "address add 10.9.0.1/24 dev veth0" \
		"address flush dev veth0" "link set veth0 down"
done | ip -batch -
check "a netdev that flaps under queries can be deleted" within 20 ip link delete veth0
check "and its device goes" wait_for gone roce0
wait
finish
