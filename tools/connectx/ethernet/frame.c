// SPDX-License-Identifier: GPL-2.0-only
/* Finding the headers of an Ethernet frame, and their checksums. */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "ethernet/ethernet.h"

static void parse_ipv4(struct frame *frame, size_t *next)
{
	const u8 *ip = frame->bytes + frame->l3;
	size_t room = frame->length - frame->l3;

	if (room < IPV4_BYTES || (ip[0] & 0xf) * 4 < IPV4_BYTES || (ip[0] & 0xf) * 4U > room)
		return;
	*next = frame->l3 + (ip[0] & 0xf) * 4;
	frame->ip_version = 4;
	frame->ip_end = frame->l3 + MIN(get_be(ip + offsetof(struct ip, ip_len), 2), room);
	frame->fragment = get_be(ip + offsetof(struct ip, ip_off), 2) & (IP_MF | IP_OFFMASK);
	frame->protocol = ip[offsetof(struct ip, ip_p)];
}

static void parse_ipv6(struct frame *frame, size_t *next)
{
	const u8 *ip = frame->bytes + frame->l3;
	size_t room = frame->length - frame->l3;

	if (room < IPV6_BYTES)
		return;
	*next = frame->l3 + IPV6_BYTES;
	frame->ip_version = 6;
	frame->ip_end = *next + MIN(get_be(ip + offsetof(struct ip6_hdr, ip6_plen), 2),
				    room - IPV6_BYTES);
	frame->protocol = ip[offsetof(struct ip6_hdr, ip6_nxt)];
	while ((frame->protocol == IPPROTO_HOPOPTS || frame->protocol == IPPROTO_DSTOPTS) &&
	       *next + 8 <= frame->ip_end) {
		frame->protocol = frame->bytes[*next];
		*next += 8 * (frame->bytes[*next + 1] + 1);
	}
	frame->fragment = frame->protocol == IPPROTO_FRAGMENT;
}

static bool is_tag(u16 type)
{
	return type == ETH_P_8021Q || type == ETH_P_8021AD;
}

static void parse_tags(struct frame *frame)
{
	frame->type = get_be(frame->bytes + 2 * ETH_ALEN, 2);
	while (is_tag(frame->type) && frame->l3 + VLAN_BYTES <= frame->length) {
		if (!frame->tag_type) {
			frame->tag_type = frame->type;
			frame->tag = get_be(frame->bytes + frame->l3, 2);
		}
		frame->type = get_be(frame->bytes + frame->l3 + 2, 2);
		frame->l3 += VLAN_BYTES;
	}
}

/* @length is at least that of an Ethernet header. */
void frame_parse(struct frame *frame, const u8 *bytes, size_t length)
{
	size_t next = 0;

	*frame = (struct frame) { .bytes = bytes, .length = length, .l3 = ETH_HLEN };
	parse_tags(frame);
	if (frame->type == ETH_P_IP)
		parse_ipv4(frame, &next);
	else if (frame->type == ETH_P_IPV6)
		parse_ipv6(frame, &next);
	if (!frame->ip_version || frame->fragment)
		return;
	if ((frame->protocol == IPPROTO_TCP && next + sizeof(struct tcphdr) <= frame->ip_end) ||
	    (frame->protocol == IPPROTO_UDP && next + UDP_BYTES <= frame->ip_end))
		frame->l4 = next;
}

/* The source's IP address, which the destination's follows. Each has *@size bytes. */
const u8 *frame_addresses(const struct frame *frame, size_t *size)
{
	bool v4 = frame->ip_version == 4;

	*size = v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	return frame->bytes + frame->l3 +
	       (v4 ? offsetof(struct ip, ip_src) : offsetof(struct ip6_hdr, ip6_src));
}

/* The one's complement sum of RFC 1071, which is all ones over a header that is right */
u16 internet_sum(const u8 *bytes, size_t length, u32 sum)
{
	for (size_t i = 0; i < length; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	while (sum >> 16)
		sum = (u16)sum + (sum >> 16);
	return sum;
}

u16 frame_l3_sum(const struct frame *frame)
{
	const u8 *ip = frame->bytes + frame->l3;

	return frame->ip_version == 4 ? internet_sum(ip, (ip[0] & 0xf) * 4, 0) : UINT16_MAX;
}

u16 frame_l4_sum(const struct frame *frame)
{
	size_t length = frame->ip_end - frame->l4, size;
	const u8 *addresses = frame_addresses(frame, &size);

	return internet_sum(frame->bytes + frame->l4, length,
			    internet_sum(addresses, 2 * size, frame->protocol + length));
}

void frame_fill_checksums(u8 *bytes, size_t length, bool l3, bool l4)
{
	struct frame frame;
	u16 checksum;
	u8 *field;

	frame_parse(&frame, bytes, length);
	if (l3 && frame.ip_version == 4) {
		field = bytes + frame.l3 + offsetof(struct ip, ip_sum);
		set_be(field, 2, 0);
		set_be(field, 2, ~frame_l3_sum(&frame));
	}
	if (l4 && frame.l4) {
		field = bytes + frame.l4 + (frame.protocol == IPPROTO_TCP ?
					    offsetof(struct tcphdr, th_sum) :
					    offsetof(struct udphdr, uh_sum));
		set_be(field, 2, 0);
		checksum = ~frame_l4_sum(&frame);
		/* To UDP, zero would mean that there is none. */
		set_be(field, 2, checksum ? checksum : UINT16_MAX);
	}
}
