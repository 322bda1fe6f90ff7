# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Makes the hosts of iblab's --nodes and --vms, for workshop. Host N is nodeN. It has the Nth
# HCA, 10.9.0.N+1 on IPoIB, and 192.0.2.N+1 on an Ethernet for "on" and for remote cables.

# share_files COUNT: what all hosts have alike.
share_files() {
	local i

	for ((i = 0; i < $1; i++)); do
		printf '10.9.0.%d node%d\n192.0.2.%d node%d-eth\n' $((i + 1)) $i $((i + 1)) $i
		echo "node$i slots=1" >>/etc/mpi-hosts
	done >>/etc/hosts
	ln -sf /build/tree/tools/iblab/agent/on /ibstack/scripts/guest/{rsh,vm} /usr/bin
	echo 'user:x:1000:1000::/home/user:/bin/bash' >>/etc/passwd
	echo 'user:x:1000:' >>/etc/group
	install -d -o 1000 -g 1000 /home/user
	# The limit is for all namespaces together, and each host may know every other twice.
	echo $((1024 + 2 * $1 * $1)) |
		tee /proc/sys/net/ipv4/neigh/default/gc_thresh{2,3} >/dev/null
}

# Open MPI, in versions 4 and 5. Debian turns UCX off, and hosts must not share memory.
print_mpi_settings() {
	cat <<-END
		OMPI_ALLOW_RUN_AS_ROOT=1
		OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
		OMPI_MCA_orte_default_hostfile=/etc/mpi-hosts
		PRTE_MCA_prte_default_hostfile=/etc/mpi-hosts
		OMPI_MCA_plm_rsh_agent=rsh
		PRTE_MCA_plm_ssh_agent=rsh
		OMPI_MCA_oob_tcp_if_include=192.0.2.0/24
		PRTE_MCA_oob_tcp_if_include=192.0.2.0/24
		OMPI_MCA_hwloc_base_binding_policy=none
		PRTE_MCA_hwloc_default_binding_policy=none
		OMPI_MCA_mpi_yield_when_idle=1
		OMPI_MCA_pml=ucx
		OMPI_MCA_pml_ucx_tls=any
		OMPI_MCA_pml_ucx_devices=any
		OMPI_MCA_btl=self
		UCX_TLS=^sm
	END
}

# start_host NUMBER ETHERNET_NETDEV: runs in the host's own namespaces.
start_host() {
	echo "node$1" >/proc/sys/kernel/hostname
	must ip -batch - <<-END
		link set lo up
		address replace 192.0.2.$(($1 + 1))/24 dev $2
		link set $2 up
	END
	must netdev_up ib0 $(($1 + 1))
	must /build/tree/tools/iblab/agent/agent --listen "192.0.2.$(($1 + 1))"
}

# The first host runs the subnet manager. on-node0 finds its namespaces by a process that stays.
start_first_host() {
	# Ranks that poll would keep it from the processors, and time out before it has rerouted.
	(chrt --rr --pid 1 $BASHPID && run_sm)
	mkdir /run/node0
	print_mpi_settings >/run/node0/environment
	sleep infinity &>/dev/null &
	echo $! >/run/node0/pid
}

# A namespace's /sys is a new one, without the file systems below it.
start_node() {
	must mount -a -t configfs,cgroup2,debugfs
	start_host "$1" eth0
	[ "$1" != 0 ] || start_first_host
}

# start_nodes HCA...: a host in namespaces of its own for each.
start_nodes() {
	local hcas=("$@") i

	share_files $#
	must ip link add ethernet up type bridge
	must modprobe ib_ipoib
	for i in "${!hcas[@]}"; do
		must ibfabric attach -- "${hcas[i]}" "node$i"
		must ip link add "node$i" up master ethernet type veth peer name eth0 netns "node$i"
		must ip netns exec "node$i" unshare --uts "$0" node "$i"
	done
}

# start_vm NUMBER COUNT: this guest is one host. The first joins the others' links.
start_vm() {
	local netdev

	share_files "$2"
	must ip link add ethernet type bridge
	for netdev in /sys/class/net/eth[0-9]*; do
		must ip link set "${netdev##*/}" up master ethernet
	done
	must ip address add "192.0.2.$(($1 + 1))/24" dev ethernet
	must ip link set ethernet up
	must ibfabric up "$TOPOLOGY" --here "192.0.2.$(($1 + 1))" --live 1
	must modprobe ib_ipoib
	start_host "$1" ethernet
	[ "$1" != 0 ] || start_first_host
}

# wait_for_hosts COUNT
wait_for_hosts() {
	local i

	for ((i = 0; i < $1; i++)); do
		wait_for 600 host_is_ready "$i" ||
			bail "node$i has no link; is the fabric in one piece?"
	done
}

host_is_ready() {
	nsenter -t "$(</run/node0/pid)" -n on "node$1" grep -q 1 /sys/class/net/ib0/carrier
}
