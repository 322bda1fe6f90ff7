// SPDX-License-Identifier: GPL-2.0-only
/* On-demand regions, explicit and implicit, while the program changes its mappings. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "endpoints.h"

#define ON_DEMAND	(ALL_ACCESS | IBV_ACCESS_ON_DEMAND | IBV_ACCESS_MW_BIND)
#define LONG		300000

static bool implicit;
static atomic_bool stop;

static void map_at(uint8_t *addr, size_t length, int sharing)
{
	expect(mmap(addr, length, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_FIXED, -1,
		    0) == addr);
}

static void register_end(struct end *end)
{
	tap_require(!ibv_dereg_mr(end->mr));
	end->mr = ibv_reg_mr(end->pd, implicit ? NULL : end->memory,
			     implicit ? SIZE_MAX : MEMORY_SIZE, ON_DEMAND);
	tap_require(end->mr);
}

/* Gives both ends new regions of memory that nobody has touched. */
static void start(struct qp_options options, int sharing)
{
	map_at(a.memory, MEMORY_SIZE, sharing);
	map_at(b.memory, MEMORY_SIZE, sharing);
	register_end(&a);
	register_end(&b);
	connect_with(options);
}

static void start_rc(void)
{
	start(qp_defaults(IBV_QPT_RC), MAP_PRIVATE);
}

/* One request between the same @offset of both ends. A send gets its receive first. */
static void transfer(enum ibv_wr_opcode opcode, size_t offset, uint32_t length,
		     enum ibv_wc_status status)
{
	struct ibv_sge sge = local_sge(&a, offset, length);
	struct ibv_send_wr wr = make_wr(opcode, &sge, offset);

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		wr.wr.atomic.compare_add = 1;
	if (opcode == IBV_WR_SEND)
		post_recv(&b, 0, offset, length);
	post_send(&a, &wr);
	expect_wc(&a, status);
	if (opcode == IBV_WR_SEND && !status)
		expect(expect_wc(&b, IBV_WC_SUCCESS).byte_len == length);
}

/* Moves new data with @opcode, and compares. */
static void transfer_and_compare(enum ibv_wr_opcode opcode, size_t offset, uint32_t length)
{
	static unsigned int seed;

	fill_pattern((opcode == IBV_WR_RDMA_READ ? b.memory : a.memory) + offset, length, ++seed);
	transfer(opcode, offset, length, IBV_WC_SUCCESS);
	expect(!memcmp(a.memory + offset, b.memory + offset, length));
}

static uint64_t *word(struct end *end, size_t offset)
{
	return (uint64_t *)(end->memory + offset);
}

static uint64_t faults(void)
{
	return hw_counter(&a, "page_faults") + hw_counter(&b, "page_faults");
}

static bool resident(uint8_t *page)
{
	unsigned char state;

	expect(!mincore(page, PAGE, &state));
	return state & 1;
}

static void untouched_memory(void)
{
	uint64_t before = faults();

	start_rc();
	transfer_and_compare(IBV_WR_RDMA_WRITE, 5, LONG);
	transfer_and_compare(IBV_WR_RDMA_READ, LONG + 9, LONG);
	transfer_and_compare(IBV_WR_SEND, 2 * LONG + 13, LONG);
	transfer(IBV_WR_ATOMIC_FETCH_AND_ADD, MEMORY_SIZE - 8, 8, IBV_WC_SUCCESS);
	expect(*word(&b, MEMORY_SIZE - 8) == 1 && is_zero(b.memory, 5));
	expect(faults() >= before + 8);
	expect(!pinned_kib() && !resident(b.memory + MEMORY_SIZE - 4 * PAGE));

	before = faults();
	transfer_and_compare(IBV_WR_RDMA_WRITE, 5, LONG);
	expect(faults() == before);
}

static void scatter_lists(void)
{
	struct qp_options options = qp_defaults(IBV_QPT_RC);
	struct ibv_sge from[4], to[4];
	struct ibv_send_wr wr;

	options.srq = true;
	start(options, MAP_PRIVATE);
	for (int i = 0; i < 4; i++) {
		from[i] = local_sge(&a, i * 200000, 700);
		to[i] = local_sge(&b, (3 - i) * 200000, 700);
		fill_pattern(a.memory + i * 200000, 700, i);
	}
	post_recv_list(&b, 0, to, 4);
	wr = make_wr(IBV_WR_SEND, from, 0);
	wr.num_sge = 4;
	post_send(&a, &wr);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect_wc(&b, IBV_WC_SUCCESS);
	for (int i = 0; i < 4; i++)
		expect(!memcmp(a.memory + i * 200000, b.memory + (3 - i) * 200000, 700));
}

static void follows_the_mapping(void)
{
	start_rc();
	transfer_and_compare(IBV_WR_RDMA_WRITE, 0, LONG);
	expect(!madvise(b.memory + PAGE, 9 * PAGE, MADV_DONTNEED));
	transfer_and_compare(IBV_WR_RDMA_WRITE, 0, LONG);

	expect(!munmap(b.memory, MEMORY_SIZE));
	map_at(b.memory, MEMORY_SIZE, MAP_PRIVATE);
	transfer_and_compare(IBV_WR_RDMA_WRITE, 0, LONG);

	expect(!madvise(a.memory, MEMORY_SIZE, MADV_DONTNEED));
	transfer(IBV_WR_RDMA_WRITE, 0, LONG, IBV_WC_SUCCESS);
	expect(is_zero(b.memory, LONG));
	/* The source is the zero page now, until the program writes. */
	transfer_and_compare(IBV_WR_RDMA_WRITE, 0, LONG);
}

static void fails_at_hole(struct end *end, enum ibv_wr_opcode opcode, enum ibv_wc_status status)
{
	uint64_t before = hw_counter(end, "failed_page_faults");
	bool atomic = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;

	start_rc();
	transfer_and_compare(IBV_WR_RDMA_WRITE, 0, 8 * PAGE);
	expect(!munmap(end->memory + 4 * PAGE, PAGE));
	transfer(opcode, atomic ? 4 * PAGE : 0, atomic ? 8 : 8 * PAGE, status);
	map_at(end->memory + 4 * PAGE, PAGE, MAP_PRIVATE);
	expect(hw_counter(end, "failed_page_faults") > before);
	if (opcode == IBV_WR_SEND && end == &b)
		expect_wc(&b, IBV_WC_LOC_PROT_ERR);

	connect_ends(IBV_QPT_RC);
	transfer_and_compare(IBV_WR_RDMA_WRITE, 0, 8 * PAGE);
}

static void holes(void)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
	};

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		fails_at_hole(&a, opcodes[i], IBV_WC_LOC_PROT_ERR);
		fails_at_hole(&b, opcodes[i], i ? IBV_WC_REM_ACCESS_ERR : IBV_WC_REM_OP_ERR);
	}
}

static void hole_beyond_message(void)
{
	for (uint32_t pages = 1; pages <= 3; pages += 2) {
		start_rc();
		expect(!mprotect(b.memory + pages * PAGE, PAGE, PROT_NONE));
		fill_pattern(a.memory, pages * PAGE, 3);
		post_recv(&b, 0, 0, pages == 1 ? PAGE + 1 : MEMORY_SIZE);
		send_bytes(pages * PAGE);
		expect_wc(&a, IBV_WC_SUCCESS);
		expect_wc(&b, IBV_WC_SUCCESS);
		expect(!memcmp(a.memory, b.memory, pages * PAGE));
		map_at(b.memory, MEMORY_SIZE, MAP_PRIVATE);
	}
}

static void read_only_mapping(void)
{
	start_rc();
	transfer_and_compare(IBV_WR_RDMA_WRITE, 0, PAGE);
	expect(!mprotect(b.memory, PAGE, PROT_READ));
	memset(a.memory, 0, PAGE);
	transfer(IBV_WR_RDMA_READ, 0, PAGE, IBV_WC_SUCCESS);
	expect(!memcmp(a.memory, b.memory, PAGE));
	memset(a.memory, 0, PAGE);
	transfer(IBV_WR_RDMA_WRITE, 0, PAGE, IBV_WC_REM_ACCESS_ERR);
	expect(b.memory[0] && b.memory[PAGE - 1]);
	map_at(b.memory, PAGE, MAP_PRIVATE);
}

static void child_keeps_its_copy(void)
{
	uint8_t before[8 * PAGE];
	int barrier[2], status;
	pid_t child;

	start_rc();
	transfer_and_compare(IBV_WR_RDMA_WRITE, 0, sizeof(before));
	memcpy(before, b.memory, sizeof(before));
	expect(!pipe(barrier));
	child = fork();
	if (!child) {
		close(barrier[1]);
		_exit(read(barrier[0], &status, 1) || memcmp(before, b.memory, sizeof(before)));
	}
	transfer_and_compare(IBV_WR_RDMA_WRITE, 0, sizeof(before));
	close(barrier[0]);
	close(barrier[1]);
	expect(waitpid(child, &status, 0) == child && !status);
}

/* Shared memory keeps its contents when it is unmapped. */
static void *keep_unmapping(void *unused)
{
	for (unsigned int i = 0; !stop; i++) {
		madvise((i & 1 ? a.memory : b.memory) + random() % 16 * PAGE, PAGE, MADV_DONTNEED);
		usleep(random() % 400);
	}
	return NULL;
}

static void *keep_forking(void *unused)
{
	while (!stop) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		waitpid(child, NULL, 0);
		usleep(5000);
	}
	return NULL;
}

static void traffic_despite(void *(*disturb)(void *), int sharing, uint64_t least_faults)
{
	pthread_t thread;

	start(qp_defaults(IBV_QPT_RC), sharing);
	least_faults += faults();
	stop = false;
	expect(!pthread_create(&thread, NULL, disturb, NULL));
	for (uint64_t count = 0; count % 8 || faults() < least_faults; count++) {
		transfer_and_compare(IBV_WR_RDMA_WRITE, 8, 15 * PAGE);
		transfer_and_compare(IBV_WR_RDMA_READ, 8, 15 * PAGE);
		transfer_and_compare(IBV_WR_SEND, 8, 15 * PAGE);
		transfer(IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8, IBV_WC_SUCCESS);
		expect(*word(&a, 0) == count && *word(&b, 0) == count + 1);
	}
	stop = true;
	pthread_join(thread, NULL);
}

static void traffic_despite_unmapping(void)
{
	traffic_despite(keep_unmapping, MAP_SHARED, 300);
}

static void traffic_despite_forks(void)
{
	traffic_despite(keep_forking, MAP_PRIVATE, 30);
}

static void unreliable(enum ibv_qp_type type)
{
	size_t skip = type == IBV_QPT_UD ? GRH : 0;
	uint64_t dropped = hw_counter(&b, "rx_no_buffer");
	struct ibv_wc wc;

	start(qp_defaults(type), MAP_PRIVATE);
	fill_pattern(a.memory, 500, 4);
	post_recv(&b, 0, 0, 1000);
	for (long deadline = now_ms() + PATIENCE_MS; !ibv_poll_cq(b.cq, 1, &wc);) {
		expect(now_ms() < deadline);
		send_bytes(500);
		expect_wc(&a, IBV_WC_SUCCESS);
		usleep(10000);
	}
	expect(!wc.status && !memcmp(a.memory, b.memory + skip, 500));
	expect(hw_counter(&b, "rx_no_buffer") > dropped);

	/* The sender waits for its page, so one try is enough. */
	connect_ends(type);
	expect(!madvise(a.memory, PAGE, MADV_DONTNEED));
	post_recv(&b, 0, 0, 1000);
	send_bytes(500);
	expect_wc(&b, IBV_WC_SUCCESS);
	expect(is_zero(b.memory + skip, 500));
}

static void unreliable_services(void)
{
	unreliable(IBV_QPT_UD);
	unreliable(IBV_QPT_UC);
}

static void window(void)
{
	struct ibv_mw *mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED };
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	start_rc();
	bind.bind_info = (struct ibv_mw_bind_info) {
		b.mr, (uintptr_t)b.memory + 5000, 9000, IBV_ACCESS_REMOTE_WRITE
	};
	expect(mw && !ibv_bind_mw(b.qp, mw, &bind));
	expect_wc(&b, IBV_WC_SUCCESS);
	fill_pattern(a.memory, 9000, 5);
	sge = local_sge(&a, 0, 9000);
	wr = make_wr(IBV_WR_RDMA_WRITE, &sge, 5000);
	wr.wr.rdma.rkey = mw->rkey;
	post_send(&a, &wr);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect(!ibv_dealloc_mw(mw) && !memcmp(a.memory, b.memory + 5000, 9000));
}

static int advise(struct end *end, enum ibv_advise_mr_advice advice, struct ibv_sge sge)
{
	return ibv_advise_mr(end->pd, advice, IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1);
}

static void prefetch(void)
{
	const size_t touched = 3 * MEMORY_SIZE / 8, half = MEMORY_SIZE / 2, piece = half / 128;
	struct ibv_sge later;
	uint64_t before;

	start_rc();
	before = faults();
	expect(!advise(&a, IBV_ADVISE_MR_ADVICE_PREFETCH, local_sge(&a, 0, LONG)));
	expect(!advise(&b, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, local_sge(&b, 0, LONG)));
	transfer(IBV_WR_RDMA_WRITE, 0, LONG, IBV_WC_SUCCESS);
	expect(faults() == before);

	fill_pattern(a.memory + touched, PAGE, 6);
	fill_pattern(b.memory + touched, PAGE, 7);
	expect(!advise(&a, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, local_sge(&a, 0, MEMORY_SIZE)));
	expect(!advise(&b, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, local_sge(&b, touched, 1)));
	transfer(IBV_WR_RDMA_WRITE, touched, PAGE, IBV_WC_SUCCESS);
	expect(faults() == before && !resident(a.memory + touched + PAGE));

	/* More than may wait in the background: none is refused or lost. */
	for (size_t at = half; at < MEMORY_SIZE; at += piece) {
		later = local_sge(&b, at, piece);
		expect(!ibv_advise_mr(b.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0, &later, 1));
	}
	for (size_t at = half; at < MEMORY_SIZE; at += PAGE)
		expect(wait_until(resident(b.memory + at), 1000));
}

static void bad_prefetch(void)
{
	const enum ibv_advise_mr_advice writing = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct ibv_mr *pinned, *read_only;
	struct ibv_sge sge;

	start_rc();
	pinned = ibv_reg_mr(a.pd, a.memory, PAGE, ALL_ACCESS);
	read_only = ibv_reg_mr(a.pd, a.memory, PAGE, IBV_ACCESS_ON_DEMAND);
	expect(pinned && read_only);
	sge = local_sge(&a, 0, PAGE);
	sge.lkey ^= 1;
	expect(advise(&a, writing, sge) == ENOENT);
	sge.lkey = pinned->lkey;
	expect(advise(&a, writing, sge) == EINVAL);
	sge.lkey = read_only->lkey;
	expect(advise(&a, writing, sge) == EPERM);
	sge.length++;
	expect(advise(&a, IBV_ADVISE_MR_ADVICE_PREFETCH, sge) == EFAULT);
	expect(!ibv_dereg_mr(pinned) && !ibv_dereg_mr(read_only));

	expect(!munmap(a.memory + PAGE, PAGE));
	expect(advise(&a, writing, local_sge(&a, 0, 2 * PAGE)) == EFAULT);
	sge = (struct ibv_sge) { -2 * PAGE, PAGE, a.mr->lkey };
	expect(advise(&a, writing, sge) == EFAULT);
}

/* Odd rounds leave their faults to the next start. */
static void teardown_during_faults(void)
{
	for (int round = 0; round < 6; round++) {
		struct ibv_send_wr wr;
		struct ibv_sge sge;

		start_rc();
		sge = local_sge(&a, 0, MEMORY_SIZE);
		wr = make_wr(IBV_WR_RDMA_WRITE, &sge, 0);
		post_send(&a, &wr);
		expect(!ibv_advise_mr(a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0, &sge, 1));
		if (round & 1)
			continue;
		register_end(&b);
		register_end(&a);
		next_wc(&a);
		connect_ends(IBV_QPT_RC);
		transfer_and_compare(IBV_WR_RDMA_WRITE, 0, PAGE);
	}
}

static void run_kind(const char *kind)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "each operation faults its pages in, once, and pins none", untouched_memory },
		{ "scatter lists, into an SRQ", scatter_lists },
		{ "discarded and remapped pages are replaced", follows_the_mapping },
		{ "a hole is an error of its own side", holes },
		{ "but not beyond the message", hole_beyond_message },
		{ "a read-only mapping is not written", read_only_mapping },
		{ "a child keeps its copy", child_keeps_its_copy },
		{ "traffic is right while pages are unmapped", traffic_despite_unmapping },
		{ "and while the program forks", traffic_despite_forks },
		{ "UD and UC wait to send, and drop to receive", unreliable_services },
		{ "a window", window },
		{ "prefetching spares the faults", prefetch },
		{ "bad prefetches", bad_prefetch },
		{ "regions and QPs can go during faults", teardown_during_faults },
	};
	char name[128];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(name, sizeof(name), "%s: %s", kind, cases[i].name);
		run_case(name, cases[i].run);
		stop = true;
	}
}

int main(int argc, char **argv)
{
	uint8_t *space = mmap(NULL, 8 * MEMORY_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	open_ends(argc, argv);
	tap_require(space != MAP_FAILED);
	/* Each end lies across a boundary of 2 MiB, where an implicit region is divided. */
	a.memory = space + 2 * MEMORY_SIZE + -(uintptr_t)space % (2 * MEMORY_SIZE) - 6 * PAGE;
	b.memory = a.memory + 2 * MEMORY_SIZE;

	run_kind("explicit");
	implicit = true;
	run_kind("implicit");
	return tap_finish();
}
