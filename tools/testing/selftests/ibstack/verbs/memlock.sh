#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Registered memory is pinned, and charged to RLIMIT_MEMLOCK.
. "${0%/*}/../lib.sh"

stack ours softhca
roce_pair softhca
check_program memlock.bin
finish
