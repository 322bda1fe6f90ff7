#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Queues that can't end, because their backend has stalled, delay no other's end.
# timeout: 400
# slow: it makes 264 connections
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NQN TARGET_ADDRESS HOST_ADDRESS

stack ours softhca
roce_pair softhca
must load test_disk
load_target
defer set_test_disk hold=0
must serve /dev/test_disk
must add_subsystem other
must offer 1 other
check_program neighbours.bin teardowns
check "no queue is left" wait_for 90 target_has_queues 0
finish
