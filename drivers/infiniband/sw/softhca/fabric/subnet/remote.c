// SPDX-License-Identifier: GPL-2.0-only
/*
 * Our end of a remote cable: its operations, and what it sends.
 *
 * A link lasts for one session of each end. It comes up when a status echoes our session,
 * which no old datagram can do. An end starts a new session when its port must train again,
 * when the other end has, or after a silence. Sessions change under the traffic lock, and
 * the ports' states follow in a work item, which can take fabric_lock.
 */
#include <linux/hashtable.h>

#include "fabric/subnet/remote.h"

/* Credits bound the data that waits to be sent. This bounds the SMPs. */
#define MAX_SMPS	1024

static DEFINE_HASHTABLE(remotes_by_guid, 10);	/* by our end's node; under the traffic lock */

struct fabric_remote *fabric_remote_find(const struct fabric_machine *machine, u64 guid, u8 port)
{
	struct fabric_remote *remote;

	hash_for_each_possible(remotes_by_guid, remote, by_guid, guid)
		if (remote->port->node->id.guid == guid && remote->port->num == port)
			return remote->machine == machine ? remote : NULL;
	return NULL;
}

static void start_sending(struct fabric_remote *remote)
{
	if (!list_empty(&remote->sender_link))
		return;
	list_add_tail(&remote->sender_link, &remote->machine->senders);
	fabric_machine_kick(remote->machine);
}

void fabric_remote_send_status(struct fabric_remote *remote)
{
	remote->status_due = true;
	start_sending(remote);
}

static void drop_frames(struct fabric_remote *remote)
{
	__skb_queue_purge(&remote->smps);
	__skb_queue_purge(&remote->frames);
	kfree_skb(remote->partial);
	remote->partial = NULL;
}

/* Ends the link, if there is one, and looks for the far end again. */
void fabric_remote_start_session(struct fabric_remote *remote)
{
	drop_frames(remote);
	memset(remote->lanes, 0, sizeof(remote->lanes));
	remote->rate = (struct fabric_rate){};
	remote->session = get_random_u32_above(0);
	remote->silence_ms = 0;
	fabric_remote_send_status(remote);
	fabric_machines_update_links();
}

/* Called every SOFTHCA_CABLE_STATUS_MS. Time in which this machine stood still is no silence. */
void fabric_remote_tick(struct fabric_remote *remote)
{
	if (remote->rate.width)
		remote->silence_ms += SOFTHCA_CABLE_STATUS_MS;
	if (remote->silence_ms > SOFTHCA_CABLE_TIMEOUT_MS)
		fabric_remote_start_session(remote);
	else
		fabric_remote_send_status(remote);
}

/* Brings the ports' link into line with the session. The caller holds fabric_lock. */
void fabric_remote_update_link(struct fabric_remote *remote)
{
	struct fabric_rate rate;
	u32 session;

	scoped_guard(fabric_traffic) {
		rate = remote->rate;
		session = remote->session;
	}
	if (session == remote->linked_session)
		return;
	fabric_link_down(remote->cable);
	if (rate.width) {
		remote->linked_session = session;
		fabric_link_up(remote->cable, rate);
	}
}

static void remote_train(struct fabric_cable *cable, bool again)
{
	struct fabric_remote *remote = cable->remote;
	struct fabric_rate offer = fabric_offered_rates(cable, remote->port);

	scoped_guard(fabric_traffic) {
		if (again || !fabric_rates_equal(offer, remote->offer)) {
			remote->offer = offer;
			fabric_remote_start_session(remote);
		}
	}
	fabric_remote_update_link(remote);
}

static void remote_transmit(struct fabric_port *out, struct sk_buff *skb)
{
	struct fabric_remote *remote = rcu_dereference(out->cable)->remote;
	const struct fabric_packet *packet = fabric_packet(skb);

	if (!remote->rate.width) {
		fabric_drop_packet(out, skb, FABRIC_INACTIVE_DISCARDS);
		return;
	}
	if (!packet->smp) {
		remote->lanes[packet->vl].charged += fabric_blocks(packet);
		remote->stand_in->lanes[packet->vl].used += fabric_blocks(packet);
		__skb_queue_tail(&remote->frames, skb);
	} else if (skb_queue_len(&remote->smps) < MAX_SMPS) {
		__skb_queue_tail(&remote->smps, skb);
	} else {
		fabric_drop_packet(out, skb, FABRIC_VL15_DROPPED);
	}
	start_sending(remote);
}

static u32 freed_blocks(const struct fabric_remote *remote, unsigned int vl)
{
	return remote->lanes[vl].received - remote->port->lanes[vl].used;
}

/* Sends a status ahead of its time if the far end can use a quarter of a buffer more. */
void fabric_remote_report_credits(struct fabric_remote *remote, unsigned int vl)
{
	s32 unreported = freed_blocks(remote, vl) - remote->lanes[vl].reported;

	if (unreported >= SOFTHCA_CABLE_BUFFER_BLOCKS / 4)
		fabric_remote_send_status(remote);
}

static void remote_credits_returned(struct fabric_port *in, unsigned int vl)
{
	fabric_remote_report_credits(rcu_dereference(in->cable)->remote, vl);
}

static const struct fabric_cable_ops remote_ops = {
	.train = remote_train,
	.transmit = remote_transmit,
	.credits_returned = remote_credits_returned,
};

static void fill_status(struct fabric_remote *remote, struct softhca_cable_status *status)
{
	*status = (struct softhca_cable_status){
		.guid = cpu_to_be64(remote->port->node->id.guid),
		.port = remote->port->num,
		.widths = remote->offer.width,
		.speeds = remote->offer.speed,
	};
	for (int vl = 0; vl < FABRIC_DATA_VLS; vl++) {
		remote->lanes[vl].reported = freed_blocks(remote, vl);
		status->sent[vl] = cpu_to_be32(remote->lanes[vl].sent);
		status->freed[vl] = cpu_to_be32(remote->lanes[vl].reported);
	}
}

/* Takes what is most urgent: a status, which leaves *@skb NULL, then SMPs, then data. */
static bool take_message(struct fabric_remote *remote, struct sk_buff **skb)
{
	*skb = NULL;
	if (remote->status_due) {
		remote->status_due = false;
		fill_status(remote, &remote->machine->body.status);
		return true;
	}
	*skb = __skb_dequeue(&remote->smps);
	if (*skb)
		return true;
	*skb = __skb_dequeue(&remote->frames);
	if (*skb)
		remote->lanes[fabric_packet(*skb)->vl].sent += fabric_blocks(fabric_packet(*skb));
	return *skb;
}

/*
 * Takes the next message for @machine, from each cable in turn, and fills in @header up to
 * its sequence. The message is the packet *@skb or, if that is NULL, @machine->body.status.
 * Returns false if there is none.
 */
bool fabric_remote_dequeue(struct fabric_machine *machine, struct softhca_cable_header *header,
			   struct sk_buff **skb)
{
	struct fabric_remote *remote, *next;

	list_for_each_entry_safe(remote, next, &machine->senders, sender_link) {
		if (!take_message(remote, skb)) {
			list_del_init(&remote->sender_link);
			continue;
		}
		list_move_tail(&remote->sender_link, &machine->senders);
		*header = (struct softhca_cable_header){
			.magic = cpu_to_be32(SOFTHCA_CABLE_MAGIC),
			.type = *skb ? SOFTHCA_CABLE_FRAME : SOFTHCA_CABLE_STATUS,
			.port = remote->stand_in->num,
			.hops = *skb ? fabric_packet(*skb)->hops : 0,
			.guid = cpu_to_be64(remote->stand_in->node->id.guid),
			.session = cpu_to_be32(remote->session),
			.peer_session = cpu_to_be32(remote->peer_session),
			.sequence = cpu_to_be32(++remote->tx_sequence),
		};
		return true;
	}
	return false;
}

/* Makes @cable a remote one. The caller holds fabric_lock, and trains the link next. */
int fabric_remote_connect(struct fabric_cable *cable, struct fabric_port *port,
			  struct fabric_port *stand_in)
{
	struct fabric_remote *remote = kzalloc(sizeof(*remote), GFP_KERNEL);
	struct fabric_machine *machine;

	if (!remote)
		return -ENOMEM;
	machine = fabric_machine_get(&stand_in->node->id.address);
	if (IS_ERR(machine)) {
		kfree(remote);
		return PTR_ERR(machine);
	}
	remote->cable = cable;
	remote->port = port;
	remote->stand_in = stand_in;
	remote->machine = machine;
	INIT_LIST_HEAD(&remote->sender_link);
	__skb_queue_head_init(&remote->smps);
	__skb_queue_head_init(&remote->frames);
	cable->remote = remote;
	cable->ops = &remote_ops;
	cable->buffer_blocks = SOFTHCA_CABLE_BUFFER_BLOCKS;

	guard(fabric_traffic)();
	list_add_tail(&remote->machine_link, &machine->cables);
	hash_add(remotes_by_guid, &remote->by_guid, port->node->id.guid);
	fabric_remote_start_session(remote);
	return 0;
}

/* The link is down, and the ports have let go of @cable. The caller holds fabric_lock. */
void fabric_remote_disconnect(struct fabric_cable *cable)
{
	struct fabric_remote *remote = cable->remote;

	/* Tell the far end, which would otherwise notice only by the silence. */
	scoped_guard(fabric_traffic) {
		remote->offer = (struct fabric_rate){};
		fabric_remote_start_session(remote);
		list_move(&remote->sender_link, &remote->machine->senders);
	}
	flush_work(&remote->machine->send_work);

	scoped_guard(fabric_traffic) {
		hash_del(&remote->by_guid);
		list_del(&remote->machine_link);
		list_del(&remote->sender_link);
	}
	fabric_machine_put(remote->machine);
	cable->remote = NULL;
	kfree(remote);
}
