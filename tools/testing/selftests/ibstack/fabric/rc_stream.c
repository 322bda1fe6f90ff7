// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends numbered RC messages from softib0 to softib1, and fails if one is lost,
 * repeated or damaged.
 *
 * usage: rc_stream.bin COUNT		that many, retrying quickly
 *	  rc_stream.bin /FILE		until FILE exists, outlasting a reroute
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/side.h"

#define MESSAGE_SIZE	16385
#define QUICK_TIMEOUT	13	/* 34 ms */
#define PATIENT_TIMEOUT	19	/* 2 s, and so 15 s for all the retries */

static void complete(const struct side *s, long number)
{
	struct ibv_wc wc;

	if (!wait_until(ibv_poll_cq(s->cq, 1, &wc) == 1, 1000))
		errx(1, "message %ld: no completion", number);
	if (wc.status)
		errx(1, "message %ld: %s", number, ibv_wc_status_str(wc.status));
}

static void transfer(const struct side *from, const struct side *to, long number)
{
	struct ibv_sge source = { (uintptr_t)from->mr->addr, MESSAGE_SIZE, from->mr->lkey };
	struct ibv_sge sink = { (uintptr_t)to->mr->addr, MESSAGE_SIZE, to->mr->lkey };
	struct ibv_recv_wr recv = { .sg_list = &sink, .num_sge = 1 }, *bad_recv;
	struct ibv_send_wr *bad_send, send = {
		.sg_list = &source,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	for (int i = 0; i < MESSAGE_SIZE; i++)
		((char *)from->mr->addr)[i] = number + i + i / 256;
	must(ibv_post_recv(to->qp, &recv, &bad_recv), "receive");
	must(ibv_post_send(from->qp, &send, &bad_send), "send");
	complete(from, number);
	complete(to, number);
	if (memcmp(from->mr->addr, to->mr->addr, MESSAGE_SIZE))
		errx(1, "message %ld is wrong", number);
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? atol(argv[1]) : 0, sent = 0;
	int timeout = count ? QUICK_TIMEOUT : PATIENT_TIMEOUT;
	struct side from, to;

	if (argc != 2)
		errx(2, "give a count or a file");
	open_side(&from, "softib0", IBV_QPT_RC, MESSAGE_SIZE);
	open_side(&to, "softib1", IBV_QPT_RC, MESSAGE_SIZE);
	connect_side(&from, &to, 0, timeout);
	connect_side(&to, &from, 0, timeout);
	while (count ? sent < count : access(argv[1], F_OK)) {
		transfer(&from, &to, sent++);
		usleep(1000);
	}
	printf("%ld messages\n", sent);
	return !sent;
}
