#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The iblab that make install and the package bring works with no checkout.
# machine: host
# slow: it builds the modules again
# timeout: 900
# takes: 240
# shellcheck source=iblab/lib.sh
. "${0%/*}/lib.sh"

# shellcheck disable=SC2016 # for that shell
must bash -ec '. "$TOP/scripts/package/lib.sh"; install_iblab "$IBSTACK_SCRATCH"'
IBLAB=$IBSTACK_SCRATCH/usr/local/bin/iblab
cp -r "$TOP"/Documentation/samples/program/* .
attempt run -- make check
check "it builds the stack, and runs a program on it" said out 'roce1 received "hello from roce0"'
check "with the command's status" ended_with 0
finish
