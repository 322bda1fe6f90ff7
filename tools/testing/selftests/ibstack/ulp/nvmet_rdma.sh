#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Linux's own NVMe target, nvmet-rdma, serves a disk to nvme-rdma. On RoCE it does so
# from shared receive queues.
# slow: it starts several programs twice over, once for each link
# timeout: 300
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/lib.sh"

use_nvme() {
	must serve /dev/ram0
	check "$LINK: discover lists the subsystem" prints "subnqn: +$NQN" fabrics discover
	check "$LINK: it connects" connect || return
	check_disk "$(disk 1)"
	check "$LINK: the controller is reset" within 60 nvme reset /dev/nvme0
	check "$LINK: the disk reads back whole" by_rdma "$MIB" holds random "$(disk 1)"
	check_removal
	must disconnect_all
	must clear_target
}

stack ours softhca
ram_disks 1 16
load_target nvmet_rdma
load_host

on_fabric use_nvme
must rmmod nvmet_rdma
must load nvmet_rdma use_srq=1 srq_size=256
on_roce use_nvme
finish
