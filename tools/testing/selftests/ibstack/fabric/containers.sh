#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# "ibfabric attach" hands an HCA to a namespace or a container, where a user sees it alone.
# timeout: 180
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

# in_container COMMAND...: as an ordinary user, in a process's network and mount namespaces.
in_container() {
	nsenter -t "$container" -n -m setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}

# sees DEVICE COMMAND_PREFIX...: in sysfs and through libibverbs.
sees() {
	equal "$1" "$("${@:2}" ls /sys/class/infiniband)" &&
		equal "$1" "$("${@:2}" ibv_devices | awk 'NR > 2 { print $1 }')"
}

uverbs_of() {
	local file

	file=$(grep -lx "$1" /sys/class/infiniband_verbs/*/ibdev) && file=${file%/*} &&
		echo "/dev/infiniband/${file##*/}"
}

stack ours softhca
must load ib_ipoib
fabric_up --fat-tree=3
start_sm -s 0

must ip netns add early
check "while namespaces share all devices, it says what to do" \
	fails_with 'netns_mode=0' ibfabric attach hca1 early
must ip netns delete early
check "one command makes a namespace and gives it an HCA" wait_for ibfabric attach hca1 box
check "the namespace sees that HCA alone" sees softib1 ip netns exec box

unshare --net --mount sh -c 'mount -t sysfs sys /sys && exec sleep infinity' &
container=$!
must wait_for grep sleep "/proc/$container/comm"
check "a process's namespace gets another" ibfabric attach hca2 "$container"
check "an ordinary user there sees it alone" sees softib2 in_container
check "and cannot open the host's" \
	fails_with 'not permitted' in_container cat "$(uverbs_of softib0)"
check "the host has kept the rest" sees softib0 env
check "an HCA is handed out once" fails_with 'another namespace' ibfabric attach hca1 other

must ip -n box address add 10.9.0.1/24 dev ib0
must ip -n box link set ib0 up
must nsenter -t "$container" -n ip address add 10.9.0.2/24 dev ib0
must nsenter -t "$container" -n ip link set ib0 up
check "each has its IPoIB interface" wait_for ip netns exec box ping -c 1 -W 1 10.9.0.2
check "and the RDMA CM connects them" \
	client_server 'ip netns exec box rdma resource show cm_id | grep LISTEN' \
	'within 60 ip netns exec box rping -s -V -C 5' \
	'in_container timeout 60 rping -c -V -C 5 -a 10.9.0.1'

kill "$container"
check "the HCA returns when its container ends" wait_for not gone softib2
finish
