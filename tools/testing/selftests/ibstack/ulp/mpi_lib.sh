# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NetPIPE under Open MPI and UCX, between $TARGET_HCA and $HOST_HCA.

. "$SELFTESTS/ulp/lib.sh"

# rank HCA ADDRESS TRANSPORTS: mpirun's words for one rank.
rank() {
	echo -np 1 env "UCX_NET_DEVICES=$1:1" "UCX_TLS=$3"
	[ "$LINK" != RoCE ] || echo "UCX_IB_GID_INDEX=$(gid_index "$1" "$2")"
	# NetPIPE stops once a message has taken a second, as long ones do on the debug kernel.
	echo "LD_PRELOAD=$SELFTESTS/ulp/slow_clock.so"
	echo NPopenmpi -i -n 2 -p 0 -u $((MIB + 1))
}

# Debian turns UCX off, and Open MPI keeps it for devices that it knows by name.
# shellcheck disable=SC2046 # split into words
netpipe() {
	within 120 mpirun.openmpi --allow-run-as-root --oversubscribe --mca btl self \
		--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
		$(rank "$TARGET_HCA" "$TARGET_ADDRESS" "$1") : \
		$(rank "$HOST_HCA" "$HOST_ADDRESS" "$1") 2>&1 | tee netpipe.log
	[ "${PIPESTATUS[0]}" = 0 ] && ! grep -E 'failed|ERROR|WARN' netpipe.log &&
		grep -q " $((MIB + 1)) bytes.*Integrity check passed" netpipe.log
}
