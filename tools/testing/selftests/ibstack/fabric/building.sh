#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Building, changing and removing a fabric, with ibfabric and with configfs by hand.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"

nothing_built() {
	local left=("$FABRIC_NODES"/* /sys/class/infiniband/*)

	equal "$FABRIC_NODES/* /sys/class/infiniband/*" "${left[*]}"
}

# port_is DEVICE STATE PHYSICAL_STATE
port_is() {
	local port=/sys/class/infiniband/$1/ports/1

	[[ $(<"$port/state") == *"$2" && $(<"$port/phys_state") == *"$3" ]]
}

put() {
	echo "$2" >"$FABRIC_NODES/$1"
}

own_parents() {
	[ "$(readlink -f /sys/class/infiniband/softib0/device)" != \
		"$(readlink -f /sys/class/infiniband/softib1/device)" ]
}

# softhca makes no device while rdma_rxe is loaded, so "up" fails at its last step.
fails_beside_rxe() {
	load rdma_rxe && fails_with 'nothing was built' ibfabric up "$TOPOLOGIES/standard.topo" &&
		rmmod rdma_rxe
}

stack ours softhca
check "a fault in the file is reported" fails_with ':2: "b" is not defined' \
	ibfabric up - <<<$'Hca 1 "a"\n[1] "b"[1]'
check "a failure in the kernel is reported" fails_beside_rxe
check "and neither leaves anything" nothing_built

fabric_up cluster --live store2,login
check "devices follow the file's order" equal "login mlx5_0,store2 HCA-1" \
	"$(</sys/class/infiniband/softib0/node_desc),$(</sys/class/infiniband/softib1/node_desc)"
check "each has a parent of its own" own_parents
check "a name cannot be overwritten" not eval 'echo other >/sys/class/infiniband/softib0/node_desc'
check "nothing is active without an SM" port_is softib0 INIT LinkUp
check "show reads the same fabric back" equal \
	"$(ibfabric show --topology "$TOPOLOGIES/cluster.topo" | sort)" \
	"$(ibfabric show --topology | sort)"
check "a second fabric is refused" fails_with 'already up' ibfabric up "$TOPOLOGIES/pair.topo"

must ibfabric pull softib0
check "a port with no cable is Polling" port_is softib0 DOWN Polling
check "show says that it is pulled" prints 'polling +-> .*:1 pulled' ibfabric show
check "a port in use takes no second cable" fails_with 'pull it first' ibfabric plug login gpu01
check "the cable moves" ibfabric plug login store1:1 --width 8x --speed DDR
check "and the link trains at its rate" equal "40 Gb/sec (8X DDR)" \
	"$(</sys/class/infiniband/softib0/ports/1/rate)"
must ibfabric fault store1:1 --drop 0.5 --delay 7
check "show --json has the state" prints true jq '
	[.cables[] | select(.drop_percent == 0.5) | .delay_ms, .active_width] == [7, 8]' \
	<(ibfabric show --json)
check "down" ibfabric down
check "leaves nothing" nothing_built

mkdir "$FABRIC_NODES"/{a,b} "$FABRIC_NODES/a/cable1" "$FABRIC_NODES/b/cable1"
check "a node needs a GUID" not put a/enable 1
check "and must be enabled to be live" not put a/live 1
put a/guid 1 && put a/enable 1 && put b/guid 1
check "a GUID is used once" not put b/enable 1
check "a cable needs an enabled peer" not ln -s "$FABRIC_NODES/b" "$FABRIC_NODES/a/cable1/peer"
put b/guid 9 && put b/enable 1 && put a/cable1/peer_port 2
check "and a port that exists" not ln -s "$FABRIC_NODES/b" "$FABRIC_NODES/a/cable1/peer"
put a/cable1/peer_port 1 && put a/live 1
check "a link connects it" ln -s "$FABRIC_NODES/b" "$FABRIC_NODES/a/cable1/peer"
check "and the port comes up" port_is softib0 INIT LinkUp
check "a port takes one cable" not ln -s "$FABRIC_NODES/a" "$FABRIC_NODES/b/cable1/peer"
check "an enabled node's ports are fixed" not put a/ports 2
check "a connected cable's rating is fixed" not put a/cable1/width 1
check "a loss above 100% is refused" not put a/cable1/drop_ppm 1000001
rmdir "$FABRIC_NODES/b/cable1"
check "a node with a cable cannot be removed" not rmdir "$FABRIC_NODES/b"
rm "$FABRIC_NODES/a/cable1/peer" && rmdir "$FABRIC_NODES"/{a/cable1,a,b}
check "removing a live node removes its device" nothing_built
finish
