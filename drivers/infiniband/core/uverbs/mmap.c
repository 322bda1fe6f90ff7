// SPDX-License-Identifier: GPL-2.0-only
/*
 * mmap() of a uverbs char device, and revoking the mappings when the device goes.
 *
 * A mapping of ordinary pages, such as a software device's queues, holds references to
 * them, and is never revoked. A mapping of raw page frames (VM_PFNMAP), such as a
 * card's doorbell, points at memory that goes with the device, and must be revoked. For
 * that, a file tracks the address spaces (mms) that may have such a mapping, and
 * searches them. An access after revocation lands on a scratch page, so that ringing a
 * doorbell does not kill the program.
 *
 * A revocation covers the address spaces that are tracked when it starts. It misses no
 * mapping that the driver has already allowed: an address space is tracked before the
 * driver sees its mmap(), and its mmap_lock is held until the pages are in place. The
 * driver must refuse any later mmap(). Such an mmap() does not add to the address spaces
 * that the revocation has to visit, so it cannot keep the revocation going. A fault only
 * ever maps the scratch page, so it may happen at any time.
 */

#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "uverbs/internal.h"

/* A tracked address space, on a file's mms or revoking_mms. */
struct uverbs_mm {
	struct list_head node;
	struct mm_struct *mm;
};

/*
 * One rdma_user_mmap_io(). Splitting and forking turn its VMA into several, which share
 * this struct. @nr_vmas counts them, and the last to close drops the reference on @entry.
 */
struct uverbs_mapping {
	struct list_head node;
	struct rdma_user_mmap_entry *entry;
	unsigned int nr_vmas;
};

static void untrack_mm(struct uverbs_mm *tracked)
{
	list_del(&tracked->node);
	mmdrop(tracked->mm);
	kfree(tracked);
}

static void untrack_dead_mms(struct list_head *mms)
{
	struct uverbs_mm *tracked, *next;

	list_for_each_entry_safe(tracked, next, mms, node)
		if (!atomic_read(&tracked->mm->mm_users))
			untrack_mm(tracked);
}

static bool mm_is_tracked(struct list_head *mms, struct mm_struct *mm)
{
	struct uverbs_mm *tracked;

	list_for_each_entry(tracked, mms, node)
		if (tracked->mm == mm)
			return true;
	return false;
}

/* The caller holds the mmap_lock of @mm for writing until its mapping is in place. */
static void track_mm(struct uverbs_file *ufile, struct list_head *mms, struct mm_struct *mm)
{
	struct uverbs_mm *tracked;

	lockdep_assert_held(&ufile->map_lock);

	if (mm_is_tracked(mms, mm))
		return;
	untrack_dead_mms(&ufile->mms);
	/* fork() calls this through the VMA's open(), which cannot report a failure. */
	tracked = kmalloc(sizeof(*tracked), GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);
	mmgrab(mm);
	tracked->mm = mm;
	list_add_tail(&tracked->node, mms);
}

static void mapping_drop_entry(struct uverbs_mapping *mapping)
{
	if (mapping->entry)
		rdma_user_mmap_entry_put(mapping->entry);
	mapping->entry = NULL;
	list_del_init(&mapping->node);
}

static void uverbs_vma_open(struct vm_area_struct *vma)
{
	struct uverbs_file *ufile = vma->vm_file->private_data;
	struct uverbs_mapping *mapping = vma->vm_private_data;

	guard(mutex)(&ufile->map_lock);
	/* In fork(), the child inherits the pages, so it joins each list that its parent is on. */
	if (mm_is_tracked(&ufile->mms, current->mm))
		track_mm(ufile, &ufile->mms, vma->vm_mm);
	if (mm_is_tracked(&ufile->revoking_mms, current->mm))
		track_mm(ufile, &ufile->revoking_mms, vma->vm_mm);
	if (mapping)
		mapping->nr_vmas++;
}

static void uverbs_vma_close(struct vm_area_struct *vma)
{
	struct uverbs_file *ufile = vma->vm_file->private_data;
	struct uverbs_mapping *mapping = vma->vm_private_data;

	guard(mutex)(&ufile->map_lock);
	if (!mapping)
		return;
	mapping->nr_vmas--;
	if (!mapping->nr_vmas) {
		mapping_drop_entry(mapping);
		kfree(mapping);
	}
}

/* These mappings are filled when they are made, so a fault means a revoked one. */
static vm_fault_t uverbs_vma_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct uverbs_file *ufile = vma->vm_file->private_data;

	/* vmf_insert_pfn_prot() does not allow a private, writable mapping. */
	if (vma_is_cow_mapping(vma))
		return VM_FAULT_SIGBUS;

	guard(mutex)(&ufile->map_lock);
	if (!ufile->scratch_page)
		ufile->scratch_page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!ufile->scratch_page)
		return VM_FAULT_OOM;
	return vmf_insert_pfn_prot(vma, vmf->address, page_to_pfn(ufile->scratch_page),
				   vm_get_page_prot(vma->vm_flags));
}

static const struct vm_operations_struct uverbs_vm_ops = {
	.open = uverbs_vma_open,
	.close = uverbs_vma_close,
	.fault = uverbs_vma_fault,
};

/**
 * rdma_user_mmap_io() - map device memory, from a driver's mmap()
 * @ucontext: the context that mmap() was given
 * @vma: the mapping, which must be shared and @size bytes long
 * @pfn: the first page frame
 * @size: the length in bytes
 * @prot: the protection and the caching
 * @entry: an entry to hold for as long as the memory is mapped, or NULL
 *
 * Return: 0 or a negative errno.
 */
int rdma_user_mmap_io(struct ib_ucontext *ucontext, struct vm_area_struct *vma, unsigned long pfn,
		      unsigned long size, pgprot_t prot, struct rdma_user_mmap_entry *entry)
{
	struct uverbs_file *ufile = to_ufile(ucontext->ufile);
	struct uverbs_mapping *mapping;
	int err;

	if (!(vma->vm_flags & VM_SHARED) || size != vma->vm_end - vma->vm_start ||
	    vma->vm_file->private_data != ufile)
		return -EINVAL;

	mapping = kmalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return -ENOMEM;
	vma->vm_page_prot = prot;
	err = io_remap_pfn_range(vma, vma->vm_start, pfn, size, prot);
	if (err) {
		kfree(mapping);
		return err;
	}

	if (entry)
		kref_get(&entry->ref);
	mapping->entry = entry;
	mapping->nr_vmas = 1;
	scoped_guard(mutex, &ufile->map_lock)
		list_add(&mapping->node, &ufile->mappings);
	vma->vm_private_data = mapping;
	vma->vm_ops = &uverbs_vm_ops;
	return 0;
}
EXPORT_SYMBOL(rdma_user_mmap_io);

static int map_through_driver(struct uverbs_file *ufile, struct vm_area_struct *vma)
{
	struct ib_ucontext *ucontext = uverbs_file_context(ufile);
	const struct vm_operations_struct *default_ops = vma->vm_ops;
	int err;

	if (!ucontext)
		return -EINVAL;
	if (!ucontext->device->ops.mmap)
		return -EOPNOTSUPP;

	/* Track before calling the driver, so that a revocation that starts now waits for us. */
	scoped_guard(mutex, &ufile->map_lock)
		track_mm(ufile, &ufile->mms, vma->vm_mm);

	err = ucontext->device->ops.mmap(ucontext, vma);
	if (err) {
		/* The kernel does not close a mapping that has failed. */
		if (vma->vm_ops == &uverbs_vm_ops)
			uverbs_vma_close(vma);
		return err;
	}
	if (!(vma->vm_flags & VM_PFNMAP) || vma->vm_ops == &uverbs_vm_ops)
		return 0;

	/*
	 * Older drivers map page frames without rdma_user_mmap_io(). Install our
	 * operations, so that a child that inherits the mapping is tracked. If the driver
	 * has operations of its own, keep fork() from copying the mapping instead.
	 */
	if (vma->vm_ops == default_ops) {
		vma->vm_ops = &uverbs_vm_ops;
		vma->vm_private_data = NULL;
	} else {
		vm_flags_set(vma, VM_DONTCOPY);
	}
	return 0;
}

int uverbs_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct uverbs_file *ufile = file->private_data;
	int err;

	if (!percpu_ref_tryget_live(&ufile->udev->active))
		return -EIO;
	err = map_through_driver(ufile, vma);
	percpu_ref_put(&ufile->udev->active);
	return err;
}

static void revoke_mm_mappings(struct uverbs_file *ufile, struct mm_struct *mm)
{
	struct vm_area_struct *vma;
	struct vma_iterator vmi;

	/* No thread runs in an address space that is being torn down. */
	if (!mmget_not_zero(mm))
		return;
	mmap_read_lock(mm);
	vma_iter_init(&vmi, mm, 0);
	for_each_vma(vmi, vma) {
		/* A failed fork() leaves this marker. The VMAs after it are the parent's. */
		if (xa_is_zero(vma))
			break;
		if ((vma->vm_flags & VM_PFNMAP) && vma->vm_file &&
		    vma->vm_file->f_op == &uverbs_fops && vma->vm_file->private_data == ufile)
			zap_special_vma_range(vma, vma->vm_start, vma->vm_end - vma->vm_start);
	}
	mmap_read_unlock(mm);
	mmput(mm);
}

/*
 * An address space stays on revoking_mms until its pages are unmapped. So a child that
 * it forks meanwhile joins the list, and is revoked too.
 */
static void revoke_file_mappings(struct uverbs_file *ufile)
{
	struct uverbs_mm *tracked;

	guard(mutex)(&ufile->revoke_lock);
	mutex_lock(&ufile->map_lock);
	list_splice_init(&ufile->mms, &ufile->revoking_mms);
	while ((tracked = list_first_entry_or_null(&ufile->revoking_mms, struct uverbs_mm, node))) {
		mutex_unlock(&ufile->map_lock);
		revoke_mm_mappings(ufile, tracked->mm);
		mutex_lock(&ufile->map_lock);
		untrack_mm(tracked);
	}
	mutex_unlock(&ufile->map_lock);
}

/* Revokes the file's mappings, and drops their references on the driver's mmap entries. */
void uverbs_mmap_shut_down(struct uverbs_file *ufile)
{
	struct uverbs_mapping *mapping, *next;

	revoke_file_mappings(ufile);
	guard(mutex)(&ufile->map_lock);
	list_for_each_entry_safe(mapping, next, &ufile->mappings, node)
		mapping_drop_entry(mapping);
}

/* For the release of a file, when no mapping of it is left. */
void uverbs_mmap_free(struct uverbs_file *ufile)
{
	if (ufile->scratch_page)
		__free_page(ufile->scratch_page);
}

/**
 * rdma_user_mmap_disassociate() - revoke every mapping of a device's memory
 * @device: the device
 *
 * For a driver that is about to reset its device. The driver's mmap() must already
 * refuse new mappings.
 *
 * Context: sleeps, and takes the mmap_lock of each process that maps the device.
 */
void rdma_user_mmap_disassociate(struct ib_device *device)
{
	struct uverbs_device *udev = uverbs_device_get(device);
	struct uverbs_file *ufile;

	if (!udev)
		return;
	mutex_lock(&udev->lock);
	list_for_each_entry(ufile, &udev->files, node)
		revoke_file_mappings(ufile);
	mutex_unlock(&udev->lock);
	put_device(&udev->dev);
}
EXPORT_SYMBOL(rdma_user_mmap_disassociate);
