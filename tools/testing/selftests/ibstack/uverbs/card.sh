#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The verbs of real cards, from rdma-core's mlx5 provider to a driver that passes for a
# ConnectX. Both cores must hand the driver the same things.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/uverbs/lib.sh"

for core in $(cores); do
	stack "$core"
	card_netdev
	plug_card netdev=veth0
	card_programs "$core" memory queues flows
	[ "$core" = ours ] || card_reset
done
! with_baselines ||
	check "the driver has been given the same on both cores" diff notes.distro notes.ours
check_program card_misuse.bin
finish
