// SPDX-License-Identifier: GPL-2.0-only
/*
 * Queries and changes of a device or a port that go straight to the driver, and so may
 * sleep. cache.c has the queries that work in any context.
 */

#include <linux/inetdevice.h>
#include <rdma/ib_mad.h>

#include "device/internal.h"

/**
 * rdma_node_get_transport - tell which transport a type of node uses
 * @node_type: an enum rdma_node_type
 *
 * Return: the transport. For RoCE that is RDMA_TRANSPORT_IB.
 */
__attribute_const__ enum rdma_transport_type
rdma_node_get_transport(unsigned int node_type)
{
	switch (node_type) {
	case RDMA_NODE_RNIC:
		return RDMA_TRANSPORT_IWARP;
	case RDMA_NODE_USNIC:
		return RDMA_TRANSPORT_USNIC;
	case RDMA_NODE_USNIC_UDP:
		return RDMA_TRANSPORT_USNIC_UDP;
	case RDMA_NODE_UNSPECIFIED:
		return RDMA_TRANSPORT_UNSPECIFIED;
	default:
		return RDMA_TRANSPORT_IB;
	}
}
EXPORT_SYMBOL(rdma_node_get_transport);

/**
 * rdma_port_get_link_layer - tell whether a port is InfiniBand or Ethernet
 * @device: the device
 * @port_num: the port
 *
 * Return: the driver's answer, or else the link layer that the type of node implies.
 */
enum rdma_link_layer rdma_port_get_link_layer(struct ib_device *device,
					      u32 port_num)
{
	if (device->ops.get_link_layer)
		return device->ops.get_link_layer(device, port_num);
	if (rdma_node_get_transport(device->node_type) == RDMA_TRANSPORT_IB)
		return IB_LINK_LAYER_INFINIBAND;
	return IB_LINK_LAYER_ETHERNET;
}
EXPORT_SYMBOL(rdma_port_get_link_layer);

/**
 * ib_port_immutable_read - get the attributes of a port that never change
 * @dev: a registered device
 * @port: a valid port
 *
 * Return: what the driver's get_port_immutable gave at registration.
 */
const struct ib_port_immutable *ib_port_immutable_read(struct ib_device *dev,
						       unsigned int port)
{
	WARN_ON(!rdma_is_port_valid(dev, port));
	return &dev->port_data[port].immutable;
}
EXPORT_SYMBOL(ib_port_immutable_read);

/**
 * ib_get_device_fw_str - get a device's firmware version
 * @device: the device
 * @str: returns the version, or "" if the driver has none; IB_FW_VERSION_NAME_MAX bytes
 */
void ib_get_device_fw_str(struct ib_device *device, char *str)
{
	str[0] = '\0';
	if (device->ops.get_dev_fw_str)
		device->ops.get_dev_fw_str(device, str);
}
EXPORT_SYMBOL(ib_get_device_fw_str);

static bool has_ipv4_address(struct net_device *ndev)
{
	struct in_device *in_dev;

	guard(rcu)();
	in_dev = __in_dev_get_rcu(ndev);
	return in_dev && rcu_access_pointer(in_dev->ifa_list);
}

/* Derives an iWARP port's state and MTU from its netdev. The driver may override them. */
static int query_iwarp_netdev(struct ib_device *dev, u32 port,
			      struct ib_port_attr *attr)
{
	struct net_device *ndev = ib_device_get_netdev(dev, port);

	if (!ndev)
		return -ENODEV;

	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = ib_mtu_int_to_enum(READ_ONCE(ndev->mtu));
	if (!netif_carrier_ok(ndev)) {
		attr->state = IB_PORT_DOWN;
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;
	} else if (!has_ipv4_address(ndev)) {
		attr->state = IB_PORT_INIT;
		attr->phys_state =
			IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING;
	} else {
		attr->state = IB_PORT_ACTIVE;
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	}
	dev_put(ndev);
	return 0;
}

/**
 * ib_query_port - ask the driver for a port's attributes
 * @device: the device
 * @port_num: the port
 * @port_attr: returns the attributes
 *
 * Context: Process. Drivers of Ethernet ports wait for rtnl.
 * Return: 0, -EINVAL for a bad port, or the driver's error.
 */
int ib_query_port(struct ib_device *device, u32 port_num,
		  struct ib_port_attr *port_attr)
{
	int err;

	if (!rdma_is_port_valid(device, port_num))
		return -EINVAL;
	memset(port_attr, 0, sizeof(*port_attr));

	if (device->port_data && rdma_protocol_iwarp(device, port_num)) {
		err = query_iwarp_netdev(device, port_num, port_attr);
		if (err)
			return err;
	}
	err = device->ops.query_port(device, port_num, port_attr);
	if (err)
		return err;

	/* A driver may call this before registration, when there is no cache yet. */
	if (!device->port_data)
		return 0;
	if (!port_attr->subnet_prefix)
		port_attr->subnet_prefix = ibcore_subnet_prefix(device,
								port_num);
	ibcore_sm_watch_port(device, port_num, port_attr->state);
	return 0;
}
EXPORT_SYMBOL(ib_query_port);

/**
 * ib_query_pkey - ask the driver for an entry of a port's P_Key table
 * @device: the device
 * @port_num: the port
 * @index: the entry
 * @pkey: returns the P_Key
 *
 * Context: Process.
 * Return: 0, -EINVAL for a bad port, -EOPNOTSUPP, or the driver's error.
 */
int ib_query_pkey(struct ib_device *device, u32 port_num, u16 index, u16 *pkey)
{
	if (!rdma_is_port_valid(device, port_num))
		return -EINVAL;
	if (!device->ops.query_pkey)
		return -EOPNOTSUPP;
	return device->ops.query_pkey(device, port_num, index, pkey);
}
EXPORT_SYMBOL(ib_query_pkey);

/**
 * ib_find_gid - find a GID in the driver's own tables of its InfiniBand ports
 * @device: the device
 * @gid: the GID
 * @port_num: returns the port
 * @index: returns the index, unless it is NULL
 *
 * Context: Process.
 * Return: 0 or -ENOENT.
 */
int ib_find_gid(struct ib_device *device, union ib_gid *gid, u32 *port_num,
		u16 *index)
{
	union ib_gid entry;
	u32 port;
	int i;

	rdma_for_each_port(device, port) {
		int len = device->port_data[port].immutable.gid_tbl_len;

		if (!rdma_protocol_ib(device, port) || !device->ops.query_gid)
			continue;
		for (i = 0; i < len; i++) {
			if (device->ops.query_gid(device, port, i, &entry) ||
			    memcmp(&entry, gid, sizeof(entry)))
				continue;
			*port_num = port;
			if (index)
				*index = i;
			return 0;
		}
	}
	return -ENOENT;
}
EXPORT_SYMBOL(ib_find_gid);

/**
 * ib_modify_device - change a device's node description or system image GUID
 * @device: the device
 * @device_modify_mask: IB_DEVICE_MODIFY_* flags that say what to change
 * @device_modify: the new values
 *
 * Context: Process.
 * Return: 0, -EOPNOTSUPP, or the driver's error.
 */
int ib_modify_device(struct ib_device *device, int device_modify_mask,
		     struct ib_device_modify *device_modify)
{
	if (!device->ops.modify_device)
		return -EOPNOTSUPP;
	return device->ops.modify_device(device, device_modify_mask,
					 device_modify);
}
EXPORT_SYMBOL(ib_modify_device);

/**
 * ib_modify_port - change a port's capability bits or other attributes
 * @device: the device
 * @port_num: the port
 * @port_modify_mask: enum ib_port_modify_flags, for changes other than capability bits
 * @port_modify: the capability bits to set and to clear, and the other new values
 *
 * Context: Process.
 * Return: 0, -EINVAL for a bad port, -EOPNOTSUPP, or the driver's error.
 */
int ib_modify_port(struct ib_device *device, u32 port_num, int port_modify_mask,
		   struct ib_port_modify *port_modify)
{
	u32 caps = port_modify->set_port_cap_mask |
		   port_modify->clr_port_cap_mask;

	if (!rdma_is_port_valid(device, port_num))
		return -EINVAL;
	if (device->ops.modify_port)
		return device->ops.modify_port(device, port_num,
					       port_modify_mask, port_modify);

	/*
	 * The CM sets IB_PORT_CM_SUP on each port that it serves. RoCE has no subnet
	 * manager to read that bit, so a driver need not store it.
	 */
	if (rdma_protocol_roce(device, port_num) && !port_modify_mask &&
	    !(caps & ~IB_PORT_CM_SUP))
		return 0;
	return -EOPNOTSUPP;
}
EXPORT_SYMBOL(ib_modify_port);

/* Each rate is one lane's, in units of 100 Mb/s. Callers expect the space in a name. */
static const struct {
	u16 speed;
	struct ib_port_speed_info lane;
} lane_speeds[] = {
	{ IB_SPEED_SDR, { " SDR", 25 } },
	{ IB_SPEED_DDR, { " DDR", 50 } },
	{ IB_SPEED_QDR, { " QDR", 100 } },
	{ IB_SPEED_FDR10, { " FDR10", 100 } },
	{ IB_SPEED_FDR, { " FDR", 140 } },
	{ IB_SPEED_EDR, { " EDR", 250 } },
	{ IB_SPEED_HDR, { " HDR", 500 } },
	{ IB_SPEED_NDR, { " NDR", 1000 } },
	{ IB_SPEED_XDR, { " XDR", 2000 } },
};

/* A speed that we don't know, as of a port that is down, counts as SDR. */
int ib_port_attr_to_speed_info(struct ib_port_attr *attr, struct ib_port_speed_info *info)
{
	int lanes = ib_width_enum_to_int(attr->active_width);

	if (lanes < 0)
		return -EINVAL;
	*info = lane_speeds[0].lane;
	for (unsigned int i = 0; i < ARRAY_SIZE(lane_speeds); i++)
		if (lane_speeds[i].speed == attr->active_speed)
			*info = lane_speeds[i].lane;
	info->rate *= lanes;
	return 0;
}
EXPORT_SYMBOL(ib_port_attr_to_speed_info);
