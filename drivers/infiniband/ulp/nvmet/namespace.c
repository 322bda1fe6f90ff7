// SPDX-License-Identifier: GPL-2.0-only
/*
 * Namespaces. A namespace is a disk as a host sees it. Enabling one opens its device or
 * file, chooses a backend and a block size, and makes it visible to commands. Disabling it
 * waits for the commands that use it.
 */
#include <linux/blkdev.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/namei.h>
#include <linux/pagemap.h>

#include "nvmet.h"

/* Returns an enabled namespace with a reference, or NULL. Takes no lock. */
struct nvt_ns *nvt_ns_get(struct nvt_subsys *subsys, u32 nsid)
{
	struct nvt_ns *ns;

	guard(rcu)();
	ns = xa_load(&subsys->namespaces, nsid);
	if (ns)
		percpu_ref_get(&ns->users);
	return ns;
}

static void ns_users_release(struct percpu_ref *users)
{
	complete(&container_of(users, struct nvt_ns, users)->no_users);
}

/* Uses the mapping's inode, because the inode of a device's node in /dev has no size. */
static u64 ns_backend_blocks(const struct nvt_ns *ns)
{
	return i_size_read(ns->file->f_mapping->host) >> ns->block_shift;
}

/* Reads the backend's size again, and tells the hosts if it has changed. */
void nvt_ns_revalidate(struct nvt_ns *ns)
{
	u64 blocks;

	guard(mutex)(&nvt_lock);
	blocks = ns_backend_blocks(ns);
	if (blocks != ns->blocks) {
		WRITE_ONCE(ns->blocks, blocks);
		nvt_notify_namespace(ns);
	}
}

/*
 * Flushes every namespace. Returns NVT_WRITES_LOST if any flush returns that, since no retry
 * can mend it. Otherwise returns the first errno, or 0.
 */
int nvt_subsys_flush(struct nvt_subsys *subsys)
{
	unsigned long nsid;
	struct nvt_ns *ns;
	int worst = 0;

	xa_for_each(&subsys->namespaces, nsid, ns) {
		int err;

		/* The iterator holds no reference, so look the namespace up again. */
		ns = nvt_ns_get(subsys, nsid);
		if (!ns)
			continue;
		err = ns->backend->flush(ns);
		if (!worst || err == NVT_WRITES_LOST)
			worst = err;
		nvt_ns_put(ns);
	}
	return worst;
}

/* The smallest block that the backend can serve, or an errno. */
static int min_block_size(const struct nvt_ns *ns)
{
	struct kstat stat;
	int err;

	if (S_ISBLK(ns->store->inode->i_mode))
		return bdev_logical_block_size(file_bdev(ns->file));
	if (ns->store->buffered)
		return SECTOR_SIZE;
	err = vfs_getattr(&ns->file->f_path, &stat, STATX_DIOALIGN, AT_STATX_SYNC_AS_STAT);
	if (err)
		return err;
	if (!(stat.result_mask & STATX_DIOALIGN))
		return SECTOR_SIZE;
	return max_t(u32, SECTOR_SIZE, stat.dio_offset_align);
}

static int choose_block_size(struct nvt_ns *ns)
{
	struct inode *inode = ns->store->inode;
	int min_size = min_block_size(ns);
	u32 size = ns->block_size;

	if (min_size < 0)
		return min_size;
	if (!size)
		size = S_ISBLK(inode->i_mode) ? min_size : min(i_blocksize(inode), SZ_4K);
	if (size < min_size) {
		pr_err("%s needs a device_block_size of at least %u\n", ns->path, min_size);
		return -EINVAL;
	}
	ns->block_shift = ilog2(size);
	return 0;
}

/*
 * Returns -EXDEV if a directory on the path @name is in configfs.
 *
 * This runs inside a write to a configfs attribute. Looking up a name in configfs from
 * there could deadlock, because an rmdir holds the directory's lock while it waits for the
 * write. So this resolves the directories one at a time, and stops at the first that is in
 * configfs.
 */
static int check_not_in_configfs(const char *name)
{
	char *dir __free(kfree) = kasprintf(GFP_KERNEL, "%s%s", *name == '/' ? "/" : "./", name);
	struct path path;
	char *end;
	int err;

	if (!dir)
		return -ENOMEM;
	for (end = strchr(dir + 1, '/'); end; end = strchr(end + 1, '/')) {
		*end = '\0';
		err = kern_path(dir, LOOKUP_FOLLOW, &path);
		*end = '/';
		if (err)
			return err;
		if (!strcmp(path.dentry->d_sb->s_type->name, "configfs"))
			err = -EXDEV;
		path_put(&path);
		if (err)
			return err;
	}
	return 0;
}

/*
 * Makes @ns use the page cache if and only if the other namespaces of its store do.
 * Otherwise an old write could wait in the page cache, and later overwrite a newer direct
 * write.
 */
static int adopt_store_io_mode(struct nvt_ns *ns)
{
	struct file *file;

	if (ns->store->buffered == ns->buffered)
		return 0;
	pr_notice("namespace %u of %s uses %s I/O, as the others on %s do\n", ns->nsid,
		  ns->subsys->nqn, ns->store->buffered ? "buffered" : "direct", ns->path);
	/* For a device, the choice of backend is enough. A file needs O_DIRECT toggled. */
	if (S_ISBLK(ns->store->inode->i_mode))
		return 0;
	file = dentry_open(&ns->file->f_path, ns->file->f_flags ^ O_DIRECT, current_cred());
	if (IS_ERR(file))
		return PTR_ERR(file);
	fput(ns->file);
	ns->file = file;
	return 0;
}

static void ns_close(struct nvt_ns *ns)
{
	if (ns->store)
		nvt_store_put(ns->store);
	if (S_ISBLK(ns->file->f_mapping->host->i_mode))
		bdev_fput(ns->file);
	else
		fput(ns->file);
}

static int ns_open(struct nvt_ns *ns)
{
	int err = check_not_in_configfs(ns->path);

	if (err)
		return err;
	ns->file = nvt_bdev_open(ns->path);
	if (ns->file == ERR_PTR(-ENOTBLK))
		ns->file = nvt_file_open(ns->path, ns->buffered);
	if (IS_ERR(ns->file))
		return PTR_ERR(ns->file);

	ns->store = nvt_store_get(ns->file, ns->buffered);
	if (!ns->store) {
		err = -ENOMEM;
		goto err_close;
	}
	err = adopt_store_io_mode(ns);
	if (err)
		goto err_close;
	err = choose_block_size(ns);
	if (err)
		goto err_close;

	ns->read_only = !(ns->file->f_mode & FMODE_WRITE);
	ns->writeback_errors = filemap_sample_wb_err(ns->file->f_mapping);
	if (ns->store->buffered)
		ns->backend = &nvt_buffered_backend;
	else if (S_ISBLK(ns->store->inode->i_mode))
		ns->backend = &nvt_bdev_backend;
	else
		ns->backend = &nvt_direct_backend;
	return 0;

err_close:
	ns_close(ns);
	return err;
}

static int ns_publish(struct nvt_ns *ns)
{
	struct nvt_subsys *subsys = ns->subsys;
	int err;

	guard(mutex)(&nvt_lock);
	if (subsys->nr_namespaces == NVT_MAX_NAMESPACES)
		return -ENOSPC;
	err = xa_insert(&subsys->namespaces, ns->nsid, ns, GFP_KERNEL);
	if (err)
		return err;
	subsys->nr_namespaces++;
	WRITE_ONCE(subsys->max_nsid, max(subsys->max_nsid, ns->nsid));
	nvt_notify_namespace(ns);
	return 0;
}

/* Puts a namespace in service. Returns 0 or an errno. */
int nvt_ns_enable(struct nvt_ns *ns)
{
	int err;

	lockdep_assert_held(&ns->lock);
	if (ns->enabled)
		return 0;
	if (!ns->path) {
		pr_err("namespace %u of %s has no device_path\n", ns->nsid, ns->subsys->nqn);
		return -EINVAL;
	}
	err = ns_open(ns);
	if (err) {
		pr_err("namespace %u of %s: can't serve %s: %pe\n", ns->nsid, ns->subsys->nqn,
		       ns->path, ERR_PTR(err));
		return err;
	}
	ns->blocks = ns_backend_blocks(ns);
	init_completion(&ns->no_users);
	err = percpu_ref_init(&ns->users, ns_users_release, 0, GFP_KERNEL);
	if (err)
		goto err_close;

	err = ns_publish(ns);
	if (err)
		goto err_exit_users;
	ns->enabled = true;
	return 0;

err_exit_users:
	percpu_ref_exit(&ns->users);
err_close:
	ns_close(ns);
	return err;
}

/*
 * Takes a namespace out of service. Only commands that are executing hold references, so
 * this never waits for a host. It flushes the backend, because hosts no longer can.
 */
void nvt_ns_disable(struct nvt_ns *ns)
{
	int err;

	lockdep_assert_held(&ns->lock);
	if (!ns->enabled)
		return;
	ns->enabled = false;
	scoped_guard(mutex, &nvt_lock) {
		xa_erase(&ns->subsys->namespaces, ns->nsid);
		ns->subsys->nr_namespaces--;
		nvt_notify_namespace(ns);
	}
	/* Wait for each nvt_ns_get() that has found the namespace and has yet to take it. */
	synchronize_rcu();
	percpu_ref_kill(&ns->users);
	wait_for_completion(&ns->no_users);
	percpu_ref_exit(&ns->users);

	err = ns->backend->flush(ns);
	if (err)
		pr_err("can't flush %s: %pe\n", ns->path, ERR_PTR(err));
	ns_close(ns);
}
