/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A limit on the kernel memory that one user can make a module hold. The OOM killer
 * does not see whose memory that is, and a user need not be in a limited cgroup.
 *
 * The module keeps an xarray that gives the bytes of each user who has any. This is
 * all inline, so that a driver which uses it still loads on any core.
 */
#ifndef IB_QUOTA_H
#define IB_QUOTA_H

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/user_namespace.h>
#include <linux/xarray.h>

/**
 * struct ib_quota_user - who pays; an object keeps this for later charges and for its release
 * @uid: in the initial user namespace
 * @exempt: has CAP_IPC_LOCK, which lifts this limit as it does RLIMIT_MEMLOCK
 */
struct ib_quota_user {
	uid_t uid;
	bool exempt;
};

/* All users of a user namespace count as its creator, who could otherwise multiply the limit. */
static inline struct ib_quota_user ib_quota_current_user(void)
{
	struct user_namespace *ns = current_user_ns();
	kuid_t uid = current_uid();

	for (; ns->parent; ns = ns->parent)
		uid = ns->owner;
	return (struct ib_quota_user) {
		.uid = from_kuid(&init_user_ns, uid),
		.exempt = has_capability_noaudit(current, CAP_IPC_LOCK),
	};
}

/* In bytes: a quarter of the memory */
static inline unsigned long ib_quota_default_limit(void)
{
	return totalram_pages() / 4 * PAGE_SIZE;
}

static inline unsigned long ib_quota_used(struct xarray *usage, struct ib_quota_user user)
{
	return xa_to_value(xa_load(usage, user.uid));
}

/* Sleeps. Returns -ENOMEM, and charges nothing, if @user would have more than @limit. */
static inline int ib_quota_charge(struct xarray *usage, struct ib_quota_user user, size_t bytes,
				  unsigned long limit)
{
	void *old, *found;

	if (user.exempt)
		return 0;
	do {
		old = xa_load(usage, user.uid);
		if (bytes > limit || xa_to_value(old) > limit - bytes)
			return -ENOMEM;
		found = xa_cmpxchg(usage, user.uid, old, xa_mk_value(xa_to_value(old) + bytes),
				   GFP_KERNEL);
	} while (found != old && !xa_is_err(found));
	return xa_err(found);
}

static inline void ib_quota_uncharge(struct xarray *usage, struct ib_quota_user user, size_t bytes)
{
	unsigned long left;

	if (user.exempt || !bytes)
		return;
	xa_lock(usage);
	left = ib_quota_used(usage, user) - bytes;
	/* The entry exists, so this allocates nothing. */
	__xa_store(usage, user.uid, left ? xa_mk_value(left) : NULL, GFP_NOWAIT);
	xa_unlock(usage);
}

#endif
