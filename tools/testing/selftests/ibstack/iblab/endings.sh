#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# An oops, Ctrl-C and a kill each end the run, and leave no guest.
# machine: host
# slow: each check boots a guest
# timeout: 600
# takes: 70
# shellcheck source=iblab/lib.sh
. "${0%/*}/lib.sh"

# interrupt SIGNAL: a run that is under way gets it, as from a terminal.
interrupt() {
	local run

	rm -f ../out
	set -m
	"$IBLAB" run "${KERNEL[@]}" --bare -- sh -c 'echo kept >file; echo ready; sleep 600' \
		>../out 2>../errors </dev/null &
	run=$!
	set +m
	must wait_for 200 said out ready
	no_guest_is_left >/dev/null && bail "the running guest is not seen"
	kill "-$1" -- -$run
	STATUS=0
	wait $run 2>/dev/null || STATUS=$?
}

echo 'obj-m := crash.o' >Kbuild
cat >crash.c <<'END'
#include <linux/module.h>
#include <rdma/ib_verbs.h>
static int __init crash_init(void)
{
	return IS_ERR(ib_alloc_pd((struct ib_device *)64, 0));
}
module_init(crash_init);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("crashes");
END
must iblab build . >/dev/null
attempt run -- insmod crash.ko
check "an oops ends the run" ended_with 125
check "its trace names our file and line" said errors 'RIP: .*\[ib_core\] at .*core/.*\.[ch]:[0-9]+'
check "and the user's" said errors 'crash_init.* at .*crash\.c:5'

interrupt INT
check "Ctrl-C ends the run with status 130" ended_with 130
check "with no traceback" equal '' "$(<../errors)"
check "the files are written" equal kept "$(<file)"
check "no guest is left" no_guest_is_left
interrupt KILL
check "nor after a kill" wait_for no_guest_is_left

iblab run --bare -- yes 2>../errors | head -n 1 >../out
check "a closed pipe ends it quietly" equal '141 y' "${PIPESTATUS[0]} $(cat ../out ../errors)"
finish
