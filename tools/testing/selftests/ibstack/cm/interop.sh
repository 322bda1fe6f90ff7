#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Our connection managers against the distribution's in a second guest, in both
# roles, with tshark as the judge of what we send.
# slow: it boots two guests, and one runs the distribution's core
# guests: 2
# timeout: 400
# takes: 20
. "${0%/*}/../lib.sh"
. "$SELFTESTS/cm/programs_lib.sh"

# Reason 8 is "invalid service ID".
is_rejected() {
	fails_with 'REJECTED, error 8' "$@" within 60 rping -c -C 1 -p 9 -a "$SERVER_ADDRESS"
}

decode_capture() {
	kill -INT "$capture" && wait "$capture" &&
		tshark -r capture.pcap -T fields -e _ws.col.Info -e _ws.expert -e _ws.malformed \
			-e infiniband.mad.attributeid -E separator='|' >decoded
}

stack ours softhca
roce_link softhca
must peer stack distro rdma_rxe
must peer roce_link rdma_rxe

# What we send to queue pair 1.
tcpdump -Z root -i eth0 --immediate-mode -w capture.pcap \
	'src 10.9.0.1 and udp dst port 4791 and udp[12:4] & 0xffffff = 1' 2>tcpdump.log &
capture=$!
must wait_for grep listening tcpdump.log

for server in here peer; do
	serve_from $server
	check "server $server: rping -V" run_rping "$SERVER_ADDRESS"
	check "server $server: rping -V over IPv6" run_rping "fd09::${SERVER_ADDRESS##*.}"
	check "server $server: ucmatose" run_example ucmatose
	check "server $server: udaddy" run_example udaddy
	check "server $server: a port without a listener rejects" is_rejected $CLIENT_SHELL
done

check "tshark reads the capture" decode_capture
for message in ConnectRequest ConnectReply ReadyToUse ConnectReject DisconnectRequest \
	DisconnectReply ServiceIDResReq ServiceIDResReqResp; do
	check "tshark decodes our $message" grep -E "CM: $message\\b" decoded
done
check "tshark has no complaint" not grep -v '|||0x00' decoded
finish
