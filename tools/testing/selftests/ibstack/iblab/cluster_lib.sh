# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Scenarios that run on node0 of a cluster. Each prints a line "seen: WHAT" for each thing that
# has held, which the test on the host then looks for.

SELFTESTS=/ibstack/tools/testing/selftests/ibstack
. "$SELFTESTS/harness/process.sh"
. "$SELFTESTS/fabric/lib.sh"

bail() {
	echo "$*"
	exit 1
}

# see WHAT COMMAND...
see() {
	! "${@:2}" || echo "seen: $1"
}

is() {
	[ "$1" = "$2" ] || ! echo "expected '$1', got '$2'"
}

as_ordinary_user() {
	HOME=/home/user setpriv --reuid=user --regid=user --clear-groups "$@"
}

rounds_beyond() {
	(($(grep -c 'right data' /tmp/job.log) > $1))
}

# job_does ROUNDS: so many more.
job_does() {
	local before

	before=$(grep -c 'right data' /tmp/job.log)
	wait_for 900 eval "rounds_beyond $((before + $1)) || ! kill -0 $job" && kill -0 "$job"
}

# spine_bytes SPINE: what its own counters say that it has sent.
spine_bytes() {
	perfquery -x -G "$(port_guid "$1")" 255 |
		awk -F '[.]+' '/^PortXmitData/ { printf "%.0f\n", 4 * $2 }'
}

pull_cables() {
	local states port

	read -ra states <"$FABRIC_NODES/$1/port_states"
	for ((port = 1; port < ${#states[@]}; port++)); do
		[ "${states[port]}" != active ] || must ibfabric pull "$1:$port"
	done
}

# all_to_all RANKS: while the cables of spine0 are pulled.
all_to_all() {
	local job before host

	# Guests share only the test's folder, which the user may not be allowed to enter.
	must mpicc -o alltoall /ibstack/Documentation/samples/mpi/alltoall.c
	for ((host = 0; host < $1; host++)); do
		must on "node$host" cp alltoall /tmp
	done
	must cd /home/user
	: >/tmp/job.log
	as_ordinary_user mpirun /tmp/alltoall /tmp/enough >>/tmp/job.log 2>&1 &
	job=$!
	job_does 1
	see 'the job runs' grep -m 1 "$1 ranks have the right data" /tmp/job.log
	see 'it crosses spine0' test "$(spine_bytes spine0)" -gt 32768

	pull_cables spine0
	before=$(spine_bytes spine1)
	see 'it goes on without that' job_does 2
	see 'through spine1' test "$(spine_bytes spine1)" -gt $((before + 65536))
	touch /tmp/enough
	see 'it ends well' wait "$job"
	grep -v 'right data' /tmp/job.log | head -n 20
}

rping_between() {
	on "$1" rping -s -V -C 3 &
	wait_for on "$1" sh -c 'rdma resource show cm_id | grep LISTEN' &&
		on "$2" rping -c -V -C 3 -a "$1" && wait $!
}

# hosts LAST: what each host has, and what "on" does.
hosts() {
	see 'the command is on node0' is node0 "$(uname -n)"
	see 'a host has its name' is "$1" "$(on "$1" uname -n)"
	see 'and one HCA' is 1 "$(on "$1" ls /sys/class/infiniband | wc -l)"
	see 'which is its own' test "$(on "$1" ibstat -p)" != "$(ibstat -p)"
	see 'names lead over IPoIB' on "$1" ping -c 1 -W 30 -I ib0 node0
	see 'and over the RDMA CM' rping_between "$1" node1
	# shellcheck disable=SC2016 # it must stay text
	see 'on passes words as typed' is '[a b][$c]' "$(on "$1" printf '[%s]' 'a b' '$c')"
	see 'and input' is 1000000 "$(head -c 1000000 /dev/zero | on "$1" cat | wc -c)"
	on "$1" sh -c 'exit 7'
	see 'and the status' is 7 $?
	see 'and the user' is user "$(as_ordinary_user -- sh -c "cd && on $1 id -un")"
	see 'an unknown host is named' is "on: there is no host 'nodeX'" "$(on nodeX true 2>&1)"
}

NQN=nqn.2025-01.example:disk

# serve_disk NUMBER: on nodeNUMBER, the file "disk" of the folder that all hosts share.
serve_disk() {
	local subsystem=/sys/kernel/config/nvmet/subsystems/$NQN
	local port=/sys/kernel/config/nvmet/ports/1

	must modprobe ib_nvmet
	must mkdir "$subsystem" "$subsystem/namespaces/1" $port
	echo 1 >"$subsystem/attr_allow_any_host"
	echo shared >"$subsystem/attr_serial"
	echo $((100 * $1)) >"$subsystem/attr_cntlid_min"
	echo 6d1f0c52-0d7e-4c43-9f6b-3a5b1f0e9a11 >"$subsystem/namespaces/1/device_uuid"
	echo "$PWD/disk" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo rdma >$port/addr_trtype
	echo ipv4 >$port/addr_adrfam
	echo "10.9.0.$(($1 + 1))" >$port/addr_traddr
	echo 4420 >$port/addr_trsvcid
	must ln -s "$subsystem" $port/subsystems/
}

block() {
	printf '%4095d\n' "$1"
}

# write_blocks FIRST STEP: until the file "enough" exists, and notes each acknowledged one.
write_blocks() {
	local n

	for ((n = $1; n < 16384; n += $2)); do
		[ ! -e /tmp/enough ] || return 0
		block $n | dd of=/dev/nvme0n1 bs=4096 seek=$n oflag=direct iflag=fullblock \
			conv=nocreat status=none || return
		echo $n >>/tmp/acknowledged
	done
}

writes_beyond() {
	(($(wc -l </tmp/acknowledged) > $1))
}

writes_go_on() {
	wait_for 120 writes_beyond $(($(wc -l </tmp/acknowledged) + 20))
}

paths_live() {
	is "$1" "$(cat /sys/class/nvme/nvme*/state | grep -c live)"
}

finds_hcas() {
	is "$1" "$(saquery | grep -c 'Channel Adapter')"
}

# Two targets serve one file, and each is killed in turn while four writers use both.
multipath() {
	local writers=() i failed=0

	truncate -s 64M disk
	must modprobe nvme-rdma
	for i in 1 2; do
		must on "node$i" bash "$0" serve_disk $i
		must nvme connect -t rdma -a "10.9.0.$((i + 1))" -s 4420 -n $NQN -i 1 \
			--reconnect-delay=2 --ctrl-loss-tmo=-1 --hostnqn=nqn.2025-01.example:host
	done
	must wait_for test -b /dev/nvme0n1
	echo round-robin >/sys/class/nvme-subsystem/nvme-subsys0/iopolicy
	: >/tmp/acknowledged
	for i in 0 1 2 3; do
		write_blocks $i 4 &
		writers+=($!)
	done
	must writes_go_on

	must vm kill node1
	see 'OpenSM drops the host that has crashed' wait_for 60 finds_hcas 2
	see 'writes go on' writes_go_on
	must vm start node1
	must on node1 bash "$0" serve_disk 1
	see 'it rejoins' wait_for 120 paths_live 2
	must vm kill node2
	see 'and takes the writes when the other crashes' writes_go_on
	touch /tmp/enough
	for i in "${writers[@]}"; do
		wait "$i" || failed=1
	done
	see 'no write has failed' is 0 $failed
	cp /tmp/acknowledged .
}

"$@"
