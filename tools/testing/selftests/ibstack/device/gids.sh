#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# RoCE GIDs follow addresses, VLANs, the MAC address and a bond's active slave.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/device/lib.sh"

PORT=$CLASS/roce0/ports/1
DEFAULT='0 fe80:00ff:fe00:0001 veth0'

stack ours rdma_rxe
must ip_do "link add veth0 address 02:00:00:00:00:01 type veth peer name veth1" \
	"link add veth2 type veth peer name veth3"
must rdma link add roce0 type rxe netdev veth0
check "the first GID comes from the MAC address" gids_are $PORT "$DEFAULT"

must ip_do "link set veth0 up" "link set veth1 up" "address add 10.9.0.1/24 dev veth0" \
	"address add 10.8.0.1/24 dev veth1"
IPV4='1 ffff:0a09:0001 veth0'
check "an IPv4 address has its GID at once; another netdev's has none" \
	gids_are $PORT "$DEFAULT" "$IPV4"
must ip address add fd09::1/64 dev veth0 nodad
check "an IPv6 address gets one" wait_for gids_are $PORT "$DEFAULT" "$IPV4" '2 fd09:0001 veth0'

must ip_do "link add link veth0 name vlan5 type vlan id 5" "address add 10.9.0.1/32 dev vlan5"
VLAN='3 ffff:0a09:0001 vlan5'
check "the same address on a VLAN is another GID" \
	gids_are $PORT "$DEFAULT" "$IPV4" '2 fd09:0001 veth0' "$VLAN"
must ip_do "address delete 10.9.0.1/24 dev veth0" "address delete fd09::1/64 dev veth0"
check "GIDs go with their addresses, and the rest keep their places" \
	wait_for gids_are $PORT "$DEFAULT" "$VLAN"
must ip address add 10.9.0.3 peer 10.9.0.4 dev veth0
check "a new address takes the lowest free place, and is the local end's" \
	gids_are $PORT "$DEFAULT" '1 ffff:0a09:0003 veth0' "$VLAN"
must ip_do "link delete vlan5" "link set veth0 down" "address flush dev veth0"
check "a VLAN takes its GIDs along" wait_for gids_are $PORT "$DEFAULT"
must ip link set veth0 address 02:00:00:00:00:02
check "the first GID follows the MAC address" gids_are $PORT '0 fe80:00ff:fe00:0002 veth0'

must load bonding max_bonds=0
must rdma link add roce1 type rxe netdev veth2
must ip_do "link add bond0 address 02:00:00:00:00:0b type bond mode active-backup" \
	"link set veth3 up" "link set veth0 master bond0" "link set veth2 master bond0" \
	"link set bond0 up" "address add 10.9.0.1/24 dev bond0"
only_active_has_gids() {
	ip link set bond0 type bond active_slave "$1" &&
		gids_are "$CLASS/$2/ports/1" '0 fe80:00ff:fe00:000b bond0' \
			'1 ffff:0a09:0001 bond0' &&
		gids_are "$CLASS/$3/ports/1" "0 fe80:00ff:fe00:000b $4"
}
check "a bond's GIDs are on its active slave, and a backup has only its own default GID" \
	wait_for only_active_has_gids veth0 roce0 roce1 veth2
check "they move on failover" wait_for only_active_has_gids veth2 roce1 roce0 veth0
must ip link delete bond0
check "a freed slave has its own again" wait_for gids_are $PORT '0 fe80:00ff:fe00:0002 veth0'
finish
