// SPDX-License-Identifier: GPL-2.0-only
/* Objects, methods and attributes of the driver's own, declared as mlx5_ib declares its. */

#include <linux/module.h>
#include <rdma/ib_marshall.h>

#define UVERBS_MODULE_NAME uvt
#include <rdma/uverbs_named_ioctl.h>
#include <rdma/uverbs_std_types.h>

#include "../../../../compat/testing.h"
#include "driver.h"

struct uvt_holder {
	struct ib_uobject uobj;
	u64 value;
};

static struct uvt_holder *to_holder(struct ib_uobject *uobj)
{
	return container_of(uobj, struct uvt_holder, uobj);
}

static int create_holder(struct uverbs_attr_bundle *attrs)
{
	struct uvt_holder *holder = to_holder(uverbs_attr_get_uobject(attrs, UVT_ATTR_HANDLE));
	int err;

	err = uverbs_copy_from(&holder->value, attrs, UVT_ATTR_VALUE);
	if (err)
		return err;
	uvt_count(1);
	uverbs_finalize_uobj_create(attrs, UVT_ATTR_HANDLE);
	return holder->value ? 0 : -EDOM;
}

static int UVERBS_HANDLER(UVT_METHOD_CELL_CREATE)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobj = uverbs_attr_get_uobject(attrs, UVT_ATTR_HANDLE);

	/* A handle must point at something. A descriptor's pointer is the core's. */
	uobj->object = to_holder(uobj);
	return create_holder(attrs);
}

static int UVERBS_HANDLER(UVT_METHOD_CELL_SUM)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject **cells;
	int count = uverbs_attr_get_uobjs_arr(attrs, UVT_ATTR_CELLS, &cells);
	u64 sum = 0;

	while (count--)
		sum += to_holder(cells[count])->value;
	return uverbs_copy_to(attrs, UVT_ATTR_RESULT, &sum, sizeof(sum));
}

static int destroy_cell(struct ib_uobject *uobj, enum rdma_remove_reason why,
			struct uverbs_attr_bundle *attrs)
{
	uvt_count(-1);
	return 0;
}

static int UVERBS_HANDLER(UVT_METHOD_MAILBOX_CREATE)(struct uverbs_attr_bundle *attrs)
{
	return create_holder(attrs);
}

static ssize_t mailbox_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	u64 value = READ_ONCE(to_holder(file->private_data)->value);

	if (!value)
		return -EIO;
	return simple_read_from_buffer(buf, count, pos, &value, sizeof(value));
}

static const struct file_operations mailbox_fops = {
	.owner = THIS_MODULE,
	.read = mailbox_read,
	.release = uverbs_uobject_fd_release,
};

static void destroy_mailbox(struct ib_uobject *uobj, enum rdma_remove_reason why)
{
	WRITE_ONCE(to_holder(uobj)->value, 0);
	uvt_count(-1);
}

static int read_choice(struct uverbs_attr_bundle *attrs, u64 *sum)
{
	struct uvt_pair pair;
	u32 word;
	int err;

	switch (uverbs_attr_get_enum_id(attrs, UVT_ATTR_CHOICE)) {
	case 0:
		err = uverbs_copy_from(&word, attrs, UVT_ATTR_CHOICE);
		*sum += err ? 0 : word;
		return err;
	case 1:
		err = uverbs_copy_from_or_zero(&pair, attrs, UVT_ATTR_CHOICE);
		*sum += err ? 0 : pair.first * 2 + pair.second;
		return err;
	default:
		return 0;
	}
}

/* Answers with the sum of all that it is given; of a handle, its type. */
static int UVERBS_HANDLER(UVT_METHOD_ECHO)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *any = uverbs_attr_get_uobject(attrs, UVT_ATTR_HANDLE);
	const u8 *bytes = uverbs_attr_get_alloced_ptr(attrs, UVT_ATTR_BYTES);
	u64 flags, sum = IS_ERR(any) ? 0 : uobj_get_object_id(any);
	int err, fd;
	s8 small;

	err = uverbs_get_const_default_signed(&small, attrs, UVT_ATTR_SIGNED, -1);
	if (err)
		return err;
	err = uverbs_get_flags64(&flags, attrs, UVT_ATTR_FLAGS, 0x5);
	if (err)
		return err;
	err = read_choice(attrs, &sum);
	if (err)
		return err;
	sum += small + flags;
	if (!uverbs_get_raw_fd(&fd, attrs, UVT_ATTR_RAW_FD))
		sum += fd;
	for (int i = 0; i < uverbs_attr_get_len(attrs, UVT_ATTR_BYTES); i++)
		sum += bytes[i];
	return uverbs_copy_to_struct_or_zero(attrs, UVT_ATTR_RESULT, &sum, sizeof(sum));
}

/* Raises an event as often as the value says: of the CQ if one is given, or else of port 1. */
static int UVERBS_HANDLER(UVT_METHOD_RAISE)(struct uverbs_attr_bundle *attrs)
{
	struct ib_cq *cq = uverbs_attr_get_obj(attrs, UVT_ATTR_HANDLE);
	struct ib_event event = { .device = attrs->context->device, .element.port_num = 1 };
	u16 count;
	u8 type;
	int err;

	err = uverbs_get_const_unsigned(&type, attrs, UVT_ATTR_EVENT);
	if (err)
		return err;
	err = uverbs_get_const_unsigned(&count, attrs, UVT_ATTR_VALUE);
	if (err)
		return err;

	event.event = type;
	if (!IS_ERR(cq))
		event.element.cq = cq;
	while (count--) {
		if (IS_ERR(cq))
			ib_dispatch_event(&event);
		else if (type == UVT_COMPLETION)
			cq->comp_handler(cq, cq->cq_context);
		else
			cq->event_handler(&event, cq->cq_context);
	}
	return 0;
}

static int UVERBS_HANDLER(UVT_METHOD_RESET)(struct uverbs_attr_bundle *attrs)
{
	u8 stay;
	int err;

	err = uverbs_get_const_default_unsigned(&stay, attrs, UVT_ATTR_VALUE, 0);
	if (err)
		return err;
	WRITE_ONCE(uvt_resetting, true);
	rdma_user_mmap_disassociate(attrs->context->device);
	WRITE_ONCE(uvt_resetting, stay);
	return 0;
}

static int UVERBS_HANDLER(UVT_METHOD_MARSHAL)(struct uverbs_attr_bundle *attrs)
{
	struct uvt_marshalled *out = uverbs_zalloc(attrs, sizeof(*out));
	struct ib_qp_attr qp = { .ah_attr.type = RDMA_AH_ATTR_TYPE_IB };
	struct ib_device *ibdev = ib_uverbs_get_ucontext(attrs)->device;
	struct sa_path_rec path;
	int err;

	if (IS_ERR(out))
		return PTR_ERR(out);
	err = uverbs_get_flags32(&qp.qkey, attrs, UVT_ATTR_FLAGS, 0xff);
	if (err)
		return err;
	ib_copy_path_rec_from_user(&path, uverbs_attr_get_alloced_ptr(attrs, UVT_ATTR_BYTES));
	ib_copy_path_rec_to_user(&out->path, &path);

	qp.path_mtu = path.mtu;
	rdma_ah_set_dlid(&qp.ah_attr, be32_to_cpu(sa_path_get_dlid(&path)));
	rdma_ah_set_grh(&qp.ah_attr, &path.dgid, 0, 0, path.hop_limit, path.traffic_class);
	ib_copy_ah_attr_to_user(ibdev, &out->ah, &qp.ah_attr);
	ib_copy_qp_attr_to_user(ibdev, &out->qp, &qp);
	return uverbs_copy_to(attrs, UVT_ATTR_RESULT, out, sizeof(*out));
}

static int UVERBS_HANDLER(UVT_METHOD_NEEDS_ABSENT)(struct uverbs_attr_bundle *attrs)
{
	return 0;
}

#define UVT_VALUE(...) UVERBS_ATTR_PTR_IN(UVT_ATTR_VALUE, UVERBS_ATTR_TYPE(u64), __VA_ARGS__)
#define UVT_RESULT UVERBS_ATTR_PTR_OUT(UVT_ATTR_RESULT, UVERBS_ATTR_MIN_SIZE(8), UA_MANDATORY)
#define UVT_HANDLE(type, access, ...) UVERBS_ATTR_IDR(UVT_ATTR_HANDLE, type, access, __VA_ARGS__)

DECLARE_UVERBS_NAMED_METHOD(UVT_METHOD_CELL_CREATE, UVT_VALUE(UA_MANDATORY),
			    UVT_HANDLE(UVT_OBJECT_CELL, UVERBS_ACCESS_NEW, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD_DESTROY(UVT_METHOD_CELL_DESTROY,
				    UVT_HANDLE(UVT_OBJECT_CELL, UVERBS_ACCESS_DESTROY,
					       UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(UVT_METHOD_CELL_SUM, UVT_RESULT,
			    UVERBS_ATTR_IDRS_ARR(UVT_ATTR_CELLS, UVT_OBJECT_CELL,
						 UVERBS_ACCESS_READ, 1, 20, UA_MANDATORY));

DECLARE_UVERBS_NAMED_OBJECT(UVT_OBJECT_CELL,
			    UVERBS_TYPE_ALLOC_IDR_SZ(sizeof(struct uvt_holder), destroy_cell),
			    &UVERBS_METHOD(UVT_METHOD_CELL_CREATE),
			    &UVERBS_METHOD(UVT_METHOD_CELL_DESTROY),
			    &UVERBS_METHOD(UVT_METHOD_CELL_SUM));

DECLARE_UVERBS_NAMED_METHOD(UVT_METHOD_MAILBOX_CREATE, UVT_VALUE(UA_MANDATORY),
			    UVERBS_ATTR_FD(UVT_ATTR_HANDLE, UVT_OBJECT_MAILBOX, UVERBS_ACCESS_NEW,
					   UA_MANDATORY));

DECLARE_UVERBS_NAMED_OBJECT(UVT_OBJECT_MAILBOX,
			    UVERBS_TYPE_ALLOC_FD(sizeof(struct uvt_holder), destroy_mailbox,
						 &mailbox_fops, "[uvt_mailbox]", O_RDONLY),
			    &UVERBS_METHOD(UVT_METHOD_MAILBOX_CREATE));

static const struct uverbs_attr_spec choices[] = {
	{ UVERBS_ATTR_TYPE(u32), .type = UVERBS_ATTR_TYPE_PTR_IN },
	{ UVERBS_ATTR_STRUCT(struct uvt_pair, first), .type = UVERBS_ATTR_TYPE_PTR_IN },
};

DECLARE_UVERBS_NAMED_METHOD(UVT_METHOD_ECHO, UVT_RESULT,
			    UVT_HANDLE(UVERBS_IDR_ANY_OBJECT, UVERBS_ACCESS_READ),
			    UVERBS_ATTR_CONST_IN(UVT_ATTR_SIGNED, s8),
			    UVERBS_ATTR_FLAGS_IN(UVT_ATTR_FLAGS, u64),
			    UVERBS_ATTR_ENUM_IN(UVT_ATTR_CHOICE, choices),
			    UVERBS_ATTR_PTR_IN(UVT_ATTR_BYTES, UVERBS_ATTR_MIN_SIZE(1),
					       UA_ALLOC_AND_COPY),
			    UVERBS_ATTR_RAW_FD(UVT_ATTR_RAW_FD));

DECLARE_UVERBS_NAMED_METHOD(UVT_METHOD_RAISE, UVT_VALUE(UA_MANDATORY),
			    UVT_HANDLE(UVERBS_OBJECT_CQ, UVERBS_ACCESS_READ),
			    UVERBS_ATTR_CONST_IN(UVT_ATTR_EVENT, u8, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(UVT_METHOD_RESET, UVT_VALUE());

DECLARE_UVERBS_NAMED_METHOD(UVT_METHOD_MARSHAL, UVT_RESULT,
			    UVERBS_ATTR_FLAGS_IN(UVT_ATTR_FLAGS, u32),
			    UVERBS_ATTR_PTR_IN(UVT_ATTR_BYTES,
					       UVERBS_ATTR_TYPE(struct ib_user_path_rec),
					       UA_MANDATORY, UA_ALLOC_AND_COPY));

DECLARE_UVERBS_NAMED_METHOD(UVT_METHOD_NEEDS_ABSENT,
			    UVT_HANDLE(UVT_OBJECT_ABSENT, UVERBS_ACCESS_NEW, UA_MANDATORY));

DECLARE_UVERBS_GLOBAL_METHODS(UVT_OBJECT_TOOLS, &UVERBS_METHOD(UVT_METHOD_ECHO),
			      &UVERBS_METHOD(UVT_METHOD_RAISE), &UVERBS_METHOD(UVT_METHOD_RESET),
			      &UVERBS_METHOD(UVT_METHOD_NEEDS_ABSENT),
			      &UVERBS_METHOD(UVT_METHOD_MARSHAL));

DECLARE_UVERBS_NAMED_OBJECT(UVT_OBJECT_ABSENT, UVERBS_TYPE_ALLOC_IDR(destroy_cell),
			    &UVERBS_METHOD(UVT_METHOD_RESET));

ADD_UVERBS_ATTRIBUTES_SIMPLE(uvt_cq_create, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, UVT_VALUE());

static const struct uapi_definition own_objects[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(UVT_OBJECT_CELL, UAPI_DEF_OBJ_NEEDS_FN(alloc_pd)),
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(UVT_OBJECT_MAILBOX),
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(UVT_OBJECT_TOOLS),
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(UVT_OBJECT_ABSENT, UAPI_DEF_OBJ_NEEDS_FN(alloc_dm)),
	{}
};

const struct uapi_definition uvt_definitions[] = {
	UAPI_DEF_CHAIN(own_objects),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_CQ, &uvt_cq_create),
	{}
};
