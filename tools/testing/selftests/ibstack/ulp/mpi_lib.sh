# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NetPIPE under Open MPI and UCX, between $TARGET_HCA and $HOST_HCA.

. "$SELFTESTS/ulp/lib.sh"

# rank HCA ADDRESS TRANSPORTS: the script of one rank.
rank() {
	echo "export UCX_NET_DEVICES=$1:1 UCX_TLS=$3"
	[ "$LINK" != RoCE ] || echo "export UCX_IB_GID_INDEX=$(gid_index "$1" "$2")"
	# NetPIPE stops once a message has taken a second, as long ones do on the debug kernel.
	echo "export LD_PRELOAD=$SELFTESTS/ulp/slow_clock.so"
	echo exec NPopenmpi -i -n 2 -p 0 -u $((MIB + 1))
}

# Debian turns UCX off, and Open MPI keeps it for devices that it knows by name.
# Debian 13's mpirun crashes if its ranks have different commands.
# shellcheck disable=SC2016 # for the rank's shell
netpipe() {
	rank "$TARGET_HCA" "$TARGET_ADDRESS" "$1" >rank0
	rank "$HOST_HCA" "$HOST_ADDRESS" "$1" >rank1
	within 120 mpirun.openmpi --allow-run-as-root --oversubscribe --mca btl self \
		--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
		-np 2 sh -c '. "./rank$OMPI_COMM_WORLD_RANK"' 2>&1 | tee netpipe.log
	[ "${PIPESTATUS[0]}" = 0 ] && ! grep -E 'failed|ERROR|WARN' netpipe.log &&
		grep -q " $((MIB + 1)) bytes.*Integrity check passed" netpipe.log
}
