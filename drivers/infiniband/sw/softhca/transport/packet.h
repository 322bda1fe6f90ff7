/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A packet with its transport headers in host byte order, as it is between parsing and
 * execution, or before it is built. wire.h names the headers.
 */
#ifndef SOFTHCA_TRANSPORT_PACKET_H
#define SOFTHCA_TRANSPORT_PACKET_H

#include <rdma/ib_pack.h>

#include "mem/mem.h"

/* What an operation means, and which headers it has */
enum softhca_op_flags {
	SOFTHCA_OP_SEND		= BIT(0),
	SOFTHCA_OP_WRITE	= BIT(1),
	SOFTHCA_OP_READ		= BIT(2),
	SOFTHCA_OP_ATOMIC	= BIT(3),	/* has an AtomicETH */
	SOFTHCA_OP_ATOMIC_WRITE	= BIT(4),
	SOFTHCA_OP_RESPONSE	= BIT(5),
	SOFTHCA_OP_FIRST	= BIT(6),
	SOFTHCA_OP_LAST		= BIT(7),
	SOFTHCA_OP_PAYLOAD	= BIT(8),
	SOFTHCA_OP_RETH		= BIT(9),
	SOFTHCA_OP_AETH		= BIT(10),
	SOFTHCA_OP_ATOMIC_ACK	= BIT(11),	/* has an AtomicAckETH */
	SOFTHCA_OP_IMMEDIATE	= BIT(12),
	SOFTHCA_OP_INVALIDATE	= BIT(13),
	SOFTHCA_OP_FLUSH	= BIT(14),	/* has an FETH */

	/* Requests that need a response of their own, and a responder resource */
	SOFTHCA_OP_RD_ATOMIC	= SOFTHCA_OP_READ | SOFTHCA_OP_ATOMIC |
				  SOFTHCA_OP_ATOMIC_WRITE | SOFTHCA_OP_FLUSH,
};

/* A packet's place in its message (first, middle, last or only), as an index into tables */
#define SOFTHCA_FIRST_LAST(first, last)	((first) + 2 * (last))

/**
 * struct softhca_packet - a packet, or a run of them in a direct copy or a burst
 * @service: IB_OPCODE_RC and so on
 * @operation: the rest of the opcode
 * @flags: what @operation means; 0 if it is unknown
 * @solicited: the BTH's SE bit
 * @mig_req: the BTH's MigReq bit
 * @ack_request: the BTH's AckReq bit
 * @syndrome: from the AETH
 * @placement: from the FETH: what a flush is to ensure
 * @selectivity: from the FETH: whether a flush is of a range or of a whole region
 * @pkey: from the BTH
 * @dest_qpn: from the BTH
 * @psn: from the BTH; bits above 23 mean nothing
 * @packets: how many PSNs it takes up
 * @length: the bytes in @payload
 * @qkey: from the DETH
 * @src_qpn: from the DETH
 * @srqn: from the XRCETH
 * @msn: from the AETH
 * @imm_or_rkey: the immediate data or the key to invalidate
 * @remote: the address, R_Key (in its lkey field) and length of a RETH or an AtomicETH
 * @swap_add: the value to add or swap in
 * @compare: the value to compare with
 * @original: what an atomic operation found
 * @payload: where the payload is or, in a read or atomic request, where the result goes
 */
struct softhca_packet {
	u8 service;
	u8 operation;
	u16 flags;
	bool solicited;
	bool mig_req;
	bool ack_request;
	u8 syndrome;
	u8 placement;
	u8 selectivity;
	u16 pkey;
	u32 dest_qpn;
	u32 psn;
	u32 packets;
	u32 length;
	u32 qkey;
	u32 src_qpn;
	u32 srqn;
	u32 msn;
	u32 imm_or_rkey;
	struct rxe_sge remote;
	u64 swap_add;
	u64 compare;
	u64 original;
	struct softhca_buffer payload;
};

extern const u16 softhca_opcode_flags[32];

/* How many packets it is on a wire. A read request is one, however many PSNs it takes up. */
static inline u32 softhca_packet_count(const struct softhca_packet *pkt)
{
	return pkt->flags & SOFTHCA_OP_READ ? 1 : pkt->packets;
}

static inline void softhca_packet_set_operation(struct softhca_packet *pkt, u8 operation)
{
	pkt->operation = operation;
	pkt->flags = softhca_opcode_flags[operation];
}

static inline bool softhca_has_xrceth(u8 service, u16 flags)
{
	return service == SOFTHCA_OPCODE_XRC && !(flags & SOFTHCA_OP_RESPONSE);
}

/* The length of all the transport headers, the BTH among them */
static inline unsigned int softhca_header_len(u8 service, u16 flags)
{
	unsigned int len = sizeof(struct softhca_bth);

	if (service == IB_OPCODE_UD)
		len += sizeof(struct softhca_deth);
	if (softhca_has_xrceth(service, flags))
		len += sizeof(__be32);
	if (flags & SOFTHCA_OP_FLUSH)
		len += sizeof(__be32);
	if (flags & SOFTHCA_OP_RETH)
		len += sizeof(struct softhca_reth);
	if (flags & SOFTHCA_OP_ATOMIC)
		len += sizeof(struct softhca_atomic_eth);
	/* A packet has at most one of these three, and each is one word. */
	if (flags & (SOFTHCA_OP_AETH | SOFTHCA_OP_IMMEDIATE | SOFTHCA_OP_INVALIDATE))
		len += sizeof(__be32);
	if (flags & SOFTHCA_OP_ATOMIC_ACK)
		len += sizeof(__be64);
	return len;
}

/* The right that a request other than a send needs, of the QP and of its R_Key */
static inline u32 softhca_required_access(const struct softhca_packet *pkt)
{
	if (pkt->flags & SOFTHCA_OP_READ)
		return IB_ACCESS_REMOTE_READ;
	if (pkt->flags & SOFTHCA_OP_ATOMIC)
		return IB_ACCESS_REMOTE_ATOMIC;
	if (!(pkt->flags & SOFTHCA_OP_FLUSH))
		return IB_ACCESS_REMOTE_WRITE;
	return pkt->placement & IB_FLUSH_PERSISTENT ? IB_ACCESS_FLUSH_PERSISTENT :
						      IB_ACCESS_FLUSH_GLOBAL;
}

/* Two P_Keys match if they name one partition and one is a full member's (IBA 10.9.3). */
static inline bool softhca_pkeys_match(u16 a, u16 b)
{
	return a & 0x7fff && !((a ^ b) & 0x7fff) && (a | b) & 0x8000;
}

#endif
