#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# An old write never lands on a newer one, whatever path or namespace each came by.
# timeout: 240
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NQN TARGET_ADDRESS HOST_ADDRESS

# put NSID FILE: as the namespace's first 4 KiB.
put() {
	dd if="$2" of="$(disk "$1")" bs=4k oflag=direct status=none
}

stack ours softhca
roce_pair softhca
must load test_late_poll
must load test_disk
must make_file_system /dev/test_disk "$PWD/fs"
must dd if=/dev/zero of=fs/file bs=64k count=1 conv=fsync status=none
must ln fs/file fs/link
load_target
defer set_in /sys/module/test_late_poll/parameters stall=0
defer set_test_disk hold=0
must add_subsystem
must add_namespace 3 "$PWD/fs/file" device_block_size=4096
must add_namespace 4 "$PWD/fs/link" device_block_size=4096
must add_port 1
must offer
check_program overtaking.bin file
must set_namespace 3 enable=0
must set_namespace 4 enable=0
must umount fs

must add_namespace 1 /dev/test_disk
must add_namespace 2 /dev/test_disk device_block_size=4096
check_program overtaking.bin disk

# An old write could also stall in the page cache, behind a namespace that bypasses it.
must set_namespace 2 enable=0 buffered_io=1 enable=1
load_host
must connect
must wait_for has_disk 2
head -c 4k /dev/urandom >old
head -c 4k /dev/urandom >new
must put 2 old
must put 1 new
must nvme flush "$(disk 2)" >/dev/null
check "a buffered namespace's write doesn't land on a direct one's" \
	cmp new <(dd if=/dev/test_disk bs=4k count=1 iflag=direct status=none)
check "the log says how the device is shared" logged 'namespace 2 of .* direct I/O'
finish
