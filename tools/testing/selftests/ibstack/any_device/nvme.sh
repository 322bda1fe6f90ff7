#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Linux's NVMe host writes and reads a file of ours, which the NVMe target serves to it alone.
# shellcheck source=any_device/lib.sh
. "${0%/*}/lib.sh"

NVMET=/sys/kernel/config/nvmet
SIZE_MIB=16
UUID=$(</proc/sys/kernel/random/uuid)
NQN=nqn.2025-01.test.ibstack:$UUID
HOST_ID=$(</proc/sys/kernel/random/uuid)
HOST_NQN=nqn.2014-08.org.nvmexpress:uuid:$HOST_ID
SUBSYSTEM=$NVMET/subsystems/$NQN

# Linux's target and ours share a folder in configfs, so one that is loaded is the one to use.
need_target() {
	if [ -d /sys/module/nvmet ] || ! need_module ib_nvmet; then
		need_module nvmet_rdma && diag "the target is Linux's"
	fi
}

make_folder() {
	mkdir "$1" && defer rmdir "$1"
}

make_link() {
	ln -s "$1" "$2/" && defer rm "$2/${1##*/}"
}

# put FILE VALUE
put() {
	echo "$2" >"$1"
}

make_subsystem() {
	local namespace=$SUBSYSTEM/namespaces/1

	must truncate -s ${SIZE_MIB}M backing
	must make_folder "$NVMET/hosts/$HOST_NQN"
	must make_folder "$SUBSYSTEM"
	must make_link "$NVMET/hosts/$HOST_NQN" "$SUBSYSTEM/allowed_hosts"
	must make_folder "$namespace"
	must put "$namespace/device_path" "$PWD/backing"
	must put "$namespace/device_uuid" "$UUID"
	must put "$namespace/buffered_io" 1
	must put "$namespace/enable" 1
}

# Sets SERVICE. The first ID and the first RDMA port that are free are taken.
make_port() {
	local id=1000 port family=ipv4

	while [ -e "$NVMET/ports/$id" ]; do
		id=$((id + 1))
	done
	port=$NVMET/ports/$id
	[[ ${ADDRESS[1]} != *:* ]] || family=ipv6
	must make_folder "$port"
	must put "$port/addr_trtype" rdma
	must put "$port/addr_adrfam" "$family"
	must put "$port/addr_traddr" "${ADDRESS[1]}"
	for SERVICE in {29420..29429}; do
		put "$port/addr_trsvcid" "$SERVICE" &&
			make_link "$SUBSYSTEM" "$port/subsystems" && return
	done
}

connect() {
	local options=transport=rdma,nqn=$NQN,hostnqn=$HOST_NQN,hostid=$HOST_ID,nr_io_queues=2

	defer disconnect
	options+=,traddr=${ADDRESS[1]},trsvcid=$SERVICE,host_traddr=${ADDRESS[0]}
	put /dev/nvme-fabrics "$options"
}

disconnect() {
	local file

	for file in /sys/class/nvme/*/subsysnqn; do
		[ "$(<"$file")" != "$NQN" ] || put "${file%/*}/delete_controller" 1 || return
	done
}

# Sets DISK: the one with the UUID that we made up. A path of a multipath disk has no node.
find_disk() {
	local file

	for file in /sys/block/nvme*/uuid; do
		DISK=/dev/$(basename "${file%/uuid}")
		[ "$(<"$file")" = "$UUID" ] && [ -b "$DISK" ] && return
	done
	return 1
}

# round_trip BLOCK_SIZE COUNT
round_trip() {
	head -c $(($1 * $2)) /dev/urandom >written &&
		dd if=written of="$DISK" bs="$1" oflag=direct conv=fsync,nocreat &&
		cmp -n $(($1 * $2)) written backing &&
		dd if="$DISK" of=read bs="$1" count="$2" iflag=direct && cmp written read
}

need_addresses
need_module nvme_rdma || skip_all "this kernel has no nvme-rdma"
need_target || skip_all "this kernel has no NVMe target for RDMA"
[ -d $NVMET ] || skip_all "configfs is not mounted"
make_subsystem
check "the target listens on the server's address" make_port || finish
check "the host connects" connect || finish
check "it finds the disk" wait_for find_disk || finish
check "4 KiB at a time, in the command's capsule" round_trip 4096 64
check "68 KiB at a time" round_trip 69632 16
check "1 MiB at a time" round_trip 1048576 4
check "it disconnects" disconnect
check "and the disk goes" wait_for not find_disk
finish
