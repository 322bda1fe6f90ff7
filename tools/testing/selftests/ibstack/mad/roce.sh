#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# QP1 on RoCE: transactions, RMPP, shared Reports and the umad device.
# timeout: 150
. "${0%/*}/../lib.sh"
. "$SELFTESTS/mad/lib.sh"

stack ours softhca
roce_pair softhca
a=$(roce_end roce0 10.9.0.1)
b=$(roce_end roce1 10.9.0.2)

check_program reports.bin "$a" "$b"
check "the log says who holds the method" logged \
	'roce1: Method 6 already in use: class 0x03 version 2 on port 1 is held by reports.bin\['
check_program transactions.bin "$a" "$b"
check_program versions.bin "$a" "$b"
check_program rmpp_wire.bin "$a" "$b"

must start_echo "$b"
check "debugfs lists the server" has_agent \
	'^roce1 port=1 qp=1 .* class=0x31 version=1 oui=0x123456 methods=1 .* owner=rmpp_echo'
TAP_PREFIX="RMPP: " check_program rmpp_echo.bin ask "$a" "$b" 0 1 215 216 217 14040 14041 100000
must spoil_link 5 2 95 1 veth0 veth1
TAP_PREFIX="RMPP under loss: " check_program rmpp_echo.bin ask "$a" "$b" 2 3000 40000
check "the link did lose packets" prints 'dropped [1-9]' tc -s qdisc show
must tc qdisc del dev veth0 root
must tc qdisc del dev veth1 root

class=/sys/class/infiniband_mad
check "sysfs describes the nodes" equal "5 roce1 1 roce1 1" \
	"$(cat $class/abi_version $class/{umad,issm}1/{ibdev,port} | xargs)"
index=$(rdma dev show roce1)
check "netlink names them" equal "umad1 abi 5 issm1 abi 5" \
	"$(chardev.bin "${index%%:*}" 1 umad) $(chardev.bin "${index%%:*}" 1 issm)"
check_program umad_abi.bin "$(gid_index roce0 10.9.0.1)" "rdma link delete roce1"
check "the nodes went with their device" not ls /dev/infiniband/umad1 $class/issm1
finish
