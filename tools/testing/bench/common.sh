# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the benchmarks of verbs and connections share.

. "$SELFTESTS/lib.sh"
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

# one_guest CHOICE: that stack, with roce_pair's devices.
one_guest() {
	choose "$1"
	stack $CORE $DRIVER
	roce_pair $DRIVER
}

# cost work|memory|scale
cost() {
	find_gids
	must cost.bin roce0 "$SERVER_GID" roce1 "$CLIENT_GID" "$1"
}

# perftest_result NAME UNIT EXPRESSION PROGRAM ARG...: EXPRESSION is awk's, on the
# client's row of figures.
perftest_result() {
	perftest "${@:4}" >perftest.log || bail "$(<perftest.log)"
	result "$1" "$(awk '$1 ~ /^[0-9]+$/ { printf "%.1f", '"$3"' }' client.log)" "$2"
}
