#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Storage, verbs, MADs and remote cables all work at once, under faults, and lose no data.
# It makes each fault once, and then random ones for $MINUTES.
# timeout: 300
# slow: a soak
# cpus: 2
# takes: 60
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/mad/lib.sh"
. "$SELFTESTS/nvmet/lib.sh"
. "$SELFTESTS/softhca/lib.sh"

FAULTS=(add_loss reset_controller mend_link pull_cable force_packets reload_target
	delete_busy_device allow_direct restart_sm spoil_cables)
REPEATED=(model stream rmpp)
declare -A workers

# patiently PROGRAM...: with a longer ACK timeout. A link drops every packet while tc
# changes its root qdisc, and a busy guest is slow to finish that.
patiently() {
	SLOWDOWN=$((4 * ${SLOWDOWN:-1})) "$@"
}

model() {
	patiently model.bin "${ENDS[@]}" $((${SEED:-1} + $1)) 6 0
}

stream() {
	patiently stream.bin "${ENDS[@]}" 4
}

rmpp() {
	rmpp_echo.bin ask "$(roce_end roce0 10.9.0.1)" "$(roce_end roce1 10.9.0.2)" \
		$(($1 * 997 % 9000))
}

# repeat WORK: until the file "enough" exists. WORK.runs counts the good runs.
repeat() {
	local runs=0

	while "$1" "$runs"; do
		echo $((++runs)) >"$1.runs"
		[ ! -e enough ] || return 0
		nap 1
	done
	return 1
}

# start NAME COMMAND...
start() {
	"${@:2}" >"$1.log" 2>&1 &
	workers[$1]=$!
}

ends_well() {
	wait "${workers[$1]}" || ! tail -n 20 "$1.log"
}

add_loss() {
	spoil_link 1 2 80 1 veth0 veth1
}

mend_link() {
	add_loss && tc qdisc delete dev veth0 root && tc qdisc delete dev veth1 root
}

force_packets() {
	set_direct 0
}

allow_direct() {
	set_direct 1
}

pull_cable() {
	local ends=("$(lid hca0)" "$(lid hca1)") cable

	cable=$(pull_route "${ends[@]}") && wait_for route_of "${ends[@]}" &&
		ibfabric plug "$cable" && wait_for 90 all_active && wait_for route_of "${ends[@]}"
}

spoil_cables() {
	local before

	before=$(errors_at_spines) && touch spoiled &&
		wait_for 90 eval "((\$(errors_at_spines) > $before + 5))" && rm spoiled
}

restart_sm() {
	stop_sm && start_sm -g "$(port_guid hca0)"
}

has_qp() {
	rdma resource show qp link "$1/1" | grep 'type RC'
}

delete_busy_device() {
	local gid

	rdma link add doomed type softhca netdev veth2 && wait_for gid_index doomed 10.9.1.1 &&
		gid=$(gid_index doomed 10.9.1.1) || return
	stream.bin doomed "$gid" doomed "$gid" 1000000 >/dev/null &
	wait_for has_qp doomed && within 20 rdma link delete doomed || return
	kill $! 2>/dev/null
	gone doomed
}

survives() {
	local name

	"$1" && wait_for 90 controller_is live && writes_go_on || return
	for name in "${!workers[@]}"; do
		kill -0 "${workers[$name]}" || return
	done
}

stack ours softhca
roce_pair softhca
ends roce0 10.9.0.1 roce1 10.9.0.2
must ip link add veth2 up type veth peer name veth3
must ip -batch - <<<$'link set veth3 up\naddress add 10.9.1.1/24 dev veth2'
mirrored_up
start_sm -g "$(port_guid hca0)"
must load null_blk gb=1 memory_backed=1 irqmode=2 completion_nsec=2000000
load_target
load_host
must serve /dev/nullb0
must connect --reconnect-delay=1 --ctrl-loss-tmo=-1
must start_echo "$(roce_end roce1 10.9.0.2)"

start storage writer.bin "$(disk 1)" /dev/nullb0 progress
start fabric nice rc_stream.bin "$PWD/enough"
for work in "${REPEATED[@]}"; do
	start "$work" repeat "$work"
done
must wait_for writes_beyond 0

RANDOM=${SEED:-1} began=$SECONDS
for ((n = 0; n < ${#FAULTS[@]} || SECONDS - began < 60 * ${MINUTES:-0}; n++)); do
	fault=${FAULTS[n < ${#FAULTS[@]} ? n : RANDOM % ${#FAULTS[@]}]}
	check "all work goes on after $fault" survives "$fault" || break
done

touch enough
kill "${workers[storage]}"
for name in "${!workers[@]}"; do
	check "$name: all data was right" ends_well "$name"
done
diag "$n faults in $((SECONDS - began)) s; $(<storage.log); $(grep . ./*.runs | xargs)"
finish
