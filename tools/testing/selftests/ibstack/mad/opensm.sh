#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Against OpenSM, across switches: issm, the SA client, shared Reports and multicast.
# timeout: 240
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/mad/lib.sh"

PORT=/sys/class/infiniband/softib1/ports/1
GROUP=ff12:1234:ffff::77

# sent OWNER: how many MADs that agent on softib1's QP1 has sent.
sent() {
	[[ $(has_agent "^softib1 port=1 qp=1 .* owner=$1") =~ sent=([0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

# join_state_is STATE: by the SA's record of softib1 in $GROUP; nothing for no record.
join_state_is() {
	equal "$1" "$(saquery -C softib1 --smkey 1 MCMR --mgid "$GROUP" --gid "$(<"$PORT/gids/0")" |
		sed -n 's/.*JoinState\.*//p')"
}

is_sm() {
	(($(<"$PORT/cap_mask") & 2))
}

test_issm() {
	local issm holder waiter

	issm=$(grep -l softib1 /sys/class/infiniband_mad/issm*/ibdev)
	issm=${issm%/*}
	issm=/dev/infiniband/${issm##*/}
	exec {holder}<"$issm"
	check "opening issm sets IsSM" is_sm
	check "a second opener that won't wait gets EAGAIN" \
		fails_with 'temporarily unavailable' dd if="$issm" iflag=nonblock count=0
	(exec {holder}<&- && : <"$issm") &
	waiter=$!
	check "another waits" wait_for grep -q issm_open /proc/$waiter/stack
	exec {holder}<&-
	check "until the first closes" wait $waiter
	check "which clears IsSM" not is_sm
}

# three_subscribers MGID [share]: each hears that the group was created.
three_subscribers() {
	local copy pids=() answers

	for copy in 1 2 3; do
		within 30 subscriber.bin softib1 "${@:2}" >"report.$copy" 2>&1 &
		pids+=($!)
		wait_for grep -q subscribed "report.$copy" || return
	done
	answers=$(sent responder)
	prints "member 3 calls=1 status=0" sa join 3 "$1" 1 1 || bail "no group: $(sm_logged ERR)"
	wait "${pids[@]}" && cat report.[123] || return
	grep -q "group $1 was created" report.1 && cmp report.1 report.2 && cmp report.1 report.3 &&
		equal $((answers + 1)) "$(sent responder)" && sa leave 3
}

stack ours softhca
fabric_up standard
must load mad_test sa_device=softib1
test_issm
check "without an SM a query is refused at once" \
	fails_with 'temporarily unavailable' sa path fe80::1 1000

start_sm
peer_gid=$(</sys/class/infiniband/softib0/ports/1/gids/0)
read -r pkey mtu rate < <(saquery --src-to-dst "$(lid hca1):$(lid hca0)" -C softib1 |
	sed -nE 's/^\s*(pkey|mtu|rate)\.+//p' | tr A-F a-f | xargs)
check "a path record is the one that saquery gets" prints \
	"^dlid=$(($(lid hca0))) slid=$(($(lid hca1))) pkey=$pkey mtu=$mtu rate=$rate\$" \
	sa path "$peer_gid" 30000
check "a GID that nobody has is refused" prints '^status=-22$' sa path fe80::dead 30000
check "a GUIDInfoRecord has the port's GUID" prints \
	"guid=$(printf 0x%016x "$(port_guid hca1)")" sa guids
must start_echo softib0
TAP_PREFIX="RMPP: " check_program rmpp_echo.bin ask softib1 softib0 0 30000

check "three copies of a program each get OpenSM's Report, by flag" \
	three_subscribers ff12:1234:ffff::1 share
echo 1 >/sys/module/ib_core/parameters/share_reports
check "and unmodified, with share_reports=1" three_subscribers ff12:1234:ffff::2
check "OpenSM has had its answers" not sm_logged 'ERR 54|TIMEOUT'

check "a join creates a group" prints 'member 0 calls=1 status=0 mlid=0xc' sa join 0 $GROUP 1 5
before=$(sent sa_)
check "a second member shares it" prints 'member 1 calls=1 status=0 mlid=0xc' sa join 1 $GROUP 1 5
check "one that wants another Q_Key is refused" prints 'member 2 calls=1 status=-22' \
	sa join 2 $GROUP 1 6
must sa leave 0 >/dev/null
check "one leaves, and the port stays in" join_state_is 0x1
check "none of that troubled the SA" equal "$before" "$(sent sa_)"
must sa join 0 $GROUP 4 5 >/dev/null
check "another join state is added" join_state_is 0x5
must sa leave 0 >/dev/null
check "and goes with its last member" wait_for join_state_is 0x1

# The subscribers' groups are gone, so this one has the first free MLID under any SM.
stop_sm
check "a query to a dead SM fails" prints '^status=-22$' sa path "$peer_gid" 30000
must ibfabric pull hca0 >/dev/null
check "one that is lost times out" prints '^status=-110$' sa path "$peer_gid" 200
check "or is cancelled" prints '^status=-4$' sa cancel "$peer_gid"
must ibfabric plug hca0:1 >/dev/null
SM=sm.second start_sm -g "$(port_guid hca1)"
check "a new SM learns of the membership" wait_for join_state_is 0x1
check "and the member notices nothing" prints 'member 1 calls=1 status=0' cat $SA

SM=sm.second stop_sm
echo "Default=0x7fff,ipoib: mgid=$GROUP,Q_Key=9
ALL=full;" >partitions
SM=sm.third start_sm -P partitions
check "if the group comes back different, the member hears ENETRESET" \
	wait_for 60 prints 'member 1 calls=2 status=-102' cat $SA
must sa leave 1 >/dev/null
check "it joins again" prints 'member 1 calls=1 status=0' sa join 1 $GROUP 1 9
must sa leave 1 >/dev/null
check "the last to leave takes the port out" wait_for join_state_is ""
must sa join 1 $GROUP 1 9 >/dev/null
check "a device goes while it is a member and no SM answers" fabric_down
finish
