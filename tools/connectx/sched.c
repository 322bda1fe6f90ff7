// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tasks and timers, for the one thread that runs all cards.
 *
 * Timers count the time that the model spent idle, and a fixed step for each batch of work.
 * So a QP does not time out because the host was slow to run the QP that answers it.
 */
#include "link/link.h"

/* The guest's accesses wait for no more than this many turns. */
#define TURNS_PER_BATCH	8
#define NS_PER_BATCH	(20 * NSEC_PER_USEC)

static TAILQ_HEAD(, task) tasks = TAILQ_HEAD_INITIALIZER(tasks);
static LIST_HEAD(, timer) timers;
static u64 now;
/* No timer expires before this. */
static u64 earliest = UINT64_MAX;

void task_wake(struct task *task)
{
	if (!task->queued)
		TAILQ_INSERT_TAIL(&tasks, task, node);
	task->queued = true;
}

void task_cancel(struct task *task)
{
	if (task->queued)
		TAILQ_REMOVE(&tasks, task, node);
	task->queued = false;
}

void timer_start(struct timer *timer, u64 ns)
{
	timer_stop(timer);
	LIST_INSERT_HEAD(&timers, timer, node);
	timer->pending = true;
	timer->deadline = now + MAX(ns, 1);
	earliest = MIN(earliest, timer->deadline);
}

void timer_stop(struct timer *timer)
{
	if (timer->pending)
		LIST_REMOVE(timer, node);
	timer->pending = false;
}

/* A timer that expires may start or stop any other, so those that are due wait apart. */
static void run_timers(void)
{
	LIST_HEAD(, timer) due = LIST_HEAD_INITIALIZER(due);
	struct timer *timer, *next;

	if (now < earliest)
		return;
	earliest = UINT64_MAX;
	for (timer = LIST_FIRST(&timers); timer; timer = next) {
		next = LIST_NEXT(timer, node);
		if (timer->deadline > now) {
			earliest = MIN(earliest, timer->deadline);
			continue;
		}
		LIST_REMOVE(timer, node);
		LIST_INSERT_HEAD(&due, timer, node);
	}
	while ((timer = LIST_FIRST(&due))) {
		timer_stop(timer);
		timer->expire(timer);
	}
}

/* The time that timers count, in nanoseconds */
u64 sched_now(void)
{
	return now;
}

static u64 time_to_next_timer(void)
{
	return LIST_EMPTY(&timers) ? UINT64_MAX : earliest - now;
}

/*
 * Does a batch of work, after the caller has waited @idle_ns. Returns how long the caller
 * may wait before the next: 0 if there is more to do, and UINT64_MAX for ever.
 */
u64 sched_run(u64 idle_ns)
{
	link_deliver();
	now += idle_ns + NS_PER_BATCH;
	run_timers();
	/* The caller's wait ends when the cable has room. */
	if (link_is_congested())
		return time_to_next_timer();
	for (int turn = 0; turn < TURNS_PER_BATCH && !TAILQ_EMPTY(&tasks); turn++) {
		struct task *task = TAILQ_FIRST(&tasks);

		task_cancel(task);
		if (task->run(task))
			task_wake(task);
		link_deliver();
	}
	return TAILQ_EMPTY(&tasks) ? time_to_next_timer() : 0;
}
