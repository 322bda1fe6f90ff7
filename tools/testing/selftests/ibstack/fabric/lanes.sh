#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Arbitration tables, head-of-queue lifetimes, and the counters of each lane and service level.
# timeout: 180
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"
. "$SELFTESTS/softhca/lib.sh"

PORT_INFO=0x15 ARBITRATION=0x18
LOW_TABLE_OF_PORT_1=0x10001

# set_port_1 ATTRIBUTE MODIFIER OFFSET=BYTE...: on the switch port that leads to hca1.
set_port_1() {
	must smp.bin "$(lid leaf1)" "$@" >/dev/null
}

# lifetime STALL_COUNT CODE
lifetime() {
	set_port_1 $PORT_INFO 1 "42=$(($1 << 5 | $2))"
}

discarded() {
	equal "$1" "$(detail leaf1 1 -D PortSwHOQLifetimeLimitDiscards)"
}

answers_all() {
	local option

	for option in -X -S -D -E -T -c --vloppackets --vlopdata --vlxmitflowctlerrors \
		--vlxmitcounters --swportvlcong; do
		perfquery "$option" "$@" >/dev/null || ! echo "$option has failed" || return
	done
}

reports_damage() {
	ibqueryerrors --details >report 2>&1
	cat report
	# It gives the details of receive errors the names of those of discards, and the reverse.
	grep -qE 'PortRcvErrors == 2] .Port(LocalPhysicalErrors|InactiveDiscards) == 2]' report &&
		! grep -iE 'fail|ibwarn' report
}

stack ours softhca
fabric_up standard
printf '%s\n' 'qos TRUE' 'qos_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7' >sm.conf
start_sm -F sm.conf -s 0
await_core_query
stop_sm

# Each of these datagrams has 258 words.
must datagram.bin count=4 size=1000 sl=11 >/dev/null
check "a direct copy counts for its service level" equal 1032 "$(detail leaf1 1 -X XmtDataSL11)"
check "and for its lane" equal 4 "$(detail leaf0 1 --vloppackets PortVLOpPackets3)"
set_direct 0
must datagram.bin count=4 size=1000 sl=11 >/dev/null
set_direct 1
check "packets count the same" equal 2064 "$(detail hca1 1 -S RcvDataSL11)"
check "in words too" equal 2064 "$(detail leaf0 1 --vlopdata PortVLOpData3)"
must perfquery -X -R "$(lid leaf1)" 1
must datagram.bin count=1 size=1000 sl=0 >/dev/null
check "a reset clears those counts" equal 0 "$(detail leaf1 1 -X XmtDataSL11)"
check "SL 0 has what the others don't" equal 258 "$(detail leaf1 1 -X XmtDataSL0)"
check "a switch answers for every detail and lane" answers_all "$(lid spine0)" 2
check "and so does an HCA" answers_all "$(lid hca1)" 1

# OpenSM's table of low priority has VL 3 in its fourth entry.
lifetime 7 31
set_port_1 $ARBITRATION $LOW_TABLE_OF_PORT_1 7=0
check "a lane with no weight sends nothing" datagram.bin count=5 sl=3 expect=0
check "while the others pass" datagram.bin count=5 sl=2
check "its packets wait" counts detail leaf1 1 --vlxmitcounters PortVLXmitWait3
check "and with no lifetime, none is dropped" discarded 0
set_port_1 $ARBITRATION $LOW_TABLE_OF_PORT_1 7=1
check "they leave once it has a weight" equal 13 "$(detail hca1 1 --vloppackets PortVLOpPackets3)"

set_port_1 $ARBITRATION $LOW_TABLE_OF_PORT_1 7=0
lifetime 7 12
must datagram.bin count=3 sl=3 expect=0 >/dev/null
check "a lifetime drops the packets that wait" wait_for discarded 3
check "PortXmitDiscards has them too" equal 3 "$(counter leaf1 1 PortXmitDiscards)"
check "and so has their lane" equal 3 "$(detail leaf1 1 --swportvlcong SWPortVLCongestion3)"
# One at a time, these would take over a minute.
lifetime 4 19
must datagram.bin count=32 sl=3 expect=0 >/dev/null
check "after VLStallCount drops in a row, a lane drops all" wait_for discarded 35
set_port_1 $ARBITRATION $LOW_TABLE_OF_PORT_1 7=1
lifetime 4 12
check "until eight lifetimes have passed" wait_for datagram.bin count=5 sl=3

must ibfabric fault hca1 --drop 100 --spare-smps
must datagram.bin count=2 expect=0 >/dev/null
must ibfabric restore hca1
check "a bad cable causes physical errors" equal 2 "$(detail hca1 1 -E PortLocalPhysicalErrors)"
start_sm -F sm.conf -s 0
check "ibqueryerrors --details has them, and no query fails" reports_damage

stop_sm
lifetime 7 31
set_port_1 $ARBITRATION $LOW_TABLE_OF_PORT_1 7=0
must flows.bin uc 1 0:1:3 >/dev/null
check "the fabric goes while its lanes are full" fabric_down
finish
