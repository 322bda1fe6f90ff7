#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# RMPP between our core and the distribution's, in both roles.
# Over IPv6, with no loss or time-out: otherwise the distribution's core stalls, even with itself.
# guests: 2
# slow: it takes two guests, and rests on the distribution's core
# timeout: 180
. "${0%/*}/../lib.sh"
. "$SELFTESTS/mad/lib.sh"

# serve CORE HOST
serve() {
	stack "$1" rdma_rxe
	roce_link rdma_rxe
	ACK_MS=10000 start_echo "$(roce_end roce0 "fd09::$2")"
}

# ask FROM_HOST TO_HOST SIZE...
ask() {
	ACK_MS=10000 rmpp_echo.bin ask "$(roce_end roce0 "fd09::$1")" "roce0,0,fd09::$2" "${@:3}"
}

must serve ours 1
must peer serve distro 2
must wait_for ping -c 1 -W 1 fd09::2
TAP_PREFIX="we ask: " check_program ask 1 2 0 216 217 30000
TAP_PREFIX="they ask: " check_program peer ask 2 1 0 216 217 30000
finish
