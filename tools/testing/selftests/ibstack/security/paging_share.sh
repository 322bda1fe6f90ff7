#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The page faults and prefetches that a user causes leave other processes their share.
# machine: counting
# timeout: 300
# takes: 25
# slow: it takes over 15 s
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack ours softhca
roce_pair softhca
ends roce0 10.9.0.1 roce1 10.9.0.2
check_program taskset 1 paging_share.bin "${ENDS[@]}"
finish
