// SPDX-License-Identifier: GPL-2.0-only
/* Nodes, ports and cables, and the words by which users name them. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "ibfabric.h"

const char *const node_type_names[NODE_TYPES] = { "hca", "switch", "router" };
const char *const speed_names[SPEEDS] = {
	"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR"
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

/* The caller has checked that @name is new. */
struct node *add_node(struct topology *topo, const char *name, enum node_type type,
		      unsigned int nr_ports)
{
	struct node *node = zalloc(sizeof(*node) + (nr_ports + 1) * sizeof(node->ports[0]));

	node->name = format("%s", name);
	node->description = format("%.*s", MAX_DESCRIPTION, name);
	node->type = type;
	node->nr_ports = nr_ports;
	for (unsigned int i = 0; i <= nr_ports; i++)
		node->ports[i] = (struct port){ .node = node, .num = i };

	if (!tsearch(node, &topo->by_name, compare_names))
		die("out of memory");
	topo->nodes = grow(topo->nodes, topo->nr_nodes, sizeof(node));
	topo->nodes[topo->nr_nodes++] = node;
	return node;
}

struct cable *add_cable(struct topology *topo, struct port *a, struct port *b, struct rate rate)
{
	struct cable *cable = zalloc(sizeof(*cable));

	*cable = (struct cable){ .ends = { a, b }, .rated = rate, .active = rate };
	a->cable = cable;
	b->cable = cable;
	topo->cables = grow(topo->cables, topo->nr_cables, sizeof(cable));
	topo->cables[topo->nr_cables++] = cable;
	return cable;
}

struct port *far_end(const struct port *port)
{
	return port->cable ? port->cable->ends[port->cable->ends[0] == port] : NULL;
}

size_t count_nodes(const struct topology *topo, enum node_type type)
{
	size_t count = 0;

	for (size_t i = 0; i < topo->nr_nodes; i++)
		count += topo->nodes[i]->type == type;
	return count;
}

struct node *node_by_name(const struct topology *topo, const char *name)
{
	struct node key = { .name = (char *)name };
	struct node **found = tfind(&key, &topo->by_name, compare_names);

	return found ? *found : NULL;
}

static bool has_guid(const struct node *node, const char *word)
{
	__u64 guid;

	if (strncasecmp(word, "0x", 2) || !to_number(word, 16, UINT64_MAX, &guid) || !guid)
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

	if (colon && to_number(colon + 1, 10, UINT64_MAX, &num)) {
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

bool is_width(unsigned long lanes)
{
	return lanes == 1 || lanes == 2 || lanes == 4 || lanes == 8 || lanes == 12;
}

/* "4" or "4x" */
bool to_width(const char *text, unsigned int *width)
{
	char *end;
	unsigned long lanes = strtoul(text, &end, 10);

	*width = lanes;
	return (!*end || !strcasecmp(end, "x")) && is_width(lanes);
}

bool to_speed(const char *text, enum speed *speed)
{
	for (*speed = 0; *speed < SPEEDS; ++*speed)
		if (!strcasecmp(text, speed_names[*speed]))
			return true;
	return false;
}

/* "4xEDR" */
bool to_rate(const char *text, struct rate *rate)
{
	size_t len = strcspn(text, "xX");
	char *lanes = format("%.*s", (int)len, text);
	bool ok = text[len] && to_width(lanes, &rate->width) &&
		  to_speed(text + len + 1, &rate->speed);

	free(lanes);
	return ok;
}
