// SPDX-License-Identifier: GPL-2.0-only
/*
 * The addr_* attributes of ports and referrals, and the directory ports/ID/referrals. A
 * referral is an entry in the discovery log that points to another discovery service.
 */
#include "configfs/internal.h"

/* A port must be rdma, but a referral may point to any transport. */
static const struct nvt_keyword trtypes[] = {
	{ "rdma", NVMF_TRTYPE_RDMA },
	{ "fc", NVMF_TRTYPE_FC },
	{ "tcp", NVMF_TRTYPE_TCP },
	{}
};

static const struct nvt_keyword adrfams[] = {
	{ "ipv4", NVMF_ADDR_FAMILY_IP4 },
	{ "ipv6", NVMF_ADDR_FAMILY_IP6 },
	{ "ib", NVMF_ADDR_FAMILY_IB },
	{ "fc", NVMF_ADDR_FAMILY_FC },
	/* Not set. Linux's target shows that as "pci" in a referral, so saved files hold it. */
	{ "", NVMF_ADDR_FAMILY_PCI },
	{ "pci", NVMF_ADDR_FAMILY_PCI },
	{}
};

static const struct nvt_keyword treqs[] = {
	{ "not specified", NVMF_TREQ_NOT_SPECIFIED },
	{ "required", NVMF_TREQ_REQUIRED },
	{ "not required", NVMF_TREQ_NOT_REQUIRED },
	{}
};

/* Returns 0 if the address, or a parameter of its port, may change. */
int nvt_address_check_disabled(const struct nvt_address *addr)
{
	lockdep_assert_held(&nvt_lock);
	if (!addr->enabled)
		return 0;
	pr_err("port or referral %s is in use, and is fixed\n", addr->group.cg_item.ci_name);
	return -EACCES;
}

/* An address or a port number has no white space, so any around it is dropped. */
static int parse_word(const char *page, char *word, size_t size)
{
	const char *start = skip_spaces(page);
	char text[NVMF_TRADDR_SIZE + 1];

	strscpy(text, start, min(nvt_trimmed_length(start) + 1, sizeof(text)));
	return nvt_parse_text(text, word, size);
}

/* Defines nvt_attr_NAME. Both expressions may use addr and page. */
#define ADDRESS_ATTR(name, show_expr, parse_expr)						\
static ssize_t name##_show(struct config_item *item, char *page)				\
{												\
	struct nvt_address *addr = to_nvt_address(item);					\
												\
	guard(mutex)(&nvt_lock);								\
	return show_expr;									\
}												\
												\
static ssize_t name##_store(struct config_item *item, const char *page, size_t count)		\
{												\
	struct nvt_address *addr = to_nvt_address(item);					\
	int err;										\
												\
	guard(mutex)(&nvt_lock);								\
	err = nvt_address_check_disabled(addr);							\
	if (err)										\
		return err;									\
	err = (parse_expr);									\
	if (err)										\
		return err;									\
	return count;										\
}												\
struct configfs_attribute nvt_attr_##name = {							\
	.ca_name = __stringify(name),								\
	.ca_mode = 0644,									\
	.ca_owner = THIS_MODULE,								\
	.show = name##_show,									\
	.store = name##_store,									\
}

ADDRESS_ATTR(addr_trtype, nvt_show_keyword(page, trtypes, addr->trtype),
	     nvt_parse_keyword(page, trtypes, &addr->trtype));
ADDRESS_ATTR(addr_adrfam, nvt_show_keyword(page, adrfams, addr->adrfam),
	     nvt_parse_keyword(page, adrfams, &addr->adrfam));
ADDRESS_ATTR(addr_treq, nvt_show_keyword(page, treqs, addr->treq),
	     nvt_parse_keyword(page, treqs, &addr->treq));
ADDRESS_ATTR(addr_traddr, sysfs_emit(page, "%s\n", addr->traddr),
	     parse_word(page, addr->traddr, sizeof(addr->traddr)));
ADDRESS_ATTR(addr_trsvcid, sysfs_emit(page, "%s\n", addr->trsvcid),
	     parse_word(page, addr->trsvcid, sizeof(addr->trsvcid)));
ADDRESS_ATTR(addr_tsas, sysfs_emit(page, addr->trtype == NVMF_TRTYPE_RDMA ? "connected\n" : "\n"),
	     sysfs_streq(page, "connected") ? 0 : -EINVAL);
ADDRESS_ATTR(addr_portid, sysfs_emit(page, "%u\n", addr->portid),
	     kstrtou16(page, 0, &addr->portid));

static void referral_set_enabled(struct config_item *item, bool enable)
{
	struct nvt_port *port = to_nvt_port(item->ci_parent->ci_parent);
	struct nvt_address *referral = to_nvt_address(item);

	guard(mutex)(&nvt_lock);
	if (enable == referral->enabled)
		return;
	referral->enabled = enable;
	if (enable)
		list_add_tail(&referral->entry, &port->referrals);
	else
		list_del(&referral->entry);
	nvt_discovery_port_changed(port);
}

static ssize_t referral_enable_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%d\n", to_nvt_address(item)->enabled);
}

static ssize_t referral_enable_store(struct config_item *item, const char *page, size_t count)
{
	bool enable;

	if (kstrtobool(page, &enable))
		return -EINVAL;
	referral_set_enabled(item, enable);
	return count;
}
CONFIGFS_ATTR(referral_, enable);

static struct configfs_attribute *referral_attrs[] = {
	&nvt_attr_addr_adrfam,
	&nvt_attr_addr_portid,
	&nvt_attr_addr_traddr,
	&nvt_attr_addr_treq,
	&nvt_attr_addr_trsvcid,
	&nvt_attr_addr_trtype,
	&referral_attr_enable,
	NULL
};

static void referral_release(struct config_item *item)
{
	kfree(to_nvt_address(item));
}

static struct configfs_item_operations referral_ops = {
	.release = referral_release,
};

static const struct config_item_type referral_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &referral_ops,
	.ct_attrs = referral_attrs,
};

static struct config_group *referral_make(struct config_group *dir, const char *name)
{
	struct nvt_address *referral = kzalloc(sizeof(*referral), GFP_KERNEL);

	if (!referral)
		return ERR_PTR(-ENOMEM);
	config_group_init_type_name(&referral->group, name, &referral_type);
	return &referral->group;
}

static void referral_removed(struct config_group *dir, struct config_item *item)
{
	referral_set_enabled(item, false);
}

static struct configfs_group_operations referrals_ops = {
	.make_group = referral_make,
	.disconnect_notify = referral_removed,
};

const struct config_item_type nvt_referrals_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &referrals_ops,
};
