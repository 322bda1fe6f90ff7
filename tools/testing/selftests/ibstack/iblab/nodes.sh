#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# --nodes gives hosts in one guest, up to 64, and MPI runs on 16 while a spine is pulled.
# machine: host
# slow: it boots clusters, and installs a system with MPI
# timeout: 2400
# takes: 400
# shellcheck source=iblab/lib.sh
. "${0%/*}/lib.sh"

attempt run --nodes 3 --topology "$SELFTESTS/fabric/topologies/standard.topo" -- true
check "a fabric with too few HCAs is refused" said errors 'too few HCAs for 3 hosts'
scenario --nodes 64 -- hosts node63
scenario --nodes 16 --memory 4G -- all_to_all 16
finish
