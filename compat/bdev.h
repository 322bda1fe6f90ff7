/* SPDX-License-Identifier: GPL-2.0-only */
/* Block devices as open files, for kernels that open them only as a struct block_device. */
#ifndef IBSTACK_COMPAT_BDEV_H
#define IBSTACK_COMPAT_BDEV_H

#ifndef HAVE_bdev_files
#include <linux/blkdev.h>
#include <linux/file.h>

#define BLK_OPEN_READ	FMODE_READ
#define BLK_OPEN_WRITE	FMODE_WRITE
#define COMPAT_CLAIM	(FMODE_READ | FMODE_WRITE | FMODE_EXCL)

static inline struct block_device *file_bdev(struct file *file)
{
	return I_BDEV(file->f_mapping->host);
}

/* Every writer must be a @holder, and no reader. */
static inline struct file *bdev_file_open_by_path(const char *path, fmode_t mode, void *holder,
						  const void *holder_ops)
{
	struct file *file;
	dev_t dev;
	int err;

	err = lookup_bdev(path, &dev);
	if (err)
		return ERR_PTR(err);
	file = filp_open(path, O_LARGEFILE | (holder ? O_RDWR : O_RDONLY), 0);
	if (IS_ERR(file))
		return file;
	/* The path may have changed since the lookup. */
	if (!S_ISBLK(file_inode(file)->i_mode))
		err = -ENOTBLK;
	else if (holder && bdev_read_only(file_bdev(file)))
		err = -EACCES;
	else if (holder)
		err = PTR_ERR_OR_ZERO(blkdev_get_by_dev(file_bdev(file)->bd_dev, COMPAT_CLAIM,
							holder));
	if (err) {
		fput(file);
		return ERR_PTR(err);
	}
	return file;
}

static inline void bdev_fput(struct file *file)
{
	if (file->f_mode & FMODE_WRITE)
		blkdev_put(file_bdev(file), COMPAT_CLAIM);
	fput(file);
}

/* Only disks in memory have this operation. */
#define bdev_synchronous(bdev) (!!(bdev)->bd_disk->fops->rw_page)
#endif

#endif
