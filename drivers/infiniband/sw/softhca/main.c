// SPDX-License-Identifier: GPL-2.0-only
/*
 * softhca: an InfiniBand host channel adapter (HCA) in software, for RoCEv2 and
 * InfiniBand. This file starts and stops the layers. softhca.h says what they are.
 */
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "mem/mem.h"
#include "roce/roce.h"
#include "transport/transport.h"

static int __init softhca_init(void)
{
	int err;

	/* For kernel consumers, at the priority of the core's work on their completions */
	softhca_wq = alloc_workqueue("softhca",
				     WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!softhca_wq)
		return -ENOMEM;

	err = compat_crc32_init();
	if (err)
		goto err_destroy_wq;
	err = softhca_driver_id_init();
	if (err)
		goto err_exit_crc32;
	err = softhca_odp_threads_start();
	if (err)
		goto err_exit_driver_id;
	err = softhca_sched_init();
	if (err)
		goto err_stop_odp_threads;
	err = softhca_roce_init();
	if (err)
		goto err_exit_sched;
	err = softhca_fabric_init();
	if (err)
		goto err_exit_roce;
	return 0;

err_exit_roce:
	softhca_roce_exit();
err_exit_sched:
	softhca_sched_exit();
err_stop_odp_threads:
	softhca_odp_threads_stop();
err_exit_driver_id:
	softhca_driver_id_exit();
err_exit_crc32:
	compat_crc32_exit();
err_destroy_wq:
	destroy_workqueue(softhca_wq);
	return err;
}

static void __exit softhca_exit(void)
{
	softhca_fabric_exit();
	softhca_roce_exit();
	softhca_sched_exit();
	softhca_odp_threads_stop();
	softhca_driver_id_exit();
	compat_crc32_exit();
	destroy_workqueue(softhca_wq);
}

module_init(softhca_init);
module_exit(softhca_exit);

MODULE_DESCRIPTION("Software HCA for RoCEv2 and InfiniBand");
MODULE_LICENSE("GPL");
MODULE_VERSION(IBSTACK_VERSION);
MODULE_ALIAS_RDMA_LINK("softhca");
