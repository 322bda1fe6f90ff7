# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Devices of the kernel's software iWARP driver, siw, and the port mapper daemon.

. "$SELFTESTS/cm/programs_lib.sh"

# iwarp_device NAME NETDEV HOST: as roce_device.
iwarp_device() {
	must load siw_nudge
	# siw takes a lock of TCP's with softirqs on, and lockdep would blame a later test.
	touch /run/lockdep-is-spent
	roce_device "$1" siw "$2" "$3"
	must wait_for grep 1 "/sys/class/net/$2/carrier"
}

# iwarp_pair: iw0 (10.9.0.1) and iw1 (10.9.0.2) in this namespace. They are the two
# ends of each connection, though TCP takes its packets through the loopback netdev.
iwarp_pair() {
	must ip link add veth0 type veth peer name veth1
	must ip link set veth1 up
	# An ID that is bound to one asks for the other's address by ARP.
	must like_separate_hosts veth0 veth1
	iwarp_device iw0 veth0 1
	iwarp_device iw1 veth1 2
	SERVER_DEVICE=iw0 CLIENT_DEVICE=iw1
}

# iwarp_apart: the same with iw1 in the client's namespace, so that packets cross the veth pair.
iwarp_apart() {
	must ip netns add client
	must ip link add veth0 type veth peer name veth1 netns client
	must in_client ip link set veth1 up
	iwarp_device iw0 veth0 1
	must in_client iwarp_device iw1 veth1 2
	SERVER_DEVICE=iw0 CLIENT_DEVICE=iw1 CLIENT_SHELL=in_client
}

# It only connects. Its server would send first, which iWARP forbids, and siw
# fails a handshake if data comes in behind the reply before that has been read.
run_ucmatose() {
	cm_pair "ucmatose -c 8 -C 0" "ucmatose -c 8 -C 0 -s $SERVER_ADDRESS" &&
		grep -q 'return status 0' server.log && grep -q 'return status 0' client.log
}

# carries NETDEV BYTES COMMAND...: COMMAND succeeds, and NETDEV carries that much meanwhile.
carries() {
	local stats=/sys/class/net/$1/statistics before

	before=$(($(<"$stats/rx_bytes") + $(<"$stats/tx_bytes")))
	"${@:3}" && (($(<"$stats/rx_bytes") + $(<"$stats/tx_bytes") - before >= $2))
}

# start_iwpmd: it sleeps only once it has introduced itself to the kernel.
start_iwpmd() {
	iwpmd --systemd >/dev/null 2>&1 &
	iwpmd=$!
	disown
	must wait_for grep -E 'poll|select' "/proc/$iwpmd/wchan"
}

stop_iwpmd() {
	kill -KILL "$iwpmd" && wait_for has_ended "$iwpmd"
}

datagrams_received() {
	awk '/^Udp(6InDatagrams|: [0-9])/ { n += $2 } END { print n }' /proc/net/snmp{,6}
}

# asks_peer COMMAND...: it succeeds, and the daemon here hears from a daemon meanwhile.
asks_peer() {
	local before

	before=$(datagrams_received)
	"$@" && (($(datagrams_received) > before))
}
