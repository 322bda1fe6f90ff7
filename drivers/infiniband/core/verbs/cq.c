// SPDX-License-Identifier: GPL-2.0-only
/*
 * Completion queues (CQs), in which the device reports finished work requests:
 * creating, resizing and destroying them. cq_poll.c polls them for kernel modules.
 */
#include "verbs/internal.h"

static void ignore_completion(struct ib_cq *cq, void *context)
{
}

/* Creates a CQ in @cq, which is zeroed memory of the size that the driver asks for. */
int ibcore_init_cq(struct ib_cq *cq, struct ib_device *device, const struct ib_cq_init_attr *attr,
		   const struct ibcore_cq_owner *owner)
{
	typeof(device->ops.create_cq) create = device->ops.create_cq;
	int err;

	if (owner->attrs && device->ops.create_user_cq)
		create = device->ops.create_user_cq;
	if (!create)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > INT_MAX || attr->comp_vector >= device->num_comp_vectors)
		return -EINVAL;

	cq->device = device;
	cq->uobject = owner->uobject;
	cq->comp_handler = owner->comp_handler ?: ignore_completion;
	cq->event_handler = owner->event_handler;
	cq->cq_context = owner->context;
	cq->comp_vector = attr->comp_vector;
	ibcore_res_init(&cq->res, RDMA_RESTRACK_CQ, owner->caller);

	err = create(cq, attr, owner->attrs);
	if (err)
		return err;
	/* The ocrdma driver does not report how many entries it has granted. */
	if (!cq->cqe)
		cq->cqe = attr->cqe;
	ibcore_res_add(device, &cq->res);
	return 0;
}

struct ib_cq *ibcore_create_cq(struct ib_device *device, const struct ib_cq_init_attr *attr,
			       const struct ibcore_cq_owner *owner)
{
	struct ib_cq *cq = rdma_zalloc_drv_obj_gfp(device, ib_cq, ibcore_gfp(owner->uobject));
	int err;

	if (!cq)
		return ERR_PTR(-ENOMEM);
	err = ibcore_init_cq(cq, device, attr, owner);
	if (err) {
		kfree(cq);
		return ERR_PTR(err);
	}
	return cq;
}

/**
 * __ib_create_cq() - create a CQ that the caller polls itself
 * @device: the device
 * @comp_handler: called when an armed CQ gets a completion, or NULL
 * @event_handler: called for an asynchronous event, or NULL
 * @cq_context: passed to both
 * @cq_attr: the size, completion vector and flags
 * @caller: the name of the module that will own it
 *
 * Return: the CQ or an error pointer.
 */
struct ib_cq *__ib_create_cq(struct ib_device *device, ib_comp_handler comp_handler,
			     void (*event_handler)(struct ib_event *, void *), void *cq_context,
			     const struct ib_cq_init_attr *cq_attr, const char *caller)
{
	struct ibcore_cq_owner owner = {
		.comp_handler = comp_handler,
		.event_handler = event_handler,
		.context = cq_context,
		.caller = caller,
	};

	return ibcore_create_cq(device, cq_attr, &owner);
}
EXPORT_SYMBOL(__ib_create_cq);

int ibcore_resize_cq(struct ib_cq *cq, int cqe, struct ib_udata *udata)
{
	if (!cq->device->ops.resize_user_cq || cq->shared)
		return -EOPNOTSUPP;
	if (cqe <= 0)
		return -EINVAL;
	return cq->device->ops.resize_user_cq(cq, cqe, udata);
}

int rdma_set_cq_moderation(struct ib_cq *cq, u16 cq_count, u16 cq_period)
{
	if (!cq->device->ops.modify_cq || cq->shared)
		return -EOPNOTSUPP;
	return cq->device->ops.modify_cq(cq, cq_count, cq_period);
}
EXPORT_SYMBOL(rdma_set_cq_moderation);

int ib_destroy_cq_user(struct ib_cq *cq, struct ib_udata *udata)
{
	struct ib_device *device = cq->device;
	int err;

	if (atomic_read(&cq->usecnt) || cq->shared)
		return -EBUSY;

	ibcore_res_del(device, &cq->res);
	err = device->ops.destroy_cq(cq, udata);
	if (err) {
		ibcore_res_add(device, &cq->res);
		return err;
	}
	kfree(cq->dim);
	kfree(cq->wc);
	kfree(cq);
	return 0;
}
EXPORT_SYMBOL(ib_destroy_cq_user);

/**
 * ib_wc_status_msg() - describe the status of a work completion
 * @status: the status
 *
 * Return: a constant string, also for an unknown status.
 */
const char *__attribute_const__ ib_wc_status_msg(enum ib_wc_status status)
{
	static const char *const names[] = {
		[IB_WC_SUCCESS]		  = "success",
		[IB_WC_LOC_LEN_ERR]	  = "local length error",
		[IB_WC_LOC_QP_OP_ERR]	  = "local QP operation error",
		[IB_WC_LOC_EEC_OP_ERR]	  = "local EE context operation error",
		[IB_WC_LOC_PROT_ERR]	  = "local protection error",
		[IB_WC_WR_FLUSH_ERR]	  = "work request flushed",
		[IB_WC_MW_BIND_ERR]	  = "memory window bind error",
		[IB_WC_BAD_RESP_ERR]	  = "bad response",
		[IB_WC_LOC_ACCESS_ERR]	  = "local access error",
		[IB_WC_REM_INV_REQ_ERR]	  = "peer found the request invalid",
		[IB_WC_REM_ACCESS_ERR]	  = "remote access error",
		[IB_WC_REM_OP_ERR]	  = "remote operation error",
		[IB_WC_RETRY_EXC_ERR]	  = "transport retries used up",
		[IB_WC_RNR_RETRY_EXC_ERR] = "receiver-not-ready retries used up",
		[IB_WC_LOC_RDD_VIOL_ERR]  = "local RD domain violation",
		[IB_WC_REM_INV_RD_REQ_ERR] = "peer found the RD request invalid",
		[IB_WC_REM_ABORT_ERR]	  = "aborted by the peer",
		[IB_WC_INV_EECN_ERR]	  = "no such EE context",
		[IB_WC_INV_EEC_STATE_ERR] = "EE context in the wrong state",
		[IB_WC_FATAL_ERR]	  = "fatal error",
		[IB_WC_RESP_TIMEOUT_ERR]  = "no response in time",
		[IB_WC_GENERAL_ERR]	  = "general error",
	};

	return (unsigned int)status < ARRAY_SIZE(names) ? names[status] : "unknown status";
}
EXPORT_SYMBOL(ib_wc_status_msg);
