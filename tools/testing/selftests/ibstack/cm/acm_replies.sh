#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Path queries with a stand-in for ibacm that answers well, late, badly or without the right to.
# slow: it rests on the distribution's core, and waits for time-outs
# timeout: 400
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"

stack distro softhca
fabric_up pair
start_sm
TAP_PREFIX="the distribution's core: " check_program acm_daemon.bin replies
must acm_daemon.bin request >distro.request
must fabric_down
must wait_for unload_modules

stack ours softhca
fabric_up pair
start_sm
check_program acm_daemon.bin replies
must acm_daemon.bin request >ours.request
check "both cores send the same request" diff distro.request ours.request
check_program acm_daemon.bin misuse
stop_sm
check_program acm_daemon.bin removal 'ibfabric down'
finish
