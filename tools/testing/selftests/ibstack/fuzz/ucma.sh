#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A program gives the RDMA CM any command, from two threads.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"

stack ours softhca
roce_pair softhca
fuzz ucma
finish
