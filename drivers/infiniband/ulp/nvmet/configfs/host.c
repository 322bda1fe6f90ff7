// SPDX-License-Identifier: GPL-2.0-only
/*
 * The directory hosts/NQN: a host's name, which a subsystem's allowed_hosts can link to,
 * and its settings for DH-HMAC-CHAP authentication.
 *
 * A host that has a key must authenticate to each subsystem that lists it.
 */
#include "configfs/internal.h"

static const struct nvt_keyword hashes[] = {
	{ "hmac(sha256)", NVME_AUTH_HASH_SHA256 },
	{ "hmac(sha384)", NVME_AUTH_HASH_SHA384 },
	{ "hmac(sha512)", NVME_AUTH_HASH_SHA512 },
	{}
};

static const struct nvt_keyword dhgroups[] = {
	{ "null", NVME_AUTH_DHGROUP_NULL },
	{ "ffdhe2048", NVME_AUTH_DHGROUP_2048 },
	{ "ffdhe3072", NVME_AUTH_DHGROUP_3072 },
	{ "ffdhe4096", NVME_AUTH_DHGROUP_4096 },
	{ "ffdhe6144", NVME_AUTH_DHGROUP_6144 },
	{ "ffdhe8192", NVME_AUTH_DHGROUP_8192 },
	{}
};

/* Ends the controllers that the host got by its name alone. */
static void host_disconnect(struct nvt_host *host)
{
	const char *nqn = config_item_name(&host->group.cg_item);
	struct nvt_subsys_link *link;
	struct nvt_port *port;

	list_for_each_entry(port, &nvt_ports, addr.entry) {
		list_for_each_entry(link, &port->links, entry) {
			if (nvt_subsys_find_host(link->subsys, nqn))
				nvt_subsys_disconnect_host(link->subsys, nqn);
		}
	}
}

/* A key reads back, so that a configuration that is saved again keeps it. */
static ssize_t secret_show(const struct nvt_secret *secret, char *page)
{
	guard(mutex)(&nvt_lock);
	return sysfs_emit(page, "%s\n", secret->text ?: "");
}

static const char *key_problem(int err)
{
	switch (err) {
	case -EOPNOTSUPP:
		return "needs a kernel with CONFIG_NVME_AUTH";
	case -ENOMEM:
		return "can't be checked, for want of memory";
	default:
		return "is not a key as \"nvme gen-dhchap-key\" prints it";
	}
}

/*
 * A blank line clears the key. A key that is unusable is refused, and any old key stays. If there
 * is none, the new one is kept all the same, and shuts the host out. nvmetcli carries on after a
 * write that fails, and the host's name alone would otherwise give access to its disks.
 */
static ssize_t secret_store(struct nvt_host *host, struct nvt_secret *secret, const char *name,
			    const char *page, size_t count)
{
	const char *start = skip_spaces(page);
	size_t len = nvt_trimmed_length(start);
	char *text = NULL;
	bool had_key;
	int err = 0;

	if (len) {
		text = kmemdup_nul(start, len, GFP_KERNEL | __GFP_NOFAIL);
		err = nvt_auth_check_key(text);
	}

	guard(mutex)(&nvt_lock);
	had_key = nvt_host_has_key(host);
	if (!err || !secret->text) {
		swap(secret->text, text);
		secret->unusable = err;
	}
	kfree_sensitive(text);
	if (!had_key && nvt_host_has_key(host))
		host_disconnect(host);
	if (!err)
		return count;
	pr_err("host %s: %s %s; %s\n", config_item_name(&host->group.cg_item), name,
	       key_problem(err), secret->unusable ? "the host is shut out" : "the old key stays");
	return err;
}

/* Like CONFIGFS_ATTR(), but only root may read the attribute. */
#define SECRET_ATTR(name)					\
static struct configfs_attribute host_attr_##name = {		\
	.ca_name = __stringify(name),				\
	.ca_mode = 0600,					\
	.ca_owner = THIS_MODULE,				\
	.show = host_##name##_show,				\
	.store = host_##name##_store,				\
}

static ssize_t host_dhchap_key_show(struct config_item *item, char *page)
{
	return secret_show(&to_nvt_host(item)->key, page);
}

static ssize_t host_dhchap_key_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_host *host = to_nvt_host(item);

	return secret_store(host, &host->key, "dhchap_key", page, count);
}

SECRET_ATTR(dhchap_key);

static ssize_t host_dhchap_ctrl_key_show(struct config_item *item, char *page)
{
	return secret_show(&to_nvt_host(item)->ctrl_key, page);
}

static ssize_t host_dhchap_ctrl_key_store(struct config_item *item, const char *page, size_t count)
{
	struct nvt_host *host = to_nvt_host(item);

	return secret_store(host, &host->ctrl_key, "dhchap_ctrl_key", page, count);
}

SECRET_ATTR(dhchap_ctrl_key);

static ssize_t host_dhchap_hash_show(struct config_item *item, char *page)
{
	return nvt_show_keyword(page, hashes, READ_ONCE(to_nvt_host(item)->hash));
}

static ssize_t host_dhchap_hash_store(struct config_item *item, const char *page, size_t count)
{
	if (nvt_parse_keyword(page, hashes, &to_nvt_host(item)->hash))
		return -EINVAL;
	return count;
}
CONFIGFS_ATTR(host_, dhchap_hash);

static ssize_t host_dhchap_dhgroup_show(struct config_item *item, char *page)
{
	return nvt_show_keyword(page, dhgroups, READ_ONCE(to_nvt_host(item)->dhgroup));
}

static ssize_t host_dhchap_dhgroup_store(struct config_item *item, const char *page, size_t count)
{
	if (nvt_parse_keyword(page, dhgroups, &to_nvt_host(item)->dhgroup))
		return -EINVAL;
	return count;
}
CONFIGFS_ATTR(host_, dhchap_dhgroup);

static struct configfs_attribute *host_attrs[] = {
	&host_attr_dhchap_ctrl_key,
	&host_attr_dhchap_dhgroup,
	&host_attr_dhchap_hash,
	&host_attr_dhchap_key,
	NULL
};

static void host_release(struct config_item *item)
{
	struct nvt_host *host = to_nvt_host(item);

	kfree_sensitive(host->key.text);
	kfree_sensitive(host->ctrl_key.text);
	kfree(host);
}

static struct configfs_item_operations host_ops = {
	.release = host_release,
};

const struct config_item_type nvt_host_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &host_ops,
	.ct_attrs = host_attrs,
};

static struct config_group *host_make(struct config_group *parent, const char *name)
{
	struct nvt_host *host;

	if (strlen(name) > NVMF_NQN_SIZE)
		return ERR_PTR(-ENAMETOOLONG);
	host = kzalloc(sizeof(*host), GFP_KERNEL);
	if (!host)
		return ERR_PTR(-ENOMEM);
	host->hash = NVME_AUTH_HASH_SHA256;
	host->dhgroup = NVME_AUTH_DHGROUP_NULL;
	config_group_init_type_name(&host->group, name, &nvt_host_type);
	return &host->group;
}

static struct configfs_group_operations hosts_ops = {
	.make_group = host_make,
};

const struct config_item_type nvt_hosts_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &hosts_ops,
};
