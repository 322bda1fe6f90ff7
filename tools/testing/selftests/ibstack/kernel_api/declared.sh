#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What <rdma/*.h> declares and the distribution's core exports is exported by ours too.
# slow: a new stable kernel can change what it expects
. "${0%/*}/../lib.sh"
. "$SELFTESTS/kernel_api/lib.sh"

stack ours
our_exports >ours
# Those in the symbol namespace rdma_core are only for the other modules of Linux's core.
awk '$5 == "rdma_core" { print $2 }' /kernel/build/Module.symvers | sort >private
their_exports | comm -23 - private >theirs
shopt -s nullglob
perl -0777 -pe 's{/\*.*?\*/|//\N*}{ }gs' /kernel/{build,usr/src/*}/include/rdma/*.h |
	grep -oE '\w+' | sort -u | comm -12 - theirs >promised

diag "$(wc -l <promised) are declared and exported"
check "the list is a real one" grep -x ib_create_qp_kernel promised
check "a name in a header's comment does not count" \
	eval "grep -x rdma_restrack_add theirs && ! grep -x rdma_restrack_add promised"
check "each is provided" none "$(comm -23 promised ours)"
finish
