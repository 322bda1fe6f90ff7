#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The any_device group on softhca's RoCE devices. It loads and unloads what it needs.
# slow: it runs a whole group
# timeout: 300
# takes: 20
. "${0%/*}/../lib.sh"
. "$SELFTESTS/harness/any_device_lib.sh"

# There modprobe finds our modules, as after "make install".
export MODPROBE_OPTIONS='-d /build/ours'
must load softhca direct=0
roce_pair softhca
touch /tmp/bystander
must ip netns add bystander

check_group roce0 roce1
check "its data crossed the link" test "$(</sys/class/net/veth0/statistics/tx_bytes)" -gt 6000000

check "a device that isn't there is named" \
	fails_with "no RDMA port 'roce7'; the devices are: roce0 roce1" \
	env DEVICES=roce7 "$SELFTESTS/any_device/verbs.sh"
echo 0 >/proc/sys/net/ipv4/conf/veth1/accept_local
check "so is the setting that two ports of one host need" fails_with accept_local=1 \
	env DEVICES='roce0 roce1' "$SELFTESTS/any_device/verbs.sh"
env -u DEVICES "$SELFTESTS/any_device/verbs.sh" >/dev/null
check "with no device, a test skips itself with status 4" equal 4 $?
finish
