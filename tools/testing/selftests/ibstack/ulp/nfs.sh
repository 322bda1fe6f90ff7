#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# NFS versions 3 and 4.0 over rpcrdma, which is both the client's transport and the server's.
# With later versions its server leaks a back channel, which the runner would report.
# slow: it starts several programs twice over, once for each link
# timeout: 400
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/lib.sh"

EXPORT=/tmp/export
NFSD=/proc/fs/nfsd
VERSIONS=(3 4.0)

start_server() {
	id _rpc || { useradd --system _rpc && defer userdel _rpc; } || return
	mkdir -p /run/rpcbind "$EXPORT" /tmp/mnt
	touch /var/lib/nfs/etab
	mount -t nfsd none "$NFSD" && defer umount "$NFSD" &&
		mount -t tmpfs none "$EXPORT" && defer umount "$EXPORT" || return
	defer stop_server
	rpcbind && wait_for listening 111 &&
		exportfs -i -o rw,fsid=0 "$HOST_ADDRESS:$EXPORT" &&
		rpc.mountd --port 20048 && wait_for listening 20048 &&
		rpc.nfsd -V 4.0 --rdma=20049 --grace-time=10 4
}

stop_server() {
	rpc.nfsd 0
	exportfs -ua
	exportfs -f
}

# mount_nfs VERSION TRANSPORT
mount_nfs() {
	local path=/ options=vers=$1,proto=$2

	[ "$1" != 3 ] || path=$EXPORT options+=,nolock,mountproto=tcp
	[ "$2" != rdma ] || options+=,port=20049
	within 60 mount.nfs "$TARGET_ADDRESS:$path" /tmp/mnt -o "$options"
}

# The length is odd, so XDR pads it.
copy_file() {
	head -c $((MIB + 3)) /dev/urandom >random && cp random /tmp/mnt/ &&
		cmp random "$EXPORT"/random && holds random /tmp/mnt/random
}

# So long a reply comes back by RDMA, too.
list_directory() {
	mkdir "$EXPORT"/many && touch "$EXPORT"/many/a-file-with-rather-a-long-name-{1..300} &&
		equal "$(ls "$EXPORT"/many)" "$(ls /tmp/mnt/many)"
}

use_nfs() {
	local version

	for version in "${VERSIONS[@]}"; do
		rm -rf "${EXPORT:?}"/*
		check "$LINK: version $version mounts" mount_nfs "$version" rdma || return
		check "$LINK: a long directory is listed" by_rdma 15000 list_directory
		check "$LINK: a file reaches the server and reads back" \
			by_rdma $((2 * MIB)) copy_file
		check "$LINK: fio verifies 512 bytes to 1 MiB" \
			by_rdma $((6 * MIB)) every_size /tmp/mnt/fio
		check "$LINK: it unmounts" umount /tmp/mnt
	done

	must mount_nfs 3 tcp
	check "$LINK: the same over TCP does not count as RDMA" \
		fails_with 'RDMA moved' by_rdma "$MIB" copy_file
	must umount /tmp/mnt

	must mount_nfs 3 rdma
	check_removal
	must umount -cfil /tmp/mnt
}

stack ours softhca
must modprobe -a nfsd nfsv3 nfsv4 rpcrdma
check "the server starts" start_server || finish
defer umount -cfi /tmp/mnt
check "it keeps the checks of the client's port and of root" \
	prints ',secure,root_squash' exportfs -v

on_fabric use_nfs
on_roce use_nfs
finish
