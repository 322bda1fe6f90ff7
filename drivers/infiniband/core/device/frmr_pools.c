// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pools of fast-registration memory regions (FRMRs). Making a memory key takes mlx5 a firmware
 * command, while giving an existing key other pages takes only a work request. So the driver
 * returns the key of a deregistered region to a pool, as a "handle", and a later registration
 * takes it from there.
 *
 * A pool's idle handles are a stack, so those at the bottom have been idle longest. Once in each
 * period, a work item destroys the handles that the top of the stack has not reached since its
 * last run. That is called aging.
 */

#include <linux/rbtree.h>
#include <linux/sort.h>

#include "device/frmr_pools.h"

#define DEFAULT_PERIOD	(60 * HZ)
/* The most handles that the driver is asked to make or destroy at once */
#define BATCH		64U

/**
 * struct ib_frmr_pools - a device's pools
 * @device: the device
 * @ops: make and destroy handles; called without @lock
 * @lock: covers the fields below, and those of each pool
 * @all: the pools, in the order of their making; they stay until the cleanup
 * @by_key: the same, sorted. There may be one for each size that was ever registered.
 * @period: the time between two runs of @aging, in jiffies
 * @aging: queued while some pool has a handle to spare
 */
struct ib_frmr_pools {
	struct ib_device *device;
	const struct ib_frmr_pool_ops *ops;
	struct mutex lock; /* see above */
	struct xarray all;
	struct rb_root by_key;
	unsigned long period;
	struct delayed_work aging;
};

/**
 * struct ib_frmr_pool - the handles that have one key
 * @pools: what it is part of
 * @node: in its by_key
 * @usage: the key and the counts
 * @stack: the idle handles
 * @room: the length of @stack. Each handle in use has its place, so returning one cannot fail.
 * @making: the number of handles that the driver is making, which have their places too
 * @untouched: the number at the bottom of @stack that have been idle since the last aging
 */
struct ib_frmr_pool {
	struct ib_frmr_pools *pools;
	struct rb_node node;
	struct ibcore_frmr_usage usage;
	u32 *stack;
	size_t room;
	u32 making;
	u32 untouched;
};

static struct ib_frmr_pools *pools_of(struct ib_device *dev)
{
	/* Pairs with ib_frmr_pools_init(), which mlx5 calls once netlink can see the device. */
	return smp_load_acquire(&dev->frmr_pools);
}

static size_t nr_handles(const struct ib_frmr_pool *pool)
{
	return (size_t)pool->usage.idle + pool->usage.in_use + pool->making;
}

/* How many idle handles aging may destroy */
static u32 nr_spare(const struct ib_frmr_pool *pool)
{
	size_t total = nr_handles(pool);

	return min_t(size_t, pool->usage.idle, total - min_t(size_t, total, pool->usage.pinned));
}

static const struct ib_frmr_key *key_of(const struct rb_node *node)
{
	return &rb_entry(node, struct ib_frmr_pool, node)->usage.key;
}

/* Compares all but the sizes. */
static int compare_kinds(const struct ib_frmr_key *a, const struct ib_frmr_key *b)
{
	if (a->kernel_vendor_key != b->kernel_vendor_key)
		return cmp_int(a->kernel_vendor_key, b->kernel_vendor_key);
	if (a->vendor_key != b->vendor_key)
		return cmp_int(a->vendor_key, b->vendor_key);
	if (a->access_flags != b->access_flags)
		return cmp_int(a->access_flags, b->access_flags);
	return a->ats - b->ats;
}

static bool sorts_before(struct rb_node *a, const struct rb_node *b)
{
	int order = compare_kinds(key_of(a), key_of(b));

	return order ? order < 0 : key_of(a)->num_dma_blocks < key_of(b)->num_dma_blocks;
}

/* Returns 0 if the pool serves: its handles may be larger than needed, but not twice as large. */
static int compare_with_pool(const void *key, const struct rb_node *node)
{
	const struct ib_frmr_key *wanted = key, *offered = key_of(node);
	int order = compare_kinds(wanted, offered);

	if (order || wanted->num_dma_blocks == offered->num_dma_blocks)
		return order;
	if (wanted->num_dma_blocks > offered->num_dma_blocks)
		return 1;
	return wanted->num_dma_blocks > offered->num_dma_blocks / 2 ? 0 : -1;
}

static struct ib_frmr_pool *find_or_make_pool(struct ib_frmr_pools *pools,
					      const struct ib_frmr_key *key)
{
	struct ib_frmr_pool *pool;
	struct rb_node *node;
	u32 id;

	lockdep_assert_held(&pools->lock);

	node = rb_find_first(key, &pools->by_key, compare_with_pool);
	if (node)
		return rb_entry(node, struct ib_frmr_pool, node);

	pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	if (!pool)
		return NULL;
	pool->pools = pools;
	pool->usage.key = *key;
	if (xa_alloc(&pools->all, &id, pool, xa_limit_32b, GFP_KERNEL)) {
		kfree(pool);
		return NULL;
	}
	rb_add(&pool->node, &pools->by_key, sorts_before);
	return pool;
}

/* Has the driver make @count idle handles. Drops the lock meanwhile. */
static int make_handles(struct ib_frmr_pool *pool, u32 count)
{
	struct ib_frmr_pools *pools = pool->pools;
	size_t room = roundup_pow_of_two(nr_handles(pool) + count);
	u32 handles[BATCH], *stack;
	int err;

	lockdep_assert_held(&pools->lock);

	if (room > pool->room) {
		stack = kvrealloc(pool->stack, room * sizeof(*stack), GFP_KERNEL);
		if (!stack)
			return -ENOMEM;
		pool->stack = stack;
		pool->room = room;
	}

	pool->making += count;
	mutex_unlock(&pools->lock);
	err = pools->ops->create_frmrs(pools->device, &pool->usage.key, handles, count);
	mutex_lock(&pools->lock);
	pool->making -= count;
	if (err)
		return err;
	memcpy(pool->stack + pool->usage.idle, handles, count * sizeof(*handles));
	pool->usage.idle += count;
	return 0;
}

/* Drops the lock while the driver destroys handles. */
static void age_pool(struct ib_frmr_pool *pool)
{
	struct ib_frmr_pools *pools = pool->pools;
	u32 handles[BATCH], count;

	lockdep_assert_held(&pools->lock);

	/* The handles are all alike, so it is their number that counts, and the top ones go. */
	while ((count = min3(pool->untouched, nr_spare(pool), BATCH))) {
		pool->untouched -= count;
		pool->usage.idle -= count;
		memcpy(handles, pool->stack + pool->usage.idle, count * sizeof(*handles));
		mutex_unlock(&pools->lock);
		pools->ops->destroy_frmrs(pools->device, handles, count);
		mutex_lock(&pools->lock);
	}
	pool->untouched = pool->usage.idle;
}

static void queue_aging(struct ib_frmr_pool *pool)
{
	if (nr_spare(pool))
		queue_delayed_work(system_dfl_wq, &pool->pools->aging, pool->pools->period);
}

static void age_pools(struct work_struct *work)
{
	struct ib_frmr_pools *pools = from_work(pools, work, aging.work);
	struct ib_frmr_pool *pool;
	unsigned long index;

	xa_for_each(&pools->all, index, pool) {
		mutex_lock(&pools->lock);
		age_pool(pool);
		queue_aging(pool);
		mutex_unlock(&pools->lock);
		cond_resched();
	}
}

/**
 * ib_frmr_pools_init - let a device have pools
 * @device: the device, which may be registered
 * @pool_ops: how its handles are made and destroyed
 *
 * Return: 0 or -ENOMEM.
 */
int ib_frmr_pools_init(struct ib_device *device, const struct ib_frmr_pool_ops *pool_ops)
{
	struct ib_frmr_pools *pools = kzalloc(sizeof(*pools), GFP_KERNEL);

	if (!pools)
		return -ENOMEM;
	pools->device = device;
	pools->ops = pool_ops;
	pools->period = DEFAULT_PERIOD;
	mutex_init(&pools->lock);
	xa_init_flags(&pools->all, XA_FLAGS_ALLOC);
	INIT_DELAYED_WORK(&pools->aging, age_pools);
	/* Pairs with pools_of(). */
	smp_store_release(&device->frmr_pools, pools);
	return 0;
}
EXPORT_SYMBOL(ib_frmr_pools_init);

/**
 * ib_frmr_pools_cleanup - destroy a device's pools, if it has any, and their handles
 * @device: the device, which is no longer registered, and has no handle in use
 */
void ib_frmr_pools_cleanup(struct ib_device *device)
{
	struct ib_frmr_pools *pools = device->frmr_pools;
	struct ib_frmr_pool *pool;
	unsigned long index;

	if (!pools)
		return;
	device->frmr_pools = NULL;
	disable_delayed_work_sync(&pools->aging);
	xa_for_each(&pools->all, index, pool) {
		if (pool->usage.idle)
			pools->ops->destroy_frmrs(device, pool->stack, pool->usage.idle);
		kvfree(pool->stack);
		kfree(pool);
	}
	xa_destroy(&pools->all);
	kfree(pools);
}
EXPORT_SYMBOL(ib_frmr_pools_cleanup);

/**
 * ib_frmr_pool_pop - give a memory region a handle, from a pool or newly made
 * @device: the device
 * @mr: says in frmr.key what it needs, and gets frmr.pool and frmr.handle
 *
 * Context: Process.
 * Return: 0, -EINVAL if the device has no pools, -ENOMEM or the driver's error.
 */
int ib_frmr_pool_pop(struct ib_device *device, struct ib_mr *mr)
{
	struct ib_frmr_pools *pools = pools_of(device);
	struct ib_frmr_pool *pool;
	int err;

	if (!pools)
		return -EINVAL;

	guard(mutex)(&pools->lock);
	pool = find_or_make_pool(pools, &mr->frmr.key);
	if (!pool)
		return -ENOMEM;
	if (!pool->usage.idle) {
		err = make_handles(pool, 1);
		if (err)
			return err;
	}

	mr->frmr.pool = pool;
	mr->frmr.handle = pool->stack[--pool->usage.idle];
	pool->untouched = min(pool->untouched, pool->usage.idle);
	pool->usage.in_use++;
	pool->usage.max_in_use = max(pool->usage.max_in_use, pool->usage.in_use);
	return 0;
}
EXPORT_SYMBOL(ib_frmr_pool_pop);

/**
 * ib_frmr_pool_push - return a memory region's handle to its pool
 * @device: the device
 * @mr: the region. Its frmr.pool stays set, since mlx5 tests that afterwards.
 *
 * Context: Process.
 */
void ib_frmr_pool_push(struct ib_device *device, struct ib_mr *mr)
{
	struct ib_frmr_pool *pool = mr->frmr.pool;

	guard(mutex)(&pool->pools->lock);
	pool->usage.in_use--;
	pool->stack[pool->usage.idle++] = mr->frmr.handle;
	queue_aging(pool);
}
EXPORT_SYMBOL(ib_frmr_pool_push);

/**
 * ib_frmr_pool_drop - tell a pool that the driver has destroyed a region's handle
 * @mr: the region
 *
 * Context: Process.
 */
void ib_frmr_pool_drop(struct ib_mr *mr)
{
	struct ib_frmr_pool *pool = mr->frmr.pool;

	guard(mutex)(&pool->pools->lock);
	pool->usage.in_use--;
}
EXPORT_SYMBOL(ib_frmr_pool_drop);

/* Reads the first pool at or after *@index, and sets that to its index. False if there is none. */
bool ibcore_frmr_read_usage(struct ib_device *dev, unsigned long *index,
			    struct ibcore_frmr_usage *usage)
{
	struct ib_frmr_pools *pools = pools_of(dev);
	struct ib_frmr_pool *pool;

	if (!pools)
		return false;

	guard(mutex)(&pools->lock);
	pool = xa_find(&pools->all, index, ULONG_MAX, XA_PRESENT);
	if (pool)
		*usage = pool->usage;
	return pool;
}

int ibcore_frmr_set_period(struct ib_device *dev, u32 seconds)
{
	struct ib_frmr_pools *pools = pools_of(dev);

	if (!pools)
		return -EOPNOTSUPP;

	guard(mutex)(&pools->lock);
	pools->period = min_t(u64, (u64)seconds * HZ, MAX_JIFFY_OFFSET);
	mod_delayed_work(system_dfl_wq, &pools->aging, pools->period);
	return 0;
}

/* Has the pool for @key keep @count handles, and makes those that it lacks. */
int ibcore_frmr_pin(struct ib_device *dev, const struct ib_frmr_key *key, u32 count)
{
	struct ib_frmr_pools *pools = pools_of(dev);
	struct ib_frmr_key built = {};
	struct ib_frmr_pool *pool;
	int err;

	if (!pools)
		return -EOPNOTSUPP;
	err = ib_check_mr_access(dev, key->access_flags);
	if (err)
		return err;
	if (pools->ops->build_key) {
		err = pools->ops->build_key(dev, key, &built);
		if (err)
			return err;
		key = &built;
	}

	guard(mutex)(&pools->lock);
	pool = find_or_make_pool(pools, key);
	if (!pool)
		return -ENOMEM;
	while (!err && nr_handles(pool) < count) {
		if (fatal_signal_pending(current))
			err = -EINTR;
		else
			err = make_handles(pool, min_t(size_t, count - nr_handles(pool), BATCH));
	}
	if (!err)
		pool->usage.pinned = count;
	queue_aging(pool);
	return err;
}
