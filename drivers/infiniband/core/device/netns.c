// SPDX-License-Identifier: GPL-2.0-only
/*
 * Network namespaces.
 *
 * In exclusive mode, a device belongs to one namespace, and only that namespace may use
 * it. In shared mode, a device belongs to the initial namespace and all may use it.
 * sysfs shows a directory to one namespace only, so in shared mode every other
 * namespace gets a compat device: a second struct device with the same name and the
 * same files.
 */

#include <linux/module.h>
#include <net/netns/generic.h>

#include "device/internal.h"

static bool shared = true;
module_param_named(netns_mode, shared, bool, 0444);
MODULE_PARM_DESC(netns_mode,
		 "Share devices among network namespaces (default: yes)");

/* A namespace's entry in non_init_nets */
struct rdma_pernet {
	struct list_head link;
	struct net *net;
};

/* A device's sysfs directory in one other namespace; linked in its compat_devs */
struct compat_device {
	struct ib_core_device coredev;
	struct list_head link;
};

/* ibcore_names_lock covers these lists, all compat devices, and changes of the mode. */
static LIST_HEAD(non_init_nets);	/* all namespaces but the initial one */
static LIST_HEAD(sysfs_devices);	/* all devices that are in sysfs */

static unsigned int rdma_pernet_id;

bool ibcore_netns_is_shared(void)
{
	return READ_ONCE(shared);
}

/*
 * Changes the mode. That is allowed only while the initial namespace is the only one,
 * so that no device has to move and no compat device has to be added or removed.
 */
int ibcore_netns_set_shared(bool share)
{
	guard(mutex)(&ibcore_names_lock);

	if (share != shared && !list_empty(&non_init_nets))
		return -EBUSY;
	WRITE_ONCE(shared, share);
	return 0;
}

/**
 * rdma_dev_access_netns - tell whether a namespace may use a device
 * @device: the device
 * @net: the namespace
 *
 * The answer holds for as long as the caller is the device's client or has a
 * reference to it.
 *
 * Return: true if it may.
 */
bool rdma_dev_access_netns(const struct ib_device *device,
			   const struct net *net)
{
	return ibcore_netns_is_shared() || net_eq(ibcore_device_net(device), net);
}
EXPORT_SYMBOL(rdma_dev_access_netns);

/**
 * rdma_dev_has_raw_cap - tell whether the calling task may forge a device's packets
 * @dev: the device
 *
 * Return: true if the task has CAP_NET_RAW over the device's network namespace. In shared
 * mode that is the initial one.
 */
bool rdma_dev_has_raw_cap(const struct ib_device *dev)
{
	return ns_capable(ibcore_device_net(dev)->user_ns, CAP_NET_RAW);
}
EXPORT_SYMBOL(rdma_dev_has_raw_cap);

static void release_compat_dev(struct device *device)
{
	kfree(container_of(device, struct compat_device, coredev.dev));
}

static int add_compat_dev(struct ib_device *dev, struct net *net)
{
	struct compat_device *compat;
	int err;

	compat = kzalloc(sizeof(*compat), GFP_KERNEL);
	if (!compat)
		return -ENOMEM;
	ibcore_sysfs_init(&compat->coredev, dev, net, release_compat_dev);
	compat->coredev.dev.parent = dev->dev.parent;

	err = dev_set_name(&compat->coredev.dev, "%s", dev->name);
	if (err)
		goto err_put_device;
	err = ibcore_sysfs_add(&compat->coredev);
	if (err)
		goto err_put_device;
	list_add(&compat->link, &to_core(dev)->compat_devs);
	return 0;

err_put_device:
	put_device(&compat->coredev.dev);
	return err;
}

/* Removes the device's compat device in @net, or all of them if @net is NULL. */
static void remove_compat_devs(struct ibcore_device *core, const struct net *net)
{
	struct compat_device *compat, *next;

	list_for_each_entry_safe(compat, next, &core->compat_devs, link) {
		if (net && !net_eq(read_pnet(&compat->coredev.rdma_net), net))
			continue;
		list_del(&compat->link);
		ibcore_sysfs_del(&compat->coredev);
		put_device(&compat->coredev.dev);
	}
}

/* Adds the device to sysfs, in every namespace that may use it. */
int ibcore_netns_add_device(struct ib_device *dev)
{
	struct rdma_pernet *pernet;
	int err;

	guard(mutex)(&ibcore_names_lock);

	err = ibcore_sysfs_add(&dev->coredev);
	if (err)
		return err;
	list_for_each_entry(pernet, &non_init_nets, link) {
		err = shared ? add_compat_dev(dev, pernet->net) : 0;
		if (err) {
			remove_compat_devs(to_core(dev), NULL);
			ibcore_sysfs_del(&dev->coredev);
			return err;
		}
	}
	list_add_tail(&to_core(dev)->netns_link, &sysfs_devices);
	return 0;
}

void ibcore_netns_del_device(struct ib_device *dev)
{
	guard(mutex)(&ibcore_names_lock);

	list_del(&to_core(dev)->netns_link);
	remove_compat_devs(to_core(dev), NULL);
	ibcore_sysfs_del(&dev->coredev);
	/* rdma_net_exit() no longer finds the device, so forget a namespace that may be freed. */
	write_pnet(&dev->coredev.rdma_net, &init_net);
}

void ibcore_netns_rename(struct ib_device *dev)
{
	struct compat_device *compat;

	lockdep_assert_held(&ibcore_names_lock);

	list_for_each_entry(compat, &to_core(dev)->compat_devs, link)
		if (device_rename(&compat->coredev.dev, dev->name))
			ibdev_warn(dev, "another namespace still sees it as %s\n",
				   dev_name(&compat->coredev.dev));
}

static void remove_net_compat_devs(const struct net *net)
{
	struct ibcore_device *core;

	list_for_each_entry(core, &sysfs_devices, netns_link)
		remove_compat_devs(core, net);
}

static int __net_init rdma_net_init(struct net *net)
{
	struct rdma_pernet *pernet = net_generic(net, rdma_pernet_id);
	struct ibcore_device *core;
	int err;

	if (net_eq(net, &init_net))
		return 0;

	guard(mutex)(&ibcore_names_lock);

	list_for_each_entry(core, &sysfs_devices, netns_link) {
		err = shared ? add_compat_dev(&core->ib, net) : 0;
		if (err) {
			remove_net_compat_devs(net);
			return err;
		}
	}
	pernet->net = net;
	list_add(&pernet->link, &non_init_nets);
	return 0;
}

/* Returns any one device that belongs to @net, for put_device(), or NULL. */
static struct ib_device *get_device_in_net(const struct net *net)
{
	struct ibcore_device *core;

	guard(mutex)(&ibcore_names_lock);

	list_for_each_entry(core, &sysfs_devices, netns_link) {
		if (net_eq(ibcore_device_net(&core->ib), net)) {
			get_device(&core->ib.dev);
			return &core->ib;
		}
	}
	return NULL;
}

static void __net_exit rdma_net_exit(struct net *net)
{
	struct rdma_pernet *pernet = net_generic(net, rdma_pernet_id);
	struct ib_device *dev;

	if (net_eq(net, &init_net))
		return;

	/*
	 * Return the namespace's devices to the initial one. No device can move in
	 * meanwhile, because that needs a reference to the namespace.
	 */
	while ((dev = get_device_in_net(net))) {
		ibcore_device_return(dev, net);
		put_device(&dev->dev);
	}

	guard(mutex)(&ibcore_names_lock);
	remove_net_compat_devs(net);
	list_del(&pernet->link);
}

static struct pernet_operations pernet_ops = {
	.init = rdma_net_init,
	.exit = rdma_net_exit,
	.id = &rdma_pernet_id,
	.size = sizeof(struct rdma_pernet),
};

int ibcore_netns_init(void)
{
	return register_pernet_device(&pernet_ops);
}

void ibcore_netns_exit(void)
{
	unregister_pernet_device(&pernet_ops);
}
