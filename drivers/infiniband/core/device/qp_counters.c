// SPDX-License-Identifier: GPL-2.0-only
/*
 * QP counters: sets of hardware counters (struct rdma_counter) that count the traffic
 * of chosen queue pairs (QPs) only.
 *
 * A QP counts into its port's default set until it is bound to another set. An
 * administrator binds it by hand, or puts the port in automatic mode, which groups new
 * QPs by type or by process. A set is freed when its last QP leaves. The port's totals
 * include all its sets, also the freed ones.
 *
 * The device's counters_lock covers its sets, each port's port_counter and each QP's
 * counter pointer. A QP is bound only by its owner, or by netlink while that holds a
 * reference to the QP's restrack entry. So once that entry is deleted, the owner may
 * read qp->counter without the lock.
 */

#include "device/internal.h"

#define AUTO_CRITERIA	(RDMA_COUNTER_MASK_QP_TYPE | RDMA_COUNTER_MASK_PID)

static struct rdma_port_counter *to_port_counter(struct ib_device *dev, u32 port)
{
	return &dev->port_data[port].port_counter;
}

static bool qp_counters_supported(struct ib_device *dev, u32 port)
{
	const struct ib_device_ops *ops = &dev->ops;

	return ops->counter_alloc_stats && ops->counter_update_stats &&
	       ops->counter_bind_qp && ops->counter_unbind_qp &&
	       ops->counter_dealloc && ibcore_port_stats(dev, port);
}

/* Finds @port's first set at or after *@id, and sets *@id to its ID. Port 0 means any. */
struct rdma_counter *ibcore_counter_next(struct ib_device *dev, u32 port,
					 unsigned long *id)
{
	struct rdma_restrack_entry *res;
	unsigned long i;

	lockdep_assert_held(&to_core(dev)->counters_lock);

	xa_for_each_start(&dev->res[RDMA_RESTRACK_COUNTER].xa, i, res, *id) {
		struct rdma_counter *set = container_of(res, typeof(*set), res);

		if (!port || set->port == port) {
			*id = i;
			return set;
		}
	}
	return NULL;
}

/* Returns the set if the calling process may see it, or NULL. */
struct rdma_counter *ibcore_counter_find(struct ib_device *dev, u32 port, u32 id)
{
	unsigned long found = id;
	struct rdma_counter *set = ibcore_counter_next(dev, port, &found);

	if (!set || found != id || !ibcore_res_visible(&set->res, true))
		return NULL;
	return set;
}

static int driver_bind_qp(struct rdma_counter *set, struct ib_qp *qp)
{
	int err = qp->device->ops.counter_bind_qp(set, qp, set->port);

	qp->counter = err ? NULL : set;
	return err;
}

static int bind_to_set(struct rdma_counter *set, struct ib_qp *qp)
{
	int err = driver_bind_qp(set, qp);

	if (!err)
		kref_get(&set->kref);
	return err;
}

/* The driver gives the set its ID when it binds the first QP. */
static int bind_to_new_set(struct ib_qp *qp, u32 port,
			   const struct rdma_counter_mode *mode)
{
	struct ib_device *dev = qp->device;
	struct rdma_port_counter *port_counter = to_port_counter(dev, port);
	struct rdma_counter *set;
	int err = -ENOMEM;

	/* hstats accumulates the final values of freed sets. */
	if (!port_counter->hstats)
		port_counter->hstats = dev->ops.alloc_hw_port_stats(dev, port);
	set = kzalloc(max(sizeof(*set), OPTIONAL_FIELD(&dev->ops, size_rdma_counter)), GFP_KERNEL);
	if (!set || !port_counter->hstats)
		goto err_free;

	set->device = dev;
	set->port = port;
	set->mode = *mode;
	kref_init(&set->kref);
	mutex_init(&set->lock);
	ibcore_res_init_from(&set->res, RDMA_RESTRACK_COUNTER, &qp->res);
	if (OPTIONAL_FIELD(&dev->ops, counter_init))
		OPTIONAL_FIELD(&dev->ops, counter_init)(set);
	set->stats = dev->ops.counter_alloc_stats(set);
	if (!set->stats)
		goto err_free;
	err = driver_bind_qp(set, qp);
	if (err)
		goto err_free_stats;

	ibcore_res_add(dev, &set->res);
	port_counter->num_counters++;
	return 0;

err_free_stats:
	rdma_free_hw_stats_struct(set->stats);
err_free:
	kfree(set);
	return err;
}

static u64 counter_value(const struct rdma_hw_stats *stats, int index)
{
	return stats && index < stats->num_counters ? stats->value[index] : 0;
}

static void release_set(struct kref *kref)
{
	struct rdma_counter *set = container_of(kref, typeof(*set), kref);
	struct ib_device *dev = set->device;
	struct rdma_port_counter *port_counter = to_port_counter(dev, set->port);
	int i;

	/* If this update fails, the values of the last update are used. */
	dev->ops.counter_update_stats(set);
	for (i = 0; i < port_counter->hstats->num_counters; i++)
		port_counter->hstats->value[i] += counter_value(set->stats, i);
	port_counter->num_counters--;
	if (!port_counter->num_counters && port_counter->mode.mode == RDMA_COUNTER_MODE_MANUAL)
		port_counter->mode.mode = RDMA_COUNTER_MODE_NONE;

	ibcore_res_del(dev, &set->res);
	dev->ops.counter_dealloc(set);
	rdma_free_hw_stats_struct(set->stats);
	kfree(set);
}

static bool auto_set_matches(const struct rdma_counter *set, const struct ib_qp *qp,
			     enum rdma_nl_counter_mask mask)
{
	if (set->mode.mode != RDMA_COUNTER_MODE_AUTO || set->mode.mask != mask)
		return false;
	if (mask & RDMA_COUNTER_MASK_QP_TYPE &&
	    set->mode.param.qp_type != qp->qp_type)
		return false;
	return !(mask & RDMA_COUNTER_MASK_PID) ||
	       same_thread_group(set->res.task, qp->res.task);
}

/**
 * ibcore_counter_bind_auto - bind a program's QP, if its port is in automatic mode
 * @qp: a QP that is about to go to INIT. Until then, mlx5 can bind it without a command
 *	to the card.
 * @port: the port that the QP is being given
 *
 * If no set can be allocated, the QP counts into the port's default set.
 *
 * Context: Process.
 * Return: true if the QP has been bound.
 */
bool ibcore_counter_bind_auto(struct ib_qp *qp, u32 port)
{
	struct ib_device *dev = qp->device;
	struct rdma_counter_mode mode;
	struct rdma_counter *set;
	unsigned long id;
	int err;

	if (!dev->ops.counter_bind_qp || !qp->res.user || qp->res.no_track)
		return false;

	guard(mutex)(&to_core(dev)->counters_lock);

	mode = to_port_counter(dev, port)->mode;
	if (qp->counter || mode.mode != RDMA_COUNTER_MODE_AUTO)
		return false;
	for (id = 0; (set = ibcore_counter_next(dev, port, &id)); id++) {
		if (auto_set_matches(set, qp, mode.mask)) {
			err = bind_to_set(set, qp);
			return !err;
		}
	}
	mode.param.qp_type = qp->qp_type;
	err = bind_to_new_set(qp, port, &mode);
	return !err;
}

static int unbind_from_set(struct ib_qp *qp)
{
	struct rdma_counter *set = qp->counter;
	int err = qp->device->ops.counter_unbind_qp(qp, set->port);

	qp->counter = err ? set : NULL;
	if (!err)
		kref_put(&set->kref, release_set);
	return err;
}

/**
 * ibcore_counter_unbind_auto - undo ibcore_counter_bind_auto()
 * @qp: a QP whose change to INIT has failed
 *
 * Context: Process.
 */
void ibcore_counter_unbind_auto(struct ib_qp *qp)
{
	guard(mutex)(&to_core(qp->device)->counters_lock);

	if (qp->counter && qp->counter->mode.mode == RDMA_COUNTER_MODE_AUTO)
		unbind_from_set(qp);
}

/**
 * ibcore_counter_destroy_qp - have the driver destroy a QP that is bound to a set
 * @qp: the QP, whose restrack entry has been deleted
 * @udata: passed to the driver's destroy_qp
 *
 * The set is released after the QP is destroyed, because a card may refuse to unbind a
 * QP in some states, and cannot free a set that a QP still uses.
 *
 * Context: Process.
 * Return: 0, or the driver's error, in which case the QP still exists.
 */
int ibcore_counter_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	struct rdma_counter *set = qp->counter;
	struct ib_device *dev = qp->device;
	struct mutex *lock = &to_core(dev)->counters_lock;
	bool unbound;
	int err;

	scoped_guard(mutex, lock)
		unbound = !dev->ops.counter_unbind_qp(qp, set->port);

	/* Not under the lock: the driver's destroy_qp may destroy further QPs of its own. */
	err = dev->ops.destroy_qp(qp, udata);

	guard(mutex)(lock);
	if (!err) {
		kref_put(&set->kref, release_set);
		return 0;
	}

	/* The QP lives on. If it cannot be bound again, it leaves the set. */
	if (unbound && driver_bind_qp(set, qp))
		kref_put(&set->kref, release_set);
	return err;
}

/* Binds @qp to the set *@id; or, if @new_set, to a new one, whose ID it stores. */
int ibcore_counter_bind(struct ib_qp *qp, u32 port, bool new_set, u32 *id)
{
	const struct rdma_counter_mode manual = {
		.mode = RDMA_COUNTER_MODE_MANUAL,
		OPTIONAL_INIT(bind_opcnt, true)
	};
	struct ib_device *dev = qp->device;
	u32 qp_port = READ_ONCE(qp->port);
	struct rdma_counter *set;
	int err;

	if (!qp_counters_supported(dev, port))
		return -EOPNOTSUPP;

	guard(mutex)(&to_core(dev)->counters_lock);

	if (qp->counter || (qp_port && qp_port != port))
		return -EINVAL;
	if (to_port_counter(dev, port)->mode.mode == RDMA_COUNTER_MODE_AUTO)
		return -EBUSY;
	if (!new_set) {
		set = ibcore_counter_find(dev, port, *id);
		if (!set)
			return -ENOENT;
		if (set->res.user != qp->res.user)
			return -EINVAL;
		return bind_to_set(set, qp);
	}

	err = bind_to_new_set(qp, port, &manual);
	if (err)
		return err;
	to_port_counter(dev, port)->mode = manual;
	*id = qp->counter->id;
	return 0;
}

int ibcore_counter_unbind(struct ib_qp *qp, u32 port, u32 id)
{
	struct ib_device *dev = qp->device;

	guard(mutex)(&to_core(dev)->counters_lock);

	if (!qp->counter || qp->counter != ibcore_counter_find(dev, port, id) ||
	    to_port_counter(dev, port)->mode.mode != RDMA_COUNTER_MODE_MANUAL)
		return -EINVAL;
	return unbind_from_set(qp);
}

/*
 * Sets automatic mode, which groups new QPs by the criteria in @mask. 0 turns it off. With
 * @optional, the sets have the driver's optional counters too.
 */
int ibcore_counter_set_auto(struct ib_device *dev, u32 port, u32 mask, bool optional)
{
	struct rdma_port_counter *port_counter = to_port_counter(dev, port);
	struct rdma_counter_mode wanted = { .mask = mask, OPTIONAL_INIT(bind_opcnt, optional) };
	struct rdma_counter_mode *mode = &port_counter->mode;

	if (!qp_counters_supported(dev, port))
		return -EOPNOTSUPP;
	if (mask & ~AUTO_CRITERIA)
		return -EINVAL;

	guard(mutex)(&to_core(dev)->counters_lock);

	if (mask && port_counter->num_counters &&
	    (mask != mode->mask ||
	     OPTIONAL_FIELD(&wanted, bind_opcnt) != OPTIONAL_FIELD(mode, bind_opcnt)))
		return -EBUSY;
	if (mask)
		wanted.mode = RDMA_COUNTER_MODE_AUTO;
	else if (port_counter->num_counters)
		wanted.mode = RDMA_COUNTER_MODE_MANUAL;
	else
		wanted.mode = RDMA_COUNTER_MODE_NONE;
	*mode = wanted;
	return 0;
}

struct rdma_counter_mode ibcore_counter_mode(struct ib_device *dev, u32 port)
{
	guard(mutex)(&to_core(dev)->counters_lock);
	return to_port_counter(dev, port)->mode;
}

/* Asks the card for the values of all the sets of a port. */
void ibcore_counters_refresh(struct ib_device *dev, u32 port)
{
	struct rdma_counter *set;
	unsigned long id;

	guard(mutex)(&to_core(dev)->counters_lock);

	for (id = 0; (set = ibcore_counter_next(dev, port, &id)); id++)
		dev->ops.counter_update_stats(set);
}

/*
 * Returns counter @index summed over a port's sets, freed ones included. The driver's
 * value for the port covers only the default set, so callers add this to it.
 */
u64 ibcore_counters_sum(struct ib_device *dev, u32 port, int index)
{
	struct rdma_counter *set;
	unsigned long id;
	u64 sum;

	guard(mutex)(&to_core(dev)->counters_lock);

	sum = counter_value(to_port_counter(dev, port)->hstats, index);
	for (id = 0; (set = ibcore_counter_next(dev, port, &id)); id++)
		sum += counter_value(set->stats, index);
	return sum;
}

/* Runs when the device is freed, since a driver's own QPs may outlast unregistration. */
void ibcore_counters_free(struct ib_device *dev)
{
	u32 port;

	rdma_for_each_port(dev, port)
		rdma_free_hw_stats_struct(to_port_counter(dev, port)->hstats);
}
