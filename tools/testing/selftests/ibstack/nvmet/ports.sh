#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Ports that wait for their address, have a link-local one, or are in a network namespace.
# timeout: 240
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

# says PORT REGEX
says() {
	wait_for logged "ib_nvmet: port $1 $2"
}

# connect_link_local NQN: some releases of nvme-cli drop an address's scope, so this goes round it.
connect_link_local() {
	echo "transport=rdma,traddr=fe80::1%veth1,host_traddr=fe80::2%veth1,nqn=$1" \
		>/dev/nvme-fabrics
}

discovery_has() {
	connect_link_local nqn.2014-08.org.nvmexpress.discovery &&
		nvme get-log /dev/nvme0 --log-id=0x70 --log-len=3072 -b | grep -zx "$1" &&
		disconnect_all
}

# The namespace "storage" shares this one's mounts, and so its configfs.
in_storage() {
	nsenter --net=/run/netns/storage bash -c "$(as_script "$@")"
}

stack ours softhca
ram_disks 1 8
load_target
load_host
check "a port is set up before its address exists" serve /dev/ram0
check "and the log says so" says 1 'on 10.9.0.1 waits for an interface to have the address'
must add_port 2 addr_adrfam=ipv6 addr_traddr=fe80::1%veth0
check "a link-local one before its interface" offer 2
check "and the log says so" says 2 'on fe80::1%veth0 waits for the interface to exist'
must add_port 3 addr_traddr=10.9.0.77
must offer 3
check "a port that waits can be stopped" withdraw 3

must ip link add veth0 type veth peer name veth1
must like_separate_hosts veth0 veth1
must netdev_up veth0 1
must ip address add fe80::1/64 dev veth0 nodad
check "with its address, a port waits for an HCA" says 1 'on 10.9.0.1 waits for an HCA'
must rdma link add roce0 type softhca netdev veth0
roce_device roce1 softhca veth1 2
must ip address add fe80::2/64 dev veth1 nodad
must wait_for roce_ready roce1 2
check "with that, it listens" says 1 listens
check "and serves" connect
must disconnect_all
check "so does the link-local one" says 2 listens
check "whose scope is in the discovery log" discovery_has fe80::1%veth0
check "a host connects to it" connect_link_local "$NQN"
check "and gets the disk" wait_for has_disk 1
must disconnect_all
must withdraw 2
must set_in "$NVMET/ports/2" addr_traddr=::
must offer 2
check "a wildcard gives the scope too" discovery_has fe80::1%veth0
must withdraw 2
must set_in "$NVMET/ports/2" addr_traddr=fe80::1
check "a link-local address without a scope is refused" not offer 2
check "with the cause" logged 'port 2: addr_traddr is link-local, so it needs a scope'
must set_in "$NVMET/ports/2" addr_traddr=$' fd09::1 \r' addr_trsvcid=$'4420\r'
check "white space around an address is dropped" offer 2

must clear_target
must rdma link delete roce0
must ip netns add storage
defer ip netns delete storage
must ip link set veth0 netns storage
must in_storage roce_device roce0 softhca veth0 1
must add_subsystem
must add_namespace 1 /dev/ram0
must in_storage add_port 1
check "a port is in the namespace that made it, whoever links it" offer 1
check "and serves there" connect
check "with verified I/O" verified_io "$(disk 1)" --name=small --size=256k
must disconnect_all
must add_port 2
must offer 2
check "a port of this namespace doesn't find that address" says 2 'on 10.9.0.1 waits for an int'
must clear_target
must rdma link delete roce0
finish
