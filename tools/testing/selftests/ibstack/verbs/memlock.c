// SPDX-License-Identifier: GPL-2.0-only
/* What ibv_reg_mr() pins and charges, and that a failure leaves neither behind. */
#include <infiniband/verbs.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "verbs_util.h"

#define MIB	(1024 * 1024UL)
#define GIB	(1024 * MIB)

static struct ibv_pd *pd;

static char *map(size_t size, int prot)
{
	char *memory = mmap(NULL, size, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	tap_require(memory != MAP_FAILED);
	return memory;
}

static struct ibv_mr *reg(void *memory, size_t size)
{
	return ibv_reg_mr(pd, memory, size, IBV_ACCESS_LOCAL_WRITE);
}

static bool refused(void *memory, size_t size, int err)
{
	long before = pinned_pages();

	return !reg(memory, size) && errno == err && pinned_pages() == before;
}

static void set_limit(rlim_t bytes)
{
	tap_require(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, MIB }));
}

/* The same 8 MiB are mapped again and again, so that a small guest will do. */
static void test_gibibyte(void)
{
	int fd = memfd_create("chunk", 0);
	char *memory = map(GIB, PROT_NONE);
	struct ibv_mr *mr;
	long start, took;

	tap_require(fd >= 0 && !ftruncate(fd, 8 * MIB));
	for (size_t at = 0; at < GIB; at += 8 * MIB)
		tap_require(mmap(memory + at, 8 * MIB, PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) != MAP_FAILED);

	start = now_ms();
	mr = reg(memory, GIB);
	took = now_ms() - start;
	tap_ok(mr && pinned_kib() == GIB / 1024 && !ibv_dereg_mr(mr) && !pinned_pages(),
	       "CAP_IPC_LOCK registers 1 GiB past the limit");
	tap_diag("in %ld ms", took);
	munmap(memory, GIB);
	close(fd);
}

static void test_bad_ranges(void)
{
	char *memory = map(4 * MIB, PROT_READ | PROT_WRITE);
	char *read_only = map(PAGE, PROT_READ);
	struct ibv_mr *mr;

	tap_require(!munmap(memory + 3 * MIB, PAGE));
	tap_ok(refused(memory, 4 * MIB, EFAULT), "a hole, after much is pinned: EFAULT");
	tap_ok(refused(memory, -PAGE, EINVAL), "a range that wraps: EINVAL");
	tap_ok(refused(read_only, PAGE, EFAULT), "writing to read-only memory: EFAULT");
	mr = ibv_reg_mr(pd, read_only, PAGE, IBV_ACCESS_REMOTE_READ);
	tap_ok(mr && !ibv_dereg_mr(mr), "reading it is allowed");
}

static void test_limit(void)
{
	char *memory = map(2 * MIB, PROT_READ | PROT_WRITE);
	struct ibv_mr *small, *rest;

	small = reg(memory + PAGE - 1, 2);
	tap_ok(small && pinned_pages() == 2, "each page that is touched is charged");
	tap_ok(refused(memory, MIB - PAGE, ENOMEM), "one page over the limit: ENOMEM");
	rest = reg(memory, MIB - 2 * PAGE);
	tap_ok(rest && pinned_kib() == MIB / 1024, "regions add up to the limit exactly");
	tap_require(small && rest && !munmap(memory + PAGE, MIB));
	tap_ok(pinned_kib() == MIB / 1024, "unmapping releases nothing");
	tap_ok(!ibv_dereg_mr(small) && !ibv_dereg_mr(rest) && !pinned_pages(),
	       "deregistering does");
	set_limit(0);
	tap_ok(refused(memory, 1, EPERM), "a limit of 0: EPERM");
}

int main(void)
{
	pd = ibv_alloc_pd(open_rdma_device(NULL));
	tap_require(pd);

	set_limit(MIB);
	test_gibibyte();
	test_bad_ranges();
	tap_require(!setuid(NOBODY));
	test_limit();
	return tap_finish();
}
