// SPDX-License-Identifier: GPL-2.0-only
/*
 * "rdma monitor": multicasts an event when a device is registered, renamed or unregistered,
 * and when a port gains or loses its netdev, or that is renamed.
 */

#include "device/nldev/internal.h"

static int put_event(struct sk_buff *msg, struct ib_device *dev, u32 port,
		     enum rdma_nl_notify_event_type type)
{
	int err;

	err = nldev_put_device(msg, dev);
	if (err)
		return err;
	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_EVENT_TYPE, type);
	if (err)
		return err;
	if (type == RDMA_REGISTER_EVENT || type == RDMA_UNREGISTER_EVENT ||
	    type == RDMA_RENAME_EVENT)
		return 0;
	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	if (err)
		return err;
	return nldev_put_netdev(msg, dev, port, ibcore_device_net(dev));
}

/* Sends one event. The caller must keep the device from moving to another namespace. */
int rdma_nl_notify_event(struct ib_device *ib, u32 port_num,
			 enum rdma_nl_notify_event_type type)
{
	struct nlmsghdr *nlh;
	struct sk_buff *msg;
	int err;

	msg = nlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!msg)
		return -ENOMEM;
	if (!ibnl_put_msg(msg, &nlh, 0, 0, RDMA_NL_NLDEV,
			  RDMA_NLDEV_CMD_MONITOR, 0) ||
	    put_event(msg, ib, port_num, type)) {
		nlmsg_free(msg);
		return -EMSGSIZE;
	}
	nlmsg_end(msg, nlh);

	err = rdma_nl_multicast(ibcore_device_net(ib), msg,
				RDMA_NL_GROUP_NOTIFY, GFP_KERNEL);
	return err == -ESRCH ? 0 : err;
}
