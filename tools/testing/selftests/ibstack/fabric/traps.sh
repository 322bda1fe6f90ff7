#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Traps reach OpenSM, which never sweeps here unless told, and the M_Key guards each port.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

KEY=0x1122334455667788

# trapped NUMBER NODE
trapped() {
	sm_logged "Received Generic Notice .*num:$1 .*from LID:$(lid "$2") "
}

describe() {
	echo "$2" >"$FABRIC_NODES/$1/description"
}

# sent_by NODE: SMPs are all that moves.
sent_by() {
	cat "/sys/class/infiniband/$(<"$FABRIC_NODES/$1/device")/ports/1/counters/port_xmit_packets"
}

# The subnet timeout is set so that a trap repeats every 100 ms until it is repressed.
falls_silent() {
	local before

	before=$(sent_by "$1") && nap 0.5 && equal "$before" "$(sent_by "$1")"
}

refuses() {
	not smpquery -t 100 "$@"
}

stack ours softhca
fabric_up standard
printf '%s\n' 'subnet_timeout 14' "m_key $KEY" 'm_key_protection_level 2' \
	'm_key_lease_period 0' >sm.conf
start_sm -F sm.conf -s 0
spine=$(lid spine1) hca=$(lid hca1)

must ibfabric pull leaf1:4
check "a switch reports a link that goes down" wait_for trapped 128 spine1
must ibfabric plug leaf1:4
check "and one that comes up, so the SM activates it" wait_for all_active

must ibfabric fault hca1 --drop-nth 1
describe hca1 "a new name"
check "a lost trap is sent again" wait_for trapped 144 hca1
check "the SM reads the new description" wait_for prints 'a new name' saquery -O "$hca"
check "a repressed trap stops" wait_for falls_silent hca1

check "the key opens a switch" prints "Mkey:\.*$KEY" smpquery -K -y $KEY portinfo "$spine" 0
check "without it there is no answer" refuses nodeinfo "$spine"
check "nor from a live HCA" refuses nodeinfo "$hca"
check "nor by a directed route" refuses -D nodeinfo 0,1
check "that is counted" prints 'MkeyViolations:\.*[1-9]' smpquery -y $KEY portinfo "$spine" 0
check "and reported" wait_for eval 'trapped 256 spine1 && trapped 256 hca1'
stop_sm

must ibportstate -y $KEY "$spine" 0 mkeyprot 1 >/dev/null
check "level 1 hides the key" prints 'Mkey:\.*0x0+$' smpquery -K portinfo "$spine" 0
check "and refuses a Set" not ibportstate -t 100 "$spine" 1 disable
check "which changes nothing" all_active
must ibportstate -y $KEY "$spine" 0 mkeyprot 2 mkeylease 1 >/dev/null
check "a violation starts the lease, and at its end the key can be read" \
	wait_for prints "Mkey:\.*$KEY" smpquery -t 100 -K portinfo "$spine" 0
finish
