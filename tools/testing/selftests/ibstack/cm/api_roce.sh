#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The kernel's two CM interfaces, the handler's contract and librdmacm's, on RoCE.
# timeout: 240
# cpus: 2
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/cm/lib.sh"

CM_TIMEOUT=/sys/module/ib_core/parameters/cm_timeout

stack ours softhca
roce_pair softhca
# No timer may repeat a message while the messages are being counted.
echo 24 >$CM_TIMEOUT
check_program counters.bin "$CLIENT_IP" "$SERVER_IP"
echo 20 >$CM_TIMEOUT
must load cm_test
check_program cat "$CM_TEST/contract"
check_misuse_logged
check_program cat "$CM_TEST/ib_cm"
check "its lost LAP and APR show in the counters" equal 3 "$(cat \
	/sys/class/infiniband/roce0/ports/1/cm_tx_retries/lap \
	/sys/class/infiniband/roce1/ports/1/{cm_rx_duplicates/lap,cm_tx_retries/apr} | grep -cvx 0)"
check_program cat "$CM_TEST/queries"
check_program connections.bin "$CLIENT_IP" "$SERVER_IP"
check_program features.bin "$CLIENT_IP" "$SERVER_IP"
check_program misuse.bin "$CLIENT_IP" "$SERVER_IP"
finish
