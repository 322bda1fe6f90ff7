#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The kernel's ULPs on cards whose DMA all goes through bounce buffers. Programs cannot work
# so on any card, since nothing copies their memory to and from those buffers.
# machine: connectx bounce
# slow: it repeats part of connectx/programs
# takes: 35
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"

bounced() {
	check "there is no IOMMU" test ! -e /sys/class/infiniband/mlx5_0/device/iommu_group
	check "the card's buffers are bounce buffers" \
		test "$(</sys/kernel/debug/swiotlb/io_tlb_used)" -gt 500
	serve_disk
	# nvme-rdma cannot map more than 256 KiB that happen to be contiguous. dma/bounce has the
	# target's larger transfers.
	must tee /sys/block/nvme*/queue/max_sectors_kb <<<128
	# Nor can it map pages that are apart and start within a page; we suspect that a bounce
	# buffer drops that offset. The second half of a request of an odd size may be such.
	LARGEST_ODD_SIZE=128k check "nvme-rdma verifies its data on ib_nvmet" disk_is_sound
	disconnect_all
	clear_target
	cards_apart
	check "IPoIB: TCP" over_cable 1000000 tcp_carries_file
}

head -c 1000000 /dev/urandom >original
on_each_core bounced
finish
