// SPDX-License-Identifier: GPL-2.0-only
/*
 * One hop of a directed-route subnet management packet (SMP). Such a packet lists the
 * port by which it leaves each node, so a subnet manager can reach nodes that have no
 * LID yet. This file serves switches, and other nodes that have no device. IBA 14.2.1.2
 * gives the fields of such a packet.
 *
 * The nodes of a path are numbered from 0 to hop_cnt. A request arrives at node N with
 * hop_ptr N, and its response arrives there with hop_ptr N + 1. The agent that answers
 * sees hop_cnt + 1.
 *
 * A route may begin or end with a part that is routed by LID. DrSLID and DrDLID then
 * name the requester and the responder. Otherwise they hold the permissive LID.
 */
#include "fabric/subnet/internal.h"

static enum fabric_dr_action route_by_port(struct fabric_port *in_port, struct sk_buff *skb,
					   u8 num, struct fabric_port **out)
{
	*out = fabric_port(in_port->node, num);
	fabric_frame_set_lids(skb, FABRIC_PERMISSIVE_LID, FABRIC_PERMISSIVE_LID);
	return *out && num ? FABRIC_DR_BY_PORT : FABRIC_DR_DROP;
}

static enum fabric_dr_action route_by_lid(struct fabric_port *in_port, struct sk_buff *skb,
					  __be16 lid)
{
	fabric_frame_set_lids(skb, READ_ONCE(in_port->endport->lid), be16_to_cpu(lid));
	return FABRIC_DR_BY_LID;
}

static enum fabric_dr_action route_request(struct fabric_port *in_port, struct sk_buff *skb,
					   struct ib_smp *smp, struct fabric_port **out)
{
	u8 hop = smp->hop_ptr;

	if (hop > smp->hop_cnt)
		return FABRIC_DR_LOCAL;
	if (hop)
		smp->return_path[hop] = in_port->num;
	smp->hop_ptr++;

	if (hop == smp->hop_cnt &&
	    (smp->dr_dlid == IB_LID_PERMISSIVE ||
	     fabric_owns_lid(in_port->endport, be16_to_cpu(smp->dr_dlid))))
		return FABRIC_DR_LOCAL;
	if (!in_port->node->sw)
		return FABRIC_DR_DROP;
	if (hop == smp->hop_cnt)
		return route_by_lid(in_port, skb, smp->dr_dlid);
	return route_by_port(in_port, skb, smp->initial_path[hop + 1], out);
}

static enum fabric_dr_action route_response(struct fabric_port *in_port, struct sk_buff *skb,
					    struct ib_smp *smp, struct fabric_port **out)
{
	/*
	 * A node without a device runs no SM, so a response that ends here is dropped. Only a
	 * switch forwards responses; another node may only send its own, which has no hops yet.
	 */
	if (!smp->hop_ptr || (!in_port->node->sw && fabric_packet(skb)->hops))
		return FABRIC_DR_DROP;
	smp->hop_ptr--;
	if (smp->hop_ptr)
		return route_by_port(in_port, skb, smp->return_path[smp->hop_ptr], out);
	if (smp->dr_slid == IB_LID_PERMISSIVE)
		return FABRIC_DR_DROP;
	return route_by_lid(in_port, skb, smp->dr_slid);
}

/*
 * Updates the hop fields and LIDs of an SMP, and returns where it goes next. The SMP
 * came in by @in_port, or answers one that did. For FABRIC_DR_BY_PORT, *@out is the
 * port to leave by. The caller keeps @skb.
 */
enum fabric_dr_action fabric_route_directed(struct fabric_port *in_port, struct sk_buff *skb,
					    struct fabric_port **out)
{
	struct ib_smp *smp = &fabric_as_mad(skb)->smp;

	if (smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS || smp->hop_ptr > smp->hop_cnt + 1)
		return FABRIC_DR_DROP;
	if (ib_get_smp_direction(smp))
		return route_response(in_port, skb, smp, out);
	return route_request(in_port, skb, smp, out);
}
