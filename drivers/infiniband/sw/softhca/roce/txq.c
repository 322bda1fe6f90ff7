// SPDX-License-Identifier: GPL-2.0-only
/*
 * Flow control towards the netdev: when a QP must wait, and when it may try again.
 * A netdev's queueing discipline (qdisc) can be full in two ways:
 *
 * - It refuses a packet. Nothing says when there is room again, so a timer retries.
 *   The timer's period doubles after each failure, and halves after each success.
 * - It takes packets and drops them later, unseen, as fq_codel does with a queue
 *   that stays long. So once a queue has formed, we keep only a few packets in it.
 *   As with TCP's small queues, a socket owns the packets and is told when they leave.
 */
#include <net/inet_sock.h>
#include <net/neighbour.h>
#include <net/sch_generic.h>

#include "roce/internal.h"

/* Our packets in a qdisc: enough to keep a link busy, and too few for CoDel to drop any */
#define QUEUED_PACKETS	2

#define MIN_PAUSE_US	50U
#define MAX_PAUSE_US	4000U
/* The longest wait for a packet to leave, in case a driver is slow to free what it has sent */
#define OWNER_PAUSE_US	10000U

/*
 * A filter, or a veth peer with a smaller MTU, refuses a packet just as a full qdisc
 * does, but for ever. So a QP waits only for a limited time, which is shorter if the
 * qdisc is empty.
 */
#define MAX_WAIT_QUEUED	HZ
#define MAX_WAIT_EMPTY	(HZ / 20)
/* After its wait has timed out, a QP does not wait for this long, even if some packets pass. */
#define NO_WAIT_PERIOD	HZ

static enum hrtimer_restart pause_ended(struct hrtimer *timer)
{
	softhca_txq_wake(&container_of(timer, struct softhca_roce_txq, timer)->txq);
	return HRTIMER_NORESTART;
}

static void pause_txq(struct softhca_roce_txq *txq, unsigned int us)
{
	if (softhca_txq_stop(&txq->txq))
		hrtimer_start(&txq->timer, ns_to_ktime((u64)us * NSEC_PER_USEC),
			      HRTIMER_MODE_REL_SOFT);
}

static void egress_write_space(struct sock *sk)
{
	struct softhca_txq *txq;

	guard(rcu)();
	txq = rcu_dereference_sk_user_data(sk);
	if (txq)
		softhca_txq_wake(txq);
}

/* The transmit queue that @skb will take */
static struct netdev_queue *pick_queue(struct net_device *ndev, struct sk_buff *skb)
{
	u16 index = ndev->real_num_tx_queues > 1 ? netdev_pick_tx(ndev, skb, NULL) : 0;

	return netdev_get_tx_queue(ndev, index);
}

/* The packets in its qdisc */
static unsigned int queue_length(const struct netdev_queue *queue)
{
	__auto_type qdisc = rcu_dereference_bh(queue->qdisc);

	return qdisc->enqueue && !qdisc_is_empty(qdisc) ? qdisc_qlen_sum(qdisc) : 0;
}

/* Does its qdisc hold nothing back while it is empty? */
static bool can_bypass(const struct netdev_queue *queue)
{
	__auto_type qdisc = rcu_dereference_bh(queue->qdisc);

	return !qdisc->enqueue || qdisc->flags & TCQ_F_CAN_BYPASS;
}

/*
 * A packet for an unresolved neighbour can wait for seconds, for ARP or neighbour
 * discovery. If the egress's socket owned that packet, it would hold up the other QPs.
 */
static bool neighbour_is_known(const struct softhca_path *path)
{
	const struct in6_addr *ip6 = softhca_gid_ip6(&path->dgid);
	const void *daddr = ip6;
	struct neighbour *neigh;
	bool known;

	if (softhca_gid_is_ip4(&path->dgid))
		daddr = &ip6->s6_addr32[3];
	neigh = dst_neigh_lookup(softhca_roce_cache(path)->dst, daddr);
	if (!neigh)
		return false;
	known = READ_ONCE(neigh->nud_state) & NUD_VALID;
	neigh_release(neigh);
	return known;
}

/*
 * Do we have enough packets in a qdisc that holds @length in all? The limit is
 * QUEUED_PACKETS or, if other traffic has made the queue long, half of the queue.
 */
static bool at_queue_limit(struct sock *owner, const struct sk_buff *skb, unsigned int length)
{
	unsigned int ours = sk_wmem_alloc_get(owner) / skb->truesize;

	return ours >= QUEUED_PACKETS && 2 * ours > length;
}

/*
 * Picks the egress that a path's packets wait in. Egress 0 is for the port's netdev. A
 * stacked netdev with a qdisc, such as a container's macvlan, can be full by itself, so
 * it gets one of the others. A hash picks which, so that netdevs need not be tracked as
 * they come and go.
 */
struct softhca_roce_egress *softhca_roce_pick_egress(const struct softhca_path *path)
{
	struct net_device *ndev = READ_ONCE(softhca_roce_cache(path)->dst->dev);
	struct softhca_roce *roce = path->port->priv;

	if (ndev == roce->ndev || !rcu_dereference_bh(netdev_get_tx_queue(ndev, 0)->qdisc)->enqueue)
		return &roce->egresses[0];
	return &roce->egresses[1 + reciprocal_scale(hash_ptr(ndev, 32), SOFTHCA_ROCE_EGRESSES - 1)];
}

/* A packet cannot go now. Has its QP waited too long? The clock starts at the QP's first turn. */
static bool wait_timed_out(struct softhca_path *path, enum softhca_xmit_flags xmit_flags)
{
	unsigned long max_wait = softhca_roce_cache(path)->qdisc_busy ? MAX_WAIT_QUEUED :
									MAX_WAIT_EMPTY;

	if (!path->wait_deadline && xmit_flags & SOFTHCA_XMIT_TURN)
		path->wait_deadline = (jiffies + max_wait) | 1; /* 0 would mean none */
	if (path->wait_deadline && time_after(jiffies, path->wait_deadline))
		path->wait_expired = true;
	return path->wait_expired;
}

/* May @skb, whose flow is set, go to the netdev now? If not, @egress will wake. */
bool softhca_roce_may_xmit(struct softhca_roce_egress *egress, struct softhca_path *path,
			   struct sk_buff *skb, enum softhca_xmit_flags xmit_flags)
{
	struct softhca_roce_cache *cache = softhca_roce_cache(path);
	struct softhca_roce *roce = path->port->priv;
	struct sock *owner = egress->owner->sk;
	struct netdev_queue *queue;
	unsigned int length;

	if (xmit_flags == SOFTHCA_XMIT_NORMAL && softhca_txq_busy(&egress->wait.txq))
		return false;

	queue = pick_queue(roce->ndev, skb);
	length = queue_length(queue);
	cache->qdisc_busy = length;
	cache->qdisc_passes = !length && can_bypass(queue);
	/*
	 * A stacked netdev's limit follows its own qdisc. If two egresses each claimed half
	 * of the port's queue, that queue would grow without end.
	 */
	if (egress != &roce->egresses[0]) {
		length = queue_length(pick_queue(READ_ONCE(cache->dst->dev), skb));
		cache->qdisc_busy |= length > 0;
	}
	if (!cache->qdisc_busy || !neighbour_is_known(path))
		return true;

	if (!(xmit_flags & SOFTHCA_XMIT_URGENT) && at_queue_limit(owner, skb, length) &&
	    !wait_timed_out(path, xmit_flags)) {
		pause_txq(&egress->wait, OWNER_PAUSE_US);
		/* A packet may have left before the txq was stopped. */
		if (!at_queue_limit(owner, skb, length))
			softhca_txq_wake(&egress->wait.txq);
		return false;
	}
	/* Taking a burst apart would not give the socket all of its bytes back. */
	if (!skb->next)
		skb_set_owner_w(skb, owner);
	return true;
}

/* The netdev has taken a packet of @path. */
void softhca_roce_xmit_done(struct softhca_roce_egress *egress, struct softhca_path *path,
			    enum softhca_xmit_flags xmit_flags)
{
	struct softhca_roce_txq *txq = &egress->wait;
	bool reset_wait;

	/*
	 * Success normally resets the QP's wait, but not within NO_WAIT_PERIOD of a
	 * timeout. Nor does an ACK that passes out of turn, which says nothing of the
	 * packet that waits.
	 */
	if (path->wait_expired)
		reset_wait = time_after(jiffies, path->wait_deadline + NO_WAIT_PERIOD);
	else
		reset_wait = xmit_flags != SOFTHCA_XMIT_URGENT;
	if (reset_wait) {
		path->wait_deadline = 0;
		path->wait_expired = false;
	}
	if (xmit_flags & SOFTHCA_XMIT_TURN)
		WRITE_ONCE(txq->pause_us, max(READ_ONCE(txq->pause_us) / 2, MIN_PAUSE_US));
}

/* The netdev has dropped a packet of @path. Returns true if the QP is to wait for @egress. */
bool softhca_roce_wait_after_drop(struct softhca_roce_egress *egress, struct softhca_path *path,
				  enum softhca_xmit_flags xmit_flags)
{
	struct softhca_roce_txq *txq = &egress->wait;
	unsigned int pause_us = READ_ONCE(txq->pause_us);

	if (wait_timed_out(path, xmit_flags))
		return false;
	if (xmit_flags & SOFTHCA_XMIT_TURN) {
		pause_us = min(2 * pause_us, MAX_PAUSE_US);
		WRITE_ONCE(txq->pause_us, pause_us);
	}
	pause_txq(txq, pause_us);
	return true;
}

/* May a packet go to the port itself now? If not, roce->loopback_txq will wake. */
bool softhca_roce_may_loop_back(struct softhca_roce *roce, enum softhca_xmit_flags xmit_flags)
{
	if (xmit_flags & SOFTHCA_XMIT_URGENT)
		return true;
	if (xmit_flags == SOFTHCA_XMIT_NORMAL && softhca_txq_busy(&roce->loopback_txq.txq))
		return false;
	if (!softhca_port_congested(roce->port))
		return true;
	pause_txq(&roce->loopback_txq, roce->loopback_txq.pause_us);
	return false;
}

static void init_txq(struct softhca_roce_txq *txq, unsigned int pause_us)
{
	softhca_txq_init(&txq->txq);
	hrtimer_setup(&txq->timer, pause_ended, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	txq->pause_us = pause_us;
}

static void destroy_txq(struct softhca_roce_txq *txq)
{
	hrtimer_cancel(&txq->timer);
	softhca_txq_destroy(&txq->txq);
}

static int create_owner(struct softhca_roce *roce, struct softhca_roce_egress *egress)
{
	struct socket *owner;
	int err;

	/* It is never bound, so its namespace and family mean nothing. */
	err = sock_create_kern(&init_net, AF_INET, SOCK_DGRAM, IPPROTO_UDP, &owner);
	if (err)
		return err;
	inet_clear_bit(MC_LOOP, owner->sk);
	rcu_assign_sk_user_data(owner->sk, &egress->wait.txq);
	roce->owner_write_space = owner->sk->sk_write_space;
	owner->sk->sk_write_space = egress_write_space;
	egress->owner = owner;
	return 0;
}

/* Call softhca_roce_txqs_destroy() even if this fails. */
int softhca_roce_txqs_init(struct softhca_roce *roce)
{
	int err = 0;

	init_txq(&roce->loopback_txq, MAX_PAUSE_US / 4);
	for (int i = 0; i < SOFTHCA_ROCE_EGRESSES; i++)
		init_txq(&roce->egresses[i].wait, MIN_PAUSE_US);
	for (int i = 0; i < SOFTHCA_ROCE_EGRESSES && !err; i++)
		err = create_owner(roce, &roce->egresses[i]);
	return err;
}

/*
 * No QP is left to send. But packets in a qdisc keep their socket, even after the module
 * has gone, so each socket first gets its original callback back.
 */
void softhca_roce_txqs_destroy(struct softhca_roce *roce)
{
	for (int i = 0; i < SOFTHCA_ROCE_EGRESSES && roce->egresses[i].owner; i++) {
		struct sock *owner = roce->egresses[i].owner->sk;

		WRITE_ONCE(owner->sk_write_space, roce->owner_write_space);
		rcu_assign_sk_user_data(owner, NULL);
	}
	synchronize_rcu_expedited();
	for (int i = 0; i < SOFTHCA_ROCE_EGRESSES; i++) {
		if (roce->egresses[i].owner)
			sock_release(roce->egresses[i].owner);
		destroy_txq(&roce->egresses[i].wait);
	}
	destroy_txq(&roce->loopback_txq);
}
