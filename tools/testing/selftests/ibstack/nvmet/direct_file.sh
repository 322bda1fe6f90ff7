#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Direct I/O to a file is asynchronous, and still whole when the file system is awkward.
# timeout: 200
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

holds() {
	equal "$1" "$(</sys/module/test_disk/parameters/held)"
}

no_worker_waits() {
	ps -eo stat,comm:64 | awk '/^D.*ib_nvmet_store/ { print; waits = 1 } END { exit waits }'
}

# block N: the options with which dd moves that block of 4 KiB.
block() {
	echo "bs=4k count=1 skip=$1 seek=$1 conv=notrunc status=none"
}

# held_io FROM TO FLAG: copies four blocks at once, while the disk holds its requests.
held_io() {
	local n copies=() status=0

	set_test_disk hold=4
	for n in 0 2 4 6; do
		# shellcheck disable=SC2046 # it prints several options
		dd if="$1" of="$2" "$3" $(block "$n") &
		copies+=($!)
	done
	wait_for holds 4 && wait_for no_worker_waits || status=1
	set_test_disk hold=0
	for n in "${copies[@]}"; do
		wait "$n" || status=1
	done
	for n in 0 2 4 6; do
		cmp -i $((n * 4096)) -n 4096 "$1" "$2" || status=1
	done
	return "$status"
}

write_block() {
	nvme write "$(disk 1)" -z 4096 -d pattern -s "$1"
}

read_blocks() {
	nvme read "$(disk 1)" -z $(($2 * 4096)) -c $(($2 - 1)) -d copy -s "$1"
}

waits_for_thaw() {
	local writer early

	fsfreeze -f fs || return
	write_block 0 &
	writer=$!
	wait_for not no_worker_waits && read_blocks 0 1 && kill -0 "$writer"
	early=$?
	fsfreeze -u fs && wait "$writer" && [ "$early" = 0 ]
}

stack ours softhca
roce_pair softhca
must load test_disk
MKE2FS_DEVICE_SECTSIZE=4096 must make_file_system /dev/test_disk "$PWD/fs"
head -c 32k /dev/urandom >pattern
# Only the first MiB has blocks.
must dd if=/dev/zero of=fs/file bs=1M count=1 conv=fsync status=none
truncate -s 64m fs/file
load_target
load_host
defer set_test_disk hold=0 error=0
must serve "$PWD/fs/file"
must connect

check "writes wait in the disk, and not in workers" held_io pattern "$(disk 1)" oflag=direct
check "so do reads" held_io "$(disk 1)" copy iflag=direct
check "holes are filled with the right data" \
	verified_io "$(disk 1)" --name=holes --iodepth=16 --bsrange=4k-64k --offset=1m --size=2m
check "a write waits for a frozen file system, and a read passes it" waits_for_thaw
sync -f fs
set_test_disk error=61
check "the disk's error reaches the host" fails_with 'Unrecovered Read' read_blocks 0 1
set_test_disk error=0
fallocate -l 64m fs/filler 2>/dev/null
check "a write to a hole in a full file system fails" \
	fails_with 'Capacity Exceeded' write_block 9000
truncate -s 4k fs/file
check "a read that is cut short by the file's end fails" not read_blocks 0 2
check "while its first block can be read" read_blocks 0 1
finish
