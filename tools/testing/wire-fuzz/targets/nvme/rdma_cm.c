// SPDX-License-Identifier: GPL-2.0-only
/* An RDMA CM with one listener, which connects QPs at once and sends no message. */
#include <linux/inet.h>

#include "nvme.h"

struct connection {
	struct rdma_cm_id id;
	struct link *link;	/* NULL once the host has gone */
};

static struct connection listener;

static struct link *link_of(struct rdma_cm_id *id)
{
	return container_of(id, struct connection, id)->link;
}

int inet_pton_with_scope(struct net *net, __kernel_sa_family_t family, const char *address,
			 const char *port, struct sockaddr_storage *result)
{
	result->ss_family = family;
	return 0;
}

struct rdma_cm_id *__rdma_create_kernel_id(struct net *net, rdma_cm_event_handler handler,
					   void *context, enum rdma_ucm_port_space space,
					   enum ib_qp_type type, const char *caller)
{
	listener.id = (struct rdma_cm_id){
		.device = hca, .port_num = other_port(HOST_PORT),
		.event_handler = handler, .context = context,
	};
	listener.id.route.addr.src_addr.ss_family = AF_INET;
	return &listener.id;
}

void rdma_destroy_id(struct rdma_cm_id *id)
{
	if (link_of(id))
		link_of(id)->id = NULL;
	kfree(id);
}

int rdma_create_qp(struct rdma_cm_id *id, struct ib_pd *pd, struct ib_qp_init_attr *attr)
{
	struct ib_qp *qp = ib_create_qp(pd, attr), *host_qp = link_of(id)->host_qp;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	id->qp = qp;
	hca_connect(qp, id->port_num, host_qp->qp_num, -1, IB_MTU_4096);
	hca_connect(host_qp, HOST_PORT, qp->qp_num, -1, IB_MTU_4096);
	return 0;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
	must(ib_destroy_qp(id->qp));
	id->qp = NULL;
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	check_readable(param->private_data, param->private_data_len);
	link_of(id)->accepted = true;
	return 0;
}

/* Gives the listener a request with that private data. Returns whether it accepts. */
bool link_connect(struct link *link, const void *private_data, u8 len)
{
	struct connection *connection = kmemdup(&listener, sizeof(listener), GFP_KERNEL);
	struct rdma_cm_event event = {
		.event = RDMA_CM_EVENT_CONNECT_REQUEST,
		.param.conn = { private_data, len, .initiator_depth = 2 },
	};

	if (!connection)
		return false;
	connection->link = link;
	link->id = &connection->id;
	if (listener.id.event_handler(link->id, &event))
		rdma_destroy_id(link->id);
	return link->accepted;
}

void link_disconnect(struct link *link)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_DISCONNECTED };

	if (link->id) {
		container_of(link->id, struct connection, id)->link = NULL;
		link->id->event_handler(link->id, &event);
	}
	*link = (struct link){};
}
