/* SPDX-License-Identifier: GPL-2.0-only */
/* The fuzzer of the ConnectX model. It plays the guest, for two cards that share its memory. */
#ifndef CONNECTX_FUZZ_H
#define CONNECTX_FUZZ_H

#include "ethernet/ethernet.h"
#include "link/link.h"
#include "transport/qp.h"

/* The guest's memory. Each card has one half, with a page for each queue and then its data. */
#define MEMORY_BYTES	(64 * PAGE_BYTES)
#define CARD_BYTES	(MEMORY_BYTES / 2)
#define DATA_PAGE	16

/* The numbers that set_up() gets for its objects */
#define UAR		0x10
#define FIRST_QP	0x80
#define PHYSICAL_KEY	0x1000
#define PAGED_KEY	0x1100
#define INDIRECT_KEY	0x1200
#define ETHERNET_RQ	0x20000
#define ETHERNET_SQ	0x30000

/* The send queues, which have their page at that index. All but the last are QPs. */
enum { QUEUE_RC, QUEUE_UC, QUEUE_UD, QUEUE_DCI, QUEUE_ETHERNET, NUM_SEND_QUEUES };

#define DCT		(FIRST_QP + QUEUE_ETHERNET)
#define LOG_SEND_BLOCKS	5
/* A QP's page has its receive queue first. */
#define RECEIVE_BYTES	512

/* An input is a byte that chooses Ethernet if it is odd, and then steps. */
enum step_kind { STEP_COMMAND, STEP_WQE, STEP_FRAME, STEP_MEMORY, STEP_BAR, NUM_STEP_KINDS };

struct step {
	u8 kind;
	u8 card;
	u16 place;	/* a send queue, or an offset in words */
	u16 length;	/* of the bytes that follow */
};

extern struct card cards[2];
extern u8 *memory;

static inline u64 page_of(unsigned int card, unsigned int page)
{
	return card * CARD_BYTES + page * PAGE_BYTES;
}

/* The doorbell records are in the page before the data. */
static inline u64 record_of(unsigned int card, unsigned int page)
{
	return page_of(card, DATA_PAGE - 1) + 8 * page;
}

/* set_up.c */
extern void (*on_command)(const u8 *in, size_t length);

void set_up(bool ethernet);

/* seeds.c */
void write_seeds(const char *folder);

#endif
