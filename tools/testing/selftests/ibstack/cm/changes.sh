#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# IDs while the host changes under them: devices, addresses, namespaces and settings.
# timeout: 180
. "${0%/*}/../lib.sh"
. "$SELFTESTS/cm/lib.sh"

SETTINGS=/sys/kernel/config/rdma_cm/roce0

# watch_in_background LOG FIRST_LINE COMMAND...: sets $watcher.
watch_in_background() {
	"${@:3}" >"$1" 2>&1 &
	watcher=$!
	must wait_for grep "$2" "$1"
}

# call_shows REGEX [FROM TO PORT]: a connection is made, and the listener reports it so.
call_shows() {
	within 30 watch.bin call "${2:-10.9.0.1}" "${3:-10.9.0.2}" "${4:-7500}" &&
		prints "$1" eval 'grep CONNECT_REQUEST wildcard.log | tail -n 1'
}

set_port() {
	echo "$2" >"$SETTINGS/ports/1/$1"
}

no_ids() {
	[ -z "$(rdma resource show cm_id)" ]
}

change_neighbour_often() {
	local byte

	for byte in {10..99}; do
		echo "neighbour replace 10.9.0.50 dev veth0 lladdr 02:00:00:00:00:$byte"
	done | ip -batch -
}

stack ours softhca
roce_pair softhca
# At real-time priority it acts on an event before the kernel goes on from raising it.
watch_in_background wildcard.log LISTENING chrt --fifo 1 watch.bin listen 0.0.0.0 7500
wildcard=$watcher
watch_in_background client.log CONNECT_RESPONSE watch.bin hold 10.9.0.1 10.9.0.2 7500
client=$watcher

rdma resource show cm_id >ids
check "a wildcard listener shows on each device" \
	equal 2 "$(grep -c 'state LISTEN ps TCP .*comm watch.bin src-addr 0.0.0.0:7500' ids)"
check "a connection shows with its QP and addresses" grep -E \
	"roce0/1 .*lqpn [0-9]+ qp-type RC state CONNECT .*pid $client .*dst-addr 10.9.0.2:7500" ids

defer rmdir "$SETTINGS"
check "configfs takes only a device's name" not mkdir "${SETTINGS}x"
must mkdir "$SETTINGS"
check "the default RoCE mode is v2" equal "RoCE v2" "$(<"$SETTINGS/ports/1/default_roce_mode")"
check "which can be set" set_port default_roce_mode "RoCE v2"
check "but not a mode that the port lacks" not set_port default_roce_mode "IB/RoCE v1"
check "nor a type of service above 255" not set_port default_roce_tos 256
must set_port default_roce_tos 104
check "default_roce_tos reaches the peer" call_shows 'tclass 104'
TOS=32 check "and the option overrides it" call_shows 'tclass 32'

must ip netns add apart
must ip link add veth2 type veth peer name veth3 netns apart
must ip address add 10.9.1.1/24 dev veth2
must ip link set veth2 up
must rdma link add roce2 type softhca netdev veth2
must ip -n apart address add 10.9.1.2/24 dev veth3
must ip -n apart link set veth3 up
must ip netns exec apart rdma link add roce3 type softhca netdev veth3
check "a wildcard listener serves a device that came after it" \
	prints CONNECT_RESPONSE ip netns exec apart watch.bin call any 10.9.1.1 7500
check "but not another namespace" fails_with 'REJECTED status 8' watch.bin call any 10.9.1.2 7500
watch_in_background apart.log LISTENING ip netns exec apart watch.bin listen 0.0.0.0 7500
check "which has the same port to itself" watch.bin call any 10.9.1.2 7500
kill "$watcher"

must ip neighbour replace 10.9.0.50 dev veth0 lladdr 02:00:00:00:00:01
watch.bin hold 10.9.0.1 10.9.0.50 7500 >neighbour.log &
neighbour=$!
must wait_for prints 'state CONNECT.*10.9.0.50' rdma resource show cm_id
must change_neighbour_often
check "an ID hears that its peer's MAC has changed" wait_for grep UNREACHABLE neighbour.log
change_neighbour_often &
changer=$!
kill $neighbour
check "and its program can exit while it goes on changing" wait_for has_ended $neighbour
wait $changer

watch_in_background bound.log LISTENING watch.bin listen 10.9.0.2 7501
bound=$watcher
check "removing a device waits for no program" within 20 rdma link delete roce1
check "its connections hear of that" wait_for grep 'DEVICE_REMOVAL.*No such device' wildcard.log
check "and none can be used from then on" not grep 'DEVICE_REMOVAL status 0$' wildcard.log
check "its listeners hear of it too" wait_for grep DEVICE_REMOVAL bound.log
check "and the peer is disconnected" wait_for grep DISCONNECTED client.log
must rdma link add again type softhca netdev veth1
must wait_for roce_ready again 2
check "the wildcard listener takes the device back" call_shows 'on again'

must ip link set veth0 address 02:00:00:00:01:01
check "an ID hears that its netdev's address has changed" wait_for grep ADDR_CHANGE client.log
check "and no other does" not grep ADDR_CHANGE wildcard.log

kill "$wildcard" "$client" "$bound"
check "no ID outlives its program" wait_for no_ids
finish
