# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Checks. The kernel's helpers report them.

# shellcheck source=/dev/null
. "$SELFTESTS/../kselftest/ktap_helpers.sh"

# ktap HELPER ARG...: the helpers expand their arguments again, and set these variables.
ktap() {
	# shellcheck disable=SC2034
	local - description result directive

	set -f
	"ktap_$1" "${@:2}"
}

# diag TEXT: a line for the reader.
diag() {
	ktap print_msg "$*"
}

# bail WHY: ends the test as a failure.
bail() {
	ktap exit_fail_msg "$*" >&"${tap_out:-1}"
}

# skip_all WHY: ends a test that has made no check yet.
skip_all() {
	ktap print_header
	ktap skip_all "$*"
	exit "$KSFT_SKIP"
}

# verdict pass|fail|skip NAME
verdict() {
	((KTAP_TESTNO > 1)) || ktap print_header
	ktap "test_$1" "$2"
	[ "$1" != fail ]
}

# skip NAME WHY: a check that can't be made here. make test counts it as a failure.
skip() {
	verdict skip "$1 ($2)"
}

# tap_report STATUS NAME
tap_report() {
	if [ "$1" = 0 ]; then
		verdict pass "$2"
	else
		verdict fail "$2"
	fi
}

# check NAME COMMAND...: passes if COMMAND does, and shows its output if not.
# COMMAND runs in this shell, so a function's variables and jobs last. $CHECK_PREFIX goes
# before NAME.
check() {
	local tap_name=${CHECK_PREFIX:-}$1 tap_log=$IBSTACK_SCRATCH/check.$$.$KTAP_TESTNO
	local tap_status=0 tap_out

	shift
	exec {tap_out}>&1
	"$@" >"$tap_log" 2>&1 || tap_status=$?
	exec {tap_out}>&-
	if [ "$tap_status" != 0 ] || [ -n "${V:-}" ]; then
		diag "$* returned $tap_status"
		tail -n 60 "$tap_log" | awk '{ print "#   " $0 }'
	fi
	tap_report "$tap_status" "$tap_name"
}

# check_program COMMAND...: takes over each check of a program that prints TAP.
# $TAP_PREFIX goes before their names.
check_program() {
	local line plan=none seen=0 failed=0 status=0 prefix=${TAP_PREFIX:-}

	while IFS= read -r line; do
		if [[ $line =~ ^ok\ [0-9]+\ (.*)\ \#\ SKIP\ (.*) ]]; then
			seen=$((seen + 1))
			skip "$prefix${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
		elif [[ $line =~ ^(not )?ok\ [0-9]*\ ?(.*) ]]; then
			seen=$((seen + 1))
			tap_report "${#BASH_REMATCH[1]}" "$prefix${BASH_REMATCH[2]}" || failed=1
		elif [[ $line == 1..* ]]; then
			plan=${line#1..}
		elif [[ $line != @(TAP version|# Totals:)* ]]; then
			diag "${line#\# }"
		fi
	done < <("$@" 2>&1)
	wait $! || status=$?
	if [ "$plan" != "$seen" ] || [ "$seen" = 0 ] ||
		((status && status != KSFT_SKIP && !failed)); then
		tap_report 1 "$prefix$* ran to its end (status $status, $seen checks, plan $plan)"
	else
		return "$failed"
	fi
}

# finish: the verdict. A test that never gets here has failed.
finish() {
	ktap set_plan $((KTAP_TESTNO - 1))
	ktap print_totals
	((KTAP_CNT_FAIL == 0 && KTAP_TESTNO > 1)) || exit "$KSFT_FAIL"
	((KTAP_CNT_PASS > 0)) || exit "$KSFT_SKIP"
	exit "$KSFT_PASS"
}

# The rest are commands for check.

# equal EXPECTED ACTUAL
equal() {
	[ "$1" = "$2" ] || ! echo "expected '$1', got '$2'"
}

# prints REGEX COMMAND...: COMMAND succeeds, and a line of its output matches.
prints() {
	local output status=0

	output=$("${@:2}" 2>&1) || status=$?
	echo "$output"
	[ "$status" = 0 ] && grep -qE -- "$1" <<<"$output"
}

# fails_with REGEX COMMAND...: COMMAND fails, and a line of its output matches.
fails_with() {
	local output status=0

	output=$("${@:2}" 2>&1) || status=$?
	echo "$output"
	[ "$status" != 0 ] && grep -qE -- "$1" <<<"$output"
}

# not COMMAND...
not() {
	! "$@"
}

# result NAME VALUE UNIT: a figure of a benchmark.
result() {
	[[ $2 =~ ^[0-9.]+$ ]] || bail "no figure for $1"
	printf 'result\t%s\t%s\t%s\n' "$@"
}
