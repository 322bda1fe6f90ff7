// SPDX-License-Identifier: GPL-2.0-only
/*
 * The link operations of a live HCA (struct softhca_link_ops): how the transport sends
 * a packet into the fabric, and how it asks whether a direct copy may replace the
 * packets of a message.
 */
#include "fabric/internal.h"

static void init_addr(struct softhca_rx_addrs *addr, const struct softhca_path *path,
		      unsigned int len)
{
	const struct fabric_port *port = path->port->priv;

	softhca_rx_addrs_init(addr, path, len);
	if (path->dlid == FABRIC_PERMISSIVE_LID)
		addr->slid = FABRIC_PERMISSIVE_LID;
	else
		addr->slid = fabric_source_lid(port->endport, path->path_bits);
}

static struct softhca_txq *xmit(struct softhca_path *path, struct sk_buff *skb,
				enum softhca_xmit_flags xmit_flags)
{
	struct softhca_rx_addrs addr;

	init_addr(&addr, path, skb->len);
	return fabric_hca_send(path->port->priv, skb, &addr, xmit_flags);
}

static void consumed(struct softhca_port *port, u32 mark)
{
	fabric_hca_consumed(port->priv, mark);
}

static struct softhca_port *trace_route(struct softhca_path *path, u16 pkey, u32 payload,
					struct softhca_rx_addrs *addr)
{
	u16 len = min_t(u32, payload, U16_MAX - FABRIC_MAX_OVERHEAD) + FABRIC_MAX_OVERHEAD;
	struct fabric_port *to;

	/* Multicast and the permissive LID always go as packets. */
	if (path->dlid >= FABRIC_FIRST_MLID)
		return NULL;
	init_addr(addr, path, 0);
	to = fabric_trace_route(path->port->priv, addr, pkey, len);
	return to ? rcu_dereference(to->hca_port) : NULL;
}

/* A route with empty lanes has no earlier packet on it, unless one was between two lanes. */
static struct softhca_port *trace_empty_route(struct softhca_path *path, u16 pkey, u32 payload,
					      struct softhca_rx_addrs *addr)
{
	unsigned int look = fabric_traffic_look();
	struct softhca_port *to = trace_route(path, pkey, payload, addr);

	return fabric_traffic_has_moved(look) ? NULL : to;
}

static void count_direct_copy(struct softhca_path *path, u32 packets, u32 bytes)
{
	fabric_count_direct_copy(path->port->priv, path->dlid, path->sl, packets,
				 bytes + (u64)packets * fabric_link_overhead(path->global));
}

static void report_violation(struct softhca_port *port, const struct softhca_violation *violation)
{
	fabric_trap_bad_key(port->priv, violation);
}

const struct softhca_link_ops fabric_hca_link_ops = {
	.verbs = &fabric_hca_verbs,
	.migrates = true,
	.xmit = xmit,
	.consumed = consumed,
	.route = trace_route,
	.datagram_route = trace_empty_route,
	.account = count_direct_copy,
	.violation = report_violation,
};
