// SPDX-License-Identifier: GPL-2.0-only
/*
 * The calls of an iWARP CM ID's user: listen, connect, accept, reject and disconnect. Each
 * checks the ID's state against the table in state.c, and then calls the driver.
 */
#include <linux/cred.h>

#include "iwcm/internal.h"
#include "device/device.h"

/* The backlog is bounded because some drivers allocate memory for each of its entries. */
#define IWCM_MAX_BACKLOG 1024

static void iwcm_put_qp(struct ib_qp *qp)
{
	if (qp)
		qp->device->ops.iw_rem_ref(qp);
}

void ibcore_iwcm_require_own_qp(struct iw_cm_id *cm_id)
{
	to_iwcm_id(cm_id)->require_own_qp = true;
}

/*
 * A program names its QP by number, and can guess another user's. Connecting that QP would give
 * the program's peer access to the other user's memory regions.
 */
static bool iwcm_qp_is_allowed(const struct iwcm_id *id, const struct rdma_restrack_entry *qp)
{
	return !id->require_own_qp ||
	       (qp->task && uid_eq(task_cred_xxx(qp->task, euid), current_euid()));
}

/*
 * Returns QP @qpn with a reference, or NULL. The driver's iw_get_qp() takes no reference, and a
 * program may be destroying the QP. So we hold the QP's restrack entry, for which destruction
 * waits, until we have the driver's reference.
 */
static struct ib_qp *iwcm_get_qp(struct iwcm_id *id, u32 qpn)
{
	struct ib_device *device = id->pub.device;
	struct rdma_restrack_entry *res;
	struct ib_qp *qp;
	u32 port;

	/*
	 * Restrack's number for QP 0 or 1 includes a port, as each InfiniBand port has its own.
	 * On iWARP they are ordinary QPs whose port we don't know, so try each.
	 */
	for (port = 0; port <= rdma_end_port(device); port++) {
		res = rdma_restrack_get_byid(device, RDMA_RESTRACK_QP, ibcore_res_qp_id(qpn, port));
		if (IS_ERR(res))
			continue;
		qp = iwcm_qp_is_allowed(id, res) ? device->ops.iw_get_qp(device, qpn) : NULL;
		if (qp)
			device->ops.iw_add_ref(qp);
		rdma_restrack_put(res);
		return qp;
	}
	return NULL;
}

/* An iWARP driver closes the TCP connection when its QP goes to SQD, and resets it for ERR. */
static int iwcm_run_action(struct iwcm_id *id, enum iwcm_action action, struct ib_qp *qp)
{
	const struct ib_device_ops *ops = &id->pub.device->ops;
	struct ib_qp_attr attr = {};
	int err;

	switch (action) {
	case IWCM_STOP_LISTENING:
		err = ops->iw_destroy_listen(&id->pub);
		iwpm_unmap(&id->mapping);
		return err;
	case IWCM_SEND_REJECT:
		return ops->iw_reject(&id->pub, NULL, 0);
	case IWCM_CLOSE_TCP:
		attr.qp_state = IB_QPS_SQD;
		break;
	default:
		attr.qp_state = IB_QPS_ERR;
		break;
	}
	return ib_modify_qp(qp, &attr, IB_QP_STATE);
}

/* Applies the row for @event, and carries out its action. */
int iwcm_run_event(struct iwcm_id *id, enum iwcm_event event)
{
	struct ib_qp *qp, *qp_to_put = NULL;
	int ret;

	lockdep_assert_held(&id->mutex);
	spin_lock_irq(&id->lock);
	/* Hold the QP: a driver's event may drop the ID's reference during the action. */
	qp = id->qp;
	if (qp)
		qp->device->ops.iw_add_ref(qp);
	ret = iwcm_transition(id, event, &qp_to_put);
	/* The call returns the error, so drop any event that the driver has raised inside it. */
	if (event == IWCM_START_FAILED || event == IWCM_ACCEPT_FAILED)
		id->pending_events = 0;
	spin_unlock_irq(&id->lock);

	if (ret > IWCM_NOTHING)
		ret = iwcm_run_action(id, ret, qp);
	iwcm_put_qp(qp_to_put);
	iwcm_put_qp(qp);
	return ret;
}

/* Applies the row for a connect or an accept, and gives the ID a reference to QP @qpn. */
static int iwcm_start_handshake(struct iwcm_id *id, enum iwcm_event event, u32 qpn)
{
	struct ib_qp *qp = iwcm_get_qp(id, qpn), *qp_to_put = NULL;
	int err;

	if (!qp)
		return -EINVAL;
	spin_lock_irq(&id->lock);
	err = iwcm_transition(id, event, &qp_to_put);
	if (!err)
		id->qp = qp;
	spin_unlock_irq(&id->lock);
	if (err)
		iwcm_put_qp(qp);
	return err;
}

static bool iwcm_is_ip(const struct sockaddr_storage *addr)
{
	return addr->ss_family == AF_INET || addr->ss_family == AF_INET6;
}

static void iwcm_undo_start(struct iwcm_id *id)
{
	iwpm_unmap(&id->mapping);
	iwcm_run_event(id, IWCM_START_FAILED);
}

int iw_cm_listen(struct iw_cm_id *cm_id, int backlog)
{
	struct iwcm_id *id = to_iwcm_id(cm_id);
	int err;

	if (!iwcm_is_ip(&cm_id->local_addr))
		return -EAFNOSUPPORT;
	if (backlog <= 0 || backlog > IWCM_MAX_BACKLOG)
		backlog = IWCM_MAX_BACKLOG;

	guard(mutex)(&id->mutex);
	err = iwcm_run_event(id, IWCM_LISTEN);
	if (err)
		return err;
	atomic_set(&id->backlog_left, backlog);
	iwpm_map(&id->mapping, cm_id, false);
	err = cm_id->device->ops.iw_create_listen(cm_id, backlog);
	if (err)
		iwcm_undo_start(id);
	return err;
}
EXPORT_SYMBOL(iw_cm_listen);

int iw_cm_connect(struct iw_cm_id *cm_id, struct iw_cm_conn_param *iw_param)
{
	struct iwcm_id *id = to_iwcm_id(cm_id);
	int err;

	if (!iwcm_is_ip(&cm_id->local_addr) ||
	    cm_id->remote_addr.ss_family != cm_id->local_addr.ss_family)
		return -EAFNOSUPPORT;

	guard(mutex)(&id->mutex);
	err = iwcm_start_handshake(id, IWCM_CONNECT, iw_param->qpn);
	if (err)
		return err;
	iwpm_map(&id->mapping, cm_id, true);
	err = cm_id->device->ops.iw_connect(cm_id, iw_param);
	if (err)
		iwcm_undo_start(id);
	return err;
}
EXPORT_SYMBOL(iw_cm_connect);

int iw_cm_accept(struct iw_cm_id *cm_id, struct iw_cm_conn_param *iw_param)
{
	struct iwcm_id *id = to_iwcm_id(cm_id);
	int err;

	guard(mutex)(&id->mutex);
	err = iwcm_start_handshake(id, IWCM_ACCEPT, iw_param->qpn);
	if (err)
		return err;
	err = cm_id->device->ops.iw_accept(cm_id, iw_param);
	if (err)
		iwcm_run_event(id, IWCM_ACCEPT_FAILED);
	return err;
}
EXPORT_SYMBOL(iw_cm_accept);

int iw_cm_reject(struct iw_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct iwcm_id *id = to_iwcm_id(cm_id);
	int err;

	guard(mutex)(&id->mutex);
	err = iwcm_run_event(id, IWCM_REJECT);
	if (err)
		return err;
	return cm_id->device->ops.iw_reject(cm_id, private_data,
					    private_data ? private_data_len : 0);
}
EXPORT_SYMBOL(iw_cm_reject);

/* During the handshake this returns at once. If the handshake then succeeds, TCP is reset. */
int iw_cm_disconnect(struct iw_cm_id *cm_id, int abrupt)
{
	struct iwcm_id *id = to_iwcm_id(cm_id);

	guard(mutex)(&id->mutex);
	return iwcm_run_event(id, abrupt ? IWCM_ABORT : IWCM_SHUT_DOWN);
}
EXPORT_SYMBOL(iw_cm_disconnect);

/* The driver itself takes the QP to RTS, so for that state nothing is to be set. */
int iw_cm_init_qp_attr(struct iw_cm_id *cm_id, struct ib_qp_attr *qp_attr, int *qp_attr_mask)
{
	enum iwcm_state state = READ_ONCE(to_iwcm_id(cm_id)->state);

	if (state == IWCM_CLOSING || state == IWCM_CLOSED)
		return -EINVAL;
	switch (qp_attr->qp_state) {
	case IB_QPS_INIT:
	case IB_QPS_RTR:
		*qp_attr_mask = IB_QP_STATE | IB_QP_ACCESS_FLAGS;
		qp_attr->qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
		return 0;
	case IB_QPS_RTS:
		*qp_attr_mask = 0;
		return 0;
	default:
		return -EINVAL;
	}
}
EXPORT_SYMBOL(iw_cm_init_qp_attr);
