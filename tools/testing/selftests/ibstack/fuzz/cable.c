// SPDX-License-Identifier: GPL-2.0-only
/*
 * cable.bin: plays the far machine of cable.sh's remote cable, and fuzzes the switch at its near
 * end with datagrams and frames. Each input starts on a link that has just come up.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "far_machine.h"
#include "lib/fuzz.h"

#define NEAR_DIR	"/sys/kernel/config/softhca/nodes/near/"
#define NEAR_GUID	0x10
#define FAR_GUID	0x20

/* A DATAGRAM goes as it is. A FRAME starts at its LRH, and gets its length, CRCs and pieces. */
enum { DATAGRAM, FRAME_STEP, AWAIT_FRAME, KINDS };
enum { OUR_SESSION = FIRST_VALUE, THEIR_SESSION, NEXT_SEQUENCE };

#define MAX_STATUSES	600
#define LRH_LEN		8
#define GRH_LEN		40
#define BTH_LEN		12
#define MAD_AT		(LRH_LEN + BTH_LEN + 8)
#define SMP_DATA_AT	(MAD_AT + 64)
#define SMP_PATH_AT	(MAD_AT + 128)
#define SMP_LEN		(MAD_AT + 256)

struct datagram {
	struct softhca_cable_header header;
	union {
		struct softhca_cable_status status;
		uint8_t bytes[SOFTHCA_CABLE_PIECE];
	};
};

static int sock;
static bool linked;

static struct softhca_cable_header header_of(enum softhca_cable_type type, size_t length)
{
	return (struct softhca_cable_header){
		.magic = htonl(SOFTHCA_CABLE_MAGIC), .type = type, .port = 1,
		.guid = htobe64(NEAR_GUID), .length = htons(length),
	};
}

static struct datagram status_datagram(void)
{
	return (struct datagram){
		.header = header_of(SOFTHCA_CABLE_STATUS, sizeof(struct softhca_cable_status)),
		.status = { .guid = htobe64(FAR_GUID), .port = 1, .widths = 0xff, .speeds = 0xff },
	};
}

static void number(struct softhca_cable_header *header)
{
	header->session = htonl(values[OUR_SESSION]);
	header->peer_session = htonl(values[THEIR_SESSION]);
	header->sequence = htonl(values[NEXT_SEQUENCE]++);
}

/* Statuses keep coming, so only a few are passed over. */
static bool frame_comes(void)
{
	struct datagram dg;

	for (int i = 0; i < MAX_STATUSES && readable(sock); i++)
		if (recv(sock, &dg, sizeof(dg), 0) > 0 && dg.header.type == SOFTHCA_CABLE_FRAME)
			return true;
	return false;
}

static bool link_is_up(void)
{
	int fd = open(NEAR_DIR "cable1/rate", O_RDONLY);
	char first = 0;

	tap_require(read(fd, &first, 1) == 1);
	close(fd);
	return first != 'd';
}

/* Answers a status, if one has come. Returns whether the link is up, with empty buffers. */
static bool train(void)
{
	static const __be32 none[SOFTHCA_CABLE_VLS];
	struct datagram ours = status_datagram(), theirs;
	bool trained = false;

	while (recv(sock, &theirs, sizeof(theirs), MSG_DONTWAIT) > 0) {
		if (theirs.header.type != SOFTHCA_CABLE_STATUS)
			continue;
		trained = values[THEIR_SESSION] == ntohl(theirs.header.session) &&
			  values[OUR_SESSION] == ntohl(theirs.header.peer_session) &&
			  !memcmp(theirs.status.freed, none, sizeof(none));
		values[THEIR_SESSION] = ntohl(theirs.header.session);
	}
	number(&ours.header);
	send(sock, &ours, sizeof(ours.header) + sizeof(ours.status), 0);
	linked |= trained;
	return linked && link_is_up();
}

static uint32_t reflected_crc(uint32_t crc, uint32_t polynomial, const uint8_t *bytes, size_t size)
{
	for (size_t bit = 0; bit < 8 * size; bit++)
		crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? polynomial : 0);
	return crc;
}

/* Returns the length with the CRCs. */
static size_t finish_frame(uint8_t *frame, size_t size)
{
	bool global = (frame[1] & 3) == 3;
	uint8_t masked[MAX_SIZE + LRH_LEN + GRH_LEN];
	uint32_t icrc;
	uint16_t vcrc;

	*(__be16 *)(frame + 4) = htons(size / 4 + 1);
	if (global)
		*(__be16 *)(frame + LRH_LEN + 4) = htons(size + 4 - LRH_LEN - GRH_LEN);
	memcpy(masked, frame, size);
	masked[0] |= 0xf0;
	masked[LRH_LEN + (global ? GRH_LEN : 0) + 4] = 0xff;
	if (global) {
		memset(masked, 0xff, LRH_LEN);
		masked[LRH_LEN] |= 0x0f;
		memset(masked + LRH_LEN + 1, 0xff, 3);
		masked[LRH_LEN + 7] = 0xff;
	}
	icrc = htole32(~reflected_crc(~0U, 0xedb88320, masked, size));
	memcpy(frame + size, &icrc, sizeof(icrc));
	vcrc = htole16(~reflected_crc(0xffff, 0xd008, frame, size + sizeof(icrc)));
	memcpy(frame + size + sizeof(icrc), &vcrc, sizeof(vcrc));
	return size + sizeof(icrc) + sizeof(vcrc);
}

static void send_frame(const void *bytes, size_t size)
{
	uint32_t frame[MAX_SIZE / 4 + 2] = {};
	struct datagram dg;
	size_t length;

	memcpy(frame, bytes, size);
	length = finish_frame((uint8_t *)frame, size & ~3);
	dg.header = header_of(SOFTHCA_CABLE_FRAME, length);
	number(&dg.header);
	for (size_t offset = 0; offset < length; offset += SOFTHCA_CABLE_PIECE) {
		size_t piece = length - offset;

		if (piece > SOFTHCA_CABLE_PIECE)
			piece = SOFTHCA_CABLE_PIECE;
		dg.header.offset = htons(offset);
		memcpy(dg.bytes, (uint8_t *)frame + offset, piece);
		send(sock, &dg, sizeof(dg.header) + piece, 0);
	}
}

static void bring_link_up(void)
{
	static uint32_t sessions;

	values[OUR_SESSION] = ++sessions;
	linked = false;
	if (!wait_until(train(), 1000))
		report_finding("the link does not come up, or has lost credits");
}

static int run(const struct step *step, void *frame)
{
	if (step->kind == AWAIT_FRAME)
		return frame_comes() ? 0 : NOTHING_CAME;
	if (step->kind == FRAME_STEP) {
		send_frame(frame, step->size);
	} else {
		send(sock, frame, step->size, 0);
		values[NEXT_SEQUENCE] += !step->where;
	}
	return 0;
}

/* A power cycle undoes whatever the input's SMPs have set. */
static void end(void)
{
	int fd = open(NEAR_DIR "powered", O_WRONLY);

	tap_require(write(fd, "0", 1) == 1 && write(fd, "1", 1) == 1);
	close(fd);
	bring_link_up();
}

/* A directed SMP for the switch or, with @hops 2, for the HCA behind it. */
static uint8_t *add_smp(uint8_t method, uint8_t attribute, uint8_t modifier, int hops)
{
	uint8_t smp[SMP_LEN] = {
		0xf0, 2, 0xff, 0xff, 0, 0, 0xff, 0xff,
		[LRH_LEN] = 0x64, 0, 0xff, 0xff,
		[MAD_AT] = 1, 0x81, 1, method, 0, 0, 1, hops,
		[MAD_AT + 17] = attribute, [MAD_AT + 23] = modifier,
		[MAD_AT + 32] = 0xff, 0xff, 0xff, 0xff,
		[SMP_PATH_AT + 1] = 1, 2,
	};
	struct step *step = add_step(FRAME_STEP, 0, smp, sizeof(smp));

	add_step(AWAIT_FRAME, 0, smp, 4);
	return (uint8_t *)step->bytes + SMP_DATA_AT;
}

/* With @more, the next datagram has the same sequence number. */
static void add_datagram(struct datagram dg, size_t body, bool more)
{
	dg.header.session = BE_VALUE(OUR_SESSION, 0);
	dg.header.peer_session = BE_VALUE(THEIR_SESSION, 0);
	dg.header.sequence = BE_VALUE(NEXT_SEQUENCE, 0);
	add_step(DATAGRAM, more, &dg, sizeof(dg.header) + body);
}

static void seed_data(void)
{
	enum { GET = 1, SET, SWITCH_INFO = 0x12, PORT_INFO = 0x15, LFT = 0x19, ARMED = 3, ACTIVE };
	uint8_t local[LRH_LEN + BTH_LEN] = {
		0x10, 2, 0, 5, [LRH_LEN] = 4, 0, 0xff, 0xff, [LRH_LEN + 7] = 9,
	};
	uint8_t global[LRH_LEN + GRH_LEN + BTH_LEN] = {
		0, 3, 0xc0, 0, [LRH_LEN] = 0x60, [LRH_LEN + 6] = 0x1b, [LRH_LEN + GRH_LEN] = 0x64,
	};

	new_seed("data through the switch");
	for (int port = 1; port <= 2; port++) {
		for (int state = ARMED; state <= ACTIVE; state++) {
			uint8_t *info = add_smp(SET, PORT_INFO, port, 1);

			info[32] = state;
			info[36] = 0x50;
		}
	}
	add_smp(SET, SWITCH_INFO, 0, 1)[7] = 5;
	add_smp(SET, LFT, 0, 1)[5] = 2;
	add_step(FRAME_STEP, 0, local, sizeof(local))->size += 4000;
	add_step(FRAME_STEP, 0, global, sizeof(global))->size += 64;
	add_smp(GET, PORT_INFO, 1, 2);
}

static void seed(void)
{
	struct datagram status = status_datagram();
	struct datagram piece = { .header = header_of(SOFTHCA_CABLE_FRAME, 200) };

	new_seed("credits and pieces");
	add_smp(1, 0x11, 0, 1);
	status.status.sent[1] = htonl(7);
	add_datagram(status, sizeof(status.status), false);
	add_datagram(piece, 120, true);
	piece.header.offset = htons(120);
	add_datagram(piece, 80, false);
	add_smp(1, 0x11, 0, 2);
	seed_data();
}

int main(void)
{
	static const struct target cable = {
		seed, run, end, KINDS, 2, .big_endian = true, .inputs = 500,
	};

	sock = open_far_socket();
	bring_link_up();
	return fuzz(&cable);
}
