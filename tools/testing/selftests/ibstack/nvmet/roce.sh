#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The distribution's host uses a disk that our stack serves over RoCE.
# timeout: 240
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

stack ours softhca
roce_pair softhca
ram_disks 1 32
load_target
load_host
must serve /dev/ram0

trace nvt_cmd_done
# With smaller blocks a file could start inside a physical sector, where the host splits its I/O.
MKE2FS_DEVICE_SECTSIZE=4096 use_disk RoCE
check "the backend holds the file" holds_file /dev/ram0
check "writes came in the capsule" traced 'opcode=0x01 sgl=0x01 len=512 status=0x0'
check "a write of 1 MiB came as one command" traced 'opcode=0x01 sgl=0x4f len=1048576 status=0x0'
check "a read of 1 MiB came as one command" traced 'opcode=0x02 sgl=0x4f len=1048576 status=0x0'
check "no queue is left" wait_for target_has_queues 0
finish
