// SPDX-License-Identifier: GPL-2.0-only
/*
 * The addresses that a packet arrives with: the LIDs of its local route header (LRH), and
 * the GIDs of its global route header (GRH). On RoCE, an IP header takes the GRH's place.
 */
#include <net/ip.h>
#include <net/ipv6.h>

#include "base/base.h"

/**
 * softhca_rx_addrs_gids() - Get a packet's GIDs from its GRH or IP header
 * @addrs: the packet's addresses
 * @sgid: set to the source GID
 * @dgid: set to the destination GID
 */
void softhca_rx_addrs_gids(const struct softhca_rx_addrs *addrs,
			   union ib_gid *sgid, union ib_gid *dgid)
{
	if (addrs->network == RDMA_NETWORK_IPV4) {
		ipv6_addr_set_v4mapped(addrs->grh.roce4grh.saddr, (struct in6_addr *)sgid);
		ipv6_addr_set_v4mapped(addrs->grh.roce4grh.daddr, (struct in6_addr *)dgid);
	} else {
		*sgid = addrs->grh.ibgrh.sgid;
		*dgid = addrs->grh.ibgrh.dgid;
	}
}

/**
 * softhca_path_matches() - Did a packet come from the far end of a path?
 * @path: the path
 * @port: the port that the packet arrived at
 * @addrs: the packet's addresses
 *
 * Return: true if the port and the source LID match or, on RoCE, the port and both GIDs.
 */
bool softhca_path_matches(const struct softhca_path *path,
			  const struct softhca_port *port,
			  const struct softhca_rx_addrs *addrs)
{
	const struct in6_addr *here = (const struct in6_addr *)&path->sgid;
	const struct in6_addr *there = (const struct in6_addr *)&path->dgid;
	const struct ipv6hdr *ip6 = (const struct ipv6hdr *)&addrs->grh;
	const struct iphdr *ip4 = &addrs->grh.roce4grh;

	if (port != path->port)
		return false;
	if (addrs->network == RDMA_NETWORK_IB)
		return addrs->slid == path->dlid;
	if (addrs->network != RDMA_NETWORK_IPV4)
		return ipv6_addr_equal(&ip6->saddr, there) && ipv6_addr_equal(&ip6->daddr, here);
	return ipv6_addr_v4mapped(there) && ip4->saddr == there->s6_addr32[3] &&
	       ipv6_addr_v4mapped(here) && ip4->daddr == here->s6_addr32[3];
}

/**
 * softhca_rx_addrs_set_length() - Set the length in a GRH or an IP header
 * @addrs: the packet's addresses
 * @len: the packet's bytes from BTH to pad
 */
void softhca_rx_addrs_set_length(struct softhca_rx_addrs *addrs, unsigned int len)
{
	len += SOFTHCA_ICRC_LEN;
	if (addrs->network != RDMA_NETWORK_IB)
		len += sizeof(struct udphdr);

	if (addrs->network == RDMA_NETWORK_IPV4) {
		addrs->grh.roce4grh.tot_len = htons(sizeof(struct iphdr) + len);
		ip_send_check(&addrs->grh.roce4grh);
	} else {
		addrs->grh.ibgrh.paylen = htons(len);
	}
}

/**
 * softhca_rx_addrs_init() - Make the addresses that a packet on an InfiniBand path arrives with
 * @addrs: filled in, except for the source LID
 * @path: the path
 * @len: the packet's bytes from BTH to pad
 */
void softhca_rx_addrs_init(struct softhca_rx_addrs *addrs,
			   const struct softhca_path *path, unsigned int len)
{
	struct ib_grh *grh = &addrs->grh.ibgrh;

	*addrs = (struct softhca_rx_addrs) {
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
