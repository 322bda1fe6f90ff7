// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of L_Keys and R_Keys. Each memory region and each memory window has one
 * struct softhca_key, which the data path finds by the key's upper 24 bits.
 */
#include <linux/random.h>

#include "mem/internal.h"

/* Gives @key a value and lets the data path find it. */
int softhca_key_insert(struct softhca_key *key, struct ib_pd *pd,
		       enum softhca_key_kind kind)
{
	struct softhca_device *dev = to_softhca(pd->device);
	u32 index;
	int err;

	rwlock_init(&key->lock);
	key->pd = pd;
	key->kind = kind;
	err = xa_alloc_cyclic(&dev->keys, &index, NULL, XA_LIMIT(1, SOFTHCA_MAX_KEYS),
			      &dev->next_key, GFP_KERNEL);
	if (err == -EBUSY)
		ibdev_info_ratelimited(pd->device, "%s[%d] cannot have a key: all %lu are in use\n",
				       current->comm, task_tgid_nr(current), SOFTHCA_MAX_KEYS);
	if (err < 0)
		return -ENOMEM;
	key->value = FIELD_PREP(SOFTHCA_KEY_INDEX, index) | get_random_u8();
	/* xa_alloc_cyclic() has reserved the slot, so this cannot fail. */
	xa_store(&dev->keys, index, key, GFP_KERNEL);
	return 0;
}

void softhca_key_remove(struct softhca_key *key, struct ib_device *ibdev)
{
	softhca_table_remove(&to_softhca(ibdev)->keys, FIELD_GET(SOFTHCA_KEY_INDEX, key->value));
}

/**
 * softhca_key_invalidate() - Revoke a fast-registration MR or a type 2 window
 * @pd: the QP's protection domain
 * @value: the key
 * @qpn: the QP's number
 * @remote: the peer asks, by a send with invalidate
 *
 * No byte moves through the key after this has succeeded.
 *
 * Context: An RCU read section, with bottom halves off.
 * Return: false if this QP cannot invalidate the key.
 */
bool softhca_key_invalidate(const struct ib_pd *pd, u32 value, u32 qpn, bool remote)
{
	struct softhca_key *key = softhca_key_find(pd, value);

	if (!key || (key->kind != SOFTHCA_KEY_FAST && key->kind != SOFTHCA_KEY_WINDOW_2))
		return false;

	guard(write_lock)(&key->lock);
	/*
	 * Invalidating an invalid key succeeds, since consumers invalidate before they
	 * register, whether or not they need to. A peer must still name the right tag.
	 */
	if (!key->valid)
		return !remote || key->value == value;
	if (key->value != value)
		return false;
	if (key->kind == SOFTHCA_KEY_WINDOW_2) {
		if (remote && key->qpn != qpn)
			return false;
		softhca_mw_unbind(key);
	}
	key->valid = false;
	return true;
}
