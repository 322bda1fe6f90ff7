// SPDX-License-Identifier: GPL-2.0-only
/* A configfs with one subsystem, and no files: its calls go straight to the operations. */
#include <linux/configfs.h>

#include "kernel.h"

struct config_item *configfs_root;

void config_group_init_type_name(struct config_group *group, const char *name,
				 const struct config_item_type *type)
{
	group->cg_item.ci_name = (char *)name;
	group->cg_item.ci_type = type;
	INIT_LIST_HEAD(&group->default_groups);
}

int configfs_register_subsystem(struct configfs_subsystem *subsystem)
{
	configfs_root = &subsystem->su_group.cg_item;
	return 0;
}

/* Finds one of the folders that @folder was made with. */
struct config_item *configfs_find(struct config_item *folder, const char *name)
{
	struct config_group *group;

	list_for_each_entry(group, &to_config_group(folder)->default_groups, group_entry) {
		group->cg_item.ci_parent = folder;
		if (!strcmp(group->cg_item.ci_name, name))
			return &group->cg_item;
	}
	found("there is no folder %s", name);
}

struct config_item *configfs_mkdir(struct config_item *folder, const char *name)
{
	struct config_group *group;

	group = folder->ci_type->ct_group_ops->make_group(to_config_group(folder), name);
	if (IS_ERR(group))
		found("the folder %s is refused", name);
	group->cg_item.ci_parent = folder;
	return &group->cg_item;
}

void configfs_rmdir(struct config_item *item)
{
	struct config_item *folder = item->ci_parent;

	folder->ci_type->ct_group_ops->disconnect_notify(to_config_group(folder), item);
	item->ci_type->ct_item_ops->release(item);
}

void configfs_write(struct config_item *folder, const char *name, const char *text)
{
	struct configfs_attribute **file = folder->ci_type->ct_attrs;

	while (*file && strcmp((*file)->ca_name, name))
		file++;
	if (!*file || (*file)->store(folder, text, strlen(text)) < 0)
		found("%s does not take %s", name, text);
}

void configfs_link(struct config_item *folder, struct config_item *to)
{
	if (folder->ci_type->ct_item_ops->allow_link(folder, to))
		found("the link to %s is refused", to->ci_name);
}
