// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cable that leads out of the model: a datagram socket with an Ethernet frame in each
 * datagram, as QEMU's "-netdev socket" has it. Frames wait here while the socket is full.
 */
#include <errno.h>
#include <sys/socket.h>

#include "link/link.h"

#define MAX_WAITING		1024
#define FRAMES_PER_CALL		64
#define STALL_TIMEOUT_NS	NSEC_PER_SEC

struct waiting_frame {
	STAILQ_ENTRY(waiting_frame) node;
	size_t length;
	u8 bytes[];
};

static int cable = -1;
static void (*receive_frame)(const u8 *frame, size_t length);
static STAILQ_HEAD(, waiting_frame) waiting = STAILQ_HEAD_INITIALIZER(waiting);
static unsigned int waiting_count;
/* The other end has stopped reading, as a paused guest does. What does not fit is then lost. */
static bool stalled;

void socket_init(int fd, void (*receive)(const u8 *frame, size_t length))
{
	cable = fd;
	receive_frame = receive;
}

bool socket_is_connected(void)
{
	return cable >= 0;
}

bool socket_is_congested(void)
{
	return waiting_count;
}

static void stall_timeout(struct timer *timer);
static struct timer stall_timer = { .expire = stall_timeout };

/* A frame for an end that has gone is lost. */
static void send_waiting(void)
{
	struct waiting_frame *frame;

	while ((frame = STAILQ_FIRST(&waiting))) {
		ssize_t sent = send(cable, frame->bytes, frame->length, MSG_DONTWAIT);

		if (sent >= 0 || errno != EAGAIN) {
			stalled = false;
			timer_stop(&stall_timer);
		} else if (!stalled) {
			if (!stall_timer.pending)
				timer_start(&stall_timer, STALL_TIMEOUT_NS);
			return;
		}
		STAILQ_REMOVE_HEAD(&waiting, node);
		waiting_count--;
		free(frame);
	}
}

static void stall_timeout(struct timer *timer)
{
	stalled = true;
	send_waiting();
}

void socket_send(const u8 *bytes, size_t length)
{
	struct waiting_frame *frame;

	if (waiting_count == MAX_WAITING)
		return;
	frame = zalloc(sizeof(*frame) + length);
	frame->length = length;
	memcpy(frame->bytes, bytes, length);
	STAILQ_INSERT_TAIL(&waiting, frame, node);
	waiting_count++;
	if (waiting_count == 1)
		send_waiting();
}

/* Moves what it can both ways. */
void socket_serve(void)
{
	u8 frame[MAX_ETHERNET_FRAME];

	send_waiting();
	for (int i = 0; i < FRAMES_PER_CALL; i++) {
		ssize_t length = recv(cable, frame, sizeof(frame), MSG_DONTWAIT | MSG_TRUNC);

		if (length < 0)
			return;
		if (length >= ETH_HLEN && length <= MAX_ETHERNET_FRAME)
			receive_frame(frame, length);
	}
}
