#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Debian's programs, IPoIB and NVMe across the cable, and the errors that a card gives.
# machine: connectx
# slow: it runs many programs on each core
# timeout: 900
# takes: 120
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"

verbs_programs() {
	local kind verb

	for kind in rc uc ud srq; do
		check "ibv_${kind}_pingpong" over_cable 20000 pingpong "$kind" -n 20 -e
	done
	check "ibv_xsrq_pingpong" over_cable 100000 xsrq_pingpong
	for verb in send write read; do
		check "ib_${verb}_bw" over_cable 1300000 perftest "ib_${verb}_bw" -n 20
	done
	check "ib_atomic_bw" over_cable 1000 perftest ib_atomic_bw -n 20
	check "ib_write_lat, inline" over_cable 1000 perftest ib_write_lat -n 20 -s 64 -I 64
}

over_a_bad_cable() {
	must model lose 0 40
	must model lose 1 40
	check "NVMe, with one frame in 40 lost" disk_is_sound
	must model lose 0 0
	must model lose 1 0
	check "the requester has sent again" test "$(hw_counter mlx5_0 packet_seq_err)" -gt 0
}

hw_counter() {
	cat "/sys/class/infiniband/$1/ports/1/hw_counters/$2"
}

everything() {
	verbs_programs
	check_program card_strictness.bin mlx5_0 0 mlx5_1 0
	check_program card_devx.bin mlx5_0 0 mlx5_1 0
	serve_disk
	check "nvme-rdma verifies its data on ib_nvmet" disk_is_sound
	over_a_bad_cable
	disconnect_all
	clear_target

	cards_apart
	check "IPoIB: ping" over_cable 20000 pings 10.9.0.1 2000
	check "IPoIB: TCP" over_cable 1000000 tcp_carries_file
	check_cm_programs over_cable 1000
}

head -c 1000000 /dev/urandom >original
on_each_core everything
finish
