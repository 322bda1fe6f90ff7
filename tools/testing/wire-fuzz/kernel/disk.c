// SPDX-License-Identifier: GPL-2.0-only
/* The only file. It reads as zeroes whatever is written, and ends the program if it would grow. */
#include <linux/blkdev.h>
#include <linux/fs.h>
#include <linux/namei.h>
#include <linux/uio.h>

#include "kernel.h"

static struct inode inode = { .i_mode = S_IFREG, .i_size = DISK_SIZE, .i_blkbits = SECTOR_SHIFT };
static struct address_space mapping = { .host = &inode };
static struct file disk = { .f_mode = FMODE_WRITE, .f_mapping = &mapping, .f_inode = &inode };

int kern_path(const char *name, unsigned int flags, struct path *path)
{
	static struct file_system_type type = { .name = "tmpfs" };
	static struct super_block sb = { .s_type = &type };
	static struct dentry dentry = { .d_inode = &inode, .d_sb = &sb };

	path->dentry = &dentry;
	return 0;
}

struct file *filp_open(const char *name, int flags, umode_t mode)
{
	return &disk;
}

struct file *bdev_file_open_by_path(const char *path, blk_mode_t mode, void *holder,
				    const struct blk_holder_ops *ops)
{
	return ERR_PTR(-ENOTBLK);
}

static void check_range(loff_t pos, u64 len)
{
	if (pos < 0 || pos > DISK_SIZE || len > DISK_SIZE - pos)
		found("%llu bytes at %lld are beyond the disk", len, pos);
}

ssize_t vfs_iter_read(struct file *file, struct iov_iter *iter, loff_t *pos, rwf_t flags)
{
	size_t len = iov_iter_count(iter);

	check_range(*pos, len);
	*pos += len;
	return iov_iter_zero(len, iter);
}

ssize_t vfs_iter_write(struct file *file, struct iov_iter *iter, loff_t *pos, rwf_t flags)
{
	size_t len = iov_iter_count(iter);
	u8 block[SECTOR_SIZE];

	check_range(*pos, len);
	*pos += len;
	while (iov_iter_count(iter))
		check_readable(block, copy_from_iter(block, sizeof(block), iter));
	return len;
}

int vfs_fallocate(struct file *file, int mode, loff_t pos, loff_t len)
{
	check_range(pos, len);
	return 0;
}
