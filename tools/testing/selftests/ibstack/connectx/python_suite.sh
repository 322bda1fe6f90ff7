#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# rdma-core's Python suite on an InfiniBand card gives the same on both cores.
# machine: connectx
# slow: it runs the suite twice
# timeout: 900
# takes: 150
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"
. "$SELFTESTS/connectx/suite_lib.sh"

compare_suites 25
finish
