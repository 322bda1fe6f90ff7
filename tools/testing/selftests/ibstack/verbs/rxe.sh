#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Our kernel verbs, CQ polling, draining and rdma_rw over the distribution's rdma_rxe.
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/verbs/lib.sh"

stack ours rdma_rxe
roce_pair rdma_rxe
must load verbs_test
suite objects lookups completions rw
rw_through_mrs rdma_rxe
finish
