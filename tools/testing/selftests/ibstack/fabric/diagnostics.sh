#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# infiniband-diags give the right answers about a cluster, and its dump loads back.
# timeout: 240
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

CORE=S-b8599f0300aa0010 RACK=S-f452140300aa0020
LOGIN=H-0c42a10300bb0001 GPU1=H-0c42a10300bb0002 STORE2=H-0002c90300dd0020

# says COMMAND... -- REGEX...: one run of COMMAND prints them all.
says() {
	local command=() output regex

	while [ "$1" != -- ]; do
		command+=("$1")
		shift
	done
	output=$("${command[@]}" 2>&1) || ! echo "$output" || return
	echo "$output"
	for regex in "${@:2}"; do
		[[ $output =~ $regex ]] || ! echo "no match for: $regex" || return
	done
}

# The SM chooses the LIDs, and the order depends on where discovery starts.
essence() {
	sed -E '/^#/d; /^$/d; s/lid [0-9]+/lid/g' "$1" | sort
}

dump_matches() {
	ibnetdiscover >dump.topo && diff <(essence "$TOPOLOGIES/cluster.topo") <(essence dump.topo)
}

pings() {
	local status=0

	(exec ibping -S -C softib1) &
	wait_for ibping -c 1 "$(lid "$STORE2")" &&
		says ibping -f -c 20 "$(lid "$STORE2")" -- '20 received, 0% packet loss' || status=1
	kill $!
	return "$status"
}

# 8 datagrams of 1,000 bytes are 8 * (8 + 12 + 8 + 1000 + 4) / 4 words. No query passes this port.
counts_exactly() {
	perfquery -R "$rack" 2 && perfquery -x -R "$rack" 2 && datagram.bin count=8 size=1000 &&
		says perfquery "$rack" 2 -- 'PortXmitData:\.*2064[^0-9]' \
			'PortXmitPkts:\.*8[^0-9]' &&
		says perfquery -x "$rack" 2 -- 'PortXmitData:\.*2064[^0-9]' \
			'PortUnicastXmitPkts:\.*8[^0-9]' 'PortRcvPkts:\.*0[^0-9]'
}

stack ours softhca
fabric_up cluster --live login,store2
printf 'qos TRUE\nqos_sl2vl 0,1,2,3,4,5,6,7,7,6,5,4,3,2,1,15\nqos_vlarb_low 1:33,2:44\n' >sm.conf
start_sm -F sm.conf -s 0
core=$(lid $CORE) rack=$(lid $RACK)

check "OpenSM has no complaint" not sm_logged 'ERR [0-9A-F]{4}'
check "ibstat" says ibstat softib0 -- 'Node GUID: 0x0c42a10300bb0001' 'State: Active' \
	'Physical state: LinkUp' 'Rate: 200' "Base lid: $(lid $LOGIN)" 'Link layer: InfiniBand'
check "ibnetdiscover prints the file that was loaded" dump_matches
check "iblinkinfo finds the 1X link" says iblinkinfo -l -- \
	'3\[  \] ==\( 1X +2.5 Gbps Active/  LinkUp\)==>[^(]*"store2 HCA-1" \( ?Could be 4X' \
	'4\[  \] ==\( +Down/ Polling\)' '4X +10.0 Gbps \(FDR10\) Active'
check "ibroute" says ibroute "$core" -- \
	"$(printf 0x%04x "$(lid $GPU1)") 002 : \(Channel Adapter portguid 0x0c42a10300bb0002" \
	'9 valid lids'
check "ibtracert" says ibtracert "$(lid $GPU1)" "$(lid $STORE2 2)" -- \
	'\[1\] -> switch port \{0xb8599f0300aa0010\}\[2\]' \
	'\[3\] -> ca port \{0x0*2c90300dd0022\}\[2\]'
check "smpquery nodeinfo, of an HCA that has no device" says smpquery nodeinfo "$(lid $GPU1)" -- \
	'NodeType:\.*Channel Adapter' 'DevId:\.*0x101b' 'VendorId:\.*0x0002c9'
check "smpquery by a route that is partly directed" \
	says smpquery -c nodedesc "$core" 0,39,1 -- 'store1 HCA-1'
check "smpquery switchinfo" \
	says smpquery switchinfo "$core" -- 'LinearFdbCap:\.*49152' 'EnhancedPort0:\.*1'
check "smpquery sl2vl" says smpquery sl2vl "$rack" 2 -- \
	'in 35, out  2: \| 0\| 1\| 2\| 3\| 4\| 5\| 6\| 7\| 7\| 6\| 5\| 4\| 3\| 2\| 1\|15\|'
check "smpquery vlarb" says smpquery vlarb "$rack" 2 -- 'WEIGHT: \|0x21 *\|0x2C *\|'
check "saquery: a table of nodes, by RMPP" equal 9 "$(saquery | grep -c 'NodeRecord dump')"
check "saquery: a table of links, by RMPP" equal 18 "$(saquery LR | grep -c 'LinkRecord dump')"
check "saquery: a path is as slow as its 1X link" \
	says saquery --src-to-dst "$(lid $LOGIN):$(lid $STORE2 2)" -- 'rate\.*0x82'
check "sminfo" says sminfo -- 'sm guid 0xc42a10300bb0001,.* SMINFO_MASTER'
check "ibping" pings
check "perfquery counts every word" counts_exactly
check "sysfs has the same counters" \
	test "$(</sys/class/infiniband/softib1/ports/1/counters/port_rcv_data)" -ge 2064
check "ibqueryerrors finds nothing" says ibqueryerrors -- '8 nodes checked, 0 bad nodes'

check "ibportstate asks the peer too" \
	says ibportstate "$core" 2 -- 'Peer PortInfo' 'LinkWidthActive:\.*2X'
must ibportstate "$rack" 2 disable >/dev/null
check "a disabled port is Disabled" says ibportstate "$rack" 2 -- 'PhysLinkState:\.*Disabled'
check "and its peer Polling" says ibstat softib1 1 -- 'State: Down' 'Physical state: Polling'
must ibportstate "$rack" 2 width 1 espeed 30 enable >/dev/null
check "it comes back as the SM's masks allow" \
	wait_for says ibstat softib1 1 -- 'State: Active' 'Rate: 10[^0-9]'
check "ibqueryerrors finds that" fails_with 'port 2: .LinkDownedCounter == 1' ibqueryerrors

cp dump.topo first.topo
fabric_down
fabric_up first.topo --live gpu02
check "the dump loads back as the same fabric" dump_matches
finish
