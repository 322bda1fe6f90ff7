// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asynchronous events of a device and its ports, such as a port becoming active.
 *
 * A driver reports an event from any context. A worker then refreshes the port's cache
 * and calls the registered handlers. Each port has a preallocated slot for each type of
 * event, so reporting cannot fail. An event that is reported again before its delivery
 * moves to the back of the queue. Handlers thus see it once, and the last event that
 * they see is the last that happened.
 */

#include "device/internal.h"

/* How long after registration a driver is assumed to have begun reporting events */
#define PORT_RECHECK_DELAY HZ

struct event_slot {
	struct list_head link;
	struct ib_event event;
};

static const struct {
	const char *text;
	bool is_port_event;
} event_types[] = {
	[IB_EVENT_CQ_ERR]		= { "CQ error" },
	[IB_EVENT_QP_FATAL]		= { "QP fatal error" },
	[IB_EVENT_QP_REQ_ERR]		= { "QP request error" },
	[IB_EVENT_QP_ACCESS_ERR]	= { "QP access error" },
	[IB_EVENT_COMM_EST]		= { "communication established" },
	[IB_EVENT_SQ_DRAINED]		= { "send queue drained" },
	[IB_EVENT_PATH_MIG]		= { "path migrated" },
	[IB_EVENT_PATH_MIG_ERR]		= { "path migration error" },
	[IB_EVENT_DEVICE_FATAL]		= { "device fatal error" },
	[IB_EVENT_PORT_ACTIVE]		= { "port active", true },
	[IB_EVENT_PORT_ERR]		= { "port error", true },
	[IB_EVENT_LID_CHANGE]		= { "LID change", true },
	[IB_EVENT_PKEY_CHANGE]		= { "P_Key change", true },
	[IB_EVENT_SM_CHANGE]		= { "SM change", true },
	[IB_EVENT_SRQ_ERR]		= { "SRQ error" },
	[IB_EVENT_SRQ_LIMIT_REACHED]	= { "SRQ limit reached" },
	[IB_EVENT_QP_LAST_WQE_REACHED]	= { "last WQE reached" },
	[IB_EVENT_CLIENT_REREGISTER]	= { "client reregister", true },
	[IB_EVENT_GID_CHANGE]		= { "GID change", true },
	[IB_EVENT_WQ_FATAL]		= { "WQ fatal error" },
	[IB_EVENT_DEVICE_SPEED_CHANGE]	= { "device speed change" },
};

/**
 * ib_event_msg - describe a type of event, for the log
 * @event: the type
 *
 * Return: a constant string, also for an unknown type.
 */
const char *__attribute_const__ ib_event_msg(enum ib_event_type event)
{
	return event < ARRAY_SIZE(event_types) ? event_types[event].text : "unknown event";
}
EXPORT_SYMBOL(ib_event_msg);

/**
 * ib_register_event_handler - be told of a device's events
 * @event_handler: set up by INIT_IB_EVENT_HANDLER()
 *
 * Handlers run one at a time, in process context.
 */
void ib_register_event_handler(struct ib_event_handler *event_handler)
{
	struct ib_device *dev = event_handler->device;

	guard(rwsem_write)(&dev->event_handler_rwsem);
	list_add_tail(&event_handler->list, &dev->event_handler_list);
}
EXPORT_SYMBOL(ib_register_event_handler);

/**
 * ib_unregister_event_handler - stop being told of a device's events
 * @event_handler: is not running, and won't run, once this has returned
 */
void ib_unregister_event_handler(struct ib_event_handler *event_handler)
{
	guard(rwsem_write)(&event_handler->device->event_handler_rwsem);
	list_del_init(&event_handler->list);
}
EXPORT_SYMBOL(ib_unregister_event_handler);

/**
 * ib_dispatch_event - report an event of a device or of one of its ports
 * @event: is copied; it is ignored unless the device is registered
 *
 * Context: Any.
 */
void ib_dispatch_event(const struct ib_event *event)
{
	struct ib_device *dev = event->device;
	struct ibcore_events *events = &to_core(dev)->events;
	struct event_slot *slot;
	unsigned long flags;
	u32 port = 0;

	if (event->event >= ARRAY_SIZE(event_types))
		return;
	if (event_types[event->event].is_port_event) {
		port = event->element.port_num;
		if (!rdma_is_port_valid(dev, port))
			return;
	}

	spin_lock_irqsave(&events->lock, flags);
	if (events->slots) {
		slot = &events->slots[port * ARRAY_SIZE(event_types) + event->event];
		slot->event = *event;
		list_move_tail(&slot->link, &events->queue);
		queue_work(ibcore_device_wq, &events->work);
	}
	spin_unlock_irqrestore(&events->lock, flags);
}
EXPORT_SYMBOL(ib_dispatch_event);

void ibcore_report_gid_change(struct ib_device *dev, u32 port)
{
	struct ib_event event = {
		.device = dev,
		.element.port_num = port,
		.event = IB_EVENT_GID_CHANGE,
	};

	ib_dispatch_event(&event);
}

static bool dequeue_event(struct ibcore_events *events, struct ib_event *event)
{
	struct event_slot *slot;

	spin_lock_irq(&events->lock);
	slot = list_first_entry_or_null(&events->queue, typeof(*slot), link);
	if (slot) {
		list_del_init(&slot->link);
		*event = slot->event;
	}
	spin_unlock_irq(&events->lock);
	return slot;
}

static bool needs_cache_refresh(const struct ib_event *event)
{
	if (!event_types[event->event].is_port_event)
		return false;
	/* The core writes a RoCE port's GID table itself, so that is up to date already. */
	return event->event != IB_EVENT_GID_CHANGE ||
	       !rdma_protocol_roce(event->device, event->element.port_num);
}

static void deliver_events(struct work_struct *work)
{
	struct ibcore_events *events = from_work(events, work, work);
	struct ib_event_handler *handler;
	struct ib_event event;

	while (dequeue_event(events, &event)) {
		struct ib_device *dev = event.device;

		/* If the refresh fails, the handlers see the old values. */
		if (needs_cache_refresh(&event))
			ibcore_cache_refresh(dev, event.element.port_num);

		down_read(&dev->event_handler_rwsem);
		list_for_each_entry(handler, &dev->event_handler_list, list)
			handler->handler(handler, &event);
		up_read(&dev->event_handler_rwsem);
		cond_resched();
	}
}

/* If the port has become active or inactive unknown to the cache, reports that event. */
static void report_missed_state(struct ib_device *dev, u32 port)
{
	struct ib_event event = { .device = dev, .element.port_num = port };
	enum ib_port_state cached;
	struct ib_port_attr attr;
	int err;

	err = ib_query_port(dev, port, &attr);
	if (err)
		return;
	err = ib_get_cached_port_state(dev, port, &cached);
	if (err)
		return;
	if (attr.state == IB_PORT_ACTIVE && cached != IB_PORT_ACTIVE)
		event.event = IB_EVENT_PORT_ACTIVE;
	else if (attr.state != IB_PORT_ACTIVE && cached == IB_PORT_ACTIVE)
		event.event = IB_EVENT_PORT_ERR;
	else
		return;
	ib_dispatch_event(&event);
}

static void recheck_ports(struct work_struct *work)
{
	struct ibcore_device *core = from_work(core, work, events.recheck_work.work);
	u32 port;

	rdma_for_each_port(&core->ib, port)
		if (rdma_cap_ib_sa(&core->ib, port))
			report_missed_state(&core->ib, port);
}

/*
 * Schedules one check of the InfiniBand ports' states, at the end of a registration.
 *
 * A subnet manager can activate a port as soon as the port has its QP0, but mlx5_ib
 * reports events only once registration has returned. If that event were lost, the SA
 * client would never find the subnet manager, and IPoIB would never have a carrier.
 */
void ibcore_events_recheck_ports(struct ib_device *dev)
{
	queue_delayed_work(ibcore_device_wq, &to_core(dev)->events.recheck_work,
			   PORT_RECHECK_DELAY);
}

void ibcore_events_init(struct ib_device *dev)
{
	struct ibcore_events *events = &to_core(dev)->events;

	spin_lock_init(&events->lock);
	INIT_LIST_HEAD(&events->queue);
	INIT_WORK(&events->work, deliver_events);
	INIT_DELAYED_WORK(&events->recheck_work, recheck_ports);
}

int ibcore_events_start(struct ib_device *dev)
{
	size_t i, count = size_mul(rdma_end_port(dev) + 1, ARRAY_SIZE(event_types));
	struct ibcore_events *events = &to_core(dev)->events;
	struct event_slot *slots;

	slots = kvcalloc(count, sizeof(*slots), GFP_KERNEL);
	if (!slots)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		INIT_LIST_HEAD(&slots[i].link);

	spin_lock_irq(&events->lock);
	events->slots = slots;
	spin_unlock_irq(&events->lock);
	return 0;
}

/*
 * Drops pending events, and ignores new ones. ib_dispatch_event() queues the work only
 * under the lock and while there are slots, so nothing can queue it after this.
 */
void ibcore_events_stop(struct ib_device *dev)
{
	struct ibcore_events *events = &to_core(dev)->events;
	struct event_slot *slots;

	cancel_delayed_work_sync(&events->recheck_work);
	spin_lock_irq(&events->lock);
	slots = events->slots;
	events->slots = NULL;
	INIT_LIST_HEAD(&events->queue);
	spin_unlock_irq(&events->lock);

	cancel_work_sync(&events->work);
	kvfree(slots);
}
