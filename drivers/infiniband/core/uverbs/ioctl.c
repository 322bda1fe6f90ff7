// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ioctl encoding of commands. The header names a type of object and one of its
 * methods, and a list of attributes follows. An attribute is an input buffer, an output
 * buffer, or the handle of an object. This file checks each attribute against the
 * method's definition, puts it in the attribute bundle, and calls the method's handler.
 *
 * Below, @spec is the definition of an attribute, @user is a copy of what the program
 * has sent for it, and @attr is its place in the bundle.
 */

#include <linux/nospec.h>

#include "uverbs/internal.h"

#define UVERBS_IOCTL_MAX_LENGTH 4096

/* A call with room for every attribute that a method can have. */
union uverbs_ioctl_call {
	struct uverbs_call call;
	u8 room[offsetof(struct uverbs_call, bundle.attrs) +
		UVERBS_API_ATTR_BKEY_LEN * sizeof(struct uverbs_attr)];
};

/* Input of at most eight bytes travels in the attribute itself. */
static bool is_inline(const struct ib_uverbs_attr *user)
{
	return user->len <= sizeof(user->data);
}

static int copy_input(void *to, const struct ib_uverbs_attr *user)
{
	if (!is_inline(user))
		return copy_from_user(to, u64_to_user_ptr(user->data), user->len) ? -EFAULT : 0;
	memcpy(to, &user->data, user->len);
	return 0;
}

/* A newer program may send a longer struct, if the bytes that we don't know are zero. */
static int check_unknown_tail(const struct ib_uverbs_attr *user, u16 known_len)
{
	int all_zero;

	if (user->len <= known_len)
		return 0;
	if (is_inline(user))
		all_zero = !memchr_inv((const u8 *)&user->data + known_len, 0,
				       user->len - known_len);
	else
		all_zero = check_zeroed_user(u64_to_user_ptr(user->data) + known_len,
					     user->len - known_len);
	if (all_zero < 0)
		return all_zero;
	return all_zero ? 0 : -EOPNOTSUPP;
}

static int decode_buffer(struct uverbs_attr_bundle *attrs, const struct uverbs_attr_spec *spec,
			 const struct ib_uverbs_attr *user, struct uverbs_ptr_attr *attr)
{
	int err;

	if (user->len < spec->u.ptr.min_len ||
	    (user->len > spec->u.ptr.len && !spec->zero_trailing))
		return -EINVAL;
	attr->len = user->len;
	attr->data = user->data;
	if (spec->type == UVERBS_ATTR_TYPE_PTR_OUT)
		return 0;

	err = check_unknown_tail(user, spec->u.ptr.len);
	if (err)
		return err;
	if (!spec->alloc_and_copy || is_inline(user))
		return 0;
	attr->ptr = uverbs_alloc(attrs, user->len);
	if (IS_ERR(attr->ptr))
		return PTR_ERR(attr->ptr);
	return copy_input(attr->ptr, user);
}

static int decode_enum(struct uverbs_attr_bundle *attrs, const struct uverbs_attr_spec *spec,
		       const struct ib_uverbs_attr *user, struct uverbs_ptr_attr *attr)
{
	unsigned int id = user->attr_data.enum_data.elem_id;

	if (user->attr_data.enum_data.reserved)
		return -EINVAL;
	if (id >= spec->u.enum_def.num_elems)
		return -EOPNOTSUPP;
	spec = &spec->u2.enum_def.ids[array_index_nospec(id, spec->u.enum_def.num_elems)];
	if (spec->type != UVERBS_ATTR_TYPE_PTR_IN)
		return -EOPNOTSUPP;
	attr->enum_id = id;
	return decode_buffer(attrs, spec, user, attr);
}

static int decode_object(struct uverbs_attr_bundle *attrs, const struct uverbs_attr_spec *spec,
			 const struct ib_uverbs_attr *user, struct uverbs_obj_attr *attr,
			 struct ib_uverbs_attr __user *user_ptr)
{
	if (user->len)
		return -EINVAL;
	attr->attr_elm = NULL;
	attr->uobject = uverbs_acquire_uobj(attrs, spec->u.obj.obj_type, user->data_s64,
					    spec->u.obj.access);
	if (IS_ERR(attr->uobject))
		return PTR_ERR(attr->uobject);
	/* Report the new handle now, so that nothing can fail once the object is committed. */
	if (spec->u.obj.access == UVERBS_ACCESS_NEW)
		return put_user((s64)attr->uobject->id, &user_ptr->data_s64);
	return 0;
}

static int decode_array(struct uverbs_attr_bundle *attrs, const struct uverbs_attr_spec *spec,
			const struct ib_uverbs_attr *user, struct uverbs_objs_arr_attr *attr)
{
	u32 *handles;
	int err;

	attr->len = user->len / sizeof(*handles);
	if (user->len % sizeof(*handles) || attr->len < spec->u2.objs_arr.min_len ||
	    attr->len > spec->u2.objs_arr.max_len)
		return -EINVAL;

	handles = uverbs_alloc(attrs, user->len);
	if (IS_ERR(handles))
		return PTR_ERR(handles);
	attr->uobjects = uverbs_kcalloc(attrs, attr->len, sizeof(*attr->uobjects));
	if (IS_ERR(attr->uobjects))
		return PTR_ERR(attr->uobjects);
	err = copy_input(handles, user);
	if (err)
		return err;

	for (unsigned int i = 0; i < attr->len; i++) {
		attr->uobjects[i] = uverbs_acquire_uobj(attrs, spec->u2.objs_arr.obj_type,
							handles[i], spec->u2.objs_arr.access);
		if (IS_ERR(attr->uobjects[i]))
			return PTR_ERR(attr->uobjects[i]);
	}
	return 0;
}

static int decode_attr(struct uverbs_call *call, const struct uverbs_method *method, u16 position)
{
	struct ib_uverbs_attr __user *user_ptr = &call->user_attrs[position];
	struct uverbs_attr_bundle *attrs = &call->bundle;
	const struct uverbs_attr_spec *spec = NULL;
	struct ib_uverbs_attr user;
	struct uverbs_attr *attr;
	u32 index;

	if (copy_from_user(&user, user_ptr, sizeof(user)))
		return -EFAULT;

	index = uverbs_attr_index(user.attr_id);
	if (index < UVERBS_API_ATTR_BKEY_LEN) {
		index = array_index_nospec(index, UVERBS_API_ATTR_BKEY_LEN);
		spec = method->specs[index];
	}
	/* Ignore an attribute that we don't know, unless the program says that it needs it. */
	if (!spec)
		return user.flags & UVERBS_ATTR_F_MANDATORY ? -EPROTONOSUPPORT : 0;
	if (__test_and_set_bit(index, attrs->attr_present))
		return -EINVAL;
	if (user.attr_data.reserved && spec->type != UVERBS_ATTR_TYPE_ENUM_IN)
		return -EINVAL;

	attr = &attrs->attrs[index];
	attr->ptr_attr = (struct uverbs_ptr_attr){ .uattr_idx = position };
	switch (spec->type) {
	case UVERBS_ATTR_TYPE_PTR_OUT:
		/* Filling the output will set a flag here, so check that this is writable. */
		if (put_user(user.flags, &user_ptr->flags))
			return -EFAULT;
		fallthrough;
	case UVERBS_ATTR_TYPE_PTR_IN:
		return decode_buffer(attrs, spec, &user, &attr->ptr_attr);
	case UVERBS_ATTR_TYPE_ENUM_IN:
		return decode_enum(attrs, spec, &user, &attr->ptr_attr);
	case UVERBS_ATTR_TYPE_IDR:
	case UVERBS_ATTR_TYPE_FD:
		return decode_object(attrs, spec, &user, &attr->obj_attr, user_ptr);
	case UVERBS_ATTR_TYPE_IDRS_ARRAY:
		return decode_array(attrs, spec, &user, &attr->objs_arr_attr);
	case UVERBS_ATTR_TYPE_RAW_FD:
		attr->ptr_attr.data = user.data;
		return user.len || user.data_s64 != (int)user.data_s64 ? -EINVAL : 0;
	default:
		return -EOPNOTSUPP;
	}
}

/* Destruction cannot be undone, so check first that the output buffers are writable. */
static int check_outputs_writable(struct uverbs_attr_bundle *attrs,
				  const struct uverbs_method *method)
{
	unsigned int i;

	for_each_set_bit(i, attrs->attr_present, UVERBS_API_ATTR_BKEY_LEN) {
		const struct uverbs_ptr_attr *attr = &attrs->attrs[i].ptr_attr;

		if (method->specs[i]->type == UVERBS_ATTR_TYPE_PTR_OUT &&
		    clear_user(u64_to_user_ptr(attr->data), attr->len))
			return -EFAULT;
	}
	return 0;
}

static bool call_destroys_object(const struct uverbs_call *call)
{
	for (unsigned int i = 0; i < call->nr_refs; i++)
		if (call->refs[i].access == UVERBS_ACCESS_DESTROY)
			return true;
	return false;
}

/*
 * Whether attribute @id is the driver's private buffer (udata). A method may use the
 * same ID for an ordinary attribute.
 */
static bool has_udata(const struct uverbs_method *method, u16 id)
{
	const struct uverbs_attr_spec *spec = method->specs[uverbs_attr_index(id)];

	return spec && spec->is_udata;
}

static int run_method(struct uverbs_call *call, const struct uverbs_method *method, u16 num_attrs)
{
	struct uverbs_attr_bundle *attrs = &call->bundle;
	bool driver_output;
	int err;

	for (u16 i = 0; i < num_attrs; i++) {
		err = decode_attr(call, method, i);
		if (err)
			return err;
	}
	if (!bitmap_subset(method->mandatory, attrs->attr_present, UVERBS_API_ATTR_BKEY_LEN))
		return -EINVAL;

	if (has_udata(method, UVERBS_ATTR_UHW_IN))
		uverbs_udata_set_input(attrs, UVERBS_ATTR_UHW_IN, &attrs->driver_udata);
	driver_output = has_udata(method, UVERBS_ATTR_UHW_OUT);
	if (driver_output)
		uverbs_udata_set_output(attrs, UVERBS_ATTR_UHW_OUT, &attrs->driver_udata);

	if (call_destroys_object(call)) {
		err = check_outputs_writable(attrs, method);
		if (err)
			return err;
		err = uverbs_call_destroy_objects(call);
		if (err)
			return err;
	}
	err = method->handler(attrs);
	if (!err && driver_output)
		err = uverbs_attr_mark_written(attrs, UVERBS_ATTR_UHW_OUT);

	/*
	 * libibverbs takes -EPROTONOSUPPORT to mean that the method is missing, and
	 * stops using it.
	 */
	return err == -EPROTONOSUPPORT ? -EOPNOTSUPP : err;
}

long uverbs_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct ib_uverbs_ioctl_hdr __user *user_hdr = (void __user *)arg;
	struct uverbs_file *ufile = file->private_data;
	union uverbs_ioctl_call space __uninitialized;
	struct uverbs_call *call = &space.call;
	const struct uverbs_method *method;
	struct ib_uverbs_ioctl_hdr hdr;
	int err;

	if (cmd != RDMA_VERBS_IOCTL)
		return -ENOTTY;
	if (copy_from_user(&hdr, user_hdr, sizeof(hdr)))
		return -EFAULT;
	if (hdr.length > UVERBS_IOCTL_MAX_LENGTH ||
	    hdr.length != struct_size(&hdr, attrs, hdr.num_attrs))
		return -EINVAL;
	if (hdr.reserved1 || hdr.reserved2)
		return -EPROTONOSUPPORT;
	/*
	 * Drivers share one range of IDs, each with its own meanings, so the program must
	 * say which driver it is written for.
	 */
	if (hdr.driver_id != ufile->udev->driver_id)
		return -EINVAL;

	method = uverbs_api_method(ufile->udev->api, hdr.object_id, hdr.method_id);
	if (!method)
		return -EPROTONOSUPPORT;

	uverbs_call_init(call, ufile);
	call->user_attrs = user_hdr->attrs;
	err = uverbs_call_begin(call, method->flags);
	if (!err)
		err = run_method(call, method, hdr.num_attrs);
	return uverbs_call_finish(call, err);
}
