// SPDX-License-Identifier: GPL-2.0-only
/*
 * What ibfabric adds to the records of ibnetdiscover and ibsim:
 *
 *	pace=0.001
 *	machine=10.0.0.2
 *	power=off
 *	Switch 8 "leaf"
 *	[1] "host1"[1] pulled
 *	[2] "host2"[1] max-width=1x max-speed=DDR drop=5% delay=20
 *
 * None of it is in comments, in which people have written what they like.
 */
#include <stdlib.h>

#include "parse.h"

static noreturn void bad_value(struct parser *p, const char *key, const char *wanted,
			       const char *value)
{
	die_at(p->place, "%s= takes %s, not '%.40s'", key, wanted, value);
}

bool accept_state_setting(struct parser *p)
{
	char *value = NULL;

	if (accept_key(p, "machine")) {
		value = expect_value(p);
		free(p->machine);
		p->machine = parse_machine(value);
		if (!p->machine)
			bad_value(p, "machine", MACHINE_VALUES, value);
		p->unused_setting = p->place;
	} else if (accept_key(p, "pace")) {
		value = expect_value(p);
		if (!parse_pace(value, &p->topo->pace_ppm))
			bad_value(p, "pace", PACE_VALUES, value);
	} else if (accept_key(p, "power")) {
		p->off = accept_word(p, "off");
		if (!p->off && !accept_word(p, "on"))
			unexpected(p, "on or off");
		p->unused_setting = p->place;
	} else {
		return false;
	}
	free(value);
	return true;
}

static bool accept_fault(struct parser *p, enum fault id, unsigned int *setting)
{
	const struct fault_kind *kind = &fault_kinds[id];
	char *value;

	if (kind->max == 1)
		return accept_word(p, kind->name) && parse_fault(id, NULL, setting);
	if (!accept_key(p, kind->name))
		return false;
	value = expect_value(p);
	if (!parse_fault(id, value, setting))
		bad_value(p, kind->name, describe_fault_values(id), value);
	free(value);
	return true;
}

static bool accept_limit(struct parser *p, struct rate *limit)
{
	char *value;

	if (accept_key(p, "max-width")) {
		value = expect_value(p);
		if (!parse_width(value, &limit->width))
			bad_value(p, "max-width", "a width such as 1x", value);
	} else if (accept_key(p, "max-speed")) {
		value = expect_value(p);
		if (!parse_speed(value, &limit->speed))
			bad_value(p, "max-speed", "a speed such as DDR", value);
	} else {
		return false;
	}
	free(value);
	return true;
}

bool accept_cable_state(struct parser *p, struct port_line *line)
{
	bool found = accept_word(p, "pulled");

	line->state.pulled |= found;
	found = found || accept_limit(p, &line->state.limit);
	for (enum fault fault = 0; !found && fault < NR_FAULTS; fault++)
		found = accept_fault(p, fault, &line->state.faults[fault]);
	line->state_given |= found;
	return found;
}
