#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What the distribution's host makes of a backend's failures, with one path and with two.
# timeout: 240
# takes: 10
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

EIO=5 ENODEV=19 ENOSPC=28 ENODATA=61 ENOLINK=67 ETIMEDOUT=110
block=100

# answers STATUS ERRNO read|write: the status in hex. 0x4000 in it is Do Not Retry.
answers() {
	set_test_disk error="$2" &&
		fails_with "\($1\)" nvme "$3" "$(disk 1)" -s $((block++)) -z 512 -d data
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
defer set_test_disk error=0
must serve /dev/test_disk
must set_in "$NVMET/subsystems/$NQN" attr_serial=1 attr_model=shared
must connect

check "a failed medium is an Unrecovered Read Error" answers 0x4281 $ENODATA read
check "or a Write Fault" answers 0x4280 $ENODATA write
check "the error log has the block" \
	equal 101 "$(nvme error-log /dev/nvme0 -e 1 -o json | jq '.errors[0].lba')"
check "a full backend is Capacity Exceeded" answers 0x4081 $ENOSPC write
check "a time-out is a path error that may be retried" answers 0x300 $ETIMEDOUT read
check "so is a lost link" answers 0x300 $ENOLINK write
check "a device that is offline" answers 0x300 $ENODEV read
check "and an error that names no cause" answers 0x300 $EIO write
check "SMART counts only the medium's errors" equal 2 "$(smart media_errors)"
check "the target logs the cause" logged "ib_nvmet: namespace 1 of $NQN: .*-ETIMEDOUT"
check "a host with no other path gets an error in the end" fails_with 'Input/output error' reads
must set_test_disk error=0
check "and its data once the backend is back" reads

# The page cache reports lost writes once, so a second Flush would succeed.
must set_namespace 1 enable=0
must wait_for not has_disk 1
must set_namespace 1 buffered_io=1 enable=1
must wait_for has_disk 1
must nvme write "$(disk 1)" -s 800 -z 4096 -c 7 -d data 2>/dev/null
must set_test_disk error=$ETIMEDOUT
check "a Flush that has lost buffered writes fails for good" \
	fails_with '\(0x4006\)' nvme flush "$(disk 1)"
must nvme write "$(disk 1)" -s 800 -z 4096 -c 7 -d data 2>/dev/null
must not nvme write "$(disk 1)" -s 800 -z 4096 -c 7 -d data --force-unit-access 2>/dev/null
must set_test_disk error=0
check "also if a write with FUA met the failure first" \
	fails_with '\(0x4006\)' nvme flush "$(disk 1)"
must disconnect_all
must set_namespace 1 enable=0 buffered_io=0 enable=1

# The second path is Linux's target. Its disk stands for the same one, reached another way.
must dd if=data of=/dev/ram0 status=none conv=fsync
NVMET=$THEIRS must add_subsystem
must set_in "$THEIRS/subsystems/$NQN" attr_serial=1 attr_model=shared attr_cntlid_min=1000
NVMET=$THEIRS must add_namespace 1 /dev/ram0
NVMET=$THEIRS must add_port 1 addr_trsvcid=4421
NVMET=$THEIRS must offer
must connect
must connect -s 4421
must wait_for test -e /sys/block/nvme0c1n1
must set_test_disk error=$ENOLINK
check "a host with another path reads by that" eval 'reads && cmp data read'
check "after it has tried ours" test "$(smart num_err_log_entries)" -gt 0
finish
