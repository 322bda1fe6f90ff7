#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Our kernel verbs, shared XRC QPs, CQ polling, draining and rdma_rw over softhca.
# cpus: 2
# needs: core
. "${0%/*}/../lib.sh"
. "$SELFTESTS/verbs/lib.sh"

stack ours softhca
roce_pair softhca
must load verbs_test
suite objects xrc completions srq_drain rw
rw_through_mrs softhca
finish
