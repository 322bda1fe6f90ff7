#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Cards with Ethernet ports: mlx5e's netdev, the GID table in the card, and the RDMA CM.
# machine: connectx-roce capture
# slow: it runs many programs on each core
# timeout: 600
# takes: 90
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"

# with_vlan ID PROTOCOL: 10.9.ID.1 and 10.9.ID.2 on that VLAN.
with_vlan() {
	local vlan=(name "vlan$1" up type vlan protocol "$2" id "$1")

	must load 8021q
	must ip link add link "${NETDEVS[0]}" "${vlan[@]}"
	must in_client ip link add link "${NETDEVS[1]}" "${vlan[@]}"
	must ip address add "10.9.$1.1/24" dev "vlan$1"
	must in_client ip address add "10.9.$1.2/24" dev "vlan$1"
	must wait_for gid_index mlx5_0 "10.9.$1.1"
	must wait_for in_client gid_index mlx5_1 "10.9.$1.2"
}

roce() {
	serve_disk
	check "nvme-rdma verifies its data on ib_nvmet" disk_is_sound
	disconnect_all
	clear_target

	cards_apart
	check "ping" over_cable 14000 pings 10.9.0.1 1400
	check "TCP, which the card segments" over_cable 1000000 tcp_carries_file
	check "TCP over IPv6" over_cable 1000000 tcp_carries_file '[fd09::1]'
	check "ibv_rc_pingpong" over_cable 160000 pingpong rc -n 20
	check "ibv_ud_pingpong" over_cable 20000 pingpong ud -n 20 -s 1000
	SERVER_GID=0 CLIENT_GID=0 check "RoCE v1" over_cable 160000 pingpong rc -n 20
	check_cm_programs over_cable 1000

	with_vlan 8 802.1ad
	check "TCP under a service tag" over_cable 1000000 tcp_carries_file 10.9.8.1
	with_vlan 7 802.1Q
	check "rping on a VLAN" over_cable 50000 run_rping 10.9.7.1
	must ip address add 10.9.0.3/24 dev "${NETDEVS[0]}"
	must wait_for gid_index mlx5_0 10.9.0.3
	check "rping to a new address" over_cable 50000 run_rping 10.9.0.3
	must ip address delete 10.9.0.3/24 dev "${NETDEVS[0]}"
	check "its GID goes with it" wait_for not gid_index mlx5_0 10.9.0.3
}

# captured FILTER: some frame matches.
captured() {
	grep -qE "$1" frames.csv
}

head -c 1000000 /dev/urandom >original
on_each_core roce

# The capture is long, and the last of it has all kinds. Linux and the model write a checksum
# of 0 as its equal, 0xffff, which tshark calls wrong.
must tshark -r /run/ibstack/cable.pcap -o ip.check_checksum:TRUE -o tcp.check_checksum:TRUE \
	-Y '(vlan || tcp.len > 0) && !(tcp.checksum == 0xffff)' -T fields -E separator=, \
	-e vlan.id -e infiniband.bth.opcode -e ip.checksum.status -e tcp.checksum.status \
	>frames.csv 2>tshark.log
check "tshark finds RoCE on the VLAN" captured '^7,4,1,$'
check "and TCP segments with right checksums" captured '^,,1,1$'
check "and none with a wrong one" not captured '^[^,]*,[^,]*,(0,|[^,]*,0$)'
finish
