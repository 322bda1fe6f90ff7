// SPDX-License-Identifier: GPL-2.0-only
/* A bad key, range, opcode, length or state gets its error and touches no memory. */
#include "endpoints.h"

#define SOFTHCA_LOCAL_DMA_KEY 0xd3

static enum ibv_wr_opcode opcode;

static void untouched(void)
{
	expect(is_zero(b.memory, MEMORY_SIZE));
}

/* Posts @wr and a good write, which must be flushed. */
static void expect_failure(struct ibv_send_wr *wr, enum ibv_wc_status status)
{
	struct ibv_sge sge = local_sge(&a, 0, 8);
	struct ibv_send_wr later = make_wr(IBV_WR_RDMA_WRITE, &sge, 0);

	wr->wr_id = 1;
	wr->send_flags &= ~IBV_SEND_SIGNALED;
	wr->next = &later;
	later.wr_id = 2;
	post_send(&a, wr);
	expect(expect_wc(&a, status).wr_id == 1);
	expect(expect_wc(&a, IBV_WC_WR_FLUSH_ERR).wr_id == 2);
	expect(state_of(&a) == IBV_QPS_ERR);
	untouched();
}

/* Does `opcode` to @addr with @rkey, which b must refuse. */
static void refused(struct qp_options options, uintptr_t addr, uint32_t rkey,
		    enum ibv_wc_status status)
{
	bool atomic = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
	struct ibv_sge sge = local_sge(&a, 0, atomic ? 8 : 3000);
	uint8_t before[3000];
	struct ibv_send_wr wr;

	memcpy(before, a.memory, sizeof(before));
	connect_with(options);
	wr = make_wr(opcode, &sge, 0);
	wr.wr.rdma.remote_addr = addr;
	if (atomic) {
		wr.wr.atomic.rkey = rkey;
		wr.wr.atomic.compare_add = 1;
	} else {
		wr.wr.rdma.rkey = rkey;
	}
	expect_failure(&wr, status);
	expect_event(&b, status == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR :
							   IBV_EVENT_QP_REQ_ERR);
	expect(state_of(&b) == IBV_QPS_ERR && !memcmp(before, a.memory, sizeof(before)));
}

static void remote_access(void)
{
	int right = opcode == IBV_WR_RDMA_WRITE ? IBV_ACCESS_REMOTE_WRITE :
		    opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_ATOMIC;
	size_t past_end = MEMORY_SIZE - (right == IBV_ACCESS_REMOTE_ATOMIC ? 0 : 2999);
	struct qp_options options = qp_defaults(IBV_QPT_RC);
	struct ibv_pd *other = ibv_alloc_pd(b.context);
	uintptr_t addr = (uintptr_t)b.memory;
	struct ibv_mr *mr;
	uint32_t stale;

	refused(options, addr, b.mr->rkey ^ 1, IBV_WC_REM_ACCESS_ERR);
	refused(options, addr, SOFTHCA_LOCAL_DMA_KEY, IBV_WC_REM_ACCESS_ERR);
	refused(options, addr - 8, b.mr->rkey, IBV_WC_REM_ACCESS_ERR);
	refused(options, addr + past_end, b.mr->rkey, IBV_WC_REM_ACCESS_ERR);
	refused(options, UINT64_MAX - 7, b.mr->rkey, IBV_WC_REM_ACCESS_ERR);

	mr = ibv_reg_mr(b.pd, b.memory, 4096, ALL_ACCESS & ~right);
	expect(mr);
	refused(options, addr, mr->rkey, IBV_WC_REM_ACCESS_ERR);
	expect(!ibv_dereg_mr(mr));

	mr = ibv_reg_mr(other, b.memory, 4096, ALL_ACCESS);
	expect(mr);
	refused(options, addr, mr->rkey, IBV_WC_REM_ACCESS_ERR);
	expect(!ibv_dereg_mr(mr) && !ibv_dealloc_pd(other));

	mr = ibv_reg_mr(b.pd, b.memory, 4096, ALL_ACCESS);
	expect(mr);
	stale = mr->rkey;
	expect(!ibv_dereg_mr(mr));
	refused(options, addr, stale, IBV_WC_REM_ACCESS_ERR);

	options.access &= ~right;
	refused(options, addr, b.mr->rkey, IBV_WC_REM_INV_REQ_ERR);
}

static void no_read_resources(void)
{
	struct qp_options options = qp_defaults(IBV_QPT_RC);

	opcode = IBV_WR_RDMA_READ;
	options.rd_atomic = 0;
	refused(options, (uintptr_t)b.memory, b.mr->rkey, IBV_WC_REM_INV_REQ_ERR);
}

static void local_keys(void)
{
	struct ibv_mr *read_only = ibv_reg_mr(a.pd, a.memory, 4096, 0);
	struct ibv_sge bad[] = {
		{ (uintptr_t)a.memory, 8, a.mr->lkey ^ 1 },
		{ (uintptr_t)a.memory, 8, SOFTHCA_LOCAL_DMA_KEY },
		local_sge(&a, MEMORY_SIZE - 2999, 3000),
	};
	struct ibv_send_wr wr;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(bad); i++) {
		struct ibv_sge list[] = { local_sge(&a, 0, 5000), bad[i / 2] };

		/* Alone, and after more than a packet of good data */
		connect_ends(IBV_QPT_RC);
		wr = make_wr(IBV_WR_RDMA_WRITE, list + i % 2, 0);
		wr.num_sge = 2 - i % 2;
		expect_failure(&wr, IBV_WC_LOC_PROT_ERR);
		expect(state_of(&b) == IBV_QPS_RTS);
	}

	expect(read_only);
	bad[0].lkey = read_only->lkey;
	connect_ends(IBV_QPT_RC);
	wr = make_wr(IBV_WR_ATOMIC_FETCH_AND_ADD, bad, 0);
	wr.wr.atomic.compare_add = 1;
	expect_failure(&wr, IBV_WC_LOC_PROT_ERR);
	expect(!ibv_dereg_mr(read_only));
}

/* Does @wr, a write of a's first 8 bytes, and clears what it has written. */
static void write_once(struct ibv_send_wr *wr)
{
	post_send(&a, wr);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect(!memcmp(a.memory, b.memory, 8));
	memset(b.memory, 0, 8);
}

/* A QP remembers the last key that it used. Another region may get the old one's memory. */
static void key_goes_after_use(struct end *owner, enum ibv_wc_status status)
{
	struct ibv_mr *mr = ibv_reg_mr(owner->pd, owner->memory, 4096, ALL_ACCESS);
	struct ibv_sge sge = local_sge(&a, 0, 8);
	struct ibv_send_wr wr;

	expect(mr);
	connect_ends(IBV_QPT_RC);
	wr = make_wr(IBV_WR_RDMA_WRITE, &sge, 0);
	if (owner == &a)
		sge.lkey = mr->lkey;
	else
		wr.wr.rdma.rkey = mr->rkey;
	write_once(&wr);
	expect(!ibv_dereg_mr(mr));
	mr = ibv_reg_mr(owner->pd, owner->memory, 4096, ALL_ACCESS);
	expect(mr);
	expect_failure(&wr, status);
	expect(!ibv_dereg_mr(mr));
}

static void used_keys(void)
{
	key_goes_after_use(&a, IBV_WC_LOC_PROT_ERR);
	key_goes_after_use(&b, IBV_WC_REM_ACCESS_ERR);
}

static void used_peer(void)
{
	struct qp_options options = qp_defaults(IBV_QPT_RC);
	struct ibv_sge sge = local_sge(&a, 0, 8);
	struct ibv_send_wr wr;

	options.timeout = quick_timeout();
	connect_with(options);
	wr = make_wr(IBV_WR_RDMA_WRITE, &sge, 0);
	write_once(&wr);
	create_qp(&b, options);
	start_qp(&b, options, a.gid, a.qp->qp_num);
	expect_failure(&wr, IBV_WC_RETRY_EXC_ERR);
}

static void error_keeps_its_turn(void)
{
	struct ibv_sge good = local_sge(&a, 0, 50000), bad = { 0, 8, 0 };
	struct ibv_send_wr first, second;

	connect_ends(IBV_QPT_RC);
	first = make_wr(IBV_WR_RDMA_WRITE, &good, 0);
	second = make_wr(IBV_WR_RDMA_WRITE, &bad, 0);
	first.next = &second;
	post_send(&a, &first);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect_wc(&a, IBV_WC_LOC_PROT_ERR);
	expect(!memcmp(b.memory, a.memory, good.length));
}

static void bad_requests(void)
{
	struct ibv_sge sge = local_sge(&a, 0, 16);
	struct ibv_sge huge[] = { local_sge(&a, 0, 1U << 31), local_sge(&a, 0, 1U << 31) };
	struct ibv_send_wr wr;

	connect_ends(IBV_QPT_RC);
	wr = make_wr(IBV_WR_TSO, &sge, 0);
	expect_failure(&wr, IBV_WC_LOC_QP_OP_ERR);

	connect_ends(IBV_QPT_RC);
	wr = make_wr(IBV_WR_ATOMIC_FETCH_AND_ADD, &sge, 0);
	expect_failure(&wr, IBV_WC_LOC_LEN_ERR);

	connect_ends(IBV_QPT_RC);
	wr = make_wr(IBV_WR_RDMA_WRITE, huge, 0);
	wr.num_sge = 2;
	expect_failure(&wr, IBV_WC_LOC_LEN_ERR);
}

static void bad_receives(void)
{
	struct ibv_sge sge = local_sge(&a, 0, 101),
		       list[] = { local_sge(&b, 0, 50), local_sge(&b, 50, 99) };
	struct ibv_send_wr wr;

	connect_ends(IBV_QPT_RC);
	post_recv(&b, 1, 0, 100);
	post_recv(&b, 2, 0, 100);
	wr = make_wr(IBV_WR_SEND, &sge, 0);
	expect_failure(&wr, IBV_WC_REM_INV_REQ_ERR);
	expect(expect_wc(&b, IBV_WC_LOC_LEN_ERR).wr_id == 1);
	expect(expect_wc(&b, IBV_WC_WR_FLUSH_ERR).wr_id == 2);

	connect_ends(IBV_QPT_RC);
	list[1].lkey ^= 1;
	post_recv_list(&b, 3, list, 2);
	expect_failure(&wr, IBV_WC_REM_OP_ERR);
	expect(expect_wc(&b, IBV_WC_LOC_PROT_ERR).wr_id == 3);
}

static void receiver_not_ready(void)
{
	struct qp_options options = qp_defaults(IBV_QPT_RC);
	uint64_t waits = hw_counter(&a, "rnr_waits");
	struct ibv_send_wr wr;

	connect_with(options);
	send_bytes(3000);
	wait_for_counter(&a, "rnr_waits", waits + 9);
	post_recv(&b, 0, 0, 3000);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect_wc(&b, IBV_WC_SUCCESS);
	expect(!memcmp(b.memory, a.memory, 3000));
	memset(b.memory, 0, 3000);

	options.rnr_retry = 3;
	connect_with(options);
	waits = hw_counter(&a, "rnr_waits");
	wr = make_wr(IBV_WR_SEND, NULL, 0);
	expect_failure(&wr, IBV_WC_RNR_RETRY_EXC_ERR);
	expect(hw_counter(&a, "rnr_waits") == waits + 3 && state_of(&b) == IBV_QPS_RTS);
}

static void silent_peer(void)
{
	struct qp_options options = qp_defaults(IBV_QPT_RC);
	uint64_t timeouts = hw_counter(&a, "timeouts");
	struct ibv_sge sge = local_sge(&a, 0, 8);
	struct ibv_send_wr wr;

	options.timeout = 8;
	options.retry_cnt = 2;
	connect_with(options);
	expect(!set_state(&b, IBV_QPS_ERR));
	wr = make_wr(IBV_WR_RDMA_WRITE, &sge, 0);
	expect_failure(&wr, IBV_WC_RETRY_EXC_ERR);
	expect(hw_counter(&a, "timeouts") == timeouts + 3);
}

static void uc_drops_and_goes_on(void)
{
	uint64_t dropped = hw_counter(&b, "rx_no_buffer");
	struct ibv_sge sge = local_sge(&a, 0, 3000);
	struct ibv_send_wr wr;

	connect_ends(IBV_QPT_UC);
	wr = make_wr(IBV_WR_RDMA_WRITE, &sge, 8192);
	wr.wr.rdma.rkey ^= 1;
	post_send(&a, &wr);
	expect_wc(&a, IBV_WC_SUCCESS);
	send_bytes(3000);
	expect_wc(&a, IBV_WC_SUCCESS);
	wait_for_counter(&b, "rx_no_buffer", dropped + 1);

	post_recv(&b, 0, 0, 4096);
	send_bytes(2000);
	expect(expect_wc(&b, IBV_WC_SUCCESS).byte_len == 2000);
	expect(!memcmp(b.memory, a.memory, 2000) && is_zero(b.memory + 2000, 20000));
}

static void bad_datagrams(void)
{
	uint64_t bad_qkeys = hw_counter(&b, "rx_bad_qkey");
	struct ibv_sge sge = local_sge(&a, 0, 50);
	struct ibv_send_wr wr;
	struct ibv_wc wc;

	connect_ends(IBV_QPT_UD);
	post_recv(&b, 5, 0, GRH + 100);
	wr = make_wr(IBV_WR_SEND, &sge, 0);
	wr.wr.ud.remote_qkey++;
	post_send(&a, &wr);
	send_bytes(101);
	send_bytes(100);
	wc = expect_wc(&b, IBV_WC_SUCCESS);
	expect(wc.wr_id == 5 && wc.byte_len == GRH + 100 && is_zero(b.memory + GRH + 100, 8));
	expect(hw_counter(&b, "rx_bad_qkey") == bad_qkeys + 1);
}

static void send_queue_error(void)
{
	struct ibv_sge sge = local_sge(&a, 0, 8);
	struct ibv_send_wr wr;

	for (int i = 0; i < 2; i++) {
		connect_ends(i ? IBV_QPT_UC : IBV_QPT_UD);
		post_recv(&a, 0, 900000, 100);
		post_recv(&b, 0, 0, 100);
		wr = make_wr(IBV_WR_RDMA_READ, &sge, 0);
		if (i)
			post_send(&a, &wr);
		else
			send_bytes(4097);
		expect_wc(&a, i ? IBV_WC_LOC_QP_OP_ERR : IBV_WC_LOC_LEN_ERR);
		send_bytes(1);
		expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
		expect(state_of(&a) == IBV_QPS_SQE && cq_is_empty(&a));

		expect(!set_state(&a, IBV_QPS_RTS));
		send_bytes(2);
		expect_wc(&a, IBV_WC_SUCCESS);
		expect(expect_wc(&b, IBV_WC_SUCCESS).byte_len == (i ? 2 : GRH + 2));
	}
}

static void flushing_and_reuse(void)
{
	struct ibv_send_wr wr, *bad;

	connect_ends(IBV_QPT_RC);
	post_recv(&a, 1, 900000, 8);
	send_bytes(8);
	expect(!set_state(&a, IBV_QPS_ERR));
	expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
	expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
	post_recv(&a, 2, 900000, 8);
	expect(expect_wc(&a, IBV_WC_WR_FLUSH_ERR).wr_id == 2);

	/* A request that was refused in RESET must not go out later. */
	expect(!set_state(&a, IBV_QPS_RESET) && !set_state(&b, IBV_QPS_RESET));
	wr = make_wr(IBV_WR_SEND, NULL, 0);
	expect(ibv_post_send(a.qp, &wr, &bad) == EINVAL);
	expect(set_state(&a, IBV_QPS_RTS) == EINVAL && state_of(&a) == IBV_QPS_RESET);
	start_qp(&a, qp_defaults(IBV_QPT_RC), b.gid, b.qp->qp_num);
	start_qp(&b, qp_defaults(IBV_QPT_RC), a.gid, a.qp->qp_num);
	post_recv(&b, 0, 0, 100);
	send_bytes(9);
	expect(expect_wc(&b, IBV_WC_SUCCESS).byte_len == 9);
}

int main(int argc, char **argv)
{
	open_ends(argc, argv);
	opcode = IBV_WR_RDMA_WRITE;
	run_case("a write is refused for its key, range, right or PD", remote_access);
	opcode = IBV_WR_RDMA_READ;
	run_case("so is a read", remote_access);
	opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
	run_case("so is an atomic operation", remote_access);
	run_case("a responder with no resources refuses reads", no_read_resources);
	run_case("a bad local key sends nothing", local_keys);
	run_case("a key that a QP has just used goes with its region", used_keys);
	run_case("a peer that has just been written to goes with its QP", used_peer);
	run_case("a local error waits for earlier requests", error_keeps_its_turn);
	run_case("a bad opcode or length is a local error", bad_requests);
	run_case("a short or unregistered receive buffer fails both ends", bad_receives);
	run_case("RNR retries go on for ever, or run out", receiver_not_ready);
	run_case("retries to a silent peer run out", silent_peer);
	run_case("UC drops a bad message and takes the next", uc_drops_and_goes_on);
	run_case("UD survives a wrong Q_Key and too long a datagram", bad_datagrams);
	run_case("UD and UC recover from a send queue error", send_queue_error);
	run_case("the error state flushes, and a reset QP works again", flushing_and_reuse);
	return tap_finish();
}
