// SPDX-License-Identifier: GPL-2.0-only
/*
 * Flow control. An InfiniBand link loses nothing to a slow receiver (IBA 7.9), and the
 * unreliable transports (UC and UD) rely on that. Here a packet crosses every hop at
 * once, so the only queue that can fill is the receive queue of a live HCA's port. A port
 * is congested while that queue is long.
 *
 * While any port is congested, all senders wait. A sender cannot tell which ports a
 * multicast would reach, and it competes for the processors that empty the queue.
 * Emptying the queue needs nothing but processor time, so the wait always ends. A timer
 * polls the congested ports, and wakes the senders when none is left.
 */
#include <linux/hrtimer.h>

#include "fabric/subnet/internal.h"

#define POLL_US	100

static DEFINE_SPINLOCK(congested_lock);	/* covers the list, and stopping and waking the txq */
static LIST_HEAD(congested_ports);	/* each holds a reference to its node */
static struct hrtimer poll_timer;	/* runs while the list is not empty */
static struct softhca_txq subnet_txq;	/* the one txq, in which every sender waits */

static void start_poll_timer(void)
{
	hrtimer_start(&poll_timer, ns_to_ktime(POLL_US * NSEC_PER_USEC), HRTIMER_MODE_REL_SOFT);
}

static bool is_congested(const struct fabric_port *port)
{
	const struct softhca_port *hca_port = rcu_dereference(port->hca_port);

	return hca_port && softhca_port_congested(hca_port);
}

static void del_congested_port(struct fabric_port *port)
{
	list_del_init(&port->congested_link);
	fabric_node_put(port->node);
}

static enum hrtimer_restart poll_ports(struct hrtimer *timer)
{
	struct fabric_port *port, *next;

	guard(rcu)();
	guard(spinlock)(&congested_lock);
	list_for_each_entry_safe(port, next, &congested_ports, congested_link)
		if (!is_congested(port))
			del_congested_port(port);
	if (list_empty(&congested_ports))
		softhca_txq_wake(&subnet_txq);
	else
		start_poll_timer();
	return HRTIMER_NORESTART;
}

/* Call this after queueing a packet at a live @port. Stops the senders if @port is congested. */
void fabric_flow_check_port(struct fabric_port *port)
{
	if (likely(!is_congested(port)))
		return;

	guard(spinlock)(&congested_lock);
	if (!list_empty(&port->congested_link))
		return;
	refcount_inc(&port->node->refs);
	list_add(&port->congested_link, &congested_ports);
	if (softhca_txq_stop(&subnet_txq))
		start_poll_timer();
}

/**
 * fabric_flow_admit() - decide whether a data packet may enter the subnet now
 * @xmit_flags: whether the packet may pass the QPs that wait
 *
 * Urgent packets always pass. They answer packets that were admitted, so they are few
 * enough to fit.
 *
 * Return: NULL if the packet may be sent, or the txq in which its QP must wait.
 */
struct softhca_txq *fabric_flow_admit(enum softhca_xmit_flags xmit_flags)
{
	if (xmit_flags == SOFTHCA_XMIT_NORMAL && softhca_txq_busy(&subnet_txq))
		return &subnet_txq;
	if (xmit_flags == SOFTHCA_XMIT_TURN && !list_empty(&congested_ports))
		return &subnet_txq;
	return NULL;
}

void fabric_flow_init(void)
{
	softhca_txq_init(&subnet_txq);
	hrtimer_setup(&poll_timer, poll_ports, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
}

/* No port is live any more, so nothing can start the timer or wait in the txq. */
void fabric_flow_exit(void)
{
	struct fabric_port *port, *next;

	hrtimer_cancel(&poll_timer);
	list_for_each_entry_safe(port, next, &congested_ports, congested_link)
		del_congested_port(port);
	softhca_txq_destroy(&subnet_txq);
}
