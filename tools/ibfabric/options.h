/* SPDX-License-Identifier: GPL-2.0-only */
/* The command line's options, and the commands that are not in main.c. */
#ifndef IBFABRIC_OPTIONS_H
#define IBFABRIC_OPTIONS_H

#include "ibfabric.h"

/* Each enum fault is an option too. */
enum option_id {
	LIVE = NR_FAULTS, FAT_TREE, PORTS, WIDTH, SPEED, GUID, MACHINES, MACHINE, HERE, JSON, DOT,
	TOPOLOGY, LOAD, COUNT, SECONDS, HELP, OPTIONS
};

/* options.c. Each option's value; "" for a flag, and NULL if it was not given. */
extern const char *given[OPTIONS];

char **parse_options(int argc, char **argv);
const char *option_name(int id);
noreturn void misuse(const char *message);
unsigned int number_argument(const char *text, const char *what, unsigned int min,
			     unsigned int max);
unsigned int number_option(enum option_id id, unsigned int min, unsigned int max,
			   unsigned int fallback);
struct rate rate_options(void);

/* cable_commands.c. A command gets an empty topology, and its arguments. */
bool cmd_pull(struct topology *topo, char **args);
bool cmd_plug(struct topology *topo, char **args);
bool cmd_degrade(struct topology *topo, char **args);
bool cmd_fault(struct topology *topo, char **args);
bool cmd_restore(struct topology *topo, char **args);

/* node_commands.c */
bool cmd_add(struct topology *topo, char **args);
bool cmd_remove(struct topology *topo, char **args);
bool cmd_replace(struct topology *topo, char **args);
bool cmd_power(struct topology *topo, char **args);
bool cmd_attach(struct topology *topo, char **args);

#endif
