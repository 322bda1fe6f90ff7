#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Debian's verbs programs on our core and softhca, on the packet path.
# timeout: 300
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/stock/lib.sh"

use_stock_provider
stack ours softhca direct=0
roce_pair softhca
check_programs
check_ipv6
finish
