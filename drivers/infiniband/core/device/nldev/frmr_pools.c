// SPDX-License-Identifier: GPL-2.0-only
/* "rdma resource show frmr_pools" and "rdma resource set frmr_pools": see device/frmr_pools.c. */

#include "device/frmr_pools.h"
#include "device/nldev/internal.h"

#define KEY(name) RDMA_NLDEV_ATTR_FRMR_POOL_KEY_##name

/* The attributes of a request, and of the key that is nested in it */
static const struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
	[RDMA_NLDEV_ATTR_FRMR_POOLS_AGING_PERIOD]	= NLA_POLICY_MIN(NLA_U32, 1),
	[RDMA_NLDEV_ATTR_FRMR_POOL_PINNED_HANDLES]	= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_FRMR_POOL_KEY]			= NLA_POLICY_NESTED(policy),
	[KEY(ATS)]					= NLA_POLICY_MAX(NLA_U8, 1),
	[KEY(ACCESS_FLAGS)]				= { .type = NLA_U32 },
	[KEY(VENDOR_KEY)]				= { .type = NLA_U64 },
	[KEY(NUM_DMA_BLOCKS)]				= { .type = NLA_U64 },
	[KEY(KERNEL_VENDOR_KEY)] = {
		.type = NLA_REJECT,
		.reject_message = "The kernel's own pools cannot be set",
	},
};

static int put_key(struct sk_buff *msg, const struct ib_frmr_key *key)
{
	struct nlattr *nest = nla_nest_start(msg, RDMA_NLDEV_ATTR_FRMR_POOL_KEY);

	if (!nest || nla_put_u8(msg, KEY(ATS), key->ats) ||
	    nla_put_u32(msg, KEY(ACCESS_FLAGS), key->access_flags) ||
	    nldev_put_u64(msg, KEY(VENDOR_KEY), key->vendor_key) ||
	    nldev_put_u64(msg, KEY(NUM_DMA_BLOCKS), key->num_dma_blocks))
		return -EMSGSIZE;
	if (key->kernel_vendor_key &&
	    nldev_put_u64(msg, KEY(KERNEL_VENDOR_KEY), key->kernel_vendor_key))
		return -EMSGSIZE;
	nla_nest_end(msg, nest);
	return 0;
}

/* Writes one pool per message. The kernel's own pools are shown only with the driver's details. */
int nldev_list_frmr_pools(struct nldev_request *req)
{
	const struct nlattr *details = req->attrs[RDMA_NLDEV_ATTR_DRIVER_DETAILS];
	struct sk_buff *msg = req->reply;
	struct ibcore_frmr_usage pool;
	struct nlattr *table, *entry;

	for (;; ++*req->cursor) {
		if (!ibcore_frmr_read_usage(req->dev, req->cursor, &pool))
			return -ENODATA;
		if (!pool.key.kernel_vendor_key || (details && nla_get_u8(details)))
			break;
	}

	if (nldev_put_device(msg, req->dev))
		return -EMSGSIZE;
	table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_FRMR_POOLS);
	entry = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_FRMR_POOL_ENTRY);
	if (!table || !entry || put_key(msg, &pool.key) ||
	    nla_put_u32(msg, RDMA_NLDEV_ATTR_FRMR_POOL_QUEUE_HANDLES, pool.idle) ||
	    nldev_put_u64(msg, RDMA_NLDEV_ATTR_FRMR_POOL_MAX_IN_USE, pool.max_in_use) ||
	    nldev_put_u64(msg, RDMA_NLDEV_ATTR_FRMR_POOL_IN_USE, pool.in_use) ||
	    nla_put_u32(msg, RDMA_NLDEV_ATTR_FRMR_POOL_PINNED_HANDLES, pool.pinned))
		return -EMSGSIZE;
	nla_nest_end(msg, entry);
	nla_nest_end(msg, table);
	++*req->cursor;
	return 0;
}

static struct ib_frmr_key read_key(const struct nlattr *nest)
{
	return (struct ib_frmr_key) {
		.ats = nla_get_u8_default(nla_find_nested(nest, KEY(ATS)), 0),
		.access_flags = nla_get_u32_default(nla_find_nested(nest, KEY(ACCESS_FLAGS)), 0),
		.vendor_key = nla_get_u64_default(nla_find_nested(nest, KEY(VENDOR_KEY)), 0),
		.num_dma_blocks =
			nla_get_u64_default(nla_find_nested(nest, KEY(NUM_DMA_BLOCKS)), 0),
	};
}

int nldev_set_frmr_pools(struct nldev_request *req)
{
	const struct nlattr *period = req->attrs[RDMA_NLDEV_ATTR_FRMR_POOLS_AGING_PERIOD];
	const struct nlattr *pinned = req->attrs[RDMA_NLDEV_ATTR_FRMR_POOL_PINNED_HANDLES];
	const struct nlattr *nest = req->attrs[RDMA_NLDEV_ATTR_FRMR_POOL_KEY];
	struct ib_frmr_key key;
	int err;

	err = nlmsg_validate_deprecated(req->nlh, 0, RDMA_NLDEV_ATTR_MAX - 1, policy, req->extack);
	if (err)
		return err;
	if (pinned && !nest)
		return nldev_error(req, -EINVAL, "Give the key of the pool");

	if (pinned) {
		key = read_key(nest);
		err = ibcore_frmr_pin(req->dev, &key, nla_get_u32(pinned));
		if (err)
			return err;
	}
	return period ? ibcore_frmr_set_period(req->dev, nla_get_u32(period)) : 0;
}
