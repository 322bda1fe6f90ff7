#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Outside a test guest, the harness and the tests that rest on it do nothing.
. "${0%/*}/../lib.sh"

# elsewhere COMMAND...: as on a host, whose kernel's command line lacks our mark.
elsewhere() {
	# shellcheck disable=SC2016 # for the inner shell
	env -u IBSTACK_SCRATCH unshare --mount \
		sh -ec 'mount --bind /dev/null /proc/cmdline; exec "$@"' sh "$@"
}

touch /tmp/precious
must ip netns add precious
check "end-test refuses" fails_with 'for test guests' elsewhere "$SELFTESTS/harness/end-test"
check "so does start-test" \
	fails_with 'for test guests' elsewhere "$SELFTESTS/harness/start-test" 10 true
elsewhere "$SELFTESTS/verbs/addr.sh" >/dev/null
check "a test skips itself with status 4" equal 4 $?
check "run_kselftest.sh reports that" prints '^ok 1 .*addr.sh # SKIP' \
	elsewhere "$SELFTESTS/../run_kselftest.sh" -t ibstack/verbs:addr.sh
check "no file or namespace has gone" ls /tmp/precious /run/netns/precious
check "and no module has come" test ! -d /sys/module/ib_core
finish
