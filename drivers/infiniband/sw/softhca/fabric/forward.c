// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carrying packets from port to port.
 *
 * A step takes a packet that is at a port and returns the port at which it
 * arrives next, or NULL if its journey is over. Multicast and faulty cables
 * make copies, which wait on the journey's list so that nothing recurses.
 */
#include <linux/jhash.h>
#include <rdma/ib_pack.h>

#include "agent.h"

/* A multicast tree crosses each cable once; tables with a loop would never stop. */
#define MAX_COPIES	4096

struct journey {
	struct list_head waiting;
	unsigned int copies;
};

static void count(struct fabric_port *port, bool received, bool multicast, u32 packets, u64 bytes)
{
	this_cpu_add(port->traffic->way[received].words, bytes / 4);
	this_cpu_add(port->traffic->way[received].packets[multicast], packets);
}

static void count_packet(struct fabric_port *port, bool received,
			 const struct fabric_packet *packet)
{
	count(port, received, fabric_is_multicast(packet->env.dlid), 1, packet->len);
}

static bool is_datagram(const struct fabric_packet *packet)
{
	return (fabric_mad_of(packet)->bth.opcode & SOFTHCA_BTH_SERVICE) == IB_OPCODE_UD &&
	       packet->skb->len >= offsetofend(struct fabric_mad_packet, deth);
}

static bool is_mad(const struct fabric_packet *packet)
{
	return fabric_mad_of(packet)->bth.opcode == IB_OPCODE_UD_SEND_ONLY &&
	       packet->skb->len == sizeof(struct fabric_mad_packet);
}

static struct fabric_port *lose(struct fabric_port *port, const struct fabric_packet *packet,
				enum fabric_error error)
{
	const struct fabric_mad_packet *headers = fabric_mad_of(packet);

	fabric_count_error(port, error);
	if (error == FABRIC_XMIT_CONSTRAINT_ERRORS || error == FABRIC_RCV_CONSTRAINT_ERRORS)
		fabric_trap_key(port, &(struct softhca_violation){
			.env = &packet->env,
			.key = packet->pkey,
			.src_qpn = is_datagram(packet) ? fabric_qpn(headers->deth.src_qpn) : 0,
			.dest_qpn = fabric_qpn(headers->bth.qpn),
		});
	return NULL;
}

/* Switches rewrite directed SMPs, so those cannot share their data. */
static bool copy_packet(struct journey *journey, struct fabric_packet *copy,
			const struct fabric_packet *packet)
{
	if (journey->copies++ >= MAX_COPIES)
		return false;
	*copy = *packet;
	copy->skb = packet->smp ? skb_copy(packet->skb, GFP_ATOMIC) :
				  skb_clone(packet->skb, GFP_ATOMIC);
	return copy->skb;
}

/* Lets @copy arrive at @to later in this journey, if it is going anywhere. */
static void follow_later(struct journey *journey, struct fabric_packet *copy,
			 struct fabric_port *to)
{
	struct fabric_waiting *waiting = to ? kmalloc(sizeof(*waiting), GFP_ATOMIC) : NULL;

	if (!waiting) {
		kfree_skb(copy->skb);
		return;
	}
	waiting->packet = *copy;
	waiting->port = to;
	list_add_tail(&waiting->link, &journey->waiting);
}

static bool is_faulty(const struct fabric_cable *cable)
{
	return READ_ONCE(cable->drop_ppm) || READ_ONCE(cable->duplicate_ppm) ||
	       READ_ONCE(cable->delay_ms) || atomic_read(&cable->drop_nth) ||
	       atomic_read(&cable->duplicate_nth);
}

/* Each cable draws its own fixed sequence, so that a run with faults can be repeated. */
static bool strikes(struct fabric_cable *cable, const struct fabric_port *out, atomic_t *nth,
		    u32 ppm)
{
	u32 draw;

	if (!atomic_dec_if_positive(nth))
		return true;
	if (!ppm)
		return false;
	draw = jhash_3words(atomic_inc_return(&cable->draws), out->node->id.guid, out->num, 0);
	return reciprocal_scale(draw, FABRIC_PPM) < ppm;
}

static struct fabric_port *cross(struct fabric_cable *cable, struct fabric_port *out,
				 struct fabric_port *far, struct fabric_packet *packet)
{
	u32 ms = READ_ONCE(cable->delay_ms);

	if (!ms)
		return far;
	return fabric_delay(far, packet, ms) ? NULL : lose(out, packet, FABRIC_XMIT_DISCARDS);
}

static struct fabric_port *cross_faulty(struct journey *journey, struct fabric_cable *cable,
					struct fabric_port *out, struct fabric_port *far,
					struct fabric_packet *packet)
{
	bool drop = strikes(cable, out, &cable->drop_nth, READ_ONCE(cable->drop_ppm));
	bool duplicate = strikes(cable, out, &cable->duplicate_nth,
				 READ_ONCE(cable->duplicate_ppm));
	struct fabric_packet copy;

	/* It looks like what a bad cable does: damaged symbols, and a packet that fails its CRC. */
	if (drop) {
		fabric_count_error(far, FABRIC_SYMBOL_ERRORS);
		return lose(far, packet, FABRIC_RCV_ERRORS);
	}
	if (duplicate && copy_packet(journey, &copy, packet))
		follow_later(journey, &copy, cross(cable, out, far, &copy));
	return cross(cable, out, far, packet);
}

static struct fabric_port *leave(struct journey *journey, struct fabric_port *in,
				 struct fabric_port *out, struct fabric_packet *packet)
{
	struct fabric_cable *cable = rcu_dereference(out->cable);
	struct fabric_port *far = rcu_dereference(out->far);
	enum fabric_error error = fabric_may_leave(in, out, packet);

	if (!far || !cable)
		error = FABRIC_XMIT_DISCARDS;
	if (error != FABRIC_OK)
		return lose(out, packet, error);

	count_packet(out, false, packet);
	if (fabric_captured(out, far, packet))
		fabric_capture(packet);
	packet->hops++;
	if (is_faulty(cable) && !(packet->smp && READ_ONCE(cable->spare_smps)))
		return cross_faulty(journey, cable, out, far, packet);
	return far;
}

/* The packet has reached the node that it is addressed to, through @at. */
static struct fabric_port *deliver(struct fabric_port *at, struct fabric_packet *packet)
{
	struct softhca_port *live = rcu_dereference(at->live);
	u32 qpn = fabric_qpn(fabric_mad_of(packet)->bth.qpn);
	bool taken = true;

	/* Only VL 15 reaches QP0, or any program could send SMPs. */
	if (!fabric_addressed_to(at, packet) || (!qpn && !packet->smp))
		return lose(at, packet, FABRIC_RCV_ERRORS);

	if (live) {
		taken = softhca_port_deliver(live, no_free_ptr(packet->skb), &packet->env);
		fabric_flow_delivered(at);
	} else if (qpn <= 1 && is_mad(packet)) {
		taken = fabric_queue_for_agent(at, packet);
	}
	if (!taken)
		fabric_count_error(at, packet->smp ? FABRIC_VL15_DROPPED : FABRIC_RCV_ERRORS);
	return NULL;
}

static struct fabric_port *relay_multicast(struct journey *journey, struct fabric_port *in,
					   struct fabric_packet *packet)
{
	unsigned int index = packet->env.dlid - FABRIC_MULTICAST_LID;
	struct fabric_node *node = in->node;
	struct fabric_packet copy;
	u16 *entry;

	if (index >= FABRIC_MULTICAST_LIDS || packet->smp)
		return lose(in, packet, FABRIC_RELAY_ERRORS);

	entry = fabric_mft_entry(node, index);
	for (unsigned int num = 1; num <= node->id.nr_ports; num++) {
		struct fabric_port *out = &node->ports[num];

		if (out == in || !(READ_ONCE(entry[num / 16]) & BIT(num % 16)))
			continue;
		if (copy_packet(journey, &copy, packet))
			follow_later(journey, &copy, leave(journey, in, out, &copy));
		else
			fabric_count_error(out, FABRIC_XMIT_DISCARDS);
	}
	return NULL;
}

/* Whether this node takes part in the packet's directed route. The core does a live HCA's part. */
static bool is_directed_here(struct fabric_port *at, const struct fabric_packet *packet)
{
	return packet->smp && !rcu_access_pointer(at->live) &&
	       fabric_mad_of(packet)->smp.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE &&
	       (packet->env.dlid == FABRIC_PERMISSIVE_LID ||
		fabric_owns_lid(at->end, packet->env.dlid));
}

/* Sends on by LID a packet that came in by @at, or that @starts there. */
static struct fabric_port *relay(struct journey *journey, struct fabric_port *at,
				 struct fabric_packet *packet, bool starts)
{
	u16 dlid = packet->env.dlid;
	struct fabric_port *out;

	if (!at->node->sw)
		return starts ? leave(journey, at, at, packet) : deliver(at, packet);
	if (starts)
		at = at->end->port;
	if (fabric_is_multicast(dlid))
		return relay_multicast(journey, at, packet);

	out = fabric_lookup(at, dlid);
	if (!out)
		return lose(at, packet, FABRIC_RELAY_ERRORS);
	return out->num ? leave(journey, at, out, packet) : deliver(at, packet);
}

static struct fabric_port *follow_directions(struct journey *journey, struct fabric_port *at,
					     struct fabric_packet *packet)
{
	struct fabric_port *out;

	switch (fabric_directed_step(at, packet, &out)) {
	case FABRIC_STEP_AGENT:
		return deliver(at, packet);
	case FABRIC_STEP_PORT:
		return leave(journey, at, out, packet);
	case FABRIC_STEP_LID:
		return relay(journey, at, packet, true);
	default:
		return lose(at, packet, FABRIC_VL15_DROPPED);
	}
}

static struct fabric_port *arrive(struct journey *journey, struct fabric_port *at,
				  struct fabric_packet *packet)
{
	enum fabric_error error = fabric_may_enter(at, packet);

	count_packet(at, true, packet);
	if (error != FABRIC_OK)
		return lose(at, packet, error);
	if (is_directed_here(at, packet))
		return follow_directions(journey, at, packet);
	return relay(journey, at, packet, false);
}

static void travel(struct journey *journey, struct fabric_port *at, struct fabric_packet *packet)
{
	while (at)
		at = arrive(journey, at, packet);
	kfree_skb(packet->skb);
}

static void finish(struct journey *journey, struct fabric_port *at, struct fabric_packet *packet)
{
	struct fabric_waiting *copy;

	travel(journey, at, packet);
	while ((copy = list_first_entry_or_null(&journey->waiting, typeof(*copy), link))) {
		list_del(&copy->link);
		travel(journey, copy->port, &copy->packet);
		kfree(copy);
	}
}

/* A packet that a cable delayed arrives @at its far end. */
void fabric_resume(struct fabric_port *at, struct fabric_packet *packet)
{
	struct journey journey = { LIST_HEAD_INIT(journey.waiting) };

	finish(&journey, READ_ONCE(at->state) == IB_PORT_DOWN ? NULL : at, packet);
}

static struct fabric_port *start(struct journey *journey, struct fabric_port *from,
				 struct fabric_packet *packet)
{
	struct fabric_packet copy;

	/* Switches never send a multicast packet back, so the sender's port keeps a copy. */
	if (fabric_is_multicast(packet->env.dlid) && copy_packet(journey, &copy, packet)) {
		deliver(from, &copy);
		kfree_skb(copy.skb);
	}
	if (packet->env.dlid == FABRIC_PERMISSIVE_LID && is_directed_here(from, packet))
		return follow_directions(journey, from, packet);
	if (!fabric_owns_lid(from->end, packet->env.dlid))
		return relay(journey, from, packet, true);

	if (fabric_captured(NULL, NULL, packet))
		fabric_capture(packet);
	return deliver(from, packet);
}

/* Sends @skb, which starts at its BTH, from an HCA's port or a switch's agent. */
void fabric_send(struct fabric_port *from, struct sk_buff *skb, const struct softhca_envelope *env)
{
	struct journey journey = { LIST_HEAD_INIT(journey.waiting) };
	struct fabric_packet packet = { .skb = skb, .env = *env };
	const struct fabric_mad_packet *headers = fabric_mad_of(&packet);

	packet.len = skb->len + fabric_framing(env->global);
	packet.pkey = be16_to_cpu(headers->bth.pkey);
	packet.smp = is_mad(&packet) && !fabric_qpn(headers->bth.qpn) &&
		     !fabric_qpn(headers->deth.src_qpn);
	packet.vl = packet.smp ? FABRIC_MANAGEMENT_VL : 0;
	finish(&journey, start(&journey, from, &packet), &packet);
}

/* The HCA port that a data packet like @packet is sure to reach, untouched; or NULL. */
struct fabric_port *fabric_route(struct fabric_port *from, struct fabric_packet *packet)
{
	struct fabric_port *at = from, *out = from;

	if (fabric_owns_lid(from->end, packet->env.dlid)) {
		if (fabric_captured(NULL, NULL, packet))
			return NULL;
		return fabric_addressed_to(from, packet) ? from : NULL;
	}

	while (out) {
		struct fabric_cable *cable = rcu_dereference(out->cable);
		struct fabric_port *far = rcu_dereference(out->far);

		if (!far || !cable || is_faulty(cable) || fabric_captured(out, far, packet) ||
		    fabric_may_leave(at, out, packet) != FABRIC_OK ||
		    fabric_may_enter(far, packet) != FABRIC_OK)
			return NULL;
		packet->hops++;
		at = far;
		if (!at->node->sw)
			return fabric_addressed_to(at, packet) ? at : NULL;
		out = fabric_lookup(at, packet->env.dlid);
	}
	return NULL;
}

/* Counts a direct copy along its route. The tables may have changed since it was approved. */
void fabric_account(struct fabric_port *from, u16 dlid, u32 packets, u64 bytes)
{
	struct fabric_port *out = fabric_owns_lid(from->end, dlid) ? NULL : from;

	for (int hops = 0; out && hops < FABRIC_MAX_HOPS; hops++) {
		struct fabric_port *far = rcu_dereference(out->far);

		if (!far)
			return;
		count(out, false, false, packets, bytes);
		count(far, true, false, packets, bytes);
		out = far->node->sw ? fabric_lookup(far, dlid) : NULL;
	}
}
