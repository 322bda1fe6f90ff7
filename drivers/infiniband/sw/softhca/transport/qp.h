/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The state of a queue pair (QP). Its requester sends the requests of the send queue, and
 * its responder executes those of the peer. Both count packets by packet sequence numbers
 * (PSNs). "rd_atomic" stands for RDMA reads and atomic operations, the requests that need
 * a response with data.
 */
#ifndef SOFTHCA_TRANSPORT_QP_H
#define SOFTHCA_TRANSPORT_QP_H

#include <linux/hrtimer.h>
#include <linux/timer.h>

#include "mem/mem.h"
#include "transport/queues.h"

/*
 * The limits of a requester's window, in packets in flight. It starts at the maximum, is
 * halved by a loss or by congestion, and grows again with each ACK.
 */
#define SOFTHCA_MAX_WINDOW	128
#define SOFTHCA_MIN_WINDOW	4
/*
 * A requester asks for an ACK about once in this many packets, and a responder delays an
 * ACK for no more than this many. No burst has more.
 */
#define SOFTHCA_ACK_INTERVAL	32
/* Longer reads are asked for in parts, so that the window limits them too. */
#define SOFTHCA_MAX_READ_PACKETS 64

/**
 * struct softhca_requester - the progress of the send queue
 * @next_wqe: the index of the request to send next; a retry moves it back
 * @first_unsent_wqe: the index of the first request that has never been begun
 * @head_psn: the first PSN of the oldest request, which is at sq.head
 * @unacked_psn: the oldest PSN that is not acknowledged
 * @wqe_psn: the first PSN of request @next_wqe
 * @next_psn: the PSN to send next; a retry moves it back
 * @first_unsent_psn: the first PSN that has never been sent
 * @ack_req_psn: the PSN after the last packet that was sent with AckReq
 * @cnp_psn: what @first_unsent_psn was when a congestion notification last halved @window
 * @deadline: when @unacked_psn times out, in jiffies
 * @window: how many packets may be in flight
 * @rd_atomic_pending: reads and atomic operations in flight
 * @retries: retries since the last progress
 * @rnr_retries: RNR NAKs since the last progress
 * @recovering: it has rewound, and ignores further signs of loss until it makes progress
 * @rnr_wait: it is waiting for the RNR timer
 * @notify_drained: IB_EVENT_SQ_DRAINED is wanted
 *
 * The cursors are in this order. The last two of each line differ only while the
 * requester is retransmitting or, for the WQEs, is in the middle of a request.
 *
 *	sq.head <= next_wqe <= first_unsent_wqe
 *
 *	head_psn <= unacked_psn <= next_psn <= first_unsent_psn
 *
 * Indices and PSNs wrap only at 2^32. Nothing is kept for each request: its PSNs
 * follow from its length, which is read from the ring again when it is needed. A
 * program that changes a posted request confuses only its own QP.
 */
struct softhca_requester {
	u32 next_wqe;
	u32 first_unsent_wqe;
	u32 head_psn;
	u32 unacked_psn;
	u32 wqe_psn;
	u32 next_psn;
	u32 first_unsent_psn;
	u32 ack_req_psn;
	u32 cnp_psn;
	unsigned long deadline;
	u8 window;
	u8 rd_atomic_pending;
	u8 retries;
	u8 rnr_retries;
	bool recovering;
	bool rnr_wait;
	bool notify_drained;
};

/**
 * struct softhca_resp_resource - what the responder keeps of a read or an atomic operation
 * @first_psn: its first PSN
 * @packets: how many PSNs it takes
 * @psn: the PSN of the next response packet
 * @msn: for the AETH
 * @srqn: the XRC SRQ whose PD holds the key
 * @flags: those of the request's operation
 * @pending: there is something to send
 * @begun: the response's first packet has been sent
 * @overdue: the peer has asked again for a packet that is not yet sent, which makes it urgent
 * @answered: the whole response has been sent at least once
 * @remote: what is left to read
 * @original: an atomic operation's result
 */
struct softhca_resp_resource {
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
 * @current_op: SOFTHCA_OP_SEND or SOFTHCA_OP_WRITE in mid-message, or else 0
 * @pending_aeth: the syndrome of the ACK or NAK to send after the pending responses, or 0
 * @invalid_reason: the enum softhca_vendor_err behind the last SOFTHCA_NAK_INVALID
 * @nak_sent: a NAK is out, so later packets are dropped silently until @psn arrives
 * @established: a request has arrived
 * @has_recv: the QP's @recv holds a request
 * @offset: the message's bytes so far
 * @srqn: the XRC SRQ of the message, and of the QP's @recv
 * @remote: the RETH of a write
 * @res_head: the index of the first responder resource that may have something to send;
 *	a duplicate request moves it back
 * @res_tail: the index of the next responder resource to take; wraps only at 2^32
 */
struct softhca_responder {
	u32 psn;
	u32 msn;
	u32 acked_psn;
	u16 current_op;
	u8 pending_aeth;
	u8 invalid_reason;
	bool nak_sent;
	bool established;
	bool has_recv;
	u32 offset;
	u32 srqn;
	struct rxe_sge remote;
	u32 res_head;
	u32 res_tail;
};

/* What modify_qp sets, but for the paths and PSNs */
struct softhca_qp_attr {
	u32 dest_qpn;
	u32 qkey;
	u32 access;
	u16 pkey_index;
	u16 alt_pkey_index;
	enum ib_mig_state mig_state;
	u8 mtu_shift;	/* log2 of the path MTU */
	u8 timeout;
	u8 alt_timeout;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
};

/* Where a QP stands with a transmit queue (txq) that has refused its packet */
enum softhca_txq_state {
	SOFTHCA_TXQ_NONE,
	SOFTHCA_TXQ_WAITING,
	SOFTHCA_TXQ_TURN,	/* it may send one packet ahead of the others */
	SOFTHCA_TXQ_SERVED,	/* it has sent that packet; the turn ends with this run */
};

/**
 * struct softhca_qp - a queue pair
 * @lock: covers all that changes, except the producer's side of the rings, and the fields for
 *	which another lock is named
 * @state: written by softhca_qp_set_state() alone
 * @ibqp: the core's part
 * @qpn: its number
 * @type: its type
 * @service: the top bits of its opcodes
 * @signal_all: every send request makes a completion
 * @last_wqe_event_pending: IB_EVENT_QP_LAST_WQE_REACHED follows the next flush
 * @mtu_reported: the log has been told that the path MTU is above the port's
 * @vendor_err: why it has failed, as enum softhca_vendor_err
 * @flush_delay: jiffies between checks for new receives to flush, on a program's failed QP
 * @events: a bit for each enum ib_event_type that is yet to be raised
 * @attr: its attributes
 * @path: its port, and its peer or the last datagram's destination
 * @alt_path: the alternate path, if its port is set
 * @req: the requester
 * @resp: the responder
 * @req_key: the requester's last lookup of a key
 * @resp_key: the responder's
 * @peer: the last lookup of a QP for a direct copy
 * @txq_state: whether it waits for room in the link
 * @requests_first: in the last turn at a txq, the requester went before the responder
 * @txq: the link's queue that it waits for, unless @txq_state is SOFTHCA_TXQ_NONE
 * @txq_node: in the waiters of @txq; under the lock of @txq
 * @post_lock: serializes kernel consumers that post to @sq
 * @sq: the send queue, if it has one
 * @rq: the receive queue, if it has one
 * @recv: a copy of the receive WQE in use; NULL if the QP has no responder
 * @resp_resources: a ring of attr.max_dest_rd_atomic entries, rounded up to a power of two
 * @num_groups: its multicast attachments, under the device's mcast_lock
 * @timer: for retries, and for flushing
 * @rnr_timer: for RNR waits, which are far shorter than a jiffy
 * @bh_work: runs the QP in a softirq, for delayed ACKs and for callers that cannot take @lock,
 *	and delivers @events
 * @thread_work: runs a kernel consumer's QP in a thread, when one budget was not enough
 * @sched_group: the group of the program that owns it; NULL for a kernel consumer's QP
 * @sched_node: in @sched_group while it waits for a thread, otherwise empty; under
 *	run_queue_lock
 * @owner_mm: that program's address space, only compared
 * @req_fault: the requester's page fault; it sends nothing while that is pending
 * @resp_fault: the responder's page fault; while that is pending, access errors become RNR
 *	NAKs
 * @rcu: for freeing
 *
 * RCU readers can hold this struct after @ibqp has been freed, and then find it in the
 * RESET state. In any other state, the holder of @lock may use @ibqp and its PD, CQs and SRQ.
 */
struct softhca_qp {
	spinlock_t lock; /* see above */
	enum ib_qp_state state;
	struct ib_qp *ibqp;
	u32 qpn;
	enum ib_qp_type type;
	u8 service;
	bool signal_all;
	bool last_wqe_event_pending;
	bool mtu_reported;
	u8 vendor_err;
	u16 flush_delay;
	unsigned long events;
	struct softhca_qp_attr attr;
	struct softhca_path path;
	struct softhca_path alt_path;
	struct softhca_requester req;
	struct softhca_responder resp;
	struct softhca_lookup req_key;
	struct softhca_lookup resp_key;
	struct softhca_lookup peer;
	enum softhca_txq_state txq_state;
	bool requests_first;
	struct softhca_txq *txq;
	struct list_head txq_node;
	spinlock_t post_lock; /* see above */
	struct softhca_queue sq;
	struct softhca_rq rq;
	struct softhca_recv_wqe *recv;
	struct softhca_resp_resource *resp_resources;
	unsigned int num_groups;
	struct timer_list timer;
	struct hrtimer rnr_timer;
	struct work_struct bh_work;
	struct work_struct thread_work;
	struct softhca_sched_group *sched_group;
	struct list_head sched_node;
	const struct mm_struct *owner_mm;
	struct softhca_fault req_fault;
	struct softhca_fault resp_fault;
	struct rcu_head rcu;
};

/*
 * The core allocates and frees this part. struct softhca_qp is a separate allocation, so
 * that it can be freed by RCU.
 */
struct softhca_ibqp {
	struct ib_qp ibqp;
	struct softhca_qp *qp;
};

static inline struct softhca_qp *to_softhca_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct softhca_ibqp, ibqp)->qp;
}

#endif
