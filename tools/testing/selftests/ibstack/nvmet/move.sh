#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# nvmetcli moves a running service from Linux's target to ours and back, by the manual's steps.
# The host stays connected, and verifies what it writes.
# needs: nvmetcli
# timeout: 600
# cpus: 2
# takes: 120
# slow: nvmetcli takes seconds to start
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

# What only ours saves
ADDITIONS='del(.subsystems[].namespaces[].device | .block_size, .buffered_io)'

# describe_disks: as the host knows them, after it has asked again.
describe_disks() {
	local nsid

	for nsid in 1 2; do
		nvme id-ns "$(disk $nsid)" | grep -E '^(nsze|nguid|eui64|rescap|anagrpid|lbaf)'
		nvme ns-descs "$(disk $nsid)"
		echo "$(disk $nsid) $(blockdev --getss --getsize64 "$(disk $nsid)")"
	done
	nvme id-ctrl /dev/nvme0 | grep -E '^(vid|ssvid|sn|mn|fr|ieee|ver|subnqn) '
}

# same_save FILE [FILTER]: what is saved now is that file. Lists are in no order, and
# Linux's releases show a path that is not set in two ways.
same_save() {
	local sorted='walk(if type == "array" then sort elif . == "(null)" then "" else . end)'

	nvmetcli save now.json &&
		diff <(jq -S "${2:-.} | $sorted" "$1") <(jq -S "${2:-.} | $sorted" now.json)
}

restores_quietly() {
	equal '' "$(nvmetcli restore "$1" 2>&1)"
}

host_carries_on() {
	wait_for 90 controller_is live && writes_go_on && diff disks <(describe_disks)
}

stack ours softhca
roce_pair softhca
ram_disks 2 8
must make_file_system /dev/ram1 "$PWD/fs"
must truncate -s 2m fs/file
load_target nvmet_rdma
load_host
key=$(new_key 1) ctrl_key=$(new_key)
must add_subsystem
must add_subsystem other
must set_in "$NVMET/subsystems/$NQN" attr_model='Disk shelf' attr_ieee_oui=0x123456 \
	attr_cntlid_min=100 attr_pi_enable=1
must allow_host "$HOST_NQN" dhchap_key="$key" dhchap_ctrl_key="$ctrl_key" dhchap_dhgroup=ffdhe2048
must add_namespace 1 /dev/ram0 device_nguid="$HOST_ID" resv_enable=1
must add_namespace 2 "$PWD/fs/file" ana_grpid=2
must add_port 1 param_inline_data_size=8192
must mkdir "$NVMET/ports/1/"{ana_groups/2,referrals/next}
must set_in "$NVMET/ports/1/ana_groups/2" ana_state=non-optimized
must set_in "$NVMET/ports/1/referrals/next" addr_trtype=tcp addr_adrfam=ipv4 addr_traddr=10.9.0.7 \
	addr_trsvcid=8009 enable=1
must offer 1 other
must offer
must connect -S "$key" -C "$ctrl_key" --reconnect-delay=2
must wait_for has_disk 2
describe_disks >disks
nice -n 19 writer.bin "$(disk 1)" /dev/ram0 progress >writer.log 2>&1 &
writer=$!
must wait_for writes_beyond 0

must nvmetcli save theirs.json
must nvmetcli clear
must rmmod nvmet_rdma nvmet
must load ib_nvmet
check "Linux's configuration restores here, with no complaint" restores_quietly theirs.json
check "the host carries on, with the same disks" host_carries_on
check "a save here has all that Linux's had" same_save theirs.json "$ADDITIONS"

must nvmetcli save ours.json
must nvmetcli clear
must rmmod ib_nvmet
must modprobe nvmet_rdma
check "and restores on Linux's target" nvmetcli restore ours.json
check "where the host carries on again" host_carries_on
check "and nothing is lost" same_save theirs.json
kill $writer
check "every acknowledged write is on the disk" wait $writer
diag "$(<writer.log)"

must disconnect_all
must nvmetcli clear
must rmmod nvmet_rdma nvmet
must load ib_nvmet
must nvmetcli restore ours.json
must set_namespace 2 enable=0 buffered_io=1 device_block_size=512 enable=1
must nvmetcli save ours.json
check "our own settings are restored" \
	eval 'restores_quietly ours.json && same_save ours.json'
check "buffered_io among them" equal 1 "$(<"$NVMET/subsystems/$NQN/namespaces/2/buffered_io")"

jq '.ports[0].param.pi_enable = "1"' ours.json >protected.json
check "a file that asks for protection information is refused" not nvmetcli restore protected.json
check "by the setting's name" logged 'param_pi_enable of port 1 and attr_pi_enable'
check "and its disks are not served" not fabrics connect -n "$NQN" -S "$key"
jq '.hosts[0].dhchap |= (.key |= .[:40] | .ctrl_key = "")' ours.json >cut.json
check "a key that is cut short is refused by name" prints dhchap_key nvmetcli restore cut.json
check "and its host is not served" not fabrics connect -n "$NQN"
finish
