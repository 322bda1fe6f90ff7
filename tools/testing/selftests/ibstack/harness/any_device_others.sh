#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The any_device group on a lone device, on iWARP, and on the distribution's whole stack.
# slow: it judges the tests, not our code
# timeout: 600
# takes: 160
. "${0%/*}/../lib.sh"
. "$SELFTESTS/harness/any_device_lib.sh"
. "$SELFTESTS/cm/lib.sh"
. "$SELFTESTS/iwarp/lib.sh"

RXE_FAULTS=(
	# It reports the request as flushed.
	'a local buffer must lie in its region'
	# It reports a remote operation error.
	'a receive buffer that is too short fails both ends'
	# It lets a write through that starts before the window.
	'a type 1 window grants its range'
	# The datagram never arrives.
	"a Q_Key with its top bit set stands for the QP's own"
	# Where it has on-demand paging, a write completes and its data is not in the memory.
	'on-demand paging follows a new mapping, and pins nothing'
)

stack ours softhca
roce_pair softhca
must load ib_nvmet
must load nvme_rdma
check_group roce0
must ip link delete veth0
must wait_for unload_modules

stack distro softhca
ipoib_fabric
check_group softib0 softib1
must fabric_down
must wait_for unload_modules

stack distro rdma_rxe
roce_pair rdma_rxe
check "the group runs on rdma_rxe" run_group roce0 roce1
check "and passes at least 45 checks" test "$(grep -v SKIP report | grep -c '^# ok ')" -ge 45
check "its only failures are where rdma_rxe departs from the specification" \
	equal '' "$(checks_that_fail | grep -vxFf <(printf '%s\n' "${RXE_FAULTS[@]}"))"
kernel_has odp_hmm_dma_map || check "it skips on-demand paging, which this rdma_rxe lacks" \
	report_has 1 'no on-demand paging.* # SKIP'
must ip link delete veth0
must wait_for unload_modules

stack ours siw
iwarp_pair
must load ib_nvmet
check "the group runs on iWARP" run_group iw0 iw1
check "where nothing fails" report_has 0 'not ok'
check "rping and the NVMe target run" \
	report_has 2 '^# ok [0-9]+ (rping reads.* bytes|1 MiB at a time)$'
finish
