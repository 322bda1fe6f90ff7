// SPDX-License-Identifier: GPL-2.0-only
/*
 * A port's logical state (Down, Initialize, Armed or Active) and its physical state
 * (IBA 7.2 and 14.2.5.6). If the port belongs to a live HCA, this file also passes
 * changes on to the device.
 */
#include "fabric/subnet/internal.h"

/**
 * fabric_port_phys_state() - a port's PortInfo:PortPhysicalState
 * @port: the port
 *
 * Return: Disabled, Polling or LinkUp. Training takes no time, so no other state is
 * seen.
 */
enum ib_port_phys_state fabric_port_phys_state(const struct fabric_port *port)
{
	if (port->disabled)
		return IB_PORT_PHYS_STATE_DISABLED;
	return READ_ONCE(port->state) == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING :
							IB_PORT_PHYS_STATE_LINK_UP;
}

/**
 * fabric_port_set_state() - change a port's logical state
 * @port: the port
 * @state: the new state. The caller has checked that the transition is legal.
 *
 * Every change of state goes through here. A live HCA gets an event if the port enters
 * or leaves Active, and a switch tells the SM if the port enters or leaves Down.
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_port_set_state(struct fabric_port *port, enum ib_port_state state)
{
	struct fabric_switch *sw = port->node->sw;
	enum ib_port_state old = port->state;

	lockdep_assert_held(&fabric_lock);
	if (state == old)
		return;
	WRITE_ONCE(port->state, state);

	if (state == IB_PORT_ACTIVE)
		fabric_port_dispatch_event(port, IB_EVENT_PORT_ACTIVE);
	else if (old == IB_PORT_ACTIVE)
		fabric_port_dispatch_event(port, IB_EVENT_PORT_ERR);
	if (sw && (old == IB_PORT_DOWN || state == IB_PORT_DOWN)) {
		sw->state_changed = true;
		port->node->agents->link_state_changed(port->endport);
	}
}

/**
 * fabric_port_apply_settings() - act on a port's new LMC, MTU or number of lanes
 * @port: the port
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_port_apply_settings(struct fabric_port *port)
{
	struct softhca_port *hca_port;

	hca_port = rcu_dereference_protected(port->hca_port, lockdep_is_held(&fabric_lock));
	if (hca_port) {
		WRITE_ONCE(hca_port->lmc, port->endport->lmc);
		WRITE_ONCE(hca_port->mtu, port->mtu);
	}
	guard(fabric_traffic)();
	fabric_schedule_port(port);
}

/**
 * fabric_port_set_hca() - make a port that of a live HCA, or undo that
 * @port: the port
 * @hca_port: the device's port, or NULL
 * @txqs: FABRIC_NR_LANES transmit queues, or NULL. The subnet wakes them until this is undone.
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_port_set_hca(struct fabric_port *port, struct softhca_port *hca_port,
			 struct softhca_txq *txqs)
{
	scoped_guard(fabric_traffic) {
		port->txqs = txqs;
		rcu_assign_pointer(port->hca_port, hca_port);
	}
	fabric_port_apply_settings(port);
}

/**
 * fabric_port_dispatch_event() - report an asynchronous event of a port to the RDMA
 * core
 * @port: the port. Nothing happens unless its node has a registered device.
 * @type: the event
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_port_dispatch_event(struct fabric_port *port, enum ib_event_type type)
{
	struct softhca_device *dev = port->node->device;

	lockdep_assert_held(&fabric_lock);
	if (dev)
		ib_dispatch_event(&(struct ib_event){
			.device = &dev->ibdev,
			.element.port_num = port->num,
			.event = type,
		});
}
