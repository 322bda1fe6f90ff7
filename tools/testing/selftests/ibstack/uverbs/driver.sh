#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What hardware drivers ask of uverbs: methods of their own, a data path by command,
# events, and mappings of device memory. The distribution's core judges the first two.
. "${0%/*}/../lib.sh"

class=/sys/class/infiniband_verbs

if with_baselines; then
	# The module's dependencies name our core, so on theirs it is loaded by hand.
	stack distro
	must insmod "$OUR_MODULES/test_uverbs.ko"
	# Newer kernels can no longer read a program's path record.
	settings=()
	grep -qw ib_copy_path_rec_from_user /proc/kallsyms || settings=(NO_MARSHALLING=1)
	TAP_PREFIX='their core: ' check_program env "${settings[@]}" driver_methods.bin
	TAP_PREFIX='their core: ' check_program data_path.bin
	must wait_for unload_modules
fi

stack ours test_uverbs
check "the class has the ABI's version" equal 6 "$(<$class/abi_version)"
check "the device has its driver's" equal 7 "$(<$class/uverbs0/abi_version)"
check "its node has the assigned number, and is for everybody" \
	equal '231:192 666' "$(stat -c '%Hr:%Lr %a' /dev/infiniband/uverbs0)"
check_program driver_methods.bin
check_program data_path.bin write
TAP_PREFIX='wrapped: ' check_program data_path.bin wrapped
check_program events.bin
check_program mappings.bin
check "the node goes with the device" test ! -e /dev/infiniband/uverbs0

must load test_uverbs like_hfi1=1
TAP_PREFIX='hfi1: ' check_program data_path.bin

must rmmod test_uverbs
must load test_uverbs no_post_send=1
check_program data_path.bin no_post_send
finish
