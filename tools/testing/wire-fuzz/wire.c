// SPDX-License-Identifier: GPL-2.0-only
/* The packets that have been sent and not yet received. A script acts on the oldest. */
#include "fuzz.h"

#define MAX_PACKETS	64

struct packet {
	struct list_head link;
	void *to;
	unsigned int len;
	u8 data[WIRE_MTU] __aligned(8);
};

static struct packet packets[MAX_PACKETS];
static LIST_HEAD(waiting);
static LIST_HEAD(unused);

static struct packet *oldest(void)
{
	return list_first_entry_or_null(&waiting, struct packet, link);
}

/* A wire that is full loses the packet. */
void wire_send(void *to, const void *header, unsigned int header_len, const void *data,
	       unsigned int len)
{
	struct packet *packet = list_first_entry_or_null(&unused, struct packet, link);

	check_readable(data, len);
	if (!packet)
		return;
	list_move_tail(&packet->link, &waiting);
	packet->to = to;
	packet->len = header_len + len;
	memcpy(packet->data, header, header_len);
	memcpy(packet->data + header_len, data, len);
}

/* Delivers up to @count packets, among them the answers to the first ones. */
void wire_deliver(unsigned int count)
{
	struct packet *packet;

	while (count-- && (packet = oldest())) {
		list_del(&packet->link);
		target.receive(packet->to, packet->data, packet->len);
		list_add(&packet->link, &unused);
		run_until_idle();
	}
}

void wire_change(void)
{
	struct packet *packet = oldest();

	/* Headers are a small part of a large packet. */
	if (packet)
		take_changes(packet->data, take_below(4) ? min(packet->len, 256U) : packet->len);
}

void wire_resize(void)
{
	struct packet *packet = oldest();
	int len;

	if (!packet)
		return;
	len = take_flag() ? take_below(WIRE_MTU) : packet->len + (s8)take_below(256);
	len = clamp(len, 0, WIRE_MTU);
	if (len > packet->len)
		memset(packet->data + packet->len, 0, len - packet->len);
	packet->len = len;
}

/* Drops the oldest packet, holds it back, or has it arrive again later. */
void wire_disorder(void)
{
	struct packet *packet = oldest();

	if (!packet)
		return;
	switch (take_below(3)) {
	case 0:
		list_move(&packet->link, &unused);
		break;
	case 1:
		list_move_tail(&packet->link, &waiting);
		break;
	default:
		wire_send(packet->to, NULL, 0, packet->data, packet->len);
	}
}

void wire_clear(void)
{
	INIT_LIST_HEAD(&waiting);
	INIT_LIST_HEAD(&unused);
	for (int i = 0; i < MAX_PACKETS; i++)
		list_add(&packets[i].link, &unused);
}
