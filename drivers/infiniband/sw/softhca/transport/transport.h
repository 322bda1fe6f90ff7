/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The InfiniBand transport (IBA chapter 9): all that happens between posting a work
 * request and polling its completion. The verbs use what is declared here. The links use
 * the functions in link.h.
 *
 * The requester:
 *	wqe.c		reads and checks the requests of a send queue
 *	requester.c	turns them into packets, and writes their completions
 *	completer.c	handles ACKs, NAKs, responses and timeouts
 * The responder:
 *	responses.c	puts request packets in order, and answers them
 *	responder.c	executes a request, from a packet or a direct copy alike
 *	rq.c		takes requests from receive queues
 * Other ways for a message:
 *	direct.c	copies it straight to a QP in this kernel
 *	datagram.c	both ends of UD, QP0 and QP1
 *	mcast.c		copies a multicast packet to the attached QPs
 * Packets:
 *	packet.c	builds and parses them
 *	transmit.c	hands them to the link, and waits if that is full
 *	receive.c	takes them from the link, and finds their QP
 * The QP as a whole:
 *	run.c		decides where and when it runs
 *	sched.c		keeps programs' QPs to their share of the CPUs
 *	state.c		changes its state, flushes and resets it
 *	migrate.c	moves it to its alternate path
 *	cq.c		adds and polls completions
 *	explain.c	finds out why it has failed, and log.c says so
 */
#ifndef SOFTHCA_TRANSPORT_H
#define SOFTHCA_TRANSPORT_H

#include <linux/jhash.h>
#include <uapi/rdma/softhca-errors.h>

#include "transport/packet.h"
#include "transport/qp.h"

extern struct workqueue_struct *softhca_wq;

/* An address handle's address vector. RCU readers can use it after the handle has gone. */
struct softhca_av {
	struct softhca_path path;
	const struct ib_pd *pd;
	struct rcu_head rcu;
};

/* One QP's attachment to one multicast group, which the link has joined on @port */
struct softhca_mcast_member {
	struct hlist_node node;
	union ib_gid mgid;
	struct softhca_qp *qp;
	struct softhca_port *port;
	u64 attachments;		/* under the device's mcast_lock */
	struct rcu_head rcu;
};

/* The hash key of a multicast group, in the device's table of members */
static inline u32 softhca_mgid_hash(const union ib_gid *mgid)
{
	return jhash(mgid, sizeof(*mgid), 0);
}

/**
 * struct softhca_wr_info - what a send request's opcode means
 * @flags: the kind of message, as enum softhca_op_flags; 0 for a local request
 * @services: the services that support the opcode, each as its SOFTHCA_SERVICE_BIT()
 * @completion: the completion's opcode
 * @operations: its packets' operations, indexed by SOFTHCA_FIRST_LAST()
 */
struct softhca_wr_info {
	u16 flags;
	u8 services;
	u8 completion;
	u8 operations[4];
};

/**
 * softhca_wr_is_local() - Is a request one that sends nothing?
 * @info: what its opcode means
 *
 * Return: true for a local invalidation, a fast registration or the binding of a window.
 */
static inline bool softhca_wr_is_local(const struct softhca_wr_info *info)
{
	return !info->flags;
}

#define SOFTHCA_SERVICE_BIT(service)	BIT((service) >> 5)

extern const struct softhca_wr_info softhca_wr_table[IB_WR_REG_MR + 1];

/**
 * softhca_find_wr_info() - Look up a send request's opcode
 * @qp: the QP
 * @opcode: an enum ib_wr_opcode, not yet checked
 *
 * Return: what the opcode means, or NULL if this QP does not support it.
 */
static inline const struct softhca_wr_info *softhca_find_wr_info(const struct softhca_qp *qp,
								 u32 opcode)
{
	if (opcode >= ARRAY_SIZE(softhca_wr_table) ||
	    !(softhca_wr_table[opcode].services & SOFTHCA_SERVICE_BIT(qp->service)))
		return NULL;
	/* Only kernel consumers can use fast registration, and only programs can bind or flush. */
	if (softhca_queue_is_user(&qp->sq) ? opcode == IB_WR_REG_MR :
					     opcode == IB_WR_BIND_MW || opcode == IB_WR_FLUSH)
		return NULL;
	return &softhca_wr_table[opcode];
}

/**
 * softhca_qp_schedule() - Have a softirq run a QP and deliver its events
 * @qp: the QP
 *
 * Context: Any context, with or without the QP's lock.
 */
static inline void softhca_qp_schedule(struct softhca_qp *qp)
{
	queue_work(system_bh_wq, &qp->bh_work);
}

/* cq.c */
u32 softhca_cq_count(struct softhca_cq *cq);
void softhca_cq_resync(struct ib_qp *ibqp);
int softhca_poll_cq(struct ib_cq *ibcq, int num_entries, struct ib_wc *wc);
int softhca_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);

/* log.c */
__printf(2, 3) __cold void softhca_qp_report(const struct softhca_qp *qp, const char *fmt, ...);

/* migrate.c */
void softhca_migrate(struct softhca_qp *qp);

/* receive.c */
void softhca_backlog_work(struct work_struct *work);
void softhca_backlog_destroy(struct softhca_port *port);

/* requester.c */
void softhca_flush_sends(struct softhca_qp *qp);
void softhca_discard_sends(struct softhca_qp *qp);

/* rq.c */
int softhca_rq_alloc_ring(struct softhca_queue *q, u32 max_wr, u32 max_sge,
			  struct ib_udata *udata);
int softhca_rq_init(struct softhca_rq *rq, u32 max_wr, u32 max_sge,
		    struct ib_udata *udata);
int softhca_rq_post(struct softhca_rq *rq, const struct ib_recv_wr *wr,
		    const struct ib_recv_wr **bad_wr);

/* run.c */
void softhca_qp_lock(struct softhca_qp *qp) __acquires(&qp->lock) __acquires(RCU);
void softhca_qp_unlock(struct softhca_qp *qp) __releases(&qp->lock) __releases(RCU);
void softhca_qp_release_path(struct softhca_qp *qp);
void softhca_qp_run(struct softhca_qp *qp);
void softhca_qp_run_user_post(struct softhca_qp *qp);
void softhca_qp_doorbell(struct softhca_qp *qp);
void softhca_qp_init_async(struct softhca_qp *qp);
void softhca_qp_stop_async(struct softhca_qp *qp);

/* sched.c */
void softhca_sched_add_qp(struct softhca_qp *qp, struct ib_udata *udata);
int softhca_sched_init(void);
void softhca_sched_exit(void);

/* state.c */
void softhca_qp_set_state(struct softhca_qp *qp, enum ib_qp_state state);
void softhca_qp_reset(struct softhca_qp *qp);

#endif
