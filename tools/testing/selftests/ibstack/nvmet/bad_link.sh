#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The target's acknowledgements come late, and then never.
# slow: it waits for retransmissions
# timeout: 300
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NQN TARGET_ADDRESS HOST_ADDRESS

# Sends the host's RC acknowledgements through the third band of a prio qdisc.
# Their opcode, 0x11, is the first byte after the IP and UDP headers.
single_out_acks() {
	tc qdisc add dev veth1 root handle 1: prio priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 &&
		tc filter add dev veth1 parent 1: protocol ip u32 \
			match ip dport 4791 0xffff match u8 0x11 0xff at 28 flowid 1:3
}

stack ours softhca direct=0
roce_pair softhca
ram_disks 1 8
load_target
load_host
must serve /dev/ram0
must single_out_acks

must connect --nr-io-queues=1
# Long enough for this guest to fill the queue meanwhile.
must tc qdisc add dev veth1 parent 1:3 netem delay $((300 * ${SLOWDOWN:-1}))ms
trace nvt_cmd_waits
check "late acknowledgements at full depth lose no command" \
	verified_io "$(disk 1)" --name=io --iodepth=128 --bs=512 --size=256k
check "commands waited for the send queue" traced 'send queue'
check "and for their slots" traced 'qid=1 slot'
check "the host did not have to recover" not logged 'nvme0: (starting error recovery|.*timeout)'
must tc qdisc change dev veth1 parent 1:3 netem delay 0
disconnect_all
must wait_for target_has_queues 0

lost_link.bin 'tc qdisc change dev veth1 parent 1:3 netem loss 100%' &
host=$!
check "without acknowledgements, the target's retries run out" \
	wait_for 90 logged 'ib_nvmet: queue 1 .*retr(ies|y counter)'
check "and it frees that queue" wait_for target_has_queues 1
must tc qdisc delete dev veth1 root
must kill $host
check "the admin queue goes with the host" wait_for target_has_queues 0
check "a host can connect again" connect
finish
