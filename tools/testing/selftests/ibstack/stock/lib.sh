# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Debian's verbs programs as client and server.

# Where the two ends are, unless a test says otherwise. An end's shell prefix is
# empty, or "peer" for the second guest.
SERVER_DEVICE=roce0 SERVER_ADDRESS=10.9.0.1 SERVER_SHELL=''
CLIENT_DEVICE=roce1 CLIENT_ADDRESS=10.9.0.2 CLIENT_SHELL=''
SERVER_HOST=127.0.0.1

# serve_from here|peer: with two guests, says which is the server.
serve_from() {
	SERVER_DEVICE=roce0 CLIENT_DEVICE=roce0
	if [ "$1" = here ]; then
		SERVER_SHELL='' SERVER_ADDRESS=${2:-10.9.0.}1 SERVER_HOST=192.0.2.1
		CLIENT_SHELL=peer CLIENT_ADDRESS=${2:-10.9.0.}2
	else
		SERVER_SHELL=peer SERVER_ADDRESS=${2:-10.9.0.}2 SERVER_HOST=192.0.2.2
		CLIENT_SHELL='' CLIENT_ADDRESS=${2:-10.9.0.}1
	fi
	find_gids
}

find_gids() {
	SERVER_GID=$($SERVER_SHELL gid_index $SERVER_DEVICE "$SERVER_ADDRESS") || bail "no GID"
	CLIENT_GID=$($CLIENT_SHELL gid_index $CLIENT_DEVICE "$CLIENT_ADDRESS") || bail "no GID"
}

# both_ends GID_OPTION PROGRAM ARG...: the programs meet on TCP port 18515.
both_ends() {
	local option=$1

	shift
	client_server "$SERVER_SHELL listening 18515" \
		"$SERVER_SHELL within 60 $* -d $SERVER_DEVICE $option $SERVER_GID" \
		"$CLIENT_SHELL within 60 $* -d $CLIENT_DEVICE $option $CLIENT_GID $SERVER_HOST"
}

# pingpong rc|uc|ud|srq ARG...: it reports bad data, but exits with 0 all the same.
pingpong() {
	both_ends -g "ibv_$1_pingpong" -c "${@:2}" &&
		grep -q ' iters in ' client.log && ! grep -q invalid server.log client.log
}

xsrq_pingpong() {
	both_ends -g ibv_xsrq_pingpong -m 1024 -n 20 "$@" &&
		grep -q success server.log && grep -q success client.log
}

# has_figures: a perftest client has printed its row of results.
has_figures() {
	grep -qE '^ *[0-9]+\s+[0-9]+\s+[0-9.]+\s+[0-9.]+' client.log
}

# perftest PROGRAM ARG...
perftest() {
	both_ends -x "$@" -F && has_figures
}

# describes DEVICE: ibv_devinfo tells of an active port, and knows its GIDs.
describes() {
	prints 'state:\s+PORT_ACTIVE' ibv_devinfo -v -d "$1" >devinfo &&
		grep -E 'link_layer:\s+Ethernet' devinfo &&
		grep -E 'GID.*::ffff:10\.9\.0\.1, RoCE v2' devinfo &&
		grep -E 'GID.*fd09::1, RoCE v2' devinfo
}

# check_programs: every pingpong and perftest program, on roce_pair's devices.
check_programs() {
	local kind verb

	find_gids
	check "ibv_devinfo -v" describes roce0
	for kind in rc uc ud srq; do
		check "ibv_${kind}_pingpong, polling" pingpong $kind -n 50
		check "ibv_${kind}_pingpong, with events" pingpong $kind -n 50 -e
	done
	for verb in send write read atomic; do
		check "ib_${verb}_bw" perftest ib_${verb}_bw -n 20
		check "ib_${verb}_lat" perftest ib_${verb}_lat -n 20
	done
}

# Not for rdma_rxe, which can't reach a second device of its own namespace by IPv6.
check_ipv6() {
	SERVER_ADDRESS=fd09::1 CLIENT_ADDRESS=fd09::2
	find_gids
	check "ibv_rc_pingpong over IPv6" pingpong rc -n 50
	check "ibv_ud_pingpong over IPv6" pingpong ud -n 50
}

# run_suite RESULTS DEVICE GID_INDEX [PATTERN...]: rdma-core's Python tests.
# RESULTS gets a line for each: passed, failed or skipped, and its name.
run_suite() {
	within 600 python3 "$SELFTESTS/stock/run_suite.py" "$@"
}

# suite_passes RESULTS DEVICE GID_INDEX [PATTERN...]: none fails, and some pass.
suite_passes() {
	run_suite "$@" && grep -q ^passed "$1" && ! grep ^failed "$1"
}

# at_least COUNT RESULTS
at_least() {
	(($(grep -c ^passed "$2") >= $1))
}

# suite_counts RESULTS
suite_counts() {
	awk '{ n[$1]++ } END {
		printf "passed %d, failed %d, skipped %d\n", n["passed"], n["failed"], n["skipped"]
	}' "$1"
}
