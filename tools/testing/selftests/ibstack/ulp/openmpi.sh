#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Open MPI over UCX's verbs transports: NetPIPE checks every message between two ranks.
# slow: Open MPI takes long to start in an emulator
# timeout: 600
# takes: 90
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/mpi_lib.sh"

use_mpi() {
	check "$LINK: messages to 1 MiB over RC" by_rdma $((8 * MIB)) netpipe rc_verbs,ud_verbs
	check "$LINK: the same over UD" by_rdma $((8 * MIB)) netpipe ud_verbs
}

stack ours softhca
on_fabric use_mpi
on_roce use_mpi
finish
