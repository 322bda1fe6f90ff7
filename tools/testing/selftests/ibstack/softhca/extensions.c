// SPDX-License-Identifier: GPL-2.0-only
/* Operations that any_device/operations.c leaves out, since not every device has them. */
#include <arpa/inet.h>

#include "endpoints.h"

static struct ibv_qp_ex *connect_extended(void)
{
	struct qp_options options = qp_defaults(IBV_QPT_RC);

	options.inline_size = 256;
	options.send_ops = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_ATOMIC_WRITE;
	connect_with(options);
	return ibv_qp_to_qp_ex(a.qp);
}

static void inline_data(void)
{
	struct ibv_qp_ex *qp = connect_extended();
	uint8_t text[33];

	/* With no receive posted yet, it is sent after the buffer has changed. */
	memcpy(text, a.memory, sizeof(text));
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, text, sizeof(text));
	expect(!ibv_wr_complete(qp));
	memset(text, 0, sizeof(text));

	post_recv(&b, 0, 0, 4096);
	expect(expect_wc(&b, IBV_WC_SUCCESS).byte_len == sizeof(text));
	expect(!memcmp(b.memory, a.memory, sizeof(text)) && is_zero(b.memory + sizeof(text), 8));
	expect_wc(&a, IBV_WC_SUCCESS);
}

static void atomic_write(void)
{
	uint64_t *word = (uint64_t *)(b.memory + 64), value = 0x1122334455667788;
	struct ibv_qp_ex *qp = connect_extended();

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_write(qp, b.mr->rkey, (uintptr_t)word, &value);
	expect(!ibv_wr_complete(qp));
	expect(expect_wc(&a, IBV_WC_SUCCESS).opcode == IBV_WC_ATOMIC_WRITE && *word == value);
	expect(is_zero(b.memory, 64) && is_zero(b.memory + 72, 64));
}

static void receive_flags(void)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		connect_ends(types[i]);
		post_recv(&b, 0, 0, 4096);
		send_bytes(100);
		expect(expect_wc(&b, IBV_WC_SUCCESS).wc_flags ==
		       (types[i] == IBV_QPT_UD ? IBV_WC_GRH : 0U));
	}
}

static void multicast(void)
{
	union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 0x42 } };
	struct ibv_sge sge = local_sge(&a, 0, 99);
	struct ibv_send_wr wr;

	if (IN6_IS_ADDR_V4MAPPED((struct in6_addr *)&a.gid))
		group = (union ibv_gid) { .raw = { [10] = 0xff, 0xff, 239, 1, 2, 3 } };
	create_qp(&a, qp_defaults(IBV_QPT_UD));
	create_qp(&b, qp_defaults(IBV_QPT_UD));
	start_qp(&a, qp_defaults(IBV_QPT_UD), group, 0);
	start_qp(&b, qp_defaults(IBV_QPT_UD), group, 0);
	expect(!ibv_attach_mcast(a.qp, &group, 0) && !ibv_attach_mcast(b.qp, &group, 0));
	/* Under another LID it is still one group. */
	expect(!ibv_attach_mcast(a.qp, &group, 0xc001));
	wr = make_wr(IBV_WR_SEND, &sge, 0);
	wr.wr.ud.remote_qpn = 0xffffff;
	wr.send_flags = 0;

	/* The sender is a member too. The second time, only it is. */
	for (int i = 0; i < 2; i++) {
		post_recv(&a, 0, 900000, 4096);
		post_recv(&b, 0, 0, 4096);
		post_send(&a, &wr);
		expect(expect_wc(&a, IBV_WC_SUCCESS).byte_len == GRH + 99);
		if (i)
			break;
		expect(expect_wc(&b, IBV_WC_SUCCESS).src_qp == a.qp->qp_num);
		expect(!memcmp(b.memory + GRH, a.memory, 99));
		expect(!ibv_detach_mcast(b.qp, &group, 0));
	}
	expect(!ibv_detach_mcast(a.qp, &group, 0));
	/* On our core that has left the group. Linux's keeps an attachment for each LID. */
	expect(ibv_detach_mcast(a.qp, &group, 0xc001) == (getenv("DISTRO_CORE") ? 0 : EINVAL));
	expect(cq_is_empty(&a) && cq_is_empty(&b));
}

int main(int argc, char **argv)
{
	open_ends(argc, argv);
	run_case("ibv_wr_set_inline_data() takes its data at once", inline_data);
	run_case("atomic writes", atomic_write);
	run_case("only a datagram's completion has a flag, for its GRH", receive_flags);
	run_case("multicast reaches the members, and only them", multicast);
	return tap_finish();
}
