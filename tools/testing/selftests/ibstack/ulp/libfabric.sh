#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# libfabric's verbs provider: fi_pingpong checks its data on each kind of endpoint.
# slow: it starts several programs twice over, once for each link
# timeout: 600
# takes: 60
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/lib.sh"

# pingpong PROVIDER ENDPOINT DOMAIN_SUFFIX OPTIONS
pingpong() {
	local program="within 90 fi_pingpong -c -p '$1' -e $2 $4"

	client_server "listening 47592" "$program -d $TARGET_HCA$3" \
		"$program -d $HOST_HCA$3 $TARGET_ADDRESS" &&
		grep -q '#sent' client.log && ! grep -i corrupt server.log client.log
}

use_libfabric() {
	check "$LINK: connected endpoints" by_rdma $((4 * MIB)) pingpong verbs msg '' '-I 2'
	check "$LINK: reliable datagrams, through ofi_rxm" \
		by_rdma $((4 * MIB)) pingpong 'verbs;ofi_rxm' rdm '' '-I 2'
	check "$LINK: datagrams" by_rdma 50000 pingpong verbs dgram -dgram '-I 50 -S 512'
}

# The link that libpsm-infinipath1's own script would have made.
must ln -s /usr/lib/libpsm1/libpsm_infinipath.so.1.* libpsm_infinipath.so.1
export LD_LIBRARY_PATH=$PWD
# If a message and the peer's disconnection come together, ofi_rxm posts the buffer again to
# the endpoint that it has just freed. A shared receive queue outlives the endpoint.
export FI_OFI_RXM_USE_SRX=1

stack ours softhca
on_fabric use_libfabric
on_roce use_libfabric
finish
