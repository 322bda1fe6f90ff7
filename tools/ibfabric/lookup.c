// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the node or port that a user names on the command line. A node's name is tried
 * first, then its device, a GUID, its description, and the first word of its
 * description.
 */
#include <stdlib.h>
#include <string.h>

#include "ibfabric.h"

static bool has_guid(const struct node *node, const char *word)
{
	__u64 guid;

	if (strncasecmp(word, "0x", 2) || !parse_number(word, 16, UINT64_MAX, &guid) || !guid)
		return false;
	for (unsigned int i = 0; i <= node->nr_ports; i++)
		if (node->ports[i].guid == guid)
			return true;
	return node->guid == guid;
}

static bool has_device(const struct node *node, const char *word)
{
	return node->device && !strcmp(node->device, word);
}

static bool has_description(const struct node *node, const char *word)
{
	return !strcmp(node->description, word);
}

/* HCAs are commonly described as "HOST mlx5_0". */
static bool has_host(const struct node *node, const char *word)
{
	size_t len = strlen(word);

	return !strncmp(node->description, word, len) && node->description[len] == ' ';
}

static struct node *match_node(const struct topology *topo, const char *word)
{
	static bool (*const tests[])(const struct node *, const char *) = {
		has_device, has_guid, has_description, has_host
	};
	struct node *found = node_by_name(topo, word);

	for (size_t t = 0; t < ARRAY_SIZE(tests) && !found; t++) {
		for (size_t i = 0; i < topo->nr_nodes; i++) {
			if (!tests[t](topo->nodes[i], word))
				continue;
			if (found)
				die("\"%s\" could be %s or %s; use one of those names",
				    word, found->name, topo->nodes[i]->name);
			found = topo->nodes[i];
		}
	}
	return found;
}

struct node *find_node(const struct topology *topo, const char *word)
{
	struct node *node = match_node(topo, word);

	if (!node)
		die("no node has the name, device, GUID or description \"%s\"", word);
	return node;
}

/* NODE:PORT, or NODE alone if it has one port. */
struct port *find_port(const struct topology *topo, const char *word)
{
	const char *colon = strrchr(word, ':');
	struct node *node;
	__u64 num = 1;

	if (colon && parse_number(colon + 1, 10, UINT64_MAX, &num)) {
		char *name = format("%.*s", (int)(colon - word), word);

		node = find_node(topo, name);
		free(name);
	} else {
		node = find_node(topo, word);
		if (node->nr_ports > 1)
			die("%s has %u ports; name one, as in %s:1", word, node->nr_ports, word);
		num = 1;
	}
	if (num < 1 || num > node->nr_ports)
		die("%s: %s has ports 1 to %u", word, node->name, node->nr_ports);
	return &node->ports[num];
}

/* Exits if @port, which the user has called @word, has a cable between other machines' nodes. */
void check_cable_is_here(const struct port *port, const char *word)
{
	if (port->cable && is_elsewhere(port->cable))
		die("neither end of the cable at %s is on this machine", word);
}
