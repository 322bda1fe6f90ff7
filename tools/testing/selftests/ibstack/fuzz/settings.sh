#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Root adds, changes and removes devices, fabrics and targets, from two threads.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"

stack ours softhca
must load ib_nvmet
must load brd rd_nr=1 rd_size=1024
must ip link add veth0 up type veth peer name veth1
must ip address add 10.9.0.1/24 dev veth0
fuzz settings
finish
