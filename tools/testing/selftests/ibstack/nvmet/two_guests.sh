#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A guest that runs only the distribution's stack uses a disk that ours serves.
# guests: 2
# timeout: 300
# slow: nvmet/roce and nvmet/fabric do the same in one guest
# takes: 20
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

use_disk_from_peer() {
	# shellcheck disable=SC2034 # its report starts afresh
	KTAP_TESTNO=1 KTAP_CNT_PASS=0 KTAP_CNT_FAIL=0
	use_disk "second guest"
	finish
}

stack ours softhca
roce_link softhca
ram_disks 1 32
load_target
must serve /dev/ram0
must peer stack distro rdma_rxe
must peer roce_link rdma_rxe
must peer load_host
# The host leaves before the target does. Once it has begun to reconnect to a
# target that is gone, deleting its controller waits minutes for the CM to give up.
defer peer disconnect_all

check_program peer use_disk_from_peer
peer base64 random >encoded
base64 -d encoded >random
check "the backend holds the file" holds_file /dev/ram0
# make export-coverage puts its probe into every guest.
check "the host's guest has no module of ours" \
	not peer grep -P '^(?!export_coverage ).*\(O' /proc/modules

TARGET_ADDRESS=fd09::1 HOST_ADDRESS=fd09::2
must add_port 2 addr_adrfam=ipv6 addr_traddr=:: param_inline_data_size=0
must offer 2
check "a wildcard port is discovered by its real address" \
	prints 'traddr: +fd09::1' peer fabrics discover
check "connect over IPv6" peer connect
check "verified I/O without in-capsule data" \
	peer verified_io /dev/nvme0n1 --name=io --iodepth=8 --bsrange=512-16k --size=256k
check "disconnect over IPv6" peer prints 'disconnected 1 ' nvme disconnect -n "$NQN"
check "the target is left with no queue" wait_for target_has_queues 0
finish
