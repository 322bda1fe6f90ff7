// SPDX-License-Identifier: GPL-2.0-only
/*
 * The configfs folder softhca/nodes/NAME/cableN, which stands for the cable at port N
 * of that node. A symbolic link named "peer" to another node's folder connects the
 * cable to that node, at the port that the file "peer_port" names.
 */
#include "fabric/internal.h"

struct cable_item {
	struct config_item item;
	struct fabric_cable cable;
	u8 port;
	u8 peer_port;
	struct rcu_head rcu;
};

/* Both are indexed by the number of the bit in enum ib_port_width or enum ib_port_speed. */
static const char *const width_names[] = { "1", "4", "8", "12", "2" };
static const char *const speed_names[] = {
	"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR"
};

static struct cable_item *to_cable_item(struct config_item *item)
{
	return container_of(item, struct cable_item, item);
}

static struct fabric_cable *cable_of(struct config_item *item)
{
	return &to_cable_item(item)->cable;
}

static int store_rate_bit(struct fabric_cable *cable, u8 *field, int bit, bool fixed)
{
	guard(mutex)(&fabric_lock);
	if (fixed && cable->ends[0])
		return -EBUSY;
	*field = BIT(bit);
	fabric_cable_update(cable);
	return 0;
}

#define CABLE_SHOW(name, format, value)							\
static ssize_t cable_##name##_show(struct config_item *item, char *page)		\
{											\
	const struct fabric_cable *cable = cable_of(item);				\
											\
	guard(mutex)(&fabric_lock);							\
	return sysfs_emit(page, format "\n", value);					\
}

/* If @fixed is true, the value cannot change while the cable is connected. */
#define CABLE_STORE_NAME(name, field, names, fixed)					\
static ssize_t cable_##name##_store(struct config_item *item, const char *page, size_t len) \
{											\
	struct fabric_cable *cable = cable_of(item);					\
	int bit = sysfs_match_string(names, page);					\
	int err;									\
											\
	if (bit < 0)									\
		return bit;								\
	err = store_rate_bit(cable, &(field), bit, fixed);				\
	if (err)									\
		return err;								\
	return len;									\
}

#define CABLE_STORE_NUMBER(name, field, max)						\
static ssize_t cable_##name##_store(struct config_item *item, const char *page, size_t len) \
{											\
	struct fabric_cable *cable = cable_of(item);					\
	u64 value;									\
	int err;									\
											\
	err = fabric_configfs_parse_number(page, 0, max, &value);			\
	if (err)									\
		return err;								\
	WRITE_ONCE(field, value);							\
	return len;									\
}

CABLE_SHOW(width, "%s", width_names[__ffs(cable->rated.width)])
CABLE_STORE_NAME(width, cable->rated.width, width_names, true)
CABLE_SHOW(speed, "%s", speed_names[__ffs(cable->rated.speed)])
CABLE_STORE_NAME(speed, cable->rated.speed, speed_names, true)
CABLE_SHOW(width_limit, "%s", width_names[__ffs(cable->limit.width)])
CABLE_STORE_NAME(width_limit, cable->limit.width, width_names, false)
CABLE_SHOW(speed_limit, "%s", speed_names[__ffs(cable->limit.speed)])
CABLE_STORE_NAME(speed_limit, cable->limit.speed, speed_names, false)
CABLE_SHOW(plugged, "%d", cable->plugged)
CABLE_SHOW(drop_ppm, "%u", READ_ONCE(cable->drop_ppm))
CABLE_STORE_NUMBER(drop_ppm, cable->drop_ppm, FABRIC_PPM)
CABLE_SHOW(duplicate_ppm, "%u", READ_ONCE(cable->duplicate_ppm))
CABLE_STORE_NUMBER(duplicate_ppm, cable->duplicate_ppm, FABRIC_PPM)
CABLE_SHOW(delay_ms, "%u", READ_ONCE(cable->delay_ms))
CABLE_SHOW(spare_smps, "%d", READ_ONCE(cable->spare_smps))
CABLE_STORE_NUMBER(spare_smps, cable->spare_smps, 1)
CABLE_SHOW(drop_nth, "%d", atomic_read(&cable->drop_nth))
CABLE_SHOW(duplicate_nth, "%d", atomic_read(&cable->duplicate_nth))

static ssize_t cable_delay_ms_store(struct config_item *item, const char *page, size_t len)
{
	u64 ms;
	int err;

	err = fabric_configfs_parse_number(page, 0, FABRIC_MAX_DELAY_MS, &ms);
	if (err)
		return err;
	guard(mutex)(&fabric_lock);
	fabric_cable_set_delay(cable_of(item), ms);
	return len;
}

static ssize_t store_countdown(atomic_t *nth, const char *page, size_t len)
{
	u64 value;
	int err;

	err = fabric_configfs_parse_number(page, 0, INT_MAX, &value);
	if (err)
		return err;
	atomic_set(nth, value);
	return len;
}

static ssize_t cable_drop_nth_store(struct config_item *item, const char *page, size_t len)
{
	return store_countdown(&cable_of(item)->drop_nth, page, len);
}

static ssize_t cable_duplicate_nth_store(struct config_item *item, const char *page, size_t len)
{
	return store_countdown(&cable_of(item)->duplicate_nth, page, len);
}

static ssize_t cable_plugged_store(struct config_item *item, const char *page, size_t len)
{
	struct fabric_cable *cable = cable_of(item);

	guard(mutex)(&fabric_lock);
	if (kstrtobool(page, &cable->plugged))
		return -EINVAL;
	fabric_cable_update(cable);
	return len;
}

static ssize_t cable_peer_port_show(struct config_item *item, char *page)
{
	guard(mutex)(&fabric_lock);
	return sysfs_emit(page, "%u\n", to_cable_item(item)->peer_port);
}

static ssize_t cable_peer_port_store(struct config_item *item, const char *page, size_t len)
{
	u64 num;
	int err;

	guard(mutex)(&fabric_lock);
	if (cable_of(item)->ends[0])
		return -EBUSY;
	err = fabric_configfs_parse_number(page, 1, FABRIC_MAX_SWITCH_PORTS, &num);
	if (err)
		return err;
	to_cable_item(item)->peer_port = num;
	return len;
}

static ssize_t cable_rate_show(struct config_item *item, char *page)
{
	const struct fabric_port *port;

	guard(mutex)(&fabric_lock);
	port = cable_of(item)->ends[0];
	if (!port || !port->active.width)
		return sysfs_emit(page, "down\n");
	return sysfs_emit(page, "%sx%s\n", width_names[__ffs(port->active.width)],
			  speed_names[__ffs(port->active.speed)]);
}

static u64 count_errors(const struct fabric_port *port)
{
	u64 errors = 0;

	/* A symbol error comes with a receive error. */
	for (int error = FABRIC_RCV_ERRORS; error < FABRIC_NR_SUMMARIES; error++)
		errors += fabric_read_counter(port, error);
	return errors;
}

static ssize_t cable_counters_show(struct config_item *item, char *page)
{
	const struct fabric_cable *cable = cable_of(item);
	int len = 0;

	guard(mutex)(&fabric_lock);
	for (int i = 0; i < 2 && cable->ends[i]; i++) {
		const struct fabric_port *port = cable->ends[i];

		len += sysfs_emit_at(page, len, "%llu %llu %llu %llu %llu\n",
				     4 * fabric_read_counter(port, FABRIC_XMIT_WORDS),
				     4 * fabric_read_counter(port, FABRIC_RCV_WORDS),
				     fabric_read_counter(port, FABRIC_XMIT_WAIT),
				     count_errors(port),
				     fabric_read_counter(port, FABRIC_LINK_DOWNED));
	}
	return len;
}

CONFIGFS_ATTR(cable_, peer_port);
CONFIGFS_ATTR(cable_, width);
CONFIGFS_ATTR(cable_, speed);
CONFIGFS_ATTR(cable_, plugged);
CONFIGFS_ATTR(cable_, width_limit);
CONFIGFS_ATTR(cable_, speed_limit);
CONFIGFS_ATTR(cable_, drop_ppm);
CONFIGFS_ATTR(cable_, duplicate_ppm);
CONFIGFS_ATTR(cable_, delay_ms);
CONFIGFS_ATTR(cable_, drop_nth);
CONFIGFS_ATTR(cable_, duplicate_nth);
CONFIGFS_ATTR(cable_, spare_smps);
CONFIGFS_ATTR_RO(cable_, rate);
CONFIGFS_ATTR_RO(cable_, counters);

static struct configfs_attribute *cable_attrs[] = {
	&cable_attr_peer_port,
	&cable_attr_width,
	&cable_attr_speed,
	&cable_attr_plugged,
	&cable_attr_width_limit,
	&cable_attr_speed_limit,
	&cable_attr_drop_ppm,
	&cable_attr_duplicate_ppm,
	&cable_attr_delay_ms,
	&cable_attr_drop_nth,
	&cable_attr_duplicate_nth,
	&cable_attr_spare_smps,
	&cable_attr_rate,
	&cable_attr_counters,
	NULL
};

static void disconnect(struct fabric_cable *cable)
{
	guard(mutex)(&fabric_lock);
	if (cable->ends[0])
		fabric_cable_disconnect(cable);
}

static int link_peer(struct config_item *item, struct config_item *target)
{
	struct cable_item *ci = to_cable_item(item);
	struct fabric_node *node, *peer;

	guard(mutex)(&fabric_lock);
	node = fabric_configfs_node(item->ci_parent);
	peer = fabric_configfs_node(target);
	if (!node || !peer || ci->port > node->id.nr_ports || ci->peer_port > peer->id.nr_ports)
		return -EINVAL;
	return fabric_cable_connect(&ci->cable, &node->ports[ci->port],
				    &peer->ports[ci->peer_port]);
}

static void unlink_peer(struct config_item *item, struct config_item *target)
{
	disconnect(cable_of(item));
}

static void release_cable(struct config_item *item)
{
	kfree_rcu(to_cable_item(item), rcu);
}

static struct configfs_item_operations cable_item_ops = {
	.allow_link = link_peer,
	.drop_link = unlink_peer,
	.release = release_cable,
};

static const struct config_item_type cable_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &cable_item_ops,
	.ct_attrs = cable_attrs,
};

struct config_item *fabric_configfs_make_cable(struct config_group *node, const char *name)
{
	size_t prefix = str_has_prefix(name, "cable");
	struct cable_item *ci;
	u8 port;

	/* Refuse port 0, and a leading zero or sign, so that each port has only one name. */
	if (!prefix || name[prefix] < '1')
		return ERR_PTR(-EINVAL);
	if (kstrtou8(name + prefix, 10, &port))
		return ERR_PTR(-EINVAL);
	ci = kzalloc(sizeof(*ci), GFP_KERNEL);
	if (!ci)
		return ERR_PTR(-ENOMEM);
	ci->port = port;
	ci->peer_port = 1;
	fabric_cable_init(&ci->cable);
	config_item_init_type_name(&ci->item, name, &cable_type);
	return &ci->item;
}
