// SPDX-License-Identifier: GPL-2.0-only
/*
 * The netdev (network interface) under an Ethernet port. The driver says which netdev
 * each port uses, and anyone can then look up the one from the other.
 */

#include "device/internal.h"

/*
 * The ports that have ever had a netdev, read under RCU. A port stays until its
 * device goes, so changing its netdev never has to wait for readers.
 */
static HLIST_HEAD(bound_ports);
static DEFINE_SPINLOCK(bound_ports_lock);

/* Sets the port's netdev, which may be NULL. Returns true if that changed it. */
static bool swap_netdev(struct ib_port_data *port, struct net_device *ndev)
{
	struct net_device *old;
	unsigned long flags;

	spin_lock_irqsave(&port->netdev_lock, flags);
	old = rcu_replace_pointer(port->netdev, ndev,
				  lockdep_is_held(&port->netdev_lock));
	if (old != ndev) {
		netdev_put(old, &port->netdev_tracker);
		netdev_hold(ndev, &port->netdev_tracker, GFP_ATOMIC);
	}
	spin_unlock_irqrestore(&port->netdev_lock, flags);
	return old != ndev;
}

/**
 * ib_device_set_netdev - say which netdev a port uses
 * @ib_dev: a device whose phys_port_cnt is set; it need not be registered
 * @ndev: the netdev, or NULL for none
 * @port: the port
 *
 * The port holds a reference, so on NETDEV_UNREGISTER the driver must either
 * set NULL or unregister the device.
 *
 * Context: Process, with or without rtnl.
 * Return: 0, -EINVAL or -ENOMEM.
 */
int ib_device_set_netdev(struct ib_device *ib_dev, struct net_device *ndev,
			 unsigned int port)
{
	struct ib_port_data *data;
	int err;

	if (!rdma_is_port_valid(ib_dev, port))
		return -EINVAL;
	err = ibcore_ports_alloc(ib_dev);
	if (err)
		return err;

	data = &ib_dev->port_data[port];
	if (!swap_netdev(data, ndev))
		return 0;

	spin_lock(&bound_ports_lock);
	if (hlist_unhashed(&data->ndev_hash_link))
		hlist_add_head_rcu(&data->ndev_hash_link, &bound_ports);
	spin_unlock(&bound_ports_lock);

	ibcore_roce_queue_sync();
	/* An iWARP port's GID holds the old netdev too. This event has cache.c replace it. */
	if (rdma_protocol_iwarp(ib_dev, port))
		ibcore_report_gid_change(ib_dev, port);
	if (ib_device_try_get(ib_dev)) {
		rdma_nl_notify_event(ib_dev, port,
				     ndev ? RDMA_NETDEV_ATTACH_EVENT :
					    RDMA_NETDEV_DETACH_EVENT);
		ib_device_put(ib_dev);
	}
	return 0;
}
EXPORT_SYMBOL(ib_device_set_netdev);

/* Releases the netdevs of all ports, and waits until no lookup can still see the ports. */
void ibcore_netdev_unbind_all(struct ib_device *dev)
{
	bool was_listed = false;
	u32 port;

	if (!dev->port_data)
		return;

	rdma_for_each_port(dev, port) {
		struct ib_port_data *data = &dev->port_data[port];

		swap_netdev(data, NULL);
		spin_lock(&bound_ports_lock);
		was_listed |= !hlist_unhashed(&data->ndev_hash_link);
		hlist_del_init_rcu(&data->ndev_hash_link);
		spin_unlock(&bound_ports_lock);
	}
	if (was_listed)
		synchronize_rcu();
}

/**
 * ib_device_get_netdev - get a port's netdev
 * @ib_dev: the device
 * @port: the port
 *
 * The netdev may be unregistering, since drivers call this on NETDEV_UNREGISTER.
 *
 * Context: Any.
 * Return: the netdev, for dev_put(), or NULL.
 */
struct net_device *ib_device_get_netdev(struct ib_device *ib_dev, u32 port)
{
	struct ib_port_data *data;
	struct net_device *ndev;
	unsigned long flags;

	if (!ib_dev->port_data || !rdma_is_port_valid(ib_dev, port))
		return NULL;
	if (ib_dev->ops.get_netdev)
		return ib_dev->ops.get_netdev(ib_dev, port);

	data = &ib_dev->port_data[port];
	spin_lock_irqsave(&data->netdev_lock, flags);
	ndev = rcu_dereference_protected(data->netdev,
					 lockdep_is_held(&data->netdev_lock));
	dev_hold(ndev);
	spin_unlock_irqrestore(&data->netdev_lock, flags);
	return ndev;
}
EXPORT_SYMBOL(ib_device_get_netdev);

/**
 * ib_device_get_by_netdev - find the registered device on a netdev
 * @ndev: as given to ib_device_set_netdev()
 * @driver_id: the driver that must own it, or RDMA_DRIVER_UNKNOWN for any
 *
 * Context: Any.
 * Return: the device, for ib_device_put(), or NULL.
 */
struct ib_device *ib_device_get_by_netdev(struct net_device *ndev,
					  enum rdma_driver_id driver_id)
{
	struct ib_port_data *data;

	if (!ndev)
		return NULL;

	guard(rcu)();

	hlist_for_each_entry_rcu(data, &bound_ports, ndev_hash_link) {
		struct ib_device *dev = data->ib_dev;

		if (rcu_access_pointer(data->netdev) == ndev &&
		    (driver_id == RDMA_DRIVER_UNKNOWN ||
		     driver_id == dev->ops.driver_id) &&
		    ib_device_try_get(dev))
			return dev;
	}
	return NULL;
}
EXPORT_SYMBOL(ib_device_get_by_netdev);

/**
 * ib_query_netdev_port - find the port that uses a netdev
 * @ibdev: the device
 * @ndev: the netdev
 * @port: returns the first such port
 *
 * Context: Any.
 * Return: 0 or -ENOENT.
 */
int ib_query_netdev_port(struct ib_device *ibdev, struct net_device *ndev, u32 *port)
{
	struct net_device *used;
	u32 i;

	rdma_for_each_port(ibdev, i) {
		used = ib_device_get_netdev(ibdev, i);
		dev_put(used);
		if (used && used == ndev) {
			*port = i;
			return 0;
		}
	}
	return -ENOENT;
}
EXPORT_SYMBOL(ib_query_netdev_port);

/* Passes a netdev's event on, if ib_device_set_netdev() has given it to a port of @dev. */
static void pass_on_event(struct ib_device *dev, struct net_device *ndev, unsigned long event)
{
	u32 port;

	rdma_for_each_port(dev, port) {
		if (rcu_access_pointer(dev->port_data[port].netdev) != ndev)
			continue;
		if (event == NETDEV_CHANGENAME)
			rdma_nl_notify_event(dev, port, RDMA_NETDEV_RENAME_EVENT);
		else
			ibcore_link_state_changed(dev, ndev, event);
	}
}

/* Several devices may share one netdev, as a card's and a software one do. */
static int netdev_event(struct notifier_block *nb, unsigned long event, void *info)
{
	struct ib_device *dev;
	unsigned long index;

	if (event != NETDEV_UP && event != NETDEV_DOWN && event != NETDEV_CHANGE &&
	    event != NETDEV_CHANGENAME)
		return NOTIFY_DONE;

	for (index = 0; (dev = ibcore_device_get_next_any(&index)); index++) {
		if (ib_device_try_get(dev)) {
			pass_on_event(dev, netdev_notifier_info_to_dev(info), event);
			ib_device_put(dev);
		}
		put_device(&dev->dev);
	}
	return NOTIFY_OK;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_event };

int ibcore_netdev_init(void)
{
	return register_netdevice_notifier(&netdev_notifier);
}

void ibcore_netdev_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
}
