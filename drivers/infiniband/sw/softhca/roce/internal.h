/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of roce/ share.
 *
 * The RTNL covers the sockets, the table of ports and changes to a port. The
 * data path reads them under RCU.
 */
#ifndef SOFTHCA_ROCE_INTERNAL_H
#define SOFTHCA_ROCE_INTERNAL_H

#include <linux/hrtimer.h>
#include <linux/netdevice.h>
#include <net/ipv6.h>

#include "base/base.h"
#include "roce/roce.h"
#include "verbs/verbs.h"

/**
 * struct softhca_roce_txq - a txq with a timer, since a netdev does not always say when it has room
 * @txq: the transport's part
 * @timer: wakes it, to try again
 * @pause_us: how long to wait after a packet was refused; follows the link's rate
 */
struct softhca_roce_txq {
	struct softhca_txq txq;
	struct hrtimer timer;
	unsigned int pause_us;
};

/**
 * struct softhca_roce_egress - a netdev's queue, as its senders see it
 * @wait: where QPs wait for it
 * @owner: a socket that owns our packets while they are in the qdisc, and so counts them
 */
struct softhca_roce_egress {
	struct softhca_roce_txq wait;
	struct socket *owner;
};

/* One for the port's netdev, and the rest for those stacked on it that have a qdisc */
#define SOFTHCA_ROCE_EGRESSES	32

/**
 * struct softhca_roce - the port of a RoCE device
 * @port: the transport's part
 * @ndev: the netdev, which is held until the device is freed
 * @tracker: for that reference
 * @namespaces: the network namespaces in which the port listens; see namespace.c
 * @node: in the table of ports, by @ndev
 * @active: the port's state, as last reported by an event
 * @link_downs: how often the port has gone down
 * @egresses: see softhca_roce_pick_egress()
 * @loopback_txq: where QPs wait for the port's own receive queue
 * @owner_write_space: the callback that the egresses' sockets had before ours
 * @net_dir: net/ in the device's sysfs parent
 * @link_name: the name of the symlink to @ndev in @net_dir
 */
struct softhca_roce {
	struct softhca_port *port;
	struct net_device *ndev;
	netdevice_tracker tracker;
	struct list_head namespaces;
	struct hlist_node node;
	bool active;
	u32 link_downs;
	struct softhca_roce_egress egresses[SOFTHCA_ROCE_EGRESSES];
	struct softhca_roce_txq loopback_txq;
	void (*owner_write_space)(struct sock *sk);
	struct kobject *net_dir;
	char link_name[IFNAMSIZ];
};

static inline bool softhca_netdev_up(const struct net_device *ndev)
{
	return netif_running(ndev) && netif_carrier_ok(ndev);
}

static inline const struct in6_addr *softhca_gid_ip6(const union ib_gid *gid)
{
	return (const struct in6_addr *)gid;
}

static inline __be32 softhca_gid_ip4(const union ib_gid *gid)
{
	return softhca_gid_ip6(gid)->s6_addr32[3];
}

/* device.c; for RCU readers */
struct softhca_roce *softhca_roce_by_netdev(const struct net_device *ndev);
struct softhca_roce *softhca_roce_by_upper_dev(struct net_device *ndev);

/* icrc.c */
__le32 softhca_icrc(const void *ip_header, unsigned int ip_len, const void *bth,
		    unsigned int len);
__le32 softhca_icrc_of_skb(const struct sk_buff *skb, unsigned int ip_len);

/* pma.c */
int softhca_roce_process_mad(struct ib_device *ibdev, int flags, u32 num, const struct ib_wc *wc,
			     const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			     size_t *out_size, u16 *out_pkey_index);

/* namespace.c; the first two under the RTNL, the last for RCU readers */
int softhca_roce_sync_namespaces(struct softhca_roce *roce, const struct net_device *leaving);
void softhca_roce_leave_namespaces(struct softhca_roce *roce);
struct net *softhca_roce_find_namespace(struct softhca_roce *roce, u64 cookie);

/* txq.c */
int softhca_roce_txqs_init(struct softhca_roce *roce);
void softhca_roce_txqs_destroy(struct softhca_roce *roce);
bool softhca_roce_may_loop_back(struct softhca_roce *roce, enum softhca_xmit_flags xmit_flags);
struct softhca_roce_egress *softhca_roce_pick_egress(const struct softhca_path *path);
bool softhca_roce_may_xmit(struct softhca_roce_egress *egress, struct softhca_path *path,
			   struct sk_buff *skb, enum softhca_xmit_flags xmit_flags);
void softhca_roce_xmit_done(struct softhca_roce_egress *egress, struct softhca_path *path,
			    enum softhca_xmit_flags xmit_flags);
bool softhca_roce_wait_after_drop(struct softhca_roce_egress *egress, struct softhca_path *path,
				  enum softhca_xmit_flags xmit_flags);

/* socket.c; the first two under the RTNL */
int softhca_sockets_get(struct net *net);
void softhca_sockets_put(struct net *net);

/* mcast.c */
int softhca_roce_join(struct softhca_port *port, const union ib_gid *mgid);
void softhca_roce_leave(struct softhca_port *port, const union ib_gid *mgid);

/* xmit.c */
struct softhca_txq *softhca_roce_xmit(struct softhca_path *path, struct sk_buff *skb,
				      enum softhca_xmit_flags xmit_flags);
void softhca_roce_fill_addrs(struct softhca_rx_addrs *addrs, const struct softhca_path *path);

/* route.c */
bool softhca_roce_resolve(struct softhca_path *path);
struct softhca_port *softhca_roce_route(struct softhca_path *path, u16 pkey, u32 payload,
					struct softhca_rx_addrs *addrs);
unsigned int softhca_roce_max_burst(struct softhca_path *path, unsigned int len);
void softhca_roce_release_path(struct softhca_path *path);
u16 softhca_netdev_vlan(struct net_device *ndev);

/**
 * struct softhca_roce_cache - what a path's cache holds
 * @dst: its route, if it has or needs one
 * @cookie: for dst_check(), which tells whether @dst is still valid
 * @vlan_id: the VLAN of its source GID, or 0xffff
 * @loopback: it leads to the port itself
 * @qdisc_busy: the last packet found others waiting in a qdisc
 * @qdisc_passes: it found the port's qdisc empty, and of a kind that then holds nothing back
 */
struct softhca_roce_cache {
	struct dst_entry *dst;
	u32 cookie;
	u16 vlan_id;
	bool loopback;
	bool qdisc_busy;
	bool qdisc_passes;
};

static_assert(sizeof(struct softhca_roce_cache) <= sizeof_field(struct softhca_path, cache));

static inline struct softhca_roce_cache *softhca_roce_cache(const struct softhca_path *path)
{
	return (struct softhca_roce_cache *)path->cache;
}

/* The most that surrounds a payload: IPv6, UDP, and an XRC write with immediate data */
#define SOFTHCA_ROCE_OVERHEAD							\
	(sizeof(struct ipv6hdr) + sizeof(struct udphdr) + sizeof(struct softhca_bth) +	\
	 sizeof(struct softhca_reth) + 2 * sizeof(__be32) + SOFTHCA_ICRC_LEN)

#endif
