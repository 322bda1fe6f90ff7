// SPDX-License-Identifier: GPL-2.0-only
/* What needs libsofthca: re-registration, device memory, timestamps and a clean reset. */
#include <sys/mman.h>
#include <sys/param.h>

#include "endpoints.h"

#define LENGTH		6000
#define PINNED_KIB	((long)(roundup(LENGTH, PAGE) / 1024))
#define DM_ACCESS	(ALL_ACCESS | IBV_ACCESS_ZERO_BASED)
#define EVERYTHING	(IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_PD | \
			 IBV_REREG_MR_CHANGE_ACCESS)

/* Writes the start of a's memory to @addr, on new QPs. */
static void write_to(struct ibv_mr *mr, const void *addr, uint32_t length,
		     enum ibv_wc_status status)
{
	struct ibv_sge sge = local_sge(&a, 0, length);
	struct ibv_send_wr wr;

	connect_ends(IBV_QPT_RC);
	wr = make_wr(IBV_WR_RDMA_WRITE, &sge, 0);
	wr.wr.rdma.remote_addr = (uintptr_t)addr;
	wr.wr.rdma.rkey = mr->rkey;
	post_send(&a, &wr);
	expect_wc(&a, status);
}

static void takes_write(struct ibv_mr *mr, uint8_t *addr)
{
	memset(addr, 0, LENGTH);
	write_to(mr, addr, LENGTH, IBV_WC_SUCCESS);
	expect(!memcmp(addr, a.memory, LENGTH));
}

static void moves(void)
{
	long pinned = pinned_kib();
	struct ibv_mr *mr = ibv_reg_mr(b.pd, b.memory, 16 * PAGE, ALL_ACCESS);
	uint8_t *elsewhere = b.memory + 32 * PAGE + 7;
	uint32_t key;

	expect(mr);
	key = mr->rkey;
	expect(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, elsewhere, LENGTH, 0));
	expect(mr->rkey == key && pinned_kib() == pinned + PINNED_KIB);
	takes_write(mr, elsewhere);
	write_to(mr, b.memory, 8, IBV_WC_REM_ACCESS_ERR);
	write_to(mr, elsewhere + 1, LENGTH, IBV_WC_REM_ACCESS_ERR);
	expect(!ibv_dereg_mr(mr) && pinned_kib() == pinned);
}

static void changes_kind(void)
{
	uint8_t *memory = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			       -1, 0);
	long pinned = pinned_kib();
	struct ibv_mr *mr = ibv_reg_mr(b.pd, memory, LENGTH, IBV_ACCESS_ON_DEMAND);

	expect(mr);
	for (int on_demand = 1, i = 0; i < 3; i++, on_demand = !on_demand) {
		expect(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				     ALL_ACCESS | (on_demand ? IBV_ACCESS_ON_DEMAND : 0)));
		expect(pinned_kib() == pinned + (on_demand ? 0 : PINNED_KIB));
		takes_write(mr, memory);
	}
	expect(!ibv_dereg_mr(mr) && !munmap(memory, LENGTH));
}

static void cannot_gain_write(void)
{
	int sharing = getenv("PRIVATE_ONLY") ? MAP_PRIVATE : MAP_SHARED;
	uint8_t *memory = mmap(NULL, LENGTH, PROT_READ, sharing | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr = ibv_reg_mr(b.pd, memory, LENGTH, IBV_ACCESS_REMOTE_READ);

	expect(mr && ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS));
	write_to(mr, memory, LENGTH, IBV_WC_REM_ACCESS_ERR);
	expect(is_zero(memory, LENGTH) && !ibv_dereg_mr(mr) && !munmap(memory, LENGTH));
}

static void failure_changes_nothing(void)
{
	uint8_t *hole = mmap(NULL, LENGTH, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr = ibv_reg_mr(b.pd, b.memory, LENGTH, ALL_ACCESS | IBV_ACCESS_MW_BIND);
	struct ibv_mw_bind bind = { 0, IBV_SEND_SIGNALED, { mr, (uintptr_t)b.memory, 8, 0 } };
	struct ibv_mw *mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_1);
	struct ibv_pd *pd = ibv_alloc_pd(b.context);
	long pinned = pinned_kib();

	expect(mr && mw && pd && !munmap(hole, LENGTH));
	expect(ibv_rereg_mr(mr, EVERYTHING, pd, hole, LENGTH, IBV_ACCESS_LOCAL_WRITE) &&
	       errno == EFAULT);
	takes_write(mr, b.memory);
	expect(ibv_rereg_mr(mr, EVERYTHING, pd, a.memory, LENGTH, IBV_ACCESS_REMOTE_WRITE) &&
	       errno == EINVAL);
	takes_write(mr, b.memory);

	expect(!ibv_bind_mw(b.qp, mw, &bind));
	expect_wc(&b, IBV_WC_SUCCESS);
	expect(ibv_rereg_mr(mr, EVERYTHING, pd, a.memory, LENGTH, IBV_ACCESS_LOCAL_WRITE) &&
	       errno == EBUSY);
	takes_write(mr, b.memory);
	expect(pinned_kib() == pinned && !ibv_dealloc_pd(pd));
	expect(!ibv_dealloc_mw(mw) && !ibv_dereg_mr(mr));
}

static void bad_registrations(void)
{
	expect(!ibv_reg_mr_iova(b.pd, b.memory + PAGE - 4096, LENGTH, -4096, 0) && errno == EINVAL);
	expect(!ibv_reg_mr(b.pd, (void *)(1UL << 62), LENGTH, IBV_ACCESS_ON_DEMAND) &&
	       errno == EINVAL);
}

static struct ibv_dm *alloc_dm(size_t length, uint32_t log_align)
{
	struct ibv_alloc_dm_attr attr = { .length = length, .log_align_req = log_align };

	return ibv_alloc_dm(b.context, &attr);
}

static void dm_bounds(void)
{
	struct ibv_dm *dm = alloc_dm(3 * LENGTH, 3);
	struct ibv_mr *mr;

	expect(dm);
	expect(!ibv_reg_dm_mr(b.pd, dm, 2 * LENGTH + 1, LENGTH, DM_ACCESS));
	expect(!ibv_reg_dm_mr(b.pd, dm, -8, 16, DM_ACCESS));
	expect(!ibv_reg_dm_mr(b.pd, dm, 0, 8, DM_ACCESS | IBV_ACCESS_ON_DEMAND));
	expect(ibv_memcpy_to_dm(dm, -8, a.memory, 16) == EFAULT);
	expect(ibv_memcpy_from_dm(b.memory, dm, 3 * LENGTH, 4) == EFAULT);

	mr = ibv_reg_dm_mr(b.pd, dm, LENGTH, LENGTH, DM_ACCESS);
	expect(mr && ibv_free_dm(dm) == EBUSY);
	expect(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, b.memory, LENGTH, 0));
	write_to(mr, NULL, LENGTH + 1, IBV_WC_REM_ACCESS_ERR);
	write_to(mr, NULL, LENGTH, IBV_WC_SUCCESS);
	expect(!ibv_memcpy_from_dm(b.memory, dm, 0, 3 * LENGTH));
	expect(is_zero(b.memory, LENGTH) && !memcmp(b.memory + LENGTH, a.memory, LENGTH) &&
	       is_zero(b.memory + 2 * LENGTH, LENGTH));
	expect(!ibv_dereg_mr(mr) && !ibv_free_dm(dm));
}

static void dm_runs_out(void)
{
	struct ibv_device_attr_ex attr;
	struct ibv_dm *all;

	expect(!ibv_query_device_ex(b.context, NULL, &attr) && attr.max_dm_size);
	expect(!alloc_dm(0, 0) && errno == EINVAL && !alloc_dm(8, 31) && errno == EINVAL);
	for (int round = 0; round < 2; round++) {
		all = alloc_dm(attr.max_dm_size, 0);
		expect(all && !alloc_dm(4, 0) && errno == ENOMEM);
		expect(!ibv_memcpy_from_dm(b.memory, all, 0, LENGTH) && is_zero(b.memory, LENGTH));
		expect(!ibv_memcpy_to_dm(all, 0, a.memory, LENGTH) && !ibv_free_dm(all));
	}
}

static uint64_t device_clock(void)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	expect(!ibv_query_rt_values_ex(a.context, &values));
	return values.raw_clock.tv_nsec;
}

/* A QP in the error state completes a send within the call that posts it. */
static void timestamps(void)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 3,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 3, 1, 1, 1 } };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(a.context, &attr);
	struct ibv_poll_cq_attr poll = {};
	struct ibv_device_attr_ex device;
	uint64_t ticks[4], wall[4];

	expect(!ibv_query_device_ex(a.context, NULL, &device) && cq);
	expect(device.hca_core_clock == 1000000 && device.completion_timestamp_mask == UINT64_MAX);
	a.cq = ibv_cq_ex_to_cq(cq);
	init.send_cq = a.cq;
	init.recv_cq = a.cq;
	a.qp = ibv_create_qp(a.pd, &init);
	expect(a.qp);
	start_qp(&a, qp_defaults(IBV_QPT_RC), b.gid, 2);
	expect(!set_state(&a, IBV_QPS_ERR));
	for (int i = 0; i < 4; i++) {
		ticks[i] = device_clock();
		wall[i] = clock_ns(CLOCK_REALTIME);
		if (i < 3)
			send_bytes(0);
	}

	expect(!ibv_resize_cq(a.cq, 100) && !ibv_start_poll(cq, &poll));
	for (int i = 0; i < 3; i++) {
		uint64_t tick = ibv_wc_read_completion_ts(cq);
		uint64_t time = ibv_wc_read_completion_wallclock_ns(cq);

		expect(ticks[i] <= tick && tick <= ticks[i + 1]);
		expect(wall[i] <= time && time <= wall[i + 1]);
		expect(ibv_next_poll(cq) == (i < 2 ? 0 : ENOENT));
	}
	ibv_end_poll(cq);
}

static void reset_takes_completions(void)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 3, 1, 1, 1 } };
	struct end other;

	connect_ends(IBV_QPT_RC);
	init.send_cq = a.cq;
	init.recv_cq = a.cq;
	other = a;
	other.qp = ibv_create_qp(a.pd, &init);
	expect(other.qp);
	start_qp(&other, qp_defaults(IBV_QPT_RC), b.gid, 2);
	expect(!set_state(&a, IBV_QPS_ERR) && !set_state(&other, IBV_QPS_ERR));
	for (int i = 0; i < 5; i++) {
		struct ibv_send_wr wr = make_wr(IBV_WR_SEND, NULL, 0);

		wr.wr_id = i;
		post_send(i & 1 ? &other : &a, &wr);
	}
	expect(!set_state(&a, IBV_QPS_RESET));
	expect(expect_wc(&other, IBV_WC_WR_FLUSH_ERR).wr_id == 1);
	expect(expect_wc(&other, IBV_WC_WR_FLUSH_ERR).wr_id == 3);
	expect(cq_is_empty(&a) && !ibv_destroy_qp(other.qp));
}

int main(int argc, char **argv)
{
	open_ends(argc, argv);
	run_case("a region moves, keeps its key and lets go of its old pages", moves);
	run_case("a region gains rights, and changes between pinned and on demand", changes_kind);
	run_case("a region of read-only memory cannot gain the right to write", cannot_gain_write);
	run_case("a re-registration that fails changes nothing", failure_changes_nothing);
	run_case("a region must lie within the address space", bad_registrations);
	run_case("device memory is reached within its bounds only", dm_bounds);
	run_case("device memory runs out, and comes back zeroed", dm_runs_out);
	run_case("timestamps tell when each completion came, even after a resize", timestamps);
	run_case("a reset removes the QP's completions, and no others", reset_takes_completions);
	return tap_finish();
}
