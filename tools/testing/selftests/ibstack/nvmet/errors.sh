#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What the distribution's host makes of a backend's failures, with one path and with two.
# timeout: 240
# takes: 10
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

EIO=5 ENODEV=19 ENOSPC=28 ENODATA=61 ENOLINK=67 EOPNOTSUPP=95 ETIMEDOUT=110 EREMOTEIO=121
block=100 range=1000

# answers STATUS ERRNO read|write: the status in hex. 0x4000 in it is Do Not Retry.
answers() {
	set_test_disk error="$2" &&
		fails_with "\($1\)" nvme "$3" "$(disk 1)" -s $((block++)) -z 512 -d data
}

# Each is a new command, and must not be taken for a retry of the one before.
discards_meet_path_errors() {
	for _ in 1 2 3; do
		fails_with '\(0x300\)' nvme dsm "$(disk 1)" -d -s $((range += 8)) -b 8 || return
	done
}

smart() {
	nvme smart-log /dev/nvme0 -n 1 -o json | jq -r ".$1"
}

reads() {
	within 60 dd if="$(disk 1)" of=read bs=4k count=1 iflag=direct status=none
}

stack ours softhca
roce_pair softhca
must load test_disk
ram_disks 1 16
head -c 4k /dev/urandom >data
load_target nvmet_rdma
THEIRS=$NVMET
NVMET=/sys/kernel/config/ours
load_target ib_nvmet root=ours
load_host
defer set_test_disk error=0 flush_error=0
must serve /dev/test_disk
must connect

must set_test_disk error=$ETIMEDOUT
check "discards are told apart by their ranges" discards_meet_path_errors
check "the target logs the cause" logged "ib_nvmet: namespace 1 of $NQN: .*-ETIMEDOUT"
must set_test_disk error=0

# Linux's host takes a path error on a Flush for success.
must set_test_disk flush_error=$EIO
check "a failed Flush reaches the program" fails_with 'fsync failed.*Input/output error' \
	dd if=data of="$(disk 1)" bs=4k oflag=direct conv=fsync
must set_in "$NVMET/ports/1/ana_groups/1" ana_state=inaccessible
check "a Flush runs on an inaccessible path too" fails_with '\(0x6\)' nvme flush /dev/nvme0 -n 1
must set_in "$NVMET/ports/1/ana_groups/1" ana_state=optimized
must set_test_disk flush_error=0

check "a failed medium is an Unrecovered Read Error" answers 0x4281 $ENODATA read
check "or a Write Fault" answers 0x4280 $ENODATA write
check "the error log has the block" \
	equal 101 "$(nvme error-log /dev/nvme0 -e 1 -o json | jq '.errors[0].lba')"
check "a full backend is Capacity Exceeded" answers 0x4081 $ENOSPC write
check "what the backend doesn't support is final" answers 0x4006 $EOPNOTSUPP write
check "and so is what it calls critical" answers 0x4006 $EREMOTEIO read
check "a time-out is a path error that may be retried" answers 0x300 $ETIMEDOUT read
check "so is a lost link" answers 0x300 $ENOLINK write
check "a device that is offline" answers 0x300 $ENODEV read
check "and an error that names no cause" answers 0x300 $EIO write
check "SMART counts only the medium's errors" equal 2 "$(smart media_errors)"
check "a host with no other path gets an error in the end" fails_with 'Input/output error' reads
check "and that verdict is on no other command" answers 0x300 $EIO read
must set_test_disk error=0
check "the host gets its data once the backend is back" reads

# The page cache reports lost writes once, so a second Flush would succeed.
must set_namespace 1 enable=0
must wait_for not has_disk 1
must set_namespace 1 buffered_io=1 enable=1
must wait_for has_disk 1
must nvme write "$(disk 1)" -s 800 -z 4096 -c 7 -d data 2>/dev/null
must set_test_disk error=$ETIMEDOUT
check "a Flush that has lost buffered writes fails for good" \
	fails_with '\(0x4006\)' nvme flush "$(disk 1)"
must set_test_disk error=0
check "and so does the next, which may be another host's" \
	fails_with '\(0x4006\)' nvme flush "$(disk 1)"
must set_namespace 1 enable=0
must wait_for not has_disk 1
must set_namespace 1 enable=1
must wait_for has_disk 1
check "until the namespace is enabled again" nvme flush "$(disk 1)"
must nvme write "$(disk 1)" -s 800 -z 4096 -c 7 -d data 2>/dev/null
must set_test_disk error=$ETIMEDOUT
must not nvme write "$(disk 1)" -s 800 -z 4096 -c 7 -d data --force-unit-access 2>/dev/null
must set_test_disk error=0
check "a Flush fails also if a write with FUA met the failure first" \
	fails_with '\(0x4006\)' nvme flush "$(disk 1)"
must set_namespace 1 enable=0 buffered_io=0 enable=1
must disconnect_all

must dd if=data of=/dev/ram0 status=none conv=fsync
add_healthy_path /dev/ram0
must set_test_disk error=$ENOLINK
check "a host with another path reads by that" eval 'reads && cmp data read'
check "after it has tried ours" test "$(smart num_err_log_entries)" -gt 0
check "which it then sees as non-optimized" wait_for path_is non-optimized
finish
