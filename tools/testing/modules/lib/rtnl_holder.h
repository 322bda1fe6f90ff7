/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shows whether some code waits for rtnl, the network stack's configuration lock. A worker
 * holds rtnl between rtnl_hold() and rtnl_was_held(). It gives up after WAIT_TIMEOUT, so
 * code that does wait fails the test and does not hang it.
 */
#ifndef MODULES_RTNL_HOLDER_H
#define MODULES_RTNL_HOLDER_H

#include <linux/rtnetlink.h>

#include "wait.h"

struct rtnl_holder {
	struct work_struct work;
	struct completion held, done;
	bool gave_up;
};

static inline void rtnl_holder_work(struct work_struct *work)
{
	struct rtnl_holder *holder = container_of(work, struct rtnl_holder, work);

	rtnl_lock();
	complete(&holder->held);
	holder->gave_up = !wait_for_completion_timeout(&holder->done, WAIT_TIMEOUT);
	rtnl_unlock();
}

/* Returns once a worker holds rtnl. @holder must be on the stack. */
static inline void rtnl_hold(struct rtnl_holder *holder)
{
	INIT_WORK_ONSTACK(&holder->work, rtnl_holder_work);
	init_completion(&holder->held);
	init_completion(&holder->done);
	queue_work(system_dfl_wq, &holder->work);
	wait_for_completion(&holder->held);
}

/* Releases rtnl. Returns whether the worker has held it all the time since rtnl_hold(). */
static inline bool rtnl_was_held(struct rtnl_holder *holder)
{
	complete(&holder->done);
	flush_work(&holder->work);
	destroy_work_on_stack(&holder->work);
	return !holder->gave_up;
}

#endif
