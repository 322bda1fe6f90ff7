/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Linux splits its RDMA core into several modules, and our ib_core does the work of all
 * of them. Scripts, udev rules and initramfs lists still ask for the others by name.
 * So this folder builds an empty module of each name. It satisfies those requests, and
 * keeps the distribution's module of that name from being loaded beside our core.
 */
#ifndef IBCORE_ALIASES_H
#define IBCORE_ALIASES_H

#include <linux/module.h>

/* Only our ib_core exports this, so a module that refers to it loads on no other. */
extern const bool ibcore_is_ibstack;

#define IBCORE_ALIAS_MODULE(what)						\
	MODULE_DESCRIPTION("ibstack " what " (part of ib_core)");		\
	MODULE_LICENSE("GPL");							\
	static const bool *const needs_our_core __used = &ibcore_is_ibstack

#endif
