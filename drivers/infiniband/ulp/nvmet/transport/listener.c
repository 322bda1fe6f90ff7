// SPDX-License-Identifier: GPL-2.0-only
/*
 * A port's RDMA CM listener. Each connection request asks for one NVMe queue, and its
 * private data gives the queue's ID and size. This file checks the request, creates the
 * queue, and accepts or rejects the connection. While the port's address has no HCA, it keeps
 * trying to listen.
 */
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <rdma/ib_cm.h>

#include "transport/internal.h"

#define NVT_BACKLOG		128
#define NVT_RELISTEN_INTERVAL	HZ
#define NVT_RNR_RETRY_FOREVER	7

static unsigned int max_connections = 4096;
module_param(max_connections, uint, 0644);
MODULE_PARM_DESC(max_connections, "The most queues that one port accepts (default 4096)");

/* Returns 0, or the reason to reject the request with. */
static u16 request_check(struct nvt_listener *listener, const struct rdma_conn_param *conn)
{
	const struct nvme_rdma_cm_req *req = conn->private_data;
	u16 qid, hsqsize;

	if (!req || conn->private_data_len < sizeof(*req))
		return NVME_RDMA_CM_INVALID_LEN;
	if (le16_to_cpu(req->recfmt) != NVME_RDMA_CM_FMT_1_0)
		return NVME_RDMA_CM_INVALID_RECFMT;

	qid = le16_to_cpu(req->qid);
	if (qid > NVT_MAX_QID)
		return NVME_RDMA_CM_INVALID_QID;
	/*
	 * HSQSIZE is the size of the host's send queue minus one. A full NVMe queue has one entry
	 * free, so that is also the most commands in flight. HRQSIZE, the size of the host's
	 * receive queue, must hold a response to each.
	 */
	hsqsize = le16_to_cpu(req->hsqsize);
	if (!hsqsize || hsqsize >= (qid ? listener->port->max_queue_size : NVME_AQ_DEPTH))
		return NVME_RDMA_CM_INVALID_HSQSIZE;
	if (le16_to_cpu(req->hrqsize) < hsqsize)
		return NVME_RDMA_CM_INVALID_HRQSIZE;
	if (qid && le16_to_cpu(req->cntlid) > NVME_CNTLID_MAX)
		return NVME_RDMA_CM_INVALID_CNTLID;
	/* The host's inbound RDMA READ depth (IRD). With 0, the target could fetch no data. */
	if (!conn->initiator_depth)
		return NVME_RDMA_CM_INVALID_IRD;
	if (atomic_read(&listener->nr_queues) >= READ_ONCE(max_connections))
		return NVME_RDMA_CM_NO_RSC;
	return 0;
}

static int request_reject(struct rdma_cm_id *id, u16 reason)
{
	struct nvme_rdma_cm_rej rej = {
		.recfmt = cpu_to_le16(NVME_RDMA_CM_FMT_1_0),
		.sts = cpu_to_le16(reason),
	};

	pr_info_ratelimited("rejected a connection from %pISc: %s\n", &id->route.addr.dst_addr,
			    nvme_rdma_cm_msg(reason));
	rdma_reject(id, &rej, sizeof(rej), IB_CM_REJ_CONSUMER_DEFINED);
	return -ECONNREFUSED;
}

static int request_accept(struct nvt_queue *queue, const struct rdma_conn_param *conn)
{
	struct nvme_rdma_cm_rep rep = {
		.recfmt = cpu_to_le16(NVME_RDMA_CM_FMT_1_0),
		.crqsize = cpu_to_le16(queue->nr_slots),
	};
	struct rdma_conn_param param = {
		.private_data = &rep,
		.private_data_len = sizeof(rep),
		.initiator_depth = min_t(int, conn->initiator_depth,
					 queue->id->device->attrs.max_qp_init_rd_atom),
		.flow_control = 1,
		.rnr_retry_count = NVT_RNR_RETRY_FOREVER,
	};

	return rdma_accept(queue->id, &param);
}

/*
 * If this returns an error, the CM destroys @id. So it returns 0 once a queue owns the ID,
 * even if accepting fails, and the queue's teardown destroys the ID.
 */
static int listener_request(struct nvt_listener *listener, struct rdma_cm_id *id,
			    const struct rdma_conn_param *conn)
{
	const struct nvme_rdma_cm_req *req = conn->private_data;
	u16 reason = request_check(listener, conn);
	struct nvt_queue *queue;
	int err;

	if (reason)
		return request_reject(id, reason);
	queue = nvt_queue_create(listener, id, le16_to_cpu(req->qid),
				 le16_to_cpu(req->hsqsize) + 1);
	if (IS_ERR(queue))
		return request_reject(id, NVME_RDMA_CM_NO_RSC);

	err = request_accept(queue, conn);
	if (err) {
		pr_info_ratelimited("can't accept a connection: %pe\n", ERR_PTR(err));
		request_reject(id, NVME_RDMA_CM_NO_RSC);
		nvt_sq_close(&queue->sq);
	}
	complete(&queue->cm_replied);
	return 0;
}

static int listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct nvt_listener *listener = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		return listener_request(listener, id, &event->param.conn);
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		mod_delayed_work(nvt_control_wq, &listener->relisten, 0);
		return 0;
	default:
		return 0;
	}
}

static const char *port_service(const struct nvt_address *addr)
{
	return addr->trsvcid[0] ? addr->trsvcid : __stringify(NVME_RDMA_IP_PORT);
}

/* Parses @text, which is the port's address with or without its scope. */
static int port_sockaddr(const struct nvt_port *port, const char *text, struct sockaddr_storage *sa)
{
	int family = port->addr.adrfam == NVMF_ADDR_FAMILY_IP4 ? AF_INET : AF_INET6;

	memset(sa, 0, sizeof(*sa));
	return inet_pton_with_scope(port->net, family, text, port_service(&port->addr), sa);
}

/* Returns -ENXIO if the interface in the address's scope does not exist. */
static int listener_listen(struct nvt_listener *listener)
{
	const struct nvt_port *port = listener->port;
	struct sockaddr_storage sa;
	struct rdma_cm_id *id;
	int err;

	if (port_sockaddr(port, port->addr.traddr, &sa))
		return -ENXIO;
	id = rdma_create_id(port->net, listener_event, listener, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	/* An IPv6 wildcard leaves IPv4 to another port. */
	err = rdma_set_afonly(id, 1);
	if (err)
		goto err_destroy_id;
	err = rdma_bind_addr(id, (struct sockaddr *)&sa);
	if (err)
		goto err_destroy_id;
	err = rdma_listen(id, NVT_BACKLOG);
	if (err)
		goto err_destroy_id;
	listener->id = id;
	return 0;

err_destroy_id:
	rdma_destroy_id(id);
	return err;
}

static void listener_unlisten(struct nvt_listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
}

/* What an errno of listener_listen() says is missing, or NULL if it has another cause. */
static const char *what_is_missing(int err)
{
	switch (err) {
	case -ENXIO:
		return "the interface to exist";
	case -EADDRNOTAVAIL:
		return "an interface to have the address";
	case -ENODEV:
		return "an HCA on the interface";
	default:
		return NULL;
	}
}

/* Logs the outcome of an attempt to listen, unless the last attempt had the same. */
static void listener_report(struct nvt_listener *listener, int err)
{
	const struct nvt_address *addr = &listener->port->addr;

	if (err == listener->waits_for)
		return;
	listener->waits_for = err;
	if (!err)
		pr_info("port %u listens on %s\n", addr->portid, addr->traddr);
	else if (what_is_missing(err))
		pr_notice("port %u on %s waits for %s\n", addr->portid, addr->traddr,
			  what_is_missing(err));
	else
		pr_err("port %u: can't listen on %s, port %s: %pe\n", addr->portid, addr->traddr,
		       port_service(addr), ERR_PTR(err));
}

/* Listens anew. If that fails, listener_relisten() goes on trying. */
static int listener_try(struct nvt_listener *listener)
{
	int err;

	guard(mutex)(&listener->lock);
	listener_unlisten(listener);
	err = listener_listen(listener);
	listener_report(listener, err);
	if (err)
		queue_delayed_work(nvt_control_wq, &listener->relisten, NVT_RELISTEN_INTERVAL);
	return err;
}

static void listener_relisten(struct work_struct *work)
{
	listener_try(container_of(work, struct nvt_listener, relisten.work));
}

/* Checks all of a port's address that can be checked before its interface exists. */
static int port_check(const struct nvt_port *port)
{
	const struct nvt_address *addr = &port->addr;
	const char *scope = strchrnul(addr->traddr, '%');
	char unscoped[NVMF_TRADDR_SIZE];
	struct sockaddr_storage sa;

	if (addr->trtype != NVMF_TRTYPE_RDMA) {
		pr_err("port %u: addr_trtype must be rdma\n", addr->portid);
		return -EINVAL;
	}
	if (addr->adrfam != NVMF_ADDR_FAMILY_IP4 && addr->adrfam != NVMF_ADDR_FAMILY_IP6) {
		pr_err("port %u: addr_adrfam must be ipv4 or ipv6\n", addr->portid);
		return -EINVAL;
	}
	if ((addr->treq & NVME_TREQ_SECURE_CHANNEL_MASK) == NVMF_TREQ_REQUIRED) {
		pr_err("port %u: addr_treq requires a secure channel, and RDMA has none\n",
		       addr->portid);
		return -EINVAL;
	}
	strscpy(unscoped, addr->traddr, scope - addr->traddr + 1);
	if (port_sockaddr(port, unscoped, &sa) || (*scope && sa.ss_family != AF_INET6)) {
		pr_err("port %u: \"%s\" and \"%s\" are not an address and a port number\n",
		       addr->portid, addr->traddr, port_service(addr));
		return -EINVAL;
	}
	if (nvt_addr_is_link_local(&sa) && strlen(scope) < 2) {
		pr_err("port %u: addr_traddr is link-local, so it needs a scope: %s%%INTERFACE\n",
		       addr->portid, unscoped);
		return -EINVAL;
	}
	return 0;
}

/*
 * Listens on an enabled port's address: now, or once the address and its HCA exist. Logs what it
 * waits for, or why it never can.
 */
struct nvt_listener *nvt_listener_start(struct nvt_port *port)
{
	struct nvt_listener *listener;
	int err = port_check(port);

	if (err)
		return ERR_PTR(err);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return ERR_PTR(-ENOMEM);
	listener->port = port;
	INIT_LIST_HEAD(&listener->queues);
	INIT_DELAYED_WORK(&listener->relisten, listener_relisten);
	mutex_init(&listener->lock);

	err = listener_try(listener);
	if (err && !what_is_missing(err)) {
		nvt_listener_stop(listener);
		return ERR_PTR(err);
	}
	return listener;
}

/* Stops listening, closes the port's queues and waits until they are gone. */
void nvt_listener_stop(struct nvt_listener *listener)
{
	struct nvt_queue *queue;

	disable_delayed_work_sync(&listener->relisten);
	listener_unlisten(listener);

	scoped_guard(mutex, &nvt_lock) {
		list_for_each_entry(queue, &listener->queues, entry)
			nvt_sq_close(&queue->sq);
	}
	wait_var_event(&listener->nr_queues, !atomic_read(&listener->nr_queues));
	kfree(listener);
}
