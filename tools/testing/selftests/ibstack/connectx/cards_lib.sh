# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Bringing up the modelled cards under the stock drivers. iblab uses this too.

# mlx5_0 is the card at 10.9.0.1, and mlx5_1 the one at 10.9.0.2.
CARDS=(mlx5_0 mlx5_1)

cards_are_roce() {
	[ "$(</sys/class/infiniband/mlx5_0/ports/1/link_layer)" = Ethernet ]
}

# cards_are STATE: of both ports, such as ACTIVE.
cards_are() {
	local card

	for card in "${CARDS[@]}"; do
		[[ $(<"/sys/class/infiniband/$card/ports/1/state") == *": $1" ]] || return
	done
}

# card_netdev NUMBER: its Ethernet or IPoIB interface.
card_netdev() {
	ls "/sys/class/infiniband/mlx5_$1/device/net"
}

# address_card NETDEV HOST: as netdev_up, for a card that is cabled to another of this host.
address_card() {
	like_separate_hosts "$1" && netdev_up "$1" "$2"
}

load_mlx5() {
	must modprobe mlx5_ib
	must test -e "/sys/class/infiniband/${CARDS[-1]}"
}

# cards_up: once a core is loaded. Both ports become active, and each has an address.
# On InfiniBand that takes OpenSM and IPoIB.
cards_up() {
	load_mlx5
	if ! cards_are_roce; then
		run_sm
		must wait_for 60 cards_are ACTIVE
		must modprobe ib_ipoib
	fi
	NETDEVS=("$(card_netdev 0)" "$(card_netdev 1)")
	must address_card "${NETDEVS[0]}" 1
	must address_card "${NETDEVS[1]}" 2
	must wait_for has_carrier "${NETDEVS[0]}"
	must wait_for has_carrier "${NETDEVS[1]}"
	if cards_are_roce; then
		must wait_for roce_ready mlx5_0 1
		must wait_for roce_ready mlx5_1 2
	fi
}

# To softhca's fabric, a card whose cable leads to eth0 is another machine.
OUR_END=198.51.100.1
CARD_END=198.51.100.2

# The model answers no ARP, and takes any unicast address for its own.
link_to_card() {
	must ip -batch - <<-END
		address add $OUR_END/24 dev eth0
		link set eth0 up
		neighbour add $CARD_END lladdr 02:00:00:00:00:01 dev eth0
	END
}

# plug_card SWITCH:PORT: adds mlx5_0 to a fabric whose machine is $OUR_END.
plug_card() {
	must ibfabric add --machine $CARD_END --guid \
		"$(tr -d : </sys/class/infiniband/mlx5_0/node_guid)" -- hca connectx "$1"
}
