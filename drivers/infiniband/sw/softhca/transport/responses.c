// SPDX-License-Identifier: GPL-2.0-only
/*
 * The half of the responder that deals with packets. It sorts requests by PSN into
 * expected ones, duplicates and those after a gap, and has responder.c execute the
 * expected ones. Then it sends ACKs, NAKs, and the responses to reads and atomic
 * operations (IBA 9.7.5).
 *
 * Each read or atomic operation takes one of the QP's responder resources, which keeps
 * what is needed to answer a duplicate (IBA 9.4.5.3). An ACK or a NAK waits in
 * resp.pending_aeth until the responses before it have gone (IBA 9.7.5.1.3).
 */
#include "transport/internal.h"

static const u8 read_operations[] = {
	[SOFTHCA_FIRST_LAST(0, 0)] = IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE,
	[SOFTHCA_FIRST_LAST(1, 0)] = IB_OPCODE_RDMA_READ_RESPONSE_FIRST,
	[SOFTHCA_FIRST_LAST(0, 1)] = IB_OPCODE_RDMA_READ_RESPONSE_LAST,
	[SOFTHCA_FIRST_LAST(1, 1)] = IB_OPCODE_RDMA_READ_RESPONSE_ONLY,
};

static u32 num_resource_slots(const struct softhca_qp *qp)
{
	return qp->resp_resources ? roundup_pow_of_two(qp->attr.max_dest_rd_atomic) : 0;
}

static struct softhca_resp_resource *resource_at(const struct softhca_qp *qp, u32 index)
{
	return &qp->resp_resources[index & (num_resource_slots(qp) - 1)];
}

/* Sends an ACK or a NAK. Returns false if the link has no room for it now. */
static bool send_ack(struct softhca_qp *qp, u8 syndrome, u32 psn)
{
	struct softhca_packet pkt __uninitialized;

	softhca_packet_init(&pkt, qp, IB_OPCODE_ACKNOWLEDGE, psn);
	pkt.syndrome = syndrome;
	pkt.msn = qp->resp.msn;
	return !softhca_transmit(qp, &pkt, true);
}

/* Sends the next @packets of a read or atomic response. Returns what softhca_transmit() does. */
static int send_rd_atomic_response(struct softhca_qp *qp, struct softhca_resp_resource *res,
				   u32 packets, bool urgent)
{
	u32 length = min(res->remote.length, packets << qp->attr.mtu_shift);
	bool last = length == res->remote.length;
	struct softhca_packet pkt __uninitialized;
	struct softhca_resp_objs objs;
	u8 operation;
	int status;

	/* An atomic write or a flush is answered as an empty read is. */
	if (res->flags & SOFTHCA_OP_ATOMIC)
		operation = IB_OPCODE_ATOMIC_ACKNOWLEDGE;
	else
		operation = read_operations[SOFTHCA_FIRST_LAST(!res->begun, last)];
	softhca_packet_init(&pkt, qp, operation, res->psn);
	pkt.syndrome = SOFTHCA_ACK;
	pkt.msn = res->msn;
	pkt.original = res->original;
	pkt.packets = packets;
	pkt.length = length;
	if (length) {
		/* A duplicate has not been through the responder's check of the QP's rights. */
		if (!softhca_find_resp_objs(qp, res->srqn, &objs) ||
		    (res->answered && !(qp->attr.access & IB_ACCESS_REMOTE_READ)))
			return IB_WC_LOC_PROT_ERR;
		pkt.payload = softhca_remote_buffer(qp, &objs, &res->remote,
						    IB_ACCESS_REMOTE_READ);
	}
	status = softhca_transmit(qp, &pkt, urgent || res->overdue);
	if (status)
		return status;

	res->psn += packets;
	res->remote.addr += length;
	res->remote.length -= length;
	res->begun = true;
	res->overdue = false;
	res->pending = !last;
	res->answered |= last;
	return IB_WC_SUCCESS;
}

/*
 * A read's key has been revoked, or a page cannot be had, since the read was accepted.
 * Drops the pending responses, fails the QP, and leaves a NAK to be sent.
 */
static void fail_read_response(struct softhca_qp *qp, const struct softhca_resp_resource *res)
{
	const struct softhca_packet rest = {
		.flags = res->flags,
		.srqn = res->srqn,
		.remote = res->remote,
	};

	softhca_explain_access(qp, &rest);
	qp->resp.res_head = qp->resp.res_tail;
	qp->resp.psn = res->psn;
	qp->resp.pending_aeth = SOFTHCA_NAK_ACCESS;
	softhca_qp_fail(qp, IB_EVENT_QP_ACCESS_ERR);
}

/* How many packets of a response are to go next, as one burst of up to @limit */
static u32 packets_to_send(struct softhca_qp *qp, const struct softhca_resp_resource *res,
			   u32 limit)
{
	if (!res->begun || limit == 1)
		return 1;
	return min(softhca_burst_packets(qp, softhca_qp_packets(qp, res->remote.length),
					 IB_OPCODE_RDMA_READ_RESPONSE_LAST), limit);
}

static bool send_responses(struct softhca_qp *qp, int budget, bool urgent)
{
	u32 cost = max_t(u32, softhca_qp_mtu(qp), SOFTHCA_STEP_COST);
	struct softhca_responder *resp = &qp->resp;
	u32 packets;
	int status;

	lockdep_assert_held(&qp->lock);
	/* A failed QP sends no more data, but still sends its pending ACK or NAK. */
	if (qp->state == IB_QPS_ERR)
		resp->res_head = resp->res_tail;
	else if (!softhca_qp_can_receive(qp))
		return false;

	while (resp->res_head != resp->res_tail) {
		struct softhca_resp_resource *res = resource_at(qp, resp->res_head);

		if (!res->pending) {
			resp->res_head++;
			continue;
		}
		if (budget <= 0)
			return true;
		packets = packets_to_send(qp, res, urgent ? 1 : DIV_ROUND_UP(budget, cost));
		budget -= packets * cost;
		status = send_rd_atomic_response(qp, res, packets, urgent);
		if (!status)
			continue;
		if (status == SOFTHCA_WAIT || qp->resp_fault.pending)
			return false;
		/*
		 * This read was answered once, and its owner may rightly have revoked the
		 * key since. So NAK the duplicate, but do not fail the QP. A peer that
		 * has the data ignores the NAK, and a peer that lost the data stops
		 * retrying. This departs from IBA 9.7.5.1.4, by which such a duplicate
		 * gets no answer.
		 */
		if (res->answered) {
			if (!send_ack(qp, SOFTHCA_NAK_ACCESS, res->psn))
				return false;
			res->pending = false;
			continue;
		}
		fail_read_response(qp, res);
		return false;
	}

	if (!resp->pending_aeth)
		return false;
	if (send_ack(qp, resp->pending_aeth,
		     resp->pending_aeth == SOFTHCA_ACK ? resp->psn - 1 : resp->psn)) {
		resp->acked_psn = resp->psn;
		resp->pending_aeth = 0;
	}
	return false;
}

/*
 * Sends the pending responses in order, then the ACK or NAK. Returns true if @budget ran
 * out first.
 */
bool softhca_send_responses(struct softhca_qp *qp, int budget)
{
	return send_responses(qp, budget, false);
}

/* Sends the pending responses of a QP that is entering ERR or RESET, and cannot wait for a turn. */
void softhca_send_last_responses(struct softhca_qp *qp)
{
	send_responses(qp, SOFTHCA_BUDGET, true);
}

/* May drop the QP's lock and take it again, so it must be the last step in handling a request. */
static void respond_now(struct softhca_qp *qp)
{
	if (softhca_send_responses(qp, SOFTHCA_STEP_COST))
		softhca_qp_run(qp);
}

/*
 * Delays the ACK until this softirq's other packets have been handled, so that one ACK
 * covers all.
 */
static void schedule_ack(struct softhca_qp *qp)
{
	if (!qp->resp.pending_aeth)
		qp->resp.pending_aeth = SOFTHCA_ACK;
	if (qp->resp.psn - qp->resp.acked_psn >= SOFTHCA_ACK_INTERVAL)
		respond_now(qp);
	else
		softhca_qp_schedule(qp);
}

static void send_nak(struct softhca_qp *qp, u8 syndrome)
{
	qp->resp.nak_sent = true;
	qp->resp.pending_aeth = syndrome;
	respond_now(qp);
}

static void start_response(struct softhca_resp_resource *res, const struct softhca_packet *pkt)
{
	res->psn = pkt->psn;
	res->srqn = pkt->srqn;
	res->remote = pkt->flags & SOFTHCA_OP_READ ? pkt->remote : (struct rxe_sge) {};
	res->begun = false;
	res->pending = true;
}

/*
 * A duplicate read is executed again, from the PSN that it names. A duplicate atomic
 * operation only gets its saved result again (IBA 9.7.5.1.4).
 */
static void handle_duplicate_rd_atomic(struct softhca_qp *qp, const struct softhca_packet *pkt)
{
	struct softhca_responder *resp = &qp->resp;

	for (u32 age = 1; age <= num_resource_slots(qp); age++) {
		u32 index = resp->res_tail - age;
		struct softhca_resp_resource *res = resource_at(qp, index);
		u32 skipped = (pkt->psn - res->first_psn) & SOFTHCA_PSN_MASK;

		if (skipped >= res->packets)
			continue;
		if (res->flags != pkt->flags || pkt->packets > res->packets - skipped)
			return;
		/*
		 * The response is urgent only if the peer asks for the packet that is next
		 * to be sent. A packet that has been sent may still be in a queue, and an
		 * urgent copy would only make that queue longer.
		 */
		res->overdue = res->pending && res->psn == pkt->psn;
		start_response(res, pkt);
		if (softhca_seq_before(index, resp->res_head))
			resp->res_head = index;
		respond_now(qp);
		return;
	}
}

/* Returns the oldest resource for reuse, or NULL if the peer has too many requests in flight. */
static struct softhca_resp_resource *get_free_resource(struct softhca_qp *qp)
{
	struct softhca_resp_resource *res;

	if (!qp->resp_resources)
		return NULL;
	res = resource_at(qp, qp->resp.res_tail);
	return res->answered || !res->pending ? res : NULL;
}

static void init_resource(struct softhca_resp_resource *res, const struct softhca_packet *pkt,
			  u32 msn)
{
	*res = (struct softhca_resp_resource) {
		.first_psn = pkt->psn,
		.packets = pkt->packets,
		.msn = msn,
		.flags = pkt->flags,
		.original = pkt->original,
	};
}

/*
 * A direct copy has executed @pkt, but could not store the result at the requester. Saves
 * the result, so that the requester can ask again with a packet, as if the response had
 * been lost. No other response is pending.
 */
void softhca_save_response(struct softhca_qp *qp, const struct softhca_packet *pkt)
{
	init_resource(resource_at(qp, qp->resp.res_tail), pkt, qp->resp.msn);
	qp->resp.res_tail++;
	qp->resp.res_head = qp->resp.res_tail;
}

static void add_resource(struct softhca_qp *qp, struct softhca_resp_resource *res,
			 const struct softhca_packet *pkt)
{
	struct softhca_responder *resp = &qp->resp;

	init_resource(res, pkt, resp->msn);
	start_response(res, pkt);
	/* If the ring was full, @res has replaced the oldest resource. */
	if (resp->res_tail - resp->res_head == num_resource_slots(qp))
		resp->res_head++;
	resp->res_tail++;
	/* The response acknowledges all that came before. */
	resp->pending_aeth = 0;
	resp->acked_psn = resp->psn;
	respond_now(qp);
}

static void handle_expected_request(struct softhca_qp *qp, struct softhca_packet *pkt)
{
	struct softhca_resp_resource *res = NULL;
	u8 syndrome;

	if (pkt->flags & SOFTHCA_OP_RD_ATOMIC) {
		res = get_free_resource(qp);
		if (!res) {
			softhca_count(qp->path.port, SOFTHCA_RX_REFUSED);
			softhca_explain_invalid(qp, pkt, SOFTHCA_ERR_RD_ATOMIC);
			softhca_qp_fail(qp, IB_EVENT_QP_REQ_ERR);
			send_nak(qp, SOFTHCA_NAK_INVALID);
			return;
		}
	}

	syndrome = softhca_execute_request(qp, pkt);
	if (syndrome != SOFTHCA_ACK) {
		send_nak(qp, syndrome);
	} else if (res) {
		add_resource(qp, res, pkt);
	} else if (pkt->ack_request || qp->resp.pending_aeth) {
		/* A NAK that has not been sent yet is out of date now. */
		qp->resp.pending_aeth = SOFTHCA_ACK;
		schedule_ack(qp);
	}
}

/* UC has no retries: after a gap, it starts again with the next message (IBA 9.8.2). */
static void handle_uc_request(struct softhca_qp *qp, struct softhca_packet *pkt, s32 distance)
{
	if (pkt->flags & SOFTHCA_OP_FIRST) {
		qp->resp.psn = pkt->psn;
		qp->resp.current_op = 0;
	} else if (distance) {
		softhca_count(qp->path.port, SOFTHCA_RX_OUT_OF_SEQUENCE);
		qp->resp.current_op = 0;
		return;
	}
	softhca_execute_request(qp, pkt);
}

/*
 * Handles a request packet of a connected QP, according to how far its PSN is from the
 * expected one (IBA 9.7.4.1.2). Half of the 24-bit PSNs count as duplicates (IBA 9.7.1).
 */
void softhca_handle_request(struct softhca_qp *qp, struct softhca_packet *pkt)
{
	s32 distance = sign_extend32(pkt->psn - qp->resp.psn, 23);

	if (pkt->flags & SOFTHCA_OP_READ)
		pkt->packets = softhca_qp_packets(qp, pkt->remote.length);

	if (!softhca_qp_is_reliable(qp)) {
		handle_uc_request(qp, pkt, distance);
	} else if (!distance) {
		handle_expected_request(qp, pkt);
	} else if (distance > 0) {
		softhca_count(qp->path.port, SOFTHCA_RX_OUT_OF_SEQUENCE);
		/* One gap gets only one NAK (IBA 9.7.5, C9-114). */
		if (!qp->resp.nak_sent)
			send_nak(qp, SOFTHCA_NAK_SEQUENCE);
	} else {
		softhca_count(qp->path.port, SOFTHCA_RX_DUPLICATES);
		if (pkt->flags & SOFTHCA_OP_RD_ATOMIC)
			handle_duplicate_rd_atomic(qp, pkt);
		else if (pkt->ack_request)
			schedule_ack(qp);
	}
}
