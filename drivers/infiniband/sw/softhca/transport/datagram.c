// SPDX-License-Identifier: GPL-2.0-only
/*
 * The unreliable datagram (UD) service, which QP0 and QP1 use too: sending and receiving
 * (IBA 9.8.3). A message is one packet, whose destination is in the work request. The
 * receiver checks the partition key (P_Key) and the queue key (Q_Key). The first 40 bytes
 * of the receive buffer are for the global route header (GRH).
 */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <rdma/ib_mad.h>

#include "transport/internal.h"

/* In a send request, a Q_Key with this bit stands for the QP's own (IBA 10.2.5). */
#define QKEY_FROM_QP	BIT(31)

/*
 * A program's completion has no field for the kind of a RoCE packet. ConnectX cards
 * put it in the service level, and UCX drops IPv4 datagrams that don't have it there.
 */
#define SL_ROCE_V2_IPV6	0x9
#define SL_ROCE_V2_IPV4	0xa

/* The fields of a path that an address handle supplies: those from sgid up to the cache */
#define ADDRESS_START	offsetof(struct softhca_path, sgid)
#define ADDRESS_SIZE	(offsetof(struct softhca_path, cache) - ADDRESS_START)

/*
 * Points qp->path at an address handle's destination. The cached route stays if the
 * destination is the same as the last. Returns false if the QP's PD has no such handle.
 */
static bool set_destination(struct softhca_qp *qp, u32 ah_num)
{
	struct softhca_av *av = xa_load(&qp->path.port->dev->ahs, ah_num);
	void *ours = (void *)&qp->path + ADDRESS_START;
	const void *theirs;

	if (!av || av->pd != qp->ibqp->pd)
		return false;
	theirs = (void *)&av->path + ADDRESS_START;
	if (memcmp(ours, theirs, ADDRESS_SIZE)) {
		softhca_path_release(&qp->path);
		memcpy(ours, theirs, ADDRESS_SIZE);
	}
	return true;
}

static bool may_go_direct(const struct softhca_qp *qp, const struct softhca_packet *pkt)
{
	return READ_ONCE(softhca_direct) && qp->type == IB_QPT_UD && pkt->dest_qpn > 1 &&
	       pkt->dest_qpn != IB_MULTICAST_QPN;
}

/* Sends the one packet of a UD request, or copies it straight to the receiver. */
int softhca_datagram_send(struct softhca_qp *qp, const struct softhca_wqe *wqe,
			  struct softhca_send_ctx *ctx)
{
	struct softhca_port *port = qp->path.port;
	const struct rxe_send_wr *wr = &wqe->wr;
	struct softhca_packet pkt __uninitialized;
	int status;

	if (wqe->length > softhca_port_mtu(port))
		return IB_WC_LOC_LEN_ERR;
	if (!set_destination(qp, wr->wr.ud.ah_num))
		return IB_WC_LOC_QP_OP_ERR;
	status = softhca_request_init(&pkt, qp, wqe, 1);
	if (status)
		return status;

	pkt.src_qpn = qp->qpn;
	pkt.dest_qpn = wr->wr.ud.remote_qpn & SOFTHCA_QPN_MASK;
	pkt.qkey = wr->wr.ud.remote_qkey & QKEY_FROM_QP ? qp->attr.qkey : wr->wr.ud.remote_qkey;
	if (qp->type == IB_QPT_SMI) {
		pkt.pkey = IB_DEFAULT_PKEY_FULL;
	} else if (!pkt.dest_qpn) {
		/* QP0 checks no key, so only another QP0 may send to it. */
		softhca_count(port, SOFTHCA_TX_DROPS);
		goto done;
	} else if (qp->type == IB_QPT_GSI) {
		if (wr->wr.ud.pkey_index >= port->num_pkeys)
			return IB_WC_LOC_QP_OP_ERR;
		pkt.pkey = READ_ONCE(port->pkeys[wr->wr.ud.pkey_index]);
	}

	status = SOFTHCA_USE_PACKETS;
	if (may_go_direct(qp, &pkt))
		status = softhca_direct_datagram(qp, &pkt, ctx);
	if (status == SOFTHCA_USE_PACKETS)
		status = softhca_transmit(qp, &pkt, false);
	if (status)
		return status;
done:
	ctx->budget -= pkt.length;
	/* End the run: this CPU may next have to copy the packet to thousands of local QPs. */
	if (pkt.dest_qpn == IB_MULTICAST_QPN)
		ctx->budget = 0;
	softhca_request_sent(qp, wqe, 1, true);
	return IB_WC_SUCCESS;
}

/* Returns the index of the P_Key that admits @pkey, or -1. */
static int find_pkey(const struct softhca_qp *qp, u16 pkey)
{
	const struct softhca_port *port = qp->path.port;
	int limited = -1;

	if (qp->type == IB_QPT_SMI)
		return 0;
	if (qp->type != IB_QPT_GSI)
		return softhca_pkeys_match(pkey, softhca_qp_pkey(qp)) ? qp->attr.pkey_index : -1;

	/*
	 * QP1 is in all of the port's partitions (IBA 10.9.8). Prefer a full member's P_Key
	 * to a limited one.
	 */
	for (int i = 0; i < port->num_pkeys; i++) {
		u16 ours = READ_ONCE(port->pkeys[i]);

		if (!softhca_pkeys_match(pkey, ours))
			continue;
		if (ours & 0x8000)
			return i;
		if (limited < 0)
			limited = i;
	}
	return limited;
}

static void fill_wc_source(struct ib_wc *wc, const struct softhca_qp *qp,
			   const struct softhca_rx_addrs *addrs)
{
	if (addrs->global)
		wc->wc_flags |= IB_WC_GRH;
	wc->sl = addrs->sl;
	if (addrs->network == RDMA_NETWORK_IB) {
		wc->slid = addrs->slid;
		if (addrs->dlid < be16_to_cpu(IB_MULTICAST_LID_BASE))
			wc->dlid_path_bits = addrs->dlid & (BIT(READ_ONCE(qp->path.port->lmc)) - 1);
		return;
	}

	if (!to_softhca_pd(qp->ibqp->pd)->kernel)
		wc->sl = addrs->network == RDMA_NETWORK_IPV4 ? SL_ROCE_V2_IPV4 : SL_ROCE_V2_IPV6;
	wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE;
	wc->network_hdr_type = addrs->network;
	wc->vlan_id = addrs->vlan_id;
	if (addrs->vlan_id < VLAN_N_VID)
		wc->wc_flags |= IB_WC_WITH_VLAN;
	if (addrs->smac) {
		wc->wc_flags |= IB_WC_WITH_SMAC;
		memcpy(wc->smac, addrs->smac, ETH_ALEN);
	}
}

/* Copies a datagram's GRH, if it has one, and its payload into the receive buffer. */
static enum softhca_copy_result scatter(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
					const struct softhca_packet *pkt,
					const struct softhca_rx_addrs *addrs)
{
	struct softhca_buffer buffer = softhca_recv_buffer(qp, objs, 0);
	struct softhca_buffer grh = { .data = (void *)&addrs->grh };

	if (buffer.num_sge > 1 &&
	    !softhca_buffer_keys_valid(&buffer, sizeof(addrs->grh) + pkt->length))
		return SOFTHCA_BAD_TARGET;
	if (addrs->global && softhca_copy(&buffer, &grh, sizeof(addrs->grh)) != SOFTHCA_COPIED)
		return SOFTHCA_BAD_TARGET;
	buffer.offset = sizeof(addrs->grh);
	return softhca_copy(&buffer, &pkt->payload, pkt->length);
}

/* Delivers or drops a datagram. Returns false if a direct copy's source is bad. */
bool softhca_datagram_receive(struct softhca_qp *qp, struct softhca_port *port,
			      const struct softhca_packet *pkt,
			      const struct softhca_rx_addrs *addrs)
{
	struct ib_wc wc = { .src_qp = pkt->src_qpn, .byte_len = sizeof(addrs->grh) + pkt->length };
	enum softhca_copy_result result;
	struct softhca_resp_objs objs;
	int pkey_index;

	lockdep_assert_held(&qp->lock);
	if (!softhca_qp_can_receive(qp) || qp->service != IB_OPCODE_UD || qp->path.port != port) {
		softhca_count(port, SOFTHCA_RX_NO_QP);
		return true;
	}
	pkey_index = find_pkey(qp, pkt->pkey);
	if (pkey_index < 0 || (qp->type != IB_QPT_SMI && pkt->qkey != qp->attr.qkey)) {
		softhca_count_violation(port, pkt, addrs, pkey_index >= 0);
		return true;
	}
	softhca_find_resp_objs(qp, 0, &objs);
	if (!softhca_recv_get(qp, &objs)) {
		softhca_count(port, SOFTHCA_RX_NO_BUFFER);
		return true;
	}
	/*
	 * Anyone can send a datagram that is too long. So only drop it: the QP does not
	 * fail, and the receive WQE stays for the next datagram.
	 */
	if (!qp->recv->malformed && wc.byte_len > qp->recv->length) {
		softhca_count(port, SOFTHCA_RX_REFUSED);
		return true;
	}

	result = scatter(qp, &objs, pkt, addrs);
	if (result == SOFTHCA_BAD_SOURCE)
		return false;
	/* UD has no RNR NAK, so a datagram that meets an absent on-demand page is lost. */
	if (result == SOFTHCA_BAD_TARGET && qp->resp_fault.pending) {
		softhca_count(port, SOFTHCA_RX_NO_BUFFER);
		return true;
	}
	if (qp->recv->malformed)
		wc.status = IB_WC_LOC_QP_OP_ERR;
	else if (result == SOFTHCA_BAD_TARGET)
		wc.status = IB_WC_LOC_PROT_ERR;
	wc.pkey_index = pkey_index;
	fill_wc_source(&wc, qp, addrs);
	softhca_recv_complete(qp, &objs, &wc, pkt);
	return true;
}
