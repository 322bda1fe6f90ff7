#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Every module of the installed kernel that uses the RDMA core loads on ours, unmodified.
# kernel: distribution, since its modules are the subject
# timeout: 300
# slow: a new stable kernel can change what it expects
# takes: 40
. "${0%/*}/../lib.sh"
. "$SELFTESTS/kernel_api/lib.sh"

# A module that is new here needs a row in the table of Documentation/compatibility.md too.
KNOWN=(bnxt_re hfi1 ib_mthca ib_qib irdma iw_cxgb4 mana_ib mlx4_ib mlx5_ib ocrdma qedr rdma_rxe
	rdmavt usnic_verbs 9pnet_rdma ib_ipoib ib_iser ib_isert ib_srp ib_srpt nvme_rdma nvmet_rdma
	rds_rdma rpcrdma smc hns_roce_hw_v2)

stack ours
their_exports >theirs
our_exports >ours

# A module that merely depends on a user of the core is none itself.
names=()
while read -r file; do
	nm --undefined-only "$MODULES/$file" | grep -owFf theirs >>imports || continue
	file=${file##*/}
	file=${file%%.*}
	names+=("${file//-/_}")
done < <(grep -v '^kernel/drivers/infiniband/core/' "$MODULES/modules.dep" |
	grep ' kernel/drivers/infiniband/core/' | cut -d: -f1)
sort -u imports >imported
diag "${#names[@]} modules import $(wc -l <imported) of the core's symbols"

# Each kernel has only some of them.
shipped=$(sed 's|.*/||; s/\.ko$//; y/-/_/' "$MODULES/modules.order")
check "they are the modules that we know of, and no other" equal \
	"$(printf '%s\n' "${KNOWN[@]}" | grep -Fx "$shipped" | sort | xargs)" \
	"$(printf '%s\n' "${names[@]}" | sort | xargs)"

check "the list of imports is a real one" grep -x ib_register_device imported
check "our core exports them all" none "$(comm -23 imported ours)"

loads() {
	modprobe "$1" && [ -d "/sys/module/$1" ]
}
for name in "${names[@]}"; do
	check "$name loads" loads "$name"
done
# Linux 7.3 warns about hfi1's own tracepoints. That report is dropped, if it is the only one.
if [[ $(logged 'EVENT ERROR: Event hfi1_') && $(logged 'WARNING:|BUG[: ]' | wc -l) = 1 ]]; then
	dmesg --clear
fi
check "the core below them is still ours" grep -q 'ibcore_is_ibstack.\[ib_core\]' /proc/kallsyms
check "none was forced" not grep '(.*F.*)$' /proc/modules

unloaded() {
	unload_modules
	[ ! -d /sys/module/ib_core ]
}
check "they all unload, and then the core" wait_for unloaded
finish
