// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of a uobject: the handle or file descriptor by which a program names an
 * object. The kernel's headers call a handle an "IDR" object. The states are:
 *
 *   new        only the command that creates it can use it
 *   live       on its file's list of objects; ->context is set
 *   destroyed  ->context is NULL. If removal of the device has destroyed the object,
 *              the handle stays, so that the program's own destroy still succeeds.
 *
 * ->usecnt counts the commands that read an object, or is UVERBS_EXCLUSIVE while
 * one command changes or destroys it. When a command destroys a handle, ->usecnt stays
 * exclusive, and the uobject is freed only after an RCU grace period. So a lookup that
 * races with it fails safely, and needs no kref. The first reference in ->ref belongs
 * to the handle or to the descriptor.
 */

#include <linux/anon_inodes.h>
#include <linux/file.h>

#include "uverbs/internal.h"

#define UVERBS_EXCLUSIVE (-1)

static const struct uverbs_obj_fd_type *fd_type(const struct uverbs_api_object *type)
{
	return container_of(type->type_attrs, struct uverbs_obj_fd_type, type);
}

static bool is_fd_type(const struct uverbs_api_object *type)
{
	return type && type->type_class == &uverbs_fd_class;
}

static int destroy_idr_object(struct ib_uobject *uobj, enum rdma_remove_reason why,
			      struct uverbs_attr_bundle *attrs)
{
	const struct uverbs_obj_type *type = uobj->uapi_object->type_attrs;

	/* A driver that has not set uobj->object expects no callback. */
	if (!uobj->object)
		return 0;
	return container_of(type, struct uverbs_obj_idr_type, type)->destroy_object(uobj, why,
										    attrs);
}

static int destroy_fd_object(struct ib_uobject *uobj, enum rdma_remove_reason why,
			     struct uverbs_attr_bundle *attrs)
{
	fd_type(uobj->uapi_object)->destroy_object(uobj, why);
	return 0;
}

/*
 * A type of object points to one of these two classes to say whether programs name it
 * by handle or by descriptor. Drivers use only their addresses.
 */
const struct uverbs_obj_type_class uverbs_idr_class = { .destroy_hw = destroy_idr_object };
EXPORT_SYMBOL(uverbs_idr_class);

const struct uverbs_obj_type_class uverbs_fd_class = { .destroy_hw = destroy_fd_object };
EXPORT_SYMBOL(uverbs_fd_class);

static void uverbs_object_free(struct kref *kref)
{
	struct ib_uobject *uobj = container_of(kref, struct ib_uobject, ref);

	uverbs_file_put(to_ufile(uobj->ufile));
	kfree_rcu(uobj, rcu);
}

/**
 * uverbs_uobject_put() - drop a reference to a uobject
 * @uobject: the uobject; the last reference frees it after an RCU grace period
 *
 * Context: any.
 */
void uverbs_uobject_put(struct ib_uobject *uobject)
{
	kref_put(&uobject->ref, uverbs_object_free);
}
EXPORT_SYMBOL(uverbs_uobject_put);

static int reserve_handle(struct ib_uobject *uobj, struct ib_device *ibdev)
{
	u32 handle;
	int err;

	err = ibcore_cg_charge(&uobj->cg_obj, ibdev, RDMACG_RESOURCE_HCA_OBJECT);
	if (err)
		return err;
	err = xa_alloc(&to_ufile(uobj->ufile)->handles, &handle, NULL, xa_limit_31b, GFP_KERNEL);
	if (err) {
		ibcore_cg_uncharge(&uobj->cg_obj, ibdev, RDMACG_RESOURCE_HCA_OBJECT);
		return err;
	}
	uobj->id = handle;
	return 0;
}

static int reserve_descriptor(struct ib_uobject *uobj, struct uverbs_object_ref *ref)
{
	const struct uverbs_obj_fd_type *type = fd_type(uobj->uapi_object);

	uobj->id = get_unused_fd_flags(O_CLOEXEC);
	if (uobj->id < 0)
		return uobj->id;
	if (!type->fops)
		return 0;
	/* private_data stays NULL until commit_new_object(). */
	ref->file = anon_inode_getfile(type->name, type->fops, NULL, type->flags);
	if (IS_ERR(ref->file)) {
		put_unused_fd(uobj->id);
		return PTR_ERR(ref->file);
	}
	return 0;
}

/* Allocates a uobject and reserves its handle or descriptor, so that committing cannot fail. */
int uverbs_object_alloc(struct uverbs_attr_bundle *attrs, const struct uverbs_api_object *type,
			struct uverbs_object_ref *ref)
{
	struct ib_uobject *uobj = kzalloc(type->type_attrs->obj_size, GFP_KERNEL_ACCOUNT);
	int err;

	if (!uobj)
		return -ENOMEM;
	uobj->ufile = attrs->ufile;
	uobj->context = attrs->context;
	uobj->uapi_object = type;
	INIT_LIST_HEAD(&uobj->list);
	kref_init(&uobj->ref);

	if (is_fd_type(type))
		err = reserve_descriptor(uobj, ref);
	else
		err = reserve_handle(uobj, attrs->context->device);
	if (err) {
		kfree(uobj);
		return err;
	}
	kref_get(&to_ufile(attrs->ufile)->ref);
	ref->uobj = uobj;
	return 0;
}

static void commit_new_object(struct uverbs_object_ref *ref)
{
	struct ib_uobject *uobj = ref->uobj;
	struct uverbs_file *ufile = to_ufile(uobj->ufile);

	scoped_guard(spinlock, &ufile->list_lock)
		list_add(&uobj->list, &ufile->pub.uobjects);

	if (ref->file) {
		if (fd_type(uobj->uapi_object)->fops) {
			ref->file->private_data = uobj;
			/* Its release reads its type, in the device's table, even after removal. */
			get_device(&ufile->udev->dev);
		}
		fd_install(uobj->id, ref->file);
	} else {
		/* The slot is reserved, so this allocates nothing. */
		xa_store(&ufile->handles, uobj->id, uobj, GFP_KERNEL);
	}
}

static void mark_destroyed(struct ib_uobject *uobj)
{
	if (!is_fd_type(uobj->uapi_object))
		ibcore_cg_uncharge(&uobj->cg_obj, to_ufile(uobj->ufile)->udev->ibdev,
				   RDMACG_RESOURCE_HCA_OBJECT);
	scoped_guard(spinlock, &to_ufile(uobj->ufile)->list_lock)
		list_del_init(&uobj->list);
	uobj->context = NULL;
	uobj->object = NULL;
}

/* Destroys the object behind @uobj, but not its handle. Returns 0 if it is destroyed already. */
static int try_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why,
		       struct uverbs_attr_bundle *attrs)
{
	int err;

	if (!uobj->context)
		return 0;
	err = uobj->uapi_object->type_class->destroy_hw(uobj, why, attrs);
	if (!err)
		mark_destroyed(uobj);
	return err;
}

/* If the driver refuses, leaks the uobject, because the driver may still point to it. */
static void destroy_or_leak(struct ib_uobject *uobj, enum rdma_remove_reason why,
			    struct uverbs_attr_bundle *attrs)
{
	int err = try_destroy(uobj, why, attrs);

	if (!err)
		return;
	ibdev_warn_ratelimited(attrs->context->device, "leaking a user object of type %#x: %d\n",
			       uobj_get_object_id(uobj), err);
	uverbs_uobject_get(uobj);
	mark_destroyed(uobj);
}

static void abort_new_object(struct uverbs_attr_bundle *attrs, struct uverbs_object_ref *ref)
{
	struct ib_uobject *uobj = ref->uobj;

	if (ref->done)
		destroy_or_leak(uobj, RDMA_REMOVE_ABORT, attrs);
	else
		mark_destroyed(uobj);

	if (is_fd_type(uobj->uapi_object))
		put_unused_fd(uobj->id);
	else
		xa_erase(&to_ufile(uobj->ufile)->handles, uobj->id);
	if (ref->file)
		fput(ref->file);
	uverbs_uobject_put(uobj);
}

static bool try_lock_object(struct ib_uobject *uobj, enum uverbs_obj_access access)
{
	if (access == UVERBS_ACCESS_READ)
		return atomic_inc_unless_negative(&uobj->usecnt);
	return atomic_cmpxchg(&uobj->usecnt, 0, UVERBS_EXCLUSIVE) == 0;
}

/**
 * uverbs_try_lock_object() - lock a uobject as a command would, without waiting
 * @uobj: the uobject, which the caller unlocks through its usecnt
 * @mode: what the caller will do; UVERBS_LOOKUP_DESTROY takes no lock
 *
 * Return: 0 or -EBUSY.
 */
int uverbs_try_lock_object(struct ib_uobject *uobj, enum rdma_lookup_mode mode)
{
	bool read = mode == UVERBS_LOOKUP_READ;

	if (mode == UVERBS_LOOKUP_DESTROY)
		return 0;
	return try_lock_object(uobj, read ? UVERBS_ACCESS_READ : UVERBS_ACCESS_WRITE) ? 0 : -EBUSY;
}
EXPORT_SYMBOL(uverbs_try_lock_object);

static int find_handle(struct uverbs_file *ufile, const struct uverbs_api_object *type, s64 id,
		       struct uverbs_object_ref *ref)
{
	if (id < 0 || id > INT_MAX)
		return -ENOENT;

	guard(rcu)();
	ref->uobj = xa_load(&ufile->handles, id);
	if (!ref->uobj)
		return -ENOENT;
	if (type && ref->uobj->uapi_object != type)
		return -EINVAL;
	return try_lock_object(ref->uobj, ref->access) ? 0 : -EBUSY;
}

/* A command can only read a descriptor's object, and its open file keeps the object alive. */
static int find_descriptor(struct uverbs_file *ufile, const struct uverbs_api_object *type,
			   s64 id, struct uverbs_object_ref *ref)
{
	struct ib_uobject *uobj;

	if (ref->access != UVERBS_ACCESS_READ)
		return -EOPNOTSUPP;
	if (id < 0 || id > INT_MAX)
		return -EBADF;
	ref->file = fget(id);
	if (!ref->file)
		return -EBADF;

	uobj = ref->file->private_data;
	if (ref->file->f_op != fd_type(type)->fops || uobj->ufile != &ufile->pub ||
	    uobj->uapi_object != type) {
		fput(ref->file);
		return -EBADF;
	}
	ref->uobj = uobj;
	return 0;
}

/* Finds a uobject and locks it for ref->access. A NULL @type accepts a handle of any type. */
int uverbs_object_lookup(struct uverbs_file *ufile, const struct uverbs_api_object *type, s64 id,
			 struct uverbs_object_ref *ref)
{
	if (is_fd_type(type))
		return find_descriptor(ufile, type, id, ref);
	return find_handle(ufile, type, id, ref);
}

/* Destroys the object and frees its handle. The uobject can be read until @ref is released. */
int uverbs_object_destroy(struct uverbs_attr_bundle *attrs, struct uverbs_object_ref *ref)
{
	int err = try_destroy(ref->uobj, RDMA_REMOVE_DESTROY, attrs);

	if (err)
		return err;
	xa_erase(&to_ufile(attrs->ufile)->handles, ref->uobj->id);
	ref->done = true;
	return 0;
}

/* Releases a command's reference. A new object is committed on @success, and otherwise aborted. */
void uverbs_object_release(struct uverbs_attr_bundle *attrs, struct uverbs_object_ref *ref,
			   bool success)
{
	if (ref->access == UVERBS_ACCESS_NEW && success)
		commit_new_object(ref);
	else if (ref->access == UVERBS_ACCESS_NEW)
		abort_new_object(attrs, ref);
	else if (ref->file)
		fput(ref->file);
	else if (ref->access == UVERBS_ACCESS_READ)
		atomic_dec_return_release(&ref->uobj->usecnt);
	else if (ref->done)
		uverbs_uobject_put(ref->uobj);	/* destroyed: drop the handle's reference */
	else
		atomic_set_release(&ref->uobj->usecnt, 0);
}

/*
 * Destroys every object of a file on which no command is running. Newest first is
 * nearly the right order. But re-registration and window binds can make an object
 * depend on a newer one, so repeat until a pass destroys nothing.
 */
void uverbs_destroy_all_objects(struct uverbs_attr_bundle *attrs, enum rdma_remove_reason why)
{
	struct list_head *objects = &to_ufile(attrs->ufile)->pub.uobjects;
	struct ib_uobject *uobj, *next;
	bool progress;

	lockdep_assert_held(&to_ufile(attrs->ufile)->lock);

	do {
		progress = false;
		list_for_each_entry_safe(uobj, next, objects, list) {
			int err = try_destroy(uobj, why, attrs);

			if (!err)
				progress = true;
			cond_resched();
		}
	} while (progress);

	list_for_each_entry_safe(uobj, next, objects, list)
		destroy_or_leak(uobj, RDMA_REMOVE_DRIVER_FAILURE, attrs);
}

/* Frees the handles of a file that has been shut down. */
void uverbs_handles_free(struct uverbs_file *ufile)
{
	struct ib_uobject *uobj;
	unsigned long handle;

	xa_for_each(&ufile->handles, handle, uobj) {
		uverbs_uobject_put(uobj);
		cond_resched();
	}
	xa_destroy(&ufile->handles);
}

static void close_descriptor(struct ib_uobject *uobj)
{
	/* If the object is still live, its file has not been shut down: the device is there. */
	guard(mutex)(&to_ufile(uobj->ufile)->lock);
	try_destroy(uobj, RDMA_REMOVE_CLOSE, NULL);
}

/**
 * uverbs_uobject_release() - end a uobject whose descriptor has been closed for the last time
 * @uobj: the uobject
 *
 * Destroys the object, unless the shutdown of its uverbs file has done so already.
 *
 * Return: 0.
 */
int uverbs_uobject_release(struct ib_uobject *uobj)
{
	close_descriptor(uobj);
	uverbs_uobject_put(uobj);
	return 0;
}
EXPORT_SYMBOL(uverbs_uobject_release);

/**
 * uverbs_uobject_fd_release() - the release() of every descriptor that is a uobject
 * @inode: unused
 * @filp: the descriptor's file
 *
 * As uverbs_uobject_release(), and calls the type's release_cleanup() too.
 *
 * Return: 0.
 */
int uverbs_uobject_fd_release(struct inode *inode, struct file *filp)
{
	struct ib_uobject *uobj = filp->private_data;
	const struct uverbs_obj_fd_type *type;

	if (!uobj)
		return 0;
	type = fd_type(uobj->uapi_object);
	close_descriptor(uobj);
	if (OPTIONAL_FIELD(type, release_cleanup))
		OPTIONAL_FIELD(type, release_cleanup)(uobj);
	put_device(&to_ufile(uobj->ufile)->udev->dev);
	uverbs_uobject_put(uobj);
	return 0;
}
EXPORT_SYMBOL(uverbs_uobject_fd_release);
