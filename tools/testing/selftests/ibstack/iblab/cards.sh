#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Modelled cards in a user's guest.
# machine: host
# kernel: distribution
# slow: each check boots a guest, and the first builds the model
# timeout: 400
# takes: 50
# shellcheck source=iblab/lib.sh
. "${0%/*}/lib.sh"

attempt run --card connectx --capture 'my cable.pcap' -- sh -ec \
	'ibstat | grep -c "State: Active"
	connectx-control status 1; connectx-control pull 7 || true'
check "--card gives two active cards" said out '^2$'
check "whose model answers" said out '^ok qp=[1-9].* unmodelled=0'
check "and names a wrong card" said out "^error: .*card's number"
check "--capture has their frames" test "$(stat -c %s 'my cable.pcap')" -gt 5000
cp "$TOP"/Documentation/samples/program/* .
attempt run --card connectx-roce --core distro -- sh -c 'rdma link; make && ./first_verbs'
check "--card connectx-roce gives Ethernet ports" said out 'mlx5_1/1 state ACTIVE .* netdev eth1'
check "the manual's first program works on them" said out "^mlx5_1's buffer now holds .written"

attempt run --card connectx --fat-tree 2 -- sh -ec 'ibstat mlx5_0; ibswitches -C mlx5_0'
check "with a fabric, the card is active" said out 'State: Active'
check "on a switch" said out '"leaf0"'
finish
