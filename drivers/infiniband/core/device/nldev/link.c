// SPDX-License-Identifier: GPL-2.0-only
/*
 * "rdma link add" and "rdma link delete", which create and remove a software device on
 * a netdev. A driver such as softhca or rxe registers a link type to take part.
 */

#include <linux/kmod.h>

#include "device/nldev/internal.h"

/* Covers the list. It is held for reading around newlink(), so that the module stays. */
static DECLARE_RWSEM(link_types_rwsem);
static LIST_HEAD(link_types);

static const struct rdma_link_ops *find_link_type(const char *type)
{
	const struct rdma_link_ops *ops;

	list_for_each_entry(ops, &link_types, list)
		if (!strcmp(ops->type, type))
			return ops;
	return NULL;
}

/**
 * rdma_link_register - offer a type of device to "rdma link add"
 * @ops: its newlink() is called without rtnl, and maybe in several threads
 */
void rdma_link_register(struct rdma_link_ops *ops)
{
	guard(rwsem_write)(&link_types_rwsem);

	INIT_LIST_HEAD(&ops->list);
	if (!WARN(find_link_type(ops->type), "link type %s exists\n", ops->type))
		list_add(&ops->list, &link_types);
}
EXPORT_SYMBOL(rdma_link_register);

/**
 * rdma_link_unregister - withdraw a type of device
 * @ops: its newlink() is not running once this has returned
 */
void rdma_link_unregister(struct rdma_link_ops *ops)
{
	guard(rwsem_write)(&link_types_rwsem);
	list_del(&ops->list);
}
EXPORT_SYMBOL(rdma_link_unregister);

static bool link_type_exists(const char *type)
{
	guard(rwsem_read)(&link_types_rwsem);
	return find_link_type(type);
}

int nldev_new_link(struct nldev_request *req)
{
	struct nlattr *name = req->attrs[RDMA_NLDEV_ATTR_DEV_NAME];
	struct nlattr *type = req->attrs[RDMA_NLDEV_ATTR_LINK_TYPE];
	struct nlattr *ndev_name = req->attrs[RDMA_NLDEV_ATTR_NDEV_NAME];
	const struct rdma_link_ops *ops;
	struct net_device *ndev;
	int err;

	/* Refuse a device index too: holding that device meanwhile could block its removal. */
	if (!name || !type || !ndev_name || req->dev)
		return nldev_error(req, -EINVAL,
				   "Give a name, a type and a netdev");
	if (!ibcore_name_valid(nla_data(name)))
		return nldev_error(req, -EINVAL, "Invalid device name");
	if (!link_type_exists(nla_data(type)))
		request_module("rdma-link-%s", (char *)nla_data(type));

	guard(rwsem_read)(&link_types_rwsem);

	ops = find_link_type(nla_data(type));
	if (!ops)
		return nldev_error(req, -ENOENT, "Unknown link type");
	ndev = dev_get_by_name(req->net, nla_data(ndev_name));
	if (!ndev)
		return nldev_error(req, -ENODEV, "No such netdev");
	err = ops->newlink(nla_data(name), ndev);
	dev_put(ndev);
	return err;
}

/* rdma_rxe closes its sockets here, and must not do so twice if two requests race. */
static int driver_del_link(struct ib_device *dev)
{
	static DEFINE_MUTEX(lock);
	int err;

	if (!dev->link_ops || !OPTIONAL_FIELD(dev->link_ops, dellink))
		return 0;

	guard(mutex)(&lock);
	if (to_core(dev)->link_deleted)
		return 0;
	err = OPTIONAL_FIELD(dev->link_ops, dellink)(dev);
	to_core(dev)->link_deleted = !err;
	return err;
}

int nldev_del_link(struct nldev_request *req)
{
	struct ib_device *dev = req->dev;
	int err;

	if (!(dev->attrs.kernel_cap_flags & IBK_ALLOW_USER_UNREG))
		return nldev_error(req, -EINVAL,
				   "The device was not made by \"rdma link add\"");
	err = driver_del_link(dev);
	if (err)
		return err;
	req->dev = NULL;	/* the next call drops the request's reference */
	ib_unregister_device_and_put(dev);
	return 0;
}
