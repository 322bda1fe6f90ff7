/* SPDX-License-Identifier: GPL-2.0-only */
/* Work items that run in a softirq, and disabling an item, for kernels that have neither. */
#ifndef IBSTACK_COMPAT_WORKQUEUE_H
#define IBSTACK_COMPAT_WORKQUEUE_H

#include <linux/workqueue.h>

#ifndef HAVE_wq_percpu
#define WQ_PERCPU 0
#endif

#ifndef HAVE_system_dfl_wq
#define system_dfl_wq system_unbound_wq
#endif

#ifndef HAVE_system_bh_wq
/* workqueue.c has these. A disabled item cannot be enabled again, except by INIT_WORK(). */
bool compat_queue_work(struct workqueue_struct *wq, struct work_struct *work);
void disable_work_sync(struct work_struct *work);
void disable_delayed_work_sync(struct delayed_work *dwork);

#define system_bh_wq ((struct workqueue_struct *)ERR_PTR(-EINVAL))
#define queue_work compat_queue_work
#endif

#endif
