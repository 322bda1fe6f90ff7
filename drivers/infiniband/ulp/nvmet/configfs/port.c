// SPDX-License-Identifier: GPL-2.0-only
/*
 * The directory ports/ID: a port's parameters, its links to subsystems, and the states of
 * its asymmetric namespace access (ANA) groups. The first link starts the port's listener,
 * and removing the last link stops it.
 */
#include <linux/nsproxy.h>
#include <net/net_namespace.h>

#include "configfs/internal.h"

#define NVT_MIN_QUEUE_SIZE	16
#define NVT_DEFAULT_INLINE	SZ_4K

LIST_HEAD(nvt_ports);	/* the enabled ones; under nvt_lock */

/**
 * nvt_port_find_link() - find a subsystem among those that a port offers
 * @port: the port
 * @nqn: the subsystem's name
 *
 * Context: holds nvt_lock.
 * Return: the link between the port and the subsystem, or NULL.
 */
struct nvt_subsys_link *nvt_port_find_link(struct nvt_port *port, const char *nqn)
{
	struct nvt_subsys_link *link;

	lockdep_assert_held(&nvt_lock);
	list_for_each_entry(link, &port->links, entry) {
		if (!strcmp(link->subsys->nqn, nqn))
			return link;
	}
	return NULL;
}

static void port_set_enabled(struct nvt_port *port, bool enable)
{
	guard(mutex)(&nvt_lock);
	port->addr.enabled = enable;
	if (!enable) {
		list_del(&port->addr.entry);
		return;
	}
	list_add_tail(&port->addr.entry, &nvt_ports);

	/* Apply the defaults and limits in place, so that the files show the sizes in force. */
	if (port->inline_size < 0)
		port->inline_size = NVT_DEFAULT_INLINE;
	port->inline_size = min(port->inline_size, NVT_MAX_INLINE);
	if (port->max_queue_size < 0)
		port->max_queue_size = NVME_RDMA_DEFAULT_QUEUE_SIZE;
	port->max_queue_size = clamp(port->max_queue_size, NVT_MIN_QUEUE_SIZE,
				     NVME_RDMA_MAX_QUEUE_SIZE);
	port->mdts = max(port->mdts, 0);
	port->max_transfer = SZ_4K << min_not_zero(port->mdts, ilog2(NVT_MAX_TRANSFER / SZ_4K));
	port->enabled_at = jiffies;
}

static int port_start(struct nvt_port *port)
{
	struct nvt_listener *listener;

	port_set_enabled(port, true);
	listener = nvt_listener_start(port);
	if (IS_ERR(listener)) {
		port_set_enabled(port, false);
		return PTR_ERR(listener);
	}
	port->listener = listener;
	return 0;
}

static void port_stop(struct nvt_port *port)
{
	nvt_listener_stop(port->listener);
	port->listener = NULL;
	port_set_enabled(port, false);
}

/*
 * This target has no protection information (PI). On Linux's, hosts get it if both the port and
 * the subsystem have their switch on. So one switch does no harm, and this refuses the pair.
 * To refuse a switch by itself would not do: nvmetcli would go on, and serve the disk unprotected.
 */
int nvt_check_no_pi(const struct nvt_port *port, const struct nvt_subsys *subsys)
{
	lockdep_assert_held(&nvt_lock);
	if (!port->wants_pi || !subsys->wants_pi)
		return 0;
	pr_err("param_pi_enable of port %u and attr_pi_enable of %s ask for protection information, which this target lacks\n",
	       port->addr.portid, subsys->nqn);
	return -EOPNOTSUPP;
}

static int link_add(struct nvt_port *port, struct nvt_subsys *subsys)
{
	struct nvt_subsys_link *link;
	int err;

	guard(mutex)(&nvt_lock);
	if (nvt_port_find_link(port, subsys->nqn))
		return -EEXIST;
	err = nvt_check_no_pi(port, subsys);
	if (err)
		return err;
	link = kzalloc(sizeof(*link), GFP_KERNEL);
	if (!link)
		return -ENOMEM;
	link->subsys = subsys;
	list_add_tail(&link->entry, &port->links);
	nvt_discovery_port_changed(port);
	return 0;
}

/* Disconnects the controllers that use the link, and waits until they have been freed. */
static void link_remove(struct nvt_port *port, struct nvt_subsys *subsys)
{
	struct nvt_subsys_link *link;
	struct nvt_ctrl *ctrl;
	unsigned long cntlid;

	mutex_lock(&nvt_lock);
	link = nvt_port_find_link(port, subsys->nqn);
	list_del(&link->entry);
	xa_for_each(&subsys->ctrls, cntlid, ctrl) {
		if (ctrl->link == link)
			nvt_ctrl_disconnect(ctrl);
	}
	nvt_discovery_port_changed(port);
	mutex_unlock(&nvt_lock);

	wait_var_event(&link->nr_ctrls, !atomic_read(&link->nr_ctrls));
	kfree(link);
}

/*
 * The first link is added before the port listens, and the last is removed after it has
 * stopped. Otherwise a reconnecting host could be told that its subsystem doesn't exist, and
 * would give up for good.
 */
static int port_link_subsys(struct config_item *dir, struct config_item *target)
{
	struct nvt_port *port = to_nvt_port(dir->ci_parent);
	int err;

	if (target->ci_type != &nvt_subsys_type)
		return -EINVAL;

	guard(mutex)(&port->lock);
	err = link_add(port, to_nvt_subsys(target));
	if (err || port->listener)
		return err;
	err = port_start(port);
	if (err)
		link_remove(port, to_nvt_subsys(target));
	return err;
}

static void port_unlink_subsys(struct config_item *dir, struct config_item *target)
{
	struct nvt_port *port = to_nvt_port(dir->ci_parent);

	guard(mutex)(&port->lock);
	if (list_is_singular(&port->links))
		port_stop(port);
	link_remove(port, to_nvt_subsys(target));
}

static struct configfs_item_operations port_subsystems_ops = {
	.allow_link = port_link_subsys,
	.drop_link = port_unlink_subsys,
};

static const struct config_item_type port_subsystems_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &port_subsystems_ops,
};

static const struct nvt_keyword ana_states[] = {
	{ "optimized", NVME_ANA_OPTIMIZED },
	{ "non-optimized", NVME_ANA_NONOPTIMIZED },
	{ "inaccessible", NVME_ANA_INACCESSIBLE },
	{ "persistent-loss", NVME_ANA_PERSISTENT_LOSS },
	{ "change", NVME_ANA_CHANGE },
	{}
};

static struct nvt_ana_group *to_nvt_ana_group(struct config_item *item)
{
	return container_of(item, struct nvt_ana_group, group.cg_item);
}

static void ana_set_state(struct nvt_ana_group *group, u8 state)
{
	struct nvt_subsys_link *link;

	guard(mutex)(&nvt_lock);
	WRITE_ONCE(group->port->ana_state[group->id], state);
	list_for_each_entry(link, &group->port->links, entry)
		nvt_notify_ana(link->subsys, group->port);
}

static ssize_t ana_ana_state_show(struct config_item *item, char *page)
{
	struct nvt_ana_group *group = to_nvt_ana_group(item);

	return nvt_show_keyword(page, ana_states, READ_ONCE(group->port->ana_state[group->id]));
}

static ssize_t ana_ana_state_store(struct config_item *item, const char *page, size_t count)
{
	u8 state;

	if (nvt_parse_keyword(page, ana_states, &state))
		return -EINVAL;
	ana_set_state(to_nvt_ana_group(item), state);
	return count;
}
CONFIGFS_ATTR(ana_, ana_state);

static struct configfs_attribute *ana_attrs[] = {
	&ana_attr_ana_state,
	NULL
};

static void ana_release(struct config_item *item)
{
	kfree(to_nvt_ana_group(item));
}

static struct configfs_item_operations ana_ops = {
	.release = ana_release,
};

static const struct config_item_type ana_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &ana_ops,
	.ct_attrs = ana_attrs,
};

/* Group 1 is a member of struct nvt_port, so it has no release operation. */
static const struct config_item_type first_ana_type = {
	.ct_owner = THIS_MODULE,
	.ct_attrs = ana_attrs,
};

static struct config_group *ana_make(struct config_group *dir, const char *name)
{
	struct nvt_ana_group *group;
	u32 id;

	if (nvt_parse_number(name, 2, NVT_MAX_ANA_GROUP, &id))
		return ERR_PTR(-EINVAL);
	group = kzalloc(sizeof(*group), GFP_KERNEL);
	if (!group)
		return ERR_PTR(-ENOMEM);
	group->port = to_nvt_port(dir->cg_item.ci_parent);
	group->id = id;
	config_group_init_type_name(&group->group, name, &ana_type);
	return &group->group;
}

static void ana_removed(struct config_group *dir, struct config_item *item)
{
	ana_set_state(to_nvt_ana_group(item), NVME_ANA_INACCESSIBLE);
}

static struct configfs_group_operations ana_groups_ops = {
	.make_group = ana_make,
	.disconnect_notify = ana_removed,
};

static const struct config_item_type ana_groups_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &ana_groups_ops,
};

static ssize_t param_store(struct nvt_port *port, int *param, const char *page, size_t count)
{
	int err;

	guard(mutex)(&nvt_lock);
	err = nvt_address_check_disabled(&port->addr);
	if (err)
		return err;
	err = kstrtoint(page, 0, param);
	if (err)
		return err;
	return count;
}

static ssize_t port_param_inline_data_size_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_port(item)->inline_size);
}

static ssize_t port_param_inline_data_size_store(struct config_item *item, const char *page,
						 size_t count)
{
	return param_store(to_nvt_port(item), &to_nvt_port(item)->inline_size, page, count);
}
CONFIGFS_ATTR(port_, param_inline_data_size);

static ssize_t port_param_max_queue_size_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_port(item)->max_queue_size);
}

static ssize_t port_param_max_queue_size_store(struct config_item *item, const char *page,
					       size_t count)
{
	return param_store(to_nvt_port(item), &to_nvt_port(item)->max_queue_size, page, count);
}
CONFIGFS_ATTR(port_, param_max_queue_size);

static ssize_t port_param_mdts_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_port(item)->mdts);
}

static ssize_t port_param_mdts_store(struct config_item *item, const char *page, size_t count)
{
	return param_store(to_nvt_port(item), &to_nvt_port(item)->mdts, page, count);
}
CONFIGFS_ATTR(port_, param_mdts);

static ssize_t port_param_pi_enable_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_port(item)->wants_pi);
}

static ssize_t port_param_pi_enable_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_port *port = to_nvt_port(item);
	int err;

	guard(mutex)(&nvt_lock);
	err = nvt_address_check_disabled(&port->addr);
	if (err)
		return err;
	err = kstrtobool(page, &port->wants_pi);
	if (err)
		return err;
	return count;
}
CONFIGFS_ATTR(port_, param_pi_enable);

static struct configfs_attribute *port_attrs[] = {
	&nvt_attr_addr_adrfam,
	&nvt_attr_addr_traddr,
	&nvt_attr_addr_treq,
	&nvt_attr_addr_trsvcid,
	&nvt_attr_addr_trtype,
	&nvt_attr_addr_tsas,
	&port_attr_param_inline_data_size,
	&port_attr_param_max_queue_size,
	&port_attr_param_mdts,
	&port_attr_param_pi_enable,
	NULL
};

static void port_release(struct config_item *item)
{
	struct nvt_port *port = to_nvt_port(item);

	put_net(port->net);
	kfree(port);
}

static struct configfs_item_operations port_ops = {
	.release = port_release,
};

static const struct config_item_type port_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &port_ops,
	.ct_attrs = port_attrs,
};

static struct config_group *port_make(struct config_group *dir, const char *name)
{
	struct nvt_port *port;
	u32 portid;

	if (nvt_parse_number(name, 0, U16_MAX, &portid))
		return ERR_PTR(-EINVAL);
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return ERR_PTR(-ENOMEM);
	port->addr.portid = portid;
	port->net = get_net(current->nsproxy->net_ns);
	port->inline_size = -1;
	port->max_queue_size = -1;
	port->mdts = -1;
	mutex_init(&port->lock);
	INIT_LIST_HEAD(&port->links);
	INIT_LIST_HEAD(&port->referrals);
	memset(port->ana_state, NVME_ANA_INACCESSIBLE, sizeof(port->ana_state));
	port->ana_state[1] = NVME_ANA_OPTIMIZED;
	port->first_ana_group.port = port;
	port->first_ana_group.id = 1;

	config_group_init_type_name(&port->addr.group, name, &port_type);
	nvt_config_add_dir(&port->addr.group, &port->subsystems_dir, "subsystems",
			   &port_subsystems_type);
	nvt_config_add_dir(&port->addr.group, &port->referrals_dir, "referrals",
			   &nvt_referrals_type);
	nvt_config_add_dir(&port->addr.group, &port->ana_dir, "ana_groups", &ana_groups_type);
	nvt_config_add_dir(&port->ana_dir, &port->first_ana_group.group, "1", &first_ana_type);
	return &port->addr.group;
}

static struct configfs_group_operations ports_ops = {
	.make_group = port_make,
};

const struct config_item_type nvt_ports_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &ports_ops,
};
