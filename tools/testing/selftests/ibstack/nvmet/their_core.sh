#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# ib_nvmet serves a disk on the distribution's core and driver.
# timeout: 240
# slow: it rests on the distribution's core
# cpus: 2
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NQN TARGET_ADDRESS HOST_ADDRESS

accept_fails() {
	vanish.bin && logged "ib_nvmet: can't accept"
}

stack distro rdma_rxe
roce_pair rdma_rxe
ram_disks 1 32
load_target
load_host
must serve /dev/ram0

use_disk "their core"
check "the backend holds the file" holds_file /dev/ram0

# This core frees a QP that rdma_rxe may still be looking up for a packet, so hosts
# that vanish with commands in flight can crash the kernel. They get softhca instead.
must withdraw
must rdma link delete roce0
must rdma link delete roce1
must ip link delete veth0
must rmmod rdma_rxe
must load softhca
roce_pair softhca
must offer
# This core can miss a neighbour's first answer, and then waits for most of a minute.
must wait_for ping -c1 -W1 -I veth1 "$TARGET_ADDRESS"

# This core applies a rejection at once, while ours holds it until the handler has returned.
check "a host's early rejection makes the target's accept fail" wait_for 60 accept_fails
check "and no queue is left" wait_for 90 target_has_queues 0
finish
