# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Loading a stack, and giving it RoCE devices.

OUR_MODULES=/build/modules
# shellcheck disable=SC2034 # for the tests
SAMPLES=/build/tree/Documentation/samples

# load MODULE [PARAMETER...]: ours if we build one of that name, or else the
# distribution's. What it depends on is loaded first.
load() {
	local module=${1//-/_} needed

	[ ! -d "/sys/module/$module" ] || return 0
	if [ -e "$OUR_MODULES/$module.ko" ]; then
		for needed in $(<"$OUR_MODULES/$module.depends"); do
			load "$needed" || return
		done
		insmod "$OUR_MODULES/$module.ko" "${@:2}"
	else
		modprobe "$module" "${@:2}"
	fi
}

# unload_modules: all that were loaded since boot. It fails if one of ours stays.
# They are listed newest first, so each goes before what it depends on.
unload_modules() {
	local name rest at_boot modules=()

	at_boot=$'\n'$(</run/modules-at-boot)
	while read -r name rest; do
		[[ $at_boot == *$'\n'"$name "* ]] || modules+=("$name")
	done </proc/modules
	[ ${#modules[@]} = 0 ] || rmmod "${modules[@]}"
	for name in "${modules[@]}"; do
		[ ! -e "$OUR_MODULES/$name.ko" ] || [ ! -d "/sys/module/$name" ] || return 1
	done
}

# stack ours|distro [DRIVER [PARAMETER...]]: a core with its char devices, and a driver.
# On a kernel that gets no core of ours, both are the distribution's.
stack() {
	local names=(ib_uverbs ib_umad ib_cm iw_cm rdma_cm rdma_ucm) name

	# For the programs of tests that expect another result on each core.
	export DISTRO_CORE=1
	case $1 in
	ours)
		if has_our_core; then
			names+=(ib_uverbs_support)
			unset DISTRO_CORE
		fi
		for name in ib_core "${names[@]}"; do
			must load "$name"
		done
		;;
	distro)
		must modprobe -a "${names[@]}"
		;;
	*)
		bail "no stack '$1'"
		;;
	esac
	[ $# = 1 ] || must load "${@:2}"
}

# use_stock_provider: from here on, programs reach softhca through rdma-core's rxe provider
# and not through libsofthca.
use_stock_provider() {
	export RDMAV_DRIVERS=rxe
}

# with_baselines: whether to run the distribution's core too, for comparison. The gate
# doesn't, so that a change in Debian's kernel can't fail it.
with_baselines() {
	[ -z "${IBSTACK_GATE:-}" ]
}

# has_our_core: whether the kernel gets a core of ours.
has_our_core() {
	[ -e $OUR_MODULES/ib_core.ko ]
}

# kernel_has PROBE: whether the kernel passes that probe of compat/probes.c.
kernel_has() {
	grep -q " HAVE_$1 " /build/tree/compat/probed.h
}

# cores: those to try in turn.
cores() {
	! with_baselines || ! has_our_core || echo distro
	echo ours
}

# gone DEVICE: no RDMA device has that name.
gone() {
	[ ! -e "/sys/class/infiniband/$1" ]
}

# gid_index DEVICE[/PORT] ADDRESS: where the port's RoCEv2 GID of that IP address stands.
gid_index() {
	local port=/sys/class/infiniband/$1/ports/1 wanted index gid type

	[[ $1 != */* ]] || port=/sys/class/infiniband/${1%/*}/ports/${1#*/}
	if [[ $2 == *:* ]]; then
		wanted=$(ipv6_in_full "$2")
	else
		# shellcheck disable=SC2086 # split into its four bytes
		printf -v wanted '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x' ${2//./ }
	fi
	for ((index = 0; ; index++)); do
		[ -e "$port/gids/$index" ] || return 1
		read -r gid <"$port/gids/$index" && [ "$gid" = "$wanted" ] &&
			read -r type <"$port/gid_attrs/types/$index" && [ "$type" = "RoCE v2" ] &&
			echo "$index" && return
	done 2>/dev/null
}

ipv6_in_full() {
	local head tail zeros=(0 0 0 0 0 0 0 0) group full=''

	IFS=: read -ra head <<<"${1%::*}"
	[[ $1 != *::* ]] || IFS=: read -ra tail <<<"${1#*::}"
	for group in "${head[@]}" "${zeros[@]:${#head[@]}+${#tail[@]}}" "${tail[@]}"; do
		printf -v full '%s:%04x' "$full" "0x$group"
	done
	echo "${full#:}"
}

# netdev_up NETDEV HOST [IP_LINK_ARG...]: up, with the addresses 10.9.0.HOST and fd09::HOST.
netdev_up() {
	echo 0 >"/proc/sys/net/ipv6/conf/$1/accept_dad" && ip -batch - <<-END
		link set $1 ${*:3} up
		address replace 10.9.0.$2/24 dev $1
		address replace fd09::$2/64 dev $1 nodad
	END
}

# like_separate_hosts NETDEV...: for interfaces of one namespace that share a link. As Linux has
# them, each would answer ARP for the others and drop their packets, and nothing would cross.
like_separate_hosts() {
	local netdev conf

	for netdev; do
		conf=/proc/sys/net/ipv4/conf/$netdev
		echo 1 >"$conf/accept_local" && echo 1 >"$conf/arp_ignore" &&
			echo 0 >"$conf/rp_filter" || return
	done
}

# roce_device NAME DRIVER NETDEV HOST: a device on NETDEV, which is set up as by netdev_up,
# with the MTU $MTU (1500 unless set).
roce_device() {
	must netdev_up "$3" "$4" mtu "${MTU:-1500}"
	must rdma link add "$1" type "${2#rdma_}" netdev "$3"
}

# roce_ready NAME HOST: its port is active and has the GIDs of both addresses.
roce_ready() {
	[[ $(<"/sys/class/infiniband/$1/ports/1/state") == *ACTIVE ]] &&
		gid_index "$1" "10.9.0.$2" && gid_index "$1" "fd09::$2"
}

# can_solicit NETDEV: Linux sends no IPv6 neighbour solicitation before the link-local
# address is usable, which can take longer than address resolution waits.
can_solicit() {
	[[ $(ip -6 address show dev "$1" scope link -tentative) ]]
}

# has_carrier NETDEV: it can send. On IPoIB, that takes a join of the broadcast group.
has_carrier() {
	[ "$(<"/sys/class/net/$1/carrier")" = 1 ] && can_solicit "$1"
}

# roce_pair DRIVER: roce0 (10.9.0.1, fd09::1) on veth0, joined to roce1 (10.9.0.2,
# fd09::2) on veth1. Both are in this namespace, yet packets cross the veth pair.
roce_pair() {
	must ip link add veth0 type veth peer name veth1
	must like_separate_hosts veth0 veth1
	roce_device roce0 "$1" veth0 1
	roce_device roce1 "$1" veth1 2
	must wait_for roce_ready roce0 1
	must wait_for roce_ready roce1 2
	must wait_for can_solicit veth0
	must wait_for can_solicit veth1
}

# spoil_link LOSS DUPLICATE REORDER DELAY_MS NETDEV...: seeded faults, in percent.
spoil_link() {
	local netdev

	for netdev in "${@:5}"; do
		lossy_link.bin "$netdev" "${@:1:4}" || return
	done
}

# roce_link DRIVER: with two guests, roce0 on eth0, the link between them.
# The first guest is 10.9.0.1 and fd09::1, its peer 10.9.0.2 and fd09::2.
roce_link() {
	roce_device roce0 "$1" eth0 "${guest_number:?}"
	must wait_for roce_ready roce0 "$guest_number"
	must wait_for can_solicit eth0
}
