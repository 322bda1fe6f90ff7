#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The handler's contract and librdmacm's on siw.
# timeout: 240
# slow: siw has races of its own
. "${0%/*}/../lib.sh"
. "$SELFTESTS/iwarp/lib.sh"
. "$SELFTESTS/cm/lib.sh"

stack ours siw
iwarp_pair
must load cm_test
check_program cat "$CM_TEST/contract"
check_misuse_logged
check_program cat "$CM_TEST/queries"
check_program iwarp.bin "$CLIENT_IP" "$SERVER_IP"
finish
