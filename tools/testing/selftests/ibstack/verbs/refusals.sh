#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A call that is refused gets a line in the log with the cause.
# The driver is rdma_rxe, so that each line is the core's.
. "${0%/*}/../lib.sh"

lines_of_the_core() {
	dmesg | grep ' roce0: ' | grep -vc ' rxe_'
}

# explained MISTAKE REGEX: the mistake is refused, and adds one line to the log.
explained() {
	local before

	before=$(lines_of_the_core)
	refusals.bin roce0 "$1" && logged " roce0: $2" &&
		equal $((before + 1)) "$(lines_of_the_core)"
}

stack ours rdma_rxe
# As NetworkManager and systemd-networkd may do, link-local addresses are not made from the MAC.
must ip netns add far
must ip -batch - <<END
link add veth0 address 02:00:00:00:00:01 type veth peer name veth1 netns far
link set veth0 addrgenmode none
link set veth0 up
address add fe80::1/64 dev veth0 nodad
END
must ip -netns far -batch - <<END
link set veth1 address 02:00:00:00:00:02 addrgenmode none
link set veth1 up
address add fe80::2/64 dev veth1 nodad
END
must rdma link add roce0 type rxe netdev veth0

QP='QP [0-9]+: modify_qp refused:'
while read -r mistake line; do
	check "${mistake//_/ }" explained "$mistake" "$line"
done <<END
missing_attribute $QP from RESET to INIT, the mask lacks ACCESS_FLAGS$
extra_attribute $QP from RESET to INIT, the mask must not have QKEY$
skipped_state $QP there is no transition from RESET to RTS$
no_such_port $QP port_num is 3, which is out of range$
no_grh port 1: address refused: RoCE needs a GRH
empty_gid port 1: address refused: GID index 20 is empty
other_family port 1: cannot reach ::ffff:10.9.0.2 from GID index 0 .*: one is IPv4 and the other
default_gid .* fe80::ff:fe00:2 from GID index 0 \(fe80::ff:fe00:1\): .*not an address of veth0
remote_write_alone registration refused: access 0x2: remote writes and atomics need LOCAL_WRITE
shifted_iova registration refused: .* differ in their offset within a page
END
finish
