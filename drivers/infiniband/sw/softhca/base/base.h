/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lowest layer: what memory, the transport, the verbs and the links all use.
 *
 *	queue.c		the rings behind send, receive and completion queues
 *	lookup.c	repeated lookups of keys and QPs
 *	mmap.c		kernel memory that programs map
 *	quota.c		the limit on each user's kernel memory
 *	path.c		where a QP or an address handle sends to
 *	rx_addrs.c	the addresses that a packet arrives with
 *	counters.c	a port's counters
 *	threads.c	sets of kernel threads with a low priority
 *	driver_id.c	keeps softhca's devices and rdma_rxe apart
 */
#ifndef SOFTHCA_BASE_H
#define SOFTHCA_BASE_H

#include <net/ipv6.h>
#include <rdma/ib_quota.h>
#include <rdma/uverbs_ioctl.h>

#include "base/lookup.h"
#include "base/queue.h"
#include "softhca.h"

enum softhca_counter {
	SOFTHCA_TX_PACKETS,
	SOFTHCA_TX_BYTES,
	SOFTHCA_RX_PACKETS,
	SOFTHCA_RX_BYTES,
	SOFTHCA_DIRECT_COPIES,
	SOFTHCA_DIRECT_BYTES,
	SOFTHCA_TX_DROPS,
	SOFTHCA_TX_WAITS,
	SOFTHCA_RX_OVERRUNS,
	SOFTHCA_RX_BAD_ICRC,
	SOFTHCA_RX_MALFORMED,
	SOFTHCA_RX_NO_QP,
	SOFTHCA_RX_BAD_PKEY,
	SOFTHCA_RX_BAD_QKEY,
	SOFTHCA_RX_NO_BUFFER,
	SOFTHCA_RX_DUPLICATES,
	SOFTHCA_RX_OUT_OF_SEQUENCE,
	SOFTHCA_RX_REFUSED,
	SOFTHCA_RX_CONGESTION_NOTICES,
	SOFTHCA_RNR_WAITS,
	SOFTHCA_TIMEOUTS,
	SOFTHCA_RETRANSMISSIONS,
	SOFTHCA_MIGRATIONS,
	SOFTHCA_PAGE_FAULTS,
	SOFTHCA_FAILED_PAGE_FAULTS,
	SOFTHCA_NUM_COUNTERS
};

struct softhca_counters {
	u64 value[SOFTHCA_NUM_COUNTERS];
};

/**
 * softhca_count_add() - Add to a counter of a port
 * @port: the port
 * @counter: which counter
 * @n: how much to add
 *
 * Context: Any context.
 */
static inline void softhca_count_add(struct softhca_port *port,
				     enum softhca_counter counter, u64 n)
{
	this_cpu_add(port->counters->value[counter], n);
}

/**
 * softhca_count() - Add 1 to a counter of a port
 * @port: the port
 * @counter: which counter
 *
 * Context: Any context.
 */
static inline void softhca_count(struct softhca_port *port,
				 enum softhca_counter counter)
{
	softhca_count_add(port, counter, 1);
}

/**
 * struct softhca_sched_group - one program's QPs, as transport/sched.c schedules them
 * @node: in the run queue, while @qps is not empty
 * @qps: its QPs that wait, in the order of their turns
 */
struct softhca_sched_group {
	struct list_head node;
	struct list_head qps;
};

struct softhca_ucontext {
	struct ib_ucontext ibucontext;
	struct softhca_sched_group sched_group;
};

struct softhca_pd {
	struct ib_pd ibpd;
	bool kernel;	/* may use the local DMA key */
};

#define to_softhca_pd(p)	container_of_const(p, struct softhca_pd, ibpd)

/**
 * softhca_copy_to_udata() - Give a provider the driver's response to a verb
 * @udata: the program's request, or NULL for a kernel consumer
 * @resp: the response
 * @size: its size in bytes
 *
 * Context: May sleep.
 * Return: 0, -EINVAL if the provider left too little room, or -EFAULT.
 */
static inline int softhca_copy_to_udata(struct ib_udata *udata, const void *resp,
					size_t size)
{
	if (!udata)
		return 0;
	if (udata->outlen < size)
		return -EINVAL;
	return ib_copy_to_udata(udata, (void *)resp, size);
}

/* Is @gid an IPv4 address, mapped into IPv6? */
static inline bool softhca_gid_is_ip4(const union ib_gid *gid)
{
	return ipv6_addr_v4mapped((const struct in6_addr *)gid);
}

extern const struct ib_device_ops softhca_counter_ops, softhca_mmap_ops;

/* counters.c */
u64 softhca_counter_read(struct softhca_port *port, enum softhca_counter counter);

/* driver_id.c */
int softhca_driver_id_init(void);
void softhca_driver_id_exit(void);
bool softhca_driver_id_try_get(void);
void softhca_driver_id_put(void);

/* mmap.c */
void *softhca_pages_alloc(size_t size);
void softhca_pages_free(void *buf, size_t size);
struct rdma_user_mmap_entry *softhca_mmap_entry_create(struct ib_ucontext *context, size_t size,
						       const char *what);
void *softhca_mmap_entry_buffer(struct rdma_user_mmap_entry *entry);

/* path.c */
int softhca_path_init(struct softhca_path *path, struct ib_device *ibdev,
		      const struct rdma_ah_attr *attr, const char **why);
void softhca_path_query(const struct softhca_path *path,
			struct rdma_ah_attr *attr);
void softhca_path_release(struct softhca_path *path);

/* queue.c */
int softhca_queue_init(struct softhca_queue *q, u32 capacity, size_t slot_size,
		       struct ib_udata *udata);
void softhca_queue_destroy(struct softhca_queue *q);
struct mminfo softhca_queue_mminfo(const struct softhca_queue *q);
void softhca_queue_replace(struct softhca_queue *q, struct softhca_queue *new,
			   u32 count, u32 first);

/* quota.c */
int softhca_quota_charge(struct ib_device *ibdev, struct ib_quota_user user, size_t bytes,
			 const char *what);
void softhca_quota_uncharge(struct ib_quota_user user, size_t bytes);

/* rx_addrs.c */
void softhca_rx_addrs_gids(const struct softhca_rx_addrs *addrs,
			   union ib_gid *sgid, union ib_gid *dgid);
bool softhca_path_matches(const struct softhca_path *path,
			  const struct softhca_port *port,
			  const struct softhca_rx_addrs *addrs);
void softhca_rx_addrs_set_length(struct softhca_rx_addrs *addrs, unsigned int len);

/* threads.c */
int softhca_threads_start(struct task_struct **threads, unsigned int count, int (*fn)(void *),
			  const char *name, int nice);
void softhca_threads_stop(struct task_struct **threads, unsigned int count);

#endif
