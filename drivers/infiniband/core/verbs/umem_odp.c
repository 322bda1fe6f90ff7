// SPDX-License-Identifier: GPL-2.0-only
/*
 * On-demand paging (ODP): user memory that is not pinned. The umem's table mirrors
 * part of the program's page tables, and the driver fills it when its device faults.
 *
 * Before the kernel changes a mapping, it calls the driver's MMU notifier. The notifier
 * takes umem_mutex, calls mmu_interval_set_seq(), stops the device from using the
 * range, and calls ib_umem_odp_unmap_dma_pages(). So an entry of the table stays valid
 * for as long as umem_mutex is held.
 *
 * Memory reclaim takes umem_mutex through that notifier. So no code here allocates,
 * faults or calls mmput() while it holds the mutex.
 */
#include <linux/hmm.h>
#include <linux/hugetlb.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <rdma/ib_mr_log.h>
#include <rdma/ib_quota.h>
#include <rdma/ib_umem_odp.h>

#include "verbs/internal.h"
#include "verbs/odp_table.h"

/* The pages that are looked up at once. Most faults are for far fewer. */
#define BATCH_PAGES 512UL
#define PFNS_ON_STACK 16

/*
 * How often a batch is retried when an invalidation races with it. Faulting a page in for
 * writing can copy it, which is itself an invalidation, so a fault allows for one on every
 * page and as many again. A snapshot (see snapshot_and_lock()) is optional, and gives up
 * early.
 */
#define FAULT_TRIES (2 * BATCH_PAGES)
#define SNAPSHOT_TRIES 8

/*
 * The start of a range may be invalidated while its end is faulted in. The range is then
 * gone over again, up to this many times in all.
 */
#define FAULT_MAX_PASSES 32

/*
 * The bytes of tables that each user holds. Drivers index the tables directly, so they
 * are allocated in full at once, and need a limit.
 */
static DEFINE_XARRAY(table_usage);

/**
 * struct charged_odp - an on-demand umem, and the charge for its tables
 * @odp: the umem
 * @user: who is charged in table_usage
 * @bytes: how much; 0 while the umem has no table
 */
struct charged_odp {
	struct ib_umem_odp odp;
	struct ib_quota_user user;
	size_t bytes;
};

#define to_charged(p) container_of(p, struct charged_odp, odp)

/**
 * struct map_request - a driver's request to fill part of the table
 * @odp: the umem
 * @first: the first entry
 * @end: the entry after the last
 * @write: the device is to write the pages too
 * @fault: fault in the pages that are absent, rather than skip them
 */
struct map_request {
	struct ib_umem_odp *odp;
	size_t first, end;
	bool write;
	bool fault;
};

static struct ib_umem_odp *alloc_odp(struct ib_device *device, struct mm_struct *mm,
				     struct pid *tgid, struct ib_quota_user user, bool writable)
{
	struct charged_odp *charged = kzalloc(sizeof(*charged), GFP_KERNEL_ACCOUNT);
	struct ib_umem_odp *odp;

	if (!charged)
		return NULL;
	charged->user = user;
	odp = &charged->odp;
	mmgrab(mm);
	odp->umem.ibdev = device;
	odp->umem.owning_mm = mm;
	odp->umem.writable = writable;
	odp->umem.is_odp = true;
	odp->tgid = get_pid(tgid);
	odp->page_shift = PAGE_SHIFT;
	mutex_init(&odp->umem_mutex);
	return odp;
}

static void free_odp(struct ib_umem_odp *odp)
{
	struct charged_odp *charged = to_charged(odp);

	if (charged->bytes)
		ibcore_odp_table_free(odp);
	ib_quota_uncharge(&table_usage, charged->user, charged->bytes);
	mutex_destroy(&odp->umem_mutex);
	put_pid(odp->tgid);
	mmdrop(odp->umem.owning_mm);
	kfree(charged);
}

static int alloc_table(struct ib_umem_odp *odp, size_t pages)
{
	size_t bytes = ibcore_odp_table_bytes(odp, pages);
	struct charged_odp *charged = to_charged(odp);
	unsigned long limit = ib_quota_default_limit();
	struct ib_umem *umem = &odp->umem;
	int err;

	err = ib_quota_charge(&table_usage, charged->user, bytes, limit);
	if (err) {
		ib_mr_log_refusal(umem->ibdev, umem->address, umem->length,
				  "uid %u needs %zu KiB for on-demand tables, holds %lu, and may have a quarter of the memory, %lu",
				  charged->user.uid, bytes / SZ_1K,
				  ib_quota_used(&table_usage, charged->user) / SZ_1K,
				  limit / SZ_1K);
		return -ENOMEM;
	}

	/* No allocation has more than INT_MAX bytes, so a count of pages fits an int. */
	err = ibcore_odp_table_alloc(odp, pages);
	if (err) {
		ib_mr_log_refusal(umem->ibdev, umem->address, umem->length,
				  "its on-demand tables of %zu KiB cannot be allocated%s",
				  bytes / SZ_1K,
				  err == -EOPNOTSUPP ? ", as the device's DMA may bounce" : "");
		ib_quota_uncharge(&table_usage, charged->user, bytes);
		return err;
	}
	charged->bytes = bytes;
	return 0;
}

static int register_range(struct ib_umem_odp *odp, unsigned long addr, size_t size,
			  const struct mmu_interval_notifier_ops *ops)
{
	unsigned long page_size = BIT(odp->page_shift), start = ALIGN_DOWN(addr, page_size), end;
	struct mm_struct *mm = odp->umem.owning_mm;
	int err;

	if (!size || check_add_overflow(addr, size, &end) || ALIGN(end, page_size) < end) {
		ib_mr_log_refusal(odp->umem.ibdev, addr, size,
				  "the range is empty or wraps around");
		return -EINVAL;
	}
	end = ALIGN(end, page_size);
	odp->umem.address = addr;
	odp->umem.iova = addr;
	odp->umem.length = size;
	err = alloc_table(odp, (end - start) >> odp->page_shift);
	if (err)
		return err;

	if (!mmget_not_zero(mm))
		return -EFAULT;
	err = mmu_interval_notifier_insert(&odp->notifier, mm, start, end - start, ops);
	mmput(mm);
	return err;
}

/* @odp is NULL if its allocation has failed. */
static struct ib_umem_odp *register_or_free_odp(struct ib_umem_odp *odp, unsigned long addr,
						size_t size,
						const struct mmu_interval_notifier_ops *ops)
{
	int err;

	if (!odp)
		return ERR_PTR(-ENOMEM);
	err = register_range(odp, addr, size, ops);
	if (err) {
		free_odp(odp);
		return ERR_PTR(err);
	}
	return odp;
}

/**
 * ib_umem_odp_get() - start to mirror a range of the calling process
 * @device: what the pages will be mapped for
 * @addr: the first byte; nothing need be mapped there yet
 * @size: the length
 * @access: has IB_ACCESS_ON_DEMAND; with IB_ACCESS_HUGETLB, an entry is a huge page
 * @ops: the driver's notifier, which may run before this returns
 *
 * Return: a umem with no page mapped, or an error pointer.
 */
struct ib_umem_odp *ib_umem_odp_get(struct ib_device *device, unsigned long addr, size_t size,
				    int access, const struct mmu_interval_notifier_ops *ops)
{
	struct ib_umem_odp *odp;

	if (!(access & IB_ACCESS_ON_DEMAND))
		return ERR_PTR(-EINVAL);
	if (!current->mm)
		return ERR_PTR(-EFAULT);

	odp = alloc_odp(device, current->mm, task_tgid(current), ib_quota_current_user(),
			ib_access_writable(access));
#ifdef CONFIG_HUGETLB_PAGE
	if (odp && access & IB_ACCESS_HUGETLB)
		odp->page_shift = HPAGE_SHIFT;
#endif
	return register_or_free_odp(odp, addr, size, ops);
}
EXPORT_SYMBOL(ib_umem_odp_get);

/**
 * ib_umem_odp_alloc_implicit() - create a umem for the caller's whole address space
 * @device: the device
 * @access: enum ib_access_flags, without IB_ACCESS_HUGETLB
 *
 * An implicit umem maps nothing itself. The driver creates a child for each range that
 * faults.
 *
 * Return: the umem or an error pointer.
 */
struct ib_umem_odp *ib_umem_odp_alloc_implicit(struct ib_device *device, int access)
{
	struct ib_umem_odp *odp;

	if (access & IB_ACCESS_HUGETLB) {
		ib_mr_log_refusal(device, 0UL, SIZE_MAX,
				  "an implicit region cannot be of huge pages");
		return ERR_PTR(-EINVAL);
	}
	if (!current->mm)
		return ERR_PTR(-EFAULT);

	odp = alloc_odp(device, current->mm, task_tgid(current), ib_quota_current_user(),
			ib_access_writable(access));
	if (!odp)
		return ERR_PTR(-ENOMEM);
	odp->is_implicit_odp = true;
	return odp;
}
EXPORT_SYMBOL(ib_umem_odp_alloc_implicit);

/**
 * ib_umem_odp_alloc_child() - start to mirror a range of an implicit umem
 * @root: the implicit umem
 * @addr: the first byte
 * @size: its length in bytes
 * @ops: the driver's notifier
 *
 * Context: sleeps. Any task may call it.
 * Return: the child or an error pointer; -EFAULT once the program has exited.
 */
struct ib_umem_odp *ib_umem_odp_alloc_child(struct ib_umem_odp *root, unsigned long addr,
					    size_t size,
					    const struct mmu_interval_notifier_ops *ops)
{
	struct mem_cgroup *memcg, *old_memcg;
	struct ib_umem *umem = &root->umem;
	struct ib_umem_odp *child;

	if (!root->is_implicit_odp)
		return ERR_PTR(-EINVAL);

	/*
	 * The caller may be a driver's worker, but the program's accesses cause the
	 * children. So charge them to the program's memory cgroup.
	 */
	memcg = get_mem_cgroup_from_mm(umem->owning_mm);
	old_memcg = set_active_memcg(memcg);
	child = alloc_odp(umem->ibdev, umem->owning_mm, root->tgid, to_charged(root)->user,
			  umem->writable);
	child = register_or_free_odp(child, addr, size, ops);
	set_active_memcg(old_memcg);
	mem_cgroup_put(memcg);
	return child;
}
EXPORT_SYMBOL(ib_umem_odp_alloc_child);

/*
 * Unmaps in batches and yields between them. ib_umem_odp_unmap_dma_pages() cannot yield
 * itself, because a notifier is not always allowed to sleep.
 */
static void unmap_all(struct ib_umem_odp *odp)
{
	u64 addr, size, end = ib_umem_end(odp);

	guard(mutex)(&odp->umem_mutex);
	for (addr = ib_umem_start(odp); addr < end && odp->npages; addr += size) {
		size = min(end - addr, (u64)BATCH_PAGES << odp->page_shift);
		ib_umem_odp_unmap_dma_pages(odp, addr, addr + size);
		cond_resched();
	}
}

/**
 * ib_umem_odp_release() - unmap and free an on-demand umem
 * @odp: the umem, whose pages the device no longer uses
 *
 * The driver's notifier does not run after this returns.
 */
void ib_umem_odp_release(struct ib_umem_odp *odp)
{
	if (!odp->is_implicit_odp) {
		unmap_all(odp);
		mmu_interval_notifier_remove(&odp->notifier);
	}
	free_odp(odp);
}
EXPORT_SYMBOL(ib_umem_odp_release);

static size_t index_of(struct ib_umem_odp *odp, u64 addr)
{
	return (addr - ib_umem_start(odp)) >> odp->page_shift;
}

/* Fills entry @i from what the page tables say. The entry keeps the rights that it has. */
static int map_page(const struct map_request *req, size_t i, unsigned long hmm_pfn)
{
	struct ib_umem_odp *odp = req->odp;

	if (!(hmm_pfn & HMM_PFN_VALID))
		return 0;
	if (PAGE_SHIFT + hmm_pfn_to_map_order(hmm_pfn) < odp->page_shift)
		return -EINVAL;
	if (!req->write)
		hmm_pfn &= ~HMM_PFN_WRITE;
	/*
	 * The device's writes will not dirty the program's PTE. Nobody cleans or
	 * truncates the page without the notifier, so marking it now is enough,
	 * and unmapping need not touch a page that may be gone.
	 */
	if (hmm_pfn & HMM_PFN_WRITE && !ibcore_odp_entry_allows(odp, i, true))
		folio_mark_dirty(page_folio(hmm_pfn_to_page(hmm_pfn)));
	return ibcore_odp_entry_fill(odp, i, hmm_pfn);
}

/* Reads the page tables for @count entries from @first; -EBUSY if they change after @seq. */
static int read_page_tables(const struct map_request *req, size_t first, size_t count,
			    unsigned long *pfns, unsigned long seq)
{
	struct ib_umem_odp *odp = req->odp;
	struct hmm_range range = { .notifier = &odp->notifier, .notifier_seq = seq };
	/* In a umem of huge pages, look up only the first small page of each entry. */
	size_t step = odp->page_shift > PAGE_SHIFT ? 1 : BATCH_PAGES, i;
	struct mm_struct *mm = odp->umem.owning_mm;
	int err = 0;

	if (req->fault)
		range.default_flags = HMM_PFN_REQ_FAULT | (req->write ? HMM_PFN_REQ_WRITE : 0);
	if (!mmget_not_zero(mm))
		return -EFAULT;

	for (i = 0; i < count && !err; i += step) {
		range.start = ib_umem_start(odp) + ((first + i) << odp->page_shift);
		range.end = range.start + min(step, count - i) * PAGE_SIZE;
		range.hmm_pfns = pfns + i;
		mmap_read_lock(mm);
		err = hmm_range_fault(&range);
		mmap_read_unlock(mm);
		cond_resched();
	}
	mmput(mm);
	return err == -EPERM ? -EFAULT : err;
}

/* Fills @count entries from @first under one hold of umem_mutex, which it keeps on success. */
static int map_pages_and_lock(const struct map_request *req, size_t first, size_t count, int tries)
{
	unsigned long stack_pfns[PFNS_ON_STACK] = {}, *pfns = stack_pfns, seq;
	struct ib_umem_odp *odp = req->odp;
	size_t i;
	int err;

	if (count > PFNS_ON_STACK) {
		pfns = kvcalloc(count, sizeof(*pfns), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		if (!pfns)
			return -ENOMEM;
	}

	do {
		seq = mmu_interval_read_begin(&odp->notifier);
		err = read_page_tables(req, first, count, pfns, seq);
		if (err)
			continue;
		mutex_lock(&odp->umem_mutex);
		if (mmu_interval_read_retry(&odp->notifier, seq))
			err = -EBUSY;
		for (i = 0; i < count && !err; i++) {
			/* A snapshot is not split into batches, and may cover the whole umem. */
			if (i && !(i % BATCH_PAGES))
				cond_resched();
			err = map_page(req, first + i, pfns[i]);
		}
		if (err)
			mutex_unlock(&odp->umem_mutex);
	} while (err == -EBUSY && --tries);

	if (pfns != stack_pfns)
		kvfree(pfns);
	return err;
}

/*
 * A snapshot maps the pages that are present, and faults none in. A driver takes its
 * first snapshot before the device knows the MR, and its notifier must find no entry
 * until then. So the whole range is mapped under one hold of the mutex. A snapshot only
 * saves later faults, so it may give up and map nothing.
 */
static int snapshot_and_lock(const struct map_request *req)
{
	int err = map_pages_and_lock(req, req->first, req->end - req->first, SNAPSHOT_TRIES);

	if (err != -EBUSY)
		return err;
	mutex_lock(&req->odp->umem_mutex);
	return 0;
}

/* The first entry from @i on that lacks the wanted access, or req->end. */
static size_t next_unmapped(const struct map_request *req, size_t i)
{
	while (i < req->end && ibcore_odp_entry_allows(req->odp, i, req->write))
		i++;
	return i;
}

/*
 * Faults the range in, a batch at a time, so that an invalidation during a batch repeats
 * only that batch. umem_mutex is dropped between batches, so repeat until every entry is
 * found mapped under one hold of it. Keeps the mutex on success.
 */
static int fault_and_lock(const struct map_request *req)
{
	struct mutex *lock = &req->odp->umem_mutex;
	int err, passes_left = FAULT_MAX_PASSES;
	size_t i, count;

	mutex_lock(lock);
	while ((i = next_unmapped(req, req->first)) < req->end) {
		if (!passes_left--) {
			mutex_unlock(lock);
			return -EBUSY;
		}
		for (; i < req->end; i = next_unmapped(req, i + count)) {
			count = min(req->end - i, BATCH_PAGES);
			mutex_unlock(lock);
			err = map_pages_and_lock(req, i, count, FAULT_TRIES);
			if (err)
				return err;
		}
	}
	return 0;
}

/**
 * ib_umem_odp_map_dma_and_lock() - bring part of the table up to date
 * @odp: an explicit umem or a child
 * @addr: the program's address of the first byte
 * @length: the number of bytes
 * @access_mask: 0 to read, or HMM_PFN_WRITE to write too
 * @fault: bring in every page with that access. If false, only the pages that
 *	are present are mapped, each with the access that it has.
 *
 * Context: sleeps, and takes the owner's mmap_lock. Any task may call it.
 * Return: the number of entries that the range touches, with umem_mutex held.
 * Otherwise, and without the lock: -EFAULT if the range is not within the umem,
 * the program lacks that access or has exited; -EINVAL if a umem of huge pages
 * finds a small page; -EAGAIN if the mapping keeps changing; or -ENOMEM.
 */
int ib_umem_odp_map_dma_and_lock(struct ib_umem_odp *odp, u64 addr, u64 length, u64 access_mask,
				 bool fault)
{
	struct map_request req = {
		.odp = odp,
		.write = ibcore_odp_mask_asks_write(access_mask),
		.fault = fault,
	};
	struct mem_cgroup *memcg, *old_memcg;
	int err;

	if (odp->is_implicit_odp)
		return -EINVAL;
	if (addr < ib_umem_start(odp) || addr > ib_umem_end(odp) ||
	    length > ib_umem_end(odp) - addr)
		return -EFAULT;
	req.first = index_of(odp, addr);
	req.end = index_of(odp, ALIGN(addr + length, BIT_ULL(odp->page_shift)));

	/* The caller may be a driver's worker. The program pays for the page tables that grow. */
	memcg = get_mem_cgroup_from_mm(odp->umem.owning_mm);
	old_memcg = set_active_memcg(memcg);
	if (fault)
		err = fault_and_lock(&req);
	else
		err = snapshot_and_lock(&req);
	set_active_memcg(old_memcg);
	mem_cgroup_put(memcg);
	/* On any error but -EAGAIN, mlx5 moves the QP to the error state. */
	if (err == -EBUSY)
		return -EAGAIN;
	if (err)
		return err;
	return req.end - req.first;
}
EXPORT_SYMBOL(ib_umem_odp_map_dma_and_lock);

/**
 * ib_umem_odp_unmap_dma_pages() - unmap every page that a range touches
 * @odp: the umem, with umem_mutex held
 * @start: the program's address of the first byte
 * @end: the address after the last byte
 */
void ib_umem_odp_unmap_dma_pages(struct ib_umem_odp *odp, u64 start, u64 end)
{
	size_t i, last;

	lockdep_assert_held(&odp->umem_mutex);
	start = max_t(u64, start, ib_umem_start(odp));
	end = min_t(u64, end, ib_umem_end(odp));
	if (start >= end)
		return;

	last = index_of(odp, end - 1);
	for (i = index_of(odp, start); i <= last && odp->npages; i++)
		ibcore_odp_entry_clear(odp, i);
}
EXPORT_SYMBOL(ib_umem_odp_unmap_dma_pages);
