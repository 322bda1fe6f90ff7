#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Block devices as backends: who else may use them, their geometry, and their thinness.
# timeout: 240
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

# is_busy NSID PATH [NAME=VALUE...]
is_busy() {
	fails_with busy add_namespace "$@"
}

# geometry NSID: the logical and physical block sizes and the smallest good write.
geometry() {
	wait_for has_disk "$1" && blockdev --getss --getpbsz --getiomin "$(disk "$1")" | xargs
}

# zeroing_unmaps NSID FILE: zeroes take no room in FILE, and give back what data took.
zeroing_unmaps() {
	wait_for has_disk "$1" &&
		dd if=/dev/urandom of="$(disk "$1")" bs=64k count=1 oflag=direct conv=fsync &&
		blkdiscard -f --zeroout "$(disk "$1")" && equal 0 "$(stat -c %b "$2")" &&
		cmp -n 64k /dev/zero "$(disk "$1")"
}

stack ours softhca
roce_pair softhca
must load loop
must load test_disk
must load null_blk
ram_disks 3 8
truncate -s 4m thin0 thin1 thin2
must losetup /dev/loop0 thin0
must losetup /dev/loop1 thin1
must losetup -r /dev/loop2 /dev/ram2
defer losetup -D
must make_file_system /dev/ram0 "$PWD/fs"
must dd if=/dev/ram0 of=/dev/ram2 bs=1M conv=fsync status=none
must mkdir read-only
must mount -o ro,noload /dev/loop2 read-only
defer umount "$PWD/read-only"
load_target
load_host
must serve /dev/test_disk

check "a mounted device is refused" is_busy 20 /dev/ram0
check "also with buffered_io" is_busy 21 /dev/ram0 buffered_io=1
check "and the log says why" logged 'ib_nvmet: /dev/ram0 is mounted'
check "but not if it is read-only" add_namespace 22 /dev/loop2
must umount fs
check "once unmounted, it is served" set_namespace 20 enable=1
check "and another subsystem may share it" \
	eval 'add_subsystem other && NQN=other add_namespace 1 /dev/ram0'
must set_namespace 21 enable=0
must set_namespace 20 enable=0
check "it can't be mounted while a namespace has it" not mount /dev/ram0 fs
NQN=other must set_namespace 1 enable=0
check "and can after the last" mount /dev/ram0 fs

must add_namespace 2 /dev/loop0
must add_namespace 3 /dev/loop1 buffered_io=1
must add_namespace 4 "$PWD/thin2" buffered_io=1 device_block_size=512
must add_namespace 5 /dev/ram1 buffered_io=1
must add_namespace 6 /dev/test_disk device_block_size=4096
must add_namespace 7 /dev/nullb0
must connect
check "a host sees 4 KiB physical sectors" equal "512 4096 4096" "$(geometry 1)"
check "also with buffered_io" equal "512 4096 4096" "$(geometry 5)"
check "and as whole blocks" equal "4096 4096 4096" "$(geometry 6)"
check "small ones stay small" equal "512 512 512" "$(geometry 2)"
check "a file's block is its smallest good write" equal "512 512 4096" "$(geometry 4)"
check "zeroing keeps a device thin" zeroing_unmaps 2 thin0
check "also with buffered_io" zeroing_unmaps 3 thin1
check "and a file sparse" zeroing_unmaps 4 thin2

must taskset -c 0 dd if=/dev/urandom of="$(disk 1)" bs=64k count=1 oflag=direct status=none
must wait_for has_disk 7
check "a device that fills no read shows nothing of another's" cmp -n 64k /dev/zero \
	<(taskset -c 0 dd if="$(disk 7)" bs=64k count=1 iflag=direct status=none)
finish
