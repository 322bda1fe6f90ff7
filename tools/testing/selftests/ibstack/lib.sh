# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What every test sources. Documentation/testing.md shows its use.

# With no scratch folder, it was started by run_kselftest.sh or by hand, not by our runner.
[ -n "${IBSTACK_SCRATCH:-}" ] || exec "${BASH_SOURCE[0]%/*}/harness/run-test" "$0" "$@"

: "${variables_before_test:=$(compgen -v)}"

# shellcheck source=harness/tap.sh
. "$SELFTESTS/harness/tap.sh"
# shellcheck source=harness/process.sh
. "$SELFTESTS/harness/process.sh"
# shellcheck source=harness/stack.sh
. "$SELFTESTS/harness/stack.sh"
