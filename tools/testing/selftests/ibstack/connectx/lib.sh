# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The stock mlx5 drivers on modelled cards, and the model's control socket.

. "$SELFTESTS/cm/programs_lib.sh"
. "$SELFTESTS/connectx/cards_lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

SERVER_DEVICE=mlx5_0 CLIENT_DEVICE=mlx5_1 SERVER_GID=0 CLIENT_GID=0
CONNECT_OPTIONS=()

# model REQUEST CARD [WORD...]: prints the model's answer, and fails unless that is "ok".
model() {
	/ibstack/scripts/guest/connectx-control "$@"
}

# model_count CARD NAME: one of the counts of its status.
model_count() {
	[[ $(model status "$1") =~ \ $2=([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# model_is_content: no card has refused a DMA or met what it lacks, and no object was left.
model_is_content() {
	local card

	for card in "${!CARDS[@]}"; do
		prints ' unmodelled=0 dma_errors=0 leaked=0$' model status "$card" || return
	done
}

# card_sent NUMBER: the bytes that it has put on the cable.
card_sent() {
	echo $((4 * $(<"/sys/class/infiniband/mlx5_$1/ports/1/counters/port_xmit_data")))
}

# over_cable BYTES COMMAND...: COMMAND succeeds, and meanwhile the cards send that much.
over_cable() {
	local before=$(($(card_sent 0) + $(card_sent 1))) sent

	"${@:2}" || return
	sent=$(($(card_sent 0) + $(card_sent 1) - before))
	echo "the cards sent $sent bytes, of at least $1"
	((sent >= $1))
}

# cards_on CORE: that core, with both cards up.
cards_on() {
	stack "$1"
	cards_up
	! cards_are_roce || find_gids
}

# cards_apart: moves the second card's interface to the client's namespace.
cards_apart() {
	must ip netns add client
	must ip link set "${NETDEVS[1]}" netns client
	must in_client address_card "${NETDEVS[1]}" 2
	must wait_for in_client has_carrier "${NETDEVS[1]}"
	must wait_for has_carrier "${NETDEVS[0]}"
	CLIENT_SHELL=in_client SERVER_HOST=10.9.0.1
	! cards_are_roce || must wait_for in_client roce_ready mlx5_1 2
	! cards_are_roce || find_gids
}

# serve_disk: the distribution's nvme-rdma on the second card, with a disk of ib_nvmet's on
# the first. It needs both interfaces in this namespace.
serve_disk() {
	ram_disks 1 8
	load_target
	load_host
	must serve /dev/ram0
	must connect "${CONNECT_OPTIONS[@]}"
}

# disk_is_sound: verified I/O of all sizes crosses the cable, and reaches the target's device.
disk_is_sound() {
	over_cable 6000000 every_size "$(disk 1)" || return
	# The target writes past the device's page cache.
	blockdev --flushbufs /dev/ram0 && cmp -n 2M /dev/ram0 "$(disk 1)"
}

# cards_down: the drivers and the core unload, and the model has no complaint.
cards_down() {
	disconnect_all
	[ ! -d "$NVMET" ] || clear_target
	[ ! -e /run/netns/client ] || ip netns delete client
	# IPoIB leaves its groups sooner while the SA still answers.
	[ ! -d /sys/module/ib_ipoib ] || rmmod ib_ipoib
	[ ! -e sm.main/pid ] || stop_sm
	CLIENT_SHELL='' SERVER_HOST=127.0.0.1
	wait_for unload_modules && ! test -d /sys/module/ib_core && model_is_content
}

# on_each_core FUNCTION: runs it with $CORE loaded and the cards up.
on_each_core() {
	for CORE in $(cores); do
		cards_on "$CORE"
		CHECK_PREFIX="$CORE: " TAP_PREFIX="$CORE: " "$@"
		check "$CORE: all unloads, and the model has no complaint" cards_down
	done
}
