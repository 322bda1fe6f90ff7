# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the benchmarks of verbs, connections and NVMe share.

. "$SELFTESTS/lib.sh"
. "$SELFTESTS/nvmet/lib.sh"
. "$SELFTESTS/stock/lib.sh"

export MTU=9000
# Both stacks run the very same user space.
use_stock_provider

# choose ours|distro|core|driver|target: all of our parts, none, or that one alone.
# shellcheck disable=SC2034 # for the benchmarks
choose() {
	CORE=distro DRIVER=rdma_rxe TARGET=nvmet_rdma
	[[ $1 != @(ours|core) ]] || CORE=ours
	[[ $1 != @(ours|driver) ]] || DRIVER=softhca
	[[ $1 != @(ours|target) ]] || TARGET=ib_nvmet
}

# one_guest CHOICE: that stack, with both ends on roce0. That is rdma_rxe's best set-up, since
# its packets then skip the IP stack.
one_guest() {
	choose "$1"
	stack $CORE $DRIVER
	roce_pair $DRIVER
	CLIENT_DEVICE=roce0 CLIENT_ADDRESS=$SERVER_ADDRESS
}

# cost work|small|memory|scale
cost() {
	find_gids
	must cost.bin roce0 "$SERVER_GID" $CLIENT_DEVICE "$CLIENT_GID" "$1"
}

# perftest_result NAME UNIT EXPRESSION PROGRAM ARG...: EXPRESSION is awk's, on the
# client's row of figures.
perftest_result() {
	perftest "${@:4}" >perftest.log || bail "$(<perftest.log)"
	result "$1" "$(awk '$1 ~ /^[0-9]+$/ { printf "%.1f", '"$3"' }' client.log)" "$2"
}

# serve_to_host CHOICE PATH: that stack's NVMe target serves PATH to the distribution's host.
serve_to_host() {
	one_guest "$1"
	HOST_ADDRESS=$CLIENT_ADDRESS
	load_target "$TARGET"
	load_host
	must serve "$2"
	must connect
}

# iops NAME read|write SIZE DEPTH
iops() {
	result "$1, depth $4" "$(fio --name=bench --filename="$(disk 1)" --direct=1 \
		--ioengine=libaio --rw="rand$2" --bs="$3" --iodepth="$4" --norandommap \
		--gtod_reduce=1 --time_based --ramp_time=500ms --runtime=3 --output-format=json |
		jq ".jobs[0] | select(.error == 0) | .$2.iops | round")" IOPS
}
