#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# sysfs, the order of GIDs and rdma(8) look as they do on the distribution's stack.
# slow: it rests on the distribution's core
. "${0%/*}/../lib.sh"
. "$SELFTESTS/device/lib.sh"

list_files() {
	find . -name '[0-9][0-9]*' -o -printf '%p %m\n' | sort
}

# The distribution's core lists no GIDs or P_Keys for the mock, so mock_hca.sh checks those.
describe_mock() (
	cd -P $CLASS/hca0 || exit
	list_files | grep -vE '/(gids|pkeys|gid_attrs)'
	grep -s '' ./* ports/?/* ports/?/counters/*
	rdma -d dev show hca0
	rdma -d link show hca0
)

describe() {
	stack "$1" rdma_rxe
	must ip_do "link add veth0 index 50 address 02:00:00:00:00:01 type veth peer name veth1" \
		"link set veth0 up" "link set veth1 up" "address add fd09::1/64 dev veth0 nodad" \
		"address add 10.9.0.1/24 dev veth0" \
		"link add link veth0 name vlan5 type vlan id 5" "address add 10.5.0.1/24 dev vlan5"
	must rdma link add roce0 type rxe netdev veth0
	must wait_for roce_ready roce0 1
	echo -n "a description" >$CLASS/roce0/node_desc

	(
		cd -P $CLASS/roce0 || exit
		pwd
		list_files
		grep -s '' ./* ports/1/* ports/1/{pkeys,hw_counters}/* \
			ports/1/{gids,gid_attrs/*}/{[0-4],1023}
	) >"$1.sysfs"
	printf '%s\n' dev link system "statistic show" "statistic mode" "statistic qp mode" \
		"statistic qp show" | while read -r command; do
		# shellcheck disable=SC2086 # several words
		rdma -d $command
	done >"$1.rdma" 2>&1
	ibv_devinfo -v >"$1.devinfo"
	must load device_test
	describe_mock >"$1.mock" 2>&1

	[ "$1" = ours ] || TAP_PREFIX="Linux's core: " \
		check_program env ONE_SUB_DEVICE=1 subdevice.bin

	must rdma link delete roce0
	must ip link delete veth0
	must wait_for unload_modules
}

describe distro
describe ours
check "the distribution's stack gave something to compare with" \
	grep -q 'gid_attrs/ndevs/3:vlan5' distro.sysfs
check "sysfs has the same files, modes and contents" diff distro.sysfs ours.sysfs
check "rdma prints the same" diff distro.rdma ours.rdma
check "ibv_devinfo prints the same" diff distro.devinfo ours.devinfo
check "an HCA with InfiniBand ports and counters looks the same" \
	eval "grep -q port_xmit_data ours.mock && diff distro.mock ours.mock"
finish
