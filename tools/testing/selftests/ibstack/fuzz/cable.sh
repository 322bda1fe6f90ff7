#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The machine at the far end of a remote cable sends any datagram, and no credit is lost.
# slow: a fuzzer
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fuzz/lib.sh"
. "$SELFTESTS/fabric/lib.sh"

stack ours softhca
cat >cable.topo <<END
machine=127.0.0.1
Hca 1 "hca"
switchguid=0x10
Switch 2 "near"
[1] "far"[1]
[2] "hca"[1]
machine=127.0.0.2
switchguid=0x20
Switch 2 "far"
END
fabric_up cable.topo --here 127.0.0.1
fuzz cable
finish
