/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The library of the C tests. Every GROUP/NAME.c is linked with it, and becomes NAME.bin.
 * A shell test sets up the devices, and runs the program with "check_program NAME.bin ARGS".
 *
 * This header brings what any program needs:
 *
 *	tap.h		reporting checks
 *	timing.h	clocks, waiting for a condition, and PATIENCE_MS
 *	kernel_files.h	module parameters, counters in sysfs, and pinned memory
 *
 * Include one of these for the interface under test. Each includes this header.
 *
 *	endpoints.h	verbs: two connected QPs, and test cases that run on them
 *	verbs_util.h	verbs, for a program that makes its own objects
 *	loopback.h	verbs: one QP that reads and writes the process's own memory
 *	raw_uverbs.h	the uverbs device without libibverbs
 *	cm_pair.h	librdmacm: a listener and a client
 *	mad_agent.h	libibumad: agents that exchange management datagrams
 *	nldev.h		the RDMA netlink commands
 *	roce_peer.h	a RoCEv2 peer made of raw packets
 *	far_machine.h	the other end of the fabric's remote cables
 *
 * A benchmark prints its results with figure.h. The head of endpoints.h shows a whole test.
 * Code that only one group uses belongs in that group's own lib/ folder.
 */
#ifndef IBTEST_H
#define IBTEST_H

#include <stdint.h>
#include <unistd.h>

#include "kernel_files.h"
#include "tap.h"
#include "timing.h"

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))

/* The kernel chooses the size of a page. A huge page spans one page of page table entries. */
#define PAGE		((size_t)getpagesize())
#define HUGE_PAGE	(PAGE / sizeof(uint64_t) * PAGE)

/* The user ID of an ordinary user, who has no privileges. */
#define NOBODY		65534

#endif
