// SPDX-License-Identifier: GPL-2.0-only
/* Reading the running fabric back from configfs. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ibfabric.h"

static __u64 get_number(const char *dir, const char *attr)
{
	return strtoull(get_attr(dir, attr), NULL, 0);
}

static enum node_type get_type(const char *dir)
{
	const char *word = get_attr(dir, "type");

	for (enum node_type type = 0; type < NODE_TYPES; type++)
		if (!strcmp(word, node_type_names[type]))
			return type;
	die("%s has the unknown type %s", dir, word);
}

/* The attributes that list a value for each port start at port 0 on a switch, else at 1. */
static void read_port_state(const char *dir, struct node *node)
{
	unsigned int first = node->type != NODE_SWITCH, i;
	char *rest = get_attr(dir, "lids");

	for (i = first; *rest && i <= node->nr_ports; i++)
		node->ports[i].lid = strtoul(rest, &rest, 0);
	rest = get_attr(dir, "port_states");
	for (i = first; rest && i <= node->nr_ports; i++)
		snprintf(node->ports[i].state, sizeof(node->ports[i].state), "%s",
			 strsep(&rest, " "));
}

static void read_node(struct topology *topo, const char *dir, bool with_state)
{
	enum node_type type = get_type(dir);
	char *name = node_name_of_dir(dir), *rest;
	struct node *node = add_node(topo, name, type, get_number(dir, "ports"));

	free(name);
	free(node->description);
	node->description = format("%s", get_attr(dir, "description"));
	node->guid = get_number(dir, "guid");
	rest = get_attr(dir, "port_guids");
	for (unsigned int i = type != NODE_SWITCH; *rest && i <= node->nr_ports; i++)
		node->ports[i].guid = strtoull(rest, &rest, 0);
	rest = type == NODE_HCA ? get_attr(dir, "device") : "";
	node->live = *rest;
	node->device = *rest ? format("%s", rest) : NULL;
	rest = topo->here ? get_attr(dir, "machine") : "";
	set_machine(topo, node, *rest ? rest : NULL);
	if (!with_state)
		return;

	node->off = !get_number(dir, "powered");
	node->system_guid = get_number(dir, "system_guid");
	node->vendor_id = get_number(dir, "vendor_id");
	node->device_id = get_number(dir, "device_id");
	node->enhanced_port0 = type == NODE_SWITCH && get_number(dir, "enhanced_port0");
	if (!node->remote)
		read_port_state(dir, node);
}

static struct rate get_rate(const char *dir, const char *width_attr, const char *speed_attr)
{
	struct rate rate = { .width = get_number(dir, width_attr) };

	if (!parse_speed(get_attr(dir, speed_attr), &rate.speed))
		die("%s has the unknown speed %s", dir, get_attr(dir, speed_attr));
	return rate;
}

static void read_cable_state(const char *dir, struct cable *cable)
{
	cable->rated = get_rate(dir, "width", "speed");
	if (!parse_rate(get_attr(dir, "rate"), &cable->active))
		cable->active = (struct rate){};
	cable->state.pulled = !get_number(dir, "plugged");
	cable->state.limit = get_rate(dir, "width_limit", "speed_limit");
	for (enum fault fault = 0; fault < NR_FAULTS; fault++)
		cable->state.faults[fault] = get_number(dir, fault_kinds[fault].attr);
}

/* NULL for a cable that someone made by hand and did not connect. */
static struct node *read_peer(const struct topology *topo, const char *dir)
{
	char *link = format("%s/peer", dir), target[PATH_MAX], *name;
	ssize_t len = readlink(link, target, sizeof(target) - 1);
	struct node *node;

	free(link);
	if (len < 0)
		return NULL;
	target[len] = '\0';
	name = node_name_of_dir(basename(target));
	node = node_by_name(topo, name);
	free(name);
	return node;
}

static void read_cables(struct topology *topo, const char *node_path, struct node *node,
			bool with_state)
{
	char **names = list_dirs(node_path);

	for (char **name = names; *name; name++) {
		char *dir = format("%s/%s", node_path, *name);
		struct node *peer = read_peer(topo, dir);
		__u64 port_num = strtoull(*name + strlen("cable"), NULL, 10);
		__u64 peer_num = get_number(dir, "peer_port");

		if (peer && port_num <= node->nr_ports && peer_num <= peer->nr_ports) {
			struct cable *cable = add_cable(topo, &node->ports[port_num],
							&peer->ports[peer_num], (struct rate){});

			if (with_state)
				read_cable_state(dir, cable);
		}
		free(dir);
	}
	free_list(names);
}

/* Without @with_state, reads only what it takes to find a node or a cable. */
static void read_running(struct topology *topo, bool with_state)
{
	char **dirs = list_dirs(".");

	if (!*dirs)
		die("no fabric is up");
	topo->running = true;
	topo->pace_ppm = get_number("..", "pace_ppm");
	if (*get_attr("..", "machine"))
		topo->here = format("%s", get_attr("..", "machine"));
	for (size_t i = 0; dirs[i]; i++)
		read_node(topo, dirs[i], with_state);
	for (size_t i = 0; dirs[i]; i++)
		read_cables(topo, dirs[i], topo->nodes[i], with_state);
	free_list(dirs);
}

/* Enters configfs, as enter_configfs() does, and reads the fabric. */
void load_running(struct topology *topo, bool changing, bool with_state)
{
	if (!enter_configfs(changing, false))
		die("no fabric is up");
	read_running(topo, with_state);
}
