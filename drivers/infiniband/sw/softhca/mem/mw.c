// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory windows (MWs). A window gives a peer access to part of a memory region, under an
 * R_Key of its own. Any QP of the PD can use a type 1 window, and only the QP that bound
 * it can use a type 2B window.
 *
 * A bound window shares its region's pages, so the region cannot be changed or
 * deregistered until all its windows are unbound.
 */
#include "mem/internal.h"

/*
 * A window's key. The core frees struct softhca_mw at once, so the key is a separate
 * allocation that can be freed by RCU.
 */
struct softhca_mw_key {
	struct softhca_key key;
	bool dead;	/* under key.lock: deallocated, so it cannot be bound */
};

struct softhca_mw {
	struct ib_mw ibmw;
	struct softhca_mw_key *window;
};

#define to_softhca_mw(p) container_of(p, struct softhca_mw, ibmw)

void softhca_mw_unbind(struct softhca_key *window)
{
	lockdep_assert_held_write(&window->lock);
	if (window->region)
		atomic_dec(&window->region->windows);
	window->region = NULL;
	window->valid = false;
}

/*
 * Returns the region that @wr names, if it allows this binding, and counts one more
 * window on it.
 */
static struct softhca_key *get_region(const struct ib_pd *pd, const struct rxe_send_wr *wr)
{
	struct softhca_key *region = softhca_key_find(pd, wr->wr.mw.mr_lkey);
	u32 needed = IB_ACCESS_MW_BIND;

	if (!region || region->kind != SOFTHCA_KEY_USER)
		return NULL;
	if (wr->wr.mw.access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;

	guard(read_lock)(&region->lock);
	if (!region->valid || region->value != wr->wr.mw.mr_lkey || region->pd != pd ||
	    (region->access & needed) != needed ||
	    !softhca_key_covers(region, wr->wr.mw.addr, wr->wr.mw.length))
		return NULL;
	atomic_inc(&region->windows);
	return region;
}

static bool bind_window(struct softhca_key *key, struct softhca_key *region, u32 qpn,
			const struct rxe_send_wr *wr)
{
	bool zero_based = wr->wr.mw.access & IB_ZERO_BASED;

	guard(write_lock)(&key->lock);
	if (container_of(key, struct softhca_mw_key, key)->dead)
		return false;
	/*
	 * A type 1 window cannot be zero-based, but may be bound again, or to no region.
	 * A type 2 window needs a region, and must be invalidated before it is bound
	 * again.
	 */
	if (key->kind == SOFTHCA_KEY_WINDOW_1 && zero_based)
		return false;
	if (key->kind != SOFTHCA_KEY_WINDOW_1 && (key->valid || !region))
		return false;

	softhca_mw_unbind(key);
	softhca_key_set_tag(key, wr->wr.mw.rkey);
	if (!region)
		return true;
	key->region = region;
	key->blocks = region->blocks;
	key->odp = region->odp;
	key->shift = region->shift;
	key->offset = region->offset + wr->wr.mw.addr - region->iova;
	key->iova = zero_based ? 0 : wr->wr.mw.addr;
	key->length = wr->wr.mw.length;
	key->access = wr->wr.mw.access & SOFTHCA_ACCESS_WINDOW;
	key->qpn = qpn;
	key->valid = true;
	return true;
}

/**
 * softhca_mw_bind() - Execute an IB_WR_BIND_MW
 * @pd: the QP's protection domain
 * @qpn: the number of the QP that it was posted to
 * @wr: the work request
 *
 * Context: An RCU read section, with bottom halves off.
 * Return: false if the window or the region does not allow the binding.
 */
bool softhca_mw_bind(const struct ib_pd *pd, u32 qpn, const struct rxe_send_wr *wr)
{
	struct softhca_key *key = softhca_key_find(pd, wr->wr.mw.mw_rkey);
	struct softhca_key *region = NULL;

	if (!key || (key->kind != SOFTHCA_KEY_WINDOW_1 && key->kind != SOFTHCA_KEY_WINDOW_2))
		return false;
	if (wr->wr.mw.length) {
		region = get_region(pd, wr);
		if (!region)
			return false;
	}
	if (bind_window(key, region, qpn, wr))
		return true;
	if (region)
		atomic_dec(&region->windows);
	return false;
}

static int softhca_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct softhca_mw_key *window;
	int err;

	if (ibmw->type != IB_MW_TYPE_1 && ibmw->type != IB_MW_TYPE_2)
		return -EINVAL;
	window = kzalloc(sizeof(*window), GFP_KERNEL_ACCOUNT);
	if (!window)
		return -ENOMEM;
	err = softhca_key_insert(&window->key, ibmw->pd, ibmw->type == IB_MW_TYPE_1 ?
				 SOFTHCA_KEY_WINDOW_1 : SOFTHCA_KEY_WINDOW_2);
	if (err) {
		kfree(window);
		return err;
	}
	to_softhca_mw(ibmw)->window = window;
	ibmw->rkey = window->key.value;
	return 0;
}

static int softhca_dealloc_mw(struct ib_mw *ibmw)
{
	struct softhca_mw_key *window = to_softhca_mw(ibmw)->window;

	write_lock_bh(&window->key.lock);
	softhca_mw_unbind(&window->key);
	window->dead = true;
	write_unlock_bh(&window->key.lock);

	softhca_key_remove(&window->key, ibmw->device);
	kfree_rcu(window, key.rcu);
	return 0;
}

const struct ib_device_ops softhca_mw_ops = {
	.alloc_mw = softhca_alloc_mw,
	.dealloc_mw = softhca_dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_mw, softhca_mw, ibmw),
};
