// SPDX-License-Identifier: GPL-2.0-only
/*
 * An NVMe queue's RDMA resources (PD, CQ, QP and slots), its states, and its teardown.
 *
 * Teardown has three steps. nvt_sq_close() marks the queue as closing. queue_disconnect()
 * then flushes the QP. When the backends have finished the queue's commands, the poller
 * schedules queue_teardown(), which frees everything.
 */
#include <linux/module.h>
#include <linux/slab.h>

#include "transport/internal.h"
#include "trace.h"

#define NVT_MAX_SEND_SGE	8
/* The transfers that can be under way at once on an HCA that needs MRs for them. */
#define NVT_MR_TRANSFERS	32
#define NVT_FLUSH_TIMEOUT	(5 * HZ)

static ushort connect_timeout = 30;
module_param(connect_timeout, ushort, 0644);
MODULE_PARM_DESC(connect_timeout, "Seconds to connect, and to authenticate (default 30)");

static const char * const state_names[] = {
	[NVT_QUEUE_NEW]		= "new",
	[NVT_QUEUE_ACCEPTED]	= "accepted",
	[NVT_QUEUE_LIVE]	= "live",
	[NVT_QUEUE_CLOSING]	= "closing",
};

/* States only advance. Returns whether this call made the change. */
static bool queue_change_state(struct nvt_queue *queue, enum nvt_queue_state state)
{
	enum nvt_queue_state old = READ_ONCE(queue->state);

	do {
		if (old >= state)
			return false;
	} while (!try_cmpxchg(&queue->state, &old, state));
	trace_nvt_queue_state(NULL, queue->sq.qid, state_names[state]);
	return true;
}

/* How long a queue may take over its Connect and authentication together, in jiffies. */
unsigned long nvt_connect_timeout(void)
{
	return READ_ONCE(connect_timeout) * HZ;
}

/* Closes the queue after @delay jiffies, or at an earlier deadline, unless it is admitted first. */
void nvt_sq_close_within(struct nvt_sq *sq, unsigned long delay)
{
	timer_reduce(&to_nvt_queue(sq)->deadline, jiffies + delay);
}

/* The queue has connected, and has authenticated if it must. This lifts its deadline. */
void nvt_sq_admitted(struct nvt_sq *sq)
{
	timer_delete(&to_nvt_queue(sq)->deadline);
	queue_change_state(to_nvt_queue(sq), NVT_QUEUE_LIVE);
}

/**
 * nvt_sq_close() - start no more commands on a queue, and have it torn down
 * @sq: the queue
 *
 * Context: any, and any number of times.
 */
void nvt_sq_close(struct nvt_sq *sq)
{
	struct nvt_queue *queue = to_nvt_queue(sq);

	if (READ_ONCE(queue->state) != NVT_QUEUE_NEW &&
	    queue_change_state(queue, NVT_QUEUE_CLOSING))
		queue_work(nvt_control_wq, &queue->disconnect);
}

/**
 * nvt_sq_is_closing() - tell whether a queue's teardown has begun
 * @sq: the queue
 *
 * Context: any. It takes no lock, so the queue may start to close just afterwards.
 * Return: true if the queue is closing.
 */
bool nvt_sq_is_closing(struct nvt_sq *sq)
{
	return nvt_queue_is_closing(to_nvt_queue(sq));
}

static void deadline_passed(struct timer_list *timer)
{
	struct nvt_queue *queue = timer_container_of(queue, timer, deadline);

	nvt_queue_fail(queue, "closed", "it has not connected or authenticated in time");
}

static void trim_timed_out(struct timer_list *timer)
{
	struct nvt_queue *queue = timer_container_of(queue, timer, trim_timer);

	WRITE_ONCE(queue->trim_due, true);
	nvt_queue_schedule(queue);
}

static void map_timed_out(struct timer_list *timer)
{
	struct nvt_queue *queue = timer_container_of(queue, timer, map_timer);

	nvt_queue_schedule(queue);
}

static void cq_completion(struct ib_cq *cq, void *context)
{
	struct nvt_queue *queue = context;

	WRITE_ONCE(queue->notified_at, jiffies);
	nvt_queue_schedule(queue);
}

static void hca_event(struct ib_event *event, void *context)
{
	struct nvt_queue *queue = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		rdma_notify(queue->id, event->event);
		break;
	case IB_EVENT_CQ_ERR:
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		nvt_sq_close(&queue->sq);
		break;
	default:
		break;
	}
}

/*
 * Every event but ESTABLISHED ends the connection. That serves for DEVICE_REMOVAL too: the
 * RDMA CM then waits until the teardown has destroyed the ID.
 */
static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct nvt_queue *queue = id->context;

	if (event->event != RDMA_CM_EVENT_ESTABLISHED)
		nvt_sq_close(&queue->sq);
	return 0;
}

/*
 * Maps @buf, which is NULL if its allocation has failed. The SGE's length stays 0 on failure,
 * which tells sge_unmap() to skip it.
 */
static int sge_map(struct nvt_queue *queue, struct ib_sge *sge, const void *buf, u32 len,
		   enum dma_data_direction dir)
{
	struct ib_device *dev = queue->id->device;

	if (!buf)
		return -ENOMEM;
	sge->addr = ib_dma_map_single(dev, (void *)buf, len, dir);
	if (ib_dma_mapping_error(dev, sge->addr))
		return -ENOMEM;
	sge->length = len;
	sge->lkey = queue->pd->local_dma_lkey;
	return 0;
}

static void sge_unmap(struct nvt_queue *queue, struct ib_sge *sge, enum dma_data_direction dir)
{
	if (sge->length)
		ib_dma_unmap_single(queue->id->device, sge->addr, sge->length, dir);
}

static void slot_free(struct nvt_queue *queue, struct nvt_slot *slot)
{
	sge_unmap(queue, &slot->send_sge, DMA_TO_DEVICE);
	sge_unmap(queue, &slot->recv_sge[0], DMA_FROM_DEVICE);
	sge_unmap(queue, &slot->recv_sge[1], DMA_FROM_DEVICE);
	if (slot->inline_data.bv_page)
		put_page(slot->inline_data.bv_page);
	if (slot->buffer)
		nvt_buffer_put(&queue->pool, slot->buffer);
	kfree(slot->cmd.sqe);
	kfree(slot->cqe);
}

/* The caller calls slot_free() even if this fails. */
static int slot_alloc(struct nvt_queue *queue, struct nvt_slot *slot)
{
	u32 inline_size = queue->sq.inline_size;
	struct page *page;
	int err;

	nvt_slot_init(slot);
	slot->cmd.sq = &queue->sq;
	slot->cmd.sqe = kzalloc(sizeof(*slot->cmd.sqe), GFP_KERNEL);
	slot->cqe = kzalloc(sizeof(*slot->cqe), GFP_KERNEL);
	slot->recv_wr.num_sge = inline_size ? 2 : 1;

	err = sge_map(queue, &slot->send_sge, slot->cqe, sizeof(*slot->cqe), DMA_TO_DEVICE);
	if (err)
		return err;
	err = sge_map(queue, &slot->recv_sge[0], slot->cmd.sqe, sizeof(*slot->cmd.sqe),
		      DMA_FROM_DEVICE);
	if (err || !inline_size)
		return err;

	page = alloc_pages(GFP_KERNEL | __GFP_COMP, get_order(inline_size));
	if (!page)
		return -ENOMEM;
	slot->inline_data.bv_page = page;
	return sge_map(queue, &slot->recv_sge[1], page_address(page), inline_size,
		       DMA_FROM_DEVICE);
}

static int queue_alloc_slots(struct nvt_queue *queue)
{
	queue->slots = kvcalloc(queue->sq.size, sizeof(*queue->slots), GFP_KERNEL);
	if (!queue->slots)
		return -ENOMEM;

	while (queue->nr_slots < queue->sq.size) {
		struct nvt_slot *slot = &queue->slots[queue->nr_slots++];
		int err;

		err = slot_alloc(queue, slot);
		if (err)
			return err;
		err = ib_post_recv(queue->id->qp, &slot->recv_wr, NULL);
		if (err)
			return err;
	}
	return 0;
}

/*
 * The send queue has room for a response from every slot, plus the largest transfer in
 * single pages. Work beyond that waits on the unsent list.
 */
static int queue_create_qp(struct nvt_queue *queue)
{
	static atomic_t next_vector;
	struct ib_device *dev = queue->id->device;
	unsigned int pages = NVT_MAX_TRANSFER >> PAGE_SHIFT;
	unsigned int mrs = rdma_rw_mr_factor(dev, queue->id->port_num, pages);
	unsigned int sges = min(dev->attrs.max_send_sge, NVT_MAX_SEND_SGE);
	unsigned int read_sges = min_not_zero(sges, (unsigned int)dev->attrs.max_sge_rd);
	/* Each MR costs an invalidation, a registration and the transfer itself. */
	unsigned int send_wrs = queue->sq.size + max(DIV_ROUND_UP(pages, read_sges), 3 * mrs);
	struct ib_cq_init_attr cq_attr = {
		.cqe = send_wrs + queue->sq.size,
		.comp_vector = (u32)atomic_inc_return(&next_vector) % dev->num_comp_vectors,
	};
	struct ib_qp_init_attr qp_attr = {
		.event_handler = hca_event,
		.qp_context = queue,
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.port_num = queue->id->port_num,
		.cap.max_send_wr = send_wrs,
		.cap.max_send_sge = sges,
		.cap.max_recv_wr = queue->sq.size,
		.cap.max_recv_sge = queue->sq.inline_size ? 2 : 1,
		.cap.max_rdma_ctxs = NVT_MR_TRANSFERS * mrs,
	};
	struct ib_pd *pd;
	struct ib_cq *cq;
	int err;

	pd = ib_alloc_pd(dev, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	queue->pd = pd;

	cq = ib_create_cq(dev, cq_completion, hca_event, queue, &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	queue->cq = cq;

	qp_attr.send_cq = cq;
	qp_attr.recv_cq = cq;
	err = rdma_create_qp(queue->id, pd, &qp_attr);
	if (err)
		return err;
	/* The RDMA core may have cut max_send_wr down to the HCA's limit. */
	queue->send_credits = min(send_wrs, qp_attr.cap.max_send_wr);
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
}

/* Frees whatever the queue has on its HCA. */
static void queue_release(struct nvt_queue *queue)
{
	disable_work_sync(&queue->poller);
	timer_shutdown_sync(&queue->trim_timer);
	timer_shutdown_sync(&queue->map_timer);
	timer_shutdown_sync(&queue->deadline);

	for (unsigned int i = 0; i < queue->nr_slots; i++)
		nvt_slot_end_transfer(&queue->slots[i]);
	if (queue->id->qp)
		rdma_destroy_qp(queue->id);
	for (unsigned int i = 0; i < queue->nr_slots; i++)
		slot_free(queue, &queue->slots[i]);
	kvfree(queue->slots);
	nvt_pool_destroy(&queue->pool);
	if (queue->cq)
		ib_destroy_cq(queue->cq);
	if (queue->pd)
		ib_dealloc_pd(queue->pd);
}

/* Runs once, since only the change to CLOSING queues it. */
static void queue_disconnect(struct work_struct *work)
{
	struct nvt_queue *queue = container_of(work, struct nvt_queue, disconnect);
	struct ib_qp_attr error = { .qp_state = IB_QPS_ERR };

	wait_for_completion(&queue->cm_replied);
	/* Flush the QP now. On iWARP, rdma_disconnect() alone would first wait for the host. */
	ib_modify_qp(queue->id->qp, &error, IB_QP_STATE);
	rdma_disconnect(queue->id);

	/* After this the poller has seen CLOSING, and starts and posts nothing more. */
	flush_work(&queue->poller);
	/* A controller ends with its admin queue. */
	if (queue->sq.ctrl && !queue->sq.qid) {
		guard(mutex)(&nvt_lock);
		nvt_ctrl_disconnect(queue->sq.ctrl);
	}

	/* Once the poller sees this, only RCU keeps the queue from being freed. */
	guard(rcu)();
	WRITE_ONCE(queue->disconnected, true);
	nvt_queue_schedule(queue);
}

/*
 * Runs when the queue is disconnected and the backends have finished its commands. It waits
 * for the HCA, never for the host.
 *
 * Nothing can close or schedule the queue once it is freed: its timers, QP, CQ and CM ID
 * are destroyed here, and its controller and listener drop their pointers to it under
 * nvt_lock.
 */
static void queue_teardown(struct work_struct *work)
{
	struct nvt_queue *queue = container_of(work, struct nvt_queue, teardown);
	struct nvt_listener *listener = queue->listener;

	if (!wait_event_timeout(queue->drain_wait, list_empty(&queue->posted), NVT_FLUSH_TIMEOUT))
		pr_warn_ratelimited("%s did not flush a send queue\n",
				    dev_name(&queue->id->device->dev));

	queue_release(queue);
	rdma_destroy_id(queue->id);
	nvt_auth_release(&queue->sq);
	nvt_ctrl_detach(&queue->sq);

	scoped_guard(mutex, &nvt_lock)
		list_del(&queue->entry);
	kfree_rcu(queue, rcu);
	if (atomic_dec_and_test(&listener->nr_queues))
		wake_up_var(&listener->nr_queues);
}

/**
 * nvt_queue_create() - make a queue for a connection request
 * @listener: where the request arrived
 * @id: the request's ID, which belongs to the queue if this succeeds
 * @qid: the queue's number
 * @size: how many commands it holds
 *
 * The caller answers the request and then completes queue->cm_replied.
 *
 * Return: the queue, with its receives posted, or an ERR_PTR().
 */
struct nvt_queue *nvt_queue_create(struct nvt_listener *listener, struct rdma_cm_id *id,
				   u16 qid, u16 size)
{
	struct nvt_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL);
	int err;

	if (!queue)
		return ERR_PTR(-ENOMEM);
	queue->sq.port = listener->port;
	queue->sq.qid = qid;
	queue->sq.size = size;
	queue->sq.last_active = jiffies;
	queue->sq.local_addr = id->route.addr.src_addr;
	queue->sq.ifindex = id->route.addr.dev_addr.bound_dev_if;
	queue->sq.peer_addr = id->route.addr.dst_addr;
	/* A command and its in-capsule data are received into separate buffers. */
	if (id->device->attrs.max_recv_sge > 1)
		queue->sq.inline_size = listener->port->inline_size;
	queue->notified_at = jiffies;
	queue->empty_at = jiffies;
	queue->id = id;
	queue->listener = listener;
	INIT_LIST_HEAD(&queue->buffer_waiters);
	INIT_LIST_HEAD(&queue->unsent);
	INIT_LIST_HEAD(&queue->posted);
	INIT_WORK(&queue->poller, nvt_queue_poll);
	INIT_WORK(&queue->disconnect, queue_disconnect);
	INIT_WORK(&queue->teardown, queue_teardown);
	init_completion(&queue->cm_replied);
	init_waitqueue_head(&queue->drain_wait);
	timer_setup(&queue->deadline, deadline_passed, 0);
	timer_setup(&queue->trim_timer, trim_timed_out, 0);
	timer_setup(&queue->map_timer, map_timed_out, 0);
	nvt_pool_init(&queue->pool, id->device);

	err = queue_create_qp(queue);
	if (err)
		goto err_free_queue;
	err = queue_alloc_slots(queue);
	if (err)
		goto err_free_queue;

	id->context = queue;
	id->event_handler = cm_event;
	atomic_inc(&listener->nr_queues);
	queue_change_state(queue, NVT_QUEUE_ACCEPTED);
	nvt_sq_close_within(&queue->sq, nvt_connect_timeout());
	scoped_guard(mutex, &nvt_lock)
		list_add_tail(&queue->entry, &listener->queues);
	return queue;

err_free_queue:
	queue_release(queue);
	kfree(queue);
	return ERR_PTR(err);
}
