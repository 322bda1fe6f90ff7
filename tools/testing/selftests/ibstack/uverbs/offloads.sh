#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What newer kernels offer drivers and programs. The distribution's core judges the checks.
# needs: core frmr_pools
# cpus: 2
. "${0%/*}/../lib.sh"

for core in $(cores); do
	stack "$core"
	# The module's dependencies name our core, so it is loaded by hand.
	must insmod "$OUR_MODULES/test_offloads.ko"
	TAP_PREFIX="$core: " check_program offloads.bin "$core"
	TAP_PREFIX="$core: " check_program cat /sys/kernel/debug/test_offloads/pools
	if kernel_has comp_cntr; then
		TAP_PREFIX="$core: " check_program comp_cntr.bin
		check "$core: closing the device has destroyed its counters" \
			prints 'comp_cntr 0' rdma resource show offloads0
	fi
	must rmmod test_offloads
	check "$core: a ucap goes with its last driver" \
		test ! -e /dev/infiniband/mlx5_perm_ctrl_local
	must wait_for unload_modules
done
finish
