// SPDX-License-Identifier: GPL-2.0-only
/*
 * User memory (a umem) that another driver, such as a GPU's, exports as a dma-buf.
 *
 * A dynamic umem is mapped and unmapped by the RDMA driver as the exporter moves the
 * buffer. A pinned umem is mapped from its creation until it is revoked. The buffer's
 * reservation lock covers the mapping and the pinned and revoked flags.
 *
 * The exporter's scatterlist describes the whole buffer, and is never changed here. The
 * umem gets a list of its own for its range, with DMA addresses but no pages.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/module.h>
#include <rdma/ib_mr_log.h>
#include <rdma/ib_umem.h>

#include "verbs/internal.h"

MODULE_IMPORT_NS("DMA_BUF");

static struct dma_resv *resv_of(struct ib_umem_dmabuf *buf)
{
	return buf->attach->dmabuf->resv;
}

/*
 * Finds the parts of @buffer_sgt that hold the pages of @umem, and writes them to @out
 * unless that is NULL. Returns their number, or 0 if @buffer_sgt ends too soon.
 */
static unsigned int clip_sgt(struct ib_umem *umem, struct sg_table *buffer_sgt,
			     struct scatterlist *out)
{
	u64 from = umem->address & PAGE_MASK, to = PAGE_ALIGN(umem->address + umem->length);
	unsigned int i, count = 0;
	struct scatterlist *sg;
	u64 start, end = 0;

	for_each_sgtable_dma_sg(buffer_sgt, sg, i) {
		start = end;
		end += sg_dma_len(sg);
		if (end <= from)
			continue;
		count++;
		if (out) {
			sg_dma_address(out) = sg_dma_address(sg) + (from - start);
			sg_dma_len(out) = min(end, to) - from;
			out = sg_next(out);
		}
		if (end >= umem->address + umem->length)
			return count;
		from = end;
	}
	return 0;
}

static int map_range(struct ib_umem_dmabuf *buf)
{
	struct sg_table *buffer_sgt = dma_buf_map_attachment(buf->attach, DMA_BIDIRECTIONAL);
	struct sg_table *umem_sgt = &buf->umem.sgt_append.sgt;
	int err;

	if (IS_ERR(buffer_sgt))
		return PTR_ERR(buffer_sgt);
	err = sg_alloc_table(umem_sgt, clip_sgt(&buf->umem, buffer_sgt, NULL), GFP_KERNEL_ACCOUNT);
	if (err) {
		*umem_sgt = (struct sg_table) {};
		dma_buf_unmap_attachment(buf->attach, buffer_sgt, DMA_BIDIRECTIONAL);
		return err;
	}
	clip_sgt(&buf->umem, buffer_sgt, umem_sgt->sgl);
	buf->sgt = buffer_sgt;
	return 0;
}

/**
 * ib_umem_dmabuf_map_pages() - give the umem its DMA addresses, if it has none
 * @buf: the umem, with its buffer's reservation lock held
 *
 * Waits until the exporter has finished moving the data to those addresses.
 *
 * Return: 0, -EINVAL if the umem is revoked, or the exporter's error.
 */
int ib_umem_dmabuf_map_pages(struct ib_umem_dmabuf *buf)
{
	long ret;

	dma_resv_assert_held(resv_of(buf));
	if (buf->revoked)
		return -EINVAL;
	if (!buf->sgt) {
		ret = map_range(buf);
		if (ret)
			return ret;
	}
	ret = dma_resv_wait_timeout(resv_of(buf), DMA_RESV_USAGE_KERNEL, false,
				    MAX_SCHEDULE_TIMEOUT);
	return min(ret, 0L);
}
EXPORT_SYMBOL(ib_umem_dmabuf_map_pages);

/**
 * ib_umem_dmabuf_unmap_pages() - drop the umem's DMA addresses, if it has any
 * @buf: the umem, with its buffer's reservation lock held
 */
void ib_umem_dmabuf_unmap_pages(struct ib_umem_dmabuf *buf)
{
	dma_resv_assert_held(resv_of(buf));
	if (!buf->sgt)
		return;
	sg_free_table(&buf->umem.sgt_append.sgt);
	buf->umem.sgt_append.sgt = (struct sg_table) {};
	dma_buf_unmap_attachment(buf->attach, buf->sgt, DMA_BIDIRECTIONAL);
	buf->sgt = NULL;
}
EXPORT_SYMBOL(ib_umem_dmabuf_unmap_pages);

static void revoke_locked(struct ib_umem_dmabuf *buf)
{
	if (buf->revoked)
		return;
	if (OPTIONAL_FIELD(buf, pinned_revoke))
		OPTIONAL_FIELD(buf, pinned_revoke)(buf->private);
	ib_umem_dmabuf_unmap_pages(buf);
	if (buf->pinned)
		dma_buf_unpin(buf->attach);
	buf->pinned = false;
	buf->revoked = true;
}

/**
 * ib_umem_dmabuf_revoke_lock() - take the buffer's reservation lock
 * @buf: the umem
 *
 * This keeps the exporter from revoking the umem while the driver changes the MR.
 */
void ib_umem_dmabuf_revoke_lock(struct ib_umem_dmabuf *buf)
{
	dma_resv_lock(resv_of(buf), NULL);
}
EXPORT_SYMBOL(ib_umem_dmabuf_revoke_lock);

/**
 * ib_umem_dmabuf_revoke_unlock() - drop the buffer's reservation lock
 * @buf: the umem
 */
void ib_umem_dmabuf_revoke_unlock(struct ib_umem_dmabuf *buf)
{
	dma_resv_unlock(resv_of(buf));
}
EXPORT_SYMBOL(ib_umem_dmabuf_revoke_unlock);

/**
 * ib_umem_dmabuf_revoke() - unmap and unpin the buffer for good
 * @buf: the umem, which must still be released afterwards
 *
 * Context: takes the buffer's reservation lock.
 */
void ib_umem_dmabuf_revoke(struct ib_umem_dmabuf *buf)
{
	ib_umem_dmabuf_revoke_lock(buf);
	revoke_locked(buf);
	ib_umem_dmabuf_revoke_unlock(buf);
}
EXPORT_SYMBOL(ib_umem_dmabuf_revoke);

/**
 * ib_umem_dmabuf_set_revoke_locked() - set the driver's revoke callback
 * @buf: the umem, with its buffer's reservation lock held
 * @stop: must end the device's use of the memory
 * @priv: passed to @stop
 *
 * @stop runs once, under the reservation lock: when the exporter or the driver revokes
 * the umem, or else when the umem is released.
 */
void ib_umem_dmabuf_set_revoke_locked(struct ib_umem_dmabuf *buf, void (*stop)(void *priv),
				      void *priv)
{
	dma_resv_assert_held(resv_of(buf));
	OPTIONAL_FIELD(buf, pinned_revoke) = stop;
	buf->private = priv;
}
EXPORT_SYMBOL(ib_umem_dmabuf_set_revoke_locked);

void ib_umem_dmabuf_release(struct ib_umem_dmabuf *buf)
{
	struct dma_buf *dmabuf = buf->attach->dmabuf;

	ib_umem_dmabuf_revoke(buf);
	dma_buf_detach(dmabuf, buf->attach);
	dma_buf_put(dmabuf);
	kfree(buf);
}

static struct ib_umem_dmabuf *attach(struct ib_device *device, struct device *dma_device,
				     unsigned long offset, size_t size, int fd, int access,
				     const struct dma_buf_attach_ops *ops)
{
	struct dma_buf_attachment *attachment;
	struct ib_umem_dmabuf *buf;
	struct dma_buf *dmabuf;
	int err = -EINVAL;

	/* A dma-buf offers bus addresses only, which a software device cannot use. */
	if (!dma_device) {
		ib_mr_log_refusal(device, offset, size,
				  "a device without DMA cannot use a dma-buf");
		return ERR_PTR(-EOPNOTSUPP);
	}
	if (DMA_BUF_NEEDS_CALLBACK && (!ops || !ops->invalidate_mappings))
		return ERR_PTR(-EINVAL);
	dmabuf = dma_buf_get(fd);
	if (IS_ERR(dmabuf)) {
		ib_mr_log_refusal(device, offset, size, "file descriptor %d is no dma-buf", fd);
		return ERR_CAST(dmabuf);
	}
	if (!size || offset > dmabuf->size || size > dmabuf->size - offset) {
		ib_mr_log_refusal(device, offset, size, "it is empty, or beyond the dma-buf's %zu",
				  dmabuf->size);
		goto err_put_dmabuf;
	}

	err = -ENOMEM;
	buf = kzalloc(sizeof(*buf), GFP_KERNEL_ACCOUNT);
	if (!buf)
		goto err_put_dmabuf;
	buf->umem.ibdev = device;
	buf->umem.address = offset;
	buf->umem.iova = offset;
	buf->umem.length = size;
	buf->umem.writable = ib_access_writable(access);
	buf->umem.is_dmabuf = true;

	attachment = dma_buf_dynamic_attach(dmabuf, dma_device, ops, buf);
	if (IS_ERR(attachment)) {
		ib_mr_log_refusal(device, offset, size, "%s refuses to share its dma-buf (%pe)",
				  dmabuf->exp_name, attachment);
		err = PTR_ERR(attachment);
		goto err_free;
	}
	buf->attach = attachment;
	return buf;

err_free:
	kfree(buf);
err_put_dmabuf:
	dma_buf_put(dmabuf);
	return ERR_PTR(err);
}

/**
 * ib_umem_dmabuf_get() - attach to a range of a buffer that may move
 * @device: the device, which imports the buffer
 * @offset: where the range starts in the buffer
 * @size: its length
 * @fd: the dma-buf's file descriptor
 * @access: the MR's access flags
 * @ops: its invalidate_mappings() finds the umem in importer_priv, stops the device
 *	and calls ib_umem_dmabuf_unmap_pages()
 *
 * Return: a umem that is not mapped yet, or an error pointer.
 */
struct ib_umem_dmabuf *ib_umem_dmabuf_get(struct ib_device *device, unsigned long offset,
					  size_t size, int fd, int access,
					  const struct dma_buf_attach_ops *ops)
{
	return attach(device, device->dma_device, offset, size, fd, access, ops);
}
EXPORT_SYMBOL(ib_umem_dmabuf_get);

/*
 * The buffer may move after it is attached and before it is pinned. It is not mapped yet
 * then, so this handler and the next ignore such a move.
 */
static void warn_if_pinned(struct dma_buf_attachment *attachment)
{
	struct ib_umem_dmabuf *buf = attachment->importer_priv;

	if (buf->pinned)
		ibdev_warn_ratelimited(buf->umem.ibdev, "%s wants to move a pinned dma-buf\n",
				       attachment->dmabuf->exp_name);
}

static void revoke_if_pinned(struct dma_buf_attachment *attachment)
{
	struct ib_umem_dmabuf *buf = attachment->importer_priv;

	if (buf->pinned)
		revoke_locked(buf);
}

/* Where it may be left out, a callback tells the exporter that it can take the buffer back. */
static const struct dma_buf_attach_ops pinned_ops = {
	.allow_peer2peer = true,
	.invalidate_mappings = DMA_BUF_NEEDS_CALLBACK ? warn_if_pinned : NULL,
};

static const struct dma_buf_attach_ops revocable_ops = {
	.allow_peer2peer = true,
	.invalidate_mappings = revoke_if_pinned,
};

/* @buf may be an error pointer, which is passed on. On failure, @buf is released. */
static struct ib_umem_dmabuf *pin_and_lock(struct ib_umem_dmabuf *buf)
{
	int err;

	if (IS_ERR(buf))
		return buf;
	ib_umem_dmabuf_revoke_lock(buf);
	err = dma_buf_pin(buf->attach);
	if (err)
		goto err_release;
	buf->pinned = true;
	err = ib_umem_dmabuf_map_pages(buf);
	if (err)
		goto err_release;
	return buf;

err_release:
	ib_umem_dmabuf_revoke_unlock(buf);
	ib_umem_dmabuf_release(buf);
	return ERR_PTR(err);
}

/**
 * ib_umem_dmabuf_get_pinned_with_dma_device() - pin a dma-buf for another DMA device
 * @device: the device
 * @dma_device: the PCI function through which the card reaches the buffer
 * @offset: where the range starts in the buffer
 * @size: its length in bytes
 * @fd: the dma-buf's file descriptor
 * @access: enum ib_access_flags
 *
 * Return: a mapped umem or an error pointer.
 */
struct ib_umem_dmabuf *ib_umem_dmabuf_get_pinned_with_dma_device(struct ib_device *device,
								 struct device *dma_device,
								 unsigned long offset, size_t size,
								 int fd, int access)
{
	struct ib_umem_dmabuf *buf;

	buf = pin_and_lock(attach(device, dma_device, offset, size, fd, access, &pinned_ops));
	if (!IS_ERR(buf))
		ib_umem_dmabuf_revoke_unlock(buf);
	return buf;
}
EXPORT_SYMBOL(ib_umem_dmabuf_get_pinned_with_dma_device);

/**
 * ib_umem_dmabuf_get_pinned() - pin and map a range of a dma-buf
 * @device: the device
 * @offset: where the range starts in the buffer
 * @size: its length in bytes
 * @fd: the dma-buf's file descriptor
 * @access: enum ib_access_flags
 *
 * Return: a umem that can be used like one from ib_umem_get(), or an error pointer.
 */
struct ib_umem_dmabuf *ib_umem_dmabuf_get_pinned(struct ib_device *device, unsigned long offset,
						 size_t size, int fd, int access)
{
	return ib_umem_dmabuf_get_pinned_with_dma_device(device, device->dma_device, offset, size,
							 fd, access);
}
EXPORT_SYMBOL(ib_umem_dmabuf_get_pinned);

/**
 * ib_umem_dmabuf_get_pinned_revocable_and_lock() - pin a dma-buf until it is revoked
 * @device: the device
 * @offset: where the range starts in the buffer
 * @size: its length in bytes
 * @fd: the dma-buf's file descriptor
 * @access: enum ib_access_flags
 *
 * The exporter may take this buffer back, but not while the reservation lock is held.
 * The driver programs its device, calls ib_umem_dmabuf_set_revoke_locked(), and then
 * ib_umem_dmabuf_revoke_unlock().
 *
 * Return: a mapped umem with the lock held, or an error pointer.
 */
struct ib_umem_dmabuf *ib_umem_dmabuf_get_pinned_revocable_and_lock(struct ib_device *device,
								    unsigned long offset,
								    size_t size, int fd, int access)
{
	return pin_and_lock(attach(device, device->dma_device, offset, size, fd, access,
				   &revocable_ops));
}
EXPORT_SYMBOL(ib_umem_dmabuf_get_pinned_revocable_and_lock);
