// SPDX-License-Identifier: GPL-2.0-only
/*
 * One lookup in the kernel's routing table: the netdev, the source address and the next
 * hop for a destination. Nothing here sleeps or retries; resolve.c and roce.c do that.
 */
#include <linux/export.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/l3mdev.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "addr/internal.h"

/**
 * struct route_result - a route, in the same form for IPv4 and IPv6
 * @entry: the kernel's route, with a reference
 * @daddr: the destination's IP address, for the neighbour lookup
 * @hop_limit: the route's TTL or hop limit
 * @local: the destination is an address of this host
 * @gateway: the next hop is a router
 */
struct route_result {
	struct dst_entry *entry;
	const void *daddr;
	int hop_limit;
	bool local;
	bool gateway;
};

static void copy_netdev_addr(u8 *to, const u8 *from, const struct net_device *ndev)
{
	memcpy_and_pad(to, MAX_ADDR_LEN, from, ndev->addr_len, 0);
}

/**
 * rdma_copy_src_l2_addr - fill in the source fields of an rdma_dev_addr
 * @dev_addr: gets dev_type, bound_dev_if, src_dev_addr and broadcast
 * @ndev: the netdev to take them from
 *
 * Context: Any.
 */
void rdma_copy_src_l2_addr(struct rdma_dev_addr *dev_addr, const struct net_device *ndev)
{
	dev_addr->dev_type = ndev->type;
	dev_addr->bound_dev_if = ndev->ifindex;
	copy_netdev_addr(dev_addr->src_dev_addr, ndev->dev_addr, ndev);
	copy_netdev_addr(dev_addr->broadcast, ndev->broadcast, ndev);
}

/* The interface that a link-local address names, or 0. */
static int link_local_ifindex(const union ibcore_sockaddr *ip)
{
	if (ip->sa.sa_family != AF_INET6 ||
	    !(ipv6_addr_type(&ip->v6.sin6_addr) & IPV6_ADDR_LINKLOCAL))
		return 0;
	return ip->v6.sin6_scope_id;
}

/* The netdev that has the local address @ip, preferring @hint. Under RCU. */
static struct net_device *find_netdev_by_ip(struct net *net, const union ibcore_sockaddr *ip,
					    struct net_device *hint)
{
	struct net_device *ndev;

	if (ip->sa.sa_family == AF_INET)
		return __ip_dev_find(net, ip->v4.sin_addr.s_addr, false);
	if (!IS_ENABLED(CONFIG_IPV6))
		return NULL;

	if (!hint && link_local_ifindex(ip)) {
		hint = dev_get_by_index_rcu(net, link_local_ifindex(ip));
		return hint && ipv6_chk_addr(net, &ip->v6.sin6_addr, hint, true) ? hint : NULL;
	}
	if (hint && ipv6_chk_addr(net, &ip->v6.sin6_addr, hint, true))
		return hint;
	for_each_netdev_rcu(net, ndev)
		if (ipv6_chk_addr(net, &ip->v6.sin6_addr, ndev, true))
			return ndev;
	return NULL;
}

/**
 * rdma_translate_ip - find the netdev that has a local IP address
 * @addr: the address; ignored if dev_addr->bound_dev_if names a netdev
 * @dev_addr: the lookup uses its net, and fills it in as rdma_copy_src_l2_addr() does
 *
 * Context: Does not sleep.
 * Return: 0, -ENODEV, -EAFNOSUPPORT or -EADDRNOTAVAIL.
 */
int rdma_translate_ip(const struct sockaddr *addr, struct rdma_dev_addr *dev_addr)
{
	struct net_device *ndev;

	guard(rcu)();
	if (dev_addr->bound_dev_if) {
		ndev = dev_get_by_index_rcu(dev_addr->net, dev_addr->bound_dev_if);
		if (!ndev)
			return -ENODEV;
	} else {
		if (addr->sa_family != AF_INET && addr->sa_family != AF_INET6)
			return -EAFNOSUPPORT;
		ndev = find_netdev_by_ip(dev_addr->net, (const union ibcore_sockaddr *)addr, NULL);
		if (!ndev)
			return -EADDRNOTAVAIL;
	}
	rdma_copy_src_l2_addr(dev_addr, ndev);
	return 0;
}
EXPORT_SYMBOL(rdma_translate_ip);

static int lookup_v4(struct net *net, int oif, struct sockaddr_in *src,
		     const struct sockaddr_in *dst, struct route_result *route)
{
	struct flowi4 flow = {
		.flowi4_oif = oif,
		.saddr = src->sin_addr.s_addr,
		.daddr = dst->sin_addr.s_addr,
	};
	struct rtable *rt = ip_route_output_key(net, &flow);

	if (IS_ERR(rt))
		return PTR_ERR(rt);

	src->sin_addr.s_addr = flow.saddr;
	*route = (struct route_result) {
		.entry = &rt->dst,
		.daddr = &dst->sin_addr,
		.hop_limit = ip4_dst_hoplimit(&rt->dst),
		.local = rt->rt_type == RTN_LOCAL,
		.gateway = rt->rt_uses_gateway,
	};
	return 0;
}

static int lookup_v6(struct net *net, int oif, struct sockaddr_in6 *src,
		     const struct sockaddr_in6 *dst, struct route_result *route)
{
	struct flowi6 flow = {
		.flowi6_oif = oif,
		.saddr = src->sin6_addr,
		.daddr = dst->sin6_addr,
	};
	struct dst_entry *entry;

	if (!IS_REACHABLE(CONFIG_IPV6) || !ipv6_mod_enabled())
		return -EAFNOSUPPORT;

	entry = ip6_dst_lookup_flow(net, NULL, &flow, NULL);
	if (IS_ERR(entry))
		return PTR_ERR(entry);

	src->sin6_addr = flow.saddr;
	*route = (struct route_result) {
		.entry = entry,
		.daddr = &dst->sin6_addr,
		.hop_limit = ip6_dst_hoplimit(entry),
		.local = dst_rt6_info(entry)->rt6i_flags & RTF_LOCAL,
		.gateway = dst_rt6_info(entry)->rt6i_flags & RTF_GATEWAY,
	};
	return 0;
}

/*
 * The route to a local address leads to the loopback netdev, which has no HCA. So use
 * the netdevs that have the source and the destination address instead.
 */
static int fill_local(struct net *net, struct net_device *bound, const union ibcore_sockaddr *src,
		      const union ibcore_sockaddr *dst, struct rdma_dev_addr *dev_addr)
{
	struct net_device *src_ndev = bound ?: find_netdev_by_ip(net, src, NULL);
	struct net_device *dst_ndev = find_netdev_by_ip(net, dst, src_ndev);

	if (!src_ndev)
		return -EADDRNOTAVAIL;
	if (!dst_ndev || dst_ndev->type != src_ndev->type)
		dst_ndev = src_ndev;

	rdma_copy_src_l2_addr(dev_addr, src_ndev);
	copy_netdev_addr(dev_addr->dst_dev_addr, dst_ndev->dev_addr, dst_ndev);
	return 0;
}

static int fill_remote(const struct route_result *route, struct net_device *bound,
		       struct rdma_dev_addr *dev_addr, struct ibcore_neigh_watch *watch)
{
	struct net_device *ndev = READ_ONCE(route->entry->dev);
	u8 link_addr[MAX_ADDR_LEN] = {};
	struct neighbour *neigh;
	int err;

	/*
	 * IPv6 treats the requested interface as a preference, and may choose another.
	 * Only a VRF (an L3 master) is meant to send through other netdevs.
	 */
	if (bound && bound != ndev && !netif_is_l3_master(bound))
		return -ENETUNREACH;

	neigh = dst_neigh_lookup(route->entry, route->daddr);
	if (!neigh)
		return -ENOBUFS;
	err = ibcore_neigh_read(neigh, link_addr, watch);
	neigh_release(neigh);
	if (err)
		return err;

	rdma_copy_src_l2_addr(dev_addr, ndev);
	copy_netdev_addr(dev_addr->dst_dev_addr, link_addr, ndev);
	return 0;
}

/*
 * Resolves @dst into @dev_addr, and fills in @src if that is a wildcard. Both change
 * only on success. Never sleeps: -EINPROGRESS means that the neighbour has not answered
 * yet, and that @watch is now set on it.
 *
 * With @by_gid, the lookup is bound to the netdev of dev_addr->sgid_attr. Otherwise it
 * uses dev_addr->net, and is bound to the netdev, if any, that dev_addr->bound_dev_if or
 * a link-local @dst names.
 */
int ibcore_route_resolve(union ibcore_sockaddr *src, const union ibcore_sockaddr *dst, bool by_gid,
			 struct rdma_dev_addr *dev_addr, struct ibcore_neigh_watch *watch)
{
	int oif = dev_addr->bound_dev_if ?: link_local_ifindex(dst);
	bool v4 = dst->sa.sa_family == AF_INET;
	struct net *net = dev_addr->net;
	struct net_device *bound = NULL;
	union ibcore_sockaddr new_src = *src;
	struct route_result route;
	int err;

	guard(rcu)();
	if (by_gid) {
		bound = rdma_read_gid_attr_ndev_rcu(dev_addr->sgid_attr);
		if (IS_ERR(bound))
			return PTR_ERR(bound);
		net = dev_net_rcu(bound);
		oif = bound->ifindex;
	} else if (oif) {
		bound = dev_get_by_index_rcu(net, oif);
		if (!bound)
			return -ENODEV;
	}

	if (v4)
		err = lookup_v4(net, oif, &new_src.v4, &dst->v4, &route);
	else
		err = lookup_v6(net, oif, &new_src.v6, &dst->v6, &route);
	if (err)
		return err;
	if (route.local)
		err = fill_local(net, bound, &new_src, dst, dev_addr);
	else
		err = fill_remote(&route, bound, dev_addr, watch);
	dst_release(route.entry);
	if (err)
		return err;

	dev_addr->hoplimit = route.hop_limit;
	if (route.gateway && dev_addr->dev_type != ARPHRD_INFINIBAND)
		dev_addr->network = v4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	if (!v4 && ipv6_addr_type(&new_src.v6.sin6_addr) & IPV6_ADDR_LINKLOCAL)
		new_src.v6.sin6_scope_id = dev_addr->bound_dev_if;
	*src = new_src;
	return 0;
}
