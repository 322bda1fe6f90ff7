// SPDX-License-Identifier: GPL-2.0-only
/*
 * Backing stores: the devices and files behind the namespaces. Each store has its own
 * workqueue for commands that must wait for it, so a stalled store does not delay the
 * others.
 */
#include <linux/blkdev.h>
#include <linux/fs.h>
#include <linux/slab.h>

#include "nvmet.h"

/* Both under nvt_lock. */
static LIST_HEAD(stores);
static u64 last_id;

/* The commands for one store that a poller has started under one block plug. */
struct batch {
	struct blk_plug_cb plug;
	struct work_struct work;
	struct list_head cmds;
};

static struct nvt_backing_store *store_create(struct inode *inode, bool buffered)
{
	struct nvt_backing_store *store = kzalloc(sizeof(*store), GFP_KERNEL);
	unsigned int flags = WQ_UNBOUND;

	if (!store)
		return NULL;
	/* The host may be this machine, and its memory reclaim may wait for these writes. */
	if (S_ISBLK(inode->i_mode) && !buffered)
		flags |= WQ_MEM_RECLAIM;
	store->wq = alloc_workqueue("ib_nvmet_store", flags, 0);
	if (!store->wq) {
		kfree(store);
		return NULL;
	}
	store->inode = inode;
	store->id = ++last_id;
	store->buffered = buffered;
	spin_lock_init(&store->lock);
	store->write_ranges = RB_ROOT_CACHED;
	list_add(&store->entry, &stores);
	return store;
}

/**
 * nvt_store_get() - find or create the backing store of an open device or file
 * @file: the device or file, which must stay open until nvt_store_put()
 * @buffered: whether a new store uses the page cache
 *
 * Return: the store, or NULL if there is no memory.
 */
struct nvt_backing_store *nvt_store_get(struct file *file, bool buffered)
{
	/* All the names and nodes of a device lead to one mapping. */
	struct inode *inode = file->f_mapping->host;
	struct nvt_backing_store *store;

	guard(mutex)(&nvt_lock);
	list_for_each_entry(store, &stores, entry) {
		if (store->inode == inode) {
			store->nr_namespaces++;
			return store;
		}
	}
	store = store_create(inode, buffered);
	if (store)
		store->nr_namespaces = 1;
	return store;
}

/**
 * nvt_store_put() - drop a reference from nvt_store_get(), and free the store with the last
 * @store: the backing store
 *
 * Context: takes nvt_lock. The last call waits for the store's workqueue.
 */
void nvt_store_put(struct nvt_backing_store *store)
{
	scoped_guard(mutex, &nvt_lock) {
		if (--store->nr_namespaces)
			return;
		list_del(&store->entry);
	}
	destroy_workqueue(store->wq);
	kfree(store);
}

static void cmd_work(struct work_struct *work)
{
	struct nvt_cmd *cmd = container_of(work, struct nvt_cmd, work);

	cmd->run(cmd);
}

/* Has a worker of @wq call the command's run(). Any context. */
void nvt_cmd_queue_work(struct nvt_cmd *cmd, struct workqueue_struct *wq)
{
	INIT_WORK(&cmd->work, cmd_work);
	queue_work(wq, &cmd->work);
}

static void batch_work(struct work_struct *work)
{
	struct batch *batch = container_of(work, struct batch, work);
	struct nvt_cmd *cmd, *next;
	struct blk_plug plug;

	blk_start_plug(&plug);
	list_for_each_entry_safe(cmd, next, &batch->cmds, batch_entry)
		cmd->run(cmd);
	blk_finish_plug(&plug);
	kfree(batch);
}

static void batch_unplug(struct blk_plug_cb *plug, bool from_schedule)
{
	struct batch *batch = container_of(plug, struct batch, plug);
	struct nvt_backing_store *store = plug->data;

	INIT_WORK(&batch->work, batch_work);
	queue_work(store->wq, &batch->work);
}

/*
 * Like nvt_cmd_queue_work() on the store's workqueue, for a command whose run() only
 * submits I/O. The commands of one round of the poller share a work item and a block
 * plug, so their bios can be merged. Process context.
 */
void nvt_cmd_queue_batched(struct nvt_cmd *cmd)
{
	struct nvt_backing_store *store = cmd->ns->store;
	struct blk_plug_cb *plug;
	struct batch *batch;

	plug = blk_check_plugged(batch_unplug, store, sizeof(*batch));
	if (!plug) {
		nvt_cmd_queue_work(cmd, store->wq);
		return;
	}
	batch = container_of(plug, struct batch, plug);
	/* blk_check_plugged() zeroes a batch that it has just allocated. */
	if (!batch->cmds.next)
		INIT_LIST_HEAD(&batch->cmds);
	list_add_tail(&cmd->batch_entry, &batch->cmds);
}
