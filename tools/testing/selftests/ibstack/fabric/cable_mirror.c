// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plays the far machine of topologies/mirrored.topo, whose nodes are images of the near ones:
 * a datagram for a node's image goes back to the node itself. So one kernel has both ends of
 * real remote cables. The file "spoiled" makes it a bad network while it exists.
 */
#include <endian.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "far_machine.h"

#define IMAGE_BIT	0x800
/* One datagram in this many has each fault. */
#define FAULT_INTERVAL	1000

enum fault { LOSE, REPEAT, HOLD_BACK, REPLAY, CUT, DAMAGE };

struct datagram {
	struct softhca_cable_header header;
	union {
		struct softhca_cable_status status;
		unsigned char bytes[SOFTHCA_CABLE_PIECE];
	};
	ssize_t length;
};

static int sock;

static void pass_on(const struct datagram *dg)
{
	if (dg->length)
		send(sock, dg, dg->length, 0);
}

static void spoil(struct datagram *dg)
{
	/* A damaged status has wrong credits, which UDP's checksum would have caught. */
	size_t first = offsetof(struct softhca_cable_status, sent);
	size_t body = dg->length - sizeof(dg->header);
	static struct datagram held, old;

	switch (random() % FAULT_INTERVAL) {
	case LOSE:
		return;
	case REPEAT:
		pass_on(dg);
		break;
	case HOLD_BACK:
		held = *dg;
		return;
	case REPLAY:
		pass_on(&old);
		old = *dg;
		break;
	case CUT:
		dg->length = 1 + random() % dg->length;
		break;
	case DAMAGE:
		if (dg->header.type == SOFTHCA_CABLE_FRAME)
			first = 0;
		dg->bytes[first + random() % (body - first)] ^= 1 << random() % 8;
		break;
	}
	pass_on(dg);
	pass_on(&held);
	held.length = 0;
}

int main(void)
{
	struct datagram dg;

	sock = open_far_socket();
	for (;;) {
		dg.length = recv(sock, &dg, offsetof(struct datagram, length), 0);
		if (dg.length <= (ssize_t)sizeof(dg.header))
			continue;
		dg.header.guid ^= htobe64(IMAGE_BIT);
		if (dg.header.type == SOFTHCA_CABLE_STATUS)
			dg.status.guid ^= htobe64(IMAGE_BIT);
		if (access("spoiled", F_OK))
			pass_on(&dg);
		else
			spoil(&dg);
	}
}
