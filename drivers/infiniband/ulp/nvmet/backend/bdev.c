// SPDX-License-Identifier: GPL-2.0-only
/* The block device backend. Each read or write is one bio on the command's own buffer. */
#include <linux/blk-mq.h>
#include <linux/file.h>

#include "nvmet.h"

static_assert(NVT_MAX_TRANSFER / PAGE_SIZE <= BIO_MAX_VECS);

/* All namespaces claim devices as this holder, so they exclude others but not each other. */
static char holder;

/* Reopens the device of @reader for exclusive writing. Returns NULL if it is read-only. */
static struct file *open_exclusive(struct file *reader, const char *path)
{
	struct file *file;

	/* The open would report a mounted device as busy before it found it read-only. */
	if (bdev_read_only(file_bdev(reader)))
		return NULL;
	file = bdev_file_open_by_path(path, BLK_OPEN_READ | BLK_OPEN_WRITE, &holder, NULL);
	if (file == ERR_PTR(-EACCES) || file == ERR_PTR(-EROFS))
		return NULL;
	if (file == ERR_PTR(-EBUSY))
		pr_err("%s is mounted or otherwise in use, as a whole or in part\n", path);
	return file;
}

/*
 * Opens a block device for either backend: for exclusive writing too, unless it is write
 * protected. Close it with bdev_fput().
 */
struct file *nvt_bdev_open(const char *path)
{
	struct file *file = bdev_file_open_by_path(path, BLK_OPEN_READ, NULL, NULL);
	struct file *writer;

	if (IS_ERR(file))
		return file;
	writer = open_exclusive(file, path);
	if (writer) {
		bdev_fput(file);
		if (IS_ERR(writer))
			return writer;
		file = writer;
	}
	if (bdev_is_zoned(file_bdev(file))) {
		bdev_fput(file);
		return ERR_PTR(-EOPNOTSUPP);
	}
	file_ra_state_init(&file->f_ra, file->f_mapping);
	return file;
}

static void nvt_bdev_end_io(struct bio *bio)
{
	struct nvt_cmd *cmd = container_of(bio, struct nvt_cmd, bio);
	bool must_wait = bio->bi_status == BLK_STS_AGAIN && (bio->bi_opf & REQ_NOWAIT);
	int err = blk_status_to_errno(bio->bi_status);

	bio_uninit(bio);
	/* The work item calls nvt_bdev_transfer(), which submits without REQ_NOWAIT. */
	if (unlikely(must_wait))
		nvt_cmd_queue_work(cmd, cmd->ns->store->wq);
	else
		nvt_io_done(cmd, err);
}

static void bio_init_with_data(struct bio *bio, struct nvt_ns *ns, blk_opf_t opf, loff_t pos,
			       struct bio_vec *bvec, unsigned int nr, u32 len)
{
	bio_init(bio, file_bdev(ns->file), bvec, nr, opf);
	bio->bi_vcnt = nr;
	bio->bi_iter.bi_size = len;
	bio->bi_iter.bi_sector = pos >> SECTOR_SHIFT;
}

static struct bio *prepare_bio(struct nvt_cmd *cmd, const struct nvt_transfer *transfer)
{
	/* The host waits for this write, so it must not be throttled like write-back. */
	blk_opf_t opf = transfer->write ? REQ_OP_WRITE | REQ_SYNC | REQ_IDLE : REQ_OP_READ;
	struct bio *bio = &cmd->bio;

	if (transfer->fua)
		opf |= REQ_FUA;
	bio_init_with_data(bio, cmd->ns, opf, transfer->pos, cmd->bvec, cmd->nr_bvecs, cmd->len);
	bio->bi_end_io = nvt_bdev_end_io;
	return bio;
}

static void nvt_bdev_transfer(struct nvt_cmd *cmd, const struct nvt_transfer *transfer)
{
	submit_bio(prepare_bio(cmd, transfer));
}

/*
 * Submits @bio with REQ_NOWAIT. The block layer fails such a bio if it would have to split
 * it, so this splits it first. If any part gets BLK_STS_AGAIN, so does the whole bio, and a
 * work item submits it again.
 */
static void submit_nowait(struct bio *bio, struct request_queue *queue)
{
	unsigned int unit = max_t(unsigned int, queue_physical_block_size(queue), PAGE_SIZE);
	unsigned int max_sectors = round_down(queue_max_sectors(queue), unit >> SECTOR_SHIFT);

	bio->bi_opf |= REQ_NOWAIT;
	while (max_sectors && bio_sectors(bio) > max_sectors) {
		struct bio *part = bio_split(bio, max_sectors, GFP_NOWAIT, &fs_bio_set);

		if (IS_ERR_OR_NULL(part))
			break;
		bio_chain(part, bio);
		submit_bio(part);
	}
	submit_bio(bio);
}

/*
 * Starts the I/O from the poller if that cannot block: on a blk-mq device with REQ_NOWAIT,
 * or on a disk in memory. Other devices get it from a work item.
 *
 * A stacked device must not get REQ_NOWAIT. It passes the flag on, and if only one leg of a
 * mirror refused a write, the legs would differ. dm-multipath is blk-mq but fails a bio
 * that has the flag, which bdev_nowait() tells. A driver with BLK_MQ_F_BLOCKING may sleep
 * while it takes a request.
 */
static void nvt_bdev_start_transfer(struct nvt_cmd *cmd, const struct nvt_transfer *transfer)
{
	struct block_device *bdev = file_bdev(cmd->ns->file);
	struct request_queue *queue = bdev_get_queue(bdev);

	if (queue_is_mq(queue) && bdev_nowait(bdev) &&
	    !(queue->tag_set->flags & BLK_MQ_F_BLOCKING))
		submit_nowait(prepare_bio(cmd, transfer), queue);
	else if (bdev_synchronous(bdev))
		nvt_bdev_transfer(cmd, transfer);
	else
		nvt_cmd_queue_batched(cmd);
}

static int nvt_bdev_read(struct nvt_ns *ns, loff_t pos, struct bio_vec *bvec, unsigned int nr,
			 u32 len)
{
	struct bio bio;
	int err;

	bio_init_with_data(&bio, ns, REQ_OP_READ, pos, bvec, nr, len);
	err = submit_bio_wait(&bio);
	bio_uninit(&bio);
	return err;
}

static int nvt_bdev_flush(struct nvt_ns *ns)
{
	return ns->read_only ? 0 : blkdev_issue_flush(file_bdev(ns->file));
}

static int nvt_bdev_zero(struct nvt_ns *ns, loff_t pos, loff_t len)
{
	return blkdev_issue_zeroout(file_bdev(ns->file), pos >> SECTOR_SHIFT, len >> SECTOR_SHIFT,
				    GFP_KERNEL, 0);
}

static int nvt_bdev_discard(struct nvt_ns *ns, loff_t pos, loff_t len)
{
	struct block_device *bdev = file_bdev(ns->file);

	if (!bdev_max_discard_sectors(bdev))
		return -EOPNOTSUPP;
	return blkdev_issue_discard(bdev, pos >> SECTOR_SHIFT, len >> SECTOR_SHIFT, GFP_KERNEL);
}

const struct nvt_backend nvt_bdev_backend = {
	.start_transfer = nvt_bdev_start_transfer,
	.transfer = nvt_bdev_transfer,
	.read = nvt_bdev_read,
	.flush = nvt_bdev_flush,
	.zero = nvt_bdev_zero,
	.discard = nvt_bdev_discard,
};
