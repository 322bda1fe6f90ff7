// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes an HCA node live: gives it a softhca device, softibN, whose ports are the
 * node's ports. The node exists before its device does, and outlasts it.
 */
#include "fabric/internal.h"

static unsigned int nr_txqs(const struct fabric_node *node)
{
	return node->id.nr_ports * FABRIC_NR_LANES;
}

/* The device's private data is the array of its ports' txqs. */
static struct softhca_device *alloc_device(const struct fabric_node *node)
{
	struct softhca_txq *txqs = kvcalloc(nr_txqs(node), sizeof(*txqs), GFP_KERNEL);
	struct softhca_device *dev;

	if (!txqs)
		return ERR_PTR(-ENOMEM);
	dev = softhca_device_alloc(&fabric_hca_link_ops, node->id.nr_ports);
	if (IS_ERR(dev)) {
		kvfree(txqs);
		return dev;
	}
	for (unsigned int i = 0; i < nr_txqs(node); i++)
		softhca_txq_init(&txqs[i]);
	dev->priv = txqs;
	return dev;
}

static void attach_ports(struct fabric_node *node, struct softhca_device *dev)
{
	struct softhca_txq *txqs = dev->priv;

	guard(mutex)(&fabric_lock);
	dev->ibdev.node_guid = cpu_to_be64(node->id.guid);
	dev->ibdev.attrs.sys_image_guid = cpu_to_be64(node->id.system_guid);
	memcpy(dev->ibdev.node_desc, node->id.description, IB_DEVICE_NODE_DESC_MAX);
	for (unsigned int num = 1; num <= node->id.nr_ports; num++) {
		struct softhca_port *hca_port = softhca_port(&dev->ibdev, num);
		struct fabric_port *port = &node->ports[num];

		hca_port->priv = port;
		hca_port->pkeys = port->pkeys;
		hca_port->num_pkeys = FABRIC_HCA_PKEYS;
		fabric_port_set_hca(port, hca_port, &txqs[(num - 1) * FABRIC_NR_LANES]);
	}
}

static void detach_and_free(struct fabric_node *node, struct softhca_device *dev)
{
	struct softhca_txq *txqs = dev->priv;

	scoped_guard(mutex, &fabric_lock) {
		for (unsigned int num = 1; num <= node->id.nr_ports; num++) {
			struct fabric_port *port = &node->ports[num];

			fabric_port_set_hca(port, NULL, NULL);
			fabric_update_software_caps(port->endport, 0, FABRIC_SOFTWARE_CAPS);
		}
	}
	softhca_device_free(dev);
	for (unsigned int i = 0; i < nr_txqs(node); i++)
		softhca_txq_destroy(&txqs[i]);
	kvfree(txqs);
}

/* A running SM may have changed @port during registration, when no event could be sent. */
static void replay_port_events(struct fabric_port *port)
{
	if (!port->endport->lid)
		return;
	fabric_port_dispatch_event(port, IB_EVENT_GID_CHANGE);
	fabric_port_dispatch_event(port, IB_EVENT_PKEY_CHANGE);
	if (port->state == IB_PORT_ACTIVE)
		fabric_port_dispatch_event(port, IB_EVENT_PORT_ACTIVE);
}

/*
 * Gives @node a device. The caller holds the node's live_lock. It must not hold
 * fabric_lock, because the RDMA core queries the ports during registration.
 */
int fabric_hca_register(struct fabric_node *node)
{
	struct softhca_device *dev = alloc_device(node);
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	attach_ports(node, dev);
	err = softhca_device_register(dev, "softib%d");
	if (err) {
		detach_and_free(node, dev);
		return err;
	}

	guard(mutex)(&fabric_lock);
	node->device = dev;
	for (unsigned int num = 1; num <= node->id.nr_ports; num++)
		replay_port_events(&node->ports[num]);
	return 0;
}

/* Takes @node's device away. The locks are as for fabric_hca_register(). */
void fabric_hca_unregister(struct fabric_node *node)
{
	struct softhca_device *dev = node->device;

	scoped_guard(mutex, &fabric_lock)
		node->device = NULL;
	ib_unregister_device(&dev->ibdev);
	detach_and_free(node, dev);
}
