/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The subnet: nodes, their ports and tables, the cables between the ports, and the
 * packets that cross them.
 *
 * A packet crosses the subnet hop by hop, in its sender's context for as long as it need
 * not wait. This layer reads the addresses and tables that a subnet manager (SM) sets
 * through the agents, and calls the agents only through struct fabric_agent_ops.
 *
 * A "live" HCA is a node that is also a softhca device, so that programs can use it.
 *
 *   main.c            starts and stops the layer
 *   node.c            creates, resets and destroys nodes
 *   port.c            port states, and the events that they cause on a live HCA
 *   counters.c        a port's counters
 *   rate.c            widths and speeds
 *   cable.c           connects ports, and takes their link up and down
 *   cable_fault.c     cables that drop, duplicate or delay packets
 *   remote.h          cables to other machines, and their files
 *   frame.c           a packet's link headers and CRCs
 *   route.h           a packet's next hop
 *   rules.c           which packets a port lets through
 *   forward.c         what a node does with a packet
 *   directed_route.c  one hop of a directed-route subnet management packet (SMP)
 *   direct_copy.c     checks and counts the route of a message that needs no packets
 *   traffic.c         the loop that moves packets, and the pacing of links
 *   lane.c            the queues and credits of virtual lanes
 *   arbiter.c         which lane sends next
 *   lifetime.c        drops packets that have waited too long
 *   agent_queue.c     packets that wait for an agent
 *   capture.c         /dev/softhca_capture
 *
 * Locks, outermost first:
 *
 *   1. A configfs node's live_lock, held while the node's device comes or goes. The
 *      RDMA core calls back into the fabric then, so fabric_lock must not be held.
 *   2. fabric_lock, a mutex, covers every change to nodes, ports, cables and tables.
 *      Packets don't take it. They read the tables a field at a time, as hardware reads
 *      one that is being rewritten.
 *   3. The traffic lock, a spinlock, covers packets, lanes and credits. It is taken with
 *      bottom halves off, and perhaps under a QP's lock. A port's peer changes only under
 *      both locks; direct copies read it under RCU.
 *   4. The leaf spinlocks: an end port's trap_lock, and those of the agents' queue and of
 *      the capture's records.
 */
#ifndef SOFTHCA_FABRIC_SUBNET_H
#define SOFTHCA_FABRIC_SUBNET_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/timerqueue.h>

#include "fabric/subnet/counters.h"
#include "fabric/subnet/lane.h"

#define FABRIC_MAX_NODES	49151	/* a subnet has no more unicast LIDs */
#define FABRIC_MAX_SWITCH_PORTS	254
#define FABRIC_MAX_HCA_PORTS	32
#define FABRIC_MAX_DELAY_MS	60000
#define FABRIC_PPM		1000000

#define FABRIC_FIRST_MLID	0xc000	/* the first multicast LID */
#define FABRIC_LFT_SIZE		FABRIC_FIRST_MLID
#define FABRIC_PERMISSIVE_LID	0xffff	/* any port accepts an SMP for this LID */
#define FABRIC_NR_MLIDS		1024
#define FABRIC_NO_PORT		0xff	/* in a forwarding table: no route */
#define FABRIC_HCA_PKEYS	64
#define FABRIC_SWITCH_PKEYS	32
#define FABRIC_PKEY_FULL	BIT(15)	/* a full member of the partition, not a limited one */
#define FABRIC_GUIDS		8	/* entries in an end port's table */
#define FABRIC_GID_PREFIX	0xfe80000000000000ULL
#define FABRIC_VL_CAP		4	/* PortInfo's code for VLs 0 to 7 */
#define FABRIC_MAX_HOPS		64

/* A switch port's inbound and outbound partition enforcement, as in PortInfo. */
#define FABRIC_ENFORCE_IN	BIT(3)
#define FABRIC_ENFORCE_OUT	BIT(2)

/* In the order of PortInfo's M_Key, P_Key and Q_Key violation counters. */
enum fabric_violation { FABRIC_BAD_MKEY, FABRIC_BAD_PKEY, FABRIC_BAD_QKEY, FABRIC_NR_VIOLATIONS };

enum fabric_trap_kind {
	FABRIC_TRAP_LINK,
	FABRIC_TRAP_CHANGE,
	FABRIC_TRAP_MKEY,
	FABRIC_TRAP_PKEY,
	FABRIC_TRAP_QKEY,
	FABRIC_TRAP_SWITCH_PKEY,
	FABRIC_NR_TRAP_KINDS
};

/**
 * struct fabric_trap - an end port's latest notice of one kind
 * @details: the notice's DataDetails
 * @sends_left: how often it may still be sent; 0 once it is repressed or given up
 * @tid: the transaction ID that a TrapRepress must carry
 * @due: the earliest time of the next send, in 64-bit jiffies
 */
struct fabric_trap {
	u8 details[54];
	u8 sends_left;
	__be64 tid;
	u64 due;
};

/**
 * struct fabric_endport - the addresses and keys of an end port
 * @port: the port: any port of an HCA or a router, or port 0 of a switch
 * @lid: the base local identifier (LID), or 0 until the SM assigns one
 * @lmc: the LID mask control: the port owns 2^@lmc LIDs from @lid on
 * @sm_sl: the service level on which traps go to the SM
 * @sm_lid: the SM's LID
 * @subnet_timeout: PortInfo:SubnetTimeOut, which sets the pace of repeated traps
 * @init_type_reply: PortInfo:InitTypeReply; only stored
 * @cap_mask: PortInfo:CapabilityMask
 * @gid_prefix: the subnet prefix, which is the upper half of each GID
 * @guids: the lower halves. The first is the port's own GUID, and 0 marks an unused
 *	entry.
 * @violations: the packets that were refused for a bad key
 * @mkey: the management key that SMPs must carry, or 0 for none
 * @mkey_protect: the protection level; see mkey_allows()
 * @mkey_lease: the lease period in seconds; 0 means that the lease never ends
 * @mkey_lease_end: in 64-bit jiffies; 0 unless a violation has started the lease
 * @trap_lock: covers @traps
 * @traps: the notices for the SM, one of each kind
 * @trap_work: sends the notices that are due
 */
struct fabric_endport {
	struct fabric_port *port;
	u16 lid;
	u8 lmc;
	u8 sm_sl;
	u16 sm_lid;
	u8 subnet_timeout;
	u8 init_type_reply;
	u32 cap_mask;
	__be64 gid_prefix;
	__be64 guids[FABRIC_GUIDS];
	atomic_long_t violations[FABRIC_NR_VIOLATIONS];

	__be64 mkey;
	u8 mkey_protect;
	u16 mkey_lease;
	u64 mkey_lease_end;

	spinlock_t trap_lock;		/* covers traps */
	struct fabric_trap traps[FABRIC_NR_TRAP_KINDS];
	struct delayed_work trap_work;
};

/* Widths are masks of enum ib_port_width, and speeds of enum ib_port_speed. */
struct fabric_rate {
	u8 width;
	u8 speed;
};

/**
 * struct fabric_port - one port of a node
 * @node: the node
 * @endport: the port's addresses and keys. All ports of a switch share those of port 0.
 * @cable: the connected cable, or NULL
 * @peer: the port at the cable's other end while the link is up; otherwise NULL
 * @hca_port: the device's port if the node is a live HCA; otherwise NULL
 * @txqs: if the node is a live HCA, where its QPs wait for room in each of @lanes
 * @traffic: the traffic counts
 * @num: the port's number
 * @state: the logical state, an enum ib_port_state
 * @mtu: PortInfo:NeighborMTU, an enum ib_mtu
 * @operational_vls: PortInfo:OperationalVLs; the code n means 2^(n - 1) data VLs
 * @enforce: FABRIC_ENFORCE_IN and FABRIC_ENFORCE_OUT, on a switch's external port
 * @disabled: the physical state is Disabled, which keeps the link down
 * @pkeys: the P_Key table, of which fabric_nr_pkeys() entries are used
 * @supported: the widths and speeds that the port has
 * @enabled: those of @supported to which the link may train
 * @active: the link's one width and speed, or zeroes while it is down
 * @link_down_default: PortInfo:LinkDownDefaultState; only stored
 * @stall_and_lifetime: PortInfo:VLStallCount and HOQLife
 * @error_thresholds: PortInfo:LocalPhyErrors and OverrunErrors; only stored
 * @waiting_vls: a mask of the lanes whose queues have packets
 * @stalled_vls: a mask of the lanes that drop all packets; see lifetime.c
 * @sent_bytes: the length on the link of the last data packet
 * @sent_at: when that packet began to leave, by fabric_clock
 * @ready_link: in the list of ports that may be able to send, or empty
 * @busy_node: among the ports that wait until their last packet has left, or empty
 * @lifetime_link: in the list of ports whose packets age, or empty
 * @wait: PortXmitWait
 * @arbiter: chooses among @lanes
 * @lanes: the data VLs, and FABRIC_LOOPBACK_LANE
 * @counters: the counts besides @traffic
 * @baselines: NULL until a counter is first reset
 *
 * The traffic lock covers @txqs, and the fields from @waiting_vls to @lanes.
 */
struct fabric_port {
	struct fabric_node *node;
	struct fabric_endport *endport;
	struct fabric_cable __rcu *cable;
	struct fabric_port __rcu *peer;
	struct softhca_port __rcu *hca_port;
	struct softhca_txq *txqs;
	struct fabric_traffic __percpu *traffic;
	u8 num;
	u8 state;
	u8 mtu;
	u8 operational_vls;
	u8 enforce;
	bool disabled;
	u16 pkeys[FABRIC_HCA_PKEYS];

	struct fabric_rate supported, enabled, active;
	u8 link_down_default;
	u8 stall_and_lifetime;
	u8 error_thresholds;

	u8 waiting_vls;
	u8 stalled_vls;
	u16 sent_bytes;
	u64 sent_at;
	struct list_head ready_link;
	struct timerqueue_node busy_node;
	struct list_head lifetime_link;
	struct fabric_wait wait;
	struct fabric_arbiter arbiter;
	struct fabric_lane lanes[FABRIC_NR_LANES];

	struct fabric_counters counters;
	struct fabric_baselines *baselines;
};

/* The virtual lane (VL) for each of the 16 service levels (SLs): a nibble each, high first. */
struct fabric_sl_map {
	u8 vls[8];
};

/**
 * struct fabric_switch - what only a switch has
 * @lft_top: the highest LID that @lft forwards
 * @default_ports: SwitchInfo's three default ports; only stored
 * @lifetime: SwitchInfo:LifeTimeValue; only stored
 * @state_changed: a link has gone down or come up since the SM cleared this flag
 * @lft: the linear forwarding table: the output port for each unicast LID
 * @mft: the multicast forwarding table: a mask of ports for each multicast LID. See
 *	fabric_mft_entry().
 */
struct fabric_switch {
	u16 lft_top;
	u8 default_ports[3];
	u8 lifetime;
	bool state_changed;
	u8 lft[FABRIC_LFT_SIZE];
	u16 mft[];
};

/* A machine's IP address and UDP port. The unused bytes are zero, and all are for none. */
union fabric_address {
	struct sockaddr sa;
	struct sockaddr_in ip4;
	struct sockaddr_in6 ip6;
};

/* A node's settings in configfs. Only the description can change once the node exists. */
struct fabric_identity {
	u8 type;			/* RDMA_NODE_IB_CA, _SWITCH or _ROUTER */
	u8 nr_ports;
	bool enhanced_port0;
	u16 device_id;
	u32 vendor_id;
	u64 guid;
	u64 system_guid;
	u64 port_guids[FABRIC_MAX_HCA_PORTS];	/* of each end port */
	char description[IB_DEVICE_NODE_DESC_MAX];
	union fabric_address address;		/* of the machine that has the node */
};

/**
 * struct fabric_agent_ops - how the subnet calls a node's management agents
 * @init: Prepare a new end port's traps. Called under fabric_lock.
 * @reset: Forget an end port's traps. Called under fabric_lock.
 * @exit: Stop an end port's traps for good. Called without fabric_lock; may sleep.
 * @receive: Handle a MAD that has reached a node with no device. Called from a work
 *	item, with no lock held.
 * @link_state_changed: A link of this switch has gone down or come up. Called under
 *	fabric_lock.
 * @local_change: The node has changed; other_changes has the IB_NOTICE_TRAP_*_CHG flags
 *	that say how. Called under fabric_lock.
 * @bad_key: A switch port's partition enforcement has dropped a packet. Must not sleep.
 */
struct fabric_agent_ops {
	void (*init)(struct fabric_endport *endport);
	void (*reset)(struct fabric_endport *endport);
	void (*exit)(struct fabric_endport *endport);
	void (*receive)(struct fabric_port *in_port, const struct fabric_mad_packet *packet,
			const struct softhca_rx_addrs *addr);
	void (*link_state_changed)(struct fabric_endport *endport);
	void (*local_change)(struct fabric_endport *endport, u16 other_changes);
	void (*bad_key)(struct fabric_port *port, const struct softhca_violation *violation);
};

/**
 * struct fabric_node - an HCA, a switch or a router
 * @id: its type, size, GUIDs and description
 * @sw: NULL unless the node is a switch
 * @endports: one for a switch, otherwise one for each port
 * @sl_maps: see fabric_sl_map()
 * @traffic: the allocation that each port's traffic points into
 * @device: a live HCA's device, while it is registered; otherwise NULL
 * @agents: the node's management agents
 * @remote: another machine has the node, and this is only its stand-in
 * @powered: false while the node is switched off, which keeps its links down
 * @by_guid: in the table that keeps node GUIDs unique
 * @refs: one for configfs, and one for each cable end and MAD for the agents
 * @rcu: packets may read the node until a grace period after the last reference
 * @ports: indexed by port number, so only a switch uses the first
 */
struct fabric_node {
	struct fabric_identity id;
	struct fabric_switch *sw;
	struct fabric_endport *endports;
	struct fabric_sl_map *sl_maps;
	struct fabric_traffic __percpu *traffic;
	struct softhca_device *device;
	const struct fabric_agent_ops *agents;
	bool remote;
	bool powered;
	struct hlist_node by_guid;
	refcount_t refs;
	struct rcu_head rcu;
	struct fabric_port ports[];
};

/**
 * struct fabric_cable - a cable between two ports
 * @ends: the two ports; NULL unless the cable is connected
 * @ops: those of its kind, once it is connected
 * @remote: NULL unless exactly one end is on another machine
 * @buffer_blocks: the receive buffer of each lane at each end
 * @rated: the one width and speed that the cable was made for
 * @limit: the best width and speed that the cable achieves now, if it is degraded
 * @plugged: false while the cable is pulled, which keeps the link down
 * @spare_smps: the faults below do not apply to SMPs
 * @drop_ppm: the share of packets that is dropped, in parts per million
 * @duplicate_ppm: the share of packets that arrives twice
 * @delay_ms: the time for which each packet waits in the cable
 * @drop_nth: counts packets down; the packet that takes it to 0 is dropped
 * @duplicate_nth: the same, for a packet that arrives twice
 * @random_seq: how many random numbers the cable has drawn
 * @delayed: the packets that wait in the cable, in both directions
 * @delay_timer: lets them arrive
 *
 * The traffic lock covers @buffer_blocks, @delay_ms, @random_seq and @delayed.
 */
struct fabric_cable {
	struct fabric_port *ends[2];
	const struct fabric_cable_ops *ops;
	struct fabric_remote *remote;
	u32 buffer_blocks;
	struct fabric_rate rated;
	struct fabric_rate limit;
	bool plugged;

	bool spare_smps;
	u32 drop_ppm;
	u32 duplicate_ppm;
	u32 delay_ms;
	atomic_t drop_nth;
	atomic_t duplicate_nth;
	u32 random_seq;
	struct sk_buff_head delayed;
	struct timer_list delay_timer;
};

extern struct mutex fabric_lock;
extern struct workqueue_struct *fabric_wq;
extern union fabric_address fabric_own_address;
extern u32 fabric_pace_ppm;

static inline bool fabric_addresses_equal(const union fabric_address *a,
					  const union fabric_address *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* Only a switch has a port 0. */
static inline unsigned int fabric_first_port(const struct fabric_identity *id)
{
	return id->type == RDMA_NODE_IB_SWITCH ? 0 : 1;
}

static inline unsigned int fabric_nr_endports(const struct fabric_identity *id)
{
	return id->type == RDMA_NODE_IB_SWITCH ? 1 : id->nr_ports;
}

/* Returns port @num of @node, or NULL if there is no such port. */
static inline struct fabric_port *fabric_port(struct fabric_node *node, u32 num)
{
	return num >= fabric_first_port(&node->id) && num <= node->id.nr_ports ?
	       &node->ports[num] : NULL;
}

static inline bool fabric_is_endport(const struct fabric_port *port)
{
	return port->endport->port == port;
}

static inline unsigned int fabric_nr_pkeys(const struct fabric_node *node)
{
	return node->sw ? FABRIC_SWITCH_PKEYS : FABRIC_HCA_PKEYS;
}

/* A switch has a map for each pair of input and output ports. Other nodes ignore @in. */
static inline struct fabric_sl_map *fabric_sl_map(const struct fabric_node *node, u8 in, u8 out)
{
	return &node->sl_maps[node->sw ? in * (node->id.nr_ports + 1) + out : out];
}

/* The number of 16-bit words ("positions") in the port mask of one multicast LID. */
static inline unsigned int fabric_mft_positions(const struct fabric_identity *id)
{
	return id->nr_ports / 16 + 1;
}

/* Returns the port mask of the multicast LID FABRIC_FIRST_MLID + @index. */
static inline u16 *fabric_mft_entry(const struct fabric_node *node, unsigned int index)
{
	return &node->sw->mft[index * fabric_mft_positions(&node->id)];
}

/* The bytes that the LRH, a GRH if @global, and the ICRC add to a transport packet. */
static inline unsigned int fabric_link_overhead(bool global)
{
	return fabric_route_headers_len(global) + SOFTHCA_ICRC_LEN;
}

static inline bool fabric_is_multicast(u16 lid)
{
	return lid >= FABRIC_FIRST_MLID && lid != FABRIC_PERMISSIVE_LID;
}

/* main.c */
int fabric_subnet_init(void);
void fabric_subnet_exit(void);

/* node.c */
u64 fabric_port_guid(const struct fabric_identity *id, unsigned int index);
struct fabric_node *fabric_node_create(const struct fabric_identity *id,
				       const struct fabric_agent_ops *agents);
void fabric_node_destroy(struct fabric_node *node);
void fabric_node_set_description(struct fabric_node *node, const char *description);
void fabric_node_set_power(struct fabric_node *node, bool on);
int fabric_set_own_address(const union fabric_address *address);

/* counters.c */
u64 fabric_read_counter(const struct fabric_port *port, enum fabric_counter counter);

/* cable_fault.c */
void fabric_cable_init(struct fabric_cable *cable);
void fabric_cable_set_delay(struct fabric_cable *cable, u32 ms);

/* cable.c */
int fabric_cable_connect(struct fabric_cable *cable, struct fabric_port *a, struct fabric_port *b);
void fabric_cable_disconnect(struct fabric_cable *cable);
void fabric_cable_update(struct fabric_cable *cable);
void fabric_port_retrain(struct fabric_port *port);

/* port.c */
void fabric_port_set_state(struct fabric_port *port, enum ib_port_state state);
enum ib_port_phys_state fabric_port_phys_state(const struct fabric_port *port);
void fabric_port_set_hca(struct fabric_port *port, struct softhca_port *hca_port,
			 struct softhca_txq *txqs);
void fabric_port_apply_settings(struct fabric_port *port);
void fabric_port_dispatch_event(struct fabric_port *port, enum ib_event_type type);

/* rules.c */
u16 fabric_source_lid(const struct fabric_endport *endport, u16 path_bits);
u16 fabric_match_pkey(const struct fabric_port *port, u16 pkey);

/* forward.c */
struct softhca_txq *fabric_hca_send(struct fabric_port *from, struct sk_buff *skb,
				    const struct softhca_rx_addrs *addr,
				    enum softhca_xmit_flags xmit_flags);
void fabric_hca_consumed(struct fabric_port *port, u32 mark);
void fabric_agent_send(struct fabric_port *from, struct sk_buff *skb,
		       const struct softhca_rx_addrs *addr);

/* direct_copy.c */
struct fabric_port *fabric_trace_route(struct fabric_port *from,
				       const struct softhca_rx_addrs *addr, u16 pkey, u16 len);
void fabric_count_direct_copy(struct fabric_port *from, u16 dlid, u8 sl, u32 packets, u64 bytes);

/* traffic.c */
void fabric_set_pace(u32 ppm);
unsigned int fabric_traffic_look(void);
bool fabric_traffic_has_moved(unsigned int look);

/* arbiter.c */
void fabric_port_set_arbitration(struct fabric_port *port, bool high,
				 const struct ib_vl_weight_elem *entries);

#endif
