# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the MAD tests share.

AGENTS=/sys/kernel/debug/ib_core/mad_agents
SA=/sys/kernel/debug/mad_test/sa

# sa COMMAND...: has the test module's SA client do it, and prints its state.
sa() {
	echo "$*" >"$SA" && echo "$(<"$SA")"
}

# roce_end DEVICE ADDRESS: a RoCE port, as the test programs take it.
roce_end() {
	echo "$1,$(gid_index "$1" "$2"),$2"
}

# has_agent REGEX: debugfs lists such an agent.
has_agent() {
	grep -E -- "$1" "$AGENTS"
}

# start_echo END: an RMPP echo server there, until the test ends.
start_echo() {
	rm -f echo.log
	rmpp_echo.bin serve "$1" >echo.log 2>&1 </dev/null &
	wait_for grep -q serving echo.log
}
