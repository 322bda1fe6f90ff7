#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A device follows its netdev: state, MTU, name, VLANs, namespaces and removal.
# timeout: 300
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack "${CORE:-ours}" softhca
roce_pair softhca

port_is() {
	grep "$2" "/sys/class/infiniband/$1/ports/1/state"
}

port_4791_is_free() {
	! grep ':12B7 ' /proc/net/udp{,6}
}

# move_to NAMESPACE: veth1 goes there, and gets its addresses again.
move_to() {
	ip netns add "$1" && ip link set veth1 netns "$1" && ip -n "$1" -batch - <<-END
		link set veth1 up
		address add 10.9.0.2/24 dev veth1
		address add fd09::2/64 dev veth1 nodad
	END
}

check "a netdev has one device" fails_with exists rdma link add again type softhca netdev veth0
check "sysfs lists the netdev" test -e /sys/class/infiniband/roce0/device/net/veth0/mtu
must ip link set veth0 mtu 9000
check "the MTU follows" prints 'active_mtu:\s+4096' ibv_devinfo -d roce0
must ip link set veth0 mtu 1500

must ip -batch - <<-END
	link add vlan0 link veth0 up type vlan id 5
	link add vlan1 link veth1 up type vlan id 5
	address add fd05::1/64 dev vlan0 nodad
	address add fd05::2/64 dev vlan1 nodad
END
must wait_for gid_index roce0 fd05::1
must wait_for gid_index roce1 fd05::2
must wait_for resolves vlan0 fd05::2
must wait_for resolves vlan1 fd05::1
ends roce0 fd05::1 roce1 fd05::2
check "traffic crosses a VLAN" goes by_packets
must ip link delete vlan1

ends roce1 10.9.0.2 roce0 10.9.0.1
TAP_PREFIX="rdma link delete: " check_program removal.bin "${ENDS[@]}" "rdma link delete roce1"
must rdma link add roce1 type softhca netdev veth1

must ip link set veth1 down
check "the port goes down with the carrier" wait_for port_is roce0 DOWN
must move_to far
check "and comes back" wait_for port_is roce0 ACTIVE
must wait_for roce_ready roce1 2
must wait_for resolves veth0 10.9.0.2
must wait_for resolves veth1 10.9.0.1 -n far
ends roce0 10.9.0.1 roce1 10.9.0.2
check "a device works after its netdev has moved, and sends packets" goes by_packets

must rdma link delete roce1
must ip netns exec far rdma link add roce1 type softhca netdev veth1
must wait_for roce_ready roce1 2
must wait_for resolves veth0 fd09::2
must wait_for resolves veth1 fd09::1 -n far
ends roce1 fd09::2 roce0 fd09::1
check "a device can be made in a namespace" goes by_packets

TAP_PREFIX="a flapping netdev's namespace is deleted: " check_program removal.bin "${ENDS[@]}" \
	"printf 'link set veth1 %s\n' down up down up | ip -n far -batch - && ip netns delete far"
check "both devices have gone with the veth pair" wait_for eval 'gone roce0 && gone roce1'
# A device leaves sysfs before it closes its sockets, and then lets rdma_rxe load.
check "and then their sockets" wait_for port_4791_is_free

must ip link add veth0 type veth peer name veth1
must rdma link add roce0 type softhca netdev veth0
check "rdma_rxe stays away from softhca" fails_with 'already in use' load rdma_rxe
check "and the log says why" logged 'softhca: rdma_rxe cannot load while softhca has a device'
must rdma link delete roce0
must wait_for load rdma_rxe
check "softhca stays away from rdma_rxe" not rdma link add roce0 type softhca netdev veth0
check "and says why" logged 'softhca: rdma_rxe is loaded'
must rdma link add rxe0 type rxe netdev veth0
must rmmod softhca
check "and leaves its devices alone" not gone rxe0
finish
