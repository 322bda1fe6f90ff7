// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creates and destroys iWARP CM IDs, and starts and stops the layer. An ID stays in memory
 * after its user has destroyed it, until the driver has dropped its references too.
 */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "iwcm/internal.h"

/* Not WQ_MEM_RECLAIM, and never flushed, for the reasons given at ibcore_cm_wq. */
struct workqueue_struct *iwcm_wq;

static void iwcm_free_work(struct work_struct *work)
{
	struct iwcm_id *id = container_of(work, struct iwcm_id, free_work);

	/* A QP is left if the driver has dropped the ID without reporting the handshake's end. */
	if (id->qp)
		id->qp->device->ops.iw_rem_ref(id->qp);
	iwpm_unmap(&id->mapping);
	kfree(id);
}

void iwcm_get(struct iw_cm_id *pub)
{
	refcount_inc(&to_iwcm_id(pub)->ref);
}

/* Context: any. */
void iwcm_put(struct iw_cm_id *pub)
{
	struct iwcm_id *id = to_iwcm_id(pub);

	if (refcount_dec_and_test(&id->ref))
		queue_work(iwcm_wq, &id->free_work);
}

/* Destroys @id without waiting for a running handler. Does nothing the second time. */
void iwcm_destroy_nowait(struct iwcm_id *id)
{
	scoped_guard(mutex, &id->mutex) {
		if (id->destroyed)
			return;
		id->destroyed = true;
		iwcm_run_event(id, IWCM_DESTROY);
	}
	iwcm_put(&id->pub);
}

struct iwcm_id *iwcm_alloc(struct ib_device *device, gfp_t gfp)
{
	struct iwcm_id *id = kzalloc(sizeof(*id), gfp);

	if (!id)
		return NULL;
	id->pub.device = device;
	id->pub.event_handler = iwcm_driver_event_handler;
	id->pub.add_ref = iwcm_get;
	id->pub.rem_ref = iwcm_put;
	refcount_set(&id->ref, 1);
	INIT_WORK(&id->work, iwcm_work);
	INIT_WORK(&id->free_work, iwcm_free_work);
	mutex_init(&id->mutex);
	spin_lock_init(&id->lock);
	return id;
}

/* The caller must keep @device registered until it has destroyed the ID, as an ib_client does. */
struct iw_cm_id *iw_create_cm_id(struct ib_device *device, iw_cm_handler cm_handler, void *context)
{
	struct iwcm_id *id;

	if (!ibcore_iwcm_is_supported(device))
		return ERR_PTR(-EOPNOTSUPP);
	id = iwcm_alloc(device, GFP_KERNEL);
	if (!id)
		return ERR_PTR(-ENOMEM);
	id->pub.cm_handler = cm_handler;
	id->pub.context = context;
	return &id->pub;
}
EXPORT_SYMBOL(iw_create_cm_id);

/* Whether the current task is in the handler of @id, or of a request to the listener @id. */
static bool iwcm_in_handler_of(const struct iwcm_id *id)
{
	struct work_struct *work = current_work();
	const struct iwcm_id *running;

	if (!work || work->func != iwcm_work)
		return false;
	running = container_of(work, struct iwcm_id, work);
	return running == id || running->listener == id;
}

/*
 * Waits for the ID's running handlers, but never for the peer. A handler may destroy its own
 * ID, and must not touch the ID or the event afterwards.
 */
void iw_destroy_cm_id(struct iw_cm_id *cm_id)
{
	struct iwcm_id *id = to_iwcm_id(cm_id);
	int own_handlers;

	iwcm_get(cm_id);
	iwcm_destroy_nowait(id);
	/* A handler that calls this function must not wait for itself. */
	own_handlers = iwcm_in_handler_of(id) ? 1 : 0;
	wait_var_event(&id->running_handlers, atomic_read(&id->running_handlers) <= own_handlers);
	iwcm_put(cm_id);
}
EXPORT_SYMBOL(iw_destroy_cm_id);

bool ibcore_iwcm_is_supported(const struct ib_device *device)
{
	const struct ib_device_ops *ops = &device->ops;

	return ops->iw_add_ref && ops->iw_rem_ref && ops->iw_get_qp && ops->iw_connect &&
	       ops->iw_accept && ops->iw_reject && ops->iw_create_listen && ops->iw_destroy_listen;
}

int ibcore_iwcm_init(void)
{
	int err;

	iwcm_wq = alloc_workqueue("iw_cm", WQ_PERCPU, WQ_MAX_ACTIVE);
	if (!iwcm_wq)
		return -ENOMEM;
	err = iwpm_client_init();
	if (err)
		destroy_workqueue(iwcm_wq);
	return err;
}

void ibcore_iwcm_exit(void)
{
	destroy_workqueue(iwcm_wq);
	iwpm_client_exit();
}
