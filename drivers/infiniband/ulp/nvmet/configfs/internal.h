/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of the configfs tree share. root.c has the top directory and the parsers
 * of values. Each other file implements the directory that it is named for.
 */
#ifndef NVT_CONFIGFS_INTERNAL_H
#define NVT_CONFIGFS_INTERNAL_H

#include <linux/module.h>
#include <linux/slab.h>

#include "nvmet.h"

/* One value of an attribute that takes keywords. An entry with a NULL word ends a table. */
struct nvt_keyword {
	const char *word;
	u8 value;
};

extern const struct config_item_type nvt_subsystems_type, nvt_subsys_type, nvt_namespaces_type;
extern const struct config_item_type nvt_ports_type, nvt_referrals_type, nvt_passthru_type;
extern const struct config_item_type nvt_hosts_type, nvt_host_type;
extern struct configfs_attribute nvt_attr_addr_adrfam, nvt_attr_addr_portid, nvt_attr_addr_traddr;
extern struct configfs_attribute nvt_attr_addr_treq, nvt_attr_addr_trsvcid, nvt_attr_addr_trtype;
extern struct configfs_attribute nvt_attr_addr_tsas;

static inline struct nvt_subsys *to_nvt_subsys(struct config_item *item)
{
	return container_of(item, struct nvt_subsys, group.cg_item);
}

static inline struct nvt_host *to_nvt_host(struct config_item *item)
{
	return container_of(item, struct nvt_host, group.cg_item);
}

static inline struct nvt_address *to_nvt_address(struct config_item *item)
{
	return container_of(item, struct nvt_address, group.cg_item);
}

static inline struct nvt_port *to_nvt_port(struct config_item *item)
{
	return container_of(item, struct nvt_port, addr.group.cg_item);
}

void nvt_config_add_dir(struct config_group *parent, struct config_group *dir, const char *name,
			const struct config_item_type *type);
int nvt_address_check_disabled(const struct nvt_address *addr);
int nvt_check_no_pi(const struct nvt_port *port, const struct nvt_subsys *subsys);
size_t nvt_trimmed_length(const char *text);
int nvt_parse_number(const char *text, u32 min, u32 max, u32 *value);
int nvt_parse_text(const char *page, char *text, size_t size);
int nvt_parse_keyword(const char *page, const struct nvt_keyword *words, u8 *value);
ssize_t nvt_show_keyword(char *page, const struct nvt_keyword *words, u8 value);
ssize_t nvt_absent_feature_show(struct config_item *item, char *page);
ssize_t nvt_absent_feature_store(const char *name, const char *page, size_t count);

/* Defines an attribute that reads as 0 and can't be turned on. */
#define NVT_ABSENT_FEATURE(prefix, name)					\
static ssize_t prefix##name##_store(struct config_item *item, const char *page,	\
				    size_t count)				\
{										\
	return nvt_absent_feature_store(__stringify(name), page, count);	\
}										\
static struct configfs_attribute prefix##attr_##name = {			\
	.ca_name = __stringify(name),						\
	.ca_mode = 0644,							\
	.ca_owner = THIS_MODULE,						\
	.show = nvt_absent_feature_show,					\
	.store = prefix##name##_store,						\
}

#endif /* NVT_CONFIGFS_INTERNAL_H */
