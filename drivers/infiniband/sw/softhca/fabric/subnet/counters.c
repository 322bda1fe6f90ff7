// SPDX-License-Identifier: GPL-2.0-only
/* Counts a port's errors, and reads all of its counters. Only a loss of power clears them. */
#include "fabric/subnet/internal.h"

static const u8 summary_of[FABRIC_NR_ERRORS] = {
	[FABRIC_PHYSICAL_ERRORS] = FABRIC_RCV_ERRORS,
	[FABRIC_MALFORMED_ERRORS] = FABRIC_RCV_ERRORS,
	[FABRIC_OVERRUN_ERRORS] = FABRIC_RCV_ERRORS,
	[FABRIC_DLID_MAPPING_ERRORS] = FABRIC_RELAY_ERRORS,
	[FABRIC_LOOPING_ERRORS] = FABRIC_RELAY_ERRORS,
	[FABRIC_VL_MAPPING_ERRORS] = FABRIC_XMIT_DISCARDS,
	[FABRIC_INACTIVE_DISCARDS] = FABRIC_XMIT_DISCARDS,
	[FABRIC_MTU_DISCARDS] = FABRIC_XMIT_DISCARDS,
	[FABRIC_SWITCH_LIFETIME_DISCARDS] = FABRIC_XMIT_DISCARDS,
	[FABRIC_HOQ_LIFETIME_DISCARDS] = FABRIC_XMIT_DISCARDS,
	[FABRIC_LANE0_ERRORS] = FABRIC_SYMBOL_ERRORS,
};

void fabric_count_error(struct fabric_port *port, enum fabric_counter error)
{
	atomic_long_inc(&port->counters.errors[error]);
	if (error >= FABRIC_NR_SUMMARIES)
		atomic_long_inc(&port->counters.errors[summary_of[error]]);
}

/* Counts what a bad cable causes: damaged symbols, and a packet that fails its CRC. */
void fabric_count_damage(struct fabric_port *port)
{
	fabric_count_error(port, FABRIC_LANE0_ERRORS);
	fabric_count_error(port, FABRIC_PHYSICAL_ERRORS);
}

static u64 read_traffic(const struct fabric_port *port, enum fabric_counter counter)
{
	unsigned int received = (counter - FABRIC_XMIT_WORDS) % 2;
	u64 words = 0, unicast = 0, multicast = 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct fabric_traffic *traffic = per_cpu_ptr(port->traffic, cpu);

		words += READ_ONCE(traffic->dir[received].words);
		unicast += READ_ONCE(traffic->dir[received].packets[0]);
		multicast += READ_ONCE(traffic->dir[received].packets[1]);
	}
	switch (counter - received) {
	case FABRIC_XMIT_WORDS:
		return words;
	case FABRIC_XMIT_UNICAST:
		return unicast;
	case FABRIC_XMIT_MULTICAST:
		return multicast;
	default:
		return unicast + multicast;
	}
}

/* Reads one of 16 @shares of the counter @total. The first is what the others leave. */
static u64 read_share(const struct fabric_port *port, enum fabric_counter total,
		      const atomic64_t *shares, unsigned int index)
{
	s64 rest;

	if (index)
		return atomic64_read(&shares[index]);
	rest = read_traffic(port, total);
	for (int i = 1; i < FABRIC_NR_SLS; i++)
		rest -= atomic64_read(&shares[i]);
	return max(rest, 0LL);
}

static const struct fabric_lane *lane_or_idle(const struct fabric_port *port, unsigned int vl)
{
	static const struct fabric_lane idle;

	return vl < FABRIC_DATA_VLS ? &port->lanes[vl] : &idle;
}

/**
 * fabric_read_counter() - read one of a port's counters
 * @port: the port
 * @counter: the counter
 *
 * Return: The count since the node was last powered on. While packets pass, that of SL 0
 * or VL 0 can be off by those of other levels or lanes that are being counted just then.
 */
u64 fabric_read_counter(const struct fabric_port *port, enum fabric_counter counter)
{
	const struct fabric_counters *c = &port->counters;
	unsigned int index = (counter - FABRIC_SL_XMIT_WORDS) % FABRIC_NR_SLS;

	if (counter < FABRIC_NR_ERRORS)
		return (unsigned long)atomic_long_read(&c->errors[counter]);
	if (counter < FABRIC_XMIT_WAIT)
		return read_traffic(port, counter);
	if (counter == FABRIC_XMIT_WAIT)
		return READ_ONCE(port->wait.total) >> FABRIC_WAIT_SHIFT;

	switch (counter - index) {
	case FABRIC_SL_XMIT_WORDS:
		return read_share(port, FABRIC_XMIT_WORDS, c->sl_words[0], index);
	case FABRIC_SL_RCV_WORDS:
		return read_share(port, FABRIC_RCV_WORDS, c->sl_words[1], index);
	case FABRIC_VL_RCV_WORDS:
		return read_share(port, FABRIC_RCV_WORDS, c->vl_words, index);
	case FABRIC_VL_RCV_PACKETS:
		return read_share(port, FABRIC_RCV_PACKETS, c->vl_packets, index);
	case FABRIC_VL_XMIT_WAIT:
		return READ_ONCE(lane_or_idle(port, index)->wait.total) >> FABRIC_WAIT_SHIFT;
	default:
		return READ_ONCE(lane_or_idle(port, index)->discards);
	}
}

/* Clears the counters of a port whose link is down. The caller holds fabric_lock. */
void fabric_clear_counters(struct fabric_port *port)
{
	int cpu;

	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(port->traffic, cpu), 0, sizeof(struct fabric_traffic));
	port->counters = (struct fabric_counters){};
	port->wait.total = 0;
	for (int vl = 0; vl < FABRIC_DATA_VLS; vl++) {
		port->lanes[vl].wait.total = 0;
		port->lanes[vl].discards = 0;
	}
	kfree(port->baselines);
	port->baselines = NULL;
}
