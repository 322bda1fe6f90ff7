#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What softhca puts on the wire, and what it makes of bad packets.
# timeout: 300
# takes: 10
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack "${CORE:-ours}" softhca
roce_pair softhca
ends roce0 10.9.0.1 roce1 10.9.0.2

# The operations make a few more packets than this, with every opcode by then.
capture() {
	client_server "grep -q listening server.log" \
		"within 120 tcpdump -i veth0 -Z root -B 16384 -s 1200 -c 2000 -w capture udp" \
		"extensions.bin ${ENDS[*]} && operations.bin ${ENDS[*]}"
}

check "a capture turns the direct copy off" capture
check "scapy computes the same ICRC, pad bytes and all" \
	python3 "$SELFTESTS/softhca/check_icrc.py" capture 51 4

raw_peer
kernel_has flush || export NO_FLUSH=1
check_program wire.bin roce0 "$(gid_index roce0 10.9.0.1)" veth1
finish
