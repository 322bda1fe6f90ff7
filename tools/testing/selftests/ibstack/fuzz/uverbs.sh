#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A program gives uverbs any command, from two threads.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"

stack ours softhca
roce_pair softhca
must load test_lookalike netdev=veth0
defer rmmod test_lookalike
must load test_uverbs
fuzz uverbs "$(gid_index roce0 10.9.0.1)"
finish
