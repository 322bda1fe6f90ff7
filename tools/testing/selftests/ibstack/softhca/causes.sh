#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A QP that fails says why: in its completions, in the log and in a tracepoint.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack "${CORE:-ours}" softhca
roce_pair softhca
ends roce0 10.9.0.1 roce1 10.9.0.2

tracing=/sys/kernel/tracing
[ -e $tracing/events ] || must mount -t tracefs none $tracing
check "there is a tracepoint" eval "echo 1 >$tracing/events/softhca/softhca_qp_report/enable"

start=$SECONDS
for direct in 1 0; do
	set_direct $direct
	TAP_PREFIX="direct=$direct: " check_program causes.bin "${ENDS[@]}" $tracing/trace_pipe
done
use_stock_provider
TAP_PREFIX="stock provider: " check_program causes.bin "${ENDS[@]}" $tracing/trace_pipe

check "the log has both MTUs" logged "roce0: RC QP [0-9]+: .*path MTU 4096.*port's.* 1024"
check "the responder's line" logged 'roce1: RC QP [0-9]+: failed.*no such key'
check "and the requester's" logged 'roce0: RC QP [0-9]+: failed.*refused'
periods=$(((SECONDS - start + 1) / 5 + 1))
check "but only ten lines in five seconds" \
	test "$(logged ': [A-Z]+ QP [0-9]+: ' | wc -l)" -le $((10 * periods))
finish
