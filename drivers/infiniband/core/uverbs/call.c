// SPDX-License-Identifier: GPL-2.0-only
/*
 * One command in progress, whatever its encoding. A decoder calls uverbs_call_init(),
 * uverbs_call_begin(), the handler and uverbs_call_finish(). Until the finish, the call
 * holds a reference that delays the device's removal, a reference to each uobject that
 * the command uses, and the command's temporary memory.
 */

#include "uverbs/internal.h"

struct uverbs_alloc_block {
	struct uverbs_alloc_block *next;
	u8 data[] __aligned(__alignof__(u64));
};

void uverbs_call_init(struct uverbs_call *call, struct uverbs_file *ufile)
{
	call->refs = call->inline_refs;
	call->nr_refs = 0;
	call->max_refs = ARRAY_SIZE(call->inline_refs);
	call->has_device_ref = false;
	call->blocks = NULL;
	call->user_attrs = NULL;
	call->bundle.hdr = (struct uverbs_attr_bundle_hdr){
		.ufile = &ufile->pub,
		.context = uverbs_file_context(ufile),
	};
}

/**
 * uverbs_call_begin() - check that a command may run, and delay removal until it ends
 * @call: the call
 * @flags: the command's enum uverbs_command_flags
 *
 * A UVERBS_CMD_CLEANUP command also runs after removal. It first waits until removal
 * has destroyed every object, so it never calls the driver.
 *
 * Return: 0, -EIO once the device is gone, -EINVAL without a context, or -ERESTARTSYS.
 */
int uverbs_call_begin(struct uverbs_call *call, unsigned int flags)
{
	struct uverbs_device *udev = to_ufile(call->bundle.ufile)->udev;

	/* INVOKE_WRITE comes here twice: for the method, and for the command that it wraps. */
	if (!call->has_device_ref)
		call->has_device_ref = percpu_ref_tryget_live(&udev->active);
	if (unlikely(!call->has_device_ref)) {
		if (!(flags & UVERBS_CMD_CLEANUP))
			return -EIO;
		if (wait_for_completion_killable(&udev->removal_done))
			return -ERESTARTSYS;
	}
	if (!call->bundle.context && !(flags & UVERBS_CMD_NO_CONTEXT))
		return -EINVAL;
	return 0;
}

/*
 * Ends a call and returns @err. The new objects are committed if @err is 0, and
 * destroyed if not. The other references and the call's memory are released.
 */
int uverbs_call_finish(struct uverbs_call *call, int err)
{
	struct uverbs_device *udev = to_ufile(call->bundle.ufile)->udev;

	/* The driver's part of the command was for creating. A destroy callback may refuse it. */
	if (err)
		call->bundle.driver_udata = (struct ib_udata){};

	/* New objects first: destroying one may use the objects that it was created from. */
	for (unsigned int i = call->nr_refs; i--;)
		if (call->refs[i].access == UVERBS_ACCESS_NEW)
			uverbs_object_release(&call->bundle, &call->refs[i], !err);
	for (unsigned int i = call->nr_refs; i--;)
		if (call->refs[i].access != UVERBS_ACCESS_NEW)
			uverbs_object_release(&call->bundle, &call->refs[i], !err);

	while (call->blocks) {
		struct uverbs_alloc_block *block = call->blocks;

		call->blocks = block->next;
		kvfree(block);
	}
	if (call->has_device_ref)
		percpu_ref_put(&udev->active);
	return err;
}

/**
 * _uverbs_alloc() - allocate memory that is freed when the command returns
 * @bundle: the method's attributes
 * @size: the number of bytes
 * @flags: the GFP flags
 *
 * Return: the memory or an error pointer.
 */
void *_uverbs_alloc(struct uverbs_attr_bundle *bundle, size_t size, gfp_t flags)
{
	struct uverbs_call *call = uverbs_call_of(bundle);
	struct uverbs_alloc_block *block;

	if (struct_size(block, data, size) > INT_MAX)
		return ERR_PTR(-EOVERFLOW);
	block = kvmalloc(struct_size(block, data, size), flags | __GFP_ACCOUNT | __GFP_NOWARN);
	if (!block)
		return ERR_PTR(-ENOMEM);
	block->next = call->blocks;
	call->blocks = block;
	return block->data;
}
EXPORT_SYMBOL(_uverbs_alloc);

static int grow_refs(struct uverbs_call *call)
{
	struct uverbs_object_ref *refs;

	refs = uverbs_kcalloc(&call->bundle, 2 * call->max_refs, sizeof(*refs));
	if (IS_ERR(refs))
		return PTR_ERR(refs);
	memcpy(refs, call->refs, call->nr_refs * sizeof(*refs));
	call->refs = refs;
	call->max_refs *= 2;
	return 0;
}

/**
 * uverbs_acquire_uobj() - take a reference to a uobject until the command returns
 * @attrs: the command in progress
 * @type: its UVERBS_OBJECT_* type, or UVERBS_IDR_ANY_OBJECT
 * @id: its handle or descriptor; ignored for a new one
 * @access: what the command will do with it. Many commands may read an object at once;
 *	any other access is exclusive.
 *
 * Return: the uobject, or -ENOENT (no such handle), -EBADF (no such descriptor of this
 * file), -EINVAL (another type), -EOPNOTSUPP (the device lacks the type), -EBUSY or an
 * allocation's error.
 */
struct ib_uobject *uverbs_acquire_uobj(struct uverbs_attr_bundle *attrs, u16 type, s64 id,
				       enum uverbs_obj_access access)
{
	struct uverbs_call *call = uverbs_call_of(attrs);
	const struct uverbs_api_object *object = NULL;
	struct uverbs_object_ref *ref;
	int err;

	if (type != UVERBS_IDR_ANY_OBJECT || access == UVERBS_ACCESS_NEW) {
		object = uverbs_api_type(to_ufile(attrs->ufile)->udev->api, type);
		if (!object)
			return ERR_PTR(-EOPNOTSUPP);
	}
	if (call->nr_refs == call->max_refs) {
		err = grow_refs(call);
		if (err)
			return ERR_PTR(err);
	}

	ref = &call->refs[call->nr_refs];
	*ref = (struct uverbs_object_ref){ .access = access };
	if (access == UVERBS_ACCESS_NEW)
		err = uverbs_object_alloc(attrs, object, ref);
	else
		err = uverbs_object_lookup(to_ufile(attrs->ufile), object, id, ref);
	if (err)
		return ERR_PTR(err);
	call->nr_refs++;
	return ref->uobj;
}

/*
 * Attaches the verbs object to a new uobject. If the command fails after this,
 * uverbs_call_finish() destroys @object.
 */
void uverbs_uobj_created(const struct uverbs_attr_bundle *attrs, struct ib_uobject *uobj,
			 void *object)
{
	const struct uverbs_call *call = uverbs_call_of(attrs);

	uobj->object = object;
	for (unsigned int i = 0; i < call->nr_refs; i++)
		if (call->refs[i].uobj == uobj && call->refs[i].access == UVERBS_ACCESS_NEW)
			call->refs[i].done = true;
}

/*
 * Gives a new uobject the file that its descriptor is to name, with the caller's reference. The
 * file's release must call uverbs_uobject_release(). The command must not fail after this.
 */
void uverbs_uobj_set_file(struct uverbs_attr_bundle *attrs, struct ib_uobject *uobj,
			  struct file *file)
{
	struct uverbs_call *call = uverbs_call_of(attrs);

	for (unsigned int i = 0; i < call->nr_refs; i++)
		if (call->refs[i].uobj == uobj)
			call->refs[i].file = file;
}

/**
 * uverbs_finalize_uobj_create() - tell the core that a driver's method has created its object
 * @attrs_bundle: the method's attributes
 * @idx: the attribute of the new handle
 *
 * If the method fails after this, the core calls the object's destroy callback.
 */
void uverbs_finalize_uobj_create(const struct uverbs_attr_bundle *attrs_bundle, u16 idx)
{
	struct ib_uobject *uobj = uverbs_attr_get_uobject(attrs_bundle, idx);

	if (!IS_ERR(uobj))
		uverbs_uobj_created(attrs_bundle, uobj, uobj->object);
}
EXPORT_SYMBOL(uverbs_finalize_uobj_create);

/* Destroys the objects that the call has acquired with UVERBS_ACCESS_DESTROY. */
int uverbs_call_destroy_objects(struct uverbs_call *call)
{
	int err;

	for (unsigned int i = 0; i < call->nr_refs; i++) {
		if (call->refs[i].access != UVERBS_ACCESS_DESTROY)
			continue;
		err = uverbs_object_destroy(&call->bundle, &call->refs[i]);
		if (err)
			return err;
	}
	return 0;
}

/*
 * Destroys an object for a write command. Returns its uobject, which can be read until
 * the command returns, or an error pointer.
 */
struct ib_uobject *uverbs_destroy_uobj(struct uverbs_attr_bundle *attrs, u16 type, u32 handle)
{
	struct ib_uobject *uobj = uverbs_acquire_uobj(attrs, type, handle, UVERBS_ACCESS_DESTROY);
	int err;

	if (IS_ERR(uobj))
		return uobj;
	err = uverbs_call_destroy_objects(uverbs_call_of(attrs));
	return err ? ERR_PTR(err) : uobj;
}

/**
 * uverbs_destroy_def_handler() - the handler of a method that only destroys an object
 * @attrs: the command in progress
 *
 * It has nothing to do, because ioctl.c destroys the object before it calls a handler.
 *
 * Return: 0.
 */
int uverbs_destroy_def_handler(struct uverbs_attr_bundle *attrs)
{
	return 0;
}
EXPORT_SYMBOL(uverbs_destroy_def_handler);
