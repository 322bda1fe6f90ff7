// SPDX-License-Identifier: GPL-2.0-only
/*
 * A sample upper-layer protocol (ULP): an echo server on port 7471 of every device, and
 * its client. Both connect through the RDMA connection manager (CM).
 * Documentation/writing-a-ulp.md explains the code.
 *
 *	insmod rdma_echo.ko
 *	echo "FROM_ADDRESS TO_ADDRESS hello" >/sys/module/rdma_echo/parameters/call
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/module.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#define ECHO_PORT	7471
#define ECHO_SIZE	64
#define RESOLVE_MS	2000

struct conn {
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	char *text;			/* sent from, and received into */
	struct ib_sge sge;
	struct ib_cqe sent, received;
	bool is_client;

	struct completion done;		/* client: the echo has come, or never will */
	int status;

	struct list_head link;		/* server: in conns until it is to be closed */
	struct work_struct close_work;
};

static struct rdma_cm_id *listener;
static struct workqueue_struct *close_wq;
static LIST_HEAD(conns);
static DEFINE_MUTEX(conns_mutex);

/* The data path */

static int post_receive(struct conn *conn)
{
	struct ib_recv_wr wr = { .wr_cqe = &conn->received, .sg_list = &conn->sge, .num_sge = 1 };

	return ib_post_recv(conn->id->qp, &wr, NULL);
}

static int post_send(struct conn *conn)
{
	struct ib_send_wr wr = {
		.wr_cqe = &conn->sent,
		.sg_list = &conn->sge,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
	};

	return ib_post_send(conn->id->qp, &wr, NULL);
}

/* Records the call's result. Only the first counts: flushed requests follow any failure. */
static void finish_call(struct conn *conn, int status)
{
	if (cmpxchg(&conn->status, -EINPROGRESS, status) == -EINPROGRESS)
		complete(&conn->done);
}

/*
 * The buffer is free again, so post it as a receive. A message that arrives before that
 * gets a "receiver not ready" (RNR) answer, and the peer sends it again.
 */
static void on_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct conn *conn = cq->cq_context;

	if (wc->status != IB_WC_SUCCESS || post_receive(conn))
		finish_call(conn, -EIO);
}

static void on_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct conn *conn = cq->cq_context;

	if (wc->status != IB_WC_SUCCESS)
		finish_call(conn, -EIO);
	else if (conn->is_client)
		finish_call(conn, 0);
	else
		post_send(conn);
}

/* A connection's resources */

static struct conn *conn_alloc(void)
{
	struct conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return NULL;
	conn->text = kzalloc(ECHO_SIZE, GFP_KERNEL);
	if (!conn->text) {
		kfree(conn);
		return NULL;
	}
	conn->sent.done = on_sent;
	conn->received.done = on_received;
	init_completion(&conn->done);
	return conn;
}

static void conn_free(struct conn *conn)
{
	kfree(conn->text);
	kfree(conn);
}

/* Creates the PD, CQ and QP on the ID's device. On failure, nothing is left to free. */
static int create_queues(struct conn *conn)
{
	struct ib_device *device = conn->id->device;
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		/* ib_drain_qp() needs an entry of its own in each queue. */
		.cap = { .max_send_wr = 2, .max_recv_wr = 2, .max_send_sge = 1, .max_recv_sge = 1 },
	};
	int err = -ENOMEM;

	conn->pd = ib_alloc_pd(device, 0);
	if (IS_ERR(conn->pd))
		return PTR_ERR(conn->pd);
	conn->sge.lkey = conn->pd->local_dma_lkey;
	conn->sge.length = ECHO_SIZE;
	/* The CPU leaves the buffer alone while it is mapped, so it needs no syncing. */
	conn->sge.addr = ib_dma_map_single(device, conn->text, ECHO_SIZE, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(device, conn->sge.addr))
		goto err_free_pd;
	conn->cq = ib_alloc_cq_any(device, conn, 4, IB_POLL_WORKQUEUE);
	if (IS_ERR(conn->cq)) {
		err = PTR_ERR(conn->cq);
		goto err_unmap;
	}
	attr.send_cq = conn->cq;
	attr.recv_cq = conn->cq;
	err = rdma_create_qp(conn->id, conn->pd, &attr);
	if (err)
		goto err_free_cq;
	return 0;

err_free_cq:
	ib_free_cq(conn->cq);
err_unmap:
	ib_dma_unmap_single(device, conn->sge.addr, ECHO_SIZE, DMA_BIDIRECTIONAL);
err_free_pd:
	ib_dealloc_pd(conn->pd);
	return err;
}

/* Call this before rdma_destroy_id(), since the ID keeps the device from being removed. */
static void destroy_queues(struct conn *conn)
{
	if (!conn->id->qp)
		return;
	ib_drain_qp(conn->id->qp);
	rdma_destroy_qp(conn->id);
	ib_free_cq(conn->cq);
	ib_dma_unmap_single(conn->id->device, conn->sge.addr, ECHO_SIZE, DMA_BIDIRECTIONAL);
	ib_dealloc_pd(conn->pd);
}

/* The server */

static void close_conn(struct work_struct *work)
{
	struct conn *conn = container_of(work, struct conn, close_work);

	rdma_disconnect(conn->id);
	destroy_queues(conn);
	rdma_destroy_id(conn->id);
	conn_free(conn);
}

/* Whoever takes a connection off the list closes it, so that happens once. */
static void start_closing(struct conn *conn)
{
	lockdep_assert_held(&conns_mutex);
	if (list_empty(&conn->link))
		return;
	list_del_init(&conn->link);
	queue_work(close_wq, &conn->close_work);
}

static int accept_request(struct rdma_cm_id *id)
{
	struct rdma_conn_param param = { .rnr_retry_count = 7 };
	struct conn *conn = conn_alloc();
	int err;

	if (!conn)
		return -ENOMEM;
	conn->id = id;
	INIT_WORK(&conn->close_work, close_conn);
	err = create_queues(conn);
	if (err)
		goto err_free_conn;
	err = post_receive(conn);
	if (err)
		goto err_destroy_queues;
	err = rdma_accept(id, &param);
	if (err)
		goto err_destroy_queues;

	id->context = conn;
	mutex_lock(&conns_mutex);
	list_add(&conn->link, &conns);
	mutex_unlock(&conns_mutex);
	return 0;

err_destroy_queues:
	destroy_queues(conn);
err_free_conn:
	conn_free(conn);
	return err;
}

static int server_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	int err;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		err = accept_request(id);
		if (err)
			rdma_reject(id, NULL, 0, IB_CM_REJ_NO_RESOURCES);
		/* Non-zero has the core destroy the new ID. */
		return err;
	case RDMA_CM_EVENT_ESTABLISHED:
		return 0;
	default:
		/* All else ends the connection. A wildcard listener gets no such events. */
		mutex_lock(&conns_mutex);
		start_closing(id->context);
		mutex_unlock(&conns_mutex);
		return 0;
	}
}

/* The client */

static int client_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdma_conn_param param = { .retry_count = 7, .rnr_retry_count = 7 };
	struct conn *conn = id->context;
	int err;

	if (READ_ONCE(conn->status) != -EINPROGRESS)
		return 0;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		err = create_queues(conn);
		if (err)
			break;
		err = rdma_resolve_route(id, RESOLVE_MS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		err = rdma_connect_locked(id, &param);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		err = post_send(conn);
		break;
	default:
		pr_info("the call has failed: %s\n", rdma_event_msg(event->event));
		err = event->status < 0 ? event->status : -ECONNREFUSED;
	}
	if (err)
		finish_call(conn, err);
	/* The ID belongs to call_server(), which destroys it. */
	return 0;
}

static int call_server(struct conn *conn, struct sockaddr *from, struct sockaddr *to)
{
	int err;

	conn->is_client = true;
	conn->status = -EINPROGRESS;
	conn->id = rdma_create_id(&init_net, client_handler, conn, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(conn->id))
		return PTR_ERR(conn->id);

	err = rdma_resolve_addr(conn->id, from, to, RESOLVE_MS);
	if (!err)
		wait_for_completion_killable_timeout(&conn->done, 60 * HZ);

	/* Once the result is set and no handler is running, no handler touches the queues. */
	rdma_lock_handler(conn->id);
	finish_call(conn, err ?: -ETIMEDOUT);
	rdma_unlock_handler(conn->id);

	rdma_disconnect(conn->id);
	destroy_queues(conn);
	rdma_destroy_id(conn->id);
	return conn->status;
}

static int call_set(const char *line, const struct kernel_param *kp)
{
	char from_text[INET6_ADDRSTRLEN], to_text[INET6_ADDRSTRLEN];
	struct conn *conn = conn_alloc();
	struct sockaddr_storage from, to;
	int err = -EINVAL;

	if (!conn)
		return -ENOMEM;
	if (sscanf(line, "%47s %47s %63s", from_text, to_text, conn->text) != 3)
		goto out_free_conn;
	err = inet_pton_with_scope(&init_net, AF_UNSPEC, from_text, NULL, &from);
	if (err)
		goto out_free_conn;
	err = inet_pton_with_scope(&init_net, AF_UNSPEC, to_text, __stringify(ECHO_PORT), &to);
	if (err)
		goto out_free_conn;
	err = call_server(conn, (struct sockaddr *)&from, (struct sockaddr *)&to);
	if (err)
		goto out_free_conn;
	pr_info("the server answered \"%.*s\"\n", ECHO_SIZE, conn->text);
out_free_conn:
	conn_free(conn);
	return err;
}

module_param_call(call, call_set, NULL, NULL, 0200);
MODULE_PARM_DESC(call, "Write \"FROM_ADDRESS TO_ADDRESS WORD\" to have WORD echoed");

static int __init echo_init(void)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(ECHO_PORT) };
	int err;

	close_wq = alloc_workqueue("rdma_echo", WQ_UNBOUND, 0);
	if (!close_wq)
		return -ENOMEM;
	listener = rdma_create_id(&init_net, server_handler, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(listener)) {
		err = PTR_ERR(listener);
		goto err_destroy_wq;
	}
	err = rdma_bind_addr(listener, (struct sockaddr *)&any);
	if (err)
		goto err_destroy_id;
	err = rdma_listen(listener, 0);
	if (err)
		goto err_destroy_id;
	return 0;

err_destroy_id:
	rdma_destroy_id(listener);
err_destroy_wq:
	destroy_workqueue(close_wq);
	return err;
}
module_init(echo_init);

static void __exit echo_exit(void)
{
	struct conn *conn, *next;

	/* Once this returns, no request is being handled and none will be. */
	rdma_destroy_id(listener);
	mutex_lock(&conns_mutex);
	list_for_each_entry_safe(conn, next, &conns, link)
		start_closing(conn);
	mutex_unlock(&conns_mutex);
	destroy_workqueue(close_wq);
}
module_exit(echo_exit);

MODULE_DESCRIPTION("A sample RDMA ULP");
MODULE_LICENSE("GPL");
