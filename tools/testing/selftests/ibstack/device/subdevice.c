// SPDX-License-Identifier: GPL-2.0-only
/*
 * What "rdma dev add" and "rdma dev del" send, which Debian 12's rdma is too old for.
 * One sub-device of hca0 is left, to go with its parent.
 */
#include "nldev.h"

/* Debian 12's headers are as old. */
enum { CMD_NEWDEV = 26, CMD_DELDEV = 27, ATTR_DEV_TYPE = 99, ATTR_PARENT_NAME = 100 };
enum { TYPE_SMI = 1 };

static int fd;

static int add(const char *name, uint8_t type)
{
	struct nldev_message msg;

	nldev_begin(&msg, CMD_NEWDEV, 0);
	nldev_put_u32(&msg, RDMA_NLDEV_ATTR_DEV_INDEX, nldev_index_of(fd, "hca0"));
	if (name)
		nldev_put_string(&msg, RDMA_NLDEV_ATTR_DEV_NAME, name);
	nldev_put(&msg, ATTR_DEV_TYPE, &type, sizeof(type));
	return nldev_call(fd, &msg, NULL, NULL);
}

static int call_on(const char *name, unsigned int cmd,
		   void (*each)(const struct nlmsghdr *reply, void *arg), void *arg)
{
	struct nldev_message msg;

	nldev_begin(&msg, cmd, 0);
	nldev_put_u32(&msg, RDMA_NLDEV_ATTR_DEV_INDEX, nldev_index_of(fd, name));
	return nldev_call(fd, &msg, each, arg);
}

static void check_parent(const struct nlmsghdr *reply, void *is_child)
{
	const char *parent = nldev_find(reply, ATTR_PARENT_NAME);
	const uint8_t *type = nldev_find(reply, ATTR_DEV_TYPE);

	*(bool *)is_child = parent && !strcmp(parent, "hca0") && type && *type == TYPE_SMI;
}

static bool is_child(const char *name)
{
	bool answer = false;

	return !call_on(name, RDMA_NLDEV_CMD_GET, check_parent, &answer) && answer;
}

int main(void)
{
	/* In some kernels, Linux's core corrupts its list of them with the second. */
	bool two = !getenv("ONE_SUB_DEVICE");

	fd = nldev_open();
	tap_ok(!add("smi0", TYPE_SMI) && (!two || !add("smi1", TYPE_SMI)), "sub-devices are added");
	tap_ok(is_child("smi0") && !is_child("hca0"), "each names its type and its parent");
	tap_ok(add("smi0", TYPE_SMI) && add(NULL, TYPE_SMI) == -EINVAL &&
	       add("smi2", 9) == -EOPNOTSUPP, "each needs a new name and a known type");
	tap_ok(!call_on("smi0", CMD_DELDEV, NULL, NULL) && nldev_index_of(fd, "smi0") < 0,
	       "one is deleted");
	/* Linux's core, which runs this too, trips lockdep if a parent goes before its child. */
	if (two)
		tap_ok(!call_on("smi1", CMD_DELDEV, NULL, NULL), "and then the other");
	return tap_finish();
}
