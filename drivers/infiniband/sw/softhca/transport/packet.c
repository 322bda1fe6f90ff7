// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parsing and building packets: conversion between the transport headers of wire.h and
 * struct softhca_packet.
 */
#include <linux/unaligned.h>

#include "transport/internal.h"

#define SEND		(SOFTHCA_OP_SEND | SOFTHCA_OP_PAYLOAD)
#define RDMA_WRITE	(SOFTHCA_OP_WRITE | SOFTHCA_OP_PAYLOAD)
#define READ_RESP	(SOFTHCA_OP_RESPONSE | SOFTHCA_OP_PAYLOAD)
#define FIRST		SOFTHCA_OP_FIRST
#define LAST		SOFTHCA_OP_LAST
#define ONLY		(FIRST | LAST)
#define RETH		SOFTHCA_OP_RETH
#define AETH		SOFTHCA_OP_AETH
#define IMM		SOFTHCA_OP_IMMEDIATE
#define INV		SOFTHCA_OP_INVALIDATE

/* Indexed by the operation, which is the opcode without its service */
const u16 softhca_opcode_flags[32] = {
	[IB_OPCODE_SEND_FIRST]			   = SEND | FIRST,
	[IB_OPCODE_SEND_MIDDLE]			   = SEND,
	[IB_OPCODE_SEND_LAST]			   = SEND | LAST,
	[IB_OPCODE_SEND_LAST_WITH_IMMEDIATE]	   = SEND | LAST | IMM,
	[IB_OPCODE_SEND_LAST_WITH_INVALIDATE]	   = SEND | LAST | INV,
	[IB_OPCODE_SEND_ONLY]			   = SEND | ONLY,
	[IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE]	   = SEND | ONLY | IMM,
	[IB_OPCODE_SEND_ONLY_WITH_INVALIDATE]	   = SEND | ONLY | INV,
	[IB_OPCODE_RDMA_WRITE_FIRST]		   = RDMA_WRITE | FIRST | RETH,
	[IB_OPCODE_RDMA_WRITE_MIDDLE]		   = RDMA_WRITE,
	[IB_OPCODE_RDMA_WRITE_LAST]		   = RDMA_WRITE | LAST,
	[IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE] = RDMA_WRITE | LAST | IMM,
	[IB_OPCODE_RDMA_WRITE_ONLY]		   = RDMA_WRITE | ONLY | RETH,
	[IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE] = RDMA_WRITE | ONLY | RETH | IMM,
	[IB_OPCODE_RDMA_READ_REQUEST]		   = SOFTHCA_OP_READ | ONLY | RETH,
	[IB_OPCODE_COMPARE_SWAP]		   = SOFTHCA_OP_ATOMIC | ONLY,
	[IB_OPCODE_FETCH_ADD]			   = SOFTHCA_OP_ATOMIC | ONLY,
	[IB_OPCODE_ATOMIC_WRITE]		   = SOFTHCA_OP_ATOMIC_WRITE | ONLY | RETH |
						     SOFTHCA_OP_PAYLOAD,
	[IB_OPCODE_FLUSH]			   = SOFTHCA_OP_FLUSH | ONLY | RETH,
	[IB_OPCODE_RDMA_READ_RESPONSE_FIRST]	   = READ_RESP | FIRST | AETH,
	[IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE]	   = READ_RESP,
	[IB_OPCODE_RDMA_READ_RESPONSE_LAST]	   = READ_RESP | LAST | AETH,
	[IB_OPCODE_RDMA_READ_RESPONSE_ONLY]	   = READ_RESP | ONLY | AETH,
	[IB_OPCODE_ACKNOWLEDGE]			   = SOFTHCA_OP_RESPONSE | ONLY | AETH,
	[IB_OPCODE_ATOMIC_ACKNOWLEDGE]		   = SOFTHCA_OP_RESPONSE | ONLY | AETH |
						     SOFTHCA_OP_ATOMIC_ACK,
};

static bool service_has_operation(u8 service, u8 operation)
{
	switch (service) {
	case IB_OPCODE_RC:
	case SOFTHCA_OPCODE_XRC:
		return true;
	case IB_OPCODE_UC:
		return operation <= IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE;
	case IB_OPCODE_UD:
		return operation == IB_OPCODE_SEND_ONLY ||
		       operation == IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE;
	default:
		return (service | operation) == SOFTHCA_OPCODE_CNP;
	}
}

static void parse_extensions(struct softhca_packet *pkt, const void *p)
{
	if (pkt->service == IB_OPCODE_UD) {
		const struct softhca_deth *deth = p;

		pkt->qkey = be32_to_cpu(deth->qkey);
		pkt->src_qpn = be32_to_cpu(deth->src_qpn) & SOFTHCA_QPN_MASK;
		p += sizeof(*deth);
	}
	if (softhca_has_xrceth(pkt->service, pkt->flags)) {
		pkt->srqn = get_unaligned_be32(p) & SOFTHCA_QPN_MASK;
		p += sizeof(__be32);
	}
	if (pkt->flags & SOFTHCA_OP_FLUSH) {
		pkt->placement = FIELD_GET(SOFTHCA_FETH_PLACEMENT, get_unaligned_be32(p));
		pkt->selectivity = FIELD_GET(SOFTHCA_FETH_SELECTIVITY, get_unaligned_be32(p));
		p += sizeof(__be32);
	}
	if (pkt->flags & RETH) {
		const struct softhca_reth *reth = p;

		pkt->remote.addr = be64_to_cpu(reth->va);
		pkt->remote.lkey = be32_to_cpu(reth->rkey);
		pkt->remote.length = be32_to_cpu(reth->length);
		p += sizeof(*reth);
	}
	if (pkt->flags & SOFTHCA_OP_ATOMIC) {
		const struct softhca_atomic_eth *eth = p;

		pkt->remote.addr = be64_to_cpu(eth->va);
		pkt->remote.lkey = be32_to_cpu(eth->rkey);
		pkt->remote.length = sizeof(u64);
		pkt->swap_add = be64_to_cpu(eth->swap_add);
		pkt->compare = be64_to_cpu(eth->compare);
	}
	if (pkt->flags & (IMM | INV))
		pkt->imm_or_rkey = get_unaligned_be32(p);
	if (pkt->flags & AETH) {
		pkt->syndrome = FIELD_GET(SOFTHCA_AETH_SYNDROME, get_unaligned_be32(p));
		p += sizeof(__be32);
	}
	if (pkt->flags & SOFTHCA_OP_ATOMIC_ACK)
		pkt->original = get_unaligned_be64(p);
}

/*
 * Parses @skb into @pkt, whose payload then points into @skb. Returns false if the packet
 * is malformed. An unknown operation of a reliable service passes, since the responder
 * must NAK it.
 */
bool softhca_packet_parse(struct softhca_packet *pkt, const struct sk_buff *skb)
{
	const struct softhca_bth *bth = (void *)skb->data;
	unsigned int header_len, pad;

	if (skb->len < sizeof(*bth) || !IS_ALIGNED(skb->len, 4) ||
	    bth->flags & SOFTHCA_BTH_VERSION)
		return false;

	*pkt = (struct softhca_packet) {
		.service = bth->opcode & SOFTHCA_BTH_SERVICE,
		.solicited = bth->flags & SOFTHCA_BTH_SOLICITED,
		.mig_req = bth->flags & SOFTHCA_BTH_MIGRATED,
		.ack_request = be32_to_cpu(bth->psn) & SOFTHCA_BTH_ACK_REQ,
		.pkey = be16_to_cpu(bth->pkey),
		.dest_qpn = be32_to_cpu(bth->qpn) & SOFTHCA_QPN_MASK,
		.psn = be32_to_cpu(bth->psn) & SOFTHCA_PSN_MASK,
		.packets = 1,
	};
	softhca_packet_set_operation(pkt, bth->opcode & SOFTHCA_BTH_OPERATION);
	header_len = softhca_header_len(pkt->service, pkt->flags);
	pad = FIELD_GET(SOFTHCA_BTH_PAD, bth->flags);
	if (!service_has_operation(pkt->service, pkt->operation) || skb->len < header_len + pad)
		return false;

	parse_extensions(pkt, bth + 1);
	pkt->payload.data = skb->data + header_len;
	pkt->length = skb->len - header_len - pad;
	return true;
}

static void build_extensions(const struct softhca_packet *pkt, void *p)
{
	if (pkt->service == IB_OPCODE_UD) {
		struct softhca_deth *deth = p;

		deth->qkey = cpu_to_be32(pkt->qkey);
		deth->src_qpn = cpu_to_be32(pkt->src_qpn);
		p += sizeof(*deth);
	}
	if (softhca_has_xrceth(pkt->service, pkt->flags)) {
		put_unaligned_be32(pkt->srqn, p);
		p += sizeof(__be32);
	}
	if (pkt->flags & SOFTHCA_OP_FLUSH) {
		put_unaligned_be32(FIELD_PREP(SOFTHCA_FETH_PLACEMENT, pkt->placement) |
				   FIELD_PREP(SOFTHCA_FETH_SELECTIVITY, pkt->selectivity), p);
		p += sizeof(__be32);
	}
	if (pkt->flags & RETH) {
		struct softhca_reth *reth = p;

		reth->va = cpu_to_be64(pkt->remote.addr);
		reth->rkey = cpu_to_be32(pkt->remote.lkey);
		reth->length = cpu_to_be32(pkt->remote.length);
		p += sizeof(*reth);
	}
	if (pkt->flags & SOFTHCA_OP_ATOMIC) {
		struct softhca_atomic_eth *eth = p;

		eth->va = cpu_to_be64(pkt->remote.addr);
		eth->rkey = cpu_to_be32(pkt->remote.lkey);
		eth->swap_add = cpu_to_be64(pkt->swap_add);
		eth->compare = cpu_to_be64(pkt->compare);
	}
	if (pkt->flags & (IMM | INV))
		put_unaligned_be32(pkt->imm_or_rkey, p);
	if (pkt->flags & AETH) {
		put_unaligned_be32(FIELD_PREP(SOFTHCA_AETH_SYNDROME, pkt->syndrome) |
				   (pkt->msn & SOFTHCA_AETH_MSN), p);
		p += sizeof(__be32);
	}
	if (pkt->flags & SOFTHCA_OP_ATOMIC_ACK)
		put_unaligned_be64(pkt->original, p);
}

/**
 * softhca_packet_alloc() - Allocate an empty packet, with room for the link's headers
 * @len: its bytes from BTH to pad
 *
 * Context: Any context.
 * Return: the packet, or NULL.
 */
struct sk_buff *softhca_packet_alloc(unsigned int len)
{
	struct sk_buff *skb;

	skb = alloc_skb(SOFTHCA_HEADROOM + len + SOFTHCA_TAILROOM, GFP_ATOMIC | __GFP_NOWARN);
	if (skb)
		skb_reserve(skb, SOFTHCA_HEADROOM);
	return skb;
}

/* Returns the packet, -ENOMEM, or -EFAULT if the payload has a bad key or an absent page. */
struct sk_buff *softhca_packet_build(const struct softhca_packet *pkt)
{
	unsigned int header_len = softhca_header_len(pkt->service, pkt->flags);
	unsigned int pad = -pkt->length & 3;
	struct softhca_buffer payload = {};
	struct softhca_bth *bth;
	struct sk_buff *skb;

	skb = softhca_packet_alloc(header_len + pkt->length + pad);
	if (!skb)
		return ERR_PTR(-ENOMEM);

	bth = skb_put(skb, header_len + pkt->length + pad);
	bth->opcode = pkt->service | pkt->operation;
	bth->flags = FIELD_PREP(SOFTHCA_BTH_SOLICITED, pkt->solicited) |
		     FIELD_PREP(SOFTHCA_BTH_MIGRATED, pkt->mig_req) |
		     FIELD_PREP(SOFTHCA_BTH_PAD, pad);
	bth->pkey = cpu_to_be16(pkt->pkey);
	bth->qpn = cpu_to_be32(pkt->dest_qpn);
	bth->psn = cpu_to_be32(FIELD_PREP(SOFTHCA_BTH_ACK_REQ, pkt->ack_request) |
			       (pkt->psn & SOFTHCA_PSN_MASK));
	build_extensions(pkt, bth + 1);
	if (!pkt->length)
		return skb;

	payload.data = skb->data + header_len;
	/* Zero the last word, for the pad bytes. The copy overwrites the rest of that word. */
	put_unaligned(0, (u32 *)skb_tail_pointer(skb) - 1);
	if (softhca_copy(&payload, &pkt->payload, pkt->length) != SOFTHCA_COPIED) {
		kfree_skb(skb);
		return ERR_PTR(-EFAULT);
	}
	return skb;
}

static u8 middle_operation(const struct softhca_packet *pkt)
{
	if (pkt->flags & SOFTHCA_OP_RESPONSE)
		return IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE;
	return pkt->flags & SOFTHCA_OP_SEND ? IB_OPCODE_SEND_MIDDLE : IB_OPCODE_RDMA_WRITE_MIDDLE;
}

/*
 * Builds the packets of a burst, as a list. All but the last are middle packets with @mtu
 * bytes, and the last has the operation and the bits of @burst. Fails as
 * softhca_packet_build() does.
 */
struct sk_buff *softhca_burst_build(const struct softhca_packet *burst, u32 mtu)
{
	struct sk_buff *first = NULL, **next = &first;
	struct softhca_packet pkt = *burst;

	softhca_packet_set_operation(&pkt, middle_operation(burst));
	pkt.solicited = false;
	pkt.ack_request = false;
	pkt.length = mtu;
	for (u32 i = 0; i < burst->packets; i++) {
		struct sk_buff *skb;

		if (i == burst->packets - 1) {
			pkt = *burst;
			pkt.length -= i * mtu;
		}
		pkt.psn = burst->psn + i;
		pkt.payload.offset = burst->payload.offset + i * mtu;
		skb = softhca_packet_build(&pkt);
		if (IS_ERR(skb)) {
			kfree_skb_list(first);
			return skb;
		}
		*next = skb;
		next = &skb->next;
	}
	return first;
}
