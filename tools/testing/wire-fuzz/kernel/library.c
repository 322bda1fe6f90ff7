// SPDX-License-Identifier: GPL-2.0-only
/* Small functions whose source in the kernel doesn't suit a program. */
#include <linux/crc32.h>
#include <linux/crc32poly.h>
#include <linux/device.h>
#include <linux/random.h>
#include <linux/ratelimit.h>
#include <linux/string.h>
#include <linux/uuid.h>

#include "kernel.h"

#define STDERR	2

const uuid_t uuid_null;
static u64 random_state;

/* Ends the program. The trap makes libFuzzer print the stack and save the input. */
void found(const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	dprintf(STDERR, "%s: %s\n", __func__, text);
	__builtin_trap();
}

/* A WARN() traps after this. */
void __warn_printk(const char *format, ...)
{
	dprintf(STDERR, "found: a warning: %s\n", format);
}

/* Messages are dropped, and so are those of the stack's functions that call these. */
int _printk(const char *format, ...)
{
	return 0;
}

int ___ratelimit(struct ratelimit_state *state, const char *function)
{
	return true;
}

int scnprintf(char *text, size_t size, const char *format, ...)
{
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(text, size, format, args);
	va_end(args);
	return size ? min_t(size_t, len, size - 1) : 0;
}

char *kasprintf(gfp_t flags, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return kmemdup_nul(text, strlen(text), flags);
}

ssize_t sized_strscpy(char *to, const char *from, size_t size)
{
	size_t len = strnlen(from, size);

	if (size) {
		memcpy(to, from, min(len, size - 1));
		to[min(len, size - 1)] = '\0';
	}
	return len < size ? len : -E2BIG;
}

void *memchr_inv(const void *start, int value, size_t size)
{
	for (const u8 *byte = start; size--; byte++)
		if (*byte != (u8)value)
			return (void *)byte;
	return NULL;
}

__no_sanitize_address u32 crc32_le(u32 crc, const unsigned char *data, size_t len)
{
	static u32 table[256];

	for (u32 byte = table[1] ? ARRAY_SIZE(table) : 0; byte < ARRAY_SIZE(table); byte++) {
		table[byte] = byte;
		for (int bit = 0; bit < 8; bit++)
			table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? CRC32_POLY_LE : 0);
	}
	while (len--)
		crc = crc >> 8 ^ table[(u8)crc ^ *data++];
	return crc;
}

void restart_random(void)
{
	random_state = 0;
}

u32 get_random_u32(void)
{
	return hash_64(++random_state, 32);
}

u8 get_random_u8(void)
{
	return get_random_u32();
}

void get_random_bytes(void *bytes, size_t len)
{
	for (u8 *byte = bytes; len--; byte++)
		*byte = get_random_u32();
}

void uuid_gen(uuid_t *uuid)
{
	get_random_bytes(uuid, sizeof(*uuid));
}
