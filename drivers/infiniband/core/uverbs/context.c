// SPDX-License-Identifier: GPL-2.0-only
/*
 * The user context, which is the driver's state for one open file. A program creates it
 * with its first command, in ibv_open_device(). Every other object belongs to it.
 */

#include <linux/rcupdate_wait.h>

#include "uverbs/event.h"

static int context_init(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *ucontext = attrs->context;
	struct ib_device *ibdev = ucontext->device;
	int err;

	err = ibcore_cg_charge(&ucontext->cg_obj, ibdev, RDMACG_RESOURCE_HCA_HANDLE);
	if (err)
		return err;
	ibcore_res_init(&ucontext->res, RDMA_RESTRACK_CTX, NULL);
	err = ibdev->ops.alloc_ucontext(ucontext, &attrs->driver_udata);
	if (err) {
		ibcore_cg_uncharge(&ucontext->cg_obj, ibdev, RDMACG_RESOURCE_HCA_HANDLE);
		return err;
	}
	ibcore_res_add(ibdev, &ucontext->res);
	return 0;
}

/* Does not free @ucontext, because the driver's mappings may still read it. */
void uverbs_context_destroy(struct ib_ucontext *ucontext)
{
	struct ib_device *ibdev = ucontext->device;

	ibcore_res_del(ibdev, &ucontext->res);
	ibdev->ops.dealloc_ucontext(ucontext);
	ibcore_cg_uncharge(&ucontext->cg_obj, ibdev, RDMACG_RESOURCE_HCA_HANDLE);
	xa_destroy(&ucontext->mmap_xa);
}

/*
 * Creates the file's one context and, unless @async_file is NULL, an asynchronous event file.
 * @ucaps are the rights that the program has shown: see ucaps.c.
 */
static int context_create(struct uverbs_attr_bundle *attrs, u64 ucaps,
			  struct ib_uobject **async_file)
{
	struct uverbs_file *ufile = to_ufile(attrs->ufile);
	struct ib_device *ibdev = ufile->udev->ibdev;
	struct ib_ucontext *ucontext;
	int err;

	guard(mutex)(&ufile->lock);
	if (ufile->pub.ucontext)
		return -EINVAL;

	ucontext = rdma_zalloc_drv_obj_gfp(ibdev, ib_ucontext, GFP_KERNEL_ACCOUNT);
	if (!ucontext)
		return -ENOMEM;
	ucontext->device = ibdev;
	ucontext->ufile = &ufile->pub;
	OPTIONAL_FIELD(ucontext, enabled_caps) = ucaps;
	xa_init_flags(&ucontext->mmap_xa, XA_FLAGS_ACCOUNT);
	attrs->context = ucontext;

	if (async_file) {
		*async_file = uverbs_alloc_uobj(attrs, UVERBS_OBJECT_ASYNC_EVENT);
		if (IS_ERR(*async_file)) {
			err = PTR_ERR(*async_file);
			goto err_free_context;
		}
	}
	err = context_init(attrs);
	if (err)
		goto err_free_context;

	/* Pairs with uverbs_file_context(). */
	smp_store_release(&ufile->pub.ucontext, ucontext);
	if (async_file)
		uverbs_async_file_init(attrs, *async_file);
	return 0;

err_free_context:
	attrs->context = NULL;
	kfree(ucontext);
	return err;
}

static int write_get_context(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_get_context_resp *resp = response;
	struct ib_uobject *async_file;
	int err;

	err = context_create(attrs, 0, &async_file);
	if (err)
		return err;
	resp->async_fd = async_file->id;
	resp->num_comp_vectors = attrs->context->device->num_comp_vectors;
	return 0;
}

static int reply_core_features(struct uverbs_attr_bundle *attrs, u16 vectors_id, u16 support_id)
{
	struct ib_device *ibdev = to_ufile(attrs->ufile)->udev->ibdev;
	u64 support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
	int err;

	if (OPTIONAL_FIELD(&ibdev->ops, uverbs_robust_udata))
		support |= IB_UVERBS_CORE_SUPPORT_ROBUST_UDATA;
	err = uverbs_reply_u32(attrs, vectors_id, ibdev->num_comp_vectors);
	if (err)
		return err;
	return uverbs_reply(attrs, support_id, &support, sizeof(support));
}

static int UVERBS_HANDLER(UVERBS_METHOD_GET_CONTEXT)(struct uverbs_attr_bundle *attrs)
{
	u64 ucaps;
	int err;

	err = uverbs_get_ucaps(attrs, &ucaps);
	if (err)
		return err;
	err = reply_core_features(attrs, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS,
				  UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT);
	if (err)
		return err;
	return context_create(attrs, ucaps, NULL);
}

/* For a process that has been handed the open file: ibv_import_device(). */
static int UVERBS_HANDLER(UVERBS_METHOD_QUERY_CONTEXT)(struct uverbs_attr_bundle *attrs)
{
	struct ib_device *ibdev = attrs->context->device;
	int err;

	if (!ibdev->ops.query_ucontext)
		return -EOPNOTSUPP;
	err = reply_core_features(attrs, UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS,
				  UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT);
	if (err)
		return err;
	return ibdev->ops.query_ucontext(attrs->context, attrs);
}

/* Stores up to @capacity handles of @type. Returns how many the file has, which may be more. */
static u32 list_handles(struct uverbs_file *ufile, const struct uverbs_api_object *type,
			u32 *handles, u32 capacity)
{
	struct ib_uobject *uobj;
	unsigned long handle;
	u32 total = 0;

	guard(rcu)();
	xa_for_each(&ufile->handles, handle, uobj) {
		if (uobj->uapi_object == type) {
			if (total < capacity)
				handles[total] = handle;
			total++;
		}
		cond_resched_rcu();
	}
	return total;
}

/* The file's handles of one type. If they don't fit, the total says how many there are. */
static int UVERBS_HANDLER(UVERBS_METHOD_INFO_HANDLES)(struct uverbs_attr_bundle *attrs)
{
	u64 id = uverbs_attr_u64(attrs, UVERBS_ATTR_INFO_OBJECT_ID);
	const struct uverbs_api_object *type;
	u32 *handles, total;
	int capacity, err;

	capacity = uverbs_attr_ptr_get_array_size(attrs, UVERBS_ATTR_INFO_HANDLES_LIST,
						  sizeof(u32));
	type = id <= U16_MAX ? uverbs_api_type(to_ufile(attrs->ufile)->udev->api, id) : NULL;
	if (!type || capacity < 0)
		return -EINVAL;
	handles = uverbs_kcalloc(attrs, capacity, sizeof(*handles));
	if (IS_ERR(handles))
		return PTR_ERR(handles);

	total = list_handles(to_ufile(attrs->ufile), type, handles, capacity);
	err = uverbs_reply(attrs, UVERBS_ATTR_INFO_HANDLES_LIST, handles,
			   min_t(u32, total, capacity) * sizeof(*handles));
	if (err)
		return err;
	err = uverbs_reply_u32(attrs, UVERBS_ATTR_INFO_TOTAL_HANDLES, total);
	if (err)
		return err;
	return total > capacity ? -ENOSPC : 0;
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_GET_CONTEXT,
			    UVERBS_OUT(UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, u32),
			    UVERBS_OUT(UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, u64),
			    UVERBS_ATTR_UHW());

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QUERY_CONTEXT,
			    UVERBS_OUT(UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS, u32),
			    UVERBS_OUT(UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT, u64));

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_INFO_HANDLES,
			    UVERBS_IN(UVERBS_ATTR_INFO_OBJECT_ID, u64, UA_MANDATORY),
			    UVERBS_OUT(UVERBS_ATTR_INFO_TOTAL_HANDLES, u32),
			    UVERBS_ATTR_PTR_OUT(UVERBS_ATTR_INFO_HANDLES_LIST,
						UVERBS_ATTR_MIN_SIZE(sizeof(u32)), UA_MANDATORY));

DECLARE_UVERBS_GLOBAL_METHODS(UVERBS_OBJECT_DEVICE, &UVERBS_METHOD(UVERBS_METHOD_GET_CONTEXT),
			      &UVERBS_METHOD(UVERBS_METHOD_QUERY_CONTEXT),
			      &UVERBS_METHOD(UVERBS_METHOD_INFO_HANDLES));

static const struct uverbs_command context_commands[] = {
	{ UVERBS_CMD(GET_CONTEXT, write_get_context), UVERBS_REQ(ib_uverbs_get_context),
	  UVERBS_RESP(ib_uverbs_get_context_resp), .flags = UVERBS_CMD_NO_CONTEXT },
	{}
};

const struct uverbs_definitions uverbs_context_defs = {
	&UVERBS_OBJECT(UVERBS_OBJECT_DEVICE), context_commands
};
