// SPDX-License-Identifier: GPL-2.0-only
/* DMA to and from memory that is paged on demand. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "lib/edu.h"

#define HUGE_ON_DEMAND (ON_DEMAND | IB_UVERBS_ACCESS_HUGETLB)

static uint64_t pages_of(uint32_t mr)
{
	return edu_query(mr, 0).pages;
}

static bool refused(const void *start, uint64_t length, int access)
{
	uint32_t mr;

	return edu_try_reg(start, length, at(start), access, &mr);
}

static void try_faults(void)
{
	char *memory = anonymous(8 * PAGE, 0), *edge = memory + 4 * PAGE - 200, seen[8];
	struct edu_state state;
	uint32_t mr;

	memory[PAGE] = 1;
	mr = edu_reg(memory, 8 * PAGE, WRITABLE | ON_DEMAND);
	tap_ok(pages_of(mr) == 1 && edu_translates(mr, at(memory + PAGE), memory + PAGE, PAGE),
	       "a new region has just the page that was present");

	tap_require(!edu_read(mr, at(edge), seen, sizeof(seen)));
	state = edu_query(mr, at(edge));
	tap_ok(state.faults == 1 && state.dma && !state.writable && !memcmp(seen, edge, 8),
	       "a read brings in the zero page, which stays read-only");
	tap_ok(edu_writes_memory(mr, at(edge), edge) && edu_query(mr, at(edge)).writable &&
	       pages_of(mr) == 3, "a write across two pages brings in their own");
	tap_ok(!pinned_pages(), "none is pinned");

	state = edu_query(mr, at(edge));
	tap_require(!madvise(memory + 3 * PAGE, PAGE, MADV_DONTNEED));
	tap_ok(pages_of(mr) == 2 && !bus_mapped(state.dma), "a discarded page leaves the IOMMU");
	tap_require(mmap(memory + 4 * PAGE, PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	tap_ok(edu_reads_memory(mr, at(edge), edge),
	       "the device follows a new mapping at the address");

	tap_require(!mprotect(memory + 4 * PAGE, PAGE, PROT_READ) && !munmap(memory, PAGE));
	tap_ok(edu_write(mr, at(memory + 4 * PAGE), seen, 8) && memcmp(seen, memory + 4 * PAGE, 8),
	       "it cannot write what has become read-only");
	tap_errno(EFAULT, edu_read(mr, at(memory), seen, 8), "nor read a hole");

	state = edu_query(mr, at(memory + PAGE));
	edu_dereg(mr);
	tap_ok(state.dma && !bus_mapped(state.dma), "deregistration unmaps the rest");
	munmap(memory + PAGE, 7 * PAGE);
}

static void try_fork(void)
{
	char *memory = anonymous(PAGE, 0), *message = memory + 8, before[MESSAGE], go;
	uint32_t mr = edu_reg(memory, PAGE, WRITABLE | ON_DEMAND);
	int to_child[2], status;
	uint64_t pages;

	scramble(before, MESSAGE);
	memcpy(message, before, MESSAGE);
	tap_require(!edu_prefetch(mr, at(memory), PAGE, &pages) && !pipe(to_child));
	if (!fork())
		_exit(read(to_child[0], &go, 1) != 1 || memcmp(before, message, MESSAGE));
	tap_ok(edu_writes_memory(mr, at(message), message),
	       "after a fork the device writes to the parent");
	tap_ok(write(to_child[1], "", 1) == 1 && wait(&status) > 0 && !status,
	       "and not to the child");
	edu_dereg(mr);
}

/* The kernel drops a page after MADV_FREE, unless it has been written since. */
static void try_dirtying(void)
{
	char *memory = anonymous(PAGE, 0), bytes[MESSAGE];
	uint32_t mr = edu_reg(memory, PAGE, WRITABLE | ON_DEMAND);
	cpu_set_t all, one;

	/* Reclaim misses a page that still waits in another processor's batch for the LRU. */
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	tap_require(!sched_getaffinity(0, sizeof(all), &all));
	tap_require(!sched_setaffinity(0, sizeof(one), &one));

	scramble(bytes, MESSAGE);
	memory[0] = 1;
	tap_require(!madvise(memory, PAGE, MADV_FREE));
	tap_require(!edu_write(mr, at(memory), bytes, MESSAGE));
	tap_require(!madvise(memory, PAGE, MADV_PAGEOUT));
	tap_ok(!pages_of(mr), "reclaim takes a page from the device");
	tap_ok(!memcmp(memory, bytes, MESSAGE), "but keeps what only the device has written to it");
	tap_require(!sched_setaffinity(0, sizeof(all), &all));
	edu_dereg(mr);
}

static void try_ranges(void)
{
	const size_t size = 1300 * PAGE;
	char *memory = anonymous(size + PAGE, 0);
	uint32_t mr = edu_reg(memory + 8, size - 16, WRITABLE | ON_DEMAND);
	uint64_t pages;

	tap_require(!madvise(memory, size, MADV_POPULATE_READ));
	tap_ok(!edu_prefetch(mr, at(memory + 8), size - 16, &pages) && pages == 1300 &&
	       edu_translates(mr, at(memory + 8), memory + 8, size - 16),
	       "one fault replaces 1,300 zero pages");
	tap_errno(EFAULT, edu_prefetch(mr, at(memory + size - 1), 2, &pages),
		  "a fault that ends past the region is refused");
	tap_errno(EFAULT, edu_prefetch(mr, at(memory - 1), 2, &pages),
		  "so is one that starts before it");
	edu_dereg(mr);

	mr = edu_reg(memory, size, READABLE | ON_DEMAND);
	tap_ok(pages_of(mr) == 1300, "a second region finds them all present");
	edu_dereg(mr);
	tap_ok(refused((void *)-PAGE, PAGE - 1, ON_DEMAND) && refused(NULL, 1UL << 62, ON_DEMAND),
	       "a region in the last page, or too large to mirror, is refused");
	munmap(memory, size + PAGE);
}

static void try_huge_pages(void)
{
	char *memory = anonymous(2 * HUGE_PAGE, MAP_HUGETLB), *edge = memory + HUGE_PAGE - 200;
	char *small = anonymous(2 * HUGE_PAGE, 0), seen[8];
	uint32_t mr = edu_reg(memory + PAGE, 2 * HUGE_PAGE - PAGE, WRITABLE | HUGE_ON_DEMAND);

	tap_ok(edu_query(mr, 0).page_size == HUGE_PAGE && edu_writes_memory(mr, at(edge), edge) &&
	       pages_of(mr) == 2 &&
	       edu_translates(mr, at(memory + PAGE), memory + PAGE, 2 * HUGE_PAGE - PAGE),
	       "a region of huge pages has an entry for each");
	tap_ok(!munmap(memory, HUGE_PAGE) && pages_of(mr) == 1, "and loses them one by one");
	edu_dereg(mr);
	munmap(memory + HUGE_PAGE, HUGE_PAGE);

	small += -at(small) % HUGE_PAGE;
	mr = edu_reg(small, HUGE_PAGE, WRITABLE | HUGE_ON_DEMAND);
	tap_errno(EINVAL, edu_read(mr, at(small), seen, 8), "small pages cannot stand in for one");
	edu_dereg(mr);
}

static void try_implicit(void)
{
	uint32_t mr = edu_reg(NULL, UINT64_MAX, WRITABLE | ON_DEMAND);
	char *memory = anonymous(3 * EDU_CHILD_SIZE, 0), stack[MESSAGE];
	char *edge = memory + EDU_CHILD_SIZE + -at(memory) % EDU_CHILD_SIZE - 200;

	tap_ok(edu_writes_memory(mr, at(edge), edge) && pages_of(mr) == 2,
	       "an implicit region reaches later memory, across two children");
	tap_ok(!munmap(memory, 3 * EDU_CHILD_SIZE) && !pages_of(mr),
	       "each of which hears of munmap");
	tap_ok(edu_reads_memory(mr, at(stack), stack), "it reaches the stack");
	edu_dereg(mr);
	tap_ok(refused(NULL, UINT64_MAX, HUGE_ON_DEMAND), "it cannot be of huge pages");
}

/* A real driver faults in a worker, which may run after the owner has exited. */
static void try_other_owner(void)
{
	char *memory = anonymous(2 * EDU_CHILD_SIZE, 0), bytes[MESSAGE], seen[MESSAGE];
	int from_child[2];
	pid_t child;
	uint32_t mr;

	scramble(bytes, MESSAGE);
	tap_require(!pipe(from_child));
	child = fork();
	if (!child) {
		memcpy(memory, bytes, MESSAGE);
		mr = edu_reg(NULL, UINT64_MAX, ON_DEMAND);
		_exit(write(from_child[1], &mr, sizeof(mr)) < 0 || pause());
	}
	close(from_child[1]);
	tap_require(read(from_child[0], &mr, sizeof(mr)) == sizeof(mr));
	tap_ok(!edu_read(mr, at(memory), seen, MESSAGE) && !memcmp(seen, bytes, MESSAGE),
	       "another task's fault finds the owner's page");

	tap_require(!kill(child, SIGKILL) && wait(NULL) == child);
	tap_ok(!pages_of(mr) && edu_read(mr, at(memory), seen, 8) &&
	       edu_read(mr, at(memory + EDU_CHILD_SIZE), seen, 8),
	       "when the owner has exited nothing is mapped, and faults fail");
	edu_dereg(mr);
}

#define RACE_SIZE	(64 * PAGE)
#define RACE_ROUNDS	300

static atomic_int discards;

static void *discard(void *memory)
{
	while (discards < RACE_ROUNDS) {
		tap_require(!madvise((char *)memory + discards * 7 * PAGE % RACE_SIZE, PAGE,
				     MADV_DONTNEED));
		discards++;
		usleep(100);
	}
	return NULL;
}

static void try_race(void)
{
	char *memory = anonymous(RACE_SIZE, 0);
	uint32_t mr = edu_reg(memory, RACE_SIZE, WRITABLE | ON_DEMAND);
	pthread_t thread;
	uint64_t pages;
	int err = 0;

	tap_require(!pthread_create(&thread, NULL, discard, memory));
	while (discards < RACE_ROUNDS && (!err || err == EAGAIN))
		err = edu_prefetch(mr, at(memory), RACE_SIZE, &pages);
	tap_require(!pthread_join(thread, NULL));
	tap_ok((!err || err == EAGAIN) && !edu_prefetch(mr, at(memory), RACE_SIZE, &pages) &&
	       pages_of(mr) == pages && edu_translates(mr, at(memory), memory, RACE_SIZE),
	       "faults that race with discards leave no stale entry");
	edu_dereg(mr);
}

int main(void)
{
	edu_open();
	try_faults();
	try_fork();
	try_dirtying();
	try_ranges();
	if (!getenv("NO_HUGE_PAGES"))
		try_huge_pages();
	try_implicit();
	try_other_owner();
	try_race();
	return tap_finish();
}
