// SPDX-License-Identifier: GPL-2.0-only
/*
 * The completion counters that are attached to a QP. Drivers read them in qp->comp_cntrs, where
 * the index of each is the mask of the operations that it counts.
 */
#include "verbs/internal.h"

void ibcore_qp_comp_cntrs_init(struct ib_qp *qp)
{
	xa_init(&qp->comp_cntrs);
}

int ibcore_qp_attach_comp_cntr(struct ib_qp *qp, struct ib_comp_cntr *cntr,
			       struct ib_qp_attach_comp_cntr_attr *attr)
{
	u32 ops = attr->op_mask;
	int err;

	if (!ops || qp->real_qp != qp)
		return -EINVAL;
	if (ops & qp->comp_cntr_op_mask)
		return -EBUSY;
	err = xa_insert(&qp->comp_cntrs, ops, cntr, GFP_KERNEL_ACCOUNT);
	if (err)
		return err;
	err = qp->device->ops.qp_attach_comp_cntr(qp, cntr, attr);
	if (err) {
		xa_erase(&qp->comp_cntrs, ops);
		return err;
	}
	qp->comp_cntr_op_mask |= ops;
	atomic_inc(&cntr->usecnt);
	return 0;
}

/* Runs once the driver has destroyed the QP. */
void ibcore_qp_comp_cntrs_release(struct ib_qp *qp)
{
	struct ib_comp_cntr *cntr;
	unsigned long ops;

	xa_for_each(&qp->comp_cntrs, ops, cntr)
		atomic_dec(&cntr->usecnt);
	xa_destroy(&qp->comp_cntrs);
}
