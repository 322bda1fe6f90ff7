// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posting and polling by command, and the other commands that only hardware drivers take.
 *
 * usage: data_path [write|wrapped]	without either, only what holds for any core
 *	  data_path no_post_send	for a device that does not offer that command
 */
#include "lib/uvt.h"

static struct raw raw;
static uint32_t pd, cq;

static struct {
	struct ib_uverbs_poll_cq_resp head;
	struct ib_uverbs_wc wc[16];
} polled;

static int poll_cq(uint32_t count)
{
	struct ib_uverbs_poll_cq req = { 0, cq, count };

	return raw_call(&raw, CMD(POLL_CQ), &req, &polled) ? -1 : (int)polled.head.count;
}

static void try_connected(void)
{
	/* A program may space its requests out, as libibverbs' own are. */
	struct {
		struct ib_uverbs_post_send post;
		struct {
			struct ib_uverbs_send_wr wr;
			uint64_t gap;
		} wrs[3];
		struct ib_uverbs_sge sges[3];
	} req = {
		{ 0, raw_qp(&raw, IB_UVERBS_QPT_RC, pd, cq), 3, 3, sizeof(req.wrs[0]) },
		{ { .wr = { 1, 2, IB_UVERBS_WR_RDMA_WRITE, .wr.rdma = { 500, 7, 0 } } },
		  { .wr = { 2, 0, IB_UVERBS_WR_SEND_WITH_IMM, .ex.invalidate_rkey = 0xabc } },
		  { .wr = { 3, 1, IB_UVERBS_WR_ATOMIC_CMP_AND_SWP,
			    .wr.atomic = { 8, 1, 60, 4, 0 } } } },
		{ { 0, 10, 1 }, { 0, 20, 2 }, { 0, 8, 4 } },
	};
	const struct ib_uverbs_wc *wc = polled.wc;
	uint32_t bad_wr;

	tap_ok(!raw_call(&raw, CMD(POST_SEND), &req, &bad_wr) && !bad_wr && poll_cq(2) == 2,
	       "three sends are posted, and a poll takes as many as it asks for");
	tap_ok(wc[0].wr_id == 1 && wc[0].byte_len == 30 && wc[0].vendor_err == 3 &&
	       wc[0].src_qp == 507, "the write arrived whole");
	tap_ok(wc[1].wr_id == 2 && !wc[1].byte_len && wc[1].ex.invalidate_rkey == 0xabc,
	       "so did the send");
	tap_ok(poll_cq(16) == 1 && wc[0].byte_len == 8 && wc[0].src_qp == 64, "and the atomic");

	req.wrs[1].wr.wr_id = UVT_BAD_WR_ID;
	tap_ok(raw_call(&raw, CMD(POST_SEND), &req, &bad_wr) == ENOMEM && bad_wr == 2 &&
	       poll_cq(16) == 1, "the request that the driver refuses is named");
	req.wrs[2].wr.opcode = 0x20;
	tap_ok(raw_call(&raw, CMD(POST_SEND), &req, &bad_wr) == EINVAL && poll_cq(16) == 0,
	       "an opcode of the kernel's own refuses the whole list");
}

static void try_doorbell(uint32_t qp)
{
	struct ib_uverbs_post_send req = { 0, qp, 0, 0, sizeof(struct ib_uverbs_send_wr) };
	uint32_t bad_wr;

	tap_ok(!raw_call(&raw, CMD(POST_SEND), &req, &bad_wr), "an empty list does no harm");
	req.qp_handle = cq;
	tap_ok(raw_call(&raw, CMD(POST_SEND), &req, &bad_wr), "but it is refused for a CQ");
	req.qp_handle = 9999;
	tap_ok(raw_call(&raw, CMD(POST_SEND), &req, &bad_wr), "and for a handle of nothing");
}

static void try_unoffered_doorbell(uint32_t qp)
{
	struct ib_uverbs_post_send req = { 0, qp, 0, 0, sizeof(struct ib_uverbs_send_wr) };
	uint32_t bad_wr;

	tap_errno(EOPNOTSUPP, raw_call(&raw, CMD(POST_SEND), &req, &bad_wr),
		  "a doorbell does not reach a driver that takes no sends by command");
}

static void try_datagrams(void)
{
	struct ib_uverbs_create_ah create = { 0, 0, pd, .attr = { .dlid = 33, .port_num = 1 } };
	struct {
		struct ib_uverbs_post_send post;
		struct ib_uverbs_send_wr wrs[20];
	} req = {
		.post = { 0, raw_qp(&raw, IB_UVERBS_QPT_UD, pd, cq), 20, 0, sizeof(req.wrs[0]) },
	};
	uint32_t ah, bad_wr;

	tap_require(!raw_call(&raw, CMD(CREATE_AH), &create, &ah));
	for (int i = 0; i < 20; i++)
		req.wrs[i] = (struct ib_uverbs_send_wr){ i, 0, IB_UVERBS_WR_SEND,
							 .wr.ud = { ah, 100 + i, 0, 0 } };
	tap_ok(!raw_call(&raw, CMD(POST_SEND), &req, &bad_wr) && poll_cq(16) == 16 &&
	       poll_cq(16) == 4 && polled.wc[3].slid == 33 && polled.wc[3].src_qp == 119,
	       "twenty datagrams carry their address");
	tap_errno(0, raw_call_noresp(&raw, CMD(DESTROY_AH), &ah), "which is then free to go");
	tap_ok(raw_call(&raw, CMD(POST_SEND), &req, &bad_wr) && poll_cq(16) == 0,
	       "a datagram to a destroyed address is refused");
}

static void try_receives(uint32_t command, uint32_t handle, const char *what)
{
	struct {
		struct ib_uverbs_post_recv post;
		struct ib_uverbs_recv_wr wrs[3];
		struct ib_uverbs_sge sges[3];
	} req = {
		{ 0, handle, 3, 3, sizeof(req.wrs[0]) },
		{ { 5, 1, 0 }, { 6, 2, 0 }, { UVT_BAD_WR_ID, 0, 0 } },
		{ { 0, 1, 0 }, { 0, 10, 0 }, { 0, 100, 0 } },
	};
	uint32_t bad_wr;

	tap_ok(raw_call(&raw, command, &req, &bad_wr) == ENOMEM && bad_wr == 3 &&
	       poll_cq(16) == 2 && polled.wc[1].wr_id == 6 && polled.wc[1].byte_len == 110,
	       "receives on %s", what);
}

static void try_wrapping_count(uint32_t command, uint32_t handle, const char *what)
{
	struct ib_uverbs_post_recv req = { 0, handle, 0x10000000, 0, 16 };
	uint32_t bad_wr;

	tap_ok(raw_call(&raw, command, &req, &bad_wr) == EINVAL && poll_cq(16) == 0,
	       "a count of receives that wraps, on %s", what);
}

static void try_bad_responses(uint32_t qp)
{
	struct ib_uverbs_poll_cq take = { 0, cq, 16 };
	struct {
		struct ib_uverbs_post_recv post;
		struct ib_uverbs_recv_wr wr;
	} req = { { 0, qp, 1, 0, sizeof(req.wr) }, { 9, 0, 0 } };
	uint32_t bad_wr;
	int err;

	err = raw_command(&raw, CMD(POST_RECV), &req, sizeof(req), BAD_ADDRESS, sizeof(bad_wr), 0);
	tap_ok(err == EFAULT && poll_cq(16) == 0, "a post that cannot be answered posts nothing");

	tap_require(!raw_call(&raw, CMD(POST_RECV), &req, &bad_wr));
	err = raw_command(&raw, CMD(POLL_CQ), &take, sizeof(take), BAD_ADDRESS, sizeof(polled), 0);
	tap_ok(err == EFAULT && poll_cq(16) == 1 && polled.wc[0].wr_id == 9,
	       "and such a poll loses no completion");
}

static uint32_t create_tag_srq(void)
{
	struct ib_uverbs_create_xsrq req = { 0, 0, IB_UVERBS_SRQT_TM, pd, 4, 1, 0, 4, 0, cq };
	struct ib_uverbs_create_srq_resp resp;

	tap_require(!raw_call(&raw, CMD(CREATE_XSRQ), &req, &resp));
	return resp.srq_handle;
}

static void try_replacing_region(void)
{
	struct ib_uverbs_reg_mr reg = { 0, 0x1000, 0x1000, 0x1000, raw_pd(&raw), 0 };
	struct ib_uverbs_rereg_mr rereg = { 0, 0, 3, 0x2000, 0x3000, 0x2000, pd, 0 };
	struct ib_uverbs_rereg_mr_resp new;
	struct ib_uverbs_reg_mr_resp old;

	tap_require(!raw_call(&raw, CMD(REG_MR), &reg, &old));
	rereg.mr_handle = old.mr_handle;
	tap_ok(!raw_call(&raw, CMD(REREG_MR), &rereg, &new) && new.lkey != old.lkey &&
	       !raw_call_noresp(&raw, CMD(DEALLOC_PD), &reg.pd_handle) &&
	       !raw_call_noresp(&raw, CMD(DEREG_MR), &old.mr_handle),
	       "a region that the driver replaces keeps its handle");
}

static void try_moderation(void)
{
	struct ib_uverbs_ex_modify_cq req = { cq, 1, { 2, 3 }, 0 };
	int taken = raw_call_noresp(&raw, EX_CMD(MODIFY_CQ), &req);

	req.attr.cq_count = 4;
	tap_ok(!taken && raw_call_noresp(&raw, EX_CMD(MODIFY_CQ), &req) == ERANGE,
	       "CQ moderation reaches the driver");
}

int main(int argc, char **argv)
{
	uint32_t qp, srq;

	uvt_open(&raw);
	raw.wrapped = argc > 1 && !strcmp(argv[1], "wrapped");
	pd = raw_pd(&raw);
	cq = raw_cq(&raw, -1, 0);
	qp = raw_qp(&raw, IB_UVERBS_QPT_RC, pd, cq);
	if (argc > 1 && !strcmp(argv[1], "no_post_send")) {
		try_unoffered_doorbell(qp);
		return tap_finish();
	}
	srq = create_tag_srq();

	try_connected();
	try_doorbell(qp);
	try_datagrams();
	try_receives(CMD(POST_RECV), qp, "a QP");
	try_receives(CMD(POST_SRQ_RECV), srq, "an SRQ");
	if (argc > 1) {
		try_wrapping_count(CMD(POST_RECV), qp, "a QP");
		try_wrapping_count(CMD(POST_SRQ_RECV), srq, "an SRQ");
		try_bad_responses(qp);
	}
	try_replacing_region();
	try_moderation();
	return tap_finish();
}
