// SPDX-License-Identifier: GPL-2.0-only
/*
 * Contexts, each with two pages of device memory at offset 0 that a program can export as a
 * dma-buf, and an importer for that. The importer never maps the memory, which is no PCI device's.
 */
#include <linux/dma-buf.h>
#include <linux/pci-p2pdma.h>

#include "offloads.h"

#define MEMORY_BYTES (2 * PAGE_SIZE)

struct offloads_context {
	struct ib_ucontext ib;
	struct rdma_user_mmap_entry *entry;
};

static struct dma_buf_attachment *attachment;

static int alloc_ucontext(struct ib_ucontext *ib, struct ib_udata *udata)
{
	struct offloads_context *context = container_of(ib, struct offloads_context, ib);
	int err;

	offloads_saw("context caps=%#llx", ib->enabled_caps);
	context->entry = kzalloc(sizeof(*context->entry), GFP_KERNEL);
	if (!context->entry)
		return -ENOMEM;
	err = rdma_user_mmap_entry_insert_exact(ib, context->entry, MEMORY_BYTES, 0);
	if (err)
		kfree(context->entry);
	return err;
}

static void dealloc_ucontext(struct ib_ucontext *ib)
{
	rdma_user_mmap_entry_remove(container_of(ib, struct offloads_context, ib)->entry);
}

static void mmap_free(struct rdma_user_mmap_entry *entry)
{
	kfree(entry);
}

static struct rdma_user_mmap_entry *pgoff_to_mmap_entry(struct ib_ucontext *ib, off_t offset)
{
	return rdma_user_mmap_entry_get_pgoff(ib, offset >> PAGE_SHIFT);
}

static int mmap_get_pfns(struct rdma_user_mmap_entry *entry, struct phys_vec *range,
			 struct p2pdma_provider **provider)
{
	static struct p2pdma_provider nobody;

	*range = (struct phys_vec){ .paddr = SZ_1G, .len = MEMORY_BYTES };
	*provider = &nobody;
	return 0;
}

const struct ib_device_ops offloads_export_ops = {
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = dealloc_ucontext,
	.mmap_free = mmap_free,
	.pgoff_to_mmap_entry = pgoff_to_mmap_entry,
	.mmap_get_pfns = mmap_get_pfns,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, offloads_context, ib),
};

static void invalidate(struct dma_buf_attachment *unused)
{
	offloads_saw("revoked");
}

void offloads_detach(void)
{
	struct dma_buf *dmabuf;

	if (!attachment)
		return;
	dmabuf = attachment->dmabuf;
	dma_buf_detach(dmabuf, attachment);
	dma_buf_put(dmabuf);
	attachment = NULL;
}

/* Takes the writer's descriptor of a dma-buf, or -1 to let go of the last one. */
static int import_set(const char *text, const struct kernel_param *param)
{
	static const struct dma_buf_attach_ops ops = {
		.allow_peer2peer = true,
		.invalidate_mappings = invalidate,
	};
	struct dma_buf_attachment *new;
	struct dma_buf *dmabuf;
	int fd, err;

	offloads_detach();
	err = kstrtoint(text, 0, &fd);
	if (err || fd < 0)
		return err;
	dmabuf = dma_buf_get(fd);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	new = dma_buf_dynamic_attach(dmabuf, &offloads_device->dev, &ops, NULL);
	if (IS_ERR(new)) {
		dma_buf_put(dmabuf);
		return PTR_ERR(new);
	}
	attachment = new;
	return 0;
}

module_param_call(import, import_set, NULL, NULL, 0200);
