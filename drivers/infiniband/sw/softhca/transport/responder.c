// SPDX-License-Identifier: GPL-2.0-only
/*
 * The half of the responder that executes requests: sends, RDMA writes, RDMA reads,
 * atomic operations and flushes (IBA 9.7.4). The caller has checked that the request has the
 * expected PSN. The result is the syndrome of an ACK or a NAK.
 *
 * A direct copy presents several packets as one, so packets and direct copies share every
 * check and every outcome.
 */
#include "transport/internal.h"

/*
 * Finds the PD, SRQ and CQ that serve a request. On XRC they are those of SRQ @srqn, and
 * the result is false if the QP's XRC domain has no such SRQ (IBA 9.6.1.3).
 */
bool softhca_find_resp_objs(const struct softhca_qp *qp, u32 srqn, struct softhca_resp_objs *objs)
{
	const struct ib_qp *ibqp = qp->ibqp;
	struct softhca_srq *srq;

	if (qp->type != IB_QPT_XRC_TGT) {
		*objs = (struct softhca_resp_objs) { ibqp->pd, ibqp->srq, ibqp->recv_cq };
		return true;
	}
	srq = xa_load(&qp->path.port->dev->srqs, srqn);
	if (!srq || srq->ibsrq.ext.xrc.xrcd != ibqp->xrcd)
		return false;
	*objs = (struct softhca_resp_objs) { srq->ibsrq.pd, &srq->ibsrq, srq->ibsrq.ext.cq };
	return true;
}

/*
 * Takes the next receive WQE into qp->recv, unless that holds one already, from earlier
 * in the message or from a message that was dropped. Returns false if none is posted.
 */
bool softhca_recv_get(struct softhca_qp *qp, const struct softhca_resp_objs *objs)
{
	if (qp->resp.has_recv)
		return true;
	if (objs->srq)
		qp->resp.has_recv = softhca_srq_get_wqe(to_softhca_srq(objs->srq), qp->recv);
	else
		qp->resp.has_recv = softhca_rq_get_wqe(&qp->rq, qp->recv);
	return qp->resp.has_recv;
}

/* Describes the memory of the receive WQE in qp->recv, from @offset on. */
struct softhca_buffer softhca_recv_buffer(struct softhca_qp *qp,
					  const struct softhca_resp_objs *objs, u32 offset)
{
	return (struct softhca_buffer) {
		.sge = qp->recv->sge,
		.num_sge = qp->recv->num_sge,
		.offset = offset,
		.pd = objs->srq ? objs->srq->pd : objs->pd,
		.fault = &qp->resp_fault,
		.last_key = &qp->resp_key,
		.access = IB_ACCESS_LOCAL_WRITE,
	};
}

/*
 * Completes qp->recv with @wc. On success, adds the immediate data or the invalidated key
 * of @pkt, the message's last packet. @pkt is NULL for a flush. Returns false if the QP
 * is in the error state afterwards, because of @wc or a full CQ.
 */
bool softhca_recv_complete(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
			   struct ib_wc *wc, const struct softhca_packet *pkt)
{
	qp->resp.has_recv = false;
	wc->wr_id = qp->recv->wr_id;
	wc->qp = qp->ibqp;
	wc->port_num = qp->path.port->num;
	wc->opcode = IB_WC_RECV;

	if (wc->status) {
		if (qp->state != IB_QPS_ERR)
			softhca_explain_recv(qp, objs, wc->status, pkt);
		wc->vendor_err = qp->vendor_err;
		softhca_qp_set_state(qp, IB_QPS_ERR);
	} else if (pkt->flags & SOFTHCA_OP_IMMEDIATE) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = cpu_to_be32(pkt->imm_or_rkey);
		if (pkt->flags & SOFTHCA_OP_WRITE)
			wc->opcode = IB_WC_RECV_RDMA_WITH_IMM;
	} else if (pkt->flags & SOFTHCA_OP_INVALIDATE) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = pkt->imm_or_rkey;
	}
	if (!softhca_cq_push(objs->cq, wc, !wc->status && pkt->solicited)) {
		softhca_explain_overflow(qp, objs->cq);
		softhca_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
	return qp->state != IB_QPS_ERR;
}

static void fail_recv(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
		      enum ib_wc_status status, const struct softhca_packet *pkt)
{
	struct ib_wc wc = { .status = status };

	softhca_recv_complete(qp, objs, &wc, pkt);
}

/* Flushes qp->recv and the QP's own receive queue. Requests that are still in an SRQ stay. */
void softhca_flush_recvs(struct softhca_qp *qp)
{
	struct softhca_resp_objs objs;

	if (!softhca_find_resp_objs(qp, qp->resp.srqn, &objs))
		return;
	if (qp->resp.has_recv)
		fail_recv(qp, &objs, IB_WC_WR_FLUSH_ERR, NULL);
	if (!qp->rq.queue.buf)
		return;
	for (u32 n = softhca_queue_count(&qp->rq.queue); n && softhca_recv_get(qp, &objs); n--)
		fail_recv(qp, &objs, IB_WC_WR_FLUSH_ERR, NULL);
}

/* Describes the local memory that the peer names in a RETH or an AtomicETH. */
struct softhca_buffer softhca_remote_buffer(struct softhca_qp *qp,
					    const struct softhca_resp_objs *objs,
					    const struct rxe_sge *remote, u32 access)
{
	return (struct softhca_buffer) {
		.sge = remote,
		.num_sge = 1,
		.pd = objs->pd,
		.fault = &qp->resp_fault,
		.last_key = &qp->resp_key,
		.access = access,
		.qpn = qp->qpn,
	};
}

/* The answer to a request that the responder is not ready for (IBA 9.7.5.2.8) */
static u8 rnr_nak(const struct softhca_qp *qp)
{
	return SOFTHCA_KIND_RNR | qp->attr.min_rnr_timer;
}

static u8 invalid_request_nak(struct softhca_qp *qp, enum softhca_vendor_err why)
{
	qp->resp.invalid_reason = why;
	return SOFTHCA_NAK_INVALID;
}

/*
 * The answer to a request whose R_Key refuses (IBA 9.7.5.2.4). If only an on-demand page is
 * absent, an RNR NAK makes the peer try again.
 */
static u8 access_nak(const struct softhca_qp *qp)
{
	return qp->resp_fault.pending ? rnr_nak(qp) : SOFTHCA_NAK_ACCESS;
}

static u8 finish_message(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
			 const struct softhca_packet *pkt)
{
	struct ib_wc wc = {
		.byte_len = qp->resp.offset + pkt->length,
		.src_qp = qp->attr.dest_qpn,
		.slid = qp->path.dlid,
		.sl = qp->path.sl,
		.pkey_index = qp->attr.pkey_index,
	};

	return softhca_recv_complete(qp, objs, &wc, pkt) ? SOFTHCA_ACK : SOFTHCA_NAK_OPERATION;
}

static u8 execute_send(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
		       const struct softhca_packet *pkt)
{
	u64 end = (u64)qp->resp.offset + pkt->length;
	struct softhca_buffer buffer __uninitialized;

	if (!softhca_recv_get(qp, objs))
		return rnr_nak(qp);
	if (qp->recv->malformed) {
		fail_recv(qp, objs, IB_WC_LOC_QP_OP_ERR, pkt);
		return SOFTHCA_NAK_OPERATION;
	}
	if (end > qp->recv->length || end > SOFTHCA_MAX_MSG_SIZE) {
		fail_recv(qp, objs, IB_WC_LOC_LEN_ERR, pkt);
		return SOFTHCA_NAK_INVALID;
	}

	buffer = softhca_recv_buffer(qp, objs, qp->resp.offset);
	switch (softhca_copy(&buffer, &pkt->payload, pkt->length)) {
	case SOFTHCA_BAD_SOURCE:
		return SOFTHCA_DIRECT_BAD_SOURCE;
	case SOFTHCA_BAD_TARGET:
		if (qp->resp_fault.pending)
			return rnr_nak(qp);
		fail_recv(qp, objs, IB_WC_LOC_PROT_ERR, pkt);
		return SOFTHCA_NAK_OPERATION;
	case SOFTHCA_COPIED:
		break;
	}

	if (pkt->flags & SOFTHCA_OP_INVALIDATE &&
	    !softhca_key_invalidate(objs->pd, pkt->imm_or_rkey, qp->qpn, true))
		return SOFTHCA_NAK_ACCESS;
	return pkt->flags & SOFTHCA_OP_LAST ? finish_message(qp, objs, pkt) : SOFTHCA_ACK;
}

/* The key is checked against the whole of the RETH for each packet (IBA 9.7.4.1.5). */
static u8 execute_write(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
			const struct softhca_packet *pkt)
{
	struct softhca_responder *resp = &qp->resp;
	u64 end = (u64)resp->offset + pkt->length;
	struct softhca_buffer buffer __uninitialized;

	if (pkt->flags & SOFTHCA_OP_FIRST)
		resp->remote = pkt->remote;
	if (pkt->flags & SOFTHCA_OP_LAST && end != resp->remote.length)
		return invalid_request_nak(qp, SOFTHCA_ERR_LENGTH);
	if (!(pkt->flags & SOFTHCA_OP_LAST) && end >= resp->remote.length)
		return invalid_request_nak(qp, SOFTHCA_ERR_LENGTH);
	if (pkt->flags & SOFTHCA_OP_IMMEDIATE && !softhca_recv_get(qp, objs))
		return rnr_nak(qp);

	buffer = softhca_remote_buffer(qp, objs, &resp->remote, IB_ACCESS_REMOTE_WRITE);
	buffer.offset = resp->offset;
	switch (softhca_copy(&buffer, &pkt->payload, pkt->length)) {
	case SOFTHCA_BAD_SOURCE:
		return SOFTHCA_DIRECT_BAD_SOURCE;
	case SOFTHCA_BAD_TARGET:
		return access_nak(qp);
	case SOFTHCA_COPIED:
		break;
	}
	return pkt->flags & SOFTHCA_OP_IMMEDIATE ? finish_message(qp, objs, pkt) : SOFTHCA_ACK;
}

/*
 * Only checks the key, for the whole read, and that the first pages are present. The data
 * is read when the response is sent.
 */
static u8 execute_read(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
		       const struct softhca_packet *pkt)
{
	struct softhca_buffer buffer __uninitialized;

	buffer = softhca_remote_buffer(qp, objs, &pkt->remote, IB_ACCESS_REMOTE_READ);
	if (!softhca_buffer_accessible(&buffer, min(pkt->remote.length, SOFTHCA_BUDGET)))
		return access_nak(qp);
	return SOFTHCA_ACK;
}

static u8 execute_atomic(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
			 struct softhca_packet *pkt)
{
	struct softhca_buffer buffer __uninitialized;

	buffer = softhca_remote_buffer(qp, objs, &pkt->remote, IB_ACCESS_REMOTE_ATOMIC);
	if (!softhca_atomic(&buffer, pkt->operation, pkt->swap_add, pkt->compare, &pkt->original))
		return access_nak(qp);
	return SOFTHCA_ACK;
}

/*
 * A flush for global visibility (IBA Annex A19). Processors have done the earlier writes, so a
 * barrier is enough, and no page need be present. No key has the right to flush for persistence.
 */
static u8 execute_flush(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
			const struct softhca_packet *pkt)
{
	struct softhca_buffer buffer __uninitialized;

	if (!pkt->placement || pkt->placement & ~(IB_FLUSH_GLOBAL | IB_FLUSH_PERSISTENT) ||
	    pkt->selectivity > IB_FLUSH_MR)
		return invalid_request_nak(qp, SOFTHCA_ERR_OPCODE);

	buffer = softhca_remote_buffer(qp, objs, &pkt->remote, softhca_required_access(pkt));
	if (!softhca_buffer_key_grants(&buffer))
		return SOFTHCA_NAK_ACCESS;
	if (pkt->selectivity == IB_FLUSH_RANGE &&
	    !softhca_buffer_keys_valid(&buffer, pkt->remote.length))
		return SOFTHCA_NAK_ACCESS;
	smp_mb(); /* every processor sees the writes before the peer gets the response */
	return SOFTHCA_ACK;
}

/* Checks the order of First, Middle, Last and Only opcodes (IBA 9.7.4.1.3). */
static bool sequence_ok(const struct softhca_qp *qp, const struct softhca_packet *pkt)
{
	if (pkt->flags & SOFTHCA_OP_FIRST)
		return !qp->resp.current_op;
	return pkt->flags & qp->resp.current_op && pkt->srqn == qp->resp.srqn;
}

/* Checks the lengths (IBA 9.7.4.1.6), and an atomic operation's alignment (IBA 9.4.5). */
static bool lengths_ok(const struct softhca_qp *qp, const struct softhca_packet *pkt)
{
	u64 full = (u64)pkt->packets << qp->attr.mtu_shift;

	if (pkt->remote.length > SOFTHCA_MAX_MSG_SIZE && !(pkt->flags & SOFTHCA_OP_FLUSH))
		return false;
	if (pkt->flags & (SOFTHCA_OP_ATOMIC | SOFTHCA_OP_ATOMIC_WRITE) &&
	    (pkt->remote.length != sizeof(u64) || !IS_ALIGNED(pkt->remote.addr, sizeof(u64))))
		return false;
	if (!(pkt->flags & SOFTHCA_OP_PAYLOAD))
		return !pkt->length;
	if (!(pkt->flags & SOFTHCA_OP_LAST))
		return pkt->length == full;
	return pkt->length <= full && (pkt->length || pkt->flags & SOFTHCA_OP_FIRST);
}

static bool qp_allows(const struct softhca_qp *qp, const struct softhca_packet *pkt)
{
	if (pkt->flags & (SOFTHCA_OP_WRITE | SOFTHCA_OP_RD_ATOMIC))
		return qp->attr.access & softhca_required_access(pkt);
	return pkt->flags & SOFTHCA_OP_SEND;
}

static u8 dispatch(struct softhca_qp *qp, struct softhca_packet *pkt)
{
	struct softhca_responder *resp = &qp->resp;
	struct softhca_resp_objs objs;

	if (!sequence_ok(qp, pkt))
		return invalid_request_nak(qp, SOFTHCA_ERR_OPCODE);
	if (!lengths_ok(qp, pkt))
		return invalid_request_nak(qp, SOFTHCA_ERR_LENGTH);
	if (pkt->flags & SOFTHCA_OP_RD_ATOMIC && !qp->attr.max_dest_rd_atomic)
		return invalid_request_nak(qp, SOFTHCA_ERR_RD_ATOMIC);
	if (!qp_allows(qp, pkt))
		return invalid_request_nak(qp, SOFTHCA_ERR_QP_RIGHT);
	if (!softhca_find_resp_objs(qp, pkt->srqn, &objs))
		return invalid_request_nak(qp, SOFTHCA_ERR_XRC_SRQ);

	if (pkt->flags & SOFTHCA_OP_FIRST) {
		/*
		 * qp->recv may still hold a WQE from a message that got a NAK. That WQE can
		 * serve only a message for the SRQ that it came from.
		 */
		if (resp->has_recv && pkt->srqn != resp->srqn)
			return invalid_request_nak(qp, SOFTHCA_ERR_XRC_SRQ);
		resp->srqn = pkt->srqn;
		resp->offset = 0;
	}
	if (pkt->flags & SOFTHCA_OP_SEND)
		return execute_send(qp, &objs, pkt);
	if (pkt->flags & SOFTHCA_OP_READ)
		return execute_read(qp, &objs, pkt);
	if (pkt->flags & SOFTHCA_OP_ATOMIC)
		return execute_atomic(qp, &objs, pkt);
	if (pkt->flags & SOFTHCA_OP_FLUSH)
		return execute_flush(qp, &objs, pkt);
	/* An atomic write goes this way too: softhca_copy() writes an aligned word in one store. */
	return execute_write(qp, &objs, pkt);
}

/* Applies a refused request's class of error to the QP (IBA 9.9.3). */
static void reject_request(struct softhca_qp *qp, const struct softhca_packet *pkt, u8 syndrome)
{
	bool rnr = (syndrome & SOFTHCA_SYNDROME_KIND) == SOFTHCA_KIND_RNR;

	softhca_count(qp->path.port, rnr ? SOFTHCA_RX_NO_BUFFER : SOFTHCA_RX_REFUSED);
	if (!softhca_qp_is_reliable(qp)) {
		qp->resp.current_op = 0; /* UC drops the message and carries on */
		return;
	}
	/* If a receive has failed, the QP is in the error state and has logged why. */
	if (rnr || qp->state == IB_QPS_ERR)
		return;

	if (syndrome == SOFTHCA_NAK_ACCESS) {
		softhca_explain_access(qp, pkt);
		softhca_qp_fail(qp, IB_EVENT_QP_ACCESS_ERR);
	} else {
		softhca_explain_invalid(qp, pkt, qp->resp.invalid_reason);
		softhca_qp_fail(qp, IB_EVENT_QP_REQ_ERR);
	}
}

/*
 * Executes the request that has the expected PSN. Returns the syndrome to answer
 * with or SOFTHCA_DIRECT_BAD_SOURCE; only SOFTHCA_ACK moves the PSN on.
 */
u8 softhca_execute_request(struct softhca_qp *qp, struct softhca_packet *pkt)
{
	struct softhca_responder *resp = &qp->resp;
	u8 syndrome;

	lockdep_assert_held(&qp->lock);
	/* The first request in RTR raises Communication Established (IBA 11.6.3.1). */
	if (unlikely(!resp->established) && qp->state == IB_QPS_RTR)
		softhca_qp_queue_event(qp, IB_EVENT_COMM_EST);
	resp->established = true;

	syndrome = dispatch(qp, pkt);
	if (syndrome != SOFTHCA_ACK) {
		if (syndrome != SOFTHCA_DIRECT_BAD_SOURCE)
			reject_request(qp, pkt, syndrome);
		return syndrome;
	}

	resp->psn += pkt->packets;
	resp->offset += pkt->length;
	resp->nak_sent = false;
	if (pkt->flags & SOFTHCA_OP_LAST) {
		resp->current_op = 0;
		resp->msn++;
	} else {
		resp->current_op = pkt->flags & (SOFTHCA_OP_SEND | SOFTHCA_OP_WRITE);
	}
	return SOFTHCA_ACK;
}
