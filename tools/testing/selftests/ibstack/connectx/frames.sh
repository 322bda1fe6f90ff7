#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# tshark reads what the cards put on an InfiniBand cable.
# machine: connectx capture
# slow: tshark is slow to start
# takes: 30
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"

has_frame() {
	grep -qE "$1" frames.csv
}

cards_on ours
for verb in write read atomic; do
	must perftest ib_${verb}_bw -n 5 -m 1024 >/dev/null
done
must pingpong ud -n 5 >/dev/null
cards_apart
must run_rping 10.9.0.1 >/dev/null
must tshark -r /run/ibstack/cable.pcap -T fields -E separator=, -e infiniband.bth.opcode \
	-e infiniband.lrh.vl -e infiniband.reth.dmalen -e _ws.col.Info -e _ws.malformed \
	>frames.csv 2>tshark.log

check "SMPs are on VL 15" has_frame '^100,0x0f,.*SubnGetResp\(PortInfo\)'
check "the SA answers" has_frame 'SubnAdmGetResp'
check "the CM connects" has_frame 'CM: ConnectReply'
check "a write gives its length" has_frame '^6,0x00,65536,'
check "so does a read" has_frame '^12,0x00,65536,'
for opcode in 7 8 13 14 15 17 18 20; do
	check "there is a frame with opcode $opcode" has_frame "^$opcode,"
done
check "none is malformed" not has_frame Malformed
check "all unloads, and the model has no complaint" cards_down
finish
