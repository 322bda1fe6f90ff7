// SPDX-License-Identifier: GPL-2.0-only
/* Tests of the pools of fast-registration keys, as a driver uses them. */
#include <rdma/frmr_pools.h>

#include "../lib/tap.h"
#include "offloads.h"

static u32 made, destroyed;
static bool refuse;

static int create_frmrs(struct ib_device *dev, struct ib_frmr_key *key, u32 *handles, u32 count)
{
	if (refuse)
		return -ENOSPC;
	while (count--)
		*handles++ = ++made;
	return 0;
}

static void destroy_frmrs(struct ib_device *dev, u32 *handles, u32 count)
{
	destroyed += count;
}

/* Returns the handle, or the error. */
static int pop(struct ib_mr *mr, size_t blocks, int access)
{
	int err;

	mr->frmr.key = (struct ib_frmr_key){ .num_dma_blocks = blocks, .access_flags = access };
	err = ib_frmr_pool_pop(offloads_device, mr);
	return err ? err : mr->frmr.handle;
}

void offloads_test_pools(void)
{
	static const struct ib_frmr_pool_ops ops = { create_frmrs, destroy_frmrs };
	struct ib_device *dev = offloads_device;
	static struct ib_mr a, b;

	made = 0;
	destroyed = 0;
	if (!need(!ib_frmr_pools_init(dev, &ops)) || !need(pop(&a, 16, 0) == 1) ||
	    !need(pop(&b, 16, 0) == 2))
		return;
	ib_frmr_pool_push(dev, &a);
	ok(pop(&a, 16, 0) == 1, "a handle that was returned is used again");
	ib_frmr_pool_push(dev, &a);
	ok(pop(&a, 12, 0) == 1, "also for a region that is a little smaller");
	ib_frmr_pool_push(dev, &a);
	ok(pop(&a, 17, 0) == 3, "but not for a larger one");
	ib_frmr_pool_push(dev, &a);
	ok(pop(&a, 2, 0) == 4, "nor for a much smaller one");
	ib_frmr_pool_push(dev, &a);
	ok(pop(&a, 16, IB_ACCESS_REMOTE_ATOMIC) == 5, "nor for other rights");
	ib_frmr_pool_drop(&a);
	refuse = true;
	ok(pop(&a, 64, 0) == -ENOSPC, "the driver's error is passed on");
	refuse = false;
	ib_frmr_pool_push(dev, &b);
	ib_frmr_pools_cleanup(dev);
	ok(destroyed == 4, "the clean-up destroys each handle but the one that was dropped");
}
