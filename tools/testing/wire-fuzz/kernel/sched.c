// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work items, timers and waits, on one stack. Whoever waits runs the pending work meanwhile,
 * and moves the clock to the next timer if there is none.
 */
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/nsproxy.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>
#include <linux/sched/stat.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <linux/workqueue.h>
#include <net/net_namespace.h>

#include "kernel.h"

#define JIFFY_NS	(NSEC_PER_SEC / HZ)
/* In work->data, beside WORK_STRUCT_PENDING and the queue */
#define DISABLED	BIT(1)
#define QUEUE_MASK	(~7UL)

struct workqueue_struct {
	unsigned int flags;
	int running;
};

/* A work item that has started, and may be waiting. */
struct frame {
	struct work_struct *work;
	struct frame *outer;
};

struct workqueue_struct *system_wq = &(struct workqueue_struct){};
struct workqueue_struct *system_bh_wq = &(struct workqueue_struct){ WQ_BH };

/* The processor's variables are at offset 0 from a segment base of 0. */
DEFINE_PER_CPU_ALIGNED(struct pcpu_hot, pcpu_hot);
DEFINE_PER_CPU_READ_MOSTLY(unsigned long, this_cpu_off);
unsigned long __per_cpu_offset[NR_CPUS];
unsigned int nr_cpu_ids = 1;
atomic_t __num_online_cpus = ATOMIC_INIT(1);
struct cpumask __cpu_online_mask = { { 1 } }, __cpu_possible_mask = { { 1 } };
typeof(jiffies) jiffies;

static u64 now_ns;
static LIST_HEAD(pending_work);
static struct frame *innermost;
static HLIST_HEAD(timers);
static struct timerqueue_head hrtimers;

static void set_clock(u64 ns)
{
	now_ns = max(now_ns, ns);
	jiffies = now_ns / JIFFY_NS;
}

void sched_init_program(void)
{
	static struct nsproxy namespaces = { .net_ns = &init_net };
	static struct task_struct task = { .nsproxy = &namespaces, .flags = PF_KTHREAD };

	refcount_set(&init_net.ns.count, 1);
	pcpu_hot.current_task = &task;
	pcpu_hot.preempt_count = PREEMPT_ENABLED;
	set_clock(NSEC_PER_SEC);
}

ktime_t ktime_get(void)
{
	return now_ns;
}

ALIAS(local_clock, ktime_get);

ktime_t ktime_mono_to_any(ktime_t time, enum tk_offsets clock)
{
	return time;
}

time64_t ktime_get_seconds(void)
{
	return now_ns / NSEC_PER_SEC;
}

unsigned long nsecs_to_jiffies(u64 ns)
{
	return ns / JIFFY_NS;
}

unsigned long __msecs_to_jiffies(const unsigned int ms)
{
	return (int)ms < 0 ? MAX_JIFFY_OFFSET : _msecs_to_jiffies(ms);
}

unsigned long __usecs_to_jiffies(const unsigned int us)
{
	return _usecs_to_jiffies(us);
}

unsigned int jiffies_to_msecs(const unsigned long count)
{
	return count * MSEC_PER_SEC / HZ;
}

unsigned int jiffies_to_usecs(const unsigned long count)
{
	return count * USEC_PER_SEC / HZ;
}

void init_timer_key(struct timer_list *timer, void (*function)(struct timer_list *),
		    unsigned int flags, const char *name, struct lock_class_key *key)
{
	*timer = (struct timer_list){ .function = function };
}

int timer_delete(struct timer_list *timer)
{
	bool was_pending = timer_pending(timer);

	hlist_del_init(&timer->entry);
	return was_pending;
}

ALIAS(timer_delete_sync, timer_delete);

int timer_shutdown_sync(struct timer_list *timer)
{
	timer->function = NULL;
	return timer_delete(timer);
}

int mod_timer(struct timer_list *timer, unsigned long expires)
{
	bool was_pending = timer_delete(timer);

	timer->expires = expires;
	if (timer->function)
		hlist_add_head(&timer->entry, &timers);
	return was_pending;
}

int timer_reduce(struct timer_list *timer, unsigned long expires)
{
	return (timer_pending(timer) && timer->expires <= expires) || mod_timer(timer, expires);
}

void hrtimer_init(struct hrtimer *timer, clockid_t clock, enum hrtimer_mode mode)
{
	memset(timer, 0, sizeof(*timer));
	timerqueue_init(&timer->node);
}

int hrtimer_cancel(struct hrtimer *timer)
{
	if (!hrtimer_is_queued(timer))
		return 0;
	timerqueue_del(&hrtimers, &timer->node);
	timer->state = HRTIMER_STATE_INACTIVE;
	return 1;
}

void hrtimer_start_range_ns(struct hrtimer *timer, ktime_t time, u64 slack,
			    const enum hrtimer_mode mode)
{
	hrtimer_cancel(timer);
	hrtimer_set_expires(timer, mode & HRTIMER_MODE_REL ? now_ns + time : time);
	timerqueue_add(&hrtimers, &timer->node);
	timer->state = HRTIMER_STATE_ENQUEUED;
}

/* Moves the clock to the next timer and runs it, if it is due that soon. */
bool run_next_timer(u64 within_ns)
{
	struct timerqueue_node *node = timerqueue_getnext(&hrtimers);
	struct timer_list *timer, *first = NULL;
	u64 due = node ? node->expires : U64_MAX;

	hlist_for_each_entry(timer, &timers, entry) {
		if (timer->expires < due / JIFFY_NS) {
			first = timer;
			due = timer->expires * JIFFY_NS;
		}
	}
	if (due == U64_MAX || (due > now_ns && due - now_ns > within_ns))
		return false;
	set_clock(due);
	preempt_count_add(SOFTIRQ_OFFSET);
	if (first) {
		timer_delete(first);
		first->function(first);
	} else {
		struct hrtimer *hrtimer = container_of(node, struct hrtimer, node);

		hrtimer_cancel(hrtimer);
		WARN_ON(hrtimer->function(hrtimer) != HRTIMER_NORESTART);
	}
	preempt_count_sub(SOFTIRQ_OFFSET);
	return true;
}

struct workqueue_struct *alloc_workqueue(const char *name, unsigned int flags, int max_active, ...)
{
	struct workqueue_struct *wq = kzalloc(sizeof(*wq), GFP_KERNEL);

	if (wq)
		wq->flags = flags;
	return wq;
}

static struct workqueue_struct *queue_of(struct work_struct *work)
{
	return (void *)(*work_data_bits(work) & QUEUE_MASK);
}

static bool is_running(const struct work_struct *work)
{
	struct frame *frame = innermost;

	while (frame && frame->work != work)
		frame = frame->outer;
	return frame;
}

struct work_struct *current_work(void)
{
	return innermost ? innermost->work : NULL;
}

static bool make_pending(struct workqueue_struct *wq, struct work_struct *work)
{
	if (*work_data_bits(work) & (WORK_STRUCT_PENDING | DISABLED))
		return false;
	*work_data_bits(work) = (unsigned long)wq | WORK_STRUCT_PENDING;
	return true;
}

bool queue_work_on(int cpu, struct workqueue_struct *wq, struct work_struct *work)
{
	if (!make_pending(wq, work))
		return false;
	list_add_tail(&work->entry, &pending_work);
	return true;
}

void delayed_work_timer_fn(struct timer_list *timer)
{
	list_add_tail(&container_of(timer, struct delayed_work, timer)->work.entry, &pending_work);
}

bool queue_delayed_work_on(int cpu, struct workqueue_struct *wq, struct delayed_work *work,
			   unsigned long delay)
{
	if (!delay)
		return queue_work_on(cpu, wq, &work->work);
	if (!make_pending(wq, &work->work))
		return false;
	mod_timer(&work->timer, jiffies + delay);
	return true;
}

bool cancel_work(struct work_struct *work)
{
	list_del_init(&work->entry);
	return __test_and_clear_bit(WORK_STRUCT_PENDING_BIT, work_data_bits(work));
}

bool cancel_delayed_work(struct delayed_work *work)
{
	timer_delete(&work->timer);
	return cancel_work(&work->work);
}

bool mod_delayed_work_on(int cpu, struct workqueue_struct *wq, struct delayed_work *work,
			 unsigned long delay)
{
	bool was_pending = cancel_delayed_work(work);

	queue_delayed_work_on(cpu, wq, work, delay);
	return was_pending;
}

static void assert_may_wait_for(const struct work_struct *work)
{
	assert_may_sleep();
	if (is_running(work))
		found("this waits for a work item that is further up the stack");
}

bool cancel_work_sync(struct work_struct *work)
{
	assert_may_wait_for(work);
	return cancel_work(work);
}

bool cancel_delayed_work_sync(struct delayed_work *work)
{
	assert_may_wait_for(&work->work);
	return cancel_delayed_work(work);
}

bool disable_work_sync(struct work_struct *work)
{
	*work_data_bits(work) |= DISABLED;
	return cancel_work_sync(work);
}

bool disable_delayed_work(struct delayed_work *work)
{
	*work_data_bits(&work->work) |= DISABLED;
	return cancel_delayed_work(work);
}

bool disable_delayed_work_sync(struct delayed_work *work)
{
	assert_may_wait_for(&work->work);
	return disable_delayed_work(work);
}

bool enable_delayed_work(struct delayed_work *work)
{
	*work_data_bits(&work->work) &= ~DISABLED;
	return true;
}

static void run_work(struct work_struct *work)
{
	struct workqueue_struct *wq = queue_of(work);
	int context = wq->flags & WQ_BH ? SOFTIRQ_OFFSET : 0;
	struct frame frame = { work, innermost };

	cancel_work(work);
	innermost = &frame;
	wq->running++;
	preempt_count_add(context);
	work->func(work);
	preempt_count_sub(context);
	assert_may_sleep();
	wq->running--;
	innermost = frame.outer;
}

bool flush_work(struct work_struct *work)
{
	assert_may_wait_for(work);
	if (list_empty(&work->entry))
		return false;
	run_work(work);
	return true;
}

static bool run_next_work(void)
{
	struct work_struct *work;

	list_for_each_entry(work, &pending_work, entry) {
		const struct workqueue_struct *wq = queue_of(work);

		if (!is_running(work) && !(wq->flags & __WQ_ORDERED && wq->running)) {
			run_work(work);
			return true;
		}
	}
	return end_grace_period();
}

void run_until_idle(void)
{
	while (run_next_work())
		;
}

void destroy_workqueue(struct workqueue_struct *wq)
{
	run_until_idle();
	kfree(wq);
}

void pass_time(u64 ns)
{
	u64 end = now_ns + ns;

	do
		run_until_idle();
	while (now_ns <= end && run_next_timer(end - now_ns));
	set_clock(end);
}

/* Whoever waits tests its condition again after each of these, so nobody needs waking. */
void schedule(void)
{
	assert_may_sleep();
	if (!run_next_work() && !run_next_timer(U64_MAX))
		found("nothing is left that could end this wait");
}

long schedule_timeout(long timeout)
{
	unsigned long end = jiffies + timeout;

	if (timeout == MAX_SCHEDULE_TIMEOUT) {
		schedule();
		return timeout;
	}
	assert_may_sleep();
	if (!run_next_work() && !run_next_timer(timeout * JIFFY_NS))
		set_clock(end * JIFFY_NS);
	return end - min(end, jiffies);
}

void complete(struct completion *completion)
{
	completion->done++;
}

void complete_all(struct completion *completion)
{
	completion->done = UINT_MAX;
}

void wait_for_completion(struct completion *completion)
{
	assert_may_sleep();
	while (!completion->done)
		schedule();
	completion->done--;
}
