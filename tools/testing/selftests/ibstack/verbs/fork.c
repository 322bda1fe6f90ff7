// SPDX-License-Identifier: GPL-2.0-only
/* fork.bin GID_INDEX: registered memory stays with the parent, without ibv_fork_init(). */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loopback.h"

static struct loopback_qp loopback;
static int gid_index;

static bool all_are(const char *memory, size_t size, char value)
{
	return memory[0] == value && !memcmp(memory, memory + 1, size - 1);
}

static bool succeeded(pid_t pid)
{
	int status;

	return waitpid(pid, &status, 0) > 0 && status == 0;
}

/* The process and the HCA each see what the other writes. */
static bool still_shared(struct ibv_mr *mr)
{
	static char value = 'a';

	memset(mr->addr, value++, mr->length);
	if (!hca_agrees(&loopback, mr))
		return false;
	memset(loopback.bounce->addr, value, mr->length);
	loopback_transfer(&loopback, mr, IBV_WR_RDMA_WRITE);
	return all_are(mr->addr, mr->length, value++);
}

/* Returns in the child once the write end of @barrier is closed everywhere else. */
static pid_t fork_and_wait_at(int barrier[2])
{
	pid_t pid;
	char none;

	tap_require(!pipe(barrier));
	pid = fork();
	tap_require(pid >= 0);
	if (!pid) {
		close(barrier[1]);
		tap_require(read(barrier[0], &none, 1) == 0);
	}
	close(barrier[0]);
	return pid;
}

static void test_memory(const char *kind, char *memory, size_t size)
{
	struct ibv_mr *mr;
	int barrier[2];
	bool intact;
	pid_t child;

	tap_require(memory != MAP_FAILED);
	memset(memory, '0', size);
	mr = ibv_reg_mr(loopback.pd, memory, size, ALL_ACCESS);
	tap_require(mr);

	child = fork_and_wait_at(barrier);
	if (!child) {
		intact = all_are(memory, size, '0');
		memset(memory, '!', size);
		_exit(!intact);
	}
	tap_ok(still_shared(mr), "%s: the region stays with the parent", kind);
	close(barrier[1]);
	tap_ok(succeeded(child), "%s: the child has it as it was at the fork", kind);
	tap_ok(hca_agrees(&loopback, mr) && !memchr(memory, '!', size) && still_shared(mr),
	       "%s: the child's writes and exit change nothing", kind);
	tap_require(!ibv_dereg_mr(mr));
}

static char *map(size_t size, int flags)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static char *transparent_huge_page(void)
{
	char *memory = aligned_alloc(HUGE_PAGE, HUGE_PAGE);
	const int madv_collapse = 25;

	tap_require(memory);
	memset(memory, 0, HUGE_PAGE);
	tap_require(!madvise(memory, HUGE_PAGE, madv_collapse));
	return memory;
}

static void test_exec(void)
{
	struct ibv_mr *mr = ibv_reg_mr(loopback.pd, map(PAGE, 0), PAGE, ALL_ACCESS);
	pid_t child;

	tap_require(mr);
	tap_ok(system("exit 0") == 0 && still_shared(mr), "system() disturbs nothing");
	child = fork();
	if (!child)
		_exit(execlp("true", "true", NULL));
	tap_ok(succeeded(child) && still_shared(mr), "nor does a child's exec");
	tap_require(!ibv_dereg_mr(mr));
}

/* Pages that a child shares are parted from it when they are registered, even to be read. */
static void test_register_after_fork(void)
{
	char *memory = memset(map(PAGE, 0), '0', PAGE);
	struct ibv_mr *mr;
	int barrier[2];
	pid_t child;

	child = fork_and_wait_at(barrier);
	if (!child)
		_exit(!all_are(memory, PAGE, '0'));
	mr = ibv_reg_mr(loopback.pd, memory, PAGE, IBV_ACCESS_REMOTE_READ);
	tap_require(mr);
	memset(memory, '1', PAGE);
	close(barrier[1]);
	tap_ok(hca_agrees(&loopback, mr) && succeeded(child),
	       "a read-only region that is registered after the fork is the parent's");
	tap_require(!ibv_dereg_mr(mr));
}

static void test_orphan(void)
{
	char *memory = memset(map(PAGE, 0), '0', PAGE);
	struct ibv_mr *mr;
	int barrier[2];
	pid_t parent;

	tap_require(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	parent = fork();
	if (!parent) {
		loopback_open(&loopback, gid_index, PAGE);
		mr = ibv_reg_mr(loopback.pd, memory, PAGE, ALL_ACCESS);
		tap_require(mr);
		/* The barrier opens when this process ends. */
		if (!fork_and_wait_at(barrier))
			_exit(!all_are(memory, PAGE, '0'));
		_exit(!still_shared(mr));
	}
	tap_ok(succeeded(parent) && succeeded(-1), "an orphan keeps its copy");
}

int main(int argc, char **argv)
{
	char on_stack[100];

	tap_require(argc == 2);
	gid_index = atoi(argv[1]);
	tap_ok(ibv_is_fork_initialized() == IBV_FORK_UNNEEDED, "ibv_fork_init() is unneeded");
	test_orphan();

	loopback_open(&loopback, gid_index, HUGE_PAGE);
	test_memory("pages", map(16 * PAGE, 0), 16 * PAGE);
	test_memory("heap", malloc(5000), 5000);
	test_memory("stack", on_stack, sizeof(on_stack));
	test_memory("transparent huge page", transparent_huge_page(), HUGE_PAGE);
	test_memory("part of one", transparent_huge_page() + 3 * PAGE, PAGE);
	test_memory("hugetlb page", map(HUGE_PAGE, MAP_HUGETLB), HUGE_PAGE);
	test_exec();
	test_register_after_fork();
	return tap_finish();
}
