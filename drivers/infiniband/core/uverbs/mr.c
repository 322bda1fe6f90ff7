// SPDX-License-Identifier: GPL-2.0-only
/*
 * The commands for memory regions (MRs). A region is of a program's own memory, of
 * device memory (DM), or of a dma-buf. The first kind is registered by a write command,
 * and the others by ioctl methods. reg_mr.c has a method for the first and the last.
 */

#include "uverbs/internal.h"

static_assert(sizeof(struct ib_sge) == sizeof(struct ib_uverbs_sge));

static int write_reg_mr(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_reg_mr_resp *resp = response;
	const struct ib_uverbs_reg_mr *req = request;
	const struct ibcore_mr_attr attr = {
		.start = req->start,
		.length = req->length,
		.iova = req->hca_va,
		.access = req->access_flags,
	};
	struct ib_uobject *uobj;
	struct ib_pd *pd;
	struct ib_mr *mr;

	pd = uverbs_get_obj(attrs, UVERBS_OBJECT_PD, req->pd_handle);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	uobj = uverbs_alloc_uobj(attrs, UVERBS_OBJECT_MR);
	if (IS_ERR(uobj))
		return PTR_ERR(uobj);

	mr = ibcore_reg_user_mr(pd, &attr, uobj, &attrs->driver_udata);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	uverbs_uobj_created(attrs, uobj, mr);

	resp->mr_handle = uobj->id;
	resp->lkey = mr->lkey;
	resp->rkey = mr->rkey;
	return 0;
}

static int write_rereg_mr(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_rereg_mr_resp *resp = response;
	const struct ib_uverbs_rereg_mr *req = request;
	const struct ibcore_mr_attr attr = {
		.start = req->start,
		.length = req->length,
		.iova = req->hca_va,
		.access = req->access_flags,
	};
	struct ib_uobject *uobj;
	struct ib_pd *pd = NULL;
	struct ib_mr *mr;

	if (req->flags & ~IB_MR_REREG_SUPPORTED)
		return -EOPNOTSUPP;
	if (!req->flags)
		return -EINVAL;

	uobj = uverbs_acquire_uobj(attrs, UVERBS_OBJECT_MR, req->mr_handle, UVERBS_ACCESS_WRITE);
	if (IS_ERR(uobj))
		return PTR_ERR(uobj);
	if (req->flags & IB_MR_REREG_PD)
		pd = uverbs_get_obj(attrs, UVERBS_OBJECT_PD, req->pd_handle);
	if (IS_ERR(pd))
		return PTR_ERR(pd);

	mr = ibcore_rereg_user_mr(uobj->object, req->flags, pd, &attr, &attrs->driver_udata);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	uobj->object = mr;

	resp->lkey = mr->lkey;
	resp->rkey = mr->rkey;
	return 0;
}

int uverbs_reply_keys(struct uverbs_attr_bundle *attrs, const struct ib_mr *mr, u16 lkey_id,
		      u16 rkey_id)
{
	int err;

	err = uverbs_reply_u32(attrs, lkey_id, mr->lkey);
	if (err)
		return err;
	return uverbs_reply_u32(attrs, rkey_id, mr->rkey);
}

static int UVERBS_HANDLER(UVERBS_METHOD_DM_MR_REG)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobj = uverbs_attr_get_uobject(attrs, UVERBS_ATTR_REG_DM_MR_HANDLE);
	struct ib_pd *pd = uverbs_attr_get_obj(attrs, UVERBS_ATTR_REG_DM_MR_PD_HANDLE);
	struct ib_dm *dm = uverbs_attr_get_obj(attrs, UVERBS_ATTR_REG_DM_MR_DM_HANDLE);
	struct ib_dm_mr_attr attr = {
		.offset = uverbs_attr_u64(attrs, UVERBS_ATTR_REG_DM_MR_OFFSET),
		.length = uverbs_attr_u64(attrs, UVERBS_ATTR_REG_DM_MR_LENGTH),
	};
	struct ib_mr *mr;
	int err;

	if (!pd->device->ops.reg_dm_mr)
		return -EOPNOTSUPP;
	err = uverbs_get_flags32(&attr.access_flags, attrs, UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS,
				 U32_MAX);
	if (err)
		return err;
	err = ibcore_check_mr_access(pd->device, attr.access_flags);
	if (err)
		return err;
	/* Such memory has no address in the program, so work requests name offsets. */
	if (!(attr.access_flags & IB_ZERO_BASED) || attr.offset > dm->length ||
	    attr.length > dm->length - attr.offset)
		return -EINVAL;

	mr = pd->device->ops.reg_dm_mr(pd, dm, &attr, attrs);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	mr->length = attr.length;
	ibcore_init_mr(mr, pd, IB_MR_TYPE_DM, uobj);
	mr->dm = dm;
	atomic_inc(&dm->usecnt);
	uverbs_uobj_created(attrs, uobj, mr);

	return uverbs_reply_keys(attrs, mr, UVERBS_ATTR_REG_DM_MR_RESP_LKEY,
				 UVERBS_ATTR_REG_DM_MR_RESP_RKEY);
}

static int UVERBS_HANDLER(UVERBS_METHOD_REG_DMABUF_MR)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobj = uverbs_attr_get_uobject(attrs, UVERBS_ATTR_REG_DMABUF_MR_HANDLE);
	struct ib_pd *pd = uverbs_attr_get_obj(attrs, UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE);
	int fd = uverbs_attr_u32(attrs, UVERBS_ATTR_REG_DMABUF_MR_FD);
	struct ibcore_mr_attr attr = {
		.start = uverbs_attr_u64(attrs, UVERBS_ATTR_REG_DMABUF_MR_OFFSET),
		.length = uverbs_attr_u64(attrs, UVERBS_ATTR_REG_DMABUF_MR_LENGTH),
		.iova = uverbs_attr_u64(attrs, UVERBS_ATTR_REG_DMABUF_MR_IOVA),
	};
	struct ib_mr *mr;
	int err;

	err = uverbs_get_flags32(&attr.access, attrs, UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS,
				 U32_MAX);
	if (err)
		return err;
	mr = ibcore_reg_dmabuf_mr(pd, fd, &attr, uobj, attrs);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	uverbs_uobj_created(attrs, uobj, mr);

	return uverbs_reply_keys(attrs, mr, UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY,
				 UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY);
}

/* The driver checks the advice, and finds the regions by their keys. */
static int UVERBS_HANDLER(UVERBS_METHOD_ADVISE_MR)(struct uverbs_attr_bundle *attrs)
{
	struct ib_sge *sges = uverbs_attr_get_alloced_ptr(attrs, UVERBS_ATTR_ADVISE_MR_SGE_LIST);
	struct ib_pd *pd = uverbs_attr_get_obj(attrs, UVERBS_ATTR_ADVISE_MR_PD_HANDLE);
	u32 advice, flags;
	int count, err;

	if (!pd->device->ops.advise_mr)
		return -EOPNOTSUPP;
	count = uverbs_attr_ptr_get_array_size(attrs, UVERBS_ATTR_ADVISE_MR_SGE_LIST,
					       sizeof(*sges));
	if (count < 0)
		return count;
	err = uverbs_get_const_unsigned(&advice, attrs, UVERBS_ATTR_ADVISE_MR_ADVICE);
	if (err)
		return err;
	err = uverbs_get_flags32(&flags, attrs, UVERBS_ATTR_ADVISE_MR_FLAGS,
				 IB_UVERBS_ADVISE_MR_FLAG_FLUSH);
	if (err)
		return err;
	return pd->device->ops.advise_mr(pd, advice, flags, sges, count, attrs);
}

/* For a process that shares the open file: ibv_import_mr(). */
static int UVERBS_HANDLER(UVERBS_METHOD_QUERY_MR)(struct uverbs_attr_bundle *attrs)
{
	struct ib_mr *mr = uverbs_attr_get_obj(attrs, UVERBS_ATTR_QUERY_MR_HANDLE);
	int err;

	err = uverbs_reply_keys(attrs, mr, UVERBS_ATTR_QUERY_MR_RESP_LKEY,
				UVERBS_ATTR_QUERY_MR_RESP_RKEY);
	if (err)
		return err;
	err = uverbs_reply(attrs, UVERBS_ATTR_QUERY_MR_RESP_LENGTH, &mr->length, sizeof(u64));
	if (err)
		return err;
	return uverbs_reply(attrs, UVERBS_ATTR_QUERY_MR_RESP_IOVA, &mr->iova, sizeof(u64));
}

static int mr_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why,
		      struct uverbs_attr_bundle *attrs)
{
	return ib_dereg_mr_user(uobj->object, &attrs->driver_udata);
}

static int write_dereg_mr(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	const struct ib_uverbs_dereg_mr *req = request;

	return PTR_ERR_OR_ZERO(uverbs_destroy_uobj(attrs, UVERBS_OBJECT_MR, req->mr_handle));
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_DM_MR_REG,
			    UVERBS_CREATES(UVERBS_ATTR_REG_DM_MR_HANDLE, MR),
			    UVERBS_USES(UVERBS_ATTR_REG_DM_MR_PD_HANDLE, PD, UA_MANDATORY),
			    UVERBS_USES(UVERBS_ATTR_REG_DM_MR_DM_HANDLE, DM, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_REG_DM_MR_OFFSET, u64, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_REG_DM_MR_LENGTH, u64, UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS, u32),
			    UVERBS_OUT(UVERBS_ATTR_REG_DM_MR_RESP_LKEY, u32, UA_MANDATORY),
			    UVERBS_OUT(UVERBS_ATTR_REG_DM_MR_RESP_RKEY, u32, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_REG_DMABUF_MR,
			    UVERBS_CREATES(UVERBS_ATTR_REG_DMABUF_MR_HANDLE, MR),
			    UVERBS_USES(UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE, PD, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_REG_DMABUF_MR_OFFSET, u64, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_REG_DMABUF_MR_LENGTH, u64, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_REG_DMABUF_MR_IOVA, u64, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_REG_DMABUF_MR_FD, u32, UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS, u32),
			    UVERBS_OUT(UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY, u32, UA_MANDATORY),
			    UVERBS_OUT(UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY, u32, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_ADVISE_MR,
			    UVERBS_USES(UVERBS_ATTR_ADVISE_MR_PD_HANDLE, PD, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_ADVISE_MR_ADVICE, u64, UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(UVERBS_ATTR_ADVISE_MR_FLAGS, u32, UA_MANDATORY),
			    UVERBS_ATTR_PTR_IN(UVERBS_ATTR_ADVISE_MR_SGE_LIST,
					       UVERBS_ATTR_MIN_SIZE(sizeof(struct ib_uverbs_sge)),
					       UA_MANDATORY, UA_ALLOC_AND_COPY));

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QUERY_MR,
			    UVERBS_USES(UVERBS_ATTR_QUERY_MR_HANDLE, MR, UA_MANDATORY),
			    UVERBS_OUT(UVERBS_ATTR_QUERY_MR_RESP_LKEY, u32),
			    UVERBS_OUT(UVERBS_ATTR_QUERY_MR_RESP_RKEY, u32),
			    UVERBS_OUT(UVERBS_ATTR_QUERY_MR_RESP_LENGTH, u64),
			    UVERBS_OUT(UVERBS_ATTR_QUERY_MR_RESP_IOVA, u64));

DECLARE_UVERBS_NAMED_METHOD_DESTROY(UVERBS_METHOD_MR_DESTROY,
				    UVERBS_DESTROYS(UVERBS_ATTR_DESTROY_MR_HANDLE, MR));

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_MR, UVERBS_TYPE_ALLOC_IDR(mr_destroy),
			    &UVERBS_METHOD(UVERBS_METHOD_DM_MR_REG),
			    &UVERBS_METHOD(UVERBS_METHOD_REG_DMABUF_MR),
			    &UVERBS_METHOD(UVERBS_METHOD_ADVISE_MR),
			    &UVERBS_METHOD(UVERBS_METHOD_QUERY_MR),
			    &UVERBS_METHOD(UVERBS_METHOD_MR_DESTROY));

static const struct uverbs_command mr_commands[] = {
	{ UVERBS_CMD(REG_MR, write_reg_mr), UVERBS_REQ(ib_uverbs_reg_mr),
	  UVERBS_RESP(ib_uverbs_reg_mr_resp) },
	{ UVERBS_CMD(REREG_MR, write_rereg_mr), UVERBS_REQ(ib_uverbs_rereg_mr),
	  UVERBS_RESP(ib_uverbs_rereg_mr_resp) },
	{ UVERBS_CMD(DEREG_MR, write_dereg_mr), UVERBS_REQ(ib_uverbs_dereg_mr),
	  .flags = UVERBS_CMD_CLEANUP },
	{}
};

const struct uverbs_definitions uverbs_mr_defs = { &UVERBS_OBJECT(UVERBS_OBJECT_MR), mr_commands };
