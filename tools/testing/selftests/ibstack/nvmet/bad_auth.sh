#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A host of our own authenticates as stock hosts never do.
# needs: nvme_auth
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NVMET NQN TARGET_ADDRESS HOST_ADDRESS

stack ours softhca
roce_pair softhca
ram_disks 1 8
must load algif_hash
load_target
must serve /dev/ram0
must allow_host "$TEST_HOST_NQN" dhchap_key="$ZERO_KEY" dhchap_ctrl_key="$(new_key)"
check_program bad_auth.bin
check "no queue is left" wait_for target_has_queues 0
finish
