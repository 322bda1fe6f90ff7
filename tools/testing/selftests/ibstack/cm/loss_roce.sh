#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Any one CM message may be lost or duplicated, on RoCE.
# slow: it waits for the CM's timers
# timeout: 240
# takes: 20
. "${0%/*}/../lib.sh"
. "$SELFTESTS/cm/lib.sh"

stack ours softhca
roce_pair softhca
must load cm_test
check_program loss.bin "$CLIENT_IP" "$SERVER_IP" 1000
finish
