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
	const struct softhca_bth *bth = (const struct softhca_bth *)skb->data;
	struct softhca_txq *full = NULL;
	struct softhca_rx_addrs addr;

	/* Packets for QP0 take VL 15, which has no flow control. */
	if (fabric_qpn(bth->qpn))
		full = fabric_flow_admit(xmit_flags);
	if (unlikely(full)) {
		consume_skb(skb);
		return full;
	}
	init_addr(&addr, path, skb->len);
	fabric_send(path->port->priv, skb, &addr);
	return NULL;
}

static struct softhca_port *trace_route(struct softhca_path *path, u16 pkey, u32 payload,
					struct softhca_rx_addrs *addr)
{
	struct fabric_packet packet = {
		.pkey = pkey,
		.len = min_t(u32, payload, U16_MAX - FABRIC_MAX_OVERHEAD) + FABRIC_MAX_OVERHEAD,
	};
	struct fabric_port *to;

	/* Multicast and the permissive LID always go as packets. */
	if (path->dlid >= FABRIC_FIRST_MLID)
		return NULL;
	init_addr(&packet.addr, path, 0);
	to = fabric_trace_route(path->port->priv, &packet);
	*addr = packet.addr;
	return to ? rcu_dereference(to->hca_port) : NULL;
}

static void count_direct_copy(struct softhca_path *path, u32 packets, u32 bytes)
{
	fabric_count_direct_copy(path->port->priv, path->dlid, packets,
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
	.route = trace_route,
	.account = count_direct_copy,
	.violation = report_violation,
};
