/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of verbs_test share: a connected pair of QPs, and the suites. */
#ifndef VERBS_TEST_H
#define VERBS_TEST_H

#include "../../../../compat/testing.h"
#include "../lib/endpoint.h"
#include "../lib/tap.h"

#define QUEUE_DEPTH	640
#define CQ_ENTRIES	(2 * QUEUE_DEPTH)
#define MAX_SGE		4

static inline bool fails(const void *ptr, int err)
{
	return PTR_ERR_OR_ZERO(ptr) == err;
}

struct pair_attr {
	enum ib_poll_context poll_ctx;
	u32 rdma_ctxs;
	bool srq;
};

/**
 * struct wc_count - counts work completions, and wakes whoever waits for them
 * @cqe: what the work requests name as their wr_cqe
 * @wait: woken at each completion. Its lock covers @last.
 * @good: how many succeeded
 * @flushed: how many were flushed
 * @in_softirq: how many were handled in a softirq
 * @in_worker: how many were handled in a workqueue
 * @last: the latest one
 */
struct wc_count {
	struct ib_cqe cqe;
	wait_queue_head_t wait;
	atomic_t good, flushed, in_softirq, in_worker;
	struct ib_wc last;
};

extern struct ib_device *devices[2];

bool pair_open(struct endpoint *ends, const struct pair_attr *attr);
void pair_close(struct endpoint *ends);
void pair_av(struct rdma_ah_attr *av, const struct endpoint *from, const struct endpoint *to);
void wc_count_init(struct wc_count *wcs);
bool wc_count_wait(struct wc_count *wcs, int good, struct ib_cq *direct_cq);

void test_helpers(void);
void test_full_mr(void);
void test_mock(void);
void test_objects(void);
void test_lookups(void);
void test_xrc(void);
void test_completions(void);
void test_srq_drain(void);
void test_rw(void);
void test_cancel(void);
int resolution_show(struct seq_file *out, void *unused);

#endif
