// SPDX-License-Identifier: GPL-2.0-only
/*
 * The card's end of a remote cable to a switch of softhca's fabric. To that fabric the card
 * is another machine. It only answers: each status from the switch says who the two ends are,
 * and gets a status back. The card takes every frame at once, so it never holds credits.
 */
#include <rdma/softhca_cable.h>

#include "link/link.h"

/* What the card offers: 4X, and EDR */
#define WIDTHS			BIT(1)
#define SPEEDS			BIT(5)
#define BLOCK_BYTES		64
#define CONGESTED_FRAMES	256
/* Frames that have got no credits for this long are lost, so that the card goes on working. */
#define LIFETIME_NS		(8 * NSEC_PER_SEC)

struct held_frame {
	STAILQ_ENTRY(held_frame) node;
	size_t length;
	u8 bytes[];
};

static void restart(struct timer *timer);
static void drop_held(struct timer *timer);

static struct timer silence_timer = { .expire = restart };
static struct timer lifetime_timer = { .expire = drop_held };
/* The data frames that wait for credits. The card has only VL 0. */
static STAILQ_HEAD(, held_frame) held = STAILQ_HEAD_INITIALIZER(held);
static unsigned int held_count;

/* The latest status from the switch */
static struct softhca_cable_header heard_header;
static struct softhca_cable_status heard;

static bool ready, up;
static u32 session = 1, tx_sequence, rx_sequence;
static u32 sent, freed, received[SOFTHCA_CABLE_VLS], unreported;
static u8 partial[MAX_FRAME + VCRC_BYTES];
static size_t partial_length;

/* @length is that of a frame without its VCRC. */
static u32 blocks(size_t length)
{
	return (length + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

static void send_message(enum softhca_cable_type type, const void *body, size_t length)
{
	struct softhca_cable_header header = {
		.magic = htobe32(SOFTHCA_CABLE_MAGIC),
		.type = type,
		.port = heard.port,
		.guid = heard.guid,
		.session = htobe32(session),
		.peer_session = heard_header.session,
		.sequence = htobe32(++tx_sequence),
		.length = htobe16(length),
	};

	for (size_t offset = 0; offset < length; offset += SOFTHCA_CABLE_PIECE) {
		header.offset = htobe16(offset);
		udp_reply(&header, sizeof(header), body + offset,
			  MIN(length - offset, SOFTHCA_CABLE_PIECE));
	}
}

static void send_status(void)
{
	struct softhca_cable_status status = {
		.guid = heard_header.guid,
		.port = heard_header.port,
		.widths = ready ? WIDTHS : 0,
		.speeds = ready ? SPEEDS : 0,
		.sent[0] = htobe32(sent),
	};

	for (int vl = 0; vl < SOFTHCA_CABLE_VLS; vl++)
		status.freed[vl] = htobe32(received[vl]);
	unreported = 0;
	send_message(SOFTHCA_CABLE_STATUS, &status, sizeof(status));
}

static void send_frame(const u8 *bytes, size_t length)
{
	u8 frame[MAX_FRAME + VCRC_BYTES];

	memcpy(frame, bytes, length);
	send_message(SOFTHCA_CABLE_FRAME, frame, infiniband_add_crcs(frame, length));
}

static void free_first_held(void)
{
	struct held_frame *frame = STAILQ_FIRST(&held);

	STAILQ_REMOVE_HEAD(&held, node);
	held_count--;
	free(frame);
	timer_stop(&lifetime_timer);
}

static void drop_held(struct timer *timer)
{
	while (held_count)
		free_first_held();
}

static void send_held(void)
{
	struct held_frame *frame;

	while ((frame = STAILQ_FIRST(&held))) {
		if (sent + blocks(frame->length) - freed > SOFTHCA_CABLE_BUFFER_BLOCKS) {
			if (!lifetime_timer.pending)
				timer_start(&lifetime_timer, LIFETIME_NS);
			return;
		}
		sent += blocks(frame->length);
		send_frame(frame->bytes, frame->length);
		free_first_held();
	}
}

/* Takes the link down. The next status from the switch trains it again. */
void fabric_retrain(bool card_is_ready)
{
	ready = card_is_ready;
	up = false;
	session++;
	sent = 0;
	memset(received, 0, sizeof(received));
	partial_length = 0;
	drop_held(NULL);
	timer_stop(&silence_timer);
}

static void restart(struct timer *timer)
{
	fabric_retrain(ready);
	link_update();
}

/* Returns whether the link is up. */
bool fabric_train(bool card_is_ready)
{
	if (card_is_ready != ready)
		fabric_retrain(card_is_ready);
	return up;
}

bool fabric_is_congested(void)
{
	return held_count >= CONGESTED_FRAMES;
}

void fabric_send(const u8 *bytes, size_t length)
{
	struct held_frame *frame;

	if (infiniband_lane(bytes) == MANAGEMENT_VL) {
		send_frame(bytes, length);
		return;
	}
	frame = zalloc(sizeof(*frame) + length);
	frame->length = length;
	memcpy(frame->bytes, bytes, length);
	STAILQ_INSERT_TAIL(&held, frame, node);
	held_count++;
	send_held();
}

static bool is_newer(const struct softhca_cable_header *header)
{
	return (int32_t)(be32toh(header->sequence) - rx_sequence) > 0;
}

static void advance(const struct softhca_cable_header *header)
{
	rx_sequence = be32toh(header->sequence);
	partial_length = 0;
	timer_start(&silence_timer, SOFTHCA_CABLE_TIMEOUT_MS * (NSEC_PER_SEC / 1000));
}

static void receive_status(const struct softhca_cable_header *header, const u8 *body)
{
	bool echoed = be32toh(header->peer_session) == session;

	if (up && (!echoed || !is_newer(header)))
		return;
	if (up && header->session != heard_header.session) {
		restart(NULL);
		echoed = false;
	}
	heard_header = *header;
	memcpy(&heard, body, sizeof(heard));
	if (echoed && ready && heard.widths & WIDTHS && heard.speeds & SPEEDS) {
		advance(header);
		for (int vl = 0; vl < SOFTHCA_CABLE_VLS; vl++)
			received[vl] = be32toh(heard.sent[vl]);
		freed = be32toh(heard.freed[0]);
		up = true;
		link_update();
	}
	send_status();
	send_held();
}

static void receive_frame(size_t length)
{
	u8 expected[MAX_FRAME + VCRC_BYTES];
	unsigned int vl = infiniband_lane(partial);

	if (!infiniband_has_headers(partial, length))
		return;
	memcpy(expected, partial, length);
	if (memcmp(partial, expected, infiniband_add_crcs(expected, length)))
		return;
	link_receive_from_socket(partial, length);
	if (vl >= SOFTHCA_CABLE_VLS)
		return;
	received[vl] += blocks(length);
	unreported += blocks(length);
	if (unreported >= SOFTHCA_CABLE_BUFFER_BLOCKS / 4)
		send_status();
}

static void receive_piece(const struct softhca_cable_header *header, const u8 *body, size_t size)
{
	size_t length = be16toh(header->length);

	if (!up || be32toh(header->peer_session) != session ||
	    header->session != heard_header.session)
		return;
	if (is_newer(header))
		advance(header);
	if (be32toh(header->sequence) != rx_sequence || !size || length > sizeof(partial) ||
	    be16toh(header->offset) != partial_length || partial_length + size > length)
		return;
	memcpy(partial + partial_length, body, size);
	partial_length += size;
	if (partial_length == length && length > VCRC_BYTES)
		receive_frame(length - VCRC_BYTES);
}

void fabric_receive(const u8 *datagram, size_t length)
{
	struct softhca_cable_header header;

	if (length < sizeof(header))
		return;
	memcpy(&header, datagram, sizeof(header));
	length -= sizeof(header);
	if (be32toh(header.magic) != SOFTHCA_CABLE_MAGIC)
		return;
	if (header.type == SOFTHCA_CABLE_STATUS && length == sizeof(heard))
		receive_status(&header, datagram + sizeof(header));
	else if (header.type == SOFTHCA_CABLE_FRAME)
		receive_piece(&header, datagram + sizeof(header), length);
}
