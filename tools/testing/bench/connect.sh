#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# How fast the RDMA CM connects and disconnects, and how that scales on our stack.
# compares: ours distro core
# timeout: 400
# shellcheck source=tools/testing/bench/common.sh
. "${0%/*}/common.sh"

server_listens() {
	rdma resource show cm_id | grep -q LISTEN
}

# try_cmtime IDS: the server never ends by itself, so the client must end first.
try_cmtime() {
	local server client first status

	cmtime -b 10.9.0.1 -c "$1" >/dev/null &
	server=$!
	must wait_for server_listens
	timeout 120 cmtime -s 10.9.0.1 -b "$CLIENT_ADDRESS" -c "$1" >client.log &
	client=$!
	wait -n -p first "$server" "$client"
	status=$?
	kill "$server" "$client" 2>/dev/null
	wait
	[ "$first" = "$client" ] || return 1
	if [ "$status" != 0 ] || grep -i -e fail -e error client.log; then
		bail "cmtime reported errors"
	fi
}

# The server of rdma-core 44 can wake a thread to an empty list, and then crashes.
run_cmtime() {
	local _

	for _ in {1..8}; do
		try_cmtime "$1" && return
		echo "note	cmtime's server crashed with $1 IDs; trying again"
	done
	bail "cmtime's server always crashed"
}

# microseconds STEP: what cmtime's step of that name took for each ID.
microseconds() {
	awk -v step="$1" '$1 == step && $2 == ":" { print $NF }' client.log
}

per_second() {
	awk '{ print 1e6 / $1 }'
}

# median FILE: of its five lines.
median() {
	sort -n "$1" | sed -n 3p
}

one_guest "$1"
# An emulator is slow the first time that it runs some code or touches some memory.
run_cmtime 1000
# cmtime spins while it waits, so a run's time depends on where the scheduler puts its threads.
for _ in {1..5}; do
	run_cmtime 1000
	microseconds connect >>connect.times
	microseconds disconnect >>disconnect.times
done
result "Connections, of 1,000" "$(median connect.times | per_second)" /s
result "Disconnections, of 1,000" "$(median disconnect.times | per_second)" /s
if [ "$1" = ours ]; then
	run_cmtime 10000
	result "Connections, of 10,000" "$(microseconds connect | per_second)" /s
	result "Disconnections, of 10,000" "$(microseconds disconnect | per_second)" /s
fi
