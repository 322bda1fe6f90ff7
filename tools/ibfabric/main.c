// SPDX-License-Identifier: GPL-2.0-only
/* The table of commands, and those that are about a whole fabric. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"

#define MAX_INTERVAL	3600
#define BIT(n)		(1U << (n))

static const char usage[] =
"Usage: ibfabric COMMAND [OPTION]... [ARGUMENT]...\n"
"Build and change an InfiniBand fabric in software. A subnet manager such as\n"
"opensm makes its ports active.\n"
"\n"
"  up FILE              build the fabric that FILE describes: the output of\n"
"                       ibnetdiscover [-p], or an ibsim file (- is standard input)\n"
"  up --fat-tree HCAS   build a fat tree; takes fat-tree's options\n"
"      --live WHICH     the HCAs that become devices softib0, softib1, ...: a\n"
"                       count, all, none or NODE,NODE,... (default: the first 16)\n"
"      --machines ADDRESS,...       divide the nodes among those machines\n"
"      --here ADDRESS   which of the fabric's machines this is\n"
"  sm-port [NODE]       print the GUID of a live port with a link, for opensm -g\n"
"  down                 remove the fabric\n"
"  check FILE           read FILE and report faults; needs no module and no root\n"
"  show [FILE]          print the running fabric, or the one in FILE\n"
"      --json, --dot, --topology    as JSON, for Graphviz, as a topology file\n"
"      --dot --load     colour links by their load and errors over --seconds N\n"
"  top                  watch the busiest and the failing links\n"
"      --seconds N, --count N       between updates (default: 1), and how many\n"
"  fat-tree HCAS        print the topology file of a fat tree\n"
"      --ports N        ports on each switch (default: 36)\n"
"      --width W, --speed S         of each cable (default: 4x, EDR)\n"
"  pace SCALE|off       run links at their rate times SCALE, such as 1/1000\n"
"\n"
"  add TYPE NAME [PORT]...          add an hca, switch or router, with a cable to\n"
"                       each PORT; takes --ports, --guid, --machine, --width, --speed\n"
"  remove NODE          remove it, and its cables\n"
"  replace NODE         swap it for a new one with other GUIDs; takes --guid\n"
"  power NODE off|on|cycle          off, it loses its links and its settings\n"
"  attach HCA NAME|PID  hand an HCA to a network namespace, or to a process's\n"
"\n"
"  pull PORT            pull the cable out\n"
"  plug PORT            plug it back in\n"
"  plug PORT PORT       join two ports with a new cable; takes --width, --speed\n"
"  degrade PORT         hold the link to --width W or --speed S (default: 1x)\n"
"  fault PORT           make the cable misbehave, in both directions\n"
"      --drop PERCENT, --duplicate PERCENT, --delay MILLISECONDS\n"
"      --drop-nth N, --duplicate-nth N      the Nth packet from now, once\n"
"      --spare-smps     let subnet management packets through unharmed\n"
"  restore PORT         undo degrade and fault\n"
"  capture FILE [PORT]  save every packet, or one cable's, for Wireshark\n"
"      --count N, --seconds N       stop then (default: at Ctrl-C)\n"
"\n"
"PORT is NODE:NUMBER, or NODE if it has one port. NODE is a name from the file,\n"
"a device, a GUID (0x...), a description or its first word.\n"
"W is 1x, 2x, 4x, 8x or 12x. S is SDR, DDR, QDR, FDR10, FDR, EDR, HDR or NDR.\n"
"ADDRESS is 10.0.0.1, 10.0.0.1:UDP_PORT, fd00::1 or [fd00::1]:UDP_PORT.\n"
"See ibfabric(8) for more.\n";

static void generate_fat_tree(struct topology *topo, const char *hcas)
{
	make_fat_tree(topo, number_argument(hcas, "a fat tree's size", 1, MAX_NODES),
		      number_option(PORTS, 4, MAX_SWITCH_PORTS, 36), rate_options());
}

/* Applies the options that say where the nodes of a new topology are, and which are live. */
static void place_nodes(struct topology *topo)
{
	if (given[MACHINES])
		split_among_machines(topo, given[MACHINES]);
	if (given[HERE])
		choose_here(topo, given[HERE]);
	choose_live(topo, given[LIVE]);
}

static bool cmd_up(struct topology *topo, char **args)
{
	if (!args[0] == !given[FAT_TREE])
		misuse("up takes either a file or --fat-tree");
	if (args[0] && (given[PORTS] || given[WIDTH] || given[SPEED]))
		misuse("--ports, --width and --speed go with --fat-tree");
	if (args[0])
		parse_topology(topo, args[0]);
	else
		generate_fat_tree(topo, given[FAT_TREE]);
	place_nodes(topo);
	if (topo->nodes[0]->machine && !topo->here)
		die("the fabric is on several machines; say which this is with --here");
	enter_configfs(true, true);
	build_fabric(topo);
	show_summary(topo);
	return true;
}

static bool cmd_sm_port(struct topology *topo, char **args)
{
	load_running(topo, false, true);
	printf("0x%016llx\n", choose_sm_port(topo, args[0])->guid);
	return true;
}

static bool cmd_down(struct topology *topo, char **args)
{
	(void)topo;
	(void)args;
	if (!enter_configfs(true, false))
		return true;
	return remove_fabric();
}

static bool cmd_check(struct topology *topo, char **args)
{
	parse_topology(topo, args[0]);
	place_nodes(topo);
	show_summary(topo);
	return true;
}

static bool cmd_show(struct topology *topo, char **args)
{
	if (!!given[JSON] + !!given[DOT] + !!given[TOPOLOGY] > 1)
		misuse("choose one of --json, --dot and --topology");
	if ((given[LIVE] || given[MACHINES] || given[HERE]) && !args[0])
		misuse("--live, --machines and --here go with a file");
	if (given[LOAD] && (args[0] || !given[DOT]))
		misuse("--load goes with --dot, for the running fabric");
	if (given[SECONDS] && !given[LOAD])
		misuse("--seconds goes with --load");
	if (args[0]) {
		parse_topology(topo, args[0]);
		place_nodes(topo);
	} else if (given[LOAD]) {
		measure_load(topo, number_option(SECONDS, 1, MAX_INTERVAL, 1));
	} else {
		load_running(topo, false, true);
		leave_configfs();
	}

	if (given[JSON])
		show_json(topo);
	else if (given[DOT])
		show_graphviz(topo);
	else if (given[TOPOLOGY])
		show_topology(topo);
	else
		show_text(topo);
	return true;
}

static bool cmd_fat_tree(struct topology *topo, char **args)
{
	generate_fat_tree(topo, args[0]);
	place_nodes(topo);
	show_topology(topo);
	return true;
}

static bool cmd_pace(struct topology *topo, char **args)
{
	unsigned int ppm;

	if (!parse_pace(args[0], &ppm))
		misuse(format("pace takes %s, not '%s'", PACE_VALUES, args[0]));
	load_running(topo, true, false);
	return set_attr("..", "pace_ppm", "%u", ppm);
}

static bool cmd_top(struct topology *topo, char **args)
{
	(void)topo;
	(void)args;
	top(number_option(SECONDS, 1, MAX_INTERVAL, 1), number_option(COUNT, 1, UINT32_MAX, 0));
	return true;
}

static bool cmd_capture(struct topology *topo, char **args)
{
	unsigned int count = number_option(COUNT, 1, UINT32_MAX, 0);
	unsigned int seconds = number_option(SECONDS, 1, INT32_MAX, 0);
	const struct port *port;

	load_running(topo, false, false);
	leave_configfs();
	port = args[1] ? find_port(topo, args[1]) : NULL;
	if (port)
		check_cable_is_here(port, args[1]);
	capture(args[0], port, count, seconds);
	return true;
}

#define RATE_OPTIONS	(BIT(WIDTH) | BIT(SPEED))
#define PLACE_OPTIONS	(BIT(LIVE) | BIT(MACHINES) | BIT(HERE))
#define FAULT_OPTIONS	(BIT(NR_FAULTS) - 1)

static const struct command {
	const char *name;
	bool (*run)(struct topology *topo, char **args);
	int min_args, max_args;
	const char *args_help;
	unsigned int options;
} commands[] = {
	{ "up", cmd_up, 0, 1, "one file",
	  PLACE_OPTIONS | BIT(FAT_TREE) | BIT(PORTS) | RATE_OPTIONS },
	{ "sm-port", cmd_sm_port, 0, 1, "one node or none", 0 },
	{ "down", cmd_down, 0, 0, "no argument", 0 },
	{ "check", cmd_check, 1, 1, "one file", PLACE_OPTIONS },
	{ "show", cmd_show, 0, 1, "one file or none",
	  PLACE_OPTIONS | BIT(JSON) | BIT(DOT) | BIT(TOPOLOGY) | BIT(LOAD) | BIT(SECONDS) },
	{ "fat-tree", cmd_fat_tree, 1, 1, "the number of HCAs",
	  BIT(PORTS) | RATE_OPTIONS | BIT(MACHINES) },
	{ "top", cmd_top, 0, 0, "no argument", BIT(COUNT) | BIT(SECONDS) },
	{ "pace", cmd_pace, 1, 1, "a scale, or off", 0 },
	{ "add", cmd_add, 2, 2 + MAX_SWITCH_PORTS, "a type, a name, and perhaps ports",
	  BIT(PORTS) | BIT(GUID) | BIT(MACHINE) | RATE_OPTIONS },
	{ "remove", cmd_remove, 1, 1, "one node", 0 },
	{ "replace", cmd_replace, 1, 1, "one node", BIT(GUID) },
	{ "power", cmd_power, 2, 2, "a node, and off, on or cycle", 0 },
	{ "attach", cmd_attach, 2, 2, "an HCA, and a namespace or a process", 0 },
	{ "pull", cmd_pull, 1, 1, "one port", 0 },
	{ "plug", cmd_plug, 1, 2, "one port or two", RATE_OPTIONS },
	{ "degrade", cmd_degrade, 1, 1, "one port", RATE_OPTIONS },
	{ "fault", cmd_fault, 1, 1, "one port", FAULT_OPTIONS },
	{ "restore", cmd_restore, 1, 1, "one port", 0 },
	{ "capture", cmd_capture, 1, 2, "a file, and perhaps a port", BIT(COUNT) | BIT(SECONDS) },
};

static const struct command *find_command(const char *name, int nr_args)
{
	const struct command *command = commands;

	while (strcmp(command->name, name))
		if (++command == commands + ARRAY_SIZE(commands))
			misuse(format("there is no command '%s'", name));
	if (nr_args < command->min_args || nr_args > command->max_args)
		misuse(format("%s takes %s", name, command->args_help));
	for (int id = 0; id < OPTIONS; id++)
		if (given[id] && !(command->options & BIT(id)))
			misuse(format("%s has no option --%s", name, option_name(id)));
	return command;
}

int main(int argc, char **argv)
{
	static struct topology topo;
	char **words = parse_options(argc, argv);
	bool ok = true;

	if (given[HELP] || (*words && !strcmp(*words, "help")))
		fputs(usage, stdout);
	else if (!*words)
		misuse("a command is missing");
	else
		ok = find_command(*words, argv + argc - words - 1)->run(&topo, words + 1);

	if (fflush(stdout) || ferror(stdout))
		die("cannot write the output: %s", strerror(errno));
	return !ok;
}
