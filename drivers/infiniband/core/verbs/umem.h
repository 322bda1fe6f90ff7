/* SPDX-License-Identifier: GPL-2.0-only */
/* What the three kinds of user memory share. */
#ifndef IBCORE_UMEM_H
#define IBCORE_UMEM_H

#include <linux/sched.h>
#include <rdma/ib_verbs.h>

/* Logs why the calling program cannot register a range. Each cause has its own rate limit. */
#define umem_log_refusal(device, addr, size, cause, ...)				\
	ibdev_info_ratelimited(device, "%s[%d] cannot register %zu bytes at 0x%lx: " cause "\n", \
			       current->comm, task_tgid_nr(current), size, addr, ##__VA_ARGS__)

#endif
