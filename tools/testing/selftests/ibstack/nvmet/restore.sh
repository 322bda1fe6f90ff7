#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A configuration that nvmetcli saved on Linux's target restores, and its keys lock hosts out.
# timeout: 240
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

SUBSYSTEM=$NVMET/subsystems/$NQN

# Debian 12 has no nvmetcli. This makes of a saved file the steps that its restore takes, in
# the same order. A "set" is of a file GROUP_NAME, and an empty value is never written.
# shellcheck disable=SC2016 # jq's variables
STEPS='
def sets($dir; groups): . as $node | groups as $group | $node[$group] // {} | to_entries[] |
	["set", "\($dir)/\($group)_\(.key)", .value];
def plain($dir; names): names as $name | select(has($name)) | ["set", "\($dir)/\($name)", .[$name]];
(.hosts[] | "hosts/\(.nqn)" as $dir | ["make", $dir], sets($dir; "dhchap")),
(.subsystems[] | "subsystems/\(.nqn)" as $dir | ["make", $dir],
	(.namespaces[] | "\($dir)/namespaces/\(.nsid)" as $dir | ["make", $dir],
		sets($dir; "device", "ana", "resv"), plain($dir; "enable", "ana_grpid")),
	(.allowed_hosts[] | ["link", "hosts/\(.)", "\($dir)/allowed_hosts"]),
	(.passthru[]? | "\($dir)/passthru" as $dir | sets($dir; "device"),
		plain($dir; "clear_ids", "admin_timeout", "io_timeout")),
	sets($dir; "attr")),
(.ports[] | "ports/\(.portid)" as $dir | ["make", $dir], sets($dir; "addr", "param"),
	(.subsystems[] | ["link", "subsystems/\(.)", "\($dir)/subsystems"]),
	(.ana_groups[]? | sets("\($dir)/ana_groups/\(.grpid)"; "ana"))) | @tsv'

# restore FILE: like nvmetcli it goes on after a value that is refused, but it fails in the end.
restore() {
	local step path value status=0

	while IFS=$'\t' read -r step path value; do
		case $step in
		make) mkdir "$NVMET/$path" ;;
		link) ln -s "$NVMET/$path" "$NVMET/$value/" ;;
		set) [ -f "$NVMET/$path" ] && printf %s "$value" >"$NVMET/$path" ;;
		esac || { echo "failed: $step $path $value" && status=1; }
	done < <(jq -r "$STEPS" "$1")
	return "$status"
}

# saved DIRECTORY GROUP: what nvmetcli saves of it, which is each writable file GROUP_*.
saved() {
	local file

	find "$1" -maxdepth 1 -name "$2_*" -perm -u+w | while read -r file; do
		echo "${file##*/"$2"_}=$(<"$file")"
	done | jq -Rn '[inputs | capture("(?<key>[^=]*)=(?<value>.*)")] | from_entries'
}

connects_as() {
	HOST_NQN=$1 connect_until_refused "$NQN"
}

stack ours softhca
roce_pair softhca
ram_disks 1 8
load_target
load_host

check "the file restores with no complaint" restore "$SELFTESTS/nvmet/saved-config.json"
check "a host with a key is refused" not connects_as keyed
check "and the log says why" logged 'refused a Connect.*keyed.*authentication'
must disconnect_all
check "a host without one gets the disk" eval 'connects_as plain && wait_for has_disk 1'
check "a key that comes later is taken" set_in "$NVMET/hosts/plain" dhchap_ctrl_key=mistyped
check "and ends the host's controller" wait_for not test -e /sys/class/nvme/nvme0
check "only root can read a key" equal 600 "$(stat -c %a "$NVMET/hosts/keyed/dhchap_key")"
check "passthru takes what older kernels save" set_in "$SUBSYSTEM/passthru" device_path='(null)' \
	enable=0 clear_ids=1 io_timeout=30
must disconnect_all

must set_namespace 1 enable=0 device_block_size=4096 enable=1
jq --argjson device "$(saved "$SUBSYSTEM/namespaces/1" device)" \
	--argjson dhchap "$(saved "$NVMET/hosts/keyed" dhchap)" \
	'.subsystems[0] += { attr: { allow_any_host: "1" }, allowed_hosts: [] } |
	.subsystems[0].namespaces[0].device = $device | .hosts[1].dhchap = $dhchap' \
	"$SELFTESTS/nvmet/saved-config.json" >ours.json
must clear_target
check "what is saved from our target restores" restore ours.json
must connect
check "with its block size" equal 4096 "$(blockdev --getss "$(disk 1)")"
must disconnect_all
check "and its key, which holds on a subsystem that is open to all" not connects_as keyed
must set_in "$NVMET/hosts/keyed" dhchap_key=
check "until it is cleared" connects_as keyed
finish
