/* SPDX-License-Identifier: GPL-2.0-only */
/* One form of log line for a refused registration, whether the core or a driver refuses it. */
#ifndef IB_MR_LOG_H
#define IB_MR_LOG_H

#include <linux/sched.h>
#include <rdma/ib_verbs.h>

/* Logs why the calling program cannot register a range. Each cause has its own rate limit. */
#define ib_mr_log_refusal(ibdev, addr, length, cause, ...)				\
	ibdev_info_ratelimited(ibdev, "%s[%d] cannot register %llu bytes at 0x%llx: " cause "\n", \
			       current->comm, task_tgid_nr(current), (u64)(length),	\
			       (u64)(addr), ##__VA_ARGS__)

#endif
