/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A RoCEv2 peer made of raw packets. It is 10.9.0.2, on the far end of a veth
 * pair whose near end is 10.9.0.1 and 02:00:00:00:00:01.
 */
#ifndef ROCE_PEER_H
#define ROCE_PEER_H

#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ibtest.h"

enum opcode {
	SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_LAST_IMMEDIATE, SEND_ONLY, SEND_ONLY_IMMEDIATE,
	WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, WRITE_LAST_IMMEDIATE, WRITE_ONLY,
	WRITE_ONLY_IMMEDIATE, READ_REQUEST, READ_FIRST, READ_MIDDLE, READ_LAST, READ_ONLY,
	ACKNOWLEDGE, ATOMIC_ACKNOWLEDGE, COMPARE_SWAP, FETCH_ADD, RESERVED, SEND_LAST_INVALIDATE,
	SEND_ONLY_INVALIDATE, FLUSH = 0x1c, ATOMIC_WRITE, CONGESTION_NOTICE = 0x81,
};

enum service { SERVICE_RC = 0, SERVICE_UC = 0x20, SERVICE_UD = 0x60, SERVICE_XRC = 0xa0 };
enum syndrome { ACK = 0x1f, RNR_NAK = 0x21, NAK_SEQUENCE = 0x60, NAK_INVALID, NAK_ACCESS };

struct packet {
	struct iphdr ip;
	struct udphdr udp;
	uint8_t opcode, flags;
	uint16_t pkey;
	uint32_t qpn, psn;
	uint8_t rest[2048];
};

#define PACKET_BTH	offsetof(struct packet, opcode)

void peer_open(const char *netdev);
/* Clears @packet, but for its IP and UDP headers. */
void peer_begin(struct packet *packet);
/* Adds the lengths, the checksum, and an ICRC with the bits of @icrc_error flipped. */
void peer_send(struct packet *packet, size_t length, uint32_t icrc_error);
/* The length of the next RoCE packet, or 0 if none comes in time. */
size_t peer_receive(struct packet *packet, int timeout_ms);

#endif
