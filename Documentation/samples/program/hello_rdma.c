// SPDX-License-Identifier: GPL-2.0-only
/* hello_rdma FROM TO: sends a message between the RDMA devices of two local IP addresses. */
#include <err.h>
#include <pthread.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>

#define PORT "7471"

static void must(int worked, const char *step)
{
	if (!worked)
		err(1, "cannot %s", step);
}

static struct rdma_addrinfo *look_up(const char *address, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *info;

	if (rdma_getaddrinfo(address, PORT, &hints, &info))
		errx(1, "%s is not an address", address);
	return info;
}

/* An endpoint has a queue pair (QP), and a completion queue for each direction. */
static struct rdma_cm_id *create_endpoint(struct rdma_addrinfo *info)
{
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_cm_id *id;

	must(!rdma_create_ep(&id, info, NULL, &attr), "create an endpoint");
	return id;
}

static void *serve(void *listener)
{
	char message[64] = "";
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	must(!rdma_get_request(listener, &id), "take a request");
	mr = rdma_reg_msgs(id, message, sizeof(message));
	must(mr && !rdma_post_recv(id, NULL, message, sizeof(message), mr), "post a receive");
	must(!rdma_accept(id, NULL), "accept");
	must(rdma_get_recv_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS, "receive");
	printf("%s received \"%.*s\"\n", ibv_get_device_name(id->verbs->device), (int)wc.byte_len,
	       message);
	return NULL;
}

int main(int argc, char **argv)
{
	struct rdma_cm_id *listener, *id;
	struct rdma_addrinfo *from, *to;
	char message[64];
	struct ibv_mr *mr;
	struct ibv_wc wc;
	pthread_t server;
	int length;

	if (argc != 3)
		errx(2, "usage: hello_rdma FROM TO");
	listener = create_endpoint(look_up(argv[2], RAI_PASSIVE));
	must(!rdma_listen(listener, 1), "listen");
	must(!pthread_create(&server, NULL, serve, listener), "start the server");

	/* Without a source address, the connection would stay within the listener's device. */
	from = look_up(argv[1], RAI_PASSIVE);
	to = look_up(argv[2], 0);
	((struct sockaddr_in *)from->ai_src_addr)->sin_port = 0;
	to->ai_src_addr = from->ai_src_addr;
	to->ai_src_len = from->ai_src_len;
	id = create_endpoint(to);
	must(!rdma_connect(id, NULL), "connect");

	length = snprintf(message, sizeof(message), "hello from %.32s",
			  ibv_get_device_name(id->verbs->device));
	mr = rdma_reg_msgs(id, message, length);
	must(mr && !rdma_post_send(id, NULL, message, length, mr, 0), "post a send");
	must(rdma_get_send_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS, "send");
	pthread_join(server, NULL);
	return 0;
}
