// SPDX-License-Identifier: GPL-2.0-only
/*
 * Resource tracking (restrack): the list of each device's PDs, CQs, QPs and other
 * objects, with the process or module that owns each. "rdma resource" shows the list.
 *
 * Each object embeds a struct rdma_restrack_entry. A reader takes a reference to the
 * entry, and deleting the entry waits for all readers, so the object stays valid for
 * them.
 */

#include "device/internal.h"

#define QP_NUM_BITS	24

void ibcore_restrack_init(struct ib_device *dev)
{
	unsigned int type;

	dev->res = to_core(dev)->res;
	for (type = 0; type < RDMA_RESTRACK_MAX; type++)
		xa_init_flags(&dev->res[type].xa, XA_FLAGS_ALLOC);
}

/* Runs when the device is freed, since a driver's own objects may outlast unregistration. */
void ibcore_restrack_free(struct ib_device *dev)
{
	unsigned int type;

	for (type = 0; type < RDMA_RESTRACK_MAX; type++) {
		WARN(!xa_empty(&dev->res[type].xa),
		     "%s: objects of restrack type %u were never destroyed\n",
		     dev->name, type);
		xa_destroy(&dev->res[type].xa);
	}
}

/**
 * ibcore_res_init - prepare an object's entry
 * @res: the entry
 * @type: the type of object
 * @kern_name: the name of the owning module, or NULL if the calling process is the
 *	owner
 */
void ibcore_res_init(struct rdma_restrack_entry *res,
		     enum rdma_restrack_type type, const char *kern_name)
{
	memset(res, 0, sizeof(*res));
	res->type = type;
	res->kern_name = kern_name;
	res->user = !kern_name;
}

/**
 * ibcore_res_init_from - prepare an entry with the same owner as another
 * @res: the entry
 * @type: the type of object
 * @parent: the other entry, which must stay valid until ibcore_res_add() of @res
 */
void ibcore_res_init_from(struct rdma_restrack_entry *res,
			  enum rdma_restrack_type type,
			  const struct rdma_restrack_entry *parent)
{
	ibcore_res_init(res, type, parent->kern_name);
	res->user = parent->user;
	res->task = parent->task;
}

/**
 * ibcore_res_qp_id - compute the ID under which a QP is tracked
 * @qp_num: the QP's number
 * @port: its port; used only for QP0 and QP1, which exist once on every port
 *
 * Return: the ID, for rdma_restrack_get_byid().
 */
u32 ibcore_res_qp_id(u32 qp_num, u32 port)
{
	return qp_num > 1 ? qp_num : port << QP_NUM_BITS | qp_num;
}

/* QPs and counter sets are tracked under their own numbers. Other objects get a new ID. */
static int insert_entry(struct rdma_restrack_root *root,
			struct rdma_restrack_entry *res)
{
	struct ib_qp *qp;

	switch (res->type) {
	case RDMA_RESTRACK_QP:
		qp = container_of(res, struct ib_qp, res);
		res->id = ibcore_res_qp_id(qp->qp_num, qp->port);
		break;
	case RDMA_RESTRACK_COUNTER:
		res->id = container_of(res, struct rdma_counter, res)->id;
		break;
	default:
		return xa_alloc_cyclic(&root->xa, &res->id, res, xa_limit_32b,
				       &root->next_id, GFP_KERNEL);
	}
	return xa_insert(&root->xa, res->id, res, GFP_KERNEL);
}

/**
 * ibcore_res_add - make an object visible to readers
 * @dev: the object's device
 * @res: its prepared entry
 *
 * This cannot fail. If memory is short, the object works but is not listed.
 *
 * Context: Process.
 */
void ibcore_res_add(struct ib_device *dev, struct rdma_restrack_entry *res)
{
	if (WARN_ON_ONCE(res->valid))
		return;

	/* The task is set already if ibcore_res_init_from() copied it. */
	if (res->user)
		res->task = get_task_struct(res->task ?: current);
	kref_init(&res->kref);
	init_completion(&res->comp);
	res->valid = true;

	if (!res->no_track && insert_entry(&dev->res[res->type], res) < 0)
		res->no_track = true;
}

/**
 * ibcore_res_del - hide an object, and wait for its readers
 * @dev: the object's device
 * @res: its entry. Nothing happens if the entry is zeroed or is not added.
 *
 * Context: Process.
 */
void ibcore_res_del(struct ib_device *dev, struct rdma_restrack_entry *res)
{
	if (!res->valid)
		return;

	if (!res->no_track)
		xa_erase(&dev->res[res->type].xa, res->id);
	rdma_restrack_put(res);
	wait_for_completion(&res->comp);

	res->valid = false;
	if (res->task)
		put_task_struct(res->task);
	res->task = NULL;
}

int __must_check rdma_restrack_get(struct rdma_restrack_entry *res)
{
	return kref_get_unless_zero(&res->kref);
}
EXPORT_SYMBOL(rdma_restrack_get);

static void restrack_release(struct kref *kref)
{
	complete(&container_of(kref, struct rdma_restrack_entry, kref)->comp);
}

int rdma_restrack_put(struct rdma_restrack_entry *res)
{
	return kref_put(&res->kref, restrack_release);
}
EXPORT_SYMBOL(rdma_restrack_put);

/**
 * rdma_restrack_get_byid - find an object by its ID
 * @dev: the device
 * @type: the type of object
 * @id: its ID
 *
 * Return: the entry, for rdma_restrack_put(), or ERR_PTR(-ENOENT).
 */
struct rdma_restrack_entry *rdma_restrack_get_byid(struct ib_device *dev,
						   enum rdma_restrack_type type,
						   u32 id)
{
	struct xarray *xa = &dev->res[type].xa;
	struct rdma_restrack_entry *res;

	xa_lock(xa);
	res = xa_load(xa, id);
	if (!res || !rdma_restrack_get(res))
		res = ERR_PTR(-ENOENT);
	xa_unlock(xa);
	return res;
}
EXPORT_SYMBOL(rdma_restrack_get_byid);

/* Finds the first entry at or after @id, for rdma_restrack_put(), or NULL. */
struct rdma_restrack_entry *ibcore_res_get_next(struct ib_device *dev,
						enum rdma_restrack_type type,
						unsigned long *id)
{
	struct xarray *xa = &dev->res[type].xa;
	struct rdma_restrack_entry *res;

	xa_lock(xa);
	res = xa_find(xa, id, U32_MAX, XA_PRESENT);
	if (res)
		kref_get(&res->kref);
	xa_unlock(xa);
	return res;
}

/*
 * Whether the calling process may see an object. In a PID namespace, it sees only the
 * objects of processes in that namespace. QPs of driver-specific types are visible only
 * with @details.
 */
bool ibcore_res_visible(const struct rdma_restrack_entry *res, bool details)
{
	if (res->type == RDMA_RESTRACK_QP && !details &&
	    container_of(res, struct ib_qp, res)->qp_type >= IB_QPT_DRIVER)
		return false;
	if (task_active_pid_ns(current) == &init_pid_ns)
		return true;
	return res->task && task_tgid_vnr(res->task);
}

/**
 * rdma_restrack_count - count the objects of a type that the calling process may see
 * @dev: the device
 * @type: the type of object
 * @show_details: also count QPs of driver-specific types
 *
 * Return: the count.
 */
RESTRACK_COUNT rdma_restrack_count(struct ib_device *dev, enum rdma_restrack_type type,
				   bool show_details)
{
	struct rdma_restrack_entry *res;
	unsigned long id;
	int count = 0;

	for (id = 0; (res = ibcore_res_get_next(dev, type, &id)); id++) {
		count += ibcore_res_visible(res, show_details);
		rdma_restrack_put(res);
	}
	return count;
}
EXPORT_SYMBOL(rdma_restrack_count);
