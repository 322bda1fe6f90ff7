// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <err.h>

#include "far_machine.h"

int open_far_socket(void)
{
	struct sockaddr_in near = {
		.sin_family = AF_INET,
		.sin_port = htons(SOFTHCA_CABLE_UDP_PORT),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	}, far = near;
	int sock = socket(AF_INET, SOCK_DGRAM, 0);
	/* More than the cables' credits let the other end send */
	int room = 32 << 20;

	far.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1);
	if (setsockopt(sock, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) ||
	    bind(sock, (struct sockaddr *)&far, sizeof(far)) ||
	    connect(sock, (struct sockaddr *)&near, sizeof(near)))
		err(2, "the far machine's socket");
	return sock;
}
