// SPDX-License-Identifier: GPL-2.0-only
/*
 * card_paging.bin DEVICE GID DEVICE GID [FOLDER]: on-demand regions at both ends, while their
 * memory is unmapped, forked and swapped out, or with FOLDER written back to a file there.
 * Each case runs with explicit regions, and then with implicit ones.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "endpoints.h"

#define PAGES	64
#define SIZE	(PAGES * PAGE)
#define ROUNDS	10

static const char *folder;
static bool implicit;
static uint8_t *near, *far;
static struct ibv_mr *near_mr, *far_mr;
static atomic_bool stop;

static uint8_t *map(void *at, int fd)
{
	int flags = (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (at ? MAP_FIXED : 0);
	uint8_t *memory = mmap(at, SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);

	expect(memory != MAP_FAILED);
	return memory;
}

static struct ibv_mr *reg(struct end *end, uint8_t *memory)
{
	struct ibv_mr *mr = ibv_reg_mr(end->pd, implicit ? NULL : memory,
				       implicit ? SIZE_MAX : SIZE,
				       ALL_ACCESS | IBV_ACCESS_ON_DEMAND);

	expect(mr);
	return mr;
}

static void start(int far_fd)
{
	struct qp_options options = qp_defaults(IBV_QPT_RC);

	/* A responder answers RNR until its page is there. */
	options.rnr_retry = 7;
	near = map(NULL, -1);
	far = map(NULL, far_fd);
	near_mr = reg(&a, near);
	far_mr = reg(&b, far);
	connect_with(options);
}

static void clean_up(void)
{
	tap_require(!near_mr || !ibv_dereg_mr(near_mr));
	tap_require(!far_mr || !ibv_dereg_mr(far_mr));
	near_mr = NULL;
	far_mr = NULL;
	munmap(near, SIZE);
	munmap(far, SIZE);
}

static void transfer(enum ibv_wr_opcode opcode, uint32_t length, enum ibv_wc_status status)
{
	struct ibv_sge sge = { (uintptr_t)near, length, near_mr->lkey };
	struct ibv_send_wr wr = make_wr(opcode, &sge, 0);

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = (uintptr_t)far;
		wr.wr.atomic.rkey = far_mr->rkey;
		wr.wr.atomic.compare_add = 5;
	} else {
		wr.wr.rdma.remote_addr = (uintptr_t)far;
		wr.wr.rdma.rkey = far_mr->rkey;
	}
	post_send(&a, &wr);
	expect_wc(&a, status);
}

static void write_arrives(unsigned int seed)
{
	fill_pattern(near, SIZE, seed);
	transfer(IBV_WR_RDMA_WRITE, SIZE, IBV_WC_SUCCESS);
	expect(!memcmp(near, far, SIZE));
}

static void read_arrives(unsigned int seed)
{
	fill_pattern(far, SIZE, seed);
	transfer(IBV_WR_RDMA_READ, SIZE, IBV_WC_SUCCESS);
	expect(!memcmp(near, far, SIZE));
}

static int resident_pages(uint8_t *memory)
{
	unsigned char resident[SIZE / PAGE];
	int count = 0;

	expect(!mincore(memory, SIZE, resident));
	for (size_t i = 0; i < sizeof(resident); i++)
		count += resident[i] & 1;
	return count;
}

static void discard(void)
{
	expect(!madvise(near, SIZE, MADV_DONTNEED) && !madvise(far, SIZE, MADV_DONTNEED));
}

static void each_operation_faults(void)
{
	struct ibv_sge sge;

	start(-1);
	expect(!resident_pages(far));
	write_arrives(1);
	discard();
	read_arrives(2);
	discard();
	transfer(IBV_WR_ATOMIC_FETCH_AND_ADD, 8, IBV_WC_SUCCESS);
	expect(*(uint64_t *)far == 5 && !*(uint64_t *)near);
	discard();
	sge = (struct ibv_sge) { (uintptr_t)far, SIZE, far_mr->lkey };
	post_recv_list(&b, 0, &sge, 1);
	fill_pattern(near, SIZE, 3);
	transfer(IBV_WR_SEND, SIZE, IBV_WC_SUCCESS);
	expect(expect_wc(&b, IBV_WC_SUCCESS).byte_len == SIZE && !memcmp(near, far, SIZE));
}

static void prefetch(void)
{
	struct ibv_sge sge;

	start(-1);
	sge = (struct ibv_sge) { (uintptr_t)far, SIZE, far_mr->lkey };
	expect(!ibv_advise_mr(b.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH,
			      &sge, 1));
	expect(resident_pages(far) == PAGES);
	write_arrives(4);
}

static void remapped(void)
{
	start(-1);
	write_arrives(5);
	map(far, -1);
	map(near, -1);
	write_arrives(6);
	map(far, -1);
	read_arrives(7);
}

static void unmapped_target(void)
{
	start(-1);
	write_arrives(8);
	expect(!munmap(far + SIZE - PAGE, PAGE));
	transfer(IBV_WR_RDMA_WRITE, SIZE, IBV_WC_REM_ACCESS_ERR);
	expect_event(&b, IBV_EVENT_QP_ACCESS_ERR);
}

static void unmapped_source(void)
{
	start(-1);
	write_arrives(9);
	expect(!munmap(near + SIZE - PAGE, PAGE));
	transfer(IBV_WR_RDMA_WRITE, SIZE, IBV_WC_LOC_PROT_ERR);
}

static void forked(void)
{
	uint8_t before[SIZE];
	int barrier[2], status;
	pid_t child;

	start(-1);
	write_arrives(10);
	memcpy(before, far, SIZE);
	expect(!pipe(barrier));
	child = fork();
	if (!child)
		_exit(read(barrier[0], &status, 1) != 1 || memcmp(before, far, SIZE));
	write_arrives(11);
	expect(write(barrier[1], "", 1) == 1 && waitpid(child, &status, 0) == child && !status);
	close(barrier[0]);
	close(barrier[1]);
}

static bool is_mapped(const uint8_t *page)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	expect(pread(fd, &entry, sizeof(entry), (uintptr_t)page / PAGE * sizeof(entry)) > 0);
	close(fd);
	return entry >> 63;
}

static void *page_out(void *unused)
{
	while (!stop) {
		msync(far, SIZE, MS_SYNC);
		madvise(far, SIZE, MADV_PAGEOUT);
		usleep(20000);
	}
	return NULL;
}

static void paged_out(void)
{
	int fd = folder ? open(folder, O_TMPFILE | O_RDWR, 0600) : memfd_create("swapped", 0);
	uint8_t stored[SIZE];
	pthread_t thread;

	expect(fd >= 0 && !ftruncate(fd, SIZE));
	start(fd);
	write_arrives(12);
	expect(!msync(far, SIZE, MS_SYNC) && !madvise(far, SIZE, MADV_PAGEOUT));
	expect(!is_mapped(far));
	stop = false;
	expect(!pthread_create(&thread, NULL, page_out, NULL));
	for (int round = 0; round < ROUNDS; round++) {
		write_arrives(100 + round);
		memset(near, 0, SIZE);
		transfer(IBV_WR_RDMA_READ, SIZE, IBV_WC_SUCCESS);
		expect(pread(fd, stored, SIZE, 0) == (ssize_t)SIZE);
		expect(!memcmp(stored, near, SIZE));
	}
	stop = true;
	expect(!pthread_join(thread, NULL) && !close(fd));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "writes, reads, atomics and sends bring their pages in", each_operation_faults },
		{ "so does a prefetch", prefetch },
		{ "new memory at the same address is used", remapped },
		{ "a hole at the responder is an access error", unmapped_target },
		{ "one at the requester is a protection error", unmapped_source },
		{ "after a fork, data lands in the parent alone", forked },
		{ "nothing is lost while pages are written out and taken", paged_out },
	};
	char name[100];

	open_ends(argc, argv);
	folder = argv[5];
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		if (folder && cases[i % ARRAY_SIZE(cases)].run != paged_out)
			continue;
		implicit = i >= ARRAY_SIZE(cases);
		snprintf(name, sizeof(name), "%s: %s", implicit ? "implicit" : "explicit",
			 cases[i % ARRAY_SIZE(cases)].name);
		run_case_then(name, cases[i % ARRAY_SIZE(cases)].run, clean_up);
	}
	return tap_finish();
}
