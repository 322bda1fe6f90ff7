#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Through the cards, NVMe hosts authenticate, and one fences the other.
# machine: connectx
# takes: 30
# slow: it repeats parts of nvmet/auth and nvmet/reservations on a card
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"

can_write() {
	dd if=block of="$1" bs=64k oflag=direct conv=nocreat
}

cards_on ours
ram_disks 1 8
load_target
load_separate_hosts
must serve /dev/ram0 resv_enable=1
must add_port 2 addr_trsvcid=4421
must offer 2
must head -c 64k /dev/urandom >block
for host in 0 1; do
	key=$(new_key 1) ctrl_key=$(new_key 3)
	must allow_host "$HOST_NQN-$host" dhchap_key="$key" dhchap_ctrl_key="$ctrl_key" \
		dhchap_dhgroup=ffdhe2048
	check "host $host is refused with a wrong secret" not connect_host $host -S "$(new_key)"
	check "it authenticates mutually" over_cable 8000 \
		connect_host $host -S "$key" -C "$ctrl_key"
	check "and registers" nvme resv-register /dev/nvme${host}n1 --nrkey=$((host + 1))
done
check "one reserves the disk" nvme resv-acquire /dev/nvme0n1 --crkey=1 --rtype=1
check "and it alone writes" eval 'can_write /dev/nvme0n1 && not can_write /dev/nvme1n1'
check "the other preempts it" \
	nvme resv-acquire /dev/nvme1n1 --crkey=2 --prkey=1 --racqa=2 --rtype=1
check "and then it alone writes" eval 'can_write /dev/nvme1n1 && not can_write /dev/nvme0n1'
check "Compare finds the data" over_cable 65536 nvme compare /dev/nvme0n1 -c 127 -z 65536 -d block
check "all unloads, and the model has no complaint" cards_down
finish
