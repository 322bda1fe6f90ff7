#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# rdma-core's Python suite on an Ethernet card, with raw packets and flows, on both cores.
# machine: connectx-roce
# slow: it runs the suite twice
# timeout: 900
# takes: 180
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"
. "$SELFTESTS/connectx/suite_lib.sh"

compare_suites 25
finish
