// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where a path leads. This file looks up and caches the path's IP route. For the direct
 * copy, it also finds the softhca port at the far end, if packets are certain to get
 * there. For bursts, it finds whether anything on the way out could tell them from packets.
 */
#include <linux/if_vlan.h>
#include <linux/inetdevice.h>
#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/sch_generic.h>

#include "roce/internal.h"

void softhca_roce_release_path(struct softhca_path *path)
{
	struct softhca_roce_cache *cache = softhca_roce_cache(path);

	dst_release(cache->dst);
	memset(cache, 0, sizeof(*cache));
}

static struct dst_entry *lookup_ip4(struct net *net, const struct softhca_path *path)
{
	struct flowi4 flow = {};
	struct rtable *rt;

	flowi4_init_output(&flow, path->ifindex, 0, path->traffic_class & INET_DSCP_MASK,
			   RT_SCOPE_UNIVERSE, IPPROTO_UDP, 0, softhca_gid_ip4(&path->dgid),
			   softhca_gid_ip4(&path->sgid), htons(ROCE_V2_UDP_DPORT), 0,
			   GLOBAL_ROOT_UID);
	rt = ip_route_output_key(net, &flow);
	return IS_ERR(rt) ? ERR_CAST(rt) : &rt->dst;
}

static struct dst_entry *lookup_ip6(struct net *net, const struct softhca_path *path)
{
	struct flowi6 flow = {
		.flowi6_oif = path->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = *softhca_gid_ip6(&path->sgid),
		.daddr = *softhca_gid_ip6(&path->dgid),
		.fl6_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct dst_entry *dst;

	if (!ipv6_mod_enabled())
		return ERR_PTR(-EAFNOSUPPORT);
	dst = ip6_route_output_flags(net, NULL, &flow, RT6_LOOKUP_F_IFACE);
	if (dst->error) {
		dst_release(dst);
		return ERR_PTR(-ENETUNREACH);
	}
	return xfrm_lookup_route(net, dst, flowi6_to_flowi(&flow), NULL, 0);
}

static int find_vlan(struct net_device *ndev, struct netdev_nested_priv *priv)
{
	if (!is_vlan_dev(ndev))
		return 0;
	*(u16 *)priv->data = vlan_dev_vlan_id(ndev);
	return 1;
}

/* The VLAN that @ndev is or is stacked on, as a macvlan may be; or 0xffff. Under RCU. */
u16 softhca_netdev_vlan(struct net_device *ndev)
{
	u16 vlan_id = 0xffff;
	struct netdev_nested_priv priv = { .data = &vlan_id };

	if (!find_vlan(ndev, &priv) && !list_empty(&ndev->adj_list.lower))
		netdev_walk_all_lower_dev_rcu(ndev, find_vlan, &priv);
	return vlan_id;
}

static bool lookup_route(struct softhca_roce *roce, struct softhca_path *path)
{
	struct softhca_roce_cache *cache = softhca_roce_cache(path);
	bool ip4 = softhca_gid_is_ip4(&path->dgid);
	struct net *net = softhca_roce_find_namespace(roce, path->net_cookie);
	struct net_device *ndev;
	struct dst_entry *dst;

	/* If the netdev has gone or moved, the index may be another's now. */
	ndev = net ? dev_get_by_index_rcu(net, path->ifindex) : NULL;
	if (!ndev || (ndev != roce->ndev && !netdev_has_upper_dev_all_rcu(roce->ndev, ndev)))
		return false;
	cache->vlan_id = softhca_netdev_vlan(ndev);

	/* A port's default GID need not be an address that IP knows. */
	if (!memcmp(&path->sgid, &path->dgid, sizeof(path->sgid))) {
		cache->loopback = true;
		return true;
	}
	dst = ip4 ? lookup_ip4(net, path) : lookup_ip6(net, path);
	if (IS_ERR(dst))
		return false;
	cache->dst = dst;
	cache->cookie = ip4 ? 0 : rt6_get_cookie(dst_rt6_info(dst));
	cache->loopback = dst->dev->flags & IFF_LOOPBACK;
	return true;
}

/* Brings the path's cache up to date. Returns false if nothing can be sent. */
bool softhca_roce_resolve(struct softhca_path *path)
{
	struct softhca_roce_cache *cache = softhca_roce_cache(path);
	struct softhca_roce *roce = path->port->priv;

	if (!softhca_netdev_up(roce->ndev))
		return false;
	if (cache->dst && dst_check(cache->dst, cache->cookie))
		return true;
	if (!cache->dst && cache->loopback)
		return true;
	softhca_roce_release_path(path);
	return lookup_route(roce, path);
}

static bool filters_egress(const struct net_device *ndev)
{
#ifdef CONFIG_NET_XGRESS
	if (rcu_access_pointer(ndev->tcx_egress))
		return true;
#endif
#ifdef CONFIG_NETFILTER_EGRESS
	if (rcu_access_pointer(ndev->nf_hooks_egress))
		return true;
#endif
	return false;
}

/* Is @ndev free of all that could see, hold up or drop a packet of @size bytes? */
static bool netdev_is_plain(struct net_device *ndev, unsigned int size)
{
#ifdef CONFIG_NET_XGRESS
	if (rcu_access_pointer(ndev->tcx_ingress))
		return false;
#endif
#ifdef CONFIG_NETFILTER_INGRESS
	if (rcu_access_pointer(ndev->nf_hooks_ingress))
		return false;
#endif
	for (unsigned int i = 0; i < ndev->real_num_tx_queues; i++)
		if (rcu_dereference_bh(netdev_get_tx_queue(ndev, i)->qdisc)->enqueue)
			return false;
	return softhca_netdev_up(ndev) && size <= READ_ONCE(ndev->mtu) && !filters_egress(ndev) &&
	       !rcu_access_pointer(ndev->rx_handler) && !dev_nit_active(ndev) &&
	       !dev_xdp_prog_count(ndev);
}

static bool has_firewall(struct net *net, bool ip4)
{
#ifdef CONFIG_NETFILTER
	for (int hook = 0; hook < NF_INET_NUMHOOKS; hook++) {
		const struct nf_hook_entries *entries;

		entries = ip4 ? rcu_dereference(net->nf.hooks_ipv4[hook]) :
				rcu_dereference(net->nf.hooks_ipv6[hook]);
		/* Security modules always hook in, but judge only sockets' packets. */
		for (int i = 0; entries && i < entries->num_hook_entries; i++) {
			const struct nf_hook_ops *ops = nf_hook_entries_get_hook_ops(entries)[i];

			if (ops->hook_ops_type != NF_HOOK_OP_UNDEFINED ||
			    (ops->priority != NF_IP_PRI_SELINUX_FIRST &&
			     ops->priority != NF_IP_PRI_SELINUX_LAST))
				return true;
		}
	}
#endif
	return false;
}

/* Could an IPsec policy or a BPF program keep an arriving packet from its socket? */
static bool guards_sockets(struct net *net)
{
#ifdef CONFIG_XFRM
	if (READ_ONCE(net->xfrm.policy_count[XFRM_POLICY_IN]) ||
	    READ_ONCE(net->xfrm.policy_default[XFRM_POLICY_IN]) == XFRM_USERPOLICY_BLOCK)
		return true;
#endif
	return rcu_access_pointer(net->bpf.run_array[NETNS_BPF_SK_LOOKUP]);
}

/* Other netdevs have peers too, but netkit's, for one, have filters that we cannot see. */
static bool is_veth(const struct net_device *ndev)
{
	return ndev->rtnl_link_ops && !strcmp(ndev->rtnl_link_ops->kind, "veth");
}

/* Does @dst lead straight to @ndev, with no IPsec, tunnel or stacked netdev before it? */
static bool leads_straight_to(const struct dst_entry *dst, const struct net_device *ndev)
{
	return dst->dev == ndev && !dst_xfrm(dst) && !dst->lwtstate;
}

/* The port at the other end of a veth pair in one namespace, if nothing is in the way */
static struct softhca_port *veth_peer_port(const struct softhca_path *path, unsigned int size)
{
	const struct dst_entry *dst = softhca_roce_cache(path)->dst;
	const struct softhca_roce *roce = path->port->priv;
	bool ip4 = softhca_gid_is_ip4(&path->dgid);
	struct net_device *ndev = roce->ndev, *peer_ndev;
	struct net *net = dev_net(ndev);
	struct softhca_roce *peer;

	if (!leads_straight_to(dst, ndev) || !is_veth(ndev))
		return NULL;
	peer_ndev = ndev->netdev_ops->ndo_get_peer_dev(ndev);
	if (!peer_ndev || !net_eq(dev_net(peer_ndev), net))
		return NULL;
	peer = softhca_roce_by_netdev(peer_ndev);
	if (!peer || !netdev_is_plain(ndev, size) || !netdev_is_plain(peer_ndev, size) ||
	    has_firewall(net, ip4) || guards_sockets(net))
		return NULL;

	if (ip4 && __ip_dev_find(net, softhca_gid_ip4(&path->dgid), false) != peer_ndev)
		return NULL;
	if (!ip4 && !ipv6_chk_addr(net, softhca_gid_ip6(&path->dgid), peer_ndev, true))
		return NULL;
	return peer->port;
}

/* The link's route operation, which allows direct copies; see struct softhca_link_ops. */
struct softhca_port *softhca_roce_route(struct softhca_path *path, u16 pkey, u32 payload,
					struct softhca_rx_addrs *addrs)
{
	struct softhca_port *port = path->port;

	if (!softhca_roce_resolve(path))
		return NULL;
	if (!softhca_roce_cache(path)->loopback)
		port = veth_peer_port(path, payload + SOFTHCA_ROCE_OVERHEAD);
	if (port)
		softhca_roce_fill_addrs(addrs, path);
	return port;
}

/*
 * The link's max_burst operation. A filter would take a burst for one packet, and a rule that
 * sets the DSCP would change only the first. A software netdev that has NETIF_F_GSO_FRAGLIST
 * would pass the burst on whole, to filters and captures that we cannot see.
 */
unsigned int softhca_roce_max_burst(struct softhca_path *path, unsigned int len)
{
	const struct softhca_roce_cache *cache = softhca_roce_cache(path);
	const struct softhca_roce *roce = path->port->priv;
	struct net_device *ndev = roce->ndev;

	if (!softhca_roce_resolve(path))
		return 1;
	if (!cache->loopback &&
	    (!cache->qdisc_passes || !leads_straight_to(cache->dst, ndev) ||
	     ndev->features & NETIF_F_GSO_FRAGLIST || filters_egress(ndev) ||
	     has_firewall(dev_net(ndev), softhca_gid_is_ip4(&path->dgid))))
		return 1;
	/* The IP header's length field must hold the whole burst. */
	return (U16_MAX - sizeof(struct ipv6hdr) - sizeof(struct udphdr)) /
	       (len + SOFTHCA_ICRC_LEN);
}
