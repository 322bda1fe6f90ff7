#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Cables that drop, repeat, delay and degrade, and captures that tshark decodes.
# timeout: 240
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

arrives_after() {
	local line

	line=$(datagram.bin count=5) && echo "$line" && ((${line##*ms=} >= $1))
}

errors_between() {
	local errors

	errors=$(counter leaf1 1 PortRcvErrors) && echo "$errors" &&
		((errors >= $1 && errors <= $2))
}

# start_capture FILE [PORT]: the file has its header once packets are being taken.
start_capture() {
	ibfabric capture "$@" 2>capture.log &
	capture=$!
	must wait_for test -s "$1"
}

stop_capture() {
	kill "$capture" && wait "$capture" && grep -E '^[0-9]+ packets captured$' capture.log
}

# decoded COUNT REGEX [FILE]: so many packets, as tshark sees them.
decoded() {
	cat decoded.txt
	equal "$1" "$(grep -cE -- "$2" "${3:-decoded.txt}")"
}

stack ours softhca
fabric_up standard
start_sm -s 0
await_core_query
from=$(lid hca0) to=$(lid hca1)

must ibfabric fault hca1 --drop 100 --spare-smps
check "a cable drops everything" datagram.bin count=5 expect=0
check "but SMPs, if told" prints hca1 smpquery nodedesc "$to"
must ibfabric fault hca1 --drop-nth 2
check "or just one packet" datagram.bin count=5 expect=4
check "the far port counts them" equal 6 "$(counter hca1 1 PortRcvErrors)"
must ibfabric fault hca1 --duplicate 100
check "it repeats everything" datagram.bin count=5 expect=10
must ibfabric fault hca1 --duplicate-nth 5
check "or just one packet" datagram.bin count=5 expect=6
must ibfabric fault hca1 --delay 300
check "it delays" arrives_after 300
must ibfabric fault hca1 --drop 5 --duplicate 5 --delay 1
check "RC delivers all through 5% loss and repetition" rc_stream.bin 100
check "of which some was lost" errors_between 1 1000
must ibfabric restore hca1

start_capture all.pcap
check "one capture runs at a time" fails_with 'another capture' ibfabric capture other.pcap
must smpquery -D nodeinfo 0,1,3 >/dev/null
must perfquery "$(lid spine0)" 1 >/dev/null
must datagram.bin count=3 size=101 sl=2 global=0 >/dev/null
check "a capture turns direct copies into packets" pingpong rc -n 2 -s 2500 -m 1024
check "it ends on a signal" stop_capture

start_capture cable.pcap leaf1:1 --count 2
must smpquery nodeinfo "$(lid leaf1)" >/dev/null
must datagram.bin count=5 size=333 sl=7 >/dev/null
check "or after a count" wait "$capture"

# A pcap file is its records after a header of 24 bytes, and tshark is slow to start.
tail -c +25 cable.pcap | cat all.pcap - >both.pcap
tshark -n -r both.pcap -T fields -E separator=, -e infiniband.lrh.slid -e infiniband.lrh.dlid \
	-e infiniband.lrh.sl -e infiniband.grh.paylen -e _ws.col.Info -e _ws.malformed \
	-e infiniband.bth.psn >decoded.txt 2>tshark.log || bail "$(<tshark.log)"
check "tshark: directed SMPs" decoded 2 '^65535,65535,.*Subn(Get|GetResp)\(NodeInfo'
check "tshark: the PMA's answer" prints "^$(lid spine0),$from,.*PERF.*PortCounters" cat decoded.txt
check "tshark: datagrams with a GRH" decoded 3 "^$from,$to,2,128,UD Send Only"
# A late ACK makes RC repeat a message, with the same PSNs.
sort -u decoded.txt >distinct.txt
check "tshark: RC" decoded 12 'RC Send (First|Middle|Last)' distinct.txt
check "tshark: one cable's packets alone" \
	equal 2 "$(tail -n 2 decoded.txt | grep -c "^$from,$to,7,,UD Send")"
check "tshark: nothing is malformed" decoded 0 '[Mm]alformed'

# The link trains again, so this follows all that counts packets.
must ibfabric degrade hca1 --width 1x --speed DDR
must wait_for all_active
check "a degraded link is found" prints '1X +5.0 Gbps Active.*"hca1" \( ?Could be 4X' iblinkinfo -l
must ibfabric restore hca1
must wait_for all_active
check "and restored" prints '^40 Gb/sec' cat /sys/class/infiniband/softib1/ports/1/rate

must ibfabric fault hca1 --delay 60000
must datagram.bin count=5 expect=0 >/dev/null
check "the fabric goes while packets are in a cable" fabric_down
finish
