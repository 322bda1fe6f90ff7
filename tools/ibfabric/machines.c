// SPDX-License-Identifier: GPL-2.0-only
/*
 * A fabric on several machines. Each machine builds all of it, and its kernel runs the nodes
 * that have its own address. In memory a machine is "ADDRESS PORT", as in configfs.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/softhca_cable.h>

#include "ibfabric.h"

static bool is_one_host(int family, const struct in6_addr *address)
{
	uint32_t ip4 = ntohl(address->s6_addr32[0]);

	if (family == AF_INET)
		return ip4 != INADDR_ANY && ip4 != INADDR_BROADCAST && !IN_MULTICAST(ip4);
	return !IN6_IS_ADDR_UNSPECIFIED(address) && !IN6_IS_ADDR_MULTICAST(address) &&
	       !IN6_IS_ADDR_LINKLOCAL(address) && !IN6_IS_ADDR_V4MAPPED(address);
}

/* Reads "10.0.0.1", "10.0.0.1:5", "fd00::1" or "[fd00::1]:5". Returns NULL for anything else. */
char *parse_machine(const char *text)
{
	bool bracketed = *text == '[';
	int family = strchr(text, ':') == strrchr(text, ':') ? AF_INET : AF_INET6;
	const char *start = text + bracketed;
	size_t len = strcspn(start, family == AF_INET ? ":" : "]");
	const char *rest = start + len + (bracketed && start[len]);
	__u64 port = SOFTHCA_CABLE_UDP_PORT;
	char host[INET6_ADDRSTRLEN] = {};
	struct in6_addr address;

	if (len >= sizeof(host) || bracketed != (start[len] == ']'))
		return NULL;
	memcpy(host, start, len);
	if (inet_pton(family, host, &address) != 1 || !is_one_host(family, &address))
		return NULL;
	if (*rest && (*rest != ':' || !parse_number(rest + 1, 10, UINT16_MAX, &port) || !port))
		return NULL;
	return format("%s %llu", inet_ntop(family, &address, host, sizeof(host)), port);
}

char *expect_machine(const char *option, const char *text)
{
	char *machine = parse_machine(text);

	if (!machine)
		die("%s takes %s, not '%s'", option, MACHINE_VALUES, text);
	return machine;
}

/* Prints a machine as parse_machine() reads it. */
void put_machine(const char *machine)
{
	int len = strcspn(machine, " ");
	const char *port = machine + len + 1;

	if (atoi(port) == SOFTHCA_CABLE_UDP_PORT)
		printf("%.*s", len, machine);
	else
		printf(strchr(machine, ':') ? "[%.*s]:%s" : "%.*s:%s", len, machine, port);
}

void check_same_family(const char *machine, const char *other, struct place place)
{
	if (machine && other && !strchr(machine, ':') != !strchr(other, ':'))
		die_at(place, "the machines' addresses must be all IPv4 or all IPv6");
}

/* @machine may be NULL. */
void set_machine(const struct topology *topo, struct node *node, const char *machine)
{
	char *copy = machine ? format("%s", machine) : NULL;

	free(node->machine);
	node->machine = copy;
	node->remote = copy && topo->here && strcmp(copy, topo->here);
}

/* The machine of the first HCA that has a cable to @node, or NULL. */
static const char *machine_of_hcas(const struct node *node)
{
	for (unsigned int i = 1; i <= node->nr_ports; i++) {
		const struct port *peer = peer_port_of(&node->ports[i]);

		if (peer && peer->node->type == NODE_HCA)
			return peer->node->machine;
	}
	return NULL;
}

/*
 * Gives each machine of the comma-separated @list an equal run of the HCAs. A switch goes with
 * its first HCA, and those that have none are dealt out in turn.
 */
void split_among_machines(struct topology *topo, const char *list)
{
	size_t count = 0, hcas = count_nodes(topo, NODE_HCA), hca = 0, other = 0;
	char *copy = format("%s", list), *rest = copy, *word, **machines = NULL;

	while ((word = strsep(&rest, ","))) {
		machines = grow_array(machines, count, sizeof(*machines));
		machines[count] = expect_machine("--machines", word);
		check_same_family(machines[count], machines[0], (struct place){});
		for (size_t i = 0; i < count; i++)
			if (!strcmp(machines[i], machines[count]))
				die("--machines has %s twice", word);
		count++;
	}
	for (size_t i = 0; i < topo->nr_nodes; i++)
		if (topo->nodes[i]->type == NODE_HCA)
			set_machine(topo, topo->nodes[i], machines[hca++ * count / hcas]);
	for (size_t i = 0; i < topo->nr_nodes; i++) {
		struct node *node = topo->nodes[i];

		if (node->type != NODE_HCA)
			set_machine(topo, node, machine_of_hcas(node) ?: machines[other++ % count]);
	}
	while (count--)
		free(machines[count]);
	free(machines);
	free(copy);
}

/* Makes the nodes of all machines but @word remote. */
void choose_here(struct topology *topo, const char *word)
{
	bool has_nodes = false;

	if (!topo->nodes[0]->machine)
		die("--here needs --machines, or a file with machine= lines");
	topo->here = expect_machine("--here", word);
	for (size_t i = 0; i < topo->nr_nodes; i++) {
		set_machine(topo, topo->nodes[i], topo->nodes[i]->machine);
		has_nodes |= !topo->nodes[i]->remote;
	}
	if (!has_nodes)
		die("--here: no node is on %s", word);
}
