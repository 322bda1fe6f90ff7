#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# On-demand paging, re-registration, device memory and timestamps, on both cores.
# timeout: 300
# cpus: 2
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

# Why provider.bin's registrations are refused.
REFUSALS=(
	'6000 bytes at 0x4000000000000000: .*beyond the address space'
	'windows are bound to it \(1\)'
	'8 bytes at 0x0: access flags 0x40 are not supported'
)

# Our core refuses an iova that wraps; the distribution's leaves that to softhca.
declare -A WRAPPED=(
	[distro]='6000 bytes at 0x[0-9a-f]+: iova 0xfffffffffffff000 wraps'
	[ours]='iova 0xfffffffffffff000, with length 6000, run past the end'
)

# on_core CORE DIRECT...
on_core() {
	local cause direct

	stack "$1" softhca
	roce_pair softhca
	ends roce0 10.9.0.1 roce1 10.9.0.2
	TAP_PREFIX="$1: " check_program provider.bin "${ENDS[@]}"
	check "$1: the log says '${WRAPPED[$1]}'" logged "roce1: .*${WRAPPED[$1]}"
	for cause in "${REFUSALS[@]}"; do
		check "$1: the log says '$cause'" \
			logged "roce1: provider.bin\[[0-9]+\] cannot .*$cause"
	done
	for direct in "${@:2}"; do
		set_direct "$direct"
		TAP_PREFIX="$1, direct=$direct: " check_program paging.bin "${ENDS[@]}"
	done
	must ip link delete veth0
	must wait_for unload_modules
}

if has_our_core; then
	! with_baselines || on_core distro 1
	on_core ours 1 0
else
	# The core of such a kernel can't pin shared memory that is read-only.
	PRIVATE_ONLY=1 on_core distro 1 0
fi
finish
