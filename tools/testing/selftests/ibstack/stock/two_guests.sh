#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Our stack exchanges validated data with the distribution's, in both roles, on a
# sound link and on one that drops and reorders.
# guests: 2
# timeout: 400
# takes: 25
. "${0%/*}/../lib.sh"
. "$SELFTESTS/stock/lib.sh"

use_stock_provider

has_dropped() {
	prints 'dropped [1-9]' tc -s qdisc show dev eth0
}

stack ours softhca
roce_link softhca
must peer stack distro rdma_rxe
must peer roce_link rdma_rxe

for server in here peer; do
	serve_from $server
	check "server $server: every byte at odd lengths" both_ends -g exchange.bin
	check "server $server: RC pingpong" pingpong rc -e -n 20 -s 4099
	check "server $server: UC pingpong" pingpong uc -e -n 20 -s 2051
	check "server $server: UD pingpong" pingpong ud -e -n 20 -s 1021
	serve_from $server fd09::
	check "server $server: every byte over IPv6" both_ends -g exchange.bin
done

# Packets of 4 KiB arrive in more than one page.
must netdev_up eth0 1 mtu 9000
must peer netdev_up eth0 2 mtu 9000
for server in here peer; do
	serve_from $server
	check "server $server: every byte, in packets of 4 KiB" both_ends -g exchange.bin
	check "server $server: datagrams of 4 KiB" pingpong ud -e -n 20 -s 4093
done
must netdev_up eth0 1 mtu 1500
must peer netdev_up eth0 2 mtu 1500

must spoil_link 5 0 25 2 eth0
must peer spoil_link 5 0 25 2 eth0
for server in here peer; do
	serve_from $server
	check "server $server: every byte, with loss and reordering" both_ends -g exchange.bin
done
check "our packets were dropped" has_dropped
check "their packets were dropped" peer has_dropped
finish
