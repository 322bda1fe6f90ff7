#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The fabric on the distribution's core, whose MAD layer judges our directed routes.
# slow: it rests on the distribution's core
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"
. "$SELFTESTS/fabric/programs.sh"

stack distro softhca
fabric_up standard
start_sm
check "OpenSM has no complaint" not sm_logged 'ERR [0-9A-F]{4}'
check "ibnetdiscover finds it all" prints '^2 HCAs .*, 4 switches, 6 cables' \
	ibfabric check - < <(ibnetdiscover)
check "saquery" equal 6 "$(saquery | grep -c 'NodeRecord dump')"
check "a route that is partly directed" prints hca1 smpquery -c nodedesc "$(lid spine0)" 0,2,1
check "ibv_rc_pingpong" crosses $SPINES 160000 pingpong rc -n 20
check "sysfs counters" \
	test "$(</sys/class/infiniband/softib1/ports/1/counters/port_rcv_data)" -gt 20000
must pull_route "$(lid hca0)" "$(lid hca1)" >/dev/null
check "OpenSM routes around a pulled cable" wait_for route_of "$(lid hca0)" "$(lid hca1)"
check "and data takes the new route" datagram.bin count=4
finish
