// SPDX-License-Identifier: GPL-2.0-only
/*
 * The loop that moves packets, and the lock that it runs under.
 *
 * Whoever has a packet or a credit for the subnet takes the traffic lock, and leaves work
 * in two lists: packets that arrive at a port, and ports that may be able to send. The
 * unlock does that work. So a packet that need not wait crosses the whole subnet in its
 * sender's context, and nothing recurses.
 *
 * With pacing, a port is busy for as long as its last packet would take on the link. Ports
 * become free in the order of fabric_clock, even if the timer is late, so a late timer
 * changes neither the links' rates nor the lanes' shares. One lock for the whole subnet is
 * what makes that order possible. No payload is copied under it, except for a capture and
 * from a remote cable, and direct copies don't take it.
 */
#include <linux/hrtimer.h>

#include "fabric/subnet/internal.h"

/* The most steps in a row under the lock. A work item does the rest. */
#define BUDGET			256
/* Ports that become free within this time share a run of the timer. */
#define TIMER_SLACK_NS		(20 * NSEC_PER_USEC)

/* The subnet's time, in nanoseconds. It lags behind ktime_get() only while catching up. */
u64 fabric_clock;
/* The share of their real rate at which links run, in parts per million; 0 for no limit. */
u32 fabric_pace_ppm __read_mostly;

static DEFINE_SPINLOCK(traffic_lock);
static LIST_HEAD(arrivals);
static LIST_HEAD(ready_ports);
static struct timerqueue_head busy_ports;
static struct hrtimer pace_timer;
static struct work_struct overflow_work;
static u64 locked_at;
static int steps_left;
/* Odd while packets that their senders have left behind may be between two lanes. */
static seqcount_t motion = SEQCNT_ZERO(motion);

/* Has @skb arrive at its port, after the packets that are on their way already. */
void fabric_queue_arrival(struct sk_buff *skb)
{
	list_add_tail(&skb->list, &arrivals);
}

/* When @port will have sent its last packet. */
u64 fabric_port_free_at(const struct fabric_port *port)
{
	u64 mbps;

	if (!fabric_pace_ppm)
		return 0;
	mbps = fabric_rate_mbps(port->active);
	if (!mbps)
		return 0;
	return port->sent_at + div64_u64(8ULL * port->sent_bytes * NSEC_PER_USEC * FABRIC_PPM,
					 mbps * fabric_pace_ppm);
}

/* Call this when a port may have become able to send one of its waiting packets. */
void fabric_schedule_port(struct fabric_port *port)
{
	if (!port->waiting_vls || !list_empty(&port->ready_link) ||
	    timerqueue_node_queued(&port->busy_node))
		return;
	port->busy_node.expires = fabric_port_free_at(port);
	if (port->busy_node.expires > fabric_clock)
		timerqueue_add(&busy_ports, &port->busy_node);
	else
		list_add_tail(&port->ready_link, &ready_ports);
}

/* Forgets a port whose link has gone down, and the packets that were about to reach it. */
void fabric_unschedule_port(struct fabric_port *port)
{
	struct sk_buff *skb, *next;

	list_del_init(&port->ready_link);
	if (timerqueue_node_queued(&port->busy_node))
		timerqueue_del(&busy_ports, &port->busy_node);
	list_for_each_entry_safe(skb, next, &arrivals, list) {
		if (fabric_packet(skb)->port == port) {
			skb_list_del_init(skb);
			fabric_free_packet(skb);
		}
	}
}

static void set_in_motion(bool moving)
{
	if (moving == (raw_read_seqcount(&motion) & 1))
		return;
	if (moving)
		raw_write_seqcount_begin(&motion);
	else
		raw_write_seqcount_end(&motion);
}

static void serve(struct fabric_port *port)
{
	set_in_motion(true);
	fabric_serve_port(port);
}

/* Does the earliest piece of work. Returns false if there is none until later. */
static bool step(void)
{
	struct sk_buff *skb = list_first_entry_or_null(&arrivals, struct sk_buff, list);
	struct timerqueue_node *node;
	struct fabric_port *port;

	if (skb) {
		skb_list_del_init(skb);
		fabric_receive(skb);
		return true;
	}
	port = list_first_entry_or_null(&ready_ports, struct fabric_port, ready_link);
	if (port) {
		list_del_init(&port->ready_link);
		serve(port);
		return true;
	}
	node = timerqueue_getnext(&busy_ports);
	if (!node || node->expires > locked_at) {
		fabric_clock = locked_at;
		set_in_motion(false);
		return false;
	}
	timerqueue_del(&busy_ports, node);
	fabric_clock = max_t(u64, fabric_clock, node->expires);
	serve(container_of(node, struct fabric_port, busy_node));
	return true;
}

/* Returns false if the budget ran out first. */
static bool run(void)
{
	for (; steps_left > 0; steps_left--)
		if (!step())
			return true;
	return false;
}

static void start_pace_timer(void)
{
	struct timerqueue_node *node = timerqueue_getnext(&busy_ports);
	ktime_t expires;

	if (!node)
		return;
	expires = max_t(ktime_t, node->expires, locked_at + TIMER_SLACK_NS);
	if (!hrtimer_is_queued(&pace_timer) || expires < hrtimer_get_expires(&pace_timer))
		hrtimer_start(&pace_timer, expires, HRTIMER_MODE_ABS_SOFT);
}

/**
 * fabric_traffic_lock() - take the traffic lock, and bring the subnet up to the present
 *
 * Also turns bottom halves off, and enters an RCU read section.
 *
 * Context: Interrupts are on.
 */
void fabric_traffic_lock(void)
	__acquires(&traffic_lock) __acquires(RCU)
{
	rcu_read_lock();
	spin_lock_bh(&traffic_lock);
	locked_at = ktime_get_ns();
	steps_left = BUDGET;
	run();
}

/**
 * fabric_traffic_unlock() - move the packets that can now move, and drop the traffic lock
 */
void fabric_traffic_unlock(void)
	__releases(&traffic_lock) __releases(RCU)
{
	if (run()) {
		start_pace_timer();
	} else {
		set_in_motion(true);
		queue_work(system_bh_wq, &overflow_work);
	}
	spin_unlock_bh(&traffic_lock);
	rcu_read_unlock();
}

/* Starts a look at the lanes without the traffic lock. Returns what ends it, below. */
unsigned int fabric_traffic_look(void)
{
	return raw_seqcount_begin(&motion);
}

/* Might a packet that was sent before the look have been in no lane during it? */
bool fabric_traffic_has_moved(unsigned int look)
{
	return read_seqcount_retry(&motion, look);
}

static void overflow_work_fn(struct work_struct *work)
{
	fabric_traffic_lock();
	fabric_traffic_unlock();
}

static enum hrtimer_restart pace_timer_fn(struct hrtimer *timer)
{
	fabric_traffic_lock();
	fabric_traffic_unlock();
	return HRTIMER_NORESTART;
}

/**
 * fabric_set_pace() - choose how fast links are
 * @ppm: the share of their real rate, in parts per million; 0 for no limit
 */
void fabric_set_pace(u32 ppm)
{
	struct timerqueue_node *node;

	guard(fabric_traffic)();
	WRITE_ONCE(fabric_pace_ppm, ppm);
	/* Each port finds out anew how long its last packet takes. */
	while ((node = timerqueue_getnext(&busy_ports))) {
		timerqueue_del(&busy_ports, node);
		list_add_tail(&container_of(node, struct fabric_port, busy_node)->ready_link,
			      &ready_ports);
	}
}

void fabric_traffic_init(void)
{
	timerqueue_init_head(&busy_ports);
	hrtimer_setup(&pace_timer, pace_timer_fn, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	INIT_WORK(&overflow_work, overflow_work_fn);
}

/* No link is up any more, so the lists are empty and nothing starts the timer or the work. */
void fabric_traffic_exit(void)
{
	hrtimer_cancel(&pace_timer);
	disable_work_sync(&overflow_work);
}
