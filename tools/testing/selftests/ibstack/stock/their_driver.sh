#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Debian's verbs programs on our core and the distribution's rdma_rxe.
# timeout: 300
# slow: it rests on the distribution's driver
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/stock/lib.sh"

stack ours rdma_rxe
roce_pair rdma_rxe
check_programs
finish
