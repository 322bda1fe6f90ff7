// SPDX-License-Identifier: GPL-2.0-only
/* The faults that a cable can have, which options, topology files and configfs all name. */
#include <stdlib.h>
#include <string.h>

#include "ibfabric.h"

const struct fault_kind fault_kinds[NR_FAULTS] = {
	[SPARE_SMPS] = { "spare-smps", "spare_smps", 0, 1 },
	[DROP_NTH] = { "drop-nth", "drop_nth", 1, INT32_MAX },
	[DUPLICATE_NTH] = { "duplicate-nth", "duplicate_nth", 1, INT32_MAX },
	[DROP] = { "drop", "drop_ppm", 0, PPM },
	[DUPLICATE] = { "duplicate", "duplicate_ppm", 0, PPM },
	[DELAY] = { "delay", "delay_ms", 0, MAX_DELAY_MS },
};

/* "5", "0.1" or "5%", in parts per million. */
static bool parse_percent(const char *text, unsigned int *value)
{
	char *end;
	double percent = strtod(text, &end), ppm = percent * PPM / 100 + 0.5;

	if (end == text || (*end && strcmp(end, "%")) || !(percent >= 0 && percent <= 100) ||
	    (percent > 0 && ppm < 1))
		return false;
	*value = ppm;
	return true;
}

/* A flag has no value, and ignores @text. */
bool parse_fault(enum fault fault, const char *text, unsigned int *value)
{
	const struct fault_kind *kind = &fault_kinds[fault];
	__u64 number = 1;

	if (kind->max == PPM)
		return parse_percent(text, value);
	if (kind->max > 1 && (!parse_number(text, 10, kind->max, &number) || number < kind->min))
		return false;
	*value = number;
	return true;
}

char *describe_fault_values(enum fault fault)
{
	const struct fault_kind *kind = &fault_kinds[fault];

	if (kind->max == PPM)
		return format("0 or a percentage from 0.0001 to 100");
	return format("a number from %u to %u", kind->min, kind->max);
}

bool has_faults(const struct cable *cable)
{
	for (enum fault fault = 0; fault < NR_FAULTS; fault++)
		if (fault != SPARE_SMPS && cable->state.faults[fault])
			return true;
	return false;
}
