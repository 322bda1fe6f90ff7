#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A backend that stalls delays only its own commands.
# timeout: 400
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

export NQN TARGET_ADDRESS HOST_ADDRESS

stack ours softhca
roce_pair softhca
must load test_disk
ram_disks 2 1
mapped_disk stacked '0 32768 linear /dev/test_disk 0'
load_target
defer set_test_disk hold=0
must serve /dev/mapper/stacked
must add_namespace 2 /dev/ram0
must add_subsystem other
NQN=other must add_namespace 1 /dev/ram1
must offer 1 other
TAP_PREFIX='under the device mapper: ' check_program neighbours.bin tags

must set_namespace 1 enable=0
must dmsetup remove --noudevsync stacked
must set_namespace 1 device_path=/dev/test_disk enable=1
check_program neighbours.bin
finish
