/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A packet in the subnet is a linear sk_buff that holds its frame:
 *
 *   LRH   the local route header (IBA 7.7)
 *   GRH   the global route header, if the packet has one (IBA 8.3)
 *   ...   the transport's headers, payload and pad
 *
 * On a real cable two CRCs follow: the invariant one (ICRC), over the fields that stay the
 * same from end to end (IBA 7.8.1), and the variant one (VCRC), over everything (IBA 7.8.2).
 * Nothing in this kernel can damage a packet, so they are added only when a frame leaves
 * it. So is the LRH's virtual lane, since the copies of a multicast share their bytes.
 */
#ifndef SOFTHCA_FABRIC_FRAME_H
#define SOFTHCA_FABRIC_FRAME_H

#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>

#include "link.h"

#define FABRIC_DATA_VLS		8
#define FABRIC_MANAGEMENT_VL	15
#define FABRIC_VCRC_LEN		2
/* What a packet may have beyond its MTU of payload, from the LRH to the ICRC. */
#define FABRIC_MAX_OVERHEAD	124
#define FABRIC_MAX_FRAME	(4096 + FABRIC_MAX_OVERHEAD + FABRIC_VCRC_LEN)

struct fabric_lrh {
	u8 vl_version;
	u8 sl_next_header;
	__be16 dlid;
	__be16 words;
	__be16 slid;
};

static_assert(sizeof(struct fabric_lrh) == 8);

/* A management packet: the base and datagram transport headers, then the MAD. */
struct fabric_mad_packet {
	struct softhca_bth bth;
	struct softhca_deth deth;
	union {
		struct ib_mad mad;
		struct ib_smp smp;
	};
} __packed __aligned(4);

/**
 * struct fabric_packet - what the subnet knows of a packet; kept in skb->cb
 * @port: the port that it is about to arrive at, or came in by
 * @original: for a copy that a switch has made of a multicast, the packet that came in.
 *	That one keeps its buffer until the last copy has left.
 * @due: in a cable with a delay, when it arrives, in jiffies
 * @dlid: the destination LID
 * @len: the length on a real cable, from the LRH to the ICRC
 * @pkey: the partition key, from the base transport header (BTH)
 * @sl: the service level
 * @vl: the virtual lane on the cable that it last crossed, or waits for
 * @hops: the number of cables crossed so far
 * @buffer: the lane of @port whose receive buffer it takes up, if @buffered
 * @buffered: it takes up a receive buffer
 * @global: it has a GRH
 * @smp: it is a MAD from QP0 to QP0, so it travels on VL 15
 *
 * A direct copy describes its packets with one of these, and has no skb.
 */
struct fabric_packet {
	struct fabric_port *port;
	struct sk_buff *original;
	unsigned long due;
	u16 dlid;
	u16 len;
	u16 pkey;
	u8 sl;
	u8 vl;
	u8 hops;
	u8 buffer;
	bool buffered;
	bool global;
	bool smp;
};

static_assert(sizeof(struct fabric_packet) <= sizeof_field(struct sk_buff, cb));

static inline struct fabric_packet *fabric_packet(const struct sk_buff *skb)
{
	return (struct fabric_packet *)skb->cb;
}

/* The bytes before the BTH. */
static inline unsigned int fabric_route_headers_len(bool global)
{
	return sizeof(struct fabric_lrh) + (global ? sizeof(struct ib_grh) : 0);
}

/* Views any packet as a MAD. Only the BTH may be read before opcode and length are checked. */
static inline struct fabric_mad_packet *fabric_as_mad(const struct sk_buff *skb)
{
	return (void *)skb->data + fabric_route_headers_len(fabric_packet(skb)->global);
}

/* The bytes from the BTH to the pad. */
static inline unsigned int fabric_transport_len(const struct sk_buff *skb)
{
	return skb->len - fabric_route_headers_len(fabric_packet(skb)->global);
}

/* The number of copies made of a packet. It is in the headroom, which the copies share. */
static inline u32 *fabric_copy_count(const struct sk_buff *skb)
{
	return (u32 *)skb->head;
}

static inline u32 fabric_qpn(__be32 field)
{
	return be32_to_cpu(field) & SOFTHCA_QPN_MASK;
}

/* frame.c */
bool fabric_is_mad(const struct sk_buff *skb);
void fabric_frame_push(struct sk_buff *skb, const struct softhca_rx_addrs *addr);
void fabric_frame_addrs(const struct sk_buff *skb, struct softhca_rx_addrs *addr);
void fabric_frame_set_lids(struct sk_buff *skb, u16 slid, u16 dlid);
void fabric_frame_copy(u8 *frame, const struct sk_buff *skb);
void fabric_frame_set_crcs(u8 *frame, unsigned int frame_len);
int fabric_frame_parse(struct sk_buff *skb);
void fabric_frame_init(void);

#endif
