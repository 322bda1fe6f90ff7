/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Enough of a kernel for the stack to run in a program, behind the kernel's own headers. It has
 * one processor, no preemption, and a clock that moves only when told. So an input always runs
 * the same way, and races are left to the fuzzers in guests.
 *
 *   memory.c   kmalloc, pages and RCU; counts what is allocated, and fails an allocation
 *   sched.c    work items, timers and waits
 *   locks.c    locks, which end the program on a deadlock
 *   skb.c      sk_buffs
 *   library.c  strings, messages, CRC-32 and random numbers
 *   absent.c   the driver model, netlink and the like, which do nothing
 *   configfs.c configfs
 *   disk.c     a file
 *   crypto.c   stand-ins for the mathematics of NVMe's authentication
 */
#ifndef WIRE_FUZZ_KERNEL_H
#define WIRE_FUZZ_KERNEL_H

#include <linux/stdarg.h>
#include <linux/types.h>

struct config_item;
struct sk_buff;

/* The C library and the sanitizers, whose headers don't go with the kernel's */
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *aligned_alloc(size_t alignment, size_t size);
void *mmap(void *at, size_t size, int protection, int flags, int fd, long offset);
void free(void *block);
int dprintf(int fd, const char *format, ...);
void *__asan_region_is_poisoned(const void *start, size_t size);
void __asan_describe_address(const void *address);
void __asan_poison_memory_region(const void *start, size_t size);

/* Gives a function of this file a second name, whatever that name's prototype is. */
#define ALIAS(name, function)	asm(".globl " #name "\n.set " #name ", " #function)

/* memory.c */
extern long live_allocations;
extern unsigned int failing_allocation;	/* 1 is the next one; 0 is none */

void memory_init(void);
void check_readable(const void *data, size_t size);
void forget_allocations(void);
void describe_allocations(void);
bool end_grace_period(void);

/* sched.c */
void sched_init_program(void);
void run_until_idle(void);
bool run_next_timer(u64 within_ns);
void pass_time(u64 ns);

/* locks.c */
void assert_may_sleep(void);

/* skb.c */
struct sk_buff *skb_from_wire(const void *data, unsigned int len);
void skb_fragment(struct sk_buff *skb, unsigned int len);

/* library.c */
void __noreturn __printf(1, 2) found(const char *format, ...);
void restart_random(void);

/* disk.c. It is small, so that commands often meet its end. */
#define DISK_SIZE	SZ_64K

/* crypto.c: in every Diffie-Hellman group */
#define DH_VALUE_SIZE	256

/* configfs.c */
extern struct config_item *configfs_root;

struct config_item *configfs_find(struct config_item *folder, const char *name);
struct config_item *configfs_mkdir(struct config_item *folder, const char *name);
void configfs_rmdir(struct config_item *item);
void configfs_write(struct config_item *folder, const char *name, const char *text);
void configfs_link(struct config_item *folder, struct config_item *to);

/* absent.c: what the last UDP socket would give its datagrams to */
void udp_socket_receive(struct sk_buff *skb);

#endif
