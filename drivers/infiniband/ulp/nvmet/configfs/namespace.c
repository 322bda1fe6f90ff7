// SPDX-License-Identifier: GPL-2.0-only
/*
 * The directory subsystems/NQN/namespaces/NSID. The attributes that describe the backend
 * cannot change while the namespace is enabled.
 */
#include <linux/ctype.h>
#include <linux/hex.h>

#include "configfs/internal.h"

static struct nvt_ns *to_nvt_ns(struct config_item *item)
{
	return container_of(item, struct nvt_ns, group.cg_item);
}

static int check_disabled(struct nvt_ns *ns)
{
	lockdep_assert_held(&ns->lock);
	return ns->enabled ? -EBUSY : 0;
}

static ssize_t ns_device_path_show(struct config_item *item, char *page)
{
	struct nvt_ns *ns = to_nvt_ns(item);

	guard(mutex)(&ns->lock);
	return sysfs_emit(page, "%s\n", ns->path ?: "");
}

static ssize_t ns_device_path_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_ns *ns = to_nvt_ns(item);
	size_t len = strcspn(page, "\n");
	char *path;
	int err;

	guard(mutex)(&ns->lock);
	err = check_disabled(ns);
	if (err)
		return err;
	if (!len)
		return -EINVAL;
	path = kmemdup_nul(page, len, GFP_KERNEL);
	if (!path)
		return -ENOMEM;
	kfree(ns->path);
	ns->path = path;
	return count;
}
CONFIGFS_ATTR(ns_, device_path);

/* Sixteen bytes in hex, with or without a dash or a colon after any of them. */
static int parse_identifier(const char *page, uuid_t *id)
{
	u8 bytes[UUID_SIZE];

	for (int i = 0; i < UUID_SIZE; i++) {
		if (!isxdigit(page[0]) || hex2bin(&bytes[i], page, 1))
			return -EINVAL;
		page += 2;
		if (*page == '-' || *page == ':')
			page++;
	}
	if (*page && *page != '\n')
		return -EINVAL;
	import_uuid(id, bytes);
	return 0;
}

static ssize_t ns_device_uuid_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%pUb\n", &to_nvt_ns(item)->uuid);
}

static ssize_t ns_device_uuid_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_ns *ns = to_nvt_ns(item);
	int err;

	guard(mutex)(&ns->lock);
	err = check_disabled(ns);
	if (err)
		return err;
	err = parse_identifier(page, &ns->uuid);
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(ns_, device_uuid);

static ssize_t ns_device_nguid_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%pUb\n", &to_nvt_ns(item)->nguid);
}

static ssize_t ns_device_nguid_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_ns *ns = to_nvt_ns(item);
	int err;

	guard(mutex)(&ns->lock);
	err = check_disabled(ns);
	if (err)
		return err;
	err = parse_identifier(page, &ns->nguid);
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(ns_, device_nguid);

static ssize_t ns_buffered_io_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_ns(item)->buffered);
}

static ssize_t ns_buffered_io_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_ns *ns = to_nvt_ns(item);
	int err;

	guard(mutex)(&ns->lock);
	err = check_disabled(ns);
	if (err)
		return err;
	err = kstrtobool(page, &ns->buffered);
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(ns_, buffered_io);

/* The same by another name, because nvmetcli saves device_* and not buffered_io. */
static struct configfs_attribute ns_attr_device_buffered_io = {
	.ca_name = "device_buffered_io",
	.ca_mode = 0644,
	.ca_owner = THIS_MODULE,
	.show = ns_buffered_io_show,
	.store = ns_buffered_io_store,
};

static ssize_t ns_device_block_size_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%u\n", to_nvt_ns(item)->block_size);
}

static ssize_t ns_device_block_size_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_ns *ns = to_nvt_ns(item);
	u32 size;
	int err;

	if (kstrtou32(page, 0, &size) || (size && size != SZ_512 && size != SZ_4K))
		return -EINVAL;

	guard(mutex)(&ns->lock);
	err = check_disabled(ns);
	if (err)
		return err;
	ns->block_size = size;
	return count;
}
CONFIGFS_ATTR(ns_, device_block_size);

static ssize_t ns_ana_grpid_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%u\n", to_nvt_ns(item)->ana_group);
}

static ssize_t ns_ana_grpid_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_ns *ns = to_nvt_ns(item);
	u32 group;

	if (nvt_parse_number(page, 1, NVT_MAX_ANA_GROUP, &group))
		return -EINVAL;

	guard(mutex)(&ns->lock);
	guard(mutex)(&nvt_lock);
	WRITE_ONCE(ns->ana_group, group);
	if (ns->enabled)
		nvt_notify_ana(ns->subsys, NULL);
	return count;
}
CONFIGFS_ATTR(ns_, ana_grpid);

static ssize_t ns_enable_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_ns(item)->enabled);
}

static ssize_t ns_enable_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_ns *ns = to_nvt_ns(item);
	bool enable;
	int err;

	if (kstrtobool(page, &enable))
		return -EINVAL;

	guard(mutex)(&ns->lock);
	if (!enable) {
		nvt_ns_disable(ns);
		return count;
	}
	err = nvt_ns_enable(ns);
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(ns_, enable);

static ssize_t ns_revalidate_size_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_ns *ns = to_nvt_ns(item);
	bool revalidate;

	guard(mutex)(&ns->lock);
	if (kstrtobool(page, &revalidate) || !revalidate || !ns->enabled)
		return -EINVAL;
	nvt_ns_revalidate(ns);
	return count;
}
CONFIGFS_ATTR_WO(ns_, revalidate_size);

static ssize_t ns_resv_enable_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_ns(item)->resv.enabled);
}

/* Only this ends a reservation. If disabling the namespace did, that would unfence its hosts. */
static ssize_t ns_resv_enable_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_ns *ns = to_nvt_ns(item);
	bool enable;
	int err;

	if (kstrtobool(page, &enable))
		return -EINVAL;

	guard(mutex)(&ns->lock);
	err = check_disabled(ns);
	if (err)
		return err;
	if (!enable)
		nvt_resv_forget(&ns->resv);
	ns->resv.enabled = enable;
	return count;
}
CONFIGFS_ATTR(ns_, resv_enable);

NVT_ABSENT_FEATURE(ns_, p2pmem);

static struct configfs_attribute *ns_attrs[] = {
	&ns_attr_ana_grpid,
	&ns_attr_buffered_io,
	&ns_attr_device_block_size,
	&ns_attr_device_buffered_io,
	&ns_attr_device_nguid,
	&ns_attr_device_path,
	&ns_attr_device_uuid,
	&ns_attr_enable,
	&ns_attr_p2pmem,
	&ns_attr_resv_enable,
	&ns_attr_revalidate_size,
	NULL
};

static void ns_release(struct config_item *item)
{
	struct nvt_ns *ns = to_nvt_ns(item);

	nvt_resv_forget(&ns->resv);
	free_percpu(ns->stats);
	kfree(ns->path);
	kfree(ns);
}

static struct configfs_item_operations ns_ops = {
	.release = ns_release,
};

static const struct config_item_type ns_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &ns_ops,
	.ct_attrs = ns_attrs,
};

static struct config_group *ns_make(struct config_group *dir, const char *name)
{
	struct nvt_ns *ns;
	u32 nsid;

	if (nvt_parse_number(name, 1, NVME_NSID_ALL - 1, &nsid))
		return ERR_PTR(-EINVAL);
	ns = kzalloc(sizeof(*ns), GFP_KERNEL);
	if (!ns)
		return ERR_PTR(-ENOMEM);
	ns->stats = alloc_percpu(struct nvt_stats);
	if (!ns->stats) {
		kfree(ns);
		return ERR_PTR(-ENOMEM);
	}
	ns->subsys = to_nvt_subsys(dir->cg_item.ci_parent);
	ns->nsid = nsid;
	ns->ana_group = 1;
	uuid_gen(&ns->uuid);
	nvt_resv_init(&ns->resv);
	mutex_init(&ns->lock);
	config_group_init_type_name(&ns->group, name, &ns_type);
	return &ns->group;
}

static void ns_removed(struct config_group *dir, struct config_item *item)
{
	struct nvt_ns *ns = to_nvt_ns(item);

	guard(mutex)(&ns->lock);
	nvt_ns_disable(ns);
}

static struct configfs_group_operations namespaces_ops = {
	.make_group = ns_make,
	.disconnect_notify = ns_removed,
};

const struct config_item_type nvt_namespaces_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &namespaces_ops,
};
