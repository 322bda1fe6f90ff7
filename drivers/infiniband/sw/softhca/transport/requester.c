// SPDX-License-Identifier: GPL-2.0-only
/*
 * The half of the requester that sends (IBA 9.7.3). It works through the send queue, and
 * hands each work queue entry (WQE) to the direct copy, to the datagram service or,
 * packet by packet, to the link. It also writes the send completions. completer.c handles
 * the responses.
 */
#include "transport/internal.h"

/*
 * Removes the oldest request from the ring, and adds @wc to the CQ if @signal. The slot
 * is free before the completion can be seen.
 */
static void complete_head(struct softhca_qp *qp, struct ib_wc *wc, bool signal)
{
	softhca_queue_consume(&qp->sq, 1);
	if (!signal)
		return;
	wc->qp = qp->ibqp;
	wc->port_num = qp->path.port->num;
	if (!softhca_cq_push(qp->ibqp->send_cq, wc, false)) {
		softhca_explain_overflow(qp, qp->ibqp->send_cq);
		softhca_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
}

/* Completes the oldest request, @wqe, with success. */
void softhca_complete_send(struct softhca_qp *qp, const struct softhca_wqe *wqe)
{
	struct ib_wc wc = {
		.wr_id = wqe->wr.wr_id,
		.opcode = wqe->info->completion,
		.byte_len = wqe->length,
	};

	qp->req.head_psn += wqe->packets;
	complete_head(qp, &wc, qp->signal_all || wqe->wr.send_flags & IB_SEND_SIGNALED);
}

static void fail_head(struct softhca_qp *qp, enum ib_wc_status status)
{
	struct rxe_send_wqe *slot = softhca_queue_slot(&qp->sq, qp->sq.head);
	struct ib_wc wc = {
		.wr_id = slot->wr.wr_id,
		.status = status,
		.vendor_err = qp->vendor_err,
	};

	complete_head(qp, &wc, true);
}

/*
 * Forgets the progress of every request that was begun. The PSNs that were used stay used,
 * so a UC or UD QP can go on sending after SQE.
 */
static void reset_sq_progress(struct softhca_qp *qp)
{
	struct softhca_requester *req = &qp->req;

	req->first_unsent_wqe = qp->sq.head;
	req->head_psn = req->first_unsent_psn;
	req->unacked_psn = req->first_unsent_psn;
	softhca_rewind_sq(qp);
}

/* Completes the oldest request with an error. The rest will be flushed (IBA 9.9.2). */
void softhca_fail_send(struct softhca_qp *qp, enum ib_wc_status status)
{
	if (qp->state != IB_QPS_ERR) {
		softhca_explain_send(qp, status);
		softhca_qp_set_state(qp, softhca_qp_is_reliable(qp) ? IB_QPS_ERR : IB_QPS_SQE);
	}
	fail_head(qp, status);
	reset_sq_progress(qp);
}

/**
 * softhca_flush_sends() - Complete every request of the send queue with IB_WC_WR_FLUSH_ERR
 * @qp: the QP
 *
 * Context: The QP's lock is held.
 */
void softhca_flush_sends(struct softhca_qp *qp)
{
	if (!qp->sq.buf)
		return;
	for (u32 n = softhca_queue_count(&qp->sq); n; n--)
		fail_head(qp, IB_WC_WR_FLUSH_ERR);
	reset_sq_progress(qp);
}

/**
 * softhca_discard_sends() - Empty the send queue, with no completions
 * @qp: the QP
 *
 * Context: The QP's lock is held.
 */
void softhca_discard_sends(struct softhca_qp *qp)
{
	if (qp->sq.buf)
		softhca_queue_consume(&qp->sq, softhca_queue_count(&qp->sq));
	reset_sq_progress(qp);
}

/*
 * Fills in @pkt for the next part of @wqe, of up to @max_packets. A read is split at
 * fixed multiples of SOFTHCA_MAX_READ_PACKETS, so that a repeated request lies within the
 * original one (IBA 9.7.5.1.4). Returns an enum ib_wc_status.
 */
int softhca_request_init(struct softhca_packet *pkt, const struct softhca_qp *qp,
			 const struct softhca_wqe *wqe, u32 max_packets)
{
	const struct rxe_send_wr *wr = &wqe->wr;
	u32 index = qp->req.next_psn - qp->req.wqe_psn;
	u32 offset = index << qp->attr.mtu_shift;
	u16 kind = wqe->info->flags;
	u32 packets, length;
	bool last;

	if (index >= wqe->packets)
		return IB_WC_LOC_QP_OP_ERR;
	/*
	 * Check all SGEs before the first packet goes. With one SGE, softhca_copy() checks
	 * the whole range anyway.
	 */
	if (!index && wqe->buffer.num_sge > 1 &&
	    !softhca_buffer_keys_valid(&wqe->buffer, wqe->length))
		return IB_WC_LOC_PROT_ERR;

	if (kind & SOFTHCA_OP_READ)
		max_packets = SOFTHCA_MAX_READ_PACKETS - index % SOFTHCA_MAX_READ_PACKETS;
	packets = min(wqe->packets - index, max_packets);
	last = index + packets == wqe->packets;
	length = last ? wqe->length - offset : packets << qp->attr.mtu_shift;

	softhca_packet_init(pkt, qp, wqe->info->operations[SOFTHCA_FIRST_LAST(!index, last)],
			    qp->req.next_psn);
	pkt->packets = packets;
	if (qp->service == SOFTHCA_OPCODE_XRC)
		pkt->srqn = SOFTHCA_WR_SRQN(wr) & SOFTHCA_QPN_MASK;
	pkt->payload = wqe->buffer;
	pkt->payload.offset = offset;
	/* A read or an atomic operation goes only if its result can be stored. */
	if (pkt->payload.access & IB_ACCESS_LOCAL_WRITE &&
	    !softhca_buffer_accessible(&pkt->payload, length))
		return IB_WC_LOC_PROT_ERR;
	if (pkt->flags & SOFTHCA_OP_PAYLOAD)
		pkt->length = length;
	if (last && pkt->flags & (SOFTHCA_OP_SEND | SOFTHCA_OP_IMMEDIATE))
		pkt->solicited = wr->send_flags & IB_SEND_SOLICITED;
	pkt->imm_or_rkey = pkt->flags & SOFTHCA_OP_IMMEDIATE ? be32_to_cpu(wr->ex.imm_data) :
							       wr->ex.invalidate_rkey;

	if (kind & SOFTHCA_OP_ATOMIC) {
		bool swap = pkt->operation == IB_OPCODE_COMPARE_SWAP;

		pkt->remote = (struct rxe_sge) { wr->wr.atomic.remote_addr, length,
						 wr->wr.atomic.rkey };
		pkt->swap_add = swap ? wr->wr.atomic.swap : wr->wr.atomic.compare_add;
		pkt->compare = swap ? wr->wr.atomic.compare_add : 0;
	} else if (kind & SOFTHCA_OP_FLUSH) {
		const struct softhca_flush_wr *flush = (const void *)&wr->wr;

		pkt->remote = (struct rxe_sge) { flush->remote_addr, flush->length, flush->rkey };
		pkt->placement = flush->placement & SOFTHCA_FETH_PLACEMENT;
		pkt->selectivity = flush->selectivity & FIELD_MAX(SOFTHCA_FETH_SELECTIVITY);
	} else if (pkt->flags & SOFTHCA_OP_RETH) {
		pkt->remote = (struct rxe_sge) { wr->wr.rdma.remote_addr + offset,
						 kind & SOFTHCA_OP_READ ? length : wqe->length,
						 wr->wr.rdma.rkey };
	}
	return IB_WC_SUCCESS;
}

/*
 * Advances the send queue by @packets of @wqe. @needs_no_ack says that these packets
 * and all before them need no response, so that a finished request completes at once.
 */
void softhca_request_sent(struct softhca_qp *qp, const struct softhca_wqe *wqe,
			  u32 packets, bool needs_no_ack)
{
	struct softhca_requester *req = &qp->req;

	if (req->next_wqe == req->first_unsent_wqe)
		req->first_unsent_wqe++;
	req->next_psn += packets;
	if (softhca_seq_before(req->first_unsent_psn, req->next_psn))
		req->first_unsent_psn = req->next_psn;
	if (needs_no_ack)
		req->unacked_psn = req->next_psn;

	if (req->next_psn - req->wqe_psn != wqe->packets)
		return;
	req->next_wqe++;
	req->wqe_psn = req->next_psn;
	if (needs_no_ack)
		softhca_complete_send(qp, wqe);
}

/* Executes a request that sends nothing: a local invalidation, a fast registration or a bind. */
static int execute_local_wqe(struct softhca_qp *qp, const struct softhca_wqe *wqe)
{
	bool oldest = qp->req.next_wqe == qp->sq.head;
	struct ib_pd *pd = qp->ibqp->pd;
	bool ok;

	if (qp->req.next_wqe != qp->req.first_unsent_wqe) {
		ok = true; /* Already executed; this is a retransmission. */
	} else if (wqe->wr.opcode == IB_WR_LOCAL_INV) {
		/* Wait for the earlier requests: retransmitting one may need the key. */
		if (!oldest)
			return SOFTHCA_WAIT;
		ok = softhca_key_invalidate(pd, wqe->wr.ex.invalidate_rkey, qp->qpn, false);
	} else if (wqe->wr.opcode == IB_WR_REG_MR) {
		ok = softhca_mr_fast_register(pd, &wqe->wr);
	} else {
		ok = softhca_mw_bind(pd, qp->qpn, &wqe->wr);
	}
	/* This status stands for the specification's "memory management operation error". */
	if (!ok)
		return IB_WC_MW_BIND_ERR;
	softhca_request_sent(qp, wqe, 0, oldest);
	return IB_WC_SUCCESS;
}

/*
 * Should @pkt have the AckReq bit? The last packet of a message has it, since it might be
 * the last one sent (IBA 9.7.5.1.6). So do the packet that fills the window, and every
 * SOFTHCA_ACK_INTERVAL-th, or the end of its burst. That is cheap, since the responder sends
 * one ACK for all the packets that arrive together.
 */
static bool needs_ack_request(const struct softhca_requester *req, const struct softhca_packet *pkt)
{
	u32 end = pkt->psn + pkt->packets;

	return pkt->flags & SOFTHCA_OP_LAST || end - req->unacked_psn >= req->window ||
	       end % SOFTHCA_ACK_INTERVAL < pkt->packets;
}

/* How many packets of @wqe are to go next, as one burst */
static u32 packets_to_send(struct softhca_qp *qp, const struct softhca_wqe *wqe, u32 in_flight)
{
	const struct softhca_requester *req = &qp->req;
	u32 index = req->next_psn - req->wqe_psn;

	if (!index || index >= wqe->packets || in_flight >= req->window ||
	    wqe->info->flags & SOFTHCA_OP_RD_ATOMIC)
		return 1;
	return min(softhca_burst_packets(qp, wqe->packets - index,
					 wqe->info->operations[SOFTHCA_FIRST_LAST(0, 1)]),
		   req->window - in_flight);
}

/* Sends the next packets of @wqe, if the window and max_rd_atomic allow. */
static int send_packet(struct softhca_qp *qp, const struct softhca_wqe *wqe,
		       struct softhca_send_ctx *ctx)
{
	struct softhca_requester *req = &qp->req;
	u32 in_flight = req->next_psn - req->unacked_psn;
	bool awaiting = softhca_awaits_response(req);
	bool reliable = softhca_qp_is_reliable(qp);
	struct softhca_packet pkt __uninitialized;
	int status;

	/* Wait at a full window only if an ACK is due. Otherwise nothing would open it. */
	if ((awaiting && in_flight >= req->window) ||
	    (wqe->info->flags & SOFTHCA_OP_RD_ATOMIC &&
	     req->rd_atomic_pending >= (qp->attr.max_rd_atomic ?: 1)))
		return SOFTHCA_WAIT;
	status = softhca_request_init(&pkt, qp, wqe, packets_to_send(qp, wqe, in_flight));
	if (status)
		return status;
	if (awaiting && in_flight + pkt.packets > req->window)
		return SOFTHCA_WAIT;

	pkt.ack_request = reliable && needs_ack_request(req, &pkt);
	status = softhca_transmit(qp, &pkt, false);
	if (status)
		return status;
	if (pkt.psn != req->first_unsent_psn)
		softhca_count_add(qp->path.port, SOFTHCA_RETRANSMISSIONS,
				  min(softhca_packet_count(&pkt), req->first_unsent_psn - pkt.psn));
	if (pkt.flags & SOFTHCA_OP_RD_ATOMIC)
		req->rd_atomic_pending++;
	if (pkt.ack_request) {
		req->ack_req_psn = pkt.psn + pkt.packets;
		if (!awaiting)
			softhca_start_ack_timer(qp);
	}
	ctx->budget -= pkt.length + (softhca_packet_count(&pkt) - 1) * SOFTHCA_STEP_COST;
	softhca_request_sent(qp, wqe, pkt.packets, !reliable);
	return IB_WC_SUCCESS;
}

/* Takes one step of the request at req.next_wqe: a packet, a direct copy or a local operation. */
static int process_wqe(struct softhca_qp *qp, struct softhca_send_ctx *ctx)
{
	struct softhca_requester *req = &qp->req;
	struct softhca_wqe wqe __uninitialized;
	int status;

	status = softhca_wqe_read(qp, req->next_wqe, &wqe);
	if (status)
		return status;
	/* A fence waits for earlier reads and atomic operations (IBA 9.5). */
	if (wqe.wr.send_flags & IB_SEND_FENCE && req->rd_atomic_pending &&
	    req->next_psn == req->wqe_psn)
		return SOFTHCA_WAIT;
	if (softhca_wr_is_local(wqe.info))
		return execute_local_wqe(qp, &wqe);
	if (qp->service == IB_OPCODE_UD)
		return softhca_datagram_send(qp, &wqe, ctx);

	/* A direct copy must not overtake packets, so none may be unacknowledged. */
	if (READ_ONCE(softhca_direct) && req->unacked_psn == req->first_unsent_psn) {
		status = softhca_direct_send(qp, &wqe, ctx);
		if (status != SOFTHCA_USE_PACKETS)
			return status;
	}
	return send_packet(qp, &wqe, ctx);
}

/*
 * Does the requester have a request that it may work on now? This does not check the
 * window, fences or max_rd_atomic. In SQD, only requests that have been begun count.
 */
bool softhca_has_requests(const struct softhca_qp *qp)
{
	const struct softhca_requester *req = &qp->req;

	if (!softhca_qp_can_send(qp) || req->rnr_wait || qp->req_fault.pending ||
	    qp->txq_state == SOFTHCA_TXQ_WAITING)
		return false;
	if (req->next_wqe != req->first_unsent_wqe)
		return true;
	return qp->state == IB_QPS_RTS &&
	       req->next_wqe - qp->sq.head < softhca_queue_count(&qp->sq);
}

/*
 * Works through the send queue for one budget. Returns true if work is left. May drop the
 * QP's lock and take it again.
 */
bool softhca_run_requester(struct softhca_qp *qp)
{
	struct softhca_send_ctx ctx = { .budget = SOFTHCA_BUDGET };
	struct softhca_requester *req = &qp->req;
	int status = IB_WC_SUCCESS;

	lockdep_assert_held(&qp->lock);
	while (!status && ctx.budget > 0 && softhca_has_requests(qp)) {
		status = process_wqe(qp, &ctx);
		if (status == SOFTHCA_AGAIN)
			status = IB_WC_SUCCESS;
		ctx.budget -= SOFTHCA_STEP_COST;
	}
	softhca_direct_unlock_peer(qp, &ctx);

	/*
	 * Completions keep their order, so only the oldest request can fail now. A later
	 * one meets its error again when it is the oldest. A request that waits for a
	 * page has not failed.
	 */
	if (softhca_is_wc_error(status) && req->next_wqe == qp->sq.head && !qp->req_fault.pending)
		softhca_fail_send(qp, status);

	if (req->notify_drained && qp->state == IB_QPS_SQD &&
	    req->first_unsent_wqe == qp->sq.head) {
		req->notify_drained = false;
		softhca_qp_queue_event(qp, IB_EVENT_SQ_DRAINED);
	}
	return !status && ctx.budget <= 0 && softhca_has_requests(qp);
}
