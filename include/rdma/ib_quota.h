/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A per-user limit on the kernel memory that programs can make a module allocate. Such
 * memory needs its own limit: the OOM killer cannot tell which process it belongs to,
 * and a user need not be in a memory cgroup that has a limit.
 *
 * The module keeps an xarray that maps each user ID to the bytes charged to it. All
 * functions are inline, so that a driver which uses them still loads on any ib_core.
 */
#ifndef IB_QUOTA_H
#define IB_QUOTA_H

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/user_namespace.h>
#include <linux/xarray.h>

/**
 * struct ib_quota_user - the user who is charged
 * @uid: the user's ID in the initial user namespace
 * @exempt: the user has CAP_IPC_LOCK, which lifts this limit as it does RLIMIT_MEMLOCK
 *
 * An object keeps a copy, so that later charges and its release go to the same user.
 */
struct ib_quota_user {
	uid_t uid;
	bool exempt;
};

/**
 * ib_quota_current_user - find whom to charge for the calling process
 *
 * All users of a user namespace count as the namespace's creator, who could otherwise
 * multiply the limit by creating users.
 *
 * Return: the user.
 */
static inline struct ib_quota_user ib_quota_current_user(void)
{
	struct user_namespace *ns = current_user_ns();
	kuid_t uid = current_uid();

	for (; ns->parent; ns = ns->parent)
		uid = ns->owner;
	return (struct ib_quota_user) {
		.uid = from_kuid(&init_user_ns, uid),
		.exempt = ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK),
	};
}

/**
 * ib_quota_default_limit - get the limit to use if none is configured
 *
 * Return: a quarter of the host's memory, in bytes.
 */
static inline unsigned long ib_quota_default_limit(void)
{
	return totalram_pages() / 4 * PAGE_SIZE;
}

/**
 * ib_quota_used - tell how much is charged to a user
 * @usage: the module's xarray
 * @user: the user
 *
 * Return: the number of bytes.
 */
static inline unsigned long ib_quota_used(struct xarray *usage, struct ib_quota_user user)
{
	return xa_to_value(xa_load(usage, user.uid));
}

/**
 * ib_quota_charge - charge memory to a user
 * @usage: the module's xarray
 * @user: the user
 * @bytes: how much to charge
 * @limit: the most that one user may have, in bytes
 *
 * Context: Process.
 * Return: 0; or -ENOMEM, with nothing charged, if the limit would be passed or the
 * xarray cannot grow.
 */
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

/**
 * ib_quota_uncharge - undo ib_quota_charge()
 * @usage: the module's xarray
 * @user: the user who was charged
 * @bytes: how much to give back
 */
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
