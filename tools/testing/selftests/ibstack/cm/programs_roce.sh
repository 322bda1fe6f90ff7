#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Debian's RDMA CM programs on RoCE, between two network namespaces.
# timeout: 300
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/cm/programs_lib.sh"

stack ours softhca
roce_apart
# shellcheck disable=SC2119 # no wrapper
check_cm_programs
check "rdma_server and rdma_client" run_rdma_client
finish
