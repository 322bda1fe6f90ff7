// SPDX-License-Identifier: GPL-2.0-only
/* Reads the choices of a script from the fuzzer's bytes. */
#include "fuzz.h"

static const u8 *next;
static size_t left;

void input_start(const u8 *data, size_t size)
{
	next = data;
	left = size;
}

bool input_ended(void)
{
	return !left;
}

void take_bytes(void *to, size_t len)
{
	size_t taken = min(len, left);

	memcpy_and_pad(to, len, next, taken, 0);
	next += taken;
	left -= taken;
}

/* Takes as few bytes as @limit allows. */
u32 take_below(u32 limit)
{
	u32 value = 0;

	take_bytes(&value, DIV_ROUND_UP(fls(limit - 1), BITS_PER_BYTE));
	return value % limit;
}

u32 take_u32(void)
{
	u32 value;

	take_bytes(&value, sizeof(value));
	return value;
}

/*
 * Changes up to three runs of @data. Flipping bits suits a field whose value the input cannot
 * know, and overwriting lets libFuzzer try the values that the code compares a field with.
 */
void take_changes(void *data, unsigned int len)
{
	for (int runs = len ? take_below(4) : 0; runs; runs--) {
		unsigned int at = take_below(len), how = take_below(16);
		unsigned int count = min(len - at, how / 2 + 1);
		u8 bytes[8], *to = data + at;

		take_bytes(bytes, count);
		for (unsigned int i = 0; i < count; i++)
			to[i] = bytes[i] ^ (how % 2 ? to[i] : 0);
	}
}
