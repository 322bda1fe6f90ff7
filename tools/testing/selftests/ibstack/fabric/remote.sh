#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Remote cables train, carry data and credits, and survive a bad network. One kernel has both ends.
# timeout: 300
# takes: 30
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

rate_is() {
	equal "$2" "$(<"$FABRIC_NODES/$1/rate")"
}

# bad_datagram FROM_ADDRESS FROM_PORT: an unknown type, for port 3 of leaf0.
bad_datagram() {
	printf 'IBC1\x09\x03\0\0\0\0\0\0\0\0\0\x10%016d' 1 |
		socat -u - "UDP-SENDTO:127.0.0.1:14791,bind=$1:$2"
}

malformed_is() {
	equal "$1" "$(detail leaf0 3 -E PortMalformedPktErrors)"
}

stack ours softhca
check "a machine must be told which it is" \
	fails_with 'say which this is' ibfabric up "$TOPOLOGIES/mirrored.topo"
sed 's/127.0.0.1/10.1.1.1/' "$TOPOLOGIES/mirrored.topo" >elsewhere.topo
check "and must have that address" \
	fails_with 'lacks the address' ibfabric up elsewhere.topo --here 10.1.1.1
mirrored_up
check "the socket has only our address and the peer's" \
	equal '127.0.0.1:14791 127.0.0.2:14791' "$(ss -Hun src 127.0.0.1 | awk '{ print $3, $4 }')"
check "nothing listens for others" equal '' "$(ss -Huln)"
start_sm -s 2
check "RC crosses the cables" crosses "$SPINES" 1600000 rc_stream.bin 100
check "a burst of datagrams arrives whole" incast.bin ud 2000 4096 softib1
check "with no error" equal 0 "$(errors_at_spines)"

must ibfabric degrade leaf0:3 --width 1x --speed DDR
check "both ends train to what one offers" wait_for rate_is spine0/cable1 1xDDR
must ibfabric pull spine0:1
check "pulling one end takes the other down" wait_for rate_is leaf0/cable3 down
must ibfabric restore leaf0:3
must ibfabric plug spine0:1
check "and plugging it in brings both up" wait_for rate_is leaf0/cable3 4xQDR
must wait_for all_active
must wait_for datagram.bin
stop_sm

touch spoiled
check "lost, late, repeated and damaged datagrams corrupt no message" rc_stream.bin 400
rm spoiled
check "the ports count them" counts errors_at_spines
check "and no credit is lost: a burst arrives whole" incast.bin ud 2000 4096 softib1

must perfquery -E -R "$(lid leaf0)" 3
pkill cable_mirror
check "silence takes the links down" wait_for rate_is leaf0/cable3 down
must bad_datagram 127.0.0.3 14791
must bad_datagram 127.0.0.2 14792
check "datagrams from another address or port never arrive" malformed_is 0
must bad_datagram 127.0.0.2 14791
check "a malformed one from the peer is counted" malformed_is 1
start_mirror
check "the links return with the peer" wait_for links_are_up
finish
