// SPDX-License-Identifier: GPL-2.0-only
/*
 * The backends for files. The buffered one does synchronous I/O from work items, and also
 * serves block devices, through their page cache. The other's reads and writes are in direct.c.
 */
#include <linux/blkdev.h>
#include <linux/falloc.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/namei.h>
#include <linux/pagemap.h>
#include <linux/uio.h>

#include "nvmet.h"

/* Accepts only a regular file. Opening a FIFO or a watchdog could block or have effects. */
static int check_type(const char *name)
{
	struct path path;
	umode_t mode;
	int err;

	err = kern_path(name, LOOKUP_FOLLOW, &path);
	if (err)
		return err;
	mode = d_inode(path.dentry)->i_mode;
	path_put(&path);
	return S_ISREG(mode) ? 0 : -EINVAL;
}

/* Opens a regular file: for writing too, unless its file system is read-only. */
struct file *nvt_file_open(const char *path, bool buffered)
{
	int flags = O_LARGEFILE | (buffered ? 0 : O_DIRECT);
	struct file *file;
	int err;

	err = check_type(path);
	if (err)
		return ERR_PTR(err);
	file = filp_open(path, flags | O_RDWR, 0);
	if (file == ERR_PTR(-EROFS))
		file = filp_open(path, flags | O_RDONLY, 0);
	if (file == ERR_PTR(-EINVAL) && !buffered)
		pr_err("%s has no direct I/O: set buffered_io\n", path);
	return file;
}

/* Moves all of @iter or fails. Returns -EIO at the end of the file, which must have shrunk. */
static int transfer_all(struct file *file, struct iov_iter *iter, loff_t pos, rwf_t flags)
{
	size_t left = iov_iter_count(iter);

	while (left) {
		struct iov_iter rest = *iter;
		ssize_t done;

		if (iov_iter_rw(iter) == WRITE)
			done = vfs_iter_write(file, &rest, &pos, flags);
		else
			done = vfs_iter_read(file, &rest, &pos, flags);
		if (done < 0)
			return done;
		if (!done)
			return -EIO;
		iov_iter_advance(iter, done);
		left -= done;
	}
	return 0;
}

void nvt_file_transfer(struct nvt_cmd *cmd, const struct nvt_transfer *transfer)
{
	rwf_t flags = transfer->fua ? RWF_DSYNC : 0;
	struct iov_iter iter;

	iov_iter_bvec(&iter, transfer->write ? ITER_SOURCE : ITER_DEST, cmd->bvec, cmd->nr_bvecs,
		      cmd->len);
	nvt_io_done(cmd, transfer_all(cmd->ns->file, &iter, transfer->pos, flags));
}

static int nvt_file_read(struct nvt_ns *ns, loff_t pos, struct bio_vec *bvec, unsigned int nr,
			 u32 len)
{
	struct iov_iter iter;

	iov_iter_bvec(&iter, ITER_DEST, bvec, nr, len);
	return transfer_all(ns->file, &iter, pos, 0);
}

/*
 * After a failed write-back the page cache drops the data and reports the error once, so a
 * second fsync succeeds. The host that gets the error need not be the one that wrote the
 * data. So every later flush fails too, until the namespace is enabled again.
 */
static int nvt_file_flush(struct nvt_ns *ns)
{
	int err, earlier;

	if (ns->read_only)
		return 0;
	err = vfs_fsync(ns->file, 1);
	if (!ns->store->buffered)
		return err;
	earlier = filemap_check_wb_err(ns->file->f_mapping, ns->writeback_errors);
	if (!err && !earlier)
		return 0;
	pr_err_ratelimited("%s has lost buffered writes: %pe\n", ns->path,
			   ERR_PTR(err ? err : earlier));
	return NVT_WRITES_LOST;
}

static int nvt_file_discard(struct nvt_ns *ns, loff_t pos, loff_t len)
{
	return vfs_fallocate(ns->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, pos, len);
}

static int write_zero_pages(struct file *file, loff_t pos, loff_t len)
{
	int err = 0;

	for (loff_t end = pos + len; pos < end && !err; pos += PAGE_SIZE) {
		struct iov_iter iter;
		struct bio_vec page;

		bvec_set_page(&page, ZERO_PAGE(0), min_t(loff_t, end - pos, PAGE_SIZE), 0);
		iov_iter_bvec(&iter, ITER_SOURCE, &page, 1, page.bv_len);
		err = transfer_all(file, &iter, pos, 0);
		cond_resched();
	}
	return err;
}

static int nvt_file_zero(struct nvt_ns *ns, loff_t pos, loff_t len)
{
	int err = nvt_file_discard(ns, pos, len);

	if (err == -EOPNOTSUPP)
		err = vfs_fallocate(ns->file, FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE, pos, len);
	if (err == -EOPNOTSUPP)
		err = write_zero_pages(ns->file, pos, len);
	return err;
}

const struct nvt_backend nvt_direct_backend = {
	.start_transfer = nvt_direct_start_transfer,
	.transfer = nvt_direct_transfer,
	.read = nvt_file_read,
	.flush = nvt_file_flush,
	.zero = nvt_file_zero,
	.discard = nvt_file_discard,
};

const struct nvt_backend nvt_buffered_backend = {
	.transfer = nvt_file_transfer,
	.read = nvt_file_read,
	.flush = nvt_file_flush,
	.zero = nvt_file_zero,
	.discard = nvt_file_discard,
};
