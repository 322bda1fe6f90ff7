// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a faulty cable does to the packets that come out of it: it drops, duplicates or
 * delays them. A new kind of fault goes here, and into fabric_cable_has_faults().
 */
#include <linux/jhash.h>

#include "fabric/subnet/internal.h"

/* A delayed packet takes up its credits, so a long cable needs more, as real ones do. */
#define LONG_BUFFER_BLOCKS	(SZ_2M / FABRIC_BLOCK_SIZE)
/* Credits bound the data in a cable. This bounds the SMPs. */
#define MAX_DELAYED		65536

/*
 * Decides whether a fault hits this packet: either the countdown @nth reaches 0, or a
 * random number falls within @ppm. The numbers depend only on the port that sent it and on
 * how many the cable has drawn, so that a run with faults can be repeated.
 */
static bool fault_triggers(struct fabric_cable *cable, const struct fabric_port *out, atomic_t *nth,
			   u32 ppm)
{
	u32 random;

	if (atomic_dec_if_positive(nth) == 0)
		return true;
	if (!ppm)
		return false;
	random = jhash_3words(++cable->random_seq, out->node->id.guid, out->num, 0);
	return reciprocal_scale(random, FABRIC_PPM) < ppm;
}

static void arrive_or_delay(struct fabric_cable *cable, struct sk_buff *skb)
{
	struct fabric_packet *packet = fabric_packet(skb);

	if (!cable->delay_ms) {
		fabric_queue_arrival(skb);
		return;
	}
	if (packet->smp && skb_queue_len(&cable->delayed) >= MAX_DELAYED) {
		fabric_drop_packet(packet->port, skb, FABRIC_VL15_DROPPED);
		return;
	}
	/* The extra jiffy makes up for the part of the current one that has passed. */
	packet->due = jiffies + msecs_to_jiffies(cable->delay_ms) + 1;
	if (skb_queue_empty(&cable->delayed))
		mod_timer(&cable->delay_timer, packet->due);
	__skb_queue_tail(&cable->delayed, skb);
}

static void apply_faults(struct fabric_cable *cable, struct fabric_port *to, struct sk_buff *skb)
{
	const struct fabric_port *from = rcu_dereference(to->peer);
	bool drop = fault_triggers(cable, from, &cable->drop_nth, READ_ONCE(cable->drop_ppm));
	bool duplicate = fault_triggers(cable, from, &cable->duplicate_nth,
					READ_ONCE(cable->duplicate_ppm));
	struct sk_buff *copy;

	if (drop) {
		fabric_count_damage(to);
		fabric_free_packet(skb);
		return;
	}
	copy = duplicate ? fabric_copy_packet(skb) : NULL;
	arrive_or_delay(cable, skb);
	if (copy) {
		fabric_take_buffer(fabric_packet(copy), to, fabric_packet(copy)->vl);
		arrive_or_delay(cable, copy);
	}
}

/* Takes over a packet that comes out of the cable at @to, whose link is up. */
void fabric_cable_deliver(struct fabric_port *to, struct sk_buff *skb)
{
	struct fabric_cable *cable = rcu_dereference(to->cable);
	struct fabric_packet *packet = fabric_packet(skb);

	fabric_take_buffer(packet, to, packet->vl);
	if (fabric_cable_has_faults(cable) && !(packet->smp && READ_ONCE(cable->spare_smps)))
		apply_faults(cable, to, skb);
	else
		fabric_queue_arrival(skb);
}

static void delay_ended(struct timer_list *timer)
{
	struct fabric_cable *cable = timer_container_of(cable, timer, delay_timer);
	struct sk_buff *skb;

	guard(fabric_traffic)();
	while ((skb = skb_peek(&cable->delayed))) {
		if (time_before(jiffies, fabric_packet(skb)->due)) {
			mod_timer(timer, fabric_packet(skb)->due);
			return;
		}
		fabric_queue_arrival(__skb_dequeue(&cable->delayed));
	}
}

/**
 * fabric_cable_set_delay() - set the time for which each packet stays in a cable
 * @cable: the cable
 * @ms: the time. If it is shorter than before, the packets in the cable arrive at once, so
 *	that later ones neither overtake them nor lack their credits.
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_cable_set_delay(struct fabric_cable *cable, u32 ms)
{
	guard(fabric_traffic)();
	while (ms < cable->delay_ms && !skb_queue_empty(&cable->delayed))
		fabric_queue_arrival(__skb_dequeue(&cable->delayed));
	WRITE_ONCE(cable->delay_ms, ms);
	/* The two machines of a remote cable don't know each other's faults. */
	if (!cable->remote)
		cable->buffer_blocks = ms ? LONG_BUFFER_BLOCKS : FABRIC_BUFFER_BLOCKS;
	for (int i = 0; i < 2 && cable->ends[i]; i++)
		fabric_schedule_port(cable->ends[i]);
}

/* Loses the delayed packets of a cable whose link goes down. */
void fabric_cable_flush(struct fabric_cable *cable)
{
	while (!skb_queue_empty(&cable->delayed))
		fabric_free_packet(__skb_dequeue(&cable->delayed));
}

/**
 * fabric_cable_init() - set up a sound 4X SDR cable that is not connected
 * @cable: zeroed memory
 */
void fabric_cable_init(struct fabric_cable *cable)
{
	cable->rated = (struct fabric_rate){ IB_WIDTH_4X, IB_SPEED_SDR };
	cable->limit = (struct fabric_rate){ IB_WIDTH_12X, IB_SPEED_NDR };
	cable->plugged = true;
	__skb_queue_head_init(&cable->delayed);
	timer_setup(&cable->delay_timer, delay_ended, 0);
}
