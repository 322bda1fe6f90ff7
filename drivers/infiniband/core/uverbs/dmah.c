// SPDX-License-Identifier: GPL-2.0-only
/*
 * The methods for DMA handles (DMAHs). A DMA handle holds hints for PCIe's TLP processing (TPH),
 * such as the CPU whose cache a write should go to. A region that is registered with one passes
 * those hints with its DMA.
 */

#include "uverbs/internal.h"

/* A processing hint (PH) has two bits. */
#define MAX_PH 3

static int read_hints(struct ib_dmah *dmah, struct uverbs_attr_bundle *attrs)
{
	int err;

	if (uverbs_attr_is_valid(attrs, UVERBS_ATTR_ALLOC_DMAH_CPU_ID)) {
		dmah->cpu_id = uverbs_attr_u32(attrs, UVERBS_ATTR_ALLOC_DMAH_CPU_ID);
		if (dmah->cpu_id >= nr_cpu_ids)
			return -EINVAL;
		/* A program may fill the caches only of the CPUs that it may run on. */
		if (!cpumask_test_cpu(dmah->cpu_id, current->cpus_ptr))
			return -EPERM;
		dmah->valid_fields |= BIT(IB_DMAH_CPU_ID_EXISTS);
	}
	if (uverbs_attr_is_valid(attrs, UVERBS_ATTR_ALLOC_DMAH_TPH_MEM_TYPE)) {
		dmah->mem_type = uverbs_attr_get_enum_id(attrs,
							 UVERBS_ATTR_ALLOC_DMAH_TPH_MEM_TYPE);
		dmah->valid_fields |= BIT(IB_DMAH_MEM_TYPE_EXISTS);
	}
	if (uverbs_attr_is_valid(attrs, UVERBS_ATTR_ALLOC_DMAH_PH)) {
		err = uverbs_copy_from(&dmah->ph, attrs, UVERBS_ATTR_ALLOC_DMAH_PH);
		if (err)
			return err;
		if (dmah->ph > MAX_PH)
			return -EINVAL;
		dmah->valid_fields |= BIT(IB_DMAH_PH_EXISTS);
	}
	return 0;
}

static int UVERBS_HANDLER(UVERBS_METHOD_DMAH_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobj = uverbs_attr_get_uobject(attrs, UVERBS_ATTR_ALLOC_DMAH_HANDLE);
	struct ib_device *ibdev = attrs->context->device;
	struct ib_dmah *dmah;
	int err;

	dmah = rdma_zalloc_drv_obj_gfp(ibdev, ib_dmah, GFP_KERNEL_ACCOUNT);
	if (!dmah)
		return -ENOMEM;
	dmah->device = ibdev;
	dmah->uobject = uobj;
	ibcore_res_init(&dmah->res, RDMA_RESTRACK_DMAH, NULL);
	err = read_hints(dmah, attrs);
	if (err)
		goto err_free;
	err = ibdev->ops.alloc_dmah(dmah, attrs);
	if (err)
		goto err_free;
	ibcore_res_add(ibdev, &dmah->res);
	uverbs_uobj_created(attrs, uobj, dmah);
	return 0;

err_free:
	kfree(dmah);
	return err;
}

static int dmah_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why,
			struct uverbs_attr_bundle *attrs)
{
	struct ib_dmah *dmah = uobj->object;
	int err;

	if (atomic_read(&dmah->usecnt))
		return -EBUSY;
	ibcore_res_del(dmah->device, &dmah->res);
	err = dmah->device->ops.dealloc_dmah(dmah, attrs);
	if (err) {
		ibcore_res_add(dmah->device, &dmah->res);
		return err;
	}
	kfree(dmah);
	return 0;
}

static bool has_dmah(const struct ib_device *ibdev)
{
	return ibdev->ops.alloc_dmah && ibdev->ops.dealloc_dmah;
}

/* Volatile and persistent memory. Neither choice comes with data. */
static const struct uverbs_attr_spec mem_types[] = {
	[TPH_MEM_TYPE_VM] = { .type = UVERBS_ATTR_TYPE_PTR_IN, UVERBS_ATTR_NO_DATA() },
	[TPH_MEM_TYPE_PM] = { .type = UVERBS_ATTR_TYPE_PTR_IN, UVERBS_ATTR_NO_DATA() },
};

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_DMAH_ALLOC,
			    UVERBS_CREATES(UVERBS_ATTR_ALLOC_DMAH_HANDLE, DMAH),
			    UVERBS_IN(UVERBS_ATTR_ALLOC_DMAH_CPU_ID, u32),
			    UVERBS_ATTR_ENUM_IN(UVERBS_ATTR_ALLOC_DMAH_TPH_MEM_TYPE, mem_types),
			    UVERBS_IN(UVERBS_ATTR_ALLOC_DMAH_PH, u8));

DECLARE_UVERBS_NAMED_METHOD_DESTROY(UVERBS_METHOD_DMAH_FREE,
				    UVERBS_DESTROYS(UVERBS_ATTR_FREE_DMA_HANDLE, DMAH));

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_DMAH, UVERBS_TYPE_ALLOC_IDR(dmah_destroy),
			    &UVERBS_METHOD(UVERBS_METHOD_DMAH_ALLOC),
			    &UVERBS_METHOD(UVERBS_METHOD_DMAH_FREE));

const struct uverbs_definitions uverbs_dmah_defs = {
	.object = &UVERBS_OBJECT(UVERBS_OBJECT_DMAH),
	.is_supported = has_dmah,
};
