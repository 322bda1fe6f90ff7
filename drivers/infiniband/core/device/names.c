// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of devices. It gives each device a unique name, such as "mlx5_0", and an
 * index by which netlink refers to it, and finds a device by either.
 */

#include <linux/ctype.h>

#include "device/internal.h"

/*
 * A device is here from the start of its registration to the end of its
 * unregistration. The array and the names in it change under both
 * ibcore_names_lock and the array's own lock, so a reader needs only one.
 */
static DEFINE_XARRAY_ALLOC(devices);
static u32 next_index;

/* Also covers the lists in netns.c, since a rename must reach every namespace's sysfs. */
DEFINE_MUTEX(ibcore_names_lock);

/* A name must be usable as a directory in sysfs, and as a word in files such as rdma.max. */
bool ibcore_name_valid(const char *name)
{
	size_t len = strnlen(name, IB_DEVICE_NAME_MAX);

	if (!len || len == IB_DEVICE_NAME_MAX || !strcmp(name, ".") ||
	    !strcmp(name, ".."))
		return false;
	for (; *name; name++)
		if (*name == '/' || *name == '%' || *name == ' ' ||
		    iscntrl(*name))
			return false;
	return true;
}

static struct ib_device *find_by_name(const char *name)
{
	struct ib_device *dev;
	unsigned long index;

	xa_for_each(&devices, index, dev)
		if (!strcmp(dev->name, name))
			return dev;
	return NULL;
}

/*
 * Whether another device keeps @dev from having @name in @net. Namespaces that share no devices
 * may use the same names, provided that the rdma cgroup can tell such devices apart.
 */
static bool name_taken(const struct ib_device *dev, const char *name, const struct net *net)
{
	struct ib_device *other;
	unsigned long index;

	lockdep_assert_held(&ibcore_names_lock);

	xa_for_each(&devices, index, other)
		if (other != dev && !strcmp(other->name, name) &&
		    (!RDMACG_HAS_INDEX || rdma_dev_access_netns(other, net)))
			return true;
	return false;
}

bool ibcore_name_is_free(const struct ib_device *dev, const char *name, const struct net *net)
{
	guard(mutex)(&ibcore_names_lock);
	return !name_taken(dev, name, net);
}

static void write_name(struct ib_device *dev, const char *name)
{
	lockdep_assert_held(&ibcore_names_lock);

	xa_lock(&devices);
	strscpy_pad(dev->name, name);
	xa_unlock(&devices);
}

/**
 * ibcore_device_copy_name - copy a device's name, safely against a concurrent rename
 * @dev: the device
 * @name: returns the name
 *
 * Context: Process; does not sleep.
 */
void ibcore_device_copy_name(struct ib_device *dev, char name[IB_DEVICE_NAME_MAX])
{
	xa_lock(&devices);
	memcpy(name, dev->name, IB_DEVICE_NAME_MAX);
	xa_unlock(&devices);
}

/* Replaces a "%d" in @pattern with the lowest number that makes it unique. */
static int choose_name(const char *pattern, char *name, size_t size)
{
	const char *number = strstr(pattern, "%d");
	unsigned int i = 0;

	do {
		if (number)
			snprintf(name, size, "%.*s%u%s",
				 (int)(number - pattern), pattern, i++,
				 number + 2);
		else
			strscpy(name, pattern, size);
		if (!ibcore_name_valid(name))
			return -EINVAL;
		if (!find_by_name(name))
			return 0;
	} while (number);
	return -EEXIST;
}

/* Gives the device its name and its index. */
int ibcore_name_assign(struct ib_device *dev, const char *pattern)
{
	/* The extra byte lets a name that is too long be seen as such. */
	char name[IB_DEVICE_NAME_MAX + 1];
	int err;

	guard(mutex)(&ibcore_names_lock);

	err = choose_name(pattern, name, sizeof(name));
	if (err)
		return err;
	err = dev_set_name(&dev->dev, "%s", name);
	if (err)
		return err;
	write_name(dev, name);

	/* Cyclic, so that a stale index finds nothing, not a newer device. */
	err = xa_alloc_cyclic(&devices, &dev->index, dev, xa_limit_31b,
			      &next_index, GFP_KERNEL);
	/* 1 means success after the indexes wrapped around. */
	return min(err, 0);
}

/* Does nothing if the device has no name. */
void ibcore_name_release(struct ib_device *dev)
{
	guard(mutex)(&ibcore_names_lock);

	if (xa_load(&devices, dev->index) == dev)
		xa_erase(&devices, dev->index);
}

static int change_name(struct ib_device *dev, const char *name, struct net *net)
{
	struct net *old_net = ibcore_device_net(dev);
	char old[IB_DEVICE_NAME_MAX];
	int err;

	if (name_taken(dev, name, net))
		return -EEXIST;

	/* These come first: device_rename() reads the namespace, and its uevent has the name. */
	strscpy(old, dev->name);
	write_name(dev, name);
	write_pnet(&dev->coredev.rdma_net, net);
	err = device_rename(&dev->dev, name);
	if (err) {
		write_name(dev, old);
		write_pnet(&dev->coredev.rdma_net, old_net);
		return err;
	}
	ibcore_netns_rename(dev);
	return 0;
}

/* Gives the device a valid name in a namespace, which may be its own. A failure changes nothing. */
int ibcore_name_change(struct ib_device *dev, const char *name, struct net *net)
{
	guard(mutex)(&ibcore_names_lock);
	return change_name(dev, name, net);
}

/* Puts the device in the initial namespace, as "ibdev" and a number if its name is taken there. */
void ibcore_name_return(struct ib_device *dev)
{
	char name[IB_DEVICE_NAME_MAX];
	u32 number = dev->index;

	guard(mutex)(&ibcore_names_lock);

	strscpy(name, dev->name);
	while (name_taken(dev, name, &init_net))
		snprintf(name, sizeof(name), "ibdev%u", number++);
	if (change_name(dev, name, &init_net)) {
		ibdev_warn(dev, "sysfs cannot show it in the initial namespace\n");
		write_pnet(&dev->coredev.rdma_net, &init_net);
	}
}

static bool try_get_enabled(struct ib_device *dev)
{
	return dev && READ_ONCE(to_core(dev)->enabled) && ib_device_try_get(dev);
}

/* Takes the reference before the check, since a reference keeps the device from moving. */
static bool try_get_in_net(struct ib_device *dev, const struct net *net)
{
	if (!try_get_enabled(dev))
		return false;
	if (rdma_dev_access_netns(dev, net))
		return true;
	ib_device_put(dev);
	return false;
}

/**
 * ibcore_device_get_by_index - find a device by its netlink index
 * @net: the namespace that must be able to use the device
 * @index: the index
 *
 * Context: Process.
 * Return: the device, for ib_device_put(), or NULL.
 */
struct ib_device *ibcore_device_get_by_index(const struct net *net, u32 index)
{
	struct ib_device *dev;

	xa_lock(&devices);
	dev = xa_load(&devices, index);
	if (!try_get_in_net(dev, net))
		dev = NULL;
	xa_unlock(&devices);
	return dev;
}

/* Finds the first device of @net at or after @index, for ib_device_put(). */
struct ib_device *ibcore_device_get_next(const struct net *net,
					 unsigned long *index)
{
	struct ib_device *dev;
	unsigned long i;

	xa_lock(&devices);
	xa_for_each_start(&devices, i, dev, *index) {
		if (try_get_in_net(dev, net)) {
			*index = i;
			break;
		}
	}
	xa_unlock(&devices);
	return dev;
}

/*
 * Finds the first device at or after @index, even one that is still registering or
 * already unregistering. The reference keeps only the memory: drop it with
 * put_device().
 */
struct ib_device *ibcore_device_get_next_any(unsigned long *index)
{
	struct ib_device *dev;

	xa_lock(&devices);
	dev = xa_find(&devices, index, ULONG_MAX, XA_PRESENT);
	if (dev)
		get_device(&dev->dev);
	xa_unlock(&devices);
	return dev;
}

/**
 * ib_device_get_by_name - find a registered device by its name
 * @name: the name
 * @driver_id: the driver that must own it, or RDMA_DRIVER_UNKNOWN for any
 *
 * Context: Process.
 * Return: the device, for ib_device_put(), or NULL.
 */
struct ib_device *ib_device_get_by_name(const char *name,
					enum rdma_driver_id driver_id)
{
	struct ib_device *dev;

	xa_lock(&devices);
	dev = find_by_name(name);
	if (dev && driver_id != RDMA_DRIVER_UNKNOWN &&
	    dev->ops.driver_id != driver_id)
		dev = NULL;
	if (!try_get_enabled(dev))
		dev = NULL;
	xa_unlock(&devices);
	return dev;
}
EXPORT_SYMBOL(ib_device_get_by_name);

/**
 * ib_device_put - let a device be unregistered again
 * @device: from ib_device_try_get() or one of the lookups
 *
 * Context: Any.
 */
void ib_device_put(struct ib_device *device)
{
	if (refcount_dec_and_test(&device->refcount))
		complete(&device->unreg_completion);
}
EXPORT_SYMBOL(ib_device_put);
