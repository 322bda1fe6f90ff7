// SPDX-License-Identifier: GPL-2.0-only
/* Running an input, and judging what comes of it. */
#include <endian.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "engine.h"

#define FAR_AWAY	0x100000000000
#define FILLER		0x11
#define OWN_FILES	1000	/* the fuzzer's descriptors start here */
#define RACER_ROUNDS	8

/* In free slab objects, in free pages, and in the debug build's unset variables */
static const uint8_t poisons[] = { 0x6b, 0xaa, 0xfe };

uint64_t values[MAX_VALUES];
enum step_timeout step_timeout = FOR_A_MUTATION;
__thread void *reply;
static __thread uint8_t *frame;
static atomic_bool racing;
static int kernel_log, first_file;

void *far_memory(size_t size)
{
	static char *next = (char *)FAR_AWAY;
	void *memory = mmap(next, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE,
			    -1, 0);

	tap_require(memory == next);
	/* An unmapped page follows. */
	next += roundup(size, PAGE) + PAGE;
	return memory;
}

static void use_buffers(int thread)
{
	static void *buffers[2][2];

	for (int i = 0; i < 2; i++)
		buffers[thread][i] = buffers[thread][i] ?: far_memory(MAX_SIZE);
	frame = buffers[thread][0];
	reply = buffers[thread][1];
}

int open_high_fd(const char *path, int flags)
{
	int fd = open(path, flags, 0644), aside = fcntl(fd, F_DUPFD, OWN_FILES);

	close(fd);
	return aside;
}

void start_running(void)
{
	use_buffers(0);
	kernel_log = open_high_fd("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	tap_require(lseek(kernel_log, 0, SEEK_END) >= 0);
	first_file = dup(kernel_log);
	close(first_file);
}

void close_files(void)
{
	tap_require(!close_range(first_file, OWN_FILES - 1, 0));
}

void report_finding(const char *what)
{
	tap_ok(false, "%s", what);
	exit(tap_finish());
}

void check_initialised(const void *bytes, size_t size)
{
	const uint32_t *words = bytes;

	for (size_t i = 0; i < size / 4; i++) {
		if (words[i] && words[i] == (words[i] & 0xff) * 0x01010101 &&
		    memchr(poisons, words[i] & 0xff, sizeof(poisons))) {
			tap_diag("%#x at byte %zu of %zu", words[i], 4 * i, size);
			report_finding("the kernel gives out no uninitialised memory");
		}
	}
}

void keep_words(const struct step *step, const void *from, int count)
{
	for (int i = 0; step->keep && i < count && step->keep + i < MAX_VALUES; i++)
		values[step->keep + i] = ((const uint32_t *)from)[i];
}

int step_timeout_ms(void)
{
	return step_timeout;
}

bool readable(int fd)
{
	return readable_within(fd, step_timeout_ms());
}

static void put_value(uint32_t *word)
{
	uint8_t how = *word >> 16, n = how % MAX_VALUES;
	uint64_t value = n == FRAME ? (uintptr_t)frame : n == REPLY ? (uintptr_t)reply : values[n];

	value += (int8_t)(*word >> 24);
	if (how & AS_ADDRESS) {
		value += (int32_t)word[1];
		value = how & AS_BIG_ENDIAN ? htobe64(value) : value;
		memcpy(word, &value, sizeof(value));
	} else {
		*word = how & AS_BIG_ENDIAN ? htobe32(value) : value;
	}
}

int run_step(const struct step *step)
{
	size_t given = step->size < STEP_BYTES ? step->size : STEP_BYTES;
	uint32_t *words = (uint32_t *)frame;
	int err;

	memset(frame, 0, MAX_SIZE);
	memset(frame, FILLER, step->size);
	memcpy(frame, step->bytes, given);
	for (size_t i = 0; i < given / 4; i++)
		if ((uint16_t)step->bytes[i] == MARK)
			put_value(&words[i]);
	/* What we give may come back, and must not be taken for poison. */
	for (size_t i = 1; i < given; i++)
		if (frame[i] == frame[i - 1] && memchr(poisons, frame[i], sizeof(poisons)))
			frame[i]++;

	memset(reply, 0, MAX_SIZE);
	err = target->run(step, frame);
	check_initialised(reply, MAX_SIZE);
	return err;
}

/* Backwards, so that what destroys an object meets what uses it. */
static void *racer(void *arg)
{
	const struct input *input = arg;

	use_buffers(1);
	for (int round = 0; !round || (racing && round < RACER_ROUNDS); round++)
		for (int i = input->count - 1; i >= input->race_from; i--)
			if (target->racing & 1 << input->steps[i].kind)
				run_step(&input->steps[i]);
	return NULL;
}

static void check_kernel_log(void)
{
	static const char * const reports[] = {
		"WARNING:", "BUG:", "UBSAN:", "Call Trace:", "leaking a user object",
	};
	char line[2048];
	ssize_t len;

	while ((len = read(kernel_log, line, sizeof(line))) > 0)
		for (size_t i = 0; i < ARRAY_SIZE(reports); i++)
			if (memmem(line, len, reports[i], strlen(reports[i])))
				report_finding("the kernel reports nothing");
}

void end_input(void)
{
	target->end();
	check_kernel_log();
}

void run_input(const struct input *input)
{
	pthread_t thread;

	for (int i = 0; i < input->count; i++) {
		if (i && i == input->race_from) {
			racing = true;
			tap_require(!pthread_create(&thread, NULL, racer, (void *)input));
		}
		run_step(&input->steps[i]);
	}
	if (atomic_exchange(&racing, false))
		pthread_join(thread, NULL);
	end_input();
}
