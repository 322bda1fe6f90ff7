// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creating and destroying queue pairs (QPs). The two special QPs of a port, QP0 (SMI) and
 * QP1 (GSI), are kept in the port, and all others in the device's table.
 */
#include "verbs/internal.h"

#define FIRST_QPN	2

static bool is_special(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

/* Returns the service of the QP that @init describes, or an error. */
static int find_service(struct ib_device *ibdev, const struct ib_qp_init_attr *init,
			struct ib_udata *udata)
{
	if (init->create_flags || init->rwq_ind_tbl)
		return -EOPNOTSUPP;

	switch (init->qp_type) {
	case IB_QPT_RC:
		return IB_OPCODE_RC;
	case IB_QPT_UC:
		return IB_OPCODE_UC;
	case IB_QPT_UD:
		return IB_OPCODE_UD;
	case IB_QPT_XRC_INI:
	case IB_QPT_XRC_TGT:
		return SOFTHCA_OPCODE_XRC;
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		if (udata || !rdma_is_port_valid(ibdev, init->port_num) ||
		    (init->qp_type == IB_QPT_SMI && !rdma_cap_ib_smi(ibdev, init->port_num)))
			return -EINVAL;
		return IB_OPCODE_UD;
	default:
		return -EOPNOTSUPP;
	}
}

static int create_sq(struct softhca_qp *qp, const struct ib_qp_init_attr *init,
		     struct ib_udata *udata)
{
	const struct ib_qp_cap *cap = &init->cap;
	size_t room;

	if (qp->type == IB_QPT_XRC_TGT)
		return 0;
	if (!init->send_cq || cap->max_send_wr > SOFTHCA_MAX_WR ||
	    cap->max_send_sge > SOFTHCA_MAX_SGE || cap->max_inline_data > SOFTHCA_MAX_INLINE)
		return -EINVAL;
	room = max_t(size_t, max(cap->max_send_sge, 1U) * sizeof(struct rxe_sge),
		     cap->max_inline_data);
	return softhca_queue_init(&qp->sq, cap->max_send_wr,
				  sizeof(struct rxe_send_wqe) + room, udata);
}

static int create_rq(struct softhca_qp *qp, const struct ib_qp_init_attr *init,
		     struct ib_udata *udata)
{
	u32 max_sge;
	int err;

	if (qp->type == IB_QPT_XRC_INI)
		return 0;

	if (qp->type == IB_QPT_XRC_TGT) {
		max_sge = SOFTHCA_MAX_SGE;
	} else if (!init->recv_cq || (init->srq && init->srq->srq_type != IB_SRQT_BASIC)) {
		return -EINVAL;
	} else if (init->srq) {
		max_sge = to_softhca_srq(init->srq)->rq.max_sge;
	} else {
		err = softhca_rq_init(&qp->rq, init->cap.max_recv_wr, init->cap.max_recv_sge,
				      udata);
		if (err)
			return err;
		max_sge = qp->rq.max_sge;
	}
	qp->recv = kmalloc(struct_size(qp->recv, sge, max_sge), GFP_KERNEL_ACCOUNT);
	return qp->recv ? 0 : -ENOMEM;
}

static int copy_rings_to_udata(struct softhca_qp *qp, struct ib_udata *udata)
{
	struct rxe_create_qp_resp resp = {
		.rq_mi = softhca_queue_mminfo(&qp->rq.queue),
		.sq_mi = softhca_queue_mminfo(&qp->sq),
	};

	return qp->sq.buf ? softhca_copy_to_udata(udata, &resp, sizeof(resp)) : 0;
}

/*
 * Gives the QP its number, and lets packets find it. Its creation is not finished, but it
 * is in the RESET state and so drops them.
 */
static int insert_qp(struct softhca_qp *qp)
{
	struct softhca_port *port = qp->path.port;
	struct softhca_device *dev = port->dev;
	int err;

	if (is_special(qp->type)) {
		qp->qpn = qp->type == IB_QPT_GSI ? 1 : 0;
		if (unrcu_pointer(cmpxchg(&port->special_qp[qp->qpn], NULL, RCU_INITIALIZER(qp))))
			return -EBUSY;
		return 0;
	}
	/* Numbers are reused as late as possible, so that a stale packet finds no new QP. */
	err = xa_alloc_cyclic(&dev->qps, &qp->qpn, qp,
			      XA_LIMIT(FIRST_QPN, FIRST_QPN + SOFTHCA_MAX_OBJECTS - 1),
			      &dev->next_qp, GFP_KERNEL);
	return err < 0 ? -ENOMEM : 0;
}

static void remove_qp(struct softhca_qp *qp)
{
	struct softhca_port *port = READ_ONCE(qp->path.port);

	if (is_special(qp->type))
		RCU_INIT_POINTER(port->special_qp[qp->qpn], NULL);
	else
		softhca_table_remove(&port->dev->qps, qp->qpn);
}

static void free_qp(struct softhca_qp *qp)
{
	softhca_queue_destroy(&qp->sq);
	softhca_queue_destroy(&qp->rq.queue);
	kfree(qp->recv);
	kfree_rcu(qp, rcu);
}

struct ib_qp_cap softhca_qp_cap(const struct softhca_qp *qp)
{
	struct ib_qp_cap cap = {
		.max_send_wr = qp->sq.mask,
		.max_recv_wr = qp->rq.queue.mask,
		.max_recv_sge = qp->rq.max_sge,
	};

	if (qp->sq.buf) {
		cap.max_send_sge = softhca_sq_max_sge(&qp->sq);
		cap.max_inline_data = softhca_sq_max_inline(&qp->sq);
	}
	return cap;
}

static int softhca_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			     struct ib_udata *udata)
{
	int service = find_service(ibqp->device, init, udata);
	u32 max_rdma_ctxs = init->cap.max_rdma_ctxs;
	struct softhca_qp *qp;
	int err;

	if (service < 0)
		return service;
	qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	if (!qp)
		return -ENOMEM;

	spin_lock_init(&qp->lock);
	spin_lock_init(&qp->post_lock);
	softhca_qp_init_async(qp);
	qp->ibqp = ibqp;
	qp->type = init->qp_type;
	qp->service = service;
	softhca_sched_add_qp(qp, udata);
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	/* An ordinary QP starts on port 1, until modify_qp gives it its port. */
	qp->path.port = softhca_port(ibqp->device, is_special(qp->type) ? init->port_num : 1);

	err = create_sq(qp, init, udata);
	if (err)
		goto err_free_qp;
	err = create_rq(qp, init, udata);
	if (err)
		goto err_free_qp;
	err = copy_rings_to_udata(qp, udata);
	if (err)
		goto err_free_qp;
	err = insert_qp(qp);
	if (err)
		goto err_free_qp;

	container_of(ibqp, struct softhca_ibqp, ibqp)->qp = qp;
	ibqp->qp_num = qp->qpn;
	init->cap = softhca_qp_cap(qp);
	init->cap.max_rdma_ctxs = max_rdma_ctxs;
	return 0;

err_free_qp:
	free_qp(qp);
	return err;
}

/*
 * RCU readers can still find the QP while it is being destroyed. But in the RESET state
 * they leave its rings and its PD, CQs and SRQ alone, and only the consumer could take it
 * out of that state.
 */
static int softhca_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct softhca_qp *qp = to_softhca_qp(ibqp);

	softhca_mcast_detach_all(qp);
	remove_qp(qp);
	softhca_qp_lock(qp);
	softhca_qp_reset(qp);
	softhca_qp_unlock(qp);
	softhca_qp_stop_async(qp);
	free_qp(qp);
	return 0;
}

const struct ib_device_ops softhca_qp_ops = {
	.create_qp = softhca_create_qp,
	.destroy_qp = softhca_destroy_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, softhca_ibqp, ibqp),
};
