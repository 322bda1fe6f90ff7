/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A crc32_le() that uses x86's carry-less multiply, for kernels in which only the crypto API
 * does. On arm64, crc32_le() is fast in every kernel. A module that includes this calls
 * compat_crc32_init() when it loads.
 */
#ifndef IBSTACK_COMPAT_CRC32_H
#define IBSTACK_COMPAT_CRC32_H

#include <linux/crc32.h>

#if defined(HAVE_crc32_optimizations) || !defined(CONFIG_X86)
static inline int compat_crc32_init(void)
{
	return 0;
}

static inline void compat_crc32_exit(void)
{
}
#else
int compat_crc32_init(void);
void compat_crc32_exit(void);
u32 compat_crc32_le(u32 crc, const void *data, size_t len);

#define crc32_le compat_crc32_le
#endif

#endif
