// SPDX-License-Identifier: GPL-2.0-only
/* The start and end of ib_nvmet, and its global lock and workqueues. */
#include <linux/module.h>

#include "nvmet.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Covers the configuration and every controller. nvmet.h gives the order of locks. */
DEFINE_MUTEX(nvt_lock);

/*
 * nvt_queue_wq runs the queues' pollers. nvt_control_wq runs teardown and time-outs, which
 * wait for pollers. Neither waits for a backend: each backing store and each subsystem has
 * a workqueue for that. The two for authentication have one worker each; see auth/commands.c.
 */
struct workqueue_struct *nvt_queue_wq, *nvt_control_wq, *nvt_auth_wq, *nvt_reauth_wq;

static int __init nvt_init(void)
{
	int err = -ENOMEM;

	nvt_queue_wq = alloc_workqueue("ib_nvmet", WQ_UNBOUND | WQ_MEM_RECLAIM | WQ_SYSFS,
				       WQ_MAX_ACTIVE);
	if (!nvt_queue_wq)
		return err;
	nvt_control_wq = alloc_workqueue("ib_nvmet_control", WQ_UNBOUND, 0);
	if (!nvt_control_wq)
		goto err_destroy_queue_wq;
	nvt_auth_wq = alloc_ordered_workqueue("ib_nvmet_auth", 0);
	if (!nvt_auth_wq)
		goto err_destroy_control_wq;
	nvt_reauth_wq = alloc_ordered_workqueue("ib_nvmet_reauth", 0);
	if (!nvt_reauth_wq)
		goto err_destroy_auth_wq;

	err = nvt_subsys_init(&nvt_discovery, NVME_DISC_SUBSYS_NAME);
	if (err)
		goto err_destroy_reauth_wq;
	err = nvt_config_init();
	if (err)
		goto err_destroy_discovery;
	return 0;

err_destroy_discovery:
	nvt_subsys_destroy(&nvt_discovery);
err_destroy_reauth_wq:
	destroy_workqueue(nvt_reauth_wq);
err_destroy_auth_wq:
	destroy_workqueue(nvt_auth_wq);
err_destroy_control_wq:
	destroy_workqueue(nvt_control_wq);
err_destroy_queue_wq:
	destroy_workqueue(nvt_queue_wq);
	return err;
}

/* Every configfs directory pins the module, so no port and no queue is left. */
static void __exit nvt_exit(void)
{
	nvt_config_exit();
	destroy_workqueue(nvt_reauth_wq);
	destroy_workqueue(nvt_auth_wq);
	destroy_workqueue(nvt_control_wq);
	destroy_workqueue(nvt_queue_wq);
	nvt_subsys_destroy(&nvt_discovery);
}

module_init(nvt_init);
module_exit(nvt_exit);

MODULE_DESCRIPTION("NVMe over Fabrics RDMA target");
MODULE_LICENSE("GPL");
