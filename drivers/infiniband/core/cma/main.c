// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the RDMA CM. */
#include "cm/cm.h"
#include "cma/internal.h"
#include "cma/ucma/ucma.h"

int ibcore_cma_init(void)
{
	int err;

	/* Not WQ_MEM_RECLAIM, and never flushed, for the reasons given at ibcore_cm_wq. */
	ibcore_cma_wq = alloc_workqueue("rdma_cm", WQ_PERCPU, 0);
	if (!ibcore_cma_wq)
		return -ENOMEM;
	ib_sa_register_client(&cma_sa_client);

	err = cma_port_init();
	if (err)
		goto err_destroy_wq;
	err = cma_device_init();
	if (err)
		goto err_port_exit;
	err = cma_netdev_init();
	if (err)
		goto err_device_exit;
	err = cma_configfs_init();
	if (err)
		goto err_netdev_exit;
	err = ucma_init();
	if (err)
		goto err_configfs_exit;

	ibcore_res_set_cm_id_fill(cma_fill_resource);
	ibcore_cm_set_default_listener(cma_ib_request_handler);
	return 0;

err_configfs_exit:
	cma_configfs_exit();
err_netdev_exit:
	cma_netdev_exit();
err_device_exit:
	cma_device_exit();
err_port_exit:
	cma_port_exit();
err_destroy_wq:
	ib_sa_unregister_client(&cma_sa_client);
	destroy_workqueue(ibcore_cma_wq);
	return err;
}

void ibcore_cma_exit(void)
{
	ibcore_cm_set_default_listener(NULL);
	ibcore_res_set_cm_id_fill(NULL);
	ucma_exit();
	cma_configfs_exit();
	cma_netdev_exit();
	cma_device_exit();
	/* IP groups are joined and left on ibcore_rtnl_wq; a join queues work on ibcore_cma_wq. */
	flush_workqueue(ibcore_rtnl_wq);
	cma_port_exit();
	ib_sa_unregister_client(&cma_sa_client);
	destroy_workqueue(ibcore_cma_wq);
}
