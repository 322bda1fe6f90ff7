#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Senders wait in turn for a netdev whose short queue refuses their packets.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

one_processor
stack "${CORE:-ours}" softhca
roce_pair softhca
fixed_neighbours

# The link must be slower than the sender, on the debug kernel too.
for netdev in veth0 veth1; do
	must tc qdisc add dev $netdev root netem rate $((20000 / SLOWDOWN))kbit limit 8
done
ends roce0 10.9.0.1 roce1 10.9.0.2
check_program narrow.bin "${ENDS[@]}"
check "the senders' waits were counted" test "$(hca_counter roce0 tx_waits)" -gt 0

# With no qdisc, what overflows is the queue between the ends of the veth pair.
must tc qdisc delete dev veth0 root
must tc qdisc delete dev veth1 root
set_direct 0
backlog=/proc/sys/net/core/netdev_max_backlog
defer eval "echo $(<$backlog) >$backlog"
echo 8 >$backlog
TAP_PREFIX="no qdisc: " check_program narrow.bin "${ENDS[@]}"

must tc qdisc add dev veth0 root pfifo limit 0
check_program narrow.bin "${ENDS[@]}" blocked
finish
