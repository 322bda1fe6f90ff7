#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The RDMA CM connects the two ports, for our program and for rdma-core's rping.
# shellcheck source=any_device/lib.sh
. "${0%/*}/lib.sh"

# Below the range from which the kernel picks ports for other programs.
PING_PORT=29174

is_listening() {
	rdma resource show cm_id | grep "LISTEN.*:$PING_PORT "
}

pings() {
	local options="-V -C 20 -S 5001 -p $PING_PORT -a ${ADDRESS[1]}"

	client_server is_listening "within 60 rping -s $options" \
		"within 60 rping -c -v -I ${ADDRESS[0]} $options" &&
		grep -q rdma-ping-19: client.log && ! grep -q mismatch server.log client.log
}

need_addresses
must need_module rdma_ucm
if is_iwarp 0; then
	skip "the InfiniBand CM's messages" "iWARP has none"
else
	check_program connections.bin "${ADDRESS[@]}"
fi
if command -v rping >/dev/null; then
	check "rping reads and writes the right bytes" pings
else
	skip "rping reads and writes the right bytes" "rdmacm-utils is not installed"
fi
finish
