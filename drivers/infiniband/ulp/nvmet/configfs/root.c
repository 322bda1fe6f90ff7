// SPDX-License-Identifier: GPL-2.0-only
/* The root of the target's configfs tree, and the parsers that its attributes share. */
#include <linux/ctype.h>

#include "configfs/internal.h"

static char root_name[CONFIGFS_ITEM_NAME_LEN] = "nvmet";
module_param_string(root, root_name, sizeof(root_name), 0444);
MODULE_PARM_DESC(root, "The name of the target's directory in configfs (default nvmet)");

static struct configfs_subsystem root;
static struct config_group subsystems_dir, ports_dir, hosts_dir;

/* Adds a default group: a directory that is created and removed with @parent. */
void nvt_config_add_dir(struct config_group *parent, struct config_group *dir, const char *name,
			const struct config_item_type *type)
{
	config_group_init_type_name(dir, name, type);
	configfs_add_default_group(dir, parent);
}

/* The length of @text without the white space at its end. */
size_t nvt_trimmed_length(const char *text)
{
	size_t len = strlen(text);

	while (len && isspace(text[len - 1]))
		len--;
	return len;
}

/* The parsers return 0 or an errno, and leave the old value if they fail. */
int nvt_parse_number(const char *text, u32 min, u32 max, u32 *value)
{
	u32 number;

	if (kstrtou32(text, 0, &number) || number < min || number > max)
		return -EINVAL;
	*value = number;
	return 0;
}

/* One line of printable ASCII, which must fit @size with its NUL. */
int nvt_parse_text(const char *page, char *text, size_t size)
{
	size_t len = strcspn(page, "\n");

	if (!len || len >= size)
		return -EINVAL;
	for (size_t i = 0; i < len; i++) {
		if (!isascii(page[i]) || !isprint(page[i]))
			return -EINVAL;
	}
	memcpy_and_pad(text, size, page, len, 0);
	return 0;
}

int nvt_parse_keyword(const char *page, const struct nvt_keyword *words, u8 *value)
{
	for (; words->word; words++) {
		if (sysfs_streq(page, words->word)) {
			WRITE_ONCE(*value, words->value);
			return 0;
		}
	}
	return -EINVAL;
}

ssize_t nvt_show_keyword(char *page, const struct nvt_keyword *words, u8 value)
{
	while (words->word && words->value != value)
		words++;
	return sysfs_emit(page, "%s\n", words->word ?: "");
}

/* The switch of a feature that this target lacks accepts "off", so saved configurations load. */
ssize_t nvt_absent_feature_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "0\n");
}

ssize_t nvt_absent_feature_store(const char *name, const char *page, size_t count)
{
	bool enable;

	if (!kstrtobool(page, &enable) && !enable)
		return count;
	pr_err("%s takes only 0: this target lacks the feature\n", name);
	return -EOPNOTSUPP;
}

static ssize_t root_discovery_nqn_show(struct config_item *item, char *page)
{
	guard(mutex)(&nvt_lock);
	return sysfs_emit(page, "%s\n", nvt_discovery.nqn);
}

static ssize_t root_discovery_nqn_store(struct config_item *item, const char *page, size_t count)
{
	char nqn[NVMF_NQN_SIZE + 1];
	struct config_item *subsys;

	if (nvt_parse_text(page, nqn, sizeof(nqn)))
		return -EINVAL;

	guard(mutex)(&root.su_mutex);
	subsys = config_group_find_item(&subsystems_dir, nqn);
	if (subsys) {
		config_item_put(subsys);
		return -EEXIST;
	}
	guard(mutex)(&nvt_lock);
	strscpy(nvt_discovery.nqn, nqn);
	nvt_discovery_subsys_changed(&nvt_discovery);
	return count;
}
CONFIGFS_ATTR(root_, discovery_nqn);

static struct configfs_attribute *root_attrs[] = {
	&root_attr_discovery_nqn,
	NULL
};

static const struct config_item_type root_type = {
	.ct_owner = THIS_MODULE,
	.ct_attrs = root_attrs,
};

/**
 * nvt_config_init() - create the target's directory in configfs
 *
 * The module parameter "root" gives the name of the directory.
 *
 * Context: may sleep.
 * Return: 0, -EINVAL if the name is not valid, -EBUSY if it is taken, or another errno.
 */
int nvt_config_init(void)
{
	int err;

	if (!root_name[0] || root_name[0] == '.' || strchr(root_name, '/')) {
		pr_err("root=%s is not a name for a directory\n", root_name);
		return -EINVAL;
	}
	mutex_init(&root.su_mutex);
	config_group_init_type_name(&root.su_group, root_name, &root_type);
	nvt_config_add_dir(&root.su_group, &subsystems_dir, "subsystems", &nvt_subsystems_type);
	nvt_config_add_dir(&root.su_group, &ports_dir, "ports", &nvt_ports_type);
	nvt_config_add_dir(&root.su_group, &hosts_dir, "hosts", &nvt_hosts_type);

	err = configfs_register_subsystem(&root);
	if (err != -EEXIST)
		return err;
	pr_err("configfs already has a \"%s\": unload the other target, or load this one with root=NAME\n",
	       root_name);
	/* To modprobe, EEXIST would mean that this module is loaded, and all is well. */
	return -EBUSY;
}

/**
 * nvt_config_exit() - remove the target's directory from configfs
 *
 * Context: may sleep.
 */
void nvt_config_exit(void)
{
	configfs_unregister_subsystem(&root);
}
