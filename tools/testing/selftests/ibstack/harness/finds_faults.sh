#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The checks that follow every test really find what they look for.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/harness/leftovers.sh"

# KFENCE would now and then take the object, and with it the record of its caller.
sample=/sys/module/kfence/parameters/sample_interval
if [ -e $sample ]; then
	interval=$(<$sample)
	echo 0 >$sample
fi

finder=no_allocation_left report='1 left by'
[ ! -e /sys/kernel/debug/kmemleak ] || finder=no_object_lost report='unreferenced object'
must load test_faulty
object=$(</sys/module/test_faulty/parameters/object)
must rmmod test_faulty
check "a leaked object is found" wait_for fails_with "$report" "$finder"
must load test_faulty object="$object"
must rmmod test_faulty
check "nothing is found once it is freed" "$finder"
[ ! -e $sample ] || echo "$interval" >$sample

check "a quiet kernel log passes" no_kernel_report
must load test_faulty warn=1
object=$(</sys/module/test_faulty/parameters/object)
must rmmod test_faulty
must load test_faulty object="$object"
check "a warning is found" fails_with 'WARNING:.*faulty_init' no_kernel_report

stack distro rdma_rxe
roce_pair rdma_rxe
ibv_rc_pingpong -d roce0 -g 0 >/dev/null &
must wait_for listening 18515
check "a pinned page is found" fails_with 'still pinned' no_page_pinned
finish
