#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A peer sends any CM message, in any state.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack ours softhca
roce_pair softhca
raw_peer
must ip address flush dev veth1
must ip neighbour replace 10.9.0.2 lladdr "$(</sys/class/net/veth1/address)" dev veth0
fuzz cm veth1
finish
