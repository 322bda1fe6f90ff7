// SPDX-License-Identifier: GPL-2.0-only
/* The parameters of the test modules, by which a test stalls the target or its disk. */
#include <time.h>
#include <unistd.h>

#include "host.h"

void set_parameter(const char *path, unsigned int value)
{
	FILE *file = fopen(path, "w");

	tap_require(file && fprintf(file, "%u", value) > 0 && !fclose(file));
}

bool parameter_reaches(const char *path, unsigned int least)
{
	time_t deadline = time(NULL) + WAIT_SECONDS;

	while (time(NULL) < deadline) {
		FILE *file = fopen(path, "r");
		unsigned int value;

		tap_require(file && fscanf(file, "%u", &value) == 1 && !fclose(file));
		if (value >= least)
			return true;
		usleep(1000);
	}
	return false;
}
