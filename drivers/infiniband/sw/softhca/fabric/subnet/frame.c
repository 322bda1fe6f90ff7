// SPDX-License-Identifier: GPL-2.0-only
/* Builds, reads and checks the link headers and CRCs of a frame. frame.h has the layout. */
#include <linux/crc32.h>
#include <linux/unaligned.h>
#include <rdma/ib_pack.h>

#include "fabric/subnet/frame.h"

#define VCRC_POLYNOMIAL		0xd008	/* 0x100b, reflected */
#define CRCS_LEN		(SOFTHCA_ICRC_LEN + FABRIC_VCRC_LEN)

#define LRH_VL			GENMASK(7, 4)
#define LRH_VERSION		GENMASK(3, 0)
#define LRH_SL			GENMASK(7, 4)
#define LRH_NEXT_HEADER		GENMASK(1, 0)
#define LRH_WORDS		GENMASK(10, 0)
#define NEXT_HEADER_BTH		2
#define NEXT_HEADER_GRH		3

/* The kernel has no CRC with the VCRC's polynomial. */
static u16 vcrc_table[256] __ro_after_init;

static struct fabric_lrh *lrh_of(const struct sk_buff *skb)
{
	return (struct fabric_lrh *)skb->data;
}

static struct ib_grh *grh_of(const struct sk_buff *skb)
{
	return (struct ib_grh *)(lrh_of(skb) + 1);
}

static bool has_grh(const struct fabric_lrh *lrh)
{
	return FIELD_GET(LRH_NEXT_HEADER, lrh->sl_next_header) == NEXT_HEADER_GRH;
}

bool fabric_is_mad(const struct sk_buff *skb)
{
	return fabric_as_mad(skb)->bth.opcode == IB_OPCODE_UD_SEND_ONLY &&
	       fabric_transport_len(skb) == sizeof(struct fabric_mad_packet);
}

/* Fills in the struct fabric_packet of a frame that has at least its LRH, GRH and BTH. */
static void describe(struct sk_buff *skb)
{
	struct fabric_packet *packet = fabric_packet(skb);
	const struct fabric_lrh *lrh = lrh_of(skb);
	const struct fabric_mad_packet *headers;

	*packet = (struct fabric_packet){
		.dlid = be16_to_cpu(lrh->dlid),
		.len = skb->len + SOFTHCA_ICRC_LEN,
		.sl = FIELD_GET(LRH_SL, lrh->sl_next_header),
		.global = has_grh(lrh),
	};
	headers = fabric_as_mad(skb);
	packet->pkey = be16_to_cpu(headers->bth.pkey);
	packet->smp = fabric_is_mad(skb) && !fabric_qpn(headers->bth.qpn) &&
		      !fabric_qpn(headers->deth.src_qpn);
	packet->vl = packet->smp ? FABRIC_MANAGEMENT_VL : 0;
	*fabric_copy_count(skb) = 0;
}

/* Makes a frame of a packet from softhca_packet_alloc() that starts at its BTH. */
void fabric_frame_push(struct sk_buff *skb, const struct softhca_rx_addrs *addr)
{
	u8 next_header = addr->global ? NEXT_HEADER_GRH : NEXT_HEADER_BTH;

	skb_push(skb, fabric_route_headers_len(addr->global));
	*lrh_of(skb) = (struct fabric_lrh){
		.sl_next_header = FIELD_PREP(LRH_SL, addr->sl) | next_header,
		.dlid = cpu_to_be16(addr->dlid),
		.words = cpu_to_be16((skb->len + SOFTHCA_ICRC_LEN) / 4),
		.slid = cpu_to_be16(addr->slid),
	};
	if (addr->global)
		memcpy(grh_of(skb), &addr->grh.ibgrh, sizeof(struct ib_grh));
	describe(skb);
}

void fabric_frame_addrs(const struct sk_buff *skb, struct softhca_rx_addrs *addr)
{
	const struct fabric_packet *packet = fabric_packet(skb);

	*addr = (struct softhca_rx_addrs){
		.slid = be16_to_cpu(lrh_of(skb)->slid),
		.dlid = packet->dlid,
		.vlan_id = 0xffff,
		.sl = packet->sl,
		.global = packet->global,
	};
	if (packet->global)
		memcpy(&addr->grh.ibgrh, grh_of(skb), sizeof(struct ib_grh));
}

/* Only for an SMP, whose bytes no copy shares. */
void fabric_frame_set_lids(struct sk_buff *skb, u16 slid, u16 dlid)
{
	lrh_of(skb)->slid = cpu_to_be16(slid);
	lrh_of(skb)->dlid = cpu_to_be16(dlid);
	fabric_packet(skb)->dlid = dlid;
}

/* Copies a frame as it is on a cable, but for its CRCs. */
void fabric_frame_copy(u8 *frame, const struct sk_buff *skb)
{
	memcpy(frame, skb->data, skb->len);
	((struct fabric_lrh *)frame)->vl_version = FIELD_PREP(LRH_VL, fabric_packet(skb)->vl);
}

/* For the ICRC, each field that a switch or a router may change counts as all ones. */
static u32 invariant_crc(const u8 *frame, unsigned int len)
{
	u8 masked[sizeof(struct fabric_lrh) + sizeof(struct ib_grh) + sizeof(struct softhca_bth)];
	bool global = has_grh((const struct fabric_lrh *)frame);
	unsigned int bth = fabric_route_headers_len(global);
	unsigned int headers = bth + sizeof(struct softhca_bth);
	u8 *grh = masked + sizeof(struct fabric_lrh);

	memcpy(masked, frame, headers);
	masked[0] |= LRH_VL;
	/* The reserved byte before the 24-bit QPN. */
	masked[bth + offsetof(struct softhca_bth, qpn)] = 0xff;
	if (global) {
		/* The whole LRH, and the GRH's traffic class, flow label and hop limit. */
		memset(masked, 0xff, sizeof(struct fabric_lrh));
		put_unaligned_be32(get_unaligned_be32(grh) | GENMASK(27, 0), grh);
		grh[offsetof(struct ib_grh, hop_limit)] = 0xff;
	}
	return ~crc32_le(crc32_le(~0, masked, headers), frame + headers, len - headers);
}

static u16 variant_crc(const u8 *frame, unsigned int len)
{
	u16 crc = 0xffff;

	while (len--)
		crc = crc >> 8 ^ vcrc_table[(crc ^ *frame++) & 0xff];
	return ~crc;
}

/* Fills in the last six of a frame's @frame_len bytes. */
void fabric_frame_set_crcs(u8 *frame, unsigned int frame_len)
{
	unsigned int len = frame_len - CRCS_LEN;

	put_unaligned_le32(invariant_crc(frame, len), frame + len);
	len += SOFTHCA_ICRC_LEN;
	put_unaligned_le16(variant_crc(frame, len), frame + len);
}

/* Do the route headers of a frame with no CRCs agree with its length? */
static bool route_headers_valid(const struct sk_buff *skb)
{
	const struct fabric_lrh *lrh = lrh_of(skb);
	unsigned int headers_len = fabric_route_headers_len(has_grh(lrh));
	unsigned int len = skb->len + SOFTHCA_ICRC_LEN;

	if (FIELD_GET(LRH_VERSION, lrh->vl_version) ||
	    FIELD_GET(LRH_NEXT_HEADER, lrh->sl_next_header) < NEXT_HEADER_BTH ||
	    4 * FIELD_GET(LRH_WORDS, be16_to_cpu(lrh->words)) != len ||
	    skb->len < headers_len + sizeof(struct softhca_bth))
		return false;
	return !has_grh(lrh) || (grh_of(skb)->next_hdr == SOFTHCA_GRH_NEXT_HDR &&
				 be16_to_cpu(grh_of(skb)->paylen) == len - headers_len);
}

/**
 * fabric_frame_parse() - check a frame from outside this kernel, and make a packet of it
 * @skb: the frame from its LRH to its VCRC, in an skb from softhca_packet_alloc()
 *
 * Return: 0, -EILSEQ if a CRC is wrong, or -EPROTO if the frame is malformed.
 */
int fabric_frame_parse(struct sk_buff *skb)
{
	struct fabric_packet *packet = fabric_packet(skb);
	unsigned int len;

	if (skb->len < sizeof(struct fabric_lrh) + CRCS_LEN)
		return -EPROTO;
	len = skb->len - FABRIC_VCRC_LEN;
	if (variant_crc(skb->data, len) != get_unaligned_le16(skb->data + len))
		return -EILSEQ;
	len -= SOFTHCA_ICRC_LEN;
	__skb_trim(skb, len);
	if (!route_headers_valid(skb))
		return -EPROTO;
	if (invariant_crc(skb->data, len) != get_unaligned_le32(skb->data + len))
		return -EILSEQ;

	describe(skb);
	packet->vl = FIELD_GET(LRH_VL, lrh_of(skb)->vl_version);
	/* VL 15 has no credits. It carries all SMPs, and nothing else. */
	if (packet->smp ? packet->vl != FABRIC_MANAGEMENT_VL : packet->vl >= FABRIC_DATA_VLS)
		return -EPROTO;
	return 0;
}

void fabric_frame_init(void)
{
	for (unsigned int byte = 0; byte < ARRAY_SIZE(vcrc_table); byte++) {
		u16 crc = byte;

		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? VCRC_POLYNOMIAL : 0);
		vcrc_table[byte] = crc;
	}
}
