#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Every operation moves the right bytes, alone and in a stream of others.
# shellcheck source=any_device/lib.sh
. "${0%/*}/lib.sh"

need_verbs
check_program operations.bin "${ENDS[@]}"
check_program stream.bin "${ENDS[@]}" 10
finish
