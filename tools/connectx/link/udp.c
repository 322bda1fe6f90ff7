// SPDX-License-Identifier: GPL-2.0-only
/*
 * UDP over IPv4, in the Ethernet frames of socket.c: just enough to answer one peer. It
 * answers no ARP, so that peer needs a static neighbour entry.
 */
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "ethernet/ethernet.h"
#include "link/link.h"

#define DEFAULT_TTL	64

#pragma pack(push, 2)
struct headers {
	struct ethhdr ethernet;
	struct iphdr ip;
	struct udphdr udp;
};

#pragma pack(pop)

/* Those of the last datagram that came */
static struct headers last;

/* Passes the payload of a UDP datagram to fabric_receive(), and ignores any other frame. */
void udp_receive(const u8 *frame, size_t length)
{
	struct headers headers;
	size_t udp_length;

	if (length < sizeof(headers))
		return;
	memcpy(&headers, frame, sizeof(headers));
	udp_length = be16toh(headers.udp.len);
	if (be16toh(headers.ethernet.h_proto) != ETH_P_IP || headers.ip.protocol != IPPROTO_UDP ||
	    headers.ethernet.h_dest[0] & 1 || 4 * headers.ip.ihl != sizeof(headers.ip) ||
	    udp_length < sizeof(headers.udp) || udp_length > length - offsetof(struct headers, udp))
		return;
	last = headers;
	fabric_receive(frame + sizeof(headers), udp_length - sizeof(headers.udp));
}

/* Sends @head and then @body in one datagram, back to where the last one came from. */
void udp_reply(const void *head, size_t head_length, const void *body, size_t body_length)
{
	size_t length = sizeof(struct headers) + head_length + body_length;
	u8 frame[MAX_ETHERNET_FRAME];
	struct headers headers = {
		.ethernet.h_proto = htobe16(ETH_P_IP),
		.ip = {
			.version = IPVERSION,
			.ihl = sizeof(headers.ip) / 4,
			.tot_len = htobe16(length - ETH_HLEN),
			.frag_off = htobe16(IP_DF),
			.ttl = DEFAULT_TTL,
			.protocol = IPPROTO_UDP,
			.saddr = last.ip.daddr,
			.daddr = last.ip.saddr,
		},
		.udp = {
			.source = last.udp.dest,
			.dest = last.udp.source,
			.len = htobe16(length - offsetof(struct headers, udp)),
		},
	};

	memcpy(headers.ethernet.h_dest, last.ethernet.h_source, ETH_ALEN);
	memcpy(headers.ethernet.h_source, last.ethernet.h_dest, ETH_ALEN);
	memcpy(frame, &headers, sizeof(headers));
	memcpy(mempcpy(frame + sizeof(headers), head, head_length), body, body_length);
	frame_fill_checksums(frame, length, true, true);
	socket_send(frame, length);
}
