// SPDX-License-Identifier: GPL-2.0-only
/* Printing a topology: for people, as JSON and for Graphviz. */
#include <stdio.h>
#include <sys/param.h>

#include "ibfabric.h"

#define GUID		"0x%016llx"

static const char *plural(size_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

void put_rate(struct rate rate)
{
	printf("%ux%s", rate.width, speed_names[rate.speed]);
}

bool is_degraded(const struct cable *cable)
{
	return cable->active.width && (cable->active.width != cable->rated.width ||
				       cable->active.speed != cable->rated.speed);
}

static double percent(unsigned int ppm)
{
	return ppm * 100.0 / PPM;
}

void show_summary(const struct topology *topo)
{
	size_t hcas = count_nodes(topo, NODE_HCA), switches = count_nodes(topo, NODE_SWITCH);
	size_t routers = count_nodes(topo, NODE_ROUTER), live = 0;

	for (size_t i = 0; i < topo->nr_nodes; i++)
		live += topo->nodes[i]->live;
	printf("%zu HCA%s (%zu live), %zu switch%s, ", hcas, plural(hcas, "s"), live,
	       switches, plural(switches, "es"));
	if (routers)
		printf("%zu router%s, ", routers, plural(routers, "s"));
	printf("%zu cable%s", topo->nr_cables, plural(topo->nr_cables, "s"));
	if (topo->pace_ppm)
		printf(", paced at %g of their rate", (double)topo->pace_ppm / PPM);
	putchar('\n');
}

static void text_cable(const struct port *port)
{
	const struct cable *cable = port->cable;
	const unsigned int *faults = cable->state.faults;

	printf(" -> %s:%u ", peer_port_of(port)->node->name, peer_port_of(port)->num);
	if (cable->active.width)
		put_rate(cable->active);
	else if (is_elsewhere(cable))
		printf("elsewhere");
	else
		printf(cable->state.pulled ? "pulled" : "down");
	if (is_degraded(cable)) {
		printf(", degraded from ");
		put_rate(cable->rated);
	}
	if (faults[DROP])
		printf(", drops %g%%", percent(faults[DROP]));
	if (faults[DUPLICATE])
		printf(", duplicates %g%%", percent(faults[DUPLICATE]));
	if (faults[DELAY])
		printf(", delays %u ms", faults[DELAY]);
}

static void text_node(const struct node *node)
{
	printf("\n%s %s " GUID " \"%s\"", node_type_names[node->type], node->name, node->guid,
	       node->description);
	if (node->ports[0].lid)
		printf(" lid %u", node->ports[0].lid);
	if (node->live)
		printf(" %s", node->device ?: "live");
	if (node->off)
		printf(" off");
	if (node->machine) {
		printf(" on ");
		put_machine(node->machine);
	}
	putchar('\n');

	for (unsigned int i = 1; i <= node->nr_ports; i++) {
		const struct port *port = &node->ports[i];

		if (!port->cable && node->type == NODE_SWITCH)
			continue;
		printf("  %3u", i);
		if (*port->state)
			printf(" %-8s", port->state);
		if (port->lid)
			printf(" lid %u", port->lid);
		if (port->cable)
			text_cable(port);
		else
			printf(" no cable");
		putchar('\n');
	}
}

void show_text(const struct topology *topo)
{
	show_summary(topo);
	for (size_t i = 0; i < topo->nr_nodes; i++)
		text_node(topo->nodes[i]);
}

/* The length of the UTF-8 character at @s, or 0 if it is malformed. */
static int utf8_length(const unsigned char *s)
{
	int len;

	if (*s < 0x80)
		return 1;
	if (*s < 0xc2 || *s >= 0xf5)
		return 0;
	if (*s < 0xe0)
		len = 2;
	else if (*s < 0xf0)
		len = 3;
	else
		len = 4;
	for (int i = 1; i < len; i++)
		if (s[i] >> 6 != 2)
			return 0;
	return len;
}

/* Prints a string for JSON or Graphviz. Both want UTF-8, so a stray byte is read as Latin-1. */
static void put_quoted(const char *text, bool json)
{
	const unsigned char *s = (const unsigned char *)text;

	putchar('"');
	for (int len; *s; s += len ?: 1) {
		len = utf8_length(s);
		if (*s == '"' || *s == '\\')
			printf("\\%c", *s);
		else if (*s < ' ' || !len)
			printf(json ? "\\u%04x" : "&#%u;", *s);
		else
			fwrite(s, 1, len, stdout);
	}
	putchar('"');
}

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static void json_node(const struct topology *topo, const struct node *node)
{
	unsigned int first = node->type != NODE_SWITCH;

	printf("    {\"name\": ");
	put_quoted(node->name, true);
	printf(", \"type\": \"%s\", \"description\": ", node_type_names[node->type]);
	put_quoted(node->description, true);
	printf(",\n     \"guid\": \"" GUID "\", \"system_guid\": \"" GUID "\"",
	       node->guid, node->system_guid);
	printf(",\n     \"vendor_id\": %u, \"device_id\": %u, \"live\": %s",
	       node->vendor_id, node->device_id, json_bool(node->live));
	if (node->device) {
		printf(", \"device\": ");
		put_quoted(node->device, true);
	}
	printf(", \"powered\": %s", json_bool(!node->off));
	if (node->machine) {
		printf(", \"remote\": %s, \"machine\": \"", json_bool(node->remote));
		put_machine(node->machine);
		putchar('"');
	}
	printf(", \"ports\": [");
	for (unsigned int i = first; i <= node->nr_ports; i++) {
		const struct port *port = &node->ports[i];

		printf("%s\n      {\"port\": %u", i == first ? "" : ",", i);
		if (port->guid)
			printf(", \"guid\": \"" GUID "\"", port->guid);
		if (topo->running && port->guid && !node->remote)
			printf(", \"lid\": %u", port->lid);
		if (*port->state)
			printf(", \"state\": \"%s\"", port->state);
		putchar('}');
	}
	printf("]}");
}

static void json_cable(const struct topology *topo, const struct cable *cable)
{
	const unsigned int *faults = cable->state.faults;

	printf("    {\"ends\": [");
	for (int i = 0; i < 2; i++) {
		printf("%s{\"node\": ", i ? ", " : "");
		put_quoted(cable->ends[i]->node->name, true);
		printf(", \"port\": %u}", cable->ends[i]->num);
	}
	printf("], \"width\": %u, \"speed\": \"%s\"",
	       cable->rated.width, speed_names[cable->rated.speed]);
	printf(",\n     \"plugged\": %s, \"up\": %s",
	       json_bool(!cable->state.pulled), json_bool(cable->active.width));
	if (topo->running) {
		if (cable->active.width)
			printf(", \"active_width\": %u, \"active_speed\": \"%s\"",
			       cable->active.width, speed_names[cable->active.speed]);
		printf(",\n     \"drop_percent\": %g, \"duplicate_percent\": %g, \"delay_ms\": %u",
		       percent(faults[DROP]), percent(faults[DUPLICATE]), faults[DELAY]);
	}
	putchar('}');
}

void show_json(const struct topology *topo)
{
	printf("{\n  \"nodes\": [");
	for (size_t i = 0; i < topo->nr_nodes; i++) {
		puts(i ? "," : "");
		json_node(topo, topo->nodes[i]);
	}
	printf("\n  ],\n  \"cables\": [");
	for (size_t i = 0; i < topo->nr_cables; i++) {
		puts(i ? "," : "");
		json_cable(topo, topo->cables[i]);
	}
	printf("\n  ]\n}\n");
}

static double cable_load(const struct topology *topo, const struct cable *cable)
{
	return MAX(bytes_per_second(topo, cable->ends[0]), bytes_per_second(topo, cable->ends[1]));
}

/* Ends the label. A link with errors is red, and a busy one is from green to orange, and thick. */
static void graphviz_load(const struct topology *topo, const struct cable *cable, double busiest)
{
	double load = cable_load(topo, cable), share = load ? load / busiest : 0;
	__u64 errors = cable_errors(cable, false);

	if (load)
		printf("\\n%.3g MB/s", load / 1e6);
	if (errors)
		printf("\\n%llu error%s", errors, plural(errors, "s"));
	printf("\", penwidth=%.1f, color=", 1 + 4 * share);
	if (errors)
		printf("red");
	else if (load)
		printf("\"%.3f 1 0.8\"", 0.33 - 0.24 * share);
	else
		printf("gray");
}

static void graphviz_cable(const struct topology *topo, const struct cable *cable, double busiest)
{
	putchar('\t');
	put_quoted(cable->ends[0]->node->name, false);
	printf(" -- ");
	put_quoted(cable->ends[1]->node->name, false);
	printf(" [taillabel=%u, headlabel=%u, label=\"", cable->ends[0]->num, cable->ends[1]->num);
	put_rate(cable->active.width ? cable->active : cable->rated);
	if (topo->seconds)
		graphviz_load(topo, cable, busiest);
	else
		printf("\"%s", is_degraded(cable) || has_faults(cable) ? ", color=red" : "");
	if (!cable->active.width)
		printf(", style=%s", is_elsewhere(cable) ? "dotted" : "dashed");
	printf("];\n");
}

void show_graphviz(const struct topology *topo)
{
	static const char *const shapes[NODE_TYPES] = { "ellipse", "box", "diamond" };
	double busiest = 0;

	for (size_t i = 0; topo->seconds && i < topo->nr_cables; i++)
		busiest = MAX(busiest, cable_load(topo, topo->cables[i]));
	printf("graph fabric {\n\tedge [fontsize=8];\n");
	for (size_t i = 0; i < topo->nr_nodes; i++) {
		const struct node *node = topo->nodes[i];

		putchar('\t');
		put_quoted(node->name, false);
		printf(" [shape=%s%s, label=", shapes[node->type],
		       node->live ? ", style=filled" : "");
		put_quoted(*node->description ? node->description : node->name, false);
		printf("];\n");
	}
	for (size_t i = 0; i < topo->nr_cables; i++)
		graphviz_cable(topo, topo->cables[i], busiest);
	printf("}\n");
}
