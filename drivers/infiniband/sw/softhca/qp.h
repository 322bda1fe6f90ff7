/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Queue pairs and the transport.
 *
 *	wqe.c        posts and reads send requests
 *	requester.c  turns them into packets, or hands them to direct.c
 *	acks.c       completes and repeats them as responses and timeouts come
 *	receive.c    finds the QP of an arriving packet
 *	responder.c  executes a request, from a packet or a direct copy alike
 *	replies.c    puts requests in order and answers them with packets
 *	fault.c      brings in the on-demand pages that either half waits for
 *	datagram.c   both ends of UD, QP0 and QP1
 *	transmit.c   hands packets to the link, and waits in turn if it is full
 *	run.c        decides where and when all this runs, and writes the state
 *	explain.c    works out why a request has failed, and report.c says so
 *	sched.c      keeps programs' QPs to their share of the processors
 *
 * Unless a function says otherwise, its caller has done softhca_qp_lock().
 */
#ifndef SOFTHCA_QP_H
#define SOFTHCA_QP_H

#include <linux/hrtimer.h>
#include <linux/timer.h>
#include <uapi/rdma/softhca-errors.h>

#include "packet.h"

/* Packets that a requester may have in flight; it starts from the most. */
#define SOFTHCA_MAX_WINDOW	128
#define SOFTHCA_MIN_WINDOW	4
/* A requester asks for an ACK at least this often, and a responder delays no more. */
#define SOFTHCA_ACK_INTERVAL	32
/* Longer reads are asked for in parts, so that the window limits them too. */
#define SOFTHCA_READ_PACKETS	64

/* What one run may do under the lock, counted in bytes copied */
#define SOFTHCA_BUDGET		SZ_256K
#define SOFTHCA_STEP_COST	SZ_1K

/**
 * struct softhca_requester - the progress of the send queue
 * @next: the request to send from
 * @started: the first request that has never been begun
 * @head_psn: the first PSN of the oldest request, which is at sq.head
 * @unacked_psn: the oldest PSN that is not acknowledged
 * @wqe_psn: the first PSN of request @next
 * @next_psn: the PSN to send
 * @new_psn: the first PSN that has never been sent
 * @asked_psn: the PSN after the last packet that demands a response
 * @slowed_psn: what @new_psn was when congestion last halved the window
 * @deadline: when @unacked_psn times out, in jiffies
 * @window: how many packets may be in flight
 * @reads: requests in flight that need a reply
 * @retries: retries since the last progress
 * @rnr_retries: RNR NAKs since the last progress
 * @recovering: it has gone back, and takes no further sign of loss until progress
 * @rnr_wait: it is waiting for the RNR timer
 * @notify_drained: IB_EVENT_SQ_DRAINED is wanted
 *
 * Indices and PSNs run freely through 32 bits. Nothing is kept for each request:
 * its PSNs follow from its length, which is read from the ring again when it is
 * needed. A program that changes a posted request confuses only its own QP.
 */
struct softhca_requester {
	u32 next;
	u32 started;
	u32 head_psn;
	u32 unacked_psn;
	u32 wqe_psn;
	u32 next_psn;
	u32 new_psn;
	u32 asked_psn;
	u32 slowed_psn;
	unsigned long deadline;
	u8 window;
	u8 reads;
	u8 retries;
	u8 rnr_retries;
	bool recovering;
	bool rnr_wait;
	bool notify_drained;
};

/**
 * struct softhca_reply - a read or an atomic operation that may be asked again
 * @first_psn: its first PSN
 * @packets: how many it has
 * @psn: the PSN to send
 * @msn: for the AETH
 * @srqn: the XRC SRQ whose PD holds the key
 * @flags: those of the request's operation
 * @pending: there is something to send
 * @begun: the next packet is not a response's first
 * @overdue: the peer has asked again for the next packet, which so need not wait its turn
 * @answered: it has been sent whole at least once
 * @remote: what is left to read
 * @original: an atomic operation's result
 */
struct softhca_reply {
	u32 first_psn;
	u32 packets;
	u32 psn;
	u32 msn;
	u32 srqn;
	u16 flags;
	bool pending;
	bool begun;
	bool overdue;
	bool answered;
	struct rxe_sge remote;
	u64 original;
};

/**
 * struct softhca_responder - the progress of incoming requests
 * @psn: the PSN expected
 * @msn: messages completed
 * @acked_psn: what @psn was at the last ACK
 * @message: SOFTHCA_OP_SEND or SOFTHCA_OP_WRITE in mid-message, or else 0
 * @owed: the syndrome to send once the replies are out, or 0
 * @why_invalid: the enum softhca_vendor_err behind the last SOFTHCA_NAK_INVALID
 * @nak_sent: later packets are dropped in silence until @psn comes
 * @established: a request has arrived
 * @has_recv: the QP's @recv holds a request
 * @offset: the message's bytes so far
 * @srqn: the XRC SRQ of the message, and of the QP's @recv
 * @remote: the RETH of a write
 * @next_reply: the first reply that may be pending
 * @num_replies: how many replies there have been
 */
struct softhca_responder {
	u32 psn;
	u32 msn;
	u32 acked_psn;
	u16 message;
	u8 owed;
	u8 why_invalid;
	bool nak_sent;
	bool established;
	bool has_recv;
	u32 offset;
	u32 srqn;
	struct rxe_sge remote;
	u32 next_reply;
	u32 num_replies;
};

/* What modify_qp sets, but for the paths and PSNs */
struct softhca_qp_attr {
	u32 dest_qpn;
	u32 qkey;
	u32 access;
	u16 pkey_index;
	u16 alt_pkey_index;
	enum ib_mig_state mig_state;
	u8 mtu_shift;
	u8 timeout;
	u8 alt_timeout;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
};

/* Where a QP stands with a lane that has turned it away */
enum softhca_lane_state {
	SOFTHCA_LANE_NONE,
	SOFTHCA_LANE_WAITING,
	SOFTHCA_LANE_TURN,	/* it may send one packet ahead of the others */
	SOFTHCA_LANE_SERVED,	/* it has, and calls the next when its run ends */
};

/**
 * struct softhca_qp - a queue pair
 * @lock: covers all that changes, but for what producers own in the rings
 * @state: written by softhca_qp_set_state() alone
 * @ibqp: the core's part
 * @qpn: its number
 * @type: its type
 * @service: the top bits of its opcodes
 * @signal_all: every send request makes a completion
 * @last_wqe_due: IB_EVENT_QP_LAST_WQE_REACHED follows the next flush
 * @mtu_reported: the log has been told that the path MTU is above the port's
 * @vendor_err: why it has failed, as enum softhca_vendor_err
 * @flush_delay: jiffies between looks at a failed user QP's receive queue
 * @events: a bit for each enum ib_event_type that is yet to be raised
 * @attr: its attributes
 * @path: its port, and its peer or the last datagram's destination
 * @alt_path: the alternate path, if its port is set
 * @req: the requester
 * @resp: the responder
 * @lane_state: whether it waits for the link
 * @requests_first: the requester had the first try in the last turn
 * @lane: what it waits for, unless @lane_state is SOFTHCA_LANE_NONE
 * @lane_node: in that lane's waiters
 * @post_lock: orders kernel consumers that post to @sq
 * @sq: the send queue, if it has one
 * @rq: the receive queue, if it has one
 * @recv: the receive request in use
 * @replies: a ring of attr.max_dest_rd_atomic entries, rounded up
 * @num_groups: its multicast attachments, under the device's mcast_lock
 * @timer: for retries, and for flushing
 * @rnr_timer: for RNR waits, which are far shorter than a jiffy
 * @soon_work: a softirq for ACKs, events, and callers that cannot run the QP
 * @bulk_work: a thread for what exceeds the budget of a kernel consumer's run
 * @share: whose turn a program's QP runs in; NULL for a kernel consumer's
 * @share_node: in @share while it waits for that, and else empty; under line_lock
 * @owner: that program's address space, only compared
 * @req_fault: the page that the requester waits for; it sends nothing meanwhile
 * @resp_fault: the responder's; it is "not ready" for what it would refuse meanwhile
 * @rcu: for freeing
 *
 * This outlives @ibqp for RCU readers, who find it in the RESET state. In any
 * other state, whoever holds @lock may use @ibqp and the objects that it names.
 */
struct softhca_qp {
	spinlock_t lock; /* see above */
	enum ib_qp_state state;
	struct ib_qp *ibqp;
	u32 qpn;
	enum ib_qp_type type;
	u8 service;
	bool signal_all;
	bool last_wqe_due;
	bool mtu_reported;
	u8 vendor_err;
	u16 flush_delay;
	unsigned long events;
	struct softhca_qp_attr attr;
	struct softhca_path path;
	struct softhca_path alt_path;
	struct softhca_requester req;
	struct softhca_responder resp;
	enum softhca_lane_state lane_state;
	bool requests_first;
	struct softhca_lane *lane;
	struct list_head lane_node;
	spinlock_t post_lock; /* see above */
	struct softhca_queue sq;
	struct softhca_rq rq;
	struct softhca_recv *recv;
	struct softhca_reply *replies;
	unsigned int num_groups;
	struct timer_list timer;
	struct hrtimer rnr_timer;
	struct work_struct soon_work;
	struct work_struct bulk_work;
	struct softhca_share *share;
	struct list_head share_node;
	const struct mm_struct *owner;
	struct softhca_fault req_fault;
	struct softhca_fault resp_fault;
	struct rcu_head rcu;
};

struct softhca_ibqp {
	struct ib_qp ibqp;
	struct softhca_qp *qp;
};

static inline struct softhca_qp *to_softhca_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct softhca_ibqp, ibqp)->qp;
}

/**
 * struct softhca_verb - what a send request's opcode means
 * @flags: the kind of message, as enum softhca_op_flags; 0 for a local request
 * @services: a bit for each service that has it
 * @completion: the completion's opcode
 * @operations: its packets' operations, by SOFTHCA_PLACE()
 */
struct softhca_verb {
	u16 flags;
	u8 services;
	u8 completion;
	u8 operations[4];
};

/**
 * struct softhca_wqe - a send request, checked and out of the program's reach
 * @wr: the request, less its address vector
 * @verb: what it means
 * @length: the message's length
 * @packets: its PSNs
 * @buffer: its local memory; the scatter list is checked as it is used
 */
struct softhca_wqe {
	struct rxe_send_wr wr;
	const struct softhca_verb *verb;
	u32 length;
	u32 packets;
	struct softhca_buffer buffer;
};

/**
 * struct softhca_run - one go at a send queue
 * @budget: what is left of SOFTHCA_BUDGET
 * @peer: the QP that is locked as well, for direct copies
 */
struct softhca_run {
	int budget;
	struct softhca_qp *peer;
};

/* A step of the requester gives an enum ib_wc_status, or one of these. */
enum {
	SOFTHCA_WAIT = -1,		/* nothing more can go now */
	SOFTHCA_AGAIN = -2,		/* the lock was dropped, and nothing done */
	SOFTHCA_USE_PACKETS = -3,	/* no direct copy is possible */
};

/* Besides a syndrome, the responder can find that a direct copy's source is bad. */
#define SOFTHCA_SOURCE_FAULT	0xff

/* The objects that serve a request: the QP's own, or an XRC SRQ's */
struct softhca_scope {
	struct ib_pd *pd;
	struct ib_srq *srq;
	struct ib_cq *cq;
};

static inline bool softhca_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

static inline bool softhca_qp_reliable(const struct softhca_qp *qp)
{
	return qp->service == IB_OPCODE_RC || qp->service == SOFTHCA_OPCODE_XRC;
}

static inline bool softhca_qp_receives(const struct softhca_qp *qp)
{
	return qp->state >= IB_QPS_RTR && qp->state <= IB_QPS_SQE;
}

static inline bool softhca_qp_sends(const struct softhca_qp *qp)
{
	return (qp->state == IB_QPS_RTS || qp->state == IB_QPS_SQD) && qp->sq.buf;
}

/* Is a packet in flight that the peer must answer? Only then can the requester time out. */
static inline bool softhca_awaits_response(const struct softhca_requester *req)
{
	return req->asked_psn - req->unacked_psn - 1 < req->next_psn - req->unacked_psn;
}

/* Do other QPs wait for this one to finish its turn? */
static inline bool softhca_holds_up_lane(const struct softhca_qp *qp)
{
	return qp->lane_state == SOFTHCA_LANE_TURN || qp->lane_state == SOFTHCA_LANE_SERVED;
}

static inline u32 softhca_port_mtu(const struct softhca_port *port)
{
	return ib_mtu_enum_to_int(READ_ONCE(port->mtu));
}

static inline u32 softhca_qp_mtu(const struct softhca_qp *qp)
{
	return 1U << qp->attr.mtu_shift;
}

/* The packets in a message of @length bytes */
static inline u32 softhca_qp_packets(const struct softhca_qp *qp, u32 length)
{
	return length ? ((length - 1) >> qp->attr.mtu_shift) + 1 : 1;
}

static inline u16 softhca_qp_pkey(const struct softhca_qp *qp)
{
	return READ_ONCE(qp->path.port->pkeys[qp->attr.pkey_index]);
}

/* Finds any QP but QP0 and QP1, for an RCU reader. */
static inline struct softhca_qp *softhca_qp_find(struct softhca_port *port, u32 qpn)
{
	return xa_load(&port->dev->qps, qpn);
}

/* Starts a packet from @qp to its peer. */
static inline void softhca_packet_init(struct softhca_packet *pkt,
				       const struct softhca_qp *qp, u8 operation, u32 psn)
{
	*pkt = (struct softhca_packet) {
		.service = qp->service,
		.migrated = qp->attr.mig_state == IB_MIG_MIGRATED,
		.pkey = softhca_qp_pkey(qp),
		.dest_qpn = qp->attr.dest_qpn,
		.psn = psn,
		.packets = 1,
	};
	softhca_packet_set_operation(pkt, operation);
}

/* Has the QP run and raise its events soon. Any context, with or without the lock. */
static inline void softhca_qp_kick(struct softhca_qp *qp)
{
	queue_work(system_bh_wq, &qp->soon_work);
}

/* acks.c */
void softhca_start_timer(struct softhca_qp *qp);
void softhca_rewind(struct softhca_qp *qp);
void softhca_timeout(struct softhca_qp *qp);
void softhca_take_congestion_notice(struct softhca_qp *qp);
int softhca_take_nak(struct softhca_qp *qp, u8 syndrome);
void softhca_take_response(struct softhca_qp *qp, const struct softhca_packet *pkt);

/* datagram.c */
int softhca_datagram_send(struct softhca_qp *qp, const struct softhca_wqe *wqe,
			  struct softhca_run *run);
bool softhca_datagram_receive(struct softhca_qp *qp, struct softhca_port *port,
			      const struct softhca_packet *pkt,
			      const struct softhca_envelope *env);

/* direct.c */
void softhca_direct_end(struct softhca_qp *qp, struct softhca_run *run);
int softhca_direct_send(struct softhca_qp *qp, const struct softhca_wqe *wqe,
			struct softhca_run *run);
int softhca_direct_datagram(struct softhca_qp *qp, const struct softhca_packet *pkt,
			    struct softhca_run *run);

/* explain.c; each is called just before the QP changes state */
void softhca_explain_send(struct softhca_qp *qp, enum ib_wc_status status);
void softhca_explain_recv(struct softhca_qp *qp, const struct softhca_scope *scope,
			  enum ib_wc_status status, const struct softhca_packet *pkt);
void softhca_explain_invalid(struct softhca_qp *qp, const struct softhca_packet *pkt,
			     enum softhca_vendor_err why);
void softhca_explain_access(struct softhca_qp *qp, const struct softhca_packet *pkt);
void softhca_explain_overflow(struct softhca_qp *qp, const struct ib_cq *cq);

/* mcast.c; neither is called with a QP's lock */
void softhca_mcast_receive(struct softhca_port *port, const struct softhca_packet *pkt,
			   const struct softhca_envelope *env);
void softhca_mcast_detach_all(struct softhca_qp *qp);

/* migrate.c */
void softhca_migrate(struct softhca_qp *qp);
bool softhca_migration_check(struct softhca_qp *qp, struct softhca_port *port,
			     const struct softhca_packet *pkt,
			     const struct softhca_envelope *env);

/* modify.c */
void softhca_qp_reset(struct softhca_qp *qp);

/* modify_check.c; the first needs no lock */
void softhca_cut_wide_values(struct softhca_qp *qp, struct ib_qp_attr *attr, int mask);
int softhca_check_attributes(struct softhca_qp *qp, const struct ib_qp_attr *attr, int mask);
bool softhca_transition_allowed(struct softhca_qp *qp, const struct ib_qp_attr *attr, int mask,
				enum ib_qp_state state);

/* qp.c; needs no lock */
struct ib_qp_cap softhca_qp_cap(const struct softhca_qp *qp);

/* receive.c */
void softhca_violation(struct softhca_port *port, const struct softhca_packet *pkt,
		       const struct softhca_envelope *env, bool is_qkey);

/* replies.c */
void softhca_take_request(struct softhca_qp *qp, struct softhca_packet *pkt);
bool softhca_reply(struct softhca_qp *qp, int budget);
void softhca_last_replies(struct softhca_qp *qp);
void softhca_keep_reply(struct softhca_qp *qp, const struct softhca_packet *pkt);

/* report.c; the first needs no lock */
__printf(2, 3) __cold void softhca_qp_report(const struct softhca_qp *qp, const char *fmt, ...);
__printf(3, 4) __cold void softhca_qp_report_failure(struct softhca_qp *qp,
						     enum softhca_vendor_err why,
						     const char *fmt, ...);

/* requester.c */
bool softhca_has_requests(const struct softhca_qp *qp);
bool softhca_send(struct softhca_qp *qp);
int softhca_request_init(struct softhca_packet *pkt, const struct softhca_qp *qp,
			 const struct softhca_wqe *wqe, u32 max_packets);
void softhca_request_sent(struct softhca_qp *qp, const struct softhca_wqe *wqe,
			  u32 packets, bool done);
void softhca_retire(struct softhca_qp *qp, const struct softhca_wqe *wqe);
void softhca_fail_send(struct softhca_qp *qp, enum ib_wc_status status);
void softhca_flush_sends(struct softhca_qp *qp);
void softhca_discard_sends(struct softhca_qp *qp);

/* responder.c */
bool softhca_qp_scope(const struct softhca_qp *qp, u32 srqn, struct softhca_scope *scope);
bool softhca_recv_get(struct softhca_qp *qp, const struct softhca_scope *scope);
struct softhca_buffer softhca_recv_buffer(struct softhca_qp *qp,
					  const struct softhca_scope *scope, u32 offset);
bool softhca_recv_complete(struct softhca_qp *qp, const struct softhca_scope *scope,
			   struct ib_wc *wc, const struct softhca_packet *pkt);
struct softhca_buffer softhca_remote_buffer(struct softhca_qp *qp,
					    const struct softhca_scope *scope,
					    const struct rxe_sge *remote, u32 access);
u8 softhca_execute(struct softhca_qp *qp, struct softhca_packet *pkt);
void softhca_flush_recvs(struct softhca_qp *qp);

/* run.c; the first five are called without the lock */
void softhca_qp_init_contexts(struct softhca_qp *qp);
void softhca_qp_stop_contexts(struct softhca_qp *qp);
void softhca_qp_release_path(struct softhca_qp *qp);
void softhca_qp_lock(struct softhca_qp *qp) __acquires(&qp->lock) __acquires(RCU);
void softhca_qp_doorbell(struct softhca_qp *qp);
void softhca_qp_unlock(struct softhca_qp *qp) __releases(&qp->lock) __releases(RCU);
bool softhca_qp_run_once(struct softhca_qp *qp);
void softhca_qp_run(struct softhca_qp *qp);
void softhca_qp_take_turn(struct softhca_qp *qp);
void softhca_qp_run_posted(struct softhca_qp *qp);
void softhca_qp_event(struct softhca_qp *qp, enum ib_event_type event);
void softhca_qp_set_state(struct softhca_qp *qp, enum ib_qp_state state);
void softhca_qp_fail(struct softhca_qp *qp, enum ib_event_type event);

/* sched.c; the first two are called without the lock */
void softhca_sched_add_qp(struct softhca_qp *qp, struct ib_udata *udata);
void softhca_sched_remove_qp(struct softhca_qp *qp);
bool softhca_sched_time_is_free(const struct softhca_qp *qp);
bool softhca_sched_may_borrow(const struct softhca_qp *qp, u64 now);
void softhca_sched_borrowed(u64 start);
void softhca_sched_defer(struct softhca_qp *qp);

/* transmit.c */
int softhca_transmit(struct softhca_qp *qp, const struct softhca_packet *pkt, bool urgent);
void softhca_leave_lane(struct softhca_qp *qp);

/* wqe.c */
enum ib_wc_status softhca_wqe_read(struct softhca_qp *qp, u32 index, struct softhca_wqe *wqe);

/* The bytes of inline data or scatter entries that a slot of @sq has room for */
static inline u32 softhca_sq_room(const struct softhca_queue *sq)
{
	return (1U << sq->shift) - sizeof(struct rxe_send_wqe);
}

static inline u32 softhca_sq_max_sge(const struct softhca_queue *sq)
{
	return min_t(u32, softhca_sq_room(sq) / sizeof(struct rxe_sge), SOFTHCA_MAX_SGE);
}

#endif
