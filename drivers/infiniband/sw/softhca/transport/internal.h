/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of transport/ share. Unless a function says otherwise, its caller holds
 * the QP's lock through softhca_qp_lock().
 */
#ifndef SOFTHCA_TRANSPORT_INTERNAL_H
#define SOFTHCA_TRANSPORT_INTERNAL_H

#include "transport/transport.h"

extern bool softhca_direct;

/*
 * A run of a QP holds its lock with bottom halves off, so its work is limited to a budget,
 * in bytes copied. Each packet or request costs at least SOFTHCA_STEP_COST, so that small
 * messages use the budget up too.
 */
#define SOFTHCA_BUDGET		SZ_256K
#define SOFTHCA_STEP_COST	SZ_1K

/**
 * struct softhca_wqe - a send request, checked and out of the program's reach
 * @wr: the request, less its address vector
 * @info: what its opcode means
 * @length: the message's length
 * @packets: how many PSNs it takes
 * @buffer: its local memory; the scatter list is checked as it is used
 */
struct softhca_wqe {
	struct rxe_send_wr wr;
	const struct softhca_wr_info *info;
	u32 length;
	u32 packets;
	struct softhca_buffer buffer;
};

/**
 * struct softhca_send_ctx - the state of one run of the requester
 * @budget: what is left of SOFTHCA_BUDGET
 * @peer: the QP that is locked as well, for direct copies
 */
struct softhca_send_ctx {
	int budget;
	struct softhca_qp *peer;
};

/* The requester's functions return an enum ib_wc_status, or one of these. */
enum {
	SOFTHCA_WAIT = -1,		/* nothing more can go now */
	SOFTHCA_AGAIN = -2,		/* the QP's lock was dropped; start again */
	SOFTHCA_USE_PACKETS = -3,	/* no direct copy is possible */
};

/* Has a request failed, as opposed to succeeded or met one of the cases above? */
static inline bool softhca_is_wc_error(int status)
{
	return status > 0;
}

/* Not a syndrome on the wire: the requester's own buffer failed during a direct copy. */
#define SOFTHCA_DIRECT_BAD_SOURCE	0xff

/* The PD, SRQ and CQ that serve an incoming request: the QP's own, or those of an XRC SRQ */
struct softhca_resp_objs {
	struct ib_pd *pd;
	struct ib_srq *srq;
	struct ib_cq *cq;
};

/* Is @a before @b, for PSNs and ring indices that wrap at 2^32? */
static inline bool softhca_seq_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

static inline bool softhca_qp_is_reliable(const struct softhca_qp *qp)
{
	return qp->service == IB_OPCODE_RC || qp->service == SOFTHCA_OPCODE_XRC;
}

/* All QPs have a requester, but for XRC receive QPs. */
static inline bool softhca_qp_has_requester(const struct softhca_qp *qp)
{
	return qp->sq.buf;
}

/* All QPs have a responder, but for XRC send QPs. */
static inline bool softhca_qp_has_responder(const struct softhca_qp *qp)
{
	return qp->recv;
}

static inline bool softhca_qp_can_receive(const struct softhca_qp *qp)
{
	return qp->state >= IB_QPS_RTR && qp->state <= IB_QPS_SQE;
}

static inline bool softhca_qp_can_send(const struct softhca_qp *qp)
{
	return (qp->state == IB_QPS_RTS || qp->state == IB_QPS_SQD) &&
	       softhca_qp_has_requester(qp);
}

/*
 * Is a packet with AckReq in flight, which the peer must answer? Only then can the
 * requester time out. The test is unacked_psn < ack_req_psn <= next_psn, modulo 2^32.
 */
static inline bool softhca_awaits_response(const struct softhca_requester *req)
{
	return req->ack_req_psn - req->unacked_psn - 1 < req->next_psn - req->unacked_psn;
}

/* May the responder have something to send? */
static inline bool softhca_has_responses(const struct softhca_qp *qp)
{
	return qp->resp.res_head != qp->resp.res_tail || qp->resp.pending_aeth;
}

/* Has the QP been given a turn at a txq, which the other waiters need it to end? */
static inline bool softhca_qp_has_turn(const struct softhca_qp *qp)
{
	return qp->txq_state == SOFTHCA_TXQ_TURN || qp->txq_state == SOFTHCA_TXQ_SERVED;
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

/* Starts a packet from @qp to its peer. */
static inline void softhca_packet_init(struct softhca_packet *pkt,
				       const struct softhca_qp *qp, u8 operation, u32 psn)
{
	*pkt = (struct softhca_packet) {
		.service = qp->service,
		.mig_req = qp->attr.mig_state == IB_MIG_MIGRATED,
		.pkey = softhca_qp_pkey(qp),
		.dest_qpn = qp->attr.dest_qpn,
		.psn = psn,
		.packets = 1,
	};
	softhca_packet_set_operation(pkt, operation);
}

/* completer.c */
void softhca_start_ack_timer(struct softhca_qp *qp);
void softhca_rewind_sq(struct softhca_qp *qp);
void softhca_handle_cnp(struct softhca_qp *qp);
void softhca_handle_ack_timeout(struct softhca_qp *qp);
int softhca_handle_nak(struct softhca_qp *qp, u8 syndrome);
void softhca_handle_response(struct softhca_qp *qp, const struct softhca_packet *pkt);

/* cq.c */
bool softhca_cq_push(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited);
void softhca_cq_clean(struct ib_cq *ibcq, struct ib_qp *ibqp);

/* datagram.c */
int softhca_datagram_send(struct softhca_qp *qp, const struct softhca_wqe *wqe,
			  struct softhca_send_ctx *ctx);
bool softhca_datagram_receive(struct softhca_qp *qp, struct softhca_port *port,
			      const struct softhca_packet *pkt,
			      const struct softhca_rx_addrs *addrs);

/* direct.c */
void softhca_direct_unlock_peer(struct softhca_qp *qp, struct softhca_send_ctx *ctx);
int softhca_direct_send(struct softhca_qp *qp, const struct softhca_wqe *wqe,
			struct softhca_send_ctx *ctx);
int softhca_direct_datagram(struct softhca_qp *qp, const struct softhca_packet *pkt,
			    struct softhca_send_ctx *ctx);

/* explain.c */
void softhca_explain_send(struct softhca_qp *qp, enum ib_wc_status status);
void softhca_explain_recv(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
			  enum ib_wc_status status, const struct softhca_packet *pkt);
void softhca_explain_invalid(struct softhca_qp *qp, const struct softhca_packet *pkt,
			     enum softhca_vendor_err why);
void softhca_explain_access(struct softhca_qp *qp, const struct softhca_packet *pkt);
void softhca_explain_overflow(struct softhca_qp *qp, const struct ib_cq *cq);

/* log.c */
__printf(3, 4) __cold void softhca_qp_report_failure(struct softhca_qp *qp,
						     enum softhca_vendor_err why,
						     const char *fmt, ...);

/* mcast.c */
void softhca_mcast_receive(struct softhca_port *port, const struct softhca_packet *pkt,
			   const struct softhca_rx_addrs *addrs);

/* migrate.c */
bool softhca_follow_migration(struct softhca_qp *qp, struct softhca_port *port,
			      const struct softhca_packet *pkt,
			      const struct softhca_rx_addrs *addrs);

/* packet.c */
bool softhca_packet_parse(struct softhca_packet *pkt, const struct sk_buff *skb);
struct sk_buff *softhca_packet_build(const struct softhca_packet *pkt);
struct sk_buff *softhca_burst_build(const struct softhca_packet *burst, u32 mtu);

/* receive.c */
bool softhca_backlog_idle(const struct softhca_port *port);
void softhca_count_violation(struct softhca_port *port, const struct softhca_packet *pkt,
			     const struct softhca_rx_addrs *addrs, bool is_qkey);

/* requester.c */
void softhca_complete_send(struct softhca_qp *qp, const struct softhca_wqe *wqe);
void softhca_fail_send(struct softhca_qp *qp, enum ib_wc_status status);
int softhca_request_init(struct softhca_packet *pkt, const struct softhca_qp *qp,
			 const struct softhca_wqe *wqe, u32 max_packets);
void softhca_request_sent(struct softhca_qp *qp, const struct softhca_wqe *wqe,
			  u32 packets, bool needs_no_ack);
bool softhca_has_requests(const struct softhca_qp *qp);
bool softhca_run_requester(struct softhca_qp *qp);

/* responder.c */
bool softhca_find_resp_objs(const struct softhca_qp *qp, u32 srqn, struct softhca_resp_objs *objs);
bool softhca_recv_get(struct softhca_qp *qp, const struct softhca_resp_objs *objs);
struct softhca_buffer softhca_recv_buffer(struct softhca_qp *qp,
					  const struct softhca_resp_objs *objs, u32 offset);
bool softhca_recv_complete(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
			   struct ib_wc *wc, const struct softhca_packet *pkt);
void softhca_flush_recvs(struct softhca_qp *qp);
struct softhca_buffer softhca_remote_buffer(struct softhca_qp *qp,
					    const struct softhca_resp_objs *objs,
					    const struct rxe_sge *remote, u32 access);
u8 softhca_execute_request(struct softhca_qp *qp, struct softhca_packet *pkt);

/* responses.c */
bool softhca_send_responses(struct softhca_qp *qp, int budget);
void softhca_send_last_responses(struct softhca_qp *qp);
void softhca_save_response(struct softhca_qp *qp, const struct softhca_packet *pkt);
void softhca_handle_request(struct softhca_qp *qp, struct softhca_packet *pkt);

/* rq.c */
bool softhca_rq_get_wqe(struct softhca_rq *rq, struct softhca_recv_wqe *recv);
bool softhca_srq_get_wqe(struct softhca_srq *srq, struct softhca_recv_wqe *recv);

/* run.c */
bool softhca_qp_run_once(struct softhca_qp *qp);
void softhca_qp_take_turn(struct softhca_qp *qp);

/* sched.c */
void softhca_sched_remove_qp(struct softhca_qp *qp);
void softhca_sched_defer(struct softhca_qp *qp);
bool softhca_sched_delays_no_task(const struct softhca_qp *qp);
bool softhca_sched_within_quota(const struct softhca_qp *qp, u64 now);
void softhca_sched_charge_quota(u64 start);

/* state.c */
void softhca_qp_queue_event(struct softhca_qp *qp, enum ib_event_type event);
void softhca_qp_fail(struct softhca_qp *qp, enum ib_event_type event);
void softhca_qp_flush(struct softhca_qp *qp);

/* transmit.c */
void softhca_txq_leave(struct softhca_qp *qp);
u32 softhca_burst_packets(struct softhca_qp *qp, u32 left, u8 last_operation);
int softhca_transmit(struct softhca_qp *qp, const struct softhca_packet *pkt, bool urgent);

/* wqe.c */
enum ib_wc_status softhca_wqe_read(struct softhca_qp *qp, u32 index, struct softhca_wqe *wqe);

#endif
