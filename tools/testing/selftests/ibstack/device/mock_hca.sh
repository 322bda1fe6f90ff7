#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What a card's driver sees of the core, and what users see of its HCA, with a mock.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/device/lib.sh"

HCA=/sys/class/infiniband/hca0
SUITES=/sys/kernel/debug/device_test

stack ours device_test
must ip_do "link add spare0 type veth peer name spare1" "address add 10.8.0.1/24 dev spare0"
# The kernel holds a new netdev until it has reported its link, and the suites count references.
must ip link show spare0
for suite in lifecycle caches ports objects drivers netlink; do
	check_program cat $SUITES/$suite
done
check "a driver's messages have their levels and name the device" \
	equal 8 "$(dmesg --raw | grep -cE '^<([0-7])>.* ported: says \1$')"
check "a driver's file can be for some ports only" not test -e $HCA/ports/1/number
check_program subdevice.bin

while read -r file text; do
	check "$file" reads "$HCA/$file" "$text"
done <<-END
	node_type 1: CA
	node_guid 0011:2233:4455:6677
	sys_image_guid 0011:2233:4455:6600
	fw_ver 1.2.3
	ports/1/state 2: INIT
	ports/1/phys_state 5: LinkUp
	ports/1/link_layer InfiniBand
	ports/1/lid 0x1c
	ports/1/lid_mask_count 2
	ports/1/sm_lid 0xa
	ports/1/sm_sl 3
	ports/1/cap_mask 0x00010002
	ports/1/rate 56 Gb/sec (4X FDR)
	ports/3/rate 2.5 Gb/sec (1X SDR)
	ports/1/gids/0 fe80:0000:0000:0012:0011:2233:4455:6677
	ports/1/gids/1 0000:0000:0000:0000:0000:0000:0000:0000
	ports/1/gid_attrs/types/0 IB/RoCE v1
	ports/1/pkeys/2 0x8001
	ports/2/number hca0 2
	ports/1/counters/symbol_error 258
	ports/3/counters/link_downed 3
	ports/1/counters/local_link_integrity_errors 5
	ports/1/counters/excessive_buffer_overrun_errors 10
	ports/1/counters/port_xmit_wait 7
	ports/1/counters/multicast_rcv_packets 9
	ports/1/counters/port_xmit_data 1099511627776
	ports/2/counters/port_xmit_data 1099511627776
	ports/3/counters/port_xmit_data 4000000000
END
check "counters that the agent lacks have no file" \
	not test -e $HCA/ports/2/counters/unicast_rcv_packets
check "rdma link shows an InfiniBand port" prints \
	'subnet_prefix fe80:0000:0000:0012 lid 28 sm_lid 10 lmc 2 state INIT' rdma link show hca0/1
check "a driver's HCA cannot be deleted" fails_with 'not made by' rdma link delete hca0

check "moderation, which the mock lacks, cannot be switched on" fails_with 'no adaptive' \
	rdma dev set hca0 adaptive-moderation on

read_twice() {
	local first second

	echo "$1" >"$HCA/hw_counters/lifespan"
	read -r first <"$HCA/hw_counters/reads"
	read -r second <"$HCA/hw_counters/reads"
	equal "$2" $((second - first))
}
check "with no lifespan, each read of a counter asks the driver" read_twice 0 1
check "within the lifespan, none does" read_twice 10000 0
check "a longer one is refused" not eval "echo 10001 >$HCA/hw_counters/lifespan"
check "an optional counter is off at first" not prints costly rdma statistic show link hca0/1
must rdma statistic set link hca0/1 optional-counters costly
check "it can be switched on" prints 'costly 41' rdma statistic show link hca0/1
must rdma statistic unset link hca0/1 optional-counters
check "and off" not prints costly rdma statistic show link hca0/1

hardware_has() {
	reads "$SUITES/hardware_gids" "$(printf '%s\n' "$@")"
}
DEFAULTS=('0 fe80::ff:fe00:1 v1 vlan ffff' '1 fe80::ff:fe00:1 v2 vlan ffff')
must ip_do "link add wire0 address 02:00:00:00:00:01 type veth peer name wire1" \
	"address add 10.9.0.1/24 dev wire0" "link add link wire0 name vlan7 type vlan id 7" \
	"link add link vlan7 name over7 type macvlan" "address add 10.7.0.1/24 dev over7"
FIRST=('2 ::ffff:10.9.0.1 v1 vlan ffff' '3 ::ffff:10.9.0.1 v2 vlan ffff')
check "the hardware gets both types of each GID, with the VLAN below" wait_for hardware_has \
	"${DEFAULTS[@]}" "${FIRST[@]}" '4 ::ffff:10.7.0.1 v1 vlan 7' '5 ::ffff:10.7.0.1 v2 vlan 7'
must ip_do "address add 10.6.0.1/24 dev wire0" "address add 10.5.0.1/24 dev wire0"
check "a full table is reported" logged 'no GID for ::ffff:10.5.0.1 of wire0: -(ENOSPC|28)'
must ip link delete vlan7
check "the address that was left out takes the room that is made" hardware_has \
	"${DEFAULTS[@]}" "${FIRST[@]}" \
	'4 ::ffff:10.5.0.1 v1 vlan ffff' '5 ::ffff:10.5.0.1 v2 vlan ffff' \
	'6 ::ffff:10.6.0.1 v1 vlan ffff' '7 ::ffff:10.6.0.1 v2 vlan ffff'
must ip link set wire0 address 02:00:00:00:00:09
check "mlx5: after a change of MAC, the hardware has the new one for every GID" \
	equal '8 02:00:00:00:00:09' "$(cut -d' ' -f2 $SUITES/hardware_macs | uniq -c | xargs)"
check "the netdev can go before the HCA" within 10 ip link delete wire0
check "and takes its GIDs along" hardware_has
finish
