// SPDX-License-Identifier: GPL-2.0-only
/*
 * On-demand paging (ODP): regions whose pages are mapped when a transfer first needs them.
 * A transfer holds umem_mutex, so an invalidation waits for the transfer.
 */
#include <linux/mmu_notifier.h>
#include <rdma/ib_umem_odp.h>

#include "../../../../compat/testing.h"
#include "edu.h"

static bool edu_invalidate(struct mmu_interval_notifier *notifier,
			   const struct mmu_notifier_range *range, unsigned long seq)
{
	struct ib_umem_odp *odp = container_of(notifier, struct ib_umem_odp, notifier);
	struct edu_mr *mr;

	if (!mmu_notifier_range_blockable(range))
		return false;
	guard(mutex)(&odp->umem_mutex);
	mmu_interval_set_seq(notifier, seq);
	if (!odp->npages)
		return true;
	mr = odp->private;
	atomic_inc(&mr->invalidations);
	ib_umem_odp_unmap_dma_pages(odp, range->start, range->end);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = edu_invalidate };

/* Returns the number of pages, with umem_mutex held, or an error. */
static int map_and_lock(struct ib_umem_odp *odp, u64 addr, u64 length, bool write, bool fault)
{
	int pages, err;

	pages = ib_umem_odp_map_dma_and_lock(odp, addr, length, ib_umem_odp_access(write), fault);
	if (pages < 0)
		return pages;
	err = card_odp_map(odp);
	if (err) {
		mutex_unlock(&odp->umem_mutex);
		return err;
	}
	return pages;
}

static int map_range(struct ib_umem_odp *odp, u64 addr, u64 length, bool fault)
{
	int pages = map_and_lock(odp, addr, length, odp->umem.writable, fault);

	if (pages >= 0)
		mutex_unlock(&odp->umem_mutex);
	return pages;
}

/* An explicit MR starts with the pages that are present, as in mlx5_ib. */
int edu_odp_init(struct edu_mr *mr, u64 start, u64 length, int access)
{
	struct ib_device *ibdev = &mr->dma_dev->ib;
	struct ib_umem_odp *odp;

	if (!start && length == U64_MAX)
		odp = ib_umem_odp_alloc_implicit(ibdev, access);
	else
		odp = ib_umem_odp_get(ibdev, start, length, access, &notifier_ops);
	if (IS_ERR(odp))
		return PTR_ERR(odp);
	odp->private = mr;
	mr->umem = &odp->umem;
	if (odp->is_implicit_odp)
		return 0;
	return min_t(int, map_range(odp, start, length, false), 0);
}

void edu_odp_free_children(struct edu_mr *mr)
{
	struct ib_umem_odp *child;
	unsigned long index;

	xa_for_each(&mr->children, index, child)
		ib_umem_odp_release(child);
	xa_destroy(&mr->children);
}

/* The umem that covers @addr. Children are made only under the engine's lock. */
static struct ib_umem_odp *odp_at(struct edu_mr *mr, u64 addr, bool create)
{
	struct ib_umem_odp *odp = to_ib_umem_odp(mr->umem), *child;
	unsigned long index = addr / EDU_CHILD_SIZE;
	int err;

	if (!odp->is_implicit_odp)
		return odp;
	child = xa_load(&mr->children, index);
	if (child || !create)
		return child ?: ERR_PTR(-ENOENT);

	child = ib_umem_odp_alloc_child(odp, index * EDU_CHILD_SIZE, EDU_CHILD_SIZE, &notifier_ops);
	if (IS_ERR(child))
		return child;
	child->private = mr;
	err = xa_insert(&mr->children, index, child, GFP_KERNEL);
	if (err) {
		ib_umem_odp_release(child);
		return ERR_PTR(err);
	}
	return child;
}

int edu_odp_get_mapping(struct edu_mr *mr, u64 addr, enum edu_use use, struct edu_mapping *map)
{
	struct ib_umem_odp *odp = odp_at(mr, addr, use != EDU_PEEK);
	u64 page, offset;
	int ret;

	if (IS_ERR(odp))
		return PTR_ERR(odp);
	page = (addr - ib_umem_start(odp)) >> odp->page_shift;

	mutex_lock(&odp->umem_mutex);
	if (!card_odp_allows(odp, page, use == EDU_WRITE)) {
		mutex_unlock(&odp->umem_mutex);
		if (use == EDU_PEEK)
			return -ENOENT;
		atomic_inc(&mr->faults);
		ret = map_and_lock(odp, addr, 1, use == EDU_WRITE, true);
		if (ret < 0)
			return ret;
	}
	offset = addr & (BIT_ULL(odp->page_shift) - 1);
	map->locked = &odp->umem;
	map->dma = card_odp_dma(odp, page) + offset;
	map->room = BIT_ULL(odp->page_shift) - offset;
	map->writable = card_odp_allows(odp, page, true);
	return 0;
}

/* Returns the number of pages. The core alone judges the range. */
int edu_odp_prefetch(struct edu_mr *mr, u64 addr, u64 length)
{
	struct ib_umem_odp *odp = odp_at(mr, addr, true);

	return IS_ERR(odp) ? PTR_ERR(odp) : map_range(odp, addr, length, true);
}

u64 edu_odp_pages(struct edu_mr *mr)
{
	u64 pages = card_odp_pages(to_ib_umem_odp(mr->umem));
	struct ib_umem_odp *child;
	unsigned long index;

	xa_for_each(&mr->children, index, child)
		pages += card_odp_pages(child);
	return pages;
}
