// SPDX-License-Identifier: GPL-2.0-only
/* Memory, time and checksums. */
#include <err.h>
#include <time.h>

#include "base.h"

/* The limits of the card bound what a guest can make us allocate, so failure is fatal. */
void *zalloc(size_t size)
{
	void *memory = calloc(1, MAX(size, 1));

	if (!memory)
		err(EXIT_FAILURE, "cannot allocate %zu bytes", size);
	return memory;
}

u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/*
 * A reflected CRC of any width: InfiniBand has two, and no library has the 16-bit one.
 * @table starts as zeros, and belongs to @polynomial.
 */
u32 crc_update(u32 table[256], u32 polynomial, u32 crc, const u8 *bytes, size_t length)
{
	if (!table[255]) {
		for (u32 i = 0; i < 256; i++) {
			table[i] = i;
			for (int bit = 0; bit < 8; bit++)
				table[i] = table[i] >> 1 ^ (table[i] & 1 ? polynomial : 0);
		}
	}
	while (length--)
		crc = crc >> 8 ^ table[(u8)(crc ^ *bytes++)];
	return crc;
}
