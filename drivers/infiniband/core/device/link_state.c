// SPDX-License-Identifier: GPL-2.0-only
/*
 * The events of an Ethernet port whose link goes up or down. The core derives them from the
 * port's netdev, so most drivers raise none.
 */

#include "device/internal.h"

/**
 * ib_dispatch_port_state_event - report a port's state, if it has changed since the last report
 * @ibdev: the device
 * @ndev: the port's netdev, whose state the port has
 *
 * Context: Any.
 */
void ib_dispatch_port_state_event(struct ib_device *ibdev, struct net_device *ndev)
{
	enum ib_port_state state = ib_get_curr_port_state(ndev);
	struct ib_event event = {
		.device = ibdev,
		.event = state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};
	enum ib_port_state last = state;
	u32 port;
	int err;

	err = ib_query_netdev_port(ibdev, ndev, &port);
	if (err)
		return;
	/* hns writes the field too, under this lock. */
	scoped_guard(write_lock_irqsave, &ibdev->cache_lock)
		swap(last, ibdev->port_data[port].cache.last_port_state);
	if (last == state)
		return;
	event.element.port_num = port;
	ib_dispatch_event(&event);
}
EXPORT_SYMBOL(ib_dispatch_port_state_event);

/* Runs under rtnl, for NETDEV_UP, NETDEV_DOWN or NETDEV_CHANGE of a netdev of @dev. */
void ibcore_link_state_changed(struct ib_device *dev, struct net_device *ndev, unsigned long event)
{
	/* A port on a bond does not follow any one netdev, so its driver reports for it. */
	if (netif_is_lag_master(ndev) || netif_is_lag_port(ndev))
		return;
	if (dev->ops.report_port_event)
		dev->ops.report_port_event(dev, ndev, event);
	else
		ib_dispatch_port_state_event(dev, ndev);
}
