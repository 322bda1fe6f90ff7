// SPDX-License-Identifier: GPL-2.0-only
/*
 * Exporting a device's memory as a dma-buf, so that another PCI device can reach it peer to
 * peer. The program names the memory by the offset at which it could map it. The uobject's
 * descriptor is the dma-buf's.
 *
 * The memory goes when the driver removes its mmap entry, or when the uobject is destroyed.
 * The dma-buf is then revoked: importers must unmap it, and cannot map it again. So only
 * importers that can be told to unmap may attach, and none may pin it.
 *
 * An entry's dmabufs_lock covers its list, and is taken before a buffer's reservation lock.
 */

#include <linux/dma-buf-mapping.h>
#include <linux/dma-resv.h>
#include <linux/wait_bit.h>

#include "uverbs/internal.h"

/**
 * struct uverbs_dmabuf - an exported buffer
 * @uobj: the program's descriptor; the dma-buf holds a reference until its release
 * @dmabuf: the dma-buf
 * @entry: the memory; the uobject holds a reference until it is destroyed
 * @link: in the entry's list, until the buffer is revoked
 * @range: the memory's physical addresses
 * @provider: the PCI device that has them
 * @revoked: under the reservation lock
 * @mappings: the number that importers have
 */
struct uverbs_dmabuf {
	struct ib_uobject uobj;
	struct dma_buf *dmabuf;
	struct rdma_user_mmap_entry *entry;
	struct list_head link;
	struct phys_vec range;
	struct p2pdma_provider *provider;
	bool revoked;
	atomic_t mappings;
};

static int buffer_attach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	return attachment->peer2peer && dma_buf_attach_revocable(attachment) ? 0 : -EOPNOTSUPP;
}

static int buffer_pin(struct dma_buf_attachment *attachment)
{
	return -EOPNOTSUPP;
}

/* Never called, but a dma-buf must have both operations or neither. */
static void buffer_unpin(struct dma_buf_attachment *attachment)
{
}

static struct sg_table *buffer_map(struct dma_buf_attachment *attachment,
				   enum dma_data_direction dir)
{
	struct uverbs_dmabuf *buf = attachment->dmabuf->priv;
	struct sg_table *sgt;

	dma_resv_assert_held(buf->dmabuf->resv);
	if (buf->revoked)
		return ERR_PTR(-ENODEV);
	sgt = dma_buf_phys_vec_to_sgt(attachment, buf->provider, &buf->range, 1, buf->range.len,
				      dir);
	if (!IS_ERR(sgt))
		atomic_inc(&buf->mappings);
	return sgt;
}

static void buffer_unmap(struct dma_buf_attachment *attachment, struct sg_table *sgt,
			 enum dma_data_direction dir)
{
	struct uverbs_dmabuf *buf = attachment->dmabuf->priv;

	dma_buf_free_sgt(attachment, sgt, dir);
	if (atomic_dec_and_test(&buf->mappings))
		wake_up_var(&buf->mappings);
}

static void buffer_release(struct dma_buf *dmabuf)
{
	struct uverbs_dmabuf *buf = dmabuf->priv;

	uverbs_uobject_release(&buf->uobj);
}

static const struct dma_buf_ops buffer_ops = {
	.attach = buffer_attach,
	.pin = buffer_pin,
	.unpin = buffer_unpin,
	.map_dma_buf = buffer_map,
	.unmap_dma_buf = buffer_unmap,
	.release = buffer_release,
};

/*
 * Returns once no importer can reach the memory. The dma-buf stays allocated meanwhile: if it is
 * being released, buffer_release() waits for the lock that the caller holds.
 */
static void revoke(struct uverbs_dmabuf *buf)
{
	struct dma_resv *resv = buf->dmabuf->resv;

	lockdep_assert_held(&buf->entry->dmabufs_lock);

	list_del_init(&buf->link);
	dma_resv_lock(resv, NULL);
	buf->revoked = true;
	dma_buf_invalidate_mappings(buf->dmabuf);
	dma_resv_wait_timeout(resv, DMA_RESV_USAGE_BOOKKEEP, false, MAX_SCHEDULE_TIMEOUT);
	dma_resv_unlock(resv);
	wait_var_event(&buf->mappings, !atomic_read(&buf->mappings));
}

void uverbs_dmabufs_init(struct rdma_user_mmap_entry *entry)
{
	mutex_init(&entry->dmabufs_lock);
	INIT_LIST_HEAD(&entry->dmabufs);
}

/* For an entry whose driver_removed is set, so that it gets no more buffers. */
void uverbs_dmabufs_revoke(struct rdma_user_mmap_entry *entry)
{
	struct uverbs_dmabuf *buf, *next;

	guard(mutex)(&entry->dmabufs_lock);
	list_for_each_entry_safe(buf, next, &entry->dmabufs, link)
		revoke(buf);
}

static int export(struct uverbs_dmabuf *buf, struct ib_device *ibdev)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	int err;

	err = ibdev->ops.mmap_get_pfns(buf->entry, &buf->range, &buf->provider);
	if (err)
		return err;
	info.ops = &buffer_ops;
	info.size = buf->range.len;
	info.flags = O_RDONLY;
	info.priv = buf;

	guard(mutex)(&buf->entry->dmabufs_lock);
	if (READ_ONCE(buf->entry->driver_removed))
		return -EIO;
	buf->dmabuf = dma_buf_export(&info);
	if (IS_ERR(buf->dmabuf))
		return PTR_ERR(buf->dmabuf);
	list_add(&buf->link, &buf->entry->dmabufs);
	return 0;
}

static int UVERBS_HANDLER(UVERBS_METHOD_DMABUF_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobj = uverbs_attr_get_uobject(attrs, UVERBS_ATTR_ALLOC_DMABUF_HANDLE);
	struct uverbs_dmabuf *buf = container_of(uobj, struct uverbs_dmabuf, uobj);
	/* Despite its name, this is in bytes, as mmap() takes it. */
	u64 offset = uverbs_attr_u64(attrs, UVERBS_ATTR_ALLOC_DMABUF_PGOFF);
	struct ib_device *ibdev = attrs->context->device;
	int err;

	buf->entry = ibdev->ops.pgoff_to_mmap_entry(attrs->context, offset);
	if (!buf->entry)
		return -EINVAL;
	err = export(buf, ibdev);
	if (err) {
		rdma_user_mmap_entry_put(buf->entry);
		return err;
	}
	uverbs_uobj_created(attrs, uobj, buf);
	uverbs_uobj_set_file(attrs, uobj, buf->dmabuf->file);
	return 0;
}

static void buffer_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why)
{
	struct uverbs_dmabuf *buf = container_of(uobj, struct uverbs_dmabuf, uobj);

	scoped_guard(mutex, &buf->entry->dmabufs_lock)
		if (!list_empty(&buf->link))
			revoke(buf);
	rdma_user_mmap_entry_put(buf->entry);
}

static bool can_export(const struct ib_device *ibdev)
{
	return ibdev->ops.mmap_get_pfns && ibdev->ops.pgoff_to_mmap_entry;
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_DMABUF_ALLOC,
			    UVERBS_ATTR_FD(UVERBS_ATTR_ALLOC_DMABUF_HANDLE, UVERBS_OBJECT_DMABUF,
					   UVERBS_ACCESS_NEW, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_ALLOC_DMABUF_PGOFF, u64, UA_MANDATORY));

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_DMABUF,
			    UVERBS_TYPE_ALLOC_FD(sizeof(struct uverbs_dmabuf), buffer_destroy, NULL,
						 NULL, O_RDONLY),
			    &UVERBS_METHOD(UVERBS_METHOD_DMABUF_ALLOC));

const struct uverbs_definitions uverbs_dmabuf_defs = {
	.object = &UVERBS_OBJECT(UVERBS_OBJECT_DMABUF),
	.is_supported = can_export,
};
