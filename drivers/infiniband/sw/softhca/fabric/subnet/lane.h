/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The state of a port's virtual lanes (VLs). The traffic lock covers all of it.
 *
 * Each data VL has a queue of packets that wait to leave, and a buffer for those that
 * have come in. A packet takes up that buffer until it leaves the node, and a port sends
 * only what fits the buffer at the other end: its "credits" (IBA 7.9). So no packet is
 * dropped for want of room, and congestion spreads back to the senders.
 */
#ifndef SOFTHCA_FABRIC_LANE_H
#define SOFTHCA_FABRIC_LANE_H

#include "fabric/subnet/frame.h"

#define FABRIC_BLOCK_SIZE	64	/* the unit of credits and of arbitration weights */
#define FABRIC_ARBITRATION_CAP	8	/* entries in each VL arbitration table */

/* An HCA's packets to itself cross no cable, and have a buffer of their own. */
#define FABRIC_LOOPBACK_LANE	FABRIC_DATA_VLS
#define FABRIC_NR_LANES		(FABRIC_DATA_VLS + 1)

#define FABRIC_WAIT_SHIFT	10

/**
 * struct fabric_wait - the time for which a port or a lane had packets, and sent none
 * @since: when the current wait began or will begin, by fabric_clock; 0 if there is none
 * @total: the earlier waits, in ticks << FABRIC_WAIT_SHIFT
 */
struct fabric_wait {
	u64 since;
	u64 total;
};

/**
 * struct fabric_lane - one virtual lane of a port
 * @queue: the packets that wait to leave
 * @queued: their blocks
 * @used: the blocks of the receive buffer that packets take up
 * @wait: PortVLXmitWait
 * @discards: the packets that outlived their lifetime here
 * @age_ms: how long the first packet has been first, or the lane has been stalled
 * @expired: how many packets in a row have outlived their lifetime
 */
struct fabric_lane {
	struct list_head queue;
	u32 queued;
	u32 used;
	struct fabric_wait wait;
	u32 discards;
	u16 age_ms;
	u8 expired;
};

/**
 * struct fabric_arbiter - chooses the lane that a port sends from (IBA 7.6.9)
 * @tables: the tables of low and of high priority
 * @tables.entries: each gives a lane a turn of so many blocks
 * @tables.vls: a mask of the lanes that have a turn
 * @tables.index: the entry whose turn it is
 * @tables.left: the blocks that are left of that turn
 * @high_sent: the bytes of high priority since the last packet of low priority
 * @high_limit: PortInfo:VLHighLimit, which bounds @high_sent
 */
struct fabric_arbiter {
	struct fabric_arbitration_table {
		struct ib_vl_weight_elem entries[FABRIC_ARBITRATION_CAP];
		u8 vls;
		u8 index;
		s16 left;
	} tables[2];
	u32 high_sent;
	u8 high_limit;
};

static inline unsigned int fabric_blocks(const struct fabric_packet *packet)
{
	return DIV_ROUND_UP(packet->len, FABRIC_BLOCK_SIZE);
}

#endif
