// SPDX-License-Identifier: GPL-2.0-only
/* Reads the command line's options, and checks their values. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "options.h"

static const struct option options[OPTIONS + 1] = {
	{ "spare-smps", no_argument, NULL, SPARE_SMPS },
	{ "drop-nth", required_argument, NULL, DROP_NTH },
	{ "duplicate-nth", required_argument, NULL, DUPLICATE_NTH },
	{ "drop", required_argument, NULL, DROP },
	{ "duplicate", required_argument, NULL, DUPLICATE },
	{ "delay", required_argument, NULL, DELAY },
	{ "live", required_argument, NULL, LIVE },
	{ "fat-tree", required_argument, NULL, FAT_TREE },
	{ "ports", required_argument, NULL, PORTS },
	{ "width", required_argument, NULL, WIDTH },
	{ "speed", required_argument, NULL, SPEED },
	{ "guid", required_argument, NULL, GUID },
	{ "machines", required_argument, NULL, MACHINES },
	{ "machine", required_argument, NULL, MACHINE },
	{ "here", required_argument, NULL, HERE },
	{ "json", no_argument, NULL, JSON },
	{ "dot", no_argument, NULL, DOT },
	{ "topology", no_argument, NULL, TOPOLOGY },
	{ "load", no_argument, NULL, LOAD },
	{ "count", required_argument, NULL, COUNT },
	{ "seconds", required_argument, NULL, SECONDS },
	{ "help", no_argument, NULL, HELP },
};

const char *given[OPTIONS];

/* Returns the other words, ended by NULL. */
char **parse_options(int argc, char **argv)
{
	int id;

	while ((id = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (id == '?')
			misuse(NULL);
		given[id == 'h' ? HELP : id] = optarg ?: "";
	}
	return argv + optind;
}

const char *option_name(int id)
{
	return options[id].name;
}

noreturn void misuse(const char *message)
{
	if (message)
		fprintf(stderr, "ibfabric: %s\n", message);
	fprintf(stderr, "Try 'ibfabric --help'.\n");
	exit(2);
}

unsigned int number_argument(const char *text, const char *what, unsigned int min,
			     unsigned int max)
{
	__u64 value;

	if (!parse_number(text, 10, max, &value) || value < min)
		misuse(format("%s takes a number from %u to %u, not '%s'",
			      what, min, max, text));
	return value;
}

unsigned int number_option(enum option_id id, unsigned int min, unsigned int max,
			   unsigned int fallback)
{
	char what[32];

	snprintf(what, sizeof(what), "--%s", options[id].name);
	return given[id] ? number_argument(given[id], what, min, max) : fallback;
}

struct rate rate_options(void)
{
	struct rate rate = { 4, EDR };

	if (given[WIDTH] && !parse_width(given[WIDTH], &rate.width))
		misuse(format("--width takes 1x, 2x, 4x, 8x or 12x, not '%s'", given[WIDTH]));
	if (given[SPEED] && !parse_speed(given[SPEED], &rate.speed))
		misuse(format("--speed takes SDR, DDR, QDR, FDR10, FDR, EDR, HDR or NDR, not '%s'",
			      given[SPEED]));
	return rate;
}
