// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a node does with a packet (IBA chapters 7 and 18): it delivers it, drops it, or
 * chooses the ports that it leaves by. A packet starts at fabric_hca_send() or
 * fabric_agent_send(), and comes to fabric_receive() after each cable.
 *
 * Those two take the traffic lock, and the rest runs under it. A function that is given a
 * packet's skb takes it over.
 */
#include <rdma/ib_pack.h>

#include "fabric/subnet/route.h"

/* Limits the copies of one packet, which multicast tables with a loop would make for ever. */
#define MAX_COPIES	4096

/* In the skb->mark of a packet at a live HCA: the receive buffer that it takes up. */
#define MARK_LANE	GENMASK(31, 16)
#define MARK_BLOCKS	GENMASK(15, 0)

static void report_bad_pkey(struct fabric_port *port, const struct sk_buff *skb)
{
	const struct fabric_mad_packet *headers = fabric_as_mad(skb);
	struct softhca_rx_addrs addr;
	struct softhca_violation violation = {
		.addrs = &addr,
		.key = fabric_packet(skb)->pkey,
		.dest_qpn = fabric_qpn(headers->bth.qpn),
	};

	fabric_frame_addrs(skb, &addr);
	if ((headers->bth.opcode & SOFTHCA_BTH_SERVICE) == IB_OPCODE_UD &&
	    fabric_transport_len(skb) >= offsetofend(struct fabric_mad_packet, deth))
		violation.src_qpn = fabric_qpn(headers->deth.src_qpn);
	port->node->agents->bad_key(port, &violation);
}

/* Counts a dropped packet at @port, and reports it if the cause is a P_Key. */
void fabric_drop_packet(struct fabric_port *port, struct sk_buff *skb, enum fabric_counter error)
{
	fabric_count_error(port, error);
	if (error == FABRIC_XMIT_CONSTRAINT_ERRORS || error == FABRIC_RCV_CONSTRAINT_ERRORS)
		report_bad_pkey(port, skb);
	fabric_free_packet(skb);
}

/* Returns a copy that takes up no buffer, or NULL if there is no memory or too many copies. */
struct sk_buff *fabric_copy_packet(struct sk_buff *skb)
{
	struct sk_buff *copy;

	if (*fabric_copy_count(skb) == MAX_COPIES)
		return NULL;
	++*fabric_copy_count(skb);
	/* Switches rewrite directed-route SMPs, so SMPs cannot share their data. */
	if (fabric_packet(skb)->smp)
		copy = skb_copy(skb, GFP_ATOMIC);
	else
		copy = skb_clone(skb, GFP_ATOMIC);
	if (copy)
		fabric_packet(copy)->buffered = false;
	return copy;
}

static void deliver_to_hca(struct fabric_port *port, struct softhca_port *hca_port,
			   struct sk_buff *skb, const struct softhca_rx_addrs *addr)
{
	const struct fabric_packet *packet = fabric_packet(skb);

	if (!packet->smp)
		skb->mark = FIELD_PREP(MARK_LANE, packet->buffer) | fabric_blocks(packet);
	__skb_pull(skb, fabric_route_headers_len(packet->global));
	/* The transport refuses only SMPs. */
	if (!softhca_port_deliver(hca_port, skb, addr))
		fabric_count_error(port, FABRIC_VL15_DROPPED);
}

/**
 * fabric_hca_consumed() - free the buffer of a packet that a live HCA has dealt with
 * @port: the HCA's port
 * @mark: the packet's skb->mark
 */
void fabric_hca_consumed(struct fabric_port *port, u32 mark)
{
	guard(fabric_traffic)();
	fabric_return_credits(port, FIELD_GET(MARK_LANE, mark), FIELD_GET(MARK_BLOCKS, mark));
}

/* Hands a packet that came in by @port to the node's device, or else to the node's agents. */
static void deliver(struct fabric_port *port, struct sk_buff *skb)
{
	struct softhca_port *hca_port = rcu_dereference(port->hca_port);
	u32 qpn = fabric_qpn(fabric_as_mad(skb)->bth.qpn);
	bool smp = fabric_packet(skb)->smp;
	struct softhca_rx_addrs addr;

	fabric_frame_addrs(skb, &addr);
	/* QP0 takes packets only from another QP0. Otherwise any program could send SMPs. */
	if (!fabric_is_addressed_to(port, &addr, smp) || (!qpn && !smp)) {
		fabric_drop_packet(port, skb, FABRIC_MALFORMED_ERRORS);
	} else if (hca_port) {
		deliver_to_hca(port, hca_port, skb, &addr);
	} else if (qpn > 1 || !fabric_is_mad(skb)) {
		/* A node without a device has only QP0 and QP1. */
		fabric_free_packet(skb);
	} else {
		fabric_leave_buffer(skb);
		if (!fabric_queue_for_agent(port, skb))
			fabric_drop_packet(port, skb,
					   smp ? FABRIC_VL15_DROPPED : FABRIC_OVERRUN_ERRORS);
	}
}

/* Sends on a packet that came in by @in: by @out, or if that is NULL by the route to its LID. */
static void forward(struct fabric_port *in, struct fabric_port *out, struct sk_buff *skb)
{
	struct fabric_packet *packet = fabric_packet(skb);
	struct fabric_hop hop = { .in = in, .out = out };
	enum fabric_counter error = fabric_next_hop(&hop, packet);

	/* Port 0 is the switch itself. */
	if (hop.out && !hop.out->num) {
		deliver(in, skb);
		return;
	}
	if (error == FABRIC_NO_ERROR)
		error = fabric_check_egress(hop.out, packet);
	if (error == FABRIC_NO_ERROR)
		fabric_output(hop.out, skb);
	else
		fabric_drop_packet(hop.out ? hop.out : in, skb, error);
}

static void forward_multicast(struct fabric_port *in, struct sk_buff *skb)
{
	unsigned int index = fabric_packet(skb)->dlid - FABRIC_FIRST_MLID;
	struct fabric_node *node = in->node;
	u16 *entry;

	if (index >= FABRIC_NR_MLIDS || fabric_packet(skb)->smp) {
		fabric_drop_packet(in, skb, FABRIC_DLID_MAPPING_ERRORS);
		return;
	}
	entry = fabric_mft_entry(node, index);
	for (unsigned int num = 1; num <= node->id.nr_ports; num++) {
		struct fabric_port *out = &node->ports[num];
		struct sk_buff *copy;

		if (out == in || !(READ_ONCE(entry[num / 16]) & BIT(num % 16)))
			continue;
		copy = fabric_copy_packet(skb);
		if (!copy) {
			fabric_count_error(out, FABRIC_XMIT_DISCARDS);
			continue;
		}
		fabric_packet(copy)->original = skb_get(skb);
		forward(in, out, copy);
	}
	fabric_leave_buffer(skb);
	consume_skb(skb);
}

/* Sends on a packet that came in by @in, or that starts at that end port. */
static void forward_by_lid(struct fabric_port *in, struct sk_buff *skb)
{
	if (in->node->sw && fabric_is_multicast(fabric_packet(skb)->dlid))
		forward_multicast(in, skb);
	else
		forward(in, NULL, skb);
}

/*
 * Is this a directed-route SMP whose hop fields this node must update? For a live
 * HCA the answer is no, because the RDMA core does that.
 */
static bool needs_directed_routing(struct fabric_port *port, const struct sk_buff *skb)
{
	const struct fabric_packet *packet = fabric_packet(skb);

	return packet->smp && !rcu_access_pointer(port->hca_port) &&
	       fabric_as_mad(skb)->smp.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE &&
	       (packet->dlid == FABRIC_PERMISSIVE_LID ||
		fabric_owns_lid(port->endport, packet->dlid));
}

static void forward_directed(struct fabric_port *port, struct sk_buff *skb)
{
	struct fabric_port *out;

	switch (fabric_route_directed(port, skb, &out)) {
	case FABRIC_DR_LOCAL:
		deliver(port, skb);
		break;
	case FABRIC_DR_BY_PORT:
		forward(port, out, skb);
		break;
	case FABRIC_DR_BY_LID:
		forward_by_lid(port->endport->port, skb);
		break;
	default:
		fabric_drop_packet(port, skb, FABRIC_VL15_DROPPED);
	}
}

/* Handles a packet that has crossed a cable, and arrives at its port. */
void fabric_receive(struct sk_buff *skb)
{
	const struct fabric_packet *packet = fabric_packet(skb);
	struct fabric_port *port = packet->port;
	enum fabric_counter error = fabric_check_ingress(port, packet);

	fabric_count_traffic(port, true, packet, 1, packet->len);
	if (error != FABRIC_NO_ERROR)
		fabric_drop_packet(port, skb, error);
	else if (needs_directed_routing(port, skb))
		forward_directed(port, skb);
	else if (port->node->sw)
		forward_by_lid(port, skb);
	else
		deliver(port, skb);
}

static void loop_back(struct fabric_port *port, struct sk_buff *skb)
{
	fabric_take_buffer(fabric_packet(skb), port, FABRIC_LOOPBACK_LANE);
	deliver(port, skb);
}

/* The first step of a new packet. */
static void originate(struct fabric_port *from, struct sk_buff *skb)
{
	struct fabric_packet *packet = fabric_packet(skb);

	/* Members on the sender's own port get a copy now, since no switch sends one back. */
	if (fabric_is_multicast(packet->dlid)) {
		struct sk_buff *copy = fabric_copy_packet(skb);

		if (copy)
			loop_back(from, copy);
	}
	if (packet->dlid == FABRIC_PERMISSIVE_LID && needs_directed_routing(from, skb)) {
		forward_directed(from, skb);
	} else if (fabric_owns_lid(from->endport, packet->dlid)) {
		if (fabric_capture_matches(NULL, packet))
			fabric_capture_packet(skb);
		loop_back(from, skb);
	} else {
		/* A switch's own packets wait in a buffer of its port 0. */
		if (from->node->sw)
			fabric_take_buffer(packet, from->endport->port, FABRIC_LOOPBACK_LANE);
		forward_by_lid(from->endport->port, skb);
	}
}

/* A mask of the lanes of the end port @from that a new packet will wait in. */
static unsigned long lanes_for(const struct fabric_port *from, const struct fabric_packet *packet)
{
	unsigned long lanes;

	if (packet->smp)
		return 0;
	if (from->node->sw || fabric_owns_lid(from->endport, packet->dlid))
		return BIT(FABRIC_LOOPBACK_LANE);
	lanes = BIT(fabric_sl_to_vl(from, from, packet->sl)) & GENMASK(FABRIC_DATA_VLS - 1, 0);
	return fabric_is_multicast(packet->dlid) ? lanes | BIT(FABRIC_LOOPBACK_LANE) : lanes;
}

/**
 * fabric_hca_send() - send a live HCA's packet into the subnet, if there is room
 * @from: the HCA's port
 * @skb: the packet, from its BTH to its pad. It is consumed.
 * @addr: the packet's addresses
 * @xmit_flags: whether the packet may pass the QPs that wait
 *
 * Return: NULL if the packet was delivered, queued or dropped; the sender does not learn
 * which. Otherwise the txq in which its QP must wait.
 */
struct softhca_txq *fabric_hca_send(struct fabric_port *from, struct sk_buff *skb,
				    const struct softhca_rx_addrs *addr,
				    enum softhca_xmit_flags xmit_flags)
{
	unsigned long lanes;
	unsigned int index;

	fabric_frame_push(skb, addr);
	guard(fabric_traffic)();
	lanes = lanes_for(from, fabric_packet(skb));
	for_each_set_bit(index, &lanes, FABRIC_NR_LANES) {
		struct softhca_txq *full = fabric_lane_admit(from, index, xmit_flags);

		if (full) {
			consume_skb(skb);
			return full;
		}
	}
	originate(from, skb);
	return NULL;
}

/**
 * fabric_agent_send() - send an agent's MAD into the subnet, or drop it if there is no room
 * @from: a port of the agent's node
 * @skb: the packet, from its BTH to its pad. It is consumed.
 * @addr: the packet's addresses
 */
void fabric_agent_send(struct fabric_port *from, struct sk_buff *skb,
		       const struct softhca_rx_addrs *addr)
{
	struct fabric_port *end = from->endport->port;
	unsigned long lanes;
	unsigned int index;

	fabric_frame_push(skb, addr);
	guard(fabric_traffic)();
	lanes = lanes_for(end, fabric_packet(skb));
	for_each_set_bit(index, &lanes, FABRIC_NR_LANES) {
		if (!fabric_lane_has_room(end, index, true)) {
			fabric_drop_packet(end, skb, FABRIC_XMIT_DISCARDS);
			return;
		}
	}
	originate(from, skb);
}
