// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chooses the live HCAs, which are the ones that become RDMA devices, and the port
 * among them on which a subnet manager should run.
 */
#include <stdlib.h>
#include <string.h>

#include "ibfabric.h"

#define AGGREGATION_NODE_DEVICE_ID	0xcf09

/*
 * A switch that computes collective operations (SHARP) has an aggregation node inside, which
 * calls itself an HCA but has no host. The description is checked too, because the output of
 * ibnetdiscover -p has no device IDs.
 */
static bool is_host_hca(const struct node *node)
{
	return node->type == NODE_HCA && node->device_id != AGGREGATION_NODE_DEVICE_ID &&
	       !strstr(node->description, "Aggregation Node");
}

static void make_live(struct node *node, const char *word)
{
	if (node->type != NODE_HCA)
		die("--live: %s is a %s, and only an HCA can be a device",
		    word, node_type_names[node->type]);
	/* So that every machine can be given the same list. */
	node->live = !node->remote;
}

/* @list is NULL for the default, "all", "none", a count, or comma-separated nodes. */
void choose_live(struct topology *topo, const char *list)
{
	__u64 count = DEFAULT_LIVE;

	if (list && !strcmp(list, "all")) {
		count = MAX_NODES;
	} else if (list && !strcmp(list, "none")) {
		count = 0;
	} else if (list && (node_by_name(topo, list) ||
			    !parse_number(list, 10, MAX_NODES, &count))) {
		char *copy = format("%s", list), *rest = copy, *word;

		while ((word = strsep(&rest, ",")))
			make_live(find_node(topo, word), word);
		free(copy);
		return;
	}
	for (size_t i = 0; i < topo->nr_nodes && count; i++) {
		if (is_host_hca(topo->nodes[i]) && !topo->nodes[i]->remote) {
			topo->nodes[i]->live = true;
			count--;
		}
	}
}

static const struct port *first_linked_port(const struct node *node)
{
	for (unsigned int i = 1; i <= node->nr_ports; i++)
		if (node->ports[i].cable && node->ports[i].cable->active.width)
			return &node->ports[i];
	return NULL;
}

/*
 * Returns the first port with a link of the live HCA that @word names. If @word is NULL, the
 * HCA is the one with the lowest device name among those that have a link.
 */
const struct port *choose_sm_port(const struct topology *topo, const char *word)
{
	const struct node *wanted = word ? find_node(topo, word) : NULL;
	const struct port *best = NULL;

	if (wanted && !wanted->live)
		die("%s is not a live HCA", word);
	for (size_t i = 0; i < topo->nr_nodes; i++) {
		const struct node *node = topo->nodes[i];

		if (!node->live || (wanted && node != wanted) || !first_linked_port(node))
			continue;
		if (!best || strverscmp(node->device, best->node->device) < 0)
			best = first_linked_port(node);
	}
	if (!best && wanted)
		die("%s has no link", word);
	if (!best)
		die("no live HCA has a link; plug one in, or choose others with 'up --live'");
	return best;
}
