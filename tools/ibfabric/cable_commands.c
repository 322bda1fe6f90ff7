// SPDX-License-Identifier: GPL-2.0-only
/* The commands that change one cable of the running fabric. */
#include "options.h"

static char *find_cable_dir(struct topology *topo, const char *word)
{
	struct port *port;

	load_running(topo, true, false);
	port = find_port(topo, word);
	if (!port->cable)
		die("%s has no cable", word);
	check_cable_is_here(port, word);
	return cable_dir(port->cable);
}

bool cmd_pull(struct topology *topo, char **args)
{
	return set_attr(find_cable_dir(topo, args[0]), "plugged", "0");
}

/* Joins two ports with a new cable. A pulled cable that either port still has is removed. */
static bool plug_new(struct topology *topo, char **args)
{
	struct rate rate = rate_options();
	struct port *ends[2];

	load_running(topo, true, false);
	for (int i = 0; i < 2; i++) {
		ends[i] = find_port(topo, args[i]);
		if (ends[i]->cable && *get_attr(cable_dir(ends[i]->cable), "plugged") == '1')
			die("%s has a cable; pull it first", args[i]);
	}
	if (ends[0] == ends[1])
		die("a cable cannot join a port to itself");
	if (ends[0]->cable && !remove_cable(cable_dir(ends[0]->cable)))
		return false;
	if (ends[1]->cable && ends[1]->cable != ends[0]->cable &&
	    !remove_cable(cable_dir(ends[1]->cable)))
		return false;
	return build_cable(add_cable(topo, ends[0], ends[1], rate));
}

bool cmd_plug(struct topology *topo, char **args)
{
	if (args[1])
		return plug_new(topo, args);
	if (given[WIDTH] || given[SPEED])
		misuse("--width and --speed go with a new cable, between two ports");
	return set_attr(find_cable_dir(topo, args[0]), "plugged", "1");
}

bool cmd_degrade(struct topology *topo, char **args)
{
	struct rate rate = rate_options();
	const char *dir = find_cable_dir(topo, args[0]);

	if (given[SPEED] && !set_attr(dir, "speed_limit", "%s", speed_names[rate.speed]))
		return false;
	if (given[SPEED] && !given[WIDTH])
		return true;
	return set_attr(dir, "width_limit", "%u", given[WIDTH] ? rate.width : 1);
}

/* The options replace all faults that the cable had. */
bool cmd_fault(struct topology *topo, char **args)
{
	unsigned int faults[NR_FAULTS] = {};
	bool any = false;

	for (enum fault fault = 0; fault < NR_FAULTS; fault++) {
		if (given[fault] && !parse_fault(fault, given[fault], &faults[fault]))
			misuse(format("--%s takes %s, not '%s'", option_name(fault),
				      describe_fault_values(fault), given[fault]));
		any |= given[fault] && fault != SPARE_SMPS;
	}
	if (!any)
		misuse("fault needs --drop, --duplicate, --delay, --drop-nth or --duplicate-nth");
	return set_cable_faults(find_cable_dir(topo, args[0]), faults);
}

bool cmd_restore(struct topology *topo, char **args)
{
	const char *dir = find_cable_dir(topo, args[0]);
	const unsigned int none[NR_FAULTS] = {};

	if (!set_cable_faults(dir, none))
		return false;
	if (!set_attr(dir, "width_limit", "%u", NO_LIMIT.width))
		return false;
	return set_attr(dir, "speed_limit", "%s", speed_names[NO_LIMIT.speed]);
}
