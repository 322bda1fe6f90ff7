// SPDX-License-Identifier: GPL-2.0-only
/*
 * The directory subsystems/NQN: a subsystem's identity, its limits, and the hosts that may
 * use it. The subsystem's name is its NVMe qualified name (NQN).
 */
#include <linux/hex.h>
#include <linux/random.h>

#include "configfs/internal.h"

#define NVT_DEFAULT_VERSION	NVME_VS(2, 1, 0)
#define NVT_DEFAULT_MODEL	"ibstack"
#define NVT_DEFAULT_FIRMWARE	"1.0"

/**
 * nvt_subsys_init() - allocate a subsystem's counters and workqueue, and set its defaults
 * @subsys: the subsystem, zeroed
 * @nqn: its name, which is copied
 *
 * The serial number is random. The caller sets up the configfs directory, if there is one.
 *
 * Context: may sleep.
 * Return: 0 or -ENOMEM.
 */
int nvt_subsys_init(struct nvt_subsys *subsys, const char *nqn)
{
	u8 serial[sizeof(subsys->serial) / 2];

	subsys->stats = alloc_percpu(struct nvt_stats);
	if (!subsys->stats)
		return -ENOMEM;
	subsys->wq = alloc_workqueue("ib_nvmet_subsys", WQ_UNBOUND, 0);
	if (!subsys->wq) {
		free_percpu(subsys->stats);
		return -ENOMEM;
	}
	strscpy(subsys->nqn, nqn);
	xa_init(&subsys->namespaces);
	xa_init_flags(&subsys->ctrls, XA_FLAGS_ALLOC1);
	INIT_LIST_HEAD(&subsys->allowed_hosts);
	subsys->max_nsid = NVT_MAX_NAMESPACES;
	subsys->cntlid_min = NVME_CNTLID_MIN;
	subsys->cntlid_max = NVME_CNTLID_MAX;
	subsys->qid_max = NVT_MAX_QID;
	subsys->version = NVT_DEFAULT_VERSION;
	strscpy(subsys->model, NVT_DEFAULT_MODEL);
	strscpy(subsys->firmware, NVT_DEFAULT_FIRMWARE);
	get_random_bytes(serial, sizeof(serial));
	bin2hex(subsys->serial, serial, sizeof(serial));
	subsys->created = ktime_get_seconds();
	return 0;
}

/**
 * nvt_subsys_destroy() - free what nvt_subsys_init() allocated
 * @subsys: the subsystem, which has no controller and no namespace left
 *
 * Context: waits for the subsystem's workqueue.
 */
void nvt_subsys_destroy(struct nvt_subsys *subsys)
{
	destroy_workqueue(subsys->wq);
	xa_destroy(&subsys->namespaces);
	xa_destroy(&subsys->ctrls);
	free_percpu(subsys->stats);
}

static struct nvt_allowed_host *find_host(const struct nvt_subsys *subsys, const char *nqn)
{
	struct nvt_allowed_host *allowed;

	lockdep_assert_held(&nvt_lock);
	list_for_each_entry(allowed, &subsys->allowed_hosts, entry) {
		if (!strcmp(config_item_name(&allowed->host->group.cg_item), nqn))
			return allowed;
	}
	return NULL;
}

/* The host of that name if @subsys lists it, or NULL. The caller holds nvt_lock. */
struct nvt_host *nvt_subsys_find_host(const struct nvt_subsys *subsys, const char *nqn)
{
	struct nvt_allowed_host *allowed = find_host(subsys, nqn);

	return allowed ? allowed->host : NULL;
}

/**
 * nvt_subsys_allows() - tell whether a subsystem admits a host
 * @subsys: the subsystem
 * @hostnqn: the host's name
 *
 * Context: holds nvt_lock.
 * Return: true if the subsystem allows any host, or has this one among its allowed hosts.
 */
bool nvt_subsys_allows(const struct nvt_subsys *subsys, const char *hostnqn)
{
	return subsys->allow_any_host || find_host(subsys, hostnqn);
}

/* This takes no reference: configfs keeps the host's directory for as long as a link to it. */
static int host_allow(struct config_item *dir, struct config_item *target)
{
	struct nvt_subsys *subsys = to_nvt_subsys(dir->ci_parent);
	struct nvt_allowed_host *allowed;

	if (target->ci_type != &nvt_host_type)
		return -EINVAL;

	guard(mutex)(&nvt_lock);
	if (subsys->allow_any_host) {
		pr_err("%s allows any host: clear attr_allow_any_host first\n", subsys->nqn);
		return -EINVAL;
	}
	if (find_host(subsys, config_item_name(target)))
		return -EEXIST;
	allowed = kzalloc(sizeof(*allowed), GFP_KERNEL);
	if (!allowed)
		return -ENOMEM;
	allowed->host = to_nvt_host(target);
	list_add_tail(&allowed->entry, &subsys->allowed_hosts);
	/* Any controller in this name dates from when any host was allowed, and is unproved. */
	if (nvt_host_has_key(allowed->host))
		nvt_subsys_disconnect_host(subsys, config_item_name(target));
	nvt_discovery_subsys_changed(subsys);
	return 0;
}

static void host_revoke(struct config_item *dir, struct config_item *target)
{
	struct nvt_subsys *subsys = to_nvt_subsys(dir->ci_parent);
	struct nvt_allowed_host *allowed;

	guard(mutex)(&nvt_lock);
	allowed = find_host(subsys, config_item_name(target));
	nvt_subsys_disconnect_host(subsys, config_item_name(target));
	list_del(&allowed->entry);
	kfree(allowed);
	nvt_discovery_subsys_changed(subsys);
}

static struct configfs_item_operations allowed_hosts_ops = {
	.allow_link = host_allow,
	.drop_link = host_revoke,
};

static const struct config_item_type allowed_hosts_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &allowed_hosts_ops,
};

static ssize_t subsys_attr_allow_any_host_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_subsys(item)->allow_any_host);
}

/* Clearing this disconnects nobody, so that allowed_hosts can be filled without an outage. */
static ssize_t subsys_attr_allow_any_host_store(struct config_item *item, const char *page,
						size_t count)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);
	bool allow;

	if (kstrtobool(page, &allow))
		return -EINVAL;

	guard(mutex)(&nvt_lock);
	if (allow && !list_empty(&subsys->allowed_hosts)) {
		pr_err("%s has allowed_hosts, so it can't allow any host\n", subsys->nqn);
		return -EINVAL;
	}
	if (allow != subsys->allow_any_host) {
		subsys->allow_any_host = allow;
		nvt_discovery_subsys_changed(subsys);
	}
	return count;
}
CONFIGFS_ATTR(subsys_, attr_allow_any_host);

/*
 * The identity may change only while no host is connected. A host would take controllers
 * with different identities for parts of different subsystems.
 */
static int check_no_controllers(struct nvt_subsys *subsys)
{
	lockdep_assert_held(&nvt_lock);
	if (xa_empty(&subsys->ctrls))
		return 0;
	pr_err("%s can't change its identity while hosts are connected\n", subsys->nqn);
	return -EBUSY;
}

static ssize_t text_show(char *page, const char *text)
{
	guard(mutex)(&nvt_lock);
	return sysfs_emit(page, "%s\n", text);
}

static int text_store(struct nvt_subsys *subsys, const char *page, char *text, size_t size)
{
	int err;

	guard(mutex)(&nvt_lock);
	err = check_no_controllers(subsys);
	if (err)
		return err;
	return nvt_parse_text(page, text, size);
}

static ssize_t subsys_attr_serial_show(struct config_item *item, char *page)
{
	return text_show(page, to_nvt_subsys(item)->serial);
}

static ssize_t subsys_attr_serial_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);
	int err;

	err = text_store(subsys, page, subsys->serial, sizeof(subsys->serial));
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(subsys_, attr_serial);

static ssize_t subsys_attr_model_show(struct config_item *item, char *page)
{
	return text_show(page, to_nvt_subsys(item)->model);
}

static ssize_t subsys_attr_model_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);
	int err;

	err = text_store(subsys, page, subsys->model, sizeof(subsys->model));
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(subsys_, attr_model);

static ssize_t subsys_attr_firmware_show(struct config_item *item, char *page)
{
	return text_show(page, to_nvt_subsys(item)->firmware);
}

static ssize_t subsys_attr_firmware_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);
	int err;

	err = text_store(subsys, page, subsys->firmware, sizeof(subsys->firmware));
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(subsys_, attr_firmware);

static ssize_t subsys_attr_version_show(struct config_item *item, char *page)
{
	u32 version = READ_ONCE(to_nvt_subsys(item)->version);

	if (!NVME_TERTIARY(version))
		return sysfs_emit(page, "%u.%u\n", NVME_MAJOR(version), NVME_MINOR(version));
	return sysfs_emit(page, "%u.%u.%u\n", NVME_MAJOR(version), NVME_MINOR(version),
			  NVME_TERTIARY(version));
}

static ssize_t subsys_attr_version_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);
	u32 major, minor, tertiary = 0;
	int err;

	if (sscanf(page, "%u.%u.%u", &major, &minor, &tertiary) < 2 ||
	    !major || major > U16_MAX || minor > U8_MAX || tertiary > U8_MAX)
		return -EINVAL;

	guard(mutex)(&nvt_lock);
	err = check_no_controllers(subsys);
	if (err)
		return err;
	subsys->version = NVME_VS(major, minor, tertiary);
	return count;
}
CONFIGFS_ATTR(subsys_, attr_version);

/* Sets @id, one of the numbers by which Identify names the subsystem's maker. */
static ssize_t maker_store(struct config_item *item, u32 *id, u32 max, const char *page,
			   size_t count)
{
	int err;

	guard(mutex)(&nvt_lock);
	err = check_no_controllers(to_nvt_subsys(item));
	if (err)
		return err;
	err = nvt_parse_number(page, 0, max, id);
	if (err)
		return err;
	return count;
}

static ssize_t subsys_attr_ieee_oui_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "0x%06x\n", to_nvt_subsys(item)->ieee_oui);
}

static ssize_t subsys_attr_ieee_oui_store(struct config_item *item, const char *page, size_t count)
{
	return maker_store(item, &to_nvt_subsys(item)->ieee_oui, GENMASK(23, 0), page, count);
}
CONFIGFS_ATTR(subsys_, attr_ieee_oui);

static ssize_t subsys_attr_vendor_id_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "0x%x\n", to_nvt_subsys(item)->vendor_id);
}

static ssize_t subsys_attr_vendor_id_store(struct config_item *item, const char *page, size_t count)
{
	return maker_store(item, &to_nvt_subsys(item)->vendor_id, U16_MAX, page, count);
}
CONFIGFS_ATTR(subsys_, attr_vendor_id);

static ssize_t subsys_attr_subsys_vendor_id_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "0x%x\n", to_nvt_subsys(item)->subsys_vendor_id);
}

static ssize_t subsys_attr_subsys_vendor_id_store(struct config_item *item, const char *page,
						  size_t count)
{
	return maker_store(item, &to_nvt_subsys(item)->subsys_vendor_id, U16_MAX, page, count);
}
CONFIGFS_ATTR(subsys_, attr_subsys_vendor_id);

static ssize_t subsys_attr_cntlid_min_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%u\n", to_nvt_subsys(item)->cntlid_min);
}

static ssize_t subsys_attr_cntlid_min_store(struct config_item *item, const char *page,
					    size_t count)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);
	int err;

	guard(mutex)(&nvt_lock);
	err = nvt_parse_number(page, NVME_CNTLID_MIN, subsys->cntlid_max, &subsys->cntlid_min);
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(subsys_, attr_cntlid_min);

static ssize_t subsys_attr_cntlid_max_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%u\n", to_nvt_subsys(item)->cntlid_max);
}

static ssize_t subsys_attr_cntlid_max_store(struct config_item *item, const char *page,
					    size_t count)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);
	int err;

	guard(mutex)(&nvt_lock);
	err = nvt_parse_number(page, subsys->cntlid_min, NVME_CNTLID_MAX, &subsys->cntlid_max);
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(subsys_, attr_cntlid_max);

static ssize_t subsys_attr_qid_max_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%u\n", to_nvt_subsys(item)->qid_max);
}

/* Hosts learn the new number by reconnecting, so a change ends their controllers. */
static ssize_t subsys_attr_qid_max_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);
	struct nvt_ctrl *ctrl;
	unsigned long cntlid;
	u32 qid_max;

	if (nvt_parse_number(page, 1, NVT_MAX_QID, &qid_max))
		return -EINVAL;

	guard(mutex)(&nvt_lock);
	if (qid_max != subsys->qid_max) {
		subsys->qid_max = qid_max;
		xa_for_each(&subsys->ctrls, cntlid, ctrl)
			nvt_ctrl_disconnect(ctrl);
	}
	return count;
}
CONFIGFS_ATTR(subsys_, attr_qid_max);

static ssize_t subsys_attr_pi_enable_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_subsys(item)->wants_pi);
}

static ssize_t subsys_attr_pi_enable_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);
	struct nvt_port *port;

	guard(mutex)(&nvt_lock);
	if (kstrtobool(page, &subsys->wants_pi))
		return -EINVAL;
	list_for_each_entry(port, &nvt_ports, addr.entry) {
		if (nvt_port_find_link(port, subsys->nqn) && nvt_check_no_pi(port, subsys)) {
			subsys->wants_pi = false;
			return -EOPNOTSUPP;
		}
	}
	return count;
}
CONFIGFS_ATTR(subsys_, attr_pi_enable);

static struct configfs_attribute *subsys_attrs[] = {
	&subsys_attr_attr_allow_any_host,
	&subsys_attr_attr_cntlid_max,
	&subsys_attr_attr_cntlid_min,
	&subsys_attr_attr_firmware,
	&subsys_attr_attr_ieee_oui,
	&subsys_attr_attr_model,
	&subsys_attr_attr_pi_enable,
	&subsys_attr_attr_qid_max,
	&subsys_attr_attr_serial,
	&subsys_attr_attr_subsys_vendor_id,
	&subsys_attr_attr_vendor_id,
	&subsys_attr_attr_version,
	NULL
};

/* configfs removes a subsystem only when it has no namespace, no host and no link. */
static void subsys_release(struct config_item *item)
{
	struct nvt_subsys *subsys = to_nvt_subsys(item);

	nvt_subsys_destroy(subsys);
	kfree(subsys);
}

static struct configfs_item_operations subsys_ops = {
	.release = subsys_release,
};

const struct config_item_type nvt_subsys_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &subsys_ops,
	.ct_attrs = subsys_attrs,
};

static struct config_group *subsys_make(struct config_group *parent, const char *name)
{
	struct nvt_subsys *subsys;
	int err;

	if (strlen(name) > NVMF_NQN_SIZE)
		return ERR_PTR(-ENAMETOOLONG);
	scoped_guard(mutex, &nvt_lock) {
		if (nvt_is_discovery_nqn(name))
			return ERR_PTR(-EINVAL);
	}
	subsys = kzalloc(sizeof(*subsys), GFP_KERNEL);
	if (!subsys)
		return ERR_PTR(-ENOMEM);
	err = nvt_subsys_init(subsys, name);
	if (err) {
		kfree(subsys);
		return ERR_PTR(err);
	}
	config_group_init_type_name(&subsys->group, name, &nvt_subsys_type);
	nvt_config_add_dir(&subsys->group, &subsys->namespaces_dir, "namespaces",
			   &nvt_namespaces_type);
	nvt_config_add_dir(&subsys->group, &subsys->allowed_hosts_dir, "allowed_hosts",
			   &allowed_hosts_type);
	nvt_config_add_dir(&subsys->group, &subsys->passthru.group, "passthru", &nvt_passthru_type);
	return &subsys->group;
}

static struct configfs_group_operations subsystems_ops = {
	.make_group = subsys_make,
};

const struct config_item_type nvt_subsystems_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &subsystems_ops,
};
