// SPDX-License-Identifier: GPL-2.0-only
/*
 * The datagrams that arrive on remote cables. A link keeps its packets in order, so a
 * datagram that is late or repeated is dropped, and so is a frame that lacks a piece. To
 * the fabric that is a cable with bit errors, and the port counts it so.
 */
#include "fabric/subnet/remote.h"

/* A datagram whose header has been checked. Its body is at @body_at in @skb. */
struct datagram {
	struct softhca_cable_header header;
	const struct sk_buff *skb;
	unsigned int body_at;
	unsigned int body_len;
	u32 session;
	u32 sequence;
};

static bool lengths_valid(const struct datagram *dg)
{
	unsigned int offset = be16_to_cpu(dg->header.offset);
	unsigned int length = be16_to_cpu(dg->header.length);

	switch (dg->header.type) {
	case SOFTHCA_CABLE_STATUS:
		return !offset && length == sizeof(struct softhca_cable_status) &&
		       dg->body_len == length;
	case SOFTHCA_CABLE_FRAME:
		return dg->body_len && length <= FABRIC_MAX_FRAME &&
		       offset + dg->body_len <= length;
	default:
		return false;
	}
}

static bool is_newer(const struct fabric_remote *remote, const struct datagram *dg)
{
	return (s32)(dg->sequence - remote->rx_sequence) > 0;
}

static bool echoes_us(const struct fabric_remote *remote, const struct datagram *dg)
{
	return be32_to_cpu(dg->header.peer_session) == remote->session;
}

/* Moves on to a newer status or frame. Anything before it that has not come whole is lost. */
static void advance(struct fabric_remote *remote, const struct datagram *dg)
{
	if (remote->partial || dg->sequence != remote->rx_sequence + 1 || dg->header.offset)
		fabric_count_damage(remote->port);
	kfree_skb(remote->partial);
	remote->partial = NULL;
	remote->rx_sequence = dg->sequence;
	remote->silence_ms = 0;
}

static void take_credits(struct fabric_remote *remote, const struct softhca_cable_status *status)
{
	for (int vl = 0; vl < FABRIC_DATA_VLS; vl++) {
		s32 held = remote->lanes[vl].charged - be32_to_cpu(status->freed[vl]);
		s32 unsent = remote->lanes[vl].charged - remote->lanes[vl].sent;

		/* Whatever the far end says, it has not freed what is still here. */
		remote->stand_in->lanes[vl].used = max(held, unsent);
		remote->lanes[vl].received = be32_to_cpu(status->sent[vl]);
		fabric_remote_report_credits(remote, vl);
	}
	fabric_schedule_port(remote->port);
}

/* A status while the link is down. It comes up once the far end has heard our session. */
static void train(struct fabric_remote *remote, const struct datagram *dg,
		  const struct softhca_cable_status *status)
{
	struct fabric_rate offer = { status->widths, status->speeds };

	if (remote->peer_session != dg->session) {
		remote->peer_session = dg->session;
		fabric_remote_send_status(remote);
	}
	if (!echoes_us(remote, dg))
		return;
	remote->rate = fabric_best_rate(remote->offer, offer);
	if (!remote->rate.width)
		return;
	remote->rx_sequence = dg->sequence;
	take_credits(remote, status);
	fabric_remote_send_status(remote);
	fabric_machines_update_links();
}

static void receive_status(struct fabric_remote *remote, const struct datagram *dg)
{
	const struct fabric_port *stand_in = remote->stand_in;
	struct softhca_cable_status status;

	if (skb_copy_bits(dg->skb, dg->body_at, &status, sizeof(status)))
		return;
	if (be64_to_cpu(status.guid) != stand_in->node->id.guid || status.port != stand_in->num) {
		pr_warn_ratelimited("%pISpc has another cable at port %u of %#llx; do the topologies differ?\n",
				    &remote->machine->address, remote->port->num,
				    remote->port->node->id.guid);
		return;
	}
	if (!remote->rate.width) {
		train(remote, dg, &status);
		return;
	}
	if (!echoes_us(remote, dg) || !is_newer(remote, dg))
		return;
	if (dg->session != remote->peer_session) {
		remote->peer_session = dg->session;
		fabric_remote_start_session(remote);
		return;
	}
	advance(remote, dg);
	take_credits(remote, &status);
}

static bool is_of_link(const struct fabric_remote *remote, const struct datagram *dg)
{
	return remote->rate.width && echoes_us(remote, dg) && dg->session == remote->peer_session;
}

/* Returns the frame if this piece is its last. */
static struct sk_buff *receive_piece(struct fabric_remote *remote, const struct datagram *dg)
{
	unsigned int offset = be16_to_cpu(dg->header.offset);
	unsigned int length = be16_to_cpu(dg->header.length);
	struct sk_buff *frame;

	if (!is_of_link(remote, dg))
		return NULL;
	if (is_newer(remote, dg)) {
		advance(remote, dg);
		if (offset)
			return NULL;
		remote->partial = softhca_packet_alloc(length);
		if (!remote->partial)
			fabric_count_error(remote->port, FABRIC_OVERRUN_ERRORS);
	}
	frame = remote->partial;
	if (!frame || dg->sequence != remote->rx_sequence || offset != frame->len ||
	    dg->body_len > skb_tailroom(frame))
		return NULL;
	if (skb_copy_bits(dg->skb, dg->body_at, skb_put(frame, dg->body_len), dg->body_len) ||
	    frame->len < length)
		return NULL;
	remote->partial = NULL;
	return frame;
}

/* Takes over a frame that fabric_frame_parse() has accepted. */
static void accept_packet(struct fabric_remote *remote, struct sk_buff *skb, u8 hops)
{
	struct fabric_packet *packet = fabric_packet(skb);
	struct fabric_port *port = remote->port;
	unsigned int vl = packet->vl;

	if (!packet->smp)
		remote->lanes[vl].received += fabric_blocks(packet);
	if (!rcu_access_pointer(port->peer)) {
		kfree_skb(skb);
		return;
	}
	/* The far end has ignored its credits. Our own duplicates may fill a second buffer. */
	if (!packet->smp && port->lanes[vl].used >= 2 * SOFTHCA_CABLE_BUFFER_BLOCKS) {
		fabric_drop_packet(port, skb, FABRIC_OVERRUN_ERRORS);
		return;
	}
	/* While its hops are 0, a capture of everything takes it too. */
	if (fabric_capture_matches(port, packet))
		fabric_capture_packet(skb);
	packet->hops = max_t(u8, hops, 1);
	fabric_cable_deliver(port, skb);
	if (vl != FABRIC_MANAGEMENT_VL)
		fabric_remote_report_credits(remote, vl);
}

static struct fabric_remote *cable_of(const struct fabric_machine *machine,
				      const struct datagram *dg)
{
	return fabric_remote_find(machine, be64_to_cpu(dg->header.guid), dg->header.port);
}

/* The CRCs take long, so they are checked without the lock. The cable may change meanwhile. */
static void receive_frame(struct fabric_machine *machine, const struct datagram *dg,
			  struct sk_buff *frame)
{
	int err = fabric_frame_parse(frame);
	struct fabric_remote *remote;

	guard(fabric_traffic)();
	remote = cable_of(machine, dg);
	if (remote && err == -EILSEQ) {
		fabric_count_damage(remote->port);
	} else if (remote && err) {
		fabric_count_error(remote->port, FABRIC_MALFORMED_ERRORS);
	} else if (remote && is_of_link(remote, dg) && dg->sequence == remote->rx_sequence) {
		accept_packet(remote, frame, dg->header.hops);
		return;
	}
	kfree_skb(frame);
}

/* Returns a frame if @dg completes one. */
static struct sk_buff *receive_datagram(struct fabric_machine *machine, const struct datagram *dg)
{
	struct fabric_remote *remote;

	guard(fabric_traffic)();
	remote = cable_of(machine, dg);
	if (!remote)
		return NULL;
	if (!dg->session || !lengths_valid(dg))
		fabric_count_error(remote->port, FABRIC_MALFORMED_ERRORS);
	else if (dg->header.type == SOFTHCA_CABLE_STATUS)
		receive_status(remote, dg);
	else
		return receive_piece(remote, dg);
	return NULL;
}

/* Handles the datagram from @machine that starts at @offset in @skb. The caller frees @skb. */
void fabric_remote_receive(struct fabric_machine *machine, const struct sk_buff *skb,
			   unsigned int offset)
{
	struct datagram dg = { .skb = skb, .body_at = offset + sizeof(dg.header) };
	struct sk_buff *frame;

	if (skb_copy_bits(skb, offset, &dg.header, sizeof(dg.header)) ||
	    be32_to_cpu(dg.header.magic) != SOFTHCA_CABLE_MAGIC)
		return;
	dg.body_len = skb->len - dg.body_at;
	dg.session = be32_to_cpu(dg.header.session);
	dg.sequence = be32_to_cpu(dg.header.sequence);
	frame = receive_datagram(machine, &dg);
	if (frame)
		receive_frame(machine, &dg, frame);
}
