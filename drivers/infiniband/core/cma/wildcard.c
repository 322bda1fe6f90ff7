// SPDX-License-Identifier: GPL-2.0-only
/*
 * Wildcard listeners, which are bound to no device and serve them all. This file gives each a
 * binding to every device, so that "rdma resource" lists it there. Requests don't use these
 * bindings: they find their listener in port.c.
 */
#include "cma/internal.h"

static LIST_HEAD(cma_wildcards);

static int cma_wildcard_add_binding(struct cma_id *id, struct cma_device *dev)
{
	struct cma_binding *binding;

	if (!rdma_dev_access_netns(dev->ib, cma_dev_addr(id)->net) ||
	    !cma_node_type_allows(id->node_type, dev->ib))
		return 0;
	binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	if (!binding)
		return -ENOMEM;
	list_add_tail(&binding->link, &dev->wildcards);
	list_add_tail(&binding->id_link, &id->wildcard_bindings);
	cma_restrack_add(binding, id, dev);
	return 0;
}

static void cma_wildcard_del_binding(struct cma_binding *binding)
{
	ibcore_res_del(binding->dev->ib, &binding->res);
	list_del(&binding->link);
	list_del(&binding->id_link);
	kfree(binding);
}

/* The caller holds cma_devices_rwsem for writing. */
void cma_wildcard_remove_device(struct cma_device *dev)
{
	struct cma_binding *binding, *next;

	list_for_each_entry_safe(binding, next, &dev->wildcards, link)
		cma_wildcard_del_binding(binding);
}

void cma_wildcard_del(struct cma_id *id)
{
	struct cma_binding *binding, *next;

	if (list_empty_careful(&id->wildcard_link))
		return;
	guard(rwsem_write)(&cma_devices_rwsem);
	list_del_init(&id->wildcard_link);
	list_for_each_entry_safe(binding, next, &id->wildcard_bindings, id_link)
		cma_wildcard_del_binding(binding);
}

/* Gives a listener that has no device a binding on each, present and future. */
int cma_wildcard_add(struct cma_id *id)
{
	struct cma_device *dev;
	int err = 0;

	down_write(&cma_devices_rwsem);
	list_add_tail(&id->wildcard_link, &cma_wildcards);
	list_for_each_entry(dev, &cma_devices, link) {
		err = cma_wildcard_add_binding(id, dev);
		if (err)
			break;
	}
	up_write(&cma_devices_rwsem);
	if (err)
		cma_wildcard_del(id);
	return err;
}

/* Binds every wildcard listener to @dev. The caller holds cma_devices_rwsem for writing. */
int cma_wildcard_add_device(struct cma_device *dev)
{
	struct cma_id *id;
	int err;

	list_for_each_entry(id, &cma_wildcards, wildcard_link) {
		err = cma_wildcard_add_binding(id, dev);
		if (err) {
			cma_wildcard_remove_device(dev);
			return err;
		}
	}
	return 0;
}
