#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Management datagrams between the two ports, and queries that change nothing.
# shellcheck source=any_device/lib.sh
. "${0%/*}/lib.sh"

# end_of END: as transactions.bin takes it.
end_of() {
	if is_roce "$1"; then
		echo "${PORT[$1]},${GID_INDEX[$1]},${ADDRESS[$1]}"
	else
		echo "${PORT[$1]}"
	fi
}

# asks REGEX PROGRAM ARG...: one of the diagnostics, from the client.
asks() {
	prints "$1" "$2" -C "${PORT[0]%/*}" -P "${PORT[0]#*/}" -t 5000 "${@:3}"
}

check_queries() {
	local lid guid

	lid=$(($(<"${SYSFS[1]}/lid")))
	guid=$(cut -d: -f5- "${SYSFS[1]}/gids/0" | tr -d :)
	check "the SA knows a path to the server" asks "dlid\.+$lid$" \
		saquery PR --dlid $lid --slid $(($(<"${SYSFS[0]}/lid")))
	check "its performance agent answers" asks '^PortXmitData:' perfquery $lid "${PORT[1]#*/}"
	if [ -e "/sys/class/infiniband/${PORT[0]%/*}/device/physfn" ]; then
		skip "its subnet management agent answers" "a virtual function has no QP0"
	else
		check "its subnet management agent answers" asks "^PortGuid:\.+0x$guid" \
			smpquery nodeinfo $lid
	fi
}

! is_iwarp 0 || skip_all "iWARP has no MADs"
if is_roce 0 && [[ ${ADDRESS[0]} != *:* ]] && ! grep -qs ibstack /sys/module/ib_core/version; then
	skip_all "Linux's core matches no response to its request over IPv4"
fi
must need_module ib_umad
check_program transactions.bin "$(end_of 0)" "$(end_of 1)"
if is_roce 0; then
	diag "RoCE has no subnet manager, and no agents to ask"
elif command -v saquery >/dev/null; then
	check_queries
else
	skip "queries" "infiniband-diags is not installed"
fi
finish
