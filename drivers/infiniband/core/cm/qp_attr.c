// SPDX-License-Identifier: GPL-2.0-only
/*
 * The link between an ID and its user's QP. The CM never touches the QP. It gives the user the
 * attributes for each of the QP's transitions, and the user passes on the QP's events.
 */
#include "cm/internal.h"

static void cm_qp_attr_init(const struct cm_id *id, struct ib_qp_attr *attr, int *mask)
{
	*mask = IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_PKEY_INDEX | IB_QP_PORT;
	attr->port_num = id->av.port->num;
	attr->pkey_index = id->av.pkey_index;
	attr->qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	if (!id->qp.responder_resources)
		return;
	attr->qp_access_flags |= IB_ACCESS_REMOTE_READ;
	if (id->dev->ib->attrs.atomic_cap != IB_ATOMIC_NONE)
		attr->qp_access_flags |= IB_ACCESS_REMOTE_ATOMIC;
	if (id->dev->ib->attrs.device_cap_flags & IB_DEVICE_FLUSH_GLOBAL)
		attr->qp_access_flags |= IB_ACCESS_FLUSH_GLOBAL;
	if (id->dev->ib->attrs.device_cap_flags & IB_DEVICE_FLUSH_PERSISTENT)
		attr->qp_access_flags |= IB_ACCESS_FLUSH_PERSISTENT;
}

static void cm_qp_attr_alt_path(const struct cm_av *av, struct ib_qp_attr *attr, int *mask)
{
	*mask |= IB_QP_ALT_PATH;
	attr->alt_ah_attr = av->attr;
	attr->alt_port_num = av->port->num;
	attr->alt_pkey_index = av->pkey_index;
	attr->alt_timeout = av->ack_timeout;
}

static void cm_qp_attr_rtr(const struct cm_id *id, struct ib_qp_attr *attr, int *mask)
{
	*mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;
	attr->ah_attr = id->av.attr;
	attr->path_mtu = id->qp.mtu;
	attr->dest_qp_num = id->qp.remote_qpn;
	attr->rq_psn = id->qp.rq_psn;
	if (id->qp.type == IB_QPT_RC || id->qp.type == IB_QPT_XRC_TGT) {
		*mask |= IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
		attr->max_dest_rd_atomic = id->qp.responder_resources;
		attr->min_rnr_timer = IB_RNR_TIMER_655_36;
	}
	if (id->alt_av.port)
		cm_qp_attr_alt_path(&id->alt_av, attr, mask);
}

static void cm_qp_attr_rts(const struct cm_id *id, struct ib_qp_attr *attr, int *mask)
{
	*mask = IB_QP_STATE | IB_QP_SQ_PSN;
	attr->sq_psn = id->qp.sq_psn;
	if (id->qp.type != IB_QPT_UC) {
		*mask |= IB_QP_TIMEOUT;
		attr->timeout = id->av.ack_timeout;
	}
	if (id->qp.type == IB_QPT_RC || id->qp.type == IB_QPT_XRC_INI) {
		*mask |= IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
		attr->retry_cnt = id->qp.retry_count;
		attr->rnr_retry = id->qp.rnr_retry_count;
		attr->max_rd_atomic = id->qp.initiator_depth;
	}
	if (id->alt_av.port) {
		*mask |= IB_QP_PATH_MIG_STATE;
		attr->path_mig_state = IB_MIG_REARM;
	}
}

/* After a LAP the QP is in RTS already, and only its alternate path changes. */
static int cm_qp_attr_rearm(const struct cm_id *id, struct ib_qp_attr *attr, int *mask)
{
	const struct cm_av *av = cm_state_in(id, CM_LAP_PENDING) ? &id->proposed_av : &id->alt_av;

	if (!av->port)
		return -EINVAL;
	*mask = IB_QP_PATH_MIG_STATE;
	attr->path_mig_state = IB_MIG_REARM;
	cm_qp_attr_alt_path(av, attr, mask);
	return 0;
}

/* The address vectors in @qp_attr borrow the ID's references to their GIDs. */
int ib_cm_init_qp_attr(struct ib_cm_id *cm_id, struct ib_qp_attr *qp_attr, int *qp_attr_mask)
{
	struct cm_id *id = to_cm_id(cm_id);
	enum ib_qp_state next = qp_attr->qp_state;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&id->lock, flags);
	if (next == IB_QPS_INIT && cm_state_in(id, CM_REP_WAIT | CM_KNOWS_PEER_QP))
		cm_qp_attr_init(id, qp_attr, qp_attr_mask);
	else if (!cm_state_in(id, CM_KNOWS_PEER_QP))
		err = -EINVAL;
	else if (next == IB_QPS_RTR)
		cm_qp_attr_rtr(id, qp_attr, qp_attr_mask);
	else if (next == IB_QPS_RTS && cm_id->lap_state == IB_CM_LAP_UNINIT)	/* no LAP yet */
		cm_qp_attr_rts(id, qp_attr, qp_attr_mask);
	else if (next == IB_QPS_RTS)
		err = cm_qp_attr_rearm(id, qp_attr, qp_attr_mask);
	else
		err = -EINVAL;
	spin_unlock_irqrestore(&id->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_cm_init_qp_attr);

/* The QP has received data, which shows that the peer is connected although its RTU is missing. */
static int cm_notify_comm_est(struct cm_id *id)
{
	if (!cm_transition(id, CM_COMM_EST))
		return cm_state_in(id, CM_CONNECTED) ? -EISCONN : -EINVAL;
	id->comm_est_pending = true;
	cm_id_queue_work(id);
	return 0;
}

/* The CM's own messages follow the QP to its new path. */
static int cm_notify_path_mig(struct cm_id *id)
{
	if (!cm_state_in(id, CM_CONNECTED) || !id->alt_av.port)
		return -EINVAL;
	cm_av_move(&id->av, &id->alt_av);
	return 0;
}

int ib_cm_notify(struct ib_cm_id *cm_id, enum ib_event_type event)
{
	struct cm_id *id = to_cm_id(cm_id);
	unsigned long flags;
	int err = -EINVAL;

	spin_lock_irqsave(&id->lock, flags);
	if (event == IB_EVENT_COMM_EST)
		err = cm_notify_comm_est(id);
	else if (event == IB_EVENT_PATH_MIG)
		err = cm_notify_path_mig(id);
	spin_unlock_irqrestore(&id->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_cm_notify);
