// SPDX-License-Identifier: GPL-2.0-only
/* rdma_rw for memory that is given as bio_vecs, which this file turns into a scatterlist. */

#include "verbs/rw.h"

/* A caller's struct rdma_rw_ctx has no room for the list, so it points to one of these. */
struct bvec_transfer {
	struct rdma_rw_ctx ctx;
	u32 nents;
	struct scatterlist sg[];
};

/* Returns false if @nr_bvec elements hold fewer bytes than @iter asks for. */
static bool fill_list(struct bvec_transfer *t, const struct bio_vec *bvecs, u32 nr_bvec,
		      struct bvec_iter iter)
{
	sg_init_table(t->sg, nr_bvec);
	for (t->nents = 0; t->nents < nr_bvec && iter.bi_size; t->nents++) {
		struct bio_vec part = mp_bvec_iter_bvec(bvecs, iter);

		sg_set_page(&t->sg[t->nents], part.bv_page, part.bv_len, part.bv_offset);
		bvec_iter_advance_single(bvecs, &iter, part.bv_len);
	}
	sg_mark_end(&t->sg[t->nents - 1]);
	return !iter.bi_size;
}

/**
 * rdma_rw_ctx_init_bvec() - map an array of bio_vecs and prepare its transfer
 * @ctx: filled in, for rdma_rw_ctx_destroy_bvec()
 * @qp: a QP that was created with cap.max_rdma_ctxs and port_num
 * @port_num: its port
 * @bvecs: the local memory; the array is not needed after the call
 * @nr_bvec: the number of elements that @iter covers
 * @iter: where in @bvecs the transfer starts, and its length
 * @remote_addr: where its first byte is at the peer
 * @rkey: the peer's key
 * @dir: DMA_TO_DEVICE to write, DMA_FROM_DEVICE to read
 *
 * Context: may sleep.
 * Return: as for rdma_rw_ctx_init().
 */
int rdma_rw_ctx_init_bvec(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			  const struct bio_vec *bvecs, u32 nr_bvec, struct bvec_iter iter,
			  u64 remote_addr, u32 rkey, enum dma_data_direction dir)
{
	struct bvec_transfer *t;
	int ret = -EINVAL;

	if (!nr_bvec || !iter.bi_size)
		return -EINVAL;
	t = kmalloc(struct_size(t, sg, nr_bvec), GFP_KERNEL);
	if (!t)
		return -ENOMEM;
	if (fill_list(t, bvecs, nr_bvec, iter))
		ret = rdma_rw_ctx_init(&t->ctx, qp, port_num, t->sg, t->nents, 0, remote_addr, rkey,
				       dir);
	if (ret < 0) {
		kfree(t);
		return ret;
	}
	ctx->type = RW_NESTED;
	ctx->nr_ops = t->ctx.nr_ops;
	ctx->reg = (struct rdma_rw_reg_ctx *)&t->ctx;
	return ret;
}
EXPORT_SYMBOL(rdma_rw_ctx_init_bvec);

/**
 * rdma_rw_ctx_destroy_bvec() - undo rdma_rw_ctx_init_bvec()
 * @ctx: a transfer that has completed or was never posted
 * @qp: the QP
 * @port_num: the QP's port
 * @bvecs: unused
 * @nr_bvec: unused
 * @dir: DMA_TO_DEVICE for a WRITE, DMA_FROM_DEVICE for a READ
 */
void rdma_rw_ctx_destroy_bvec(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			      const struct bio_vec *bvecs, u32 nr_bvec, enum dma_data_direction dir)
{
	struct bvec_transfer *t = container_of(rw_nested_ctx(ctx), struct bvec_transfer, ctx);

	rdma_rw_ctx_destroy(&t->ctx, qp, port_num, t->sg, t->nents, dir);
	kfree(t);
}
EXPORT_SYMBOL(rdma_rw_ctx_destroy_bvec);
