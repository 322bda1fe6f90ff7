// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sharing a driver ID with rdma_rxe. softhca's devices have that ID, so that the stock rxe
 * provider serves them. rdma_rxe takes every device with the ID for its own: it writes to
 * them when their netdevs change, and removes them when it unloads. So softhca makes no
 * device while rdma_rxe is loaded, and rdma_rxe cannot load while softhca has one.
 */
#include <linux/module.h>

#include "base/base.h"

#define RXE_MODULE "rdma_rxe"

static DEFINE_MUTEX(holders_lock);	/* covers the next two */
static unsigned int holders;
static bool rxe_has_come;

static int module_event(struct notifier_block *nb, unsigned long state, void *data)
{
	const struct module *mod = data;

	if (strcmp(mod->name, RXE_MODULE))
		return NOTIFY_DONE;

	guard(mutex)(&holders_lock);
	if (state == MODULE_STATE_COMING && holders) {
		pr_err("%s cannot load while softhca has a device\n", RXE_MODULE);
		return notifier_from_errno(-EADDRINUSE);
	}
	rxe_has_come = state != MODULE_STATE_GOING;
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_event };

/* sysfs has a module that was loaded before softhca. The notifier sees a later one sooner. */
static bool rxe_is_loaded(void)
{
	struct kobject *in_sysfs = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, RXE_MODULE);

	kobject_put(in_sysfs);
	return in_sysfs || rxe_has_come || IS_BUILTIN(CONFIG_RDMA_RXE);
}

/**
 * softhca_driver_id_try_get() - Keep rdma_rxe from loading
 *
 * Context: May sleep.
 * Return: false if it is loaded already.
 */
bool softhca_driver_id_try_get(void)
{
	guard(mutex)(&holders_lock);
	if (rxe_is_loaded())
		return false;
	holders++;
	return true;
}

/**
 * softhca_driver_id_put() - Undo one softhca_driver_id_try_get()
 *
 * Context: May sleep.
 */
void softhca_driver_id_put(void)
{
	guard(mutex)(&holders_lock);
	holders--;
}

/**
 * softhca_driver_id_init() - Start to watch for rdma_rxe, when softhca loads
 *
 * Return: 0 or a negative errno.
 */
int softhca_driver_id_init(void)
{
	return register_module_notifier(&module_notifier);
}

/**
 * softhca_driver_id_exit() - Stop watching for rdma_rxe
 */
void softhca_driver_id_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
