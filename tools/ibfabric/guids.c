// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks that the globally unique identifiers (GUIDs) in a topology are unique, and
 * assigns the missing ones. Node GUIDs and port GUIDs are checked separately.
 */
#include <search.h>
#include <stdlib.h>

#include "ibfabric.h"

struct guid_entry {
	__u64 guid;
	const struct node *node;
};

static int compare_guids(const void *a, const void *b)
{
	__u64 x = ((const struct guid_entry *)a)->guid;
	__u64 y = ((const struct guid_entry *)b)->guid;

	return (x > y) - (x < y);
}

/* Reserves @guid for @node and returns NULL, or returns the node that already has it. */
static const struct node *reserve(void **tree, __u64 guid, const struct node *node)
{
	struct guid_entry *new = zalloc(sizeof(*new)), **slot;

	*new = (struct guid_entry){ guid, node };
	slot = tsearch(new, tree, compare_guids);
	if (!slot)
		die("out of memory");
	if (*slot == new)
		return NULL;
	free(new);
	return (*slot)->node;
}

static void reserve_given(void **tree, __u64 guid, const struct node *node, const char *kind)
{
	const struct node *owner = guid ? reserve(tree, guid, node) : NULL;

	if (owner && !owner->place.file)
		die("%s and %s would both have the %s GUID 0x%016llx",
		    owner->name, node->name, kind, guid);
	if (owner)
		die_at(node->place, "%s GUID 0x%016llx of \"%s\" is also used by \"%s\" (%s:%u)",
		       kind, guid, node->name, owner->name, owner->place.file, owner->place.line);
}

static __u64 reserve_next(void **tree, __u64 guid, const struct node *node)
{
	while (!guid || reserve(tree, guid, node))
		guid++;
	return guid;
}

/*
 * A node without a GUID gets the next free one after the previous node of its type. @first
 * says where each type starts. As in ibsim, an HCA's ports take the GUIDs after its own.
 */
void assign_guids(struct topology *topo, const __u64 first[NODE_TYPES])
{
	__u64 next[NODE_TYPES] = { first[0], first[1], first[2] };
	void *nodes = NULL, *ports = NULL;

	for (size_t i = 0; i < topo->nr_nodes; i++) {
		const struct node *node = topo->nodes[i];

		reserve_given(&nodes, node->guid, node, "node");
		for (unsigned int p = 0; p <= node->nr_ports; p++)
			reserve_given(&ports, node->ports[p].guid, node, "port");
	}

	for (size_t i = 0; i < topo->nr_nodes; i++) {
		struct node *node = topo->nodes[i];
		unsigned int last = node->type == NODE_SWITCH ? 0 : node->nr_ports;
		unsigned int first_port = last ? 1 : 0;

		if (!node->guid)
			node->guid = reserve_next(&nodes, next[node->type], node);
		next[node->type] = node->guid + last + 1;
		if (!node->system_guid)
			node->system_guid = node->guid;
		for (unsigned int p = first_port; p <= last; p++)
			if (!node->ports[p].guid)
				node->ports[p].guid = reserve_next(&ports, node->guid + p, node);
	}
	tdestroy(nodes, free);
	tdestroy(ports, free);
}

/*
 * A locally administered GUID for a new node, with room after it for those of its ports. It is
 * a hash (FNV-1a) of the node's name, kind and old GUID, if any. So each machine of a fabric
 * finds the same one, and no other kind of node gets that of a removed one: OpenSM would crash.
 */
__u64 new_guid(const struct node *node)
{
	char *text = format("%s %d %u %llx", node->name, node->type, node->nr_ports, node->guid);
	__u64 hash = 0xcbf29ce484222325;

	for (const char *s = text; *s; s++)
		hash = (hash ^ (unsigned char)*s) * 0x100000001b3;
	free(text);
	return 0x02ULL << 56 | hash << 16 >> 8;
}
