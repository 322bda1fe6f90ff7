// SPDX-License-Identifier: GPL-2.0-only
/*
 * test_disk: /dev/test_disk is 16 MiB of memory as a disk, for the NVMe target to serve. It
 * has 4 KiB physical sectors and eight tags. The module's parameters make it fail requests,
 * or hold some requests while later ones pass. A request takes effect when it completes.
 */
#include <linux/blk-mq.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "../../../../compat/testing.h"

#define DISK_BYTES	SZ_16M
#define DISK_TAGS	8

static int error;
module_param(error, int, 0644);
MODULE_PARM_DESC(error, "The errno with which requests fail, or 0");

static int flush_error;
module_param(flush_error, int, 0644);
MODULE_PARM_DESC(flush_error, "The errno with which only cache flushes fail, or 0");

static unsigned int held;
module_param(held, uint, 0444);
MODULE_PARM_DESC(held, "How many requests are being held");

static DEFINE_SPINLOCK(hold_lock);	/* hold, held, held_requests */
static LIST_HEAD(held_requests);
static unsigned int hold;

static struct blk_mq_tag_set tags;
static struct gendisk *disk;
static u8 *bytes;

static void serve(struct request *rq)
{
	int err = READ_ONCE(error);
	struct req_iterator iter;
	struct bio_vec piece;

	if (!err && req_op(rq) == REQ_OP_FLUSH)
		err = READ_ONCE(flush_error);
	if (err) {
		blk_mq_end_request(rq, errno_to_blk_status(-err));
		return;
	}
	if (req_op(rq) == REQ_OP_DISCARD || req_op(rq) == REQ_OP_WRITE_ZEROES) {
		memset(bytes + (blk_rq_pos(rq) << SECTOR_SHIFT), 0, blk_rq_bytes(rq));
	} else {
		rq_for_each_segment(piece, rq, iter) {
			u8 *at = bytes + (iter.iter.bi_sector << SECTOR_SHIFT);

			if (req_op(rq) == REQ_OP_READ)
				memcpy_to_bvec(&piece, at);
			else
				memcpy_from_bvec(at, &piece);
		}
	}
	blk_mq_end_request(rq, BLK_STS_OK);
}

/* A file system writes its metadata when it likes, so that is never held. */
static bool try_hold(struct request *rq)
{
	guard(spinlock_irqsave)(&hold_lock);
	if (!hold || (rq->cmd_flags & REQ_META))
		return false;
	hold--;
	held++;
	list_add_tail(&rq->queuelist, &held_requests);
	return true;
}

static blk_status_t test_disk_queue_rq(struct blk_mq_hw_ctx *hctx,
				       const struct blk_mq_queue_data *data)
{
	blk_mq_start_request(data->rq);
	if (!try_hold(data->rq))
		serve(data->rq);
	return BLK_STS_OK;
}

static int hold_set(const char *text, const struct kernel_param *param)
{
	struct request *rq, *next;
	LIST_HEAD(released);
	unsigned int count;

	if (kstrtouint(text, 0, &count))
		return -EINVAL;
	scoped_guard(spinlock_irqsave, &hold_lock) {
		hold = count;
		held = 0;
		list_splice_init(&held_requests, &released);
	}
	list_for_each_entry_safe(rq, next, &released, queuelist) {
		list_del_init(&rq->queuelist);
		serve(rq);
	}
	return 0;
}

module_param_call(hold, hold_set, param_get_uint, &hold, 0644);
MODULE_PARM_DESC(hold, "Completes the held requests, and holds this many of the next");

static const struct blk_mq_ops test_disk_mq_ops = {
	.queue_rq = test_disk_queue_rq,
};

static const struct block_device_operations test_disk_ops = {
	.owner = THIS_MODULE,
};

static int add_test_disk(void)
{
	struct queue_limits limits = {
		.features = BLK_FEAT_WRITE_CACHE,
		.physical_block_size = SZ_4K,
		.max_hw_sectors = SZ_1M >> SECTOR_SHIFT,
		.max_hw_discard_sectors = DISK_BYTES >> SECTOR_SHIFT,
		.max_write_zeroes_sectors = DISK_BYTES >> SECTOR_SHIFT,
	};
	int err;

	disk = blk_mq_alloc_disk(&tags, &limits, NULL);
	if (IS_ERR(disk))
		return PTR_ERR(disk);
	disk->fops = &test_disk_ops;
	disk->flags = GENHD_FL_NO_PART;
	strscpy(disk->disk_name, KBUILD_MODNAME);
	set_capacity(disk, DISK_BYTES >> SECTOR_SHIFT);
	err = add_disk(disk);
	if (err)
		put_disk(disk);
	return err;
}

static int __init test_disk_init(void)
{
	int err;

	bytes = vzalloc(DISK_BYTES);
	if (!bytes)
		return -ENOMEM;
	err = blk_mq_alloc_sq_tag_set(&tags, &test_disk_mq_ops, DISK_TAGS,
				      BLK_MQ_F_NO_SCHED_BY_DEFAULT);
	if (err)
		goto err_free_bytes;
	err = add_test_disk();
	if (err)
		goto err_free_tags;
	return 0;

err_free_tags:
	blk_mq_free_tag_set(&tags);
err_free_bytes:
	vfree(bytes);
	return err;
}
module_init(test_disk_init);

static void __exit test_disk_exit(void)
{
	del_gendisk(disk);
	put_disk(disk);
	blk_mq_free_tag_set(&tags);
	vfree(bytes);
}
module_exit(test_disk_exit);

MODULE_DESCRIPTION("A disk that holds or fails requests when told to, for tests");
MODULE_LICENSE("GPL");
