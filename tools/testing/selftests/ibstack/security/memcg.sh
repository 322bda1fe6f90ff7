#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What a program makes the kernel keep is charged to its memory cgroup.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

cgroup=/sys/fs/cgroup/memory

in_cgroup() (
	echo "$BASHPID" >"$cgroup/cgroup.procs" && exec "$@"
)

stack ours softhca
roce_pair softhca
ends roce0 10.9.0.1 roce1 10.9.0.2
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
defer eval 'echo -memory >/sys/fs/cgroup/cgroup.subtree_control'
must mkdir $cgroup
defer rmdir $cgroup

check_program in_cgroup charged.bin "${ENDS[@]}" $cgroup
finish
