# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2120 # many arguments are optional
# Setting up an NVMe target, and the distribution's host to judge it.

NVMET=/sys/kernel/config/nvmet
NQN=nqn.2025-01.test.ibstack:disk
HOST_ID=11111111-2222-4333-8444-555555555555
HOST_NQN=nqn.2014-08.org.nvmexpress:uuid:$HOST_ID
# The name and the key of the host in lib/
export TEST_HOST_NQN=nqn.2025-01.test.ibstack:host
export ZERO_KEY=DHHC-1:00:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACtVQoZ:
TARGET_ADDRESS=10.9.0.1
HOST_ADDRESS=10.9.0.2
TRACING=/sys/kernel/debug/tracing

# set_in DIRECTORY NAME=VALUE...: writes attributes, in order.
set_in() {
	local pair

	for pair in "${@:2}"; do
		echo "${pair#*=}" >"$1/${pair%%=*}" || return
	done
}

# add_subsystem [NQN]: one that any host may use.
add_subsystem() {
	mkdir "$NVMET/subsystems/${1:-$NQN}" &&
		set_in "$NVMET/subsystems/${1:-$NQN}" attr_allow_any_host=1
}

# add_namespace NSID PATH [NAME=VALUE...]: enabled, with a UUID that outlasts a reload.
add_namespace() {
	local dir=$NVMET/subsystems/$NQN/namespaces/$1 uuid

	printf -v uuid '1b57ac00-0000-4000-8000-%012x' "$1"
	mkdir "$dir" && set_in "$dir" device_path="$2" device_uuid="$uuid" "${@:3}" enable=1
}

# set_namespace NSID NAME=VALUE...
set_namespace() {
	set_in "$NVMET/subsystems/$NQN/namespaces/$1" "${@:2}"
}

# allow_host NQN [NAME=VALUE...]: $NQN then admits only such hosts.
allow_host() {
	mkdir "$NVMET/hosts/$1" && set_in "$NVMET/hosts/$1" "${@:2}" &&
		set_in "$NVMET/subsystems/$NQN" attr_allow_any_host=0 &&
		ln -s "$NVMET/hosts/$1" "$NVMET/subsystems/$NQN/allowed_hosts/"
}

# new_key [HASH]: a random one, marked to be transformed by that hash, from 1 to 3.
new_key() {
	# nvme-cli fails silently if the kernel has no random numbers yet. This waits for them.
	head -c 1 /dev/random >/dev/null && nvme gen-dhchap-key --hmac="${1:-0}" --nqn="$HOST_NQN"
}

# add_port ID [NAME=VALUE...]: on $TARGET_ADDRESS unless told.
add_port() {
	mkdir "$NVMET/ports/$1" &&
		set_in "$NVMET/ports/$1" addr_trtype=rdma addr_adrfam=ipv4 \
			addr_traddr="$TARGET_ADDRESS" addr_trsvcid=4420 "${@:2}"
}

# offer [PORT [NQN]] and withdraw [PORT [NQN]]: the link from a port to a subsystem.
offer() {
	ln -s "$NVMET/subsystems/${2:-$NQN}" "$NVMET/ports/${1:-1}/subsystems/"
}

withdraw() {
	rm "$NVMET/ports/${1:-1}/subsystems/${2:-$NQN}"
}

# serve PATH [NAME=VALUE...]: PATH as namespace 1 of $NQN, on port 1.
serve() {
	add_subsystem "$NQN" && add_namespace 1 "$@" && add_port 1 && offer 1
}

# clear_target: removes all that is under $NVMET.
clear_target() (
	shopt -s nullglob
	cd "$NVMET" || exit
	links=(ports/*/subsystems/* subsystems/*/allowed_hosts/*)
	dirs=(ports/*/referrals/* ports/*/ana_groups/[2-9] ports/* subsystems/*/namespaces/*
		subsystems/* hosts/*)
	rm -f "${links[@]}" && { [ ${#dirs[@]} = 0 ] || rmdir "${dirs[@]}"; }
)

# load_target [MODULE [PARAMETER...]]: ib_nvmet unless told; emptied after the test.
load_target() {
	must load "${1:-ib_nvmet}" "${@:2}"
	defer clear_target
}

# load_host: the distribution's nvme-rdma; disconnected after the test.
load_host() {
	must load nvme_rdma
	defer disconnect_all
}

# load_separate_hosts: the same, but each controller has its own disks, as on a host of its own.
load_separate_hosts() {
	must load nvme_core multipath=N
	load_host
}

reset_controller() {
	nvme reset /dev/nvme0
}

# reload_target: unloads ib_nvmet under its host, and serves /dev/nullb0 again.
reload_target() {
	clear_target && rmmod ib_nvmet && load ib_nvmet && serve /dev/nullb0
}

# ram_disks COUNT MIB: /dev/ram0 and on.
ram_disks() {
	must load brd rd_nr="$1" rd_size=$(($2 * 1024))
}

# set_test_disk NAME=VALUE...: has /dev/test_disk hold or fail requests.
set_test_disk() {
	set_in /sys/module/test_disk/parameters "$@"
}

# mapped_disk NAME TABLE: /dev/mapper/NAME. Call it before load_target, so that it goes last.
mapped_disk() {
	must load dm_mod
	must dmsetup create --noudevsync "$1" <<<"$2"
	must dmsetup mknodes "$1"
	defer dmsetup remove --noudevsync "$1"
}

# path_is STATE: the ANA state of the host's first path to its first namespace.
path_is() {
	equal "$1" "$(cat /sys/block/nvme0c0n1/ana_state)"
}

# add_healthy_path DEVICE: through Linux's target, whose tree is $THEIRS. DEVICE stands for
# the disk of our namespace 1, reached another way. The host connects to ours first.
add_healthy_path() {
	must wait_for set_in "$NVMET/subsystems/$NQN" attr_serial=1 attr_model=shared
	NVMET=$THEIRS must add_subsystem
	must set_in "$THEIRS/subsystems/$NQN" attr_serial=1 attr_model=shared attr_cntlid_min=1000
	NVMET=$THEIRS must add_namespace 1 "$1"
	NVMET=$THEIRS must add_port 1 addr_trsvcid=4429
	NVMET=$THEIRS must offer
	must connect
	must connect -s 4429
	must wait_for test -e /sys/block/nvme0c1n1
}

# fabrics discover|connect [OPTION...]: nvme-cli, from $HOST_ADDRESS to $TARGET_ADDRESS.
fabrics() {
	within 60 nvme "$1" -t rdma -a "$TARGET_ADDRESS" -s 4420 -w "$HOST_ADDRESS" \
		-q "$HOST_NQN" -I "$HOST_ID" "${@:2}"
}

# connect [OPTION...]: to $NQN, and waits for namespace 1. A lone controller is nvme0.
connect() {
	fabrics connect -n "$NQN" "$@" && wait_for has_disk 1
}

# connect_host N [OPTION...]: as the host $HOST_NQN-N, which gets /dev/nvmeNn1. Each host
# comes to a port of its own, 4420 + N, or Debian 12's nvme-cli would take it for a duplicate.
connect_host() {
	HOST_NQN=$HOST_NQN-$1 HOST_ID=${HOST_ID%?}$1 fabrics connect -n "$NQN" -s $((4420 + $1)) \
		"${@:2}" && wait_for test -b "/dev/nvme$1n1"
}

# connect_until_refused NQN: a controller that goes once the target refuses its reconnect.
connect_until_refused() {
	local give_up=()

	# Linux 6.1 goes on reconnecting though it is told not to, until this time is up.
	kernel_has nvme_sct || give_up=(--ctrl-loss-tmo=2)
	fabrics connect -n "$1" -c 1 "${give_up[@]}"
}

disconnect_all() {
	local file

	for file in /sys/class/nvme/nvme*/delete_controller; do
		[ ! -e "$file" ] || echo 1 >"$file"
	done
}

# disk NSID: the host's block device for that namespace.
disk() {
	local file nsid

	for file in /sys/block/nvme*/nsid; do
		[[ $file != *nvme*c*n*/nsid ]] && read -r nsid <"$file" && [ "$nsid" = "$1" ] &&
			file=${file%/nsid} && echo "/dev/${file##*/}" && return
	done 2>/dev/null
	return 1
}

has_disk() {
	[ -b "$(disk "$1")" ]
}

# controller_is STATE [NAME]
controller_is() {
	[ "$(<"/sys/class/nvme/${2:-nvme0}/state")" = "$1" ]
}

# target_queues [DEVICE]: how many connections the target has on that HCA.
target_queues() {
	rdma resource show qp link "${1:-roce0}/1" | grep -c 'type RC'
}

target_has_queues() {
	equal "$1" "$(target_queues "${@:2}")"
}

# verified_io PATH [FIO-OPTION...]: random writes that fio reads back and checks.
# With an empty PATH, each job names its own.
verified_io() {
	within 120 fio ${1:+"--filename=$1"} --direct=1 --ioengine=libaio --rw=randwrite \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --thread --stonewall \
		--output=/dev/null "${@:2}"
}

# writer.bin counts, in a file, the times that all its threads have made progress.
writes_beyond() {
	local now

	read -r now <progress && ((now > $1))
}

writes_go_on() {
	local before

	read -r before <progress && wait_for 90 writes_beyond $((before + 1))
}

# every_size PATH: verified I/O from 512 bytes to 1 MiB, in the capsule and out of it. Sizes
# that are not whole pages go up to $LARGEST_ODD_SIZE, which is 256k unless set.
every_size() {
	verified_io "$1" --iodepth=8 \
		--name=512 --bs=512 --size=32k \
		--name=small --bsrange=512-8k --size=256k \
		--name=mixed --bsrange="512-${LARGEST_ODD_SIZE:-256k}" --size=1m \
		--name=1m --bs=1m --size=2m
}

make_file_system() {
	load ext4 && mkdir -p "$2" &&
		mkfs.ext4 -qF -E lazy_itable_init=1,lazy_journal_init=1 "$1" &&
		mount -o noinit_itable "$1" "$2" && defer umount "$2"
}

# use_disk WHERE: what a user does with a served disk, as checks. It leaves the file
# "random" on the disk's file system, and a copy of it here.
use_disk() {
	check "$1: discover lists the subsystem" prints "subnqn: +$NQN" fabrics discover
	check "$1: connect" connect || return
	check "$1: mkfs.ext4 and mount" make_file_system "$(disk 1)" /tmp/mnt
	check "$1: fio verifies 512 bytes to 1 MiB" every_size /tmp/mnt/fio
	head -c 300000 /dev/urandom >random
	check "$1: a file is written, and unmounted" eval 'cp random /tmp/mnt && umount /tmp/mnt'
	check "$1: disconnect" prints 'disconnected 1 ' nvme disconnect -n "$NQN"
}

# holds_file DEVICE: the file system that use_disk made is sound, and has its file.
holds_file() {
	e2fsck -fn "$1" && debugfs -R 'cat random' "$1" | cmp - random
}

# trace EVENT: records one of ib_nvmet's tracepoints from now on, for traced.
trace() {
	: >$TRACING/trace
	echo 1 >"$TRACING/events/ib_nvmet/$1/enable"
}

# traced REGEX
traced() {
	grep -m1 -E -- "$1" $TRACING/trace
}
