/* SPDX-License-Identifier: GPL-2.0-only */
/* For the programs that use the device of the module test_offloads. */
#ifndef OFFLOADS_H
#define OFFLOADS_H

#include "raw_uverbs.h"

#define OFFLOADS "offloads0"

/* The numbers of the ABI, which the headers of older systems lack. */
enum { OBJECT_DMAH = 17, OBJECT_DMABUF, OBJECT_COMP_CNTR };

/* Whether this is what the driver was last given. */
static inline bool driver_saw(const char *wanted)
{
	FILE *file = fopen("/sys/module/test_offloads/parameters/seen", "r");
	char seen[128];

	tap_require(file && fscanf(file, "%127[^\n]", seen) == 1 && !fclose(file));
	if (strcmp(seen, wanted))
		tap_diag("the driver saw '%s'", seen);
	return !strcmp(seen, wanted);
}

#endif
