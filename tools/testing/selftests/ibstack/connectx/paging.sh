#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# On-demand paging under its real user, mlx5_ib.
# machine: connectx
# cpus: 2
# slow: it pages for some seconds on each core
# timeout: 400
# takes: 50
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"

paging() {
	check_program card_paging.bin mlx5_0 0 mlx5_1 0
	# Linux's core dirties a page as it lets go of it, and ext4 warns if it has been cleaned.
	[ "$CORE" = distro ] ||
		TAP_PREFIX='a file: ' check_program card_paging.bin mlx5_0 0 mlx5_1 0 /var/tmp
	check "ibv_rc_pingpong, implicit and prefetched" over_cable 160000 pingpong rc -n 20 -O -P
	check "ibv_srq_pingpong" over_cable 20000 pingpong srq -n 20 -o
	check "ibv_xsrq_pingpong" over_cable 100000 xsrq_pingpong -o
}

must dd if=/dev/zero of=/var/tmp/swap bs=1M count=16 status=none
must chmod 600 /var/tmp/swap
must mkswap -q /var/tmp/swap
must swapon /var/tmp/swap
defer swapoff /var/tmp/swap
on_each_core paging
finish
