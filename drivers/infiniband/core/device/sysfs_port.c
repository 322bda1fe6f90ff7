// SPDX-License-Identifier: GPL-2.0-only
/*
 * A port's directory, /sys/class/infiniband/NAME/ports/N: its state and addresses, a
 * file for each entry of its GID and P_Key tables, and its counters.
 */

#include "device/internal.h"

/* One file of a directory that has a file for each index of a table. */
struct index_file {
	struct ib_port_attribute attr;
	unsigned int index;
	char name[sizeof("65535")];
};

struct index_dir {
	struct attribute_group group;
	struct index_file *files;
};

enum { DIR_GIDS, DIR_PKEYS, DIR_NDEVS, DIR_TYPES, DIR_COUNT };

/**
 * struct ib_port - the attributes of a port
 * @kobj: ports/N in the device's own directory. Those of compat devices (see netns.c)
 *	are only in their port_list.
 * @dirs: the directories with a file for each GID or P_Key
 * @traffic_group: the traffic counters in "counters", or NULL for no such directory
 * @stats: the "hw_counters" directory, or NULL
 */
struct ib_port {
	struct kobject *kobj;
	struct index_dir dirs[DIR_COUNT];
	const struct attribute_group *traffic_group;
	struct ibcore_stats *stats;
};

/* A directory whose files are about one port: ports/N or its gid_attrs. */
struct port_dir {
	struct kobject kobj;
	struct list_head link;
	struct ib_device *dev;
	u32 port;
};

/* A file that shows part of what ib_query_port() returns. */
struct query_file {
	struct ib_port_attribute attr;
	ssize_t (*emit)(char *buf, const struct ib_port_attr *attr);
};

static ssize_t query_show(struct ib_device *dev, u32 port,
			  struct ib_port_attribute *file, char *buf)
{
	struct ib_port_attr attr;
	int err;

	err = ib_query_port(dev, port, &attr);
	if (err)
		return err;
	return container_of(file, struct query_file, attr)->emit(buf, &attr);
}

static ssize_t emit_state(char *buf, const struct ib_port_attr *attr)
{
	static const char *const names[] = {
		[IB_PORT_NOP] = "NOP",
		[IB_PORT_DOWN] = "DOWN",
		[IB_PORT_INIT] = "INIT",
		[IB_PORT_ARMED] = "ARMED",
		[IB_PORT_ACTIVE] = "ACTIVE",
		[IB_PORT_ACTIVE_DEFER] = "ACTIVE_DEFER",
	};

	return ibcore_emit_enum(buf, attr->state, names, ARRAY_SIZE(names));
}

static ssize_t emit_phys_state(char *buf, const struct ib_port_attr *attr)
{
	static const char *const names[] = {
		[IB_PORT_PHYS_STATE_SLEEP] = "Sleep",
		[IB_PORT_PHYS_STATE_POLLING] = "Polling",
		[IB_PORT_PHYS_STATE_DISABLED] = "Disabled",
		[IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING] =
			"PortConfigurationTraining",
		[IB_PORT_PHYS_STATE_LINK_UP] = "LinkUp",
		[IB_PORT_PHYS_STATE_LINK_ERROR_RECOVERY] = "LinkErrorRecovery",
		[IB_PORT_PHYS_STATE_PHY_TEST] = "Phy Test",
	};

	return ibcore_emit_enum(buf, attr->phys_state, names,
				ARRAY_SIZE(names));
}

static ssize_t emit_rate(char *buf, const struct ib_port_attr *attr)
{
	struct ib_port_speed_info speed;
	int err;

	err = ib_port_attr_to_speed_info((struct ib_port_attr *)attr, &speed);
	if (err)
		return err;
	return sysfs_emit(buf, "%d%s Gb/sec (%dX%s)\n", speed.rate / 10,
			  speed.rate % 10 ? ".5" : "", ib_width_enum_to_int(attr->active_width),
			  speed.str);
}

static ssize_t emit_lid(char *buf, const struct ib_port_attr *attr)
{
	return sysfs_emit(buf, "0x%x\n", attr->lid);
}

static ssize_t emit_lid_mask_count(char *buf, const struct ib_port_attr *attr)
{
	return sysfs_emit(buf, "%u\n", attr->lmc);
}

static ssize_t emit_sm_lid(char *buf, const struct ib_port_attr *attr)
{
	return sysfs_emit(buf, "0x%x\n", attr->sm_lid);
}

static ssize_t emit_sm_sl(char *buf, const struct ib_port_attr *attr)
{
	return sysfs_emit(buf, "%u\n", attr->sm_sl);
}

static ssize_t emit_cap_mask(char *buf, const struct ib_port_attr *attr)
{
	return sysfs_emit(buf, "0x%08x\n", attr->port_cap_flags);
}

static ssize_t link_layer_show(struct ib_device *dev, u32 port,
			       struct ib_port_attribute *attr, char *buf)
{
	switch (rdma_port_get_link_layer(dev, port)) {
	case IB_LINK_LAYER_INFINIBAND:
		return sysfs_emit(buf, "InfiniBand\n");
	case IB_LINK_LAYER_ETHERNET:
		return sysfs_emit(buf, "Ethernet\n");
	default:
		return sysfs_emit(buf, "Unknown\n");
	}
}
static IB_PORT_ATTR_RO(link_layer);

#define QUERY_FILE(name)						\
	(&((struct query_file) {						\
		.attr = __ATTR(name, 0444, query_show, NULL),		\
		.emit = emit_##name,					\
	}).attr.attr)

static struct attribute *port_attrs[] = {
	QUERY_FILE(state),
	QUERY_FILE(phys_state),
	QUERY_FILE(rate),
	QUERY_FILE(lid),
	QUERY_FILE(lid_mask_count),
	QUERY_FILE(sm_lid),
	QUERY_FILE(sm_sl),
	QUERY_FILE(cap_mask),
	&ib_port_attr_link_layer.attr,
	NULL
};

static const struct attribute_group port_group = { .attrs = port_attrs };

static unsigned int attr_index(struct ib_port_attribute *attr)
{
	return container_of(attr, struct index_file, attr)->index;
}

/* Programs read the whole table, so an empty slot shows as a zero GID and not as an error. */
static ssize_t gid_show(struct ib_device *dev, u32 port,
			struct ib_port_attribute *attr, char *buf)
{
	union ib_gid gid = {};

	rdma_query_gid(dev, port, attr_index(attr), &gid);
	return sysfs_emit(buf, "%pI6\n", gid.raw);
}

static ssize_t pkey_show(struct ib_device *dev, u32 port,
			 struct ib_port_attribute *attr, char *buf)
{
	u16 pkey;
	int err;

	err = ib_query_pkey(dev, port, attr_index(attr), &pkey);
	if (err)
		return err;
	return sysfs_emit(buf, "0x%04x\n", pkey);
}

/* libibverbs reads EINVAL from ndev_show() or type_show() as an empty slot. */
static ssize_t ndev_show(struct ib_device *dev, u32 port,
			 struct ib_port_attribute *attr, char *buf)
{
	const struct ib_gid_attr *gid;
	struct net_device *ndev;
	ssize_t ret;

	gid = rdma_get_gid_attr(dev, port, attr_index(attr));
	if (IS_ERR(gid))
		return -EINVAL;
	rcu_read_lock();
	ndev = rcu_dereference(gid->ndev);
	ret = ndev ? sysfs_emit(buf, "%s\n", ndev->name) : -EINVAL;
	rcu_read_unlock();
	rdma_put_gid_attr(gid);
	return ret;
}

static ssize_t type_show(struct ib_device *dev, u32 port,
			 struct ib_port_attribute *attr, char *buf)
{
	const struct ib_gid_attr *gid;
	ssize_t ret;

	gid = rdma_get_gid_attr(dev, port, attr_index(attr));
	if (IS_ERR(gid))
		return -EINVAL;
	ret = sysfs_emit(buf, "%s\n", ibcore_gid_type_name(gid->gid_type));
	rdma_put_gid_attr(gid);
	return ret;
}

static const struct {
	const char *name;
	ssize_t (*show)(struct ib_device *dev, u32 port,
			struct ib_port_attribute *attr, char *buf);
} index_dirs[DIR_COUNT] = {
	[DIR_GIDS] = { "gids", gid_show },
	[DIR_PKEYS] = { "pkeys", pkey_show },
	[DIR_NDEVS] = { "ndevs", ndev_show },
	[DIR_TYPES] = { "types", type_show },
};

static int prepare_index_dir(struct ib_port *port, unsigned int which,
			     unsigned int len)
{
	struct index_dir *dir = &port->dirs[which];
	unsigned int i;

	dir->group.name = index_dirs[which].name;
	dir->group.attrs = kvcalloc(len + 1, sizeof(*dir->group.attrs),
				    GFP_KERNEL);
	dir->files = kvcalloc(len, sizeof(*dir->files), GFP_KERNEL);
	if (!dir->group.attrs || !dir->files)
		return -ENOMEM;

	for (i = 0; i < len; i++) {
		struct index_file *file = &dir->files[i];

		snprintf(file->name, sizeof(file->name), "%u", (u16)i);
		file->index = i;
		sysfs_attr_init(&file->attr.attr);
		file->attr.attr.name = file->name;
		file->attr.attr.mode = 0444;
		file->attr.show = index_dirs[which].show;
		dir->group.attrs[i] = &file->attr.attr;
	}
	return 0;
}

/* Builds a port's attributes. Even if this fails, call ibcore_port_sysfs_unprepare(). */
int ibcore_port_sysfs_prepare(struct ib_device *dev, u32 port_num)
{
	const struct ib_port_immutable *immutable = &dev->port_data[port_num].immutable;
	struct ibcore_stats *stats;
	struct ib_port *port;
	unsigned int i;
	int err;

	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return -ENOMEM;
	dev->port_data[port_num].sysfs = port;

	for (i = 0; i < DIR_COUNT; i++) {
		err = prepare_index_dir(port, i, i == DIR_PKEYS ?
					immutable->pkey_tbl_len :
					immutable->gid_tbl_len);
		if (err)
			return err;
	}

	stats = ibcore_stats_alloc(dev, port_num, true);
	if (IS_ERR(stats))
		return PTR_ERR(stats);
	port->stats = stats;
	port->traffic_group = ibcore_pma_probe(dev, port_num);
	return 0;
}

void ibcore_port_sysfs_unprepare(struct ib_device *dev, u32 port_num)
{
	struct ib_port *port = dev->port_data[port_num].sysfs;
	unsigned int i;

	if (!port)
		return;
	for (i = 0; i < DIR_COUNT; i++) {
		kvfree(port->dirs[i].group.attrs);
		kvfree(port->dirs[i].files);
	}
	ibcore_stats_free(port->stats);
	kfree(port);
	dev->port_data[port_num].sysfs = NULL;
}

struct rdma_hw_stats *ibcore_port_stats(struct ib_device *dev, u32 port)
{
	return ibcore_stats_values(dev->port_data[port].sysfs->stats);
}

static struct port_dir *to_port_dir(struct kobject *kobj)
{
	return container_of(kobj, struct port_dir, kobj);
}

/**
 * ib_port_sysfs_get_ibdev_kobj - find the device and port of a ports/N directory
 * @kobj: the directory, as passed to one of the driver's binary attributes
 * @port_num: returns the port
 *
 * Return: the device.
 */
struct ib_device *ib_port_sysfs_get_ibdev_kobj(struct kobject *kobj,
					       u32 *port_num)
{
	*port_num = to_port_dir(kobj)->port;
	return to_port_dir(kobj)->dev;
}
EXPORT_SYMBOL(ib_port_sysfs_get_ibdev_kobj);

static ssize_t port_dir_show(struct kobject *kobj, struct attribute *attr,
			     char *buf)
{
	struct ib_port_attribute *file = container_of(attr, typeof(*file), attr);
	struct port_dir *dir = to_port_dir(kobj);

	return file->show ? file->show(dir->dev, dir->port, file, buf) : -EIO;
}

static ssize_t port_dir_store(struct kobject *kobj, struct attribute *attr,
			      const char *buf, size_t count)
{
	struct ib_port_attribute *file = container_of(attr, typeof(*file), attr);
	struct port_dir *dir = to_port_dir(kobj);

	if (!file->store)
		return -EIO;
	return file->store(dir->dev, dir->port, file, buf, count);
}

static void port_dir_release(struct kobject *kobj)
{
	kfree(to_port_dir(kobj));
}

static const struct sysfs_ops port_dir_ops = {
	.show = port_dir_show,
	.store = port_dir_store,
};

static const struct kobj_type port_dir_type = {
	.release = port_dir_release,
	.sysfs_ops = &port_dir_ops,
};

/* ibcore_port_sysfs_del() removes the directory and all that is put in it. */
static struct kobject *add_dir(struct ib_core_device *coredev, u32 port,
			       struct kobject *parent, const char *name)
{
	struct port_dir *dir;
	int err;

	dir = kzalloc(sizeof(*dir), GFP_KERNEL);
	if (!dir)
		return ERR_PTR(-ENOMEM);
	dir->dev = coredev->owner;
	dir->port = port;
	err = kobject_init_and_add(&dir->kobj, &port_dir_type, parent, "%s",
				   name);
	if (err) {
		kobject_put(&dir->kobj);
		return ERR_PTR(err);
	}
	list_add(&dir->link, &coredev->port_list);
	return &dir->kobj;
}

/* Skips a NULL or empty group, such as "pkeys" on a port without P_Keys. */
static int add_group(struct kobject *kobj, const struct attribute_group *group)
{
	return group && group->attrs[0] ? sysfs_create_group(kobj, group) : 0;
}

static int add_port(struct ib_core_device *coredev, u32 port_num)
{
	struct ib_device *dev = coredev->owner;
	struct ib_port *port = dev->port_data[port_num].sysfs;
	struct kobject *kobj, *gid_attrs;
	char name[sizeof("4294967295")];
	int err;

	snprintf(name, sizeof(name), "%u", port_num);
	kobj = add_dir(coredev, port_num, coredev->ports_kobj, name);
	if (IS_ERR(kobj))
		return PTR_ERR(kobj);
	if (coredev == &dev->coredev)
		port->kobj = kobj;
	gid_attrs = add_dir(coredev, port_num, kobj, "gid_attrs");
	if (IS_ERR(gid_attrs))
		return PTR_ERR(gid_attrs);

	err = add_group(kobj, &port_group);
	if (err)
		return err;
	err = add_group(kobj, &port->dirs[DIR_GIDS].group);
	if (err)
		return err;
	err = add_group(kobj, &port->dirs[DIR_PKEYS].group);
	if (err)
		return err;
	err = add_group(gid_attrs, &port->dirs[DIR_NDEVS].group);
	if (err)
		return err;
	err = add_group(gid_attrs, &port->dirs[DIR_TYPES].group);
	if (err)
		return err;
	err = ibcore_pma_add(kobj, port->traffic_group);
	if (err)
		return err;
	err = add_group(kobj, ibcore_stats_group(port->stats));
	if (err)
		return err;
	return sysfs_create_groups(kobj, dev->ops.port_groups);
}

/**
 * ibcore_port_add_groups - add a client's own directories to ports/N
 * @dev: the device
 * @port: the port
 * @groups: NULL-terminated; each file is a struct ib_port_attribute
 *
 * The device's compat devices in other network namespaces don't get the directories.
 *
 * Context: The client's add().
 * Return: 0 or a negative errno.
 */
int ibcore_port_add_groups(struct ib_device *dev, u32 port,
			   const struct attribute_group **groups)
{
	return sysfs_create_groups(dev->port_data[port].sysfs->kobj, groups);
}

/**
 * ibcore_port_remove_groups - undo ibcore_port_add_groups()
 * @dev: the device
 * @port: the port
 * @groups: the groups that were added
 *
 * Context: The client's remove(), or its add() on failure.
 */
void ibcore_port_remove_groups(struct ib_device *dev, u32 port,
			       const struct attribute_group **groups)
{
	sysfs_remove_groups(dev->port_data[port].sysfs->kobj, groups);
}

int ibcore_port_sysfs_add(struct ib_core_device *coredev)
{
	u32 port;
	int err;

	coredev->ports_kobj = kobject_create_and_add("ports", &coredev->dev.kobj);
	if (!coredev->ports_kobj)
		return -ENOMEM;

	rdma_for_each_port(coredev->owner, port) {
		err = add_port(coredev, port);
		if (err) {
			ibcore_port_sysfs_del(coredev);
			return err;
		}
	}
	return 0;
}

void ibcore_port_sysfs_del(struct ib_core_device *coredev)
{
	struct port_dir *dir, *next;

	list_for_each_entry_safe(dir, next, &coredev->port_list, link) {
		list_del(&dir->link);
		kobject_del(&dir->kobj);
		kobject_put(&dir->kobj);
	}
	kobject_del(coredev->ports_kobj);
	kobject_put(coredev->ports_kobj);
	coredev->ports_kobj = NULL;
}
