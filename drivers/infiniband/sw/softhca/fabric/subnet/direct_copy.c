// SPDX-License-Identifier: GPL-2.0-only
/*
 * The subnet's part in a direct copy. The transport may copy a message straight from
 * the sender's memory to the receiver's, if packets would certainly have arrived
 * unchanged and at once. These functions follow the route that the packets would take.
 * They don't take the traffic lock.
 */
#include "fabric/subnet/route.h"

/* Would @packet cross @hop now, with nothing to hold it up or to see it? */
static bool hop_is_clear(const struct fabric_hop *hop, const struct fabric_packet *packet,
			 bool capturing)
{
	const struct fabric_cable *cable = rcu_dereference(hop->out->cable);
	const struct fabric_port *out = hop->out;
	unsigned int busy = READ_ONCE(out->waiting_vls) | READ_ONCE(out->stalled_vls);

	return cable && !hop->peer->node->remote && !fabric_cable_has_faults(cable) &&
	       fabric_arbiter_vls(out) & ~busy & BIT(packet->vl) &&
	       !(capturing && fabric_capture_matches(out, packet)) &&
	       fabric_check_egress(out, packet) == FABRIC_NO_ERROR &&
	       fabric_check_ingress(hop->peer, packet) == FABRIC_NO_ERROR;
}

/**
 * fabric_trace_route() - find the port that a unicast data packet would reach
 * @from: the HCA port that would send it
 * @addr: its addresses
 * @pkey: its P_Key
 * @len: its length, from the LRH to the ICRC
 *
 * Context: Under rcu_read_lock(), with bottom halves off.
 * Return: The destination port. NULL if the packet would be dropped or would wait, or would
 * cross a cable that is paced, is remote, has a fault or is being captured.
 */
struct fabric_port *fabric_trace_route(struct fabric_port *from,
				       const struct softhca_rx_addrs *addr, u16 pkey, u16 len)
{
	struct fabric_packet packet = {
		.dlid = addr->dlid, .len = len, .pkey = pkey, .sl = addr->sl,
	};
	bool capturing = fabric_is_capturing();
	struct fabric_port *at = from;

	if (fabric_owns_lid(from->endport, addr->dlid)) {
		if (capturing && fabric_capture_matches(NULL, &packet))
			return NULL;
		return fabric_is_addressed_to(from, addr, false) ? from : NULL;
	}
	if (READ_ONCE(fabric_pace_ppm))
		return NULL;
	do {
		struct fabric_hop hop = { .in = at };

		if (fabric_next_hop(&hop, &packet) != FABRIC_NO_ERROR ||
		    !hop_is_clear(&hop, &packet, capturing))
			return NULL;
		packet.hops++;
		at = hop.peer;
	} while (at->node->sw);
	return fabric_is_addressed_to(at, addr, false) ? at : NULL;
}

/**
 * fabric_count_direct_copy() - add a direct copy to the traffic counters along its
 * route
 * @from: the HCA port that sent it
 * @dlid: the destination LID
 * @sl: the service level
 * @packets: the number of packets that the copy replaced
 * @bytes: their total length, each from the LRH to the ICRC
 *
 * The tables may have changed since fabric_trace_route(), so the route may end early.
 *
 * Context: Under rcu_read_lock(), with bottom halves off.
 */
void fabric_count_direct_copy(struct fabric_port *from, u16 dlid, u8 sl, u32 packets, u64 bytes)
{
	struct fabric_packet packet = { .dlid = dlid, .sl = sl };
	struct fabric_port *at = from;

	if (fabric_owns_lid(from->endport, dlid))
		return;
	do {
		struct fabric_hop hop = { .in = at };

		if (fabric_next_hop(&hop, &packet) != FABRIC_NO_ERROR)
			return;
		fabric_count_traffic(hop.out, false, &packet, packets, bytes);
		fabric_count_traffic(hop.peer, true, &packet, packets, bytes);
		packet.hops++;
		at = hop.peer;
	} while (at->node->sw);
}
