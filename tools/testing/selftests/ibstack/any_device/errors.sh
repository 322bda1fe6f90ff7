#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Bad keys, lengths and states, and a peer that is silent or not ready.
# shellcheck source=any_device/lib.sh
. "${0%/*}/lib.sh"

need_verbs
check_program failures.bin "${ENDS[@]}"
finish
