#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What nvme-cli asks of a controller of NVMe 2.1, and the commands Compare and Verify.
# timeout: 240
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

# listed LID: the numbers of the entries that are set in a log of 256 words.
listed() {
	nvme get-log /dev/nvme0 --log-id="$1" --log-len=1024 -b | od -An -v -tu4 -w4 |
		awk '$1 % 2 { print NR - 1 }' | xargs
}

all_logs_read() {
	local lid

	for lid in $(listed 0); do
		nvme get-log /dev/nvme0 --log-id="$lid" --log-len=64 || return
	done
}

all_features_read() {
	local fid

	for fid in $(listed 18); do
		nvme get-feature /dev/nvme0 -n 1 -f "$fid" --cdw11=1 || return
	done
}

# compare NSID FILE: with the namespace's blocks from the eighth on.
compare() {
	local bytes

	bytes=$(stat -c %s "$2")
	nvme compare "$(disk "$1")" -s 8 -c $((bytes / 512 - 1)) -z "$bytes" -d "$2"
}

# differs_at NSID OFFSET
differs_at() {
	cp data changed && printf '\0' | dd of=changed bs=1 seek="$2" conv=notrunc &&
		fails_with 'Compare Failure' compare "$1" changed
}

smart() {
	nvme smart-log /dev/nvme0 -o json | jq -r ".$1"
}

stack ours softhca
roce_pair softhca
must load test_disk
must truncate -s 8m file
load_target
load_host
must serve /dev/test_disk resv_enable=1
must add_namespace 2 "$PWD/file" buffered_io=1 device_block_size=512
must connect
must wait_for has_disk 2

check "the version is 2.1" prints '^ver +: 0x20100' nvme id-ctrl /dev/nvme0
check "the host has met no error in its scan" prints '^0$' smart num_err_log_entries
check "the namespace is ready, whatever its command set" \
	prints 'nstat +: 0x1' nvme cmdset-ind-id-ns /dev/nvme0 -n 1
check "and that structure has its reservations" \
	prints 'rescap +: 0xfe' nvme cmdset-ind-id-ns /dev/nvme0 -n 1
check "its command set is NVM" prints 'csi +: 0' nvme ns-descs "$(disk 1)"
check "which is the only one" prints '0\]: *(0x)?1$' nvme id-iocs /dev/nvme0
check "its list has both namespaces" prints ':0x2$' nvme list-ns /dev/nvme0 --csi=0
check "another set has none" fails_with 'Invalid Field' nvme list-ns /dev/nvme0 --csi=2
check "nvme nvm-id-ns" nvme nvm-id-ns "$(disk 1)"
for command in nvm-id-ctrl supported-log-pages fid-support-effects-log mi-cmd-support-effects-log \
	effects-log error-log fw-log smart-log ana-log resv-notif-log; do
	check "nvme $command" nvme $command /dev/nvme0
done
# Debian 12's nvme-cli gives up at the first property that fabrics lack, on any target.
[[ $(nvme version) == 'nvme version 2.'[0-4]' '* ]] ||
	check "nvme show-regs" prints 'version +: (0x)?20100' nvme show-regs /dev/nvme0
check "the time-out for becoming ready" \
	prints ': (0x)?3c' nvme get-property /dev/nvme0 --offset=0x68
check "the log of logs" equal '0 1 2 3 4 5 12 18 19 128' "$(listed 0)"
check "each can be read" all_logs_read
check "the log of features" equal '1 2 5 6 7 10 11 15 25 129 130 131' "$(listed 18)"
check "each can be read" all_features_read

head -c 300k /dev/urandom | tr '\0' x >data
head -c 512 data >block
for nsid in 1 2; do
	must dd if=data of="$(disk $nsid)" bs=4k seek=1 oflag=direct status=none
	check "namespace $nsid: a block compares" compare $nsid block
	check "and 300 KiB" compare $nsid data
	for offset in 0 131072 307199; do
		check "but not with byte $offset changed" differs_at $nsid $offset
	done
	check "8 MiB verify, durably" nvme verify "$(disk $nsid)" -c 16383 --force-unit-access
done
check "a difference is no fault of the medium" prints '^0$' smart media_errors
check "Verify keeps within the namespace" \
	fails_with 'Out of Range' nvme verify "$(disk 2)" -s 16383 -c 1
must set_test_disk error=61
check "it finds a failed medium" fails_with 'Unrecovered Read' nvme verify "$(disk 1)"
check "as Compare does" fails_with 'Unrecovered Read' compare 1 block
must set_test_disk error=0
finish
