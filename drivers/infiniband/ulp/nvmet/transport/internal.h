/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The RDMA transport. A host sends each command in a capsule, which is one SEND. The data
 * is either in the capsule, or in the host's memory, where the target reaches it with RDMA
 * READ or WRITE. The target's response is another SEND. A queue has one slot for each
 * command that it can hold. "Inline" data is the data in a capsule.
 *
 *   listener.c  accepts or rejects connection requests
 *   queue.c     creates and tears down a queue and its RDMA resources
 *   poller.c    polls a queue's CQ and posts its work requests
 *   capsule.c   takes each command from its capsule to its response
 *   buffer.c    the pool of data buffers
 *
 * A queue has no lock. One work item, the poller, does everything to the queue's slots,
 * lists and buffers. Other contexts only close the queue, add to its list of completed
 * commands, or schedule the poller.
 */
#ifndef NVT_TRANSPORT_INTERNAL_H
#define NVT_TRANSPORT_INTERNAL_H

#include <linux/llist.h>
#include <linux/log2.h>
#include <rdma/rdma_cm.h>
#include <rdma/rw.h>

#include "nvmet.h"

#define NVT_POLL_BATCH		16
#define NVT_BUFFER_ORDERS	(const_ilog2(NVT_MAX_TRANSFER) - PAGE_SHIFT + 1)

/* A data buffer of 2^order pages, in physically contiguous segments of 2^seg_order pages. */
struct nvt_buffer {
	struct list_head entry;
	u64 store_id;			/* of the backing store whose data it may hold */
	u8 order, seg_order;
	bool stale;			/* unused since the last trim */
	unsigned int nr_used;		/* the segments that sg and bvec describe */
	struct scatterlist *sg;
	struct bio_vec bvec[];
};

/* A queue's data buffers; see buffer.c. Sizes are in bytes. */
struct nvt_pool {
	struct list_head free[NVT_BUFFER_ORDERS];
	size_t size;			/* of all buffers, free or not */
	size_t in_use;
	unsigned int max_seg_order;	/* what the HCA can map as one segment */
};

enum nvt_slot_state {
	NVT_SLOT_IDLE,
	NVT_SLOT_WAIT_BUFFER,
	NVT_SLOT_FETCHING,		/* its data is being read from the host */
	NVT_SLOT_PROBING,		/* a probe tests whether the host is still connected */
	NVT_SLOT_EXECUTING,
	NVT_SLOT_RESPONDING,
};

/* A command's scatter/gather list (SGL) descriptor, which says where its data is. */
struct nvt_sgl {
	u64 addr;
	u32 len;
	u32 key;
	u8 type;
};

/**
 * struct nvt_slot - the resources for one command of a queue
 * @cmd: the command
 * @state: see capsule.c
 * @entry: in one of the queue's lists buffer_waiters, unsent and posted
 * @completed: in the queue's list of that name
 * @sgl: the command's decoded SGL
 * @buffer: holds data that moves by RDMA, or is NULL
 * @nsid: the namespace of the command that has @buffer or waits for one
 * @recv_cqe: the completion handler of @recv_wr
 * @recv_wr: receives a capsule
 * @recv_sge: the submission queue entry, and the in-capsule data
 * @inline_data: the pages for in-capsule data
 * @capsule_len: the length of the capsule
 * @capsule_pending: the next capsule has arrived while the slot was still responding
 * @send_cqe: the completion handler of the response and of RDMA READs
 * @send_wr: sends the response
 * @send_sge: describes @cqe
 * @cqe: the NVMe completion queue entry, which is the response
 * @rw: the RDMA READs or WRITEs for @buffer
 * @rw_wrs: the number of work requests in @rw, or 0 if it is not set up
 * @posted_wrs: the number of send queue entries that the slot occupies
 *
 * The receive is posted again before the response is sent, so the next capsule can arrive
 * before the response has completed.
 */
struct nvt_slot {
	struct nvt_cmd cmd;
	enum nvt_slot_state state;
	struct list_head entry;
	struct llist_node completed;
	struct nvt_sgl sgl;
	struct nvt_buffer *buffer;
	u32 nsid;

	struct ib_cqe recv_cqe;
	struct ib_recv_wr recv_wr;
	struct ib_sge recv_sge[2];
	struct bio_vec inline_data;
	u32 capsule_len;
	bool capsule_pending;

	struct ib_cqe send_cqe;
	struct ib_send_wr send_wr;
	struct ib_sge send_sge;
	struct nvme_completion *cqe;
	struct rdma_rw_ctx rw;
	unsigned int rw_wrs;
	unsigned int posted_wrs;
};

enum nvt_queue_state {
	NVT_QUEUE_NEW,			/* being built: only its creator can end it */
	NVT_QUEUE_ACCEPTED,		/* waits for Connect, and for authentication */
	NVT_QUEUE_LIVE,
	NVT_QUEUE_CLOSING,
};

/* An NVMe queue's RDMA connection. The rest of the target sees only its sq. */
struct nvt_queue {
	struct nvt_sq sq;
	enum nvt_queue_state state;
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct nvt_slot *slots;
	unsigned int nr_slots;

	struct work_struct poller;
	struct llist_head completed;	/* commands that backends have finished */
	unsigned int nr_executing;	/* commands that returned NVT_PENDING, until reaped */
	unsigned int send_credits;	/* free entries of the send queue */
	struct list_head buffer_waiters;	/* slots that wait for a buffer */
	struct list_head unsent;	/* slots that wait for the send queue */
	struct list_head posted;	/* slots on the send queue, in its order */
	struct ib_recv_wr *recv_chain;	/* receives to post before any response */
	struct nvt_pool pool;
	struct timer_list trim_timer;	/* sets trim_due, so the poller frees unused buffers */
	bool trim_due;
	struct timer_list map_timer;	/* retries a transfer that could not be mapped */
	struct ib_wc wcs[NVT_POLL_BATCH];

	/*
	 * These bound how long a completion may have waited for the poller, which
	 * backend/write_order.c needs to know. Times are in jiffies.
	 */
	bool idle;			/* the poller has left the CQ empty, and armed */
	unsigned long notified_at;	/* the CQ's latest interrupt */
	unsigned long empty_at;		/* every entry in the CQ arrived after this */
	unsigned long wcs_since;	/* every entry in wcs arrived after this */

	struct nvt_listener *listener;
	struct list_head entry;		/* in the listener's queues, under nvt_lock */
	struct completion cm_replied;	/* the connection is accepted or rejected */
	struct timer_list deadline;	/* closes the queue */
	struct work_struct disconnect, teardown;
	bool disconnected;		/* the poller may now queue the teardown */
	wait_queue_head_t drain_wait;	/* the teardown waits here until posted is empty */
	struct rcu_head rcu;
};

struct nvt_listener {
	struct nvt_port *port;
	struct mutex lock;		/* covers id and waits_for; taken before nvt_lock */
	struct rdma_cm_id *id;		/* NULL while no device has the address */
	int waits_for;			/* the errno of the last attempt to listen */
	struct delayed_work relisten;
	struct list_head queues;
	atomic_t nr_queues;
};

static inline size_t nvt_buffer_size(const struct nvt_buffer *buffer)
{
	return PAGE_SIZE << buffer->order;
}

static inline struct nvt_queue *to_nvt_queue(struct nvt_sq *sq)
{
	return container_of(sq, struct nvt_queue, sq);
}

static inline bool nvt_queue_is_closing(const struct nvt_queue *queue)
{
	return READ_ONCE(queue->state) == NVT_QUEUE_CLOSING;
}

/* Schedules the queue's poller. Any context. */
static inline void nvt_queue_schedule(struct nvt_queue *queue)
{
	queue_work(nvt_queue_wq, &queue->poller);
}

/* queue.c */
struct nvt_queue *nvt_queue_create(struct nvt_listener *listener, struct rdma_cm_id *id,
				   u16 qid, u16 size);

/* poller.c */
void nvt_queue_poll(struct work_struct *work);
void nvt_queue_fail(struct nvt_queue *queue, const char *what, const char *why);

/* capsule.c */
void nvt_queue_reap_commands(struct nvt_queue *queue);
void nvt_queue_resume_waiters(struct nvt_queue *queue);
void nvt_slot_init(struct nvt_slot *slot);
int nvt_slot_begin_transfer(struct nvt_slot *slot);
void nvt_slot_end_transfer(struct nvt_slot *slot);

/* buffer.c */
void nvt_pool_init(struct nvt_pool *pool, struct ib_device *dev);
bool nvt_pool_has_room(const struct nvt_pool *pool, u32 len);
void nvt_pool_trim(struct nvt_pool *pool);
void nvt_pool_destroy(struct nvt_pool *pool);
struct nvt_buffer *nvt_buffer_get(struct nvt_pool *pool, u32 len, u64 store_id);
void nvt_buffer_put(struct nvt_pool *pool, struct nvt_buffer *buffer);

#endif /* NVT_TRANSPORT_INTERNAL_H */
