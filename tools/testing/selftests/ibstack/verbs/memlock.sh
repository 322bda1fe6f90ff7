#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Registered memory is pinned, and charged to RLIMIT_MEMLOCK.
. "${0%/*}/../lib.sh"

stack ours softhca
roce_pair softhca
check_program memlock.bin

# refusal_logged BYTES CAUSE
refusal_logged() {
	local start='roce.: memlock.bin\[[0-9]+\] cannot register'

	equal 1 "$(logged "$start $1 bytes at 0x[0-9a-f]+: $2" | wc -l)"
}

page=$(getconf PAGESIZE)
check "the log has a line for the hole" refusal_logged 4194304 '0x[0-9a-f]+ is not mapped'
check "for read-only memory" refusal_logged "$page" '0x[0-9a-f]+ is read-only'
check "for the limit" refusal_logged $((1048576 - page)) \
	"RLIMIT_MEMLOCK is 1024 KiB, and $((2 * page / 1024)) KiB are pinned"
check "and for a limit of 0" refusal_logged 1 'RLIMIT_MEMLOCK is 0'
finish
