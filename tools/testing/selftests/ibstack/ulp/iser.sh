#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# iSER: open-iscsi, through ib_iser, discovers and uses a disk that ib_isert serves.
# slow: it starts several programs twice over, once for each link
# timeout: 300
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/scsi_lib.sh"

TARGET=iqn.2025-01.test.ibstack:disk
INITIATOR=iqn.2025-01.test.ibstack:host

offer_iser() {
	local group=$LIO/iscsi/$TARGET/tpgt_1

	add_portal_group "$group" "$INITIATOR" && mkdir "$group/np/$TARGET_ADDRESS:3260" &&
		set_in "$group" "np/$TARGET_ADDRESS:3260/iser=1" attrib/authentication=0 enable=1
}

# iscsiadm misses a PDU that arrives before the kernel has answered its request to send one. On a
# kernel that preempts, the target can be that fast, unless iscsiadm has the higher priority.
iscsi() {
	within 60 chrt 1 iscsiadm "$@"
}

log_in() {
	iscsi -m node -T "$TARGET" -I iser --login && wait_for scsi_disk
}

log_out() {
	iscsi -m node --logoutall=all && wait_for not scsi_disk
}

use_iser() {
	must offer_iser
	check "$LINK: discovery lists the target" \
		prints "$TARGET" iscsi -m discovery -t sendtargets -p "$TARGET_ADDRESS" -I iser
	check "$LINK: it logs in" log_in || return
	check_disk "$(scsi_disk)"
	check "$LINK: it logs out" log_out
	check "$LINK: the target frees its queues" wait_for target_has_queues 0 "$TARGET_HCA"
}

across_fabric() {
	use_iser
	must clear_portal_groups iscsi
}

# The initiator's HCA stays: ib_iser keeps its session below that device in sysfs.
over_roce() {
	use_iser
	check "RoCE: it logs in again" log_in
	check "RoCE: the target's HCA is removed while it is connected" rdma link delete roce0
	check "RoCE: the initiator gives the session up" log_out
}

stack ours softhca
scsi_backstore
must modprobe -a ib_iser ib_isert
must mkdir "$LIO"/iscsi
defer rmdir "$LIO"/iscsi
defer clear_portal_groups iscsi

mkdir -p /run/lock
must mount -t tmpfs none /etc/iscsi
defer umount -l /etc/iscsi
echo "InitiatorName=$INITIATOR" >/etc/iscsi/initiatorname.iscsi
: >/etc/iscsi/iscsid.conf
iscsid --foreground >iscsid.log 2>&1 &
must wait_for grep ISCSIADM /proc/net/unix
defer log_out

on_fabric across_fabric
on_roce over_roce
finish
