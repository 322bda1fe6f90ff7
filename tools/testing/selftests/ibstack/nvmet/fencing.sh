#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Two hosts preempt each other in turn while both write, through resets and lost links. The disk
# never shows a write from the one that is fenced. ROUNDS=100 for the long run.
# timeout: 900
# cpus: 2
# takes: 25
# slow: it takes over 15 s
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

# Host N has the key N + 1, the controller nvmeN, its own link, and writes in mebibyte N.
LINKS=(veth1 veth3)
FAULTS=(no_fault reset lose_link)
ACCEPTED=0 CONFLICTS=1

count_exceeds() {
	local counts

	read -ra counts <"counts$1" && ((counts[$2] > $3))
}

# count_rises HOST ACCEPTED|CONFLICTS
count_rises() {
	local counts

	read -ra counts <"counts$1" && wait_for 90 count_exceeds "$1" "$2" "${counts[$2]}"
}

no_fault() {
	:
}

# The reset can't end while the disk holds a write of the host's.
reset() {
	echo 1 >"/sys/class/nvme/nvme$1/reset_controller" &
	wait_for not controller_is live "nvme$1"
}

lose_link() {
	ip link set "${LINKS[$1]}" down && wait_for 60 not controller_is live "nvme$1"
}

# fence HOLDER: the other host preempts it, and at once the disk is wiped where it has written.
fence() {
	nvme resv-acquire "/dev/nvme$((1 - $1))n1" --racqa=2 --rtype=1 --crkey=$((2 - $1)) \
		--prkey=$(($1 + 1)) &&
		dd if=/dev/zero of=/dev/test_disk bs=256k seek=$((4 * $1)) count=1 oflag=direct
}

# round HOLDER FAULT: the disk holds a write of the holder's until the preemption has arrived.
round() {
	local fencing

	nvme resv-register "/dev/nvme$((1 - $1))n1" --nrkey=$((2 - $1)) &&
		count_rises "$1" "$ACCEPTED" && set_test_disk hold=1 &&
		wait_for prints 1 cat /sys/module/test_disk/parameters/held && "$2" "$1" || return
	trace nvt_cmd_waits
	fence "$1" &
	fencing=$!
	wait_for eval "traced 'fenced write' || ! kill -0 $fencing"
	set_test_disk hold=0 && wait "$fencing" && ip link set "${LINKS[$1]}" up &&
		wait_for 90 controller_is live "nvme$1" && count_rises "$1" "$CONFLICTS" &&
		cmp -n 256k /dev/zero <(dd if=/dev/test_disk bs=256k skip=$((4 * $1)) count=1 \
			iflag=direct)
}

stack ours softhca
roce_pair softhca
must ip link add veth2 type veth peer name veth3
must like_separate_hosts veth2 veth3
roce_device roce2 softhca veth2 3
roce_device roce3 softhca veth3 4
must wait_for roce_ready roce2 3
must wait_for roce_ready roce3 4
must load test_disk
load_target
load_separate_hosts
defer set_test_disk hold=0
must serve /dev/test_disk resv_enable=1
must add_port 2 addr_traddr=10.9.0.3 addr_trsvcid=4421
must offer 2
options=(--reconnect-delay=1 --ctrl-loss-tmo=-1)
must connect_host 0 "${options[@]}"
TARGET_ADDRESS=10.9.0.3 HOST_ADDRESS=10.9.0.4 must connect_host 1 "${options[@]}"
must nvme resv-register /dev/nvme0n1 --nrkey=1
must nvme resv-acquire /dev/nvme0n1 --crkey=1 --rtype=1
for host in 0 1; do
	scribbler.bin /dev/nvme${host}n1 $host counts$host &
	must wait_for test -s counts$host
done
for ((round = 0; round < ${ROUNDS:-6}; round++)); do
	fault=${FAULTS[round % 3]}
	check "round $((round + 1)), $fault: host $((round % 2)) is fenced" \
		round $((round % 2)) "$fault" || break
done
finish
