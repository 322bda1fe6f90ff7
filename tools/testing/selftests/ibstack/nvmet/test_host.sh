#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A host of our own sends what stock hosts never do, and leaves when they wouldn't.
# timeout: 400
# takes: 10
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NVMET NQN TARGET_ADDRESS HOST_ADDRESS

# refusals_logged REASON...
refusals_logged() {
	local reason

	for reason; do
		logged "refused a Connect from $HOST_ADDRESS.*$reason" && continue
		echo "no line says '$reason'"
		return 1
	done
}

stack ours softhca
roce_pair softhca
ram_disks 3 8
mapped_disk disk '0 16384 linear /dev/ram0 0'
mapped_disk slow '0 16384 linear /dev/ram1 0'
load_target
defer dmsetup resume --noudevsync disk slow
must serve /dev/mapper/disk
must mkdir "$NVMET/subsystems/closed"
must offer 1 closed

check_program bad_connect.bin
check "each refused Connect is logged, with its reason" refusals_logged 'record format 1' \
	'connection is for queue 0' 'size of 1 ' 'size of 33 ' 'static controller 5' 'SGL' \
	'host NQN is too long' 'no subsystem "xqn' 'host "" is not allowed to use closed' \
	'already' 'not ready' 'no controller' 'another host NQN' 'another host ID' 'in use' \
	'only 1 I/O queue'
check "hosts vanish while they connect" vanish.bin
check "and leave no queue" wait_for 90 target_has_queues 0
check_program bad_commands.bin /sys/block/dm-0/stat

must add_namespace 2 /dev/mapper/slow
must add_namespace 3 /dev/ram2
must set_namespace 3 enable=0
trace nvt_cmd_waits
check_program controller.bin
check "some reads waited for a buffer" traced 'qid=1 buffer'
check "the time-out is logged" logged 'ib_nvmet: controller .*no keep-alive for 2000 ms'
check "no queue is left" wait_for target_has_queues 0
finish
