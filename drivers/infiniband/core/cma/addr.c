// SPDX-License-Identifier: GPL-2.0-only
/*
 * Binding an ID to a local address, and resolving the peer's address to a local device and a
 * pair of GIDs.
 *
 * An AF_IB address holds a GID. On RoCE a GID is an IP address, so an AF_IB address that
 * matches no InfiniBand port is resolved as an IP address.
 */
#include <net/ipv6.h>

#include "cma/internal.h"

/* Finds the port that has the local address @addr, and describes its netdev in @dev_addr. */
static int cma_find_local(struct cma_source *source, struct rdma_dev_addr *dev_addr,
			  const union cma_addr *addr, u8 node_type)
{
	union cma_addr ip;
	union ib_gid gid;
	int err;

	cma_addr_to_gid(addr, &gid);
	if (addr->sa.sa_family == AF_IB) {
		err = cma_source_by_gid(source, dev_addr->net, &gid, ntohs(addr->ib.sib_pkey));
		if (!err)
			return 0;
	}

	cma_addr_to_ip(&ip, addr);
	if (cma_addr_needs_scope(&ip) && !ip.v6.sin6_scope_id)
		return addr->sa.sa_family == AF_IB ? -ENODEV : -EINVAL;
	err = rdma_translate_ip(&ip.sa, dev_addr);
	if (err)
		return err;
	return cma_source_by_dev_addr(source, dev_addr, &ip, node_type);
}

void cma_unbind(struct cma_id *id)
{
	struct rdma_addr *addr = &id->pub.route.addr;

	cma_transition(id, CMA_UNBIND);
	cma_port_unbind(id);
	cma_detach(id);
	*addr = (struct rdma_addr) { .dev_addr.net = addr->dev_addr.net };
}

/*
 * Binds @id to @addr. If @peer is not NULL, an ephemeral port may be shared with IDs that have
 * other peers.
 */
int cma_bind(struct cma_id *id, const union cma_addr *addr, const union cma_addr *peer)
{
	struct cma_source source;
	int err;

	err = cma_check_transition(id, CMA_BIND);
	if (err)
		return err;
	if (!cma_addr_is_zero_or_loopback(addr)) {
		err = cma_find_local(&source, cma_dev_addr(id), addr, id->node_type);
		if (err)
			goto err_unbind;
		err = cma_attach(id, &source);
		if (err)
			goto err_unbind;
	}
	err = cma_port_bind(id, addr, peer);
	if (err)
		goto err_unbind;
	cma_transition(id, CMA_BIND);
	return 0;

err_unbind:
	cma_unbind(id);
	return err;
}

int rdma_bind_addr(struct rdma_cm_id *pub, struct sockaddr *sa)
{
	struct cma_id *id = to_cma_id(pub);
	union cma_addr addr;
	int err;

	guard(mutex)(&id->lock);
	err = cma_addr_copy(&addr, sa);
	if (err)
		return err;
	return cma_bind(id, &addr, NULL);
}
EXPORT_SYMBOL(rdma_bind_addr);

int rdma_restrict_node_type(struct rdma_cm_id *pub, u8 node_type)
{
	struct cma_id *id = to_cma_id(pub);

	if (node_type != RDMA_NODE_UNSPECIFIED && node_type != RDMA_NODE_IB_CA &&
	    node_type != RDMA_NODE_RNIC)
		return -EINVAL;

	guard(mutex)(&id->lock);
	if (id->state != CMA_IDLE)
		return -EALREADY;
	id->node_type = node_type;
	return 0;
}
EXPORT_SYMBOL(rdma_restrict_node_type);

void cma_set_dgid(struct cma_id *id, const union ib_gid *dgid)
{
	id->dgid = *dgid;
	if (!cma_on_roce(id))
		rdma_addr_set_dgid(cma_dev_addr(id), &id->dgid);
}

/* Writes the chosen GID and P_Key into the ID's AF_IB source address. */
static void cma_set_src_ib_addr(struct cma_id *id)
{
	union cma_addr src = *cma_src(id);

	memcpy(&src.ib.sib_addr, &id->sgid, sizeof(id->sgid));
	src.ib.sib_pkey = htons(id->pkey);
	cma_port_set_addr(id, &src);
}

/* A connection to ourselves goes from a port to that same port. */
static int cma_resolve_loopback(struct cma_id *id, const union cma_addr *dst)
{
	struct rdma_dev_addr *dev_addr = cma_dev_addr(id);
	struct cma_source source;
	int err;

	if (!id->pub.device) {
		err = cma_source_for_loopback(&source, dev_addr->net);
		if (err)
			return err;
		err = cma_attach(id, &source);
		if (err)
			return err;
	}
	if (cma_on_roce(id)) {
		rdma_read_gid_l2_fields(dev_addr->sgid_attr, NULL, dev_addr->dst_dev_addr);
		dev_addr->hoplimit = IPV6_DEFAULT_HOPLIMIT;
	}
	if (dst->sa.sa_family == AF_IB)
		cma_set_src_ib_addr(id);
	else if (cma_addr_is_zero(cma_src(id)))
		cma_port_set_addr(id, dst);
	cma_set_dgid(id, &id->sgid);
	return 0;
}

/* Resolves the AF_IB address @dst. Returns false if no InfiniBand port can reach it. */
static bool cma_resolve_gid(struct cma_id *id, const union cma_addr *dst)
{
	struct cma_source source;
	union ib_gid dgid;
	int err;

	cma_addr_to_gid(dst, &dgid);
	if (!id->pub.device) {
		err = cma_source_by_dgid(&source, cma_dev_addr(id)->net, &dgid,
					 ntohs(dst->ib.sib_pkey));
		if (err)
			return false;
		err = cma_attach(id, &source);
		if (err)
			return false;
	}
	if (cma_on_roce(id) || cma_on_iwarp(id))
		return false;
	cma_set_src_ib_addr(id);
	cma_set_dgid(id, &dgid);
	return true;
}

/* The ID outlives this callback, for which cma_release() waits in rdma_addr_cancel(). */
static void cma_resolve_ip_handler(int status, struct sockaddr *src, struct rdma_dev_addr *resolved,
				   void *context)
{
	struct cma_id *id = context;

	id->query_status = status;
	cma_addr_copy(&id->resolved_src, src);
	cma_queue_event(id, CMA_PENDING_ADDR);
}

static int cma_resolve_ip(struct cma_id *id, const union cma_addr *dst, unsigned long timeout_ms)
{
	union cma_addr from, to;

	cma_addr_to_ip(&from, cma_src(id));
	cma_addr_to_ip(&to, dst);
	id->resolved = *cma_dev_addr(id);
	id->resolving_ip = true;
	return rdma_resolve_ip(id->pub.device ? &from.sa : NULL, &to.sa, &id->resolved, timeout_ms,
			       cma_resolve_ip_handler, false, id);
}

/*
 * The peer is behind a router, which RoCE v1 can't cross. Replaces the ID's source GID by the
 * RoCE v2 GID for the same address on the same port.
 */
static int cma_use_routable_gid(struct cma_id *id)
{
	struct rdma_dev_addr *dev_addr = cma_dev_addr(id);
	struct cma_source source;
	int err;

	err = cma_source_by_dev_addr(&source, &id->resolved, &id->resolved_src, id->node_type);
	if (err)
		return err;
	if (source.dev == id->binding.dev && source.sgid_attr->port_num == id->pub.port_num)
		swap(dev_addr->sgid_attr, source.sgid_attr);
	else
		err = -ENETUNREACH;
	cma_source_put(&source);
	return err;
}

/* Takes over the result of rdma_resolve_ip(), and attaches @id to a device if it has none. */
static int cma_apply_resolved_ip(struct cma_id *id)
{
	struct rdma_dev_addr *dev_addr = cma_dev_addr(id), *resolved = &id->resolved;
	struct cma_source source;
	union ib_gid dgid;
	int err;

	if (!id->pub.device) {
		err = cma_source_by_dev_addr(&source, resolved, &id->resolved_src, id->node_type);
		if (err)
			return err;
		err = cma_attach(id, &source);
		if (err)
			return err;
	} else if (resolved->network != RDMA_NETWORK_IB &&	/* the route has a gateway */
		   dev_addr->sgid_attr->gid_type == IB_GID_TYPE_ROCE) {
		err = cma_use_routable_gid(id);
		if (err)
			return err;
	}

	resolved->sgid_attr = dev_addr->sgid_attr;
	resolved->transport = dev_addr->transport;
	*dev_addr = *resolved;
	if (cma_src(id)->sa.sa_family == AF_IB)
		cma_set_src_ib_addr(id);
	else
		cma_port_set_addr(id, &id->resolved_src);

	if (cma_on_roce(id))
		cma_addr_to_gid(cma_dst(id), &dgid);
	else
		rdma_addr_get_dgid(dev_addr, &dgid);
	cma_set_dgid(id, &dgid);
	return 0;
}

/* Ends an address query, and fills in @event for the handler. */
void cma_finish_addr(struct cma_id *id, struct rdma_cm_event *event)
{
	/* A loopback address or a GID has been resolved already, in rdma_resolve_addr(). */
	if (!id->resolving_ip)
		event->status = 0;
	else if (id->query_status)
		event->status = id->query_status;
	else
		event->status = cma_apply_resolved_ip(id);

	if (event->status) {
		event->event = RDMA_CM_EVENT_ADDR_ERROR;
		cma_transition(id, CMA_ADDR_FAILED);
	} else {
		event->event = RDMA_CM_EVENT_ADDR_RESOLVED;
		cma_transition(id, CMA_ADDR_FOUND);
	}
}

static int cma_start_resolving(struct cma_id *id, const union cma_addr *dst,
			       unsigned long timeout_ms)
{
	bool resolved = false;
	int err;

	if (cma_src(id)->sa.sa_family != dst->sa.sa_family)
		return -EINVAL;
	id->resolving_ip = false;
	if (cma_addr_is_zero_or_loopback(dst)) {
		err = cma_resolve_loopback(id, dst);
		if (err)
			return err;
		resolved = true;
	} else if (dst->sa.sa_family == AF_IB) {
		resolved = cma_resolve_gid(id, dst);
	}
	if (!resolved)
		return cma_resolve_ip(id, dst, timeout_ms);
	cma_queue_event(id, CMA_PENDING_ADDR);
	return 0;
}

/* @src_addr is ignored if the ID is bound already. */
int rdma_resolve_addr(struct rdma_cm_id *pub, struct sockaddr *src_addr,
		      const struct sockaddr *dst_addr, unsigned long timeout_ms)
{
	struct cma_id *id = to_cma_id(pub);
	union cma_addr src = {}, dst;
	bool unbound;
	int err;

	err = cma_addr_copy(&dst, dst_addr);
	if (err)
		return err;

	guard(mutex)(&id->lock);
	unbound = id->state == CMA_IDLE;
	if (unbound) {
		src.sa.sa_family = dst.sa.sa_family;
		if (src_addr && src_addr->sa_family) {
			err = cma_addr_copy(&src, src_addr);
			if (err)
				return err;
		}
		err = cma_bind(id, &src, &dst);
		if (err)
			return err;
	}
	err = cma_check_transition(id, CMA_RESOLVE_ADDR);
	if (err)
		return err;

	err = cma_start_resolving(id, &dst, timeout_ms);
	if (err) {
		if (unbound)
			cma_unbind(id);
		return err;
	}
	*cma_dst(id) = dst;
	cma_transition(id, CMA_RESOLVE_ADDR);
	return 0;
}
EXPORT_SYMBOL(rdma_resolve_addr);

/**
 * rdma_get_service_id - get the InfiniBand service ID for an address
 * @id: gives the port space
 * @sa: an IPv4, IPv6 or AF_IB address
 *
 * Return: the service ID in an AF_IB address, or else one made of the port space and the port.
 */
__be64 rdma_get_service_id(struct rdma_cm_id *id, struct sockaddr *sa)
{
	const union cma_addr *addr = (const union cma_addr *)sa;

	if (sa->sa_family == AF_IB)
		return addr->ib.sib_sid;
	return cpu_to_be64((u64)id->ps << 16 | cma_addr_port(addr));
}
EXPORT_SYMBOL(rdma_get_service_id);

void rdma_read_gids(struct rdma_cm_id *pub, union ib_gid *sgid, union ib_gid *dgid)
{
	struct cma_id *id = to_cma_id(pub);

	if (sgid)
		*sgid = pub->device ? id->sgid : zgid;
	if (dgid)
		*dgid = pub->device ? id->dgid : zgid;
}
EXPORT_SYMBOL(rdma_read_gids);
