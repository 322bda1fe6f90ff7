#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Bandwidth, rate and latency between two guests that run the same stack.
# compares: ours distro baseline
# guests: 2
# shellcheck disable=SC2016 # the fields are awk's
# shellcheck source=tools/testing/bench/common.sh
. "${0%/*}/common.sh"

# at_mtu BYTES: the rest is measured with that MTU.
at_mtu() {
	BANDWIDTH="Two guests: 64 KiB writes, MTU $1"
	must netdev_up eth0 1 mtu "$1"
	must peer netdev_up eth0 2 mtu "$1"
}

if [ "$1" = baseline ]; then
	for mtu in 9000 1500; do
		at_mtu $mtu
		must client_server "peer listening 5201" "peer iperf3 -s -1" \
			"iperf3 -c 10.9.0.2 -t 2 -J" >/dev/null
		rate=$(jq '.end.sum_received.bits_per_second / 8 / 1048576 | round' client.log)
		result "$BANDWIDTH" "$rate" MB/s
	done
	exit
fi

choose "$1"
for end in '' peer; do
	must $end stack "$CORE" "$DRIVER"
	must $end roce_link "$DRIVER"
done
serve_from peer
for mtu in 9000 1500; do
	at_mtu $mtu
	perftest_result "$BANDWIDTH" MB/s '$4' ib_write_bw -s 65536 -D 4 -N
done
perftest_result "Two guests: 64-byte writes" /s '$5 * 1e6' ib_write_bw -s 64 -D 4 -N
perftest_result "Two guests: 64-byte send latency" us '$5' ib_send_lat -s 64 -n 500
