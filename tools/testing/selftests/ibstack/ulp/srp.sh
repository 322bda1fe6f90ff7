#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# SRP: srptools find ib_srpt across the fabric, and ib_srp uses its disk. Then the same
# pair meets through the RDMA CM on RoCE.
# slow: it starts a fabric and the distribution's SCSI target
# timeout: 300
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/ulp/scsi_lib.sh"

SERVICE=00000000001b57ac

# gid HCA: its first, as 32 digits.
gid() {
	tr -d : <"/sys/class/infiniband/$1/ports/1/gids/0"
}

# A port is named by its GID, and an initiator by its GUID.
offer_srp() {
	local group initiator

	group=$LIO/srpt/0x$(gid "$TARGET_HCA")/tpgt_1 initiator=$(gid "$HOST_HCA")
	add_portal_group "$group" "0x0000000000000000${initiator:16}" &&
		set_in "$group" enable=1
}

# The SA lists the ports that do device management, and each is then asked what it has.
discovered() {
	prints "ioc_guid=$SERVICE,dgid=$(gid softib0),pkey=ffff,service_id=$SERVICE" \
		within 60 ibsrpdm -c -d /dev/infiniband/umad1
}

daemon_logs_in() {
	printf 'a dgid=%s\nd\n' "$(gid softib0)" >rules
	within 60 srp_daemon -o -e -i softib1 -p 1 -f rules && wait_for scsi_disk
}

log_in_by_address() {
	set_in /sys/class/infiniband_srp/srp-roce1-1 \
		"add_target=id_ext=$SERVICE,ioc_guid=$SERVICE,dest=$TARGET_ADDRESS:5555" &&
		wait_for scsi_disk
}

log_out() {
	local port

	for port in /sys/class/srp_remote_ports/*; do
		set_in "$port" delete=1
	done
	wait_for not scsi_disk
}

across_fabric() {
	must offer_srp
	check "ibsrpdm finds the target" wait_for discovered
	check "srp_daemon logs in" daemon_logs_in || return
	check_disk "$(scsi_disk)"
	check "a cable of the initiator's route is pulled" pull_route "$(lid hca1)" "$(lid hca0)"
	check "the disk reads back whole" holds random "$(scsi_disk)"
	# Linux 7.2's ib_srp crashes if it removes a port that these timers have blocked.
	must set_in /sys/class/srp_remote_ports/* fast_io_fail_tmo=off dev_loss_tmo=off
	check_removal
	check "the disk has gone with them" wait_for not scsi_disk
	must clear_portal_groups srpt
}

over_roce() {
	must offer_srp
	check "RoCE: it logs in" log_in_by_address || return
	check_disk "$(scsi_disk)"
	check "RoCE: it logs out" log_out
	check "RoCE: the target frees its queues" wait_for target_has_queues 0
	must clear_portal_groups srpt
}

stack ours softhca
scsi_backstore
must load ib_srp
must load ib_srpt srpt_service_guid=$SERVICE
must mkdir $LIO/srpt
defer rmdir $LIO/srpt
defer clear_portal_groups srpt
defer log_out
must set_in $LIO/srpt/discovery_auth rdma_cm_port=5555

on_fabric across_fabric
on_roce over_roce
finish
