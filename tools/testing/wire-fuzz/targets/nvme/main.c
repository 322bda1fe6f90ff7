// SPDX-License-Identifier: GPL-2.0-only
/* A subsystem with one namespace that has reservations, for two hosts. One must authenticate. */
#include <linux/module.h>

#include "nvme.h"

#define ANY_KEY	"DHHC-1:00:key:"

static struct config_item *subsystem, *namespace;

static struct config_item *make(struct config_item *parent, const char *folder, const char *name)
{
	return configfs_mkdir(configfs_find(parent, folder), name);
}

static void init(void)
{
	struct config_item *port, *keyed;

	hca_init(hca_send_infiniband);
	must(init_module());
	subsystem = make(configfs_root, "subsystems", SUBSYSTEM_NQN);

	keyed = make(configfs_root, "hosts", KEYED_HOST_NQN);
	configfs_write(keyed, "dhchap_key", ANY_KEY);
	configfs_write(keyed, "dhchap_ctrl_key", ANY_KEY);
	configfs_link(configfs_find(subsystem, "allowed_hosts"), keyed);
	configfs_link(configfs_find(subsystem, "allowed_hosts"),
		      make(configfs_root, "hosts", PLAIN_HOST_NQN));

	port = make(configfs_root, "ports", "1");
	configfs_write(port, "addr_trtype", "rdma");
	configfs_write(port, "addr_adrfam", "ipv4");
	configfs_write(port, "addr_traddr", "192.0.2.2");
	configfs_link(configfs_find(port, "subsystems"), subsystem);
}

/* A new namespace has no reservations. */
static void begin(void)
{
	namespace = make(subsystem, "namespaces", "1");
	configfs_write(namespace, "device_path", "/disk");
	configfs_write(namespace, "buffered_io", "1");
	configfs_write(namespace, "resv_enable", "1");
	configfs_write(namespace, "enable", "1");
}

static void end(void)
{
	hosts_leave();
	configfs_rmdir(namespace);
}

const struct target target = { init, begin, hosts_act, hca_receive_infiniband, end };
