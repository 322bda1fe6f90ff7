#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The same seeded work matches one model by direct copy, by packets and over a bad link.
# ROUNDS=N tries N seeds.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

# model NAME BATCHES REFUSALS
model() {
	local seed

	for ((seed = 1; seed <= ${ROUNDS:-1}; seed++)); do
		TAP_PREFIX="$1: " check_program model.bin "${ENDS[@]}" $seed "$2" "$3"
	done
}

stack "${CORE:-ours}" softhca
roce_pair softhca
ends roce0 10.9.0.1 roce1 10.9.0.2
model "direct copy" 100 4
set_direct 0
model "packets" 100 4

# A responder falls silent after a refusal, so if that is lost the requester times out.
must spoil_link 3 3 80 1 veth0 veth1
model "bad link" 12 0
check "which made it repeat packets" test "$(hca_counter roce0 retransmissions)" -gt 0
finish
