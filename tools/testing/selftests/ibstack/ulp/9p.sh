#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# 9P: 9pnet_rdma mounts a folder that diod serves.
# slow: a rare transport
# timeout: 300
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/lib.sh"

EXPORT=/tmp/export

mount_9p() {
	socat "EXEC:9p_relay.bin $TARGET_ADDRESS 5640" TCP:127.0.0.1:564 &
	relay=$!
	wait_for prints LISTEN rdma resource show cm_id &&
		within 60 mount -t 9p "$TARGET_ADDRESS" /tmp/mnt \
			-o "trans=rdma,port=5640,msize=65536,aname=$EXPORT,uname=root"
}

copy_file() {
	head -c $((MIB + 3)) /dev/urandom >random && cp random /tmp/mnt/ &&
		cmp random "$EXPORT"/random && cmp random /tmp/mnt/random
}

use_9p() {
	check "$LINK: it mounts" mount_9p || return
	check "$LINK: a file reaches the server and reads back" by_rdma $((2 * MIB)) copy_file
	check "$LINK: it unmounts" umount /tmp/mnt
	kill "$relay"
}

stack ours softhca
must load 9pnet_rdma
mkdir "$EXPORT" /tmp/mnt
diod --foreground --no-auth --listen 127.0.0.1:564 --export "$EXPORT" &>diod.log &
must wait_for listening 564
defer umount /tmp/mnt

on_fabric use_9p
on_roce use_9p
finish
