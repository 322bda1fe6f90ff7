// SPDX-License-Identifier: GPL-2.0-only
/*
 * test_exporter: /dev/test_exporter exports a dma-buf that can move, as a GPU's does.
 *
 * On a move the importers are told, and the buffer gets new pages at once. The data follow a
 * while later, behind a fence. The reservation lock covers all of struct buffer.
 */
#include <linux/dma-buf.h>
#include <linux/dma-fence.h>
#include <linux/dma-resv.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "abi.h"

#define BUFFER_SIZE (EXPORTER_PAGES * PAGE_SIZE)
/* Longer than a transfer takes, so that an importer that doesn't wait reads zeros. */
#define MOVE_TIME (HZ / 3)
/* Importers map the same pages, which CONFIG_DMA_API_DEBUG allows only with this. */
#define SHARED_MAPPING DMA_ATTR_SKIP_CPU_SYNC

struct buffer {
	struct dma_buf *dmabuf;
	struct exporter_state state;
	u8 *data;

	/* A move under way. */
	u8 *old_data;
	struct dma_fence *moved;
	struct delayed_work copy;
};

static DEFINE_SPINLOCK(fence_lock);

static const char *fence_name(struct dma_fence *fence)
{
	return KBUILD_MODNAME;
}

static const struct dma_fence_ops fence_ops = {
	.get_driver_name = fence_name,
	.get_timeline_name = fence_name,
};

static void finish_move(struct work_struct *work)
{
	struct buffer *buffer = container_of(work, struct buffer, copy.work);

	memcpy(buffer->data, buffer->old_data, BUFFER_SIZE);
	kfree(buffer->old_data);
	dma_fence_signal(buffer->moved);
	dma_fence_put(buffer->moved);
}

static int move(struct buffer *buffer)
{
	struct dma_fence *fence __free(kfree) = kzalloc(sizeof(*fence), GFP_KERNEL);
	u8 *data __free(kfree) = kzalloc(BUFFER_SIZE, GFP_KERNEL);

	if (!fence || !data || dma_resv_reserve_fences(buffer->dmabuf->resv, 1))
		return -ENOMEM;
	dma_buf_invalidate_mappings(buffer->dmabuf);
	if (buffer->state.pins || buffer->state.mappings)
		return -EBUSY;

	buffer->old_data = buffer->data;
	buffer->data = no_free_ptr(data);
	buffer->moved = no_free_ptr(fence);
	dma_fence_init(buffer->moved, &fence_ops, &fence_lock, dma_fence_context_alloc(1), 1);
	dma_resv_add_fence(buffer->dmabuf->resv, buffer->moved, DMA_RESV_USAGE_KERNEL);
	schedule_delayed_work(&buffer->copy, MOVE_TIME);
	return 0;
}

static struct buffer *buffer_of(struct dma_buf_attachment *attachment)
{
	return attachment->dmabuf->priv;
}

static int buffer_pin(struct dma_buf_attachment *attachment)
{
	buffer_of(attachment)->state.pins++;
	return 0;
}

static void buffer_unpin(struct dma_buf_attachment *attachment)
{
	buffer_of(attachment)->state.pins--;
}

static void buffer_unmap(struct dma_buf_attachment *attachment, struct sg_table *sgt,
			 enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i;

	for_each_sgtable_dma_sg(sgt, sg, i)
		dma_unmap_page_attrs(attachment->dev, sg_dma_address(sg), sg_dma_len(sg), dir,
				     SHARED_MAPPING);
	sg_free_table(sgt);
	kfree(sgt);
	buffer_of(attachment)->state.mappings--;
}

/* Two pages an element, each mapped alone so that the IOMMU doesn't join them. */
static struct sg_table *buffer_map(struct dma_buf_attachment *attachment,
				   enum dma_data_direction dir)
{
	struct sg_table *sgt = kzalloc(sizeof(*sgt), GFP_KERNEL);
	struct buffer *buffer = buffer_of(attachment);
	const size_t length = 2 * PAGE_SIZE;
	struct scatterlist *sg;
	int i;

	if (!sgt || sg_alloc_table(sgt, BUFFER_SIZE / length, GFP_KERNEL)) {
		kfree(sgt);
		return ERR_PTR(-ENOMEM);
	}
	buffer->state.mappings++;
	for_each_sgtable_sg(sgt, sg, i) {
		sg_dma_len(sg) = length;
		sg_dma_address(sg) = dma_map_page_attrs(attachment->dev,
							virt_to_page(buffer->data + i * length), 0,
							length, dir, SHARED_MAPPING);
		if (dma_mapping_error(attachment->dev, sg_dma_address(sg))) {
			sgt->nents = i;
			buffer_unmap(attachment, sgt, dir);
			return ERR_PTR(-ENOMEM);
		}
	}
	return sgt;
}

static void buffer_release(struct dma_buf *dmabuf)
{
	struct buffer *buffer = dmabuf->priv;

	flush_delayed_work(&buffer->copy);
	kfree(buffer->data);
	kfree(buffer);
}

static const struct dma_buf_ops buffer_ops = {
	.pin = buffer_pin,
	.unpin = buffer_unpin,
	.map_dma_buf = buffer_map,
	.unmap_dma_buf = buffer_unmap,
	.release = buffer_release,
};

static int exporter_open(struct inode *inode, struct file *file)
{
	struct buffer *buffer __free(kfree) = kzalloc(sizeof(*buffer), GFP_KERNEL);
	u8 *data __free(kfree) = kzalloc(BUFFER_SIZE, GFP_KERNEL);
	DEFINE_DMA_BUF_EXPORT_INFO(info);

	if (!buffer || !data)
		return -ENOMEM;
	info.ops = &buffer_ops;
	info.size = BUFFER_SIZE;
	info.flags = O_RDWR;
	info.priv = buffer;
	buffer->dmabuf = dma_buf_export(&info);
	if (IS_ERR(buffer->dmabuf))
		return PTR_ERR(buffer->dmabuf);
	INIT_DELAYED_WORK(&buffer->copy, finish_move);
	buffer->data = no_free_ptr(data);
	file->private_data = no_free_ptr(buffer);
	return 0;
}

static int exporter_close(struct inode *inode, struct file *file)
{
	struct buffer *buffer = file->private_data;

	dma_buf_put(buffer->dmabuf);
	return 0;
}

/* Locks the buffer, with its data in place. */
static struct buffer *lock_after_move(struct file *file)
{
	struct buffer *buffer = file->private_data;

	dma_resv_lock(buffer->dmabuf->resv, NULL);
	flush_delayed_work(&buffer->copy);
	return buffer;
}

/* A program's memory may not be touched under the lock, hence the copies. */
static ssize_t exporter_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	u8 *copy __free(kfree) = NULL;
	struct buffer *buffer;

	buffer = lock_after_move(file);
	copy = kmemdup(buffer->data, BUFFER_SIZE, GFP_KERNEL);
	dma_resv_unlock(buffer->dmabuf->resv);
	return copy ? simple_read_from_buffer(to, count, pos, copy, BUFFER_SIZE) : -ENOMEM;
}

static ssize_t exporter_write(struct file *file, const char __user *from, size_t count,
			      loff_t *pos)
{
	struct buffer *buffer;
	u8 *copy;

	if (*pos > BUFFER_SIZE || count > BUFFER_SIZE - *pos)
		return -ENOSPC;
	copy = memdup_user(from, count);
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	buffer = lock_after_move(file);
	memcpy(buffer->data + *pos, copy, count);
	dma_resv_unlock(buffer->dmabuf->resv);
	kfree(copy);
	*pos += count;
	return count;
}

static long exporter_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct buffer *buffer = file->private_data;
	struct dma_buf *dmabuf = buffer->dmabuf;
	struct exporter_state state;
	int ret;

	switch (command) {
	case EXPORTER_EXPORT:
		get_dma_buf(dmabuf);
		ret = dma_buf_fd(dmabuf, O_CLOEXEC);
		if (ret < 0)
			dma_buf_put(dmabuf);
		return ret;
	case EXPORTER_MOVE:
		ret = move(lock_after_move(file));
		dma_resv_unlock(dmabuf->resv);
		return ret;
	case EXPORTER_QUERY:
		dma_resv_lock(dmabuf->resv, NULL);
		state = buffer->state;
		state.attachments = list_count_nodes(&dmabuf->attachments);
		dma_resv_unlock(dmabuf->resv);
		return copy_to_user((void __user *)arg, &state, sizeof(state)) ? -EFAULT : 0;
	default:
		return -ENOTTY;
	}
}

static const struct file_operations exporter_fops = {
	.owner = THIS_MODULE,
	.open = exporter_open,
	.release = exporter_close,
	.read = exporter_read,
	.write = exporter_write,
	.unlocked_ioctl = exporter_ioctl,
};

static struct miscdevice exporter = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &exporter_fops,
};

module_misc_device(exporter);
MODULE_IMPORT_NS("DMA_BUF");
MODULE_DESCRIPTION("A dma-buf that moves, for tests");
MODULE_LICENSE("GPL");
