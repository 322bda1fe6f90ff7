#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A peer sends any packet, and reaches no memory without its key.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack ours softhca
MTU=9000 roce_pair softhca
raw_peer
fuzz packets "$(gid_index roce0 10.9.0.1)" veth1
finish
