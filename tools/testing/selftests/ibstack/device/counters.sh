#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# "rdma statistic qp" and "mr", and a driver's details in "rdma resource": the same
# commands on the distribution's core and on ours must print the same.
# timeout: 300
. "${0%/*}/../lib.sh"
. "$SELFTESTS/device/lib.sh"

SETS=/sys/module/rxe_extras/parameters/qps

# hold COUNT [all]: sets $holder, $first and $last.
hold() {
	rm -f held
	hold.bin "$@" >held &
	holder=$!
	must wait_for test -s held
	read -r first last _ <held
}

release() {
	kill "$@"
	wait "$@"
} 2>/dev/null

# say ARGUMENT...: rdma's output, or that it failed. Of rxe's counters only the first is kept.
say() {
	echo "> $*"
	rdma "$@" 2>/dev/null | sed -E 's/ rcvd_pkts.*//; s/pid [0-9]+/pid N/; s/ +$//'
	[ "${PIPESTATUS[0]}" = 0 ] || echo refused
}

by_hand() {
	hold 3
	say statistic qp bind link roce0/1 lqpn "$first"
	say statistic qp bind link roce0/1 lqpn "$last" cntn 1
	say statistic qp bind link roce0/1 lqpn $((first + 1))
	say statistic qp bind link roce0/1 lqpn "$first" cntn 2
	say statistic qp bind link roce0/1 lqpn 1 cntn 1
	say statistic qp bind link roce0/1 lqpn 9999
	say statistic qp set link roce0/1 auto type on
	say statistic qp show
	say statistic qp unbind link roce0/1 cntn 2 lqpn "$first"
	say statistic qp unbind link roce0/1 cntn 1
	say statistic qp show link roce0/1
	say statistic show link roce0/1
	echo "sysfs $(<$CLASS/roce0/ports/1/hw_counters/sent_pkts)"
	say statistic show mr
	say -j -r resource show mr
	rdma -dd resource show cq pid "$holder" | grep -oE 'drv_.*'
	release "$holder"
	echo "sets $(<$SETS)"
}

automatically() {
	local others

	say statistic qp set link roce0/1 auto "$1" on
	say statistic qp mode
	ibv_ud_pingpong -d roce0 -g 0 >/dev/null &
	others=($!)
	must wait_for listening 18515
	hold 2 all
	others+=("$holder")
	hold 2
	say statistic qp bind link roce0/1 lqpn "$first"
	say statistic qp bind link roce0/1 lqpn "$first" cntn 1
	say statistic qp show
	say statistic qp unbind link roce0/1 cntn 1
	say statistic qp set link roce0/1 auto off
	release "$holder" "${others[@]}"
	say statistic qp mode
	echo "sets $(<$SETS)"
}

describe() {
	stack "$1" rdma_rxe
	must ip link add veth0 type veth peer name veth1
	must rdma link add roce0 type rxe netdev veth0
	# Linux's core accepts this.
	[ "$1" = distro ] || check "a device that can't bind has no automatic mode" \
		fails_with 'not supported' rdma statistic qp set link roce0/1 auto type on \
		>&"$tap_out"
	must load rxe_extras
	by_hand
	automatically type
	automatically pid
	say statistic show link roce0/1
}

# A step that fails says so in the test's output, not in a log.
exec {tap_out}>&1
if with_baselines; then
	describe distro >distro.log
	must ip link delete veth0
	must wait_for unload_modules
fi
describe ours >ours.log

! with_baselines || check "both cores print the same" diff -u distro.log ours.log
while read -r line; do
	check "which includes: $line" grep -F -- "$line" ours.log
done <<-END
	link roce0/1 cntn 2 sent_pkts 200
	LQPN: <17,19>
	sysfs 300
	cntn 1 qp-type UD sent_pkts 100
	cntn 3 pid N comm hold.bin
	link roce0/1 sent_pkts 1200
	page_faults 4096
	"data":[7,8,9]
	drv_colour red drv_small 26 drv_small_hex 0x1a drv_large 1099511627776
END
check "every set is freed with its last QP" \
	equal "sets 0,-1,-1,-1,-1" "$(grep ^sets ours.log | uniq)"

must rdma statistic qp set link roce0/1 auto type on
hold 900 all
check "a set of more QPs than a message holds is listed whole" equal "$(seq "$first" "$last")" \
	"$(rdma statistic qp show | grep -oP 'LQPN: <\K[0-9,]*' | tr , '\n')"
check "an ordinary user may not bind" fails_with 'not permitted' \
	setpriv --reuid 1000 --clear-groups --regid 1000 rdma statistic qp set link roce0/1 auto off
check "another PID namespace sees no set" not prints cntn \
	unshare --pid --fork rdma statistic qp show
check "the device can go while QPs are bound" within 60 rdma link delete roce0
release "$holder"
check "and the sets go too" wait_for reads $SETS 0,-1,-1,-1,-1
finish
