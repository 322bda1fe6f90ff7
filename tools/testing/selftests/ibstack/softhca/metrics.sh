#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What monitoring programs read in sysfs: a device's identity, and its ports' counters.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

# port_counter DEVICE NAME
port_counter() {
	cat "/sys/class/infiniband/$1/ports/1/counters/$2"
}

# traffic DEVICE xmit|rcv: packets and bytes. The data counters count words of 4 bytes.
traffic() {
	echo "$(port_counter "$1" "port_$2_packets") $((4 * $(port_counter "$1" "port_$2_data")))"
}

# On an idle link, each packet that tcpdump counts has 46 bytes around what the port counts:
# Ethernet, IPv4 and UDP headers, and the ICRC.
captured_from() {
	tcpdump -Z root -enr wire.pcap "src $1" 2>/dev/null |
		sed -E 's/.*, length ([0-9]+): .*/\1/' | awk '{ n += $1 - 46 } END { print NR, n }'
}

capture_agrees() {
	equal "$(captured_from 10.9.0.1)" "$(traffic roce0 xmit)" &&
		equal "$(captured_from 10.9.0.2)" "$(traffic roce0 rcv)"
}

has_gone_down() {
	equal "$1" "$(port_counter roce0 link_downed)"
}

on_core() {
	local device=/sys/class/infiniband/roce0 capture downed

	stack "$1" softhca
	roce_pair softhca
	ends roce0 10.9.0.1 roce1 10.9.0.2
	check "$1: board_id, hca_type and fw_ver" \
		equal "softhca softhca $(</ibstack/VERSION)" \
		"$(cat $device/{board_id,hca_type,fw_ver} | xargs)"
	check "$1: the verbs tell the same firmware" \
		prints "fw_ver:\s+$(</ibstack/VERSION)$" ibv_devinfo -d roce0
	check "$1: every counter can be read" cat $device/ports/1/counters/*

	tcpdump -i veth0 -U --immediate-mode -s 64 -B 8192 -Z root -w wire.pcap udp port 4791 \
		2>"tcpdump.$1" &
	capture=$!
	must wait_for grep listening "tcpdump.$1"
	must stream.bin "${ENDS[@]}" 1 >/dev/null
	check "$1: packets and data are those on the wire" wait_for capture_agrees
	check "$1: which has carried some" test "$(port_counter roce0 port_xmit_data)" -gt 1000
	kill $capture
	wait $capture

	downed=$(port_counter roce0 link_downed)
	must ip link set veth1 down
	check "$1: a lost link is counted" wait_for 10 has_gone_down $((downed + 1))
	must ip link delete veth0
	must wait_for unload_modules
}

for core in $(cores); do
	on_core "$core"
done
finish
