// SPDX-License-Identifier: GPL-2.0-only
/*
 * Builds a topology in the kernel by making configfs folders, and removes it again. A
 * function that returns false has printed the reason.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibfabric.h"

static bool make_dir(const char *dir)
{
	if (mkdir(dir, 0755))
		return report_errno("create", dir);
	return true;
}

static bool remove_dir(const char *dir)
{
	if (rmdir(dir))
		return report_errno("remove", dir);
	return true;
}

/* By default a port's GUID is the node's plus the port's number. A switch has only port 0's. */
static bool set_port_guids(const char *dir, const struct node *node)
{
	unsigned int last = node->type == NODE_SWITCH ? 0 : node->nr_ports;
	unsigned int first_port = last ? 1 : 0;
	char list[MAX_HCA_PORTS * 20], *out = list;
	bool all_default = true;

	for (unsigned int i = first_port; i <= last; i++) {
		out += sprintf(out, "0x%llx ", node->ports[i].guid);
		all_default &= node->ports[i].guid == node->guid + i;
	}
	if (all_default)
		return true;
	return set_attr(dir, "port_guids", "%s", list);
}

/* To save time on a large fabric, this skips each attribute whose default is right. */
static bool create_node(const char *dir, const struct node *node)
{
	if (!make_dir(dir))
		return false;
	if (node->type != NODE_HCA && !set_attr(dir, "type", "%s", node_type_names[node->type]))
		return false;
	if (node->nr_ports != 1 && !set_attr(dir, "ports", "%u", node->nr_ports))
		return false;
	if (!set_attr(dir, "guid", "0x%llx", node->guid))
		return false;
	if (node->system_guid != node->guid &&
	    !set_attr(dir, "system_guid", "0x%llx", node->system_guid))
		return false;
	if (!set_port_guids(dir, node))
		return false;
	if (node->vendor_id && !set_attr(dir, "vendor_id", "%u", node->vendor_id))
		return false;
	if (node->device_id && !set_attr(dir, "device_id", "%u", node->device_id))
		return false;
	if (node->enhanced_port0 && !set_attr(dir, "enhanced_port0", "1"))
		return false;
	if (strcmp(dir, node->description) &&
	    !set_attr(dir, "description", "%s", node->description))
		return false;
	if (node->machine && !set_attr(dir, "machine", "%s", node->machine))
		return false;
	if (!set_attr(dir, "enable", "1"))
		return false;
	return !node->off || set_attr(dir, "powered", "0");
}

static bool build_node(const struct node *node)
{
	char *dir = node_dir(node);
	bool ok = create_node(dir, node);

	free(dir);
	return ok;
}

bool remove_cable(const char *dir)
{
	char *link = format("%s/peer", dir);
	bool ok;

	if (unlink(link) && errno != ENOENT)
		ok = report_errno("remove", link);
	else
		ok = remove_dir(dir);
	free(link);
	return ok;
}

bool set_cable_faults(const char *dir, const unsigned int faults[NR_FAULTS])
{
	for (enum fault fault = 0; fault < NR_FAULTS; fault++)
		if (!set_attr(dir, fault_kinds[fault].attr, "%u", faults[fault]))
			return false;
	return true;
}

static bool set_cable_state(const char *dir, const struct cable *cable)
{
	const struct cable_state *state = &cable->state;

	if (state->pulled && !set_attr(dir, "plugged", "0"))
		return false;
	if (state->limit.width != NO_LIMIT.width &&
	    !set_attr(dir, "width_limit", "%u", state->limit.width))
		return false;
	if (state->limit.speed != NO_LIMIT.speed &&
	    !set_attr(dir, "speed_limit", "%s", speed_names[state->limit.speed]))
		return false;
	return !has_faults(cable) || set_cable_faults(dir, state->faults);
}

/* Says why the kernel has refused a cable to another machine, if the cause is known. */
static void explain_socket_error(int error)
{
	if (error == EADDRNOTAVAIL)
		fprintf(stderr, "ibfabric: this machine lacks the address that --here gave\n");
	else if (error == EADDRINUSE)
		fprintf(stderr, "ibfabric: the UDP port that --here gave is in use\n");
	else if (error == ENETUNREACH || error == EHOSTUNREACH)
		fprintf(stderr, "ibfabric: there is no route to the machine at the other end\n");
}

static bool connect_cable(const char *dir, const struct cable *cable, const char *link,
			  const char *peer)
{
	if (!set_attr(dir, "peer_port", "%u", cable->ends[1]->num))
		return false;
	if (cable->rated.width != 4 && !set_attr(dir, "width", "%u", cable->rated.width))
		return false;
	if (!set_attr(dir, "speed", "%s", speed_names[cable->rated.speed]))
		return false;
	if (!set_cable_state(dir, cable))
		return false;
	if (symlink(peer, link)) {
		int error = errno;

		report_errno("create", link);
		explain_socket_error(error);
		return false;
	}
	return true;
}

bool build_cable(const struct cable *cable)
{
	char *dir = cable_dir(cable), *link = format("%s/peer", dir);
	/* configfs resolves a link's target from the working directory. */
	char *peer = node_dir(cable->ends[1]->node);
	bool ok = false;

	if (make_dir(dir)) {
		ok = connect_cable(dir, cable, link, peer);
		if (!ok)
			remove_cable(dir);
	}
	free(peer);
	free(link);
	free(dir);
	return ok;
}

static bool build_device(const struct node *node)
{
	char *dir = node_dir(node);
	bool ok = set_attr(dir, "live", "1");

	if (!ok)
		fprintf(stderr, "ibfabric: %s did not become a device; see the kernel log\n",
			node->name);
	free(dir);
	return ok;
}

/* Does @port have a cable, and is it the end at which a walk over its node's ports takes it? */
static bool takes_cable(const struct port *port)
{
	const struct port *peer = peer_port_of(port);

	return peer && (peer->node != port->node || port == port->cable->ends[0]);
}

/* Removes a node with its device and its cables, or as much of it as was built. */
bool remove_node(const struct node *node)
{
	char *dir = node_dir(node);
	bool ok = set_attr(dir, "live", "0");

	for (unsigned int i = 1; ok && i <= node->nr_ports; i++) {
		char *cable = takes_cable(&node->ports[i]) ? cable_dir(node->ports[i].cable) : NULL;

		ok = !cable || access(cable, F_OK) || remove_cable(cable);
		free(cable);
	}
	ok = ok && remove_dir(dir);
	free(dir);
	return ok;
}

/* Adds a node to the running fabric, with as many of its cables as it can, and its device. */
bool build_added_node(const struct node *node)
{
	bool ok = true;

	if (!build_node(node))
		return false;
	for (unsigned int i = 1; i <= node->nr_ports; i++)
		ok &= !takes_cable(&node->ports[i]) || build_cable(node->ports[i].cable);
	return (!node->live || build_device(node)) && ok;
}

static bool set_fabric_attrs(const char *here, unsigned int pace_ppm)
{
	return set_attr("..", "machine", "%s", here ?: "") &&
	       set_attr("..", "pace_ppm", "%u", pace_ppm);
}

static bool build_all(const struct topology *topo)
{
	if (!set_fabric_attrs(topo->here, topo->pace_ppm))
		return false;
	for (size_t i = 0; i < topo->nr_nodes; i++)
		if (interrupted() || !build_node(topo->nodes[i]))
			return false;
	for (size_t i = 0; i < topo->nr_cables; i++)
		if (interrupted() || !build_cable(topo->cables[i]))
			return false;
	for (size_t i = 0; i < topo->nr_nodes; i++)
		if (interrupted() || (topo->nodes[i]->live && !build_device(topo->nodes[i])))
			return false;
	return true;
}

/* Builds all of @topo, or exits with none of it built. */
void build_fabric(const struct topology *topo)
{
	char **existing = list_dirs(".");
	bool removed;

	if (*existing)
		die("a fabric is already up; 'ibfabric down' removes it");
	free_list(existing);

	catch_signals();
	if (build_all(topo))
		return;
	removed = remove_fabric();
	die("%s%s", interrupted() ? "interrupted; " : "",
	    removed ? "nothing was built" : "'ibfabric down' removes what is left");
}

static bool remove_cables_of(const char *node)
{
	char **cables = list_dirs(node);
	bool ok = true;

	for (char **cable = cables; *cable; cable++) {
		char *dir = format("%s/%s", node, *cable);

		ok &= remove_cable(dir);
		free(dir);
	}
	free_list(cables);
	return ok;
}

/* The devices go first, so that their users can still disconnect over the cables. */
bool remove_fabric(void)
{
	char **nodes = list_dirs("."), **node;
	bool ok = true;

	/* Finish the removal even after Ctrl-C. */
	catch_signals();
	/* A device waits for its last packets, which slow links would hold up. */
	ok &= set_attr("..", "pace_ppm", "0");
	for (node = nodes; *node; node++)
		ok &= set_attr(*node, "live", "0");
	for (node = nodes; *node; node++)
		ok &= remove_cables_of(*node);
	for (node = nodes; *node; node++)
		ok &= remove_dir(*node);
	free_list(nodes);
	return ok && set_fabric_attrs(NULL, 0);
}
