#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Debian's RDMA CM programs on siw, between two network namespaces.
# timeout: 300
# slow: siw has races of its own
. "${0%/*}/../lib.sh"
. "$SELFTESTS/iwarp/lib.sh"

stack ours siw
iwarp_apart
check "rping -V" carries veth0 100000 run_rping "$SERVER_ADDRESS"
check "rping -V over IPv6" carries veth0 100000 run_rping fd09::1
check "ucmatose" carries veth0 4000 run_ucmatose
check "rdma_server and rdma_client" carries veth0 500 run_rdma_client
for verb in write read send; do
	check "ib_${verb}_bw -R" carries veth0 1000000 run_perftest ib_${verb}_bw
done
finish
