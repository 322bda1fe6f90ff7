#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Block devices and files, with both block sizes: data, durability, zeroing,
# deallocation, limits and SMART counts, as the distribution's host sees them.
# timeout: 400
# takes: 10
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

# The namespaces, each with what it is and where its bytes can be seen.
names=([1]="block device" "4 KiB block device" "file" "file of 512-byte blocks" "buffered file")
stores=([1]=/dev/loop0 /dev/loop1 fs/4k fs/512 buffered)
block_sizes=([1]=512 4096 4096 512 4096)
READ_ONLY=6 FULL=7

# store_has NSID FILE: the backend's first 64 KiB are FILE's.
store_has() {
	dd if="${stores[$1]}" bs=64k count=1 status=none | cmp - "$2"
}

zeroes_the_middle() {
	local size=${block_sizes[$1]}

	dd if=pattern of="${disks[$1]}" bs=64k oflag=direct status=none &&
		nvme write-zeroes "${disks[$1]}" -s $((8192 / size)) -c $((16384 / size - 1)) &&
		store_has "$1" holed
}

# deallocates NSID FILE: a discard gives back FILE's blocks.
deallocates() {
	local before

	before=$(stat -c %b "$2") && blkdiscard -f -o 1m -l 1m "${disks[$1]}" &&
		equal $((before - 2048)) "$(stat -c %b "$2")"
}

# flushes DEVICE COMMAND...: how many cache flushes COMMAND causes on that loop device.
flushes() {
	local before after

	read -ra before <"/sys/block/$1/stat"
	"${@:2}" >&2 || return
	read -ra after <"/sys/block/$1/stat"
	echo $((after[15] - before[15]))
}

write_block() {
	nvme write "${disks[$1]}" -z "${block_sizes[$1]:-512}" -d pattern "${@:2}"
}

# json_numbers NAME... <JSON: their values, on one line.
json_numbers() {
	local json name values=()

	read -rd '' json
	for name; do
		[[ $json =~ \"$name\"[:\ \"]+([0-9]+) ]] && values+=("${BASH_REMATCH[1]}")
	done
	echo "${values[*]}"
}

smart() {
	nvme smart-log /dev/nvme0 -n "$1" -o json | json_numbers "${@:2}"
}

counts_are_true() {
	local fields=(host_read_commands host_write_commands) reads writes

	read -r reads writes < <(smart 1 "${fields[@]}")
	dd if=/dev/zero of="${disks[1]}" bs=4k count=7 oflag=direct status=none
	dd if="${disks[1]}" of=/dev/null bs=8k count=5 iflag=direct status=none
	equal "$((reads + 5)) $((writes + 7))" "$(smart 1 "${fields[@]}")"
}

# The host's own statistics count the same sectors.
data_units_are_true() {
	local path=(/sys/block/nvme0c*n"${disks[5]##*n}"/stat) stat

	read -ra stat <"${path[0]}"
	equal "$(((stat[2] + 999) / 1000)) $(((stat[6] + 999) / 1000))" \
		"$(smart 5 data_units_read data_units_written)"
}

# The core registers MRs for transfers here, as it must on iWARP; other tests go without.
must load ib_core force_mr=1
stack ours softhca
roce_pair softhca
must load loop
truncate -s 8m block0 block1 buffered read-only
truncate -s 32m file-system
must losetup /dev/loop0 block0
must losetup -b 4096 /dev/loop1 block1
must losetup /dev/loop2 file-system
must losetup -r /dev/loop3 read-only
defer losetup -D
MKE2FS_DEVICE_SECTSIZE=4096 must make_file_system /dev/loop2 "$PWD/fs"
truncate -s 8m fs/4k fs/512
mkdir small
must mount -t tmpfs -o size=4k tmpfs small
defer umount "$PWD/small"
truncate -s 1m small/full
load_target
load_host
must serve /dev/loop0
must add_namespace 2 /dev/loop1
must add_namespace 3 "$PWD/fs/4k"
must add_namespace 4 "$PWD/fs/512" device_block_size=512
must add_namespace 5 "$PWD/buffered" buffered_io=1
must add_namespace $READ_ONLY /dev/loop3
must add_namespace $FULL "$PWD/small/full" buffered_io=1 device_block_size=512
must connect

jobs=()
for nsid in "${!names[@]}" $READ_ONLY $FULL; do
	must wait_for has_disk "$nsid"
	disks[nsid]=$(disk "$nsid")
done
for nsid in "${!names[@]}"; do
	check "${names[nsid]}: its size and block size" equal "8388608 ${block_sizes[nsid]}" \
		"$(blockdev --getsize64 --getss "${disks[nsid]}" | xargs)"
	jobs+=(--name="ns$nsid" --filename="${disks[nsid]}" --bsrange="${block_sizes[nsid]}-64k"
		--size=256k)
	jobs+=(--name="large$nsid" --filename="${disks[nsid]}" --bs=1m --offset=1m --size=1m)
done
check "fio verifies every backend" verified_io "" --iodepth=8 "${jobs[@]}"
check "SMART counts commands" counts_are_true
check "SMART counts data" data_units_are_true

head -c 64k /dev/urandom >pattern
{ head -c 8k pattern && head -c 16k /dev/zero && tail -c 40k pattern; } >holed
for nsid in "${!names[@]}"; do
	check "${names[nsid]}: Write Zeroes clears just its range" zeroes_the_middle "$nsid"
done
check "block device: deallocate" deallocates 1 block0
check "file: deallocate" deallocates 3 fs/4k
check "buffered file: deallocate" deallocates 5 buffered

check "a plain write flushes nothing" equal 0 "$(flushes loop0 write_block 1 2>/dev/null)"
check "block device: FUA" prints '^[1-9]' flushes loop0 write_block 1 -f
check "block device: Flush" prints '^[1-9]' flushes loop0 nvme flush "${disks[1]}"
check "file: FUA" prints '^[1-9]' flushes loop2 write_block 3 -f
check "file: Flush" prints '^[1-9]' flushes loop2 nvme flush "${disks[3]}"
must nvme set-feature /dev/nvme0 -f 6 -v 0 >/dev/null
check "with the write cache off, every write is durable" prints '^[1-9]' flushes loop0 write_block 1
must nvme set-feature /dev/nvme0 -f 6 -v 1 >/dev/null

# Its file system holds one page, and these two blocks lie in two.
check "a write that fits only in part fails" fails_with 'Capacity Exceeded' \
	nvme write "${disks[FULL]}" -s $(($(getconf PAGESIZE) / 512 - 1)) -z 1024 -c 1 -d pattern
truncate -s 0 buffered
check "a read from a file that has shrunk fails" \
	fails_with '\(0x300\)' nvme io-passthru "${disks[5]}" --opcode=2 -n 5 --data-len=4096 --read
check "a read-only device is write protected" equal 1 "$(blockdev --getro "${disks[READ_ONLY]}")"
check "and refuses writes" fails_with 'Write Protected' write_block $READ_ONLY
check "a shutdown flushes" prints '^[1-9]' flushes loop1 disconnect_all
finish
