#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# rdma-core's Python suite, once: nothing fails on our core and softhca.
# timeout: 400
# takes: 25
. "${0%/*}/../lib.sh"
. "$SELFTESTS/stock/lib.sh"

use_stock_provider
stack ours softhca
roce_pair softhca
check "no test fails" suite_passes results roce0 "$(gid_index roce0 10.9.0.1)"
diag "$(suite_counts results)"
check "at least 100 pass" at_least 100 results
finish
