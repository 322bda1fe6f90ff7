#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Bursts of unreliable messages from four senders into one port all arrive, since senders wait.
# timeout: 300
# takes: 30
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"
. "$SELFTESTS/softhca/lib.sh"

SENDERS=(softib1 softib2 softib3 softib4)

stack ours softhca
fabric_up --fat-tree=5 --ports 4
start_sm -s 0
set_direct 0
check "100,000 datagrams arrive" incast.bin ud 100000 64 "${SENDERS[@]}"
check "and so do UC messages of several packets" incast.bin uc 2000 10000 "${SENDERS[@]}"
check "a sender has waited" counts counter hca1 1 PortXmitWait
check "and so has the last switch" counts counter leaf0 1 PortXmitWait
check "on VL 0" counts detail leaf0 1 --vlxmitcounters PortVLXmitWait0
check "no port has dropped a packet" prints ' 0 bad nodes' ibqueryerrors -s PortXmitWait
check "datagrams to the sender's own port arrive too" incast.bin ud 10000 64 softib0
finish
