// SPDX-License-Identifier: GPL-2.0-only
/*
 * Flow control: packets wait in the lanes of a port until it has credits for them, and an
 * HCA's QPs wait while its lanes are full. lane.h has the model. Subnet management packets
 * (SMPs) take VL 15, which has no credits, and never wait.
 *
 * Everything here runs under the traffic lock.
 */
#include "fabric/subnet/internal.h"

/* What may wait in one lane of an HCA. Urgent packets may fill twice as much. */
#define SEND_QUEUE_BLOCKS	(SZ_64K / FABRIC_BLOCK_SIZE)
/* Around each packet, a link also carries a start and an end delimiter. */
#define DELIMITER_BYTES		2

static void start_wait(struct fabric_wait *wait, u64 when)
{
	if (!wait->since)
		wait->since = when;
}

/* Adds the current wait up to now to the total. */
static void update_wait(const struct fabric_port *port, struct fabric_wait *wait)
{
	const u64 divisor = 8ULL * NSEC_PER_USEC * FABRIC_TICK_BYTES * FABRIC_PPM;
	u64 ppm = fabric_pace_ppm ? fabric_pace_ppm : FABRIC_PPM, ticks;

	if (!wait->since || wait->since >= fabric_clock)
		return;
	ticks = mul_u64_u64_div_u64(fabric_clock - wait->since,
				    ppm * fabric_speed_mbps(port->active.speed),
				    divisor >> FABRIC_WAIT_SHIFT);
	WRITE_ONCE(wait->total, wait->total + ticks);
	wait->since = fabric_clock;
}

static void end_wait(const struct fabric_port *port, struct fabric_wait *wait)
{
	update_wait(port, wait);
	wait->since = 0;
}

/* Lets the counters show the waits that have not ended yet. */
void fabric_update_waits(struct fabric_port *port)
{
	update_wait(port, &port->wait);
	for (int vl = 0; vl < FABRIC_DATA_VLS; vl++)
		update_wait(port, &port->lanes[vl].wait);
}

/* The blocks that the QPs of an HCA have in one of its lanes. */
static unsigned int send_queue_level(const struct fabric_port *port, unsigned int index)
{
	return index == FABRIC_LOOPBACK_LANE ? port->lanes[index].used : port->lanes[index].queued;
}

static void wake_senders(struct fabric_port *port, unsigned int index)
{
	if (port->txqs && send_queue_level(port, index) <= SEND_QUEUE_BLOCKS / 2)
		softhca_txq_wake(&port->txqs[index]);
}

/* Does lane @index of an end port have room for one more of the node's own packets? */
bool fabric_lane_has_room(const struct fabric_port *port, unsigned int index, bool urgent)
{
	return send_queue_level(port, index) < (urgent ? 2 : 1) * SEND_QUEUE_BLOCKS;
}

/* Returns NULL if a live HCA's packet may enter lane @index, or the txq that its QP waits in. */
struct softhca_txq *fabric_lane_admit(struct fabric_port *port, unsigned int index,
				      enum softhca_xmit_flags xmit_flags)
{
	struct softhca_txq *txq = &port->txqs[index];

	if (xmit_flags == SOFTHCA_XMIT_NORMAL && softhca_txq_busy(txq))
		return txq;
	if (fabric_lane_has_room(port, index, xmit_flags & SOFTHCA_XMIT_URGENT))
		return NULL;
	softhca_txq_stop(txq);
	return txq;
}

/* Puts a packet into the receive buffer of lane @index of @port. */
void fabric_take_buffer(struct fabric_packet *packet, struct fabric_port *port, unsigned int index)
{
	packet->port = port;
	packet->buffered = !packet->smp;
	packet->buffer = index;
	if (packet->buffered)
		port->lanes[index].used += fabric_blocks(packet);
}

/* Frees part of a receive buffer, and tells whoever fills it. */
void fabric_return_credits(struct fabric_port *port, unsigned int index, unsigned int blocks)
{
	struct fabric_cable *cable = rcu_dereference(port->cable);

	port->lanes[index].used -= blocks;
	if (index == FABRIC_LOOPBACK_LANE)
		wake_senders(port, index);
	else if (cable)
		cable->ops->credits_returned(port, index);
}

static void leave_own_buffer(struct fabric_packet *packet)
{
	if (packet->buffered)
		fabric_return_credits(packet->port, packet->buffer, fabric_blocks(packet));
	packet->buffered = false;
}

/* Takes a packet out of its receive buffer, unless copies of it are still in the switch. */
void fabric_leave_buffer(struct sk_buff *skb)
{
	struct fabric_packet *packet = fabric_packet(skb);
	struct sk_buff *original = packet->original;
	struct sk_buff *holder = original ? original : skb;

	if (!skb_shared(holder))
		leave_own_buffer(fabric_packet(holder));
	consume_skb(original);
	packet->original = NULL;
}

void fabric_free_packet(struct sk_buff *skb)
{
	fabric_leave_buffer(skb);
	kfree_skb(skb);
}

static struct fabric_packet *first_packet(const struct fabric_lane *lane)
{
	return fabric_packet(list_first_entry(&lane->queue, struct sk_buff, list));
}

/* @out has a link. */
static bool has_credits(const struct fabric_port *out, const struct fabric_packet *packet)
{
	const struct fabric_cable *cable = rcu_dereference(out->cable);
	const struct fabric_port *peer = rcu_dereference(out->peer);

	return peer->lanes[packet->vl].used + fabric_blocks(packet) <= cable->buffer_blocks;
}

/* Could the first packet of a lane that has some leave now, if it were its turn? */
bool fabric_lane_has_credits(const struct fabric_port *port, unsigned int vl)
{
	return has_credits(port, first_packet(&port->lanes[vl]));
}

static void transmit(struct fabric_port *out, struct sk_buff *skb)
{
	struct fabric_packet *packet = fabric_packet(skb);

	fabric_leave_buffer(skb);
	fabric_count_traffic(out, false, packet, 1, packet->len);
	if (fabric_capture_matches(out, packet))
		fabric_capture_packet(skb);
	packet->hops++;
	if (!packet->smp) {
		out->sent_at = fabric_clock;
		out->sent_bytes = packet->len + FABRIC_VCRC_LEN + DELIMITER_BYTES;
		out->lanes[packet->vl].expired = 0;
	}
	rcu_dereference(out->cable)->ops->transmit(out, skb);
}

static void enqueue(struct fabric_port *out, struct sk_buff *skb)
{
	const struct fabric_packet *packet = fabric_packet(skb);
	struct fabric_lane *lane = &out->lanes[packet->vl];

	list_add_tail(&skb->list, &lane->queue);
	lane->queued += fabric_blocks(packet);
	start_wait(&lane->wait, fabric_clock);
	WRITE_ONCE(out->waiting_vls, out->waiting_vls | BIT(packet->vl));
	fabric_watch_lifetimes(out);
	fabric_schedule_port(out);
}

static struct sk_buff *dequeue(struct fabric_port *port, unsigned int vl)
{
	struct fabric_lane *lane = &port->lanes[vl];
	struct sk_buff *skb = list_first_entry(&lane->queue, struct sk_buff, list);

	skb_list_del_init(skb);
	lane->queued -= fabric_blocks(fabric_packet(skb));
	lane->age_ms = 0;
	if (list_empty(&lane->queue)) {
		WRITE_ONCE(port->waiting_vls, port->waiting_vls & ~BIT(vl));
		end_wait(port, &lane->wait);
	}
	if (!port->waiting_vls)
		end_wait(port, &port->wait);
	wake_senders(port, vl);
	return skb;
}

static void discard(struct fabric_port *port, struct sk_buff *skb, enum fabric_counter error)
{
	struct fabric_lane *lane = &port->lanes[fabric_packet(skb)->vl];

	if (error == FABRIC_HOQ_LIFETIME_DISCARDS)
		WRITE_ONCE(lane->discards, lane->discards + 1);
	fabric_drop_packet(port, skb, error);
}

/* Drops the first @count packets of a lane, or as many as it has. */
void fabric_lane_discard(struct fabric_port *port, unsigned int vl, unsigned int count,
			 enum fabric_counter error)
{
	while (count-- && port->waiting_vls & BIT(vl))
		discard(port, dequeue(port, vl), error);
	fabric_schedule_port(port);
}

/* Sends a packet that may leave by @out, now or when its turn comes. */
void fabric_output(struct fabric_port *out, struct sk_buff *skb)
{
	const struct fabric_packet *packet = fabric_packet(skb);

	if (packet->smp)
		transmit(out, skb);
	else if (out->stalled_vls & BIT(packet->vl))
		discard(out, skb, FABRIC_HOQ_LIFETIME_DISCARDS);
	else if (!out->waiting_vls && fabric_arbiter_vls(out) & BIT(packet->vl) &&
		 has_credits(out, packet) && fabric_port_free_at(out) <= fabric_clock)
		transmit(out, skb);
	else
		enqueue(out, skb);
}

/* Sends one of a port's waiting packets, if it can. Returned credits schedule it again. */
void fabric_serve_port(struct fabric_port *port)
{
	unsigned long candidates = port->waiting_vls & fabric_arbiter_vls(port);
	u16 lengths[FABRIC_DATA_VLS];
	unsigned int ready = 0, vl;
	struct fabric_lane *lane;

	if (!port->waiting_vls || fabric_port_free_at(port) > fabric_clock) {
		fabric_schedule_port(port);
		return;
	}
	for_each_set_bit(vl, &candidates, FABRIC_DATA_VLS) {
		lengths[vl] = first_packet(&port->lanes[vl])->len;
		if (fabric_lane_has_credits(port, vl))
			ready |= BIT(vl);
	}
	if (!ready) {
		start_wait(&port->wait, fabric_clock);
		return;
	}

	vl = fabric_arbitrate(port, ready, lengths);
	lane = &port->lanes[vl];
	end_wait(port, &port->wait);
	end_wait(port, &lane->wait);
	transmit(port, dequeue(port, vl));
	if (lane->queued)
		start_wait(&lane->wait, max(fabric_port_free_at(port), fabric_clock));
	fabric_schedule_port(port);
}

/* Drops the packets that wait to leave a port whose link goes down, or are about to reach it. */
void fabric_port_flush(struct fabric_port *port)
{
	for (int vl = 0; vl < FABRIC_DATA_VLS; vl++) {
		fabric_lane_discard(port, vl, UINT_MAX, FABRIC_INACTIVE_DISCARDS);
		port->lanes[vl].age_ms = 0;
		port->lanes[vl].expired = 0;
	}
	WRITE_ONCE(port->stalled_vls, 0);
	list_del_init(&port->lifetime_link);
	port->sent_bytes = 0;
	fabric_unschedule_port(port);
}

void fabric_lanes_init(struct fabric_port *port)
{
	for (int i = 0; i < FABRIC_NR_LANES; i++)
		INIT_LIST_HEAD(&port->lanes[i].queue);
	INIT_LIST_HEAD(&port->ready_link);
	INIT_LIST_HEAD(&port->lifetime_link);
	timerqueue_init(&port->busy_node);
}
