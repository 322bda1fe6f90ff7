// SPDX-License-Identifier: GPL-2.0-only
/*
 * system_bh_wq and disable_work_sync(), for kernels that lack them. Each module that uses them
 * is linked with this file.
 *
 * An item for system_bh_wq is hashed to one of a few tasklets. A tasklet never runs on two CPUs
 * at once, so neither does the item. A disabled item is marked as pending for good, which makes
 * every kind of queue refuse it.
 */
#include <linux/delay.h>
#include <linux/hash.h>
#include <linux/interrupt.h>

#undef queue_work

#define POOL_BITS 6

struct bh_pool {
	spinlock_t lock;		/* the rest, and the pending bit of each of its items */
	struct list_head items;		/* zero until the pool is first used */
	struct work_struct *running;
	struct tasklet_struct tasklet;
} ____cacheline_aligned;

static struct bh_pool pools[BIT(POOL_BITS)] = {
	[0 ... BIT(POOL_BITS) - 1].lock = __SPIN_LOCK_UNLOCKED(pools.lock),
};

/* Returns false if it was pending already. */
static bool mark_pending(struct work_struct *work)
{
	return !test_and_set_bit(WORK_STRUCT_PENDING_BIT, work_data_bits(work));
}

/* Runs one item, so that the kernel can move a flood of them to ksoftirqd. */
static void run_item(struct tasklet_struct *tasklet)
{
	struct bh_pool *pool = from_tasklet(pool, tasklet, tasklet);
	struct work_struct *work;

	spin_lock_irq(&pool->lock);
	work = list_first_entry_or_null(&pool->items, struct work_struct, entry);
	if (work) {
		list_del_init(&work->entry);
		clear_bit(WORK_STRUCT_PENDING_BIT, work_data_bits(work));
		pool->running = work;
		spin_unlock_irq(&pool->lock);
		work->func(work);
		spin_lock_irq(&pool->lock);
		pool->running = NULL;
	}
	if (!list_empty(&pool->items))
		tasklet_schedule(tasklet);
	spin_unlock_irq(&pool->lock);
}

static struct bh_pool *lock_pool(struct work_struct *work, unsigned long *flags)
{
	struct bh_pool *pool = &pools[hash_ptr(work, POOL_BITS)];

	spin_lock_irqsave(&pool->lock, *flags);
	if (unlikely(!pool->items.next)) {
		INIT_LIST_HEAD(&pool->items);
		tasklet_setup(&pool->tasklet, run_item);
	}
	return pool;
}

bool compat_queue_work(struct workqueue_struct *wq, struct work_struct *work)
{
	struct bh_pool *pool;
	unsigned long flags;
	bool queued;

	if (wq != system_bh_wq)
		return queue_work(wq, work);

	pool = lock_pool(work, &flags);
	queued = mark_pending(work);
	if (queued) {
		list_add_tail(&work->entry, &pool->items);
		tasklet_schedule(&pool->tasklet);
	}
	spin_unlock_irqrestore(&pool->lock, flags);
	return queued;
}

/* Leaves the item pending but on no list. Returns false if an ordinary workqueue has it. */
static bool claim_item(struct work_struct *work)
{
	struct work_struct *item;
	struct bh_pool *pool;
	unsigned long flags;
	bool claimed;

	pool = lock_pool(work, &flags);
	claimed = mark_pending(work);
	list_for_each_entry(item, &pool->items, entry) {
		if (item == work) {
			list_del_init(&work->entry);
			claimed = true;
			break;
		}
	}
	spin_unlock_irqrestore(&pool->lock, flags);
	return claimed;
}

/*
 * Whether the tasklet is running the item, or has yet to find that it has no item left. The
 * module must not be unloaded before then.
 */
static bool tasklet_is_busy_with(struct work_struct *work)
{
	struct bh_pool *pool;
	unsigned long flags;
	bool busy;

	pool = lock_pool(work, &flags);
	if (pool->running)
		busy = pool->running == work;
	else
		busy = list_empty(&pool->items) && READ_ONCE(pool->tasklet.state);
	spin_unlock_irqrestore(&pool->lock, flags);
	return busy;
}

/* As an item's function, this marks it as disabled. */
static void disabled(struct work_struct *work)
{
}

static void finish_disabling(struct work_struct *work)
{
	flush_work(work);
	while (tasklet_is_busy_with(work))
		usleep_range(20, 100);
	/* This comes last, since the kernel knows a running item by its function. */
	work->func = disabled;
}

void disable_work_sync(struct work_struct *work)
{
	if (work->func == disabled)
		return;
	while (!claim_item(work))
		cancel_work_sync(work);
	finish_disabling(work);
}

void disable_delayed_work_sync(struct delayed_work *dwork)
{
	struct work_struct *work = &dwork->work;
	bool claimed;

	if (work->func == disabled)
		return;
	do {
		cancel_delayed_work_sync(dwork);
		/* mod_delayed_work() spins on a pending item, unless it is being cancelled. */
		local_irq_disable();
		claimed = mark_pending(work);
		if (claimed)
			set_bit(__WORK_OFFQ_CANCELING, work_data_bits(work));
		local_irq_enable();
	} while (!claimed);
	finish_disabling(work);
}
