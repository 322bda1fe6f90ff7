// SPDX-License-Identifier: GPL-2.0-only
/*
 * The data path of completion queues (CQs): adding completions, polling and arming. A
 * program polls its own ring, with no system call.
 *
 * One provider bug shapes this file. When a program polls an extended CQ until ENOENT, the
 * stock provider of rdma-core 44 leaves its consumer index one past the last completion.
 * That would look just like a full ring. So a program's ring has a spare slot, and whenever
 * the driver finds the consumer index ahead of its producer index, it catches up
 * ("resync").
 *
 * If the program polls again before a resync, it reads stale slots. So the driver keeps an
 * error completion in the first of those; see softhca_cq_mark_end().
 */
#include "transport/internal.h"

/* The ABI's limit on QP numbers covers QP0, QP1 and all the others. */
static_assert(2 + SOFTHCA_MAX_OBJECTS == SOFTHCA_QPN_LIMIT);

/*
 * The stock provider copies entries unchanged, so they need libibverbs' IBV_WC_WITH_INV,
 * which is not the same bit as the kernel's IB_WC_WITH_INVALIDATE.
 */
#define USER_WC_WITH_INVALIDATE	BIT(3)

static void write_user_entry(struct ib_uverbs_wc *entry, const struct ib_wc *wc)
{
	u32 flags = wc->wc_flags & (IB_WC_GRH | IB_WC_WITH_IMM);

	if (wc->wc_flags & IB_WC_WITH_INVALIDATE)
		flags |= USER_WC_WITH_INVALIDATE;

	*entry = (struct ib_uverbs_wc) {
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.vendor_err = wc->vendor_err,
		.byte_len = wc->byte_len,
		.ex.imm_data = wc->ex.imm_data,
		.qp_num = wc->qp->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = flags,
		.pkey_index = wc->pkey_index,
		.slid = wc->slid,
		.sl = wc->sl,
		.dlid_path_bits = wc->dlid_path_bits,
		.port_num = wc->port_num,
	};
}

static void write_timestamps(struct softhca_cqe *cqe)
{
	ktime_t now = ktime_get();

	static_assert(order_base_2(sizeof(*cqe)) == order_base_2(sizeof(cqe->wc)));
	cqe->timestamp = ktime_to_ns(now);
	cqe->wallclock = ktime_to_ns(ktime_mono_to_real(now));
}

static bool is_send(const struct ib_wc *wc)
{
	return !(wc->opcode & IB_WC_RECV);
}

/**
 * softhca_cq_count() - Count the completions that wait to be polled
 * @cq: the CQ
 *
 * If a program has polled past the last completion, the ring restarts at the program's
 * index.
 *
 * Context: The CQ's lock is held.
 * Return: their number.
 */
u32 softhca_cq_count(struct softhca_cq *cq)
{
	struct softhca_queue *q = &cq->queue;

	lockdep_assert_held(&cq->lock);
	if (!softhca_queue_is_user(q))
		return q->tail - q->head;

	/* Pairs with the program's release: it has finished with the slots before. */
	q->head += (smp_load_acquire(&q->buf->consumer_index) - q->head) & q->mask;
	if (unlikely(softhca_seq_before(q->tail, q->head))) {
		softhca_cq_mark_end(q, q->head);
		softhca_queue_produce(q, q->head - q->tail);
		if (!cq->resynced)
			ibdev_info_ratelimited(cq->ibcq.device,
					       "a CQ was polled past its last completion, as rdma-core 44's rxe provider does at ENOENT; use libsofthca\n");
		cq->resynced = true;
	}
	return q->tail - q->head;
}

static void resync(struct ib_cq *ibcq)
{
	struct softhca_cq *cq = to_softhca_cq(ibcq);

	guard(spinlock_irqsave)(&cq->lock);
	softhca_cq_count(cq);
}

/**
 * softhca_cq_resync() - Let a QP's CQs catch up with a program that has polled too far
 * @ibqp: a QP that the program has just posted to, so that it is likely to poll next
 *
 * Context: Takes the CQs' locks.
 */
void softhca_cq_resync(struct ib_qp *ibqp)
{
	resync(ibqp->send_cq);
	if (ibqp->recv_cq && ibqp->recv_cq != ibqp->send_cq)
		resync(ibqp->recv_cq);
}

/*
 * Writes @wc at the ring's tail. A send completion has no use for src_qp, so that field
 * carries the send queue's head: the poller frees the slots before it.
 */
static void write_entry(struct softhca_queue *q, const struct ib_wc *wc)
{
	const struct softhca_queue *sq = &to_softhca_qp(wc->qp)->sq;

	if (softhca_queue_is_user(q)) {
		struct ib_uverbs_wc *entry = softhca_queue_slot(q, q->tail);

		write_user_entry(entry, wc);
		if (is_send(wc))
			entry->src_qp = sq->head & sq->mask;
	} else {
		struct ib_wc *entry = softhca_queue_slot(q, q->tail);

		*entry = *wc;
		if (is_send(wc))
			entry->src_qp = sq->head;
	}
}

static void free_send_slots(struct ib_qp *ibqp, u32 end)
{
	/* Pairs with softhca_send_queue_full(). */
	smp_store_release(&to_softhca_qp(ibqp)->sq.polled, end);
}

/* Adds a completion. Returns false if the CQ was full and it is lost. */
bool softhca_cq_push(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited)
{
	struct softhca_cq *cq = to_softhca_cq(ibcq);
	struct softhca_queue *q = &cq->queue;

	guard(spinlock_irqsave)(&cq->lock);
	if (unlikely(softhca_cq_count(cq) >= softhca_cq_capacity(q))) {
		if (!cq->overrun)
			queue_work(system_bh_wq, &cq->error_work);
		cq->overrun = true;
		return false;
	}

	write_entry(q, wc);
	if (unlikely(cq->timestamps))
		write_timestamps(softhca_queue_slot(q, q->tail));
	if (softhca_queue_is_user(q))
		softhca_cq_mark_end(q, q->tail + 1);
	softhca_queue_produce(q, 1);

	if (cq->armed & IB_CQ_NEXT_COMP || (cq->armed && (solicited || wc->status))) {
		cq->armed = 0;
		queue_work(system_bh_wq, &cq->notify_work);
	}
	return true;
}

/*
 * Removes the completions of a QP that is being reset from a kernel CQ, since they point
 * to the QP. Also frees the send slots that were waiting for those completions to be
 * polled.
 */
void softhca_cq_clean(struct ib_cq *ibcq, struct ib_qp *ibqp)
{
	struct softhca_cq *cq = to_softhca_cq(ibcq);
	struct softhca_queue *q = &cq->queue;
	u32 removed = 0;

	guard(spinlock_irqsave)(&cq->lock);
	if (softhca_queue_is_user(q))
		return;
	/* Go from the newest to the oldest, and move the other QPs' entries over the gaps. */
	for (u32 i = q->tail; i != q->head; i--) {
		struct ib_wc *wc = softhca_queue_slot(q, i - 1);

		if (wc->qp == ibqp)
			removed++;
		else if (removed)
			*(struct ib_wc *)softhca_queue_slot(q, i - 1 + removed) = *wc;
	}
	softhca_queue_consume(q, removed);
	free_send_slots(ibqp, to_softhca_qp(ibqp)->sq.head);
}

/**
 * softhca_poll_cq() - The poll_cq verb, for kernel consumers
 * @ibcq: the CQ
 * @num_entries: the room in @wc
 * @wc: filled with completions
 *
 * Polling a send completion frees the send queue's slots up to that request.
 *
 * Context: Any context.
 * Return: the number of completions, or -EINVAL.
 */
int softhca_poll_cq(struct ib_cq *ibcq, int num_entries, struct ib_wc *wc)
{
	struct softhca_cq *cq = to_softhca_cq(ibcq);
	struct softhca_queue *q = &cq->queue;
	int count;

	guard(spinlock_irqsave)(&cq->lock);
	if (softhca_queue_is_user(q) || num_entries < 0)
		return -EINVAL;
	count = min_t(u32, num_entries, softhca_queue_count(q));
	for (int i = 0; i < count; i++) {
		wc[i] = *(struct ib_wc *)softhca_queue_slot(q, q->head + i);
		if (is_send(&wc[i])) {
			free_send_slots(wc[i].qp, wc[i].src_qp);
			wc[i].src_qp = 0;
		}
	}
	softhca_queue_consume(q, count);
	return count;
}

/**
 * softhca_req_notify_cq() - The req_notify_cq verb, which arms a CQ
 * @ibcq: the CQ
 * @flags: which completions call its handler
 *
 * Context: Any context.
 * Return: 1 if @flags has IB_CQ_REPORT_MISSED_EVENTS and completions wait; otherwise 0.
 */
int softhca_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct softhca_cq *cq = to_softhca_cq(ibcq);

	guard(spinlock_irqsave)(&cq->lock);
	cq->armed |= flags & IB_CQ_SOLICITED_MASK;
	return softhca_cq_count(cq) && flags & IB_CQ_REPORT_MISSED_EVENTS;
}
