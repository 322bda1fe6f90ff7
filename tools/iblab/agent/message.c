// SPDX-License-Identifier: GPL-2.0-only
/* Sends and receives whole messages. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "message.h"

#define PROBE_SECONDS	3
#define SILENT_PROBES	10

static bool transfer(int fd, bool sending, void *buffer, size_t length)
{
	while (length) {
		ssize_t done = sending ? write(fd, buffer, length) : read(fd, buffer, length);

		if (done <= 0)
			return false;
		buffer += done;
		length -= done;
	}
	return true;
}

/* Returns false if the other end has gone. */
bool send_message(int fd, enum message type, const void *payload, size_t length)
{
	struct header header = { type, length };

	return transfer(fd, true, &header, sizeof(header)) &&
	       transfer(fd, true, (void *)payload, length);
}

/* Returns the payload, for free(), or NULL if the other end has gone. */
void *receive_message(int fd, struct header *header)
{
	void *payload;

	if (!transfer(fd, false, header, sizeof(*header)))
		return NULL;
	payload = calloc((size_t)header->length + 1, 1);
	if (payload && transfer(fd, false, payload, header->length))
		return payload;
	free(payload);
	return NULL;
}

/* Has a TCP connection send each message at once, and end if the other host has crashed. */
void tune_connection(int socket)
{
	setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ PROBE_SECONDS }, sizeof(int));
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ PROBE_SECONDS }, sizeof(int));
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){ SILENT_PROBES }, sizeof(int));
}
