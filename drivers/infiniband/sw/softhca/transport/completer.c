// SPDX-License-Identifier: GPL-2.0-only
/*
 * The half of the requester that handles responses (IBA 9.7.6). It completes the send
 * requests that ACKs cover, and stores the data of read and atomic responses. After a NAK
 * or a timeout it rewinds the send queue, and requester.c sends again from the oldest
 * packet that is not acknowledged. After a receiver-not-ready (RNR) NAK it waits first.
 */
#include "transport/internal.h"

/* An RNR retry count of 7 sets no limit (IBA 9.7.5.2.8, C9-132). */
#define RNR_RETRY_FOREVER	7
#define MIN_RNR_WAIT_US		50U

/*
 * Starts the local ACK timeout, which is 4.096 us * 2^timeout. The specification allows up
 * to four times as long (IBA 9.7.6.1.3, C9-140 and C9-141). So the first two retries each
 * double the wait, though not beyond half a second, since a software peer is more often
 * busy than gone.
 */
void softhca_start_ack_timer(struct softhca_qp *qp)
{
	unsigned long base, wait;

	if (!qp->attr.timeout)
		return;
	base = nsecs_to_jiffies(4096ULL << qp->attr.timeout) + 1;
	wait = min(base << min_t(u8, qp->req.retries, 2), max(base, HZ / 2UL));
	qp->req.deadline = jiffies + wait;
	/* Only the deadline moves while ACKs flow; the timer catches up when it fires. */
	timer_reduce(&qp->timer, qp->req.deadline);
}

/* Makes the oldest unacknowledged packet the next to send. */
void softhca_rewind_sq(struct softhca_qp *qp)
{
	struct softhca_requester *req = &qp->req;

	req->next_wqe = qp->sq.head;
	req->wqe_psn = req->head_psn;
	req->next_psn = req->unacked_psn;
	req->ack_req_psn = req->unacked_psn;
	req->rd_atomic_pending = 0;
}

static void halve_window(struct softhca_requester *req)
{
	req->window = max(req->window / 2, SOFTHCA_MIN_WINDOW);
}

/*
 * Halves the window for a congestion notification packet (CNP). Congestion brings many
 * CNPs, so further ones are ignored until the packets that were then in flight are
 * acknowledged.
 */
void softhca_handle_cnp(struct softhca_qp *qp)
{
	struct softhca_requester *req = &qp->req;

	if (!softhca_qp_can_send(qp) || !softhca_qp_is_reliable(qp) ||
	    in_range32(req->cnp_psn - 1, req->unacked_psn,
		       req->first_unsent_psn - req->unacked_psn))
		return;
	req->cnp_psn = req->first_unsent_psn;
	halve_window(req);
}

/*
 * Sends again from the oldest packet. With no retry left, migrates to the alternate path
 * or fails (IBA 9.7.6.1.2 and 9.7.6.1.3).
 */
static void retry(struct softhca_qp *qp)
{
	struct softhca_requester *req = &qp->req;

	if (req->retries < qp->attr.retry_cnt) {
		req->retries++;
		req->recovering = true;
		halve_window(req);
		softhca_rewind_sq(qp);
	} else if (qp->attr.mig_state == IB_MIG_ARMED) {
		/* The retries have run out, but an alternate path is ready. */
		softhca_migrate(qp);
	} else {
		softhca_fail_send(qp, IB_WC_RETRY_EXC_ERR);
	}
}

/*
 * A response shows that a packet was lost. Later responses show the same loss, so only the
 * first causes a retry.
 */
static void retry_after_loss(struct softhca_qp *qp)
{
	if (softhca_qp_can_send(qp) && !qp->req.recovering && !qp->req.rnr_wait)
		retry(qp);
}

/* The retry timer has fired. Retries if a response is really overdue. */
void softhca_handle_ack_timeout(struct softhca_qp *qp)
{
	struct softhca_requester *req = &qp->req;

	if (!softhca_qp_can_send(qp) || !qp->attr.timeout || !softhca_awaits_response(req))
		return;
	if (time_before(jiffies, req->deadline)) {
		timer_reduce(&qp->timer, req->deadline);
		return;
	}
	softhca_count(qp->path.port, SOFTHCA_TIMEOUTS);
	retry(qp);
}

/*
 * Decodes the timer field of an RNR NAK (IBA 9.7.5.2.8). Codes 1, 2, 3 and so on mean 1,
 * 2, 3, 4, 6, 8, 12 ... times 10 us. Code 0 is the longest, as if it were 32.
 */
static u32 rnr_wait_us(u8 code)
{
	if (code == 1)
		return 10;
	if (!code)
		code = 32;
	return 10 * ((code & 1 ? 3 : 2) << (code / 2 - 1));
}

static int handle_rnr_nak(struct softhca_qp *qp, u8 code)
{
	struct softhca_requester *req = &qp->req;
	u32 us;

	if (req->rnr_wait)
		return SOFTHCA_WAIT;
	if (qp->attr.rnr_retry != RNR_RETRY_FOREVER && req->rnr_retries >= qp->attr.rnr_retry)
		return IB_WC_RNR_RETRY_EXC_ERR;

	/*
	 * The code is a minimum (IBA 9.7.5.2.8, C9-130). Wait longer, so that the
	 * receiver gets a CPU to post on.
	 */
	us = max(rnr_wait_us(code), MIN_RNR_WAIT_US << req->rnr_retries);
	/* The cap matters only when retries are unlimited: it bounds the shift above. */
	req->rnr_retries = min(req->rnr_retries + 1, RNR_RETRY_FOREVER - 1);
	req->retries = 0;
	req->rnr_wait = true;
	softhca_rewind_sq(qp);
	softhca_count(qp->path.port, SOFTHCA_RNR_WAITS);
	/* The slack lets one interrupt serve many QPs. */
	hrtimer_start_range_ns(&qp->rnr_timer, ns_to_ktime((u64)us * NSEC_PER_USEC),
			       (u64)us * NSEC_PER_USEC / 4, HRTIMER_MODE_REL_SOFT);
	return SOFTHCA_WAIT;
}

/*
 * Acts on a NAK of the oldest packet (IBA 9.9.2.2). @syndrome is the AETH's byte that says
 * which kind of NAK it is. Returns the request's error, or SOFTHCA_WAIT.
 */
int softhca_handle_nak(struct softhca_qp *qp, u8 syndrome)
{
	if ((syndrome & SOFTHCA_SYNDROME_KIND) == SOFTHCA_KIND_RNR)
		return handle_rnr_nak(qp, syndrome & SOFTHCA_SYNDROME_VALUE);

	switch (syndrome) {
	case SOFTHCA_NAK_SEQUENCE:
		retry_after_loss(qp);
		return SOFTHCA_WAIT;
	case SOFTHCA_NAK_INVALID:
		return IB_WC_REM_INV_REQ_ERR;
	case SOFTHCA_NAK_ACCESS:
		return IB_WC_REM_ACCESS_ERR;
	case SOFTHCA_NAK_OPERATION:
		return IB_WC_REM_OP_ERR;
	default:
		return IB_WC_BAD_RESP_ERR;
	}
}

static void advance_unacked_psn(struct softhca_qp *qp, u32 psn)
{
	struct softhca_requester *req = &qp->req;

	if (!softhca_seq_before(req->unacked_psn, psn))
		return;
	req->unacked_psn = psn;
	req->retries = 0;
	req->rnr_retries = 0;
	req->recovering = false;
	req->window = min(req->window + 1, SOFTHCA_MAX_WINDOW);
}

/*
 * The responder has executed every packet before @psn. Completes the requests that this
 * finishes, but stops at a read or an atomic operation whose response has not come
 * (IBA 9.7.5.1.2).
 */
static void complete_acked(struct softhca_qp *qp, u32 psn)
{
	struct softhca_requester *req = &qp->req;
	struct softhca_wqe wqe __uninitialized;

	while (qp->sq.head != req->first_unsent_wqe && softhca_qp_can_send(qp)) {
		enum ib_wc_status status = softhca_wqe_read(qp, qp->sq.head, &wqe);
		u32 end;

		if (status) {
			softhca_fail_send(qp, status);
			return;
		}
		end = req->head_psn + wqe.packets;
		if (!(wqe.info->flags & SOFTHCA_OP_RD_ATOMIC))
			advance_unacked_psn(qp, softhca_seq_before(psn, end) ? psn : end);
		if (softhca_seq_before(req->unacked_psn, end))
			break;
		softhca_complete_send(qp, &wqe);
	}
	/*
	 * After a retry, a late response can acknowledge packets that have not been sent
	 * again yet. Skip those: the rewind then moves the cursors forward.
	 */
	if (softhca_seq_before(req->next_wqe, qp->sq.head) ||
	    softhca_seq_before(req->next_psn, req->unacked_psn))
		softhca_rewind_sq(qp);
}

/* Stores the read or atomic response to the oldest packet. Returns an enum ib_wc_status. */
static int handle_rd_atomic_response(struct softhca_qp *qp, const struct softhca_packet *pkt)
{
	struct softhca_requester *req = &qp->req;
	u32 index = req->unacked_psn - req->head_psn;
	struct softhca_buffer data = pkt->payload;
	u32 offset = index << qp->attr.mtu_shift;
	bool atomic = pkt->flags & SOFTHCA_OP_ATOMIC_ACK;
	u64 original = pkt->original;
	struct softhca_wqe wqe __uninitialized;
	u32 length = 0;
	int status;

	status = softhca_wqe_read(qp, qp->sq.head, &wqe);
	if (status)
		return status;
	if (!(wqe.info->flags & SOFTHCA_OP_RD_ATOMIC) || index >= wqe.packets ||
	    atomic != !!(wqe.info->flags & SOFTHCA_OP_ATOMIC))
		return IB_WC_BAD_RESP_ERR;
	/*
	 * Only a read's responses have a payload. An atomic operation's result is in a header.
	 * An atomic write or a flush has no result, and gets an empty read response.
	 */
	if (wqe.info->flags & SOFTHCA_OP_READ)
		length = min(wqe.length - offset, softhca_qp_mtu(qp));
	if (pkt->length != length)
		return IB_WC_BAD_RESP_ERR;

	if (atomic) {
		data.data = &original;
		length = sizeof(original);
	}
	wqe.buffer.offset = offset;
	if (softhca_copy(&wqe.buffer, &data, length) != SOFTHCA_COPIED) {
		if (!qp->req_fault.pending)
			return IB_WC_LOC_PROT_ERR;
		/*
		 * An on-demand page has gone since the request was sent. Repeat the request
		 * when the page is back, without using up a retry.
		 */
		req->recovering = true;
		softhca_rewind_sq(qp);
		return IB_WC_SUCCESS;
	}

	/* Each part of a long read was a request of its own; see softhca_request_init(). */
	index++;
	if (req->rd_atomic_pending &&
	    (index == wqe.packets || !(index % SOFTHCA_MAX_READ_PACKETS)))
		req->rd_atomic_pending--;
	advance_unacked_psn(qp, req->unacked_psn + 1);
	complete_acked(qp, req->unacked_psn);
	return IB_WC_SUCCESS;
}

static bool is_fatal_nak(u8 syndrome)
{
	return (syndrome & SOFTHCA_SYNDROME_KIND) == SOFTHCA_KIND_NAK &&
	       syndrome != SOFTHCA_NAK_SEQUENCE;
}

/* Handles an ACK, a NAK, or a packet of a read or atomic response. */
void softhca_handle_response(struct softhca_qp *qp, const struct softhca_packet *pkt)
{
	struct softhca_requester *req = &qp->req;
	u32 old_unacked = req->unacked_psn;
	u32 distance = (pkt->psn - old_unacked) & SOFTHCA_PSN_MASK;
	bool nak = pkt->syndrome & SOFTHCA_SYNDROME_KIND;
	bool rd_atomic = pkt->operation != IB_OPCODE_ACKNOWLEDGE;
	int status = IB_WC_SUCCESS;
	u32 psn;

	/* Drop a response whose PSN is not outstanding (IBA 9.7.6.1). */
	if (!softhca_qp_can_send(qp) || distance >= req->first_unsent_psn - old_unacked)
		return;

	/* An ACK covers its own PSN. A NAK or a response with data covers only those before. */
	psn = old_unacked + distance;
	if (!nak && !rd_atomic)
		psn++;
	complete_acked(qp, psn);
	if (!softhca_qp_can_send(qp))
		return;

	/*
	 * If complete_acked() stopped short of @psn, a read or atomic response was lost.
	 * After a fatal NAK, a retry cannot get that response back.
	 */
	if (req->unacked_psn != psn && !is_fatal_nak(pkt->syndrome))
		retry_after_loss(qp);
	else if (nak)
		status = softhca_handle_nak(qp, pkt->syndrome);
	else if (rd_atomic)
		status = handle_rd_atomic_response(qp, pkt);

	/* The timer starts anew if something was acknowledged and more is still in flight. */
	if (softhca_is_wc_error(status))
		softhca_fail_send(qp, status);
	else if (req->unacked_psn != old_unacked && req->unacked_psn != req->next_psn)
		softhca_start_ack_timer(qp);
	softhca_qp_run(qp);
}
