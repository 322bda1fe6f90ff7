// SPDX-License-Identifier: GPL-2.0-only
/*
 * The direct copy. When the peer QP is in this kernel, the requester locks it and calls
 * its responder, with the sender's own memory as the payload. No packet is built.
 *
 * That happens only where packets would certainly arrive and be accepted. Every other
 * case, such as a wrong PSN or a broken route, is left to packets, so that it fails as it
 * would on a wire. PSNs advance as if packets had gone, so a QP can change between
 * packets and direct copies in the middle of a message.
 */
#include <linux/module.h>

#include "transport/internal.h"

bool softhca_direct __read_mostly = true;
module_param_named(direct, softhca_direct, bool, 0644);
MODULE_PARM_DESC(direct, "Copy straight to a peer QP in this kernel (default: on)");

/* Unlocks the peer that lock_peer() has locked, if there is one. */
void softhca_direct_unlock_peer(struct softhca_qp *qp, struct softhca_send_ctx *ctx)
{
	struct softhca_qp *peer = ctx->peer;

	ctx->peer = NULL;
	if (!peer || peer == qp)
		return;
	__acquire(&peer->lock); /* for sparse, which cannot follow ctx->peer */
	spin_unlock(&peer->lock);
	/* Tell lockdep that this is the outer lock again, in case lock_peer() nested it. */
	lock_set_subclass(&qp->lock.dep_map, 0, _THIS_IP_);
}

/*
 * Locks @peer as well as @qp, until the run ends. To avoid deadlock, two QPs' locks are
 * waited for only in order of address. Returns false if @qp's lock had to be dropped for
 * that: @qp may then have changed, and the caller must start again.
 */
static bool lock_peer(struct softhca_qp *qp, struct softhca_qp *peer, struct softhca_send_ctx *ctx)
{
	bool kept = true;

	if (ctx->peer == peer)
		return true;
	softhca_direct_unlock_peer(qp, ctx);
	ctx->peer = peer;
	if (peer == qp)
		return true;

	if (peer > qp) {
		spin_lock_nested(&peer->lock, SINGLE_DEPTH_NESTING);
	} else if (!spin_trylock(&peer->lock)) {
		spin_unlock(&qp->lock);
		spin_lock(&peer->lock);
		spin_lock_nested(&qp->lock, SINGLE_DEPTH_NESTING);
		kept = false;
	}
	__release(&peer->lock); /* only for sparse: the lock stays held */
	return kept;
}

/* Counts the packets that a copy stood in for, from @path to port @to. */
static inline void account(struct softhca_path *path, struct softhca_port *to, u32 packets,
			   u32 bytes)
{
	const struct softhca_link_ops *link = to->dev->link;

	softhca_count_add(path->port, SOFTHCA_TX_PACKETS, packets);
	softhca_count_add(path->port, SOFTHCA_TX_BYTES, bytes);
	softhca_count_add(to, SOFTHCA_RX_PACKETS, packets);
	softhca_count_add(to, SOFTHCA_RX_BYTES, bytes);
	if (link->account)
		link->account(path, packets, bytes);
}

static void account_request(struct softhca_qp *qp, struct softhca_port *to,
			    const struct softhca_packet *pkt)
{
	bool read = pkt->flags & SOFTHCA_OP_READ;
	u32 packets = softhca_packet_count(pkt);

	account(&qp->path, to, packets,
		softhca_header_len(pkt->service, pkt->flags) + ALIGN(pkt->length, 4) +
		(packets - 1) * softhca_header_len(pkt->service, 0));
	softhca_count(qp->path.port, SOFTHCA_DIRECT_COPIES);
	softhca_count_add(qp->path.port, SOFTHCA_DIRECT_BYTES,
			  read ? pkt->remote.length : pkt->length);
}

/*
 * Counts the response that @peer would have sent. Besides its BTH, an ACK has an AETH, an
 * atomic response also has the original value, and a read response has the data and an AETH
 * in its first and last packets.
 */
static void account_response(struct softhca_qp *qp, struct softhca_qp *peer,
			     const struct softhca_packet *pkt, u8 syndrome)
{
	u32 packets = 1, extra = sizeof(__be32);

	if (syndrome == SOFTHCA_ACK && pkt->flags & SOFTHCA_OP_READ) {
		packets = pkt->packets;
		extra = min(packets, 2U) * sizeof(__be32) + ALIGN(pkt->remote.length, 4);
	} else if (syndrome == SOFTHCA_ACK && pkt->flags & SOFTHCA_OP_ATOMIC) {
		extra += sizeof(__be64);
	}
	account(&peer->path, qp->path.port, packets,
		packets * sizeof(struct softhca_bth) + extra);
}

/*
 * Would @peer accept @qp's next packet, arriving at @port with @addrs? On a reliable QP,
 * would the response also get back? Overwrites @addrs.
 */
static bool peer_accepts_direct(struct softhca_qp *qp, struct softhca_qp *peer,
				struct softhca_port *port, struct softhca_rx_addrs *addrs)
{
	const struct softhca_responder *resp = &peer->resp;
	u16 pkey;

	if (!softhca_qp_can_receive(peer) || peer->service != qp->service ||
	    !softhca_qp_has_responder(peer) || peer->attr.mtu_shift != qp->attr.mtu_shift ||
	    (resp->psn ^ qp->req.next_psn) & SOFTHCA_PSN_MASK ||
	    resp->res_head != resp->res_tail)
		return false;
	/* Arming and migrating are done by the MigReq bit of real packets. */
	if (peer->attr.mig_state != qp->attr.mig_state || qp->attr.mig_state == IB_MIG_REARM)
		return false;
	pkey = softhca_qp_pkey(peer);
	if (!softhca_pkeys_match(pkey, softhca_qp_pkey(qp)) ||
	    !softhca_path_matches(&peer->path, port, addrs))
		return false;
	if (!softhca_qp_is_reliable(qp))
		return true;

	if (peer->attr.dest_qpn != qp->qpn)
		return false;
	if (port->dev->link->route(&peer->path, pkey, softhca_qp_mtu(qp), addrs) != qp->path.port)
		return false;
	return softhca_path_matches(&qp->path, qp->path.port, addrs);
}

/* Copies the result of a read or an atomic operation into the requester's buffer. */
static int copy_rd_atomic_result(struct softhca_qp *qp, struct softhca_qp *peer,
				 struct softhca_packet *pkt)
{
	struct softhca_buffer source = { .data = &pkt->original };
	enum softhca_copy_result result = SOFTHCA_BAD_SOURCE;
	struct softhca_resp_objs objs;

	if (softhca_find_resp_objs(peer, pkt->srqn, &objs)) {
		if (pkt->flags & SOFTHCA_OP_READ)
			source = softhca_remote_buffer(peer, &objs, &pkt->remote,
						       IB_ACCESS_REMOTE_READ);
		result = softhca_copy(&pkt->payload, &source, pkt->remote.length);
	}
	if (result == SOFTHCA_COPIED)
		return IB_WC_SUCCESS;
	/*
	 * An on-demand page has gone since it was checked. The request must not be executed
	 * twice, so the peer saves the result, and the requester asks for it with a packet.
	 */
	if (qp->req_fault.pending || peer->resp_fault.pending) {
		softhca_save_response(peer, pkt);
		return SOFTHCA_USE_PACKETS;
	}
	if (result == SOFTHCA_BAD_TARGET)
		return IB_WC_LOC_PROT_ERR;
	softhca_explain_access(peer, pkt);
	softhca_qp_fail(peer, IB_EVENT_QP_ACCESS_ERR);
	return IB_WC_REM_ACCESS_ERR;
}

/* Copies the next part of @wqe, the oldest request of a connected QP. */
int softhca_direct_send(struct softhca_qp *qp, const struct softhca_wqe *wqe,
			struct softhca_send_ctx *ctx)
{
	const struct softhca_link_ops *link = qp->path.port->dev->link;
	struct softhca_rx_addrs addrs __uninitialized;
	struct softhca_packet pkt __uninitialized;
	struct softhca_port *port;
	struct softhca_qp *peer;
	u8 syndrome;
	int status;

	port = link->route(&qp->path, softhca_qp_pkey(qp), softhca_qp_mtu(qp), &addrs);
	peer = port ? softhca_lookup(&qp->peer, &port->dev->qps, qp->attr.dest_qpn) : NULL;
	if (!peer)
		return SOFTHCA_USE_PACKETS;
	if (!lock_peer(qp, peer, ctx))
		return SOFTHCA_AGAIN;
	if (!peer_accepts_direct(qp, peer, port, &addrs))
		return SOFTHCA_USE_PACKETS;

	status = softhca_request_init(&pkt, qp, wqe, SOFTHCA_BUDGET >> qp->attr.mtu_shift);
	if (status)
		return status;
	/* With a bad local key no packet would leave, so the peer must not see the request. */
	if (!softhca_buffer_accessible(&pkt.payload, pkt.length))
		return IB_WC_LOC_PROT_ERR;
	syndrome = softhca_execute_request(peer, &pkt);
	if (syndrome == SOFTHCA_DIRECT_BAD_SOURCE)
		return IB_WC_LOC_PROT_ERR;

	account_request(qp, port, &pkt);
	ctx->budget -= pkt.flags & SOFTHCA_OP_READ ? pkt.remote.length : pkt.length;
	if (softhca_qp_is_reliable(qp)) {
		account_response(qp, peer, &pkt, syndrome);
		if (syndrome != SOFTHCA_ACK)
			return softhca_handle_nak(qp, syndrome);
		qp->req.rnr_retries = 0;
	} else if (syndrome != SOFTHCA_ACK && pkt.flags & SOFTHCA_OP_LAST) {
		/* UC drops the message. Move the peer's PSN on, or direct copies would stop. */
		peer->resp.psn += pkt.packets;
	}

	if (pkt.flags & (SOFTHCA_OP_READ | SOFTHCA_OP_ATOMIC)) {
		status = copy_rd_atomic_result(qp, peer, &pkt);
		if (status)
			return status;
	}
	softhca_request_sent(qp, wqe, pkt.packets, true);
	return IB_WC_SUCCESS;
}

/* Copies a datagram to a QP in this kernel, or returns SOFTHCA_USE_PACKETS. */
int softhca_direct_datagram(struct softhca_qp *qp, const struct softhca_packet *pkt,
			    struct softhca_send_ctx *ctx)
{
	const struct softhca_link_ops *link = qp->path.port->dev->link;
	struct softhca_rx_addrs addrs __uninitialized;
	struct softhca_port *port;
	struct softhca_qp *peer;

	port = link->datagram_route(&qp->path, pkt->pkey, pkt->length, &addrs);
	peer = port ? softhca_lookup(&qp->peer, &port->dev->qps, pkt->dest_qpn) : NULL;
	/* A datagram has no PSN that would keep it behind earlier ones that went as packets. */
	if (!peer || !softhca_backlog_idle(port))
		return SOFTHCA_USE_PACKETS;
	if (!lock_peer(qp, peer, ctx))
		return SOFTHCA_AGAIN;
	if (!softhca_buffer_accessible(&pkt->payload, pkt->length))
		return IB_WC_LOC_PROT_ERR;

	softhca_rx_addrs_set_length(&addrs, softhca_header_len(pkt->service, pkt->flags) +
					    ALIGN(pkt->length, 4));
	if (!softhca_datagram_receive(peer, port, pkt, &addrs))
		return IB_WC_LOC_PROT_ERR;
	account_request(qp, port, pkt);
	return IB_WC_SUCCESS;
}
