// SPDX-License-Identifier: GPL-2.0-only
/* Fuzzes /dev/ummunotify, while the memory that it watches is dropped. */
#include <fcntl.h>
#include <linux/ummunotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/fuzz.h"

enum { FEATURES, WATCH, UNWATCH, DROP, READ, MAP, REOPEN, KINDS };
enum { MEMORY = FIRST_VALUE };

#define PAGES	16

static char *memory;
static int device = -1;

static int reopen(void)
{
	int fresh = -1, err = fallible(fresh = open("/dev/ummunotify", O_RDONLY | O_NONBLOCK));

	if (!err && device < 0)
		device = fresh;
	else if (!err)
		tap_require(dup2(fresh, device) >= 0 && !close(fresh));
	return err;
}

static int run(const struct step *step, void *frame)
{
	static const unsigned long requests[] = {
		UMMUNOTIFY_EXCHANGE_FEATURES, UMMUNOTIFY_REGISTER_REGION,
		UMMUNOTIFY_UNREGISTER_REGION,
	};
	uint16_t number = *(uint16_t *)frame;
	char *page = memory + number % PAGES * PAGE;
	int err;

	switch (step->kind) {
	case DROP:
		*page = 1;
		return madvise(page, PAGE, MADV_DONTNEED) ? errno : 0;
	case READ:
		return fallible(read(device, reply, number % MAX_SIZE));
	case MAP:
		err = fallible((long)(page = mmap(NULL, number, PROT_READ, MAP_SHARED, device, 0)));
		if (!err)
			munmap(page, number);
		return err;
	case REOPEN:
		return reopen();
	default:
		return fallible(ioctl(device, requests[step->kind], frame));
	}
}

static void end(void)
{
	tap_require(!reopen());
}

static void seed(void)
{
	end();
	new_seed("regions are hit, read and dropped");
	add_step(REOPEN, 0, NULL, 0);
	STEP(FEATURES, 0, uint32_t, 0);
	STEP(MAP, 0, uint16_t, PAGE);
	for (int i = 0; i < 3; i++)
		STEP(WATCH, 0, struct ummunotify_register_ioctl, ADDRESS(MEMORY, i * PAGE + 8),
		     ADDRESS(MEMORY, (i + 2) * PAGE), i);
	STEP(DROP, 0, uint16_t, 1);
	STEP(READ, 0, uint16_t, sizeof(struct ummunotify_event));
	STEP(DROP, 0, uint16_t, 2);
	STEP(UNWATCH, 0, uint64_t, 1);
	STEP(READ, 0, uint16_t, 200);
	STEP(UNWATCH, 0, uint64_t, 0);
}

int main(void)
{
	static const struct target ummunotify = {
		seed, run, end, KINDS, 1, .racing = ~0, .inputs = 500,
	};

	memory = far_memory(PAGES * PAGE);
	values[MEMORY] = (uintptr_t)memory;
	return fuzz(&ummunotify);
}
