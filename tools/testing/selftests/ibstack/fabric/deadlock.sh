#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# On paced links a routing with a loop of credits deadlocks, and lifetimes clear that.
# slow: it waits for lifetimes
# timeout: 240
# takes: 30
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

# Each flow crosses two cables of the ring, all in the same direction.
FLOWS=(0:2 1:3 2:4 3:0 4:1)

# under_sm LIFETIME_CODE [OPENSM_OPTION...]
under_sm() {
	fabric_up loop
	printf '%shead_of_queue_lifetime %s\n' '' "$1" leaf_ "$1" >sm.conf
	start_sm -F sm.conf -s 0 "${@:2}"
	must ibfabric pace 1/1000
}

# ring_count FIELD: the sum for the ring's cables, of what configfs has counted. The PMA's
# answers would be stuck too.
ring_count() {
	awk -v field="$1" '{ sum += $field } END { printf "%.0f\n", sum }' \
		"$FABRIC_NODES"/sw*/cable2/counters
}

stands_still() {
	local sent waited

	sent=$(ring_count 1) waited=$(ring_count 3)
	nap 1
	((sent > 0 && $(ring_count 1) == sent && $(ring_count 3) > waited))
}

moves_on() {
	local sent

	sent=$(ring_count 1)
	wait_for eval "((\$(ring_count 1) > $sent + 1000000))"
}

start_flows() {
	(exec flows.bin uc 1000 "${FLOWS[@]}") &
	flows=$!
}

end_flows() {
	kill "$flows"
	wait "$flows"
	fabric_down
}

stack ours softhca
under_sm 0x14
start_flows
check "with no lifetime, the ring stops while its ports wait" wait_for stands_still
check "and nothing is dropped" equal 0 "$(ring_count 4)"
check "SMPs still pass" prints sw2 smpquery nodedesc "$(lid sw2)"
end_flows

under_sm 0x10
start_flows
check "with one, the switches drop packets" wait_for counts ring_count 4
check "and traffic moves again" moves_on
end_flows

echo 0x200000 >roots
under_sm 0x14 -R updn -a roots
must sm_logged 'updn tables configured' >/dev/null
start_flows
check "a routing without that loop never stops" eval 'moves_on && moves_on && moves_on'
check "and drops nothing" equal 0 "$(ring_count 4)"
end_flows
finish
