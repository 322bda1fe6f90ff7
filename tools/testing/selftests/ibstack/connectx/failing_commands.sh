#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The firmware fails each command that a program's objects need, in turn, and then ignores one.
# machine: connectx
# slow: the driver waits a minute for the command that gets no answer
# timeout: 600
# takes: 130
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"

# The driver keeps keys in a cache, so their count may grow.
objects_of_card() {
	model status 0 | sed 's/ mkey=[0-9]*//; s/ countdown=.*//'
	rdma resource show mlx5_0 | sed 's/ mr [0-9]*//'
}

nothing_is_left() {
	objects_of_card | diff before -
}

# A program may succeed all the same, since libmlx5 and the driver can do without some objects.
each_command_fails() {
	local n status

	for ((n = 1; ; n++)); do
		model fail 0 "$n" || return
		card_objects.bin mlx5_0 make >>steps
		status=$?
		((status < 2)) || ! echo "with command $n failing, the status was $status" || return
		wait_for 10 nothing_is_left || return
		[ "$(model_count 0 countdown)" = 0 ] || break
	done
	model fail 0 0 && equal 0 "$status"
}

stack ours
# The key cache is left empty, or its refills would take the faults.
must modprobe mlx5_core prof_sel=0
cards_up
must model fail 0 1 CREATE_MKEY
check "a region that gets no key fails" fails_with '^mr: ' card_objects.bin mlx5_0 make
# The driver makes some objects of its own when they are first needed.
must card_objects.bin mlx5_0 make
objects_of_card >before

check "each failure reaches the program as an error, and leaves nothing" each_command_fails
diag "$(wc -l <steps) errors, in: $(cut -d: -f1 steps | sort -u | xargs)"
for step in pd mw cq srq xrcd xrc_srq qp xrc_qp dct modify_qp attach umem devx uar; do
	check "making a $step was among them" grep -q "^$step: " steps
done

must model hang 0 1 CREATE_CQ
check "a command with no answer times out" fails_with 'cq: Connection timed out' \
	card_objects.bin mlx5_0 make
check "and the card goes on" pingpong rc -n 5
# The driver keeps that command's slot until it is answered.
must model resume 0
check "all unloads, and the model has no complaint" cards_down
finish
