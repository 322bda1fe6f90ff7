#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The security module decides on partitions and on subnet management.
# kernel: debug, since Debian's has no InfiniBand hooks
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

policy() {
	echo "$2" >"/sys/module/lsm_test/parameters/$1"
}

qps_in() {
	[ "$(rdma resource show qp | grep -c "type RC state $1")" = "$2" ]
}

# A transfer that would go on for as long as the test does.
start_transfer() {
	ibv_rc_pingpong -d softib1 -e -n 1000000000 >server.log 2>&1 &
	must wait_for listening 18515
	ibv_rc_pingpong -d softib0 -e -n 1000000000 127.0.0.1 >client.log 2>&1 &
	must wait_for qps_in RTS 2
}

stack ours softhca
must load lsm_test
fabric_up pair
start_sm

policy deny_subnet 1
check "an agent for SMPs is refused" not smpquery -D nodeinfo 0
check "while other MADs go" prints NodeRecord saquery
stop_sm
policy deny_subnet 0
check "until the policy allows it" smpquery -D nodeinfo 0

policy deny_pkey 0xffff
check "a QP can't enter a denied partition" \
	fails_with 'modify QP to INIT' ibv_rc_pingpong -d softib0
check "nor can a MAD" not perfquery "$(lid hca1)" 1
check "SMPs belong to none" smpquery -D nodeinfo 0

policy deny_pkey 0x8123
start_transfer
policy deny_pkey 0x8124
check "a new policy leaves other partitions' QPs alone" qps_in RTS 2
policy deny_pkey 0xffff
check "and stops those that have lost their right" qps_in RTS 0
check "whose programs see errors" wait_for grep 'Failed status' server.log client.log
wait

# OpenSM moves both ports to limited membership, which changes what index 0 means.
policy deny_pkey 0x7fff
start_transfer
echo 'Default=0x7fff : ALL=limited, SELF=full;' >partitions.conf
run_sm -P partitions.conf
check "a QP stops when its index comes to mean a denied P_Key" \
	wait_for grep 'Failed status' server.log
finish
