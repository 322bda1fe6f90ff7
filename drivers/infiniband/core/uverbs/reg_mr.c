// SPDX-License-Identifier: GPL-2.0-only
/*
 * The method behind ibv_reg_mr_ex(). It registers a program's memory or a dma-buf, as the
 * commands of mr.c do, and may be given a DMA handle too.
 */

#include "uverbs/internal.h"

static int UVERBS_HANDLER(UVERBS_METHOD_REG_MR)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobj = uverbs_attr_get_uobject(attrs, UVERBS_ATTR_REG_MR_HANDLE);
	struct ib_pd *pd = uverbs_attr_get_obj(attrs, UVERBS_ATTR_REG_MR_PD_HANDLE);
	bool dmabuf = uverbs_attr_is_valid(attrs, UVERBS_ATTR_REG_MR_FD);
	struct ibcore_mr_attr attr = {
		.start = uverbs_attr_u64(attrs, dmabuf ? UVERBS_ATTR_REG_MR_FD_OFFSET :
							 UVERBS_ATTR_REG_MR_ADDR),
		.length = uverbs_attr_u64(attrs, UVERBS_ATTR_REG_MR_LENGTH),
		.iova = uverbs_attr_u64(attrs, UVERBS_ATTR_REG_MR_IOVA),
		.dmah = uverbs_optional_obj(attrs, UVERBS_ATTR_REG_MR_DMA_HANDLE),
	};
	struct ib_mr *mr;
	int fd, err;

	/* A dma-buf comes with an offset, and the program's memory with an address. */
	if (uverbs_attr_is_valid(attrs, UVERBS_ATTR_REG_MR_FD_OFFSET) != dmabuf ||
	    uverbs_attr_is_valid(attrs, UVERBS_ATTR_REG_MR_ADDR) == dmabuf)
		return -EINVAL;
	err = uverbs_get_flags32(&attr.access, attrs, UVERBS_ATTR_REG_MR_ACCESS_FLAGS, U32_MAX);
	if (err)
		return err;

	if (dmabuf) {
		err = uverbs_get_raw_fd(&fd, attrs, UVERBS_ATTR_REG_MR_FD);
		if (err)
			return err;
		mr = ibcore_reg_dmabuf_mr(pd, fd, &attr, uobj, attrs);
	} else {
		mr = ibcore_reg_user_mr(pd, &attr, uobj, &attrs->driver_udata);
	}
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	uverbs_uobj_created(attrs, uobj, mr);
	return uverbs_reply_keys(attrs, mr, UVERBS_ATTR_REG_MR_RESP_LKEY,
				 UVERBS_ATTR_REG_MR_RESP_RKEY);
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_REG_MR,
			    UVERBS_CREATES(UVERBS_ATTR_REG_MR_HANDLE, MR),
			    UVERBS_USES(UVERBS_ATTR_REG_MR_PD_HANDLE, PD, UA_MANDATORY),
			    UVERBS_USES(UVERBS_ATTR_REG_MR_DMA_HANDLE, DMAH),
			    UVERBS_IN(UVERBS_ATTR_REG_MR_IOVA, u64, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_REG_MR_ADDR, u64),
			    UVERBS_IN(UVERBS_ATTR_REG_MR_LENGTH, u64, UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(UVERBS_ATTR_REG_MR_ACCESS_FLAGS, u32,
						 UA_MANDATORY),
			    UVERBS_ATTR_RAW_FD(UVERBS_ATTR_REG_MR_FD),
			    UVERBS_IN(UVERBS_ATTR_REG_MR_FD_OFFSET, u64),
			    UVERBS_OUT(UVERBS_ATTR_REG_MR_RESP_LKEY, u32, UA_MANDATORY),
			    UVERBS_OUT(UVERBS_ATTR_REG_MR_RESP_RKEY, u32, UA_MANDATORY),
			    UVERBS_ATTR_UHW());

DECLARE_UVERBS_GLOBAL_METHODS(UVERBS_OBJECT_MR, &UVERBS_METHOD(UVERBS_METHOD_REG_MR));

const struct uverbs_definitions uverbs_reg_mr_defs = { &UVERBS_OBJECT(UVERBS_OBJECT_MR) };
