// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moves messages of odd lengths over an RC connection and checks every byte, as
 * the pingpongs look at one byte of each page only. It takes their options.
 *
 * For each length the client sends a message, writes a second into the server's
 * memory and reads a third from it. An atomic counts the rounds, so a repeated
 * request that was carried out twice shows too.
 *
 * usage: exchange -d DEVICE -g GID_INDEX [SERVER]
 */
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <stdint.h>
#include <unistd.h>

#include "verbs_util.h"

#define CONTROL_PORT	18515
#define AREA_SIZE	70000
#define GUARD		0xa5
#define ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

static const uint32_t lengths[] = {
	1, 2, 3, 5, 7, 255, 1021, 1023, 1024, 1025, 1027, 2049, 4095, 4097, 12345, 65537,
};

enum area { SENT, WRITTEN, READ, AREAS };

static struct memory {
	uint64_t counter;
	uint8_t area[AREAS][AREA_SIZE];
} memory;

static struct end {
	union ibv_gid gid;
	struct memory *memory;
	uint32_t qpn, rkey;
} here, there;

static struct ibv_mr *mr;
static struct ibv_cq *cq;
static struct ibv_qp *qp;
static enum ibv_mtu mtu;
static int control_socket;

static void open_control_socket(const char *server)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(CONTROL_PORT) };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	if (server) {
		tap_require(inet_aton(server, &address.sin_addr));
		tap_require(!connect(fd, (void *)&address, sizeof(address)));
		control_socket = fd;
		return;
	}
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	tap_require(!bind(fd, (void *)&address, sizeof(address)) && !listen(fd, 1));
	control_socket = accept(fd, NULL, NULL);
	close(fd);
}

static void swap_with_peer(const void *mine, void *theirs, ssize_t size)
{
	tap_require(write(control_socket, mine, size) == size);
	tap_require(recv(control_socket, theirs, size, MSG_WAITALL) == size);
}

static void wait_for_peer(void)
{
	char token = 0;

	swap_with_peer(&token, &token, 1);
}

static void create_qp(const char *name, int gid_index)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 4, 4, 1, 1 } };
	struct ibv_context *context = open_rdma_device(name);
	struct ibv_port_attr port;

	tap_require(!ibv_query_port(context, 1, &port));
	mtu = port.active_mtu;
	tap_require(!ibv_query_gid(context, 1, gid_index, &here.gid));
	mr = ibv_reg_mr(ibv_alloc_pd(context), &memory, sizeof(memory), ACCESS);
	cq = ibv_create_cq(context, 8, NULL, NULL, 0);
	tap_require(mr && cq);
	init.send_cq = cq;
	init.recv_cq = cq;
	qp = ibv_create_qp(mr->pd, &init);
	tap_require(qp);
	here.memory = &memory;
	here.qpn = qp->qp_num;
	here.rkey = mr->rkey;
}

static void connect_qp(int gid_index)
{
	struct ibv_qp_attr attr = {
		.port_num = 1, .qp_access_flags = ACCESS, .path_mtu = mtu,
		.dest_qp_num = there.qpn, .max_dest_rd_atomic = 1, .max_rd_atomic = 1,
		.min_rnr_timer = 12, .timeout = 15, .retry_cnt = 7, .rnr_retry = 7,
		/* The sequence numbers wrap during the run. */
		.rq_psn = 0xffffc0, .sq_psn = 0xffffc0,
		.ah_attr = {
			.is_global = 1, .port_num = 1,
			.grh = { .dgid = there.gid, .sgid_index = gid_index, .hop_limit = 64 },
		},
	};

	tap_require(!qp_connect(qp, &attr));
}

static uint8_t byte_of(enum area area, uint32_t length, uint32_t offset)
{
	return offset < length ? (offset * 2654435761u + length * 97 + area) >> 13 : GUARD;
}

/* A length of 0 leaves only guard bytes. */
static void fill(enum area area, uint32_t length)
{
	for (uint32_t i = 0; i < AREA_SIZE; i++)
		memory.area[area][i] = byte_of(area, length, i);
}

static bool holds(enum area area, uint32_t length)
{
	for (uint32_t i = 0; i < AREA_SIZE; i++)
		if (memory.area[area][i] != byte_of(area, length, i))
			return false;
	return true;
}

/* Returns the length that the next completion reports. */
static uint32_t complete(void)
{
	struct ibv_wc wc;

	tap_require(wait_for_wc(cq, &wc));
	if (wc.status)
		tap_diag("%s", ibv_wc_status_str(wc.status));
	tap_require(wc.status == IBV_WC_SUCCESS);
	return wc.byte_len;
}

static void request(enum ibv_wr_opcode opcode, void *local, uint32_t length)
{
	uint64_t remote = (uintptr_t)there.memory + ((uintptr_t)local - (uintptr_t)&memory);
	struct ibv_sge sge = { (uintptr_t)local, length, mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge, .num_sge = 1, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { remote, there.rkey },
	};

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.compare_add = 1;
		wr.wr.atomic.rkey = there.rkey;
	}
	tap_require(!ibv_post_send(qp, &wr, &bad));
	complete();
}

static bool client_round(uint32_t length, uint64_t round)
{
	fill(SENT, length);
	fill(WRITTEN, length);
	fill(READ, 0);
	wait_for_peer();
	request(IBV_WR_SEND, memory.area[SENT], length);
	request(IBV_WR_RDMA_WRITE, memory.area[WRITTEN], length);
	request(IBV_WR_RDMA_READ, memory.area[READ], length);
	request(IBV_WR_ATOMIC_FETCH_AND_ADD, &memory.counter, sizeof(memory.counter));
	wait_for_peer();
	return holds(READ, length) && memory.counter == round;
}

static bool server_round(uint32_t length, uint64_t round)
{
	struct ibv_sge sge = { (uintptr_t)memory.area[SENT], AREA_SIZE, mr->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	fill(SENT, 0);
	fill(WRITTEN, 0);
	fill(READ, length);
	tap_require(!ibv_post_recv(qp, &wr, &bad));
	wait_for_peer();
	wait_for_peer();
	return complete() == length && holds(SENT, length) && holds(WRITTEN, length) &&
	       memory.counter == round + 1;
}

int main(int argc, char **argv)
{
	const char *server = argc > 5 ? argv[5] : NULL;

	tap_require(argc >= 5 && !strcmp(argv[1], "-d") && !strcmp(argv[3], "-g"));
	create_qp(argv[2], atoi(argv[4]));
	open_control_socket(server);
	swap_with_peer(&here, &there, sizeof(here));
	connect_qp(atoi(argv[4]));
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		tap_ok((server ? client_round : server_round)(lengths[i], i),
		       "%u bytes", lengths[i]);
	return tap_finish();
}
