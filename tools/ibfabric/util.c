// SPDX-License-Identifier: GPL-2.0-only
/* Messages, memory, numbers, patterns, other programs and signals. */
#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ibfabric.h"

static int caught_signal;

__printf(3, 0)
static void print_message(const struct place *place, const char *kind, const char *format,
			  va_list args)
{
	if (place && place->file)
		fprintf(stderr, "ibfabric: %s:%u: %s", place->file, place->line, kind);
	else
		fprintf(stderr, "ibfabric: %s", kind);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(NULL, "", format, args);
	va_end(args);
	exit(1);
}

void die_at(struct place place, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(&place, "", format, args);
	va_end(args);
	exit(1);
}

void warn_at(struct place place, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(&place, "warning: ", format, args);
	va_end(args);
}

char *format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		die("out of memory");
	va_end(args);
	return text;
}

void *zalloc(size_t size)
{
	void *p = calloc(1, size);

	if (!p)
		die("out of memory");
	return p;
}

/* Makes room for one more element in an array of @used, by doubling at each power of two. */
void *grow_array(void *array, size_t used, size_t size)
{
	if (used & (used - 1))
		return array;
	array = reallocarray(array, used ? 2 * used : 1, size);
	if (!array)
		die("out of memory");
	return array;
}

/* The whole of @text as an unsigned number no larger than @max. */
bool parse_number(const char *text, int base, __u64 max, __u64 *value)
{
	char *end;

	if (!isxdigit((unsigned char)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, base);
	return !errno && !*end && *value <= max;
}

bool pattern_matches(struct pattern *pattern, const char *text)
{
	int flags = REG_EXTENDED | REG_NOSUB | (pattern->ignore_case ? REG_ICASE : 0);

	if (!pattern->compiled && regcomp(&pattern->regex, pattern->text, flags))
		die("cannot compile the pattern %s", pattern->text);
	pattern->compiled = true;
	return !regexec(&pattern->regex, text, 0, NULL, 0);
}

/* Runs a program from the path, with no shell. Returns whether it succeeded. */
bool run_program(const char *const *argv)
{
	int status, err;
	pid_t pid;

	err = posix_spawnp(&pid, argv[0], NULL, NULL, (char *const *)argv, environ);
	if (err) {
		fprintf(stderr, "ibfabric: cannot run %s: %s\n", argv[0], strerror(err));
		return false;
	}
	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && !status;
}

static void note_signal(int number)
{
	__atomic_store_n(&caught_signal, number, __ATOMIC_RELAXED);
}

/* From now on these signals interrupt system calls instead of ending the program. */
void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGALRM, SIGPIPE };
	struct sigaction action = { .sa_handler = note_signal };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

bool interrupted(void)
{
	return __atomic_load_n(&caught_signal, __ATOMIC_RELAXED);
}
