/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The boundary between the transport and its links, RoCEv2 (roce/) and InfiniBand
 * (fabric/). The functions declared here have their kernel-doc where they are defined.
 *
 * The transport handles a packet from its base transport header (BTH) to its pad
 * bytes. A link owns the ports: their addresses and state, and what goes before the
 * BTH and after the pad. A packet crosses the boundary as an sk_buff whose data starts
 * at the BTH and has no CRC, with its addresses beside it. It is linear, unless it goes
 * to softhca_port_receive().
 *
 * A device lives as follows:
 *
 *	softhca_device_alloc()
 *	fill in ibdev.node_guid, ibdev.node_desc and the ports
 *	softhca_device_register()	packets flow before this returns
 *	ib_unregister_device()		and until this returns
 *	make the ports unreachable for new RCU readers
 *	softhca_device_free()
 */
#ifndef SOFTHCA_LINK_H
#define SOFTHCA_LINK_H

#include <linux/hashtable.h>
#include <linux/skbuff.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "wire.h"

/* A locally administered OUI, so that programs can tell softhca from rdma_rxe. */
#define SOFTHCA_VENDOR_ID	0x02534f
#define SOFTHCA_PART_ID		1
#define SOFTHCA_MAX_MSG_SIZE	BIT(31)

/* Room for the link's headers and CRCs, around each packet that the transport builds */
#define SOFTHCA_HEADROOM	128
#define SOFTHCA_TAILROOM	8

/* What softhca_port_receive() needs in a packet's linear part, which covers any headers */
#define SOFTHCA_RX_LINEAR_LEN	64U
/* How many page fragments may hold the rest */
#define SOFTHCA_RX_MAX_FRAGS	3

struct softhca_device;
struct softhca_port;
struct softhca_counters;

/**
 * struct softhca_path - where a connected QP or an address handle sends
 * @port: the port that packets leave by
 * @sgid: the source GID, if @global
 * @dgid: the destination GID, if @global
 * @flow_label: for the GRH
 * @hop_limit: for the GRH
 * @traffic_class: for the GRH
 * @global: packets carry a GRH (always, on RoCE)
 * @sl: the service level
 * @path_bits: the low bits of the source LID; the link masks them by the LMC
 * @dlid: the destination LID
 * @sgid_index: where @sgid is in the port's table
 * @static_rate: kept only for queries
 * @ifindex: RoCE: the netdev of @sgid
 * @net_cookie: RoCE: that netdev's namespace
 * @cache: private to the link, for its route; zeroed whenever the path is set
 * @wait_deadline: RoCE: when the QP stops waiting for a full netdev, in jiffies; or 0
 * @wait_expired: RoCE: @wait_deadline has passed. A UD QP keeps this and @wait_deadline
 *	when its destination changes.
 *
 * Calls that are given the same path never overlap, so @cache needs no lock.
 */
struct softhca_path {
	struct softhca_port *port;
	union ib_gid sgid;
	union ib_gid dgid;
	u32 flow_label;
	u8 hop_limit;
	u8 traffic_class;
	bool global;
	u8 sl;
	u8 path_bits;
	u16 dlid;
	u8 sgid_index;
	u8 static_rate;
	int ifindex;
	u64 net_cookie;
	unsigned long cache[4];
	unsigned long wait_deadline;
	bool wait_expired;
};

/**
 * struct softhca_rx_addrs - the addresses that a packet arrived with
 * @grh: the GRH, or for RoCE the IP header, if @global
 * @slid: from the LRH
 * @dlid: from the LRH
 * @vlan_id: RoCE: the VLAN, or 0xffff
 * @sl: from the LRH
 * @global: @grh is valid
 * @network: an enum rdma_network_type; 0 on InfiniBand
 * @smac: RoCE: the sender's MAC address, or NULL; lost if the packet is queued
 */
struct softhca_rx_addrs {
	union rdma_network_hdr grh;
	u16 slid;
	u16 dlid;
	u16 vlan_id;
	u8 sl;
	u8 global:1;
	u8 network:3;
	const u8 *smac;
};

/**
 * struct softhca_violation - a packet that was dropped for its P_Key or Q_Key
 * @addrs: its addresses
 * @is_qkey: @key is a Q_Key and not a P_Key
 * @key: the key that it carried
 * @src_qpn: its source, if known, or 0
 * @dest_qpn: its destination
 */
struct softhca_violation {
	const struct softhca_rx_addrs *addrs;
	bool is_qkey;
	u32 key;
	u32 src_qpn;
	u32 dest_qpn;
};

/**
 * struct softhca_txq - a link's transmit queue, with the QPs that wait for room in it
 * @lock: covers @waiters and @turn_given
 * @waiters: the waiting QPs, in the order of their turns
 * @turn_given: a QP has left @waiters for its turn, and has not ended it
 * @stopped: bit 0 is set while the link's queue is full
 * @work: gives the next turn
 *
 * A link has one of these (a "txq") for each of its queues that can be full by itself,
 * such as a netdev's. When that queue is full, the link calls softhca_txq_stop() and
 * returns the txq from its xmit operation. It must call softhca_txq_wake() later,
 * whatever becomes of the queue. The waiting QPs then send one packet each, in turn.
 * The fields are private to the transport.
 */
struct softhca_txq {
	spinlock_t lock; /* see above */
	struct list_head waiters;
	bool turn_given;
	unsigned long stopped;
	struct work_struct work;
};

/**
 * enum softhca_xmit_flags - whether a packet may pass the QPs that wait for a txq
 * @SOFTHCA_XMIT_NORMAL: it may not; see softhca_txq_busy()
 * @SOFTHCA_XMIT_TURN: its QP has waited for this turn, and stays first if it is refused
 * @SOFTHCA_XMIT_URGENT: it is a response without which the peer would time out. It
 *	passes the waiters, and may use room that the link keeps in reserve.
 *
 * A packet can have both of the last two.
 */
enum softhca_xmit_flags {
	SOFTHCA_XMIT_NORMAL = 0,
	SOFTHCA_XMIT_TURN = BIT(0),
	SOFTHCA_XMIT_URGENT = BIT(1),
};

/**
 * struct softhca_link_ops - what a link does for the transport
 *
 * The operations that may not sleep run under rcu_read_lock() and a QP's lock,
 * with bottom halves off and interrupts on, on many CPUs at once. They may call
 * softhca_port_deliver() and the functions of txqs, and nothing else of the
 * transport.
 */
struct softhca_link_ops {
	/**
	 * @verbs: query_port, query_pkey, get_port_immutable, get_link_layer
	 * and, as the link needs, query_gid, modify_port, modify_device and
	 * process_mad. QP0 exists if the port's immutable flags ask for it.
	 */
	const struct ib_device_ops *verbs;

	/** @migrates: QPs may have alternate paths. */
	bool migrates;

	/**
	 * @xmit: Send or drop @skb, and return NULL. If there is no room, free
	 * @skb and return the txq that is full: the transport builds the packet
	 * again in its QP's turn. Packets for QP0 belong on VL 15. The link
	 * checks the port's state, and loops back packets for the port itself,
	 * multicast among them. The link may use skb->cb.
	 */
	struct softhca_txq *(*xmit)(struct softhca_path *path, struct sk_buff *skb,
				    enum softhca_xmit_flags xmit_flags);

	/**
	 * @max_burst: Optional. Return how many packets of @len bytes @xmit may
	 * be given in its next call for @path, as a "burst": a list through
	 * skb->next, in which only the last may be shorter. @xmit takes all of
	 * them or none. Never called for datagrams.
	 */
	unsigned int (*max_burst)(struct softhca_path *path, unsigned int len);

	/**
	 * @consumed: Optional. The transport is done with a packet from
	 * softhca_port_deliver() that was not for QP0, and whose skb->mark was
	 * @mark. A link with this operation bounds those packets itself, and
	 * the transport refuses none. Called with no lock held; may not sleep.
	 */
	void (*consumed)(struct softhca_port *port, u32 mark);

	/**
	 * @route: Return the port that data packets with @pkey and up to
	 * @payload bytes after their transport headers are certain to reach
	 * along @path right now, and fill in @addrs as they would arrive (the
	 * transport sets the GRH's payload length). Return NULL if they might be
	 * dropped, delayed, repeated or captured on the way: the transport then
	 * sends packets. Called for each direct message, and for the way back
	 * on reliable QPs; never for multicast, QP0 or QP1. Changes no counter.
	 */
	struct softhca_port *(*route)(struct softhca_path *path, u16 pkey,
				      u32 payload, struct softhca_rx_addrs *addrs);

	/**
	 * @datagram_route: As @route, but also NULL while a packet that was sent
	 * along @path may still be on its way to softhca_port_deliver().
	 */
	struct softhca_port *(*datagram_route)(struct softhca_path *path, u16 pkey,
					       u32 payload, struct softhca_rx_addrs *addrs);

	/**
	 * @account: Optional. A direct copy stood in for @packets packets of
	 * @bytes bytes in all, from BTH to pad, along @path, which @route
	 * approved in this RCU read section.
	 */
	void (*account)(struct softhca_path *path, u32 packets, u32 bytes);

	/** @violation: Optional. Count a bad key and raise its trap. */
	void (*violation)(struct softhca_port *port,
			  const struct softhca_violation *violation);

	/** @join: Optional; may sleep. A QP of @port is attaching to a group. */
	int (*join)(struct softhca_port *port, const union ib_gid *mgid);

	/** @leave: Optional; may sleep. Undo one @join. */
	void (*leave)(struct softhca_port *port, const union ib_gid *mgid);

	/** @release: Optional. Drop what @path->cache refers to. */
	void (*release)(struct softhca_path *path);
};

/**
 * struct softhca_port - one port of a device
 * @dev: the device
 * @num: the port's number, from 1
 * @priv: private to the link
 * @pkeys: the link's P_Key table, in host order
 * @num_pkeys: its fixed length
 * @lmc: the LID mask control
 * @mtu: the active MTU, which bounds datagrams
 *
 * The link sets the fields from @priv to @mtu before it registers the device. Later it changes
 * @lmc, @mtu and the entries of @pkeys with WRITE_ONCE(), and reports port
 * events itself with ib_dispatch_event().
 */
struct softhca_port {
	struct softhca_device *dev;
	u32 num;
	void *priv;
	const u16 *pkeys;
	u16 num_pkeys;
	u8 lmc;
	enum ib_mtu mtu;

	/* private: not for the links */
	struct softhca_qp __rcu *special_qp[2];	/* QP0 and QP1 */
	struct softhca_counters __percpu *counters;
	struct sk_buff_head backlog;		/* see softhca_port_deliver() */
	struct sk_buff_head smp_backlog;	/* for QP0; served first */
	struct work_struct backlog_work;
	bool backlog_running;			/* the work may hold a packet */
};

/**
 * struct softhca_device - an HCA
 * @ibdev: what the core sees. The link may change attrs.sys_image_guid (which
 *	   is the node GUID if left 0), vendor_id, vendor_part_id and hw_ver
 *	   before it registers the device.
 * @link: the link's operations
 * @priv: private to the link
 */
struct softhca_device {
	struct ib_device ibdev;
	const struct softhca_link_ops *link;
	void *priv;

	/* private: not for the links */
	struct device *parent;
	struct ib_device_attr attrs;
	struct xarray qps;
	struct xarray keys;
	struct xarray ahs;
	struct xarray srqs;
	u32 next_qp, next_key, next_srq; /* cursors of xa_alloc_cyclic() */
	atomic_t num_pds, num_cqs, dm_used;
	struct mutex mcast_lock; /* covers changes to members and num_members */
	DECLARE_HASHTABLE(members, 6); /* of multicast groups: struct softhca_mcast_member */
	unsigned int num_members;
	struct softhca_port ports[];
};

static inline struct softhca_device *to_softhca(struct ib_device *ibdev)
{
	return container_of(ibdev, struct softhca_device, ibdev);
}

static inline struct softhca_port *softhca_port(struct ib_device *ibdev, u32 num)
{
	return &to_softhca(ibdev)->ports[num - 1];
}

struct softhca_device *softhca_device_alloc(const struct softhca_link_ops *link,
					    u32 num_ports);
int softhca_device_register(struct softhca_device *dev, const char *name);
void softhca_device_free(struct softhca_device *dev);

void softhca_txq_init(struct softhca_txq *txq);
void softhca_txq_destroy(struct softhca_txq *txq);
void softhca_txq_wake(struct softhca_txq *txq);

/**
 * softhca_txq_stop() - Say that a transmit queue is full
 * @txq: the transmit queue
 *
 * Return: false if it was stopped already.
 */
static inline bool softhca_txq_stop(struct softhca_txq *txq)
{
	return !test_and_set_bit(0, &txq->stopped);
}

/**
 * softhca_txq_busy() - Must an ordinary packet wait, even if the link has room?
 * @txq: the transmit queue
 *
 * Return: true if the queue is stopped or other QPs wait for it.
 */
static inline bool softhca_txq_busy(const struct softhca_txq *txq)
{
	return test_bit(0, &txq->stopped) || !list_empty(&txq->waiters);
}

struct sk_buff *softhca_packet_alloc(unsigned int len);

bool softhca_port_deliver(struct softhca_port *port, struct sk_buff *skb,
			  const struct softhca_rx_addrs *addrs);

bool softhca_port_congested(const struct softhca_port *port);

void softhca_port_receive(struct softhca_port *port, struct sk_buff *skb,
			  const struct softhca_rx_addrs *addrs);

/* Is any QP of the port's device attached to a multicast group? */
static inline bool softhca_port_has_groups(const struct softhca_port *port)
{
	return READ_ONCE(port->dev->num_members);
}

void softhca_rx_addrs_init(struct softhca_rx_addrs *addrs,
			   const struct softhca_path *path, unsigned int len);

/* The InfiniBand link starts after all other layers, and stops before them. */
int softhca_fabric_init(void);
void softhca_fabric_exit(void);

#endif
