#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Any MAD comes through umad: to agents, to RMPP, and to the nodes of a fabric.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"
. "$SELFTESTS/fabric/lib.sh"

stack ours softhca
roce_pair softhca
fabric_up standard --live 1
fuzz mads "$(gid_index roce0 10.9.0.1)" "$(gid_index roce1 10.9.0.2)" \
	"{ ibfabric down && ibfabric up --live 1 $TOPOLOGIES/standard.topo; } >/dev/null"
finish
