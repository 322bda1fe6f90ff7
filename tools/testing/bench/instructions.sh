#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The instructions that the guest runs for each operation, at both ends together.
# compares: ours distro core driver
# machine: counting
# shellcheck source=tools/testing/bench/common.sh
. "${0%/*}/common.sh"

one_guest "$1"
cost work
unset RDMAV_DRIVERS
cost small
