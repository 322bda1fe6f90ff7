#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# DEVX and DC: UCX makes its own QPs, SRQs, DCTs and keys, under Open MPI.
# machine: connectx
# cpus: 2
# slow: Open MPI takes long to start in an emulator
# timeout: 900
# takes: 120
. "${0%/*}/../lib.sh"
. "$SELFTESTS/connectx/lib.sh"
. "$SELFTESTS/ulp/mpi_lib.sh"

LINK=InfiniBand TARGET_HCA=mlx5_0 HOST_HCA=mlx5_1

direct_verbs() {
	check "ib_write_bw over DC" over_cable 1300000 perftest ib_write_bw -c DC -n 20
	check "ib_read_bw over DC" over_cable 1300000 perftest ib_read_bw -c DC -n 20
	for transports in rc_mlx5,ud_mlx5 ud_mlx5 dc_mlx5; do
		check "NetPIPE over $transports" over_cable $((8 * MIB)) netpipe "$transports"
	done
}

# Without DEVX, UCX would quietly fall back to verbs.
export UCX_IB_MLX5_DEVX=yes
on_each_core direct_verbs
finish
