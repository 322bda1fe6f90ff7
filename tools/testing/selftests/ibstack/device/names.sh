#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Renaming, and network namespaces in shared and exclusive mode.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/device/lib.sh"

stack ours rdma_rxe
must ip link add veth0 type veth peer name veth1
must ip netns add early
must rdma link add roce0 type rxe netdev veth0
must rdma link add roce1 type rxe netdev veth1
must ip netns add late

# sees NAMESPACE DEVICE...: just those, through sysfs, netlink and libibverbs alike.
sees() {
	local enter=(ip netns exec "$1") wanted

	[ "$1" != . ] || enter=()
	wanted=$(for _ in 1 2 3; do printf '%s\n' "${@:2}"; done | sort | xargs)
	equal "$wanted" "$("${enter[@]}" sh -c "ls $CLASS; rdma dev; ibv_devices" |
		grep -oE '(roce|new)[0-9]' | sort | xargs)"
}

check "an older namespace shares the devices" sees early roce0 roce1
check "a newer one can read their ports" \
	prints DOWN ip netns exec late cat $CLASS/roce0/ports/1/state
check "a netdev is not named outside its namespace" not prints veth ip netns exec late rdma link

must rdma dev set roce0 name new0
check "a new name shows everywhere" eval "sees . new0 roce1 && sees late new0 roce1"
check "also to the char device" reads /sys/class/infiniband_verbs/uverbs0/ibdev new0
check "and to udev" reads $CLASS/new0/uevent NAME=new0
echo +rdma >/sys/fs/cgroup/cgroup.subtree_control
check "and to the rdma cgroup" grep -q '^new0 ' /sys/fs/cgroup/test/rdma.max
check "a name that is taken is refused" fails_with 'File exists' rdma dev set new0 name roce1
check "as is one for a new link" fails_with 'File exists' \
	eval "ip link add veth2 type veth peer name veth3; rdma link add new0 type rxe netdev veth2"
for name in .. a/b 'a b' 'a%d'; do
	check "'$name' is no name" fails_with 'Invalid' rdma dev set new0 name "$name"
done

check "a shared device cannot move" fails_with 'shared' rdma dev set new0 netns early
check "the mode stays while namespaces exist" fails_with 'namespaces exist' \
	rdma system set netns exclusive
must ip -all netns delete
check "then it can change" wait_for rdma system set netns exclusive

must ip netns add box
check "in exclusive mode a new namespace has no device" sees box
must rdma dev set new0 netns box
check "a device moves" eval "sees box new0 && sees . roce1"
check "and works there" prints 'hca_id:.new0' ip netns exec box ibv_devinfo
must ip link set veth2 netns box
must ip netns exec box rdma link add roce2 type rxe netdev veth2
check "a link that is added in a namespace starts there" sees box new0 roce2
must ip netns delete box
check "when the namespace ends, a device returns, or goes with its netdev" \
	wait_for sees . new0 roce1

must ip netns add box
check "a device moves under a new name" \
	eval "move.bin new0 /run/netns/box new1 && sees box new1 && sees . roce1"
check "one that is taken there is refused" fails_with 'File exists' \
	move.bin roce1 /run/netns/box new1
check "which leaves the device where it was" sees . roce1
if kernel_has index; then
	check "two namespaces may use one name" ip netns exec box rdma dev set new1 name roce1
	must ip netns delete box
	check "and the device that returns gets another" wait_for prints ' ibdev[0-9]+:' rdma dev
else
	check "the rdma cgroup knows devices by name, so no two may share one" \
		fails_with 'File exists' ip netns exec box rdma dev set new1 name roce1
	must ip netns delete box
fi

must load mad_test resident=1
must ip netns add box
check "a device moves though its driver keeps a MAD agent" within 20 rdma dev set mock0 netns box
check "and is there" prints mock0 ip netns exec box rdma dev show
must ip netns delete box
check "and it returns" wait_for rdma dev show mock0
finish
