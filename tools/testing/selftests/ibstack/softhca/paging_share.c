// SPDX-License-Identifier: GPL-2.0-only
/*
 * What share of a processor is left while workers bring in a user's on-demand pages.
 * The program starts the work, and then spins as any other process might. A child spins
 * too, as a program does that polls for the end of its work.
 */
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "endpoints.h"

#define LEAST_SHARE	0.4
#define SPIN_SECONDS	0.4

/* Each job has its own part of a region of zero pages. */
#define JOBS		16
#define PART		(256UL << 20)
#define REQUESTS	4000

static uint8_t *memory;
static struct ibv_mr *mr;
static struct ibv_cq *cqs[2];
static struct ibv_qp *qps[2 * JOBS];

static double seconds(clockid_t clock)
{
	return clock_ns(clock) / 1e9;
}

static void spin(double duration)
{
	double end = seconds(CLOCK_MONOTONIC) + duration;

	/* An emulator that counts instructions is slow to read the clock. */
	while (seconds(CLOCK_MONOTONIC) < end)
		for (int i = 0; i < 100000; i++)
			asm volatile("");
}

static void new_region(void)
{
	expect(!mr || (!ibv_dereg_mr(mr) && !munmap(memory, JOBS * PART)));
	memory = mmap(NULL, JOBS * PART, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	expect(memory != MAP_FAILED && !madvise(memory, JOBS * PART, MADV_NOHUGEPAGE));
	mr = ibv_reg_mr(a.pd, NULL, SIZE_MAX, IBV_ACCESS_ON_DEMAND);
	expect(mr);
}

static int jobs_that_reached(size_t offset)
{
	unsigned char resident;
	int count = 0;

	for (int job = 0; job < JOBS; job++) {
		expect(!mincore(memory + job * PART + offset, PAGE, &resident));
		count += resident & 1;
	}
	return count;
}

/* The jobs must be under way for the whole time, and end at @last_page. */
static void leaves_a_share(void (*start)(int job), size_t last_page)
{
	double wall = seconds(CLOCK_MONOTONIC), own = seconds(CLOCK_THREAD_CPUTIME_ID);
	double share;

	for (int job = 0; job < JOBS; job++)
		start(job);
	do
		spin(SPIN_SECONDS);
	while (jobs_that_reached(PAGE) < JOBS && !jobs_that_reached(last_page));
	wall = seconds(CLOCK_MONOTONIC) - wall;
	share = (seconds(CLOCK_THREAD_CPUTIME_ID) - own) / wall;
	tap_diag("%.1f%% of %.1f s", 100 * share, wall);
	expect(share >= LEAST_SHARE);
	expect(jobs_that_reached(PAGE) == JOBS && !jobs_that_reached(last_page));
}

static void start_prefetch(int job)
{
	struct ibv_sge sge = { (uintptr_t)memory + job * PART, PART, mr->lkey };

	expect(!ibv_advise_mr(a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, &sge, 1));
}

static void prefetches(void)
{
	new_region();
	leaves_a_share(start_prefetch, PART - PAGE);
}

static struct ibv_qp *create_deep_qp(struct end *end, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr init = { .send_cq = cq, .recv_cq = cq,
					 .cap = { REQUESTS, 1, 1, 1 }, .qp_type = IBV_QPT_RC };
	struct ibv_qp *qp = ibv_create_qp(end->pd, &init);

	expect(qp);
	return qp;
}

static void connect_jobs(void)
{
	connect_ends(IBV_QPT_RC);
	for (int job = 0; job < JOBS; job++) {
		struct end from = a, to = b;

		from.qp = create_deep_qp(&a, cqs[0]);
		to.qp = create_deep_qp(&b, cqs[1]);
		start_qp(&from, qp_defaults(IBV_QPT_RC), b.gid, to.qp->qp_num);
		start_qp(&to, qp_defaults(IBV_QPT_RC), a.gid, from.qp->qp_num);
		qps[job] = from.qp;
		qps[JOBS + job] = to.qp;
	}
}

/* Each write comes from pages that are absent. */
static void post_writes(int job, int count, uint32_t length)
{
	static struct ibv_send_wr wrs[REQUESTS];
	static struct ibv_sge sges[REQUESTS];
	uintptr_t from = (uintptr_t)memory + job * PART;
	struct ibv_send_wr *bad;

	for (int i = 0; i < count; i++) {
		sges[i] = (struct ibv_sge){ from + (size_t)i * length, length, mr->lkey };
		wrs[i] = make_wr(IBV_WR_RDMA_WRITE, &sges[i], 0);
		wrs[i].send_flags = 0;
		wrs[i].next = i + 1 < count ? &wrs[i + 1] : NULL;
	}
	expect(!ibv_post_send(qps[job], wrs, &bad));
}

static void start_short_writes(int job)
{
	post_writes(job, REQUESTS, PAGE);
}

static void start_long_writes(int job)
{
	post_writes(job, PART / MEMORY_SIZE, MEMORY_SIZE);
}

static void short_writes(void)
{
	new_region();
	connect_jobs();
	leaves_a_share(start_short_writes, (REQUESTS - 1) * PAGE);
}

static void long_writes(void)
{
	new_region();
	connect_jobs();
	leaves_a_share(start_long_writes, PART - PAGE);
}

/* Destroying the jobs' QPs ends their work, even if the case has failed. */
static void run_load(const char *name, void (*load)(void))
{
	run_case(name, load);
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		tap_require(!qps[i] || !ibv_destroy_qp(qps[i]));
		qps[i] = NULL;
	}
}

int main(int argc, char **argv)
{
	pid_t poller;

	tap_require(!setuid(NOBODY));
	poller = fork();
	tap_require(poller >= 0);
	if (!poller) {
		/* The scheduler may give each session one share, however many processes it has. */
		setsid();
		spin(INFINITY);
	}
	open_ends(argc, argv);
	cqs[0] = ibv_create_cq(a.context, 1, NULL, NULL, 0);
	cqs[1] = ibv_create_cq(b.context, 1, NULL, NULL, 0);
	tap_require(cqs[0] && cqs[1]);
	run_load("prefetches leave 40% of the processor", prefetches);
	run_load("so do faults of a page each", short_writes);
	run_load("and faults of 1 MiB, with the copies that follow them", long_writes);
	kill(poller, SIGKILL);
	return tap_finish();
}
