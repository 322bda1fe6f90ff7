// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps RDMA writes going between HCAs, and prints each flow's payload in bytes a second. The
 * first quarter of the time is not counted. On UC a write counts once it has left its QP.
 *
 * usage: flows.bin rc|uc SECONDS FROM:TO[:SL]...	the HCAs are N of softibN
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/side.h"

#define MESSAGE_SIZE	16384
#define MAX_FLOWS	8
#define ACK_TIMEOUT	20	/* 4 s, for slow links */
#define POLL_US		5000

static struct flow {
	struct side from, to;
	int posted;
	long completed;
} flows[MAX_FLOWS];

static void open_flow(struct flow *flow, const char *text, enum ibv_qp_type type)
{
	char from[32] = "softib", to[32] = "softib";
	int sl = 0;

	if (sscanf(text, "%5[0-9]:%5[0-9]:%d", strchr(from, 0), strchr(to, 0), &sl) < 2)
		errx(2, "'%s' is not FROM:TO[:SL]", text);
	open_side(&flow->from, from, type, MESSAGE_SIZE);
	open_side(&flow->to, to, type, MESSAGE_SIZE);
	connect_side(&flow->from, &flow->to, sl, ACK_TIMEOUT);
	connect_side(&flow->to, &flow->from, sl, ACK_TIMEOUT);
}

static void keep_going(struct flow *flow)
{
	struct ibv_sge sge = { (uintptr_t)flow->from.mr->addr, MESSAGE_SIZE, flow->from.mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)flow->to.mr->addr, flow->to.mr->rkey },
	};
	struct ibv_wc wc;

	for (; ibv_poll_cq(flow->from.cq, 1, &wc) == 1; flow->posted--, flow->completed++)
		if (wc.status)
			errx(1, "a write failed: %s", ibv_wc_status_str(wc.status));
	for (; flow->posted < SIDE_DEPTH; flow->posted++)
		must(ibv_post_send(flow->from.qp, &wr, &bad), "write");
}

/* Returns the seconds that it took. */
static double run(int count, double seconds)
{
	double start = now_ms();

	for (int i = 0; i < count; i++)
		flows[i].completed = 0;
	do {
		usleep(POLL_US);
		for (int i = 0; i < count; i++)
			keep_going(&flows[i]);
	} while (now_ms() - start < 1000 * seconds);
	return (now_ms() - start) / 1000;
}

int main(int argc, char **argv)
{
	int count = argc - 3;
	double seconds;

	if (count < 1 || count > MAX_FLOWS)
		errx(2, "give rc or uc, the seconds, and the flows");
	for (int i = 0; i < count; i++)
		open_flow(&flows[i], argv[3 + i], strcmp(argv[1], "uc") ? IBV_QPT_RC : IBV_QPT_UC);
	run(count, atof(argv[2]) / 4);
	seconds = run(count, atof(argv[2]) * 3 / 4);
	for (int i = 0; i < count; i++)
		printf("%.0f%c", flows[i].completed * MESSAGE_SIZE / seconds,
		       i + 1 < count ? ' ' : '\n');
	return 0;
}
