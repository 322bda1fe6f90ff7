#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The script behind "make test-device" builds the any_device group, runs it and writes a report.
# slow: it compiles in the guest
# timeout: 900
# takes: 120
. "${0%/*}/../lib.sh"

export MODPROBE_OPTIONS='-d /build/ours' KSRC=/build/tree
TEST_DEVICE=/ibstack/scripts/test-device

check "a host with no device is told so" fails_with 'has no RDMA device' $TEST_DEVICE mlx5_0
stack ours softhca
roce_pair softhca
check "a wrong name gets the right ones" fails_with "'mlx5_0'; there are: roce0 roce1" \
	$TEST_DEVICE mlx5_0
check "so does no name" fails_with 'one or two of: roce0 roce1' $TEST_DEVICE

check "the tests pass" prints '[1-9][0-9]* checks passed, .* 0 of the tests failed' \
	$TEST_DEVICE roce0,roce1/1
report=$(echo ibstack-report-*.txt)
check "the report names the core" grep -Fx "ib_core: $(</sys/module/ib_core/version)" "$report"
check "describes both devices" equal 'roce0 roce1' "$(sed -n 's/^hca_id:\s*//p' "$report" | xargs)"
check "has each test's verdict" equal 6 "$(grep -c '^ok .* ibstack/any_device: ' "$report")"
check "and the kernel's log" grep 'nvme.*new ctrl' "$report"
check "the build is gone" equal '' "$(find /var/tmp -name 'tmp.*')"
finish
