// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "side.h"

void *need(void *result, const char *what)
{
	if (!result)
		err(2, "%s", what);
	return result;
}

void must(int error, const char *what)
{
	if (error)
		errx(2, "%s: %s", what, strerror(error));
}

void open_deep_side(struct side *s, const char *device, enum ibv_qp_type type, size_t bytes,
		    int depth)
{
	struct ibv_qp_init_attr init = { .qp_type = type, .cap = { depth, depth, 1, 1 } };
	struct ibv_port_attr port;

	s->context = open_rdma_device(device);
	must(ibv_query_port(s->context, 1, &port), "port");
	s->lid = port.lid;
	s->pd = need(ibv_alloc_pd(s->context), "PD");
	s->mr = need(ibv_reg_mr(s->pd, need(calloc(1, bytes), "memory"), bytes,
				IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE), "MR");
	s->cq = need(ibv_create_cq(s->context, depth, NULL, NULL, 0), "CQ");
	init.send_cq = s->cq;
	init.recv_cq = s->cq;
	s->qp = need(ibv_create_qp(s->pd, &init), "QP");
}

void open_side(struct side *s, const char *device, enum ibv_qp_type type, size_t bytes)
{
	open_deep_side(s, device, type, bytes, SIDE_DEPTH);
}

/* Takes a QP of any type to RTS, with the largest MTU. A UD QP gets the Q_Key SIDE_QKEY. */
void connect_side(struct side *s, const struct side *peer, int sl, int timeout)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qkey = SIDE_QKEY,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = peer->qp->qp_num,
		.ah_attr = { .dlid = peer->lid, .sl = sl, .port_num = 1 },
		.min_rnr_timer = 1,
		.timeout = timeout,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	must(qp_connect(s->qp, &attr), "connect");
}
