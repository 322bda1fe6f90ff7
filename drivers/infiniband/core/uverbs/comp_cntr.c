// SPDX-License-Identifier: GPL-2.0-only
/*
 * The methods for completion counters. A counter is attached to QPs, for chosen operations. The
 * card counts their completions in it, successes and errors apart, so that a program can wait
 * for a number and poll no CQ. An attachment lasts until its QP is destroyed.
 */

#include "uverbs/internal.h"

#define ATTACH_OPS (IB_QP_ATTACH_COMP_CNTR_OP_SEND | IB_QP_ATTACH_COMP_CNTR_OP_RECV |	\
		    IB_QP_ATTACH_COMP_CNTR_OP_RDMA_READ |				\
		    IB_QP_ATTACH_COMP_CNTR_OP_REMOTE_RDMA_READ |			\
		    IB_QP_ATTACH_COMP_CNTR_OP_RDMA_WRITE |				\
		    IB_QP_ATTACH_COMP_CNTR_OP_REMOTE_RDMA_WRITE)

static int UVERBS_HANDLER(UVERBS_METHOD_COMP_CNTR_CREATE)(struct uverbs_attr_bundle *attrs)
{
	struct ib_device *ibdev = attrs->context->device;
	struct ib_comp_cntr *cntr;
	int err;

	if (!ibdev->ops.create_comp_cntr || !ibdev->ops.qp_attach_comp_cntr)
		return -EOPNOTSUPP;
	cntr = rdma_zalloc_drv_obj_gfp(ibdev, ib_comp_cntr, GFP_KERNEL_ACCOUNT);
	if (!cntr)
		return -ENOMEM;
	cntr->device = ibdev;
	cntr->uobject = uverbs_attr_get_uobject(attrs, UVERBS_ATTR_CREATE_COMP_CNTR_HANDLE);
	ibcore_res_init(&cntr->res, RDMA_RESTRACK_COMP_CNTR, NULL);

	err = ibdev->ops.create_comp_cntr(cntr, attrs);
	if (err) {
		kfree(cntr);
		return err;
	}
	ibcore_res_add(ibdev, &cntr->res);
	uverbs_uobj_created(attrs, cntr->uobject, cntr);
	return 0;
}

static int UVERBS_HANDLER(UVERBS_METHOD_COMP_CNTR_MODIFY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_comp_cntr *cntr = uverbs_attr_get_obj(attrs, UVERBS_ATTR_MODIFY_COMP_CNTR_HANDLE);
	u64 entry = uverbs_attr_u64(attrs, UVERBS_ATTR_MODIFY_COMP_CNTR_ENTRY);
	u64 value = uverbs_attr_u64(attrs, UVERBS_ATTR_MODIFY_COMP_CNTR_VALUE);
	u64 op = uverbs_attr_u64(attrs, UVERBS_ATTR_MODIFY_COMP_CNTR_OP);

	if (!cntr->device->ops.modify_comp_cntr)
		return -EOPNOTSUPP;
	if (entry > IB_COMP_CNTR_ENTRY_ERR || op > IB_COMP_CNTR_MODIFY_OP_INC)
		return -EINVAL;
	return cntr->device->ops.modify_comp_cntr(cntr, entry, op, value);
}

static int UVERBS_HANDLER(UVERBS_METHOD_COMP_CNTR_READ)(struct uverbs_attr_bundle *attrs)
{
	struct ib_comp_cntr *cntr = uverbs_attr_get_obj(attrs, UVERBS_ATTR_READ_COMP_CNTR_HANDLE);
	u64 entry = uverbs_attr_u64(attrs, UVERBS_ATTR_READ_COMP_CNTR_ENTRY), value = 0;
	int err;

	if (!cntr->device->ops.read_comp_cntr)
		return -EOPNOTSUPP;
	if (entry > IB_COMP_CNTR_ENTRY_ERR)
		return -EINVAL;
	err = cntr->device->ops.read_comp_cntr(cntr, entry, &value);
	if (err)
		return err;
	return uverbs_reply(attrs, UVERBS_ATTR_READ_COMP_CNTR_RESP_VALUE, &value, sizeof(value));
}

static int comp_cntr_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why,
			     struct uverbs_attr_bundle *attrs)
{
	struct ib_comp_cntr *cntr = uobj->object;
	int err;

	if (atomic_read(&cntr->usecnt))
		return -EBUSY;
	ibcore_res_del(cntr->device, &cntr->res);
	err = cntr->device->ops.destroy_comp_cntr(cntr);
	if (err) {
		ibcore_res_add(cntr->device, &cntr->res);
		return err;
	}
	kfree(cntr);
	return 0;
}

static int UVERBS_HANDLER(UVERBS_METHOD_QUERY_COMP_CNTR_CAPS)(struct uverbs_attr_bundle *attrs)
{
	struct ib_device *ibdev = attrs->context->device;
	struct ib_comp_cntr_caps caps = {};
	int err;

	if (!ibdev->ops.query_comp_cntr_caps)
		return -EOPNOTSUPP;
	err = ibdev->ops.query_comp_cntr_caps(ibdev, &caps, attrs);
	if (err)
		return err;
	err = uverbs_reply(attrs, UVERBS_ATTR_QUERY_COMP_CNTR_CAPS_MAX_COUNTERS,
			   &caps.max_counters, sizeof(caps.max_counters));
	if (err)
		return err;
	err = uverbs_reply(attrs, UVERBS_ATTR_QUERY_COMP_CNTR_CAPS_MAX_VALUE,
			   &caps.max_value, sizeof(caps.max_value));
	if (err)
		return err;
	return uverbs_reply(attrs, UVERBS_ATTR_QUERY_COMP_CNTR_CAPS_SUPPORTED_QP_ATTACH_OPS,
			    &caps.supported_qp_attach_ops, sizeof(caps.supported_qp_attach_ops));
}

static int UVERBS_HANDLER(UVERBS_METHOD_QP_ATTACH_COMP_CNTR)(struct uverbs_attr_bundle *attrs)
{
	struct ib_qp *qp = uverbs_attr_get_obj(attrs, UVERBS_ATTR_QP_ATTACH_COMP_CNTR_HANDLE);
	struct ib_qp_attach_comp_cntr_attr attr;
	struct ib_comp_cntr *cntr;
	int err;

	cntr = uverbs_attr_get_obj(attrs, UVERBS_ATTR_QP_ATTACH_COMP_CNTR_CNTR_HANDLE);
	err = uverbs_get_flags32(&attr.op_mask, attrs, UVERBS_ATTR_QP_ATTACH_COMP_CNTR_OP_MASK,
				 ATTACH_OPS);
	if (err)
		return err;
	return ibcore_qp_attach_comp_cntr(qp, cntr, &attr);
}

static bool has_comp_cntrs(const struct ib_device *ibdev)
{
	return ibdev->ops.destroy_comp_cntr;
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_COMP_CNTR_CREATE,
			    UVERBS_CREATES(UVERBS_ATTR_CREATE_COMP_CNTR_HANDLE, COMP_CNTR));

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_COMP_CNTR_MODIFY,
			    UVERBS_CHANGES(UVERBS_ATTR_MODIFY_COMP_CNTR_HANDLE, COMP_CNTR),
			    UVERBS_IN(UVERBS_ATTR_MODIFY_COMP_CNTR_ENTRY, u64, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_MODIFY_COMP_CNTR_OP, u64, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_MODIFY_COMP_CNTR_VALUE, u64, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_COMP_CNTR_READ,
			    UVERBS_USES(UVERBS_ATTR_READ_COMP_CNTR_HANDLE, COMP_CNTR, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_READ_COMP_CNTR_ENTRY, u64, UA_MANDATORY),
			    UVERBS_OUT(UVERBS_ATTR_READ_COMP_CNTR_RESP_VALUE, u64, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD_DESTROY(UVERBS_METHOD_COMP_CNTR_DESTROY,
				    UVERBS_DESTROYS(UVERBS_ATTR_DESTROY_COMP_CNTR_HANDLE,
						    COMP_CNTR));

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_COMP_CNTR, UVERBS_TYPE_ALLOC_IDR(comp_cntr_destroy),
			    &UVERBS_METHOD(UVERBS_METHOD_COMP_CNTR_CREATE),
			    &UVERBS_METHOD(UVERBS_METHOD_COMP_CNTR_MODIFY),
			    &UVERBS_METHOD(UVERBS_METHOD_COMP_CNTR_READ),
			    &UVERBS_METHOD(UVERBS_METHOD_COMP_CNTR_DESTROY));

const struct uverbs_definitions uverbs_comp_cntr_defs = {
	.object = &UVERBS_OBJECT(UVERBS_OBJECT_COMP_CNTR),
	.is_supported = has_comp_cntrs,
};

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QUERY_COMP_CNTR_CAPS,
			    UVERBS_OUT(UVERBS_ATTR_QUERY_COMP_CNTR_CAPS_MAX_COUNTERS, u32),
			    UVERBS_OUT(UVERBS_ATTR_QUERY_COMP_CNTR_CAPS_MAX_VALUE, u64),
			    UVERBS_OUT(UVERBS_ATTR_QUERY_COMP_CNTR_CAPS_SUPPORTED_QP_ATTACH_OPS,
				       u32));

DECLARE_UVERBS_GLOBAL_METHODS(UVERBS_OBJECT_DEVICE,
			      &UVERBS_METHOD(UVERBS_METHOD_QUERY_COMP_CNTR_CAPS));

const struct uverbs_definitions uverbs_comp_cntr_caps_defs = {
	.object = &UVERBS_OBJECT(UVERBS_OBJECT_DEVICE),
};

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QP_ATTACH_COMP_CNTR,
			    UVERBS_CHANGES(UVERBS_ATTR_QP_ATTACH_COMP_CNTR_HANDLE, QP),
			    UVERBS_USES(UVERBS_ATTR_QP_ATTACH_COMP_CNTR_CNTR_HANDLE, COMP_CNTR,
					UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(UVERBS_ATTR_QP_ATTACH_COMP_CNTR_OP_MASK, u32,
						 UA_MANDATORY));

DECLARE_UVERBS_GLOBAL_METHODS(UVERBS_OBJECT_QP, &UVERBS_METHOD(UVERBS_METHOD_QP_ATTACH_COMP_CNTR));

const struct uverbs_definitions uverbs_comp_cntr_attach_defs = {
	.object = &UVERBS_OBJECT(UVERBS_OBJECT_QP),
};
