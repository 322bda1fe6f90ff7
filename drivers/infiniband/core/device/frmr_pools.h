/* SPDX-License-Identifier: GPL-2.0-only */
/* The pools of fast-registration memory regions (FRMRs), as frmr_pools.c and netlink see them. */
#ifndef IBCORE_DEVICE_FRMR_POOLS_H
#define IBCORE_DEVICE_FRMR_POOLS_H

#include "device/internal.h"

/**
 * struct ibcore_frmr_usage - what netlink shows of a pool
 * @key: what the pool's handles have in common; never changes
 * @idle: the number of handles in stock
 * @in_use: the number that memory regions have
 * @max_in_use: the most that they ever had
 * @pinned: aging leaves this many, idle and in use together
 */
struct ibcore_frmr_usage {
	struct ib_frmr_key key;
	u32 idle;
	u32 in_use;
	u32 max_in_use;
	u32 pinned;
};

bool ibcore_frmr_read_usage(struct ib_device *dev, unsigned long *index,
			    struct ibcore_frmr_usage *usage);
int ibcore_frmr_set_period(struct ib_device *dev, u32 seconds);
int ibcore_frmr_pin(struct ib_device *dev, const struct ib_frmr_key *key, u32 count);

#endif
