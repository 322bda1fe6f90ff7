// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of an IB CM ID: its creation, the work item that handles its messages and timeouts,
 * and its destruction.
 *
 * An ID ends in two steps. Its user destroys it, after which the handler is not called again.
 * When the protocol has also returned to IDLE, the ID is unhashed: taken out of the device's
 * indexes. The last reference then frees it.
 */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "cm/internal.h"

/*
 * The most messages that wait for one ID. A connection has at most three different messages in
 * flight, so a full queue holds mostly duplicates.
 */
#define CM_RX_QUEUE_LIMIT 16

/* Context: may sleep. */
void cm_id_put(struct cm_id *id)
{
	if (!refcount_dec_and_test(&id->ref))
		return;
	/* The ID is unhashed, so a timer that is running now queues no work. */
	timer_shutdown_sync(&id->timer);
	cm_device_put(id->dev);
	kfree(id);
}

static void cm_id_clear_avs(struct cm_id *id)
{
	cm_av_clear(&id->av);
	cm_av_clear(&id->alt_av);
}

/*
 * Unlocks @id, and unhashes it if it is both destroyed and idle. Nothing can queue the work of
 * an unhashed ID: no lookup finds it, no row of the state table applies to it, and
 * cm_id_enqueue() refuses it. The caller must hold a reference of its own.
 */
static void cm_id_unlock_maybe_unhash(struct cm_id *id)
	__releases(&id->lock)
{
	bool unhash = id->destroyed && id->state == CM_IDLE && !id->unhashed;

	if (unhash) {
		id->unhashed = true;
		cm_key_remove(id, CM_BY_PEER_ID);
		cm_key_remove(id, CM_BY_PEER_QP);
		cm_id_clear_avs(id);
	}
	spin_unlock_irq(&id->lock);
	if (unhash) {
		xa_erase(&id->dev->ids, ntohl(id->pub.local_id) ^ id->dev->id_salt);
		refcount_dec(&id->ref);
	}
}

/* Destroys @id without waiting for a running handler. Does nothing the second time. */
void cm_id_destroy_nowait(struct cm_id *id)
{
	spin_lock_irq(&id->lock);
	if (!id->destroyed) {
		id->destroyed = true;
		if (id->qp.type == IB_QPT_XRC_TGT && cm_find_rule(id, CM_DESTROY_XRC_TGT))
			cm_transition(id, CM_DESTROY_XRC_TGT);
		else
			cm_transition(id, CM_DESTROY);
	}
	cm_id_unlock_maybe_unhash(id);
}

/* Returns @id to IDLE for good, and drops its references to the device's GIDs. */
void cm_id_remove_device(struct cm_id *id)
{
	spin_lock_irq(&id->lock);
	cm_transition(id, CM_DEVICE_REMOVAL);
	id->device_removed = true;
	cm_id_clear_avs(id);
	cm_id_unlock_maybe_unhash(id);
}

/* Ends a handler call that was counted in running_handlers, and wakes ib_destroy_cm_id(). */
void cm_id_handler_done(struct cm_id *id)
{
	atomic_dec(&id->running_handlers);
	smp_mb__after_atomic();	/* as wake_up_var() requires */
	wake_up_var(&id->running_handlers);
}

/*
 * Runs the handler, unless the ID has been destroyed. A non-zero result destroys the ID. Only
 * the ID's work item may call this.
 */
void cm_id_call_handler(struct cm_id *id, const struct ib_cm_event *event)
{
	bool destroyed;
	int ret;

	spin_lock_irq(&id->lock);
	destroyed = id->destroyed;
	if (!destroyed)
		atomic_inc(&id->running_handlers);
	spin_unlock_irq(&id->lock);
	if (destroyed)
		return;

	ret = id->pub.cm_handler(&id->pub, event);
	if (ret)
		cm_id_destroy_nowait(id);
	cm_id_handler_done(id);
}

/* Handles one notification, message or timeout of @id. Returns false if there was none. */
static bool cm_id_process_one(struct cm_id *id)
{
	const struct cm_rule *rule;
	struct cm_rx_msg *rx = NULL;
	int report = CM_NO_REPORT;

	spin_lock_irq(&id->lock);
	if (id->comm_est_pending) {
		id->comm_est_pending = false;
		report = IB_CM_USER_ESTABLISHED;
	} else if (id->rx_queue_len) {
		rx = list_first_entry(&id->rx_queue, struct cm_rx_msg, link);
		list_del(&rx->link);
		id->rx_queue_len--;
	} else if (id->timer_armed && time_after_eq(jiffies, id->deadline)) {
		rule = cm_handle_timeout(id);
		if (rule)
			report = rule->report;
	} else {
		id->work_queued = false;
		cm_id_unlock_maybe_unhash(id);
		return false;
	}
	spin_unlock_irq(&id->lock);

	if (rx) {
		cm_receive(id, rx);
		cm_rx_free(rx);
	} else if (report != CM_NO_REPORT) {
		struct ib_cm_event event = { .event = report };

		if (report != IB_CM_USER_ESTABLISHED && report != IB_CM_TIMEWAIT_EXIT)
			event.param.send_status = IB_WC_RESP_TIMEOUT_ERR;
		cm_id_call_handler(id, &event);
	}
	return true;
}

static void cm_id_work(struct work_struct *work)
{
	struct cm_id *id = container_of(work, struct cm_id, work);

	while (cm_id_process_one(id))
		cond_resched();
	cm_id_put(id);
}

void cm_id_queue_work(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);
	if (id->work_queued || id->unhashed)
		return;
	id->work_queued = true;
	refcount_inc(&id->ref);
	queue_work(ibcore_cm_wq, &id->work);
}

static void cm_id_timer(struct timer_list *timer)
{
	struct cm_id *id = timer_container_of(id, timer, timer);
	unsigned long flags;

	spin_lock_irqsave(&id->lock, flags);
	cm_id_queue_work(id);
	spin_unlock_irqrestore(&id->lock, flags);
}

/* Queues @rx for @id. Returns false if the ID is unhashed or full; the caller then keeps @rx. */
bool cm_id_enqueue(struct cm_id *id, struct cm_rx_msg *rx)
{
	lockdep_assert_held(&id->lock);
	if (id->unhashed || id->rx_queue_len == CM_RX_QUEUE_LIMIT)
		return false;
	list_add_tail(&rx->link, &id->rx_queue);
	id->rx_queue_len++;
	cm_id_queue_work(id);
	return true;
}

/* Returns an idle ID with no handler, or NULL. Its one reference lasts until it is unhashed. */
struct cm_id *cm_id_alloc(struct cm_device *dev)
{
	struct cm_id *id;
	u32 index;
	int tree;

	id = kzalloc(sizeof(*id), GFP_KERNEL);
	if (!id)
		return NULL;
	id->pub.device = dev->ib;
	id->pub.remote_cm_qpn = 1;
	id->dev = dev;
	refcount_set(&id->ref, 1);
	spin_lock_init(&id->lock);
	INIT_LIST_HEAD(&id->rx_queue);
	INIT_WORK(&id->work, cm_id_work);
	timer_setup(&id->timer, cm_id_timer, 0);
	for (tree = 0; tree < CM_TREES; tree++)
		RB_CLEAR_NODE(&id->keys[tree].node);

	/* Bit 31 is set in the salt and clear in every index, so no communication ID is zero. */
	xa_lock(&dev->ids);
	if (__xa_alloc_cyclic(&dev->ids, &index, id, xa_limit_31b, &dev->next_id, GFP_KERNEL) < 0) {
		xa_unlock(&dev->ids);
		kfree(id);
		return NULL;
	}
	id->pub.local_id = htonl(index ^ dev->id_salt);
	kref_get(&dev->ref);
	xa_unlock(&dev->ids);
	return id;
}

struct ib_cm_id *ib_create_cm_id(struct ib_device *device, ib_cm_handler cm_handler, void *context)
{
	struct cm_device *dev = cm_device_of(device);
	struct cm_id *id;

	if (!dev)
		return ERR_PTR(-ENODEV);
	id = cm_id_alloc(dev);
	if (!id)
		return ERR_PTR(-ENOMEM);
	id->pub.cm_handler = cm_handler;
	id->pub.context = context;
	return &id->pub;
}
EXPORT_SYMBOL(ib_create_cm_id);

/* Whether the current task is in the handler of @id, or of a request to the listener @id. */
static bool cm_in_handler_of(const struct cm_id *id)
{
	struct work_struct *work = current_work();
	const struct cm_id *running;

	if (!work || work->func != cm_id_work)
		return false;
	running = container_of(work, struct cm_id, work);
	return running == id || running->listener == id;
}

/*
 * Waits for the ID's running handlers, but never for the peer. A handler may destroy its own
 * ID, and must not touch the ID or the event afterwards.
 */
void ib_destroy_cm_id(struct ib_cm_id *cm_id)
{
	struct cm_id *id = to_cm_id(cm_id);
	int own_handlers;

	might_sleep();
	if (cm_listener_put_share(id))
		return;
	refcount_inc(&id->ref);
	cm_id_destroy_nowait(id);
	/* A handler that calls this function must not wait for itself. */
	own_handlers = cm_in_handler_of(id) ? 1 : 0;
	wait_var_event(&id->running_handlers, atomic_read(&id->running_handlers) <= own_handlers);
	cm_id_put(id);
}
EXPORT_SYMBOL(ib_destroy_cm_id);
