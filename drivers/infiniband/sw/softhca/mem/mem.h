/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Memory. A request names memory by a key, an address and a length. This layer has
 * the verbs that make keys, and checks the key on every access. It offers the
 * transport a struct softhca_buffer, and functions that copy between buffers.
 *
 *	key.c		the table of L_Keys and R_Keys
 *	mr.c		memory regions (MRs) of the kernel, and what all MRs share
 *	user_mr.c	MRs of a program's memory
 *	dm.c		device memory, and MRs of it
 *	mw.c		memory windows (MWs)
 *	copy.c		checking keys, copying and atomic operations
 *	odp.c		on-demand paging (ODP): the page tables of an MR that is not pinned
 *	odp_fault.c	page faults
 *	odp_prefetch.c	prefetching
 *	odp_threads.c	the threads that serve both
 */
#ifndef SOFTHCA_MEM_H
#define SOFTHCA_MEM_H

#include "base/base.h"

struct softhca_odp;

/* An L_Key or R_Key is an index into the device's table, and a tag that its owner may change. */
#define SOFTHCA_KEY_INDEX	GENMASK(31, 8)
#define SOFTHCA_KEY_TAG		GENMASK(7, 0)

/* The local_dma_lkey: any kernel address, for kernel PDs only. Its index, 0, is never allocated. */
#define SOFTHCA_LOCAL_DMA_KEY	0xd3

#define SOFTHCA_ACCESS_WINDOW \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)
#define SOFTHCA_ACCESS_REMOTE \
	(SOFTHCA_ACCESS_WINDOW | IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT)
#define SOFTHCA_ACCESS_WRITE \
	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)
#define SOFTHCA_ACCESS_REGION \
	(IB_ACCESS_LOCAL_WRITE | SOFTHCA_ACCESS_WINDOW | IB_ACCESS_MW_BIND | IB_ACCESS_FLUSH_GLOBAL)

enum softhca_key_kind {
	SOFTHCA_KEY_DMA,	/* all of the kernel's memory */
	SOFTHCA_KEY_USER,	/* a program's memory, or device memory */
	SOFTHCA_KEY_FAST,	/* a fast-registration MR */
	SOFTHCA_KEY_WINDOW_1,
	SOFTHCA_KEY_WINDOW_2,
};

/**
 * struct softhca_key - the memory and rights behind an L_Key or an R_Key
 * @lock: covers all but @kind, which never changes
 * @value: the L_Key and R_Key
 * @kind: the kind of region or window that it belongs to
 * @valid: it is registered or bound, and not invalidated
 * @shift: log2 of the size of each of @blocks
 * @access: the rights, as enum ib_access_flags
 * @qpn: a type 2 window's QP
 * @pd: its protection domain; only compared, since the PD may have been freed
 * @iova: the first address
 * @length: the number of addresses
 * @blocks: the kernel addresses of the memory, if it is pinned in pieces
 * @odp: its pages, if it is on demand
 * @offset: where @iova is in the memory. With @blocks, it is an offset from the first block;
 *	with @odp, the program's address; with neither, a kernel address.
 * @region: the region that a window is bound to
 * @windows: how many windows are bound to a region
 * @rcu: for freeing
 */
struct softhca_key {
	rwlock_t lock;
	u32 value;
	enum softhca_key_kind kind;
	bool valid;
	u8 shift;
	u32 access;
	u32 qpn;
	const struct ib_pd *pd;
	u64 iova;
	u64 length;
	void **blocks;
	struct softhca_odp *odp;
	u64 offset;
	struct softhca_key *region;
	atomic_t windows;
	struct rcu_head rcu;
};

/**
 * struct softhca_odp_job - work for the threads of odp_threads.c
 * @node: in their list, until one of them begins it
 * @uid: the user whom it serves
 * @run: does it, and may sleep
 */
struct softhca_odp_job {
	struct list_head node;
	uid_t uid;
	void (*run)(struct softhca_odp_job *job);
};

/**
 * struct softhca_fault - a page that a requester or a responder waits for; under @lock
 * @pending: @job is bringing the page in, and holds a reference to @odp
 * @failed: @job could not get the page, and the next access to it is to fail; @odp is then
 *	only compared
 * @write: it is needed for writing
 * @length: how much is likely to be needed, from @addr
 * @addr: the page's address
 * @odp: its region's pages
 * @lock: the QP's lock
 * @path: the QP's path, whose port counts the fault
 * @job: does the faulting
 */
struct softhca_fault {
	bool pending;
	bool failed;
	bool write;
	u32 length;
	u64 addr;
	struct softhca_odp *odp;
	spinlock_t *lock; /* see above */
	const struct softhca_path *path;
	struct softhca_odp_job job;
};

/**
 * struct softhca_buffer - memory to copy to or from: a kernel buffer, or a list of SGEs
 * @data: a kernel buffer, if there is no @sge
 * @sge: a scatter list, which a program may be rewriting
 * @num_sge: its length
 * @offset: where in the buffer to start
 * @pd: the domain that the keys must belong to; NULL if the driver has made @sge itself, of
 *	kernel addresses under SOFTHCA_LOCAL_DMA_KEY
 * @fault: where to ask for a page that is absent
 * @last_key: its user's last lookup of a key
 * @access: the right that the keys must give, or 0 for a local read
 * @qpn: the QP that is asking, for the check of a type 2 window
 */
struct softhca_buffer {
	void *data;
	const struct rxe_sge *sge;
	u32 num_sge;
	u32 offset;
	const struct ib_pd *pd;
	struct softhca_fault *fault;
	struct softhca_lookup *last_key;
	u32 access;
	u32 qpn;
};

enum softhca_copy_result {
	SOFTHCA_COPIED,
	SOFTHCA_BAD_SOURCE,
	SOFTHCA_BAD_TARGET,
};

/**
 * softhca_key_covers() - Does a range lie within a key's addresses?
 * @key: the key, whose lock is held
 * @addr: the range's first address
 * @len: its length
 *
 * Return: true if all of it does.
 */
static inline bool softhca_key_covers(const struct softhca_key *key, u64 addr, u64 len)
{
	u64 length = READ_ONCE(key->length);

	return addr >= key->iova && len <= length && addr - key->iova <= length - len;
}

extern const struct ib_device_ops softhca_dm_ops, softhca_mr_ops, softhca_mw_ops,
	softhca_prefetch_ops, softhca_user_mr_ops;
extern const struct uapi_definition softhca_dm_uapi[];

/* copy.c */
bool softhca_buffer_key_grants(const struct softhca_buffer *buffer);
bool softhca_buffer_keys_valid(const struct softhca_buffer *buffer, u32 len);
bool softhca_buffer_accessible(const struct softhca_buffer *buffer, u32 len);
enum softhca_copy_result softhca_copy(const struct softhca_buffer *to,
				      const struct softhca_buffer *from, u32 len);
bool softhca_atomic(const struct softhca_buffer *target, u8 operation, u64 swap_add,
		    u64 compare, u64 *original);

/* key.c */
bool softhca_key_invalidate(const struct ib_pd *pd, u32 value, u32 qpn, bool remote);

/* mr.c */
bool softhca_mr_fast_register(const struct ib_pd *pd, const struct rxe_send_wr *wr);

/* mw.c */
bool softhca_mw_bind(const struct ib_pd *pd, u32 qpn, const struct rxe_send_wr *wr);

/* odp_fault.c */
int softhca_fault_resolve(struct softhca_fault *fault);
void softhca_fault_clear_error(struct softhca_fault *fault);
void softhca_fault_wait(struct softhca_fault *fault);

/* odp_threads.c */
void softhca_odp_job_init(struct softhca_odp_job *job, void (*run)(struct softhca_odp_job *job));
int softhca_odp_threads_start(void);
void softhca_odp_threads_stop(void);

#endif
