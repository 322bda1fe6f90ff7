/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The transport headers as they are on the wire (IBA 9.2 and 9.3). Every packet has a
 * base transport header (BTH), whose opcode decides which extended transport headers
 * (ETHs) follow. The payload comes next, then pad bytes up to a multiple of 4, and last
 * the invariant CRC (ICRC).
 */
#ifndef SOFTHCA_WIRE_H
#define SOFTHCA_WIRE_H

#include <linux/bitfield.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#define SOFTHCA_ICRC_LEN	4
#define SOFTHCA_GRH_NEXT_HDR	0x1b	/* in a GRH: a BTH follows */
#define SOFTHCA_PSN_MASK	GENMASK(23, 0)
#define SOFTHCA_QPN_MASK	GENMASK(23, 0)

/* Base transport header (IBA 9.2) */
struct softhca_bth {
	u8 opcode;
	u8 flags;
	__be16 pkey;
	__be32 qpn;
	__be32 psn;
};

#define SOFTHCA_BTH_SERVICE	GENMASK(7, 5)	/* in opcode */
#define SOFTHCA_BTH_OPERATION	GENMASK(4, 0)
#define SOFTHCA_BTH_SOLICITED	BIT(7)		/* in flags */
#define SOFTHCA_BTH_MIGRATED	BIT(6)
#define SOFTHCA_BTH_PAD		GENMASK(5, 4)
#define SOFTHCA_BTH_VERSION	GENMASK(3, 0)
#define SOFTHCA_BTH_ACK_REQ	BIT(31)		/* in psn */

/* The other services and the operations (IBA 9.2.1) are in <rdma/ib_pack.h>. */
#define SOFTHCA_OPCODE_XRC	0xa0

/* RoCEv2's congestion notification packet (IBA A17.9.3): a BTH, and 16 reserved bytes */
#define SOFTHCA_OPCODE_CNP	0x81

/* Datagram extended transport header (IBA 9.3.2) */
struct softhca_deth {
	__be32 qkey;
	__be32 src_qpn;
};

/* Flush extended transport header (IBA Annex A19): one word, in front of the RETH */
#define SOFTHCA_FETH_PLACEMENT		GENMASK(3, 0)
#define SOFTHCA_FETH_SELECTIVITY	GENMASK(5, 4)

/* RDMA extended transport header (IBA 9.3.3) */
struct softhca_reth {
	__be64 va;
	__be32 rkey;
	__be32 length;
} __packed;

/* Atomic extended transport header (IBA 9.3.4) */
struct softhca_atomic_eth {
	__be64 va;
	__be32 rkey;
	__be64 swap_add;
	__be64 compare;
} __packed;

/* The ACK extended transport header (IBA 9.3.5) is one word. */
#define SOFTHCA_AETH_SYNDROME	GENMASK(31, 24)
#define SOFTHCA_AETH_MSN	GENMASK(23, 0)

#define SOFTHCA_SYNDROME_KIND	GENMASK(7, 5)
#define SOFTHCA_SYNDROME_VALUE	GENMASK(4, 0)

/* The AETH's syndromes (IBA 9.7.5.2) */
enum softhca_syndrome {
	SOFTHCA_KIND_ACK	= 0x00,
	SOFTHCA_ACK		= 0x1f,	/* with no credit count */
	SOFTHCA_KIND_RNR	= 0x20,	/* the value is the time to wait */
	SOFTHCA_KIND_NAK	= 0x60,
	SOFTHCA_NAK_SEQUENCE	= 0x60,
	SOFTHCA_NAK_INVALID	= 0x61,
	SOFTHCA_NAK_ACCESS	= 0x62,
	SOFTHCA_NAK_OPERATION	= 0x63,
};

static_assert(sizeof(struct softhca_bth) == 12);
static_assert(sizeof(struct softhca_deth) == 8);
static_assert(sizeof(struct softhca_reth) == 16);
static_assert(sizeof(struct softhca_atomic_eth) == 28);

#endif
