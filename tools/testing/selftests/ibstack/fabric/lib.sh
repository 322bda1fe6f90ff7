# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# InfiniBand fabrics for any group's tests. Source it after the common lib.sh:
#
#	stack ours softhca
#	fabric_up		# topologies/standard.topo: hca0 is softib0, hca1 is softib1
#	start_sm
#	check "data crosses a spine" crosses spine0,spine1 4096 PROGRAM...
#
# NODE is a name in the topology file. Give the diagnostics -C: they choose any device.

FABRIC_NODES=/sys/kernel/config/softhca/nodes
TOPOLOGIES=$SELFTESTS/fabric/topologies

# fabric_up [NAME_IN_TOPOLOGIES|FILE|--fat-tree=N] [OPTION...]
# shellcheck disable=SC2120 # the arguments are optional
fabric_up() {
	local topology=${1:-standard}

	[ ! -e "$TOPOLOGIES/$topology.topo" ] || topology=$TOPOLOGIES/$topology.topo
	[ -n "${fabric_deferred:-}" ] || defer fabric_down
	fabric_deferred=1
	must ibfabric up "$topology" "${@:2}" >/dev/null
}

# It stands for a network, so it must not wait for the programs that use it.
start_mirror() {
	chrt --fifo 1 cable_mirror.bin &
}

# mirrored_up: as "fabric_up standard", with remote cables. The file "spoiled" spoils them.
mirrored_up() {
	start_mirror
	fabric_up mirrored --here 127.0.0.1
	must wait_for links_are_up
}

# errors_at_spines: the PortRcvErrors of both.
errors_at_spines() {
	echo $(($(counter spine0 255 PortRcvErrors) + $(counter spine1 255 PortRcvErrors)))
}

# links_are_up: every cable has a link.
links_are_up() {
	! grep down "$FABRIC_NODES"/*/cable*/rate
}

# fabric_down: ends the SMs and removes the fabric. It also runs after the test.
fabric_down() {
	local pidfile

	for pidfile in sm.*/pid; do
		[ ! -e "$pidfile" ] || SM=${pidfile%/pid} stop_sm KILL
	done
	ibfabric down
}

# run_sm [OPENSM_OPTION...]: starts OpenSM, on softib0 unless given -g. It works in
# the folder $SM, which is sm.main unless set, and logs to the file "log" there.
run_sm() {
	local dir=${SM:-sm.main}

	mkdir -p "$dir"
	: >"$dir/log"
	OSM_TMP_DIR=$dir OSM_CACHE_DIR=$dir \
		opensm -f "$dir/log" -d2 -t 1000 "$@" >"$dir/output" 2>&1 &
	echo $! >"$dir/pid"
	disown $!
}

# start_sm [OPENSM_OPTION...]: run_sm, and wait until the fabric is ready for traffic.
# shellcheck disable=SC2120 # the options are optional
start_sm() {
	run_sm "$@"
	must wait_for 60 sm_logged 'SUBNET UP'
	must wait_for all_active
}

# stop_sm [SIGNAL]: the fabric keeps its LIDs and routes. OpenSM takes seconds to
# act on TERM, so it is killed unless told otherwise.
stop_sm() {
	local pidfile=${SM:-sm.main}/pid pid

	pid=$(<"$pidfile")
	rm "$pidfile"
	kill "-${1:-KILL}" "$pid"
	wait_for has_ended "$pid"
}

has_ended() {
	local tasks=("/proc/$1/task/"*)

	[ ! -d "/proc/$1" ] || { [ ${#tasks[@]} = 1 ] && [[ $(<"/proc/$1/stat") == *") Z "* ]]; }
}

# sm_logged REGEX
sm_logged() {
	grep -E -- "$1" "${SM:-sm.main}/log"
}

# all_active: no port that has a link still waits for the SM.
all_active() {
	! grep -E 'init|armed' "$FABRIC_NODES"/*/port_states
}

# ipoib_interface NETDEV HOST [datagram|connected]: as netdev_up, and waits until it can send.
ipoib_interface() {
	echo "${3:-datagram}" >"/sys/class/net/$1/mode" && netdev_up "$1" "$2" &&
		wait_for has_carrier "$1"
}

# ipoib_pair: on a fabric that is up, ib0 (10.9.0.1) on softib0 and ib1 (10.9.0.2) on softib1.
# Both are in this namespace, yet packets cross the fabric.
ipoib_pair() {
	must load ib_ipoib
	must like_separate_hosts ib0 ib1
	must ipoib_interface ib0 1
	must ipoib_interface ib1 2
}

# lid NODE [PORT], port_guid NODE [PORT]: of an HCA's port 1 unless told, or of a switch.
lid() {
	node_word "$1" lids "${2:-1}"
}

port_guid() {
	node_word "$1" port_guids "${2:-1}"
}

node_word() {
	local words

	read -ra words <"$FABRIC_NODES/$1/$2" && echo "${words[$3 - 1]}"
}

# counter NODE PORT NAME: as perfquery prints it; port 255 is the sum of all ports.
# Traffic, such as PortXmitData (in words of 4 bytes), comes from the extended counters.
counter() {
	local option=

	[[ $3 != *@(Data|Pkts) ]] || option=-x
	detail "$1" "$2" "$option" "$3"
}

# detail NODE PORT OPTION NAME: a counter that perfquery prints with that option, or with none.
detail() {
	perfquery -C softib0 ${3:+"$3"} "$(lid "$1")" "$2" >counters.txt &&
		[[ $(<counters.txt) =~ $4:\.*([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# counts COMMAND...: it prints a number above 0.
counts() {
	local number

	number=$("$@") && echo "$number" && ((number > 0))
}

# await_core_query: Linux's core asks the SA a question a second after a port becomes active.
# Tests that count packets to hca1 wait for that. The SA answers in order.
await_core_query() {
	has_our_core && return
	must wait_for counts detail leaf1 1 --vloppackets PortVLOpPackets0
	must saquery -c >/dev/null
}

# bytes_sent SWITCH[,SWITCH...]: all that they have sent.
bytes_sent() {
	local switch words total=0

	for switch in ${1//,/ }; do
		words=$(counter "$switch" 255 PortXmitData) || return
		total=$((total + 4 * words))
	done
	echo $total
}

# crosses SWITCH[,SWITCH...] BYTES COMMAND...: COMMAND succeeds, and meanwhile those
# switches send at least BYTES. The queries themselves add 288 bytes each, two to a
# switch, so ask for more than a few kilobytes.
crosses() {
	local before after

	before=$(bytes_sent "$1") && "${@:3}" && after=$(bytes_sent "$1") || return
	echo "$1 sent $((after - before)) bytes, of at least $2"
	((after - before >= $2))
}

# route_of FROM_LID TO_LID: the route that ibtracert finds, as a line of SWITCH:PORT
# for each switch and the port that packets leave it by. Descriptions must be names.
route_of() {
	ibtracert -C softib0 "$1" "$2" | awk -F'"' '
		/^\[/ { if (previous) print previous ":" substr($1, 2) + 0; previous = $2 }' |
		grep .
}

# pull_route FROM_LID TO_LID: pulls the cable by which that route leaves its first
# switch, and prints its SWITCH:PORT for "ibfabric plug".
pull_route() {
	local route

	route=$(route_of "$1" "$2") && ibfabric pull "${route%%$'\n'*}" && echo "${route%%$'\n'*}"
}
