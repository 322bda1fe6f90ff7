// SPDX-License-Identifier: GPL-2.0-only
/*
 * On-demand paging (ODP): the page tables of regions whose pages are not pinned. This
 * file fills the tables, and clears entries when an MMU notifier says that a page is
 * going.
 *
 * A region is divided into extents of 2 MiB, and has tables only for the extents that
 * hold a page. So its cost follows the pages in use, even if it is implicit and covers
 * the whole address space. Freeing the extents that have become empty is called reaping.
 */
#include <linux/hmm.h>
#include <linux/memcontrol.h>
#include <linux/mmu_notifier.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <rdma/ib_umem_odp.h>

#include "mem/internal.h"

/* An extent's size, unless the region begins or ends within it */
#define EXTENT_SHIFT	21
#define EXTENT_SIZE	BIT_ULL(EXTENT_SHIFT)

/* Marks the extents that may have no pages. One run of reap() checks REAP_BATCH of them. */
#define MAY_BE_EMPTY	XA_MARK_0
#define REAP_BATCH	32

/* What the user's quota is charged for a region with no pages, its key and the core's objects */
#define REGION_COST	SZ_1K

#define PAGE_MAY_READ	BIT(0)
#define PAGE_MAY_WRITE	BIT(1)

/**
 * struct softhca_extent - a part of a region, with its own page table and MMU notifier
 * @odp: what it is part of
 * @umem: the core's part
 * @pages: each page's kernel address, with PAGE_MAY_* in its low bits, or 0. It follows the
 *	   umem's table. The data path reads it without the umem_mutex that covers changes to both.
 * @nr_present: how many of @pages are not 0
 */
struct softhca_extent {
	struct softhca_odp *odp;
	struct ib_umem_odp *umem;
	unsigned long *pages;
	unsigned int nr_present;
};

static size_t entry_index(struct softhca_extent *extent, u64 addr)
{
	return (addr - ib_umem_start(extent->umem)) >> PAGE_SHIFT;
}

static unsigned long page_entry(struct softhca_extent *extent, u64 addr)
{
	return READ_ONCE(extent->pages[entry_index(extent, addr)]);
}

static void set_entry(struct softhca_extent *extent, size_t i, unsigned long entry)
{
	lockdep_assert_held(&extent->umem->umem_mutex);
	WRITE_ONCE(extent->nr_present, extent->nr_present + !!entry - !!extent->pages[i]);
	WRITE_ONCE(extent->pages[i], entry);
}

static unsigned long needed_bit(bool write)
{
	return write ? PAGE_MAY_WRITE : PAGE_MAY_READ;
}

static struct softhca_extent *extent_find(struct softhca_odp *odp, u64 addr)
{
	return xa_load(&odp->extents, addr >> EXTENT_SHIFT);
}

/* Returns the kernel's address for @addr, which is in the region, or NULL if it is absent. */
void *softhca_odp_translate(struct softhca_odp *odp, u64 addr, bool write)
{
	/*
	 * An implicit region's key covers all 2^64 addresses, but the last extent's table
	 * stops at odp->end.
	 */
	struct softhca_extent *extent = addr < odp->end ? extent_find(odp, addr) : NULL;
	unsigned long entry = extent ? page_entry(extent, addr) : 0;

	lockdep_assert_held_read(&odp->lock);
	if (!(entry & needed_bit(write)))
		return NULL;
	return (void *)(entry & PAGE_MASK) + offset_in_page(addr);
}

/* Waits for the copies that may still use a page or an extent that has just been removed. */
static void wait_for_copies(struct softhca_odp *odp)
{
	write_lock_bh(&odp->lock);
	write_unlock_bh(&odp->lock);
}

/* Has a thread free the empty extents, unless the region is being destroyed. */
static void queue_reap(struct softhca_odp *odp)
{
	if (!refcount_inc_not_zero(&odp->users))
		return;
	if (!softhca_odp_job_queue(&odp->reap_job, odp))
		softhca_odp_put(odp);
}

static void reap_if_empty(struct softhca_extent *extent)
{
	struct softhca_odp *odp = extent->odp;

	if (READ_ONCE(extent->nr_present))
		return;
	xa_set_mark(&odp->extents, ib_umem_start(extent->umem) >> EXTENT_SHIFT, MAY_BE_EMPTY);
	queue_reap(odp);
}

static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long seq)
{
	struct ib_umem_odp *umem = container_of(notifier, struct ib_umem_odp, notifier);
	unsigned long start = max(range->start & PAGE_MASK, ib_umem_start(umem));
	unsigned long end = min(range->end, ib_umem_end(umem));
	struct softhca_extent *extent;

	if (!mmu_notifier_range_blockable(range))
		return false;

	guard(mutex)(&umem->umem_mutex);
	mmu_interval_set_seq(notifier, seq);
	/* A new umem has no extent yet. */
	extent = umem->private;
	if (extent && extent->nr_present) {
		for (unsigned long addr = start; addr < end; addr += PAGE_SIZE)
			set_entry(extent, entry_index(extent, addr), 0);
		wait_for_copies(extent->odp);
		reap_if_empty(extent);
	}
	ib_umem_odp_unmap_dma_pages(umem, start, end);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = invalidate };

/* Each page has an entry in our table, and one in each of the core's two. */
static size_t extent_cost(size_t num_pages)
{
	return sizeof(struct softhca_extent) + sizeof(struct ib_umem_odp) +
	       3 * roundup_pow_of_two(num_pages) * sizeof(u64);
}

/* Makes the extent that holds @addr, with no pages. */
static struct softhca_extent *extent_create(struct softhca_odp *odp, u64 addr)
{
	u64 start = max(round_down(addr, EXTENT_SIZE), odp->start);
	u64 size = min(round_up(addr + 1, EXTENT_SIZE), odp->end) - start;
	size_t num_pages = size >> PAGE_SHIFT;
	struct softhca_extent *extent;
	int err;

	err = softhca_quota_charge(odp->root->umem.ibdev, odp->user, extent_cost(num_pages),
				   "the tables of on-demand pages");
	if (err)
		return ERR_PTR(err);

	err = -ENOMEM;
	extent = kzalloc(sizeof(*extent), GFP_KERNEL_ACCOUNT);
	if (!extent)
		goto err_uncharge;
	extent->odp = odp;
	extent->pages = kcalloc(num_pages, sizeof(*extent->pages), GFP_KERNEL_ACCOUNT);
	if (!extent->pages)
		goto err_free_extent;
	extent->umem = ib_umem_odp_alloc_child(odp->root, start, size, &notifier_ops);
	if (IS_ERR(extent->umem)) {
		err = PTR_ERR(extent->umem);
		goto err_free_extent;
	}
	scoped_guard(mutex, &extent->umem->umem_mutex)
		extent->umem->private = extent;
	return extent;

err_free_extent:
	kfree(extent->pages);
	kfree(extent);
err_uncharge:
	softhca_quota_uncharge(odp->user, extent_cost(num_pages));
	return ERR_PTR(err);
}

static void extent_destroy(struct softhca_extent *extent)
{
	size_t cost = extent_cost(ib_umem_odp_num_pages(extent->umem));

	ib_umem_odp_release(extent->umem);
	softhca_quota_uncharge(extent->odp->user, cost);
	kfree(extent->pages);
	kfree(extent);
}

static struct softhca_extent *extent_find_or_create(struct softhca_odp *odp, u64 addr)
{
	struct softhca_extent *extent = extent_find(odp, addr), *existing;

	if (extent)
		return extent;
	extent = extent_create(odp, addr);
	if (IS_ERR(extent))
		return extent;
	existing = xa_cmpxchg(&odp->extents, addr >> EXTENT_SHIFT, NULL, extent, GFP_KERNEL);
	if (!existing)
		return extent;
	extent_destroy(extent);
	return xa_is_err(existing) ? ERR_PTR(xa_err(existing)) : existing;
}

static void reap_batch(struct softhca_odp *odp)
{
	struct softhca_extent *extent;
	int left = REAP_BATCH;
	unsigned long index;

	guard(rwsem_write)(&odp->reap_lock);
	xa_for_each_marked(&odp->extents, index, extent, MAY_BE_EMPTY) {
		if (!left--)
			return;
		xa_clear_mark(&odp->extents, index, MAY_BE_EMPTY);
		if (!READ_ONCE(extent->nr_present)) {
			xa_erase(&odp->extents, index);
			wait_for_copies(odp);
			extent_destroy(extent);
		}
	}
}

static void reap(struct softhca_odp_job *job)
{
	struct softhca_odp *odp = container_of(job, struct softhca_odp, reap_job);

	/* reap_lock can take long to get, so only one thread waits for it. */
	if (!atomic_xchg(&odp->reaping, 1)) {
		reap_batch(odp);
		/*
		 * A full barrier. Other threads may have set marks and then left the work
		 * to this one, and the test below must see those marks.
		 */
		atomic_xchg(&odp->reaping, 0);
		if (xa_marked(&odp->extents, MAY_BE_EMPTY) && !READ_ONCE(odp->dying))
			queue_reap(odp);
	}
	softhca_odp_put(odp);
}

/* Copies entry @i of the umem's table. Linux's core may offer to write when that was not asked. */
static void take_page(struct softhca_extent *extent, size_t i, bool write)
{
	unsigned long pfn = ib_umem_odp_virt_pfn(extent->umem, i), rights = PAGE_MAY_READ;

	if (!(pfn & HMM_PFN_VALID))
		return;
	if (write && pfn & HMM_PFN_WRITE) {
		/* Our writes dirty no page table, and not every core marks the page for us. */
		folio_mark_dirty(page_folio(hmm_pfn_to_page(pfn)));
		rights |= PAGE_MAY_WRITE;
	}
	set_entry(extent, i, (unsigned long)page_address(hmm_pfn_to_page(pfn)) | rights |
			     (extent->pages[i] & PAGE_MAY_WRITE));
}

static int map_pages(struct softhca_extent *extent, u64 addr, u64 end, bool write,
		     bool may_fault)
{
	size_t first = entry_index(extent, addr);
	struct ib_umem_odp *umem = extent->umem;
	int count;

	/* With no faulting, ask for write access too: each page then gets what it has. */
	write |= !may_fault && umem->umem.writable;
	count = ib_umem_odp_map_dma_and_lock(umem, addr, end - addr, ib_umem_odp_access(write),
					     may_fault);
	if (count < 0)
		return count;
	for (size_t i = first; i < first + count; i++)
		take_page(extent, i, write);
	mutex_unlock(&umem->umem_mutex); /* locked by ib_umem_odp_map_dma_and_lock() */
	return 0;
}

/*
 * Maps the pages from @addr to @end, within one extent. It skips pages that have the
 * needed right already, since mapping one again for reading could take away its right to
 * write.
 */
static int fill_extent(struct softhca_odp *odp, u64 addr, u64 end,
		       enum ib_uverbs_advise_mr_advice advice)
{
	bool write = advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	bool may_fault = advice != IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT;
	struct softhca_extent *extent;
	int err = 0;

	guard(rwsem_read)(&odp->reap_lock);
	extent = extent_find_or_create(odp, addr);
	if (IS_ERR(extent))
		return PTR_ERR(extent);

	for (; addr < end && !err; addr += PAGE_SIZE) {
		u64 start = addr;

		while (addr < end && !(page_entry(extent, addr) & needed_bit(write)))
			addr += PAGE_SIZE;
		if (addr != start)
			err = map_pages(extent, start, addr, write, may_fault);
	}
	reap_if_empty(extent);
	return err;
}

static int fill_range(struct softhca_odp *odp, u64 addr, u64 end,
		      enum ib_uverbs_advise_mr_advice advice)
{
	int err = 0;

	while (addr < end && !err) {
		u64 stop = min(end, round_up(addr + 1, EXTENT_SIZE));

		if (READ_ONCE(odp->dying) || fatal_signal_pending(current))
			return -EINTR;
		err = fill_extent(odp, addr, stop, advice);
		addr = stop;
		cond_resched();
	}
	return err;
}

/*
 * Makes part of the region present, until the pages are next invalidated. May sleep.
 * -EAGAIN, or on Linux's core -EBUSY, means that the pages kept being invalidated before
 * they could be mapped.
 */
int softhca_odp_map_range(struct softhca_odp *odp, u64 addr, u64 length,
			  enum ib_uverbs_advise_mr_advice advice)
{
	struct mem_cgroup *owner, *before;
	int err;

	if (!length)
		return 0;
	if (addr < odp->start || addr >= odp->end || length > odp->end - addr)
		return -EFAULT;

	/* The caller may be an ODP thread, so name the program's cgroup as the one that pays. */
	owner = get_mem_cgroup_from_mm(odp->mm);
	before = set_active_memcg(owner);
	err = fill_range(odp, round_down(addr, PAGE_SIZE), PAGE_ALIGN(addr + length), advice);
	set_active_memcg(before);
	mem_cgroup_put(owner);
	return err;
}

/* Sets up on-demand paging for a range of the caller's addresses, cut to the address space. */
struct softhca_odp *softhca_odp_create(struct ib_device *ibdev, u64 start, u64 length,
				       int access)
{
	struct softhca_odp *odp = kzalloc(sizeof(*odp), GFP_KERNEL_ACCOUNT);
	int err;

	if (!odp)
		return ERR_PTR(-ENOMEM);
	odp->user = ib_quota_current_user();
	err = softhca_quota_charge(ibdev, odp->user, REGION_COST, "an on-demand region");
	if (err)
		goto err_free_odp;
	/* Huge pages are translated as small ones, so any mapping will do. */
	odp->root = ib_umem_odp_alloc_implicit(ibdev, access & ~IB_ACCESS_HUGETLB);
	if (IS_ERR(odp->root)) {
		err = PTR_ERR(odp->root);
		goto err_uncharge;
	}

	odp->start = round_down(start, PAGE_SIZE);
	odp->end = PAGE_ALIGN(min_t(u64, start + length, TASK_SIZE_MAX));
	odp->mm = current->mm;
	mmgrab(odp->mm);
	rwlock_init(&odp->lock);
	xa_init_flags(&odp->extents, XA_FLAGS_ACCOUNT);
	init_rwsem(&odp->reap_lock);
	softhca_odp_job_init(&odp->reap_job, reap);
	refcount_set(&odp->users, 1);
	init_completion(&odp->unused);
	return odp;

err_uncharge:
	softhca_quota_uncharge(odp->user, REGION_COST);
err_free_odp:
	kfree(odp);
	return ERR_PTR(err);
}

/*
 * No valid key points to @odp any more, so no copy uses it and no fault can
 * start. Invalidations go on until each extent is destroyed, but cannot reap.
 */
void softhca_odp_destroy(struct softhca_odp *odp)
{
	struct softhca_extent *extent;
	unsigned long index;

	WRITE_ONCE(odp->dying, true);
	softhca_odp_put(odp);
	wait_for_completion(&odp->unused);

	xa_for_each(&odp->extents, index, extent) {
		extent_destroy(extent);
		cond_resched();
	}
	xa_destroy(&odp->extents);
	ib_umem_odp_release(odp->root);
	mmdrop(odp->mm);
	softhca_quota_uncharge(odp->user, REGION_COST);
	kfree(odp);
}
