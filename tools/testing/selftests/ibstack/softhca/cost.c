// SPDX-License-Identifier: GPL-2.0-only
/*
 * cost.bin DEVICE GID DEVICE GID work|small|memory|scale: figures for make bench.
 * It waits by yielding, so that the guest is never idle and its clock counts work.
 */
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "endpoints.h"
#include "figure.h"

#define GIB		(1024L * 1024 * 1024)
#define IDLE_QPS	5000
#define MOST		10000

static void await(struct end *end)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(end->cq, 1, &wc))
		sched_yield();
	expect(wc.status == IBV_WC_SUCCESS);
}

static void transfer(enum ibv_wr_opcode opcode, uint32_t length)
{
	struct ibv_sge sge = local_sge(&a, 0, length);
	struct ibv_send_wr wr = make_wr(opcode, &sge, 0);

	post_send(&a, &wr);
	await(&a);
}

static void write_large(void)
{
	transfer(IBV_WR_RDMA_WRITE, 65536);
}

static void read_large(void)
{
	transfer(IBV_WR_RDMA_READ, 65536);
}

static void write_small(void)
{
	transfer(IBV_WR_RDMA_WRITE, 64);
}

static void send_small(void)
{
	post_recv(&b, 0, 0, 64);
	transfer(IBV_WR_SEND, 64);
	await(&b);
}

static void register_page(void)
{
	struct ibv_mr *mr = ibv_reg_mr(a.pd, a.memory, 4096, ALL_ACCESS);

	expect(mr && !ibv_dereg_mr(mr));
}

static void connect_pair(void)
{
	struct qp_options options = qp_defaults(IBV_QPT_RC);

	options.mtu = IBV_MTU_4096;
	connect_with(options);
}

static void work(void)
{
	connect_pair();
	write_small();
	count_instructions("A 64 KiB write", write_large, 50);
	count_instructions("A 64 KiB read", read_large, 50);
	count_instructions("A 64-byte write", write_small, 3000);
	count_instructions("A 64-byte send", send_small, 3000);
	count_instructions("A page registered and released", register_page, 200);
	count_instructions("Two QPs and CQs made, joined and destroyed", connect_pair, 50);
}

static void small(void)
{
	connect_pair();
	write_small();
	count_instructions("A 64-byte write, with its own provider", write_small, 3000);
	count_instructions("A 64-byte send, with its own provider", send_small, 3000);
}

/* Leaves a connected QP of the least size behind. */
static void add_idle_qp(void)
{
	static struct ibv_qp_init_attr init = { .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC };
	struct end idle = a;

	init.send_cq = init.send_cq ?: ibv_create_cq(a.context, 1, NULL, NULL, 0);
	init.recv_cq = init.send_cq;
	idle.qp = ibv_create_qp(a.pd, &init);
	expect(idle.qp);
	start_qp(&idle, qp_defaults(IBV_QPT_RC), b.gid, b.qp->qp_num);
}

static void add_region(void)
{
	expect(ibv_reg_mr(a.pd, a.memory, 4096, ALL_ACCESS));
}

/* All memory but the kernel's own: what is free, kept ready for a processor, or a program's */
static long other_bytes(void)
{
	static const char * const fields[] = {
		"nr_free_pages ", "count: ", "nr_anon_pages ", "nr_file_pages ",
	};
	FILE *info = fopen("/proc/zoneinfo", "r");
	char line[128], *at;
	long pages = 0;

	expect(info);
	while (fgets(line, sizeof(line), info)) {
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			at = strstr(line, fields[i]);
			pages += at ? atol(at + strlen(fields[i])) : 0;
		}
	}
	fclose(info);
	return pages * getpagesize();
}

static void memory(void)
{
	void *gib = mmap(NULL, GIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr;
	double start;

	connect_pair();
	start = other_bytes();
	for (int i = 0; i < IDLE_QPS; i++)
		add_idle_qp();
	figure("An idle RC QP", (start - other_bytes()) / IDLE_QPS, "bytes");

	expect(gib != MAP_FAILED && !madvise(gib, GIB, MADV_NOHUGEPAGE));
	expect(!madvise(gib, GIB, MADV_POPULATE_WRITE));
	start = nanoseconds();
	mr = ibv_reg_mr(a.pd, gib, GIB, ALL_ACCESS);
	expect(mr);
	figure("Registering 1 GiB of small pages", (nanoseconds() - start) / 1e6, "ms");
}

static void scale(void)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} steps[] = {
		{ "A QP made", add_idle_qp },
		{ "A region made", add_region },
		{ "A 64-byte write", write_small },
	};
	char name[64];

	connect_pair();
	for (int made = 0, level = MOST / 10; level <= MOST; level *= 10) {
		for (; made < level; made++) {
			add_idle_qp();
			add_region();
		}
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
			snprintf(name, sizeof(name), "%s, among %d,000", steps[i].name,
				 level / 1000);
			count_instructions(name, steps[i].run, 200);
		}
	}
}

int main(int argc, char **argv)
{
	tap_require(argc == 6);
	open_ends(argc, argv);
	if (!strcmp(argv[5], "work"))
		run_case("work", work);
	else if (!strcmp(argv[5], "small"))
		run_case("small", small);
	else if (!strcmp(argv[5], "memory"))
		run_case("memory", memory);
	else
		run_case("scale", scale);
	return tap_finish();
}
