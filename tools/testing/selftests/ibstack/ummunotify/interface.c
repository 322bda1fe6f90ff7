// SPDX-License-Identifier: GPL-2.0-only
/* Each point of /dev/ummunotify's interface. */
#include <assert.h>
#include <fcntl.h>
#include <linux/ummunotify.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ibtest.h"

#define DEVICE		"/dev/ummunotify"
#define MAX_REGIONS	"/sys/module/ummunotify/parameters/max_regions"

/* Programs that were built without our header use these numbers. */
static_assert(UMMUNOTIFY_EXCHANGE_FEATURES == 0xc0045501, "");
static_assert(UMMUNOTIFY_REGISTER_REGION == 0x40205502, "");
static_assert(UMMUNOTIFY_UNREGISTER_REGION == 0x40085503, "");

static int fd;
static const uint64_t *counter;
static char *memory;

static uint64_t count(void)
{
	return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

static int watch(size_t start, size_t end, uint64_t cookie)
{
	struct ummunotify_register_ioctl region = {
		.start = (uintptr_t)memory + start,
		.end = (uintptr_t)memory + end,
		.user_cookie = cookie,
	};

	return ioctl(fd, UMMUNOTIFY_REGISTER_REGION, &region) ? errno : 0;
}

static int unwatch(uint64_t cookie)
{
	return ioctl(fd, UMMUNOTIFY_UNREGISTER_REGION, &cookie) ? errno : 0;
}

static void drop_page(size_t page)
{
	tap_require(!madvise(memory + page * PAGE, PAGE, MADV_DONTNEED));
}

static bool next_is(struct ummunotify_event wanted)
{
	struct ummunotify_event event;

	return read(fd, &event, sizeof(event)) == sizeof(event) &&
	       !memcmp(&event, &wanted, sizeof(event));
}

static bool next_is_hit(uint64_t cookie, uint32_t flags, size_t start, size_t end)
{
	return next_is((struct ummunotify_event){ 0, flags, (uintptr_t)memory + start,
						  (uintptr_t)memory + end, cookie });
}

static bool readable(void)
{
	return readable_within(fd, 0);
}

static bool next_is_last(void)
{
	return next_is((struct ummunotify_event){ 1, 0, 0, 0, count() }) && !readable();
}

static bool failed(long result, int err)
{
	return result == -1 && errno == err;
}

static void test_refusals(void)
{
	struct ummunotify_register_ioctl flagged = { 0, 1, 7, 1, 0 }, reserved = { 0, 1, 7, 0, 1 };
	struct ummunotify_event event;
	uint32_t features = ~0;

	tap_ok(failed(open(DEVICE, O_RDWR), EINVAL), "it opens only for reading");
	tap_ok(!ioctl(fd, UMMUNOTIFY_EXCHANGE_FEATURES, &features) && !features, "no features");
	tap_ok(watch(5, 5, 7) == EINVAL && watch(6, 5, 7) == EINVAL &&
	       failed(ioctl(fd, UMMUNOTIFY_REGISTER_REGION, &flagged), EINVAL) &&
	       failed(ioctl(fd, UMMUNOTIFY_REGISTER_REGION, &reserved), EINVAL),
	       "an empty range, a flag or a reserved bit is EINVAL");
	tap_ok(!watch(0, 1, 7) && watch(8, 9, 7) == EINVAL && !unwatch(7) && unwatch(7) == EINVAL,
	       "so is a repeated or unknown cookie");
	tap_ok(failed(ioctl(fd, UMMUNOTIFY_REGISTER_REGION, NULL), EFAULT) &&
	       failed(ioctl(fd, _IO('U', 4)), ENOTTY), "a bad pointer or command is refused");
	tap_ok(failed(read(fd, &event, 31), EINVAL) && failed(read(fd, &event, 32), EAGAIN),
	       "a short read is EINVAL, and one that would wait EAGAIN");
	tap_ok(mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE, fd, 0) == MAP_FAILED &&
	       mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED &&
	       mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, PAGE) == MAP_FAILED &&
	       mprotect((void *)counter, PAGE, PROT_WRITE), "there is one read-only page");
}

static void test_events(void)
{
	struct ummunotify_event events[4];
	void *nowhere = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	tap_require(!watch(PAGE + 10, 4 * PAGE, 1));
	drop_page(0);
	drop_page(4);
	tap_require(!mprotect(memory + PAGE, PAGE, PROT_READ));
	tap_ok(!count() && !readable(), "neighbouring pages and mprotect() are no hit");

	drop_page(1);
	tap_ok(count() == 1 && readable(), "a hit raises the counter at once, and poll sees it");
	tap_ok(next_is_hit(1, 1, PAGE + 10, 2 * PAGE), "its hints are clipped to the region");
	tap_ok(readable() && next_is_last(), "the last event follows, with the counter");

	drop_page(2);
	drop_page(3);
	tap_ok(next_is_hit(1, 0, PAGE + 10, 4 * PAGE) && next_is_last(),
	       "two hits merge into one event without hints");

	drop_page(2);
	tap_ok(failed(read(fd, nowhere, PAGE), EFAULT) && next_is_hit(1, 1, 2 * PAGE, 3 * PAGE) &&
	       failed(read(fd, nowhere, PAGE), EFAULT) && next_is_last(),
	       "a read that faults loses nothing");

	tap_require(!watch(2 * PAGE, 3 * PAGE, UINT64_MAX));
	drop_page(2);
	tap_ok(read(fd, events, sizeof(events)) == 3 * sizeof(events[0]) && events[2].type == 1 &&
	       (events[0].user_cookie_counter ^ events[1].user_cookie_counter) == ~1ULL,
	       "regions that overlap get an event each, in one read");

	drop_page(2);
	tap_ok(!unwatch(UINT64_MAX) && next_is_hit(1, 1, 2 * PAGE, 3 * PAGE) && next_is_last(),
	       "unregistering drops the region's event");
}

/* The kernel announces a huge page around each cut in a mapping. Real changes that big count. */
static void test_huge_ranges(void)
{
	const size_t huge = HUGE_PAGE;
	const int madv_collapse = 25;
	char *small = memory;

	memory = aligned_alloc(huge, 3 * huge);
	tap_require(memory);
	tap_require(!madvise(memory + huge, 2 * huge, MADV_NOHUGEPAGE));
	memset(memory, 1, 2 * huge);
	tap_require(!madvise(memory, huge, madv_collapse) && !watch(0, 3 * huge, 2));
	for (size_t at = PAGE; at < 3 * huge; at += huge) {
		tap_require(!munmap(memory + at, PAGE));
		tap_ok(next_is_hit(2, 1, at, at + PAGE) && next_is_last(),
		       "munmap() in %s memory hits only its own page",
		       at < huge ? "huge" : at < 2 * huge ? "used" : "untouched");
	}

	tap_require(!unwatch(2));
	tap_require(mmap(memory, huge, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == memory);
	tap_require(!prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	memset(memory, 1, huge);
	tap_require(!watch(0, PAGE, 2) && !madvise(memory, huge, MADV_DONTNEED));
	tap_ok(next_is_hit(2, 1, 0, PAGE) && next_is_last(), "dropping just that much is a hit");
	memset(memory, 1, huge);
	tap_require(!prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0) &&
		    !madvise(memory, huge, madv_collapse));
	tap_ok(readable() && !unwatch(2) && next_is_last(), "so is collapsing them to a huge page");
	memory = small;
}

static void *drop_later(void *unused)
{
	usleep(50000);
	drop_page(2);
	return NULL;
}

static void test_waiting(void)
{
	pthread_t thread;
	sigset_t sigio;

	tap_require(!fcntl(fd, F_SETFL, 0) && !pthread_create(&thread, NULL, drop_later, NULL));
	tap_ok(next_is_hit(1, 1, 2 * PAGE, 3 * PAGE) && next_is_last(), "a read waits for a hit");
	pthread_join(thread, NULL);

	sigemptyset(&sigio);
	sigaddset(&sigio, SIGIO);
	tap_require(!sigprocmask(SIG_BLOCK, &sigio, NULL) && !fcntl(fd, F_SETOWN, getpid()) &&
		    !fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK));
	drop_page(2);
	tap_ok(sigtimedwait(&sigio, NULL, &(struct timespec){}) == SIGIO &&
	       next_is_hit(1, 1, 2 * PAGE, 3 * PAGE) && next_is_last(), "SIGIO is sent");
}

/* The opener is a child, which leaves the file to its own child. */
static void test_opener_exits(void)
{
	int verdict[2];
	bool told = false;

	tap_require(!pipe(verdict));
	if (!fork()) {
		tap_require(!setuid(NOBODY));
		fd = open(DEVICE, O_RDONLY);
		tap_require(!watch(0, PAGE, 9));
		if (!fork()) {
			told = next_is_hit(9, 1, 0, PAGE);
			tap_require(write(verdict[1], &told, 1) == 1);
		}
		_exit(0);
	}
	close(verdict[1]);
	tap_ok(read(verdict[0], &told, 1) == 1 && told,
	       "any user may open it, and the opener's exit hits every region");
	wait(NULL);
	tap_ok(!readable(), "other processes' exits hit none of ours");
}

static void test_child(void)
{
	struct ummunotify_event event;
	int status;

	tap_require(!watch(0, PAGE, 20));
	drop_page(0);
	if (!fork())
		_exit(readable() || !failed(read(fd, &event, sizeof(event)), EAGAIN) ||
		      unwatch(20) != EPERM || watch(0, PAGE, 21) != EPERM);
	tap_ok(wait(&status) > 0 && !status && next_is_hit(20, 1, 0, PAGE) && next_is_last() &&
	       !unwatch(20), "a child can neither take its parent's events nor change its regions");
}

static long charged_bytes(void)
{
	return read_number("/sys/fs/cgroup/ummunotify/memory.current");
}

static void test_cost(void)
{
	long before = charged_bytes();
	int limit = read_number(MAX_REGIONS), regions = 1;

	while (!watch(0, 1, 100 + regions))
		regions++;
	tap_ok(errno == ENOSPC && regions == limit, "one more than max_regions is ENOSPC");
	tap_ok(charged_bytes() - before > limit * 64L, "regions are charged to the memory cgroup");
}

int main(void)
{
	fd = open(DEVICE, O_RDONLY | O_NONBLOCK);
	tap_require(fd >= 0);
	counter = mmap(NULL, sizeof(*counter), PROT_READ, MAP_SHARED, fd, 0);
	memory = mmap(NULL, 5 * PAGE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	tap_require(counter != MAP_FAILED && memory != MAP_FAILED);

	test_refusals();
	test_events();
	test_huge_ranges();
	test_waiting();
	test_opener_exits();
	test_child();
	test_cost();
	return tap_finish();
}
