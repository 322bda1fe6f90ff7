#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Bandwidth, rate and latency between two programs on one RoCE device.
# compares: ours distro core driver
# shellcheck disable=SC2016 # the fields are awk's
# shellcheck source=tools/testing/bench/common.sh
. "${0%/*}/common.sh"

one_guest "$1"
find_gids
perftest_result "64 KiB writes" MB/s '$4' ib_write_bw -s 65536 -D 4 -N
perftest_result "64 KiB writes, 16 QPs" MB/s '$4' ib_write_bw -s 65536 -D 4 -q 16 -t 32 -N
perftest_result "64 KiB reads" MB/s '$4' ib_read_bw -s 65536 -D 4 -N
perftest_result "64-byte writes" /s '$5 * 1e6' ib_write_bw -s 64 -D 4 -N
perftest_result "64-byte send latency" us '$5' ib_send_lat -s 64 -n 10000
[ "$DRIVER" != softhca ] || echo 0 >/sys/module/softhca/parameters/direct
perftest_result "64 KiB writes, as packets" MB/s '$4' ib_write_bw -s 65536 -D 4 -N
