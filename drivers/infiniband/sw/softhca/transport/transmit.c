// SPDX-License-Identifier: GPL-2.0-only
/*
 * Handing packets to the link, and waiting when one of its transmit queues (txqs) is
 * full.
 *
 * If the link refuses a packet, the packet is thrown away and the QP stays as it was: no
 * PSN is spent, no timer starts and no request completes. The QP joins the txq's waiters.
 * When the txq wakes, each waiter in order gets a "turn", in which it builds and sends
 * one packet.
 *
 * While the link has room, it may take several packets of a message in one call, as a
 * "burst". They then share the work that does not depend on a packet's size.
 */
#include "transport/internal.h"

static void schedule_next_turn(struct softhca_txq *txq)
{
	if (!test_bit(0, &txq->stopped) && !list_empty(&txq->waiters))
		queue_work(system_bh_wq, &txq->work);
}

/* Takes the QP off its txq's waiters, or ends its turn, and lets the next QP go. */
void softhca_txq_leave(struct softhca_qp *qp)
{
	struct softhca_txq *txq = qp->txq;

	lockdep_assert_held(&qp->lock);
	if (qp->txq_state == SOFTHCA_TXQ_NONE)
		return;
	spin_lock(&txq->lock);
	if (qp->txq_state == SOFTHCA_TXQ_WAITING)
		list_del(&qp->txq_node);
	else
		txq->turn_given = false;
	spin_unlock(&txq->lock);
	qp->txq_state = SOFTHCA_TXQ_NONE;
	schedule_next_turn(txq);
}

static void join_txq(struct softhca_qp *qp, struct softhca_txq *txq)
{
	if (qp->txq_state == SOFTHCA_TXQ_WAITING)
		return;
	if (qp->txq != txq)
		softhca_txq_leave(qp);

	spin_lock(&txq->lock);
	if (softhca_qp_has_turn(qp))
		txq->turn_given = false;
	if (qp->txq_state == SOFTHCA_TXQ_TURN) {
		/* The link refused its turn's packet, so the QP stays first. */
		list_add(&qp->txq_node, &txq->waiters);
	} else {
		list_add_tail(&qp->txq_node, &txq->waiters);
		softhca_count(qp->path.port, SOFTHCA_TX_WAITS);
	}
	spin_unlock(&txq->lock);
	qp->txq = txq;
	qp->txq_state = SOFTHCA_TXQ_WAITING;
	/* The link may have woken the txq already. */
	schedule_next_turn(txq);
}

static struct softhca_qp *first_waiter(struct softhca_txq *txq)
{
	guard(spinlock)(&txq->lock);
	if (test_bit(0, &txq->stopped) || txq->turn_given)
		return NULL;
	return list_first_entry_or_null(&txq->waiters, struct softhca_qp, txq_node);
}

/* Gives the first waiter its turn. That QP schedules the next turn when it leaves the txq. */
static void give_turn(struct work_struct *work)
{
	struct softhca_txq *txq = container_of(work, struct softhca_txq, work);
	struct softhca_qp *qp;

	guard(rcu)();
	qp = first_waiter(txq);
	if (!qp)
		return;
	softhca_qp_lock(qp);
	if (qp->txq_state == SOFTHCA_TXQ_WAITING && qp->txq == txq) {
		spin_lock(&txq->lock);
		list_del(&qp->txq_node);
		txq->turn_given = true;
		spin_unlock(&txq->lock);
		qp->txq_state = SOFTHCA_TXQ_TURN;
		softhca_qp_take_turn(qp);
	}
	softhca_qp_unlock(qp);
}

/**
 * softhca_txq_init() - Set up a transmit queue
 * @txq: the transmit queue
 */
void softhca_txq_init(struct softhca_txq *txq)
{
	spin_lock_init(&txq->lock);
	INIT_LIST_HEAD(&txq->waiters);
	txq->turn_given = false;
	txq->stopped = 0;
	INIT_WORK(&txq->work, give_turn);
}

/**
 * softhca_txq_destroy() - Stop a transmit queue's work for good
 * @txq: a queue whose QPs have gone, and that nothing can wake any more
 *
 * Context: May sleep.
 */
void softhca_txq_destroy(struct softhca_txq *txq)
{
	disable_work_sync(&txq->work);
}

/**
 * softhca_txq_wake() - Say that a transmit queue has room, so that its waiters try again
 * @txq: the transmit queue
 *
 * Context: Any context.
 */
void softhca_txq_wake(struct softhca_txq *txq)
{
	if (test_and_clear_bit(0, &txq->stopped))
		queue_work(system_bh_wq, &txq->work);
}

/*
 * Must the QP wait? If it has sent its turn's packet and the txq is still busy, this also
 * puts it back at the end of the waiters. Asking first saves building a packet that the
 * link is sure to refuse.
 */
static bool must_wait(struct softhca_qp *qp)
{
	if (qp->txq_state == SOFTHCA_TXQ_SERVED && softhca_txq_busy(qp->txq))
		join_txq(qp, qp->txq);
	return qp->txq_state == SOFTHCA_TXQ_WAITING || qp->txq_state == SOFTHCA_TXQ_SERVED;
}

/*
 * How many packets may go together now, of the @left that follow a message's first? No packet of
 * a burst may be longer than its first. So the message's last packet goes alone if
 * @last_operation gives it another header.
 */
u32 softhca_burst_packets(struct softhca_qp *qp, u32 left, u8 last_operation)
{
	const struct softhca_link_ops *link = qp->path.port->dev->link;
	u32 len = softhca_header_len(qp->service, 0) + softhca_qp_mtu(qp);

	if (softhca_opcode_flags[last_operation] &
	    (SOFTHCA_OP_AETH | SOFTHCA_OP_IMMEDIATE | SOFTHCA_OP_INVALIDATE))
		left--;
	if (left < 2 || !link->max_burst || qp->txq_state != SOFTHCA_TXQ_NONE)
		return 1;
	return min3(left, link->max_burst(&qp->path, len), (u32)SOFTHCA_ACK_INTERVAL);
}

/*
 * Builds and sends a packet or a burst, ahead of the waiting QPs if @urgent. Returns
 * SOFTHCA_WAIT if the link has no room; the QP then runs again in its turn. Returns
 * IB_WC_LOC_PROT_ERR if the payload's keys refuse. If there is no memory, the packets count
 * as sent and lost.
 */
int softhca_transmit(struct softhca_qp *qp, const struct softhca_packet *pkt, bool urgent)
{
	enum softhca_xmit_flags xmit_flags = urgent ? SOFTHCA_XMIT_URGENT : SOFTHCA_XMIT_NORMAL;
	u32 packets = softhca_packet_count(pkt);
	u32 longest = packets > 1 ? softhca_qp_mtu(qp) : pkt->length;
	struct softhca_port *port = qp->path.port;
	struct softhca_txq *txq;
	struct sk_buff *skb;
	unsigned int len;

	lockdep_assert_held(&qp->lock);
	if (unlikely(qp->txq_state == SOFTHCA_TXQ_TURN))
		xmit_flags |= SOFTHCA_XMIT_TURN;
	else if (!urgent && must_wait(qp))
		return SOFTHCA_WAIT;

	if (unlikely(longest > softhca_port_mtu(port)) && !qp->mtu_reported) {
		qp->mtu_reported = true;
		softhca_qp_report(qp, "may lose packets: path MTU %u is above the port's %u",
				  softhca_qp_mtu(qp), softhca_port_mtu(port));
	}

	skb = packets > 1 ? softhca_burst_build(pkt, longest) : softhca_packet_build(pkt);
	if (IS_ERR(skb)) {
		if (PTR_ERR(skb) == -EFAULT)
			return IB_WC_LOC_PROT_ERR;
		softhca_count_add(port, SOFTHCA_TX_DROPS, packets);
		return IB_WC_SUCCESS;
	}
	len = packets * (skb->len - ALIGN(longest, 4)) + ALIGN(pkt->length, 4);
	txq = port->dev->link->xmit(&qp->path, skb, xmit_flags);
	if (unlikely(txq)) {
		join_txq(qp, txq);
		return SOFTHCA_WAIT;
	}
	if (xmit_flags & SOFTHCA_XMIT_TURN)
		qp->txq_state = SOFTHCA_TXQ_SERVED;
	softhca_count_add(port, SOFTHCA_TX_PACKETS, packets);
	softhca_count_add(port, SOFTHCA_TX_BYTES, len);
	return IB_WC_SUCCESS;
}
