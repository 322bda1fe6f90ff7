// SPDX-License-Identifier: GPL-2.0-only
/*
 * The configfs folder softhca/nodes/NAME. Its files describe a node, and writing 1 to
 * "enable" creates the node. configfs refuses to remove a folder that holds a cable or that
 * a cable links to, so a node outlives its cables.
 */
#include "fabric/internal.h"

struct node_item {
	struct config_group group;
	struct fabric_identity id;
	struct fabric_node *node;
	struct mutex live_lock;		/* held while the node's device comes or goes */
};

static const struct config_item_type node_type;

static const char *const type_names[] = {
	[RDMA_NODE_IB_CA] = "hca",
	[RDMA_NODE_IB_SWITCH] = "switch",
	[RDMA_NODE_IB_ROUTER] = "router",
};

static struct node_item *to_node_item(struct config_item *item)
{
	return container_of(to_config_group(item), struct node_item, group);
}

static struct fabric_identity *id_of(struct config_item *item)
{
	return &to_node_item(item)->id;
}

/* Returns the node of @item, or NULL if @item is not the folder of an enabled node. */
struct fabric_node *fabric_configfs_node(struct config_item *item)
{
	lockdep_assert_held(&fabric_lock);
	return item->ci_type == &node_type ? to_node_item(item)->node : NULL;
}

/* Parses a number that is fixed once the node is enabled. */
static int parse_fixed_number(struct config_item *item, const char *page, u64 min, u64 max,
			      u64 *value)
{
	if (fabric_configfs_node(item))
		return -EBUSY;
	return fabric_configfs_parse_number(page, min, max, value);
}

#define NODE_STORE(name, field, min, max)						\
static ssize_t node_##name##_store(struct config_item *item, const char *page, size_t len) \
{											\
	struct fabric_identity *id = id_of(item);					\
	u64 value;									\
	int err;									\
											\
	guard(mutex)(&fabric_lock);							\
	err = parse_fixed_number(item, page, min, max, &value);				\
	if (err)									\
		return err;								\
	(field) = value;								\
	return len;									\
}

#define NODE_SHOW(name, format, value)							\
static ssize_t node_##name##_show(struct config_item *item, char *page)			\
{											\
	const struct fabric_identity *id = id_of(item);					\
											\
	guard(mutex)(&fabric_lock);							\
	return sysfs_emit(page, format "\n", value);					\
}

NODE_SHOW(type, "%s", type_names[id->type])
NODE_SHOW(ports, "%u", id->nr_ports)
NODE_STORE(ports, id->nr_ports, 1, FABRIC_MAX_SWITCH_PORTS)
NODE_SHOW(guid, "0x%016llx", id->guid)
NODE_STORE(guid, id->guid, 1, U64_MAX)
NODE_SHOW(system_guid, "0x%016llx", id->system_guid ?: id->guid)
NODE_STORE(system_guid, id->system_guid, 1, U64_MAX)
NODE_SHOW(vendor_id, "0x%x", id->vendor_id)
NODE_STORE(vendor_id, id->vendor_id, 0, GENMASK(23, 0))
NODE_SHOW(device_id, "0x%x", id->device_id)
NODE_STORE(device_id, id->device_id, 0, U16_MAX)
NODE_SHOW(enhanced_port0, "%d", id->enhanced_port0)
NODE_STORE(enhanced_port0, id->enhanced_port0, 0, 1)
NODE_SHOW(description, "%.64s", id->description)

static ssize_t node_type_store(struct config_item *item, const char *page, size_t len)
{
	/* Node types start at 1, and the NULL in type_names[0] would end the search. */
	int index = __sysfs_match_string(type_names + 1, ARRAY_SIZE(type_names) - 1, page);

	guard(mutex)(&fabric_lock);
	if (fabric_configfs_node(item))
		return -EBUSY;
	if (index < 0)
		return index;
	id_of(item)->type = index + 1;
	return len;
}

static ssize_t node_description_store(struct config_item *item, const char *page, size_t len)
{
	size_t used = len - (page[len - 1] == '\n');
	struct node_item *ni = to_node_item(item);

	if (used > sizeof(ni->id.description))
		return -E2BIG;
	guard(mutex)(&fabric_lock);
	memcpy_and_pad(ni->id.description, sizeof(ni->id.description), page, used, 0);
	if (ni->node)
		fabric_node_set_description(ni->node, ni->id.description);
	return len;
}

/* Turns the space after a list's last word into a newline. */
static ssize_t terminate_list(char *page, int len)
{
	if (len)
		page[len - 1] = '\n';
	return len;
}

static ssize_t node_port_guids_show(struct config_item *item, char *page)
{
	const struct fabric_identity *id = id_of(item);
	int len = 0;

	guard(mutex)(&fabric_lock);
	for (unsigned int i = 0; i < fabric_nr_endports(id) && i < FABRIC_MAX_HCA_PORTS; i++)
		len += sysfs_emit_at(page, len, "0x%016llx ", fabric_port_guid(id, i));
	return terminate_list(page, len);
}

static int set_port_guids(struct config_item *item, char **words, int count)
{
	u64 guids[FABRIC_MAX_HCA_PORTS] = {};

	if (!count || count > ARRAY_SIZE(guids))
		return -EINVAL;
	guard(mutex)(&fabric_lock);
	for (int i = 0; i < count; i++) {
		int err = parse_fixed_number(item, words[i], 1, U64_MAX, &guids[i]);

		if (err)
			return err;
	}
	memcpy(id_of(item)->port_guids, guids, sizeof(guids));
	return 0;
}

static ssize_t node_port_guids_store(struct config_item *item, const char *page, size_t len)
{
	char **words;
	int count, err;

	words = argv_split(GFP_KERNEL, page, &count);
	if (!words)
		return -ENOMEM;
	err = set_port_guids(item, words, count);
	argv_free(words);
	if (err)
		return err;
	return len;
}

static ssize_t node_machine_show(struct config_item *item, char *page)
{
	guard(mutex)(&fabric_lock);
	return fabric_configfs_show_address(page, &id_of(item)->address);
}

static ssize_t node_machine_store(struct config_item *item, const char *page, size_t len)
{
	union fabric_address address;
	int err;

	err = fabric_configfs_parse_address(page, &address);
	if (err)
		return err;
	guard(mutex)(&fabric_lock);
	if (fabric_configfs_node(item))
		return -EBUSY;
	id_of(item)->address = address;
	return len;
}

static ssize_t node_powered_show(struct config_item *item, char *page)
{
	struct fabric_node *node;

	guard(mutex)(&fabric_lock);
	node = fabric_configfs_node(item);
	return sysfs_emit(page, "%d\n", node && node->powered);
}

static ssize_t node_powered_store(struct config_item *item, const char *page, size_t len)
{
	struct fabric_node *node;
	bool on;

	guard(mutex)(&fabric_lock);
	node = fabric_configfs_node(item);
	if (!node || kstrtobool(page, &on))
		return -EINVAL;
	fabric_node_set_power(node, on);
	return len;
}

static ssize_t node_enable_show(struct config_item *item, char *page)
{
	guard(mutex)(&fabric_lock);
	return sysfs_emit(page, "%d\n", !!fabric_configfs_node(item));
}

static ssize_t node_enable_store(struct config_item *item, const char *page, size_t len)
{
	struct node_item *ni = to_node_item(item);
	struct fabric_node *node;
	bool enable;

	if (kstrtobool(page, &enable))
		return -EINVAL;
	guard(mutex)(&fabric_lock);
	if (enable == !!ni->node)
		return len;
	/* Only rmdir destroys a node. */
	if (!enable)
		return -EBUSY;
	node = fabric_node_create(&ni->id, &fabric_agents);
	if (IS_ERR(node))
		return PTR_ERR(node);
	ni->node = node;
	return len;
}

static struct softhca_device *device_of(struct config_item *item)
{
	struct fabric_node *node = fabric_configfs_node(item);

	return node ? node->device : NULL;
}

static ssize_t node_live_show(struct config_item *item, char *page)
{
	guard(mutex)(&fabric_lock);
	return sysfs_emit(page, "%d\n", !!device_of(item));
}

static int set_live(struct config_item *item, bool live)
{
	struct node_item *ni = to_node_item(item);

	guard(mutex)(&ni->live_lock);
	scoped_guard(mutex, &fabric_lock) {
		if (live == !!device_of(item))
			return 0;
		if (!ni->node || ni->id.type != RDMA_NODE_IB_CA || ni->node->remote)
			return -EINVAL;
	}
	if (live)
		return fabric_hca_register(ni->node);
	fabric_hca_unregister(ni->node);
	return 0;
}

static ssize_t node_live_store(struct config_item *item, const char *page, size_t len)
{
	bool live;
	int err;

	err = kstrtobool(page, &live);
	if (err)
		return err;
	err = set_live(item, live);
	if (err)
		return err;
	return len;
}

static ssize_t node_device_show(struct config_item *item, char *page)
{
	struct softhca_device *dev;

	guard(mutex)(&fabric_lock);
	dev = device_of(item);
	/* Use ibdev.name, because a rename would free the string that dev_name() returns. */
	return sysfs_emit(page, "%.*s\n", IB_DEVICE_NAME_MAX, dev ? dev->ibdev.name : "");
}

static ssize_t node_lids_show(struct config_item *item, char *page)
{
	struct fabric_node *node;
	int len = 0;

	guard(mutex)(&fabric_lock);
	node = fabric_configfs_node(item);
	for (unsigned int i = 0; node && i < fabric_nr_endports(&node->id); i++)
		len += sysfs_emit_at(page, len, "%u ", node->endports[i].lid);
	return terminate_list(page, len);
}

static const char *state_name(const struct fabric_port *port)
{
	static const char *const names[] = {
		[IB_PORT_DOWN] = "polling",
		[IB_PORT_INIT] = "init",
		[IB_PORT_ARMED] = "armed",
		[IB_PORT_ACTIVE] = "active",
	};

	return port->disabled ? "disabled" : names[port->state];
}

static ssize_t node_port_states_show(struct config_item *item, char *page)
{
	struct fabric_node *node;
	int len = 0;

	guard(mutex)(&fabric_lock);
	node = fabric_configfs_node(item);
	if (!node || node->remote)
		return 0;
	for (unsigned int num = fabric_first_port(&node->id); num <= node->id.nr_ports; num++)
		len += sysfs_emit_at(page, len, "%s ", state_name(&node->ports[num]));
	return terminate_list(page, len);
}

CONFIGFS_ATTR(node_, type);
CONFIGFS_ATTR(node_, ports);
CONFIGFS_ATTR(node_, guid);
CONFIGFS_ATTR(node_, system_guid);
CONFIGFS_ATTR(node_, port_guids);
CONFIGFS_ATTR(node_, vendor_id);
CONFIGFS_ATTR(node_, device_id);
CONFIGFS_ATTR(node_, enhanced_port0);
CONFIGFS_ATTR(node_, description);
CONFIGFS_ATTR(node_, machine);
CONFIGFS_ATTR(node_, enable);
CONFIGFS_ATTR(node_, powered);
CONFIGFS_ATTR(node_, live);
CONFIGFS_ATTR_RO(node_, device);
CONFIGFS_ATTR_RO(node_, lids);
CONFIGFS_ATTR_RO(node_, port_states);

static struct configfs_attribute *node_attrs[] = {
	&node_attr_type,
	&node_attr_ports,
	&node_attr_guid,
	&node_attr_system_guid,
	&node_attr_port_guids,
	&node_attr_vendor_id,
	&node_attr_device_id,
	&node_attr_enhanced_port0,
	&node_attr_description,
	&node_attr_machine,
	&node_attr_enable,
	&node_attr_powered,
	&node_attr_live,
	&node_attr_device,
	&node_attr_lids,
	&node_attr_port_states,
	NULL
};

static void release_node(struct config_item *item)
{
	kfree(to_node_item(item));
}

static struct configfs_item_operations node_item_ops = {
	.release = release_node,
};

static struct configfs_group_operations node_group_ops = {
	.make_item = fabric_configfs_make_cable,
};

static const struct config_item_type node_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &node_item_ops,
	.ct_group_ops = &node_group_ops,
	.ct_attrs = node_attrs,
};

static struct config_group *make_node(struct config_group *nodes, const char *name)
{
	struct node_item *ni = kzalloc(sizeof(*ni), GFP_KERNEL);

	if (!ni)
		return ERR_PTR(-ENOMEM);
	ni->id.type = RDMA_NODE_IB_CA;
	ni->id.nr_ports = 1;
	memcpy(ni->id.description, name, strnlen(name, sizeof(ni->id.description)));
	mutex_init(&ni->live_lock);
	config_group_init_type_name(&ni->group, name, &node_type);
	return &ni->group;
}

/* Called for rmdir. configfs has waited for all reads and writes of the folder's files. */
static void drop_node(struct config_group *nodes, struct config_item *item)
{
	struct fabric_node *node = to_node_item(item)->node;

	set_live(item, false);
	scoped_guard(mutex, &fabric_lock)
		to_node_item(item)->node = NULL;
	if (node)
		fabric_node_destroy(node);
	config_item_put(item);
}

static struct configfs_group_operations nodes_group_ops = {
	.make_group = make_node,
	.drop_item = drop_node,
};

const struct config_item_type fabric_configfs_nodes_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &nodes_group_ops,
};
