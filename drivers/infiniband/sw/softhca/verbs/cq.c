// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creating, resizing and destroying completion queues (CQs), and calling their handlers.
 * transport/cq.c adds and polls completions.
 */
#include "verbs/internal.h"

static void notify_work(struct work_struct *work)
{
	struct ib_cq *ibcq = &container_of(work, struct softhca_cq, notify_work)->ibcq;

	if (ibcq->comp_handler)
		ibcq->comp_handler(ibcq, ibcq->cq_context);
}

static void error_work(struct work_struct *work)
{
	struct ib_cq *ibcq = &container_of(work, struct softhca_cq, error_work)->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

/* Makes a ring for @cqe completions, and tells a provider where it is. */
static int create_ring(struct softhca_queue *q, u32 cqe, struct ib_udata *udata)
{
	struct mminfo mi;
	int err;

	static_assert(sizeof(struct rxe_create_cq_resp) == sizeof(mi));
	static_assert(sizeof(struct rxe_resize_cq_resp) == sizeof(mi));

	if (!cqe || cqe > SOFTHCA_MAX_CQE)
		return -EINVAL;
	/* A program's ring has a spare slot; see transport/cq.c. */
	if (udata)
		err = softhca_queue_init(q, cqe + 1, sizeof(struct ib_uverbs_wc), udata);
	else
		err = softhca_queue_init(q, cqe, sizeof(struct ib_wc), NULL);
	if (err)
		return err;
	mi = softhca_queue_mminfo(q);
	err = softhca_copy_to_udata(udata, &mi, sizeof(mi));
	if (err)
		softhca_queue_destroy(q);
	return err;
}

static int softhca_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			     CREATE_CQ_ATTRS *attrs)
{
	struct softhca_device *dev = to_softhca(ibcq->device);
	struct softhca_cq *cq = to_softhca_cq(ibcq);
	int err;

	/* Only programs can have timestamps: struct ib_wc has no field for one. */
	if (attr->flags & ~(attrs ? IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION : 0))
		return -EOPNOTSUPP;
	cq->timestamps = attr->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	if (!atomic_add_unless(&dev->num_cqs, 1, SOFTHCA_MAX_OBJECTS))
		return -ENOMEM;
	err = create_ring(&cq->queue, attr->cqe, attrs ? create_cq_udata(attrs) : NULL);
	if (err) {
		atomic_dec(&dev->num_cqs);
		return err;
	}
	spin_lock_init(&cq->lock);
	INIT_WORK(&cq->notify_work, notify_work);
	INIT_WORK(&cq->error_work, error_work);
	ibcq->cqe = softhca_cq_capacity(&cq->queue);
	return 0;
}

static int softhca_resize_cq(struct ib_cq *ibcq, RESIZE_CQE cqe, struct ib_udata *udata)
{
	struct softhca_cq *cq = to_softhca_cq(ibcq);
	struct softhca_queue new_ring;
	u32 used;
	int err;

	err = create_ring(&new_ring, cqe, udata);
	if (err)
		return err;

	spin_lock_irq(&cq->lock);
	used = softhca_cq_count(cq);
	if (used > cqe) {
		err = -EINVAL;
	} else {
		softhca_queue_replace(&cq->queue, &new_ring, used, cq->queue.head);
		if (softhca_queue_is_user(&cq->queue))
			softhca_cq_mark_end(&cq->queue, cq->queue.tail);
		ibcq->cqe = softhca_cq_capacity(&cq->queue);
	}
	spin_unlock_irq(&cq->lock);

	softhca_queue_destroy(&new_ring);
	return err;
}

/* No handler runs after this, so the core can stop its own polling for good. */
static int softhca_pre_destroy_cq(struct ib_cq *ibcq)
{
	struct softhca_cq *cq = to_softhca_cq(ibcq);

	disable_work_sync(&cq->notify_work);
	disable_work_sync(&cq->error_work);
	return 0;
}

static void softhca_post_destroy_cq(struct ib_cq *ibcq)
{
	softhca_queue_destroy(&to_softhca_cq(ibcq)->queue);
	atomic_dec(&to_softhca(ibcq->device)->num_cqs);
}

static int softhca_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	softhca_pre_destroy_cq(ibcq);
	softhca_post_destroy_cq(ibcq);
	return 0;
}

const struct ib_device_ops softhca_cq_ops = {
	.create_cq = softhca_create_cq,
	.resize_user_cq = softhca_resize_cq,
	.destroy_cq = softhca_destroy_cq,
	OPTIONAL_INIT(pre_destroy_cq, softhca_pre_destroy_cq)
	OPTIONAL_INIT(post_destroy_cq, softhca_post_destroy_cq)
	.poll_cq = softhca_poll_cq,
	.req_notify_cq = softhca_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, softhca_cq, ibcq),
};
