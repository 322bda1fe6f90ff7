#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Packets follow the tables: routes, LMC, lanes, MTU, GUIDs, multicast and partitions.
# timeout: 180
# takes: 10
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

GUID_INFO=0x14 PORT_INFO=0x15 PKEY_TABLE=0x16 SL_TO_VL=0x17 LFT=0x19 MFT=0x1b

# set_attribute NODE ATTRIBUTE MODIFIER OFFSET=BYTE...
set_attribute() {
	must smp.bin "$(lid "$1")" "${@:2}" >/dev/null
}

# set_route SWITCH LID PORT
set_route() {
	set_attribute "$1" $LFT $(($2 / 64)) "$(($2 % 64))=$3"
}

# lost_at NODE PORT COUNTER [SETTING...]: three datagrams are lost, and counted there.
lost_at() {
	perfquery -R "$(lid "$1")" "$2" && datagram.bin count=3 expect=0 "${@:4}" &&
		equal 3 "$(counter "$1" "$2" "$3")"
}

violations() {
	prints "$1Violations:\.*$2\$" smpquery portinfo "$(lid hca1)" 1
}

stack ours softhca
fabric_up standard
cat >partitions <<END
Default=0x7fff: ALL=full;
Both=0x10: ALL_CAS=full;
Limited=0x20: ALL_CAS=limited;
Served=0x30: $(port_guid hca0)=limited, $(port_guid hca1)=full;
Alone=0x40: $(port_guid hca0)=full;
END
start_sm -l 1 -P partitions -s 0
from=$(lid hca0) to=$(lid hca1)

check "LMC: both ends see the path bits" prints "slid=$((from + 1)) bits=1 sl=3" \
	datagram.bin dlid=$((to + 1)) bits=1 sl=3
check "LMC: the two LIDs have different routes" \
	not equal "$(route_of "$from" "$to")" "$(route_of "$from" $((to + 1)))"

check "members of a partition talk" datagram.bin pkey=0x8010 peer_pkey=0x8010
check "a limited member talks to a full one" datagram.bin pkey=0x30 peer_pkey=0x8030
check "two limited members do not" \
	lost_at leaf1 1 PortXmitConstraintErrors pkey=0x20 peer_pkey=0x20
check "the last switch keeps out a stranger" lost_at leaf1 1 PortXmitConstraintErrors pkey=0x8040
check "and tells the SM" wait_for sm_logged 'num:259'
check "a QP refuses another partition's packet" datagram.bin expect=0 pkey=0x8010
check "its port counts that" violations Pkey 1
check "and tells the SM" wait_for sm_logged 'num:257'
check "a wrong Q_Key is refused" datagram.bin expect=0 qkey=5
check "counted" violations Qkey 1
check "and reported" wait_for sm_logged 'num:258'
stop_sm

set_attribute hca0 $PKEY_TABLE 1 0=0x80 1=0x50
check "the first switch stops a host that gave itself a P_Key" \
	lost_at leaf0 1 PortRcvConstraintErrors pkey=0x8050

# The second LID of hca1 is ours to misroute; queries go to the first.
other=$((to + 1))
set_route leaf0 $other 3
set_route spine0 $other 255
check "no route" lost_at spine0 1 PortRcvSwitchRelayErrors dlid=$other
set_route spine0 $other 4
check "a route to a port with no cable" lost_at spine0 4 PortXmitDiscards dlid=$other
set_route spine0 $other 2
set_route leaf1 $other 4
set_route spine1 $other 1
check "a loop" lost_at spine1 1 PortXmitDiscards dlid=$other
set_route leaf1 $other 1
check "the route, mended" datagram.bin dlid=$other

set_attribute leaf1 $SL_TO_VL 0x20001 2=0x0f
check "a service level that maps to VL 15" lost_at leaf1 1 PortXmitDiscards sl=5
set_attribute leaf1 $PORT_INFO 1 36=0x30
check "a packet over the MTU" lost_at leaf1 1 PortXmitDiscards size=2048
check "and one within it" datagram.bin size=1024

set_attribute hca1 $GUID_INFO 0 8=2 15=0x77
check "a new GUID becomes a GID" wait_for grep fe80:0000:0000:0000:0200:0000:0000:0077 \
	/sys/class/infiniband/softib1/ports/1/gids/1
check "that packets reach" datagram.bin global=1

check "multicast needs a tree" datagram.bin dlid=0xc005 expect=0
set_attribute leaf0 $MFT 0 11=0x0a
set_attribute spine0 $MFT 0 11=0x06
set_attribute leaf1 $MFT 0 11=0x0a
check "and follows it" datagram.bin dlid=0xc005 count=3
check "and is counted apart" equal 3 "$(counter spine0 2 PortMulticastXmitPkts)"
set_attribute leaf0 $MFT 0 13=0x18
set_attribute leaf1 $MFT 0 13=0x18
set_attribute spine0 $MFT 0 13=0x06
set_attribute spine1 $MFT 0 13=0x06
check "a multicast loop ends" datagram.bin dlid=0xc006 expect=0

stray=$(($(lid spine1)))
set_route leaf0 $stray 3
set_route spine0 $stray 2
set_route leaf1 $stray 1
check "a route to the wrong HCA" lost_at hca1 1 PortRcvErrors dlid=$stray

for bad in "$LFT 768" "$MFT 32" "$MFT 0x10000000" "$PKEY_TABLE 1" "$PKEY_TABLE 0x50000" \
	"$GUID_INFO 1" "$SL_TO_VL 0x500" "$PORT_INFO 5" "$PORT_INFO 0 16=0xc0" \
	"$PORT_INFO 2 32=4" "$PORT_INFO 1 36=0x60"; do
	# shellcheck disable=SC2086 # the attribute, the modifier and the changes
	check "a bad value is refused: $bad" \
		fails_with 'status 0x1c' smp.bin "$(lid leaf0)" $bad
done
check "an HCA has no forwarding table" fails_with 'status 0xc' smp.bin "$to" $LFT 0
finish
