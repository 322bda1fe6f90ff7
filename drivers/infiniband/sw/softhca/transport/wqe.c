// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading work queue entries (WQEs) from a send queue. A program can change its ring at
 * any moment, so each WQE is copied and checked whenever it is read. verbs/post.c writes
 * the requests of kernel consumers in the same form, so this one reader serves both.
 */
#include "transport/internal.h"

#define RELIABLE		(SOFTHCA_SERVICE_BIT(IB_OPCODE_RC) | \
				 SOFTHCA_SERVICE_BIT(SOFTHCA_OPCODE_XRC))
#define CONNECTED		(RELIABLE | SOFTHCA_SERVICE_BIT(IB_OPCODE_UC))
#define ANY			(CONNECTED | SOFTHCA_SERVICE_BIT(IB_OPCODE_UD))

/* A request's operations, for the middle, first, last and only packet of its message */
#define MESSAGE(name, last, only) {							\
	[SOFTHCA_FIRST_LAST(0, 0)] = IB_OPCODE_##name##_MIDDLE,			\
	[SOFTHCA_FIRST_LAST(1, 0)] = IB_OPCODE_##name##_FIRST,			\
	[SOFTHCA_FIRST_LAST(0, 1)] = IB_OPCODE_##name##_##last,			\
	[SOFTHCA_FIRST_LAST(1, 1)] = IB_OPCODE_##name##_##only,			\
}

/* The same, for a request that has one operation whatever its length */
#define SINGLE(name) { [0 ... 3] = IB_OPCODE_##name }

const struct softhca_wr_info softhca_wr_table[IB_WR_REG_MR + 1] = {
	[IB_WR_SEND] = {
		SOFTHCA_OP_SEND, ANY, IB_WC_SEND, MESSAGE(SEND, LAST, ONLY) },
	[IB_WR_SEND_WITH_IMM] = {
		SOFTHCA_OP_SEND, ANY, IB_WC_SEND,
		MESSAGE(SEND, LAST_WITH_IMMEDIATE, ONLY_WITH_IMMEDIATE) },
	[IB_WR_SEND_WITH_INV] = {
		SOFTHCA_OP_SEND, RELIABLE, IB_WC_SEND,
		MESSAGE(SEND, LAST_WITH_INVALIDATE, ONLY_WITH_INVALIDATE) },
	[IB_WR_RDMA_WRITE] = {
		SOFTHCA_OP_WRITE, CONNECTED, IB_WC_RDMA_WRITE, MESSAGE(RDMA_WRITE, LAST, ONLY) },
	[IB_WR_RDMA_WRITE_WITH_IMM] = {
		SOFTHCA_OP_WRITE, CONNECTED, IB_WC_RDMA_WRITE,
		MESSAGE(RDMA_WRITE, LAST_WITH_IMMEDIATE, ONLY_WITH_IMMEDIATE) },
	[IB_WR_RDMA_READ] = {
		SOFTHCA_OP_READ, RELIABLE, IB_WC_RDMA_READ, SINGLE(RDMA_READ_REQUEST) },
	[IB_WR_ATOMIC_CMP_AND_SWP] = {
		SOFTHCA_OP_ATOMIC, RELIABLE, IB_WC_COMP_SWAP, SINGLE(COMPARE_SWAP) },
	[IB_WR_ATOMIC_FETCH_AND_ADD] = {
		SOFTHCA_OP_ATOMIC, RELIABLE, IB_WC_FETCH_ADD, SINGLE(FETCH_ADD) },
	[IB_WR_ATOMIC_WRITE] = {
		SOFTHCA_OP_ATOMIC_WRITE, RELIABLE, IB_WC_ATOMIC_WRITE, SINGLE(ATOMIC_WRITE) },
	[IB_WR_FLUSH] = { SOFTHCA_OP_FLUSH, RELIABLE, IB_WC_FLUSH, SINGLE(FLUSH) },
	[IB_WR_LOCAL_INV] = { 0, CONNECTED, IB_WC_LOCAL_INV },
	[IB_WR_BIND_MW] = { 0, CONNECTED, IB_WC_BIND_MW },
	[IB_WR_REG_MR] = { 0, CONNECTED, IB_WC_REG_MR },
};

static enum ib_wc_status read_buffer(struct softhca_qp *qp,
				     struct rxe_dma_info *dma, struct softhca_wqe *wqe)
{
	bool inbound = wqe->info->flags & (SOFTHCA_OP_READ | SOFTHCA_OP_ATOMIC);
	u32 num_sge = READ_ONCE(dma->num_sge);
	u64 length = 0;

	/*
	 * The stock provider's ibv_wr_set_inline_data() does not set IB_SEND_INLINE. It
	 * leaves only a length, and no SGEs.
	 */
	if (wqe->wr.send_flags & IB_SEND_INLINE || !num_sge) {
		wqe->length = READ_ONCE(dma->length);
		wqe->buffer = (struct softhca_buffer) { .data = dma->inline_data };
		if (wqe->length > (inbound ? 0 : softhca_sq_max_inline(&qp->sq)))
			return IB_WC_LOC_QP_OP_ERR;
		return IB_WC_SUCCESS;
	}

	if (num_sge > softhca_sq_max_sge(&qp->sq))
		return IB_WC_LOC_QP_OP_ERR;
	/* The stock provider's ibv_wr_set_sge_list() leaves a wrong total, so add it up. */
	for (u32 i = 0; i < num_sge; i++)
		length += READ_ONCE(dma->sge[i].length);
	if (length > SOFTHCA_MAX_MSG_SIZE)
		return IB_WC_LOC_LEN_ERR;
	wqe->length = length;
	wqe->buffer = (struct softhca_buffer) {
		.sge = dma->sge,
		.num_sge = num_sge,
		.pd = qp->ibqp->pd,
		.fault = &qp->req_fault,
		.last_key = &qp->req_key,
		.access = inbound ? IB_ACCESS_LOCAL_WRITE : 0,
	};
	return IB_WC_SUCCESS;
}

/* Copies and checks the send request at @index. */
enum ib_wc_status softhca_wqe_read(struct softhca_qp *qp, u32 index, struct softhca_wqe *wqe)
{
	struct rxe_send_wqe *slot = softhca_queue_slot(&qp->sq, index);
	enum ib_wc_status status;

	/* Copy all but the address vector of a UD request, which is large and not used. */
	static_assert(offsetofend(struct rxe_send_wr, wr.mw) ==
		      offsetofend(struct rxe_send_wr, wr.atomic));
	memcpy(&wqe->wr, &slot->wr, offsetofend(struct rxe_send_wr, wr.atomic));
	barrier(); /* what is checked below must not be read from the slot again */

	wqe->info = softhca_find_wr_info(qp, wqe->wr.opcode);
	if (!wqe->info)
		return IB_WC_LOC_QP_OP_ERR;
	/* A flush moves no data, whatever the length of its range. */
	if (softhca_wr_is_local(wqe->info) || wqe->info->flags & SOFTHCA_OP_FLUSH) {
		wqe->buffer = (struct softhca_buffer) {};
		wqe->length = 0;
		wqe->packets = softhca_wr_is_local(wqe->info) ? 0 : 1;
		return IB_WC_SUCCESS;
	}

	status = read_buffer(qp, &slot->dma, wqe);
	if (status)
		return status;
	if (wqe->info->flags & (SOFTHCA_OP_ATOMIC | SOFTHCA_OP_ATOMIC_WRITE) &&
	    wqe->length != sizeof(u64))
		return IB_WC_LOC_LEN_ERR;
	wqe->packets = qp->service == IB_OPCODE_UD ? 1 : softhca_qp_packets(qp, wqe->length);
	return IB_WC_SUCCESS;
}
