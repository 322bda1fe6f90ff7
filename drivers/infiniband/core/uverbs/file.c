// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening and closing a uverbs char device, and removing the device while it is open.
 *
 * A file is shut down once: by its last close, or by the removal of its device,
 * whichever comes first. Shutting down destroys the context and all its objects in the
 * driver. After that, the last close only frees memory. Removal waits for the commands
 * in progress, but never for a program to close anything.
 */

#include <linux/module.h>
#include <linux/nsproxy.h>

#include "uverbs/internal.h"

static void uverbs_file_free(struct kref *ref)
{
	kfree(container_of(ref, struct uverbs_file, ref));
}

/* Any context: drivers drop their references to objects from RCU callbacks. */
void uverbs_file_put(struct uverbs_file *ufile)
{
	kref_put(&ufile->ref, uverbs_file_free);
}

/**
 * ib_uverbs_get_ucontext_file() - get the context of an open file
 * @ufile: the file
 *
 * Return: the context, or ERR_PTR(-EINVAL) if the program has not created it yet.
 */
struct ib_ucontext *ib_uverbs_get_ucontext_file(struct ib_uverbs_file *ufile)
{
	return uverbs_file_context(to_ufile(ufile)) ?: ERR_PTR(-EINVAL);
}
EXPORT_SYMBOL(ib_uverbs_get_ucontext_file);

/**
 * rdma_uattrs_has_raw_cap() - tell whether a command may forge its device's packets
 * @attrs: the command in progress
 *
 * Return: as rdma_dev_has_raw_cap(); false if the file has no context.
 */
bool rdma_uattrs_has_raw_cap(const struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *ucontext = uverbs_file_context(to_ufile(attrs->ufile));

	return ucontext && rdma_dev_has_raw_cap(ucontext->device);
}
EXPORT_SYMBOL(rdma_uattrs_has_raw_cap);

/*
 * A driver without disassociate_ucontext() expects to stay loaded while a file is open:
 * its mappings have a close() in its own code, which reads the context and the device.
 * So the file holds the module and the device's memory. The device can still be
 * removed.
 */
static int uverbs_file_pin_driver(struct uverbs_file *ufile, struct ib_device *ibdev)
{
	if (ibdev->ops.disassociate_ucontext)
		return 0;
	if (!try_module_get(ibdev->ops.owner))
		return -ENODEV;
	get_device(&ibdev->dev);
	ufile->pinned_device = ibdev;
	return 0;
}

static void uverbs_file_unpin_driver(struct uverbs_file *ufile)
{
	struct module *driver;

	if (!ufile->pinned_device)
		return;
	driver = ufile->pinned_device->ops.owner;
	put_device(&ufile->pinned_device->dev);
	module_put(driver);
}

static int uverbs_file_attach(struct uverbs_file *ufile, struct uverbs_device *udev)
{
	int err;

	guard(mutex)(&udev->lock);
	if (udev->removed)
		return -ENXIO;
	if (!rdma_dev_access_netns(udev->ibdev, current->nsproxy->net_ns))
		return -EPERM;
	err = uverbs_file_pin_driver(ufile, udev->ibdev);
	if (err)
		return err;

	percpu_ref_switch_to_percpu(&udev->active);
	get_device(&udev->dev);
	ufile->udev = udev;
	list_add_tail(&ufile->node, &udev->files);
	return 0;
}

static int uverbs_open(struct inode *inode, struct file *file)
{
	struct uverbs_file *ufile;
	int err;

	ufile = kzalloc(sizeof(*ufile), GFP_KERNEL_ACCOUNT);
	if (!ufile)
		return -ENOMEM;
	kref_init(&ufile->ref);
	xa_init_flags(&ufile->handles, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	mutex_init(&ufile->lock);
	spin_lock_init(&ufile->list_lock);
	INIT_LIST_HEAD(&ufile->pub.uobjects);
	mutex_init(&ufile->revoke_lock);
	mutex_init(&ufile->map_lock);
	INIT_LIST_HEAD(&ufile->mms);
	INIT_LIST_HEAD(&ufile->revoking_mms);
	INIT_LIST_HEAD(&ufile->mappings);
	mutex_init(&ufile->offset_lock);

	err = uverbs_file_attach(ufile, container_of(inode->i_cdev, struct uverbs_device, cdev));
	if (err) {
		uverbs_file_put(ufile);
		return err;
	}
	file->private_data = ufile;
	return stream_open(inode, file);
}

/* The caller ensures that no command is running, and that none which calls the driver can start. */
static void uverbs_file_shut_down(struct uverbs_file *ufile, enum rdma_remove_reason why)
{
	struct ib_ucontext *ucontext = ufile->pub.ucontext;
	struct uverbs_call call;

	guard(mutex)(&ufile->lock);
	if (ufile->shut_down)
		return;
	ufile->shut_down = true;
	if (!ucontext)
		return;

	/* Revoke first: once an object is destroyed, its device memory may go to another user. */
	uverbs_mmap_shut_down(ufile);
	if (why == RDMA_REMOVE_DRIVER_REMOVE && ucontext->device->ops.disassociate_ucontext)
		ucontext->device->ops.disassociate_ucontext(ucontext);

	/* mlx5 has its firmware destroy many QPs at once here, which is faster than one by one. */
	if (OPTIONAL_FIELD(&ucontext->device->ops, ufile_hw_cleanup))
		OPTIONAL_FIELD(&ucontext->device->ops, ufile_hw_cleanup)(&ufile->pub);

	/* No command is running, but the destroy callbacks need an attribute bundle. */
	uverbs_call_init(&call, ufile);
	uverbs_destroy_all_objects(&call.bundle, why);
	uverbs_call_finish(&call, 0);
	uverbs_context_destroy(ucontext);
}

static int uverbs_release(struct inode *inode, struct file *file)
{
	struct uverbs_file *ufile = file->private_data;
	struct uverbs_device *udev = ufile->udev;

	/* The file stays in udev->files until it is shut down, so that removal waits for it. */
	uverbs_file_shut_down(ufile, RDMA_REMOVE_CLOSE);
	scoped_guard(mutex, &udev->lock)
		list_del_init(&ufile->node);

	uverbs_handles_free(ufile);
	kfree(ufile->pub.ucontext);
	uverbs_mmap_free(ufile);
	uverbs_file_unpin_driver(ufile);
	uverbs_file_put(ufile);
	put_device(&udev->dev);
	return 0;
}

/* For the removal of a device: waits for the running commands, and shuts every open file down. */
void uverbs_disassociate_files(struct uverbs_device *udev)
{
	struct uverbs_file *ufile;

	scoped_guard(mutex, &udev->lock)
		udev->removed = true;
	percpu_ref_kill(&udev->active);
	wait_for_completion(&udev->commands_done);

	/*
	 * Drop the lock around each shutdown: the driver may call
	 * rdma_user_mmap_disassociate(), which takes it.
	 */
	mutex_lock(&udev->lock);
	while ((ufile = list_first_entry_or_null(&udev->files, struct uverbs_file, node))) {
		kref_get(&ufile->ref);
		mutex_unlock(&udev->lock);
		uverbs_file_shut_down(ufile, RDMA_REMOVE_DRIVER_REMOVE);
		mutex_lock(&udev->lock);
		list_del_init(&ufile->node);
		uverbs_file_put(ufile);
	}
	mutex_unlock(&udev->lock);
	complete_all(&udev->removal_done);
}

const struct file_operations uverbs_fops = {
	.owner = THIS_MODULE,
	.open = uverbs_open,
	.release = uverbs_release,
	.write = uverbs_write,
	.unlocked_ioctl = uverbs_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = uverbs_mmap,
};
