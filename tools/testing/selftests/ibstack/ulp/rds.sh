#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# RDS: rds_rdma carries datagrams, and reads and writes a program's memory.
# timeout: 200
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/lib.sh"

exchange() {
	TAP_PREFIX="$LINK: " check_program within 90 \
		rds_sockets.bin "$HOST_ADDRESS" "$TARGET_ADDRESS"
}

use_rds() {
	by_rdma $((4 * MIB)) exchange
	tap_report $? "$LINK: all of it went by RDMA"
	check_removal
}

stack ours softhca
must load rds_rdma
on_fabric use_rds
on_roce use_rds
finish
