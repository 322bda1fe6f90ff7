// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory regions (MRs): adding and deregistering one of any kind, and the two kinds that
 * kernel consumers use (IBA 10.6). A DMA MR covers all of the kernel's memory. A
 * fast-registration MR gets its pages from ib_map_mr_sg(), and becomes valid by an
 * IB_WR_REG_MR request.
 */
#include "mem/internal.h"

static void mr_free(struct softhca_mr *mr)
{
	softhca_backing_release(&mr->backing);
	kfree_rcu(mr, key.rcu);
}

/* Gives @mr its key. Frees @mr if that fails. */
struct ib_mr *softhca_mr_insert(struct softhca_mr *mr, struct ib_pd *pd,
				enum softhca_key_kind kind)
{
	int err = softhca_key_insert(&mr->key, pd, kind);

	if (err) {
		mr_free(mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = mr->key.value;
	mr->ibmr.rkey = mr->key.value;
	return &mr->ibmr;
}

static struct ib_mr *softhca_get_dma_mr(struct ib_pd *pd, int access)
{
	struct softhca_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->key.length = U64_MAX;
	mr->key.access = access & SOFTHCA_ACCESS_REGION;
	mr->key.valid = true;
	return softhca_mr_insert(mr, pd, SOFTHCA_KEY_DMA);
}

static struct ib_mr *softhca_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_sg)
{
	struct softhca_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_sg || max_sg > SOFTHCA_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->backing.blocks = kmalloc_array(max_sg, sizeof(void *), GFP_KERNEL_ACCOUNT);
	if (!mr->backing.blocks) {
		kfree(mr);
		return ERR_PTR(-ENOMEM);
	}
	mr->key.blocks = mr->backing.blocks;
	mr->max_blocks = max_sg;
	return softhca_mr_insert(mr, pd, SOFTHCA_KEY_FAST);
}

static int add_block(struct ib_mr *ibmr, u64 addr)
{
	struct softhca_mr *mr = to_softhca_mr(ibmr);

	if (mr->num_blocks == mr->max_blocks)
		return -ENOMEM;
	mr->key.blocks[mr->num_blocks++] = ib_virt_dma_to_ptr(addr);
	return 0;
}

static int softhca_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
			     unsigned int *sg_offset)
{
	struct softhca_mr *mr = to_softhca_mr(ibmr);

	if (mr->key.kind != SOFTHCA_KEY_FAST || !is_power_of_2(ibmr->page_size))
		return -EINVAL;

	/*
	 * A consumer may map new pages first, and only then post the invalidation of the
	 * old key and the registration of the new. Meanwhile no later access with the old
	 * key must reach the new pages, so its length becomes 0. This can be called in any
	 * context, so it cannot take the key's lock and wait for an access that has begun.
	 */
	WRITE_ONCE(mr->key.length, 0);
	mr->num_blocks = 0;
	mr->mapped_offset = 0;
	if (sg_nents > 0)
		mr->mapped_offset = (sg_dma_address(sg) + (sg_offset ? *sg_offset : 0)) &
				    (ibmr->page_size - 1);
	return ib_sg_to_pages(ibmr, sg, sg_nents, sg_offset, add_block);
}

/**
 * softhca_mr_fast_register() - Execute a kernel consumer's IB_WR_REG_MR
 * @pd: the QP's protection domain
 * @wr: the work request
 *
 * Context: An RCU read section, with bottom halves off.
 * Return: false if the MR is unknown, not mapped, or still valid from its last registration.
 */
bool softhca_mr_fast_register(const struct ib_pd *pd, const struct rxe_send_wr *wr)
{
	struct softhca_key *key = softhca_key_find(pd, wr->wr.reg.key);
	struct softhca_mr *mr;

	if (!key || key->kind != SOFTHCA_KEY_FAST)
		return false;
	mr = container_of(key, struct softhca_mr, key);

	guard(write_lock)(&key->lock);
	if (key->valid || &mr->ibmr != wr->wr.reg.mr || !mr->num_blocks ||
	    mr->mapped_offset + mr->ibmr.length > (u64)mr->num_blocks * mr->ibmr.page_size)
		return false;
	softhca_key_set_tag(key, wr->wr.reg.key);
	key->shift = ilog2(mr->ibmr.page_size);
	key->offset = mr->mapped_offset;
	key->iova = mr->ibmr.iova;
	key->length = mr->ibmr.length;
	key->access = wr->wr.reg.access & SOFTHCA_ACCESS_REGION;
	key->valid = true;
	return true;
}

static int softhca_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct softhca_mr *mr = to_softhca_mr(ibmr);

	/* Taking the lock waits for the copies in progress. Later ones find the key invalid. */
	write_lock_bh(&mr->key.lock);
	if (atomic_read(&mr->key.windows)) {
		write_unlock_bh(&mr->key.lock);
		return -EBUSY;
	}
	mr->key.valid = false;
	mr->num_blocks = 0; /* so that a posted IB_WR_REG_MR cannot make it valid again */
	write_unlock_bh(&mr->key.lock);

	softhca_key_remove(&mr->key, ibmr->device);
	mr_free(mr);
	return 0;
}

const struct ib_device_ops softhca_mr_ops = {
	.get_dma_mr = softhca_get_dma_mr,
	.alloc_mr = softhca_alloc_mr,
	.map_mr_sg = softhca_map_mr_sg,
	.dereg_mr = softhca_dereg_mr,
};
