// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cable: between two cards, or from one to the outside. It loses nothing unless told
 * to. A frame waits until its sender's turn is over, so that no QP is entered while it sends.
 */
#include "ethernet/ethernet.h"
#include "link/link.h"

struct queued_frame {
	STAILQ_ENTRY(queued_frame) node;
	struct card *to;
	unsigned int where;
	u32 looped_from;
	size_t length;
	u8 bytes[];
};

static STAILQ_HEAD(, queued_frame) in_flight = STAILQ_HEAD_INITIALIZER(in_flight);
/* The second is NULL if the cable leads outside, or nowhere. */
static struct card *ends[2];
static bool pulled;

void link_init(struct card *cards, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		ends[i] = &cards[i];
}

static bool is_ready(const struct card *card)
{
	if (!card)
		return socket_is_connected();
	return card->state == FIRMWARE_RUNNING && !card->port.disabled;
}

static bool leads_to_switch(void)
{
	return socket_is_connected() && !ends[0]->ethernet;
}

static void set_both_ports(bool up)
{
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (ends[i])
			port_set_link(ends[i], up);
}

/* Call it when either end may have become ready, or stopped being so. */
void link_update(void)
{
	bool ready = !pulled && is_ready(ends[0]) && is_ready(ends[1]);

	set_both_ports(leads_to_switch() ? fabric_train(ready) : ready);
}

void link_retrain(void)
{
	set_both_ports(false);
	if (leads_to_switch())
		fabric_retrain(false);
	link_update();
}

void link_plug(bool plugged)
{
	pulled = !plugged;
	link_update();
}

static void enqueue(struct card *to, unsigned int where, const u8 *bytes, size_t length,
		    u32 looped_from)
{
	struct queued_frame *frame = zalloc(sizeof(*frame) + length);

	*frame = (struct queued_frame) {
		.to = to, .where = where, .looped_from = looped_from, .length = length,
	};
	memcpy(frame->bytes, bytes, length);
	STAILQ_INSERT_TAIL(&in_flight, frame, node);
}

void link_send(struct card *from, unsigned int where, const u8 *frame, size_t length, u32 sender)
{
	struct card *peer = from == ends[0] ? ends[1] : ends[0];
	u64 *counters = from->port.counters;

	if (where & TO_SELF)
		enqueue(from, TO_SELF, frame, length, sender);
	if (!(where & TO_CABLE))
		return;
	if (port_state(&from->port) == PORT_DOWN) {
		counters[SEND_DISCARDS]++;
		return;
	}
	counters[SENT_BYTES] += length;
	counters[SENT_PACKETS]++;
	counters[where & TO_GROUP ? SENT_MULTICAST : SENT_UNICAST]++;
	if (from->faults.loss_interval && !(random() % from->faults.loss_interval))
		return;
	capture_frame(frame, length);
	if (peer)
		enqueue(peer, where & ~TO_SELF, frame, length, 0);
	else if (leads_to_switch())
		fabric_send(frame, length);
	else
		socket_send(frame, length);
}

void link_send_packet(struct card *from, const struct packet *packet)
{
	if (from->ethernet)
		roce_send(from, packet);
	else
		infiniband_send(from, packet);
}

void link_receive_from_socket(const u8 *frame, size_t length)
{
	/* The lowest bit of an Ethernet address marks a group. */
	bool to_group = ends[0]->ethernet ? frame[0] & 1 : infiniband_is_multicast(frame);

	capture_frame(frame, length);
	enqueue(ends[0], to_group ? TO_CABLE | TO_GROUP : TO_CABLE, frame, length, 0);
}

/* While frames wait to leave the model, the cards start no more work. */
bool link_is_congested(void)
{
	return socket_is_congested() || fabric_is_congested();
}

static void receive(const struct queued_frame *frame)
{
	u64 *counters = frame->to->port.counters;
	bool looped = frame->where & TO_SELF;

	if (!looped) {
		if (port_state(&frame->to->port) == PORT_DOWN)
			return;
		counters[RECEIVED_BYTES] += frame->length;
		counters[RECEIVED_PACKETS]++;
		counters[frame->where & TO_GROUP ? RECEIVED_MULTICAST : RECEIVED_UNICAST]++;
	}
	if (frame->to->ethernet)
		ethernet_receive(frame->to, frame->bytes, frame->length, frame->looped_from);
	else
		infiniband_receive(frame->to, frame->bytes, frame->length, looped);
}

/* Hands over all frames, and the acknowledgments that they cause. */
void link_deliver(void)
{
	struct queued_frame *frame;

	while ((frame = STAILQ_FIRST(&in_flight))) {
		STAILQ_REMOVE_HEAD(&in_flight, node);
		receive(frame);
		free(frame);
	}
}
