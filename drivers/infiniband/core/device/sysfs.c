// SPDX-License-Identifier: GPL-2.0-only
/*
 * A device's directory, /sys/class/infiniband/NAME, and the class that it belongs to.
 *
 * ibcore_sysfs_prepare() builds the attributes once for a device. ibcore_sysfs_add()
 * then shows them in one directory: the device's own, or that of a compat device in
 * another network namespace (see netns.c). Each such directory is a struct
 * ib_core_device, called coredev.
 */

#include "device/internal.h"

static ssize_t node_type_show(struct device *device,
			      struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[RDMA_NODE_IB_CA] = "CA",
		[RDMA_NODE_IB_SWITCH] = "switch",
		[RDMA_NODE_IB_ROUTER] = "router",
		[RDMA_NODE_RNIC] = "RNIC",
		[RDMA_NODE_USNIC] = "usNIC",
		[RDMA_NODE_USNIC_UDP] = "usNIC UDP",
		[RDMA_NODE_UNSPECIFIED] = "unspecified",
	};

	return ibcore_emit_enum(buf, rdma_device_to_ibdev(device)->node_type,
				names, ARRAY_SIZE(names));
}
static DEVICE_ATTR_RO(node_type);

/* Prints "4: ACTIVE" and the like. */
ssize_t ibcore_emit_enum(char *buf, unsigned int value,
			 const char *const *names, size_t count)
{
	const char *name = value < count ? names[value] : NULL;

	return sysfs_emit(buf, "%u: %s\n", value, name ?: "<unknown>");
}

static ssize_t emit_guid(char *buf, __be64 be_guid)
{
	u64 guid = be64_to_cpu(be_guid);

	return sysfs_emit(buf, "%04x:%04x:%04x:%04x\n", (u16)(guid >> 48),
			  (u16)(guid >> 32), (u16)(guid >> 16), (u16)guid);
}

static ssize_t node_guid_show(struct device *device,
			      struct device_attribute *attr, char *buf)
{
	return emit_guid(buf, rdma_device_to_ibdev(device)->node_guid);
}
static DEVICE_ATTR_RO(node_guid);

static ssize_t sys_image_guid_show(struct device *device,
				   struct device_attribute *attr, char *buf)
{
	return emit_guid(buf,
			 rdma_device_to_ibdev(device)->attrs.sys_image_guid);
}
static DEVICE_ATTR_RO(sys_image_guid);

static ssize_t node_desc_show(struct device *device,
			      struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%.*s\n", IB_DEVICE_NODE_DESC_MAX,
			  rdma_device_to_ibdev(device)->node_desc);
}

/* Drops the newline that echo(1) appends, and truncates a text that is too long. */
static ssize_t node_desc_store(struct device *device,
			       struct device_attribute *attr, const char *buf,
			       size_t count)
{
	struct ib_device_modify modify = {};
	int err;

	memcpy(modify.node_desc, buf,
	       min(strcspn(buf, "\n"), sizeof(modify.node_desc)));
	err = ib_modify_device(rdma_device_to_ibdev(device), IB_DEVICE_MODIFY_NODE_DESC, &modify);
	if (err)
		return err;
	return count;
}
static DEVICE_ATTR_RW(node_desc);

static ssize_t fw_ver_show(struct device *device, struct device_attribute *attr,
			   char *buf)
{
	char version[IB_FW_VERSION_NAME_MAX];

	ib_get_device_fw_str(rdma_device_to_ibdev(device), version);
	return sysfs_emit(buf, "%.*s\n", (int)sizeof(version), version);
}
static DEVICE_ATTR_RO(fw_ver);

static struct attribute *device_attrs[] = {
	&dev_attr_node_type.attr,
	&dev_attr_node_guid.attr,
	&dev_attr_sys_image_guid.attr,
	&dev_attr_node_desc.attr,
	&dev_attr_fw_ver.attr,
	NULL
};

static const struct attribute_group device_group = { .attrs = device_attrs };

static const struct ib_core_device *to_coredev(const struct device *device)
{
	return container_of(device, struct ib_core_device, dev);
}

static int add_uevent_name(const struct device *device,
			   struct kobj_uevent_env *env)
{
	char name[IB_DEVICE_NAME_MAX];

	ibcore_device_copy_name(to_coredev(device)->owner, name);
	return add_uevent_var(env, "NAME=%s", name);
}

static SYSFS_NS_TAG device_namespace(const struct device *device)
{
	return sysfs_net_tag(read_pnet(&to_coredev(device)->rdma_net));
}

const struct class ibcore_class = {
	.name = "infiniband",
	.dev_uevent = add_uevent_name,
	.ns_type = &net_ns_type_operations,
	.namespace = device_namespace,
};

int ibcore_sysfs_prepare(struct ib_device *dev)
{
	const struct attribute_group **group = dev->groups;
	struct ibcore_stats *stats;
	u32 port;
	int err;

	stats = ibcore_stats_alloc(dev, 0, false);
	if (IS_ERR(stats))
		return PTR_ERR(stats);
	to_core(dev)->stats = stats;

	*group++ = &device_group;
	if (dev->ops.device_group)
		*group++ = dev->ops.device_group;
	*group = ibcore_stats_group(stats);

	rdma_for_each_port(dev, port) {
		err = ibcore_port_sysfs_prepare(dev, port);
		if (err) {
			ibcore_sysfs_unprepare(dev);
			return err;
		}
	}
	return 0;
}

void ibcore_sysfs_unprepare(struct ib_device *dev)
{
	u32 port;

	rdma_for_each_port(dev, port)
		ibcore_port_sysfs_unprepare(dev, port);
	memset(dev->groups, 0, sizeof(dev->groups));
	ibcore_stats_free(to_core(dev)->stats);
	to_core(dev)->stats = NULL;
}

/*
 * Sets up a directory of @dev for @net, with its uevents suppressed. register.c allows
 * them for the device's own directory, once the device is ready for use.
 */
void ibcore_sysfs_init(struct ib_core_device *coredev, struct ib_device *dev,
		       struct net *net, void (*release)(struct device *))
{
	coredev->owner = dev;
	write_pnet(&coredev->rdma_net, net);
	INIT_LIST_HEAD(&coredev->port_list);

	device_initialize(&coredev->dev);
	coredev->dev.class = &ibcore_class;
	coredev->dev.groups = dev->groups;
	coredev->dev.release = release;
	dev_set_uevent_suppress(&coredev->dev, true);
}

int ibcore_sysfs_add(struct ib_core_device *coredev)
{
	int err;

	err = device_add(&coredev->dev);
	if (err)
		return err;
	err = ibcore_port_sysfs_add(coredev);
	if (err)
		device_del(&coredev->dev);
	return err;
}

/* Waits for every reader and writer of the directory's files. */
void ibcore_sysfs_del(struct ib_core_device *coredev)
{
	ibcore_port_sysfs_del(coredev);
	device_del(&coredev->dev);
}
