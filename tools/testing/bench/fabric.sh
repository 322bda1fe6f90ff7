#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# How long a fat tree of 648 HCAs and 54 switches takes from nothing to active.
# timeout: 400
. "$SELFTESTS/lib.sh"
. "$SELFTESTS/fabric/lib.sh"

seconds_since() {
	awk -v start="$1" -v now="$EPOCHREALTIME" 'BEGIN { printf "%.1f", now - start }'
}

# Starting grep ten times a second would take half of an emulated guest from OpenSM.
subnet_up() {
	[[ $(<sm.main/log) == *'SUBNET UP'* ]] || ! nap 0.3
}

# What the kernel has in slabs, in vmalloc areas and for each processor, in KiB.
kernel_memory() {
	awk '/^(SUnreclaim|SReclaimable|VmallocUsed|Percpu):/ { sum += $2 } END { print sum }' \
		/proc/meminfo
}

# HCAS=11664 is the largest tree of three levels, and takes long.
hcas=${HCAS:-648}
stack "${1:-ours}" softhca
before=$(kernel_memory)
start=$EPOCHREALTIME
fabric_up "--fat-tree=$hcas" --live 1
built=$(seconds_since "$start")
memory=$(($(kernel_memory) - before))
run_sm -R ftree -s 0
must wait_for $((300 + hcas / 2)) subnet_up
up=$(seconds_since "$start")

must sm_logged 'ftree tables configured' >/dev/null
must equal "$hcas" "$(cat "$FABRIC_NODES"/hca*/port_states | grep -cx active)"
must all_active
result "$hcas-HCA fat tree built" "$built" s
result "$hcas-HCA fat tree up" "$up" s
result "$hcas-HCA fat tree, kernel memory" $((memory / 1024)) MiB
result "$hcas-HCA fat tree, OpenSM's peak" \
	"$(awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$(<sm.main/pid)/status")" MiB
