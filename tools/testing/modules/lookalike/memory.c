// SPDX-License-Identifier: GPL-2.0-only
/* Doorbell pages (mlx5's user access regions, UARs), device memory, and every kind of MR. */

#include "lookalike.h"

/* The provider works the offset of device memory out of its page index. */
#define DM_FIRST_PAGE	(MLX5_IB_MMAP_DEVICE_MEM << 8)
#define DM_LAST_PAGE	(DM_FIRST_PAGE + 0xff)

/* Memory that a program maps. It lasts until the last mapping has gone. */
struct lk_pages {
	struct rdma_user_mmap_entry entry;
	void *memory;
};

struct lk_dm {
	struct ib_dm ib;
	struct lk_pages *pages;
};

static struct lk_pages *new_pages(struct ib_ucontext *context, size_t size, bool is_dm)
{
	struct lk_pages *pages = lk_new(sizeof(*pages));
	int err = -ENOMEM;

	if (IS_ERR(pages))
		return pages;
	pages->memory = alloc_pages_exact(size, GFP_KERNEL | __GFP_ZERO);
	if (!pages->memory)
		goto err_free;
	if (is_dm)
		err = rdma_user_mmap_entry_insert_range(context, &pages->entry, size, DM_FIRST_PAGE,
							DM_LAST_PAGE);
	else
		err = rdma_user_mmap_entry_insert(context, &pages->entry, size);
	if (err)
		goto err_free_memory;
	return pages;

err_free_memory:
	free_pages_exact(pages->memory, size);
err_free:
	lk_free(pages);
	return ERR_PTR(err);
}

static void lk_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct lk_pages *pages = container_of(entry, struct lk_pages, entry);

	free_pages_exact(pages->memory, entry->npages * PAGE_SIZE);
	lk_free(pages);
}

static int lk_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get_pgoff(context, vma->vm_pgoff);
	struct page *page;
	int err;

	if (!entry)
		return -EINVAL;
	page = virt_to_page(container_of(entry, struct lk_pages, entry)->memory);
	err = rdma_user_mmap_io(context, vma, page_to_pfn(page), entry->npages * PAGE_SIZE,
				vma->vm_page_prot, entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

/* The handle's object is the mmap entry. */
int lk_alloc_uar(struct uverbs_attr_bundle *attrs)
{
	struct lk_pages *pages = new_pages(attrs->context, PAGE_SIZE, false);
	u32 length = PAGE_SIZE;
	u64 offset;
	int err;

	if (IS_ERR(pages))
		return PTR_ERR(pages);
	uverbs_attr_get_uobject(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE)->object = &pages->entry;
	uverbs_finalize_uobj_create(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);

	offset = rdma_user_mmap_get_offset(&pages->entry);
	err = uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset, 8);
	if (err)
		return err;
	return uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length, 4);
}

int lk_destroy_uar(struct ib_uobject *uobj, enum rdma_remove_reason why,
		   struct uverbs_attr_bundle *attrs)
{
	rdma_user_mmap_entry_remove(uobj->object);
	return 0;
}

static struct ib_dm *lk_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
				 struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	struct lk_pages *pages;
	struct lk_dm *dm;
	u64 start = 0;
	u16 index;
	int err;

	lk_note("alloc_dm length=%llu alignment=%u flags=%u", attr->length, attr->alignment,
		attr->flags);
	if (attr->length > ibdev->attrs.max_dm_size)
		return ERR_PTR(-ENOMEM);
	pages = new_pages(context, attr->length, true);
	if (IS_ERR(pages))
		return ERR_CAST(pages);

	index = pages->entry.start_pgoff - DM_FIRST_PAGE;
	err = uverbs_copy_to(attrs, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, &start, 8);
	if (err)
		goto err_remove_entry;
	err = uverbs_copy_to(attrs, MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX, &index, 2);
	if (err)
		goto err_remove_entry;
	dm = kzalloc(sizeof(*dm), GFP_KERNEL | __GFP_NOFAIL);
	dm->pages = pages;
	return &dm->ib;

err_remove_entry:
	rdma_user_mmap_entry_remove(&pages->entry);
	return ERR_PTR(err);
}

static int lk_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	struct lk_dm *dm = container_of(ibdm, struct lk_dm, ib);

	lk_note("dealloc_dm length=%u text=%.8s", ibdm->length, (char *)dm->pages->memory);
	rdma_user_mmap_entry_remove(&dm->pages->entry);
	kfree(dm);
	return 0;
}

static struct ib_mr *new_mr(void)
{
	struct ib_mr *mr = lk_new(sizeof(*mr));

	if (!IS_ERR(mr)) {
		mr->lkey = lk_number();
		mr->rkey = ~mr->lkey;
	}
	return mr;
}

static struct ib_mr *lk_reg_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			       OPTIONAL_PARAM(struct ib_dmah *, dmah) struct ib_udata *udata)
{
	lk_note("reg_mr start=%#llx length=%#llx iova=%#llx access=%#x", start, length, iova,
		access);
	return new_mr();
}

/* As mlx5_ib does, this changes the rights in place, and replaces the region for a new range. */
static struct ib_mr *lk_rereg_mr(struct ib_mr *mr, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *pd, struct ib_udata *udata)
{
	lk_note("rereg_mr flags=%#x type=%u same_pd=%d", flags, mr->type, pd == mr->pd);
	return flags & IB_MR_REREG_TRANS ? new_mr() : NULL;
}

static struct ib_mr *lk_reg_dm_mr(struct ib_pd *pd, struct ib_dm *dm, struct ib_dm_mr_attr *attr,
				  struct uverbs_attr_bundle *attrs)
{
	lk_note("reg_dm_mr of=%u offset=%llu length=%llu access=%#x", dm->length, attr->offset,
		attr->length, attr->access_flags);
	return new_mr();
}

static struct ib_mr *lk_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				      int access, OPTIONAL_PARAM(struct ib_dmah *, dmah)
				      struct uverbs_attr_bundle *attrs)
{
	lk_note("reg_dmabuf_mr offset=%#llx length=%#llx iova=%#llx fd=%d access=%#x", offset,
		length, iova, fd, access);
	return new_mr();
}

static int lk_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	lk_note("dereg_mr type=%u dm=%d pd=%d user=%d", mr->type, !!mr->dm, !!mr->pd,
		!!mr->uobject);
	return lk_free(mr);
}

static int lk_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
			struct ib_sge *sges, u32 count, struct uverbs_attr_bundle *attrs)
{
	lk_note("advise_mr advice=%u flags=%u count=%u last=%#llx+%u@%u", advice, flags, count,
		sges[count - 1].addr, sges[count - 1].length, sges[count - 1].lkey);
	return 0;
}

const struct ib_device_ops lk_memory_ops = {
	.mmap = lk_mmap,
	.mmap_free = lk_mmap_free,
	.alloc_dm = lk_alloc_dm,
	.dealloc_dm = lk_dealloc_dm,
	.reg_user_mr = lk_reg_mr,
	.rereg_user_mr = lk_rereg_mr,
	.reg_dm_mr = lk_reg_dm_mr,
	.reg_user_mr_dmabuf = lk_reg_dmabuf_mr,
	.dereg_mr = lk_dereg_mr,
	.advise_mr = lk_advise_mr,
};
