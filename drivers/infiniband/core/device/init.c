// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the device layer, and owns the workqueues that all layers share. */

#include <linux/debugfs.h>

#include "device/internal.h"

/* For the general work of drivers and ULPs */
struct workqueue_struct *ib_wq;
EXPORT_SYMBOL_GPL(ib_wq);

/* These poll CQs of type IB_POLL_WORKQUEUE and IB_POLL_UNBOUND_WORKQUEUE. */
struct workqueue_struct *ib_comp_wq;
struct workqueue_struct *ib_comp_unbound_wq;

/*
 * Runs events, GID updates and queued unregistrations. These wait for drivers and
 * clients, which may flush ib_wq, so they would deadlock on ib_wq.
 */
struct workqueue_struct *ibcore_device_wq;

/* For work that takes rtnl; see device.h */
struct workqueue_struct *ibcore_rtnl_wq;

struct dentry *ibcore_debugfs_root;

/* Storage ULPs complete I/O on these, so they must run during reclaim. */
#define COMP_WQ_FLAGS	(WQ_HIGHPRI | WQ_MEM_RECLAIM | WQ_SYSFS)

static const struct {
	struct workqueue_struct **wq;
	const char *name;
	unsigned int flags;
	bool ordered;
} workqueues[] = {
	{ &ibcore_rtnl_wq, "ib-rtnl-wq", .ordered = true },
	{ &ibcore_device_wq, "ib-device-wq", WQ_UNBOUND },
	{ &ib_comp_unbound_wq, "ib-comp-unb-wq", COMP_WQ_FLAGS | WQ_UNBOUND },
	{ &ib_comp_wq, "ib-comp-wq", COMP_WQ_FLAGS | WQ_PERCPU },
	{ &ib_wq, "infiniband", WQ_PERCPU },
};

static void destroy_workqueues(unsigned int count)
{
	while (count--)
		destroy_workqueue(*workqueues[count].wq);
}

static int create_workqueues(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(workqueues); i++) {
		const char *name = workqueues[i].name;

		if (workqueues[i].ordered)
			*workqueues[i].wq = alloc_ordered_workqueue("%s", 0, name);
		else
			*workqueues[i].wq = alloc_workqueue("%s", workqueues[i].flags, 0, name);
		if (!*workqueues[i].wq) {
			destroy_workqueues(i);
			return -ENOMEM;
		}
	}
	return 0;
}

/**
 * ibcore_device_init - start the device layer
 *
 * Return: 0, or an error, after which nothing is left to undo.
 */
int ibcore_device_init(void)
{
	int err;

	err = create_workqueues();
	if (err)
		return err;
	err = class_register(&ibcore_class);
	if (err)
		goto err_destroy_workqueues;
	err = ibcore_netlink_init();
	if (err)
		goto err_unregister_class;
	err = ibcore_netns_init();
	if (err)
		goto err_exit_netlink;
	err = ibcore_roce_init();
	if (err)
		goto err_exit_netns;
	err = ibcore_netdev_init();
	if (err)
		goto err_exit_roce;

	ibcore_nldev_init();
	ibcore_debugfs_root = debugfs_create_dir("ib_core", NULL);
	return 0;

err_exit_roce:
	ibcore_roce_exit();
err_exit_netns:
	ibcore_netns_exit();
err_exit_netlink:
	ibcore_netlink_exit();
err_unregister_class:
	class_unregister(&ibcore_class);
err_destroy_workqueues:
	destroy_workqueues(ARRAY_SIZE(workqueues));
	return err;
}

/**
 * ibcore_device_exit - stop the device layer, after all other layers have stopped
 */
void ibcore_device_exit(void)
{
	debugfs_remove(ibcore_debugfs_root);
	ibcore_nldev_exit();
	ibcore_netdev_exit();
	ibcore_roce_exit();
	ibcore_netns_exit();
	ibcore_netlink_exit();
	/* Before the class goes: a queued unregistration may still have a device to free. */
	destroy_workqueues(ARRAY_SIZE(workqueues));
	class_unregister(&ibcore_class);
}
