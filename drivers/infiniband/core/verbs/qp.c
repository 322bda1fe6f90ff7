// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creating, querying and destroying queue pairs (QPs). A QP is a send queue and a
 * receive queue, and is the end point of RDMA traffic. qp_modify.c changes its state.
 * xrc.c wraps XRC receive QPs in handles; the driver's own QP is called the real QP.
 */
#include <rdma/rw.h>

#include "verbs/internal.h"

/* Every real QP's events pass through here, so that drain.c can wait for Last WQE Reached. */
static void qp_event_handler(struct ib_event *event, void *context)
{
	struct ib_qp *qp = event->element.qp;

	if (event->event == IB_EVENT_QP_LAST_WQE_REACHED)
		complete_all(&qp->srq_completion);
	if (qp->registered_event_handler)
		qp->registered_event_handler(event, qp->qp_context);
}

/* Adds @delta to the use count of each object that @qp depends on. */
static void adjust_usecnts(struct ib_qp *qp, int delta)
{
	if (qp->pd)
		atomic_add(delta, &qp->pd->usecnt);
	if (qp->send_cq)
		atomic_add(delta, &qp->send_cq->usecnt);
	if (qp->recv_cq)
		atomic_add(delta, &qp->recv_cq->usecnt);
	if (qp->srq)
		atomic_add(delta, &qp->srq->usecnt);
	if (qp->xrcd)
		atomic_add(delta, &qp->xrcd->usecnt);
	if (qp->rwq_ind_tbl)
		atomic_add(delta, &qp->rwq_ind_tbl->usecnt);
}

/* Clears the fields of @attr that its type of QP does not use, and checks the rest. */
static int prepare_init_attr(struct ib_device *device, struct ib_pd *pd,
			     struct ib_qp_init_attr *attr)
{
	switch (attr->qp_type) {
	case IB_QPT_XRC_TGT:
		attr->send_cq = NULL;
		fallthrough;
	case IB_QPT_XRC_INI:
		attr->recv_cq = NULL;
		attr->srq = NULL;
		attr->cap.max_recv_wr = 0;
		attr->cap.max_recv_sge = 0;
		break;
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		if (!rdma_is_port_valid(device, attr->port_num))
			return -EINVAL;
		fallthrough;
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
	case IB_QPT_RAW_PACKET:
		if (!attr->rwq_ind_tbl && (!attr->send_cq || !attr->recv_cq))
			return -EINVAL;
		break;
	default:
		break;
	}

	if (attr->qp_type == IB_QPT_XRC_TGT)
		return attr->xrcd && attr->xrcd->device == device ? 0 : -EINVAL;
	attr->xrcd = NULL;
	if (attr->qp_type == IB_QPT_XRC_INI && !attr->send_cq)
		return -EINVAL;
	if (attr->srq && attr->srq->srq_type == IB_SRQT_XRC)
		return -EINVAL;
	if (attr->rwq_ind_tbl && (attr->recv_cq || attr->srq || attr->cap.max_recv_wr))
		return -EINVAL;

	if (!pd || pd->device != device ||
	    (attr->send_cq && attr->send_cq->device != device) ||
	    (attr->recv_cq && attr->recv_cq->device != device) ||
	    (attr->srq && attr->srq->device != device) ||
	    (attr->rwq_ind_tbl && attr->rwq_ind_tbl->device != device))
		return -EINVAL;
	return 0;
}

/* Makes the driver's QP. @caller names the module that owns it, or is NULL for a program. */
struct ib_qp *ibcore_create_real_qp(struct ib_device *device, struct ib_pd *pd,
				    struct ib_qp_init_attr *attr, struct ib_uqp_object *uobject,
				    struct ib_udata *udata, const char *caller)
{
	struct ib_qp *qp;
	int err;

	if (!device->ops.create_qp)
		return ERR_PTR(-EOPNOTSUPP);
	err = prepare_init_attr(device, pd, attr);
	if (err)
		return ERR_PTR(err);

	qp = rdma_zalloc_obj(device, device->ops.size_ib_qp, ibcore_gfp(!caller), true);
	if (!qp)
		return ERR_PTR(-ENOMEM);
	qp->device = device;
	qp->pd = pd;
	qp->send_cq = attr->send_cq;
	qp->recv_cq = attr->recv_cq;
	qp->srq = attr->srq;
	qp->xrcd = attr->xrcd;
	qp->rwq_ind_tbl = attr->rwq_ind_tbl;
	qp->real_qp = qp;
	qp->uobject = uobject;
	qp->qp_type = attr->qp_type;
	qp->port = attr->port_num;
	qp->integrity_en = attr->create_flags & IB_QP_CREATE_INTEGRITY_EN;
	qp->event_handler = qp_event_handler;
	/*
	 * mlx5 may pass the event_handler of another QP, which is qp_event_handler()
	 * itself. Registering that would make it call itself for ever.
	 */
	if (attr->event_handler != qp_event_handler)
		qp->registered_event_handler = attr->event_handler;
	qp->qp_context = attr->qp_context;
	spin_lock_init(&qp->mr_lock);
	INIT_LIST_HEAD(&qp->rdma_mrs);
	INIT_LIST_HEAD(&qp->sig_mrs);
	INIT_LIST_HEAD(&qp->open_list);
	init_completion(&qp->srq_completion);
	ibcore_qp_comp_cntrs_init(qp);
	ibcore_res_init(&qp->res, RDMA_RESTRACK_QP, caller);

	err = ibcore_qp_security_alloc(qp);
	if (err)
		goto err_free;
	err = device->ops.create_qp(qp, attr, udata);
	if (err)
		goto err_free_security;
	qp->max_write_sge = attr->cap.max_send_sge;
	qp->max_read_sge = min_t(u32, attr->cap.max_send_sge, device->attrs.max_sge_rd);
	adjust_usecnts(qp, 1);
	ibcore_qp_security_track(qp, true);
	ibcore_res_add(device, &qp->res);
	return qp;

err_free_security:
	ibcore_qp_security_free(qp);
err_free:
	ibcore_free_rcu(qp);
	return ERR_PTR(err);
}

struct ib_qp *ibcore_create_user_qp(struct ib_device *device, struct ib_pd *pd,
				    struct ib_qp_init_attr *attr, struct ib_uqp_object *uobject,
				    struct ib_udata *udata)
{
	if (attr->qp_type == IB_QPT_XRC_TGT)
		return ibcore_create_xrc_tgt_qp(device, attr, uobject, NULL);
	return ibcore_create_real_qp(device, pd, attr, uobject, udata, NULL);
}

/**
 * ib_create_qp_kernel() - create a QP for a kernel module
 * @pd: the protection domain
 * @attr: what to create; on success, its cap is what the driver has granted
 * @caller: the name of the module that will own it
 *
 * With cap.max_rdma_ctxs, the QP also gets the send queue entries and the MRs that
 * rdma_rw needs on attr->port_num.
 *
 * Return: the QP, in the reset state, or an error pointer.
 */
struct ib_qp *ib_create_qp_kernel(struct ib_pd *pd, struct ib_qp_init_attr *attr,
				  const char *caller)
{
	struct ib_device *device = pd->device;
	struct ib_qp_cap requested = attr->cap;
	struct ib_qp *qp;
	int err;

	if (attr->qp_type == IB_QPT_XRC_TGT)
		return ibcore_create_xrc_tgt_qp(device, attr, NULL, caller);
	if (!requested.max_rdma_ctxs)
		return ibcore_create_real_qp(device, pd, attr, NULL, NULL, caller);

	if (!rdma_is_port_valid(device, attr->port_num))
		return ERR_PTR(-EINVAL);
	rdma_rw_init_qp(device, attr);
	qp = ibcore_create_real_qp(device, pd, attr, NULL, NULL, caller);
	err = PTR_ERR_OR_ZERO(qp);
	if (err)
		goto err_restore_cap;

	/* Some drivers overwrite all of attr->cap, which clears this field. */
	attr->cap.max_rdma_ctxs = requested.max_rdma_ctxs;
	err = rdma_rw_init_mrs(qp, attr);
	if (err)
		goto err_destroy_qp;
	return qp;

err_destroy_qp:
	ib_destroy_qp(qp);
err_restore_cap:
	attr->cap = requested;
	return ERR_PTR(err);
}
EXPORT_SYMBOL(ib_create_qp_kernel);

int ibcore_destroy_real_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	struct ib_device *device = qp->device;
	int err;

	if (atomic_read(&qp->usecnt))
		return -EBUSY;
	WARN_ONCE(qp->mrs_used, "QP %u destroyed with MRs out of its pools\n", qp->qp_num);

	ibcore_res_del(device, &qp->res);
	ibcore_qp_security_track(qp, false);
	if (qp->counter)
		err = ibcore_counter_destroy_qp(qp, udata);
	else
		err = device->ops.destroy_qp(qp, udata);
	if (err) {
		ibcore_qp_security_track(qp, true);
		ibcore_res_add(device, &qp->res);
		return err;
	}

	/* The driver's QP is gone, so no work request uses these MRs and GIDs any more. */
	rdma_rw_cleanup_mrs(qp);
	ibcore_put_sgid(qp->av_sgid_attr);
	ibcore_put_sgid(qp->alt_path_sgid_attr);
	ibcore_qp_comp_cntrs_release(qp);
	adjust_usecnts(qp, -1);
	ibcore_qp_security_free(qp);
	ibcore_free_rcu(qp);
	return 0;
}

/**
 * ib_destroy_qp_user() - destroy a QP, or close a handle of an XRC receive QP
 * @qp: the QP
 * @udata: the driver's part of a program's command, or NULL for a kernel caller
 *
 * Return: 0, -EBUSY while the QP has a multicast group or a flow, or the driver's
 * error.
 */
int ib_destroy_qp_user(struct ib_qp *qp, struct ib_udata *udata)
{
	if (qp->real_qp != qp)
		return ib_close_qp(qp);
	return ibcore_destroy_real_qp(qp, udata);
}
EXPORT_SYMBOL(ib_destroy_qp_user);

int ib_query_qp(struct ib_qp *qp, struct ib_qp_attr *qp_attr, int qp_attr_mask,
		struct ib_qp_init_attr *qp_init_attr)
{
	if (!qp->device->ops.query_qp)
		return -EOPNOTSUPP;
	memset(qp_attr, 0, sizeof(*qp_attr));
	memset(qp_init_attr, 0, sizeof(*qp_init_attr));
	if (qp->real_qp == qp)
		return qp->device->ops.query_qp(qp, qp_attr, qp_attr_mask, qp_init_attr);

	guard(rwsem_read)(&qp->xrcd->tgt_qps_rwsem);
	return qp->device->ops.query_qp(qp->real_qp, qp_attr, qp_attr_mask, qp_init_attr);
}
EXPORT_SYMBOL(ib_query_qp);
