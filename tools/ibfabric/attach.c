// SPDX-License-Identifier: GPL-2.0-only
/* Hands a live HCA and its IPoIB netdevs to a network namespace, with iproute2's programs. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ibfabric.h"

#define RUN(...)	run_program((const char *[]){ __VA_ARGS__, NULL })
#define NETNS_DIR	"/run/netns"
#define MODE_DIR	"/sys/module/ib_core/parameters"
/* An IPoIB address has 20 bytes, written as "xx:" each. The last 8 are the port's GUID. */
#define IPOIB_ADDRESS_LEN	59
#define IPOIB_GUID_AT		36

static bool is_netdev_of(const char *dir, const struct node *node)
{
	const char *address = get_attr(dir, "address");
	__u64 guid = 0;

	if (strlen(address) != IPOIB_ADDRESS_LEN)
		return false;
	for (int at = IPOIB_GUID_AT; at < IPOIB_ADDRESS_LEN; at += 3)
		guid = guid << 8 | strtoul(address + at, NULL, 16);
	for (unsigned int i = 1; i <= node->nr_ports; i++)
		if (node->ports[i].guid == guid)
			return true;
	return false;
}

/* It gets the first free name from ib0 on. If it kept its own until then, that would be taken. */
static bool move_netdev(const char *name, const char *netns)
{
	return RUN("ip", "link", "set", "dev", name, "name", "ibfabric-moving") &&
	       RUN("ip", "link", "set", "dev", "ibfabric-moving", "netns", netns, "name", "ib%d");
}

/* When a device moves, IPoIB makes its netdevs anew. Before Linux 7 it makes them here. */
static bool move_netdevs(const struct node *node, const char *netns)
{
	bool ok = true;
	glob_t dirs;

	if (glob("/sys/class/net/*", GLOB_ONLYDIR, NULL, &dirs))
		return true;
	for (size_t i = 0; i < dirs.gl_pathc; i++)
		if (is_netdev_of(dirs.gl_pathv[i], node))
			ok &= move_netdev(basename(dirs.gl_pathv[i]), netns);
	globfree(&dirs);
	return ok;
}

static bool move(const struct node *node, const char *netns)
{
	return RUN("rdma", "dev", "set", node->device, "netns", netns) && move_netdevs(node, netns);
}

/* The core allows this only while there is no other namespace, so it takes nothing from one. */
static void make_exclusive(void)
{
	if (*get_attr(MODE_DIR, "netns_mode") == 'Y' &&
	    !RUN("rdma", "system", "set", "netns", "exclusive"))
		die("all network namespaces share all RDMA devices, and that cannot change while\n"
		    "any exists. Put 'options ib_core netns_mode=0' in /etc/modprobe.d, and reboot.");
}

/* A name would keep a container's namespace alive, and the HCA in it, so this one is brief. */
static bool attach_to_process(const struct node *node, const char *pid)
{
	char *name = format("ibfabric-%d", getpid());
	bool ok;

	if (!RUN("ip", "netns", "attach", name, pid))
		return false;
	ok = move(node, name);
	return RUN("ip", "netns", "delete", name) && ok;
}

bool is_in_our_namespace(const struct node *node)
{
	return !access(format("/sys/class/infiniband/%s", node->device), F_OK);
}

/* @target is a process ID, or the name of a namespace, which is made if there is none. */
bool attach(const struct node *node, const char *target)
{
	static struct pattern name = { .text = "^[[:alnum:]_][[:alnum:]_.-]*$" };
	__u64 pid;

	if (!pattern_matches(&name, target))
		die("'%s' is neither a namespace's name nor a process ID", target);
	if (!is_in_our_namespace(node))
		die("%s is in another namespace; it returns when that one ends", node->name);
	make_exclusive();
	if (!access(format(NETNS_DIR "/%s", target), F_OK))
		return move(node, target);
	if (parse_number(target, 10, INT32_MAX, &pid))
		return attach_to_process(node, target);
	return RUN("ip", "netns", "add", target) && move(node, target);
}
