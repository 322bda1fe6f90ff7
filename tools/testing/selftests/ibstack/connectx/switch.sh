#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A card is plugged into a switch of softhca's fabric, and talks to a software HCA there.
# machine: connectx on-fabric
# slow: it starts the mlx5 drivers
# timeout: 600
# takes: 60
# needs: core
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"
. "$SELFTESTS/connectx/cards_lib.sh"

CARDS=(mlx5_0)

# In place of that of programs.sh: between the card and softib1.
between_hcas() {
	client_server "listening 18515" "within 120 $* -d mlx5_0" \
		"within 120 $* -d softib1 127.0.0.1"
}

card_lid() {
	echo $(($(</sys/class/infiniband/mlx5_0/ports/1/lid)))
}

stack ours softhca
link_to_card
load_mlx5
fabric_up standard --machines "$OUR_END" --here "$OUR_END"
plug_card leaf0:2
start_sm -g "$(port_guid hca0)"
check "OpenSM activates the card" wait_for 60 cards_are ACTIVE
check "it is a Mellanox node at that port" prints 'VendorId:\.*0x0002c9' smpquery -D nodeinfo 0,1,2
check "RC crosses a spine, with checked data" \
	crosses "$SPINES" 2000000 pingpong rc -n 20 -s 65536 -m 4096
check "and so does UD" pingpong ud -n 20 -s 2048
check "reads of more than the cable's credits" perftest ib_read_bw -n 8 -s 1048576 -u 18
check "the switch has found no bad frame" equal 0 "$(counter leaf0 2 PortRcvErrors)"
check "the card's own counters answer" prints PortRcvPkts perfquery "$(card_lid)" 1

must ibfabric pull leaf0:2
check "pulling the cable takes the card's port down" wait_for cards_are DOWN
must ibfabric plug leaf0:2
check "it returns" wait_for 60 cards_are ACTIVE
must /ibstack/scripts/guest/connectx-control pull 0
check "and the switch sees the card's end pulled" wait_for prints 'connectx:1 down' ibfabric show
must /ibstack/scripts/guest/connectx-control plug 0
check "traffic goes on afterwards" wait_for 60 eval 'cards_are ACTIVE && pingpong rc -n 2'
finish
