/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For test programs: call tap_ok() for each check, and return tap_finish(). These only
 * pass on to the kernel's kselftest.h, whose counts are private to the file that includes it.
 */
#ifndef TAP_H
#define TAP_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

[[gnu::format(printf, 2, 3)]] bool tap_report(bool passed, const char *format, ...);
[[gnu::format(printf, 1, 2)]] void tap_diag(const char *format, ...);
void tap_skip(const char *name, const char *why);
[[gnu::__noreturn__]] void tap_bail(const char *what, const char *file, int line);
bool tap_has_failed(void);
/* The exit status is 0, 1 if a check failed or none was made, or 4 if all were skipped. */
int tap_finish(void);

/* tap_ok(passed, format, ...) reports one check, and yields @passed, which is evaluated first. */
#define tap_ok(passed, ...) ({					\
	bool tap_passed = (passed);				\
								\
	tap_report(tap_passed, __VA_ARGS__);			\
})

/* Ends the program as a failure unless a step that the checks rest on has worked. */
#define tap_require(met) ((met) ? (void)0 : tap_bail(#met, __FILE__, __LINE__))

#endif
