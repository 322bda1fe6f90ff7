// SPDX-License-Identifier: GPL-2.0-only
/*
 * User memory (a umem): a range of a program's memory that a driver has made accessible
 * to its device. This file has the usual kind, whose pages are pinned and charged to
 * the program's RLIMIT_MEMLOCK.
 *
 * Pinning also makes fork() safe. The kernel gives the child its own copy of a pinned
 * page at once, so the parent and the device keep using the same page.
 */
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <rdma/ib_mr_log.h>
#include <rdma/ib_umem_odp.h>

#include "verbs/internal.h"

#define PIN_BATCH (PAGE_SIZE / sizeof(struct page *))

/* Counts from umem->address, because a driver may change umem->iova. */
static unsigned long pages_spanned(const struct ib_umem *umem)
{
	return PFN_UP(offset_in_page(umem->address) + umem->length);
}

static int charge_memlock(struct ib_umem *umem)
{
	unsigned long pages = pages_spanned(umem);
	unsigned long limit = rlimit(RLIMIT_MEMLOCK);
	struct mm_struct *mm = current->mm;
	u64 pinned;

	pinned = atomic64_add_return(pages, &mm->pinned_vm);
	if (pinned > PFN_DOWN(limit) && !capable(CAP_IPC_LOCK)) {
		pinned = atomic64_sub_return(pages, &mm->pinned_vm);

		ib_mr_log_refusal(umem->ibdev, umem->address, umem->length,
				  "RLIMIT_MEMLOCK is %lu KiB, and %llu KiB are pinned already",
				  limit / SZ_1K, pinned * PAGE_SIZE / SZ_1K);
		return -ENOMEM;
	}
	/* Keep the mm, for the uncharge: another process may be the one to release the umem. */
	mmgrab(mm);
	umem->owning_mm = mm;
	return 0;
}

static void uncharge_memlock(struct ib_umem *umem)
{
	atomic64_sub(pages_spanned(umem), &umem->owning_mm->pinned_vm);
	mmdrop(umem->owning_mm);
}

static void unpin_pages(struct ib_umem *umem, bool dirty)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sgtable_sg(&umem->sgt_append.sgt, sg, i) {
		unpin_user_page_range_dirty_lock(sg_page(sg), PFN_UP(sg->length), dirty);
		cond_resched();
	}
	sg_free_append_table(&umem->sgt_append);
}

/* Says, for the log, why the page at @addr could not be pinned. The text follows the address. */
static const char *pin_failure_cause(unsigned long addr, bool write)
{
	const char *cause = "cannot be pinned";
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(current->mm))
		return cause;
	vma = vma_lookup(current->mm, untagged_addr(addr));
	if (!vma)
		cause = "is not mapped";
	else if (!vma_is_accessible(vma))
		cause = "is mapped with PROT_NONE";
	else if (write && !(vma->vm_flags & VM_WRITE))
		cause = "is read-only, and the access flags allow writing";
	else if (vma->vm_flags & (VM_IO | VM_PFNMAP))
		cause = "is a device's memory";
	else if (!vma_is_anonymous(vma))
		cause = "is past the end of its file, or in a file that cannot stay pinned";
	mmap_read_unlock(current->mm);
	return cause;
}

/* Contiguous pages share an element, so huge pages make a short list. */
static int pin_pages(struct ib_umem *umem)
{
	unsigned int flags = FOLL_LONGTERM | (umem->writable ? FOLL_WRITE : 0);
	unsigned int max_segment = ib_dma_max_seg_size(umem->ibdev);
	unsigned long addr = umem->address & PAGE_MASK;
	unsigned long left = pages_spanned(umem);
	struct page **pages;
	int got, err = 0;

	pages = kmalloc_array(min(left, PIN_BATCH), sizeof(*pages), GFP_KERNEL);
	if (!pages)
		return -ENOMEM;

	while (left) {
		got = pin_user_pages_fast(addr, min(left, PIN_BATCH), flags, pages);
		if (got <= 0) {
			const char *cause = pin_failure_cause(addr, umem->writable);

			err = got ?: -EFAULT;
			ib_mr_log_refusal(umem->ibdev, umem->address, umem->length,
					  "0x%lx %s (%pe)", addr, cause, ERR_PTR(err));
			break;
		}
		left -= got;
		addr += got * PAGE_SIZE;
		err = sg_alloc_append_table_from_pages(&umem->sgt_append, pages, got, 0,
						       got * PAGE_SIZE, max_segment, left,
						       GFP_KERNEL_ACCOUNT);
		if (err) {
			unpin_user_pages(pages, got);
			break;
		}
		cond_resched();
	}

	kfree(pages);
	if (err)
		unpin_pages(umem, false);
	return err;
}

/**
 * ib_umem_get() - pin a range of the calling process's memory, and map it for DMA
 * @device: the device
 * @addr: the first byte
 * @size: its length in bytes
 * @access: enum ib_access_flags
 *
 * Return: the umem or an error pointer: -ENOMEM beyond RLIMIT_MEMLOCK, -EPERM if that
 * limit is 0, -EFAULT if a page cannot be pinned. The log has the cause.
 */
struct ib_umem *ib_umem_get(struct ib_device *device, unsigned long addr, size_t size, int access)
{
	/* The program and the device share the pages, and nobody syncs them. */
	unsigned long dma_attrs = DMA_ATTR_REQUIRE_COHERENT;
	struct ib_umem *umem;
	unsigned long end;
	int err;

	if (check_add_overflow(addr, size, &end) || PAGE_ALIGN(end) < end) {
		ib_mr_log_refusal(device, addr, size, "the range wraps around");
		return ERR_PTR(-EINVAL);
	}
	if (access & IB_ACCESS_ON_DEMAND) {
		ib_mr_log_refusal(device, addr, size, "the driver cannot page it on demand");
		return ERR_PTR(-EOPNOTSUPP);
	}
	if (OPTIONAL_FIELD(device, cc_dma_bounce)) {
		ib_mr_log_refusal(device, addr, size, "this guest's memory is encrypted");
		return ERR_PTR(-EOPNOTSUPP);
	}
	if (!current->mm)
		return ERR_PTR(-EFAULT);
	if (!can_do_mlock()) {
		ib_mr_log_refusal(device, addr, size, "RLIMIT_MEMLOCK is 0");
		return ERR_PTR(-EPERM);
	}

	umem = kzalloc(sizeof(*umem), GFP_KERNEL_ACCOUNT);
	if (!umem)
		return ERR_PTR(-ENOMEM);
	umem->ibdev = device;
	umem->address = addr;
	umem->iova = addr;
	umem->length = size;
	umem->writable = ib_access_writable(access);
	if (access & IB_ACCESS_RELAXED_ORDERING)
		dma_attrs |= DMA_ATTR_WEAK_ORDERING;
	OPTIONAL_FIELD(umem, dma_attrs) = dma_attrs;

	/* A scatterlist counts its elements in 32 bits. */
	if (!in_range(pages_spanned(umem), 1UL, (unsigned long)UINT_MAX)) {
		ib_mr_log_refusal(device, addr, size, "a region has from 1 to %u pages", UINT_MAX);
		err = -EINVAL;
		goto err_free;
	}
	err = charge_memlock(umem);
	if (err)
		goto err_free;
	err = pin_pages(umem);
	if (err)
		goto err_uncharge;
	err = ib_dma_map_sgtable_attrs(device, &umem->sgt_append.sgt, DMA_BIDIRECTIONAL, dma_attrs);
	if (err) {
		ib_mr_log_refusal(device, addr, size, "it cannot be mapped for DMA (%pe)",
				  ERR_PTR(err));
		goto err_unpin;
	}
	return umem;

err_unpin:
	unpin_pages(umem, false);
err_uncharge:
	uncharge_memlock(umem);
err_free:
	kfree(umem);
	return ERR_PTR(err);
}
EXPORT_SYMBOL(ib_umem_get);

static void release_pinned(struct ib_umem *umem)
{
	ib_dma_unmap_sgtable_attrs(umem->ibdev, &umem->sgt_append.sgt, DMA_BIDIRECTIONAL,
				   OPTIONAL_FIELD(umem, dma_attrs));
	unpin_pages(umem, umem->writable);
	uncharge_memlock(umem);
	kfree(umem);
}

/**
 * ib_umem_release() - unmap and free a umem
 * @umem: a pinned, on-demand or dma-buf umem that the device no longer uses; or NULL, or
 *	an error pointer
 */
void ib_umem_release(struct ib_umem *umem)
{
	if (IS_ERR_OR_NULL(umem))
		return;
	if (umem->is_odp)
		ib_umem_odp_release(to_ib_umem_odp(umem));
	else if (umem->is_dmabuf)
		ib_umem_dmabuf_release(to_ib_umem_dmabuf(umem));
	else
		release_pinned(umem);
}
EXPORT_SYMBOL(ib_umem_release);

/**
 * ib_umem_copy_from() - read from a pinned umem
 * @dst: a kernel buffer
 * @umem: the umem
 * @offset: where to start, from the umem's first byte
 * @length: the number of bytes
 *
 * Return: 0, or -EINVAL for a range outside the umem or a umem that is not pinned.
 */
int ib_umem_copy_from(void *dst, struct ib_umem *umem, size_t offset, size_t length)
{
	struct sg_table *sgt = &umem->sgt_append.sgt;

	/* Only pinned memory has a list of pages. */
	if (umem->is_odp || umem->is_dmabuf)
		return -EINVAL;
	if (offset > umem->length || length > umem->length - offset)
		return -EINVAL;
	if (sg_pcopy_to_buffer(sgt->sgl, sgt->orig_nents, dst, length,
			       ib_umem_offset(umem) + offset) != length)
		return -EINVAL;
	return 0;
}
EXPORT_SYMBOL(ib_umem_copy_from);

/**
 * ib_umem_check_rereg() - check that a re-registration can keep its umem
 * @umem: the MR's umem, or NULL
 * @flags: enum ib_mr_rereg_flags
 * @new_access_flags: the access that is asked for
 *
 * Pages that were pinned for reading may be shared with other processes, so they cannot
 * become writable in place. A dma-buf might be revoked while the driver changes the region.
 *
 * Return: 0, -EACCES or -EOPNOTSUPP.
 */
int ib_umem_check_rereg(struct ib_umem *umem, int flags, int new_access_flags)
{
	if (umem && umem->is_dmabuf && DMABUFS_ARE_REVOKED)
		return -EOPNOTSUPP;
	if (!umem || umem->writable || flags & IB_MR_REREG_TRANS)
		return 0;
	if (!(flags & IB_MR_REREG_ACCESS) || !ib_access_writable(new_access_flags))
		return 0;
	ib_mr_log_refusal(umem->ibdev, umem->address, umem->length,
			  "it was registered for reading, and cannot become writable in place");
	return -EACCES;
}
EXPORT_SYMBOL(ib_umem_check_rereg);

/**
 * ib_umem_find_best_pgsz() - choose the page size for a device's translation table
 * @umem: the memory; its iova becomes @virt
 * @pgsz_bitmap: the sizes that the device has
 * @virt: the address by which the device will know the first byte
 *
 * A size fits if every byte has the same offset in its virtual and in its DMA
 * page, and the DMA addresses jump only between pages. For on-demand memory only
 * the size given by its page_shift fits. A dma-buf must be mapped first.
 *
 * Return: of the sizes that fit, the smallest that holds the whole range in one page,
 * or else the largest; 0 if none fits.
 */
unsigned long ib_umem_find_best_pgsz(struct ib_umem *umem, unsigned long pgsz_bitmap,
				     UMEM_VIRT_ADDR virt)
{
	u64 va = virt - ib_umem_offset(umem), misaligned = 0, varying_bits, covering_sizes;
	struct scatterlist *sg;
	dma_addr_t next = 0;
	unsigned int i;

	umem->iova = virt;
	if (umem->is_odp)
		return pgsz_bitmap & BIT(to_ib_umem_odp(umem)->page_shift);

	/*
	 * Collect the address bits that cannot be part of an offset within a page: those
	 * in which a virtual address and its DMA address differ, and those that are set
	 * where the DMA addresses jump. The lowest such bit limits the page size.
	 */
	for_each_sgtable_dma_sg(&umem->sgt_append.sgt, sg, i) {
		misaligned |= va ^ sg_dma_address(sg);
		if (i && sg_dma_address(sg) != next)
			misaligned |= va;
		next = sg_dma_address(sg) + sg_dma_len(sg);
		va += sg_dma_len(sg);
	}
	if (misaligned)
		pgsz_bitmap &= GENMASK_ULL(__ffs64(misaligned), 0);

	/* One page covers the range if all the address bits that vary are in its offset. */
	varying_bits = virt ^ (virt + max_t(u64, umem->length, 1) - 1);
	covering_sizes = pgsz_bitmap;
	if (varying_bits)
		covering_sizes &= ~GENMASK_ULL(fls64(varying_bits) - 1, 0);
	if (covering_sizes)
		return BIT(__ffs64(covering_sizes));
	return pgsz_bitmap ? rounddown_pow_of_two(pgsz_bitmap) : 0;
}
EXPORT_SYMBOL(ib_umem_find_best_pgsz);
