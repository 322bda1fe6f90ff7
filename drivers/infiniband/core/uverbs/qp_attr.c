// SPDX-License-Identifier: GPL-2.0-only
/*
 * The commands that modify and query a queue pair (QP). They convert the attributes
 * between the ABI's structs and the kernel's. verbs/qp_modify.c does the modification.
 */

#include <rdma/ib_marshall.h>

#include "uverbs/qp.h"

/* Only privileged software may use a Q_Key with this bit. */
#define IB_QKEY_CONTROLLED BIT(31)

static int dest_from_user(struct ib_device *ibdev, struct rdma_ah_attr *attr,
			  const struct ib_uverbs_qp_dest *dest)
{
	struct ib_uverbs_ah_attr user = {
		.grh.flow_label = dest->flow_label,
		.grh.sgid_index = dest->sgid_index,
		.grh.hop_limit = dest->hop_limit,
		.grh.traffic_class = dest->traffic_class,
		.dlid = dest->dlid,
		.sl = dest->sl,
		.src_path_bits = dest->src_path_bits,
		.static_rate = dest->static_rate,
		.is_global = dest->is_global,
		.port_num = dest->port_num,
	};

	memcpy(user.grh.dgid, dest->dgid, sizeof(dest->dgid));
	return uverbs_ah_attr_from_user(ibdev, attr, &user);
}

static void dest_to_user(struct ib_device *ibdev, struct ib_uverbs_qp_dest *dest,
			 struct rdma_ah_attr *attr)
{
	struct ib_uverbs_ah_attr user;

	ib_copy_ah_attr_to_user(ibdev, &user, attr);
	memcpy(dest->dgid, user.grh.dgid, sizeof(dest->dgid));
	dest->flow_label = user.grh.flow_label;
	dest->sgid_index = user.grh.sgid_index;
	dest->hop_limit = user.grh.hop_limit;
	dest->traffic_class = user.grh.traffic_class;
	dest->dlid = user.dlid;
	dest->sl = user.sl;
	dest->src_path_bits = user.src_path_bits;
	dest->static_rate = user.static_rate;
	dest->is_global = user.is_global;
	dest->port_num = user.port_num;
}

/* libibverbs leaves the fields outside the mask uninitialised; no driver gets to see those. */
static void attr_from_user(struct ib_qp_attr *attr, const struct ib_uverbs_modify_qp *req, u32 mask)
{
	attr->qp_state = mask & IB_QP_STATE ? req->qp_state : 0;
	attr->cur_qp_state = mask & IB_QP_CUR_STATE ? req->cur_qp_state : 0;
	attr->en_sqd_async_notify = mask & IB_QP_EN_SQD_ASYNC_NOTIFY ? req->en_sqd_async_notify : 0;
	attr->qp_access_flags = mask & IB_QP_ACCESS_FLAGS ? req->qp_access_flags : 0;
	attr->pkey_index = mask & IB_QP_PKEY_INDEX ? req->pkey_index : 0;
	attr->port_num = mask & IB_QP_PORT ? req->port_num : 0;
	attr->qkey = mask & IB_QP_QKEY ? req->qkey : 0;
	attr->path_mtu = mask & IB_QP_PATH_MTU ? req->path_mtu : 0;
	attr->timeout = mask & IB_QP_TIMEOUT ? req->timeout : 0;
	attr->retry_cnt = mask & IB_QP_RETRY_CNT ? req->retry_cnt : 0;
	attr->rnr_retry = mask & IB_QP_RNR_RETRY ? req->rnr_retry : 0;
	attr->rq_psn = mask & IB_QP_RQ_PSN ? req->rq_psn : 0;
	attr->sq_psn = mask & IB_QP_SQ_PSN ? req->sq_psn : 0;
	attr->max_rd_atomic = mask & IB_QP_MAX_QP_RD_ATOMIC ? req->max_rd_atomic : 0;
	attr->max_dest_rd_atomic = mask & IB_QP_MAX_DEST_RD_ATOMIC ? req->max_dest_rd_atomic : 0;
	attr->min_rnr_timer = mask & IB_QP_MIN_RNR_TIMER ? req->min_rnr_timer : 0;
	attr->path_mig_state = mask & IB_QP_PATH_MIG_STATE ? req->path_mig_state : 0;
	attr->dest_qp_num = mask & IB_QP_DEST_QPN ? req->dest_qp_num : 0;
	if (mask & IB_QP_ALT_PATH) {
		attr->alt_pkey_index = req->alt_pkey_index;
		attr->alt_port_num = req->alt_port_num;
		attr->alt_timeout = req->alt_timeout;
	}
}

static int qp_modify(struct uverbs_attr_bundle *attrs, const struct ib_uverbs_modify_qp *req,
		     u32 rate_limit)
{
	struct ib_uobject *uobj = uverbs_get_uobj(attrs, UVERBS_OBJECT_QP, req->qp_handle);
	struct ib_qp_attr attr = { .rate_limit = rate_limit };
	u32 mask = req->attr_mask;
	struct ib_qp *qp;
	int err;

	if (IS_ERR(uobj))
		return PTR_ERR(uobj);
	qp = uobj->object;

	attr_from_user(&attr, req, mask);
	if (mask & IB_QP_AV) {
		err = dest_from_user(qp->device, &attr.ah_attr, &req->dest);
		if (err)
			return err;
	}
	/*
	 * A new path also moves the QP to the path's port. The exception is the first
	 * path, given on the way to RTR, which must be on the QP's present port.
	 */
	if ((mask & IB_QP_AV) && !(mask & IB_QP_PORT) && attr.qp_state != IB_QPS_RTR) {
		mask |= IB_QP_PORT;
		attr.port_num = attr.ah_attr.port_num;
	}
	if (mask & IB_QP_ALT_PATH) {
		err = dest_from_user(qp->device, &attr.alt_ah_attr, &req->alt_dest);
		if (err)
			return err;
	}
	if ((attr.qkey & IB_QKEY_CONTROLLED) && !ibcore_privileged_qkey_enabled() &&
	    !rdma_dev_has_raw_cap(qp->device)) {
		ibdev_info_ratelimited(qp->device,
				       "QP %u: modify_qp refused: Q_Key %#x needs CAP_NET_RAW\n",
				       qp->qp_num, attr.qkey);
		return -EPERM;
	}

	guard(mutex)(&to_uqp(uobj)->lock);
	return ib_modify_qp_with_udata(qp, &attr, mask, &attrs->driver_udata);
}

static int write_modify_qp(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	const struct ib_uverbs_modify_qp *req = request;

	if (req->attr_mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	return qp_modify(attrs, req, 0);
}

static int write_modify_qp_ex(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_ex_modify_qp_resp *resp = response;
	const struct ib_uverbs_ex_modify_qp *req = request;
	u32 mask = req->base.attr_mask;

	if (mask & ~(IB_QP_ATTR_STANDARD_BITS | IB_QP_RATE_LIMIT))
		return -EOPNOTSUPP;
	resp->response_length = uverbs_response_length(attrs, sizeof(*resp));
	return qp_modify(attrs, &req->base, mask & IB_QP_RATE_LIMIT ? req->rate_limit : 0);
}

static int write_query_qp(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_query_qp_resp *resp = response;
	const struct ib_uverbs_query_qp *req = request;
	struct ib_uobject *uobj = uverbs_get_uobj(attrs, UVERBS_OBJECT_QP, req->qp_handle);
	struct ib_qp_init_attr init = {};
	struct ib_qp_attr attr = {};
	int err;

	if (IS_ERR(uobj))
		return PTR_ERR(uobj);
	scoped_guard(mutex, &to_uqp(uobj)->lock)
		err = ib_query_qp(uobj->object, &attr, req->attr_mask, &init);
	if (err)
		return err;

	*resp = (struct ib_uverbs_query_qp_resp){
		.max_send_wr = init.cap.max_send_wr,
		.max_recv_wr = init.cap.max_recv_wr,
		.max_send_sge = init.cap.max_send_sge,
		.max_recv_sge = init.cap.max_recv_sge,
		.max_inline_data = init.cap.max_inline_data,
		.sq_sig_all = init.sq_sig_type == IB_SIGNAL_ALL_WR,
		.qkey = attr.qkey,
		.rq_psn = attr.rq_psn,
		.sq_psn = attr.sq_psn,
		.dest_qp_num = attr.dest_qp_num,
		.qp_access_flags = attr.qp_access_flags,
		.pkey_index = attr.pkey_index,
		.alt_pkey_index = attr.alt_pkey_index,
		.qp_state = attr.qp_state,
		.cur_qp_state = attr.cur_qp_state,
		.path_mtu = attr.path_mtu,
		.path_mig_state = attr.path_mig_state,
		.sq_draining = attr.sq_draining,
		.max_rd_atomic = attr.max_rd_atomic,
		.max_dest_rd_atomic = attr.max_dest_rd_atomic,
		.min_rnr_timer = attr.min_rnr_timer,
		.port_num = attr.port_num,
		.timeout = attr.timeout,
		.retry_cnt = attr.retry_cnt,
		.rnr_retry = attr.rnr_retry,
		.alt_port_num = attr.alt_port_num,
		.alt_timeout = attr.alt_timeout,
	};
	dest_to_user(attrs->context->device, &resp->dest, &attr.ah_attr);
	dest_to_user(attrs->context->device, &resp->alt_dest, &attr.alt_ah_attr);
	return 0;
}

static const struct uverbs_command qp_attr_commands[] = {
	{ UVERBS_CMD(MODIFY_QP, write_modify_qp), UVERBS_REQ(ib_uverbs_modify_qp) },
	{ UVERBS_EX_CMD(MODIFY_QP, write_modify_qp_ex), UVERBS_EX_REQ(ib_uverbs_ex_modify_qp, base),
	  .resp_size = sizeof(struct ib_uverbs_ex_modify_qp_resp) },
	{ UVERBS_CMD(QUERY_QP, write_query_qp), UVERBS_REQ(ib_uverbs_query_qp),
	  UVERBS_RESP(ib_uverbs_query_qp_resp) },
	{}
};

const struct uverbs_definitions uverbs_qp_attr_defs = { .commands = qp_attr_commands };
