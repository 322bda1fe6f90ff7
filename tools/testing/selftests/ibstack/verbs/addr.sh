#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# rdma_resolve_ip() and rdma_translate_ip(): neighbours, gateways, local and loopback
# addresses, other namespaces, time-outs and cancelling.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/verbs/lib.sh"

NEAR=02:00:00:00:00:01 FAR=02:00:00:00:00:02 SIDE=02:00:00:00:00:03 NONE=00:00:00:00:00:00
EINVAL=22 EADDRNOTAVAIL=99 ENETUNREACH=101 ETIMEDOUT=110

# resolves 'SOURCE DESTINATION TIMEOUT_MS' ANSWER [NAMESPACE]
resolves() {
	local file=/sys/kernel/debug/verbs_test/resolution answer

	echo "$1" >/sys/module/verbs_test/parameters/query
	if [ $# = 3 ]; then
		answer=$(nsenter --net="/run/netns/$3" cat "$file")
	else
		answer=$(<"$file")
	fi
	equal "$2" "$answer"
}

late_answer() {
	(
		wait_for prints . ip neighbour show to 10.9.0.77 &&
			ip neighbour replace 10.9.0.77 lladdr "$SIDE" dev near
	) &
	resolves '- 10.9.0.77 60000' "10.9.0.1 $NEAR to $SIDE hops 64"
}

must load verbs_test
must ip -batch - <<END
netns add far
link set lo up
link add near address $NEAR type veth peer name far address $FAR netns far
link add side address $SIDE type veth peer name other
link set near up
link set side up
link set other up
address add 10.9.0.1/24 dev near
address add fd09::1/64 dev near nodad
address add fe80::1/64 dev near nodad
address add 10.8.0.1/24 dev side
address add fd08::1/64 dev side nodad
route add 10.7.0.0/24 via 10.9.0.2 hoplimit 7
route add fd07::/64 via fd09::2 hoplimit 7
END
must ip -netns far -batch - <<END
link set far up
address add 10.9.0.2/24 dev far
address add fd09::2/64 dev far nodad
address add fe80::2/64 dev far nodad
END

check "an IPv4 neighbour" resolves '- 10.9.0.2 20000' "10.9.0.1 $NEAR to $FAR hops 64"
check "an IPv6 neighbour" resolves '- fd09::2 20000' "fd09::1 $NEAR to $FAR hops 64"
check "a link-local neighbour" resolves 'fe80::1%near fe80::2%near 20000' \
	"fe80::1 $NEAR to $FAR hops 64"
check "an IPv4 gateway" resolves '- 10.7.0.5 20000' "10.9.0.1 $NEAR to $FAR hops 7 routed"
check "an IPv6 gateway" resolves 'fd09::1 fd07::5 20000' "fd09::1 $NEAR to $FAR hops 7 routed"
check "IPv4 in another namespace" resolves '- 10.9.0.1 20000' "10.9.0.2 $FAR to $NEAR hops 64" far
check "IPv6 in another namespace" resolves '- fd09::1 20000' "fd09::2 $FAR to $NEAR hops 64" far
check "a local IPv4 address" resolves '- 10.8.0.1 0' "10.8.0.1 $SIDE to $SIDE hops 64"
check "a local IPv6 address" resolves '- fd08::1 0' "fd08::1 $SIDE to $SIDE hops 64"
check "a local address on another netdev" resolves 'fd09::1 fd08::1 0' \
	"fd09::1 $NEAR to $SIDE hops 64"
check "IPv4 loopback" resolves '- 127.0.0.1 0' "127.0.0.1 $NONE to $NONE hops 64"
check "IPv6 loopback" resolves '- ::1 0' "::1 $NONE to $NONE hops 64"
check "no route" resolves '- 10.6.0.1 20000' "-$ENETUNREACH"
check "no route from the source's netdev" resolves 'fd08::1 fd09::2 20000' "-$ENETUNREACH"
check "a source that is not ours" resolves '10.9.0.2 10.9.0.3 0' "-$EADDRNOTAVAIL"
check "two families" resolves '10.9.0.1 fd09::2 0' "-$EINVAL"
check "nobody answers" resolves '- 10.9.0.99 100' "-$ETIMEDOUT"
check "a late answer ends the wait" late_answer
suite cancel
finish
