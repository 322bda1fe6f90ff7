#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A host sends any capsule, and reaches no disk but those of its subsystem.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NQN TARGET_ADDRESS HOST_ADDRESS

stack ours softhca
roce_pair softhca
ram_disks 2 1
must truncate -s 1M file
load_target
must load algif_hash
must serve /dev/ram0 resv_enable=1
must allow_host "$TEST_HOST_NQN"
must allow_host "x${TEST_HOST_NQN#?}" dhchap_key=$ZERO_KEY dhchap_ctrl_key=$ZERO_KEY
must add_namespace 2 "$PWD/file" buffered_io=1 device_block_size=512
must mkdir "$NVMET/subsystems/other"
NQN=other must add_namespace 3 /dev/ram1
must offer 1 other
fuzz nvme
check "the other subsystem's disk is untouched" cmp -n 1M /dev/ram1 /dev/zero
check "the file has not grown" equal 1048576 "$(stat -c %s file)"
finish
