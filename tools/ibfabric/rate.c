// SPDX-License-Identifier: GPL-2.0-only
/* A link's rate is a width, such as 4x, and a speed, such as EDR. Pacing scales it. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "ibfabric.h"

const char *const speed_names[NR_SPEEDS] = {
	"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR"
};

bool is_width(unsigned long lanes)
{
	return lanes == 1 || lanes == 2 || lanes == 4 || lanes == 8 || lanes == 12;
}

/* "4" or "4x" */
bool parse_width(const char *text, unsigned int *width)
{
	char *end;
	unsigned long lanes = strtoul(text, &end, 10);

	*width = lanes;
	return (!*end || !strcasecmp(end, "x")) && is_width(lanes);
}

bool parse_speed(const char *text, enum speed *speed)
{
	for (*speed = 0; *speed < NR_SPEEDS; ++*speed)
		if (!strcasecmp(text, speed_names[*speed]))
			return true;
	return false;
}

/* "4xEDR" */
bool parse_rate(const char *text, struct rate *rate)
{
	size_t len = strcspn(text, "xX");
	char *lanes = format("%.*s", (int)len, text);
	bool ok = text[len] && parse_width(lanes, &rate->width) &&
		  parse_speed(text + len + 1, &rate->speed);

	free(lanes);
	return ok;
}

struct rate lesser_rate(struct rate a, struct rate b)
{
	return (struct rate){ MIN(a.width, b.width), MIN(a.speed, b.speed) };
}

/* What one lane carries of packets, once its coding is taken off. */
double lane_bytes_per_second(enum speed speed)
{
	static const double gigabits[NR_SPEEDS] = { 2, 4, 8, 10, 13.636, 25, 50, 100 };

	return gigabits[speed] * 1e9 / 8;
}

/* "0.001", "1/1000" or "0.1%" in parts per million, or 0 for "off". */
bool parse_pace(const char *text, unsigned int *ppm)
{
	char *end;
	double scale = strtod(text, &end);

	*ppm = 0;
	if (!strcasecmp(text, "off"))
		return true;
	if (*end == '/') {
		scale /= strtod(end + 1, &end);
	} else if (*end == '%') {
		scale /= 100;
		end++;
	}
	if (*end || !(scale * PPM >= 0.5 && scale <= 1))
		return false;
	*ppm = scale * PPM + 0.5;
	return true;
}
