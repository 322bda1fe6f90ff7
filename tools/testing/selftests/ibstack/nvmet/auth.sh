#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The distribution's host authenticates with DH-HMAC-CHAP, and is refused without its secret.
# needs: nvme_auth
# timeout: 300
# cpus: 2
# takes: 40
# slow: large DH groups take long
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

HOST=$NVMET/hosts/$HOST_NQN

# works HASH GROUP TRANSFORM: one way and mutually, with keys that the third transforms.
works() {
	local key ctrl_key

	key=$(new_key "$3") ctrl_key=$(new_key "$3")
	set_in "$HOST" dhchap_hash="hmac($1)" dhchap_dhgroup="$2" dhchap_key="$key" \
		dhchap_ctrl_key="$ctrl_key" || return
	dmesg -C
	connect -S "$key" && disconnect_all &&
		logged "qid 0: authenticated with hash hmac\($1\) dhgroup $2" &&
		not logged 'controller authenticated' &&
		connect -S "$key" -C "$ctrl_key" && head -c 1 "$(disk 1)" && disconnect_all &&
		logged 'qid 0: controller authenticated'
}

# refused WHY OPTION...: the host gets no controller, and the log has the reason.
refused() {
	dmesg -C
	not fabrics connect -n "$NQN" "${@:2}" && logged "$1"
}

# rejects FILE VALUE: the write fails.
rejects() {
	fails_with 'Invalid argument' set_in "$HOST" "$1=$2"
}

# rotate NAME FILE: a new key at the target, and then at the host, which authenticates again.
rotate() {
	local key

	key=$(new_key 2)
	trace nvt_cmd_done
	set_in "$HOST" "$1=$key" && set_in /sys/class/nvme/nvme0 "$2=$key" &&
		wait_for all_queues_have_authenticated && writes_go_on
}

# A mutual exchange is five commands.
all_queues_have_authenticated() {
	equal 15 "$(grep -c 'opcode=0x7f .*status=0x0$' "$TRACING/trace")"
}

stack ours softhca
roce_pair softhca
ram_disks 1 8
load_target
load_host
must serve /dev/ram0
must connect
key=$(new_key) ctrl_key=$(new_key)
must allow_host "$HOST_NQN" dhchap_key="$key"
check "listing a host with a key ends the controller that its name alone has got" \
	wait_for not controller_is live
must disconnect_all
must set_in "$HOST" dhchap_key=
must connect
must set_in "$HOST" dhchap_key="$key"
check "so does a first key" wait_for not controller_is live
must disconnect_all

check "no secret is refused" refused 'nvme0: qid 0: (no key|authentication)'
check "a wrong one" refused 'ib_nvmet: .*failed: its key is wrong' -S "$(new_key)"
check "the right bytes with another transform" refused 'its key is wrong' -S "${key/:00:/:01:}"
check "a malformed one, by the host" not fabrics connect -n "$NQN" -S "${key:0:30}:"
check "a mutual exchange, if the target has no key for it" \
	refused 'has no dhchap_ctrl_key here' -S "$key" -C "$ctrl_key"
must set_in "$HOST" dhchap_ctrl_key="$ctrl_key"
check "a target with the wrong key, by the host" \
	refused 'controller authentication failed' -S "$key" -C "$(new_key)"
check "which the target logs" logged 'it refuses our dhchap_ctrl_key'
check "discovery needs no secret" prints "subnqn: +$NQN" fabrics discover

for bad in x DHHC-1: DHHC-1:00: "${key/:00:/:04:}" "${key:0:30}:" "${key:0:12}!${key:13}" \
	"${ZERO_KEY/AAAA/BBBB}" $'\xef\xbb\xbf'"$key" "$key $key"; do
	check "a malformed key of ${#bad} characters is refused" rejects dhchap_key "$bad"
done
check "and the old one stays" equal "$key" "$(<"$HOST/dhchap_key")"
check "white space around a key is taken" set_in "$HOST" dhchap_key=" $key"$'\r'
check "and dropped" equal "$key" "$(<"$HOST/dhchap_key")"
check "only root can read a key" not as_user cat "$HOST/dhchap_key"
check "or the controller's" not as_user cat "$HOST/dhchap_ctrl_key"
must set_in "$HOST" dhchap_key=
check "a controller's key alone shuts the host out" refused 'has no usable dhchap_key'
must set_in "$HOST" dhchap_ctrl_key=
check "a malformed first key is refused" rejects dhchap_key "${key:0:40}"
check "and shuts the host out" refused 'has no usable dhchap_key'
check "no part of a key is logged" not logged "${key:10:8}"

check "SHA-256, no group" works sha256 null 0
check "SHA-384, no group, keys transformed by SHA-256" works sha384 null 1
check "SHA-512, no group, keys transformed by SHA-384" works sha512 null 2
check "SHA-256, ffdhe2048, keys transformed by SHA-512" works sha256 ffdhe2048 3
check "SHA-384, ffdhe3072" works sha384 ffdhe3072 0
check "SHA-512, ffdhe4096" works sha512 ffdhe4096 1
check "SHA-256, ffdhe6144" works sha256 ffdhe6144 2
check "SHA-512, ffdhe8192" works sha512 ffdhe8192 3

must set_in "$HOST" dhchap_dhgroup=ffdhe2048 dhchap_key="$key" dhchap_ctrl_key="$ctrl_key"
must connect -S "$key" -C "$ctrl_key" -i 2
writer.bin "$(disk 1)" /dev/ram0 progress >writer.log 2>&1 &
writer=$!
must wait_for writes_beyond 0
dmesg -C
check "every queue authenticates again with a new key, under I/O" rotate dhchap_key dhchap_secret
check "and with a new key of the controller's" rotate dhchap_ctrl_key dhchap_ctrl_secret
check "with no reconnection" not logged 'error recovery|econnect'
check "after a reset, the new keys hold" eval 'reset_controller && writes_go_on'
kill $writer
check "every acknowledged write is on the disk" wait $writer
must set_in /sys/class/nvme/nvme0 dhchap_secret="$key"
check "authenticating again with the old key ends the controller" \
	wait_for not controller_is live
finish
