#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Two kernels share one fabric under one OpenSM, over IPv6 and a link with an MTU of 1500.
# guests: 2
# slow: two guests
# timeout: 300
# takes: 40
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

join_fabric() {
	stack ours softhca
	must netdev_up eth0 "${guest_number:?}" mtu 1500
	must wait_for can_solicit eth0
	fabric_up standard --machines fd09::1,fd09::2 --here "fd09::$guest_number"
}

# In place of that of programs.sh: the server runs on the peer. They meet over the other Ethernet.
between_hcas() {
	client_server "peer listening 18515" "peer within 60 $*" "within 60 $* 192.0.2.2"
}

sees_hcas() {
	equal "$1" "$(ibnetdiscover | grep -c '^Ca')"
}

is_one_fabric() {
	sees_hcas 2 && all_active && peer all_active &&
		peer grep active "$FABRIC_NODES/hca1/port_states"
}

join_fabric
must peer join_fabric
check "each machine has its own HCA alone" equal softib0 "$(ls /sys/class/infiniband)"
start_sm
check "one OpenSM brings up both" wait_for is_one_fabric
check "both save the same topology" \
	equal "$(ibfabric show --topology)" "$(peer ibfabric show --topology)"
check "RC crosses, with checked data" crosses leaf0 3000000 pingpong rc -n 50 -s 65536 -m 4096
check "and so does UD" pingpong ud -n 50 -s 4096
check "no datagram was fragmented" prints '^Ip6FragCreates\s+0$' cat /proc/net/snmp6
check "a cable of the other machine is changed there" \
	fails_with 'neither end' ibfabric pull hca1

must spoil_link 1 1 1 1 eth0
must peer spoil_link 1 1 1 1 eth0
check "a network that loses, repeats and reorders corrupts nothing" \
	pingpong rc -n 50 -s 16384 -m 4096
must tc qdisc delete dev eth0 root
must peer tc qdisc delete dev eth0 root

must peer ibfabric down
check "when a machine leaves, its links go down" wait_for sees_hcas 1
must peer ibfabric up "$TOPOLOGIES/standard.topo" --machines fd09::1,fd09::2 --here fd09::2
check "when it returns, it rejoins" wait_for 60 is_one_fabric
check "and carries data again" wait_for pingpong rc -n 5
finish
