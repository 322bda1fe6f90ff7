#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The kernel's two CM interfaces, the handler's contract and librdmacm's, on RoCE.
# timeout: 240
# cpus: 2
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/cm/lib.sh"

stack ours softhca
roce_pair softhca
must load cm_test
check_program cat "$CM_TEST/contract"
check_misuse_logged
check_program cat "$CM_TEST/ib_cm"
check_program cat "$CM_TEST/queries"
check_program connections.bin "$CLIENT_IP" "$SERVER_IP"
check_program features.bin "$CLIENT_IP" "$SERVER_IP"
check_program misuse.bin "$CLIENT_IP" "$SERVER_IP"
finish
