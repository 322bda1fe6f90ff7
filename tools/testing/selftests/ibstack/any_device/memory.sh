#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Regions, windows, forks and on-demand paging.
# shellcheck source=any_device/lib.sh
. "${0%/*}/lib.sh"

need_verbs
check_program regions.bin "${ENDS[@]}"
finish
