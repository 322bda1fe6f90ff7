// SPDX-License-Identifier: GPL-2.0-only
/*
 * scribbler DISK MIB COUNTS: writes in that mebibyte of the disk for ever, and goes on though it is
 * fenced. The file COUNTS has how many writes were accepted, and how many were in conflict.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "ibtest.h"

#define THREADS	3
#define MOST	65536	/* bytes in a write; the least is in its capsule */

static atomic_ulong accepted, conflicts;
static off_t base;
static void *ink;
static int disk;

static void *scribble(void *number)
{
	off_t at = base + (intptr_t)number * MOST;

	for (unsigned int i = 0;; i++) {
		if (pwrite(disk, ink, 4096 << i % 5, at) > 0)
			accepted++;
		else if (errno == EBADE)
			conflicts++;
		usleep(20000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char line[64];
	int counts;

	tap_require(argc == 4);
	disk = open(argv[1], O_WRONLY | O_DIRECT);
	base = atol(argv[2]) << 20;
	counts = open(argv[3], O_WRONLY | O_CREAT | O_TRUNC, 0644);
	ink = aligned_alloc(PAGE, MOST);
	tap_require(disk >= 0 && counts >= 0 && ink);
	memset(ink, 'x', MOST);
	for (intptr_t i = 0; i < THREADS; i++)
		tap_require(!pthread_create(&thread, NULL, scribble, (void *)i));
	for (;;) {
		int len = sprintf(line, "%lu %lu\n", accepted, conflicts);

		tap_require(pwrite(counts, line, len, 0) == len);
		usleep(50000);
	}
}
