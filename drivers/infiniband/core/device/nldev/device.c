// SPDX-License-Identifier: GPL-2.0-only
/*
 * The commands about devices and ports: "rdma dev" and "rdma link show", and the query
 * by which libibverbs and libibumad find a device's char devices.
 */

#include "device/nldev/internal.h"

static const char *protocol_name(struct ib_device *dev)
{
	u32 port = rdma_start_port(dev);

	if (rdma_cap_opa_mad(dev, port))
		return "opa";
	if (rdma_protocol_ib(dev, port))
		return "ib";
	if (rdma_protocol_iwarp(dev, port))
		return "iw";
	if (rdma_protocol_roce(dev, port))
		return "roce";
	if (rdma_protocol_usnic(dev, port))
		return "usnic";
	return NULL;
}

static int put_optional_string(struct sk_buff *msg, int type, const char *text)
{
	return text && *text ? nla_put_string(msg, type, text) : 0;
}

/* The parent needs no reference of its own, since it outlives its sub-devices. */
static int put_parent_device(struct sk_buff *msg, struct ib_device *dev)
{
	struct ib_device *parent = READ_ONCE(dev->parent);
	char name[IB_DEVICE_NAME_MAX];
	int err;

	if (!parent)
		return 0;
	ibcore_device_copy_name(parent, name);
	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_DEV_TYPE, dev->type);
	if (err)
		return err;
	return nla_put_string(msg, RDMA_NLDEV_ATTR_PARENT_NAME, name);
}

int nldev_get_device(struct nldev_request *req)
{
	char firmware[IB_FW_VERSION_NAME_MAX + 1] = {};
	struct sk_buff *msg = req->reply;
	struct ib_device *dev = req->dev;
	int err;

	ib_get_device_fw_str(dev, firmware);

	err = nldev_put_device(msg, dev);
	if (err)
		return err;
	/* For a device, this attribute is the number of its last port. */
	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, rdma_end_port(dev));
	if (err)
		return err;
	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_CAP_FLAGS, dev->attrs.device_cap_flags);
	if (err)
		return err;
	err = put_optional_string(msg, RDMA_NLDEV_ATTR_FW_VERSION, firmware);
	if (err)
		return err;
	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_NODE_GUID, be64_to_cpu(dev->node_guid));
	if (err)
		return err;
	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID,
			    be64_to_cpu(dev->attrs.sys_image_guid));
	if (err)
		return err;
	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, dev->node_type);
	if (err)
		return err;
	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_DEV_DIM, dev->use_cq_dim);
	if (err)
		return err;
	err = put_parent_device(msg, dev);
	if (err)
		return err;
	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_NAME_ASSIGN_TYPE, dev->name_assign_type);
	if (err)
		return err;
	return put_optional_string(msg, RDMA_NLDEV_ATTR_DEV_PROTOCOL, protocol_name(dev));
}

static int rename_device(struct nldev_request *req, const char *name)
{
	struct ib_device *dev = nldev_downgrade_dev_ref(req);
	int err;

	err = ibcore_device_rename(dev, name);
	put_device(&dev->dev);
	return err;
}

static int move_device_to(struct nldev_request *req, struct net *to, const char *name)
{
	struct ib_device *dev;
	int err;

	if (net_eq(to, ibcore_device_net(req->dev)))
		return name ? rename_device(req, name) : 0;
	if (ibcore_netns_is_shared())
		return nldev_error(req, -EOPNOTSUPP,
				   "Devices are shared among namespaces");

	dev = nldev_downgrade_dev_ref(req);
	err = ibcore_device_move(dev, req->net, to, name);
	put_device(&dev->dev);
	if (err == -EEXIST)
		return nldev_error(req, err, "Another device has that name");
	return err;
}

static int move_device(struct nldev_request *req, int netns_fd, const struct nlattr *name)
{
	struct net *to = get_net_ns_by_fd(netns_fd);
	int err;

	if (IS_ERR(to))
		return PTR_ERR(to);
	err = move_device_to(req, to, name ? nla_data(name) : NULL);
	put_net(to);
	return err;
}

int nldev_set_device(struct nldev_request *req)
{
	struct nlattr *name = req->attrs[RDMA_NLDEV_ATTR_DEV_NAME];
	struct nlattr *netns = req->attrs[RDMA_NLDEV_NET_NS_FD];
	/* Dynamic interrupt moderation (DIM) of the CQs, or "adaptive-moderation" */
	struct nlattr *dim = req->attrs[RDMA_NLDEV_ATTR_DEV_DIM];

	if ((name || netns) == !!dim)
		return nldev_error(req, -EINVAL, "Set the name and namespace, or else moderation");
	if (netns)
		return move_device(req, nla_get_u32(netns), name);
	if (name)
		return rename_device(req, nla_data(name));
	if (nla_get_u8(dim) && !req->dev->ops.modify_cq)
		return nldev_error(req, -EOPNOTSUPP,
				   "The device's CQs have no adaptive moderation");
	req->dev->use_cq_dim = nla_get_u8(dim);
	return 0;
}

/* Writes the port's netdev, if it has one in @net. */
int nldev_put_netdev(struct sk_buff *msg, struct ib_device *dev, u32 port,
		     const struct net *net)
{
	struct net_device *ndev = ib_device_get_netdev(dev, port);
	char name[IFNAMSIZ];
	int err = 0;

	if (ndev && net_eq(dev_net(ndev), net)) {
		strscpy(name, ndev->name);
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_NDEV_INDEX, ndev->ifindex);
		if (!err)
			err = nla_put_string(msg, RDMA_NLDEV_ATTR_NDEV_NAME, name);
	}
	dev_put(ndev);
	return err;
}

static int put_ib_port(struct sk_buff *msg, const struct ib_port_attr *attr)
{
	u64 caps = (u64)attr->port_cap_flags2 << 32 | attr->port_cap_flags;
	int err;

	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_CAP_FLAGS, caps);
	if (err)
		return err;
	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_SUBNET_PREFIX, attr->subnet_prefix);
	if (err)
		return err;
	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_LID, attr->lid);
	if (err)
		return err;
	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_SM_LID, attr->sm_lid);
	if (err)
		return err;
	return nla_put_u8(msg, RDMA_NLDEV_ATTR_LMC, attr->lmc);
}

int nldev_get_port(struct nldev_request *req)
{
	struct sk_buff *msg = req->reply;
	struct ib_device *dev = req->dev;
	struct ib_port_attr attr;
	int err;

	err = ib_query_port(dev, req->port, &attr);
	if (err)
		return err;
	err = nldev_put_device(msg, dev);
	if (err)
		return err;
	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, req->port);
	if (err)
		return err;
	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_PORT_STATE, attr.state);
	if (err)
		return err;
	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_PORT_PHYS_STATE, attr.phys_state);
	if (err)
		return err;
	err = nldev_put_netdev(msg, dev, req->port, req->net);
	if (err)
		return err;
	if (rdma_protocol_ib(dev, req->port))
		return put_ib_port(msg, &attr);
	return 0;
}

int nldev_new_subdevice(struct nldev_request *req)
{
	struct nlattr *name = req->attrs[RDMA_NLDEV_ATTR_DEV_NAME];
	struct nlattr *type = req->attrs[RDMA_NLDEV_ATTR_DEV_TYPE];

	if (!name || !type)
		return nldev_error(req, -EINVAL, "Give a name and a type");
	return ib_add_sub_device(req->dev, nla_get_u8(type), nla_data(name));
}

int nldev_del_subdevice(struct nldev_request *req)
{
	struct ib_device *dev = req->dev;

	req->dev = NULL;	/* the next call drops the request's reference */
	return ib_del_sub_device_and_put(dev);
}

static int put_chardev(struct sk_buff *msg, const struct ib_client_nl_info *info)
{
	int err;

	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_CHARDEV, huge_encode_dev(info->cdev->devt));
	if (err)
		return err;
	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_CHARDEV_ABI, info->abi);
	if (err)
		return err;
	return nla_put_string(msg, RDMA_NLDEV_ATTR_CHARDEV_NAME, dev_name(info->cdev));
}

int nldev_get_chardev(struct nldev_request *req)
{
	struct nlattr *type = req->attrs[RDMA_NLDEV_ATTR_CHARDEV_TYPE];
	bool has_port = req->attrs[RDMA_NLDEV_ATTR_PORT_INDEX];
	struct sk_buff *msg = req->reply;
	struct ib_client_nl_info info = {
		.nl_msg = msg,
		.port = has_port ? req->port : U32_MAX,
	};
	int err;

	if (!type || (has_port && !req->dev))
		return -EINVAL;
	err = ibcore_client_get_chardev(req->dev, nla_data(type), &info);
	if (err)
		return err;

	err = put_chardev(msg, &info);
	put_device(info.cdev);
	return err;
}
