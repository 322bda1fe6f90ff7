// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory regions (MRs) of a program's memory: registration and re-registration. The pages
 * are either pinned, or brought in on demand by odp.c.
 */
#include <rdma/ib_mr_log.h>
#include <rdma/ib_umem.h>

#include "mem/internal.h"

#define USER_ACCESS (SOFTHCA_ACCESS_REGION | IB_ZERO_BASED | IB_ACCESS_ON_DEMAND | \
		     IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

static int check_reg_args(struct ib_device *ibdev, const struct softhca_reg_args *args)
{
	u64 start = args->start, length = args->length;
	u64 iova = args->access & IB_ZERO_BASED ? 0 : args->iova;
	bool on_demand = args->access & IB_ACCESS_ON_DEMAND;
	int unsupported = args->access & ~USER_ACCESS;

	if (unsupported) {
		ib_mr_log_refusal(ibdev, start, length, "access flags %#x are not supported",
				  unsupported);
		return -EOPNOTSUPP;
	}
	/* An implicit region covers the whole address space. */
	if (on_demand && !start && length == U64_MAX && !iova)
		return 0;
	if (length && iova + length - 1 < iova) {
		ib_mr_log_refusal(ibdev, start, length, "iova %#llx wraps around", iova);
		return -EINVAL;
	}
	if (on_demand && (!length || start >= TASK_SIZE_MAX || length > TASK_SIZE_MAX - start)) {
		ib_mr_log_refusal(ibdev, start, length,
				  "it is empty or beyond the address space, and not implicit (address 0, iova 0, length SIZE_MAX)");
		return -EINVAL;
	}
	return 0;
}

static void fill_page_list(void **blocks, struct ib_umem *umem)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sgtable_sg(&umem->sgt_append.sgt, sg, i) {
		void *addr = page_address(sg_page(sg));

		for (size_t done = 0; done < sg->length; done += PAGE_SIZE)
			*blocks++ = addr + done;
	}
}

static int pin_pages(struct softhca_backing *backing, struct ib_device *ibdev,
		     const struct softhca_reg_args *args)
{
	struct ib_umem *umem = ib_umem_get_va(ibdev, args->start, args->length, args->access);

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	backing->blocks = kvmalloc_array(PFN_UP(ib_umem_offset(umem) + umem->length),
					 sizeof(void *), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!backing->blocks) {
		ib_umem_release(umem);
		return -ENOMEM;
	}
	fill_page_list(backing->blocks, umem);
	backing->umem = umem;
	return 0;
}

/* Pins the caller's memory, or sets up on-demand paging for it. */
static int backing_get(struct softhca_backing *backing, struct ib_device *ibdev,
		       const struct softhca_reg_args *args)
{
	*backing = (struct softhca_backing) {
		.mm = current->mm,
		.writable = ib_access_writable(args->access),
	};
	if (!(args->access & IB_ACCESS_ON_DEMAND))
		return pin_pages(backing, ibdev, args);
	backing->odp = softhca_odp_create(ibdev, args->start, args->length,
					  args->access);
	return PTR_ERR_OR_ZERO(backing->odp);
}

void softhca_backing_release(struct softhca_backing *backing)
{
	if (backing->odp)
		softhca_odp_destroy(backing->odp);
	ib_umem_release(backing->umem);
	kvfree(backing->blocks);
}

/* Points the region's key at mr->backing, with the addresses and rights of @args. */
static void set_key_range(struct softhca_mr *mr, const struct softhca_reg_args *args)
{
	struct softhca_key *key = &mr->key;

	mr->args = *args;
	key->blocks = mr->backing.blocks;
	key->odp = mr->backing.odp;
	key->shift = PAGE_SHIFT;
	key->offset = key->odp ? args->start : offset_in_page(args->start);
	key->iova = args->access & IB_ZERO_BASED ? 0 : args->iova;
	key->length = args->length;
	key->access = args->access & SOFTHCA_ACCESS_REGION;
	key->valid = true;
}

static struct ib_mr *softhca_reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
					 u64 iova, int access,
					 OPTIONAL_PARAM(struct ib_dmah *, dmah)
					 struct ib_udata *udata)
{
	const struct softhca_reg_args args = { start, length, iova, access };
	struct softhca_mr *mr;
	int err;

	err = check_reg_args(pd->device, &args);
	if (err)
		return ERR_PTR(err);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = backing_get(&mr->backing, pd->device, &args);
	if (err) {
		kfree(mr);
		return ERR_PTR(err);
	}
	set_key_range(mr, &args);
	return softhca_mr_insert(mr, pd, SOFTHCA_KEY_USER);
}

/* Can the region keep its present memory, with the rights @access? */
static bool backing_allows(const struct softhca_backing *backing, int access)
{
	return !backing->odp == !(access & IB_ACCESS_ON_DEMAND) &&
	       (backing->writable || !ib_access_writable(access));
}

/*
 * Changes the region in one step under its key's lock. If @new_backing is given, the
 * region takes it, and leaves its old memory there for the caller to release.
 */
static int commit_rereg(struct softhca_mr *mr, const struct softhca_reg_args *args,
			struct ib_pd *pd, struct softhca_backing *new_backing)
{
	int windows;

	write_lock_bh(&mr->key.lock);
	windows = atomic_read(&mr->key.windows);
	if (!windows) {
		if (new_backing)
			swap(mr->backing, *new_backing);
		WRITE_ONCE(mr->key.pd, pd);
		set_key_range(mr, args);
	}
	write_unlock_bh(&mr->key.lock);

	if (windows) {
		ib_mr_log_refusal(pd->device, args->start, args->length,
				  "region %#x cannot change while windows are bound to it (%d)",
				  mr->key.value, windows);
		return -EBUSY;
	}
	return 0;
}

/*
 * The region keeps its key, and is as it was if this fails. Success returns NULL, which
 * tells the core that the region was changed in place.
 */
static struct ib_mr *softhca_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length,
					   u64 iova, int access, struct ib_pd *pd,
					   struct ib_udata *udata)
{
	struct softhca_mr *mr = to_softhca_mr(ibmr);
	struct softhca_reg_args args = mr->args;
	struct softhca_backing new_backing;
	int err;

	if (flags & ~IB_MR_REREG_SUPPORTED)
		return ERR_PTR(-EOPNOTSUPP);
	if (!mr->backing.mm) {
		ib_mr_log_refusal(ibmr->device, start, length,
				  "region %#x is of device memory, and cannot change",
				  mr->key.value);
		return ERR_PTR(-EOPNOTSUPP);
	}
	if (flags & IB_MR_REREG_TRANS)
		args = (struct softhca_reg_args) { start, length, iova, args.access };
	if (flags & IB_MR_REREG_ACCESS)
		args.access = access;
	if (!(flags & IB_MR_REREG_PD))
		pd = ibmr->pd;
	err = check_reg_args(ibmr->device, &args);
	if (err)
		return ERR_PTR(err);

	if (!(flags & IB_MR_REREG_TRANS)) {
		if (backing_allows(&mr->backing, args.access))
			return ERR_PTR(commit_rereg(mr, &args, pd, NULL));
		/*
		 * The memory must be taken anew, from the caller's address space. Another
		 * process that shares the uverbs file has other memory at those addresses.
		 */
		if (mr->backing.mm != current->mm) {
			ib_mr_log_refusal(ibmr->device, args.start, args.length,
					  "region %#x is in another process's memory",
					  mr->key.value);
			return ERR_PTR(-EACCES);
		}
	}
	err = backing_get(&new_backing, ibmr->device, &args);
	if (err)
		return ERR_PTR(err);
	err = commit_rereg(mr, &args, pd, &new_backing);
	softhca_backing_release(&new_backing);
	return ERR_PTR(err);
}

const struct ib_device_ops softhca_user_mr_ops = {
	.reg_user_mr = softhca_reg_user_mr,
	.rereg_user_mr = softhca_rereg_user_mr,
};
