/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Remote cables: those with one end on another machine. They carry frames and credits in
 * UDP datagrams, whose format is in <uapi/rdma/softhca_cable.h>.
 *
 * The far node has a stand-in here, which never gets a packet. The buffers of its port show
 * what the real ones hold as far as we know, so lane.c finds credits as on any other cable.
 *
 *   remote.c          the cable's operations, its sessions, and what it sends
 *   remote_receive.c  checks datagrams, and puts frames together from them
 *   machine.c         the socket that all cables to one machine share
 */
#ifndef SOFTHCA_FABRIC_SUBNET_REMOTE_H
#define SOFTHCA_FABRIC_SUBNET_REMOTE_H

#include <uapi/rdma/softhca_cable.h>

#include "fabric/subnet/internal.h"

static_assert(sizeof(struct softhca_cable_header) == 32);
static_assert(sizeof(struct softhca_cable_status) == 80);
static_assert(SOFTHCA_CABLE_VLS == FABRIC_DATA_VLS);

/**
 * struct fabric_machine - another machine that has nodes of the fabric
 * @link: in the list of machines; under fabric_lock
 * @address: its address
 * @sock: bound to our own address and connected to @address, so it gets nothing else
 * @cables: the cables that lead there; changed under both fabric_lock and the traffic lock
 * @senders: those that have something to send; under the traffic lock
 * @timer: has each cable send a status, and notices silence
 * @send_work: sends
 * @body: what @send_work is sending
 */
struct fabric_machine {
	struct list_head link;
	union fabric_address address;
	struct socket *sock;
	struct list_head cables;
	struct list_head senders;
	struct timer_list timer;
	struct work_struct send_work;
	union {
		struct softhca_cable_status status;
		u8 frame[FABRIC_MAX_FRAME];
	} body;
};

/**
 * struct fabric_remote - our end of a remote cable
 * @cable: the cable
 * @port: its port here
 * @stand_in: its port at the stand-in of the far node
 * @machine: where that node is
 * @machine_link: in @machine->cables
 * @sender_link: in @machine->senders, or empty
 * @by_guid: in the table that finds the cable of a datagram
 * @linked_session: the session for which the ports' link was last brought up; under
 *	fabric_lock
 * @offer: the rates that we offer in this session
 * @rate: what both ends have agreed on; zeroes until then
 * @session: ours
 * @peer_session: the far end's, as last heard
 * @silence_ms: the time since the far end was last heard in this session
 * @status_due: a status is to be sent
 * @smps: the SMPs to send
 * @frames: the other packets to send
 * @tx_sequence: that of the last status or frame sent
 * @rx_sequence: that of the last one received
 * @partial: the pieces so far of the frame with @rx_sequence, or NULL
 * @lanes: counts of blocks in this session
 * @lanes.charged: those that have taken credits
 * @lanes.sent: those of @lanes.charged that have left @frames
 * @lanes.received: those that the far end has sent, even if they were lost
 * @lanes.reported: the freed ones, as our last status gave them
 *
 * The traffic lock covers the fields from @offer on.
 */
struct fabric_remote {
	struct fabric_cable *cable;
	struct fabric_port *port;
	struct fabric_port *stand_in;
	struct fabric_machine *machine;
	struct list_head machine_link;
	struct list_head sender_link;
	struct hlist_node by_guid;
	u32 linked_session;

	struct fabric_rate offer, rate;
	u32 session;
	u32 peer_session;
	unsigned int silence_ms;
	bool status_due;
	struct sk_buff_head smps, frames;
	u32 tx_sequence;
	u32 rx_sequence;
	struct sk_buff *partial;
	struct {
		u32 charged, sent, received, reported;
	} lanes[FABRIC_DATA_VLS];
};

/* remote.c. These run under the traffic lock, except the last. */
struct fabric_remote *fabric_remote_find(const struct fabric_machine *machine, u64 guid, u8 port);
void fabric_remote_send_status(struct fabric_remote *remote);
void fabric_remote_start_session(struct fabric_remote *remote);
void fabric_remote_report_credits(struct fabric_remote *remote, unsigned int vl);
void fabric_remote_tick(struct fabric_remote *remote);
bool fabric_remote_dequeue(struct fabric_machine *machine, struct softhca_cable_header *header,
			   struct sk_buff **skb);
void fabric_remote_update_link(struct fabric_remote *remote);

/* remote_receive.c */
void fabric_remote_receive(struct fabric_machine *machine, const struct sk_buff *skb,
			   unsigned int offset);

/* machine.c */
struct fabric_machine *fabric_machine_get(const union fabric_address *address);
void fabric_machine_put(struct fabric_machine *machine);
void fabric_machine_kick(struct fabric_machine *machine);
void fabric_machines_update_links(void);

#endif
