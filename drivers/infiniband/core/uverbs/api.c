// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of what one device offers to programs, which the decoders look commands up
 * in. It is built when the device is added. The core's types of object, ioctl methods
 * and write commands go in first. The objects, methods and attributes of the driver's
 * driver_def are merged into them.
 */

#include <linux/nospec.h>

#include "uverbs/internal.h"

#define UVERBS_NR_OBJECTS	BIT(UVERBS_API_OBJ_KEY_BITS)
#define UVERBS_NR_METHODS	BIT(UVERBS_API_METHOD_KEY_BITS)

/* One type of object, and its methods by method_index(). */
struct uverbs_api_entry {
	struct uverbs_api_object object;
	struct uverbs_method *methods[UVERBS_NR_METHODS];
};

struct uverbs_api {
	struct uverbs_api_entry *entries[UVERBS_NR_OBJECTS];
	/* The write commands by number: [0] has the plain ones, and [1] the extended. */
	const struct uverbs_command *commands[2][UVERBS_API_WRITE_KEY_NUM];
};

/* Every file that defines commands or methods is listed here. */
static const struct uverbs_definitions *const uverbs_core_defs[] = {
	&uverbs_write_defs,
	&uverbs_context_defs,
	&uverbs_query_defs,
	&uverbs_async_defs,
	&uverbs_channel_defs,
	&uverbs_pd_defs,
	&uverbs_mr_defs,
	&uverbs_mw_defs,
	&uverbs_ah_defs,
	&uverbs_cq_defs,
	&uverbs_qp_defs,
	&uverbs_qp_attr_defs,
	&uverbs_mcast_defs,
	&uverbs_srq_defs,
	&uverbs_xrcd_defs,
	&uverbs_post_defs,
	&uverbs_poll_defs,
	&uverbs_dm_defs,
	&uverbs_wq_defs,
	&uverbs_rss_defs,
	&uverbs_flow_defs,
	&uverbs_flow_action_defs,
	&uverbs_counters_defs,
	&uverbs_ucaps_defs,
	&uverbs_port_speed_defs,
	&uverbs_dmah_defs,
	&uverbs_reg_mr_defs,
	&uverbs_dmabuf_defs,
	&uverbs_cq_buffer_defs,
	&uverbs_qp_buffer_defs,
	&uverbs_srq_buffer_defs,
	&uverbs_comp_cntr_defs,
	&uverbs_comp_cntr_caps_defs,
	&uverbs_comp_cntr_attach_defs,
};

/* An invalid ID gives an index of UVERBS_NR_OBJECTS or more. */
static u32 object_index(u16 id)
{
	return uapi_key_obj(id) >> UVERBS_API_OBJ_KEY_SHIFT;
}

static u32 method_index(u16 id)
{
	return uapi_key_ioctl_method(id) >> UVERBS_API_METHOD_KEY_SHIFT;
}

static struct uverbs_api_entry *find_entry(const struct uverbs_api *api, u16 id)
{
	u32 i = object_index(id);

	if (i >= UVERBS_NR_OBJECTS)
		return NULL;
	return api->entries[array_index_nospec(i, UVERBS_NR_OBJECTS)];
}

/* The type of object with this ID, or NULL if the device does not support it. */
const struct uverbs_api_object *uverbs_api_type(const struct uverbs_api *api, u16 id)
{
	const struct uverbs_api_entry *entry = find_entry(api, id);

	if (!entry || entry->object.disabled || !entry->object.type_attrs)
		return NULL;
	return &entry->object;
}

const struct uverbs_method *uverbs_api_method(const struct uverbs_api *api, u16 object, u16 id)
{
	const struct uverbs_api_entry *entry = find_entry(api, object);
	u32 i = method_index(id);

	if (!entry || i >= UVERBS_NR_METHODS)
		return NULL;
	return entry->methods[array_index_nospec(i, UVERBS_NR_METHODS)];
}

const struct uverbs_command *uverbs_api_command(const struct uverbs_api *api, u32 number)
{
	bool extended = number & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	u32 i = number & ~IB_USER_VERBS_CMD_FLAG_EXTENDED;

	if (i >= UVERBS_API_WRITE_KEY_NUM)
		return NULL;
	return api->commands[extended][array_index_nospec(i, UVERBS_API_WRITE_KEY_NUM)];
}

static struct uverbs_api_entry *find_or_alloc_entry(struct uverbs_api *api, u16 id)
{
	u32 i = object_index(id);

	if (i >= UVERBS_NR_OBJECTS)
		return ERR_PTR(-EINVAL);
	if (!api->entries[i])
		api->entries[i] = kzalloc(sizeof(*api->entries[i]), GFP_KERNEL);
	if (!api->entries[i])
		return ERR_PTR(-ENOMEM);
	api->entries[i]->object.id = id;
	return api->entries[i];
}

/* Adds @def's handler and attributes to a method. A driver may extend a method of the core. */
static int merge_method(struct uverbs_api_entry *entry, const struct uverbs_method_def *def,
			bool from_driver)
{
	u32 i = method_index(def->id);
	struct uverbs_method *method;

	if (i >= UVERBS_NR_METHODS)
		return -EINVAL;
	if (!entry->methods[i])
		entry->methods[i] = kzalloc(sizeof(*method), GFP_KERNEL);
	method = entry->methods[i];
	if (!method)
		return -ENOMEM;

	if (def->handler) {
		if (method->handler)
			return -EEXIST;
		method->handler = def->handler;
	}
	method->has_driver_defs |= from_driver;
	/*
	 * INVOKE_WRITE may run in any state, because the flags of the command that it
	 * wraps are checked later. The exception is after removal, if the driver has
	 * extended it.
	 */
	if (entry->object.id == UVERBS_OBJECT_DEVICE && def->id == UVERBS_METHOD_INVOKE_WRITE)
		method->flags = UVERBS_CMD_NO_CONTEXT | (from_driver ? 0 : UVERBS_CMD_CLEANUP);
	if (entry->object.id == UVERBS_OBJECT_DEVICE && def->id == UVERBS_METHOD_GET_CONTEXT)
		method->flags = UVERBS_CMD_NO_CONTEXT;

	for (size_t n = 0; n < def->num_attrs; n++) {
		const struct uverbs_attr_def *attr = (*def->attrs)[n];

		if (!attr)
			continue;
		i = uverbs_attr_index(attr->id);
		if (i >= UVERBS_API_ATTR_BKEY_LEN)
			return -EINVAL;
		if (method->specs[i])
			return -EEXIST;
		method->specs[i] = &attr->attr;
	}
	return 0;
}

static int merge_object(struct uverbs_api *api, const struct uverbs_object_def *def,
			bool from_driver)
{
	struct uverbs_api_entry *entry = find_or_alloc_entry(api, def->id);
	const struct uverbs_obj_type *type = def->type_attrs;
	int err;

	if (IS_ERR(entry))
		return PTR_ERR(entry);

	if (type) {
		if (entry->object.type_attrs)
			return -EEXIST;
		if (type->type_class != &uverbs_idr_class && type->type_class != &uverbs_fd_class)
			return -EINVAL;
		entry->object.type_attrs = type;
		entry->object.type_class = type->type_class;
	}
	for (size_t n = 0; n < def->num_methods; n++) {
		if (!(*def->methods)[n])
			continue;
		err = merge_method(entry, (*def->methods)[n], from_driver);
		if (err)
			return err;
	}
	return 0;
}

/* Evaluates a driver's condition on a type of object: a callback, or an op that must be set. */
static bool is_supported(struct ib_device *ibdev, const struct uapi_definition *def)
{
	if (def->kind == UAPI_DEF_IS_SUPPORTED_FUNC)
		return def->func_is_supported(ibdev);
	return *(void **)((void *)&ibdev->ops + def->needs_fn_offset);
}

/* Drivers add ioctl methods only: the numbers of write commands are the core's. */
static int merge_driver(struct uverbs_api *api, struct ib_device *ibdev,
			const struct uapi_definition *def)
{
	struct uverbs_api_entry *entry = NULL;
	int err;

	for (; def && def->kind != UAPI_DEF_END; def++) {
		switch (def->kind) {
		case UAPI_DEF_CHAIN:
			err = merge_driver(api, ibdev, def->chain);
			if (err)
				return err;
			break;
		case UAPI_DEF_OBJECT_START:
		case UAPI_DEF_CHAIN_OBJ_TREE:
			entry = find_or_alloc_entry(api, def->object_start.object_id);
			if (IS_ERR(entry))
				return PTR_ERR(entry);
			if (def->kind == UAPI_DEF_CHAIN_OBJ_TREE && def->chain_obj_tree) {
				err = merge_object(api, def->chain_obj_tree, true);
				if (err)
					return err;
			}
			break;
		case UAPI_DEF_IS_SUPPORTED_FUNC:
		case UAPI_DEF_IS_SUPPORTED_DEV_FN:
			if (!entry || def->scope != UAPI_SCOPE_OBJECT)
				return -EINVAL;
			if (!is_supported(ibdev, def))
				entry->object.disabled = 1;
			break;
		default:
			return -EINVAL;
		}
	}
	return 0;
}

/* An attribute that names an object is usable only if the device has that type of object. */
static bool spec_is_usable(const struct uverbs_api *api, const struct uverbs_attr_spec *spec)
{
	switch (spec->type) {
	case UVERBS_ATTR_TYPE_IDR:
	case UVERBS_ATTR_TYPE_FD:
		return spec->u.obj.obj_type == UVERBS_IDR_ANY_OBJECT ||
		       uverbs_api_type(api, spec->u.obj.obj_type);
	case UVERBS_ATTR_TYPE_IDRS_ARRAY:
		return spec->u2.objs_arr.obj_type == UVERBS_IDR_ANY_OBJECT ||
		       uverbs_api_type(api, spec->u2.objs_arr.obj_type);
	default:
		return true;
	}
}

/*
 * Notes the mandatory attributes, and returns whether the method is usable. An optional attribute
 * that names a type of object which the device lacks stays, so that it is refused and not ignored.
 */
static bool finalize_method(const struct uverbs_api *api, struct uverbs_method *method)
{
	for (unsigned int i = 0; i < UVERBS_API_ATTR_BKEY_LEN; i++) {
		const struct uverbs_attr_spec *spec = method->specs[i];

		if (!spec)
			continue;
		if (spec->mandatory && !spec_is_usable(api, spec))
			return false;
		if (spec->mandatory)
			__set_bit(i, method->mandatory);
		/*
		 * A method that destroys an object may run after removal, unless the
		 * driver has added to it: the driver's module may be gone by then.
		 */
		if (spec->type == UVERBS_ATTR_TYPE_IDR &&
		    spec->u.obj.access == UVERBS_ACCESS_DESTROY && !method->has_driver_defs)
			method->flags |= UVERBS_CMD_CLEANUP;
	}
	return method->handler;
}

static void finalize_entry(const struct uverbs_api *api, struct uverbs_api_entry *entry)
{
	for (unsigned int i = 0; i < UVERBS_NR_METHODS; i++) {
		struct uverbs_method *method = entry->methods[i];

		if (!method)
			continue;
		if (entry->object.disabled || !finalize_method(api, method)) {
			entry->methods[i] = NULL;
			kfree(method);
		}
	}
}

static void add_commands(struct uverbs_api *api, struct ib_device *ibdev,
			 const struct uverbs_command *cmd)
{
	for (; cmd && cmd->handler; cmd++) {
		bool extended = cmd->number & IB_USER_VERBS_CMD_FLAG_EXTENDED;
		u32 i = cmd->number & IB_USER_VERBS_CMD_COMMAND_MASK;

		if (!(cmd->flags & UVERBS_CMD_DATA_PATH) || (ibdev->uverbs_cmd_mask & BIT_ULL(i)))
			api->commands[extended][i] = cmd;
	}
}

static int merge_core(struct uverbs_api *api, struct ib_device *ibdev,
		      const struct uverbs_definitions *defs)
{
	int err;

	add_commands(api, ibdev, defs->commands);
	if (!defs->object)
		return 0;
	err = merge_object(api, defs->object, false);
	if (!err && defs->is_supported && !defs->is_supported(ibdev))
		find_entry(api, defs->object->id)->object.disabled = 1;
	return err;
}

struct uverbs_api *uverbs_api_build(struct ib_device *ibdev)
{
	struct uverbs_api *api = kzalloc(sizeof(*api), GFP_KERNEL);
	int err;

	if (!api)
		return ERR_PTR(-ENOMEM);

	for (unsigned int i = 0; i < ARRAY_SIZE(uverbs_core_defs); i++) {
		err = merge_core(api, ibdev, uverbs_core_defs[i]);
		if (err)
			goto err_free_api;
	}
	err = merge_driver(api, ibdev, ibdev->driver_def);
	if (err)
		goto err_free_api;

	for (unsigned int i = 0; i < UVERBS_NR_OBJECTS; i++)
		if (api->entries[i])
			finalize_entry(api, api->entries[i]);
	return api;

err_free_api:
	if (err != -ENOMEM)
		ibdev_err(ibdev, "the driver's uverbs definitions are invalid: %d\n", err);
	uverbs_api_free(api);
	return ERR_PTR(err);
}

void uverbs_api_free(struct uverbs_api *api)
{
	if (!api)
		return;
	for (unsigned int i = 0; i < UVERBS_NR_OBJECTS; i++) {
		for (unsigned int m = 0; api->entries[i] && m < UVERBS_NR_METHODS; m++)
			kfree(api->entries[i]->methods[m]);
		kfree(api->entries[i]);
	}
	kfree(api);
}
