// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where packets enter the transport. A link hands them over at once or through the port's
 * backlog. This file finds the destination QP, checks its state, the source address and
 * the partition key (P_Key), and passes the packet to the responder, the completer or the
 * datagram service. IBA 9.6 lists the checks.
 */
#include "transport/internal.h"

#define MAX_BACKLOG	4096
#define BACKLOG_BATCH	64

/* The part of a packet's addresses that is kept in skb->cb while it is in the backlog */
#define QUEUED_ADDRS_SIZE	offsetof(struct softhca_rx_addrs, smac)
static_assert(sizeof_field(struct sk_buff, cb) >= QUEUED_ADDRS_SIZE);

/* Counts a packet that is dropped for its P_Key or Q_Key, and tells the link. */
void softhca_count_violation(struct softhca_port *port, const struct softhca_packet *pkt,
			     const struct softhca_rx_addrs *addrs, bool is_qkey)
{
	const struct softhca_violation violation = {
		.addrs = addrs,
		.is_qkey = is_qkey,
		.key = is_qkey ? pkt->qkey : pkt->pkey,
		.src_qpn = pkt->src_qpn,
		.dest_qpn = pkt->dest_qpn,
	};

	softhca_count(port, is_qkey ? SOFTHCA_RX_BAD_QKEY : SOFTHCA_RX_BAD_PKEY);
	if (port->dev->link->violation)
		port->dev->link->violation(port, &violation);
}

static void receive_connected(struct softhca_qp *qp, struct softhca_port *port,
			      struct softhca_packet *pkt, const struct softhca_rx_addrs *addrs)
{
	bool response = pkt->flags & SOFTHCA_OP_RESPONSE;

	/* An XRC QP has only a requester or only a responder. */
	if (!softhca_qp_can_receive(qp) || pkt->service != qp->service ||
	    (response && !softhca_qp_has_requester(qp)) ||
	    (!response && !softhca_qp_has_responder(qp)) ||
	    !softhca_follow_migration(qp, port, pkt, addrs) ||
	    !softhca_path_matches(&qp->path, port, addrs)) {
		softhca_count(port, SOFTHCA_RX_NO_QP);
		return;
	}
	if (!softhca_pkeys_match(pkt->pkey, softhca_qp_pkey(qp))) {
		softhca_count_violation(port, pkt, addrs, false);
		return;
	}

	/* The peer has loaded its alternate path too. */
	if (qp->attr.mig_state == IB_MIG_REARM && !pkt->mig_req)
		qp->attr.mig_state = IB_MIG_ARMED;

	if (response)
		softhca_handle_response(qp, pkt);
	else
		softhca_handle_request(qp, pkt);
}

/*
 * A congestion notification packet (CNP): the peer got a packet of @qp's that a switch
 * had marked.
 */
static void receive_cnp(struct softhca_qp *qp, struct softhca_port *port,
			const struct softhca_packet *pkt,
			const struct softhca_rx_addrs *addrs)
{
	if (!softhca_qp_can_receive(qp) ||
	    (qp->service != IB_OPCODE_UD && !softhca_path_matches(&qp->path, port, addrs))) {
		softhca_count(port, SOFTHCA_RX_NO_QP);
		return;
	}
	if (!softhca_pkeys_match(pkt->pkey, softhca_qp_pkey(qp))) {
		softhca_count_violation(port, pkt, addrs, false);
		return;
	}
	softhca_handle_cnp(qp);
	softhca_count(port, SOFTHCA_RX_CONGESTION_NOTICES);
}

static void receive_unicast(struct softhca_port *port, struct softhca_packet *pkt,
			    const struct softhca_rx_addrs *addrs)
{
	struct softhca_qp *qp;

	if (pkt->dest_qpn < ARRAY_SIZE(port->special_qp))
		qp = rcu_dereference(port->special_qp[pkt->dest_qpn]);
	else
		qp = xa_load(&port->dev->qps, pkt->dest_qpn);
	if (!qp) {
		softhca_count(port, SOFTHCA_RX_NO_QP);
		return;
	}

	softhca_qp_lock(qp);
	if (pkt->service == IB_OPCODE_UD)
		softhca_datagram_receive(qp, port, pkt, addrs);
	else if (unlikely(pkt->service == IB_OPCODE_CNP))
		receive_cnp(qp, port, pkt, addrs);
	else
		receive_connected(qp, port, pkt, addrs);
	softhca_qp_unlock(qp);
}

/* Makes @payload, which starts in the linear part of @skb, go on through its page fragments. */
static void add_fragments(struct softhca_buffer *payload, const struct sk_buff *skb,
			  struct rxe_sge *sge)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);

	payload->sge = sge;
	payload->num_sge = 1 + shinfo->nr_frags;
	*sge++ = (struct rxe_sge) { (uintptr_t)payload->data,
				    skb_tail_pointer(skb) - (u8 *)payload->data,
				    SOFTHCA_LOCAL_DMA_KEY };
	for (int i = 0; i < shinfo->nr_frags; i++)
		*sge++ = (struct rxe_sge) { (uintptr_t)skb_frag_address(&shinfo->frags[i]),
					    skb_frag_size(&shinfo->frags[i]),
					    SOFTHCA_LOCAL_DMA_KEY };
}

/**
 * softhca_port_receive() - Process a packet that has arrived at a port, at once
 * @port: the port
 * @skb: the packet, which is consumed. What follows its first SOFTHCA_RX_LINEAR_LEN bytes
 *	may be in up to SOFTHCA_RX_MAX_FRAGS page fragments.
 * @addrs: the packet's addresses
 *
 * The link has made the same checks as for softhca_port_deliver().
 *
 * Context: Softirq, with no lock of the link's held.
 */
void softhca_port_receive(struct softhca_port *port, struct sk_buff *skb,
			  const struct softhca_rx_addrs *addrs)
{
	struct rxe_sge pieces[1 + SOFTHCA_RX_MAX_FRAGS] __uninitialized;
	struct softhca_packet pkt __uninitialized;

	softhca_count(port, SOFTHCA_RX_PACKETS);
	softhca_count_add(port, SOFTHCA_RX_BYTES, skb->len);
	if (!softhca_packet_parse(&pkt, skb)) {
		softhca_count(port, SOFTHCA_RX_MALFORMED);
		kfree_skb(skb);
		return;
	}
	if (skb_is_nonlinear(skb))
		add_fragments(&pkt.payload, skb, pieces);

	rcu_read_lock();
	if (pkt.dest_qpn == IB_MULTICAST_QPN)
		softhca_mcast_receive(port, &pkt, addrs);
	else
		receive_unicast(port, &pkt, addrs);
	rcu_read_unlock();
	consume_skb(skb);
}

/**
 * softhca_port_congested() - Should senders wait, before a port's backlog overflows?
 * @port: the port
 *
 * Return: true if the backlog is at least half full.
 */
bool softhca_port_congested(const struct softhca_port *port)
{
	return skb_queue_len_lockless(&port->backlog) >= MAX_BACKLOG / 2;
}

/*
 * Packets for QP0 (SMPs) overtake data, as they do on VL 15 of a real link. If a port
 * answers late, the subnet manager thinks that it has gone, and removes the routes to it.
 */
static struct sk_buff_head *backlog_for(struct softhca_port *port, const struct sk_buff *skb)
{
	const struct softhca_bth *bth = (const struct softhca_bth *)skb->data;

	return be32_to_cpu(bth->qpn) & SOFTHCA_QPN_MASK ? &port->backlog : &port->smp_backlog;
}

/* Does the link count the packets of @backlog, and so keep them within bounds? */
static bool link_counts(const struct softhca_port *port, const struct sk_buff_head *backlog)
{
	return port->dev->link->consumed && backlog == &port->backlog;
}

/**
 * softhca_port_deliver() - Queue a packet that has arrived at a port
 * @port: the port
 * @skb: the packet, which is linear. It may be a clone, and is consumed.
 * @addrs: the packet's addresses
 *
 * The link has checked the port's state, the destination LID and, for unicast, the
 * destination GID. The transport checks everything from the BTH on, and copies a
 * multicast packet to the attached QPs.
 *
 * Context: Any context, with any lock held.
 * Return: false if the port's backlog was full and the packet is lost.
 */
bool softhca_port_deliver(struct softhca_port *port, struct sk_buff *skb,
			  const struct softhca_rx_addrs *addrs)
{
	struct sk_buff_head *backlog = backlog_for(port, skb);

	if (skb_queue_len_lockless(backlog) >= MAX_BACKLOG && !link_counts(port, backlog)) {
		softhca_count(port, SOFTHCA_RX_OVERRUNS);
		dev_kfree_skb_any(skb);
		return false;
	}
	/* @addrs may point into skb->cb itself. */
	memmove(skb->cb, addrs, QUEUED_ADDRS_SIZE);
	skb_queue_tail(backlog, skb);
	queue_work(system_bh_wq, &port->backlog_work);
	return true;
}

/* Returns true if packets may be left. */
static bool receive_batch(struct softhca_port *port)
{
	struct softhca_rx_addrs addrs = {};

	for (int i = 0; i < BACKLOG_BATCH; i++) {
		bool smp_waits = !skb_queue_empty_lockless(&port->smp_backlog);
		struct sk_buff_head *backlog = smp_waits ? &port->smp_backlog : &port->backlog;
		struct sk_buff *skb = skb_dequeue(backlog);
		u32 mark;

		if (!skb)
			return false;
		mark = skb->mark;
		memcpy(&addrs, skb->cb, QUEUED_ADDRS_SIZE);
		softhca_port_receive(port, skb, &addrs);
		if (link_counts(port, backlog))
			port->dev->link->consumed(port, mark);
		/* A multicast packet can have hundreds of receivers, so a batch can be long. */
		if (task_waits_for_cpu())
			break;
	}
	return true;
}

/**
 * softhca_backlog_work() - Receive a batch of the packets that softhca_port_deliver() queued
 * @work: a port's backlog_work
 *
 * Context: Softirq.
 */
void softhca_backlog_work(struct work_struct *work)
{
	struct softhca_port *port = container_of(work, struct softhca_port, backlog_work);

	WRITE_ONCE(port->backlog_running, true);
	/* Before the backlog can seem empty; pairs with softhca_backlog_idle(). */
	smp_wmb();
	if (receive_batch(port))
		queue_work(system_bh_wq, work);
	/* After the packets have been received; pairs with softhca_backlog_idle(). */
	smp_store_release(&port->backlog_running, false);
}

/* Has each packet that softhca_port_deliver() was given been received? It takes no lock. */
bool softhca_backlog_idle(const struct softhca_port *port)
{
	if (!skb_queue_empty_lockless(&port->backlog))
		return false;
	/* Pairs with the barrier in softhca_backlog_work(). */
	smp_rmb();
	/* Pairs with its release. */
	return !smp_load_acquire(&port->backlog_running);
}

/**
 * softhca_backlog_destroy() - Drop the packets that wait at a port, and stop its work
 * @port: a port to which nothing can deliver any more
 *
 * Context: May sleep.
 */
void softhca_backlog_destroy(struct softhca_port *port)
{
	struct sk_buff *skb;

	disable_work_sync(&port->backlog_work);
	skb_queue_purge(&port->smp_backlog);
	while ((skb = skb_dequeue(&port->backlog))) {
		if (link_counts(port, &port->backlog))
			port->dev->link->consumed(port, skb->mark);
		kfree_skb(skb);
	}
}
