/* SPDX-License-Identifier: GPL-2.0-only */
/* Keys, the memory behind them, and copying through them. */
#ifndef SOFTHCA_MEMORY_H
#define SOFTHCA_MEMORY_H

#include "paging.h"

/* A key is an index in the device's table and a tag that its owner may change. */
#define SOFTHCA_KEY_INDEX	GENMASK(31, 8)
#define SOFTHCA_KEY_TAG		GENMASK(7, 0)

/* Kernel addresses, for kernel PDs. Index 0 is in no table. */
#define SOFTHCA_LOCAL_DMA_KEY	0xd3

#define SOFTHCA_ACCESS_REMOTE \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)
#define SOFTHCA_ACCESS_WRITE \
	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)
#define SOFTHCA_ACCESS_REGION \
	(IB_ACCESS_LOCAL_WRITE | SOFTHCA_ACCESS_REMOTE | IB_ACCESS_MW_BIND)

enum softhca_key_kind {
	SOFTHCA_KEY_DMA,	/* all of the kernel's memory */
	SOFTHCA_KEY_USER,	/* a program's memory, or device memory */
	SOFTHCA_KEY_FAST,
	SOFTHCA_KEY_WINDOW_1,
	SOFTHCA_KEY_WINDOW_2,
};

/**
 * struct softhca_key - what a region or a window grants
 * @lock: covers all but @kind, which never changes
 * @value: the L_Key and R_Key
 * @kind: what it belongs to
 * @valid: it grants anything at all
 * @shift: log2 of the size of @blocks
 * @access: the rights, as enum ib_access_flags
 * @qpn: a type 2 window's QP
 * @pd: only compared, so it may have gone
 * @iova: the first address
 * @length: the number of addresses
 * @blocks: the kernel addresses of the memory, if it is pinned in pieces
 * @paging: its pages, if it is on demand
 * @offset: where @iova falls: from the start of the first block, as the program's
 *	    address with @paging, and as the kernel's with neither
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
	struct softhca_paging *paging;
	u64 offset;
	struct softhca_key *region;
	atomic_t windows;
	struct rcu_head rcu;
};

/**
 * struct softhca_backing - the memory that a region holds, and its key borrows
 * @blocks: for pinned memory and fast registration
 * @umem: a program's pinned pages
 * @paging: or those that it has on demand
 * @mm: that program's address space, only compared; NULL for other memory
 * @writable: the pages were taken for writing
 */
struct softhca_backing {
	void **blocks;
	struct ib_umem *umem;
	struct softhca_paging *paging;
	const struct mm_struct *mm;
	bool writable;
};

/* The arguments of a program's registration */
struct softhca_user_request {
	u64 start;
	u64 length;
	u64 iova;
	int access;
};

/**
 * struct softhca_mr - a memory region
 * @ibmr: the core's part
 * @key: what the region grants now
 * @backing: the memory
 * @request: what a program last asked for
 * @max_blocks: the size of key.blocks, for fast registration
 * @num_blocks: how many of them the last mapping filled
 * @mapped_offset: where that mapping starts in its first block
 */
struct softhca_mr {
	struct ib_mr ibmr;
	struct softhca_key key;
	struct softhca_backing backing;
	struct softhca_user_request request;
	u32 max_blocks;
	u32 num_blocks;
	u32 mapped_offset;
};

#define to_softhca_mr(p) container_of(p, struct softhca_mr, ibmr)

/**
 * struct softhca_buffer - bytes that are named directly or through keys
 * @data: a kernel buffer, if there is no @sge
 * @sge: a scatter list, which a program may be rewriting
 * @num_sge: its length
 * @offset: where in the buffer to start
 * @pd: the domain that the keys must belong to
 * @fault: where to ask for a page that is absent
 * @access: the right that they must give, or 0 for a local read
 * @qpn: the QP that is asking
 */
struct softhca_buffer {
	void *data;
	const struct rxe_sge *sge;
	u32 num_sge;
	u32 offset;
	const struct ib_pd *pd;
	struct softhca_fault *fault;
	u32 access;
	u32 qpn;
};

enum softhca_copy_result {
	SOFTHCA_COPIED,
	SOFTHCA_BAD_SOURCE,
	SOFTHCA_BAD_TARGET,
};

/*
 * The key at @value's index, whatever its tag. The caller is an RCU reader. A
 * program's region can change its PD, so compare that again under the lock.
 */
static inline struct softhca_key *softhca_key_find(const struct ib_pd *pd, u32 value)
{
	struct softhca_key *key;

	key = xa_load(&to_softhca(pd->device)->keys, FIELD_GET(SOFTHCA_KEY_INDEX, value));
	return key && READ_ONCE(key->pd) == pd ? key : NULL;
}

static inline bool softhca_key_covers(const struct softhca_key *key, u64 addr, u64 len)
{
	u64 length = READ_ONCE(key->length);

	return addr >= key->iova && len <= length && addr - key->iova <= length - len;
}

static inline void softhca_key_retag(struct softhca_key *key, u32 value)
{
	key->value = (key->value & SOFTHCA_KEY_INDEX) | (value & SOFTHCA_KEY_TAG);
}

/* May sleep. */
int softhca_key_publish(struct softhca_key *key, struct ib_pd *pd,
			enum softhca_key_kind kind);
void softhca_key_unpublish(struct softhca_key *key, struct ib_device *ibdev);
struct ib_mr *softhca_mr_publish(struct softhca_mr *mr, struct ib_pd *pd,
				 enum softhca_key_kind kind);
void softhca_backing_release(struct softhca_backing *backing);

/* The rest are for RCU readers with bottom halves off. */
bool softhca_key_invalidate(const struct ib_pd *pd, u32 value, u32 qpn, bool remote);
bool softhca_mr_fast_register(const struct ib_pd *pd, const struct rxe_send_wr *wr);
bool softhca_mw_bind(const struct ib_pd *pd, u32 qpn, const struct rxe_send_wr *wr);
void softhca_mw_unbind(struct softhca_key *window);

bool softhca_buffer_check(const struct softhca_buffer *buffer, u32 len);
bool softhca_buffer_ready(const struct softhca_buffer *buffer, u32 len);
enum softhca_copy_result softhca_copy(const struct softhca_buffer *to,
				      const struct softhca_buffer *from, u32 len);
bool softhca_atomic(const struct softhca_buffer *target, u8 operation, u64 operand,
		    u64 compare, u64 *original);

#endif
