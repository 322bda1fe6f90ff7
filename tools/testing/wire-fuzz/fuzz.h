/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fuzzers of wire input. Both ends of a conversation are the stack's own code, and the
 * packets between them wait on a wire. An input is a script: it has an end act, delivers
 * packets, changes, cuts, repeats or drops them, lets time pass, and fails allocations.
 * So an input needs to know no key, ID or sequence number to get deep into a conversation.
 *
 *   main.c    runs a script, and looks for leaks
 *   input.c   reads it
 *   wire.c    the packets on their way, and what a script can do to them
 *   hca.c     a softhca device whose two ports the wire joins
 *   kernel/   what the stack needs of a kernel
 *   targets/  one program for each protocol
 */
#ifndef WIRE_FUZZ_H
#define WIRE_FUZZ_H

#include "kernel/kernel.h"
#include "link.h"

/**
 * struct target - what a program fuzzes
 * @init: runs once
 * @begin: makes the ends of a conversation, for one input
 * @act: has an end do what the input says next
 * @receive: gives a packet, of any length and content, to the end that was named in wire_send()
 * @end: frees all that @begin and @act have made
 */
struct target {
	void (*init)(void);
	void (*begin)(void);
	void (*act)(void);
	void (*receive)(void *to, u8 *data, unsigned int len);
	void (*end)(void);
};

extern const struct target target;

/* For a step of set-up, which gives an errno or a pointer and cannot fail. */
#define must(err)	WARN_ON(err)
#define need(pointer)	({ typeof(pointer) p = (pointer); WARN_ON(IS_ERR_OR_NULL(p)); p; })

/* guard(no_failures)() keeps the failure of an allocation for the code that is under test. */
DEFINE_CLASS(no_failures, unsigned int, failing_allocation = _T, xchg(&failing_allocation, 0), void)

/* main.c */
int fuzzer_init(int *argc, char ***argv) asm("LLVMFuzzerInitialize");
int fuzzer_run(const u8 *data, size_t size) asm("LLVMFuzzerTestOneInput");

/* input.c. After its end, an input reads as zeroes. */
void input_start(const u8 *data, size_t size);
bool input_ended(void);
void take_bytes(void *to, size_t len);
u32 take_below(u32 limit);
u32 take_u32(void);
void take_changes(void *data, unsigned int len);

#define take_flag()	take_below(2)
/* Returns a pointer to an element. */
#define take_one_of(array) \
	({ typeof(array) *all = &(array); *all + take_below(ARRAY_SIZE(*all)); })

/* wire.c */
#define WIRE_MTU	4400

void wire_send(void *to, const void *header, unsigned int header_len, const void *data,
	       unsigned int len);
void wire_deliver(unsigned int count);
void wire_change(void);
void wire_resize(void);
void wire_disorder(void);
void wire_clear(void);

/* hca.c. Port N has the LID N, and takes the other port for its subnet manager. */
#define HCA_GID_IP6	0
#define HCA_GID_IP4	1
#define HCA_QKEY	0x11111111

extern struct ib_device *hca;

void hca_init(void (*send)(struct softhca_path *path, struct sk_buff *skb));
union ib_gid hca_gid(u32 port, int index);
struct rdma_ah_attr hca_path(u32 port, int gid_index);
void hca_send_infiniband(struct softhca_path *path, struct sk_buff *skb);
void hca_receive_infiniband(void *to, u8 *data, unsigned int len);
void hca_connect(struct ib_qp *qp, u32 port, u32 peer_qpn, int gid_index, enum ib_mtu mtu);
struct ib_mr *hca_register(struct ib_qp *qp, void *buffer, size_t size, int access);

static inline u32 other_port(u32 port)
{
	return 3 - port;
}

#endif
