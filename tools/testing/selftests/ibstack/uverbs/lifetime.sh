#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A program's objects go when it dies, and a device can be deleted under it.
# cpus: 2
. "${0%/*}/../lib.sh"

cgroup=/sys/fs/cgroup/verbs

resources() {
	rdma resource show roce0
}

charged() {
	grep -x "roce0 hca_handle=$1 hca_object=$2 *" "$cgroup/rdma.current"
}

in_cgroup() {
	echo $BASHPID >$cgroup/cgroup.procs && exec "$@"
}

start_holder() {
	in_cgroup lifetime.bin hold "$1" >held &
	holder=$!
	must wait_for grep -q ready held
	rm held
}

kill_holder() {
	kill -KILL $holder
	wait $holder 2>/dev/null
}

try_driver() {
	local before

	stack ours "$1"
	roce_pair "$1"
	before=$(resources)

	start_holder roce0
	check "$1: a working program has resources" not equal "$before" "$(resources)"
	check "$1: its cgroup is charged" charged 1 '[89]'
	kill_holder
	check "$1: they go when it is killed" equal "$before" "$(resources)"
	check "$1: and so does the charge" charged 0 0

	echo 'roce0 hca_object=3' >$cgroup/rdma.max
	check "$1: the cgroup's limit holds" \
		fails_with 'temporarily' in_cgroup lifetime.bin hold roce0

	[ "$1" != softhca ] || check_program lifetime.bin race roce0
	TAP_PREFIX="$1: " check_program lifetime.bin lose roce0

	start_holder roce1
	check "$1: a device goes with its netdev, under a program" ip link delete veth0
	check "$1: which keeps no node" wait_for test ! -e /dev/infiniband/uverbs1
	kill_holder
	check "$1: all modules unload afterwards" wait_for unload_modules
}

mountpoint -q /sys/fs/cgroup || must mount -t cgroup2 none /sys/fs/cgroup
echo +rdma >/sys/fs/cgroup/cgroup.subtree_control
must mkdir $cgroup
defer rmdir $cgroup

try_driver softhca
try_driver rdma_rxe
finish
