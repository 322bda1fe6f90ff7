#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# iWARP devices come and go under listeners and connections.
# timeout: 240
# slow: siw has races of its own
. "${0%/*}/../lib.sh"
. "$SELFTESTS/iwarp/lib.sh"

# asks ADDRESS DEVICE: the wildcard gets a request there. It has no QP, so it rejects.
asks() {
	: >wildcard.log
	fails_with REJECTED within 60 rping -c -C 1 -a "$1" &&
		grep "CONNECT_REQUEST.* on $2" wildcard.log
}

tcp_listeners() {
	equal "$1" "$(ss -Hltn sport 7174 | wc -l)"
}

has_no_ids() {
	equal '' "$(rdma resource show cm_id)"
}

# start_pinging: a connection from iw1 to iw0 that goes on until it is broken.
start_pinging() {
	stdbuf -oL rping -s -p 7175 -a 10.9.0.1 >server.log 2>&1 &
	server=$!
	wait_for listening 7175 || return
	rm -f client.log
	stdbuf -oL rping -c -v -p 7175 -a 10.9.0.1 -I 10.9.0.2 >client.log 2>&1 &
	client=$!
	wait_for grep -m1 rdma-ping-1: client.log
}

stop_pinging() {
	kill -KILL "$server" "$client" 2>/dev/null
	wait "$server" "$client" 2>/dev/null
	wait_for has_no_ids
}

stack ours siw
iwarp_pair
must rdma link delete iw0
watch.bin listen 0.0.0.0 7174 >>wildcard.log &
wildcard=$!
must wait_for grep LISTENING wildcard.log
must rdma link add iw0 type siw netdev veth0
check "a wildcard listens on a device that comes later too" tcp_listeners 2
check "and gets their requests" eval 'asks 10.9.0.1 iw0 && asks 10.9.0.2 iw1'

must ip link add link veth0 name vlan5 up type vlan id 5
must ip address add 10.9.5.1/24 dev vlan5
check "a VLAN is served by the device below it" client_server "listening 7175" \
	"within 60 rping -s -V -C 2 -p 7175 -a 10.9.5.1" \
	"within 60 rping -c -V -C 2 -p 7175 -a 10.9.5.1"
must ip link delete vlan5

must rdma link delete iw0
check "it leaves a device that is removed" tcp_listeners 1
socat TCP-LISTEN:7174,so-bindtodevice=veth0,reuseaddr /dev/null &
socat=$!
must wait_for tcp_listeners 2
check "a device can be added while TCP has the port" rdma link add iw0 type siw netdev veth0
check "which is logged" logged "iw0: can't listen on 0.0.0.0:7174"
check "the wildcard still serves the other" asks 10.9.0.2 iw1
kill $socat $wildcard
check "its ports go with it" wait_for tcp_listeners 0

must start_pinging
check "the server's device is removed under a connection" within 60 rdma link delete iw0
check "the client is disconnected" wait_for grep DISCONNECT client.log
check "the listener's port is closed" not listening 7175
check "no ID is left" stop_pinging

must rdma link add iw0 type siw netdev veth0
must start_pinging
check "both go with their netdevs, under another" eval \
	'ip link delete veth0 && wait_for not prints iw rdma link'
check "no ID is left" stop_pinging
finish
