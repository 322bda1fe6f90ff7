#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Connections on RoCE links that change or differ: a listener whose address goes and comes
# back, and ends with different MTUs. The log says why a connection fails.
# takes: 10
. "${0%/*}/../lib.sh"
. "$SELFTESTS/cm/programs_lib.sh"

# add_vlan NAME BELOW ADDRESS DEVICE
add_vlan() {
	ip link add link "$2" name "$1" up type vlan id 7 &&
		ip address add "$3/24" dev "$1" && wait_for gid_index "$4" "$3"
}

# calls ADDRESS PORT: from the client's namespace.
calls() {
	within 30 ip netns exec client watch.bin call any "$1" "$2"
}

last_request_came_to() {
	prints "on $1 " eval 'grep CONNECT_REQUEST listener.log | tail -n 1'
}

# Messages of several packets, read and written, with the data compared.
large_rping() {
	cm_pair "rping -s -V -C 3 -S 20001 -a 10.9.0.1" "rping -c -V -C 3 -S 20001 -a 10.9.0.1" &&
		! grep -E 'mismatch|error|failed' server.log client.log
}

# Without the direct copy, which needs no packets.
stack ours softhca direct=0
roce_apart

must add_vlan vlan7 veth0 10.7.0.1 roce0
must in_client add_vlan vlan7 veth1 10.7.0.2 roce1
watch.bin listen 10.7.0.1 7500 >listener.log &
listener=$!
must wait_for grep LISTENING listener.log
check "a listener serves its address on a VLAN" calls 10.7.0.1 7500
must ip link delete vlan7
must add_vlan vlan7 veth0 10.7.0.1 roce0
check "and again once the VLAN has been made anew" calls 10.7.0.1 7500

must ip link add veth2 up type veth peer name veth3 netns client
must rdma link add roce2 type softhca netdev veth2
must ip -n client link set veth3 up
must ip netns exec client rdma link add roce3 type softhca netdev veth3
must ip -n client link delete vlan7
must in_client add_vlan other7 veth3 10.7.0.2 roce3
must add_vlan other7 veth2 10.7.0.1 roce2
must ip link delete vlan7
check "and on another HCA, when the address has moved there" calls 10.7.0.1 7500
check "whose name the request bears" last_request_came_to roce2
kill $listener
wait $listener

backlog=/proc/sys/net/rdma_ucm/max_backlog
echo 1 >$backlog
watch.bin listen 10.9.0.1 7502 >full.log &
must wait_for grep LISTENING full.log
kill -STOP $!
calls 10.9.0.1 7502 >/dev/null &
must wait_for prints 'state CONNECT .*src-addr 10.9.0.1:7502' rdma resource show cm_id
check "a call beyond the backlog is rejected" fails_with 'REJECTED status 3' calls 10.9.0.1 7502
check "with its cause in the log" logged "to 10.9.0.1:7502 refused: the listener's backlog is full"
pkill -KILL watch.bin
echo 16384 >$backlog
must wait_for not cm_listens

check "a call to a port with no listener is rejected" \
	fails_with 'REJECTED status 8' calls 10.9.0.1 7501
check "the caller's host logs it" \
	logged 'roce1: connection from 10.9.0.2:[0-9]+ to 10.9.0.1:7501: rejected: nobody listens'
check "and so does the host that was called" \
	logged 'roce0: connection from 10.9.0.2:[0-9]+ to 10.9.0.1:7501 refused: nobody listens'
must ip link add plain0 up type veth peer name plain1
must ip address add 10.6.0.1/24 dev plain0
check "a netdev without an HCA can't be called through" not watch.bin call any 10.6.0.1 7501
check "which the log says" logged 'connection .* to 10.6.0.1:7501: .*no RDMA port has a GID for'

must ip -n client link set veth1 mtu 9000
check "a port with MTU 9000 calls one with 1500, and large messages get through" large_rping
check "the log has both MTUs" logged "roce0: .*path MTU 4096 is more than this link's 1024"
must ip -n client link set veth1 mtu 1500
must ip link set veth0 mtu 9000
check "they do the other way round too" large_rping
finish
