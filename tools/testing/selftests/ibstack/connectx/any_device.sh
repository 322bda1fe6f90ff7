#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The tests for a real card pass on modelled ones.
# machine: connectx
# slow: it repeats harness/any_device_roce on a card
# timeout: 400
# takes: 50
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"
. "$SELFTESTS/harness/any_device_lib.sh"

cards_on ours
check_group mlx5_1 mlx5_0
check "its data crossed the cable" test "$(card_sent 1)" -gt 3000000
check "all unloads, and the model has no complaint" cards_down
finish
