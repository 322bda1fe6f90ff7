#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# SMC-R moves a stream socket's data by RDMA writes. It exists only for RoCE.
# slow: a rare transport
# needs: smc.ko
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/lib.sh"

IPPROTO_SMC=256

echoes_file() {
	client_server "listening 5000" \
		"within 60 socat TCP4-LISTEN:5000,reuseaddr,protocol=$IPPROTO_SMC EXEC:cat" \
		"within 60 socat -t 60 'OPEN:original!!CREATE:copy' \
			TCP4:$TARGET_ADDRESS:5000,protocol=$IPPROTO_SMC" && cmp original copy
}

use_smc() {
	check "a file is echoed" by_rdma $((2 * MIB)) echoes_file
	check "so it is on a second connection" by_rdma $((2 * MIB)) echoes_file
	check_removal
}

stack ours softhca
must load smc
# Only version 2 of SMC-R runs on RoCEv2, and only between hosts that share such an ID.
must smc_ueid.bin IBSTACK
head -c $MIB /dev/urandom >original
on_roce use_smc
finish
