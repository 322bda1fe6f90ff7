// SPDX-License-Identifier: GPL-2.0-only
/* Addresses: paths, address handles, and the envelopes of packets. */
#include <net/ip.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "softhca.h"

static int init_roce_path(struct softhca_path *path, const struct ib_gid_attr *sgid,
			  const char **why)
{
	struct net_device *ndev;

	if (softhca_gid_is_ip4(&path->sgid) != softhca_gid_is_ip4(&path->dgid)) {
		*why = "has one IPv4 GID and one IPv6 GID; check sgid_index";
		return -EINVAL;
	}

	guard(rcu)();
	ndev = rdma_read_gid_attr_ndev_rcu(sgid);
	if (IS_ERR(ndev)) {
		*why = "has a source GID whose netdev has gone";
		return PTR_ERR(ndev);
	}
	path->ifindex = ndev->ifindex;
	path->net_cookie = dev_net_rcu(ndev)->net_cookie;
	return 0;
}

/* After an error, *@why finishes a sentence about @attr. */
int softhca_path_init(struct softhca_path *path, struct ib_device *ibdev,
		      const struct rdma_ah_attr *attr, const char **why)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	bool roce = attr->type == RDMA_AH_ATTR_TYPE_ROCE;

	if (!rdma_is_port_valid(ibdev, attr->port_num) || attr->sl > 15) {
		*why = "names no port of this device, or an SL above 15";
		return -EINVAL;
	}

	memset(path, 0, sizeof(*path));
	path->port = softhca_port(ibdev, attr->port_num);
	path->sl = attr->sl;
	path->static_rate = attr->static_rate;
	if (!roce) {
		path->dlid = rdma_ah_get_dlid(attr);
		path->path_bits = rdma_ah_get_path_bits(attr);
	}
	if (!roce && !(attr->ah_flags & IB_AH_GRH))
		return 0;

	if (!(attr->ah_flags & IB_AH_GRH) || !grh->sgid_attr) {
		*why = "has no source GID; RoCE needs is_global";
		return -EINVAL;
	}
	path->global = true;
	path->sgid = grh->sgid_attr->gid;
	path->sgid_index = grh->sgid_index;
	path->dgid = grh->dgid;
	path->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	path->hop_limit = grh->hop_limit;
	path->traffic_class = grh->traffic_class;
	return roce ? init_roce_path(path, grh->sgid_attr, why) : 0;
}

void softhca_path_query(const struct softhca_path *path, struct rdma_ah_attr *attr)
{
	union ib_gid dgid = path->dgid;

	memset(attr, 0, sizeof(*attr));
	attr->type = rdma_ah_find_type(&path->port->dev->ibdev, path->port->num);
	rdma_ah_set_port_num(attr, path->port->num);
	rdma_ah_set_sl(attr, path->sl);
	rdma_ah_set_static_rate(attr, path->static_rate);
	rdma_ah_set_dlid(attr, path->dlid);
	rdma_ah_set_path_bits(attr, path->path_bits);
	if (path->global)
		rdma_ah_set_grh(attr, &dgid, path->flow_label, path->sgid_index,
				path->hop_limit, path->traffic_class);
}

/* Makes the link forget what it knows of @path, which stays usable. */
void softhca_path_release(struct softhca_path *path)
{
	const struct softhca_link_ops *link = path->port->dev->link;

	if (link->release)
		link->release(path);
	memset(path->cache, 0, sizeof(path->cache));
}

void softhca_envelope_gids(const struct softhca_envelope *env,
			   union ib_gid *sgid, union ib_gid *dgid)
{
	if (env->network == RDMA_NETWORK_IPV4) {
		ipv6_addr_set_v4mapped(env->grh.roce4grh.saddr, (struct in6_addr *)sgid);
		ipv6_addr_set_v4mapped(env->grh.roce4grh.daddr, (struct in6_addr *)dgid);
	} else {
		*sgid = env->grh.ibgrh.sgid;
		*dgid = env->grh.ibgrh.dgid;
	}
}

/* Did a packet that reached @port in @env come from the far end of @path? */
bool softhca_path_accepts(const struct softhca_path *path,
			  const struct softhca_port *port,
			  const struct softhca_envelope *env)
{
	union ib_gid sgid, dgid;

	if (port != path->port)
		return false;
	if (env->network == RDMA_NETWORK_IB)
		return env->slid == path->dlid;

	softhca_envelope_gids(env, &sgid, &dgid);
	return ipv6_addr_equal((struct in6_addr *)&sgid, (struct in6_addr *)&path->dgid) &&
	       ipv6_addr_equal((struct in6_addr *)&dgid, (struct in6_addr *)&path->sgid);
}

/* Makes the GRH or IP header describe @len bytes from BTH to pad. */
void softhca_envelope_set_length(struct softhca_envelope *env, unsigned int len)
{
	len += SOFTHCA_ICRC_LEN;
	if (env->network != RDMA_NETWORK_IB)
		len += sizeof(struct udphdr);

	if (env->network == RDMA_NETWORK_IPV4) {
		env->grh.roce4grh.tot_len = htons(sizeof(struct iphdr) + len);
		ip_send_check(&env->grh.roce4grh);
	} else {
		env->grh.ibgrh.paylen = htons(len);
	}
}

void softhca_envelope_init(struct softhca_envelope *env,
			   const struct softhca_path *path, unsigned int len)
{
	struct ib_grh *grh = &env->grh.ibgrh;

	*env = (struct softhca_envelope) {
		.dlid = path->dlid,
		.vlan_id = 0xffff,
		.sl = path->sl,
		.global = path->global,
	};
	if (!path->global)
		return;
	ip6_flow_hdr((struct ipv6hdr *)grh, path->traffic_class, htonl(path->flow_label));
	grh->paylen = htons(len + SOFTHCA_ICRC_LEN);
	grh->next_hdr = SOFTHCA_GRH_NEXT_HDR;
	grh->hop_limit = path->hop_limit;
	grh->sgid = path->sgid;
	grh->dgid = path->dgid;
}

static int softhca_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	struct xarray *ahs = &to_softhca(ibah->device)->ahs;
	struct softhca_ah *ah = to_softhca_ah(ibah);
	unsigned long irq_flags;

	xa_lock_irqsave(ahs, irq_flags);
	__xa_erase(ahs, ah->num);
	xa_unlock_irqrestore(ahs, irq_flags);
	kfree_rcu(ah->address, rcu);
	return 0;
}

static int softhca_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			     struct ib_udata *udata)
{
	gfp_t gfp = init->flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL_ACCOUNT : GFP_ATOMIC;
	struct xarray *ahs = &to_softhca(ibah->device)->ahs;
	struct softhca_ah *ah = to_softhca_ah(ibah);
	struct rxe_create_ah_resp resp = {};
	struct softhca_address *address;
	unsigned long flags;
	const char *why;
	int err;

	address = kmalloc(sizeof(*address), gfp);
	if (!address)
		return -ENOMEM;
	address->pd = ibah->pd;
	err = softhca_path_init(&address->path, ibah->device, init->ah_attr, &why);
	if (err)
		goto err_free_address;

	xa_lock_irqsave(ahs, flags);
	err = __xa_alloc(ahs, &ah->num, address, XA_LIMIT(1, SOFTHCA_MAX_AHS), gfp);
	xa_unlock_irqrestore(ahs, flags);
	if (err) {
		err = -ENOMEM;
		goto err_free_address;
	}
	ah->address = address;

	resp.ah_num = ah->num;
	err = softhca_respond(udata, &resp, sizeof(resp));
	if (err)
		softhca_destroy_ah(ibah, 0);
	return err;

err_free_address:
	kfree(address);
	return err;
}

static int softhca_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	softhca_path_query(&to_softhca_ah(ibah)->address->path, attr);
	return 0;
}

const struct ib_device_ops softhca_ah_ops = {
	.create_ah = softhca_create_ah,
	.create_user_ah = softhca_create_ah,
	.query_ah = softhca_query_ah,
	.destroy_ah = softhca_destroy_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, softhca_ah, ibah),
};
