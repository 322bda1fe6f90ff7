#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A host with two paths gets an error if both fail, and none if one is healthy.
# slow: it outlasts the target's patience with a failing command, twice
# timeout: 300
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

ENOLINK=67

# In the background, since no signal ends a write that is retried for ever.
write_fails() {
	dd if=/dev/zero of="$(disk 1)" bs=4k count=1 oflag=direct 2>said &
	wait_for 60 grep 'Input/output error' said
}

stack ours softhca
roce_pair softhca
must load test_disk
must load dm_delay
ram_disks 1 16
mapped_disk slow_writes '0 32768 delay /dev/test_disk 0 0 /dev/test_disk 0 1200'
load_target nvmet_rdma
THEIRS=$NVMET
NVMET=/sys/kernel/config/ours
load_target ib_nvmet root=ours
load_host
defer set_test_disk error=0
must serve /dev/mapper/slow_writes
must add_port 2 addr_trsvcid=4421
must offer 2
must connect
must connect -s 4421
must wait_for test -e /sys/block/nvme0c1n1
must set_test_disk error=$ENOLINK
check "a write that fails slowly on both paths ends in an error" write_fails
must set_test_disk error=0
wait $!
must disconnect_all

must set_namespace 1 enable=0
must dmsetup remove --noudevsync slow_writes
must set_namespace 1 device_path=/dev/test_disk enable=1
add_healthy_path /dev/ram0
must set_in /sys/class/nvme-subsystem/nvme-subsys0 iopolicy=round-robin
must set_test_disk error=$ENOLINK
check "a program that rewrites one block gets no error while a path is healthy" \
	within 60 fio --name=rewrite --filename="$(disk 1)" --direct=1 --rw=write --size=4k \
	--time_based --runtime=6 --thread
must set_test_disk error=0
check "the failed path is offered again" wait_for 60 path_is optimized
finish
