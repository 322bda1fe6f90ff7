# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The kernels that ibstack is tested on. Each series includes all its stable updates.

SERIES=(6.1 6.12 7.2 7.3)

# in_series RELEASE SERIES...
in_series() {
	[[ $1 =~ ^[0-9]+\.[0-9]+ && " ${*:2} " == *" ${BASH_REMATCH[0]} "* ]]
}

# is_supported RELEASE
is_supported() {
	in_series "$1" "${SERIES[@]}"
}

# gets_our_core RELEASE: if not, the other modules run on the kernel's own core.
gets_our_core() {
	! in_series "$1" 6.1
}
