// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chooses the source of a connection: the local device, port and GID. Each cma_source_*()
 * search walks the ports of all devices with a cma_match_*() function, and takes the first
 * match.
 */
#include "cma/internal.h"

/* What a search for a source looks for. Each kind of search uses some of it. */
struct cma_search {
	struct net *net;
	struct net_device *ndev;
	union ib_gid gid;
	u16 pkey;
	u8 node_type;	/* if not 0, what rdma_restrict_node_type() allows */
	bool routed;	/* the peer is behind a router, so only a RoCE v2 GID will do */
};

/* Returns a port's GID entry if the port suits the search, or else an error pointer. */
typedef const struct ib_gid_attr *(*cma_match_t)(struct cma_device *dev, u32 port,
						 struct cma_search *search);

static int cma_find_source(struct cma_source *source, struct cma_search *search, cma_match_t match)
{
	const struct ib_gid_attr *attr;
	struct cma_device *dev;
	u32 port;

	guard(rwsem_read)(&cma_devices_rwsem);
	list_for_each_entry(dev, &cma_devices, link) {
		if (!rdma_dev_access_netns(dev->ib, search->net) ||
		    (search->node_type && !cma_node_type_allows(search->node_type, dev->ib)))
			continue;
		rdma_for_each_port(dev->ib, port) {
			if (!cma_transport_of(dev->ib, port))
				continue;
			attr = match(dev, port, search);
			if (IS_ERR(attr))
				continue;
			atomic_inc(&dev->users);
			*source = (struct cma_source) { dev, attr, search->pkey };
			return 0;
		}
	}
	return -ENODEV;
}

static const struct ib_gid_attr *cma_match_roce(struct cma_device *dev, u32 port,
						struct cma_search *search)
{
	enum ib_gid_type type = READ_ONCE(dev->defaults[port].gid_type);

	if (!rdma_protocol_roce(dev->ib, port))
		return ERR_PTR(-ENODEV);
	if (search->routed)
		type = IB_GID_TYPE_ROCE_UDP_ENCAP;
	return rdma_find_gid_by_port(dev->ib, &search->gid, type, port, search->ndev);
}

/* An iWARP port's one GID is not made from an IP address, so match the port by its netdev. */
static const struct ib_gid_attr *cma_match_iwarp(struct cma_device *dev, u32 port,
						 struct cma_search *search)
{
	struct net_device *ndev;

	if (!rdma_protocol_iwarp(dev->ib, port))
		return ERR_PTR(-ENODEV);
	ndev = ib_device_get_netdev(dev->ib, port);
	dev_put(ndev);
	return ndev == search->ndev ? rdma_get_gid_attr(dev->ib, port, 0) : ERR_PTR(-ENODEV);
}

/* An iWARP port also serves the VLANs of its netdev. */
static const struct ib_gid_attr *cma_match_iwarp_vlan(struct cma_device *dev, u32 port,
						      struct cma_search *search)
{
	struct cma_search real = { .ndev = rdma_vlan_dev_real_dev(search->ndev) };

	return real.ndev ? cma_match_iwarp(dev, port, &real) : ERR_PTR(-ENODEV);
}

static bool cma_dev_port_has_pkey(struct cma_device *dev, u32 port, u16 pkey)
{
	u16 index;

	return !ib_find_cached_pkey(dev->ib, port, pkey, &index);
}

static const struct ib_gid_attr *cma_match_ib(struct cma_device *dev, u32 port,
					      struct cma_search *search)
{
	if (!rdma_protocol_ib(dev->ib, port) || !cma_dev_port_has_pkey(dev, port, search->pkey))
		return ERR_PTR(-ENODEV);
	return rdma_find_gid_by_port(dev->ib, &search->gid, IB_GID_TYPE_IB, port, NULL);
}

static bool cma_dev_port_is_active(struct cma_device *dev, u32 port)
{
	enum ib_port_state state;

	return !ib_get_cached_port_state(dev->ib, port, &state) && state == IB_PORT_ACTIVE;
}

/* Matches an active InfiniBand port in the subnet of the search's GID, and in its partition. */
static const struct ib_gid_attr *cma_match_subnet(struct cma_device *dev, u32 port,
						  struct cma_search *search)
{
	if (!rdma_protocol_ib(dev->ib, port) || !cma_dev_port_is_active(dev, port) ||
	    ibcore_subnet_prefix(dev->ib, port) != be64_to_cpu(search->gid.global.subnet_prefix) ||
	    !cma_dev_port_has_pkey(dev, port, search->pkey))
		return ERR_PTR(-ENODEV);
	return rdma_get_gid_attr(dev->ib, port, 0);
}

/*
 * Whether @attr is the GID of an IP address in @net, on a link that is up. A link-local GID may
 * be a default GID with no address behind it, so it does not count. The link's state is read
 * from the netdev, because mlx4 does not report a link that was up before the driver loaded.
 */
static bool cma_is_usable_ip_gid(const struct ib_gid_attr *attr, struct net *net)
{
	struct net_device *ndev;

	guard(rcu)();
	ndev = rdma_read_gid_attr_ndev_rcu(attr);
	return !IS_ERR(ndev) && net_eq(dev_net(ndev), net) && netif_running(ndev) &&
	       netif_carrier_ok(ndev) && !rdma_link_local_addr((struct in6_addr *)&attr->gid);
}

/* Matches any InfiniBand or RoCE port that is up, and stores its first P_Key in @search. */
static const struct ib_gid_attr *cma_match_loopback(struct cma_device *dev, u32 port,
						    struct cma_search *search)
{
	const struct ib_gid_attr *attr;
	int index;

	if (rdma_protocol_iwarp(dev->ib, port) ||
	    ib_get_cached_pkey(dev->ib, port, 0, &search->pkey))
		return ERR_PTR(-ENODEV);
	if (rdma_protocol_ib(dev->ib, port))
		return cma_dev_port_is_active(dev, port) ? rdma_get_gid_attr(dev->ib, port, 0) :
							   ERR_PTR(-ENODEV);

	for (index = 0; index < ib_port_immutable_read(dev->ib, port)->gid_tbl_len; index++) {
		attr = rdma_get_gid_attr(dev->ib, port, index);
		if (IS_ERR(attr))
			continue;
		if (attr->gid_type == READ_ONCE(dev->defaults[port].gid_type) &&
		    cma_is_usable_ip_gid(attr, search->net))
			return attr;
		rdma_put_gid_attr(attr);
	}
	return ERR_PTR(-ENODEV);
}

static const struct ib_gid_attr *cma_match_iwarp_loopback(struct cma_device *dev, u32 port,
							  struct cma_search *search)
{
	if (!rdma_protocol_iwarp(dev->ib, port) || !cma_dev_port_is_active(dev, port))
		return ERR_PTR(-ENODEV);
	search->pkey = IB_DEFAULT_PKEY_FULL;
	return rdma_get_gid_attr(dev->ib, port, 0);
}

/* Finds the InfiniBand port that has @gid and @pkey. */
int cma_source_by_gid(struct cma_source *source, struct net *net, const union ib_gid *gid, u16 pkey)
{
	struct cma_search search = { .net = net, .gid = *gid, .pkey = pkey };

	return cma_find_source(source, &search, cma_match_ib);
}

/* Finds an InfiniBand port from which to reach @dgid: one that has it, or one in its subnet. */
int cma_source_by_dgid(struct cma_source *source, struct net *net, const union ib_gid *dgid,
		       u16 pkey)
{
	struct cma_search search = { .net = net, .gid = *dgid, .pkey = pkey };
	int err;

	err = cma_find_source(source, &search, cma_match_ib);
	if (!err)
		return 0;
	return cma_find_source(source, &search, cma_match_subnet);
}

/* Finds the port behind the netdev that @dev_addr describes, which has the address @ip. */
int cma_source_by_dev_addr(struct cma_source *source, struct rdma_dev_addr *dev_addr,
			   const union cma_addr *ip, u8 node_type)
{
	struct cma_search search = {
		.net = dev_addr->net,
		.pkey = IB_DEFAULT_PKEY_FULL,
		.node_type = node_type,
	};
	int err;

	if (dev_addr->dev_type == ARPHRD_INFINIBAND) {
		rdma_addr_get_sgid(dev_addr, &search.gid);
		search.pkey = ib_addr_get_pkey(dev_addr);
		return cma_find_source(source, &search, cma_match_ib);
	}
	search.ndev = dev_get_by_index(dev_addr->net, dev_addr->bound_dev_if);
	if (!search.ndev)
		return -ENODEV;
	search.routed = dev_addr->network == RDMA_NETWORK_IPV4 ||
			dev_addr->network == RDMA_NETWORK_IPV6;
	cma_addr_to_gid(ip, &search.gid);
	err = cma_find_source(source, &search, cma_match_roce);
	if (err)
		err = cma_find_source(source, &search, cma_match_iwarp);
	if (err)
		err = cma_find_source(source, &search, cma_match_iwarp_vlan);
	dev_put(search.ndev);
	return err;
}

/* Finds a port for a connection to this host. An iWARP port is the last choice. */
int cma_source_for_loopback(struct cma_source *source, struct net *net)
{
	struct cma_search search = { .net = net };
	int err;

	err = cma_find_source(source, &search, cma_match_loopback);
	if (!err)
		return 0;
	return cma_find_source(source, &search, cma_match_iwarp_loopback);
}

/*
 * Finds the port of the iWARP device @ib that serves the netdev in @dev_addr, or else takes its
 * first port. The caller must call cma_source_put() even after an error.
 */
int cma_source_on_rnic(struct cma_source *source, struct ib_device *ib,
		       const struct rdma_dev_addr *dev_addr)
{
	const struct ib_gid_attr *attr = ERR_PTR(-ENODEV);
	struct cma_search search = {};
	u32 port;

	search.ndev = dev_get_by_index(dev_addr->net, dev_addr->bound_dev_if);
	source->dev = cma_device_get(ib);
	source->pkey = IB_DEFAULT_PKEY_FULL;
	if (source->dev && search.ndev) {
		rdma_for_each_port(ib, port) {
			if (IS_ERR(attr))
				attr = cma_match_iwarp(source->dev, port, &search);
			if (IS_ERR(attr))
				attr = cma_match_iwarp_vlan(source->dev, port, &search);
		}
		if (IS_ERR(attr))
			attr = rdma_get_gid_attr(ib, rdma_start_port(ib), 0);
	}
	dev_put(search.ndev);
	if (IS_ERR(attr))
		return PTR_ERR(attr);
	source->sgid_attr = attr;
	return 0;
}

void cma_source_put(struct cma_source *source)
{
	if (source->sgid_attr)
		rdma_put_gid_attr(source->sgid_attr);
	if (source->dev)
		cma_device_put(source->dev);
	*source = (struct cma_source) {};
}
