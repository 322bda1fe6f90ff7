/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The UDP datagrams of a remote cable, which joins the fabrics of two machines.
 * Documentation/cluster.md has the rules. Each datagram is a header, and then either
 * a status or a piece of a frame.
 */
#ifndef _UAPI_RDMA_SOFTHCA_CABLE_H
#define _UAPI_RDMA_SOFTHCA_CABLE_H

#include <linux/types.h>

#define SOFTHCA_CABLE_MAGIC		0x49424331	/* "IBC1" */
#define SOFTHCA_CABLE_UDP_PORT		14791		/* ibfabric's default */
/* The most bytes of a frame in one datagram, which then fits IPv6's smallest MTU. */
#define SOFTHCA_CABLE_PIECE		1200
#define SOFTHCA_CABLE_VLS		8
/* The buffer of each data VL at each end, in blocks of 64 bytes */
#define SOFTHCA_CABLE_BUFFER_BLOCKS	2048
#define SOFTHCA_CABLE_STATUS_MS		100	/* the longest time between two statuses */
#define SOFTHCA_CABLE_TIMEOUT_MS	3000	/* the silence after which a link is down */

enum softhca_cable_type {
	SOFTHCA_CABLE_STATUS = 1,
	SOFTHCA_CABLE_FRAME,
};

/**
 * struct softhca_cable_header - the start of every datagram
 * @magic: SOFTHCA_CABLE_MAGIC
 * @type: an enum softhca_cable_type
 * @port: the number of the port that it is for
 * @hops: the cables that a frame has crossed, so that a routing loop ends
 * @reserved: zero
 * @guid: the GUID of that port's node
 * @session: a random number, never 0, that the sender draws each time its link trains
 * @peer_session: the receiver's @session as the sender last heard it, or 0
 * @sequence: counts the sender's statuses and frames, through all of its sessions
 * @offset: where this piece is in its frame; 0 for a status
 * @length: the bytes of the whole frame, from the LRH to the VCRC, or of the status
 */
struct softhca_cable_header {
	__be32 magic;
	__u8 type;
	__u8 port;
	__u8 hops;
	__u8 reserved;
	__be64 guid;
	__be32 session;
	__be32 peer_session;
	__be32 sequence;
	__be16 offset;
	__be16 length;
};

/**
 * struct softhca_cable_status - trains a link, keeps it up, and carries its credits
 * @guid: the GUID of the sender's node
 * @port: the number of the sender's port
 * @widths: those that it offers: bits 0 to 4 are 1X, 4X, 8X, 12X and 2X
 * @speeds: bits 0 to 7 are SDR, DDR, QDR, FDR10, FDR, EDR, HDR and NDR
 * @reserved: zeroes
 * @sent: for each VL, the blocks sent in this session. A frame has its bytes up to the
 *	ICRC's last, rounded up to blocks.
 * @freed: for each VL, the blocks that the receiver has sent and the sender does not hold
 *
 * The counts are totals, so the next status makes up for any datagram that is lost.
 */
struct softhca_cable_status {
	__be64 guid;
	__u8 port;
	__u8 widths;
	__u8 speeds;
	__u8 reserved[5];
	__be32 sent[SOFTHCA_CABLE_VLS];
	__be32 freed[SOFTHCA_CABLE_VLS];
};

#endif
