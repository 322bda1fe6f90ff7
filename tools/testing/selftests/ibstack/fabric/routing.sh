#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# OpenSM brings up fabrics of each shape with each routing engine, and a standby takes over.
# timeout: 240
# takes: 10
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"

# OpenSM falls back to minhop when an engine fails, so ask which one routed.
routed_by() {
	sm_logged "$1 tables configured on all switches" && ! sm_logged 'ERR [0-9A-F]{4}'
}

sm_is() {
	prints "sm guid $(printf %#x "$(port_guid "$1")"),.* SMINFO_$2" sminfo -C softib1 "${@:3}"
}

stack ours softhca

fabric_up pair
start_sm
check "back to back: data arrives" datagram.bin count=4
fabric_down

fabric_up ring
start_sm
check "a loop, minhop: routed" routed_by minhop
check "a loop, minhop: data takes the short way" crosses sw1 16000 datagram.bin count=4 size=4000
stop_sm
port_guid sw4 >roots
start_sm -R updn -a roots
check "a loop, updn: routed" routed_by updn
check "a loop, updn: data arrives" crosses sw2 16000 datagram.bin count=4 size=4000
fabric_down

fabric_up --fat-tree=16 --ports 4 --live hca0,hca15
start_sm -R ftree
check "three levels, ftree: routed" routed_by ftree
check "three levels, ftree: five switches lie between the ends" \
	equal 5 "$(route_of "$(lid hca0)" "$(lid hca15)" | wc -l)"
check "three levels, ftree: data arrives" crosses leaf7 16000 datagram.bin count=4 size=4000
fabric_down

fabric_up standard
start_sm -p 9
printf 'sminfo_polling_timeout 500\npolling_retry_number 2\n' >standby.conf
SM=sm.standby run_sm -F standby.conf -g "$(port_guid hca1)" -p 1
check "a second SM stands by" wait_for sm_is hca1 STANDBY "$(lid hca1)"
check "under the first" sm_is hca0 MASTER
stop_sm
SM=sm.standby
check "it takes over when the master dies" wait_for 60 sm_logged 'SUBNET UP'
check "the ports know their new SM" equal $(($(lid hca1))) \
	$(($(</sys/class/infiniband/softib0/ports/1/sm_lid)))
check "and it manages the fabric" eval 'ibfabric degrade hca0 && wait_for all_active'
check "which carries data" crosses leaf1 16000 datagram.bin count=4 size=4000
finish
