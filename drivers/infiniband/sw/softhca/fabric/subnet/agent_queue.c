// SPDX-License-Identifier: GPL-2.0-only
/*
 * Management packets wait here until a work item can give them to a node's agents, which
 * may sleep. A queued packet holds a reference to its node, so destroying a node needs no
 * search here.
 */
#include "fabric/subnet/internal.h"

#define MAX_QUEUE_LENGTH	16384

static struct sk_buff_head queue;
static struct work_struct queue_work_item;

static void free_queued(struct sk_buff *skb)
{
	fabric_node_put(fabric_packet(skb)->port->node);
	consume_skb(skb);
}

static void queue_work_fn(struct work_struct *work)
{
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&queue))) {
		struct fabric_port *port = fabric_packet(skb)->port;
		struct softhca_rx_addrs addr;

		fabric_frame_addrs(skb, &addr);
		port->node->agents->receive(port, fabric_as_mad(skb), &addr);
		free_queued(skb);
		cond_resched();
	}
}

/* Takes over a MAD that came in by @port and returns true, or leaves it and returns false. */
bool fabric_queue_for_agent(struct fabric_port *port, struct sk_buff *skb)
{
	if (skb_queue_len_lockless(&queue) >= MAX_QUEUE_LENGTH ||
	    !refcount_inc_not_zero(&port->node->refs))
		return false;
	fabric_packet(skb)->port = port;
	skb_queue_tail(&queue, skb);
	queue_work(fabric_wq, &queue_work_item);
	return true;
}

void fabric_agent_queue_init(void)
{
	skb_queue_head_init(&queue);
	INIT_WORK(&queue_work_item, queue_work_fn);
}

void fabric_agent_queue_exit(void)
{
	struct sk_buff *skb;

	disable_work_sync(&queue_work_item);
	while ((skb = skb_dequeue(&queue)))
		free_queued(skb);
}
