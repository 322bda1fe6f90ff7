// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posts sends. The ibv_wr_*() calls build work queue entries (WQEs) in free slots of
 * the ring. ibv_wr_complete() then publishes them and rings the doorbell, which is a
 * system call. ibv_post_send() uses the same functions for each request of its list.
 */

#include <unistd.h>

#include "provider.h"

#define OPS_UD	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define OPS_UC	(OPS_UD | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
		 IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_SEND_WITH_INV)
#define OPS_RC	(OPS_UC | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | \
		 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_ATOMIC_WRITE | \
		 SINCE(56, WITH_FLUSH))

/* IBV_WR_FLUSH and IBV_QP_EX_WITH_FLUSH, which rdma-core 44 lacks */
#define WR_FLUSH	14
#define WITH_FLUSH	0x800

/* A work request without its address vector. An atomic operation has the most arguments. */
#define WR_SIZE	(offsetof(struct rxe_send_wr, wr) + sizeof(((struct rxe_send_wr *)NULL)->wr.atomic))

/* Returns an opcode's IBV_QP_EX_WITH_* flag, which is bit number @opcode with two exceptions. */
static uint64_t opcode_flag(unsigned int opcode)
{
	if (opcode == WR_FLUSH)
		return WITH_FLUSH;
	return opcode == IBV_WR_ATOMIC_WRITE ? IBV_QP_EX_WITH_ATOMIC_WRITE : 1ULL << opcode;
}

/* What a QP of this type can be asked to send, as enum ibv_qp_create_send_ops_flags. */
uint64_t softhca_supported_send_ops(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_UD:
		return OPS_UD;
	case IBV_QPT_UC:
		return OPS_UC;
	case IBV_QPT_RC:
	case IBV_QPT_XRC_SEND:
		return OPS_RC;
	default:
		return 0;
	}
}

static void fail_batch(struct softhca_batch *batch, int err)
{
	if (!batch->err)
		batch->err = verb_error(err);
	batch->wqe = NULL;
}

/* Starts the batch's next request. Returns NULL if this or an earlier request has failed. */
static struct rxe_send_wqe *begin_wqe(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode)
{
	struct softhca_qp *qp = to_qp(ex);
	struct softhca_batch *batch = &qp->batch;

	if (!(softhca_supported_send_ops(ex->qp_base.qp_type) & opcode_flag(opcode)))
		fail_batch(batch, EINVAL);
	else if (ring_next(&qp->sq, batch->end) == sq_tail(&ex->qp_base))
		fail_batch(batch, ENOMEM);
	if (batch->err)
		return NULL;

	/* The driver reads only these fields. The rest, which is most of a WQE, is rdma_rxe's. */
	batch->wqe = memset(ring_slot(&qp->sq, batch->end), 0, WR_SIZE);
	batch->wqe->dma.length = 0;
	batch->wqe->dma.num_sge = 0;
	batch->end = ring_next(&qp->sq, batch->end);
	batch->wqe->wr.wr_id = ex->wr_id;
	batch->wqe->wr.opcode = opcode;
	/* Only wr_set_inline_data() makes a request inline. */
	batch->wqe->wr.send_flags = ex->wr_flags & ~IBV_SEND_INLINE;
	return batch->wqe;
}

/* Also sets the union wr.ex to @word: the immediate data, or the key to invalidate. */
static struct rxe_send_wqe *begin_wqe_ex(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode,
					 uint32_t word)
{
	struct rxe_send_wqe *wqe = begin_wqe(ex, opcode);

	if (wqe)
		wqe->wr.ex.invalidate_rkey = word;
	return wqe;
}

static void begin_rdma(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode, uint32_t rkey,
		       uint64_t addr, __be32 imm)
{
	struct rxe_send_wqe *wqe = begin_wqe_ex(ex, opcode, imm);

	if (!wqe)
		return;
	wqe->wr.wr.rdma.remote_addr = addr;
	wqe->wr.wr.rdma.rkey = rkey;
}

static void begin_atomic(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode, uint32_t rkey,
			 uint64_t addr, uint64_t compare_add, uint64_t swap)
{
	struct rxe_send_wqe *wqe = begin_wqe(ex, opcode);

	if (!wqe)
		return;
	wqe->wr.wr.atomic.remote_addr = addr;
	wqe->wr.wr.atomic.rkey = rkey;
	wqe->wr.wr.atomic.compare_add = compare_add;
	wqe->wr.wr.atomic.swap = swap;
}

static void wr_send(struct ibv_qp_ex *ex)
{
	begin_wqe(ex, IBV_WR_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 imm)
{
	begin_wqe_ex(ex, IBV_WR_SEND_WITH_IMM, imm);
}

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	begin_wqe_ex(ex, IBV_WR_SEND_WITH_INV, rkey);
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	begin_wqe_ex(ex, IBV_WR_LOCAL_INV, rkey);
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr)
{
	begin_rdma(ex, IBV_WR_RDMA_READ, rkey, addr, 0);
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr)
{
	begin_rdma(ex, IBV_WR_RDMA_WRITE, rkey, addr, 0);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, __be32 imm)
{
	begin_rdma(ex, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, addr, imm);
}

/* The WQE holds the eight bytes to write in the place of inline data. */
static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, const void *value)
{
	struct rxe_send_wqe *wqe;

	begin_rdma(ex, IBV_WR_ATOMIC_WRITE, rkey, addr, 0);
	wqe = to_qp(ex)->batch.wqe;
	if (!wqe)
		return;
	memcpy(wqe->dma.inline_data, value, sizeof(uint64_t));
	wqe->dma.length = sizeof(uint64_t);
}

#if RDMA_CORE_RELEASE >= 56
static void wr_flush(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, size_t length,
		     uint8_t placement, uint8_t selectivity)
{
	const struct softhca_flush_wr flush = { addr, length, rkey, placement, selectivity };
	struct rxe_send_wqe *wqe = begin_wqe(ex, IBV_WR_FLUSH);

	if (selectivity == IBV_FLUSH_RANGE && length > UINT32_MAX)
		fail_batch(&to_qp(ex)->batch, EINVAL);
	else if (wqe)
		memcpy(&wqe->wr.wr, &flush, sizeof(flush));
}
#endif

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, uint64_t compare,
			      uint64_t swap)
{
	begin_atomic(ex, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, addr, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, uint64_t add)
{
	begin_atomic(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, addr, add, 0);
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	struct rxe_send_wqe *wqe = begin_wqe(ex, IBV_WR_BIND_MW);

	if (!wqe)
		return;
	wqe->wr.wr.mw.addr = info->addr;
	wqe->wr.wr.mw.length = info->length;
	wqe->wr.wr.mw.access = info->mw_access_flags;
	/* A bind of no length unbinds, and needs no region. */
	wqe->wr.wr.mw.mr_lkey = info->mr ? info->mr->lkey : 0;
	wqe->wr.wr.mw.mw_rkey = mw->rkey;
	wqe->wr.wr.mw.rkey = rkey;
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct softhca_batch *batch = &to_qp(ex)->batch;

	if (!ah || ex->qp_base.qp_type != IBV_QPT_UD)
		fail_batch(batch, EINVAL);
	if (!batch->wqe)
		return;
	batch->wqe->wr.wr.ud.ah_num = ((struct softhca_ah *)ah)->number;
	batch->wqe->wr.wr.ud.remote_qpn = qpn;
	batch->wqe->wr.wr.ud.remote_qkey = qkey;
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t srqn)
{
	struct rxe_send_wqe *wqe = to_qp(ex)->batch.wqe;

	if (wqe)
		SOFTHCA_WR_SRQN(&wqe->wr) = srqn;
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *sges)
{
	struct softhca_qp *qp = to_qp(ex);
	struct rxe_send_wqe *wqe = qp->batch.wqe;
	uint64_t length = 0;

	if (!wqe || count > qp->cap.max_send_sge) {
		fail_batch(&qp->batch, EINVAL);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		memcpy(&wqe->dma.sge[i], &sges[i], sizeof(*sges));
		length += sges[i].length;
	}
	wqe->dma.num_sge = count;
	wqe->dma.length = length;
	if (length > UINT32_MAX)
		fail_batch(&qp->batch, EINVAL);
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t addr, uint32_t length)
{
	struct ibv_sge sge = { .addr = addr, .length = length, .lkey = lkey };

	wr_set_sge_list(ex, !!length, &sge);
}

/* Appends to the request's inline data, so that a list of buffers takes one call each. */
static void wr_set_inline_data(struct ibv_qp_ex *ex, void *addr, size_t length)
{
	struct softhca_qp *qp = to_qp(ex);
	struct rxe_send_wqe *wqe = qp->batch.wqe;

	if (!wqe || wqe->dma.length > qp->cap.max_inline_data ||
	    length > qp->cap.max_inline_data - wqe->dma.length) {
		fail_batch(&qp->batch, EINVAL);
		return;
	}
	if (length)
		memcpy(wqe->dma.inline_data + wqe->dma.length, addr, length);
	wqe->dma.length += length;
	wqe->wr.send_flags |= IBV_SEND_INLINE;
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
				    const struct ibv_data_buf *bufs)
{
	for (size_t i = 0; i < count; i++)
		wr_set_inline_data(ex, bufs[i].addr, bufs[i].length);
}

static void wr_start(struct ibv_qp_ex *ex)
{
	struct softhca_qp *qp = to_qp(ex);

	pthread_spin_lock(&qp->sq.lock);
	qp->batch = (struct softhca_batch){ .end = qp->sq.buf->producer_index };
	/*
	 * Publish nothing before RTS. The driver would refuse the doorbell, but the requests
	 * would stay in the ring, and be sent once the QP reached RTS.
	 */
	if (ex->qp_base.state < IBV_QPS_RTS)
		fail_batch(&qp->batch, EINVAL);
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	pthread_spin_unlock(&to_qp(ex)->sq.lock);
}

/*
 * Publishes the WQEs before @end, unlocks the ring and rings the doorbell, which is a
 * POST_SEND command with no requests. The driver may do the sending within that system call,
 * so the lock is released before it.
 */
static int ring_doorbell(struct softhca_qp *qp, uint32_t end)
{
	struct ib_uverbs_post_send_resp resp;
	struct {
		struct ib_uverbs_cmd_hdr hdr;
		struct ib_uverbs_post_send post;
	} doorbell = {
		.hdr.command = IB_USER_VERBS_CMD_POST_SEND,
		.hdr.in_words = sizeof(doorbell) / 4,
		.hdr.out_words = sizeof(resp) / 4,
		.post.response = (uintptr_t)&resp,
		.post.qp_handle = qp->verbs.qp.handle,
		.post.wqe_size = sizeof(struct ib_uverbs_send_wr),
	};
	bool has_new_wqes = end != qp->sq.buf->producer_index;

	ring_publish(&qp->sq, end);
	pthread_spin_unlock(&qp->sq.lock);
	if (has_new_wqes && write(qp->verbs.qp.context->cmd_fd, &doorbell, sizeof(doorbell)) < 0)
		return errno;
	return 0;
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct softhca_qp *qp = to_qp(ex);
	int err = qp->batch.err;

	if (!err)
		return ring_doorbell(qp, qp->batch.end);
	wr_abort(ex);
	return err;
}

void softhca_set_wr_ops(struct ibv_qp_ex *qp)
{
	qp->wr_start = wr_start;
	qp->wr_complete = wr_complete;
	qp->wr_abort = wr_abort;
	qp->wr_send = wr_send;
	qp->wr_send_imm = wr_send_imm;
	qp->wr_send_inv = wr_send_inv;
	qp->wr_local_inv = wr_local_inv;
	qp->wr_rdma_read = wr_rdma_read;
	qp->wr_rdma_write = wr_rdma_write;
	qp->wr_rdma_write_imm = wr_rdma_write_imm;
	qp->wr_atomic_write = wr_atomic_write;
#if RDMA_CORE_RELEASE >= 56
	qp->wr_flush = wr_flush;
#endif
	qp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
	qp->wr_bind_mw = wr_bind_mw;
	qp->wr_set_ud_addr = wr_set_ud_addr;
	qp->wr_set_xrc_srqn = wr_set_xrc_srqn;
	qp->wr_set_sge = wr_set_sge;
	qp->wr_set_sge_list = wr_set_sge_list;
	qp->wr_set_inline_data = wr_set_inline_data;
	qp->wr_set_inline_data_list = wr_set_inline_data_list;
}

static void build_operation(struct ibv_qp_ex *ex, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
	case IBV_WR_SEND_WITH_INV:
	case IBV_WR_LOCAL_INV:
		begin_wqe_ex(ex, wr->opcode, wr->invalidate_rkey);
		break;
	case IBV_WR_RDMA_READ:
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		begin_rdma(ex, wr->opcode, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		begin_atomic(ex, wr->opcode, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
			     wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_BIND_MW:
		wr_bind_mw(ex, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		break;
	default:
		fail_batch(&to_qp(ex)->batch, EINVAL);
	}
}

static int build_request(struct ibv_qp_ex *ex, const struct ibv_send_wr *wr)
{
	ex->wr_id = wr->wr_id;
	ex->wr_flags = wr->send_flags;
	build_operation(ex, wr);

	if (ex->qp_base.qp_type == IBV_QPT_UD)
		wr_set_ud_addr(ex, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	else if (ex->qp_base.qp_type == IBV_QPT_XRC_SEND)
		wr_set_xrc_srqn(ex, wr->qp_type.xrc.remote_srqn);

	if (!(wr->send_flags & IBV_SEND_INLINE))
		wr_set_sge_list(ex, wr->num_sge, wr->sg_list);
	else
		for (int i = 0; i < wr->num_sge; i++)
			wr_set_inline_data(ex, (void *)(uintptr_t)wr->sg_list[i].addr,
					   wr->sg_list[i].length);
	return to_qp(ex)->batch.err;
}

/* A list is posted up to its first bad request, whereas ibv_wr_complete() posts all or none. */
static int __attribute__((flatten))
post_send(struct ibv_qp *ibqp, struct ibv_send_wr *first, struct ibv_send_wr **bad)
{
	struct softhca_qp *qp = to_qp(ibqp);
	struct ibv_send_wr *wr = first;
	int err = 0, doorbell_err;
	uint32_t end;

	if (!qp->sq.buf) {
		*bad = first;
		return verb_error(EINVAL);
	}

	wr_start(&qp->verbs.ex);
	for (end = qp->batch.end; wr; wr = wr->next) {
		err = build_request(&qp->verbs.ex, wr);
		if (err)
			break;
		end = qp->batch.end;
	}
	doorbell_err = ring_doorbell(qp, end);
	if (doorbell_err) {
		*bad = first;
		return doorbell_err;
	}
	if (err)
		*bad = wr;
	return err;
}

/* Binds a memory window of type 1. For that type the provider picks the new rkey. */
static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw.mw = mw,
		.bind_mw.rkey = ibv_inc_rkey(mw->rkey),
		.bind_mw.bind_info = bind->bind_info,
	};
	int err;

	if (bind->bind_info.mw_access_flags & IBV_ACCESS_ZERO_BASED)
		return verb_error(EINVAL);
	err = post_send(qp, &wr, &bad);
	if (!err)
		mw->rkey = wr.bind_mw.rkey;
	return err;
}

const struct verbs_context_ops softhca_send_ops = {
	.post_send = post_send,
	.bind_mw = bind_mw,
};
