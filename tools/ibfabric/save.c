// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints a topology file. That of a sound fabric on one machine has only what ibnetdiscover
 * prints; parse_state.c has the rest.
 */
#include <stdio.h>

#include "ibfabric.h"

static void put_cable_state(const struct cable *cable)
{
	const struct cable_state *state = &cable->state;

	if (state->pulled)
		printf(" pulled");
	if (state->limit.width != NO_LIMIT.width)
		printf(" max-width=%ux", state->limit.width);
	if (state->limit.speed != NO_LIMIT.speed)
		printf(" max-speed=%s", speed_names[state->limit.speed]);
	for (enum fault fault = 0; has_faults(cable) && fault < NR_FAULTS; fault++) {
		const struct fault_kind *kind = &fault_kinds[fault];

		if (!state->faults[fault])
			continue;
		printf(" %s", kind->name);
		if (kind->max == PPM)
			printf("=%g%%", state->faults[fault] * 100.0 / PPM);
		else if (kind->max > 1)
			printf("=%u", state->faults[fault]);
	}
}

static void put_port(const struct port *port, const struct port *peer)
{
	printf("[%u]", port->num);
	if (port->guid)
		printf("(%llx)", port->guid);
	printf("\t\"%s\"[%u]", peer->node->name, peer->num);
	/* The state stands once, at the end that comes first, so that one edit changes it. */
	if (port->node == peer->node ? port < peer : port->node->index < peer->node->index)
		put_cable_state(port->cable);
	printf("\t\t# ");
	put_rate(port->cable->rated);
	putchar('\n');
}

void show_record(const struct node *node)
{
	static const char *const keys[NODE_TYPES] = { "caguid", "switchguid", "rtguid" };
	static const char *const words[NODE_TYPES] = { "Ca", "Switch", "Rt" };

	if (node->machine) {
		printf("machine=");
		put_machine(node->machine);
		putchar('\n');
	}
	if (node->off)
		printf("power=off\n");
	printf("vendid=0x%x\ndevid=0x%x\nsysimgguid=0x%llx\n%s=0x%llx",
	       node->vendor_id, node->device_id, node->system_guid, keys[node->type], node->guid);
	if (node->type == NODE_SWITCH)
		printf("(%llx)", node->ports[0].guid);
	printf("\n%s\t%u \"%s\"\t\t# \"%s\"%s\n", words[node->type], node->nr_ports, node->name,
	       node->description, node->enhanced_port0 ? " enhanced port 0" : "");

	for (unsigned int i = 1; i <= node->nr_ports; i++)
		if (node->ports[i].cable)
			put_port(&node->ports[i], peer_port_of(&node->ports[i]));
}

void show_topology(const struct topology *topo)
{
	if (topo->pace_ppm)
		printf("pace=%.6f\n\n", (double)topo->pace_ppm / PPM);
	for (size_t i = 0; i < topo->nr_nodes; i++) {
		if (i)
			putchar('\n');
		show_record(topo->nodes[i]);
	}
}
