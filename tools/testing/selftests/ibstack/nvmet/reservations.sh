#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Reservations: what each type allows, as nvme-cli and the block layer see it, and the corners.
# timeout: 240
# takes: 25
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NQN TARGET_ADDRESS HOST_ADDRESS

# What the holder, another registrant and a stranger may do under each type.
ACCESS=([1]='rw r r' 'rw - -' 'rw rw r' 'rw rw -' 'rw rw r' 'rw rw -')

# may DISK: prints rw, r or -.
may() {
	local access=

	! dd if="$1" of=/dev/null bs=4k count=1 iflag=direct 2>/dev/null || access=r
	! dd if=/dev/zero of="$1" bs=4k count=1 oflag=direct 2>/dev/null || access+=w
	echo "${access:--}"
}

allows() {
	nvme resv-acquire /dev/nvme0n1 --crkey=1 --rtype="$1" &&
		equal "${ACCESS[$1]}" \
			"$(may /dev/nvme0n1) $(may /dev/nvme1n1) $(may /dev/nvme2n1)" &&
		nvme resv-release /dev/nvme0n1 --crkey=1 --rtype="$1"
}

conflicts() {
	fails_with 'Reservation Conflict' nvme "$1" /dev/nvme2n1 "${@:2}"
}

# The calls of <linux/pr.h>, by which pNFS and dm-multipath fence: register, reserve, and
# preempt and abort.
block_layer_preempts() {
	python3 -c 'import fcntl, os, struct
disk = os.open("/dev/nvme2n1", os.O_RDWR)
assert not fcntl.ioctl(disk, 0x401870c8, bytearray(struct.pack("QQII", 0, 3, 0, 0)))
assert not fcntl.ioctl(disk, 0x401870cc, bytearray(struct.pack("QQII", 3, 1, 1, 0)))
assert not fcntl.ioctl(disk, 0x401070c9, bytearray(struct.pack("QII", 3, 1, 0)))'
}

stack ours softhca
roce_pair softhca
must load test_disk
ram_disks 1 8
load_target
defer set_test_disk hold=0
must serve /dev/test_disk resv_enable=1
check_program reservations.bin
must set_namespace 1 enable=0 resv_enable=0 resv_enable=1 enable=1

for port in 2 3; do
	must add_port $port addr_trsvcid=$((4419 + port))
	must offer $port
done
load_separate_hosts
for host in 0 1 2; do
	must connect_host $host
done
check "Identify has all six types, and no persistence" \
	prints 'rescap +: 0xfe' nvme id-ns /dev/nvme0n1
must nvme resv-register /dev/nvme0n1 --nrkey=1
must nvme resv-register /dev/nvme1n1 --nrkey=2 --cptpl=3
check "the report has both hosts, and no persistence" equal '2 0 1 2' \
	"$(nvme resv-report /dev/nvme2n1 --eds -o json | jq '.regctl, .ptpls, .regctlext[].rkey' |
		xargs)"
for type in "${!ACCESS[@]}"; do
	check "type $type allows ${ACCESS[type]}" allows "$type"
done
check "the other registrant has heard of each shared one's end" \
	prints 'Available Log Pages.*: 3' nvme resv-notif-log /dev/nvme1

must nvme resv-acquire /dev/nvme0n1 --crkey=1 --rtype=2
check "a stranger can't flush" conflicts flush
check "or zero" conflicts write-zeroes
check "or deallocate" conflicts dsm --ad --slbs=0 --blocks=1
check "or verify" conflicts verify
check "or compare" conflicts compare -z 512 -d /dev/zero
must nvme reset /dev/nvme0
check "a reservation outlasts a reset" equal 'rw -' "$(may /dev/nvme0n1) $(may /dev/nvme1n1)"
check "the block layer registers and preempts" block_layer_preempts
check "which fences the holder" equal 'r rw' "$(may /dev/nvme0n1) $(may /dev/nvme2n1)"
check "and tells it" prints 'Page Type.*: 1 ' nvme resv-notif-log /dev/nvme0

must disconnect_all
must set_namespace 1 enable=0 enable=1
must connect_host 0
check "the fence outlasts all hosts, and disabling the namespace" equal r "$(may /dev/nvme0n1)"
must add_namespace 2 /dev/ram0
must wait_for test -b /dev/nvme0n2
check "a namespace has no reservations by default" prints 'rescap +: 0$' nvme id-ns /dev/nvme0n2
check "and refuses their commands" \
	fails_with 'Invalid Command Opcode' nvme resv-register /dev/nvme0n2 --nrkey=1
finish
