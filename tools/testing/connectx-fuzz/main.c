// SPDX-License-Identifier: GPL-2.0-only
/* usage: connectx FILE | connectx --seeds FOLDER */
#include <err.h>
#include <stdio.h>

#include "fuzz.h"

#define OUTPUT_BYTES		(2 * PAGE_BYTES)
#define BATCHES_PER_STEP	12
#define UAR_SEND		0x800

static u16 posted[2][NUM_SEND_QUEUES];

/* The WQE gets the index and the number of its queue, which chance would never hit. */
static void post(unsigned int card, unsigned int queue, u8 *wqe, size_t length)
{
	bool is_qp = queue != QUEUE_ETHERNET;
	u8 *blocks = memory + page_of(card, queue) +
		(is_qp && queue != QUEUE_DCI ? RECEIVE_BYTES : 0);
	u16 *index = &posted[card][queue];

	set_be(wqe + 1, 2, *index);
	set_be(wqe + 4, 3, is_qp ? FIRST_QP + queue : ETHERNET_SQ);
	for (size_t done = 0; done < length; done += MLX5_SEND_WQE_BB, ++*index)
		memcpy(blocks + *index % BIT(LOG_SEND_BLOCKS) * MLX5_SEND_WQE_BB, wqe + done,
		       MLX5_SEND_WQE_BB);
	set_be(memory + record_of(card, queue) + 4 * MLX5_SND_DBR, 4, *index);
	pci_write_bar(&cards[card], UAR * PAGE_BYTES + UAR_SEND, wqe, 8);
}

/* @bytes has exactly the step's length, so that ASan sees a read beyond it. */
static void run_step(const struct step *step, u8 *bytes)
{
	u8 wqe[MAX_SEND_WQE] = {}, out[OUTPUT_BYTES] = {};
	struct card *card = &cards[step->card % 2];
	size_t offset = 4 * step->place;

	switch (step->kind % NUM_STEP_KINDS) {
	case STEP_COMMAND:
		if (step->length >= 8)
			command_execute(card, bytes, step->length, out, sizeof(out));
		break;
	case STEP_WQE:
		memcpy(wqe, bytes, MIN(step->length, sizeof(wqe)));
		post(card->number, step->place % NUM_SEND_QUEUES, wqe,
		     MIN(step->length, sizeof(wqe)));
		break;
	case STEP_FRAME:
		if (step->length <= MAX_FRAME - 2)
			link_send(card, TO_CABLE, bytes, step->length, 0);
		break;
	case STEP_MEMORY:
		memcpy(memory + offset, bytes, MIN(step->length, MEMORY_BYTES - offset));
		break;
	default:
		pci_write_bar(card, offset, bytes, MIN(step->length, 8));
		break;
	}
	for (int i = 0; i < BATCHES_PER_STEP; i++)
		sched_run(NSEC_PER_MSEC);
}

int main(int argc, char **argv)
{
	struct step step;
	FILE *input;

	if (argc == 3) {
		write_seeds(argv[2]);
		return 0;
	}
	input = argc == 2 ? fopen(argv[1], "r") : NULL;
	if (!input)
		errx(EXIT_FAILURE, "name a file that can be read");
	set_up(getc(input) & 1);
	while (fread(&step, sizeof(step), 1, input)) {
		u8 *bytes = zalloc(step.length);

		if (fread(bytes, 1, step.length, input) == step.length)
			run_step(&step, bytes);
		free(bytes);
	}
	for (size_t i = 0; i < ARRAY_SIZE(cards); i++) {
		card_detach(&cards[i]);
		if (cards[i].memory_used)
			abort();
	}
	return 0;
}
