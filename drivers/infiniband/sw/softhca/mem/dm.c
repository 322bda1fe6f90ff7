// SPDX-License-Identifier: GPL-2.0-only
/*
 * Device memory (DM). On a card, that is memory inside the HCA. Here it is kernel pages,
 * which a program maps and can register as a memory region.
 */
#include "mem/internal.h"

#define UVERBS_MODULE_NAME softhca
#include <rdma/ib_mr_log.h>
#include <rdma/uverbs_named_ioctl.h>

#define DM_ACCESS (SOFTHCA_ACCESS_REGION | IB_ZERO_BASED | IB_ACCESS_OPTIONAL)

struct softhca_dm {
	struct ib_dm ibdm;
	u32 length;
	struct rdma_user_mmap_entry *mapping;
};

#define to_softhca_dm(p) container_of(p, struct softhca_dm, ibdm)

static bool reserve_dm(struct softhca_device *dev, u32 size)
{
	int used = atomic_read(&dev->dm_used);

	do {
		if (size > SOFTHCA_MAX_DM - used)
			return false;
	} while (!atomic_try_cmpxchg(&dev->dm_used, &used, used + size));
	return true;
}

static struct ib_dm *softhca_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
				      struct ib_dm_alloc_attr *attr,
				      struct uverbs_attr_bundle *attrs)
{
	struct softhca_device *dev = to_softhca(ibdev);
	size_t size = ALIGN(attr->length, SZ_4K);
	struct softhca_dm *dm;
	int err = -ENOMEM;

	/* attr->alignment is the log2 of the alignment. */
	if (!attr->length || attr->length > SOFTHCA_MAX_DM || attr->alignment > PAGE_SHIFT)
		return ERR_PTR(-EINVAL);
	if (!reserve_dm(dev, size))
		return ERR_PTR(-ENOMEM);
	dm = kzalloc(sizeof(*dm), GFP_KERNEL_ACCOUNT);
	if (!dm)
		goto err_unreserve;
	dm->length = attr->length;
	dm->mapping = softhca_mmap_entry_create(context, PAGE_ALIGN(size), "device memory");
	if (IS_ERR(dm->mapping)) {
		err = PTR_ERR(dm->mapping);
		goto err_free_dm;
	}
	return &dm->ibdm;

err_free_dm:
	kfree(dm);
err_unreserve:
	atomic_sub(size, &dev->dm_used);
	return ERR_PTR(err);
}

/* The core does not call this while a region of the memory is registered. */
static int softhca_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	struct softhca_dm *dm = to_softhca_dm(ibdm);

	atomic_sub(ALIGN(dm->length, SZ_4K), &to_softhca(ibdm->device)->dm_used);
	rdma_user_mmap_entry_remove(dm->mapping);
	kfree(dm);
	return 0;
}

static struct ib_mr *softhca_reg_dm_mr(struct ib_pd *pd, struct ib_dm *ibdm,
				       struct ib_dm_mr_attr *attr,
				       struct uverbs_attr_bundle *attrs)
{
	struct softhca_dm *dm = to_softhca_dm(ibdm);
	u32 unsupported = attr->access_flags & ~DM_ACCESS;
	struct softhca_mr *mr;

	if (unsupported) {
		ib_mr_log_refusal(pd->device, attr->offset, attr->length,
				  "access flags %#x are not supported on device memory",
				  unsupported);
		return ERR_PTR(-EINVAL);
	}
	if (attr->offset > dm->length || attr->length > dm->length - attr->offset)
		return ERR_PTR(-EINVAL);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ibmr.length = attr->length;
	mr->key.offset = (uintptr_t)softhca_mmap_entry_buffer(dm->mapping) + attr->offset;
	mr->key.length = attr->length;
	mr->key.access = attr->access_flags & SOFTHCA_ACCESS_REGION;
	mr->key.valid = true;
	return softhca_mr_insert(mr, pd, SOFTHCA_KEY_USER);
}

/* Tells the provider the offset and length with which to mmap() the memory. */
static int UVERBS_HANDLER(SOFTHCA_METHOD_DM_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_dm *ibdm = uverbs_attr_get_obj(attrs, SOFTHCA_ATTR_DM_QUERY_HANDLE);
	const struct mminfo mi = {
		.offset = rdma_user_mmap_get_offset(to_softhca_dm(ibdm)->mapping),
		.size = to_softhca_dm(ibdm)->length,
	};

	return uverbs_copy_to(attrs, SOFTHCA_ATTR_DM_QUERY_RESP, &mi, sizeof(mi));
}

DECLARE_UVERBS_NAMED_METHOD(SOFTHCA_METHOD_DM_QUERY,
			    UVERBS_ATTR_IDR(SOFTHCA_ATTR_DM_QUERY_HANDLE, UVERBS_OBJECT_DM,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(SOFTHCA_ATTR_DM_QUERY_RESP,
						UVERBS_ATTR_TYPE(struct mminfo), UA_MANDATORY));

ADD_UVERBS_METHODS(dm_methods, UVERBS_OBJECT_DM, &UVERBS_METHOD(SOFTHCA_METHOD_DM_QUERY));

const struct uapi_definition softhca_dm_uapi[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &dm_methods),
	{}
};

const struct ib_device_ops softhca_dm_ops = {
	.alloc_dm = softhca_alloc_dm,
	.dealloc_dm = softhca_dealloc_dm,
	.reg_dm_mr = softhca_reg_dm_mr,
};
