// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping programs' QPs to their share of the CPUs. Packets and timers give a QP work in
 * softirqs, which take their time from whichever task they interrupt, and a program can
 * keep that up for ever. So a program's QP runs in a softirq only
 *
 *	- if it interrupts that same program, or an idle CPU, or
 *	- within a quota: a small part of each CPU's time, for the sake of latency.
 *
 * Otherwise the QP joins a run queue and waits for a thread, which the kernel's scheduler
 * keeps to its share. A program's QPs form a group. The threads serve the groups in turn,
 * and each group's QPs in turn, so a program with many QPs does not hold up the others.
 */
#include <linux/kthread.h>
#include <linux/sched/clock.h>
#include <linux/sched/stat.h>

#include "transport/internal.h"

/*
 * A thread has a tenth of an ordinary task's weight. Such a task then keeps 47% of a CPU
 * that it shares with one thread and with a polling program.
 */
#define THREAD_NICE	10
#define MAX_THREADS	16U

/* The quota: 1/QUOTA_RATIO of each CPU's time, and at most QUOTA_BURST_NS at a stretch */
#define QUOTA_RATIO	8
#define QUOTA_BURST_NS	(500 * NSEC_PER_USEC)

/* The groups that have a QP waiting. run_queue_lock covers this list and the groups' lists. */
static LIST_HEAD(run_queue);
static DEFINE_SPINLOCK(run_queue_lock);
static DECLARE_WAIT_QUEUE_HEAD(idle_threads);
static struct task_struct *threads[MAX_THREADS];
static unsigned int num_threads;

/* XRC receive QPs belong to no one program. */
static struct softhca_sched_group xrc_group = { .qps = LIST_HEAD_INIT(xrc_group.qps) };

/*
 * When this CPU's quota will have refilled, by local_clock(). A run of n nanoseconds puts
 * that off by QUOTA_RATIO * n.
 */
static DEFINE_PER_CPU(u64, quota_full_at);

/**
 * softhca_sched_add_qp() - Put a new QP in its program's scheduling group
 * @qp: the QP
 * @udata: the program's request, or NULL for a kernel consumer
 *
 * A kernel consumer's QP gets no group.
 */
void softhca_sched_add_qp(struct softhca_qp *qp, struct ib_udata *udata)
{
	struct softhca_ucontext *context;

	INIT_LIST_HEAD(&qp->sched_node);
	qp->owner_mm = current->mm;
	if (qp->type == IB_QPT_XRC_TGT) {
		qp->sched_group = &xrc_group;
	} else if (udata) {
		context = rdma_udata_to_drv_context(udata, struct softhca_ucontext, ibucontext);
		qp->sched_group = &context->sched_group;
	}
}

static void dequeue_qp(struct softhca_qp *qp)
{
	lockdep_assert_held(&run_queue_lock);
	list_del_init(&qp->sched_node);
	if (list_empty(&qp->sched_group->qps))
		list_del(&qp->sched_group->node);
}

/*
 * Takes a QP that is being destroyed off the run queue. It is in the RESET state, so
 * nothing queues it again.
 */
void softhca_sched_remove_qp(struct softhca_qp *qp)
{
	guard(spinlock_bh)(&run_queue_lock);
	if (!list_empty(&qp->sched_node))
		dequeue_qp(qp);
}

/* Returns false if the QP was queued already, or is in the RESET state. */
static bool enqueue_qp(struct softhca_qp *qp)
{
	bool is_new;

	lockdep_assert_held(&qp->lock);
	/* A run that dropped the lock may find that the QP is being destroyed. */
	if (qp->state == IB_QPS_RESET)
		return false;

	guard(spinlock)(&run_queue_lock);
	is_new = list_empty(&qp->sched_node);
	if (list_empty(&qp->sched_group->qps))
		list_add_tail(&qp->sched_group->node, &run_queue);
	if (is_new)
		list_add_tail(&qp->sched_node, &qp->sched_group->qps);
	return is_new;
}

/* Has a thread run the QP. */
void softhca_sched_defer(struct softhca_qp *qp)
{
	if (enqueue_qp(qp))
		wake_up(&idle_threads);
}

/* Would a run here and now take nothing from any task but the QP's own program? */
bool softhca_sched_delays_no_task(const struct softhca_qp *qp)
{
	if (task_waits_for_cpu())
		return false;
	if (is_idle_task(current))
		return true;
	/*
	 * With IRQ time accounting, a softirq's time is charged to no task. The program's
	 * time slice would then never end, and other tasks on this CPU would wait.
	 */
	if (IS_ENABLED(CONFIG_IRQ_TIME_ACCOUNTING) && !single_task_running())
		return false;
	return current->mm && current->mm == qp->owner_mm;
}

/*
 * May the QP run now, on this CPU's quota? A program that has QPs waiting for a thread
 * may not, which leaves the quota to the other programs.
 */
bool softhca_sched_within_quota(const struct softhca_qp *qp, u64 now)
{
	return qp->state != IB_QPS_RESET && list_empty(&qp->sched_group->qps) &&
	       __this_cpu_read(quota_full_at) < now + QUOTA_RATIO * QUOTA_BURST_NS;
}

/* Charges this CPU's quota for a run that began at @start and has just ended. */
void softhca_sched_charge_quota(u64 start)
{
	u64 from = max(__this_cpu_read(quota_full_at), start);

	__this_cpu_write(quota_full_at, from + QUOTA_RATIO * (local_clock() - start));
}

static struct softhca_qp *pick_next_qp(void)
{
	struct softhca_sched_group *sched_group;
	struct softhca_qp *qp;

	guard(spinlock_bh)(&run_queue_lock);
	sched_group = list_first_entry_or_null(&run_queue, struct softhca_sched_group, node);
	if (!sched_group)
		return NULL;
	qp = list_first_entry(&sched_group->qps, struct softhca_qp, sched_node);
	list_move_tail(&sched_group->node, &run_queue);
	dequeue_qp(qp);
	return qp;
}

static void run_next(void)
{
	struct softhca_qp *qp;

	guard(rcu)();
	qp = pick_next_qp();
	if (!qp)
		return;
	softhca_qp_lock(qp);
	/* Wake no other thread: this one is about to look at the run queue again. */
	if (softhca_qp_run_once(qp))
		enqueue_qp(qp);
	softhca_qp_unlock(qp);
}

static int sched_thread(void *unused)
{
	while (!kthread_should_stop()) {
		wait_event_idle_exclusive(idle_threads,
					  !list_empty(&run_queue) || kthread_should_stop());
		run_next();
		cond_resched();
	}
	return 0;
}

/**
 * softhca_sched_init() - Start the threads that run programs' QPs, when the module loads
 *
 * Return: 0 or a negative errno.
 */
int softhca_sched_init(void)
{
	num_threads = min(num_online_cpus(), MAX_THREADS);
	return softhca_threads_start(threads, num_threads, sched_thread, "softhca", THREAD_NICE);
}

/**
 * softhca_sched_exit() - Stop the threads that run programs' QPs, when the module unloads
 */
void softhca_sched_exit(void)
{
	softhca_threads_stop(threads, num_threads);
}
