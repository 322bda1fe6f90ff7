// SPDX-License-Identifier: GPL-2.0-only
/*
 * Passes a management datagram (MAD) to the agent of its class. For a node that has no
 * device, this file also stands in for the two management QPs: it checks the packet,
 * and sends the response. QP0 carries subnet management packets (SMPs), and QP1 carries
 * general management packets (GMPs), which are those of every other class (IBA 13.5.1).
 */
#include <rdma/ib_pack.h>

#include "fabric/agents/internal.h"

/**
 * fabric_process_mad() - let a node's agents handle a MAD
 * @in_port: the port by which the MAD came in
 * @slid: the sender's LID, for the trap that a bad M_Key raises
 * @check_mkey: false if an SMP needs no M_Key
 * @in: the MAD
 * @out: room for the response
 *
 * Context: May sleep. Takes fabric_lock.
 * Return: IB_MAD_RESULT_SUCCESS, with IB_MAD_RESULT_REPLY if @out must be sent, or with
 * IB_MAD_RESULT_CONSUMED if the MAD needs nothing more. With neither flag, the MAD is
 * not for these agents.
 */
int fabric_process_mad(struct fabric_port *in_port, u16 slid, bool check_mkey,
		       const struct ib_mad *in, struct ib_mad *out)
{
	guard(mutex)(&fabric_lock);
	switch (in->mad_hdr.mgmt_class) {
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		return fabric_sma_process_mad(in_port, slid, check_mkey, (const struct ib_smp *)in,
					      (struct ib_smp *)out);
	case IB_MGMT_CLASS_PERF_MGMT:
		return fabric_pma_process_mad(in_port, in, out);
	default:
		return IB_MAD_RESULT_SUCCESS;
	}
}

/* Returns port @num, or NULL. Except on a switch, 0 means the port that the request came in by. */
struct fabric_port *fabric_request_port(const struct fabric_request *req, u32 num)
{
	if (!num && !req->in_port->node->sw)
		return req->in_port;
	return fabric_port(req->in_port->node, num);
}

static void send_mad(struct fabric_port *from, const struct softhca_rx_addrs *addr, const void *mad,
		     u32 src_qpn, u32 dest_qpn, u16 pkey)
{
	struct sk_buff *skb = softhca_packet_alloc(sizeof(struct fabric_mad_packet));
	struct fabric_mad_packet *packet;

	if (!skb)
		return;
	packet = skb_put_zero(skb, sizeof(*packet));
	packet->bth.opcode = IB_OPCODE_UD_SEND_ONLY;
	packet->bth.pkey = cpu_to_be16(pkey);
	packet->bth.qpn = cpu_to_be32(dest_qpn);
	packet->deth.qkey = cpu_to_be32(src_qpn ? IB_QP1_QKEY : 0);
	packet->deth.src_qpn = cpu_to_be32(src_qpn);
	memcpy(&packet->mad, mad, sizeof(packet->mad));

	fabric_agent_send(from, skb, addr);
}

void fabric_send_smp(struct fabric_port *from, const struct ib_smp *smp, u16 dlid, u8 sl)
{
	struct softhca_rx_addrs addr = {
		.slid = READ_ONCE(from->endport->lid),
		.dlid = dlid,
		.sl = sl,
	};

	send_mad(from, &addr, smp, 0, 0, IB_DEFAULT_PKEY_FULL);
}

static bool is_smp_class(u8 class)
{
	return class == IB_MGMT_CLASS_SUBN_LID_ROUTED || class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

/*
 * Returns true if @out holds a response to send. A node without a device runs no other
 * software that could take a request, so a Get or Set that neither agent handles is
 * answered as unsupported.
 */
static bool make_response(struct fabric_port *in_port, u16 slid, const struct ib_mad *in,
			  struct ib_mad *out)
{
	int result = fabric_process_mad(in_port, slid, true, in, out);

	if (result != IB_MAD_RESULT_SUCCESS || !fabric_is_get_or_set(in->mad_hdr.method))
		return result & IB_MAD_RESULT_REPLY;

	*out = *in;
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	out->mad_hdr.status = cpu_to_be16(FABRIC_UNSUPPORTED);
	if (in->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		out->mad_hdr.status |= IB_SMP_DIRECTION;
	return true;
}

static void receive_smp(struct fabric_port *in_port, const struct fabric_mad_packet *in,
			const struct softhca_rx_addrs *addr)
{
	u16 dlid = addr->slid;
	struct ib_smp out;

	if (!make_response(in_port, addr->slid, &in->mad, (struct ib_mad *)&out))
		return;
	/* If the request's last hop was directed, the response's first hop is directed too. */
	if (out.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE &&
	    (out.dr_dlid == IB_LID_PERMISSIVE || addr->dlid == FABRIC_PERMISSIVE_LID))
		dlid = FABRIC_PERMISSIVE_LID;
	fabric_send_smp(in_port, &out, dlid, addr->sl);
}

static void receive_gmp(struct fabric_port *in_port, const struct fabric_mad_packet *in,
			const struct softhca_rx_addrs *in_addr)
{
	struct fabric_port *port = in_port->endport->port;
	u16 pkey = fabric_match_pkey(port, be16_to_cpu(in->bth.pkey));
	struct softhca_rx_addrs addr = *in_addr;
	u32 src_qpn = fabric_qpn(in->deth.src_qpn);
	u32 qkey = be32_to_cpu(in->deth.qkey);
	struct ib_mad out;

	if (!pkey || qkey != IB_QP1_QKEY) {
		fabric_trap_bad_key(port, &(struct softhca_violation){
			.addrs = &addr,
			.is_qkey = pkey != 0,
			.key = pkey ? qkey : be16_to_cpu(in->bth.pkey),
			.src_qpn = src_qpn,
			.dest_qpn = 1,
		});
		return;
	}
	if (fabric_is_multicast(addr.dlid))
		return;
	if (!make_response(in_port, addr.slid, &in->mad, &out))
		return;

	swap(addr.slid, addr.dlid);
	swap(addr.grh.ibgrh.sgid, addr.grh.ibgrh.dgid);
	send_mad(in_port, &addr, &out, 1, src_qpn, pkey);
}

/*
 * @packet is a whole MAD for QP0 or QP1. Each of the two takes only its own classes
 * (IBA 13.5.3).
 */
static void receive_mad(struct fabric_port *in_port, const struct fabric_mad_packet *packet,
			const struct softhca_rx_addrs *addr)
{
	bool smp = !fabric_qpn(packet->bth.qpn);

	if (smp != is_smp_class(packet->mad.mad_hdr.mgmt_class))
		return;
	if (smp)
		receive_smp(in_port, packet, addr);
	else
		receive_gmp(in_port, packet, addr);
}

const struct fabric_agent_ops fabric_agents = {
	.init = fabric_traps_init,
	.reset = fabric_traps_reset,
	.exit = fabric_traps_exit,
	.receive = receive_mad,
	.link_state_changed = fabric_trap_link_state,
	.local_change = fabric_trap_local_change,
	.bad_key = fabric_trap_bad_key,
};
