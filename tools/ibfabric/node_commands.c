// SPDX-License-Identifier: GPL-2.0-only
/* The commands that change one node of the running fabric. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "options.h"

static enum node_type type_argument(const char *word)
{
	for (enum node_type type = 0; type < NODE_TYPES; type++)
		if (!strcasecmp(word, node_type_names[type]))
			return type;
	misuse(format("add takes hca, switch or router, not '%s'", word));
}

/* A topology file must be able to hold it. */
static void check_name(const struct topology *topo, const char *name)
{
	static struct pattern unfit = { .text = "[\"[:cntrl:]]" };

	if (!*name || strlen(name) > MAX_NAME || pattern_matches(&unfit, name))
		die("a node's name has 1 to %u characters, and no quote or control character",
		    MAX_NAME);
	if (node_by_name(topo, name))
		die("there is a node %s already", name);
}

/* Gives @node the GUID of --guid or else a new one, and its ports the next ones. */
static void give_guids(struct topology *topo, struct node *node)
{
	const __u64 unused[NODE_TYPES] = {};
	__u64 guid = 0;

	if (given[GUID] && (!parse_number(given[GUID], 16, UINT64_MAX, &guid) || !guid))
		misuse(format("--guid takes a GUID such as 0x2c90300001234, not '%s'",
			      given[GUID]));
	node->guid = guid ?: new_guid(node);
	node->system_guid = 0;
	for (unsigned int i = 0; i <= node->nr_ports; i++)
		node->ports[i].guid = 0;
	assign_guids(topo, unused);
}

static void place_node(struct topology *topo, struct node *node)
{
	if (!topo->here != !given[MACHINE])
		die(topo->here ? "say with --machine which machine has the node" :
				 "--machine is for a fabric on several machines");
	if (given[MACHINE])
		set_machine(topo, node, expect_machine("--machine", given[MACHINE]));
	check_same_family(node->machine, topo->here, node->place);
	node->live = node->type == NODE_HCA && !node->remote;
}

static bool build_and_report(const struct node *node)
{
	if (!build_added_node(node))
		return false;
	printf("%s %s 0x%016llx", node_type_names[node->type], node->name, node->guid);
	if (node->live)
		printf(" %s", get_attr(node_dir(node), "device"));
	putchar('\n');
	return true;
}

bool cmd_add(struct topology *topo, char **args)
{
	enum node_type type = type_argument(args[0]);
	unsigned int most = type == NODE_SWITCH ? MAX_SWITCH_PORTS : MAX_HCA_PORTS;
	unsigned int nr_peers = 0, least, usual = type == NODE_SWITCH ? 36 : 1;
	struct rate rate = rate_options();
	char **peers = args + 2;
	struct node *node;

	while (peers[nr_peers])
		nr_peers++;
	if (nr_peers > most)
		misuse(format("the node can have at most %u ports", most));
	least = MAX(nr_peers, 1);
	load_running(topo, true, true);
	check_name(topo, args[1]);
	node = add_node(topo, args[1], type, number_option(PORTS, least, most, MAX(least, usual)));
	give_guids(topo, node);
	place_node(topo, node);
	for (unsigned int i = 0; i < nr_peers; i++) {
		struct port *peer = find_port(topo, peers[i]);

		if (peer->node == node)
			die("%s is a port of the new node itself", peers[i]);
		if (peer->cable)
			die("%s has a cable", peers[i]);
		add_cable(topo, &node->ports[i + 1], peer, rate);
	}
	catch_signals();
	if (build_and_report(node))
		return true;
	remove_node(node);
	return false;
}

bool cmd_remove(struct topology *topo, char **args)
{
	load_running(topo, true, false);
	catch_signals();
	return remove_node(find_node(topo, args[0]));
}

/* The cables stay as they are, with their faults. */
bool cmd_replace(struct topology *topo, char **args)
{
	struct node *node;

	load_running(topo, true, true);
	node = find_node(topo, args[0]);
	give_guids(topo, node);
	node->off = false;
	if (node->live && !is_in_our_namespace(node))
		warn_at(node->place, "the new %s will be in the initial namespace; attach it again",
			node->name);
	catch_signals();
	if (remove_node(node) && build_and_report(node))
		return true;
	fprintf(stderr, "ibfabric: %s lacks some of what follows\n", node->name);
	show_record(node);
	return false;
}

static struct node *find_own_node(struct topology *topo, const char *word)
{
	struct node *node;

	load_running(topo, true, false);
	node = find_node(topo, word);
	if (node->remote)
		die("%s is on another machine", word);
	return node;
}

bool cmd_power(struct topology *topo, char **args)
{
	bool cycle = !strcmp(args[1], "cycle");
	bool off = cycle || !strcmp(args[1], "off"), on = cycle || !strcmp(args[1], "on");
	const char *dir;

	if (!off && !on)
		misuse(format("power takes off, on or cycle, not '%s'", args[1]));
	dir = node_dir(find_own_node(topo, args[0]));
	catch_signals();
	if (off && !set_attr(dir, "powered", "0"))
		return false;
	return !on || set_attr(dir, "powered", "1");
}

bool cmd_attach(struct topology *topo, char **args)
{
	const struct node *node = find_own_node(topo, args[0]);

	if (!node->live)
		die("%s is not a live HCA", args[0]);
	catch_signals();
	return attach(node, args[1]);
}
