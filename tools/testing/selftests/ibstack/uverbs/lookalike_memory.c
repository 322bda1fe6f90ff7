// SPDX-License-Identifier: GPL-2.0-only
/* A card's kinds of memory, through the stock mlx5 provider. This holds on any core. */
#include "lib/lookalike.h"

#define ZERO_BASED (IBV_ACCESS_ZERO_BASED | IBV_ACCESS_LOCAL_WRITE)

static struct lookalike mock;

static void try_limits(void)
{
	struct ibv_device_attr_ex attr;

	tap_require(!ibv_query_device_ex(mock.context, NULL, &attr));
	tap_ok(attr.max_dm_size == 2 * PAGE, "the size of device memory");
	tap_ok(attr.odp_caps.general_caps == IBV_ODP_SUPPORT && attr.xrc_odp_caps == 5 &&
	       attr.odp_caps.per_transport_caps.rc_odp_caps == 3, "on-demand paging");
	tap_ok(attr.completion_timestamp_mask == 0xffffffffffff && attr.hca_core_clock == 156250,
	       "timestamps");
	tap_ok(attr.rss_caps.supported_qpts == 1 << IBV_QPT_RAW_PACKET &&
	       attr.rss_caps.max_rwq_indirection_tables == 12 && attr.max_wq_type_rq == 34 &&
	       attr.rss_caps.max_rwq_indirection_table_size == 8192, "work queues and RSS");
	tap_ok(attr.cq_mod_caps.max_cq_count == 56 && attr.cq_mod_caps.max_cq_period == 78 &&
	       attr.raw_packet_caps == IBV_RAW_PACKET_CAP_IP_CSUM, "moderation and raw packets");
}

static void try_dm(void)
{
	struct ibv_alloc_dm_attr attr = { .length = 5000, .log_align_req = 6 };
	struct ibv_dm *dm = ibv_alloc_dm(mock.context, &attr);
	struct ibv_mr *mr;

	tap_ok(dm && noted("alloc_dm length=5000 alignment=6 flags=0"), "device memory");
	tap_require(dm && !ibv_memcpy_to_dm(dm, 0, "resident", 8));
	mr = ibv_reg_dm_mr(mock.pd, dm, 1000, 4000, ZERO_BASED);
	tap_ok(mr && mr->rkey == ~mr->lkey &&
	       noted("reg_dm_mr of=5000 offset=1000 length=4000 access=0x21"), "a region of it");
	tap_require(mr);

	tap_errno(EINVAL, errno_of(ibv_reg_dm_mr(mock.pd, dm, 1001, 4000, ZERO_BASED)),
		  "one too long");
	tap_errno(EINVAL, errno_of(ibv_reg_dm_mr(mock.pd, dm, -1, 2, ZERO_BASED)),
		  "one that wraps");
	tap_errno(EINVAL, errno_of(ibv_reg_dm_mr(mock.pd, dm, 0, 8, IBV_ACCESS_ZERO_BASED |
						 IBV_ACCESS_REMOTE_WRITE)), "one for peers alone");
	tap_errno(EBUSY, ibv_free_dm(dm), "the region keeps the memory");
	tap_ok(!ibv_dereg_mr(mr) && noted("dereg_mr type=2 dm=1 pd=1 user=1"), "until it goes");
	tap_ok(!ibv_free_dm(dm) && noted("dealloc_dm length=5000 text=resident"),
	       "the program has written to the memory itself");
}

static void try_dmabuf(void)
{
	int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ;
	struct ibv_mr *mr = ibv_reg_dmabuf_mr(mock.pd, 0x1010, 0x2000, 0x71010, 42, access);

	tap_ok(mr && mr->rkey == ~mr->lkey &&
	       noted("reg_dmabuf_mr offset=0x1010 length=0x2000 iova=0x71010 fd=42 access=0x5"),
	       "a region of a dma-buf");
	tap_require(mr && !ibv_dereg_mr(mr));
	tap_errno(EINVAL, errno_of(ibv_reg_dmabuf_mr(mock.pd, 0x10, 8, 0x20, 42, access)),
		  "its address must lie in its page as its offset does");
	tap_errno(EINVAL, errno_of(ibv_reg_dmabuf_mr(mock.pd, 0, 8, 0, 42, IBV_ACCESS_ON_DEMAND)),
		  "it cannot be paged on demand");
}

static void try_odp(void)
{
	struct ibv_sge sges[3] = { [2] = { 0x5000, 77, 88 } };
	struct ibv_mr *mr = ibv_reg_mr(mock.pd, NULL, SIZE_MAX, IBV_ACCESS_ON_DEMAND);

	tap_ok(mr && noted("reg_mr start=0x0 length=0xffffffffffffffff iova=0x0 access=0x40"),
	       "the whole address space, on demand");
	tap_ok(!ibv_advise_mr(mock.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
			      IBV_ADVISE_MR_FLAG_FLUSH, sges, 3) &&
	       noted("advise_mr advice=1 flags=1 count=3 last=0x5000+77@88"), "advice");
	tap_errno(EINVAL, ibv_advise_mr(mock.pd, 0, 2, sges, 3), "advice with an unknown flag");
	tap_errno(EINVAL, ibv_advise_mr(mock.pd, 0, 0, sges, 0), "advice on nothing");
	tap_require(mr && !ibv_dereg_mr(mr));
}

static void try_rereg_and_import(void)
{
	struct ibv_mr *mr = ibv_reg_mr(mock.pd, (void *)0x10000, 100, 0), *same;
	struct ibv_pd *pd = ibv_alloc_pd(mock.context), *imported;
	struct ibv_context *other;
	uint32_t key;

	tap_require(mr && pd);
	key = mr->lkey;
	tap_ok(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, pd, NULL, 0, 0) && mr->lkey == key &&
	       noted("rereg_mr flags=0x2 type=3 same_pd=0"), "a region moves to another PD");
	tap_errno(EBUSY, ibv_dealloc_pd(pd), "and keeps that");
	tap_ok(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, (void *)0x20000, 300, 0) &&
	       mr->lkey != key && noted("same_pd=1\ndereg_mr"), "the driver replaces it");

	other = ibv_import_device(dup(mock.context->cmd_fd));
	tap_ok(other, "a second context shares the file");
	tap_require(other);
	imported = ibv_import_pd(other, pd->handle);
	same = imported ? ibv_import_mr(imported, mr->handle) : NULL;
	tap_ok(same && same->lkey == mr->lkey && same->rkey == mr->rkey, "and finds the region");
	tap_require(same && !ibv_dereg_mr(same) && !ibv_dealloc_pd(imported));
	tap_require(!ibv_close_device(other));
}

int main(void)
{
	mock_open(&mock);
	try_limits();
	try_dm();
	try_dmabuf();
	try_odp();
	try_rereg_and_import();
	tap_ok(noted("") && !ibv_destroy_cq(mock.cq) && !ibv_dealloc_pd(mock.pd),
	       "nothing holds the PD any more");
	return tap_finish();
}
