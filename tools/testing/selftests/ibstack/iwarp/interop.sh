#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# siw on our core against siw on the distribution's in a second guest, in both
# roles. Neither runs iwpmd, with which Linux's iw_cm leaks memory and fails the test.
# slow: it boots two guests
# guests: 2
# timeout: 400
. "${0%/*}/../lib.sh"
. "$SELFTESTS/iwarp/lib.sh"

# serve here|peer
serve() {
	SERVER_DEVICE=iw0 CLIENT_DEVICE=iw0
	if [ "$1" = here ]; then
		SERVER_SHELL='' SERVER_ADDRESS=10.9.0.1 CLIENT_SHELL=peer
	else
		SERVER_SHELL=peer SERVER_ADDRESS=10.9.0.2 CLIENT_SHELL=''
	fi
}

stack ours siw
must peer stack distro siw
must peer iwarp_device iw0 eth0 2
iwarp_device iw0 eth0 1

for server in here peer; do
	serve $server
	check "server $server: rping -V" carries eth0 100000 run_rping "$SERVER_ADDRESS"
	check "server $server: ucmatose" carries eth0 4000 run_ucmatose
	check "server $server: ib_read_bw -R" carries eth0 1000000 run_perftest ib_read_bw
done
finish
