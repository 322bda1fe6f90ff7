// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives each RDMA device a char device, /dev/infiniband/uverbsN, and an entry in
 * /sys/class/infiniband_verbs. file.c has the operations of the char device.
 */

#include <net/netlink.h>

#include "uverbs/internal.h"
#include "uverbs/uverbs.h"

/* The first devices have the numbers that the kernel's devices.txt assigns. */
#define UVERBS_FIXED_BASE	MKDEV(231, 192)
#define UVERBS_FIXED_DEVICES	32
#define UVERBS_MAX_DEVICES	8192
#define UVERBS_DYNAMIC_DEVICES	(UVERBS_MAX_DEVICES - UVERBS_FIXED_DEVICES)

static dev_t uverbs_dynamic_base;
/*
 * The devices by the N of uverbsN. A device is here from before it can be opened until
 * its last file has been shut down.
 */
static DEFINE_XARRAY_ALLOC(uverbs_devices);
static struct ib_client uverbs_client;

static struct uverbs_device *to_udev(struct device *dev)
{
	return container_of(dev, struct uverbs_device, dev);
}

/* Returns the char device of @ibdev with a reference, or NULL. Its removal may have begun. */
struct uverbs_device *uverbs_device_get(struct ib_device *ibdev)
{
	struct uverbs_device *udev;
	unsigned long index;

	guard(spinlock)(&uverbs_devices.xa_lock);
	xa_for_each(&uverbs_devices, index, udev)
		if (udev->ibdev == ibdev)
			return to_udev(get_device(&udev->dev));
	return NULL;
}

static ssize_t ibdev_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_udev(dev)->ibdev->name);
}
static DEVICE_ATTR_RO(ibdev);

static ssize_t abi_version_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", to_udev(dev)->ibdev->ops.uverbs_abi_ver);
}
static DEVICE_ATTR_RO(abi_version);

static struct attribute *uverbs_device_attrs[] = {
	&dev_attr_ibdev.attr,
	&dev_attr_abi_version.attr,
	NULL
};
ATTRIBUTE_GROUPS(uverbs_device);

static CLASS_ATTR_STRING(abi_version, 0444, __stringify(IB_USER_VERBS_ABI_VERSION));

static char *uverbs_devnode(const struct device *dev, umode_t *mode)
{
	if (mode)
		*mode = 0666;
	return kasprintf(GFP_KERNEL, "infiniband/%s", dev_name(dev));
}

static void uverbs_device_release(struct device *dev)
{
	struct uverbs_device *udev = to_udev(dev);

	uverbs_api_free(udev->api);
	percpu_ref_exit(&udev->active);
	kfree(udev);
}

static const struct class uverbs_class = {
	.name = "infiniband_verbs",
	.devnode = uverbs_devnode,
	.dev_groups = uverbs_device_groups,
	.dev_release = uverbs_device_release,
};

static void uverbs_commands_done(struct percpu_ref *ref)
{
	complete(&container_of(ref, struct uverbs_device, active)->commands_done);
}

static int uverbs_device_register(struct uverbs_device *udev)
{
	int err;

	err = xa_alloc(&uverbs_devices, &udev->index, udev, XA_LIMIT(0, UVERBS_MAX_DEVICES - 1),
		       GFP_KERNEL);
	if (err)
		return err;

	if (udev->index < UVERBS_FIXED_DEVICES)
		udev->dev.devt = UVERBS_FIXED_BASE + udev->index;
	else
		udev->dev.devt = uverbs_dynamic_base + udev->index - UVERBS_FIXED_DEVICES;
	cdev_init(&udev->cdev, &uverbs_fops);
	udev->cdev.owner = THIS_MODULE;

	err = dev_set_name(&udev->dev, "uverbs%u", udev->index);
	if (err)
		goto err_erase;
	err = cdev_device_add(&udev->cdev, &udev->dev);
	if (err)
		goto err_erase;
	return 0;

err_erase:
	/* A program may have opened a stale device node of this number before the failure. */
	uverbs_disassociate_files(udev);
	xa_erase(&uverbs_devices, udev->index);
	return err;
}

static int uverbs_add(struct ib_device *ibdev)
{
	struct uverbs_device *udev;
	struct uverbs_api *api;
	int err;

	if (!ibdev->ops.alloc_ucontext || ibdev->type == RDMA_DEVICE_TYPE_SMI)
		return -EOPNOTSUPP;

	udev = kzalloc(sizeof(*udev), GFP_KERNEL);
	if (!udev)
		return -ENOMEM;
	device_initialize(&udev->dev);
	udev->dev.class = &uverbs_class;
	udev->dev.parent = ibdev->dev.parent;
	udev->ibdev = ibdev;
	udev->driver_id = ibdev->ops.driver_id;
	init_completion(&udev->commands_done);
	init_completion(&udev->removal_done);
	mutex_init(&udev->lock);
	INIT_LIST_HEAD(&udev->files);
	mutex_init(&udev->xrcd_lock);
	INIT_LIST_HEAD(&udev->xrcds);

	api = uverbs_api_build(ibdev);
	if (IS_ERR(api)) {
		err = PTR_ERR(api);
		goto err_put;
	}
	udev->api = api;

	/*
	 * The reference stays in atomic mode until the first open(), so that removing a
	 * device that was never opened waits for no RCU grace period.
	 */
	err = percpu_ref_init(&udev->active, uverbs_commands_done, PERCPU_REF_INIT_ATOMIC,
			      GFP_KERNEL);
	if (err)
		goto err_put;
	err = uverbs_device_register(udev);
	if (err)
		goto err_put;

	ib_set_client_data(ibdev, &uverbs_client, udev);
	return 0;

err_put:
	put_device(&udev->dev);
	return err;
}

static void uverbs_remove(struct ib_device *ibdev, void *data)
{
	struct uverbs_device *udev = data;

	cdev_device_del(&udev->cdev, &udev->dev);
	uverbs_disassociate_files(udev);
	xa_erase(&uverbs_devices, udev->index);
	put_device(&udev->dev);
}

static int uverbs_get_nl_info(struct ib_device *ibdev, void *data, struct ib_client_nl_info *info)
{
	struct uverbs_device *udev = data;

	/* The char device is for the whole device, so the request must name no port. */
	if (info->port != U32_MAX)
		return -EINVAL;

	info->cdev = &udev->dev;
	info->abi = ibdev->ops.uverbs_abi_ver;
	/* libibverbs picks its provider by this ID, or else by the PCI IDs. */
	if (ibdev->ops.uverbs_no_driver_id_binding)
		return 0;
	return nla_put_u32(info->nl_msg, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, ibdev->ops.driver_id);
}

static struct ib_client uverbs_client = {
	.name = "uverbs",
	.no_kverbs_req = true,
	.add = uverbs_add,
	.remove = uverbs_remove,
	.get_nl_info = uverbs_get_nl_info,
};

int ibcore_uverbs_init(void)
{
	int err;

	err = register_chrdev_region(UVERBS_FIXED_BASE, UVERBS_FIXED_DEVICES, uverbs_class.name);
	if (err)
		return err;
	err = alloc_chrdev_region(&uverbs_dynamic_base, 0, UVERBS_DYNAMIC_DEVICES,
				  uverbs_class.name);
	if (err)
		goto err_free_fixed;
	err = class_register(&uverbs_class);
	if (err)
		goto err_free_dynamic;
	err = class_create_file(&uverbs_class, &class_attr_abi_version.attr);
	if (err)
		goto err_unregister_class;
	err = uverbs_ucaps_init();
	if (err)
		goto err_unregister_class;
	err = ib_register_client(&uverbs_client);
	if (err)
		goto err_exit_ucaps;
	return 0;

err_exit_ucaps:
	uverbs_ucaps_exit();
err_unregister_class:
	class_unregister(&uverbs_class);
err_free_dynamic:
	unregister_chrdev_region(uverbs_dynamic_base, UVERBS_DYNAMIC_DEVICES);
err_free_fixed:
	unregister_chrdev_region(UVERBS_FIXED_BASE, UVERBS_FIXED_DEVICES);
	return err;
}

void ibcore_uverbs_exit(void)
{
	ib_unregister_client(&uverbs_client);
	uverbs_ucaps_exit();
	class_unregister(&uverbs_class);
	unregister_chrdev_region(uverbs_dynamic_base, UVERBS_DYNAMIC_DEVICES);
	unregister_chrdev_region(UVERBS_FIXED_BASE, UVERBS_FIXED_DEVICES);
}
