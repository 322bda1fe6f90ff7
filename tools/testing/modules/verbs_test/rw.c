// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests of rdma_rw, which turns a scatterlist into RDMA reads or writes, and of pools of
 * memory regions (MRs). Each transfer runs over a real connection, and its data is compared.
 */
#include <linux/module.h>
#include <linux/random.h>
#include <rdma/rw.h>

#include "verbs_test.h"

#define BUFFER_ORDER	9
#define BUFFER_PAGES	BIT(BUFFER_ORDER)
#define BUFFER_SIZE	(BUFFER_PAGES * PAGE_SIZE)
#define RDMA_CTXS	16
#define MAX_ELEMENTS	16
#define UNTOUCHED	0xa5

static bool expect_mrs;
module_param(expect_mrs, bool, 0444);
MODULE_PARM_DESC(expect_mrs, "ib_core was loaded with force_mr");

/* A list of equal elements at equal distances in the local buffer. */
static const struct shape {
	const char *name;
	u32 count, first, length, stride, skip;
} shapes[] = {
	{ "one element", 1, 7, 1001 },
	{ "one element, from an offset", 1, 0, 2 * PAGE_SIZE, 0, PAGE_SIZE + 3 },
	{ "more pages than a request has SGEs", 11, 0, PAGE_SIZE, 2 * PAGE_SIZE },
	{ "an offset past two elements", 5, 0, PAGE_SIZE, 2 * PAGE_SIZE, 2 * PAGE_SIZE + 9 },
	{ "an offset at an element's end", 2, 0, PAGE_SIZE, 2 * PAGE_SIZE, PAGE_SIZE },
	{ "gaps inside pages", 6, 100, 333, 1000 },
	{ "an element larger than an MR", 1, 5, 257 * PAGE_SIZE },
};

struct env {
	struct endpoint ends[2];
	struct wc_count wcs;
	int completions;
	u8 *local, *remote;
	struct ib_mr *remote_mr;
	struct scatterlist sg[MAX_ELEMENTS];
};

static void make_list(struct env *env, const struct shape *shape)
{
	u32 i;

	sg_init_table(env->sg, shape->count);
	for (i = 0; i < shape->count; i++)
		sg_set_buf(&env->sg[i], env->local + shape->first + i * shape->stride,
			   shape->length);
}

static int init_ctx(struct env *env, struct rdma_rw_ctx *ctx, const struct shape *shape,
		    enum dma_data_direction dir)
{
	make_list(env, shape);
	return rdma_rw_ctx_init(ctx, env->ends[0].qp, 1, env->sg, shape->count, shape->skip,
				env->remote_mr->iova, env->remote_mr->rkey, dir);
}

static int chain_length(const struct ib_send_wr *wr)
{
	return wr ? 1 + chain_length(wr->next) : 0;
}

/* Compares the listed bytes at both ends, and wipes them so that stray writes stand out. */
static bool match_and_wipe(struct env *env, const struct shape *shape)
{
	u32 skip = shape->skip, i, cut;
	u8 *remote = env->remote, *local;

	for (i = 0; i < shape->count; i++) {
		cut = min(skip, shape->length);
		skip -= cut;
		local = sg_virt(&env->sg[i]) + cut;
		if (memcmp(local, remote, shape->length - cut))
			return false;
		memset(local, UNTOUCHED, shape->length - cut);
		memset(remote, UNTOUCHED, shape->length - cut);
		remote += shape->length - cut;
	}
	return true;
}

static bool transfer(struct env *env, const struct shape *shape, enum dma_data_direction dir)
{
	size_t span = shape->first + shape->count * max(shape->stride, shape->length) + PAGE_SIZE;
	u8 *from = dir == DMA_TO_DEVICE ? env->local : env->remote;
	u8 *to = dir == DMA_TO_DEVICE ? env->remote : env->local;
	struct ib_qp *qp = env->ends[0].qp;
	struct rdma_rw_ctx ctx;
	struct ib_send_wr *wrs;
	int requests;
	bool done;

	get_random_bytes(from, span);
	memset(to, UNTOUCHED, span);
	requests = init_ctx(env, &ctx, shape, dir);
	if (!need(requests > 0))
		return false;
	wrs = rdma_rw_ctx_wrs(&ctx, qp, 1, &env->wcs.cqe, NULL);
	done = need(chain_length(wrs) == requests) && need(!ib_post_send(qp, wrs, NULL)) &&
	       need(wc_count_wait(&env->wcs, ++env->completions, NULL));
	rdma_rw_ctx_destroy(&ctx, qp, 1, env->sg, shape->count, dir);
	return done && match_and_wipe(env, shape) && !memchr_inv(to, UNTOUCHED, span);
}

/* The same for a list of bio_vecs. Its iterator starts after the shape's offset. */
static bool transfer_bvecs(struct env *env, const struct shape *shape, enum dma_data_direction dir)
{
	size_t span = shape->first + shape->count * max(shape->stride, shape->length) + PAGE_SIZE;
	struct bvec_iter iter = { .bi_size = shape->count * shape->length };
	u8 *from = dir == DMA_TO_DEVICE ? env->local : env->remote;
	u8 *to = dir == DMA_TO_DEVICE ? env->remote : env->local;
	struct ib_qp *qp = env->ends[0].qp;
	struct bio_vec bvecs[MAX_ELEMENTS];
	struct rdma_rw_ctx ctx;
	bool done;
	u32 count;

	get_random_bytes(from, span);
	memset(to, UNTOUCHED, span);
	make_list(env, shape);
	for (u32 i = 0; i < shape->count; i++)
		bvec_set_virt(&bvecs[i], sg_virt(&env->sg[i]), shape->length);
	bvec_iter_advance(bvecs, &iter, shape->skip);
	count = shape->count - iter.bi_idx;
	if (!need(rdma_rw_ctx_init_bvec(&ctx, qp, 1, bvecs, count, iter, env->remote_mr->iova,
					env->remote_mr->rkey, dir) > 0))
		return false;
	done = need(!rdma_rw_ctx_post(&ctx, qp, 1, &env->wcs.cqe, NULL)) &&
	       need(wc_count_wait(&env->wcs, ++env->completions, NULL));
	rdma_rw_ctx_destroy_bvec(&ctx, qp, 1, bvecs, count, dir);
	return done && match_and_wipe(env, shape) && !memchr_inv(to, UNTOUCHED, span);
}

static void test_chaining(struct env *env)
{
	struct ib_recv_wr recv = { .wr_cqe = &env->wcs.cqe };
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	const struct shape *shape = &shapes[2];
	struct ib_qp *qp = env->ends[0].qp;
	struct rdma_rw_ctx ctx;

	get_random_bytes(env->local, shape->count * shape->stride);
	if (!need(!ib_post_recv(env->ends[1].qp, &recv, NULL)) ||
	    !need(init_ctx(env, &ctx, shape, DMA_TO_DEVICE) > 0))
		return;
	ok(!rdma_rw_ctx_post(&ctx, qp, 1, NULL, &send) &&
	   wc_count_wait(&env->wcs, ++env->completions, NULL) && match_and_wipe(env, shape),
	   "a chained send arrives after the data");

	/* The send was not signalled, so a later request shows that it is over. */
	ok(transfer(env, &shapes[0], DMA_TO_DEVICE), "a second context works beside it");
	rdma_rw_ctx_destroy(&ctx, qp, 1, env->sg, shape->count, DMA_TO_DEVICE);
}

static void test_refusals(struct env *env)
{
	const struct shape past_end = { "", 2, 0, 100, 200, 200 };
	const struct shape gappy = { "", MAX_ELEMENTS, 1, 1, 2 };
	struct ib_qp *qp = env->ends[0].qp;
	struct rdma_rw_ctx ctx, other;

	ok(init_ctx(env, &ctx, &past_end, DMA_TO_DEVICE) == -EINVAL,
	   "an offset that leaves nothing is refused");
	if (!expect_mrs || !need(init_ctx(env, &ctx, &shapes[0], DMA_TO_DEVICE) > 0))
		return;

	ok(init_ctx(env, &other, &gappy, DMA_TO_DEVICE) == -EAGAIN && qp->mrs_used == 1,
	   "too few MRs: EAGAIN, and none is kept");
	rdma_rw_ctx_destroy(&ctx, qp, 1, env->sg, 1, DMA_TO_DEVICE);
	ok(transfer(env, &gappy, DMA_FROM_DEVICE), "MRs that were never posted still work");
}

static bool register_remote(struct env *env)
{
	struct ib_mr *mr = env->remote_mr;
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR,
		.wr.wr_cqe = &env->wcs.cqe,
		.wr.send_flags = IB_SEND_SIGNALED,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE,
	};

	sg_init_one(env->sg, env->remote, BUFFER_SIZE);
	return need(ib_dma_map_sg(mr->device, env->sg, 1, DMA_BIDIRECTIONAL) == 1) &&
	       need(ib_map_mr_sg(mr, env->sg, 1, NULL, PAGE_SIZE) == 1) &&
	       need(!ib_post_send(env->ends[1].qp, &wr.wr, NULL)) &&
	       need(wc_count_wait(&env->wcs, ++env->completions, NULL));
}

static void run_with_pool(struct env *env)
{
	struct ib_qp *qp = env->ends[1].qp;
	const struct shape *shape;
	LIST_HEAD(pool);

	if (!need(!ib_mr_pool_init(qp, &pool, 1, IB_MR_TYPE_MEM_REG, BUFFER_PAGES, 0)))
		return;
	env->remote_mr = ib_mr_pool_get(qp, &pool);
	ok(env->remote_mr && !ib_mr_pool_get(qp, &pool), "an MR pool gives what it has, then NULL");
	ok(list_count_nodes(&env->ends[0].qp->rdma_mrs) == (expect_mrs ? RDMA_CTXS : 0),
	   "the QP has %s MRs for rdma_rw", expect_mrs ? "its" : "no");

	if (register_remote(env)) {
		for (shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++)
			ok(transfer(env, shape, DMA_TO_DEVICE) &&
			   transfer(env, shape, DMA_FROM_DEVICE), "write and read %s", shape->name);
		for (shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++)
			ok(transfer_bvecs(env, shape, DMA_TO_DEVICE) &&
			   transfer_bvecs(env, shape, DMA_FROM_DEVICE), "as bio_vecs: %s",
			   shape->name);
		test_chaining(env);
		test_refusals(env);
	}
	ib_drain_qp(env->ends[0].qp);
	ib_drain_qp(qp);
	ib_mr_pool_put(qp, &pool, env->remote_mr);
	ib_mr_pool_destroy(qp, &pool);
}

void test_rw(void)
{
	struct pair_attr attr = { .poll_ctx = IB_POLL_WORKQUEUE, .rdma_ctxs = RDMA_CTXS };
	struct env *env __free(kfree) = kzalloc(sizeof(*env), GFP_KERNEL);

	if (!need(env))
		return;
	wc_count_init(&env->wcs);
	env->local = (u8 *)__get_free_pages(GFP_KERNEL, BUFFER_ORDER);
	env->remote = (u8 *)__get_free_pages(GFP_KERNEL, BUFFER_ORDER);
	if (need(env->local && env->remote) && pair_open(env->ends, &attr))
		run_with_pool(env);
	pair_close(env->ends);
	free_pages((unsigned long)env->local, BUFFER_ORDER);
	free_pages((unsigned long)env->remote, BUFFER_ORDER);
}
