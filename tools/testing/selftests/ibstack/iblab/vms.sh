#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# --vms gives hosts with kernels of their own: MPI, and NVMe multipath while they crash.
# machine: host
# slow: it boots clusters, and installs a system with MPI
# timeout: 2400
# takes: 400
# shellcheck source=iblab/lib.sh
. "${0%/*}/lib.sh"

# holds_all: the file has each block whose write was acknowledged.
holds_all() {
	test -s acknowledged && ! awk 'NR == FNR { wanted[$1]; next }
		$1 == FNR - 1 { delete wanted[$1] }
		END { for (block in wanted) print block " is lost" }' \
		acknowledged <(tr '\0\n' '  ' <disk | fold -b -w 4096) | grep .
}

scenario --vms 3 -- hosts node2
scenario --vms 3 -- all_to_all 3
scenario --vms 3 -- multipath
check "no acknowledged write is lost" holds_all
check "no guest is left" no_guest_is_left
finish
