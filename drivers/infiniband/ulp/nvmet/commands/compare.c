// SPDX-License-Identifier: GPL-2.0-only
/*
 * The I/O commands Compare and Verify, which read blocks and send none to the host. Compare
 * checks them against the host's data, and Verify only that they can be read. Both read into a
 * buffer of their own, a part at a time.
 */
#include <linux/slab.h>

#include "nvmet.h"

#define NVT_PART_SIZE	SZ_128K

struct part {
	unsigned int nr_pages;
	struct bio_vec pages[NVT_PART_SIZE / PAGE_SIZE];
};

static void part_free(struct part *part)
{
	while (part->nr_pages)
		__free_page(part->pages[--part->nr_pages].bv_page);
	kfree(part);
}

/* Zeroed, or a backend that fills no buffer would let a host guess at the kernel's memory. */
static struct part *part_alloc(u64 len)
{
	struct part *part = kzalloc(sizeof(*part), GFP_NOIO);

	while (part && part->nr_pages < DIV_ROUND_UP(min_t(u64, len, NVT_PART_SIZE), PAGE_SIZE)) {
		struct page *page = alloc_page(GFP_NOIO | __GFP_ZERO);

		if (!page) {
			part_free(part);
			return NULL;
		}
		part->pages[part->nr_pages++].bv_page = page;
	}
	return part;
}

static int part_read(struct part *part, struct nvt_ns *ns, loff_t pos, u32 len)
{
	unsigned int nr = DIV_ROUND_UP(len, PAGE_SIZE);

	for (unsigned int i = 0; i < nr; i++)
		part->pages[i].bv_len = min_t(u32, len - i * PAGE_SIZE, PAGE_SIZE);
	return ns->backend->read(ns, pos, part->pages, nr, len);
}

/* Compares @part with the command's data at @iter. The pages of the two are aligned alike. */
static bool part_matches(const struct part *part, const struct nvt_cmd *cmd, struct bvec_iter *iter)
{
	for (unsigned int i = 0; i < part->nr_pages && iter->bi_size; i++) {
		struct bio_vec page = bvec_iter_bvec(cmd->bvec, *iter);

		if (memcmp(bvec_virt(&page), page_address(part->pages[i].bv_page), page.bv_len))
			return false;
		bvec_iter_advance(cmd->bvec, iter, page.bv_len);
	}
	return true;
}

/* Verify has no data, and so matches whatever is read. */
static void compare_run(struct nvt_cmd *cmd)
{
	loff_t pos = nvt_io_pos(cmd), end = pos + nvt_io_bytes(cmd);
	struct bvec_iter iter = { .bi_size = cmd->len };
	struct part *part = part_alloc(end - pos);
	u16 status = NVME_SC_SUCCESS;
	int err;

	if (!part) {
		nvt_io_done(cmd, -ENOMEM);
		return;
	}
	err = nvt_io_flush_for_read(cmd);
	for (; pos < end && !err && !status; pos += NVT_PART_SIZE) {
		err = part_read(part, cmd->ns, pos, min_t(loff_t, end - pos, NVT_PART_SIZE));
		if (!err && !part_matches(part, cmd, &iter))
			status = NVT_DNR(NVME_SC_COMPARE_FAILED);
		else if (nvt_sq_is_closing(cmd->sq))
			status = NVME_SC_ABORT_QUEUE;
		cond_resched();
	}
	part_free(part);
	if (status)
		nvt_cmd_complete(cmd, status);
	else
		nvt_io_done(cmd, err);
}

static u16 compare_execute(struct nvt_cmd *cmd)
{
	cmd->run = compare_run;
	nvt_cmd_queue_work(cmd, cmd->ns->store->wq);
	return NVT_PENDING;
}

const struct nvt_op nvt_op_compare = {
	.name = "compare",
	.check = nvt_io_check_transfer,
	.execute = compare_execute,
	.access = NVT_READS,
	.has_range = true,
};

const struct nvt_op nvt_op_verify = {
	.name = "verify",
	.check = nvt_io_check_range,
	.execute = compare_execute,
	.access = NVT_READS,
	.has_range = true,
};
