// SPDX-License-Identifier: GPL-2.0-only
/*
 * Delivers events to an ID's handler. Events of a connection come from the lower CM's work
 * item, which calls cma_deliver() itself. Other events, such as the end of an address query,
 * are recorded as bits of cma_id.pending and delivered by the ID's own work item.
 */
#include "cma/internal.h"

struct workqueue_struct *ibcore_cma_wq;

/*
 * Runs the handler. The caller holds handler_mutex, and keeps @id in memory until it has dropped
 * the mutex. If the handler returns non-zero, the caller's cma_unlock_handler() destroys the ID.
 */
void cma_deliver(struct cma_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->handler_mutex);
	lockdep_assert_not_held(&id->lock);
	cma_log_failure(id, event);
	if (id->pub.event_handler(&id->pub, event))
		id->destroy_on_unlock = true;
}

/* Takes one pending event of @id into @event. Returns false if there is none. */
static bool cma_next_event(struct cma_id *id, struct rdma_cm_event *event)
{
	guard(mutex)(&id->lock);
	if (!cma_state_in(id, CMA_IN_USE))
		return false;

	if (test_and_clear_bit(CMA_PENDING_ADDR, &id->pending)) {
		cma_finish_addr(id, event);
		return true;
	}
	if (test_and_clear_bit(CMA_PENDING_SERVICE, &id->pending)) {
		cma_finish_service(id, event);
		return true;
	}
	if (test_and_clear_bit(CMA_PENDING_ROUTE, &id->pending)) {
		cma_finish_route(id, event);
		return true;
	}
	if (test_and_clear_bit(CMA_PENDING_ADDR_CHANGE, &id->pending)) {
		event->event = RDMA_CM_EVENT_ADDR_CHANGE;
		return true;
	}
	if (test_and_clear_bit(CMA_PENDING_NEIGH_CHANGE, &id->pending) &&
	    cma_state_in(id, CMA_IN(ROUTE_RESOLVED) | CMA_IN_CONNECTION)) {
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		event->status = -ETIMEDOUT;
		return true;
	}
	if (test_and_clear_bit(CMA_PENDING_GROUP, &id->pending))
		return cma_next_group_event(id, event);
	return false;
}

void cma_work(struct work_struct *work)
{
	struct cma_id *id = container_of(work, struct cma_id, work);
	bool found;

	do {
		struct rdma_cm_event event = {};

		cma_lock_handler(id);
		found = cma_next_event(id, &event);
		if (found)
			cma_deliver(id, &event);
		cma_unlock_handler(id);
		if (found && event.event == RDMA_CM_EVENT_MULTICAST_JOIN)
			rdma_destroy_ah_attr(&event.param.ud.ah_attr);
		cond_resched();
	} while (found && READ_ONCE(id->pending));
	cma_id_put(id);
}

/* Has the work item deliver an event. This allocates nothing, so it can't fail. Context: any. */
void cma_queue_event(struct cma_id *id, enum cma_pending what)
{
	refcount_inc(&id->ref);
	/* Fully ordered, so that the work item sees the result that goes with the bit. */
	if (test_and_set_bit(what, &id->pending)) {
		cma_id_put(id);
		return;
	}
	if (!queue_work(ibcore_cma_wq, &id->work))
		cma_id_put(id);
}

/**
 * rdma_event_msg - describe an event in words, for the log
 * @event: the type of the event
 *
 * Return: a constant string, even for an unknown type.
 */
const char *__attribute_const__ rdma_event_msg(enum rdma_cm_event_type event)
{
	static const char * const text[] = {
		[RDMA_CM_EVENT_ADDR_RESOLVED] = "address resolved",
		[RDMA_CM_EVENT_ADDR_ERROR] = "address not resolved",
		[RDMA_CM_EVENT_ROUTE_RESOLVED] = "route resolved",
		[RDMA_CM_EVENT_ROUTE_ERROR] = "route not resolved",
		[RDMA_CM_EVENT_CONNECT_REQUEST] = "connection requested",
		[RDMA_CM_EVENT_CONNECT_RESPONSE] = "request answered",
		[RDMA_CM_EVENT_CONNECT_ERROR] = "connection failed",
		[RDMA_CM_EVENT_UNREACHABLE] = "peer unreachable",
		[RDMA_CM_EVENT_REJECTED] = "rejected",
		[RDMA_CM_EVENT_ESTABLISHED] = "established",
		[RDMA_CM_EVENT_DISCONNECTED] = "disconnected",
		[RDMA_CM_EVENT_DEVICE_REMOVAL] = "device removed",
		[RDMA_CM_EVENT_MULTICAST_JOIN] = "group joined",
		[RDMA_CM_EVENT_MULTICAST_ERROR] = "group membership failed",
		[RDMA_CM_EVENT_ADDR_CHANGE] = "link address changed",
		[RDMA_CM_EVENT_TIMEWAIT_EXIT] = "time-wait over",
		[RDMA_CM_EVENT_ADDRINFO_RESOLVED] = "service resolved",
		[RDMA_CM_EVENT_ADDRINFO_ERROR] = "service not resolved",
	};

	return (size_t)event < ARRAY_SIZE(text) ? text[event] : "unknown event";
}
EXPORT_SYMBOL(rdma_event_msg);
