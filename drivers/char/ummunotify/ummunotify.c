// SPDX-License-Identifier: GPL-2.0-only
/*
 * ummunotify (user MMU notifier): tells a process when its own pages are unmapped or
 * replaced. A library that caches RDMA memory registrations needs to know that.
 *
 * The process registers regions of its address space. An MMU notifier reports each
 * range that the kernel invalidates, and every region that overlaps the range gets an
 * event for read(). A counter in a page that the process maps rises too, so the process
 * can check for events without a system call.
 *
 * The queue of events is a list of the regions themselves. So an invalidation allocates
 * nothing, and no event can be lost. When the queue is empty, read() gives one LAST
 * event, which carries the counter's value.
 *
 * Locks, outermost first
 *
 *   ufile->mutex		held while events are copied to user space
 *   the memory manager's	taken by a page fault in that copy; held around the notifier
 *   ufile->lock		taken by the notifier
 */
#include <linux/interval_tree.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/rbtree.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/ummunotify.h>

static_assert(sizeof(struct ummunotify_register_ioctl) == 32);
static_assert(sizeof(struct ummunotify_event) == 32);

#define SUPPORTED_FEATURES 0

static unsigned int max_regions = 1 << 20;
module_param(max_regions, uint, 0644);
MODULE_PARM_DESC(max_regions, "The most regions that one open file may watch");

/**
 * struct region - a range of addresses that a process watches
 * @range: in the file's by_range tree
 * @cookie_node: in the file's by_cookie tree
 * @cookie: the process's name for the region
 * @queue_node: in the file's queue while the region has an unread event
 * @hint_start: the first byte that the unread event is about
 * @hint_end: the byte after the last
 * @merged: the event stands for several invalidations, so it covers the whole region
 */
struct region {
	struct interval_tree_node range;
	struct rb_node cookie_node;
	u64 cookie;

	struct list_head queue_node;
	unsigned long hint_start, hint_end;
	bool merged;
};

/**
 * struct ummunotify_file - an open file
 * @notifier: on the address space of the process that opened the file
 * @readers: waits in read() and poll()
 * @fasync: for SIGIO
 * @mm_exited: that address space has ended, by exit or exec
 * @pmd_was_populated: the PMD entry was not empty when a possible VMA split began; under
 *	the mmap lock. See may_be_vma_split().
 * @mutex: covers @by_cookie and @nr_regions, and keeps a region alive while its event
 *	is copied out
 * @by_cookie: the regions, by cookie
 * @nr_regions: how many there are
 * @lock: covers the fields below it, and the regions' events
 * @by_range: the regions, by address
 * @queue: the regions with an unread event, oldest first
 * @readable: set from an invalidation until the LAST event has been read
 * @counter: counts invalidations, at the start of a page that the process can map
 */
struct ummunotify_file {
	struct mmu_notifier notifier;
	wait_queue_head_t readers;
	struct fasync_struct *fasync;
	bool mm_exited;
	bool pmd_was_populated;

	struct mutex mutex;	/* the next two fields */
	struct rb_root by_cookie;
	unsigned int nr_regions;

	spinlock_t lock;	/* the remaining fields */
	struct rb_root_cached by_range;
	struct list_head queue;
	bool readable;
	u64 *counter;
};

static void queue_event(struct ummunotify_file *ufile, struct region *region, unsigned long start,
			unsigned long end)
{
	lockdep_assert_held(&ufile->lock);

	region->merged = !list_empty(&region->queue_node);
	if (region->merged) {
		start = 0;
		end = ULONG_MAX;
	} else {
		list_add_tail(&region->queue_node, &ufile->queue);
	}
	region->hint_start = max(start, region->range.start);
	region->hint_end = min(end, region->range.last + 1);
}

static void report_invalidation(struct ummunotify_file *ufile, unsigned long start,
				unsigned long end)
{
	struct interval_tree_node *node;

	scoped_guard(spinlock, &ufile->lock) {
		node = interval_tree_iter_first(&ufile->by_range, start, end - 1);
		if (!node)
			return;
		for (; node; node = interval_tree_iter_next(node, start, end - 1))
			queue_event(ufile, container_of(node, struct region, range), start, end);
		WRITE_ONCE(ufile->readable, true);
		/* A program that sees the new count must find the file readable. */
		smp_store_release(ufile->counter, *ufile->counter + 1);
	}
	wake_up_interruptible_poll(&ufile->readers, EPOLLIN | EPOLLRDNORM);
	kill_fasync(&ufile->fasync, SIGIO, POLL_IN);
}

/*
 * Whether an invalidation may come from the split of a VMA, as in a partial munmap() or
 * mprotect().
 *
 * A PMD entry maps 2 MiB, either as one huge page or through a page table. For a split,
 * the kernel reports MMU_NOTIFY_CLEAR for the whole PMD around the cut, huge or not,
 * although every page stays. Passing that on would invalidate unrelated regions.
 *
 * A split runs with the mmap lock held for writing. Other work that clears one PMD under
 * that lock, such as collapsing it into a huge page, takes the page table away, and
 * pages_unchanged() checks for that. When in doubt, the range is reported. That is always
 * so on PREEMPT_RT, where the lock has no owner field to test.
 */
static bool may_be_vma_split(const struct mmu_notifier_range *range)
{
#ifdef CONFIG_PREEMPT_RT
	return false;
#else
	return range->event == MMU_NOTIFY_CLEAR && IS_ALIGNED(range->start, PMD_SIZE) &&
	       range->end - range->start == PMD_SIZE &&
	       atomic_long_read(&range->mm->mmap_lock.owner) == (long)current;
#endif
}

/* The PMD of @range, or an empty one if the tables don't reach that far. */
static pmd_t read_pmd(const struct mmu_notifier_range *range)
{
	pgd_t *pgd = pgd_offset(range->mm, range->start);
	p4d_t *p4d;
	pud_t *pud, entry;

	mmap_assert_write_locked(range->mm);
	if (!pgd_present(pgdp_get(pgd)))
		return __pmd(0);
	p4d = p4d_offset(pgd, range->start);
	if (!p4d_present(p4dp_get(p4d)))
		return __pmd(0);
	pud = pud_offset(p4d, range->start);
	entry = pudp_get(pud);
	if (!pud_present(entry) || pud_leaf(entry))
		return __pmd(0);
	return pmdp_get_lockless(pmd_offset(pud, range->start));
}

static int ummunotify_range_start(struct mmu_notifier *notifier,
				  const struct mmu_notifier_range *range)
{
	struct ummunotify_file *ufile = container_of(notifier, struct ummunotify_file, notifier);

	if (may_be_vma_split(range))
		ufile->pmd_was_populated = !pmd_none(read_pmd(range));
	return 0;
}

/* Whether an invalidation left every page of its range in place. */
static bool pages_unchanged(struct ummunotify_file *ufile, const struct mmu_notifier_range *range)
{
	pmd_t pmd;

	/* Only the protection changed, as in mprotect() and fork(). */
	if (range->event == MMU_NOTIFY_PROTECTION_VMA ||
	    range->event == MMU_NOTIFY_PROTECTION_PAGE || range->event == MMU_NOTIFY_SOFT_DIRTY)
		return true;
	if (!may_be_vma_split(range))
		return false;
	pmd = read_pmd(range);
	/* No page went if there was none, or if the PMD now points to a page table. */
	return !ufile->pmd_was_populated || (pmd_present(pmd) && !pmd_leaf(pmd));
}

/*
 * Events are queued at the end of an invalidation. If they were queued at its start, a
 * thread could read the event and pin the old pages again before they went, and it
 * would get no further event.
 */
static void ummunotify_range_end(struct mmu_notifier *notifier,
				 const struct mmu_notifier_range *range)
{
	struct ummunotify_file *ufile = container_of(notifier, struct ummunotify_file, notifier);

	if (range->start < range->end && !pages_unchanged(ufile, range))
		report_invalidation(ufile, range->start, range->end);
}

static void ummunotify_mm_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	struct ummunotify_file *ufile = container_of(notifier, struct ummunotify_file, notifier);

	WRITE_ONCE(ufile->mm_exited, true);
	report_invalidation(ufile, 0, ULONG_MAX);
}

static const struct mmu_notifier_ops notifier_ops = {
	.invalidate_range_start = ummunotify_range_start,
	.invalidate_range_end = ummunotify_range_end,
	.release = ummunotify_mm_release,
};

/*
 * A child inherits the file, but may not use it while the parent's address space
 * exists. If it read the parent's events or removed its regions, the parent's cache
 * would silently go stale.
 */
static bool caller_may_use(struct ummunotify_file *ufile)
{
	return current->mm == ufile->notifier.mm || READ_ONCE(ufile->mm_exited);
}

static bool caller_has_events(struct ummunotify_file *ufile)
{
	return READ_ONCE(ufile->readable) && caller_may_use(ufile);
}

static int cmp_cookie(const void *key, const struct rb_node *node)
{
	u64 cookie = rb_entry(node, struct region, cookie_node)->cookie;
	u64 wanted = *(const u64 *)key;

	if (wanted < cookie)
		return -1;
	return wanted > cookie;
}

static int cmp_regions(struct rb_node *new, const struct rb_node *node)
{
	return cmp_cookie(&rb_entry(new, struct region, cookie_node)->cookie, node);
}

static int register_region(struct ummunotify_file *ufile, const void __user *arg)
{
	struct region *region __free(kfree) = NULL;
	struct ummunotify_register_ioctl cmd;

	if (copy_from_user(&cmd, arg, sizeof(cmd)))
		return -EFAULT;
	/* On arm64, malloc() may put a tag in a pointer's top byte. */
	cmd.start = untagged_addr(cmd.start);
	cmd.end = untagged_addr(cmd.end);
	if (cmd.flags || cmd.reserved || cmd.start >= cmd.end || overflows_type(cmd.end, ULONG_MAX))
		return -EINVAL;

	region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);
	if (!region)
		return -ENOMEM;
	region->range.start = cmd.start;
	region->range.last = cmd.end - 1;
	region->cookie = cmd.user_cookie;
	INIT_LIST_HEAD(&region->queue_node);

	guard(mutex)(&ufile->mutex);
	if (ufile->nr_regions >= READ_ONCE(max_regions))
		return -ENOSPC;
	if (rb_find_add(&region->cookie_node, &ufile->by_cookie, cmp_regions))
		return -EINVAL;
	ufile->nr_regions++;

	guard(spinlock)(&ufile->lock);
	interval_tree_insert(&no_free_ptr(region)->range, &ufile->by_range);
	return 0;
}

static int unregister_region(struct ummunotify_file *ufile, const u64 __user *arg)
{
	struct region *region;
	u64 cookie;

	if (copy_from_user(&cookie, arg, sizeof(cookie)))
		return -EFAULT;

	guard(mutex)(&ufile->mutex);
	region = rb_entry_safe(rb_find(&cookie, &ufile->by_cookie, cmp_cookie), struct region,
			       cookie_node);
	if (!region)
		return -EINVAL;
	rb_erase(&region->cookie_node, &ufile->by_cookie);
	ufile->nr_regions--;

	/* Leave readable set: a reader needs the LAST event to catch up with the counter. */
	scoped_guard(spinlock, &ufile->lock) {
		interval_tree_remove(&region->range, &ufile->by_range);
		list_del(&region->queue_node);
	}
	kfree(region);
	return 0;
}

static int exchange_features(u32 __user *arg)
{
	u32 features;

	if (get_user(features, arg))
		return -EFAULT;
	return put_user(features & SUPPORTED_FEATURES, arg);
}

static long ummunotify_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *uarg = (void __user *)arg;

	if (!caller_may_use(file->private_data))
		return -EPERM;

	switch (cmd) {
	case UMMUNOTIFY_EXCHANGE_FEATURES:
		return exchange_features(uarg);
	case UMMUNOTIFY_REGISTER_REGION:
		return register_region(file->private_data, uarg);
	case UMMUNOTIFY_UNREGISTER_REGION:
		return unregister_region(file->private_data, uarg);
	default:
		return -ENOTTY;
	}
}

/* Takes the next event off the queue. Returns its region, or NULL for the LAST event. */
static struct region *dequeue_event(struct ummunotify_file *ufile, struct ummunotify_event *event)
{
	struct region *region;

	guard(spinlock)(&ufile->lock);
	region = list_first_entry_or_null(&ufile->queue, struct region, queue_node);
	if (!region) {
		WRITE_ONCE(ufile->readable, false);
		*event = (struct ummunotify_event) {
			.type = UMMUNOTIFY_EVENT_TYPE_LAST,
			.user_cookie_counter = *ufile->counter,
		};
		return NULL;
	}

	list_del_init(&region->queue_node);
	*event = (struct ummunotify_event) {
		.type = UMMUNOTIFY_EVENT_TYPE_INVAL,
		.flags = region->merged ? 0 : UMMUNOTIFY_EVENT_FLAG_HINT,
		.hint_start = region->hint_start,
		.hint_end = region->hint_end,
		.user_cookie_counter = region->cookie,
	};
	return region;
}

/* Undoes dequeue_event(). If the region has a new event meanwhile, the two merge. */
static void requeue_event(struct ummunotify_file *ufile, struct region *region)
{
	guard(spinlock)(&ufile->lock);
	WRITE_ONCE(ufile->readable, true);
	if (!region)
		return;
	if (list_empty(&region->queue_node))
		list_add(&region->queue_node, &ufile->queue);
	else
		queue_event(ufile, region, 0, ULONG_MAX);
}

/* Returns the number of bytes copied, 0 if there is no event, or -EFAULT. */
static ssize_t copy_events(struct ummunotify_file *ufile, char __user *buf, size_t count)
{
	struct ummunotify_event event;
	struct region *region;
	size_t done = 0;

	guard(mutex)(&ufile->mutex);
	if (!caller_has_events(ufile))
		return 0;
	do {
		region = dequeue_event(ufile, &event);
		if (copy_to_user(buf + done, &event, sizeof(event))) {
			requeue_event(ufile, region);
			wake_up_interruptible_poll(&ufile->readers, EPOLLIN | EPOLLRDNORM);
			return done ?: -EFAULT;
		}
		done += sizeof(event);
		cond_resched();
	} while (region && count - done >= sizeof(event));
	return done;
}

static ssize_t ummunotify_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct ummunotify_file *ufile = file->private_data;
	ssize_t ret;

	if (count < sizeof(struct ummunotify_event))
		return -EINVAL;

	for (;;) {
		ret = copy_events(ufile, buf, count);
		if (ret)
			return ret;
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(ufile->readers, caller_has_events(ufile)))
			return -ERESTARTSYS;
	}
}

static __poll_t ummunotify_poll(struct file *file, poll_table *wait)
{
	struct ummunotify_file *ufile = file->private_data;

	poll_wait(file, &ufile->readers, wait);
	return caller_has_events(ufile) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int ummunotify_fasync(int fd, struct file *file, int on)
{
	struct ummunotify_file *ufile = file->private_data;

	return fasync_helper(fd, file, on, &ufile->fasync);
}

static vm_fault_t counter_fault(struct vm_fault *vmf)
{
	vmf->page = virt_to_page(vmf->vma->vm_private_data);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct counter_vm_ops = { .fault = counter_fault };

static int ummunotify_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ummunotify_file *ufile = file->private_data;

	if (vma->vm_pgoff || vma_pages(vma) != 1)
		return -EINVAL;
	if (vma->vm_flags & VM_WRITE)
		return -EACCES;
	/* Clear VM_MAYWRITE, so that mprotect() cannot make the counter writable. */
	vm_flags_mod(vma, VM_DONTEXPAND, VM_MAYWRITE);
	vma->vm_private_data = ufile->counter;
	vma->vm_ops = &counter_vm_ops;
	return 0;
}

static int ummunotify_open(struct inode *inode, struct file *file)
{
	struct ummunotify_file *ufile __free(kfree) = NULL;
	int err;

	if (file->f_mode & FMODE_WRITE || !current->mm)
		return -EINVAL;

	ufile = kzalloc(sizeof(*ufile), GFP_KERNEL_ACCOUNT);
	if (!ufile)
		return -ENOMEM;
	ufile->counter = (u64 *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!ufile->counter)
		return -ENOMEM;
	init_waitqueue_head(&ufile->readers);
	mutex_init(&ufile->mutex);
	spin_lock_init(&ufile->lock);
	INIT_LIST_HEAD(&ufile->queue);
	ufile->by_cookie = RB_ROOT;
	ufile->by_range = RB_ROOT_CACHED;
	ufile->notifier.ops = &notifier_ops;

	err = mmu_notifier_register(&ufile->notifier, current->mm);
	if (err) {
		free_page((unsigned long)ufile->counter);
		return err;
	}
	file->private_data = no_free_ptr(ufile);
	return stream_open(inode, file);
}

static int ummunotify_release(struct inode *inode, struct file *file)
{
	struct ummunotify_file *ufile = file->private_data;
	struct region *region, *next;

	/* Unregistering calls ummunotify_mm_release(). Empty the tree, so that no event is made. */
	scoped_guard(spinlock, &ufile->lock)
		ufile->by_range = RB_ROOT_CACHED;
	mmu_notifier_unregister(&ufile->notifier, ufile->notifier.mm);

	rbtree_postorder_for_each_entry_safe(region, next, &ufile->by_cookie, cookie_node) {
		kfree(region);
		cond_resched();
	}
	free_page((unsigned long)ufile->counter);
	kfree(ufile);
	return 0;
}

static const struct file_operations ummunotify_fops = {
	.owner = THIS_MODULE,
	.open = ummunotify_open,
	.release = ummunotify_release,
	.read = ummunotify_read,
	.poll = ummunotify_poll,
	.fasync = ummunotify_fasync,
	.mmap = ummunotify_mmap,
	.unlocked_ioctl = ummunotify_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice ummunotify_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ummunotify",
	.fops = &ummunotify_fops,
	.mode = 0444,
};
module_misc_device(ummunotify_device);

MODULE_DESCRIPTION("Tells a process when its pages are unmapped or replaced");
MODULE_LICENSE("GPL");
