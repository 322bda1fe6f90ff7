// SPDX-License-Identifier: GPL-2.0-only
/* A topology in memory: its nodes, their ports, and the cables between them. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "ibfabric.h"

const char *const node_type_names[NODE_TYPES] = { "hca", "switch", "router" };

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
	node->index = topo->nr_nodes;
	for (unsigned int i = 0; i <= nr_ports; i++)
		node->ports[i] = (struct port){ .node = node, .num = i };

	if (!tsearch(node, &topo->by_name, compare_names))
		die("out of memory");
	topo->nodes = grow_array(topo->nodes, topo->nr_nodes, sizeof(node));
	topo->nodes[topo->nr_nodes++] = node;
	return node;
}

struct cable *add_cable(struct topology *topo, struct port *a, struct port *b, struct rate rate)
{
	struct cable *cable = zalloc(sizeof(*cable));

	*cable = (struct cable){
		.ends = { a, b }, .rated = rate, .active = rate, .state.limit = NO_LIMIT,
	};
	a->cable = cable;
	b->cable = cable;
	topo->cables = grow_array(topo->cables, topo->nr_cables, sizeof(cable));
	topo->cables[topo->nr_cables++] = cable;
	return cable;
}

/* Returns the port at the other end of @port's cable, or NULL if it has no cable. */
struct port *peer_port_of(const struct port *port)
{
	const struct cable *cable = port->cable;

	if (!cable)
		return NULL;
	return cable->ends[0] == port ? cable->ends[1] : cable->ends[0];
}

/* Are both ends of @cable on other machines? This one then knows nothing of its link. */
bool is_elsewhere(const struct cable *cable)
{
	return cable->ends[0]->node->remote && cable->ends[1]->node->remote;
}

static void free_node(void *item)
{
	struct node *node = item;

	free(node->name);
	free(node->description);
	free(node->device);
	free(node->machine);
	free(node);
}

/* Leaves @topo empty. */
void free_topology(struct topology *topo)
{
	tdestroy(topo->by_name, free_node);
	for (size_t i = 0; i < topo->nr_cables; i++)
		free(topo->cables[i]);
	free(topo->nodes);
	free(topo->cables);
	free(topo->here);
	*topo = (struct topology){};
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
