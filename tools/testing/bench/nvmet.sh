#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# fio through the distribution's NVMe host to a target that serves null_blk.
# compares: ours distro target baseline
# timeout: 200
# shellcheck source=tools/testing/bench/common.sh
. "${0%/*}/common.sh"

must load null_blk gb=1
if [ "$1" = baseline ]; then
	load_target nvme_loop
	defer disconnect_all
	must add_subsystem
	must add_namespace 1 /dev/nullb0
	must mkdir "$NVMET/ports/1"
	must set_in "$NVMET/ports/1" addr_trtype=loop
	must offer
	must nvme connect -t loop -n "$NQN" -q "$HOST_NQN" -I "$HOST_ID"
	must wait_for has_disk 1
else
	serve_to_host "$1" /dev/nullb0
fi
iops "NVMe-oF 4 KiB reads" read 4k 32
iops "NVMe-oF 4 KiB writes" write 4k 32
iops "NVMe-oF 128 KiB reads" read 128k 8
