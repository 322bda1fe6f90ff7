// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where and when a QP runs. To run a QP is to let its responder and requester send what
 * they have. Whatever gives a QP work (a doorbell, a packet, a timer or a page that has
 * arrived) runs it at once, for up to SOFTHCA_BUDGET bytes. The rest is left to a thread:
 * a work item for a kernel consumer's QP, and a thread of sched.c for a program's.
 * sched.c also limits how much a program's QP may run at once.
 */
#include <linux/sched/clock.h>
#include <linux/wait_bit.h>

#include "transport/internal.h"

#define THREAD_RUNS	16	/* runs before thread_work() lets other work items in */
#define POST_RUNS	64	/* the most runs before a program's post returns */
#define MAX_FLUSH_DELAY	(HZ / 4)

struct workqueue_struct *softhca_wq __ro_after_init;

/**
 * softhca_qp_lock() - Lock a QP
 * @qp: the QP
 *
 * Also turns bottom halves off and enters an RCU read section, in which the data path
 * looks up keys and other QPs.
 *
 * Context: Interrupts are on.
 */
void softhca_qp_lock(struct softhca_qp *qp) __acquires(&qp->lock) __acquires(RCU)
{
	rcu_read_lock();
	spin_lock_bh(&qp->lock);
}

/**
 * softhca_qp_unlock() - Undo softhca_qp_lock()
 * @qp: the QP
 */
void softhca_qp_unlock(struct softhca_qp *qp) __releases(&qp->lock) __releases(RCU)
{
	spin_unlock_bh(&qp->lock);
	rcu_read_unlock();
}

/**
 * softhca_qp_release_path() - Drop the route that the link has cached for a QP
 * @qp: the QP
 *
 * Context: Takes the QP's lock.
 */
void softhca_qp_release_path(struct softhca_qp *qp)
{
	softhca_qp_lock(qp);
	softhca_path_release(&qp->path);
	softhca_qp_unlock(qp);
}

/*
 * Runs the responder and the requester for one budget each, and flushes after an error.
 * Returns true if work is left. May drop the QP's lock and take it again.
 */
bool softhca_qp_run_once(struct softhca_qp *qp)
{
	bool more = false;

	/*
	 * A turn at a txq allows only one packet. So that neither starves, the requester
	 * and the responder go first alternately.
	 */
	if (unlikely(qp->txq_state == SOFTHCA_TXQ_TURN)) {
		qp->requests_first = !qp->requests_first;
		if (qp->requests_first)
			more = softhca_run_requester(qp);
	}
	if (softhca_has_responses(qp))
		more |= softhca_send_responses(qp, SOFTHCA_BUDGET);
	more |= softhca_run_requester(qp);
	if (unlikely(softhca_qp_has_turn(qp)))
		softhca_txq_leave(qp);
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_SQE)
		softhca_qp_flush(qp);
	return more;
}

/*
 * Sends an ACK or a one-packet response, which costs no more than the packet that asked
 * for it. Returns true if the QP has more to do, and so needs a full run.
 */
static bool send_short_responses(struct softhca_qp *qp)
{
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_SQE)
		return true;
	if (softhca_send_responses(qp, SOFTHCA_STEP_COST))
		return true;
	return softhca_has_requests(qp) || qp->req.notify_drained;
}

/* Runs a program's QP in another task's time, if the CPU's quota allows. True if work is left. */
static bool run_within_quota(struct softhca_qp *qp)
{
	bool more;
	u64 start;

	if (!send_short_responses(qp))
		return false;
	start = local_clock();
	if (!softhca_sched_within_quota(qp, start))
		return true;
	more = softhca_qp_run_once(qp);
	softhca_sched_charge_quota(start);
	return more;
}

/**
 * softhca_qp_run() - Let a QP send what it has, now or in a thread
 * @qp: the QP
 *
 * Context: The QP's lock is held. May drop it and take it again.
 */
void softhca_qp_run(struct softhca_qp *qp)
{
	if (!qp->sched_group) {
		/* A kernel consumer's QP, which sched.c does not limit */
		if (softhca_qp_run_once(qp))
			queue_work(softhca_wq, &qp->thread_work);
	} else if (softhca_sched_delays_no_task(qp)) {
		if (softhca_qp_run_once(qp))
			softhca_sched_defer(qp);
	} else if (run_within_quota(qp)) {
		softhca_sched_defer(qp);
	}
}

/*
 * Runs a QP whose turn at a txq has come. Others wait behind it, so it runs at once,
 * whatever sched.c would say.
 */
void softhca_qp_take_turn(struct softhca_qp *qp)
{
	softhca_qp_run_once(qp);
	if (qp->txq_state != SOFTHCA_TXQ_WAITING)
		softhca_qp_run(qp);
}

/**
 * softhca_qp_run_user_post() - Run the QP of a program that has just posted
 * @qp: the QP
 *
 * The program's own task does up to POST_RUNS budgets of the work, since the scheduler
 * then charges the right task.
 *
 * Context: Process context, with the QP's lock held. May drop the lock and sleep.
 */
void softhca_qp_run_user_post(struct softhca_qp *qp)
{
	for (int runs = 1; softhca_qp_run_once(qp); runs++) {
		if (runs == POST_RUNS) {
			softhca_sched_defer(qp);
			return;
		}
		softhca_qp_unlock(qp);
		cond_resched();
		softhca_qp_lock(qp);
	}
}

/**
 * softhca_qp_doorbell() - Run the QP of a kernel consumer that has just posted
 * @qp: the QP
 *
 * Context: Any context. Takes the QP's lock.
 */
void softhca_qp_doorbell(struct softhca_qp *qp)
{
	/* The network cannot be entered with interrupts off. */
	if (irqs_disabled() || in_hardirq()) {
		softhca_qp_schedule(qp);
		return;
	}
	softhca_qp_lock(qp);
	softhca_qp_run(qp);
	softhca_qp_unlock(qp);
}

static void thread_work(struct work_struct *work)
{
	struct softhca_qp *qp = container_of(work, struct softhca_qp, thread_work);

	for (int i = 0; i < THREAD_RUNS; i++) {
		bool more;

		softhca_qp_lock(qp);
		more = softhca_qp_run_once(qp);
		softhca_qp_unlock(qp);
		if (!more)
			return;
		cond_resched();
	}
	queue_work(softhca_wq, work);
}

static void bh_work(struct work_struct *work)
{
	struct softhca_qp *qp = container_of(work, struct softhca_qp, bh_work);
	struct ib_qp *ibqp = qp->ibqp;
	unsigned long events, type;

	softhca_qp_lock(qp);
	softhca_qp_run(qp);
	events = qp->events;
	qp->events = 0;
	softhca_qp_unlock(qp);

	for_each_set_bit(type, &events, BITS_PER_LONG) {
		struct ib_event event = {
			.device = ibqp->device,
			.element.qp = ibqp,
			.event = type,
		};

		if (ibqp->event_handler)
			ibqp->event_handler(&event, ibqp->qp_context);
	}
}

/* The timers are cancelled only when the QP is destroyed, so either may find nothing to do. */
static void timer_expired(struct timer_list *timer)
{
	struct softhca_qp *qp = timer_container_of(qp, timer, timer);

	softhca_qp_lock(qp);
	if (qp->state == IB_QPS_ERR)
		qp->flush_delay = min(2 * qp->flush_delay, MAX_FLUSH_DELAY);
	else
		softhca_handle_ack_timeout(qp);
	softhca_qp_run(qp);
	softhca_qp_unlock(qp);
}

static enum hrtimer_restart rnr_timer_expired(struct hrtimer *timer)
{
	struct softhca_qp *qp = container_of(timer, struct softhca_qp, rnr_timer);

	softhca_qp_lock(qp);
	qp->req.rnr_wait = false;
	softhca_qp_run(qp);
	softhca_qp_unlock(qp);
	return HRTIMER_NORESTART;
}

/* Runs on an ODP thread: brings in the page, and lets the QP repeat its access. */
static void serve_fault(struct softhca_odp_job *job)
{
	struct softhca_fault *fault = container_of(job, struct softhca_fault, job);
	struct softhca_qp *qp = container_of(fault->lock, struct softhca_qp, lock);
	int err = softhca_fault_resolve(fault);

	softhca_qp_lock(qp);
	WRITE_ONCE(fault->pending, false);
	fault->failed = err;
	if (err)
		softhca_count(qp->path.port, SOFTHCA_FAILED_PAGE_FAULTS);
	softhca_qp_run(qp);
	softhca_qp_unlock(qp);

	/* The QP may have been freed by now, but wake_up_var() only hashes the address. */
	smp_mb(); /* pairs with the barrier in wait_var_event() */
	wake_up_var(fault);
}

static void init_fault(struct softhca_fault *fault, struct softhca_qp *qp)
{
	fault->lock = &qp->lock;
	fault->path = &qp->path;
	softhca_odp_job_init(&fault->job, serve_fault);
}

/**
 * softhca_qp_init_async() - Set up a new QP's timers, work items and page faults
 * @qp: the QP
 */
void softhca_qp_init_async(struct softhca_qp *qp)
{
	timer_setup(&qp->timer, timer_expired, 0);
	hrtimer_setup(&qp->rnr_timer, rnr_timer_expired, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	INIT_WORK(&qp->bh_work, bh_work);
	INIT_WORK(&qp->thread_work, thread_work);
	init_fault(&qp->req_fault, qp);
	init_fault(&qp->resp_fault, qp);
}

/**
 * softhca_qp_stop_async() - Stop a QP's timers, work items and page faults for good
 * @qp: a QP that is being destroyed, and is in the RESET state
 *
 * In that state the QP raises no fault and starts no RNR timer. The other timer and the
 * work items are shut down, so nothing can start them again.
 *
 * Context: May sleep. The QP's lock is not held.
 */
void softhca_qp_stop_async(struct softhca_qp *qp)
{
	/* A pending fault holds a reference to its region, so it cannot be cancelled. */
	softhca_fault_wait(&qp->req_fault);
	softhca_fault_wait(&qp->resp_fault);
	hrtimer_cancel(&qp->rnr_timer);
	timer_shutdown_sync(&qp->timer);
	disable_work_sync(&qp->bh_work);
	disable_work_sync(&qp->thread_work);
	softhca_sched_remove_qp(qp);
}
