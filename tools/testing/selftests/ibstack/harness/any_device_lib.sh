# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs the any_device group as the owner of a card would, on a host that is in use.

. "$SELFTESTS/nvmet/lib.sh"

# host_state: all that the group could change, and must leave as it was.
host_state() {
	cut -d' ' -f1 /proc/modules | sort
	ip -brief address
	ip netns list
	find /tmp /sys/kernel/config -path /tmp/test -prune -o ! -name 'check.*' -print | sort
	ls /sys/block
	rdma resource show | grep -oE '^[0-9]+: [^ ]+|cm_id [0-9]+|ctx [0-9]+'
}

state_is() {
	host_state | diff "$1" -
}

# run_group DEVICE...: leaves its output in the file "report". Without the pipe, the
# framework's two writers would overwrite each other there.
run_group() {
	env -u IBSTACK_SCRATCH -u SELFTESTS PATH=/usr/sbin:/usr/bin DEVICES="$*" \
		"$SELFTESTS/../run_kselftest.sh" -c ibstack/any_device 2>&1 | cat >report
	grep -E '^(not )?ok ' report
}

# report_has COUNT REGEX
report_has() {
	equal "$1" "$(grep -cE "$2" report)" ||
		! grep -vE '^# (ok|TAP|1\.\.|# Totals|timeout)' report
}

# checks_that_fail: their names, in order.
checks_that_fail() {
	sed -n 's/^# not ok [0-9]* //p' report
}

# check_group DEVICE...: every test passes, with no check skipped, and nothing has changed.
check_group() {
	host_state >before
	check "the group runs on $*" run_group "$@"
	check "its six tests pass" \
		report_has 6 '^ok [0-9]+ selftests: ibstack/any_device: [a-z]+\.sh$'
	check "none of their checks fails or is skipped" report_has 0 'not ok|# SKIP'
	check "the host is as it was" wait_for state_is before
}
