/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of the uverbs layer share.
 *
 * A program sends a command in one of two encodings. A "write command" is a fixed
 * request struct with a number. A "method" is an ioctl with a list of attributes.
 * write.c or ioctl.c decodes the command into a struct uverbs_call, and runs its
 * handler. Handlers and drivers see the call as its attribute bundle, "attrs". The
 * handler of a write command is named write_*(), even if it only queries.
 *
 * A "uobject" (struct ib_uobject, uobj) is the handle or file descriptor by which a
 * program names an object. uobj->object is the verbs object, such as a struct ib_qp.
 *
 * The call keeps a reference to each uobject that the command names or creates, and
 * releases them all when the handler returns. So a handler has nothing to unlock,
 * and need not destroy a new object if a later step fails.
 */
#ifndef IBCORE_UVERBS_INTERNAL_H
#define IBCORE_UVERBS_INTERNAL_H

#include <linux/cdev.h>
#include <linux/cleanup.h>
#include <linux/percpu-refcount.h>

#define UVERBS_MODULE_NAME ib_uverbs
#include <rdma/uverbs_named_ioctl.h>
#include <rdma/uverbs_std_types.h>

#include "device/device.h"
#include "verbs/verbs.h"

/**
 * struct uverbs_device - the char device of one RDMA device
 * @dev: its entry in /sys/class/infiniband_verbs; each open file has a reference
 * @cdev: the char device itself
 * @ibdev: the RDMA device; valid while @active is held or a file has yet to be shut down
 * @api: the objects and commands that it offers
 * @driver_id: the driver that the header of an ioctl must name
 * @active: held by each command that may call the driver; killed by removal
 * @commands_done: completed when the last such command has returned
 * @removal_done: completed when removal has shut every file down
 * @lock: covers @removed and @files
 * @removed: removal has begun, so open() fails
 * @files: the open files that have not been shut down
 * @xrcd_lock: covers @xrcds
 * @xrcds: the XRC domains that are shared through an inode
 * @index: the N of uverbsN
 */
struct uverbs_device {
	struct device dev;
	struct cdev cdev;
	struct ib_device *ibdev;
	struct uverbs_api *api;
	u32 driver_id;
	struct percpu_ref active;
	struct completion commands_done;
	struct completion removal_done;
	struct mutex lock; /* see above */
	bool removed;
	struct list_head files;
	struct mutex xrcd_lock; /* see above */
	struct list_head xrcds;
	u32 index;
};

/**
 * struct uverbs_file - an open char device
 * @pub: the part that drivers see, of which we use two fields. ucontext is the driver's state;
 *	it is set once, and freed when the file is released. uobjects has the live uobjects,
 *	handles and descriptors alike, newest first.
 * @udev: the device; valid until the file is released
 * @handles: the uobjects by handle, including those whose object removal has destroyed
 * @ref: keeps this struct allocated; the open file has one, and so has each uobject
 * @node: in the device's list of files
 * @pinned_device: the RDMA device, if this file holds a reference to it and to its
 *	driver's module: see uverbs_file_pin_driver()
 * @lock: covers @shut_down, and the setting of the context
 * @shut_down: the context and all its objects have been destroyed
 * @list_lock: covers the list of uobjects, and @default_async_file
 * @default_async_file: gets the asynchronous events of objects that name no event file
 * @revoke_lock: serialises revocations of the file's mappings (mmap.c)
 * @map_lock: covers @mms, @revoking_mms, @mappings and @scratch_page
 * @mms: the address spaces that may map device memory through this file
 * @revoking_mms: those that a revocation has taken from @mms and not yet finished with
 * @mappings: the mappings from rdma_user_mmap_io() that have not been shut down
 * @scratch_page: replaces device memory in a mapping that has been revoked
 * @offset_lock: covers @free_pgoff, and additions to the context's mmap table
 * @free_pgoff: no entry of that table has this offset or a later one
 */
struct uverbs_file {
	struct ib_uverbs_file pub;
	struct uverbs_device *udev;
	struct xarray handles;
	struct kref ref;
	struct list_head node;
	struct ib_device *pinned_device;
	struct mutex lock; /* see above */
	bool shut_down;
	spinlock_t list_lock; /* see above */
	struct uverbs_event_file *default_async_file;
	struct mutex revoke_lock; /* see above */
	struct mutex map_lock; /* see above */
	struct list_head mms;
	struct list_head revoking_mms;
	struct list_head mappings;
	struct page *scratch_page;
	struct mutex offset_lock; /* see above */
	u64 free_pgoff;
};

static inline struct uverbs_file *to_ufile(struct ib_uverbs_file *pub)
{
	return container_of(pub, struct uverbs_file, pub);
}

/* file.c */

extern const struct file_operations uverbs_fops;

void uverbs_file_put(struct uverbs_file *ufile);
void uverbs_disassociate_files(struct uverbs_device *udev);

static inline struct ib_ucontext *uverbs_file_context(struct uverbs_file *ufile)
{
	/* Pairs with the store that publishes a finished context. */
	return smp_load_acquire(&ufile->pub.ucontext);
}

/* chardev.c */

struct uverbs_device *uverbs_device_get(struct ib_device *ibdev);

/* api.c: what a device offers */

/* The most bytes in a write command's request and response, which write.c keeps on its stack. */
#define UVERBS_REQUEST_MAX	128
#define UVERBS_RESPONSE_MAX	320

enum uverbs_command_flags {
	/* May run before the file has a context. */
	UVERBS_CMD_NO_CONTEXT = BIT(0),
	/* May run after the device has been removed, so that programs can clean up. */
	UVERBS_CMD_CLEANUP = BIT(1),
	/*
	 * A command of the data path, which a driver must enable in uverbs_cmd_mask.
	 * The handler itself reads what follows the request, and writes what follows
	 * the response, through attrs->ucore. The response is sent even if the handler
	 * fails.
	 */
	UVERBS_CMD_DATA_PATH = BIT(2),
	/* An extended command whose request is followed by a list: see uverbs_read_tail(). */
	UVERBS_CMD_HAS_TAIL = BIT(3),
};

/**
 * struct uverbs_command - a write command
 * @number: its number, with IB_USER_VERBS_CMD_FLAG_EXTENDED if it is extended
 * @handler: gets a copy of the request, padded with zeros, and a zeroed response
 * @req_size: the size of the request
 * @req_min: the least of it that a program must send
 * @resp_size: the size of the response, or 0 if there is none
 * @resp_min: the least of it that a program must make room for
 * @flags: enum uverbs_command_flags
 */
struct uverbs_command {
	u32 number;
	int (*handler)(struct uverbs_attr_bundle *attrs, const void *request, void *response);
	u16 req_size;
	u16 req_min;
	u16 resp_size;
	u16 resp_min;
	u8 flags;
};

/* The size of struct @type. The build fails if that exceeds @max. */
#define UVERBS_SIZE(type, max) \
	(sizeof(struct type) + BUILD_BUG_ON_ZERO(sizeof(struct type) > (max)))

/*
 * Initialisers of struct uverbs_command. A program may cut the request or the response
 * of an extended (EX) command short after the field @last.
 */
#define UVERBS_CMD(name, fn) .number = IB_USER_VERBS_CMD_##name, .handler = (fn)
#define UVERBS_EX_CMD(name, fn) \
	.number = IB_USER_VERBS_EX_CMD_##name | IB_USER_VERBS_CMD_FLAG_EXTENDED, .handler = (fn)
#define UVERBS_REQ(type) \
	.req_size = UVERBS_SIZE(type, UVERBS_REQUEST_MAX), .req_min = sizeof(struct type)
#define UVERBS_RESP(type) \
	.resp_size = UVERBS_SIZE(type, UVERBS_RESPONSE_MAX), .resp_min = sizeof(struct type)
#define UVERBS_EX_REQ(type, last) \
	.req_size = UVERBS_SIZE(type, UVERBS_REQUEST_MAX), \
	.req_min = offsetofend(struct type, last)
#define UVERBS_EX_RESP(type, last) \
	.resp_size = UVERBS_SIZE(type, UVERBS_RESPONSE_MAX), \
	.resp_min = offsetofend(struct type, last)

/*
 * Shorthands for the attributes of methods. An attribute is optional unless UA_MANDATORY
 * is passed as a further argument, or is part of the macro.
 */
#define UVERBS_IN(id, type, ...) UVERBS_ATTR_PTR_IN(id, UVERBS_ATTR_TYPE(type), __VA_ARGS__)
#define UVERBS_OUT(id, type, ...) UVERBS_ATTR_PTR_OUT(id, UVERBS_ATTR_TYPE(type), __VA_ARGS__)
#define UVERBS_OUT_STRUCT(id, type, last) \
	UVERBS_ATTR_PTR_OUT(id, UVERBS_ATTR_STRUCT(struct type, last), UA_MANDATORY)
#define UVERBS_USES(id, type, ...) \
	UVERBS_ATTR_IDR(id, UVERBS_OBJECT_##type, UVERBS_ACCESS_READ, __VA_ARGS__)
#define UVERBS_USES_FD(id, type) UVERBS_ATTR_FD(id, UVERBS_OBJECT_##type, UVERBS_ACCESS_READ)
#define UVERBS_CHANGES(id, type) \
	UVERBS_ATTR_IDR(id, UVERBS_OBJECT_##type, UVERBS_ACCESS_WRITE, UA_MANDATORY)
#define UVERBS_CREATES(id, type) \
	UVERBS_ATTR_IDR(id, UVERBS_OBJECT_##type, UVERBS_ACCESS_NEW, UA_MANDATORY)
#define UVERBS_DESTROYS(id, type) \
	UVERBS_ATTR_IDR(id, UVERBS_OBJECT_##type, UVERBS_ACCESS_DESTROY, UA_MANDATORY)

/**
 * struct uverbs_definitions - a group of commands and methods that a source file defines
 * @object: a type of object with its methods, or more methods for one, or NULL
 * @commands: write commands, ended by an empty one, or NULL
 * @is_supported: whether a device has the type of object; NULL if all have
 *
 * api.c lists these in uverbs_core_defs[], and merges them into each device's table.
 */
struct uverbs_definitions {
	const struct uverbs_object_def *object;
	const struct uverbs_command *commands;
	bool (*is_supported)(const struct ib_device *ibdev);
};

extern const struct uverbs_definitions uverbs_write_defs;
extern const struct uverbs_definitions uverbs_context_defs;
extern const struct uverbs_definitions uverbs_query_defs;
extern const struct uverbs_definitions uverbs_async_defs;
extern const struct uverbs_definitions uverbs_channel_defs;
extern const struct uverbs_definitions uverbs_pd_defs;
extern const struct uverbs_definitions uverbs_mr_defs;
extern const struct uverbs_definitions uverbs_mw_defs;
extern const struct uverbs_definitions uverbs_ah_defs;
extern const struct uverbs_definitions uverbs_cq_defs;
extern const struct uverbs_definitions uverbs_qp_defs;
extern const struct uverbs_definitions uverbs_qp_attr_defs;
extern const struct uverbs_definitions uverbs_mcast_defs;
extern const struct uverbs_definitions uverbs_srq_defs;
extern const struct uverbs_definitions uverbs_xrcd_defs;
extern const struct uverbs_definitions uverbs_post_defs;
extern const struct uverbs_definitions uverbs_poll_defs;
extern const struct uverbs_definitions uverbs_dm_defs;
extern const struct uverbs_definitions uverbs_wq_defs;
extern const struct uverbs_definitions uverbs_rss_defs;
extern const struct uverbs_definitions uverbs_flow_defs;
extern const struct uverbs_definitions uverbs_flow_action_defs;
extern const struct uverbs_definitions uverbs_counters_defs;
extern const struct uverbs_definitions uverbs_ucaps_defs;
extern const struct uverbs_definitions uverbs_port_speed_defs;
extern const struct uverbs_definitions uverbs_dmah_defs;
extern const struct uverbs_definitions uverbs_reg_mr_defs;
extern const struct uverbs_definitions uverbs_dmabuf_defs;
extern const struct uverbs_definitions uverbs_cq_buffer_defs;
extern const struct uverbs_definitions uverbs_qp_buffer_defs;
extern const struct uverbs_definitions uverbs_srq_buffer_defs;
extern const struct uverbs_definitions uverbs_comp_cntr_defs;
extern const struct uverbs_definitions uverbs_comp_cntr_caps_defs;
extern const struct uverbs_definitions uverbs_comp_cntr_attach_defs;

/**
 * struct uverbs_method - an ioctl method, merged from the core's and the driver's definitions
 * @handler: runs it
 * @flags: UVERBS_CMD_NO_CONTEXT and UVERBS_CMD_CLEANUP
 * @has_driver_defs: @handler or some of @specs may lie in the driver's module
 * @mandatory: the attributes that a program must give
 * @specs: the definitions of the attributes, by uverbs_attr_index()
 */
struct uverbs_method {
	int (*handler)(struct uverbs_attr_bundle *attrs);
	u8 flags;
	bool has_driver_defs;
	DECLARE_BITMAP(mandatory, UVERBS_API_ATTR_BKEY_LEN);
	const struct uverbs_attr_spec *specs[UVERBS_API_ATTR_BKEY_LEN];
};

struct uverbs_api *uverbs_api_build(struct ib_device *ibdev);
void uverbs_api_free(struct uverbs_api *api);
const struct uverbs_api_object *uverbs_api_type(const struct uverbs_api *api, u16 id);
const struct uverbs_method *uverbs_api_method(const struct uverbs_api *api, u16 object, u16 id);
const struct uverbs_command *uverbs_api_command(const struct uverbs_api *api, u32 number);

/* The index of an attribute in a bundle; UVERBS_API_ATTR_BKEY_LEN or more for an invalid ID. */
static inline u32 uverbs_attr_index(u16 id)
{
	return uapi_bkey_attr(uapi_key_attr(id));
}

/* object.c: the life of a uobject */

/**
 * struct uverbs_object_ref - a command's reference to a uobject
 * @uobj: the uobject
 * @file: its open file, if it is a descriptor. If a new one's type has no file operations,
 *	this is NULL until its handler calls uverbs_uobj_set_file().
 * @access: enum uverbs_obj_access: the command reads, changes, creates or destroys it
 * @done: the object has been created or destroyed, as @access says
 */
struct uverbs_object_ref {
	struct ib_uobject *uobj;
	struct file *file;
	u8 access;
	bool done;
};

int uverbs_object_alloc(struct uverbs_attr_bundle *attrs, const struct uverbs_api_object *type,
			struct uverbs_object_ref *ref);
int uverbs_object_lookup(struct uverbs_file *ufile, const struct uverbs_api_object *type, s64 id,
			 struct uverbs_object_ref *ref);
int uverbs_object_destroy(struct uverbs_attr_bundle *attrs, struct uverbs_object_ref *ref);
void uverbs_object_release(struct uverbs_attr_bundle *attrs, struct uverbs_object_ref *ref,
			   bool success);
void uverbs_destroy_all_objects(struct uverbs_attr_bundle *attrs, enum rdma_remove_reason why);
void uverbs_handles_free(struct uverbs_file *ufile);

/* call.c: one command in progress */

#define UVERBS_INLINE_REFS 8

/**
 * struct uverbs_call - one command in progress
 * @refs: the uobjects that the command has acquired, in order
 * @nr_refs: how many there are
 * @max_refs: how many fit in @refs
 * @has_device_ref: the call holds the device's active reference
 * @blocks: the memory from uverbs_alloc(), which is freed with the call
 * @user_attrs: an ioctl's attributes, in the program's memory
 * @inline_refs: the storage of @refs, until more is needed
 * @bundle: what handlers and drivers see; for an ioctl, its attributes follow
 */
struct uverbs_call {
	struct uverbs_object_ref *refs;
	unsigned int nr_refs;
	unsigned int max_refs;
	bool has_device_ref;
	struct uverbs_alloc_block *blocks;
	struct ib_uverbs_attr __user *user_attrs;
	struct uverbs_object_ref inline_refs[UVERBS_INLINE_REFS];
	struct uverbs_attr_bundle bundle;
};

#define uverbs_call_of(attrs) container_of_const(attrs, struct uverbs_call, bundle)

void uverbs_call_init(struct uverbs_call *call, struct uverbs_file *ufile);
int uverbs_call_begin(struct uverbs_call *call, unsigned int flags);
int uverbs_call_destroy_objects(struct uverbs_call *call);
int uverbs_call_finish(struct uverbs_call *call, int err);

struct ib_uobject *uverbs_acquire_uobj(struct uverbs_attr_bundle *attrs, u16 type, s64 id,
				       enum uverbs_obj_access access);
void uverbs_uobj_created(const struct uverbs_attr_bundle *attrs, struct ib_uobject *uobj,
			 void *object);
void uverbs_uobj_set_file(struct uverbs_attr_bundle *attrs, struct ib_uobject *uobj,
			  struct file *file);
struct ib_uobject *uverbs_destroy_uobj(struct uverbs_attr_bundle *attrs, u16 type, u32 handle);

/* Allocates a uobject, which the program can use only once the command has succeeded. */
static inline struct ib_uobject *uverbs_alloc_uobj(struct uverbs_attr_bundle *attrs, u16 type)
{
	return uverbs_acquire_uobj(attrs, type, 0, UVERBS_ACCESS_NEW);
}

/* The uobject of a handle or descriptor, or an error pointer. Valid until the command returns. */
static inline struct ib_uobject *uverbs_get_uobj(struct uverbs_attr_bundle *attrs, u16 type, s64 id)
{
	return uverbs_acquire_uobj(attrs, type, id, UVERBS_ACCESS_READ);
}

/* The verbs object behind a handle, or an error pointer. */
static inline void *uverbs_get_obj(struct uverbs_attr_bundle *attrs, u16 type, u32 handle)
{
	struct ib_uobject *uobj = uverbs_get_uobj(attrs, type, handle);

	return IS_ERR(uobj) ? ERR_CAST(uobj) : uobj->object;
}

/* The uobject that an optional attribute names, or NULL. */
static inline struct ib_uobject *uverbs_optional_uobj(struct uverbs_attr_bundle *attrs, u16 id)
{
	return uverbs_attr_is_valid(attrs, id) ? uverbs_attr_get_uobject(attrs, id) : NULL;
}

/* The verbs object that an optional attribute names, or NULL. */
static inline void *uverbs_optional_obj(struct uverbs_attr_bundle *attrs, u16 id)
{
	return uverbs_attr_is_valid(attrs, id) ? uverbs_attr_get_obj(attrs, id) : NULL;
}

/* An XRC receive QP has no queues, and its handle is not a struct that the driver knows. */
static inline bool uverbs_qp_has_queues(const struct ib_qp *qp)
{
	return qp->qp_type != IB_QPT_XRC_TGT;
}

/* doorbell.c */

/* A header, and the fields of struct ib_uverbs_post_send */
struct uverbs_doorbell {
	struct ib_uverbs_cmd_hdr hdr;
	__aligned_u64 response;
	u32 qp_handle;
	u32 wr_count;
	u32 sge_count;
	u32 wqe_size;
};

int uverbs_ring_doorbell(struct ib_qp *qp);
bool uverbs_read_doorbell(struct uverbs_doorbell *cmd, const char __user *buf, size_t count);
int uverbs_write_doorbell(struct uverbs_file *ufile, const struct uverbs_doorbell *cmd);

/* ioctl.c, attr.c and write.c: the decoders */

long uverbs_ioctl(struct file *file, unsigned int cmd, unsigned long arg);
ssize_t uverbs_write(struct file *file, const char __user *buf, size_t count, loff_t *pos);
const void *uverbs_read_tail(struct uverbs_attr_bundle *attrs, size_t offset, size_t size);
void uverbs_udata_set_input(struct uverbs_attr_bundle *attrs, u16 id, struct ib_udata *udata);
void uverbs_udata_set_output(struct uverbs_attr_bundle *attrs, u16 id, struct ib_udata *udata);
int uverbs_attr_mark_written(const struct uverbs_attr_bundle *attrs, u16 id);

/* Writes an output attribute, if the program has supplied it. */
static inline int uverbs_reply(struct uverbs_attr_bundle *attrs, u16 id, const void *from,
			       size_t size)
{
	return uverbs_attr_is_valid(attrs, id) ? uverbs_copy_to(attrs, id, from, size) : 0;
}

static inline int uverbs_reply_u32(struct uverbs_attr_bundle *attrs, u16 id, u32 value)
{
	return uverbs_reply(attrs, id, &value, sizeof(value));
}

/* The value of an attribute that is declared as a u32, or 0 if it is absent. */
static inline u32 uverbs_attr_u32(struct uverbs_attr_bundle *attrs, u16 id)
{
	u32 value;

	return uverbs_copy_from(&value, attrs, id) ? 0 : value;
}

static inline u64 uverbs_attr_u64(const struct uverbs_attr_bundle *attrs, u16 id)
{
	u64 value;

	return uverbs_copy_from(&value, attrs, id) ? 0 : value;
}

/* The response_length of an extended command whose whole response has @size bytes. */
static inline u32 uverbs_response_length(struct uverbs_attr_bundle *attrs, size_t size)
{
	return min(attrs->ucore.outlen, size);
}

/* mmap.c */

int uverbs_mmap(struct file *file, struct vm_area_struct *vma);
void uverbs_mmap_shut_down(struct uverbs_file *ufile);
void uverbs_mmap_free(struct uverbs_file *ufile);

/* context.c */

void uverbs_context_destroy(struct ib_ucontext *ucontext);

/* ucaps.c */

int uverbs_ucaps_init(void);
void uverbs_ucaps_exit(void);
int uverbs_get_ucaps(struct uverbs_attr_bundle *attrs, u64 *caps);

/* dmabuf.c: the dma-bufs that export an mmap entry's memory */

void uverbs_dmabufs_init(struct rdma_user_mmap_entry *entry);
void uverbs_dmabufs_revoke(struct rdma_user_mmap_entry *entry);

/* mr.c */

int uverbs_reply_keys(struct uverbs_attr_bundle *attrs, const struct ib_mr *mr, u16 lkey_id,
		      u16 rkey_id);

/* ah.c */

int uverbs_ah_attr_from_user(struct ib_device *ibdev, struct rdma_ah_attr *attr,
			     const struct ib_uverbs_ah_attr *user);

/* flow_spec.c */

int uverbs_flow_decode_specs(struct uverbs_attr_bundle *attrs, const void *from, size_t size,
			     struct ib_flow_attr *rule, struct ib_uflow_resources *resources);

/* xrcd.c: a handle of a domain cannot be closed while objects made through it exist */

void uverbs_xrcd_get(struct ib_uobject *xrcd);
void uverbs_xrcd_put(struct ib_uobject *xrcd);

#endif
