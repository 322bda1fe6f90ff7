#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Both cores have the same CM counters in sysfs, and count the same traffic alike.
# slow: it rests on the distribution's core, and waits for the CM's timers
# timeout: 300
# takes: 70
. "${0%/*}/../lib.sh"
. "$SELFTESTS/cm/lib.sh"

list_counters() {
	(cd /sys/class/infiniband/roce0/ports/1 && find cm_* -printf '%p %m\n' | sort)
}

for core in distro ours; do
	stack $core softhca
	roce_pair softhca
	list_counters >$core.files
	check "$core: the counters start at 0" \
		equal 0 "$(sort -u /sys/class/infiniband/roce0/ports/1/cm_*/*)"
	TAP_PREFIX="$core: " check_program counters.bin "$CLIENT_IP" "$SERVER_IP"
	TAP_PREFIX="$core: " check_program counters.bin "$CLIENT_IP" "$SERVER_IP" timers
	must ip netns add other
	check "$core: another namespace sees the port, but not its counters" \
		equal cap_mask "$(ip netns exec other ls /sys/class/infiniband/roce0/ports/1 |
			grep -E '^(cap|cm)_')"
	must ip netns delete other
	must ip link delete veth0
	must wait_for unload_modules
done
check "the files and their modes are the same" diff distro.files ours.files
finish
