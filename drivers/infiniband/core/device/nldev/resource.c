// SPDX-License-Identifier: GPL-2.0-only
/*
 * "rdma resource": describes the objects that restrack.c tracks. Each type of object
 * has a fill function, which writes the attributes of one object.
 */

#include "device/nldev/internal.h"

/* What a fill function returns for an object that was not asked for. */
#define SKIP	(-EAGAIN)

static ibcore_cm_id_fill_t cm_id_fill;

/**
 * ibcore_res_set_cm_id_fill - tell nldev how to describe RDMA CM IDs
 * @fill: the RDMA CM's function; or NULL to withdraw it, once no ID is left
 *
 * The RDMA CM is a higher layer, so this layer cannot call it directly.
 */
void ibcore_res_set_cm_id_fill(ibcore_cm_id_fill_t fill)
{
	WRITE_ONCE(cm_id_fill, fill);
}

/* A memory key gives access to memory, and the hardware's raw records contain keys. */
static bool may_see_keys(const struct nldev_request *req)
{
	return netlink_capable(req->skb, CAP_NET_ADMIN);
}

static bool wants_details(const struct nldev_request *req)
{
	const struct nlattr *attr = req->attrs[RDMA_NLDEV_ATTR_DRIVER_DETAILS];

	return attr && nla_get_u8(attr);
}

/* Writes the ID of an object's PD or context, if a program owns that parent. */
static int put_parent(struct sk_buff *msg, int type,
		      const struct rdma_restrack_entry *parent)
{
	return parent->user ? nla_put_u32(msg, type, parent->id) : 0;
}

static int put_pd(struct sk_buff *msg, const struct ib_pd *pd)
{
	return pd ? put_parent(msg, RDMA_NLDEV_ATTR_RES_PDN, &pd->res) : 0;
}

static int put_context(struct sk_buff *msg, const struct ib_uobject *uobject)
{
	const struct ib_ucontext *context = uobject ? uobject->context : NULL;

	if (!context)
		return 0;
	return put_parent(msg, RDMA_NLDEV_ATTR_RES_CTXN, &context->res);
}

static int fill_pd(struct nldev_request *req, struct rdma_restrack_entry *res)
{
	struct ib_pd *pd = container_of(res, struct ib_pd, res);
	struct sk_buff *msg = req->reply;
	int err;

	if (may_see_keys(req)) {
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_LOCAL_DMA_LKEY, pd->local_dma_lkey);
		if (err)
			return err;
		if (pd->flags & IB_PD_UNSAFE_GLOBAL_RKEY) {
			err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_UNSAFE_GLOBAL_RKEY,
					  pd->unsafe_global_rkey);
			if (err)
				return err;
		}
	}
	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_RES_USECNT, atomic_read(&pd->usecnt));
	if (err)
		return err;
	return put_context(msg, pd->uobject);
}

static int fill_cq(struct nldev_request *req, struct rdma_restrack_entry *res)
{
	struct ib_cq *cq = container_of(res, struct ib_cq, res);
	struct sk_buff *msg = req->reply;
	int err;

	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_CQE, cq->cqe);
	if (err)
		return err;
	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_RES_USECNT, atomic_read(&cq->usecnt));
	if (err)
		return err;
	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_DEV_DIM, !!cq->dim);
	if (err)
		return err;
	if (res->user)
		err = put_context(msg, (struct ib_uobject *)cq->uobject);
	else
		err = nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_POLL_CTX,
				 cq->poll_ctx);
	if (err)
		return err;
	if (cq->device->ops.fill_res_cq_entry)
		return cq->device->ops.fill_res_cq_entry(msg, cq);
	return 0;
}

/* A QP that has no port yet is listed only if no port was asked for. */
static int put_qp_port(struct nldev_request *req, const struct ib_qp *qp)
{
	u32 port = READ_ONCE(qp->port);

	if (req->port && req->port != port)
		return SKIP;
	if (!port)
		return 0;
	return nla_put_u32(req->reply, RDMA_NLDEV_ATTR_PORT_INDEX, port);
}

static int put_qp_state(struct sk_buff *msg, struct ib_qp *qp)
{
	bool connected = qp->qp_type == IB_QPT_RC || qp->qp_type == IB_QPT_UC;
	struct ib_qp_init_attr init_attr = {};
	struct ib_qp_attr attr = {};
	int err;

	/* A QP that the driver cannot describe is still listed, as being in the error state. */
	if (!qp->device->ops.query_qp ||
	    qp->device->ops.query_qp(qp, &attr, IB_QP_STATE | IB_QP_SQ_PSN |
				     IB_QP_RQ_PSN | IB_QP_DEST_QPN |
				     IB_QP_PATH_MIG_STATE, &init_attr)) {
		memset(&attr, 0, sizeof(attr));
		attr.qp_state = IB_QPS_ERR;
	}

	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_STATE, attr.qp_state);
	if (err)
		return err;
	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_SQ_PSN, attr.sq_psn);
	if (err)
		return err;
	if (connected) {
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_RQPN, attr.dest_qp_num);
		if (err)
			return err;
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_RQ_PSN, attr.rq_psn);
		if (err)
			return err;
	}
	if (connected || qp->qp_type == IB_QPT_XRC_INI || qp->qp_type == IB_QPT_XRC_TGT)
		return nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, attr.path_mig_state);
	return 0;
}

static int fill_qp(struct nldev_request *req, struct rdma_restrack_entry *res)
{
	struct ib_qp *qp = container_of(res, struct ib_qp, res);
	struct sk_buff *msg = req->reply;
	int err;

	err = put_qp_port(req, qp);
	if (err)
		return err;
	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_TYPE, min_t(u32, qp->qp_type, IB_QPT_DRIVER));
	if (err)
		return err;
	err = put_qp_state(msg, qp);
	if (err)
		return err;
	err = put_pd(msg, qp->pd);
	if (err)
		return err;
	if (qp->device->ops.fill_res_qp_entry)
		return qp->device->ops.fill_res_qp_entry(msg, qp);
	return 0;
}

static int fill_cm_id(struct nldev_request *req,
		      struct rdma_restrack_entry *res)
{
	ibcore_cm_id_fill_t fill = READ_ONCE(cm_id_fill);

	return fill ? fill(req->reply, res, req->port) : SKIP;
}

static int fill_mr(struct nldev_request *req, struct rdma_restrack_entry *res)
{
	struct ib_mr *mr = container_of(res, struct ib_mr, res);
	struct sk_buff *msg = req->reply;
	int err;

	if (may_see_keys(req)) {
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_RKEY, mr->rkey);
		if (err)
			return err;
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_LKEY, mr->lkey);
		if (err)
			return err;
	}
	err = nldev_put_u64(msg, RDMA_NLDEV_ATTR_RES_MRLEN, mr->length);
	if (err)
		return err;
	err = put_pd(msg, mr->pd);
	if (err)
		return err;
	if (req->dev->ops.fill_res_mr_entry)
		return req->dev->ops.fill_res_mr_entry(msg, mr);
	return 0;
}

/* A context has nothing to show but its ID and owner, which put_resource() writes. */
static int fill_context(struct nldev_request *req,
			struct rdma_restrack_entry *res)
{
	return 0;
}

/* Writes an entry for one QP or a run of them, or nothing if it does not fit. */
int nldev_put_qp_range(struct sk_buff *msg, u32 first, u32 last)
{
	struct nlattr *nest;
	int err;

	nest = nla_nest_start(msg, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
	if (!nest)
		return -EMSGSIZE;
	if (first == last) {
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_LQPN, first);
	} else {
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_MIN_RANGE, first);
		if (!err)
			err = nla_put_u32(msg, RDMA_NLDEV_ATTR_MAX_RANGE, last);
	}
	if (err)
		nla_nest_cancel(msg, nest);
	else
		nla_nest_end(msg, nest);
	return err;
}

/* An SRQ's description must fit one message, so it lists only this many runs of QPs. */
#define MAX_QP_RANGES	128

/* Lists the QPs that use an SRQ, as runs of consecutive QP numbers. */
static int put_srq_qps(struct sk_buff *msg, struct ib_srq *srq)
{
	bool used = atomic_read(&srq->usecnt);
	struct rdma_restrack_entry *res;
	unsigned int ranges = 0;
	u32 first = 0, last = 0;
	struct nlattr *nest;
	unsigned long id;
	int err = 0;

	nest = nla_nest_start(msg, RDMA_NLDEV_ATTR_RES_QP);
	if (!nest)
		return -EMSGSIZE;

	for (id = 0; used && !err && ranges < MAX_QP_RANGES; id++) {
		struct ib_qp *qp;

		res = ibcore_res_get_next(srq->device, RDMA_RESTRACK_QP, &id);
		if (!res)
			break;
		qp = container_of(res, struct ib_qp, res);
		if (qp->srq == srq) {
			if (!ranges || qp->qp_num != last + 1) {
				if (ranges)
					err = nldev_put_qp_range(msg, first, last);
				ranges++;
				first = qp->qp_num;
			}
			last = qp->qp_num;
		}
		rdma_restrack_put(res);
		cond_resched();
	}
	if (!err && ranges)
		err = nldev_put_qp_range(msg, first, last);
	nla_nest_end(msg, nest);
	return err;
}

static int fill_srq(struct nldev_request *req, struct rdma_restrack_entry *res)
{
	struct ib_srq *srq = container_of(res, struct ib_srq, res);
	struct sk_buff *msg = req->reply;
	int err;

	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_TYPE, srq->srq_type);
	if (err)
		return err;
	err = put_pd(msg, srq->pd);
	if (err)
		return err;
	err = put_srq_qps(msg, srq);
	if (err)
		return err;
	if (ib_srq_has_cq(srq->srq_type)) {
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_CQN, srq->ext.cq->res.id);
		if (err)
			return err;
	}
	if (srq->device->ops.fill_res_srq_entry)
		return srq->device->ops.fill_res_srq_entry(msg, srq);
	return 0;
}

/* The hardware's own record of an object. */
static int fill_raw(struct nldev_request *req, struct rdma_restrack_entry *res)
{
	const struct ib_device_ops *ops = &req->dev->ops;
	struct sk_buff *msg = req->reply;
	int err;

	if (!may_see_keys(req))
		return -EPERM;

	if (res->type == RDMA_RESTRACK_QP && ops->fill_res_qp_entry_raw) {
		struct ib_qp *qp = container_of(res, struct ib_qp, res);

		err = put_qp_port(req, qp);
		if (err)
			return err;
		return ops->fill_res_qp_entry_raw(msg, qp);
	}
	if (res->type == RDMA_RESTRACK_CQ && ops->fill_res_cq_entry_raw)
		return ops->fill_res_cq_entry_raw(msg,
				container_of(res, struct ib_cq, res));
	if (res->type == RDMA_RESTRACK_MR && ops->fill_res_mr_entry_raw)
		return ops->fill_res_mr_entry_raw(msg,
				container_of(res, struct ib_mr, res));
	if (res->type == RDMA_RESTRACK_SRQ && ops->fill_res_srq_entry_raw)
		return ops->fill_res_srq_entry_raw(msg,
				container_of(res, struct ib_srq, res));
	return -EOPNOTSUPP;
}

static int fill_mr_stats(struct nldev_request *req,
			 struct rdma_restrack_entry *res)
{
	struct ib_mr *mr = container_of(res, struct ib_mr, res);

	if (!req->dev->ops.fill_stat_mr_entry)
		return 0;
	return req->dev->ops.fill_stat_mr_entry(req->reply, mr);
}

#define RES_TYPE(type, text, number) {					\
	.name = text,							\
	.table_attr = RDMA_NLDEV_ATTR_RES_##type,			\
	.entry_attr = RDMA_NLDEV_ATTR_RES_##type##_ENTRY,		\
	.id_attr = RDMA_NLDEV_ATTR_RES_##number,			\
}

static const struct res_type_info {
	const char *name;
	int table_attr;
	int entry_attr;
	int id_attr;
} res_types[RDMA_RESTRACK_MAX] = {
	[RDMA_RESTRACK_PD] = RES_TYPE(PD, "pd", PDN),
	[RDMA_RESTRACK_CQ] = RES_TYPE(CQ, "cq", CQN),
	[RDMA_RESTRACK_QP] = RES_TYPE(QP, "qp", LQPN),
	[RDMA_RESTRACK_CM_ID] = RES_TYPE(CM_ID, "cm_id", CM_IDN),
	[RDMA_RESTRACK_MR] = RES_TYPE(MR, "mr", MRN),
	[RDMA_RESTRACK_CTX] = RES_TYPE(CTX, "ctx", CTXN),
	[RDMA_RESTRACK_SRQ] = RES_TYPE(SRQ, "srq", SRQN),
};

/* Which objects a command is about, and what it shows of them. */
static const struct res_command {
	enum rdma_restrack_type type;
	int (*fill)(struct nldev_request *req, struct rdma_restrack_entry *res);
} res_commands[RDMA_NLDEV_NUM_OPS] = {
	[RDMA_NLDEV_CMD_RES_PD_GET] = { RDMA_RESTRACK_PD, fill_pd },
	[RDMA_NLDEV_CMD_RES_CQ_GET] = { RDMA_RESTRACK_CQ, fill_cq },
	[RDMA_NLDEV_CMD_RES_QP_GET] = { RDMA_RESTRACK_QP, fill_qp },
	[RDMA_NLDEV_CMD_RES_CM_ID_GET] = { RDMA_RESTRACK_CM_ID, fill_cm_id },
	[RDMA_NLDEV_CMD_RES_MR_GET] = { RDMA_RESTRACK_MR, fill_mr },
	[RDMA_NLDEV_CMD_RES_CTX_GET] = { RDMA_RESTRACK_CTX, fill_context },
	[RDMA_NLDEV_CMD_RES_SRQ_GET] = { RDMA_RESTRACK_SRQ, fill_srq },
	[RDMA_NLDEV_CMD_RES_QP_GET_RAW] = { RDMA_RESTRACK_QP, fill_raw },
	[RDMA_NLDEV_CMD_RES_CQ_GET_RAW] = { RDMA_RESTRACK_CQ, fill_raw },
	[RDMA_NLDEV_CMD_RES_MR_GET_RAW] = { RDMA_RESTRACK_MR, fill_raw },
	[RDMA_NLDEV_CMD_RES_SRQ_GET_RAW] = { RDMA_RESTRACK_SRQ, fill_raw },
	[RDMA_NLDEV_CMD_STAT_GET] = { RDMA_RESTRACK_MR, fill_mr_stats },
};

int nldev_put_owner(struct sk_buff *msg, const struct rdma_restrack_entry *res)
{
	pid_t pid;

	if (!res->user)
		return nla_put_string(msg, RDMA_NLDEV_ATTR_RES_KERN_NAME,
				      res->kern_name ?: KBUILD_MODNAME);
	/* The PID is 0 if the object has outlived the process that made it. */
	pid = task_tgid_vnr(res->task);
	return pid ? nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_PID, pid) : 0;
}

static int put_resource(struct nldev_request *req,
			struct rdma_restrack_entry *res)
{
	u32 number = res->id;
	int err;

	if (!ibcore_res_visible(res, wants_details(req)))
		return SKIP;
	if (res->type == RDMA_RESTRACK_QP)
		number = container_of(res, struct ib_qp, res)->qp_num;

	err = nla_put_u32(req->reply, res_types[res->type].id_attr, number);
	if (err)
		return err;
	err = nldev_put_owner(req->reply, res);
	if (err)
		return err;
	return res_commands[req->cmd].fill(req, res);
}

int nldev_get_resource(struct nldev_request *req)
{
	enum rdma_restrack_type type = res_commands[req->cmd].type;
	const struct nlattr *number = req->attrs[res_types[type].id_attr];
	struct rdma_restrack_entry *res;
	int err;
	u32 id;

	if (!number)
		return nldev_error(req, -EINVAL, "No object was given");
	id = nla_get_u32(number);
	if (type == RDMA_RESTRACK_QP)
		id = ibcore_res_qp_id(id, req->port);

	res = rdma_restrack_get_byid(req->dev, type, id);
	if (IS_ERR(res))
		return PTR_ERR(res);
	err = nldev_put_device(req->reply, req->dev);
	if (!err)
		err = put_resource(req, res);
	rdma_restrack_put(res);
	return err == SKIP ? -ENOENT : err;
}

static int put_list_entry(struct nldev_request *req,
			  struct rdma_restrack_entry *res)
{
	struct nlattr *nest;
	int err;

	nest = nla_nest_start_noflag(req->reply, res_types[res->type].entry_attr);
	if (!nest)
		return -EMSGSIZE;
	err = put_resource(req, res);
	if (err)
		nla_nest_cancel(req->reply, nest);
	else
		nla_nest_end(req->reply, nest);
	return err;
}

/* Lists objects until the message is full. The cursor is the ID of the next object. */
int nldev_list_resources(struct nldev_request *req)
{
	enum rdma_restrack_type type = res_commands[req->cmd].type;
	struct sk_buff *msg = req->reply;
	struct rdma_restrack_entry *res;
	struct nlattr *table;
	bool any = false;
	int err;

	err = nldev_put_device(msg, req->dev);
	if (err)
		return err;
	table = nla_nest_start_noflag(msg, res_types[type].table_attr);
	if (!table)
		return -EMSGSIZE;

	for (;; ++*req->cursor) {
		res = ibcore_res_get_next(req->dev, type, req->cursor);
		if (!res) {
			err = -ENODATA;
			break;
		}
		err = put_list_entry(req, res);
		rdma_restrack_put(res);
		if (err && err != SKIP)
			break;
		any |= !err;
		cond_resched();
	}
	nla_nest_end(msg, table);
	/* Send any objects that were written. The next call then meets the same error again. */
	return any ? 0 : err;
}

/* Writes how many objects of a type there are, and how many there can be unless @max is 0. */
int nldev_put_summary_entry(struct nldev_request *req, enum rdma_restrack_type type,
			    const char *name, u32 max)
{
	u64 count = rdma_restrack_count(req->dev, type, wants_details(req));
	struct sk_buff *msg = req->reply;
	struct nlattr *entry;

	entry = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);
	if (!entry || nla_put_string(msg, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, name) ||
	    nldev_put_u64(msg, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, count))
		return -EMSGSIZE;
	if (SUMMARY_HAS_MAX && max &&
	    nldev_put_u64(msg, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_MAX, max))
		return -EMSGSIZE;
	nla_nest_end(msg, entry);
	return 0;
}

int nldev_get_summary(struct nldev_request *req)
{
	const struct ib_device_attr *limits = &req->dev->attrs;
	const u32 max[RDMA_RESTRACK_MAX] = {
		[RDMA_RESTRACK_PD] = limits->max_pd,
		[RDMA_RESTRACK_CQ] = limits->max_cq,
		[RDMA_RESTRACK_QP] = limits->max_qp,
		[RDMA_RESTRACK_MR] = limits->max_mr,
		[RDMA_RESTRACK_SRQ] = limits->max_srq,
	};
	struct sk_buff *msg = req->reply;
	struct nlattr *table;
	unsigned int type;
	int err;

	if (nldev_put_device(msg, req->dev))
		return -EMSGSIZE;
	table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_RES_SUMMARY);
	if (!table)
		return -EMSGSIZE;

	for (type = 0; type < RDMA_RESTRACK_MAX; type++) {
		if (!res_types[type].name)
			continue;
		err = nldev_put_summary_entry(req, type, res_types[type].name, max[type]);
		if (err)
			return err;
	}
	err = nldev_put_comp_cntr_summary(req);
	if (err)
		return err;
	nla_nest_end(msg, table);
	return 0;
}
