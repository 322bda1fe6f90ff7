// SPDX-License-Identifier: GPL-2.0-only
/*
 * Port spaces: which ID has which port number, in each network namespace. These ports are like
 * TCP's and UDP's but separate from them, and have nothing to do with a device's ports.
 *
 * Requests from every device look their listener up here. So the IB CM need not be told of any
 * listener, and a wildcard listener also serves devices that are added later.
 */
#include <linux/random.h>
#include <net/netns/generic.h>

#include "cma/internal.h"

#define CMA_PORT_MASK GENMASK(15, 0)

struct cma_net {
	struct mutex lock;	/* covers ports, and their IDs' addresses and port options */
	struct xarray ports;	/* a struct hlist_head of IDs for each port_key in use */
};

static unsigned int cma_net_id;

static struct cma_net *cma_net_of(struct cma_id *id)
{
	return net_generic(cma_dev_addr(id)->net, cma_net_id);
}

/*
 * Returns the port space for @addr, or a negative errno. An AF_IB address names the space in
 * its service ID. An RDMA_PS_IB ID may use any of three spaces, and other IDs only their own.
 */
static int cma_port_space(const struct cma_id *id, const union cma_addr *addr)
{
	static const enum rdma_ucm_port_space spaces[] = { RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP };
	u64 mask, sid;
	int i;

	if (addr->sa.sa_family != AF_IB)
		return id->pub.ps;

	/* Take the first space that agrees with the service ID in the bits that the mask fixes. */
	mask = be64_to_cpu(addr->ib.sib_sid_mask) & RDMA_IB_IP_PS_MASK;
	sid = be64_to_cpu(addr->ib.sib_sid);
	for (i = 0; i < ARRAY_SIZE(spaces); i++) {
		if (id->pub.ps != RDMA_PS_IB && id->pub.ps != spaces[i])
			continue;
		if ((sid & mask) == (((u64)spaces[i] << 16) & mask))
			return spaces[i];
	}
	return -EPROTONOSUPPORT;
}

/* Whether @id, if bound to @addr, serves only the family of @addr. */
bool cma_is_afonly(struct cma_id *id, const union cma_addr *addr)
{
	if (id->afonly != CMA_UNSET)
		return id->afonly;
#if IS_ENABLED(CONFIG_IPV6)
	if (addr->sa.sa_family == AF_INET6)
		return cma_dev_addr(id)->net->ipv6.sysctl.bindv6only;
#endif
	return addr->sa.sa_family == AF_INET;
}

/*
 * Whether @id can have @addr on a port that @owners share. With @reuse, owners that have set
 * reuseaddr and don't listen are no obstacle.
 */
static bool cma_port_is_available(struct hlist_head *owners, struct cma_id *id,
				  const union cma_addr *addr, bool reuse)
{
	struct cma_id *other;

	hlist_for_each_entry(other, owners, port_link) {
		const union cma_addr *taken = cma_src(other);

		if (other == id || (reuse && other->reuseaddr && !other->listening))
			continue;
		if (addr->sa.sa_family != taken->sa.sa_family &&
		    cma_is_afonly(id, addr) && cma_is_afonly(other, taken))
			continue;
		if (cma_addr_is_zero(addr) || cma_addr_is_zero(taken) ||
		    cma_addr_equal(addr, taken))
			return false;
	}
	return true;
}

/* Whether each of @owners has resolved a destination, and none has @peer. */
static bool cma_port_has_other_peers_only(struct hlist_head *owners, const union cma_addr *peer)
{
	struct cma_id *other;

	hlist_for_each_entry(other, owners, port_link)
		if (READ_ONCE(other->state) < CMA_ADDR_RESOLVED ||
		    (cma_addr_equal(cma_dst(other), peer) &&
		     cma_addr_port(cma_dst(other)) == cma_addr_port(peer)))
			return false;
	return true;
}

/* Picks a free port at random. With @peer, a port that is in use only for other peers will do. */
static int cma_pick_port(struct cma_id *id, u32 space, const union cma_addr *peer)
{
	struct net *net = cma_dev_addr(id)->net;
	struct cma_net *cnet = cma_net_of(id);
	int low, high, count, start, i;

	inet_get_local_port_range(net, &low, &high);
	count = high - low + 1;
	start = get_random_u32_below(count);
	for (i = 0; i < count; i++) {
		int port = low + (start + i) % count;
		struct hlist_head *owners = xa_load(&cnet->ports, space << 16 | port);

		if (inet_is_local_reserved_port(net, port))
			continue;
		if (!owners || (peer && cma_port_has_other_peers_only(owners, peer)))
			return port;
	}
	return -EADDRNOTAVAIL;
}

/* Returns the list of the IDs that have port @key, and makes it if need be; or NULL. */
static struct hlist_head *cma_port_owners(struct cma_net *cnet, u32 key)
{
	struct hlist_head *owners = xa_load(&cnet->ports, key);

	if (owners)
		return owners;
	owners = kzalloc(sizeof(*owners), GFP_KERNEL_ACCOUNT);
	if (owners && xa_insert(&cnet->ports, key, owners, GFP_KERNEL)) {
		kfree(owners);
		return NULL;
	}
	return owners;
}

/* Sets the ID's source address to @addr, but with the port from the ID's port_key. */
static void cma_write_src(struct cma_id *id, const union cma_addr *addr)
{
	union cma_addr *src = cma_src(id);

	memcpy(src, addr, rdma_addr_size(&addr->sa));
	if (src->sa.sa_family == AF_IB) {
		src->ib.sib_sid = cpu_to_be64(id->port_key);
		src->ib.sib_sid_mask = cpu_to_be64(U64_MAX);
	} else {
		src->v4.sin_port = htons(id->port_key & CMA_PORT_MASK);
	}
}

/*
 * Gives @id the source address @addr, with an ephemeral port if the port in @addr is 0. @peer is
 * as for cma_bind().
 */
int cma_port_bind(struct cma_id *id, const union cma_addr *addr, const union cma_addr *peer)
{
	int space = cma_port_space(id, addr), port = cma_addr_port(addr);
	struct net *net = cma_dev_addr(id)->net;
	struct cma_net *cnet = cma_net_of(id);
	struct hlist_head *owners;

	if (space < 0)
		return space;
	if (port && cma_is_user_id(id) && inet_port_requires_bind_service(net, port) &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return -EACCES;

	guard(mutex)(&cnet->lock);
	if (port) {
		owners = xa_load(&cnet->ports, space << 16 | port);
		if (owners && !cma_port_is_available(owners, id, addr, id->reuseaddr))
			return -EADDRINUSE;
	} else {
		port = cma_pick_port(id, space, peer);
		if (port < 0)
			return port;
	}
	owners = cma_port_owners(cnet, space << 16 | port);
	if (!owners)
		return -ENOMEM;
	id->port_key = space << 16 | port;
	hlist_add_head(&id->port_link, owners);
	cma_write_src(id, addr);
	return 0;
}

/* Changes the ID's source to the address that resolution has chosen. The port stays. */
void cma_port_set_addr(struct cma_id *id, const union cma_addr *addr)
{
	guard(mutex)(&cma_net_of(id)->lock);
	cma_write_src(id, addr);
}

void cma_port_unbind(struct cma_id *id)
{
	struct cma_net *cnet = cma_net_of(id);
	struct hlist_head *owners;

	if (!id->port_key)
		return;
	guard(mutex)(&cnet->lock);
	hlist_del_init(&id->port_link);
	owners = xa_load(&cnet->ports, id->port_key);
	if (hlist_empty(owners))
		kfree(xa_erase(&cnet->ports, id->port_key));
	id->port_key = 0;
	id->listening = false;
}

/* Lets requests find @id. A listener can't share its address, even with reuseaddr. */
int cma_port_listen(struct cma_id *id)
{
	struct cma_net *cnet = cma_net_of(id);

	guard(mutex)(&cnet->lock);
	if (!cma_port_is_available(xa_load(&cnet->ports, id->port_key), id, cma_src(id), false))
		return -EADDRINUSE;
	id->listening = true;
	return 0;
}

/*
 * A listener serves the netdev that had its address when it was bound, and no other netdev that
 * has the same address. While its own netdev lacks the address, it serves whichever netdev has
 * it, on any device.
 */
static bool cma_listener_matches_netdev(struct cma_id *id, const struct cma_request *req)
{
	const struct rdma_dev_addr *bound = cma_dev_addr(id);
	int ifindex = req->dev_addr.bound_dev_if;

	/*
	 * On its own netdev a listener serves only its own RDMA device, unless its GID has lost
	 * the netdev. That happens when a bond fails over to another device.
	 */
	if (ifindex == bound->bound_dev_if)
		return id->binding.dev == req->source.dev ||
		       (cma_on_roce(id) && !rcu_access_pointer(bound->sgid_attr->ndev));
	return !cma_addr_is_on_netdev(&req->src, req->net, bound->bound_dev_if) &&
	       cma_addr_is_on_netdev(&req->src, req->net, ifindex);
}

static bool cma_listener_matches(struct cma_id *id, const struct cma_request *req)
{
	const struct ib_gid_attr *sgid_attr = req->source.sgid_attr;
	const union cma_addr *addr = cma_src(id);

	/* A listener whose QP type is zero takes requests of every type. */
	if (!id->listening || (id->pub.qp_type && id->pub.qp_type != req->qp_type))
		return false;
	if (!cma_node_type_allows(id->node_type, req->source.dev->ib))
		return false;
	if (addr->sa.sa_family == AF_IB)
		return cma_addr_is_zero_or_loopback(addr) ||
		       (id->binding.dev == req->source.dev &&
			!memcmp(&id->sgid, &sgid_attr->gid, sizeof(id->sgid)));
	if (!req->has_ip)
		return false;
	if (cma_addr_is_zero(addr))
		return addr->sa.sa_family == req->src.sa.sa_family || !cma_is_afonly(id, addr);
	return cma_addr_equal(addr, &req->src) &&
	       (cma_addr_is_loopback(addr) || cma_listener_matches_netdev(id, req));
}

/* Returns the listener for @req, with a reference, or NULL. */
struct cma_id *cma_port_find_listener(const struct cma_request *req)
{
	struct cma_net *cnet = net_generic(req->net, cma_net_id);
	struct hlist_head *owners;
	struct cma_id *id;

	guard(mutex)(&cnet->lock);
	owners = xa_load(&cnet->ports, req->port_key);
	if (!owners)
		return NULL;
	hlist_for_each_entry(id, owners, port_link) {
		if (cma_listener_matches(id, req)) {
			refcount_inc(&id->ref);
			return id;
		}
	}
	return NULL;
}

int rdma_set_reuseaddr(struct rdma_cm_id *pub, int reuse)
{
	struct cma_id *id = to_cma_id(pub);

	guard(mutex)(&id->lock);
	/* The option can't be cleared after binding, as others may share the port by then. */
	if (!cma_state_in(id, reuse ? CMA_IN_USE & ~CMA_IN(LISTENING) : CMA_IN(IDLE)))
		return cma_state_error(id);
	guard(mutex)(&cma_net_of(id)->lock);
	id->reuseaddr = reuse;
	return 0;
}
EXPORT_SYMBOL(rdma_set_reuseaddr);

int rdma_set_afonly(struct rdma_cm_id *pub, int afonly)
{
	struct cma_id *id = to_cma_id(pub);

	guard(mutex)(&id->lock);
	if (!cma_state_in(id, CMA_IN(IDLE) | CMA_IN(BOUND)))
		return cma_state_error(id);
	guard(mutex)(&cma_net_of(id)->lock);
	id->afonly = !!afonly;
	return 0;
}
EXPORT_SYMBOL(rdma_set_afonly);

static int __net_init cma_net_init(struct net *net)
{
	struct cma_net *cnet = net_generic(net, cma_net_id);

	mutex_init(&cnet->lock);
	xa_init(&cnet->ports);
	return 0;
}

/* IDs pin their namespace, so no port is left. */
static void __net_exit cma_net_exit(struct net *net)
{
	struct cma_net *cnet = net_generic(net, cma_net_id);

	xa_destroy(&cnet->ports);
}

static struct pernet_operations cma_net_ops = {
	.init = cma_net_init,
	.exit = cma_net_exit,
	.id = &cma_net_id,
	.size = sizeof(struct cma_net),
};

int cma_port_init(void)
{
	return register_pernet_subsys(&cma_net_ops);
}

void cma_port_exit(void)
{
	unregister_pernet_subsys(&cma_net_ops);
}
