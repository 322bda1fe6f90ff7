// SPDX-License-Identifier: GPL-2.0-only
/*
 * RoCE devices: creating one for "rdma link add", answering queries about its port, and
 * following the state, MTU and removal of its netdev.
 */
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <net/addrconf.h>
#include <rdma/ib_mad.h>
#include <rdma/rdma_netlink.h>

#include "roce/internal.h"

#define GID_TABLE_LEN	256

static DEFINE_HASHTABLE(roce_ports, 6);
static const u16 default_pkey = IB_DEFAULT_PKEY_FULL;

struct softhca_roce *softhca_roce_by_netdev(const struct net_device *ndev)
{
	struct softhca_roce *roce;

	hash_for_each_possible_rcu(roce_ports, roce, node, (unsigned long)ndev,
				   lockdep_rtnl_is_held())
		if (roce->ndev == ndev)
			return roce;
	return NULL;
}

/* The port that is on @ndev, or on a netdev that it is stacked on, as a VLAN is */
struct softhca_roce *softhca_roce_by_upper_dev(struct net_device *ndev)
{
	struct softhca_roce *roce = softhca_roce_by_netdev(ndev);
	int bucket;

	if (!roce && is_vlan_dev(ndev))
		roce = softhca_roce_by_netdev(vlan_dev_real_dev(ndev));
	if (roce)
		return roce;
	hash_for_each_rcu(roce_ports, bucket, roce, node)
		if (netdev_has_upper_dev_all_rcu(roce->ndev, ndev))
			return roce;
	return NULL;
}

static int roce_query_port(struct ib_device *ibdev, u32 num, struct ib_port_attr *attr)
{
	struct softhca_port *port = softhca_port(ibdev, num);
	struct softhca_roce *roce = port->priv;
	bool up = softhca_netdev_up(roce->ndev);
	int err;

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	if (up)
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	else if (netif_running(roce->ndev))
		attr->phys_state = IB_PORT_PHYS_STATE_POLLING;
	else
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = READ_ONCE(port->mtu);
	attr->phys_mtu = READ_ONCE(roce->ndev->mtu);
	attr->gid_tbl_len = GID_TABLE_LEN;
	attr->pkey_tbl_len = 1;
	attr->ip_gids = true;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_msg_sz = SOFTHCA_MAX_MSG_SIZE;
	attr->max_vl_num = 1;
	attr->bad_pkey_cntr = softhca_counter_read(port, SOFTHCA_RX_BAD_PKEY);
	attr->qkey_viol_cntr = softhca_counter_read(port, SOFTHCA_RX_BAD_QKEY);

	err = ib_get_eth_speed(ibdev, num, &attr->active_speed, &attr->active_width);
	if (err) {
		/* A netdev that is being removed has no speed to tell. */
		attr->active_speed = IB_SPEED_SDR;
		attr->active_width = IB_WIDTH_1X;
	}
	return 0;
}

static int roce_port_immutable(struct ib_device *ibdev, u32 num,
			       struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->gid_tbl_len = GID_TABLE_LEN;
	immutable->pkey_tbl_len = 1;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int roce_query_pkey(struct ib_device *ibdev, u32 num, u16 index, u16 *pkey)
{
	if (index)
		return -EINVAL;
	*pkey = default_pkey;
	return 0;
}

static enum rdma_link_layer roce_link_layer(struct ib_device *ibdev, u32 num)
{
	return IB_LINK_LAYER_ETHERNET;
}

static int roce_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *attr)
{
	if (mask & ~IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	if (mask)
		memcpy(ibdev->node_desc, attr->node_desc, sizeof(ibdev->node_desc));
	return 0;
}

static void update_mtu(struct softhca_roce *roce)
{
	WRITE_ONCE(roce->port->mtu, ib_mtu_int_to_enum(roce->ndev->mtu - SOFTHCA_ROCE_OVERHEAD));
}

/*
 * Raises the port's event, if the state of its netdev has changed. Runs under the RTNL. A core
 * that would raise such events itself leaves that to this operation.
 */
static void report_port_event(struct ib_device *ibdev, struct net_device *ndev,
			      unsigned long netdev_event)
{
	struct softhca_roce *roce = softhca_port(ibdev, 1)->priv;
	bool active = softhca_netdev_up(ndev);
	struct ib_event event = {
		.device = ibdev,
		.element.port_num = 1,
		.event = active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	if (active == roce->active || !ib_device_try_get(event.device))
		return;
	roce->active = active;
	if (!active)
		WRITE_ONCE(roce->link_downs, roce->link_downs + 1);
	ib_dispatch_event(&event);
	ib_device_put(event.device);
}

/* Programs look for an HCA's netdev in device/net/, as if it were on a card. */
static int update_sysfs_link(struct softhca_roce *roce)
{
	if (roce->link_name[0])
		sysfs_remove_link(roce->net_dir, roce->link_name);
	strscpy(roce->link_name, roce->ndev->name);
	return sysfs_create_link(roce->net_dir, &roce->ndev->dev.kobj, roce->link_name);
}

/*
 * Has the core remove the device. If it is not registered, it is either being removed
 * already, or still being made, and then roce_newlink() notices that the netdev has gone.
 */
static void queue_unregister(struct ib_device *ibdev)
{
	if (!ib_device_try_get(ibdev))
		return;
	ib_unregister_device_queued(ibdev);
	ib_device_put(ibdev);
}

/* Any netdev may be stacked on a port's netdev, or may just have left it, so check all ports. */
static void sync_namespaces(const struct net_device *leaving)
{
	struct softhca_roce *roce;
	int bucket;

	hash_for_each(roce_ports, bucket, roce, node) {
		int err = softhca_roce_sync_namespaces(roce, leaving);

		if (err)
			queue_unregister(&roce->port->dev->ibdev);
	}
}

static int netdev_event(struct notifier_block *nb, unsigned long event, void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct softhca_roce *roce = softhca_roce_by_netdev(ndev);
	int err;

	if (event == NETDEV_UNREGISTER)
		sync_namespaces(ndev);
	else if (event == NETDEV_REGISTER || event == NETDEV_CHANGEUPPER)
		sync_namespaces(NULL);
	if (!roce)
		return NOTIFY_DONE;

	switch (event) {
	case NETDEV_UNREGISTER:
		/* If it is still registered, it is moving to another namespace. */
		if (ndev->reg_state != NETREG_REGISTERED)
			queue_unregister(&roce->port->dev->ibdev);
		break;
	case NETDEV_REGISTER:
	case NETDEV_CHANGENAME:
		err = update_sysfs_link(roce);
		if (err)
			netdev_warn(ndev, "its HCA's device/net/ in sysfs cannot list it\n");
		break;
	case NETDEV_CHANGEMTU:
		update_mtu(roce);
		break;
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
		report_port_event(&roce->port->dev->ibdev, ndev, event);
		break;
	}
	return NOTIFY_OK;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_event };

/*
 * The core calls this just before it frees the device, whoever removed the device. That
 * includes a device whose creation failed part of the way.
 */
static void roce_dealloc(struct ib_device *ibdev)
{
	struct softhca_device *dev = to_softhca(ibdev);
	struct softhca_roce *roce = dev->ports[0].priv;

	if (!roce) {
		softhca_device_cleanup(dev);
		return;
	}
	rtnl_lock();
	hash_del_rcu(&roce->node);
	softhca_roce_leave_namespaces(roce);
	rtnl_unlock();

	softhca_roce_txqs_destroy(roce);
	kobject_put(roce->net_dir);
	softhca_device_cleanup(dev);
	netdev_put(roce->ndev, &roce->tracker);
	kfree(roce);
}

static const struct ib_device_ops roce_verbs = {
	.query_port = roce_query_port,
	.get_port_immutable = roce_port_immutable,
	.query_pkey = roce_query_pkey,
	.get_link_layer = roce_link_layer,
	.modify_device = roce_modify_device,
	.process_mad = softhca_roce_process_mad,
	.dealloc_driver = roce_dealloc,
	OPTIONAL_INIT(report_port_event, report_port_event)
};

static const struct softhca_link_ops roce_link = {
	.verbs = &roce_verbs,
	.xmit = softhca_roce_xmit,
	.max_burst = softhca_roce_max_burst,
	.route = softhca_roce_route,
	.datagram_route = softhca_roce_route,
	.join = softhca_roce_join,
	.leave = softhca_roce_leave,
	.release = softhca_roce_release_path,
};

static int attach_netdev(struct softhca_roce *roce)
{
	int err;

	ASSERT_RTNL();
	if (roce->ndev->reg_state != NETREG_REGISTERED)
		return -ENODEV;
	if (softhca_roce_by_netdev(roce->ndev))
		return -EEXIST;
	err = update_sysfs_link(roce);
	if (err)
		return err;
	err = softhca_roce_sync_namespaces(roce, NULL);
	if (err) {
		softhca_roce_leave_namespaces(roce);
		return err;
	}
	update_mtu(roce);
	roce->active = softhca_netdev_up(roce->ndev);
	hash_add_rcu(roce_ports, &roce->node, (unsigned long)roce->ndev);
	return 0;
}

static int init_port(struct softhca_device *dev, struct net_device *ndev)
{
	struct softhca_roce *roce = kzalloc(sizeof(*roce), GFP_KERNEL);
	int err;

	if (!roce)
		return -ENOMEM;
	roce->port = &dev->ports[0];
	roce->port->priv = roce;
	roce->port->pkeys = &default_pkey;
	roce->port->num_pkeys = 1;
	roce->ndev = ndev;
	INIT_LIST_HEAD(&roce->namespaces);
	netdev_hold(ndev, &roce->tracker, GFP_KERNEL);
	err = softhca_roce_txqs_init(roce);
	if (err)
		return err;
	roce->net_dir = kobject_create_and_add("net", &dev->parent->kobj);
	if (!roce->net_dir)
		return -ENOMEM;

	rtnl_lock();
	err = attach_netdev(roce);
	rtnl_unlock();
	if (err)
		return err;
	return ib_device_set_netdev(&dev->ibdev, ndev, 1);
}

static int roce_newlink(const char *name, struct net_device *ndev)
{
	struct softhca_device *dev;
	struct ib_device *ibdev;
	int err;

	if ((ndev->type != ARPHRD_ETHER && ndev->type != ARPHRD_LOOPBACK) || is_vlan_dev(ndev)) {
		netdev_err(ndev, "softhca needs an Ethernet netdev, and serves VLANs from their real one\n");
		return -EINVAL;
	}
	dev = softhca_device_alloc(&roce_link, 1);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	ibdev = &dev->ibdev;
	addrconf_addr_eui48((u8 *)&ibdev->node_guid, ndev->dev_addr);
	strscpy(ibdev->node_desc, "softhca");
	ibdev->attrs.kernel_cap_flags |= IBK_ALLOW_USER_UNREG;

	/* Once the device is registered, anyone may remove it, so hold a reference. */
	get_device(&ibdev->dev);
	err = init_port(dev, ndev);
	if (err)
		goto err_dealloc_device;
	err = softhca_device_register(dev, name);
	if (err)
		goto err_dealloc_device;

	/* Catch up with what the netdev did before events could be raised. */
	rtnl_lock();
	if (ndev->reg_state != NETREG_REGISTERED)
		queue_unregister(ibdev);
	else if (softhca_roce_by_netdev(ndev))
		report_port_event(&softhca_roce_by_netdev(ndev)->port->dev->ibdev, ndev,
				  NETDEV_CHANGE);
	rtnl_unlock();
	put_device(&ibdev->dev);
	return 0;

err_dealloc_device:
	ib_dealloc_device(ibdev);
	put_device(&ibdev->dev);
	return err;
}

static struct rdma_link_ops roce_link_type = {
	.type = "softhca",
	.newlink = roce_newlink,
};

/**
 * softhca_roce_init() - Offer the link type "softhca" to "rdma link add"
 *
 * Return: 0 or a negative errno.
 */
int softhca_roce_init(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (!err)
		rdma_link_register(&roce_link_type);
	return err;
}

/**
 * softhca_roce_exit() - Withdraw the link type, and remove all RoCE devices
 *
 * This removes every device with softhca's driver ID, so the fabric must have removed its
 * own already.
 */
void softhca_roce_exit(void)
{
	rdma_link_unregister(&roce_link_type);
	/* If rdma_rxe is loaded, the devices with this driver ID are its own, and must stay. */
	if (softhca_driver_id_try_get()) {
		ib_unregister_driver(RDMA_DRIVER_RXE);
		softhca_driver_id_put();
	}
	unregister_netdevice_notifier(&netdev_notifier);
}
