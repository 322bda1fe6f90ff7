#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A PCI device behind an IOMMU does DMA through user memory and rdma_rw, and is unplugged in use.
# machine: edu
# slow: it boots a machine of its own, and connectx/data has an IOMMU in the gate
# timeout: 240
# cpus: 2
# takes: 25
. "${0%/*}/../lib.sh"
. "$SELFTESTS/dma/lib.sh"

must load ib_core force_mr=1
must load test_edu expect_mrs=1
TAP_PREFIX='rdma_rw, always by MRs: ' rw_suite rw_pages
must unload_modules

stack ours test_edu
TAP_PREFIX='rdma_rw: ' rw_suite rw_pages
TAP_PREFIX='rdma_rw: ' rw_suite rw_gaps
try_memory
check_program odp_limit.bin
check "the log names the limit" logged 'edu0: .*uid 65534 .*on-demand .*a quarter of the memory'
# Newer kernels don't tell the importer.
kernel_has invalidate_mappings ||
	check "the attempt to move a pinned dma-buf is logged" \
		logged 'edu0: test_exporter wants to move'
try_unplugging
finish
