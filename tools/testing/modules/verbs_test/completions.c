// SPDX-License-Identifier: GPL-2.0-only
/* Tests of completion queues (CQs): each polling context, the shared pool, and draining a QP. */
#include "verbs_test.h"

/* More than a CQ handles in one turn. */
#define MESSAGES 300

static bool post_recvs(struct endpoint *end, struct wc_count *wcs, int count)
{
	struct ib_recv_wr wr = { .wr_cqe = &wcs->cqe };

	while (count--)
		if (end->srq ? ib_post_srq_recv(end->srq, &wr, NULL) :
			       ib_post_recv(end->qp, &wr, NULL))
			return false;
	return true;
}

static bool post_sends(struct endpoint *end, struct wc_count *wcs, int count)
{
	struct ib_send_wr wr = {
		.wr_cqe = &wcs->cqe,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
	};

	while (count--)
		if (ib_post_send(end->qp, &wr, NULL))
			return false;
	return true;
}

static void test_context(enum ib_poll_context poll_ctx, const char *name)
{
	bool direct = poll_ctx == IB_POLL_DIRECT, softirq = poll_ctx == IB_POLL_SOFTIRQ;
	struct pair_attr attr = { .poll_ctx = poll_ctx };
	struct wc_count sent, received;
	struct endpoint ends[2];

	wc_count_init(&sent);
	wc_count_init(&received);
	if (!pair_open(ends, &attr) || !need(post_recvs(&ends[1], &received, MESSAGES)) ||
	    !need(post_sends(&ends[0], &sent, MESSAGES)))
		goto out;

	ok(wc_count_wait(&sent, MESSAGES, direct ? ends[0].cq : NULL),
	   "%s: all sends complete", name);
	if (direct)
		ok(ib_process_cq_direct(ends[1].cq, 0) == 0 &&
		   ib_process_cq_direct(ends[1].cq, 11) == 11 && atomic_read(&received.good) == 11,
		   "direct: polling keeps to its budget");
	ok(wc_count_wait(&received, MESSAGES, direct ? ends[1].cq : NULL) &&
	   atomic_read(&received.in_softirq) == (softirq ? MESSAGES : 0) &&
	   atomic_read(&received.in_worker) == (softirq || direct ? 0 : MESSAGES),
	   "%s: all receives complete, in that context", name);

	/* The sends find no receive, so they stay queued. */
	if (!need(post_recvs(&ends[0], &received, MESSAGES)) ||
	    !need(post_sends(&ends[0], &sent, MESSAGES)))
		goto out;
	ib_drain_qp(ends[0].qp);
	ok(atomic_read(&sent.flushed) == MESSAGES && atomic_read(&received.flushed) == MESSAGES,
	   "%s: draining returns with both queues flushed and handled", name);
out:
	pair_close(ends);
}

static void test_pool(struct ib_device *dev)
{
	struct ib_cq *a, *b, *c, *again;
	int rest;

	a = ib_cq_pool_get(dev, 100, 0, IB_POLL_WORKQUEUE);
	if (!need(!IS_ERR(a)))
		return;
	rest = a->cqe - 100;
	b = ib_cq_pool_get(dev, rest, 0, IB_POLL_WORKQUEUE);
	c = ib_cq_pool_get(dev, 1, 0, IB_POLL_WORKQUEUE);
	if (!need(!IS_ERR(b) && !IS_ERR(c)))
		return;
	ok(a == b && c != a, "pool: a CQ is shared until it is full");
	ib_cq_pool_put(c, 1);
	ib_cq_pool_put(b, rest);

	c = ib_cq_pool_get(dev, c->cqe, 0, IB_POLL_WORKQUEUE);
	again = ib_cq_pool_get(dev, rest, 0, IB_POLL_WORKQUEUE);
	b = ib_cq_pool_get(dev, 1, 0, IB_POLL_SOFTIRQ);
	if (!need(!IS_ERR(b) && !IS_ERR(c) && !IS_ERR(again)))
		return;
	ok(again == a, "pool: entries that were put back are used again");
	ok(b->poll_ctx == IB_POLL_SOFTIRQ, "pool: each context has its own");
	ok(resizing_is_refused(a) && ib_destroy_cq_user(a, NULL) == -EBUSY,
	   "pool: a shared CQ is not one user's to resize or destroy");
	ok(fails(ib_cq_pool_get(dev, 1, 0, IB_POLL_DIRECT), -EINVAL) &&
	   fails(ib_cq_pool_get(dev, dev->attrs.max_cqe + 1, 0, IB_POLL_SOFTIRQ), -EINVAL),
	   "pool: direct polling and more than max_cqe are refused");
	ib_cq_pool_put(a, 100 + rest);
	ib_cq_pool_put(b, 1);
	ib_cq_pool_put(c, c->cqe);
}

void test_completions(void)
{
	test_context(IB_POLL_SOFTIRQ, "softirq");
	test_context(IB_POLL_WORKQUEUE, "workqueue");
	test_context(IB_POLL_UNBOUND_WORKQUEUE, "unbound workqueue");
	test_context(IB_POLL_DIRECT, "direct");
	test_pool(devices[0]);
}

static void drain_with_srq(enum ib_poll_context poll_ctx)
{
	struct pair_attr attr = { .poll_ctx = poll_ctx, .srq = true };
	struct wc_count sent, received;
	struct endpoint ends[2];

	wc_count_init(&sent);
	wc_count_init(&received);
	if (pair_open(ends, &attr) && need(post_recvs(&ends[1], &received, MESSAGES)) &&
	    need(post_sends(&ends[0], &sent, MESSAGES)) &&
	    need(wc_count_wait(&sent, MESSAGES, poll_ctx == IB_POLL_DIRECT ? ends[0].cq : NULL))) {
		ib_drain_rq(ends[1].qp);
		ok(atomic_read(&received.good) == MESSAGES &&
		   completion_done(&ends[1].qp->srq_completion),
		   "context %d: a QP on an SRQ drains by its last-WQE event", poll_ctx);
	}
	pair_close(ends);
}

void test_srq_drain(void)
{
	drain_with_srq(IB_POLL_SOFTIRQ);
	drain_with_srq(IB_POLL_WORKQUEUE);
	drain_with_srq(IB_POLL_DIRECT);
}
