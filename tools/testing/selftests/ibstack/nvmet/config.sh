#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The configfs tree: its likeness to the distribution's target, bad values, and its root.
# timeout: 240
. "${0%/*}/../lib.sh"
. "$SELFTESTS/nvmet/lib.sh"

# What ours adds, the modes of keys, and values that are random or name the product.
DIFFERENT='device_(block_size|buffered_io)|dhchap_(ctrl_)?key f|device_uuid'
DIFFERENT+='|attr_(serial|model|firmware)'
# Values on which Linux's releases disagree: the version of NVMe, and what stands for "not set".
DIFFERENT+='|attr_version:|passthru/device_path:|referrals/r/addr_adrfam:'

# describe_tree: builds one of everything under $NVMET, and prints each file's mode and value.
describe_tree() (
	cd "$NVMET" && serve /dev/ram0 && mkdir "hosts/$HOST_NQN" subsystems/closed ports/2 \
		ports/1/referrals/r ports/1/ana_groups/2 &&
		ln -s "$PWD/hosts/$HOST_NQN" subsystems/closed/allowed_hosts/ || exit
	{ find . -printf '%p %y %m\n' && grep -rs '' .; } | grep -vE "$DIFFERENT" | sort
)

# refuses DIRECTORY NAME=VALUE...: each write fails, and leaves the value as it was.
refuses() {
	local pair before

	for pair in "${@:2}"; do
		before=$(<"$1/${pair%%=*}")
		echo "trying $pair"
		not set_in "$1" "$pair" && equal "$before" "$(<"$1/${pair%%=*}")" || return
	done
}

# cannot_serve PATH [NAME=VALUE...]
cannot_serve() {
	local dir=$NVMET/subsystems/$NQN/namespaces/2

	not add_namespace 2 "$@" && equal 0 "$(<"$dir/enable")" && rmdir "$dir"
}

# cannot_listen NAME=VALUE
cannot_listen() {
	add_port 3 addr_trsvcid=4421 "$1" && not offer 3 && rmdir "$NVMET/ports/3"
}

stack ours softhca
roce_pair softhca
ram_disks 1 8
load_target nvmet_rdma
# Linux's target lacks some of these, depending on its release and its options.
must mkdir -p "$NVMET"/{hosts/probe,subsystems/probe/namespaces/1,ports/1}
for name in dhchap passthru p2pmem resv_enable vendor_id ieee_oui qid_max discovery_nqn \
	addr_tsas param_mdts param_max_queue_size; do
	[[ $(find "$NVMET" -name "*$name*") ]] || DIFFERENT+="|$name"
done
must clear_target
describe_tree >theirs || bail "can't set up the distribution's target"
must clear_target

check "a clash of root names is refused" not load ib_nvmet
check "with a message that says so" logged 'ib_nvmet: configfs already has a "nvmet".*root=NAME'
check "a root that is no name is refused" not load ib_nvmet root=a/b
NVMET=/sys/kernel/config/beside
load_target ib_nvmet root=beside
describe_tree >ours || bail "can't set up our target"
check "under another root, one script builds the same tree" diff theirs ours
check "which has over a hundred entries and values" test "$(wc -l <ours)" -gt 100

subsystem=$NVMET/subsystems/$NQN
long=$(printf '%0300d' 0)
check "bad values for a subsystem" refuses "$subsystem" attr_allow_any_host=maybe attr_version=1 \
	attr_version=1.256 attr_serial="$long" attr_model=$'\x01' attr_firmware=123456789 \
	attr_ieee_oui=0x1000000 attr_cntlid_min=0 attr_cntlid_max=65520 attr_qid_max=0 \
	attr_qid_max=129 attr_pi_enable=x attr_vendor_id=0x10000 attr_subsys_vendor_id=x
check "an enabled namespace is fixed" refuses "$subsystem/namespaces/1" device_path=/dev/null \
	buffered_io=1 device_block_size=4096 device_uuid=$HOST_ID device_nguid=$HOST_ID \
	resv_enable=1
must set_namespace 1 enable=0
check "bad values for a namespace" refuses "$subsystem/namespaces/1" device_path= \
	device_block_size=1000 device_uuid=1234 device_nguid=${HOST_ID}00 ana_grpid=0 \
	ana_grpid=129 enable=maybe p2pmem=1 resv_enable=x
check "a missing feature is refused by name" logged 'p2pmem takes only 0'
must set_namespace 1 device_path="$subsystem/namespaces/1/absent"
check "no backend is looked for in configfs" fails_with cross-device set_namespace 1 enable=1
check "bad values for a host" refuses "$NVMET/hosts/$HOST_NQN" dhchap_hash=md5 dhchap_dhgroup=x
check "nor is there passthru" refuses "$subsystem/passthru" enable=1 device_path=/dev/nvme0 \
	io_timeout=x
check "a listening port is fixed" refuses "$NVMET/ports/1" addr_traddr=10.9.0.2 addr_trsvcid=1 \
	addr_adrfam=ipv6 param_inline_data_size=0 param_max_queue_size=32 param_mdts=3
check "bad values for a port" refuses "$NVMET/ports/2" addr_trtype=pigeon addr_adrfam=ipv5 \
	addr_traddr="$long" addr_trsvcid="$long" param_inline_data_size=x param_pi_enable=x
for dir in subsystems/nqn.2014-08.org.nvmexpress.discovery "subsystems/${long:0:224}" \
	"subsystems/$NQN/namespaces/"{0,4294967295,x} ports/65536 ports/1/ana_groups/129; do
	check "no directory ${dir:0:70}" not mkdir "$NVMET/$dir"
done
check "the discovery subsystem can't take another's name" refuses "$NVMET" discovery_nqn=closed
check "a host is no subsystem" not ln -s "$NVMET/hosts/$HOST_NQN" "$NVMET/ports/2/subsystems/"
check "a subsystem is no host" not ln -s "$subsystem" "$NVMET/subsystems/closed/allowed_hosts/"
check "a list of hosts excludes allow_any_host" \
	refuses "$NVMET/subsystems/closed" attr_allow_any_host=1
check "a subsystem that is offered stays" not rmdir "$NVMET/subsystems/closed" "$subsystem"

mkfifo fifo
for path in /nowhere /tmp /dev/null "$PWD/fifo"; do
	check "$path can't be served" cannot_serve "$path"
done
must load null_blk bs=4096
check "nor 512-byte blocks on a 4 KiB device" cannot_serve /dev/nullb0 device_block_size=512
for setting in addr_trtype=tcp addr_adrfam=fc addr_traddr=nonsense addr_traddr=10.9.0.1%lo \
	addr_trsvcid=70000 addr_trsvcid=4420 addr_treq=required; do
	check "no port with $setting" cannot_listen $setting
done
must add_port 3 addr_trsvcid=4421 param_pi_enable=1
check "a port may ask for protection information alone" offer 3
check "but then its subsystem can't" refuses "$subsystem" attr_pi_enable=1
must withdraw 3
check "a subsystem may ask alone too" set_in "$subsystem" attr_pi_enable=1
check "but the two are not linked" fails_with 'not supported' offer 3
finish
