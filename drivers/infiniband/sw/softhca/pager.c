// SPDX-License-Identifier: GPL-2.0-only
/*
 * The threads that serve page faults and prefetches, and free unused extents.
 *
 * A program can keep them busy for ever, so they have a low priority, which a workqueue's
 * workers cannot be given. Each processor has several, since a fault may wait for a disk.
 * Together they weigh about a fifth of an ordinary task, which so keeps 40% of a
 * processor even beside a program that polls there for its work.
 *
 * Memory reclaim must not wait for them: a fault can wait for I/O that softhca carries.
 */
#include <linux/kthread.h>

#include "paging.h"

#define THREAD_NICE	13
#define THREADS_PER_CPU	4
#define MAX_THREADS	64U

static LIST_HEAD(jobs);
static DEFINE_SPINLOCK(jobs_lock);
static DECLARE_WAIT_QUEUE_HEAD(idle_threads);
static struct task_struct *threads[MAX_THREADS];

void softhca_job_init(struct softhca_job *job, void (*run)(struct softhca_job *job))
{
	INIT_LIST_HEAD(&job->node);
	job->run = run;
}

/*
 * Has a thread run @job after those that wait already. Returns false if it is one of them.
 * A job that has begun may be queued again, and may then run on two threads at once.
 */
bool softhca_job_queue(struct softhca_job *job)
{
	scoped_guard(spinlock_bh, &jobs_lock) {
		if (!list_empty(&job->node))
			return false;
		list_add_tail(&job->node, &jobs);
	}
	wake_up(&idle_threads);
	return true;
}

static struct softhca_job *take_job(void)
{
	struct softhca_job *job;

	guard(spinlock_bh)(&jobs_lock);
	job = list_first_entry_or_null(&jobs, struct softhca_job, node);
	if (job)
		list_del_init(&job->node);
	return job;
}

static int run_jobs(void *unused)
{
	while (!kthread_should_stop()) {
		struct softhca_job *job;

		wait_event_idle_exclusive(idle_threads,
					  !list_empty(&jobs) || kthread_should_stop());
		job = take_job();
		if (job)
			job->run(job);
		cond_resched();
	}
	return 0;
}

int softhca_pager_init(void)
{
	for (unsigned int i = 0; i < min(THREADS_PER_CPU * num_online_cpus(), MAX_THREADS); i++) {
		struct task_struct *thread = kthread_run(run_jobs, NULL, "softhca_page/%u", i);

		if (IS_ERR(thread)) {
			softhca_pager_exit();
			return PTR_ERR(thread);
		}
		set_user_nice(thread, THREAD_NICE);
		threads[i] = thread;
	}
	return 0;
}

/* Each job holds a region, and those have gone, so none is waiting. */
void softhca_pager_exit(void)
{
	for (unsigned int i = 0; i < MAX_THREADS && threads[i]; i++)
		kthread_stop(threads[i]);
}
