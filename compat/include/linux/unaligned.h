/* SPDX-License-Identifier: GPL-2.0-only */
/* The compiler looks in this folder last, so only a kernel that lacks a header gets ours. */
#include <asm/unaligned.h>
