#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The rates of RC writes on paced links, as a share of what widths, speeds and weights predict.
# timeout: 300
. "$SELFTESTS/lib.sh"
. "$SELFTESTS/fabric/lib.sh"

# At this pace a 4X EDR link carries 5 MB/s. A packet has 4,096 bytes of payload in 4,124, and
# each fourth one has 16 more.
PACE=1/2500
PAYLOAD=$((5000000 * 4096 / 4128))

# measure NAME PREDICTED_PERMILLE... -- FLOW...: of that payload, for each flow.
measure() {
	local name=$1 shares=() rates i

	while shift && [ "$1" != -- ]; do
		shares+=("$1")
	done
	read -ra rates < <(flows.bin rc 12 "${@:2}")
	must equal ${#shares[@]} ${#rates[@]}
	for i in "${!rates[@]}"; do
		result "$name, flow $((i + 1))" $((rates[i] * 100000 / (PAYLOAD * shares[i]))) %
	done
}

stack "${1:-ours}" softhca
fabric_up --fat-tree=5 --ports 10
# Weights count blocks of 64 bytes, and a turn ends after the packet that uses them up.
printf '%s\n' 'qos TRUE' 'qos_vlarb_high 0:0' 'qos_vlarb_low 0:64,1:64,2:192' >sm.conf
start_sm -F sm.conf -s 0
must ibfabric pace $PACE

measure "one flow" 1000 -- 1:0
measure "4-to-1 incast" 250 250 250 250 -- 1:0 2:0 3:0 4:0
measure "lanes of weights 1 and 3" 250 750 -- 1:0:1 2:0:2
must ibfabric degrade hca0 --width 1x --speed QDR
stop_sm
start_sm -F sm.conf -s 0
measure "1X QDR for 4X EDR" 80 -- 1:0
