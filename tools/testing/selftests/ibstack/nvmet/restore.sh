#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The files that nvmetcli 0.9 has saved on Linux's target, of three series, restore here.
# timeout: 240
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

SUBSYSTEM=$NVMET/subsystems/$NQN

# Only "testing" has nvmetcli. This makes of a saved file the steps that its restore takes, in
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
	(.ana_groups[] | "\($dir)/ana_groups/\(.grpid)" as $dir |
		(select(.grpid > 1) | ["make", $dir]), sets($dir; "ana")),
	(.referrals[] | "\($dir)/referrals/\(.name)" as $dir | ["make", $dir],
		sets($dir; "addr"), plain($dir; "enable"))) | @tsv'

# restore FILE: like nvmetcli, it names a value that is refused, and goes on.
restore() {
	local step path value

	while IFS=$'\t' read -r step path value; do
		case $step in
		make) mkdir "$NVMET/$path" ;;
		link) ln -s "$NVMET/$path" "$NVMET/$value/" ;;
		set) [ -f "$NVMET/$path" ] && printf %s "$value" >"$NVMET/$path" ;;
		esac || echo "failed: $step $path $value"
	done < <(jq -r "$STEPS" "$1")
}

# restores FILE: with no complaint, but that a kernel without authentication takes no key.
restores() {
	local allowed='^$'

	kernel_has nvme_auth || allowed='dhchap_key|write error'
	! restore "$1" 2>&1 | grep -vE "$allowed"
}

# What a host saw of the disk on Linux's target
SEEN="0123456789abcdef Linux 1b57ac00-0000-4000-8000-000000000001 $HOST_ID 512 8388608"

sees_the_disk() {
	local seen

	HOST_NQN=$1 connect "${@:2}" || return
	seen=$(cd /sys/block/nvme0n1 && cat device/{serial,model} uuid nguid)
	equal "$SEEN" "$(xargs <<<"$seen $(blockdev --getss --getsize64 "$(disk 1)")")" &&
		disconnect_all
}

stack ours softhca
roce_pair softhca
ram_disks 1 8
load_target
load_host

for series in 6.1 6.12 7.2; do
	CHECK_PREFIX="$series: "
	check "the file restores" restores "$SELFTESTS/nvmet/saved-on-$series.json"
	check "a host sees the same disk" sees_the_disk plain
	check "one that is not listed is refused" not fabrics connect -n "$NQN"
	if [ $series != 6.1 ]; then
		HOST_NQN=keyed check "and one that lacks its key" not fabrics connect -n "$NQN"
		! kernel_has nvme_auth || check "which admits it" sees_the_disk keyed -S $ZERO_KEY
	fi
	[ $series = 7.2 ] || must clear_target
done
check "reservations are on" equal 1 "$(<"$SUBSYSTEM/namespaces/1/resv_enable")"
finish
