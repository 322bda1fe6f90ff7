// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listen, connect, accept, reject and disconnect. Each call checks the ID's state, and leaves
 * the messages to the ID's struct cma_transport.
 */
#include <linux/wait_bit.h>

#include "cma/internal.h"

static int cma_listen_on_all_devices(struct cma_id *id)
{
	int err;

	err = cma_wildcard_add(id);
	if (err)
		return err;
	err = cma_iw_wildcard_add(id);
	if (err)
		goto err_del_wildcards;
	err = cma_port_listen(id);
	if (err)
		goto err_del_wildcards;
	return 0;

err_del_wildcards:
	cma_iw_wildcard_del(id);
	cma_wildcard_del(id);
	return err;
}

/*
 * cma_port_listen() comes last, because no request can find @id before it. Undoing the earlier
 * steps therefore never waits for a handler of @id, which would need the lock that we hold.
 */
static int cma_start_listening(struct cma_id *id)
{
	void *lower_id = NULL;
	int err;

	if (!id->pub.device)
		return cma_listen_on_all_devices(id);

	if (id->transport->listen)
		lower_id = id->transport->listen(id);
	if (IS_ERR(lower_id))
		return PTR_ERR(lower_id);
	err = cma_port_listen(id);
	if (!err)
		WRITE_ONCE(id->lower_id, lower_id);
	else if (lower_id)
		id->transport->release(lower_id);
	return err;
}

/*
 * Only iWARP drivers are given @backlog. A kernel handler gets each request as it comes, and
 * the char device has a limit of its own.
 */
int rdma_listen(struct rdma_cm_id *pub, int backlog)
{
	const union cma_addr any = { .v4.sin_family = AF_INET };
	struct cma_id *id = to_cma_id(pub);
	bool unbound;
	int err;

	guard(mutex)(&id->lock);
	unbound = id->state == CMA_IDLE;
	if (unbound)
		err = cma_bind(id, &any, NULL);
	else
		err = cma_check_transition(id, CMA_LISTEN);
	if (err)
		return err;

	id->backlog = backlog;
	err = cma_start_listening(id);
	if (err) {
		if (unbound)
			cma_unbind(id);
		return err;
	}
	cma_transition(id, CMA_LISTEN);
	return 0;
}
EXPORT_SYMBOL(rdma_listen);

/* Makes the ID for @req, and adds @req to the listener's running requests. */
static struct cma_id *cma_alloc_child(struct cma_id *listener, struct cma_request *req)
{
	struct cma_id *id;

	guard(mutex)(&listener->lock);
	if (listener->state != CMA_LISTENING)
		return ERR_PTR(-ENOENT);
	id = cma_id_alloc(req->net, listener->pub.ps, req->qp_type, listener->module, listener);
	if (!id)
		return ERR_PTR(-ENOMEM);
	id->pub.event_handler = listener->pub.event_handler;
	id->pub.context = READ_ONCE(listener->pub.context);
	req->task = current;
	list_add(&req->link, &listener->requests);
	return id;
}

/**
 * cma_request_begin - find the listener for a request, and make the request's ID
 * @req: the request, in which the caller has filled in the fields above the listener
 *
 * The transport then attaches the new ID and delivers its first event, or destroys it, and
 * calls cma_request_end(). Destroying the listener waits until then. The handlers of several
 * requests to one listener may run at once.
 *
 * Return: an idle ID, or an error pointer: -ENOENT if nobody listens, or -ENOMEM.
 */
struct cma_id *cma_request_begin(struct cma_request *req)
{
	struct cma_id *id;

	req->listener = cma_port_find_listener(req);
	if (!req->listener)
		return ERR_PTR(-ENOENT);
	id = cma_alloc_child(req->listener, req);
	if (IS_ERR(id))
		cma_id_put(req->listener);
	return id;
}

void cma_request_end(struct cma_request *req)
{
	struct cma_id *listener = req->listener;

	scoped_guard(mutex, &listener->lock)
		list_del(&req->link);
	smp_mb();	/* as wake_up_var() requires */
	wake_up_var(&listener->requests);
	if (req->destroy_listener)
		cma_destroy(listener);
	cma_id_put(listener);
}

/* An ID without a QP from rdma_create_qp() connects the QP that @param names. */
static void cma_save_qp_info(struct cma_id *id, const struct rdma_conn_param *param)
{
	if (id->pub.qp)
		return;
	id->qp_num = param->qp_num;
	id->srq = param->srq;
}

/**
 * rdma_connect_ece - send a connection request, with vendor options
 * @pub: an ID whose route is resolved
 * @conn_param: the private data and the QP's parameters
 * @ece: enhanced connection establishment (ECE) options for the peer's driver; unused on iWARP
 *
 * The handler gets the outcome. For a UD ID the request asks for the peer's QPN and Q_Key.
 *
 * Context: may sleep; the ID's handler may call it.
 * Return: 0 or a negative errno.
 */
int rdma_connect_ece(struct rdma_cm_id *pub, struct rdma_conn_param *conn_param,
		     struct rdma_ucm_ece *ece)
{
	struct cma_id *id = to_cma_id(pub);
	int err;

	guard(mutex)(&id->lock);
	err = cma_check_transition(id, CMA_CONNECT);
	if (err)
		return err;
	/* A service is found by its GID, which a request from an IP address cannot name. */
	if (cma_src(id)->sa.sa_family != cma_dst(id)->sa.sa_family)
		return -EAFNOSUPPORT;
	cma_save_qp_info(id, conn_param);
	err = id->transport->connect(id, conn_param, ece);
	if (!err)
		cma_transition(id, CMA_CONNECT);
	return err;
}
EXPORT_SYMBOL(rdma_connect_ece);

/**
 * rdma_connect - send a connection request
 * @id: an ID whose route is resolved
 * @conn_param: the private data and the QP's parameters
 *
 * This is rdma_connect_ece() with no options.
 *
 * Context: may sleep; the ID's handler may call it.
 * Return: 0 or a negative errno.
 */
int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	struct rdma_ucm_ece none = {};

	return rdma_connect_ece(id, conn_param, &none);
}
EXPORT_SYMBOL(rdma_connect);

/**
 * rdma_connect_locked - send a connection request from the ID's handler
 * @id: an ID whose route is resolved
 * @conn_param: the private data and the QP's parameters
 *
 * The same as rdma_connect(), which in this core does not take the handler mutex.
 *
 * Context: may sleep.
 * Return: 0 or a negative errno.
 */
int rdma_connect_locked(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	return rdma_connect(id, conn_param);
}
EXPORT_SYMBOL(rdma_connect_locked);

/**
 * rdma_accept_ece - accept the peer's request or reply, with vendor options
 * @pub: an ID that has had RDMA_CM_EVENT_CONNECT_REQUEST or RDMA_CM_EVENT_CONNECT_RESPONSE
 * @conn_param: the private data and the QP's parameters; unused when accepting a reply
 * @ece: enhanced connection establishment (ECE) options; unused for a reply, and on iWARP
 *
 * A QP from rdma_create_qp() is moved through its states first. After a failure the caller
 * should reject the request or destroy the ID.
 *
 * Context: may sleep; the ID's handler may call it.
 * Return: 0 or a negative errno.
 */
int rdma_accept_ece(struct rdma_cm_id *pub, struct rdma_conn_param *conn_param,
		    struct rdma_ucm_ece *ece)
{
	struct cma_id *id = to_cma_id(pub);
	int err;

	guard(mutex)(&id->lock);
	if (cma_transition_allowed(id, CMA_SEND_RTU)) {
		err = id->transport->send_rtu(id);
		if (!err)
			cma_transition(id, CMA_SEND_RTU);
		return err;
	}

	if (!conn_param)
		return -EINVAL;
	err = cma_check_transition(id, CMA_ACCEPT);
	if (err)
		return err;
	cma_save_qp_info(id, conn_param);
	err = id->transport->accept(id, conn_param, ece);
	/* A UD ID makes no connection, so the answer ends its exchange. */
	if (!err)
		cma_transition(id, pub->qp_type == IB_QPT_UD ? CMA_CLOSE : CMA_ACCEPT);
	return err;
}
EXPORT_SYMBOL(rdma_accept_ece);

/**
 * rdma_accept - accept the peer's request or reply
 * @id: an ID that has had RDMA_CM_EVENT_CONNECT_REQUEST or RDMA_CM_EVENT_CONNECT_RESPONSE
 * @conn_param: the private data and the QP's parameters; unused when accepting a reply
 *
 * This is rdma_accept_ece() with no options.
 *
 * Context: may sleep; the ID's handler may call it.
 * Return: 0 or a negative errno.
 */
int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	struct rdma_ucm_ece none = {};

	return rdma_accept_ece(id, conn_param, &none);
}
EXPORT_SYMBOL(rdma_accept);

int rdma_reject(struct rdma_cm_id *pub, const void *private_data, u8 private_data_len, u8 reason)
{
	struct cma_id *id = to_cma_id(pub);
	int err;

	guard(mutex)(&id->lock);
	err = cma_check_transition(id, CMA_REJECT);
	if (err)
		return err;
	err = id->transport->reject(id, private_data, private_data_len, reason);
	if (!err)
		cma_transition(id, CMA_REJECT);
	return err;
}
EXPORT_SYMBOL(rdma_reject);

/* ULPs count on this to flush their QP, so it works in every state that has had a peer. */
int rdma_disconnect(struct rdma_cm_id *pub)
{
	struct cma_id *id = to_cma_id(pub);

	guard(mutex)(&id->lock);
	if (!id->lower_id || id->state == CMA_LISTENING)
		return cma_state_error(id);
	id->transport->disconnect(id);
	cma_transition(id, CMA_DISCONNECT);
	return 0;
}
EXPORT_SYMBOL(rdma_disconnect);

/* Context: any. */
int rdma_notify(struct rdma_cm_id *pub, enum ib_event_type event)
{
	struct cma_id *id = to_cma_id(pub);
	void *lower_id = READ_ONCE(id->lower_id);

	return lower_id ? id->transport->notify(lower_id, event) : -EINVAL;
}
EXPORT_SYMBOL(rdma_notify);

/* InfiniBand's reasons are positive, and iWARP's are negative error numbers. */
const char *__attribute_const__ rdma_reject_msg(struct rdma_cm_id *id, int reason)
{
	return reason < 0 ? iwcm_reject_msg(reason) : ibcm_reject_msg(reason);
}
EXPORT_SYMBOL(rdma_reject_msg);

const void *rdma_consumer_reject_data(struct rdma_cm_id *id, struct rdma_cm_event *ev, u8 *data_len)
{
	/* The software iWARP driver (siw) reports a rejection as a reset. */
	bool from_consumer = ev->status == IB_CM_REJ_CONSUMER_DEFINED ||
			     ev->status == -ECONNREFUSED || ev->status == -ECONNRESET;

	*data_len = from_consumer ? ev->param.conn.private_data_len : 0;
	return from_consumer ? ev->param.conn.private_data : NULL;
}
EXPORT_SYMBOL(rdma_consumer_reject_data);
