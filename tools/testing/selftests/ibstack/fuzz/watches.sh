#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A program gives ummunotify any command, from two threads.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"

must load ummunotify
fuzz watches
finish
