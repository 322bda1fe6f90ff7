#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The helpers that need no device, whose expected values Linux's own core confirms;
# and a mock driver for iWARP, T10-PI and failing calls.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/verbs/lib.sh"

must load verbs_test
suite helpers full_mr mock
must unload_modules

must modprobe ib_uverbs
must load verbs_test
TAP_PREFIX="Linux's core: " suite helpers
finish
