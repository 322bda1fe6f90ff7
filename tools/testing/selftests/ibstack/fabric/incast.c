// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends a burst of unreliable messages from several HCAs to softib0, which has buffers for
 * all of them. It succeeds if each arrives once, and in its order.
 *
 * usage: incast.bin ud|uc COUNT SIZE SENDER...
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/side.h"

#define GRH_LEN		40
#define MAX_SENDERS	8
#define BATCH		500

static struct flow {
	struct side from, to;
	struct ibv_ah *ah;
} flows[MAX_SENDERS];

static void open_flow(struct flow *flow, const char *sender, enum ibv_qp_type type, int count,
		      int size)
{
	struct ibv_sge sge;
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;
	struct ibv_ah_attr ah = { .port_num = 1 };

	open_deep_side(&flow->from, sender, type, size, count);
	open_deep_side(&flow->to, "softib0", type, GRH_LEN + size, count);
	connect_side(&flow->from, &flow->to, 0, 0);
	connect_side(&flow->to, &flow->from, 0, 0);
	ah.dlid = flow->to.lid;
	flow->ah = need(ibv_create_ah(flow->from.pd, &ah), "AH");
	sge = (struct ibv_sge){ (uintptr_t)flow->to.mr->addr, GRH_LEN + size, flow->to.mr->lkey };
	for (int i = 0; i < count; i++)
		must(ibv_post_recv(flow->to.qp, &wr, &bad), "receive");
}

/* One call posts them all, so that they come faster than the receiver takes them. */
static void send_batch(struct flow *flow, int first, int count)
{
	struct ibv_mr *mr = flow->from.mr;
	struct ibv_sge sge = { (uintptr_t)mr->addr, mr->length, mr->lkey };
	static struct ibv_send_wr wrs[BATCH], *bad;

	for (int i = 0; i < count; i++) {
		wrs[i] = (struct ibv_send_wr){
			.next = i + 1 < count ? &wrs[i + 1] : NULL,
			.sg_list = &sge,
			.num_sge = 1,
			.opcode = IBV_WR_SEND_WITH_IMM,
			.imm_data = first + i,
			.wr.ud = { flow->ah, flow->to.qp->qp_num, SIDE_QKEY },
		};
	}
	must(ibv_post_send(flow->from.qp, wrs, &bad), "send");
}

static void receive_all(struct flow *flow, const char *sender, int count)
{
	struct ibv_wc wc;

	for (int i = 0; i < count; i++) {
		if (!wait_for_wc(flow->to.cq, &wc))
			errx(1, "only %d came from %s", i, sender);
		if (wc.status || wc.imm_data != (unsigned int)i)
			errx(1, "%s: number %u came for %d: %s", sender, wc.imm_data, i,
			     ibv_wc_status_str(wc.status));
	}
}

int main(int argc, char **argv)
{
	int senders = argc - 4, each;

	if (senders < 1 || senders > MAX_SENDERS)
		errx(2, "give ud or uc, a count, a size and the senders");
	each = atoi(argv[2]) / senders;
	for (int i = 0; i < senders; i++)
		open_flow(&flows[i], argv[4 + i], strcmp(argv[1], "uc") ? IBV_QPT_UD : IBV_QPT_UC,
			  each, atoi(argv[3]));
	for (int sent = 0; sent < each; sent += BATCH)
		for (int i = 0; i < senders; i++)
			send_batch(&flows[i], sent, each - sent < BATCH ? each - sent : BATCH);
	for (int i = 0; i < senders; i++)
		receive_all(&flows[i], argv[4 + i], each);
	printf("all %d arrived\n", each * senders);
	return 0;
}
