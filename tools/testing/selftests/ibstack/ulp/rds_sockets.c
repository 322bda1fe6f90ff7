// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two RDS sockets on the InfiniBand transport exchange datagrams, and read and
 * write each other's memory.
 *
 * usage: rds_sockets ADDRESS ADDRESS [datagrams-only]
 */
#include <arpa/inet.h>
#include <linux/rds.h>
#include <stdalign.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ibtest.h"

#define MAX_SIZE	(1024 * 1024)
#define BURST		2000
#define GUARD		0x5a

struct end {
	int fd;
	struct sockaddr_in addr;
};

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(struct rds_rdma_args))];
};

static uint8_t sent[MAX_SIZE], received[MAX_SIZE + 1];
static alignas(4096) uint8_t region[MAX_SIZE];

static void open_end(struct end *end, const char *address)
{
	int transport = RDS_TRANS_IB, room = 4 * MAX_SIZE;

	end->addr = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(4000) };
	end->fd = socket(AF_RDS, SOCK_SEQPACKET, 0);
	tap_require(end->fd >= 0 && inet_aton(address, &end->addr.sin_addr));
	tap_require(!setsockopt(end->fd, SOL_RDS, SO_RDS_TRANSPORT, &transport, sizeof(int)));
	tap_require(!setsockopt(end->fd, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(int)));
	tap_require(!setsockopt(end->fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(int)));
	tap_require(!bind(end->fd, (struct sockaddr *)&end->addr, sizeof(end->addr)));
}

static void scramble(uint8_t *buffer, size_t size)
{
	static uint32_t state;

	for (size_t i = 0; i < size; i++) {
		state = state * 1664525 + 1013904223;
		buffer[i] = state >> 24;
	}
}

static void send_data(struct end *from, struct end *to, const void *data, size_t size)
{
	tap_require(sendto(from->fd, data, size, 0, (struct sockaddr *)&to->addr,
			   sizeof(to->addr)) == (ssize_t)size);
}

/* Sends an empty datagram that carries a control message. */
static void send_control(struct end *from, struct end *to, int type, const void *args, size_t size)
{
	union control control = {
		.header = { .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_RDS, .cmsg_type = type },
	};
	struct msghdr message = {
		.msg_name = &to->addr,
		.msg_namelen = sizeof(to->addr),
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(size),
	};

	memcpy(CMSG_DATA(&control.header), args, size);
	tap_require(sendmsg(from->fd, &message, 0) == 0);
}

/* Takes the next datagram or notification, which must carry a control message of @type. */
static void receive_control(struct end *end, int type, void *args, size_t size)
{
	union control control = {};
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };

	tap_require(recvmsg(end->fd, &message, 0) == 0 && control.header.cmsg_type == type);
	memcpy(args, CMSG_DATA(&control.header), size);
}

static bool datagram_arrives(struct end *from, struct end *to, size_t size)
{
	scramble(sent, size);
	send_data(from, to, sent, size);
	return recv(to->fd, received, sizeof(received), 0) == (ssize_t)size &&
	       !memcmp(sent, received, size);
}

/* There are more datagrams than the transport's rings hold. */
static bool burst_keeps_order(struct end *from, struct end *to)
{
	int number;

	for (int i = 0; i < BURST; i++)
		send_data(from, to, &i, sizeof(i));
	for (int i = 0; i < BURST; i++)
		if (recv(to->fd, &number, sizeof(number), 0) != sizeof(number) || number != i)
			return false;
	return true;
}

/* @owner offers @size bytes of the region, and @user reads them into or writes them from @local. */
static bool transfer(struct end *owner, struct end *user, size_t offset, uint8_t *local,
		     size_t size, bool write)
{
	struct rds_get_mr_args offer = {
		.vec = { (uintptr_t)region + offset, size },
		.flags = RDS_RDMA_USE_ONCE | RDS_RDMA_INVALIDATE,
	};
	struct rds_iovec local_vec = { (uintptr_t)local, size };
	struct rds_rdma_args request = {
		.remote_vec = { 0, size },
		.local_vec_addr = (uintptr_t)&local_vec,
		.nr_local = 1,
		.flags = RDS_RDMA_NOTIFY_ME | RDS_RDMA_FENCE | (write ? RDS_RDMA_READWRITE : 0),
		.user_token = size,
	};
	struct rds_rdma_notify notice;

	send_control(owner, user, RDS_CMSG_RDMA_MAP, &offer, sizeof(offer));
	receive_control(user, RDS_CMSG_RDMA_DEST, &request.cookie, sizeof(request.cookie));
	send_control(user, owner, RDS_CMSG_RDMA_ARGS, &request, sizeof(request));
	receive_control(user, RDS_CMSG_RDMA_STATUS, &notice, sizeof(notice));
	return notice.status == RDS_RDMA_SUCCESS && notice.user_token == size &&
	       recv(owner->fd, NULL, 0, 0) == 0;
}

static bool write_lands(struct end *owner, struct end *user, size_t offset, size_t size)
{
	memset(region, GUARD, sizeof(region));
	memset(received, GUARD, sizeof(region));
	scramble(sent, size);
	memcpy(received + offset, sent, size);
	return transfer(owner, user, offset, sent, size, true) &&
	       !memcmp(region, received, sizeof(region));
}

static bool read_returns(struct end *owner, struct end *user, size_t offset, size_t size)
{
	scramble(region + offset, size);
	return transfer(owner, user, offset, received, size, false) &&
	       !memcmp(region + offset, received, size);
}

int main(int argc, char **argv)
{
	static const size_t sizes[] = { 1, 4096, 4097, 100001, MAX_SIZE };
	bool regions = argc == 3;
	struct end a, b;

	tap_require(argc >= 3);
	open_end(&a, argv[1]);
	open_end(&b, argv[2]);

	for (const size_t *size = sizes; size < (&sizes)[1]; size++) {
		size_t offset = *size == MAX_SIZE ? 0 : 4001;

		tap_ok(datagram_arrives(&a, &b, *size) && datagram_arrives(&b, &a, *size),
		       "a datagram of %zu bytes arrives each way", *size);
		if (!regions)
			continue;
		tap_ok(write_lands(&a, &b, offset, *size), "an RDMA write of %zu bytes", *size);
		tap_ok(read_returns(&b, &a, offset, *size), "an RDMA read of %zu bytes", *size);
	}
	tap_ok(burst_keeps_order(&a, &b), "%d datagrams arrive in order", BURST);
	close(a.fd);
	close(b.fd);
	return tap_finish();
}
