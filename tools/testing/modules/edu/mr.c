// SPDX-License-Identifier: GPL-2.0-only
/* A program's memory regions (MRs), and finding the bus address of a byte in an MR of any kind. */
#include <rdma/ib_umem_odp.h>
#include <rdma/iter.h>

#include "edu.h"

#define EDU_PAGE_SIZES (SZ_4K | SZ_64K | SZ_2M)

struct edu_mr *edu_alloc_mr(struct ib_pd *pd, int access)
{
	struct edu_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return NULL;
	mr->dma_dev = to_edu_dev(pd->device);
	mr->writable = ib_access_writable(access);
	xa_init(&mr->children);
	INIT_LIST_HEAD(&mr->foreign_node);
	return mr;
}

int edu_free_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct edu_mr *mr = to_edu_mr(ibmr);

	if (ibmr->lkey)
		xa_erase(&mr->dma_dev->keys, ibmr->lkey >> 8);
	edu_odp_free_children(mr);
	if (mr->umem && mr->umem->is_dmabuf)
		edu_dmabuf_release(mr);
	else
		ib_umem_release(mr->umem);
	edu_clear_table(mr);
	kfree(mr);
	return 0;
}

int edu_fill_table(struct edu_mr *mr, unsigned long page_sizes, u64 iova)
{
	struct ib_block_iter iter;

	mr->page_size = ib_umem_find_best_pgsz(mr->umem, page_sizes, iova);
	if (!mr->page_size)
		return -EINVAL;
	if (mr->umem->is_odp)
		return 0;

	mr->max_pages = ib_umem_num_dma_blocks(mr->umem, mr->page_size);
	mr->pages = kvcalloc(mr->max_pages, sizeof(*mr->pages), GFP_KERNEL);
	if (!mr->pages)
		return -ENOMEM;
	rdma_umem_for_each_dma_block(mr->umem, &iter, mr->page_size)
		mr->pages[mr->nr_pages++] = rdma_block_iter_dma_address(&iter);
	return 0;
}

void edu_clear_table(struct edu_mr *mr)
{
	kvfree(mr->pages);
	mr->pages = NULL;
	mr->nr_pages = 0;
}

static int init_pinned(struct edu_mr *mr, u64 start, u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(&mr->dma_dev->ib, start, length, access);

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;
	return 0;
}

static struct ib_mr *edu_reg_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				OPTIONAL_PARAM(struct ib_dmah *, dmah) struct ib_udata *udata)
{
	struct edu_mr *mr = edu_alloc_mr(pd, access);
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = access & IB_ACCESS_ON_DEMAND ? edu_odp_init(mr, start, length, access) :
					     init_pinned(mr, start, length, access);
	if (!err)
		err = edu_fill_table(mr, EDU_PAGE_SIZES, iova);
	if (err) {
		edu_free_mr(&mr->ib, udata);
		return ERR_PTR(err);
	}
	mr->ib.iova = iova;
	mr->ib.length = length;
	return &mr->ib;
}

static struct ib_mr *edu_rereg_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				  int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct edu_mr *mr = to_edu_mr(ibmr);
	int err;

	if (flags != IB_MR_REREG_ACCESS)
		return ERR_PTR(-EOPNOTSUPP);
	err = ib_umem_check_rereg(mr->umem, flags, access);
	if (!err)
		mr->writable = ib_access_writable(access);
	return ERR_PTR(err);
}

static int look_in_table(struct edu_mr *mr, u64 addr, struct edu_mapping *map)
{
	u64 from_start = addr - ALIGN_DOWN(mr->ib.iova, mr->page_size), offset;
	u64 index = div64_u64_rem(from_start, mr->page_size, &offset);

	if (index >= mr->nr_pages)
		return -ENOENT;
	map->dma = mr->pages[index] + offset;
	map->room = mr->page_size - offset;
	map->writable = mr->writable;
	return 0;
}

/*
 * Finds the bus address of @addr, and faults its page in if need be. EDU_PEEK faults nothing
 * in, and returns -ENOENT if the page is not mapped. After success, call edu_put_mapping().
 */
int edu_get_mapping(struct edu_mr *mr, u64 addr, enum edu_use use, struct edu_mapping *map)
{
	struct ib_umem *umem = mr->umem;
	u64 offset = addr - mr->ib.iova;
	int err = 0;

	*map = (struct edu_mapping) {};
	if (offset >= mr->ib.length || (use == EDU_WRITE && !mr->writable))
		return -EACCES;

	if (umem && umem->is_dmabuf) {
		ib_umem_dmabuf_revoke_lock(to_ib_umem_dmabuf(umem));
		map->locked = umem;
		if (use != EDU_PEEK)
			err = edu_dmabuf_map(mr, mr->ib.iova);
		else if (!to_ib_umem_dmabuf(umem)->sgt)
			err = -ENOENT;
	}
	if (umem && umem->is_odp)
		err = edu_odp_get_mapping(mr, umem->address + offset, use, map);
	else if (!err)
		err = look_in_table(mr, addr, map);
	if (err)
		edu_put_mapping(map);
	map->room = min(map->room, mr->ib.length - offset);
	return err;
}

void edu_put_mapping(struct edu_mapping *map)
{
	if (!map->locked)
		return;
	if (map->locked->is_odp)
		mutex_unlock(&to_ib_umem_odp(map->locked)->umem_mutex);
	else
		ib_umem_dmabuf_revoke_unlock(to_ib_umem_dmabuf(map->locked));
}

const struct ib_device_ops edu_mr_ops = {
	.reg_user_mr = edu_reg_mr,
	.reg_user_mr_dmabuf = edu_reg_dmabuf,
	.rereg_user_mr = edu_rereg_mr,
	.dereg_mr = edu_free_mr,
};
