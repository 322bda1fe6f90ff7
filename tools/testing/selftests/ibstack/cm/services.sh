#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Finding a service through OpenSM, and a program's own events. A distribution's core that has
# these commands judges the checks.
# takes: 5
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"

for core in $(cores); do
	[ "$core" = ours ] || kernel_has service_recs || continue
	stack "$core" softhca
	fabric_up standard
	start_sm
	TAP_PREFIX="$core: " check_program services.bin softib0 softib1
	stop_sm
	must fabric_down
	must wait_for unload_modules
done
finish
