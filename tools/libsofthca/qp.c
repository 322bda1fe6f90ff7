// SPDX-License-Identifier: GPL-2.0-only
/* Creating, opening, changing and destroying queue pairs. */

#include "provider.h"

#define KNOWN_INIT_ATTRS (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | \
			  IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

static struct softhca_qp *alloc_qp(void)
{
	struct softhca_qp *qp = calloc(1, sizeof(*qp));

	if (qp) {
		ring_init(&qp->sq);
		ring_init(&qp->rq);
	}
	return qp;
}

static int destroy_qp(struct ibv_qp *qp)
{
	int err = ibv_cmd_destroy_qp(qp);

	if (err)
		return err;
	ring_free(&to_qp(qp)->sq);
	ring_free(&to_qp(qp)->rq);
	free(qp);
	return 0;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	bool has_wr_ops = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct {
		uint64_t core[RESPONSE_WORDS(ex_create_qp)];
		struct rxe_create_qp_resp driver;
	} resp = {};
	/* An XRC receive QP has no rings to map, so it needs no response from the driver. */
	size_t resp_size = attr->qp_type == IBV_QPT_XRC_RECV ? sizeof(resp.core) : sizeof(resp);
	struct softhca_qp *qp;
	int err;

	if ((attr->comp_mask & ~KNOWN_INIT_ATTRS) ||
	    (has_wr_ops && (attr->send_ops_flags & ~softhca_supported_send_ops(attr->qp_type))))
		return create_failed(EOPNOTSUPP, NULL);
	qp = alloc_qp();
	if (!qp)
		return NULL;
	err = ibv_cmd_create_qp_ex2(context, &qp->verbs, attr, NULL, 0, &resp, resp_size, NULL);
	if (err)
		return create_failed(err, qp);

	qp->cap = attr->cap;
	sq_set_tail(context, qp->verbs.qp.qp_num, 0);
	err = ring_map(&qp->sq, context, &resp.driver.sq_mi);
	if (!err)
		err = ring_map(&qp->rq, context, &resp.driver.rq_mi);
	if (err) {
		destroy_qp(&qp->verbs.qp);
		return create_failed(err, NULL);
	}
	if (has_wr_ops && qp->sq.buf) {
		softhca_set_wr_ops(&qp->verbs.ex);
		qp->verbs.features |= VERBS_QP_EX;
	}
	return &qp->verbs.qp;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex ex = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = create_qp_ex(pd->context, &ex);

	if (qp)
		attr->cap = ex.cap;
	return qp;
}

static struct ibv_qp *open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	uint64_t cmd[COMMAND_WORDS(open_qp)] = {};
	uint64_t resp[RESPONSE_WORDS(create_qp)];
	struct softhca_qp *qp = alloc_qp();
	int err;

	if (!qp)
		return NULL;
	err = ibv_cmd_open_qp(context, &qp->verbs, sizeof(qp->verbs), attr, cmd, sizeof(cmd),
			      resp, sizeof(resp));
	if (err)
		return create_failed(err, qp);
	return &qp->verbs.qp;
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	uint64_t cmd[COMMAND_WORDS(modify_qp)] = {};
	int err = ibv_cmd_modify_qp(qp, attr, mask, cmd, sizeof(cmd));

	if (err || !(mask & IBV_QP_STATE) || attr->qp_state != IBV_QPS_RESET || !to_qp(qp)->sq.buf)
		return err;
	/* As on cards, a reset removes the QP's completions that have not been polled. */
	softhca_cq_clean(qp->send_cq, qp->qp_num);
	if (qp->qp_type != IBV_QPT_XRC_SEND)
		softhca_cq_clean(qp->recv_cq, qp->qp_num);
	sq_set_tail(qp->context, qp->qp_num, to_qp(qp)->sq.buf->producer_index);
	return 0;
}

static int query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init)
{
	uint64_t cmd[COMMAND_WORDS(query_qp)] = {};

	return ibv_cmd_query_qp(qp, attr, mask, init, cmd, sizeof(cmd));
}

const struct verbs_context_ops softhca_qp_ops = {
	.create_qp = create_qp,
	.create_qp_ex = create_qp_ex,
	.open_qp = open_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.attach_mcast = ibv_cmd_attach_mcast,
	.detach_mcast = ibv_cmd_detach_mcast,
};
