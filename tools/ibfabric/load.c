// SPDX-License-Identifier: GPL-2.0-only
/*
 * The load and the errors of the running fabric's links, and "ibfabric top". The counts come
 * from configfs, so they need no subnet manager, and no reset by perfquery disturbs them.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "ibfabric.h"

#define TOP_ROWS	10
#define TICK_BYTES	256	/* what a lane carries in one tick of PortXmitWait */
#define CLEAR_SCREEN	"\033[H\033[J"

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void read_counts(struct cable *cable)
{
	char *dir = cable_dir(cable), *rest = get_attr(dir, "counters");

	for (int i = 0; i < 2; i++) {
		struct counts *total = &cable->ends[i]->total;

		total->sent = strtoull(rest, &rest, 10);
		total->received = strtoull(rest, &rest, 10);
		total->wait = strtoull(rest, &rest, 10);
		total->errors = strtoull(rest, &rest, 10);
		total->downed = strtoull(rest, &rest, 10);
	}
	free(dir);
}

/* Reads the running fabric with its totals, and returns when those were read. */
static double take_sample(struct topology *topo)
{
	double start;

	load_running(topo, false, true);
	start = now();
	for (size_t i = 0; i < topo->nr_cables; i++)
		read_counts(topo->cables[i]);
	leave_configfs();
	return start;
}

/* A count starts again when its node loses power. */
static __u64 growth(__u64 before, __u64 after)
{
	return after >= before ? after - before : after;
}

static void compare_port(struct port *port, const struct topology *earlier)
{
	const struct node *node = node_by_name(earlier, port->node->name);
	const struct counts *before, *after = &port->total;

	if (!node || port->num > node->nr_ports || !node->ports[port->num].cable)
		return;
	before = &node->ports[port->num].total;
	port->recent = (struct counts){
		.sent = growth(before->sent, after->sent),
		.received = growth(before->received, after->received),
		.wait = growth(before->wait, after->wait),
		.errors = growth(before->errors, after->errors),
		.downed = growth(before->downed, after->downed),
	};
}

/* Replaces the sample in @topo, which was taken at *@when, with one that is @seconds later. */
static void next_sample(struct topology *topo, double *when, unsigned int seconds)
{
	struct topology earlier = *topo;
	double before = *when;

	sleep(seconds);
	*topo = (struct topology){};
	*when = take_sample(topo);
	topo->seconds = *when - before;
	for (size_t i = 0; i < topo->nr_cables; i++)
		for (int end = 0; end < 2; end++)
			compare_port(topo->cables[i]->ends[end], &earlier);
	free_topology(&earlier);
}

/* Reads the running fabric, with what its ports count in the next @seconds. */
void measure_load(struct topology *topo, unsigned int seconds)
{
	double when = take_sample(topo);

	next_sample(topo, &when, seconds);
}

/* What has lately left by the port @from. That of another machine is counted where it arrives. */
double bytes_per_second(const struct topology *topo, const struct port *from)
{
	return (from->node->remote ? peer_port_of(from)->recent.received : from->recent.sent) /
	       topo->seconds;
}

__u64 cable_errors(const struct cable *cable, bool recent)
{
	const struct port *a = cable->ends[0], *b = cable->ends[1];

	return recent ? a->recent.errors + b->recent.errors : a->total.errors + b->total.errors;
}

static __u64 times_downed(const struct cable *cable)
{
	return cable->ends[cable->ends[0]->node->remote]->total.downed;
}

static bool is_failing(const struct cable *cable)
{
	return !is_elsewhere(cable) && (!cable->active.width || is_degraded(cable) ||
					cable_errors(cable, false) || times_downed(cable));
}

static void put_link(const struct port *from, const struct port *to)
{
	char *first = format("%s:%u", from->node->name, from->num);
	char *second = format("%s:%u", to->node->name, to->num);

	printf("%-22s %-22s ", first, second);
	free(first);
	free(second);
}

static void put_state(const struct cable *cable)
{
	char rate[16];

	snprintf(rate, sizeof(rate), "%ux%s", cable->active.width,
		 speed_names[cable->active.speed]);
	if (cable->active.width)
		printf("%-8s", rate);
	else
		printf("%-8s", cable->state.pulled ? "pulled" : "down");
}

static int by_load(const void *a, const void *b, void *topo)
{
	double x = bytes_per_second(topo, *(struct port *const *)a);
	double y = bytes_per_second(topo, *(struct port *const *)b);

	return (x < y) - (x > y);
}

static void put_busy_port(const struct topology *topo, const struct port *port)
{
	const struct cable *cable = port->cable;
	struct rate rate = cable->active.width ? cable->active : cable->rated;
	double lane = lane_bytes_per_second(rate.speed) * (topo->pace_ppm ?: PPM) / PPM;
	double bytes = bytes_per_second(topo, port);

	put_link(port, peer_port_of(port));
	put_state(cable);
	printf(" %9.3f %5.0f%% %5.0f%%\n", bytes / 1e6, 100 * bytes / (lane * rate.width),
	       100.0 * port->recent.wait * TICK_BYTES / lane / topo->seconds);
}

static void put_busiest(struct topology *topo)
{
	struct port **ports = zalloc((2 * topo->nr_cables + 1) * sizeof(*ports));
	size_t count = 0;

	for (size_t i = 0; i < 2 * topo->nr_cables; i++) {
		struct port *port = topo->cables[i / 2]->ends[i % 2];

		if (bytes_per_second(topo, port) || port->recent.wait)
			ports[count++] = port;
	}
	qsort_r(ports, count, sizeof(*ports), by_load, topo);
	printf("\n%-22s %-22s %-8s %9s %6s %6s\n", "BUSIEST: FROM", "TO", "RATE", "MB/s", "LOAD",
	       "WAIT");
	for (size_t i = 0; i < count && i < TOP_ROWS; i++)
		put_busy_port(topo, ports[i]);
	free(ports);
}

/* New errors come first, then links that are down, then old errors. */
static int by_failure(const void *a, const void *b)
{
	const struct cable *x = *(struct cable *const *)a, *y = *(struct cable *const *)b;
	bool recent = cable_errors(x, true) != cable_errors(y, true);
	__u64 x_errors = cable_errors(x, recent), y_errors = cable_errors(y, recent);

	if (!recent && !x->active.width != !y->active.width)
		return x->active.width ? 1 : -1;
	return (x_errors < y_errors) - (x_errors > y_errors);
}

static void put_failing(struct topology *topo)
{
	size_t count = 0;

	qsort(topo->cables, topo->nr_cables, sizeof(*topo->cables), by_failure);
	printf("\n%-22s %-22s %-8s %9s %6s %6s\n", "FAILING: BETWEEN", "AND", "RATE", "ERRORS",
	       "NEW", "DOWNED");
	for (size_t i = 0; i < topo->nr_cables; i++) {
		const struct cable *cable = topo->cables[i];

		if (!is_failing(cable) || count++ >= TOP_ROWS)
			continue;
		put_link(cable->ends[0], cable->ends[1]);
		put_state(cable);
		printf(" %9llu %6llu %6llu\n", cable_errors(cable, false),
		       cable_errors(cable, true), times_downed(cable));
	}
	if (count > TOP_ROWS)
		printf("and %zu more\n", count - TOP_ROWS);
}

/* Prints an update every @seconds: @count of them, or if that is 0 until it is interrupted. */
void top(unsigned int seconds, unsigned int count)
{
	struct topology topo = {};
	double when = take_sample(&topo);

	for (unsigned int done = 0; !count || done < count; done++) {
		next_sample(&topo, &when, seconds);
		if (isatty(STDOUT_FILENO))
			printf(CLEAR_SCREEN);
		else if (done)
			putchar('\n');
		show_summary(&topo);
		put_busiest(&topo);
		put_failing(&topo);
		if (fflush(stdout))
			break;
	}
	free_topology(&topo);
}
