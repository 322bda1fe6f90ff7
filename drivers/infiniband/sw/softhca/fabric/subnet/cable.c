// SPDX-License-Identifier: GPL-2.0-only
/*
 * Connects cables to ports, and takes their links up and down. Both ports of a new link
 * wait in the state Initialize for the subnet manager.
 *
 * The kind of cable that joins two ports of this kernel is here too. Its link trains in no
 * time, and each end reads its credits from the other's buffers.
 */
#include "fabric/subnet/internal.h"

/* The caller holds fabric_lock. */
void fabric_link_down(struct fabric_cable *cable)
{
	if (cable->ends[0]->state == IB_PORT_DOWN)
		return;
	scoped_guard(fabric_traffic) {
		for (int i = 0; i < 2; i++)
			RCU_INIT_POINTER(cable->ends[i]->peer, NULL);
		fabric_cable_flush(cable);
		for (int i = 0; i < 2; i++) {
			fabric_port_flush(cable->ends[i]);
			cable->ends[i]->active = (struct fabric_rate){};
		}
	}
	for (int i = 0; i < 2; i++) {
		fabric_count_error(cable->ends[i], FABRIC_LINK_DOWNED);
		fabric_port_set_state(cable->ends[i], IB_PORT_DOWN);
	}
}

/* The link is down, and the caller holds fabric_lock. */
void fabric_link_up(struct fabric_cable *cable, struct fabric_rate rate)
{
	scoped_guard(fabric_traffic) {
		for (int i = 0; i < 2; i++) {
			cable->ends[i]->active = rate;
			rcu_assign_pointer(cable->ends[i]->peer, cable->ends[!i]);
		}
	}
	for (int i = 0; i < 2; i++)
		fabric_port_set_state(cable->ends[i], IB_PORT_INIT);
}

static void local_train(struct fabric_cable *cable, bool again)
{
	struct fabric_rate rate = fabric_best_rate(fabric_offered_rates(cable, cable->ends[0]),
						   fabric_offered_rates(cable, cable->ends[1]));

	if (!again && fabric_rates_equal(rate, cable->ends[0]->active))
		return;
	fabric_link_down(cable);
	if (rate.width)
		fabric_link_up(cable, rate);
}

static void local_transmit(struct fabric_port *out, struct sk_buff *skb)
{
	fabric_cable_deliver(rcu_dereference(out->peer), skb);
}

static void local_credits_returned(struct fabric_port *in, unsigned int vl)
{
	struct fabric_port *peer = rcu_dereference(in->peer);

	if (peer)
		fabric_schedule_port(peer);
}

/* Also for a cable with both ends on other machines, whose link never comes up here. */
static const struct fabric_cable_ops local_ops = {
	.train = local_train,
	.transmit = local_transmit,
	.credits_returned = local_credits_returned,
};

/**
 * fabric_cable_update() - bring a link into line with the settings of its cable and
 * ports
 * @cable: the cable. Nothing happens unless it is connected.
 *
 * A link whose rate must change goes down first, as a real one does.
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_cable_update(struct fabric_cable *cable)
{
	lockdep_assert_held(&fabric_lock);
	if (cable->ends[0])
		cable->ops->train(cable, false);
}

/**
 * fabric_port_retrain() - take a port's link down, and train it again
 * @port: the port. Nothing happens unless it has a cable.
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_port_retrain(struct fabric_port *port)
{
	struct fabric_cable *cable = fabric_port_cable(port);

	if (cable)
		cable->ops->train(cable, true);
}

/**
 * fabric_cable_connect() - connect two ports, and train their link
 * @cable: a cable whose rating and limit are set
 * @a: one port
 * @b: the other port
 *
 * Context: The caller holds fabric_lock.
 * Return: 0, -EINVAL if @a is @b, -EBUSY if the cable or a port is already connected, or
 * the error from opening a socket to another machine.
 */
int fabric_cable_connect(struct fabric_cable *cable, struct fabric_port *a, struct fabric_port *b)
{
	lockdep_assert_held(&fabric_lock);
	if (a == b)
		return -EINVAL;
	if (cable->ends[0] || fabric_port_cable(a) || fabric_port_cable(b))
		return -EBUSY;

	if (a->node->remote == b->node->remote) {
		cable->ops = &local_ops;
		fabric_cable_set_delay(cable, cable->delay_ms);
	} else {
		int err = fabric_remote_connect(cable, a->node->remote ? b : a,
						a->node->remote ? a : b);

		if (err)
			return err;
	}
	cable->ends[0] = a;
	cable->ends[1] = b;
	for (int i = 0; i < 2; i++) {
		/* Hold the node: its rmdir can race with the symlink that connects the cable. */
		refcount_inc(&cable->ends[i]->node->refs);
		fabric_port_set_supported_rates(cable->ends[i], cable->rated);
		rcu_assign_pointer(cable->ends[i]->cable, cable);
	}
	fabric_cable_update(cable);
	return 0;
}

/**
 * fabric_cable_disconnect() - take a link down, and detach its cable from both ports
 * @cable: a connected cable. Direct copies may read it until an RCU grace period has passed.
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_cable_disconnect(struct fabric_cable *cable)
{
	lockdep_assert_held(&fabric_lock);
	fabric_link_down(cable);
	timer_delete_sync(&cable->delay_timer);
	scoped_guard(fabric_traffic) {
		for (int i = 0; i < 2; i++)
			RCU_INIT_POINTER(cable->ends[i]->cable, NULL);
	}
	if (cable->remote)
		fabric_remote_disconnect(cable);
	for (int i = 0; i < 2; i++) {
		fabric_node_put(cable->ends[i]->node);
		cable->ends[i] = NULL;
	}
}
