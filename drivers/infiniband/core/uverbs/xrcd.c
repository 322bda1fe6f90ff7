// SPDX-License-Identifier: GPL-2.0-only
/*
 * The commands that open and close extended reliable connected (XRC) domains. Programs
 * that name the same inode get the same domain, which lasts until its last handle is
 * closed. A handle cannot be closed while a QP or an SRQ that was created through it
 * exists, so the domain is empty by then.
 */

#include <linux/file.h>

#include "uverbs/internal.h"

/**
 * struct uverbs_shared_xrcd - a domain and its handles, under the device's xrcd_lock
 * @node: in the device's list, unless the domain is private
 * @xrcd: the domain
 * @inode: what names it, or NULL if it is private
 * @path: holds that inode, and keeps its file system mounted
 * @nr_handles: how many handles it has, in all uverbs files
 */
struct uverbs_shared_xrcd {
	struct list_head node;
	struct ib_xrcd *xrcd;
	struct inode *inode;
	struct path path;
	unsigned int nr_handles;
};

/**
 * struct uverbs_xrcd_object - a program's handle of an XRC domain
 * @uobj: the handle
 * @domain: the domain
 * @users: the QPs and SRQs that were created or opened through this handle
 */
struct uverbs_xrcd_object {
	struct ib_uobject uobj;
	struct uverbs_shared_xrcd *domain;
	atomic_t users;
};

static struct uverbs_xrcd_object *to_uxrcd(struct ib_uobject *uobj)
{
	return container_of(uobj, struct uverbs_xrcd_object, uobj);
}

/* Counts a QP or SRQ as a user of @xrcd: a handle that the command has acquired, or NULL. */
void uverbs_xrcd_get(struct ib_uobject *xrcd)
{
	if (xrcd)
		atomic_inc(&to_uxrcd(xrcd)->users);
}

void uverbs_xrcd_put(struct ib_uobject *xrcd)
{
	if (xrcd)
		atomic_dec(&to_uxrcd(xrcd)->users);
}

static struct uverbs_shared_xrcd *find_domain(struct uverbs_device *udev, const struct inode *inode)
{
	struct uverbs_shared_xrcd *domain;

	lockdep_assert_held(&udev->xrcd_lock);

	list_for_each_entry(domain, &udev->xrcds, node)
		if (domain->inode == inode)
			return domain;
	return NULL;
}

static struct uverbs_shared_xrcd *create_domain(struct uverbs_attr_bundle *attrs, struct file *file)
{
	struct uverbs_shared_xrcd *domain = kzalloc(sizeof(*domain), GFP_KERNEL_ACCOUNT);
	struct ib_xrcd *xrcd;

	if (!domain)
		return ERR_PTR(-ENOMEM);
	domain->inode = file ? file_inode(file) : NULL;
	xrcd = ib_alloc_xrcd_user(attrs->context->device, domain->inode, &attrs->driver_udata);
	if (IS_ERR(xrcd)) {
		kfree(domain);
		return ERR_CAST(xrcd);
	}
	domain->xrcd = xrcd;

	INIT_LIST_HEAD(&domain->node);
	if (file) {
		domain->path = file->f_path;
		path_get(&domain->path);
		list_add(&domain->node, &to_ufile(attrs->ufile)->udev->xrcds);
	}
	return domain;
}

/*
 * O_CREAT and O_EXCL work as in open(), but the ABI's errors are -EAGAIN for a domain that
 * is missing and -EINVAL for one that exists. Without a file the domain is private.
 */
static struct uverbs_shared_xrcd *open_domain(struct uverbs_attr_bundle *attrs, struct file *file,
					      u32 oflags)
{
	struct uverbs_device *udev = to_ufile(attrs->ufile)->udev;
	struct uverbs_shared_xrcd *domain;

	guard(mutex)(&udev->xrcd_lock);
	domain = file ? find_domain(udev, file_inode(file)) : NULL;
	if (domain && (oflags & O_EXCL))
		return ERR_PTR(-EINVAL);
	if (!domain && file && !(oflags & O_CREAT))
		return ERR_PTR(-EAGAIN);

	if (!domain)
		domain = create_domain(attrs, file);
	if (!IS_ERR(domain))
		domain->nr_handles++;
	return domain;
}

static int write_open_xrcd(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_open_xrcd_resp *resp = response;
	const struct ib_uverbs_open_xrcd *req = request;
	struct file *file __free(fput) = NULL;
	struct uverbs_shared_xrcd *domain;
	struct ib_uobject *uobj;

	if ((s32)req->fd != -1) {
		file = fget(req->fd);
		if (!file)
			return -EBADF;
	}
	uobj = uverbs_alloc_uobj(attrs, UVERBS_OBJECT_XRCD);
	if (IS_ERR(uobj))
		return PTR_ERR(uobj);

	domain = open_domain(attrs, file, req->oflags);
	if (IS_ERR(domain))
		return PTR_ERR(domain);
	to_uxrcd(uobj)->domain = domain;
	uverbs_uobj_created(attrs, uobj, domain->xrcd);
	resp->xrcd_handle = uobj->id;
	return 0;
}

static int xrcd_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why,
			struct uverbs_attr_bundle *attrs)
{
	struct uverbs_shared_xrcd *domain = to_uxrcd(uobj)->domain;
	int err;

	if (atomic_read(&to_uxrcd(uobj)->users))
		return -EBUSY;

	guard(mutex)(&to_ufile(attrs->ufile)->udev->xrcd_lock);
	if (domain->nr_handles > 1) {
		domain->nr_handles--;
		return 0;
	}
	err = ib_dealloc_xrcd_user(domain->xrcd, &attrs->driver_udata);
	if (err)
		return err;
	list_del(&domain->node);
	if (domain->inode)
		path_put(&domain->path);
	kfree(domain);
	return 0;
}

static int write_close_xrcd(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	const struct ib_uverbs_close_xrcd *req = request;

	return PTR_ERR_OR_ZERO(uverbs_destroy_uobj(attrs, UVERBS_OBJECT_XRCD, req->xrcd_handle));
}

DECLARE_UVERBS_NAMED_METHOD_DESTROY(UVERBS_METHOD_XRCD_DESTROY,
				    UVERBS_DESTROYS(UVERBS_ATTR_DESTROY_XRCD_HANDLE, XRCD));

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_XRCD,
			    UVERBS_TYPE_ALLOC_IDR_SZ(sizeof(struct uverbs_xrcd_object),
						     xrcd_destroy),
			    &UVERBS_METHOD(UVERBS_METHOD_XRCD_DESTROY));

static const struct uverbs_command xrcd_commands[] = {
	{ UVERBS_CMD(OPEN_XRCD, write_open_xrcd), UVERBS_REQ(ib_uverbs_open_xrcd),
	  UVERBS_RESP(ib_uverbs_open_xrcd_resp) },
	{ UVERBS_CMD(CLOSE_XRCD, write_close_xrcd), UVERBS_REQ(ib_uverbs_close_xrcd),
	  .flags = UVERBS_CMD_CLEANUP },
	{}
};

const struct uverbs_definitions uverbs_xrcd_defs = {
	&UVERBS_OBJECT(UVERBS_OBJECT_XRCD), xrcd_commands
};
