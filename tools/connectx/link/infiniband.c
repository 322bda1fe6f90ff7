// SPDX-License-Identifier: GPL-2.0-only
/*
 * The InfiniBand link and network layers: the LRH and the GRH (IBA 7.7 and 8.3).
 * Nothing can damage a frame between two modelled cards, so its CRCs are computed only
 * when it is captured or leaves for a switch.
 */
#include "link/link.h"
#include "transport/qp.h"

#define LRH_BYTES	8
#define LRH_VL		BITS(0, 4)
#define LRH_SL		BITS(8, 4)
#define LRH_NEXT	BITS(14, 2)
#define LRH_DLID	BITS(16, 16)
#define LRH_WORDS	BITS(37, 11)
#define LRH_SLID	BITS(48, 16)
#define NEXT_IS_BTH	2
#define NEXT_IS_GRH	3

#define VCRC_POLYNOMIAL	0xd008

static void make_gid(const struct port *port, unsigned int index, u8 *gid)
{
	set_be(gid, 8, get_bits(port->info, PI_GID_PREFIX));
	set_be(gid + 8, 8, port->guids[index % NUM_GUIDS]);
}

static size_t header_length(const u8 *frame)
{
	return get_bits(frame, LRH_NEXT) == NEXT_IS_GRH ? LRH_BYTES + GRH_BYTES : LRH_BYTES;
}

unsigned int infiniband_lane(const u8 *frame)
{
	return get_bits(frame, LRH_VL);
}

static bool is_multicast(u16 lid)
{
	return lid >= MULTICAST_LID && lid != PERMISSIVE_LID;
}

bool infiniband_is_multicast(const u8 *frame)
{
	return is_multicast(get_bits(frame, LRH_DLID));
}

/* Is a frame with no VCRC long enough for its route headers, a BTH and an ICRC? */
bool infiniband_has_headers(const u8 *frame, size_t length)
{
	return length >= LRH_BYTES && length >= header_length(frame) + BTH_BYTES + ICRC_BYTES;
}

static unsigned int destinations(const struct port *port, u16 lid, bool is_smp)
{
	unsigned int cable = is_smp || port_state(port) == PORT_ACTIVE ? TO_CABLE : 0;

	if (port_has_lid(port, lid))
		return TO_SELF;
	if (is_multicast(lid))
		return TO_SELF | TO_GROUP | cable;
	return cable;
}

void infiniband_send(struct card *card, const struct packet *packet)
{
	const struct path *path = &packet->path;
	bool is_smp = packet->service == SERVICE_UD && !packet->source_qp;
	const struct port *port = &card->port;
	u16 low_bits = BIT(get_bits(port->info, PI_LMC)) - 1;
	u16 source = (get_bits(port->info, PI_LID) & ~low_bits) | (path->source_bits & low_bits);
	size_t headers = path->global ? LRH_BYTES + GRH_BYTES : LRH_BYTES;
	u8 frame[MAX_FRAME], gid[16];
	size_t length = packet_encode(packet, frame + headers);

	memset(frame, 0, headers);
	set_bits(frame, LRH_VL, is_smp ? MANAGEMENT_VL : 0);
	set_bits(frame, LRH_SL, path->sl);
	set_bits(frame, LRH_NEXT, path->global ? NEXT_IS_GRH : NEXT_IS_BTH);
	set_bits(frame, LRH_DLID, path->lid);
	set_bits(frame, LRH_WORDS, (headers + length) / 4);
	set_bits(frame, LRH_SLID, path->lid == PERMISSIVE_LID ? PERMISSIVE_LID : source);
	if (path->global) {
		make_gid(port, path->source_index, gid);
		grh_encode(frame + LRH_BYTES, path, gid, GRH_NEXT_IS_BTH, length);
	}
	link_send(card, destinations(port, path->lid, is_smp), frame, headers + length,
		  LOOPED_BY_TRANSPORT);
}

/* A GID with the default prefix, fe80::, reaches the port too. */
static bool find_our_gid(const struct port *port, struct packet *packet)
{
	u64 prefix = get_be(packet->destination, 8), guid = get_be(packet->destination + 8, 8);

	if (!guid ||
	    (prefix != get_bits(port->info, PI_GID_PREFIX) && prefix != DEFAULT_GID_PREFIX))
		return false;
	for (size_t i = 0; i < NUM_GUIDS; i++) {
		packet->path.source_index = i;
		if (port->guids[i] == guid)
			return true;
	}
	return false;
}

static bool accept_packet(const struct port *port, const u8 *frame, struct packet *packet)
{
	bool is_smp = get_bits(frame, LRH_VL) == MANAGEMENT_VL;
	u16 lid = get_bits(frame, LRH_DLID);

	if (is_smp != !packet->dest_qp)
		return false;
	if (is_smp)
		return lid == PERMISSIVE_LID || port_has_lid(port, lid);
	if (port_state(port) < PORT_ARMED && !packet->looped)
		return false;
	if (packet->multicast)
		return is_multicast(lid);
	return port_has_lid(port, lid) && (!packet->path.global || find_our_gid(port, packet));
}

void infiniband_receive(struct card *card, const u8 *frame, size_t length, bool looped)
{
	struct packet packet = { .looped = looped };
	struct port *port = &card->port;

	if (!infiniband_has_headers(frame, length) ||
	    !packet_decode(&packet, frame + header_length(frame), length - header_length(frame))) {
		port->counters[RECEIVE_ERRORS]++;
		return;
	}
	if (header_length(frame) > LRH_BYTES)
		grh_decode(frame + LRH_BYTES, &packet);
	packet.path.lid = get_bits(frame, LRH_SLID);
	packet.path.sl = get_bits(frame, LRH_SL);
	packet.path.source_bits = get_bits(frame, LRH_DLID) &
		(BIT(get_bits(port->info, PI_LMC)) - 1);
	if (accept_packet(port, frame, &packet))
		qp_receive(card, &packet);
}

/* Fills in the ICRC and adds the VCRC. Returns the new length. */
size_t infiniband_add_crcs(u8 *frame, size_t length)
{
	size_t headers = header_length(frame);
	u8 masked[LRH_BYTES + GRH_BYTES];
	static u32 table[256];
	__le32 icrc;
	__le16 vcrc;

	memcpy(masked, frame, headers);
	if (headers > LRH_BYTES) {
		memset(masked, 0xff, LRH_BYTES);
		grh_mask(masked + LRH_BYTES);
	} else {
		set_bits(masked, LRH_VL, ~0U);
	}
	icrc = htole32(packet_icrc(masked, headers, frame + headers, length - headers));
	memcpy(frame + length - ICRC_BYTES, &icrc, ICRC_BYTES);
	vcrc = htole16(~crc_update(table, VCRC_POLYNOMIAL, 0xffff, frame, length));
	memcpy(frame + length, &vcrc, VCRC_BYTES);
	return length + VCRC_BYTES;
}
