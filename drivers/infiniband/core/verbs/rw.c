// SPDX-License-Identifier: GPL-2.0-only
/*
 * rdma_rw moves a scatterlist to or from a peer's buffer, as a chain of RDMA WRITE
 * (DMA_TO_DEVICE) or RDMA READ (DMA_FROM_DEVICE) work requests (WRs). It hides the
 * differences between devices from storage targets.
 *
 * Normally the scatter/gather entries (SGEs) of the requests name the list's elements
 * directly. But iWARP can only read into a memory region (MR), and some devices read
 * long lists faster into one. Such transfers register MRs from a pool that the QP was
 * created with.
 */
#include <linux/moduleparam.h>

#include "verbs/rw.h"

static bool force_mr;
module_param(force_mr, bool, 0444);
MODULE_PARM_DESC(force_mr, "Register MRs for every rdma_rw transfer, to test that path");

/* A larger MR costs memory in every entry of the pool and is seldom filled. */
#define MAX_PAGES_PER_MR 256

/**
 * struct transfer - the part of a transfer that has no work requests yet
 * @qp: the QP
 * @port: its port
 * @dir: DMA_TO_DEVICE for a WRITE, DMA_FROM_DEVICE for a READ
 * @sg: the next element of the local list
 * @nents: the number of elements left
 * @offset: the bytes at the start of @sg that are skipped or already have a request
 * @remote_addr: the peer's address of the next byte
 * @rkey: the peer's key
 */
struct transfer {
	struct ib_qp *qp;
	u32 port;
	enum dma_data_direction dir;
	struct scatterlist *sg;
	u32 nents;
	u32 offset;
	u64 remote_addr;
	u32 rkey;
};

/*
 * Whether a QP on this port needs a pool of MRs. max_sgl_rd, if set, is the longest list
 * that the device reads efficiently without an MR.
 */
static bool may_need_mrs(struct ib_device *dev, u32 port)
{
	return force_mr || rdma_protocol_iwarp(dev, port) || dev->attrs.max_sgl_rd;
}

static bool needs_mrs(const struct transfer *t)
{
	return force_mr ||
	       (t->dir == DMA_FROM_DEVICE && rdma_protocol_iwarp(t->qp->device, t->port));
}

static bool is_faster_with_mrs(const struct transfer *t)
{
	u32 max_sgl_rd = t->qp->device->attrs.max_sgl_rd;

	return t->dir == DMA_FROM_DEVICE && max_sgl_rd && t->nents > max_sgl_rd;
}

static u32 pages_per_mr(struct ib_device *dev, bool integrity)
{
	return min(MAX_PAGES_PER_MR, integrity ? dev->attrs.max_pi_fast_reg_page_list_len :
						 dev->attrs.max_fast_reg_page_list_len);
}

/* Advances the local position by @bytes, and past the elements that this uses up. */
static void advance_sg(struct transfer *t, u64 bytes)
{
	bytes += t->offset;
	while (t->nents && bytes >= sg_dma_len(t->sg)) {
		bytes -= sg_dma_len(t->sg);
		t->nents--;
		if (t->nents)
			t->sg = sg_next(t->sg);
	}
	t->offset = bytes;
}

static void init_rdma_wr(struct ib_rdma_wr *wr, const struct transfer *t, struct ib_sge *sges)
{
	*wr = (struct ib_rdma_wr) {
		.wr.opcode = t->dir == DMA_TO_DEVICE ? IB_WR_RDMA_WRITE : IB_WR_RDMA_READ,
		.wr.sg_list = sges,
		.remote_addr = t->remote_addr,
		.rkey = t->rkey,
	};
}

/* Makes one request out of the next elements, at most @max_sge of them. */
static void fill_wr(struct ib_rdma_wr *wr, struct transfer *t, struct ib_sge *sge, u32 max_sge)
{
	init_rdma_wr(wr, t, sge);
	for (; t->nents && wr->wr.num_sge < max_sge; wr->wr.num_sge++, sge++) {
		sge->addr = sg_dma_address(t->sg) + t->offset;
		sge->length = sg_dma_len(t->sg) - t->offset;
		sge->lkey = t->qp->pd->local_dma_lkey;
		t->remote_addr += sge->length;
		advance_sg(t, sge->length);
	}
}

/* Prepares a transfer that uses no MR. Returns the number of requests, or a negative errno. */
static int init_sge_wrs(struct rdma_rw_ctx *ctx, struct transfer *t)
{
	u32 max_sge = t->dir == DMA_TO_DEVICE ? t->qp->max_write_sge : t->qp->max_read_sge;
	struct ib_rdma_wr *wrs;
	struct ib_sge *sges;
	u32 n;

	if (!max_sge)
		return -EINVAL;
	if (t->nents == 1) {
		ctx->type = RW_SINGLE;
		ctx->nr_ops = 1;
		fill_wr(&ctx->single.wr, t, &ctx->single.sge, 1);
		return 1;
	}

	n = DIV_ROUND_UP(t->nents, max_sge);
	wrs = kmalloc(size_add(array_size(n, sizeof(*wrs)), array_size(t->nents, sizeof(*sges))),
		      GFP_KERNEL);
	if (!wrs)
		return -ENOMEM;
	sges = (struct ib_sge *)(wrs + n);

	for (n = 0; t->nents; n++) {
		fill_wr(&wrs[n], t, sges + n * max_sge, max_sge);
		if (n)
			wrs[n - 1].wr.next = &wrs[n].wr;
	}
	ctx->type = RW_MULTI;
	ctx->nr_ops = n;
	ctx->map.wrs = wrs;
	ctx->map.sges = sges;
	return n;
}

/*
 * Prepares the requests for @reg->mr, which is mapped: one that invalidates its old key if
 * that is still valid, one that registers it under a new key, and the READ or WRITE. The
 * MR's key changes only in chain_reg_wrs(), so a context that is never posted leaves the
 * key as it was. Returns the number of requests.
 */
static int fill_reg_wrs(struct rdma_rw_reg_ctx *reg, struct transfer *t, enum ib_wr_opcode opcode)
{
	struct ib_device *dev = t->qp->device;
	struct ib_mr *mr = reg->mr;
	u32 key = ib_inc_rkey(mr->lkey);

	reg->inv_wr = (struct ib_send_wr) {};
	if (mr->need_inval) {
		reg->inv_wr.opcode = IB_WR_LOCAL_INV;
		reg->inv_wr.ex.invalidate_rkey = mr->lkey;
	}

	reg->reg_wr = (struct ib_reg_wr) {
		.wr.opcode = opcode,
		.mr = mr,
		.key = key,
		.access = IB_ACCESS_LOCAL_WRITE,
	};
	reg->sge = (struct ib_sge) { .addr = mr->iova, .length = mr->length, .lkey = key };
	init_rdma_wr(&reg->wr, t, NULL);
	reg->wr.wr.num_sge = 1;

	/* On iWARP a READ response counts as a remote write to our MR. */
	if (t->dir == DMA_FROM_DEVICE && rdma_protocol_iwarp(dev, t->port))
		reg->reg_wr.access |= IB_ACCESS_REMOTE_WRITE;
	if (t->dir == DMA_FROM_DEVICE && rdma_cap_read_inv(dev, t->port)) {
		reg->wr.wr.opcode = IB_WR_RDMA_READ_WITH_INV;
		reg->wr.wr.ex.invalidate_rkey = key;
	}
	return 2 + mr->need_inval;
}

/* Links the requests of @reg in front of @next, and returns the first. */
static struct ib_send_wr *chain_reg_wrs(struct rdma_rw_reg_ctx *reg, struct ib_send_wr *next)
{
	ib_update_fast_reg_key(reg->mr, reg->reg_wr.key);
	reg->mr->need_inval = reg->wr.wr.opcode != IB_WR_RDMA_READ_WITH_INV;

	reg->wr.wr.sg_list = &reg->sge;
	reg->wr.wr.next = next;
	reg->reg_wr.wr.next = &reg->wr.wr;
	reg->inv_wr.next = &reg->reg_wr.wr;
	return reg->inv_wr.opcode == IB_WR_LOCAL_INV ? &reg->inv_wr : &reg->reg_wr.wr;
}

static void put_mrs(struct ib_qp *qp, struct list_head *pool, struct rdma_rw_reg_ctx *regs, u32 n)
{
	while (n--)
		ib_mr_pool_put(qp, pool, regs[n].mr);
	kfree(regs);
}

/*
 * Maps as much of the rest of the transfer as fits in @mr. qedr ignores the sg_offset
 * argument, so the driver gets a trimmed copy of the first element, chained to the rest of
 * the list.
 */
static int map_next_mr(struct ib_mr *mr, const struct transfer *t)
{
	struct scatterlist head[2];
	int mapped;

	sg_init_table(head, ARRAY_SIZE(head));
	sg_dma_address(head) = sg_dma_address(t->sg) + t->offset;
	sg_dma_len(head) = sg_dma_len(t->sg) - t->offset;
	if (t->nents > 1)
		sg_chain(head, ARRAY_SIZE(head), sg_next(t->sg));

	mapped = ib_map_mr_sg(mr, head, min(t->nents, pages_per_mr(mr->device, false)), NULL,
			      PAGE_SIZE);
	if (mapped < 0)
		return mapped;
	return mr->length ? 0 : -EINVAL;
}

/*
 * Prepares a transfer through MRs. An MR ends where it is full or the list has a gap, so
 * their number is not known in advance. Returns the number of requests, or a negative
 * errno.
 */
static int init_mr_wrs(struct rdma_rw_ctx *ctx, struct transfer *t)
{
	struct rdma_rw_reg_ctx *regs = NULL, *grown;
	struct ib_qp *qp = t->qp;
	int requests = 0, err;
	struct ib_mr *mr;
	u32 n = 0;

	while (t->nents) {
		grown = krealloc_array(regs, n + 1, sizeof(*regs), GFP_KERNEL);
		if (!grown) {
			err = -ENOMEM;
			goto err_put_mrs;
		}
		regs = grown;
		mr = ib_mr_pool_get(qp, &qp->rdma_mrs);
		if (!mr) {
			err = -EAGAIN;
			goto err_put_mrs;
		}
		regs[n++].mr = mr;

		err = map_next_mr(mr, t);
		if (err)
			goto err_put_mrs;
		requests += fill_reg_wrs(&regs[n - 1], t, IB_WR_REG_MR);
		t->remote_addr += mr->length;
		advance_sg(t, mr->length);
	}
	ctx->type = RW_MR;
	ctx->nr_ops = n;
	ctx->reg = regs;
	return requests;

err_put_mrs:
	put_mrs(qp, &qp->rdma_mrs, regs, n);
	return err;
}

static int init_wrs(struct rdma_rw_ctx *ctx, struct transfer *t)
{
	struct transfer attempt = *t;
	int ret;

	if (needs_mrs(t))
		return init_mr_wrs(ctx, t);
	if (is_faster_with_mrs(t)) {
		/* Work on a copy of @t, so that SGEs can start afresh if the pool runs out. */
		ret = init_mr_wrs(ctx, &attempt);
		if (ret != -EAGAIN)
			return ret;
	}
	return init_sge_wrs(ctx, t);
}

/* Returns the number of DMA elements. */
static int dma_map_list(struct ib_device *dev, struct scatterlist *sg, u32 sg_cnt,
			enum dma_data_direction dir)
{
	struct sg_table sgt = { .sgl = sg, .orig_nents = sg_cnt };
	int err;

	if (!sg_cnt || (dir != DMA_TO_DEVICE && dir != DMA_FROM_DEVICE))
		return -EINVAL;
	err = ib_dma_map_sgtable_attrs(dev, &sgt, dir, 0);
	if (err)
		return err;
	return sgt.nents;
}

/**
 * rdma_rw_ctx_init() - map a scatterlist and prepare its transfer
 * @ctx: filled in; it must stay where it is until rdma_rw_ctx_destroy()
 * @qp: a QP that was created with cap.max_rdma_ctxs and port_num
 * @port_num: its port
 * @sg: the local memory, not yet DMA-mapped
 * @sg_cnt: the number of elements
 * @sg_offset: the bytes to skip at its start
 * @remote_addr: where the first byte after those is at the peer
 * @rkey: the peer's key
 * @dir: DMA_TO_DEVICE to write, DMA_FROM_DEVICE to read
 *
 * Context: may sleep.
 * Return: the number of send queue entries that posting will take, -EAGAIN if
 * the transfer needs MRs and the QP's are all in use, or another error.
 */
int rdma_rw_ctx_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
		     struct scatterlist *sg, u32 sg_cnt, u32 sg_offset, u64 remote_addr, u32 rkey,
		     enum dma_data_direction dir)
{
	struct transfer t = {
		.qp = qp, .port = port_num, .dir = dir, .sg = sg,
		.remote_addr = remote_addr, .rkey = rkey,
	};
	int ret = dma_map_list(qp->device, sg, sg_cnt, dir);

	if (ret < 0)
		return ret;
	t.nents = ret;
	advance_sg(&t, sg_offset);

	if (t.nents)
		ret = init_wrs(ctx, &t);
	else
		ret = -EINVAL;
	if (ret < 0)
		ib_dma_unmap_sg(qp->device, sg, sg_cnt, dir);
	return ret;
}
EXPORT_SYMBOL(rdma_rw_ctx_init);

static int init_signature_wrs(struct rdma_rw_ctx *ctx, struct transfer *t,
			      struct scatterlist *prot_sg, u32 prot_nents,
			      const struct ib_sig_attrs *sig_attrs)
{
	struct rdma_rw_reg_ctx *reg = kmalloc(sizeof(*reg), GFP_KERNEL);
	struct ib_qp *qp = t->qp;
	int ret;

	if (!reg)
		return -ENOMEM;
	reg->mr = ib_mr_pool_get(qp, &qp->sig_mrs);
	if (!reg->mr) {
		kfree(reg);
		return -EAGAIN;
	}

	*reg->mr->sig_attrs = *sig_attrs;
	ret = ib_map_mr_sg_pi(reg->mr, t->sg, t->nents, NULL, prot_sg, prot_nents, NULL, SZ_4K);
	if (ret) {
		put_mrs(qp, &qp->sig_mrs, reg, 1);
		return ret;
	}
	ret = fill_reg_wrs(reg, t, IB_WR_REG_MR_INTEGRITY);
	/* The MR's length includes the protection information. Omit it if the wire has none. */
	if (sig_attrs->wire.sig_type == IB_SIG_TYPE_NONE)
		reg->sge.length -= reg->mr->sig_attrs->meta_length;

	ctx->type = RW_SIGNATURE;
	ctx->nr_ops = 1;
	ctx->reg = reg;
	return ret;
}

/**
 * rdma_rw_ctx_signature_init() - prepare a transfer with T10 protection information
 * @ctx: filled in; ctx->reg->mr is the MR to pass to ib_check_mr_status()
 * @qp: a QP that was created with IB_QP_CREATE_INTEGRITY_EN and cap.max_rdma_ctxs
 * @port_num: the QP's port
 * @sg: the local memory
 * @sg_cnt: its number of elements
 * @prot_sg: the protection information
 * @prot_sg_cnt: its number of elements, or 0
 * @sig_attrs: what the device checks and generates, in memory and on the wire
 * @remote_addr: the address at the peer
 * @rkey: the peer's key
 * @dir: DMA_TO_DEVICE for a WRITE, DMA_FROM_DEVICE for a READ
 *
 * Context: may sleep.
 * Return: as for rdma_rw_ctx_init().
 */
int rdma_rw_ctx_signature_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			       struct scatterlist *sg, u32 sg_cnt, struct scatterlist *prot_sg,
			       u32 prot_sg_cnt, struct ib_sig_attrs *sig_attrs, u64 remote_addr,
			       u32 rkey, enum dma_data_direction dir)
{
	struct transfer t = {
		.qp = qp, .port = port_num, .dir = dir, .sg = sg,
		.remote_addr = remote_addr, .rkey = rkey,
	};
	struct ib_device *dev = qp->device;
	int ret, prot_nents = 0;

	if (!qp->integrity_en || max(sg_cnt, prot_sg_cnt) > pages_per_mr(dev, true))
		return -EINVAL;
	ret = dma_map_list(dev, sg, sg_cnt, dir);
	if (ret < 0)
		return ret;
	t.nents = ret;
	if (prot_sg_cnt) {
		ret = dma_map_list(dev, prot_sg, prot_sg_cnt, dir);
		if (ret < 0)
			goto err_unmap_data;
		prot_nents = ret;
	}

	ret = init_signature_wrs(ctx, &t, prot_sg, prot_nents, sig_attrs);
	if (ret < 0)
		goto err_unmap_prot;
	return ret;

err_unmap_prot:
	if (prot_sg_cnt)
		ib_dma_unmap_sg(dev, prot_sg, prot_sg_cnt, dir);
err_unmap_data:
	ib_dma_unmap_sg(dev, sg, sg_cnt, dir);
	return ret;
}
EXPORT_SYMBOL(rdma_rw_ctx_signature_init);

/**
 * rdma_rw_ctx_wrs() - link the work requests of a transfer, for the caller to post
 * @ctx: the transfer
 * @qp: the QP
 * @port_num: the QP's port
 * @cqe: gets the completion of the last request, if @chain_wr is NULL
 * @chain_wr: a request to follow the transfer, which is then unsignalled; or NULL
 *
 * Return: the first request.
 */
struct ib_send_wr *rdma_rw_ctx_wrs(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
				   struct ib_cqe *cqe, struct ib_send_wr *chain_wr)
{
	struct ib_send_wr *first = NULL, *last;
	u32 i;

	if (ctx->type == RW_NESTED)
		ctx = rw_nested_ctx(ctx);

	switch (ctx->type) {
	case RW_SINGLE:
		first = &ctx->single.wr.wr;
		last = first;
		break;
	case RW_MULTI:
		first = &ctx->map.wrs[0].wr;
		last = &ctx->map.wrs[ctx->nr_ops - 1].wr;
		break;
	default:
		for (i = ctx->nr_ops; i--;)
			first = chain_reg_wrs(&ctx->reg[i], first);
		last = &ctx->reg[ctx->nr_ops - 1].wr.wr;
	}

	last->next = chain_wr;
	last->wr_cqe = chain_wr ? NULL : cqe;
	last->send_flags = chain_wr ? 0 : IB_SEND_SIGNALED;
	return first;
}
EXPORT_SYMBOL(rdma_rw_ctx_wrs);

/**
 * rdma_rw_ctx_post() - post the work requests of a transfer
 * @ctx: the transfer
 * @qp: the QP
 * @port_num: the QP's port
 * @cqe: gets the completion of the last request, if @chain_wr is NULL
 * @chain_wr: a request to follow the transfer, which is then unsignalled; or NULL
 *
 * Return: the result of ib_post_send().
 */
int rdma_rw_ctx_post(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num, struct ib_cqe *cqe,
		     struct ib_send_wr *chain_wr)
{
	return ib_post_send(qp, rdma_rw_ctx_wrs(ctx, qp, port_num, cqe, chain_wr), NULL);
}
EXPORT_SYMBOL(rdma_rw_ctx_post);

/**
 * rdma_rw_ctx_destroy() - unmap and free a transfer that has completed or was never posted
 * @ctx: the transfer
 * @qp: the QP
 * @port_num: the QP's port
 * @sg: the local memory
 * @sg_cnt: its number of elements
 * @dir: DMA_TO_DEVICE for a WRITE, DMA_FROM_DEVICE for a READ
 *
 * The arguments are those that rdma_rw_ctx_init() was given.
 */
void rdma_rw_ctx_destroy(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			 struct scatterlist *sg, u32 sg_cnt, enum dma_data_direction dir)
{
	if (ctx->type == RW_MULTI)
		kfree(ctx->map.wrs);
	else if (ctx->type != RW_SINGLE)
		put_mrs(qp, ctx->type == RW_MR ? &qp->rdma_mrs : &qp->sig_mrs, ctx->reg,
			ctx->nr_ops);
	ib_dma_unmap_sg(qp->device, sg, sg_cnt, dir);
}
EXPORT_SYMBOL(rdma_rw_ctx_destroy);

/**
 * rdma_rw_ctx_destroy_signature() - undo rdma_rw_ctx_signature_init()
 * @ctx: the transfer
 * @qp: the QP
 * @port_num: the QP's port
 * @sg: the local memory
 * @sg_cnt: its number of elements
 * @prot_sg: the protection information
 * @prot_sg_cnt: its number of elements, or 0
 * @dir: DMA_TO_DEVICE for a WRITE, DMA_FROM_DEVICE for a READ
 */
void rdma_rw_ctx_destroy_signature(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
				   struct scatterlist *sg, u32 sg_cnt, struct scatterlist *prot_sg,
				   u32 prot_sg_cnt, enum dma_data_direction dir)
{
	rdma_rw_ctx_destroy(ctx, qp, port_num, sg, sg_cnt, dir);
	if (prot_sg_cnt)
		ib_dma_unmap_sg(qp->device, prot_sg, prot_sg_cnt, dir);
}
EXPORT_SYMBOL(rdma_rw_ctx_destroy_signature);

/**
 * rdma_rw_mr_factor() - size cap.max_rdma_ctxs for large transfers
 * @device: the device
 * @port_num: the QP's port
 * @maxpages: the pages of the largest transfer
 *
 * Return: how many of the QP's max_rdma_ctxs one such transfer takes.
 */
unsigned int rdma_rw_mr_factor(struct ib_device *device, u32 port_num, unsigned int maxpages)
{
	u32 pages = may_need_mrs(device, port_num) ? pages_per_mr(device, false) :
						     device->attrs.max_sge_rd;

	return DIV_ROUND_UP(maxpages, max(pages, 1));
}
EXPORT_SYMBOL(rdma_rw_mr_factor);

/**
 * rdma_rw_max_send_wr() - count the send queue entries that rdma_rw needs
 * @dev: the device
 * @port_num: the QP's port
 * @max_rdma_ctxs: the QP's cap.max_rdma_ctxs
 * @create_flags: the QP's creation flags
 *
 * A transfer through an MR takes three: invalidate, register, and READ or WRITE.
 *
 * Return: the number of entries that ib_create_qp() adds.
 */
unsigned int rdma_rw_max_send_wr(struct ib_device *dev, u32 port_num, unsigned int max_rdma_ctxs,
				 u32 create_flags)
{
	bool mrs = create_flags & IB_QP_CREATE_INTEGRITY_EN || may_need_mrs(dev, port_num);

	return min_t(u64, (u64)max_rdma_ctxs * (mrs ? 3 : 1), UINT_MAX);
}
EXPORT_SYMBOL(rdma_rw_max_send_wr);

void rdma_rw_init_qp(struct ib_device *dev, struct ib_qp_init_attr *attr)
{
	u64 wanted = (u64)attr->cap.max_send_wr +
		     rdma_rw_max_send_wr(dev, attr->port_num, attr->cap.max_rdma_ctxs,
					 attr->create_flags);

	/* ULPs ask for their worst case, and cope with a queue that is full. */
	attr->cap.max_send_wr = min_t(u64, wanted, dev->attrs.max_qp_wr);
}

/* On failure the caller destroys the QP, and with it the pools. */
int rdma_rw_init_mrs(struct ib_qp *qp, struct ib_qp_init_attr *attr)
{
	u32 pages, count = attr->cap.max_rdma_ctxs;
	int err;

	if (may_need_mrs(qp->device, attr->port_num)) {
		err = ib_mr_pool_init(qp, &qp->rdma_mrs, count, IB_MR_TYPE_MEM_REG,
				      pages_per_mr(qp->device, false), 0);
		if (err)
			return err;
	}
	if (!qp->integrity_en)
		return 0;

	pages = pages_per_mr(qp->device, true);
	return ib_mr_pool_init(qp, &qp->sig_mrs, count, IB_MR_TYPE_INTEGRITY, pages, pages);
}

void rdma_rw_cleanup_mrs(struct ib_qp *qp)
{
	ib_mr_pool_destroy(qp, &qp->sig_mrs);
	ib_mr_pool_destroy(qp, &qp->rdma_mrs);
}
