// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the subnet layer, and defines its lock and its workqueue. */
#include "fabric/subnet/internal.h"

DEFINE_MUTEX(fabric_lock);	/* covers the topology and the tables; see subnet.h */
struct workqueue_struct *fabric_wq;

/**
 * fabric_subnet_init() - start the subnet's work items and timers, and the capture device
 *
 * Return: 0, or a negative errno.
 */
int fabric_subnet_init(void)
{
	int err;

	/* Storage traffic may wait for a link or a route, so reclaim may depend on this. */
	fabric_wq = alloc_workqueue("softhca_fabric", WQ_MEM_RECLAIM | WQ_PERCPU, 0);
	if (!fabric_wq)
		return -ENOMEM;
	fabric_frame_init();
	fabric_agent_queue_init();
	fabric_traffic_init();
	err = fabric_machines_init();
	if (err)
		goto err_destroy_wq;
	err = fabric_capture_init();
	if (err)
		goto err_exit_machines;
	return 0;

err_exit_machines:
	fabric_machines_exit();
err_destroy_wq:
	destroy_workqueue(fabric_wq);
	return err;
}

/**
 * fabric_subnet_exit() - undo fabric_subnet_init(), and drop the packets that still
 * wait
 *
 * The caller has destroyed all nodes.
 */
void fabric_subnet_exit(void)
{
	fabric_capture_exit();
	fabric_machines_exit();
	fabric_agent_queue_exit();
	fabric_lifetimes_exit();
	fabric_traffic_exit();
	destroy_workqueue(fabric_wq);
	rcu_barrier();
}
