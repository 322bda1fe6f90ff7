#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Packets that wait for a netdev hold up neither other netdevs nor the answers to a peer.
# kernel: distribution
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack "${CORE:-ours}" softhca
roce_pair softhca
fixed_neighbours
set_direct 0

must ip -batch - <<-END
	link add net1 link veth0 up type macvlan mode bridge
	address add 10.9.0.11/32 dev net1
	route add 10.9.0.2 dev net1 metric 100
	neighbour replace 10.9.0.2 dev net1 lladdr $(</sys/class/net/veth1/address)
END
must wait_for gid_index roce0 10.9.0.11

ends roce0 10.9.0.1 roce1 10.9.0.2
check_program held_up.bin "${ENDS[@]}" "$(gid_index roce0 10.9.0.11)"
finish
