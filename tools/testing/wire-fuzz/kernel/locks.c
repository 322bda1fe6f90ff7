// SPDX-License-Identifier: GPL-2.0-only
/* Locks for one processor. A lock that is taken already would never be released. */
#include <linux/interrupt.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>

#include "kernel.h"

void assert_may_sleep(void)
{
	if (preempt_count())
		found("this may sleep, under a spinlock, under RCU or in a softirq");
}

void __rcu_read_lock(void)
{
	preempt_count_inc();
}

void __rcu_read_unlock(void)
{
	preempt_count_dec();
}

ALIAS(synchronize_rcu, assert_may_sleep);
ALIAS(synchronize_rcu_expedited, assert_may_sleep);
ALIAS(synchronize_net, assert_may_sleep);

void __local_bh_enable_ip(unsigned long ip, unsigned int count)
{
	preempt_count_sub(count);
}

int _raw_spin_trylock(raw_spinlock_t *lock)
{
	if (lock->raw_lock.locked)
		return false;
	lock->raw_lock.locked = true;
	preempt_count_inc();
	return true;
}

void _raw_spin_lock(raw_spinlock_t *lock)
{
	if (!_raw_spin_trylock(lock))
		found("this spinlock is taken already");
}

void _raw_spin_unlock(raw_spinlock_t *lock)
{
	if (!lock->raw_lock.locked)
		found("this spinlock is not taken");
	lock->raw_lock.locked = false;
	preempt_count_dec();
}

ALIAS(_raw_spin_lock_bh, _raw_spin_lock);
ALIAS(_raw_spin_lock_irq, _raw_spin_lock);
ALIAS(_raw_spin_unlock_bh, _raw_spin_unlock);
ALIAS(_raw_spin_unlock_irq, _raw_spin_unlock);
ALIAS(_raw_spin_lock_irqsave, _raw_spin_lock);
ALIAS(_raw_spin_unlock_irqrestore, _raw_spin_unlock);

/* An rwlock only keeps its holder from sleeping. */
ALIAS(_raw_read_lock, __rcu_read_lock);
ALIAS(_raw_read_lock_bh, __rcu_read_lock);
ALIAS(_raw_read_lock_irqsave, __rcu_read_lock);
ALIAS(_raw_write_lock, __rcu_read_lock);
ALIAS(_raw_write_lock_bh, __rcu_read_lock);
ALIAS(_raw_write_lock_irq, __rcu_read_lock);
ALIAS(_raw_read_unlock, __rcu_read_unlock);
ALIAS(_raw_read_unlock_bh, __rcu_read_unlock);
ALIAS(_raw_read_unlock_irqrestore, __rcu_read_unlock);
ALIAS(_raw_write_unlock, __rcu_read_unlock);
ALIAS(_raw_write_unlock_bh, __rcu_read_unlock);
ALIAS(_raw_write_unlock_irq, __rcu_read_unlock);

void __mutex_init(struct mutex *lock, const char *name, struct lock_class_key *key)
{
	atomic_long_set(&lock->owner, 0);
}

void mutex_lock(struct mutex *lock)
{
	assert_may_sleep();
	if (atomic_long_xchg(&lock->owner, 1))
		found("this mutex is taken already");
}

void mutex_unlock(struct mutex *lock)
{
	if (!atomic_long_xchg(&lock->owner, 0))
		found("this mutex is not taken");
}
