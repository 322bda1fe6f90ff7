#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A program rewrites its queues at any moment, and reaches no memory but its own.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"

stack ours softhca
roce_pair softhca
fuzz rings "$(gid_index roce0 10.9.0.1)"
finish
