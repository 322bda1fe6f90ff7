#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Every operation and error, with the direct copy and with packets.
# timeout: 300
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

# It lets bad requests through to the driver, where libsofthca would refuse to post them.
use_stock_provider
stack "${CORE:-ours}" softhca
roce_pair softhca
must load softhca_test

for direct in 1 0; do
	set_direct $direct
	ends roce0 10.9.0.1 roce1 10.9.0.2
	for program in operations extensions errors objects; do
		TAP_PREFIX="direct=$direct: " check_program $program.bin "${ENDS[@]}"
	done
	TAP_PREFIX="direct=$direct: " check_program cat /sys/kernel/debug/softhca_test/kernel
	ends roce0 fd09::1 roce1 fd09::2
	for program in operations extensions; do
		TAP_PREFIX="direct=$direct, IPv6: " check_program $program.bin "${ENDS[@]}"
	done
done
finish
