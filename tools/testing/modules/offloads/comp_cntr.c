// SPDX-License-Identifier: GPL-2.0-only
/* Completion counters, which only a program's own changes move. */
#include "offloads.h"

struct offloads_cntr {
	struct ib_comp_cntr ib;
	u64 values[2];
};

static u64 *value_of(struct ib_comp_cntr *cntr, enum ib_comp_cntr_entry entry)
{
	struct offloads_cntr *own = container_of(cntr, struct offloads_cntr, ib);

	return &own->values[entry == IB_COMP_CNTR_ENTRY_ERR];
}

static int create_cntr(struct ib_comp_cntr *cntr, struct uverbs_attr_bundle *attrs)
{
	return 0;
}

static int destroy_cntr(struct ib_comp_cntr *cntr)
{
	return 0;
}

static int modify_cntr(struct ib_comp_cntr *cntr, enum ib_comp_cntr_entry entry,
		       enum ib_comp_cntr_modify_op op, u64 value)
{
	u64 *now = value_of(cntr, entry);

	*now = op == IB_COMP_CNTR_MODIFY_OP_INC ? *now + value : value;
	return 0;
}

static int read_cntr(struct ib_comp_cntr *cntr, enum ib_comp_cntr_entry entry, u64 *value)
{
	*value = *value_of(cntr, entry);
	return 0;
}

static int query_caps(struct ib_device *dev, struct ib_comp_cntr_caps *caps,
		      struct uverbs_attr_bundle *attrs)
{
	*caps = (struct ib_comp_cntr_caps){ U32_MAX, 77, 0x1f };
	return 0;
}

static int attach_cntr(struct ib_qp *qp, struct ib_comp_cntr *cntr,
		       struct ib_qp_attach_comp_cntr_attr *attr)
{
	offloads_saw("attach ops=%#x before=%#x listed=%d", attr->op_mask, qp->comp_cntr_op_mask,
		     xa_load(&qp->comp_cntrs, attr->op_mask) == cntr);
	return attr->op_mask & IB_QP_ATTACH_COMP_CNTR_OP_REMOTE_RDMA_WRITE ? -EOPNOTSUPP : 0;
}

const struct ib_device_ops offloads_comp_cntr_ops = {
	.create_comp_cntr = create_cntr,
	.destroy_comp_cntr = destroy_cntr,
	.modify_comp_cntr = modify_cntr,
	.read_comp_cntr = read_cntr,
	.query_comp_cntr_caps = query_caps,
	.qp_attach_comp_cntr = attach_cntr,
	INIT_RDMA_OBJ_SIZE(ib_comp_cntr, offloads_cntr, ib),
};
