#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Raw commands in every encoding, good and bad. The distribution's core judges the good ones.
. "${0%/*}/../lib.sh"

if with_baselines; then
	stack distro rdma_rxe
	roce_pair rdma_rxe
	# Since it has had ucaps, Linux's core refuses a GET_CONTEXT that is wrapped in an ioctl.
	settings=()
	! kernel_has enabled_caps || settings=(CONTEXT_BY_WRITE=1)
	TAP_PREFIX='their core: ' check_program env "${settings[@]}" encodings.bin roce0
	must ip link delete veth0
	must wait_for unload_modules
fi

stack ours rdma_rxe
roce_pair rdma_rxe
check_program encodings.bin roce0
check_program bad_input.bin roce0
finish
