/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one way to walk a route, for packets, for the check of a direct copy, and for its
 * counting. It is inline since one direct copy takes four walks.
 */
#ifndef SOFTHCA_FABRIC_SUBNET_ROUTE_H
#define SOFTHCA_FABRIC_SUBNET_ROUTE_H

#include "fabric/subnet/internal.h"

/**
 * struct fabric_hop - one step of a route
 * @in: the port by which the packet came into a node; the sending port at the start
 * @out: the port by which it leaves that node
 * @peer: the port that it reaches next
 */
struct fabric_hop {
	struct fabric_port *in, *out, *peer;
};

/* The lane by which a packet on service level @sl leaves @out. It may not be operational. */
static inline u8 fabric_sl_to_vl(const struct fabric_port *in, const struct fabric_port *out, u8 sl)
{
	u8 pair = READ_ONCE(fabric_sl_map(out->node, in->num, out->num)->vls[sl / 2 % 8]);

	return sl % 2 ? pair & 0xf : pair >> 4;
}

/* A switch looks @dlid up in its linear forwarding table (IBA 14.2.5.10). */
static inline enum fabric_counter fabric_choose_output(struct fabric_hop *hop, u16 dlid)
{
	struct fabric_switch *sw = hop->in->node->sw;
	struct fabric_port *out = NULL;

	if (!sw) {
		hop->out = hop->in;
		return FABRIC_NO_ERROR;
	}
	if (dlid && dlid <= READ_ONCE(sw->lft_top))
		out = fabric_port(hop->in->node, READ_ONCE(sw->lft[dlid]));
	if (!out)
		return FABRIC_DLID_MAPPING_ERRORS;
	if (out == hop->in)
		return FABRIC_LOOPING_ERRORS;
	hop->out = out;
	return FABRIC_NO_ERROR;
}

/**
 * fabric_next_hop() - take one step along a route
 * @hop: has its in port. If it has no out port yet, the packet's LID chooses one.
 * @packet: gets its virtual lane (IBA 7.6.6)
 *
 * Context: Under rcu_read_lock().
 * Return: FABRIC_NO_ERROR if the packet can reach @hop's peer. Otherwise the counter for
 * the drop, which is that of @hop's out port or, if there is none, of its in port.
 */
static __always_inline enum fabric_counter fabric_next_hop(struct fabric_hop *hop,
							   struct fabric_packet *packet)
{
	if (!hop->out) {
		enum fabric_counter error = fabric_choose_output(hop, packet->dlid);

		if (error != FABRIC_NO_ERROR)
			return error;
	}
	hop->peer = rcu_dereference(hop->out->peer);
	if (!hop->peer)
		return FABRIC_INACTIVE_DISCARDS;
	/* Hardware would end a forwarding loop by the packets' lifetime. */
	if (packet->hops >= FABRIC_MAX_HOPS)
		return FABRIC_SWITCH_LIFETIME_DISCARDS;
	if (packet->smp)
		return FABRIC_NO_ERROR;

	if (READ_ONCE(hop->out->state) != IB_PORT_ACTIVE)
		return FABRIC_INACTIVE_DISCARDS;
	packet->vl = fabric_sl_to_vl(hop->in, hop->out, packet->sl);
	if (packet->vl >= BIT(READ_ONCE(hop->out->operational_vls) - 1))
		return FABRIC_VL_MAPPING_ERRORS;
	return FABRIC_NO_ERROR;
}

#endif
