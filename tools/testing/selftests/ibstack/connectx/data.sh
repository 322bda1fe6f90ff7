#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The stock mlx5 drivers move verified data on our core, for programs and for NVMe.
# machine: connectx
# takes: 25
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"

cards_on ours
check "ibv_rc_pingpong, with events" over_cable 160000 pingpong rc -n 20 -e
check "ibv_ud_pingpong" over_cable 20000 pingpong ud -n 20
check "ibv_rc_pingpong on demand" over_cable 160000 pingpong rc -n 20 -o
serve_disk
check "nvme-rdma verifies its data on ib_nvmet" disk_is_sound
check "all unloads, and the model has no complaint" cards_down
finish
