// SPDX-License-Identifier: GPL-2.0-only
/*
 * Head-of-queue lifetimes, which end a deadlock of credits. A switch drops a packet that
 * has been first in its lane for PortInfo:HOQLife. After VLStallCount such drops in a row
 * the lane is stalled: it drops everything, for eight lifetimes (IBA 18.2.5.4).
 *
 * A packet's age is counted in runs of a timer, not by the clock. So the time in which the
 * whole machine stood still, as a virtual one may, costs no packet.
 */
#include "fabric/subnet/internal.h"

#define PERIOD			msecs_to_jiffies(10)
#define STALL_LIFETIMES		8

/* In PortInfo's byte. A lifetime is 4.096 us << its code. */
#define STALL_COUNT		GENMASK(7, 5)
#define LIFETIME		GENMASK(4, 0)
#define MAX_LIFETIME		19	/* higher codes mean no limit */

/*
 * IBA gives HCAs no lifetime, but a kernel consumer waits for its sends before it lets go
 * of a device. So an HCA empties a lane that has not moved for 8.6 seconds.
 */
#define HCA_LIFETIME		21

static void check_lifetimes(struct timer_list *unused);

static LIST_HEAD(watched_ports);	/* under the traffic lock */
static DEFINE_TIMER(timer, check_lifetimes);

static unsigned int lifetime_ms(unsigned int code)
{
	return DIV_ROUND_UP_ULL(4096ULL << code, NSEC_PER_MSEC);
}

/* A live HCA takes every packet in the end. If it is slow, that is this machine's doing. */
static bool waits_for_processor(const struct fabric_port *port, unsigned int vl)
{
	return rcu_access_pointer(rcu_dereference(port->peer)->hca_port) &&
	       !fabric_lane_has_credits(port, vl);
}

static void expire(struct fabric_port *port, unsigned int vl, unsigned int stall_count)
{
	bool stalls = ++port->lanes[vl].expired == stall_count;

	if (stalls)
		WRITE_ONCE(port->stalled_vls, port->stalled_vls | BIT(vl));
	fabric_lane_discard(port, vl, stalls || !port->node->sw ? UINT_MAX : 1,
			    FABRIC_HOQ_LIFETIME_DISCARDS);
}

static void check_lane(struct fabric_port *port, unsigned int vl)
{
	u8 setting = READ_ONCE(port->stall_and_lifetime);
	unsigned int code = port->node->sw ? FIELD_GET(LIFETIME, setting) : HCA_LIFETIME;
	bool unlimited = port->node->sw && code > MAX_LIFETIME;
	struct fabric_lane *lane = &port->lanes[vl];

	if (port->stalled_vls & BIT(vl)) {
		if (unlimited || lane->age_ms >= STALL_LIFETIMES * lifetime_ms(code)) {
			WRITE_ONCE(port->stalled_vls, port->stalled_vls & ~BIT(vl));
			lane->age_ms = 0;
			lane->expired = 0;
			return;
		}
	} else if (unlimited || waits_for_processor(port, vl)) {
		return;
	} else if (lane->age_ms >= lifetime_ms(code) + jiffies_to_msecs(PERIOD)) {
		/* The extra period is the one in the middle of which the packet became first. */
		expire(port, vl, port->node->sw ? FIELD_GET(STALL_COUNT, setting) : UINT_MAX);
		return;
	}
	lane->age_ms += jiffies_to_msecs(PERIOD);
}

static void check_lifetimes(struct timer_list *unused)
{
	struct fabric_port *port, *next;

	guard(fabric_traffic)();
	list_for_each_entry_safe(port, next, &watched_ports, lifetime_link) {
		unsigned long vls = port->waiting_vls | port->stalled_vls;
		unsigned int vl;

		fabric_update_waits(port);
		for_each_set_bit(vl, &vls, FABRIC_DATA_VLS)
			check_lane(port, vl);
		if (!vls)
			list_del_init(&port->lifetime_link);
	}
	if (!list_empty(&watched_ports))
		mod_timer(&timer, jiffies + PERIOD);
}

/* Call this, under the traffic lock, when a packet starts to wait at @port. */
void fabric_watch_lifetimes(struct fabric_port *port)
{
	if (!list_empty(&port->lifetime_link))
		return;
	if (list_empty(&watched_ports))
		mod_timer(&timer, jiffies + PERIOD);
	list_add_tail(&port->lifetime_link, &watched_ports);
}

void fabric_lifetimes_exit(void)
{
	timer_shutdown_sync(&timer);
}
