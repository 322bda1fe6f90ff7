/* SPDX-License-Identifier: GPL-2.0-only */
/* What a port counts. The performance management agent and configfs report these. */
#ifndef SOFTHCA_FABRIC_COUNTERS_H
#define SOFTHCA_FABRIC_COUNTERS_H

#include <linux/atomic.h>

#define FABRIC_NR_SLS	16	/* service levels */
#define FABRIC_NR_VLS	16	/* virtual lanes, of which a port has 0 to 7, and 15 */

/* A tick of PortXmitWait is the time in which each lane of a link carries this many bytes. */
#define FABRIC_TICK_BYTES	256

/* A check that drops a packet returns one of the errors. */
enum fabric_counter {
	/* The errors of PortCounters */
	FABRIC_SYMBOL_ERRORS,
	FABRIC_LINK_DOWNED,
	FABRIC_RCV_ERRORS,
	FABRIC_RELAY_ERRORS,
	FABRIC_XMIT_DISCARDS,
	FABRIC_XMIT_CONSTRAINT_ERRORS,
	FABRIC_RCV_CONSTRAINT_ERRORS,
	FABRIC_VL15_DROPPED,
	FABRIC_NR_SUMMARIES,

	/* Their details. Each also adds to one of the above. */
	FABRIC_PHYSICAL_ERRORS = FABRIC_NR_SUMMARIES,
	FABRIC_MALFORMED_ERRORS,
	FABRIC_OVERRUN_ERRORS,
	FABRIC_DLID_MAPPING_ERRORS,
	FABRIC_VL_MAPPING_ERRORS,
	FABRIC_LOOPING_ERRORS,
	FABRIC_INACTIVE_DISCARDS,
	FABRIC_MTU_DISCARDS,
	FABRIC_SWITCH_LIFETIME_DISCARDS,
	FABRIC_HOQ_LIFETIME_DISCARDS,
	FABRIC_LANE0_ERRORS,
	FABRIC_NR_ERRORS,

	/* Traffic, in the order of PortCountersExtended. A word has four bytes. */
	FABRIC_XMIT_WORDS = FABRIC_NR_ERRORS,
	FABRIC_RCV_WORDS,
	FABRIC_XMIT_PACKETS,
	FABRIC_RCV_PACKETS,
	FABRIC_XMIT_UNICAST,
	FABRIC_RCV_UNICAST,
	FABRIC_XMIT_MULTICAST,
	FABRIC_RCV_MULTICAST,
	FABRIC_XMIT_WAIT,

	/* Each of these is the first of 16. */
	FABRIC_SL_XMIT_WORDS,
	FABRIC_SL_RCV_WORDS = FABRIC_SL_XMIT_WORDS + FABRIC_NR_SLS,
	FABRIC_VL_RCV_WORDS = FABRIC_SL_RCV_WORDS + FABRIC_NR_SLS,
	FABRIC_VL_RCV_PACKETS = FABRIC_VL_RCV_WORDS + FABRIC_NR_VLS,
	FABRIC_VL_XMIT_WAIT = FABRIC_VL_RCV_PACKETS + FABRIC_NR_VLS,
	FABRIC_VL_DISCARDS = FABRIC_VL_XMIT_WAIT + FABRIC_NR_VLS,

	FABRIC_NR_COUNTERS = FABRIC_VL_DISCARDS + FABRIC_NR_VLS,
	FABRIC_NO_ERROR = FABRIC_NR_COUNTERS
};

#define FABRIC_NR_TRAFFIC_COUNTERS	(FABRIC_XMIT_WAIT - FABRIC_XMIT_WORDS)

/* One processor's count of a port's traffic: dir[0] is sent, and dir[1] received. */
struct fabric_traffic {
	struct {
		u64 words;
		u64 packets[2];		/* unicast, multicast */
	} dir[2];
};

/**
 * struct fabric_counters - the counts of a port that all processors share
 * @errors: the errors and their details
 * @sl_words: the words sent and received on each service level
 * @vl_words: the words received on each virtual lane
 * @vl_packets: the packets received on each
 *
 * Most traffic has SL 0 and VL 0. So that it need not write to shared cache lines, those
 * entries stay 0, and a reader takes the others from the total.
 */
struct fabric_counters {
	atomic_long_t errors[FABRIC_NR_ERRORS];
	atomic64_t sl_words[2][FABRIC_NR_SLS];
	atomic64_t vl_words[FABRIC_NR_VLS];
	atomic64_t vl_packets[FABRIC_NR_VLS];
};

/* The counts at their last reset. PortCountersExtended is reset apart from the rest. */
struct fabric_baselines {
	u64 basic[FABRIC_NR_COUNTERS];
	u64 extended[FABRIC_NR_TRAFFIC_COUNTERS];
};

#endif
