#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The device's driver and programs on the distribution's core, which shows that they ask of
# ours what real drivers get from Linux's.
# slow: it judges the tests, not our code
# machine: edu
# timeout: 240
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/dma/lib.sh"

# The module's dependencies name our core, so on theirs it is loaded by hand.
stack distro
must insmod "$OUR_MODULES/test_edu.ko"
TAP_PREFIX='rdma_rw: ' rw_suite rw_pages
# With this form of table, Linux's core does not give a driver one entry for each huge page.
! kernel_has odp_hmm_dma_map || export NO_HUGE_PAGES=1
try_memory
try_unplugging
finish
