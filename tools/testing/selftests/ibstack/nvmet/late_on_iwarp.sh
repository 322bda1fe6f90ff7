#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# On iWARP too, the target can ask a host whether it still waits for a write.
# slow: siw has races of its own
# needs: core, since only then is siw built
. "${0%/*}/../lib.sh"
. "$SELFTESTS/iwarp/lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NQN TARGET_ADDRESS HOST_ADDRESS

stack ours siw
iwarp_pair
must load test_late_poll device=iw0
ram_disks 1 1
load_target
defer set_in /sys/module/test_late_poll/parameters stall=0
must serve /dev/ram0
trace nvt_cmd_waits
check_program overtaking.bin late
check "the target has asked" traced 'qid=1 confirmation'
finish
