// SPDX-License-Identifier: GPL-2.0-only
/*
 * The commands that create, open and destroy queue pairs (QPs). Create QP has three
 * encodings: an ioctl method, a plain write command and an extended one. Each is
 * decoded into a struct qp_request, which qp_create() carries out.
 */

#include "uverbs/qp.h"

/*
 * The creation flags that the ioctl accepts, besides SQ_SIG_ALL. The extended write
 * command accepts a few more.
 */
#define UVERBS_QP_FLAGS \
	(IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK | IB_QP_CREATE_SCATTER_FCS | \
	 IB_QP_CREATE_CVLAN_STRIPPING | IB_QP_CREATE_PCI_WRITE_END_PADDING)
#define UVERBS_QP_WRITE_CMD_FLAGS \
	(UVERBS_QP_FLAGS | IB_QP_CREATE_SOURCE_QPN | IB_QP_CREATE_CROSS_CHANNEL | \
	 IB_QP_CREATE_MANAGED_SEND | IB_QP_CREATE_MANAGED_RECV)

static_assert(sizeof(struct ib_uverbs_qp_cap) == offsetofend(struct ib_qp_cap, max_inline_data));

/* A request to create a QP, whatever its encoding. Any object but @uobj may be NULL. */
struct qp_request {
	struct ib_uobject *uobj;
	struct ib_uobject *xrcd;
	struct ib_uobject *async_file;
	struct ib_pd *pd;
	u64 user_handle;
	struct ib_qp_init_attr attr;
};

/* Each type of QP takes certain objects, and no others. */
static bool objects_match_qp_type(const struct qp_request *req)
{
	const struct ib_qp_init_attr *attr = &req->attr;

	/* With an indirection table, the table's work queues receive. Sending is optional. */
	if (attr->rwq_ind_tbl)
		return (attr->qp_type == IB_QPT_RAW_PACKET || attr->qp_type == IB_QPT_UD) &&
		       !req->xrcd && req->pd && (attr->send_cq || !attr->cap.max_send_wr) &&
		       !attr->recv_cq && !attr->srq && !attr->cap.max_recv_wr &&
		       !attr->cap.max_recv_sge;

	switch (attr->qp_type) {
	case IB_QPT_XRC_TGT:
		return req->xrcd && !req->pd && !attr->send_cq && !attr->recv_cq;
	case IB_QPT_XRC_INI:
		return !req->xrcd && req->pd && attr->send_cq && !attr->recv_cq;
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
	case IB_QPT_RAW_PACKET:
	case IB_QPT_DRIVER:
		return !req->xrcd && req->pd && attr->send_cq && attr->recv_cq &&
		       !(attr->srq && attr->srq->srq_type == IB_SRQT_XRC);
	default:
		return false;
	}
}

static void uqp_init(struct ib_uqp_object *uqp, u64 user_handle, struct ib_uobject *xrcd,
		     struct ib_uobject *async_file)
{
	uqp->uobj.user_handle = user_handle;
	mutex_init(&uqp->lock);
	INIT_LIST_HEAD(&uqp->groups);
	uverbs_async_bind(&uqp->async, &uqp->uobj, async_file);
	uqp->xrcd = xrcd;
	uverbs_xrcd_get(xrcd);
}

static void uqp_cleanup(struct ib_uqp_object *uqp)
{
	uverbs_xrcd_put(uqp->xrcd);
	uverbs_async_unbind(&uqp->async);
}

/* Attaches a created or opened @qp to its handle, or undoes uqp_init() if @qp is an error. */
static int qp_finish_create(struct uverbs_attr_bundle *attrs, struct ib_uqp_object *uqp,
			    struct ib_qp *qp)
{
	if (IS_ERR(qp)) {
		uqp_cleanup(uqp);
		return PTR_ERR(qp);
	}
	uverbs_uobj_created(attrs, &uqp->uobj, qp);
	return 0;
}

/* On success, req->attr.cap is what the driver has granted. */
static int qp_create(struct uverbs_attr_bundle *attrs, struct qp_request *req)
{
	struct ib_uqp_object *uqp = to_uqp(req->uobj);
	struct ib_qp_init_attr *attr = &req->attr;
	struct ib_qp *qp;

	/*
	 * Programs that create both kinds of XRC QP from the same attributes may leave
	 * an SRQ set.
	 */
	if (attr->qp_type == IB_QPT_XRC_INI || attr->qp_type == IB_QPT_XRC_TGT)
		attr->srq = NULL;
	if (!objects_match_qp_type(req))
		return -EINVAL;
	/* A raw packet QP and a source QPN both let a program forge the source of its packets. */
	if ((attr->qp_type == IB_QPT_RAW_PACKET || attr->create_flags & IB_QP_CREATE_SOURCE_QPN) &&
	    !rdma_uattrs_has_raw_cap(attrs))
		return -EPERM;

	if (attr->qp_type == IB_QPT_XRC_INI) {
		attr->cap.max_recv_wr = 0;
		attr->cap.max_recv_sge = 0;
	}
	attr->xrcd = req->xrcd ? req->xrcd->object : NULL;
	attr->event_handler = uverbs_async_handler;
	attr->qp_context = &uqp->async;

	uqp_init(uqp, req->user_handle, req->xrcd, req->async_file);
	qp = ibcore_create_user_qp(attrs->context->device, req->pd, attr, uqp,
				   &attrs->driver_udata);
	return qp_finish_create(attrs, uqp, qp);
}

static int UVERBS_HANDLER(UVERBS_METHOD_QP_CREATE)(struct uverbs_attr_bundle *attrs)
{
	struct qp_request req = {
		.uobj = uverbs_attr_get_uobject(attrs, UVERBS_ATTR_CREATE_QP_HANDLE),
		.xrcd = uverbs_optional_uobj(attrs, UVERBS_ATTR_CREATE_QP_XRCD_HANDLE),
		.async_file = uverbs_optional_uobj(attrs, UVERBS_ATTR_CREATE_QP_EVENT_FD),
		.pd = uverbs_optional_obj(attrs, UVERBS_ATTR_CREATE_QP_PD_HANDLE),
		.user_handle = uverbs_attr_u64(attrs, UVERBS_ATTR_CREATE_QP_USER_HANDLE),
		.attr.send_cq = uverbs_optional_obj(attrs, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE),
		.attr.recv_cq = uverbs_optional_obj(attrs, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE),
		.attr.srq = uverbs_optional_obj(attrs, UVERBS_ATTR_CREATE_QP_SRQ_HANDLE),
		.attr.rwq_ind_tbl =
			uverbs_optional_obj(attrs, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE),
		.attr.source_qpn = uverbs_attr_u32(attrs, UVERBS_ATTR_CREATE_QP_SOURCE_QPN),
	};
	struct ib_qp *qp;
	u32 flags;
	u8 type;
	int err;

	err = uverbs_get_const_unsigned(&type, attrs, UVERBS_ATTR_CREATE_QP_TYPE);
	if (err)
		return err;
	err = uverbs_get_flags32(&flags, attrs, UVERBS_ATTR_CREATE_QP_FLAGS,
				 UVERBS_QP_FLAGS | IB_UVERBS_QP_CREATE_SQ_SIG_ALL);
	if (err)
		return err;
	err = _uverbs_copy_from_or_zero(&req.attr.cap, attrs, UVERBS_ATTR_CREATE_QP_CAP,
					sizeof(struct ib_uverbs_qp_cap));
	if (err)
		return err;

	req.attr.qp_type = type;
	req.attr.sq_sig_type = flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL ? IB_SIGNAL_ALL_WR :
									IB_SIGNAL_REQ_WR;
	req.attr.create_flags = flags & UVERBS_QP_FLAGS;
	if (uverbs_attr_is_valid(attrs, UVERBS_ATTR_CREATE_QP_SOURCE_QPN))
		req.attr.create_flags |= IB_QP_CREATE_SOURCE_QPN;

	err = qp_create(attrs, &req);
	if (err)
		return err;
	qp = req.uobj->object;
	err = uverbs_copy_to_struct_or_zero(attrs, UVERBS_ATTR_CREATE_QP_RESP_CAP, &req.attr.cap,
					    sizeof(struct ib_uverbs_qp_cap));
	if (err)
		return err;
	return uverbs_reply_u32(attrs, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, qp->qp_num);
}

/*
 * A write command has a field for every handle, so the QP's type says which ones are used.
 * For an XRC receive QP, pd_handle holds the handle of the XRC domain.
 */
static int find_objects(struct uverbs_attr_bundle *attrs, const struct ib_uverbs_ex_create_qp *ex,
			struct qp_request *req)
{
	bool rss = ex->comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE;
	struct ib_qp_init_attr *attr = &req->attr;

	if (ex->qp_type == IB_QPT_XRC_TGT && !rss) {
		req->xrcd = uverbs_get_uobj(attrs, UVERBS_OBJECT_XRCD, ex->pd_handle);
		return PTR_ERR_OR_ZERO(req->xrcd);
	}
	req->pd = uverbs_get_obj(attrs, UVERBS_OBJECT_PD, ex->pd_handle);
	if (IS_ERR(req->pd))
		return PTR_ERR(req->pd);
	if (!rss || ex->max_send_wr) {
		attr->send_cq = uverbs_get_obj(attrs, UVERBS_OBJECT_CQ, ex->send_cq_handle);
		if (IS_ERR(attr->send_cq))
			return PTR_ERR(attr->send_cq);
	}
	if (!rss && ex->qp_type != IB_QPT_XRC_INI) {
		attr->recv_cq = uverbs_get_obj(attrs, UVERBS_OBJECT_CQ, ex->recv_cq_handle);
		if (IS_ERR(attr->recv_cq))
			return PTR_ERR(attr->recv_cq);
	}
	if (ex->is_srq) {
		attr->srq = uverbs_get_obj(attrs, UVERBS_OBJECT_SRQ, ex->srq_handle);
		if (IS_ERR(attr->srq))
			return PTR_ERR(attr->srq);
	}
	if (rss) {
		attr->rwq_ind_tbl = uverbs_get_obj(attrs, UVERBS_OBJECT_RWQ_IND_TBL,
						   ex->rwq_ind_tbl_handle);
		if (IS_ERR(attr->rwq_ind_tbl))
			return PTR_ERR(attr->rwq_ind_tbl);
	}
	return 0;
}

static int qp_create_from_write(struct uverbs_attr_bundle *attrs,
				const struct ib_uverbs_ex_create_qp *ex,
				struct ib_uverbs_create_qp_resp *resp)
{
	struct qp_request req = {
		.user_handle = ex->user_handle,
		.attr = {
			.qp_type = ex->qp_type,
			.sq_sig_type = ex->sq_sig_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
			.create_flags = ex->create_flags,
			.source_qpn = ex->source_qpn,
			.cap.max_send_wr = ex->max_send_wr,
			.cap.max_recv_wr = ex->max_recv_wr,
			.cap.max_send_sge = ex->max_send_sge,
			.cap.max_recv_sge = ex->max_recv_sge,
			.cap.max_inline_data = ex->max_inline_data,
		},
	};
	const struct ib_qp_cap *cap = &req.attr.cap;
	struct ib_qp *qp;
	int err;

	req.uobj = uverbs_alloc_uobj(attrs, UVERBS_OBJECT_QP);
	if (IS_ERR(req.uobj))
		return PTR_ERR(req.uobj);
	err = find_objects(attrs, ex, &req);
	if (err)
		return err;
	err = qp_create(attrs, &req);
	if (err)
		return err;

	qp = req.uobj->object;
	resp->qp_handle = req.uobj->id;
	resp->qpn = qp->qp_num;
	resp->max_send_wr = cap->max_send_wr;
	resp->max_recv_wr = cap->max_recv_wr;
	resp->max_send_sge = cap->max_send_sge;
	resp->max_recv_sge = cap->max_recv_sge;
	resp->max_inline_data = cap->max_inline_data;
	return 0;
}

/* The extended request starts with the plain one, less the address of the response. */
#define PLAIN_CREATE_QP_SIZE offsetof(struct ib_uverbs_ex_create_qp, comp_mask)
static_assert(sizeof(struct ib_uverbs_create_qp) == sizeof(u64) + PLAIN_CREATE_QP_SIZE);

static int write_create_qp(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_ex_create_qp ex = {};

	memcpy(&ex, request + sizeof(u64), PLAIN_CREATE_QP_SIZE);
	return qp_create_from_write(attrs, &ex, response);
}

static int write_create_qp_ex(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_ex_create_qp_resp *resp = response;
	const struct ib_uverbs_ex_create_qp *req = request;

	if ((req->comp_mask & ~IB_UVERBS_CREATE_QP_SUP_COMP_MASK) || req->reserved ||
	    (req->create_flags & ~UVERBS_QP_WRITE_CMD_FLAGS))
		return -EINVAL;
	resp->response_length = uverbs_response_length(attrs, sizeof(*resp));
	return qp_create_from_write(attrs, req, &resp->base);
}

/* Opens another handle of an XRC receive QP. It has its own events, and keeps the QP alive. */
static int write_open_qp(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_create_qp_resp *resp = response;
	const struct ib_uverbs_open_qp *req = request;
	struct ib_qp_open_attr attr = {
		.event_handler = uverbs_async_handler,
		.qp_num = req->qpn,
		.qp_type = req->qp_type,
	};
	struct ib_uobject *xrcd, *uobj;
	struct ib_uqp_object *uqp;

	/* The ABI passes the handle of the XRC domain in pd_handle. */
	xrcd = uverbs_get_uobj(attrs, UVERBS_OBJECT_XRCD, req->pd_handle);
	if (IS_ERR(xrcd))
		return PTR_ERR(xrcd);
	uobj = uverbs_alloc_uobj(attrs, UVERBS_OBJECT_QP);
	if (IS_ERR(uobj))
		return PTR_ERR(uobj);

	uqp = to_uqp(uobj);
	attr.qp_context = &uqp->async;
	resp->qp_handle = uobj->id;
	resp->qpn = req->qpn;
	uqp_init(uqp, req->user_handle, xrcd, NULL);
	return qp_finish_create(attrs, uqp, ibcore_open_qp(xrcd->object, &attr, uqp));
}

static int qp_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why,
		      struct uverbs_attr_bundle *attrs)
{
	struct ib_uqp_object *uqp = to_uqp(uobj);
	int err;

	/*
	 * Detach only when the file is shut down or the creation is aborted. A program
	 * that destroys an attached QP gets -EBUSY.
	 */
	if (why != RDMA_REMOVE_DESTROY)
		uverbs_mcast_detach_all(uqp);
	err = ib_destroy_qp_user(uobj->object, &attrs->driver_udata);
	if (!err)
		uqp_cleanup(uqp);
	return err;
}

static int UVERBS_HANDLER(UVERBS_METHOD_QP_DESTROY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobj = uverbs_attr_get_uobject(attrs, UVERBS_ATTR_DESTROY_QP_HANDLE);

	return uverbs_reply_u32(attrs, UVERBS_ATTR_DESTROY_QP_RESP, to_uqp(uobj)->async.reported);
}

static int write_destroy_qp(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_destroy_qp_resp *resp = response;
	const struct ib_uverbs_destroy_qp *req = request;
	struct ib_uobject *uobj = uverbs_destroy_uobj(attrs, UVERBS_OBJECT_QP, req->qp_handle);

	if (IS_ERR(uobj))
		return PTR_ERR(uobj);
	resp->events_reported = to_uqp(uobj)->async.reported;
	return 0;
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QP_CREATE,
			    UVERBS_CREATES(UVERBS_ATTR_CREATE_QP_HANDLE, QP),
			    UVERBS_USES(UVERBS_ATTR_CREATE_QP_XRCD_HANDLE, XRCD),
			    UVERBS_USES(UVERBS_ATTR_CREATE_QP_PD_HANDLE, PD),
			    UVERBS_USES(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE, SRQ),
			    UVERBS_USES(UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, CQ),
			    UVERBS_USES(UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, CQ),
			    UVERBS_USES(UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE, RWQ_IND_TBL),
			    UVERBS_IN(UVERBS_ATTR_CREATE_QP_USER_HANDLE, u64, UA_MANDATORY),
			    UVERBS_ATTR_PTR_IN(UVERBS_ATTR_CREATE_QP_CAP,
					       UVERBS_ATTR_STRUCT(struct ib_uverbs_qp_cap,
								  max_inline_data),
					       UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_CREATE_QP_TYPE, u64, UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(UVERBS_ATTR_CREATE_QP_FLAGS, u32),
			    UVERBS_IN(UVERBS_ATTR_CREATE_QP_SOURCE_QPN, u32),
			    UVERBS_USES_FD(UVERBS_ATTR_CREATE_QP_EVENT_FD, ASYNC_EVENT),
			    UVERBS_OUT_STRUCT(UVERBS_ATTR_CREATE_QP_RESP_CAP, ib_uverbs_qp_cap,
					      max_inline_data),
			    UVERBS_OUT(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, u32, UA_MANDATORY),
			    UVERBS_ATTR_UHW());

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QP_DESTROY,
			    UVERBS_DESTROYS(UVERBS_ATTR_DESTROY_QP_HANDLE, QP),
			    UVERBS_OUT(UVERBS_ATTR_DESTROY_QP_RESP, u32, UA_MANDATORY));

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_QP,
			    UVERBS_TYPE_ALLOC_IDR_SZ(sizeof(struct ib_uqp_object), qp_destroy),
			    &UVERBS_METHOD(UVERBS_METHOD_QP_CREATE),
			    &UVERBS_METHOD(UVERBS_METHOD_QP_DESTROY));

static const struct uverbs_command qp_commands[] = {
	{ UVERBS_CMD(CREATE_QP, write_create_qp), UVERBS_REQ(ib_uverbs_create_qp),
	  UVERBS_RESP(ib_uverbs_create_qp_resp) },
	{ UVERBS_EX_CMD(CREATE_QP, write_create_qp_ex),
	  UVERBS_EX_REQ(ib_uverbs_ex_create_qp, comp_mask),
	  UVERBS_EX_RESP(ib_uverbs_ex_create_qp_resp, response_length) },
	{ UVERBS_CMD(OPEN_QP, write_open_qp), UVERBS_REQ(ib_uverbs_open_qp),
	  UVERBS_RESP(ib_uverbs_create_qp_resp) },
	{ UVERBS_CMD(DESTROY_QP, write_destroy_qp), UVERBS_REQ(ib_uverbs_destroy_qp),
	  UVERBS_RESP(ib_uverbs_destroy_qp_resp), .flags = UVERBS_CMD_CLEANUP },
	{}
};

const struct uverbs_definitions uverbs_qp_defs = { &UVERBS_OBJECT(UVERBS_OBJECT_QP), qp_commands };
