/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of the subnet share. A function that is given a packet's skb runs under
 * the traffic lock, and takes the skb over unless it says otherwise.
 */
#ifndef SOFTHCA_FABRIC_SUBNET_INTERNAL_H
#define SOFTHCA_FABRIC_SUBNET_INTERNAL_H

#include "fabric/subnet/subnet.h"

/* The receive buffer of each lane, on a cable between two ports of this kernel */
#define FABRIC_BUFFER_BLOCKS	(SZ_64K / FABRIC_BLOCK_SIZE)

/**
 * struct fabric_cable_ops - what differs between the kinds of cable
 * @train: Bring the link into line with the settings of the cable and its ports, by
 *	fabric_link_down() and fabric_link_up(), now or later. If again is true, take it
 *	down in any case. Called under fabric_lock.
 * @transmit: Carry a packet that leaves by out, whose link is up and has the credits. It
 *	must come to take up that much of the peer's buffer.
 * @credits_returned: A packet has left the buffer of lane vl of in. The link may be down.
 *
 * The last two are called under the traffic lock.
 */
struct fabric_cable_ops {
	void (*train)(struct fabric_cable *cable, bool again);
	void (*transmit)(struct fabric_port *out, struct sk_buff *skb);
	void (*credits_returned)(struct fabric_port *in, unsigned int vl);
};

/* Counts @packets packets like @packet, of @bytes in all. Bottom halves are off. */
static __always_inline void fabric_count_traffic(struct fabric_port *port, bool received,
						 const struct fabric_packet *packet, u32 packets,
						 u64 bytes)
{
	bool multicast = fabric_is_multicast(packet->dlid);

	this_cpu_add(port->traffic->dir[received].words, bytes / 4);
	this_cpu_add(port->traffic->dir[received].packets[multicast], packets);
	if (packet->sl)
		atomic64_add(bytes / 4, &port->counters.sl_words[received][packet->sl]);
	if (packet->vl && received) {
		atomic64_add(bytes / 4, &port->counters.vl_words[packet->vl]);
		atomic64_add(packets, &port->counters.vl_packets[packet->vl]);
	}
}

/* If this is false, packets skip the faults and direct copies may cross @cable. */
static inline bool fabric_cable_has_faults(const struct fabric_cable *cable)
{
	return READ_ONCE(cable->drop_ppm) || READ_ONCE(cable->duplicate_ppm) ||
	       READ_ONCE(cable->delay_ms) || atomic_read(&cable->drop_nth) ||
	       atomic_read(&cable->duplicate_nth);
}

/* The arbitration tables don't apply to a port that has only one data VL. */
static inline bool fabric_has_one_lane(const struct fabric_port *port)
{
	return READ_ONCE(port->operational_vls) == 1;
}

/* A mask of the lanes that can ever send. It needs no lock. */
static inline unsigned int fabric_arbiter_vls(const struct fabric_port *port)
{
	const struct fabric_arbitration_table *tables = port->arbiter.tables;

	if (fabric_has_one_lane(port))
		return GENMASK(FABRIC_DATA_VLS - 1, 0);
	return READ_ONCE(tables[0].vls) | READ_ONCE(tables[1].vls);
}

static inline struct fabric_cable *fabric_port_cable(const struct fabric_port *port)
{
	return rcu_dereference_protected(port->cable, lockdep_is_held(&fabric_lock));
}

static inline bool fabric_rates_equal(struct fabric_rate a, struct fabric_rate b)
{
	return a.width == b.width && a.speed == b.speed;
}

/* node.c */
void fabric_node_put(struct fabric_node *node);

/* counters.c */
void fabric_count_error(struct fabric_port *port, enum fabric_counter error);
void fabric_count_damage(struct fabric_port *port);
void fabric_clear_counters(struct fabric_port *port);

/* rate.c */
void fabric_port_set_supported_rates(struct fabric_port *port, struct fabric_rate rated);
struct fabric_rate fabric_offered_rates(const struct fabric_cable *cable,
					const struct fabric_port *port);
struct fabric_rate fabric_best_rate(struct fabric_rate a, struct fabric_rate b);
unsigned int fabric_speed_mbps(u8 speed);
unsigned int fabric_rate_mbps(struct fabric_rate rate);

/* cable.c */
void fabric_link_down(struct fabric_cable *cable);
void fabric_link_up(struct fabric_cable *cable, struct fabric_rate rate);

/* cable_fault.c */
void fabric_cable_deliver(struct fabric_port *to, struct sk_buff *skb);
void fabric_cable_flush(struct fabric_cable *cable);

/* remote.c and machine.c */
int fabric_remote_connect(struct fabric_cable *cable, struct fabric_port *port,
			  struct fabric_port *stand_in);
void fabric_remote_disconnect(struct fabric_cable *cable);
int fabric_machines_init(void);
void fabric_machines_exit(void);

/* rules.c */
bool fabric_owns_lid(const struct fabric_endport *endport, u16 lid);
enum fabric_counter fabric_check_egress(const struct fabric_port *out,
					const struct fabric_packet *packet);
enum fabric_counter fabric_check_ingress(const struct fabric_port *port,
					 const struct fabric_packet *packet);
bool fabric_is_addressed_to(const struct fabric_port *port, const struct softhca_rx_addrs *addr,
			    bool smp);

/* forward.c */
void fabric_receive(struct sk_buff *skb);
void fabric_drop_packet(struct fabric_port *port, struct sk_buff *skb, enum fabric_counter error);
struct sk_buff *fabric_copy_packet(struct sk_buff *skb);

/* directed_route.c */
enum fabric_dr_action {
	FABRIC_DR_DROP,
	FABRIC_DR_LOCAL,	/* it is for this node's SMA */
	FABRIC_DR_BY_PORT,	/* it leaves by the given port */
	FABRIC_DR_BY_LID,	/* it goes on by its new DLID */
};

enum fabric_dr_action fabric_route_directed(struct fabric_port *in_port, struct sk_buff *skb,
					    struct fabric_port **out);

/* traffic.c */
extern u64 fabric_clock;

void fabric_traffic_lock(void);
void fabric_traffic_unlock(void);
void fabric_queue_arrival(struct sk_buff *skb);
u64 fabric_port_free_at(const struct fabric_port *port);
void fabric_schedule_port(struct fabric_port *port);
void fabric_unschedule_port(struct fabric_port *port);
void fabric_traffic_init(void);
void fabric_traffic_exit(void);

DEFINE_LOCK_GUARD_0(fabric_traffic, fabric_traffic_lock(), fabric_traffic_unlock())

/* lane.c */
void fabric_output(struct fabric_port *out, struct sk_buff *skb);
void fabric_serve_port(struct fabric_port *port);
bool fabric_lane_has_credits(const struct fabric_port *port, unsigned int vl);
bool fabric_lane_has_room(const struct fabric_port *port, unsigned int index, bool urgent);
struct softhca_txq *fabric_lane_admit(struct fabric_port *port, unsigned int index,
				      enum softhca_xmit_flags xmit_flags);
void fabric_lane_discard(struct fabric_port *port, unsigned int vl, unsigned int count,
			 enum fabric_counter error);
void fabric_take_buffer(struct fabric_packet *packet, struct fabric_port *port, unsigned int index);
void fabric_leave_buffer(struct sk_buff *skb);
void fabric_return_credits(struct fabric_port *port, unsigned int index, unsigned int blocks);
void fabric_free_packet(struct sk_buff *skb);
void fabric_update_waits(struct fabric_port *port);
void fabric_port_flush(struct fabric_port *port);
void fabric_lanes_init(struct fabric_port *port);

/* arbiter.c */
unsigned int fabric_arbitrate(struct fabric_port *port, unsigned int ready,
			      const u16 lengths[FABRIC_DATA_VLS]);
void fabric_arbiter_reset(struct fabric_port *port);

/* lifetime.c */
void fabric_watch_lifetimes(struct fabric_port *port);
void fabric_lifetimes_exit(void);

/* agent_queue.c */
bool fabric_queue_for_agent(struct fabric_port *port, struct sk_buff *skb);
void fabric_agent_queue_init(void);
void fabric_agent_queue_exit(void);

/* capture.c */
bool fabric_is_capturing(void);
bool fabric_capture_matches(const struct fabric_port *port, const struct fabric_packet *packet);
void fabric_capture_packet(const struct sk_buff *packet);
int fabric_capture_init(void);
void fabric_capture_exit(void);

#endif
