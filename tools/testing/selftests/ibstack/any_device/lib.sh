# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What each test of this group sources. They run on working hosts, so they change nothing
# that they find, and undo what they make. Documentation/real-cards.md describes them.
#
# $DEVICES names one or two ports, as DEVICE or DEVICE/PORT. Element 0 of the arrays below
# is the client and element 1 the server, which is the same port if one is named.

HERE=$(realpath "${BASH_SOURCE[0]%/*}")
SELFTESTS=${HERE%/*}
PATH=$HERE:$PATH:/usr/sbin:/sbin
variables_before_test=$(compgen -v)
. "$SELFTESTS/harness/tap.sh"
. "$SELFTESTS/harness/process.sh"
. "$SELFTESTS/harness/stack.sh"

PORT=()		# as DEVICE/PORT
SYSFS=()	# its folder
GID_INDEX=()
NETDEV=()	# empty if it has none with an address
ADDRESS=()

# need_module NAME: loads it for this test, unless it is there. It fails if there is none.
need_module() {
	local steps verb file name

	[ ! -d "/sys/module/$1" ] || return 0
	steps=$(modprobe -q --show-depends "$1") || return
	# Each is listed after what it depends on, and so removed before.
	while read -r verb file _; do
		name=${file##*/} name=${name%.ko*} name=${name//-/_}
		[[ $verb != insmod || -d /sys/module/$name ]] || defer remove_module "$name"
	done <<<"$steps"
	modprobe "$1"
}

# A module may be in use for a moment after its last user has gone.
remove_module() {
	[ ! -d "/sys/module/$1" ] || wait_for 10 rmmod "$1"
}

is_roce() {
	[ "$(<"${SYSFS[$1]}/link_layer")" = Ethernet ] && ! is_iwarp "$1"
}

is_iwarp() {
	[[ $(<"${SYSFS[$1]}/../../node_type") == *RNIC ]]
}

# address_of NETDEV: its first IPv4 address, or else its first global IPv6 one.
address_of() {
	ip -o address show dev "$1" up scope global | awk '{ sub("/.*", "", $4); print $4; exit }' |
		grep .
}

# find_roce_address END: the RoCEv2 GID of one of the port's IP addresses.
find_roce_address() {
	local file netdev address

	for file in "${SYSFS[$1]}"/gid_attrs/ndevs/*; do
		read -r netdev 2>/dev/null <"$file" || continue
		address=$(address_of "$netdev") || continue
		GID_INDEX[$1]=$(gid_index "${PORT[$1]}" "$address") || continue
		NETDEV[$1]=$netdev ADDRESS[$1]=$address
		return
	done
	bail "${PORT[$1]} has no RoCEv2 GID: give its network interface an IP address"
}

# find_ipoib_address END: the hardware address of an IPoIB interface ends with its port's GID.
find_ipoib_address() {
	local gid folder hardware

	gid=$(<"${SYSFS[$1]}/gids/0")
	for folder in /sys/class/net/*/; do
		hardware=$(<"$folder/address")
		[[ ${hardware//:/} == *"${gid//:/}" ]] || continue
		NETDEV[$1]=$(basename "$folder")
		ADDRESS[$1]=$(address_of "${NETDEV[$1]}") && return
	done
	NETDEV[$1]=''
}

find_iwarp_address() {
	NETDEV[$1]=$(rdma link show "${PORT[$1]}" | sed -n 's/.* netdev \([^ ]*\).*/\1/p')
	ADDRESS[$1]=$(address_of "${NETDEV[$1]}") || NETDEV[$1]=''
}

# find_port END DEVICE[/PORT]
find_port() {
	local device=${2%%/*} number=1 known=(/sys/class/infiniband/*)

	[[ $2 != */* ]] || number=${2#*/}
	PORT[$1]=$device/$number SYSFS[$1]=/sys/class/infiniband/$device/ports/$number
	[[ $number =~ ^[0-9]+$ && -d ${SYSFS[$1]} ]] ||
		bail "there is no RDMA port '$2'; the devices are: ${known[*]##*/}"
	[[ $(<"${SYSFS[$1]}/state") == *ACTIVE ]] ||
		bail "${PORT[$1]} is not active: has it a cable, and on InfiniBand an SM?"
	GID_INDEX[$1]=0
	if is_iwarp "$1"; then
		find_iwarp_address "$1"
	elif is_roce "$1"; then
		find_roce_address "$1"
	else
		find_ipoib_address "$1"
	fi
}

# Left as Linux has them, two interfaces of one host ignore each other's ARP requests.
addresses_meet() {
	local netdev conf=/proc/sys/net/ipv4/conf

	[[ ${NETDEV[0]} != "${NETDEV[1]}" && ${ADDRESS[0]} != *:* ]] || return 0
	for netdev in "${NETDEV[@]}"; do
		grep -qx 1 "$conf"/{all,"$netdev"}/accept_local &&
			grep -qx '[12]' "$conf"/{all,"$netdev"}/arp_ignore || return
	done
}

NO_MEETING='two ports of one host need accept_local=1 and arp_ignore=1 on their interfaces'

need_addresses() {
	[[ ${NETDEV[0]} && ${NETDEV[1]} ]] || skip_all "a port has no interface with an IP address"
	addresses_meet || skip_all "$NO_MEETING"
}

# For a test that joins its QPs without the CM. Sets ENDS, the arguments of its programs.
need_verbs() {
	! is_iwarp 0 || skip_all "iWARP joins QPs only through the CM"
	must need_module ib_uverbs
	# shellcheck disable=SC2034 # for the tests
	ENDS=("${PORT[0]}" "${GID_INDEX[0]}" "${PORT[1]}" "${GID_INDEX[1]}")
}

read -ra names <<<"${DEVICES//,/ }"
[ ${#names[@]} != 0 ] || skip_all "set DEVICES to the names of one or two RDMA devices"
[ ${#names[@]} -le 2 ] || bail "DEVICES names more than two"
[ "$(id -u)" = 0 ] || skip_all "it needs root"
find_port 0 "${names[0]}"
find_port 1 "${names[-1]}"
cmp -s "${SYSFS[0]}/link_layer" "${SYSFS[1]}/link_layer" ||
	bail "one port is InfiniBand and the other Ethernet"
! is_roce 0 || addresses_meet || bail "$NO_MEETING"

IBSTACK_SCRATCH=$(mktemp -d) || exit
trap 'run_deferred; cd /; rm -r "$IBSTACK_SCRATCH"' EXIT
cd "$IBSTACK_SCRATCH" || exit
