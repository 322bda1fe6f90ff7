#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Adding, removing, replacing and power-cycling nodes; saving faults; top; the performance manager.
# timeout: 300
# takes: 30
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

# finds COUNT REGEX: in what ibnetdiscover prints, once the SM has activated all links.
finds() {
	all_active && equal "$1" "$(ibnetdiscover | grep -cE -- "$2")"
}

guid_of() {
	cut -c3- "$FABRIC_NODES/$1/guid"
}

# paints EDGE_REGEX: show --dot --load has such an edge.
paints() {
	prints "$1" ibfabric show --dot --load
}

# It logs what has changed since its first sweep. No route uses this cable between two spines.
flap_is_logged() {
	ibfabric plug spine0:3 spine1:3 && ibfabric pull spine0:3 && ibfabric plug spine0:3 &&
		nap 2 && ibfabric pull spine0:3 && sm_logged 'LinkDownedCounter'
}

# OpenSM ignores a switch that sends many traps, so it sweeps too.
stack ours softhca
fabric_up standard
start_sm -s 2

check "an HCA is added, as a device" \
	prints '^hca extra 0x.* softib2$' ibfabric add hca extra leaf1:2
check "the SM activates it" wait_for grep ACTIVE /sys/class/infiniband/softib2/ports/1/state
check "a port that has a cable is refused" fails_with 'has a cable' ibfabric add hca more leaf1:2
check "so is a name that is taken" fails_with 'already' ibfabric add switch leaf0
check "and a GUID" fails_with 'would both have' ibfabric add hca more --guid "0x$(guid_of hca0)"
must ibfabric remove extra
check "an HCA is removed, with its device" gone softib2
must ibfabric add switch spine2 leaf0:2 leaf1:2 --ports 8
check "a switch is added" wait_for finds 5 '^Switch'
must ibfabric remove spine0
must ibfabric remove spine1
check "data takes it once the others are removed" wait_for crosses spine2 100000 rc_stream.bin 10

old=$(guid_of spine2)
must ibfabric replace spine2
check "a replaced switch has another GUID" wait_for finds 1 "^Switch.*S-$(guid_of spine2)"
check "the old one is gone" finds 0 "$old"
check "and its cables carry data" wait_for datagram.bin
must ibfabric replace hca1 --guid 0x7700
check "a replaced HCA is a new device" prints 7700$ cat /sys/class/infiniband/softib1/node_guid
check "that works" wait_for datagram.bin

stop_sm
must ibfabric power spine2 off
check "a switch that is off has no links" prints 'leaf0:2 down' ibfabric show
must ibfabric power spine2 on
check "on again, it has lost its LID" equal 0 "$(lid spine2)"
check "and its routes" prints 'LinearFdbTop:\.*0$' smpquery -D switchinfo 0,1,2
start_sm -s 2
check "the SM brings it back" wait_for datagram.bin
must ibfabric power hca1 cycle
check "and an HCA after a power cycle" wait_for datagram.bin
fabric_down

fabric_up standard
must ibfabric pull leaf0:3
must ibfabric degrade leaf1:3 --width 2x --speed DDR
must ibfabric fault leaf1:4 --drop 0.25 --duplicate 3 --delay 7 --drop-nth 9 --spare-smps
must ibfabric power spine0 off
must ibfabric pace 1/500
ibfabric show --topology >saved.topo
before=$(ibfabric show)
fabric_down
fabric_up saved.topo
check "a saved fabric comes back with its faults" equal "$before" "$(ibfabric show)"
check "and saves the same" equal "$(<saved.topo)" "$(ibfabric show --topology)"
check "the kernel has them" equal '2500 9 1' \
	"$(cat "$FABRIC_NODES"/leaf1/cable4/{drop_ppm,drop_nth,spare_smps} | xargs)"
fabric_down

fabric_up standard
start_sm -s 0
must ibfabric fault hca1 --drop-nth 1 --spare-smps
must rc_stream.bin 2 >/dev/null
must ibfabric pull leaf0:4
must wait_for datagram.bin
must ibfabric pace 1/10000
(exec flows.bin rc 1000 0:1) &
ibfabric top --count 2 >top.txt
check "top shows a busy link" prints '^leaf0:3 +spine0:1 +4xQDR +0\.[0-9]+ +[0-9]+% ' cat top.txt
check "one that has lost a packet" prints '^hca1:1 +leaf1:1 +4xQDR +1 +0 +0$' cat top.txt
check "and one that is pulled" prints '^leaf0:4 +spine1:1 +pulled +[0-9]+ +0 +1$' cat top.txt
check "the graph colours a link by its load" paints '"leaf0" -- "spine0".*MB/s", penwidth=[2-5]'
check "and by its errors" paints '"hca1" -- "leaf1".*1 error".*color=red'
kill $!
fabric_down

fabric_up standard
printf '%s\n' 'perfmgr TRUE' 'perfmgr_sweep_time_s 1' >sm.conf
start_sm -F sm.conf -s 0
check "OpenSM's performance manager finds a link that goes down" wait_for 60 flap_is_logged
check "and has had no failed query" not sm_logged 'ERR 54(02|03|0[5-9A-F])'
finish
