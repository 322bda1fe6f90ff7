/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The queues that a QP works with: completion queues (CQs), receive queues (RQs) and
 * shared receive queues (SRQs), and the room in a slot of a send queue (SQ).
 */
#ifndef SOFTHCA_TRANSPORT_QUEUES_H
#define SOFTHCA_TRANSPORT_QUEUES_H

#include "base/base.h"

struct softhca_cq {
	struct ib_cq ibcq;
	spinlock_t lock; /* covers queue, armed, overrun and resynced */
	struct softhca_queue queue;
	enum ib_cq_notify_flags armed;
	bool overrun;
	bool resynced;	/* the log has been told that the program polled too far */
	bool timestamps;
	struct work_struct notify_work;
	struct work_struct error_work;
};

/* The receive queue of a QP or an SRQ */
struct softhca_rq {
	spinlock_t lock; /* covers posting and, for an SRQ, taking and resizing */
	struct softhca_queue queue;
	u32 max_sge;
};

/* A receive request, copied out of the reach of the program */
struct softhca_recv_wqe {
	u64 wr_id;
	u64 length;
	u32 num_sge;
	bool malformed;	/* it had more SGEs than the queue allows */
	struct rxe_sge sge[];
};

struct softhca_srq {
	struct ib_srq ibsrq;
	struct softhca_rq rq;
	u32 num;
	u32 limit;	/* under rq.lock */
	struct work_struct limit_work;
};

#define to_softhca_cq(p)	container_of(p, struct softhca_cq, ibcq)
#define to_softhca_srq(p)	container_of(p, struct softhca_srq, ibsrq)

/* How many completions a CQ's ring holds. A program's ring keeps a spare slot; see cq.c. */
static inline u32 softhca_cq_capacity(const struct softhca_queue *q)
{
	if (softhca_queue_is_user(q))
		return min_t(u32, q->mask - 1, SOFTHCA_MAX_CQE);
	return q->mask;
}

/*
 * Puts an error in the slot that a program would read if it polled past @tail; see cq.c. Call
 * it before the program can see that tail.
 */
static inline void softhca_cq_mark_end(struct softhca_queue *q, u32 tail)
{
	struct ib_uverbs_wc *entry = softhca_queue_slot(q, tail + 1);

	entry->wr_id = 0;
	entry->status = IB_WC_GENERAL_ERR;
}

/* The bytes of inline data or scatter entries that a slot of @sq has room for */
static inline u32 softhca_sq_max_inline(const struct softhca_queue *sq)
{
	return (1U << sq->shift) - sizeof(struct rxe_send_wqe);
}

static inline u32 softhca_sq_max_sge(const struct softhca_queue *sq)
{
	return min_t(u32, softhca_sq_max_inline(sq) / sizeof(struct rxe_sge), SOFTHCA_MAX_SGE);
}

#endif
