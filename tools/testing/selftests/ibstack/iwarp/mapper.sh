#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Debian's iwpmd maps the ports of siw, which keeps its own.
# timeout: 180
# slow: siw has races of its own
. "${0%/*}/../lib.sh"
. "$SELFTESTS/iwarp/lib.sh"

stack ours siw
iwarp_pair
start_iwpmd
check "rping on siw asks the peer's daemon" asks_peer run_rping "$SERVER_ADDRESS"
check "a wildcard listener on two devices is mapped" asks_peer run_ucmatose
check "with no complaint" not logged iwpmd
check_program mapper_misuse.bin
finish
