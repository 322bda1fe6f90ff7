#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A modelled card exchanges verified data with rdma_rxe and with softhca, in another guest.
# machine: connectx-roce
# guests: 2
# slow: it compares with the distribution's core
# timeout: 600
# takes: 60
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"

CARDS=(mlx5_0)

# With the name roce0 on eth0, the card is one end of the usual link between two guests.
card_as_roce0() {
	stack "$1"
	load_mlx5
	must rdma dev set mlx5_0 name roce0
	must address_card eth0 1
	must wait_for has_carrier eth0
	must wait_for roce_ready roce0 1
}

exchange() {
	local server

	for server in here peer; do
		serve_from $server
		check "server $server: ibv_rc_pingpong" pingpong rc -n 20
		check "server $server: ibv_ud_pingpong" pingpong ud -n 20 -s 1000
		check "server $server: rping" run_rping "$SERVER_ADDRESS"
	done
	check "rping over IPv6" run_rping fd09::2
	# Each end of perftest takes the other's limit on outstanding reads as its own.
	check "ib_atomic_bw" perftest ib_atomic_bw -n 20 -o 8
}

for core in $(cores); do
	card_as_roce0 "$core"
	for stack in "distro rdma_rxe" "ours softhca"; do
		# shellcheck disable=SC2086 # the core and the driver
		must peer stack $stack
		must peer roce_link "${stack#* }"
		CHECK_PREFIX="$core, with ${stack#* }: " exchange
		must peer rdma link delete roce0
		must peer ip address flush dev eth0 scope global
		must peer wait_for unload_modules
	done
	check "$core: all unloads, and the model has no complaint" cards_down
done
finish
