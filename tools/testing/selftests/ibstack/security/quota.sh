#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# An ordinary user's rings and on-demand regions stop at a limit, long before memory runs out.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack "${CORE:-ours}" softhca
roce_pair softhca
ends roce0 10.9.0.1 roce1 10.9.0.2
check_program quota.bin "${ENDS[@]}"
for what in 'a ring' 'an on-demand region' 'the tables of on-demand pages'; do
	check "the log names the user and the limit, for $what" \
		logged "roce0: uid 65534 cannot have [0-9]+ bytes for $what: .*max_user_mib.* 4 MiB"
done
check "the OOM killer has not run" not logged 'oom-killer'
finish
