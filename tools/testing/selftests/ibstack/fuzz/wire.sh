#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A short pass of the fuzzers of wire input, which run on the host.
# machine: host
# kernel: distribution
# slow: it compiles most of the stack again, against what a new stable kernel could change
# timeout: 1200
# takes: 150
SELFTESTS=$(realpath "${0%/*}/..")
. "$SELFTESTS/harness/tap.sh"

[ -n "${IBSTACK_SCRATCH:-}" ] || skip_all "it builds programs of its own: run it with make test"

# A program whose ends have stopped talking to each other reaches only their set-up.
gets_deep() {
	local said

	said=$(INPUTS='' MINUTES='' "$TOP/scripts/fuzz-wire" "$1" 2>&1)
	echo "$said"
	[[ $said =~ reached\ ([0-9]+)\ edges$ ]] && ((BASH_REMATCH[1] >= $2))
}

check "RoCE packets" gets_deep roce 900
check "InfiniBand frames" gets_deep infiniband 500
check "MADs and RMPP" gets_deep mad 700
check "CM messages" gets_deep cm 750
check "the SA's answers" gets_deep sa 550
check "NVMe capsules" gets_deep nvme 1400
finish
