// SPDX-License-Identifier: GPL-2.0-only
/*
 * Starts and stops the IB CM. The CM is a client of every device, and keeps a struct cm_device
 * for each.
 */
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "cm/internal.h"

/*
 * The workqueue of the IDs' work items. Handlers run here and may flush ordinary workqueues,
 * which a WQ_MEM_RECLAIM queue must not do, so this queue lacks that flag. In turn nothing may
 * flush this queue, because storage ULPs destroy IDs from WQ_MEM_RECLAIM queues.
 */
struct workqueue_struct *ibcore_cm_wq;

static struct ib_client cm_client;

/* Returns the CM's state for @ib, or NULL if @ib has none or is being removed. */
struct cm_device *cm_device_of(struct ib_device *ib)
{
	struct cm_device *dev = ib_get_client_data(ib, &cm_client);

	return dev && !READ_ONCE(dev->removing) ? dev : NULL;
}

static void cm_device_release(struct kref *ref)
{
	struct cm_device *dev = container_of(ref, struct cm_device, ref);

	xa_destroy(&dev->ids);
	kfree(dev);
}

void cm_device_put(struct cm_device *dev)
{
	kref_put(&dev->ref, cm_device_release);
}

/* Returns the first ID at or after *@index, with a reference, or NULL. */
static struct cm_id *cm_next_id(struct cm_device *dev, unsigned long *index)
{
	struct cm_id *id;

	xa_lock(&dev->ids);
	id = xa_find(&dev->ids, index, ULONG_MAX, XA_PRESENT);
	if (id)
		refcount_inc(&id->ref);
	xa_unlock(&dev->ids);
	return id;
}

/*
 * ULPs have left the device by now, so most of its IDs are destroyed ones in time-wait. Once no
 * received message is pending and every ID has been told of the removal, nothing can send, and
 * the MAD agents can go.
 */
static void cm_remove_device(struct ib_device *ib, void *data)
{
	struct cm_device *dev = data;
	unsigned long index;
	struct cm_id *id;
	u32 num;

	WRITE_ONCE(dev->removing, true);
	smp_mb();	/* pairs with atomic_inc_return() in cm_recv_handler() */
	wait_var_event(&dev->rx_pending, !atomic_read(&dev->rx_pending));

	for (index = 0; (id = cm_next_id(dev, &index)); index++) {
		cm_id_remove_device(id);
		cm_id_put(id);
		cond_resched();
	}
	rdma_for_each_port(ib, num)
		if (dev->ports[num].agent)
			cm_close_port(&dev->ports[num]);
	cm_device_put(dev);
}

static int cm_add_device(struct ib_device *ib)
{
	struct cm_device *dev;
	u32 num;
	int err;

	dev = kzalloc(struct_size(dev, ports, rdma_end_port(ib) + 1), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	kref_init(&dev->ref);
	dev->ib = ib;
	dev->id_salt = get_random_u32() | BIT(31);	/* see cm_id_alloc() for the top bit */
	atomic_set(&dev->next_tid, get_random_u32());
	xa_init_flags(&dev->ids, XA_FLAGS_ALLOC);
	spin_lock_init(&dev->lock);

	rdma_for_each_port(ib, num) {
		dev->ports[num].dev = dev;
		dev->ports[num].num = num;
		if (!rdma_cap_ib_cm(ib, num))
			continue;
		err = cm_open_port(&dev->ports[num]);
		if (err) {
			cm_remove_device(ib, dev);
			return err;
		}
	}
	ib_set_client_data(ib, &cm_client, dev);
	return 0;
}

static struct ib_client cm_client = {
	.name = "cm",
	.add = cm_add_device,
	.remove = cm_remove_device,
};

int ibcore_cm_init(void)
{
	int err;

	cm_counters_init();
	ibcore_cm_wq = alloc_workqueue("ib_cm", WQ_PERCPU, WQ_MAX_ACTIVE);
	if (!ibcore_cm_wq)
		return -ENOMEM;
	err = ib_register_client(&cm_client);
	if (err)
		destroy_workqueue(ibcore_cm_wq);
	return err;
}

void ibcore_cm_exit(void)
{
	ib_unregister_client(&cm_client);
	destroy_workqueue(ibcore_cm_wq);
}
