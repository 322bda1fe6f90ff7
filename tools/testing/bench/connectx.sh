#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The instructions that the guest runs under the stock mlx5 drivers, on modelled cards.
# compares: ours distro
# machine: connectx counting
# timeout: 400
. "$SELFTESTS/lib.sh"
. "$SELFTESTS/connectx/lib.sh"

cards_on "$1"
must card_cost.bin 10.9.0.2 10.9.0.1
