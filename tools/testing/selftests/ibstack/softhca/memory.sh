#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# On-demand paging, re-registration, device memory and timestamps, on both cores.
# timeout: 300
# cpus: 2
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

export RDMAV_DRIVERS=softhca

# on_core CORE DIRECT...
on_core() {
	local direct

	stack "$1" softhca
	roce_pair softhca
	ends roce0 10.9.0.1 roce1 10.9.0.2
	TAP_PREFIX="$1: " check_program provider.bin "${ENDS[@]}"
	for direct in "${@:2}"; do
		set_direct "$direct"
		TAP_PREFIX="$1, direct=$direct: " check_program paging.bin "${ENDS[@]}"
	done
	must ip link delete veth0
	must wait_for unload_modules
}

! with_baselines || on_core distro 1
on_core ours 1 0
finish
