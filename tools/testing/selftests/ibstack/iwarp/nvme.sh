#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The distribution's NVMe host uses a disk that ib_nvmet serves over siw, until that is removed.
# timeout: 240
# slow: siw has races of its own
. "${0%/*}/../lib.sh"
. "$SELFTESTS/iwarp/lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

stack ours siw
iwarp_pair
ram_disks 1 32
load_target
load_host
must serve /dev/ram0

use_disk iWARP
check "the backend holds the file" holds_file /dev/ram0
check "no queue is left" wait_for target_has_queues 0 iw0

# TCP then holds the target's pages long after the WRITE, and a SEND overtakes each READ.
must connect
defer tc qdisc delete dev lo root
must tc qdisc add dev lo root netem delay 3ms
check "reads and writes are verified while packets are delayed" verified_io "$(disk 1)" \
	--name=delayed --iodepth=16 --bsrange=4k-64k --size=2m --verify_backlog=8
must tc qdisc delete dev lo root
must nvme disconnect -n "$NQN" >/dev/null

echo 0 >/sys/module/ib_nvmet/parameters/max_connections
check "a rejection's data reaches the host" \
	eval "! fabrics discover && logged 'Connect rejected.*reset by the peer.*resource'"
echo 100 >/sys/module/ib_nvmet/parameters/max_connections

must connect --reconnect-delay=1
writer.bin "$(disk 1)" /dev/ram0 progress >writer.log 2>&1 &
writer=$!
must wait_for writes_beyond 0
check "the target's device is removed under writes" within 60 rdma link delete iw0
must rdma link add iw0 type siw netdev veth0
check "they go on once it is back" writes_go_on
kill $writer
check "and each that was acknowledged is on the disk" eval "wait $writer || ! cat writer.log"
check "the host's device is removed under its controller" within 60 rdma link delete iw1
check "the target hears of it" wait_for target_has_queues 0 iw0
check "every queue was flushed" not logged 'did not flush'
finish
