#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Changes to a running target, as the distribution's host sees them: namespaces,
# access, discovery, paths, and the removal of the HCA.
# timeout: 400
# cpus: 2
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

SUBSYSTEM=$NVMET/subsystems/$NQN

has_size() {
	equal "$2" "$(blockdev --getsize64 "$(disk "$1")")"
}

# One Get Log Page of 8 KiB. Newer "nvme get-log" splits it, and asks for a part past the end.
discovered() {
	nvme admin-passthru /dev/nvme1 --opcode=2 --cdw10=0x07ff0070 --data-len=8192 --read \
		--raw-binary 2>/dev/null | grep -aq -- "$1"
}

# noticed COMMAND...: the host's discovery controller is told of COMMAND's change.
noticed() {
	: >"$TRACING/trace"
	"$@" && wait_for traced 'nvme1: NVME_AEN=0x70f002'
}

path_is() {
	equal "$1" "$(cat /sys/block/nvme0c*n1/ana_state)"
}

reads() {
	within 60 dd if="$(disk "$1")" of=/dev/null bs=4k count=1 iflag=direct
}

stack ours softhca
roce_pair softhca
ram_disks 1 8
truncate -s 4m file
load_target
load_host
must add_subsystem "$NQN"
must add_namespace 1 /dev/ram0
must add_port 1 param_mdts=5
must offer 1
must set_in "$SUBSYSTEM" attr_serial=SN123 attr_model='A model' attr_cntlid_min=70 \
	attr_vendor_id=0x1af4 attr_subsys_vendor_id=0x1b36
must connect -c 1

check "Identify has the configured identity" equal "SN123 A model 70" \
	"$(cat /sys/class/nvme/nvme0/{serial,model,cntlid} | xargs)"
check "its maker's numbers, and the port's limit" equal "$((0x1af4)) $((0x1b36)) 5" \
	"$(nvme id-ctrl /dev/nvme0 -o json | jq -r '"\(.vid) \(.ssvid) \(.mdts)"')"
check "the identity is fixed while a host is connected" not set_in "$SUBSYSTEM" attr_serial=other
check "there is an I/O queue for each processor" target_has_queues $(($(nproc) + 1))

must add_namespace 5000 "$PWD/file" buffered_io=1 device_nguid=00112233445566778899aabbccddeeff
check "a new namespace appears" wait_for has_disk 5000
check "with its UUID and NGUID" equal \
	"1b57ac00-0000-4000-8000-000000001388 00112233-4455-6677-8899-aabbccddeeff" \
	"$(cat /sys/block/nvme0n2/{uuid,nguid} | xargs)"
for size in 6291456 1048576; do
	truncate -s $size file
	must set_namespace 5000 revalidate_size=1
	check "the host sees it resized to $size" wait_for has_size 5000 $size
done
while dd if=/dev/zero of=/dev/nvme0n2 bs=64k count=16 oflag=direct conv=nocreat status=none; do
	touch written
done 2>/dev/null &
writer=$!
must wait_for test -e written
must set_namespace 5000 enable=0
wait $writer
check "a namespace that is disabled under I/O goes" wait_for not has_disk 5000
check "and the other stays" reads 1

for state in non-optimized inaccessible optimized; do
	must set_in "$NVMET/ports/1/ana_groups/1" ana_state=$state
	check "the host sees its path become $state" wait_for path_is $state
done
must mkdir "$NVMET/ports/1/ana_groups/2"
must set_in "$NVMET/ports/1/ana_groups/2" ana_state=non-optimized
must set_namespace 1 ana_grpid=2
must set_in /sys/class/nvme/nvme0 rescan_controller=1
check "and the namespace move to another group" wait_for path_is non-optimized

must fabrics connect -n nqn.2014-08.org.nvmexpress.discovery -k 30 -c 1
echo 1 >"$TRACING/events/nvme/nvme_async_event/enable"
defer set_in "$TRACING/events/nvme/nvme_async_event" enable=0
must add_subsystem second
check "a new subsystem raises a discovery notice" noticed offer 1 second
check "and is in the log" discovered second
check "closing it to this host raises one" \
	noticed set_in "$NVMET/subsystems/second" attr_allow_any_host=0
check "a host that isn't allowed gets no entry" not discovered second
check "and no controller" not fabrics connect -n second
check "and is told why" logged 'Connect for subsystem second is not allowed'
must mkdir "$NVMET/hosts/$HOST_NQN" "$NVMET/hosts/other"
must ln -s "$NVMET/hosts/other" "$NVMET/subsystems/second/allowed_hosts/"
check "allowing another host doesn't let it in" not fabrics connect -n second
check "nor show it the entry" not discovered second
check "allowing it raises a notice" \
	noticed ln -s "$NVMET/hosts/$HOST_NQN" "$NVMET/subsystems/second/allowed_hosts/"
check "it gets the entry" discovered second
check "and a controller" connect_until_refused second
must rm "$NVMET/subsystems/second/allowed_hosts/$HOST_NQN"
check "which ends when it is no longer allowed" wait_for not test -e /sys/class/nvme/nvme2
must mkdir "$NVMET/ports/1/referrals/elsewhere"
must set_in "$NVMET/ports/1/referrals/elsewhere" addr_trtype=rdma addr_adrfam=ipv4 \
	addr_traddr=10.9.0.77 addr_trsvcid=4420 enable=1
check "a referral is in the log" discovered 10.9.0.77
must set_in /sys/class/nvme/nvme1 delete_controller=1

while dd if=/dev/nvme0n1 of=/dev/null bs=64k count=16 iflag=direct status=none; do
	touch was-read
done &
reader=$!
must wait_for test -e was-read
check "the target's HCA is removed under I/O" within 60 rdma link delete roce0
check "the host notices" wait_for 60 not controller_is live
must rdma link add roce0 type softhca netdev veth0
check "the port listens on the new HCA, and the host reconnects" wait_for 90 controller_is live
check "and reads" reads 1
check "the reads that were under way did not fail" kill $reader
finish
