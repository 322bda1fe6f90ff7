// SPDX-License-Identifier: GPL-2.0-only
/*
 * The char device's commands that bind, resolve, listen, connect and set options. Each checks
 * its arguments and makes the corresponding rdma_*() call.
 */
#include "cma/ucma/internal.h"

#define UCMA_MAX_PATHS 6

int ucma_max_backlog = 16384;

int ucma_bind_ip(struct ucma_call *call)
{
	struct sockaddr_in6 *addr = &call->in.bind_ip.addr;

	if (!ucma_addr_fits(addr, sizeof(*addr)))
		return -EINVAL;
	return rdma_bind_addr(ucma_cm_id(call), (struct sockaddr *)addr);
}

int ucma_bind(struct ucma_call *call)
{
	struct rdma_ucm_bind *in = &call->in.bind;

	if (in->reserved || !ucma_addr_has_size(&in->addr, in->addr_size))
		return -EINVAL;
	return rdma_bind_addr(ucma_cm_id(call), (struct sockaddr *)&in->addr);
}

int ucma_resolve_ip(struct ucma_call *call)
{
	struct rdma_ucm_resolve_ip *in = &call->in.resolve_ip;
	int err;

	if ((in->src_addr.sin6_family && !ucma_addr_fits(&in->src_addr, sizeof(in->src_addr))) ||
	    !ucma_addr_fits(&in->dst_addr, sizeof(in->dst_addr)))
		return -EINVAL;
	err = ucma_check_event_limit(call->id);
	if (err)
		return err;
	return rdma_resolve_addr(ucma_cm_id(call), (struct sockaddr *)&in->src_addr,
				 (struct sockaddr *)&in->dst_addr, in->timeout_ms);
}

int ucma_resolve_addr(struct ucma_call *call)
{
	struct rdma_ucm_resolve_addr *in = &call->in.resolve_addr;
	int err;

	if (in->reserved || (in->src_size && !ucma_addr_has_size(&in->src_addr, in->src_size)) ||
	    !ucma_addr_has_size(&in->dst_addr, in->dst_size))
		return -EINVAL;
	err = ucma_check_event_limit(call->id);
	if (err)
		return err;
	return rdma_resolve_addr(ucma_cm_id(call),
				 in->src_size ? (struct sockaddr *)&in->src_addr : NULL,
				 (struct sockaddr *)&in->dst_addr, in->timeout_ms);
}

int ucma_resolve_ib_service(struct ucma_call *call)
{
	int err;

	err = ucma_check_event_limit(call->id);
	if (err)
		return err;
	return rdma_resolve_ib_service(ucma_cm_id(call), &call->in.resolve_ib_service.ibs);
}

int ucma_resolve_route(struct ucma_call *call)
{
	int err;

	err = ucma_check_event_limit(call->id);
	if (err)
		return err;
	return rdma_resolve_route(ucma_cm_id(call), call->in.resolve_route.timeout_ms);
}

int ucma_listen(struct ucma_call *call)
{
	u32 backlog = call->in.listen.backlog, max_backlog = READ_ONCE(ucma_max_backlog);
	struct ucma_id *id = call->id;
	u32 old;
	int err;

	/*
	 * Set the backlog first, as a request may come before rdma_listen() has returned. If it
	 * is set already, the ID is listening and rdma_listen() will fail.
	 */
	rdma_lock_handler(ucma_cm_id(call));
	old = id->backlog;
	if (!old)
		WRITE_ONCE(id->backlog, min_not_zero(backlog, max_backlog));
	err = rdma_listen(ucma_cm_id(call), id->backlog);
	if (err)
		WRITE_ONCE(id->backlog, old);
	rdma_unlock_handler(ucma_cm_id(call));
	return err;
}

static struct rdma_conn_param ucma_conn_param(const struct rdma_ucm_conn_param *in)
{
	return (struct rdma_conn_param) {
		.private_data = in->private_data,
		.private_data_len = in->private_data_len,
		.responder_resources = in->responder_resources,
		.initiator_depth = in->initiator_depth,
		.flow_control = in->flow_control,
		.retry_count = in->retry_count,
		.rnr_retry_count = in->rnr_retry_count,
		.srq = in->srq,
		.qp_num = in->qp_num & IB_QPN_MASK,
		.qkey = in->qkey,
	};
}

int ucma_connect(struct ucma_call *call)
{
	struct rdma_ucm_connect *in = &call->in.connect;
	struct rdma_conn_param param = ucma_conn_param(&in->conn_param);

	if (!in->conn_param.valid)
		return -EINVAL;
	return rdma_connect_ece(ucma_cm_id(call), &param, &in->ece);
}

int ucma_accept(struct ucma_call *call)
{
	struct rdma_ucm_accept *in = &call->in.accept;
	struct rdma_conn_param param = ucma_conn_param(&in->conn_param);
	struct ucma_id *id = call->id;
	int err;

	/* Hold the handler mutex, so that no event comes until the ID has its uid. */
	rdma_lock_handler(ucma_cm_id(call));
	err = rdma_accept_ece(ucma_cm_id(call), in->conn_param.valid ? &param : NULL, &in->ece);
	if (!err && id->unaccepted) {
		id->uid = in->uid;
		id->unaccepted = false;
	}
	rdma_unlock_handler(ucma_cm_id(call));
	return err;
}

int ucma_reject(struct ucma_call *call)
{
	const struct rdma_ucm_reject *in = &call->in.reject;
	u8 reason = in->reason ?: IB_CM_REJ_CONSUMER_DEFINED;

	if (reason != IB_CM_REJ_CONSUMER_DEFINED && reason != IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED)
		return -EINVAL;
	return rdma_reject(ucma_cm_id(call), in->private_data, in->private_data_len, reason);
}

int ucma_disconnect(struct ucma_call *call)
{
	return rdma_disconnect(ucma_cm_id(call));
}

int ucma_notify(struct ucma_call *call)
{
	/* The lock keeps the connection from being released under the call. */
	guard(mutex)(&call->id->cma->lock);
	return rdma_notify(ucma_cm_id(call), call->in.notify.event);
}

/* Takes the first reversible primary path that can carry MADs, and the first alternate. */
static int ucma_set_paths(struct ucma_call *call, struct ib_path_rec_data *data, size_t count)
{
	const u32 primary = IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL;
	const u32 alternate = IB_PATH_ALTERNATE | IB_PATH_BIDIRECTIONAL;
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_ROUTE_RESOLVED };
	struct sa_path_rec paths[2] = {};
	bool found[2] = {};
	size_t i;
	int err;

	for (i = 0; i < count; i++) {
		bool is_alternate = (data[i].flags & ~IB_PATH_GMP) == alternate;

		if ((!is_alternate && data[i].flags != primary) || found[is_alternate])
			continue;
		found[is_alternate] = true;
		ib_sa_unpack_path(data[i].path_rec, &paths[is_alternate]);
	}
	if (!found[0])
		return -EINVAL;

	rdma_lock_handler(ucma_cm_id(call));
	err = cma_set_paths(call->id->cma, paths, found[1] ? 2 : 1);
	if (!err)
		cma_deliver(call->id->cma, &event);
	rdma_unlock_handler(ucma_cm_id(call));
	return err;
}

static int ucma_set_ib_option(struct ucma_call *call)
{
	const struct rdma_ucm_set_option *in = &call->in.set_option;
	struct ib_path_rec_data data[UCMA_MAX_PATHS];

	if (in->optname != RDMA_OPTION_IB_PATH)
		return -ENOPROTOOPT;
	if (in->optlen > sizeof(data) || in->optlen % sizeof(*data))
		return -EINVAL;
	if (copy_from_user(data, u64_to_user_ptr(in->optval), in->optlen))
		return -EFAULT;
	return ucma_set_paths(call, data, in->optlen / sizeof(*data));
}

int ucma_set_option(struct ucma_call *call)
{
	const struct rdma_ucm_set_option *in = &call->in.set_option;
	bool is_byte = in->optname == RDMA_OPTION_ID_TOS ||
		       in->optname == RDMA_OPTION_ID_ACK_TIMEOUT;
	struct rdma_cm_id *cm_id = ucma_cm_id(call);
	union {
		u8 byte;
		int flag;
	} value;

	if (in->level == RDMA_OPTION_IB)
		return ucma_set_ib_option(call);
	if (in->level != RDMA_OPTION_ID || in->optname > RDMA_OPTION_ID_ACK_TIMEOUT)
		return -ENOPROTOOPT;
	if (in->optlen != (is_byte ? sizeof(value.byte) : sizeof(value.flag)))
		return -EINVAL;
	if (copy_from_user(&value, u64_to_user_ptr(in->optval), in->optlen))
		return -EFAULT;

	switch (in->optname) {
	case RDMA_OPTION_ID_TOS:
		rdma_set_service_type(cm_id, value.byte);
		return 0;
	case RDMA_OPTION_ID_REUSEADDR:
		return rdma_set_reuseaddr(cm_id, value.flag);
	case RDMA_OPTION_ID_AFONLY:
		return rdma_set_afonly(cm_id, value.flag);
	default:
		return rdma_set_ack_timeout(cm_id, value.byte);
	}
}
