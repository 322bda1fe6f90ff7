// SPDX-License-Identifier: GPL-2.0-only
/* Regions in a dma-buf, imported in each of the ways that real drivers use. */
#include <linux/dma-buf.h>

#include "edu.h"

static void stop_using(void *priv)
{
	struct edu_mr *mr = priv;

	atomic_inc(&mr->invalidations);
	edu_clear_table(mr);
}

static void buffer_moves(struct dma_buf_attachment *attachment)
{
	struct ib_umem_dmabuf *buf = attachment->importer_priv;

	if (!buf->sgt)
		return;
	stop_using(buf->private);
	ib_umem_dmabuf_unmap_pages(buf);
}

static const struct dma_buf_attach_ops dynamic_ops = {
	.allow_peer2peer = true,
	.invalidate_mappings = buffer_moves,
};

/* The caller holds the dma-buf's reservation lock. */
int edu_dmabuf_map(struct edu_mr *mr, u64 iova)
{
	int err = ib_umem_dmabuf_map_pages(to_ib_umem_dmabuf(mr->umem));

	if (err || mr->pages)
		return err;
	atomic_inc(&mr->faults);
	return edu_fill_table(mr, PAGE_SIZE, iova);
}

static struct ib_umem_dmabuf *import_by_other_device(struct edu_mr *mr, u64 offset, u64 length,
						     int fd, int access)
{
	struct ib_umem_dmabuf *buf;
	struct edu_dev *other;

	guard(mutex)(&edu_devices_lock);
	list_for_each_entry(other, &edu_devices, node) {
		if (other == mr->dma_dev)
			continue;
		buf = ib_umem_dmabuf_get_pinned_with_dma_device(&mr->dma_dev->ib, &other->pdev->dev,
								offset, length, fd, access);
		if (IS_ERR(buf))
			return buf;
		get_device(&other->ib.dev);
		mr->dma_dev = other;
		mr->umem = &buf->umem;
		list_add(&mr->foreign_node, &other->foreign_mrs);
		return buf;
	}
	return ERR_PTR(-ENODEV);
}

/* @edu is leaving, so what is mapped for it must go although the MRs stay. */
void edu_revoke_foreign_mrs(struct edu_dev *edu)
{
	struct edu_mr *mr, *next;

	lockdep_assert_held(&edu_devices_lock);
	list_for_each_entry_safe(mr, next, &edu->foreign_mrs, foreign_node) {
		list_del_init(&mr->foreign_node);
		ib_umem_dmabuf_revoke(to_ib_umem_dmabuf(mr->umem));
	}
}

void edu_dmabuf_release(struct edu_mr *mr)
{
	guard(mutex)(&edu_devices_lock);
	list_del(&mr->foreign_node);
	if (mr->umem->ibdev != &mr->dma_dev->ib)
		put_device(&mr->dma_dev->ib.dev);
	ib_umem_release(mr->umem);
}

static struct ib_umem_dmabuf *import_and_lock(struct edu_mr *mr, enum edu_import how, u64 offset,
					      u64 length, int fd, int access)
{
	struct ib_device *ibdev = &mr->dma_dev->ib;
	struct ib_umem_dmabuf *buf;

	switch (how) {
	case EDU_IMPORT_REVOCABLE:
		buf = ib_umem_dmabuf_get_pinned_revocable_and_lock(ibdev, offset, length, fd,
								   access);
		if (!IS_ERR(buf))
			ib_umem_dmabuf_set_revoke_locked(buf, stop_using, mr);
		return buf;
	case EDU_IMPORT_DYNAMIC:
		buf = ib_umem_dmabuf_get(ibdev, offset, length, fd, access, &dynamic_ops);
		break;
	case EDU_IMPORT_PINNED:
		buf = ib_umem_dmabuf_get_pinned(ibdev, offset, length, fd, access);
		break;
	case EDU_IMPORT_OTHER_DEVICE:
		buf = import_by_other_device(mr, offset, length, fd, access);
		break;
	default:
		return ERR_PTR(-EINVAL);
	}
	if (!IS_ERR(buf)) {
		ib_umem_dmabuf_revoke_lock(buf);
		buf->private = mr;
	}
	return buf;
}

struct ib_mr *edu_reg_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
			     int access, OPTIONAL_PARAM(struct ib_dmah *, dmah)
			     struct uverbs_attr_bundle *attrs)
{
	struct ib_umem_dmabuf *buf;
	struct edu_mr *mr;
	u8 how;
	int err;

	err = uverbs_get_const_default_unsigned(&how, attrs, EDU_ATTR_IMPORT, EDU_IMPORT_DYNAMIC);
	if (err)
		return ERR_PTR(err);
	mr = edu_alloc_mr(pd, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	buf = import_and_lock(mr, how, offset, length, fd, access);
	err = PTR_ERR_OR_ZERO(buf);
	if (!err) {
		mr->umem = &buf->umem;
		/* The pinned kinds must come mapped. */
		err = how == EDU_IMPORT_DYNAMIC ? edu_dmabuf_map(mr, iova) :
						  edu_fill_table(mr, PAGE_SIZE, iova);
		ib_umem_dmabuf_revoke_unlock(buf);
	}
	if (err) {
		edu_free_mr(&mr->ib, NULL);
		return ERR_PTR(err);
	}
	mr->ib.iova = iova;
	mr->ib.length = length;
	return &mr->ib;
}
