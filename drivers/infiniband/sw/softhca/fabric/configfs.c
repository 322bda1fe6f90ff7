// SPDX-License-Identifier: GPL-2.0-only
/* The configfs folder softhca, with the settings of the whole fabric, and the values' syntax. */
#include <linux/inet.h>

#include "fabric/internal.h"

int fabric_configfs_parse_number(const char *page, u64 min, u64 max, u64 *value)
{
	int err;

	err = kstrtou64(page, 0, value);
	if (err)
		return err;
	if (*value < min || *value > max)
		return -ERANGE;
	return 0;
}

/* Parses "ADDRESS PORT", or an empty line for none. The address must be that of one host. */
int fabric_configfs_parse_address(const char *page, union fabric_address *address)
{
	const char *space = strchr(page, ' ');
	struct in6_addr ip6;
	__be32 ip4;
	u16 port;

	memset(address, 0, sizeof(*address));
	if (sysfs_streq(page, ""))
		return 0;
	if (!space || kstrtou16(space + 1, 10, &port) || !port)
		return -EINVAL;
	if (in4_pton(page, space - page, (u8 *)&ip4, -1, NULL)) {
		address->ip4.sin_family = AF_INET;
		address->ip4.sin_port = htons(port);
		address->ip4.sin_addr.s_addr = ip4;
		return !ip4 || ipv4_is_multicast(ip4) || ipv4_is_lbcast(ip4) ? -EINVAL : 0;
	}
	if (!in6_pton(page, space - page, ip6.s6_addr, -1, NULL))
		return -EINVAL;
	address->ip6.sin6_family = AF_INET6;
	address->ip6.sin6_port = htons(port);
	address->ip6.sin6_addr = ip6;
	return ipv6_addr_type(&ip6) & IPV6_ADDR_UNICAST ? 0 : -EINVAL;
}

ssize_t fabric_configfs_show_address(char *page, const union fabric_address *address)
{
	if (!address->sa.sa_family)
		return sysfs_emit(page, "\n");
	/* Both families have the port in the same place. */
	return sysfs_emit(page, "%pISc %u\n", address, ntohs(address->ip4.sin_port));
}

static ssize_t root_machine_show(struct config_item *item, char *page)
{
	guard(mutex)(&fabric_lock);
	return fabric_configfs_show_address(page, &fabric_own_address);
}

static ssize_t root_machine_store(struct config_item *item, const char *page, size_t len)
{
	union fabric_address address;
	int err;

	err = fabric_configfs_parse_address(page, &address);
	if (err)
		return err;
	guard(mutex)(&fabric_lock);
	err = fabric_set_own_address(&address);
	if (err)
		return err;
	return len;
}

static ssize_t root_pace_ppm_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%u\n", READ_ONCE(fabric_pace_ppm));
}

static ssize_t root_pace_ppm_store(struct config_item *item, const char *page, size_t len)
{
	u64 ppm;
	int err;

	err = fabric_configfs_parse_number(page, 0, FABRIC_PPM, &ppm);
	if (err)
		return err;
	fabric_set_pace(ppm);
	return len;
}

CONFIGFS_ATTR(root_, machine);
CONFIGFS_ATTR(root_, pace_ppm);

static struct configfs_attribute *root_attrs[] = {
	&root_attr_machine,
	&root_attr_pace_ppm,
	NULL
};

static const struct config_item_type root_type = {
	.ct_owner = THIS_MODULE,
	.ct_attrs = root_attrs,
};

static struct config_group nodes_group;
static struct configfs_subsystem subsystem;

int fabric_configfs_init(void)
{
	mutex_init(&subsystem.su_mutex);
	config_group_init_type_name(&subsystem.su_group, "softhca", &root_type);
	config_group_init_type_name(&nodes_group, "nodes", &fabric_configfs_nodes_type);
	configfs_add_default_group(&nodes_group, &subsystem.su_group);
	return configfs_register_subsystem(&subsystem);
}

void fabric_configfs_exit(void)
{
	configfs_unregister_subsystem(&subsystem);
}
