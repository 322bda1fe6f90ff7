// SPDX-License-Identifier: GPL-2.0-only
/*
 * Allocating and freeing a struct ib_device, and filling in its operations. A driver
 * does these things before it registers the device and after it has unregistered it.
 */

#include "device/internal.h"

/*
 * Programs post and poll through their provider library. A driver that wants
 * those calls to come through the kernel adds them to its uverbs_cmd_mask.
 */
#define CMD(name)	BIT_ULL(IB_USER_VERBS_CMD_##name)
#define DATA_PATH_CMDS	(CMD(POST_SEND) | CMD(POST_RECV) |		\
			 CMD(POST_SRQ_RECV) | CMD(POLL_CQ) |		\
			 CMD(PEEK_CQ) | CMD(REQ_NOTIFY_CQ))
#define DEFAULT_CMDS	(GENMASK_ULL(IB_USER_VERBS_CMD_OPEN_QP, 0) &	\
			 ~DATA_PATH_CMDS)

static void release_device(struct device *device)
{
	struct ib_device *dev = rdma_device_to_ibdev(device);

	ibcore_restrack_free(dev);
	if (dev->port_data) {
		ibcore_counters_free(dev);
		ibcore_cache_free(dev);
	}
	kfree(dev->port_data);
	xa_destroy(&dev->client_data);
	kfree(to_core(dev));
}

/**
 * _ib_alloc_device - allocate a device; drivers call ib_alloc_device()
 * @size: of the driver's structure, which starts with a struct ib_device
 * @device_net: the namespace that it starts in, in exclusive mode. The caller keeps
 *	that alive until the device is registered.
 *
 * Return: the zeroed device, for ib_dealloc_device() to free, or NULL.
 */
struct ib_device *_ib_alloc_device(size_t size, struct net *device_net)
{
	struct net *net = OPTIONAL_ARG(device_net, &init_net);
	struct ibcore_device *core;
	struct ib_device *dev;
	unsigned int i;

	if (WARN_ON(size < sizeof(*dev)))
		return NULL;
	core = kzalloc(size_add(offsetof(struct ibcore_device, ib), size),
		       GFP_KERNEL);
	if (!core)
		return NULL;
	dev = &core->ib;

	xa_init(&core->attached);
	INIT_LIST_HEAD(&core->compat_devs);
	INIT_LIST_HEAD(&core->roce_link);
	mutex_init(&core->refresh_lock);
	mutex_init(&core->counters_lock);

	INIT_LIST_HEAD(&dev->event_handler_list);
	init_rwsem(&dev->event_handler_rwsem);
	spin_lock_init(&dev->qp_open_list_lock);
	init_rwsem(&dev->client_data_rwsem);
	/* XA_FLAGS_ALLOC keeps a slot that is set to NULL, so ib_set_client_data() cannot fail. */
	xa_init_flags(&dev->client_data, XA_FLAGS_ALLOC);
	mutex_init(&dev->unregistration_lock);
	mutex_init(&dev->subdev_lock);
	INIT_LIST_HEAD(&dev->subdev_list_head);
	INIT_LIST_HEAD(&dev->subdev_list);
	rwlock_init(&dev->cache_lock);
	spin_lock_init(&dev->cq_pools_lock);
	for (i = 0; i < ARRAY_SIZE(dev->cq_pools); i++)
		INIT_LIST_HEAD(&dev->cq_pools[i]);
	init_completion(&dev->unreg_completion);
	INIT_WORK(&dev->unregistration_work, ibcore_unregister_work);
	dev->uverbs_cmd_mask = DEFAULT_CMDS;

	ibcore_events_init(dev);
	ibcore_sm_watch_init(dev);
	ibcore_restrack_init(dev);
	ibcore_sysfs_init(&dev->coredev, dev, ibcore_netns_is_shared() ? &init_net : net,
			  release_device);
	return dev;
}
EXPORT_SYMBOL(_ib_alloc_device);

/**
 * ib_dealloc_device - free a device that is not registered
 * @device: the device
 *
 * Unregistration makes this call itself if the driver has a dealloc_driver.
 */
void ib_dealloc_device(struct ib_device *device)
{
	WARN_ON(to_core(device)->registered);

	if (device->ops.dealloc_driver)
		device->ops.dealloc_driver(device);
	ibcore_netdev_unbind_all(device);
	/*
	 * Leave the table of devices last. Until then ib_unregister_driver() finds the
	 * device and waits, so the driver is not unloaded while its dealloc_driver runs.
	 */
	ibcore_name_release(device);
	put_device(&device->dev);
}
EXPORT_SYMBOL(ib_dealloc_device);

/* Allocates dev->port_data, unless an earlier ib_device_set_netdev() has done so. */
int ibcore_ports_alloc(struct ib_device *dev)
{
	struct ib_port_data *ports;
	u32 port;

	if (dev->port_data)
		return 0;
	/* U32_MAX means "no port", and a loop up to that port would never end. */
	if (!dev->phys_port_cnt || dev->phys_port_cnt == U32_MAX)
		return -EINVAL;

	ports = kcalloc(rdma_end_port(dev) + 1, sizeof(*ports), GFP_KERNEL);
	if (!ports)
		return -ENOMEM;
	rdma_for_each_port(dev, port) {
		ports[port].ib_dev = dev;
		spin_lock_init(&ports[port].netdev_lock);
		spin_lock_init(&ports[port].pkey_list_lock);
		INIT_LIST_HEAD(&ports[port].pkey_list);
	}
	dev->port_data = ports;
	return 0;
}

/*
 * From device_group to its end, struct ib_device_ops holds only pointers and sizes, so
 * ib_set_device_ops() can copy that part word by word.
 */
static_assert(sizeof(size_t) == sizeof(void *));

/**
 * ib_set_device_ops - add operations to a device
 * @device: the device. It may be registered already: mlx5 adds its operations for
 *	"rdma resource" that late.
 * @ops: the operations; those that are NULL are left alone
 *
 * A driver may call this several times, once for each feature of its card. The
 * first value given for an operation stays, because rdmavt, a library for drivers,
 * supplies its defaults after the driver has set its own.
 */
void ib_set_device_ops(struct ib_device *device,
		       const struct ib_device_ops *ops)
{
	size_t start = offsetof(typeof(*ops), device_group);
	void *const *src = (const void *)ops + start;
	void **dst = (void *)&device->ops + start;

	if (ops->owner)
		device->ops.owner = ops->owner;
	if (ops->driver_id != RDMA_DRIVER_UNKNOWN)
		device->ops.driver_id = ops->driver_id;
	if (ops->uverbs_abi_ver)
		device->ops.uverbs_abi_ver = ops->uverbs_abi_ver;
	if (ops->uverbs_no_driver_id_binding)
		device->ops.uverbs_no_driver_id_binding = 1;
	if (OPTIONAL_FIELD(ops, uverbs_robust_udata))
		OPTIONAL_FIELD(&device->ops, uverbs_robust_udata) = 1;

	for (; src < (void *const *)(ops + 1); src++, dst++)
		if (!*dst)
			*dst = *src;
}
EXPORT_SYMBOL(ib_set_device_ops);
