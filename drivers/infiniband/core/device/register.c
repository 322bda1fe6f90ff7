// SPDX-License-Identifier: GPL-2.0-only
/*
 * Registering, renaming, moving and unregistering a device.
 *
 * Each of these holds the device's unregistration_lock from start to end. Moving and
 * unregistering also wait, under that lock, until every ib_device_try_get() reference
 * is dropped. So whoever takes the lock must hold only a get_device() reference, or it
 * could deadlock. Once it has the lock, it must check that the device is still
 * registered.
 */

#include <linux/cc_platform.h>

#include "device/internal.h"

/* Whether kernel code can use the device. Some drivers serve only programs. */
static bool has_kernel_verbs(const struct ib_device_ops *ops)
{
	return ops->alloc_pd && ops->dealloc_pd &&
	       ops->create_qp && ops->modify_qp && ops->destroy_qp &&
	       ops->post_send && ops->post_recv &&
	       ops->create_cq && ops->destroy_cq &&
	       ops->poll_cq && ops->req_notify_cq &&
	       ops->get_dma_mr && ops->dereg_mr;
}

static bool port_tables_valid(struct ib_device *dev, u32 port)
{
	const struct ib_port_immutable *immutable = &dev->port_data[port].immutable;

	/* GID and P_Key indexes are 16 bits wide. */
	if ((u32)immutable->gid_tbl_len > U16_MAX ||
	    (u32)immutable->pkey_tbl_len > U16_MAX)
		return false;
	/* max_mad_size is not checked, because mana gives 0 for its RoCE ports. */
	return !immutable->pkey_tbl_len || dev->ops.query_pkey;
}

/* Asks the driver for all that stays the same while the device exists. */
static int read_attributes(struct ib_device *dev)
{
	const struct ib_device_ops *ops = &dev->ops;
	u32 port;
	int err;

	if (!ops->query_device || !ops->query_port ||
	    !ops->get_port_immutable) {
		ibdev_err(dev, "the driver needs query_device, query_port and get_port_immutable\n");
		return -EINVAL;
	}
	dev->kverbs_provider = has_kernel_verbs(ops);

	err = ibcore_ports_alloc(dev);
	if (err)
		return err;
	rdma_for_each_port(dev, port) {
		err = ops->get_port_immutable(dev, port,
					      &dev->port_data[port].immutable);
		if (err)
			return err;
		if (!port_tables_valid(dev, port)) {
			ibdev_err(dev, "port %u has impossible table sizes\n",
				  port);
			return -EINVAL;
		}
	}

	memset(&dev->attrs, 0, sizeof(dev->attrs));
	return ops->query_device(dev, &dev->attrs, KERNEL_UDATA);
}

/*
 * Returns the namespace that a new device starts in, with a reference. In exclusive
 * mode, a device from "rdma link add" starts in its netdev's namespace, so that the
 * user who made it can see it. All other devices start where they were allocated.
 */
static struct net *get_starting_net(struct ib_device *dev)
{
	struct net_device *ndev;
	struct net *net = NULL;

	if (!ibcore_netns_is_shared() &&
	    dev->attrs.kernel_cap_flags & IBK_ALLOW_USER_UNREG) {
		ndev = ib_device_get_netdev(dev, rdma_start_port(dev));
		if (ndev) {
			rcu_read_lock();
			net = maybe_get_net(dev_net(ndev));
			rcu_read_unlock();
			dev_put(ndev);
		}
	}
	if (!net)
		net = get_net(ibcore_device_net(dev));
	return net;
}

static int add_sysfs_and_cgroup(struct ib_device *dev)
{
	struct net *net;
	int err;

	err = ibcore_sysfs_prepare(dev);
	if (err)
		return err;

	net = get_starting_net(dev);
	write_pnet(&dev->coredev.rdma_net, net);
	err = ibcore_netns_add_device(dev);
	put_net(net);
	if (err) {
		ibcore_sysfs_unprepare(dev);
		return err;
	}

#ifdef CONFIG_CGROUP_RDMA
	dev->cg_device.name = dev->name;
	OPTIONAL_FIELD(&dev->cg_device, index) = dev->index;
	rdmacg_register_device(&dev->cg_device);
#endif
	return 0;
}

static void del_sysfs_and_cgroup(struct ib_device *dev)
{
#ifdef CONFIG_CGROUP_RDMA
	rdmacg_unregister_device(&dev->cg_device);
#endif
	ibcore_netns_del_device(dev);
	ibcore_sysfs_unprepare(dev);
}

/* Lets ib_device_try_get() succeed. */
static void init_refcount(struct ib_device *dev)
{
	reinit_completion(&dev->unreg_completion);
	/* ib_device_try_get() takes no lock, so finish setting up the device first. */
	smp_wmb();
	refcount_set(&dev->refcount, 1);
}

/* Drops the reference of init_refcount(), and waits until all others are dropped too. */
static void wait_for_references(struct ib_device *dev)
{
	ib_device_put(dev);
	wait_for_completion(&dev->unreg_completion);
}

/* Tells udev and "rdma monitor". This comes last, so that the char devices exist. */
static void notify_registered(struct ib_device *dev)
{
	struct net_device *ndev;
	u32 port;

	dev_set_uevent_suppress(&dev->dev, false);
	kobject_uevent(&dev->dev.kobj, KOBJ_ADD);
	rdma_nl_notify_event(dev, 0, RDMA_REGISTER_EVENT);
	rdma_for_each_port(dev, port) {
		ndev = ib_device_get_netdev(dev, port);
		if (ndev)
			rdma_nl_notify_event(dev, port,
					     RDMA_NETDEV_ATTACH_EVENT);
		dev_put(ndev);
	}
}

/* Removes the clients, waits for all references, and tells "rdma monitor". */
static void disable_device(struct ib_device *dev, bool moving)
{
	ibcore_clients_detach(dev, moving);
	wait_for_references(dev);
	rdma_nl_notify_event(dev, 0, RDMA_UNREGISTER_EVENT);
}

static int register_locked(struct ib_device *dev, const char *name)
{
	int err;

	WRITE_ONCE(to_core(dev)->unregistering, false);
	err = ibcore_name_assign(dev, name);
	if (err)
		return err;
	err = read_attributes(dev);
	if (err)
		goto err_release_name;
	err = ibcore_cache_start(dev);
	if (err)
		goto err_release_name;
	err = add_sysfs_and_cgroup(dev);
	if (err)
		goto err_stop_cache;

	to_core(dev)->subdevs_removed = false;
	init_refcount(dev);
	if (dev->ops.enable_driver) {
		err = dev->ops.enable_driver(dev);
		if (err)
			goto err_del_sysfs;
	}

	err = ibcore_clients_attach(dev, true);
	if (err)
		goto err_detach_clients;
	to_core(dev)->registered = true;
	ibcore_events_recheck_ports(dev);
	notify_registered(dev);
	return 0;

err_detach_clients:
	ibcore_clients_detach(dev, false);
	ibcore_ulp_pds_wait(dev);
err_del_sysfs:
	wait_for_references(dev);
	del_sysfs_and_cgroup(dev);
err_stop_cache:
	ibcore_cache_stop(dev);
err_release_name:
	ibcore_name_release(dev);
	return err;
}

/**
 * ib_register_device - offer a device to clients and programs
 * @device: from ib_alloc_device(), with its operations and phys_port_cnt set
 * @name: its name; a "%d" becomes the lowest number that is free
 * @dma_device: the device that does its DMA, or NULL for a software device
 *
 * If the driver has a dealloc_driver, a user or a netdev's removal can
 * unregister and free the device even before this call has returned.
 *
 * Context: Process, without rtnl.
 * Return: 0, or an error, after which the caller still owns the device.
 */
int ib_register_device(struct ib_device *device, const char *name,
		       struct device *dma_device)
{
	int err;

	device->dma_device = dma_device;
	/* In a confidential guest, a card reaches only the memory that is shared with the host. */
	OPTIONAL_FIELD(device, cc_dma_bounce) = dma_device &&
						cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT);

	get_device(&device->dev);
	mutex_lock(&device->unregistration_lock);
	err = register_locked(device, name);
	mutex_unlock(&device->unregistration_lock);
	put_device(&device->dev);
	return err;
}
EXPORT_SYMBOL(ib_register_device);

/*
 * Unregisters a device, unless another caller has done so, and drops the caller's
 * get_device() reference. Either way, the core no longer calls the driver for this
 * device once this returns: lookups fail, the clients are gone, all ib_device_try_get()
 * references are dropped, sysfs has no reader, and events are ignored.
 */
static void unregister_and_put_device(struct ib_device *dev)
{
	ibcore_eth_speed_abort_waits(dev);
	ibcore_subdevices_remove(dev);

	mutex_lock(&dev->unregistration_lock);
	if (to_core(dev)->registered) {
		to_core(dev)->registered = false;
		disable_device(dev, false);
		ibcore_ulp_pds_wait(dev);
		del_sysfs_and_cgroup(dev);
		ibcore_cache_stop(dev);
		ibcore_netdev_unbind_all(dev);
		if (dev->ops.dealloc_driver)
			ib_dealloc_device(dev);
		else
			ibcore_name_release(dev);
	}
	mutex_unlock(&dev->unregistration_lock);
	put_device(&dev->dev);
}

/**
 * ib_unregister_device - take a device away from its clients and programs
 * @device: the device, which is also freed if it has a dealloc_driver
 *
 * Context: Process. Avoid holding rtnl, which a ULP's remove() may take. The core itself
 * never waits for rtnl here, because qede and cxgb4 hold it during error recovery.
 */
void ib_unregister_device(struct ib_device *device)
{
	get_device(&device->dev);
	unregister_and_put_device(device);
}
EXPORT_SYMBOL(ib_unregister_device);

/**
 * ib_unregister_device_and_put - unregister a device that was looked up
 * @device: a device with a dealloc_driver, and a reference that this drops
 *
 * Several callers may race: each returns once the device is gone.
 *
 * Context: Process, without rtnl.
 */
void ib_unregister_device_and_put(struct ib_device *device)
{
	get_device(&device->dev);
	ib_device_put(device);
	unregister_and_put_device(device);
}
EXPORT_SYMBOL(ib_unregister_device_and_put);

void ibcore_unregister_work(struct work_struct *work)
{
	unregister_and_put_device(container_of(work, struct ib_device,
					       unregistration_work));
}

/**
 * ib_unregister_device_queued - have a worker unregister a device
 * @ib_dev: a device with a dealloc_driver, to which the caller has a reference
 *
 * The driver must call ib_unregister_driver() before it is unloaded.
 *
 * Context: Any, such as a netdev notifier.
 */
void ib_unregister_device_queued(struct ib_device *ib_dev)
{
	get_device(&ib_dev->dev);
	if (!queue_work(ibcore_device_wq, &ib_dev->unregistration_work))
		put_device(&ib_dev->dev);
}
EXPORT_SYMBOL(ib_unregister_device_queued);

/**
 * ib_unregister_driver - unregister all of a driver's devices
 * @driver_id: a driver that has a dealloc_driver and makes no more devices
 *
 * Also waits for the unregistrations that others have begun.
 *
 * Context: Process, without rtnl.
 */
void ib_unregister_driver(enum rdma_driver_id driver_id)
{
	struct ib_device *dev;
	unsigned long index;

	for (index = 0; (dev = ibcore_device_get_next_any(&index)); index++) {
		if (dev->ops.driver_id == driver_id)
			unregister_and_put_device(dev);
		else
			put_device(&dev->dev);
	}
}
EXPORT_SYMBOL(ib_unregister_driver);

int ibcore_device_rename(struct ib_device *dev, const char *name)
{
	int err;

	guard(mutex)(&dev->unregistration_lock);

	if (!to_core(dev)->registered)
		return -ENODEV;
	if (!strcmp(dev->name, name))
		return 0;
	if (!ibcore_name_valid(name))
		return -EINVAL;
	err = ibcore_name_change(dev, name, ibcore_device_net(dev));
	if (err)
		return err;
	ib_mark_name_assigned_by_user(dev);
	ibcore_clients_rename(dev);
	rdma_nl_notify_event(dev, 0, RDMA_RENAME_EVENT);
	return 0;
}

static void start_move(struct ib_device *dev)
{
	disable_device(dev, true);
	kobject_uevent(&dev->dev.kobj, KOBJ_REMOVE);
	dev_set_uevent_suppress(&dev->dev, true);
}

static void finish_move(struct ib_device *dev)
{
	init_refcount(dev);
	/* It is too late to undo the move, so go on even if a client cannot be added. */
	ibcore_clients_attach(dev, false);
	notify_registered(dev);
}

static bool is_registered_in(struct ib_device *dev, const struct net *net)
{
	return to_core(dev)->registered && net_eq(ibcore_device_net(dev), net);
}

/*
 * Moves a device to another network namespace, where it is called @name, or as before if that
 * is NULL. Both namespaces must exist until this returns. Clients and programs see the device
 * removed from @from and then added to @to.
 */
int ibcore_device_move(struct ib_device *dev, struct net *from, struct net *to, const char *name)
{
	char new_name[IB_DEVICE_NAME_MAX];
	int err;

	guard(mutex)(&dev->unregistration_lock);

	if (!is_registered_in(dev, from))
		return -ENODEV;
	if (name && !ibcore_name_valid(name))
		return -EINVAL;
	strscpy(new_name, name ?: dev->name);
	/* The name is checked again below. This spares the device's users a needless removal. */
	if (!ibcore_name_is_free(dev, new_name, to))
		return -EEXIST;

	start_move(dev);
	err = ibcore_name_change(dev, new_name, to);
	if (!err && name)
		ib_mark_name_assigned_by_user(dev);
	finish_move(dev);
	return err;
}

/* Moves a device from a namespace that is exiting to the initial one. */
void ibcore_device_return(struct ib_device *dev, struct net *from)
{
	guard(mutex)(&dev->unregistration_lock);

	if (!is_registered_in(dev, from))
		return;
	start_move(dev);
	ibcore_name_return(dev);
	finish_move(dev);
}
