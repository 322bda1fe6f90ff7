#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A backend that queues requests but can't refuse to wait, as dm-multipath.
# kernel: distribution
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

stack ours softhca
roce_pair softhca
must load loop
must load dm_round_robin
truncate -s 4m path
must losetup /dev/loop0 path
defer losetup -D
mapped_disk paths '0 8192 multipath 0 0 1 1 round-robin 0 1 1 /dev/loop0 1'
load_target
load_host
must serve /dev/mapper/paths
must connect
must wait_for has_disk 1

head -c 64k /dev/urandom >data
check "dm-multipath takes writes" dd if=data of="$(disk 1)" bs=64k oflag=direct status=none
check "and reads" cmp data <(dd if="$(disk 1)" bs=64k count=1 iflag=direct status=none)
finish
