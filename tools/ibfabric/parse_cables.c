// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes the nodes and cables that a topology file lists. A file may list each cable
 * twice, once from each end, so this also checks that the two lines agree.
 */
#include <stdlib.h>
#include <string.h>

#include "parse.h"

/* Checks and adds the node that the line at @p->place defines. */
struct node *define_node(struct parser *p, const char *name, enum node_type type,
			 unsigned int nr_ports)
{
	unsigned int max = type == NODE_SWITCH ? MAX_SWITCH_PORTS : MAX_HCA_PORTS;
	struct node *node = node_by_name(p->topo, name);

	if (node)
		die_at(p->place, "\"%s\" is already defined (%s:%u)",
		       name, node->place.file, node->place.line);
	if (nr_ports < 1 || nr_ports > max)
		die_at(p->place, "\"%s\" has %u ports; it can have 1 to %u", name, nr_ports, max);
	if (p->topo->nr_nodes == MAX_NODES)
		die_at(p->place, "a fabric has at most %u nodes", MAX_NODES);

	node = add_node(p->topo, name, type, nr_ports);
	node->place = p->place;
	return node;
}

void describe_node(struct node *node, const char *description)
{
	if (strlen(description) > MAX_DESCRIPTION)
		warn_at(node->place, "the description is cut to %u bytes", MAX_DESCRIPTION);
	free(node->description);
	node->description = format("%.*s", MAX_DESCRIPTION, description);
}

struct port *checked_port(struct node *node, unsigned int num, struct place place)
{
	if (num < 1 || num > node->nr_ports)
		die_at(place, "\"%s\" has no port %u; its ports are 1 to %u",
		       node->name, num, node->nr_ports);
	return &node->ports[num];
}

void set_port_guid(struct port *port, __u64 guid, struct place place)
{
	if (!guid || port->node->type == NODE_SWITCH)
		return;
	if (port->guid && port->guid != guid)
		die_at(place, "\"%s\"[%u] has GUID 0x%llx here and 0x%llx elsewhere",
		       port->node->name, port->num, guid, port->guid);
	port->guid = guid;
}

void add_port_line(struct parser *p, const struct port_line *line)
{
	p->lines = grow_array(p->lines, p->nr_lines, sizeof(*line));
	p->lines[p->nr_lines++] = *line;
}

static void check_no_cable(const struct port *port, struct place place)
{
	const struct port *peer = peer_port_of(port);

	if (peer)
		die_at(place, "\"%s\"[%u] already has a cable, to \"%s\"[%u] (%s:%u)",
		       port->node->name, port->num, peer->node->name, peer->num,
		       port->cable->place.file, port->cable->place.line);
}

/* The two ends can disagree in a correct dump: only Mellanox's nodes tell FDR10 from QDR. */
static void merge_rate(struct cable *cable, const struct port_line *line)
{
	struct rate *rate = &cable->rated;

	if (rate->width == line->rate.width && rate->speed == line->rate.speed)
		return;
	warn_at(line->place, "the link is %ux%s here and %ux%s at its other end; using the lesser",
		line->rate.width, speed_names[line->rate.speed],
		rate->width, speed_names[rate->speed]);
	*rate = lesser_rate(*rate, line->rate);
}

static bool states_equal(const struct cable_state *a, const struct cable_state *b)
{
	return a->pulled == b->pulled && a->limit.width == b->limit.width &&
	       a->limit.speed == b->limit.speed && !memcmp(a->faults, b->faults, sizeof(a->faults));
}

/* Either end may give a cable's state. If both do, they must agree. */
static void merge_state(struct cable *cable, const struct port_line *line)
{
	const struct cable_state sound = { .limit = NO_LIMIT };

	if (!states_equal(&cable->state, &sound) && !states_equal(&cable->state, &line->state))
		die_at(line->place, "the cable has other faults at its other end; give them once");
	cable->state = line->state;
}

/* The rate to which a cable of a file would train. */
static struct rate expected_rate(const struct cable *cable)
{
	if (cable->state.pulled || cable->ends[0]->node->off || cable->ends[1]->node->off)
		return (struct rate){};
	return lesser_rate(cable->rated, cable->state.limit);
}

static void connect_line(struct topology *topo, const struct port_line *line)
{
	struct node *node = node_by_name(topo, line->peer);
	struct port *peer;

	if (!node)
		die_at(line->place, "\"%s\" is not defined; is the file complete?", line->peer);
	peer = checked_port(node, line->peer_port, line->place);
	if (peer == line->port)
		die_at(line->place, "a cable cannot join a port to itself");
	set_port_guid(peer, line->peer_guid, line->place);
	if (peer_port_of(peer) == line->port)
		return;		/* the other end's line has made this cable */
	check_no_cable(line->port, line->place);
	check_no_cable(peer, line->place);
	add_cable(topo, line->port, peer, line->rate)->place = line->place;
}

/* Makes a cable for each saved port line. Call it once every node is defined. */
void make_cables(struct parser *p)
{
	struct topology *topo = p->topo;

	for (size_t i = 0; i < p->nr_lines; i++)
		connect_line(topo, &p->lines[i]);
	/*
	 * A rate that either end states overrides the default. This loop runs backwards, so the
	 * first stated rate stays. The next loop compares the other end's rate with it.
	 */
	for (size_t i = p->nr_lines; i--; )
		if (p->lines[i].rate_given)
			p->lines[i].port->cable->rated = p->lines[i].rate;
	for (size_t i = 0; i < p->nr_lines; i++)
		if (p->lines[i].rate_given)
			merge_rate(p->lines[i].port->cable, &p->lines[i]);
	for (size_t i = 0; i < p->nr_lines; i++)
		if (p->lines[i].state_given)
			merge_state(p->lines[i].port->cable, &p->lines[i]);
	for (size_t i = 0; i < topo->nr_cables; i++)
		topo->cables[i]->active = expected_rate(topo->cables[i]);
	free(p->lines);
}
