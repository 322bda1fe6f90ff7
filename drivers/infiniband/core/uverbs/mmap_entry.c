// SPDX-License-Identifier: GPL-2.0-only
/*
 * A context's table of mmap offsets. A driver inserts an entry for a piece of memory,
 * and tells the program the entry's offset. When the program passes that offset to
 * mmap(), the driver looks the entry up again.
 *
 * ucontext->mmap_xa stores an entry only at the index of its last page. So the first
 * entry at or after a page is the only one that can contain that page.
 */

#include "uverbs/internal.h"

static struct rdma_user_mmap_entry *first_entry_from(struct ib_ucontext *ucontext,
						     unsigned long pgoff)
{
	lockdep_assert_held(&ucontext->mmap_xa.xa_lock);
	return xa_find(&ucontext->mmap_xa, &pgoff, ULONG_MAX, XA_PRESENT);
}

static unsigned long last_page(const struct rdma_user_mmap_entry *entry)
{
	return entry->start_pgoff + entry->npages - 1;
}

/* Sets the entry's start to the first page in [@first, @last] from which it fits. */
static bool find_gap(struct rdma_user_mmap_entry *entry, u64 first, u64 last)
{
	while (first <= last && first + entry->npages - 1 <= U32_MAX) {
		struct rdma_user_mmap_entry *next = first_entry_from(entry->ucontext, first);

		if (!next || next->start_pgoff >= first + entry->npages) {
			entry->start_pgoff = first;
			return true;
		}
		first = (u64)last_page(next) + 1;
	}
	return false;
}

/* As find_gap(), but skips the search if the entry fits after all the others. */
static bool assign_pgoff(struct rdma_user_mmap_entry *entry, u64 first, u64 last)
{
	u64 start = max(to_ufile(entry->ucontext->ufile)->free_pgoff, first);

	if (start > last || start + entry->npages - 1 > U32_MAX)
		return find_gap(entry, first, last);
	entry->start_pgoff = start;
	return true;
}

/**
 * rdma_user_mmap_entry_insert_range() - give an entry an offset that programs can map
 * @ucontext: the context whose file will map it
 * @entry: the driver's entry, which gains the reference that
 *	rdma_user_mmap_entry_remove() drops
 * @length: its size in bytes
 * @min_pgoff: the first page offset at which it may start
 * @max_pgoff: the last
 *
 * Return: 0, -EINVAL for an empty entry, or -ENOMEM, also if the range is full.
 */
int rdma_user_mmap_entry_insert_range(struct ib_ucontext *ucontext,
				      struct rdma_user_mmap_entry *entry, size_t length,
				      u32 min_pgoff, u32 max_pgoff)
{
	struct uverbs_file *ufile = to_ufile(ucontext->ufile);
	struct xarray *table = &ucontext->mmap_xa;
	int err = -ENOMEM;

	if (!entry || !length || length > SIZE_MAX - PAGE_SIZE)
		return -EINVAL;
	kref_init(&entry->ref);
	entry->ucontext = ucontext;
	entry->npages = PFN_UP(length);
	entry->driver_removed = false;
	uverbs_dmabufs_init(entry);

	/* __xa_insert() may drop the table's lock to allocate. The mutex keeps the gap free. */
	guard(mutex)(&ufile->offset_lock);
	xa_lock(table);
	/* Start again from 0 when possible: an xarray with low indexes has fewer levels. */
	if (xa_empty(table))
		ufile->free_pgoff = 0;
	if (assign_pgoff(entry, min_pgoff, max_pgoff))
		err = __xa_insert(table, last_page(entry), entry, GFP_KERNEL);
	xa_unlock(table);
	if (!err)
		ufile->free_pgoff = max(ufile->free_pgoff, (u64)last_page(entry) + 1);
	return err;
}
EXPORT_SYMBOL(rdma_user_mmap_entry_insert_range);

/**
 * rdma_user_mmap_entry_insert() - give an entry any free offset
 * @ucontext: the program's context
 * @entry: the driver's entry, for rdma_user_mmap_entry_remove()
 * @length: its size in bytes
 *
 * Return: as for rdma_user_mmap_entry_insert_range().
 */
int rdma_user_mmap_entry_insert(struct ib_ucontext *ucontext, struct rdma_user_mmap_entry *entry,
				size_t length)
{
	return rdma_user_mmap_entry_insert_range(ucontext, entry, length, 0, U32_MAX);
}
EXPORT_SYMBOL(rdma_user_mmap_entry_insert);

/**
 * rdma_user_mmap_entry_get_pgoff() - look an entry up by its offset
 * @ucontext: the program's context
 * @pgoff: the page offset at which the entry starts
 *
 * Return: the entry with a reference, or NULL if there is none or it has been removed.
 */
struct rdma_user_mmap_entry *rdma_user_mmap_entry_get_pgoff(struct ib_ucontext *ucontext,
							    unsigned long pgoff)
{
	struct rdma_user_mmap_entry *entry;

	xa_lock(&ucontext->mmap_xa);
	entry = first_entry_from(ucontext, pgoff);
	/* An entry that is not removed has the driver's reference, so the count is not 0. */
	if (entry && entry->start_pgoff == pgoff && !entry->driver_removed)
		kref_get(&entry->ref);
	else
		entry = NULL;
	xa_unlock(&ucontext->mmap_xa);
	return entry;
}
EXPORT_SYMBOL(rdma_user_mmap_entry_get_pgoff);

/**
 * rdma_user_mmap_entry_get() - look up the entry for an mmap()
 * @ucontext: the program's context
 * @vma: the mapping, which must be shared and cover exactly the entry
 *
 * Return: the entry with a reference, or NULL.
 */
struct rdma_user_mmap_entry *rdma_user_mmap_entry_get(struct ib_ucontext *ucontext,
						      struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = NULL;

	if (vma->vm_flags & VM_SHARED)
		entry = rdma_user_mmap_entry_get_pgoff(ucontext, vma->vm_pgoff);
	if (entry && entry->npages != vma_pages(vma)) {
		rdma_user_mmap_entry_put(entry);
		return NULL;
	}
	return entry;
}
EXPORT_SYMBOL(rdma_user_mmap_entry_get);

static void entry_release(struct kref *ref)
{
	struct rdma_user_mmap_entry *entry = container_of(ref, struct rdma_user_mmap_entry, ref);
	struct ib_ucontext *ucontext = entry->ucontext;

	xa_erase(&ucontext->mmap_xa, last_page(entry));
	if (ucontext->device->ops.mmap_free)
		ucontext->device->ops.mmap_free(entry);
}

/**
 * rdma_user_mmap_entry_put() - drop a reference to an entry
 * @entry: the entry
 *
 * The last reference frees the offset, and calls the driver's mmap_free().
 */
void rdma_user_mmap_entry_put(struct rdma_user_mmap_entry *entry)
{
	kref_put(&entry->ref, entry_release);
}
EXPORT_SYMBOL(rdma_user_mmap_entry_put);

/**
 * rdma_user_mmap_entry_remove() - refuse new mappings of an entry
 * @entry: the entry, or NULL
 *
 * The driver's mmap_free() runs once the existing mappings have gone. A dma-buf of the
 * entry is taken from its importers at once, which may sleep.
 */
void rdma_user_mmap_entry_remove(struct rdma_user_mmap_entry *entry)
{
	if (!entry)
		return;
	scoped_guard(spinlock, &entry->ucontext->mmap_xa.xa_lock)
		WRITE_ONCE(entry->driver_removed, true);
	uverbs_dmabufs_revoke(entry);
	rdma_user_mmap_entry_put(entry);
}
EXPORT_SYMBOL(rdma_user_mmap_entry_remove);
