// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creates and destroys RDMA CM IDs.
 *
 * An ID's handler runs under its handler_mutex. Every way to destroy an ID takes that mutex and
 * sets destroy_on_unlock, and cma_unlock_handler() then does the work. So no handler runs for
 * an ID once it has been destroyed.
 */
#include <linux/memcontrol.h>
#include <linux/nsproxy.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/wait_bit.h>

#include "cma/internal.h"

/* Context: any. */
void cma_id_put(struct cma_id *id)
{
	if (!refcount_dec_and_test(&id->ref))
		return;
	if (id->task)
		put_task_struct(id->task);
	mem_cgroup_put(id->memcg);
	put_net(cma_dev_addr(id)->net);
	kfree(id->services);
	kfree(id);
}

/*
 * Releases all that a removed or destroyed ID holds. The ID's state refuses every call and
 * event by now, so nothing is acquired again. The caller must not hold handler_mutex: we wait
 * for the lower CM's handler, which may be waiting for that mutex.
 */
static void cma_release(struct cma_id *id)
{
	bool already_released;
	void *lower_id;

	mutex_lock(&id->lock);
	already_released = id->released;
	id->released = true;
	lower_id = id->lower_id;
	WRITE_ONCE(id->lower_id, NULL);
	/* A driver that describes the ID to netlink may be looking at @lower_id. */
	if (id->binding.dev)
		ibcore_res_del(id->binding.dev->ib, &id->binding.res);
	mutex_unlock(&id->lock);
	if (already_released)
		return;
	cma_iw_wildcard_del(id);
	if (lower_id)
		id->transport->release(lower_id);

	guard(mutex)(&id->lock);
	if (id->resolved.net)	/* set by cma_resolve_ip() */
		rdma_addr_cancel(&id->resolved);
	if (id->sa_query)
		ib_sa_cancel_query(id->sa_query_id, id->sa_query);
	cma_leave_groups(id);
	cma_unwatch_neigh(id);
	cma_wildcard_del(id);
	cma_port_unbind(id);
	cma_detach(id);
}

static bool cma_requests_are_done(struct cma_id *id)
{
	return list_empty_careful(&id->requests);
}

/*
 * Drops handler_mutex. Then destroys @id if destroy_on_unlock is set, as it is after the
 * handler has returned non-zero.
 */
void cma_unlock_handler(struct cma_id *id)
{
	bool destroy = false;

	if (id->destroy_on_unlock) {
		guard(mutex)(&id->lock);
		destroy = cma_transition(id, CMA_DESTROY);
	}
	WRITE_ONCE(id->handler_owner, NULL);
	mutex_unlock(&id->handler_mutex);
	if (!destroy)
		return;

	wait_var_event(&id->requests, cma_requests_are_done(id));
	cma_release(id);
	cma_id_put(id);
}

void cma_lock_handler(struct cma_id *id)
{
	mutex_lock(&id->handler_mutex);
	WRITE_ONCE(id->handler_owner, current);
}

/* Waits for a running handler, then destroys @id. Another ID's handler may call it. */
void cma_destroy(struct cma_id *id)
{
	/* The handler that we wait for may return non-zero, which destroys the ID first. */
	refcount_inc(&id->ref);
	mutex_lock_nested(&id->handler_mutex, SINGLE_DEPTH_NESTING);
	id->destroy_on_unlock = true;
	cma_unlock_handler(id);
	cma_id_put(id);
}

/*
 * If the current task is in the handler of a request to the listener @id, has cma_request_end()
 * destroy the listener, and returns true. Destroying it now would wait for that very handler.
 */
static bool cma_defer_listener_destroy(struct cma_id *id)
{
	struct cma_request *req;

	guard(mutex)(&id->lock);
	list_for_each_entry(req, &id->requests, link) {
		if (req->task == current) {
			req->destroy_listener = true;
			return true;
		}
	}
	return false;
}

/**
 * rdma_destroy_id - destroy an ID
 * @pub: the ID; destroy its QP first
 *
 * Cancels the ID's queries, leaves its groups, and rejects or ends its connection. Waits for
 * running handlers, but never for the peer. The handler is not called again.
 *
 * A handler should return non-zero to destroy its own ID. If it calls this function on that ID
 * or on the listener of its request, we log an error and destroy the ID after it has returned.
 *
 * Context: may sleep.
 */
void rdma_destroy_id(struct rdma_cm_id *pub)
{
	struct cma_id *id = to_cma_id(pub);

	if (READ_ONCE(id->handler_owner) == current) {
		id->destroy_on_unlock = true;
		pr_err_ratelimited("%pS called %s() from the ID's own handler; return non-zero from the handler instead\n",
				   (void *)_RET_IP_, __func__);
	} else if (cma_defer_listener_destroy(id)) {
		pr_err_ratelimited("%pS called %s() on a listener from the handler of its request; destroy it from a work item instead\n",
				   (void *)_RET_IP_, __func__);
	} else {
		cma_destroy(id);
	}
}
EXPORT_SYMBOL(rdma_destroy_id);

/**
 * rdma_lock_handler - keep an ID's handler from running
 * @pub: the ID
 *
 * Waits for a running handler. Further events wait until rdma_unlock_handler().
 *
 * Context: may sleep; not from the ID's own handler.
 */
void rdma_lock_handler(struct rdma_cm_id *pub)
{
	cma_lock_handler(to_cma_id(pub));
}
EXPORT_SYMBOL(rdma_lock_handler);

/**
 * rdma_unlock_handler - let an ID's handler run again
 * @pub: an ID that the caller has passed to rdma_lock_handler()
 *
 * Context: may sleep.
 */
void rdma_unlock_handler(struct rdma_cm_id *pub)
{
	cma_unlock_handler(to_cma_id(pub));
}
EXPORT_SYMBOL(rdma_unlock_handler);

/*
 * Tells @id that its device is being removed. A kernel ULP answers by destroying the ID. The
 * removal must not wait for a program, so a program's ID is released here.
 */
void cma_notify_removal(struct cma_id *id)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_DEVICE_REMOVAL };
	bool notify = false;

	cma_lock_handler(id);
	mutex_lock(&id->lock);
	/* The ID may have been unbound since the caller found it, and even bound elsewhere. */
	if (id->binding.dev && READ_ONCE(id->binding.dev->removing))
		notify = cma_transition(id, CMA_REMOVE);
	mutex_unlock(&id->lock);
	if (notify)
		cma_deliver(id, &event);
	cma_unlock_handler(id);
	if (notify && cma_is_user_id(id))
		cma_release(id);
}

/* Allocates zeroed memory, and charges it to the cgroup of @id's program whichever task calls. */
void *cma_zalloc_for(const struct cma_id *id, size_t size, gfp_t extra_gfp)
{
	struct mem_cgroup *old = set_active_memcg(id->memcg);
	void *memory = kzalloc(size, GFP_KERNEL | (id->memcg ? __GFP_ACCOUNT : 0) | extra_gfp);

	set_active_memcg(old);
	return memory;
}

static void cma_set_user_owner(struct cma_id *id, const struct cma_id *parent)
{
	struct mem_cgroup *old = set_active_memcg(parent ? parent->memcg : NULL);

	/* Without an mm, this takes the active cgroup, or else the caller's. */
	id->memcg = get_mem_cgroup_from_mm(NULL);
	set_active_memcg(old);
	id->task = get_task_struct(parent ? parent->task : current);
}

/*
 * Returns an idle ID, or NULL. For a request's ID, @parent is the listener, whose owner and
 * options the ID inherits. Otherwise the owner is @module, or if that is NULL the calling program.
 */
struct cma_id *cma_id_alloc(struct net *net, enum rdma_ucm_port_space ps, enum ib_qp_type qp_type,
			    const char *module, const struct cma_id *parent)
{
	struct cma_id *id;

	if (parent)
		id = cma_zalloc_for(parent, sizeof(*id), CMA_GFP_REQUEST);
	else
		id = kzalloc(sizeof(*id), module ? GFP_KERNEL : GFP_KERNEL_ACCOUNT);
	if (!id)
		return NULL;
	id->pub.ps = ps;
	id->pub.qp_type = qp_type;
	cma_dev_addr(id)->net = get_net(net);
	refcount_set(&id->ref, 1);
	id->module = module;
	if (!module)
		cma_set_user_owner(id, parent);
	INIT_WORK(&id->work, cma_work);
	mutex_init(&id->handler_mutex);
	mutex_init(&id->lock);
	INIT_LIST_HEAD(&id->groups);
	INIT_LIST_HEAD(&id->requests);
	INIT_LIST_HEAD(&id->wildcard_link);
	INIT_LIST_HEAD(&id->wildcard_bindings);
	INIT_LIST_HEAD(&id->iw_link);
	INIT_LIST_HEAD(&id->dev_listeners);
	id->afonly = CMA_UNSET;
	id->node_type = RDMA_NODE_UNSPECIFIED;
	id->tos = parent ? parent->tos : CMA_UNSET;
	id->ack_timeout = parent ? parent->ack_timeout : CMA_UNSET;
	id->min_rnr_timer = parent ? parent->min_rnr_timer : CMA_UNSET;
	id->pkey = IB_DEFAULT_PKEY_FULL;
	id->rq_psn = get_random_u32() & GENMASK(23, 0);
	return id;
}

static struct rdma_cm_id *cma_create(struct net *net, rdma_cm_event_handler handler, void *context,
				     enum rdma_ucm_port_space ps, enum ib_qp_type qp_type,
				     const char *module)
{
	struct cma_id *id;

	if (ps != RDMA_PS_TCP && ps != RDMA_PS_UDP && ps != RDMA_PS_IPOIB && ps != RDMA_PS_IB)
		return ERR_PTR(-EINVAL);
	id = cma_id_alloc(net, ps, qp_type, module, NULL);
	if (!id)
		return ERR_PTR(-ENOMEM);
	id->pub.event_handler = handler;
	id->pub.context = context;
	return &id->pub;
}

/**
 * __rdma_create_kernel_id - create an ID for a kernel ULP, which calls rdma_create_id()
 * @net: the network namespace of the ID's addresses and ports
 * @event_handler: gets the ID's events, one at a time, and may sleep
 * @context: stored in the ID for the handler
 * @ps: the port space
 * @qp_type: the type of the QP that is to be connected
 * @caller: the owner's name, for "rdma resource"; must outlast the ID
 *
 * Context: may sleep.
 * Return: the ID or an error pointer.
 */
struct rdma_cm_id *__rdma_create_kernel_id(struct net *net, rdma_cm_event_handler event_handler,
					   void *context, enum rdma_ucm_port_space ps,
					   enum ib_qp_type qp_type, const char *caller)
{
	return cma_create(net, event_handler, context, ps, qp_type, caller ?: KBUILD_MODNAME);
}
EXPORT_SYMBOL(__rdma_create_kernel_id);

/**
 * rdma_create_user_id - create an ID on behalf of the calling program
 * @event_handler: gets the ID's events, one at a time, and may sleep
 * @context: stored in the ID for the handler
 * @ps: the port space
 * @qp_type: the type of the QP that is to be connected
 *
 * The ID is in the program's network namespace, and is charged to its memory cgroup.
 *
 * Context: the program's system call.
 * Return: the ID or an error pointer.
 */
struct rdma_cm_id *rdma_create_user_id(rdma_cm_event_handler event_handler, void *context,
				       enum rdma_ucm_port_space ps, enum ib_qp_type qp_type)
{
	return cma_create(current->nsproxy->net_ns, event_handler, context, ps, qp_type, NULL);
}
EXPORT_SYMBOL(rdma_create_user_id);
