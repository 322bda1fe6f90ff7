#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# RDS: rds_rdma carries datagrams, and reads and writes a program's memory.
# timeout: 200
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/lib.sh"

exchange() {
	TAP_PREFIX="$LINK: " check_program within 90 \
		rds_sockets.bin "$HOST_ADDRESS" "$TARGET_ADDRESS" "${options[@]}"
}

use_rds() {
	by_rdma $((megabytes * MIB)) exchange
	tap_report $? "$LINK: all of it went by RDMA"
	check_removal
}

stack ours softhca
must load rds_rdma
options=() megabytes=4
# In some kernels rds_rdma never unpins the pages of a region, whatever the core.
if ! grep -q unpin_user_page "$(modinfo -n rds_rdma)"; then
	diag "this kernel's rds_rdma leaks its regions, so only datagrams are tried"
	options=(datagrams-only) megabytes=2
fi
on_fabric use_rds
on_roce use_rds
finish
