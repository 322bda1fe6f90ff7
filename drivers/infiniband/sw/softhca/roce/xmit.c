// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sending RoCEv2 packets: adding the UDP and IP headers and the invariant CRC (ICRC), as
 * in IBA A17.3. The ICRC covers the IP header, so this file builds that header itself.
 * The kernel's UDP tunnel helpers would choose the IPv4 ID after the ICRC had been
 * computed.
 *
 * A burst goes through IP and the qdisc as one skb for generic segmentation offload (GSO),
 * with its other packets on the frag_list. Each packet has its own headers and ICRC already.
 * The kernel takes the list apart just before the netdev's driver, which is told that more
 * packets follow, and so rings its doorbell only once.
 */
#include <linux/unaligned.h>
#include <net/ip.h>
#include <rdma/ib_addr.h>

#include "roce/internal.h"

/* Makes the IP header of the packets on a resolved path, but for its length. */
void softhca_roce_fill_addrs(struct softhca_rx_addrs *addrs, const struct softhca_path *path)
{
	u8 hop_limit = path->hop_limit ?: IPDEFTTL;

	*addrs = (struct softhca_rx_addrs) {
		.vlan_id = softhca_roce_cache(path)->vlan_id,
		.global = true,
	};
	if (softhca_gid_is_ip4(&path->dgid)) {
		struct iphdr *ip4 = &addrs->grh.roce4grh;

		/* A packet that is never fragmented needs no ID (RFC 6864, section 4.1). */
		addrs->network = RDMA_NETWORK_IPV4;
		ip4->version = 4;
		ip4->ihl = sizeof(*ip4) / 4;
		ip4->tos = path->traffic_class;
		ip4->frag_off = htons(IP_DF);
		ip4->ttl = hop_limit;
		ip4->protocol = IPPROTO_UDP;
		ip4->saddr = softhca_gid_ip4(&path->sgid);
		ip4->daddr = softhca_gid_ip4(&path->dgid);
	} else {
		struct ipv6hdr *ip6 = (struct ipv6hdr *)&addrs->grh;

		addrs->network = RDMA_NETWORK_IPV6;
		ip6_flow_hdr(ip6, path->traffic_class, htonl(path->flow_label));
		ip6->nexthdr = IPPROTO_UDP;
		ip6->hop_limit = hop_limit;
		ip6->saddr = *softhca_gid_ip6(&path->sgid);
		ip6->daddr = *softhca_gid_ip6(&path->dgid);
	}
}

/* Keeps a QP's packets on one transmit queue, whichever CPU sends, so they stay in order. */
static void set_flow(struct sk_buff *skb)
{
	const struct softhca_bth *bth = (void *)skb->data;
	u32 hash = hash_32(be32_to_cpu(bth->qpn), 32) ?: 1;

	skb_set_hash(skb, hash, PKT_HASH_TYPE_L4);
#ifdef CONFIG_XPS
	skb->sender_cpu = reciprocal_scale(hash, nr_cpu_ids) + 1;
#endif
}

/* Adds the UDP and IP headers, and the ICRC. @addrs has the packet's length. */
static void encapsulate(const struct softhca_path *path, struct sk_buff *skb,
			const struct softhca_rx_addrs *addrs)
{
	bool ip4 = addrs->network == RDMA_NETWORK_IPV4;
	unsigned int ip_len = ip4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
	const struct softhca_bth *bth = (void *)skb->data;
	u32 qpn = be32_to_cpu(bth->qpn);
	unsigned int len = skb->len;
	struct udphdr *udp;
	__le32 icrc;

	udp = skb_push(skb, sizeof(*udp));
	skb_reset_transport_header(skb);
	udp->source = htons(rdma_get_udp_sport(path->flow_label, qpn, qpn));
	udp->dest = htons(ROCE_V2_UDP_DPORT);
	udp->len = htons(sizeof(*udp) + len + SOFTHCA_ICRC_LEN);
	udp->check = 0;

	/* An IPv4 header is in the second half of the GRH's place. */
	memcpy(skb_push(skb, ip_len), (void *)(&addrs->grh + 1) - ip_len, ip_len);
	skb_reset_network_header(skb);
	icrc = softhca_icrc(skb->data, ip_len, bth, len);
	skb_put_data(skb, &icrc, sizeof(icrc));
}

/* Encapsulates the packets that follow @first, and moves them to its frag_list. */
static void attach_burst(const struct softhca_path *path, struct sk_buff *first,
			 struct softhca_rx_addrs addrs)
{
	unsigned int header_len = skb_transport_offset(first) + sizeof(struct udphdr);
	struct skb_shared_info *shinfo = skb_shinfo(first);
	struct sk_buff *skb;

	shinfo->gso_type = SKB_GSO_UDP_L4 | SKB_GSO_FRAGLIST;
	shinfo->gso_size = first->len - header_len;
	shinfo->gso_segs = 1;
	shinfo->frag_list = first->next;
	skb_mark_not_on_list(first);
	skb_walk_frags(first, skb) {
		/* GSO numbers the packets like this, and the ICRC covers that number. */
		if (addrs.network == RDMA_NETWORK_IPV4)
			addrs.grh.roce4grh.id = htons(shinfo->gso_segs);
		softhca_rx_addrs_set_length(&addrs, skb->len);
		encapsulate(path, skb, &addrs);
		__skb_pull(skb, header_len);
		first->len += skb->len;
		first->data_len += skb->len;
		first->truesize += skb->truesize;
		shinfo->gso_segs++;
	}
}

/* Returns a NET_XMIT_* code or an error. */
static int send_to_ip(const struct softhca_path *path, struct sock *sk, struct sk_buff *skb,
		      const struct softhca_rx_addrs *addrs)
{
	struct dst_entry *dst = softhca_roce_cache(path)->dst;

	encapsulate(path, skb, addrs);
	if (skb->next)
		attach_burst(path, skb, *addrs);
	skb_dst_set_noref(skb, dst);
	if (addrs->network == RDMA_NETWORK_IPV4)
		return ip_local_out(dev_net(dst->dev), sk, skb);
	return ip6_local_out(dev_net(dst->dev), sk, skb);
}

/*
 * Sends a multicast packet, and loops a copy back to the port. IP's own loopback makes its
 * copy before the netdev can refuse the packet, so each retry would deliver a duplicate.
 * The packet therefore goes with the egress's socket, which has that loopback turned off.
 */
static int send_to_group(struct softhca_path *path, struct sk_buff *skb,
			 const struct softhca_rx_addrs *addrs)
{
	struct softhca_roce *roce = path->port->priv;
	struct sk_buff *copy = NULL;
	int result;

	if (softhca_port_has_groups(path->port))
		copy = skb_clone(skb, GFP_ATOMIC);
	result = send_to_ip(path, roce->egresses[0].owner->sk, skb, addrs);
	if (copy && result != NET_XMIT_DROP)
		softhca_port_deliver(path->port, copy, addrs);
	else
		consume_skb(copy);
	return result;
}

static unsigned int count_packets(const struct sk_buff *skb)
{
	unsigned int count = 0;

	for (; skb; skb = skb->next)
		count++;
	return count;
}

/* The packets are not lost: the transport builds them again when @txq has room. */
static struct softhca_txq *refuse(struct sk_buff *first, struct softhca_roce_txq *txq)
{
	struct sk_buff *skb, *next;

	skb_list_walk_safe(first, skb, next)
		consume_skb(skb);
	return &txq->txq;
}

static struct softhca_txq *send_to_netdev(struct softhca_path *path, struct sk_buff *skb,
					  const struct softhca_rx_addrs *addrs,
					  enum softhca_xmit_flags xmit_flags)
{
	bool multicast = rdma_is_multicast_addr((struct in6_addr *)&path->dgid);
	struct softhca_roce_egress *egress = softhca_roce_pick_egress(path);
	struct softhca_roce *roce = path->port->priv;
	unsigned int packets = count_packets(skb);
	int result;

	/* The port's own copy needs room too. */
	if (multicast && softhca_port_has_groups(path->port) &&
	    !softhca_roce_may_loop_back(roce, xmit_flags))
		return refuse(skb, &roce->loopback_txq);
	set_flow(skb);
	if (!softhca_roce_may_xmit(egress, path, skb, xmit_flags))
		return refuse(skb, &egress->wait);
	if (multicast)
		result = send_to_group(path, skb, addrs);
	else
		result = send_to_ip(path, NULL, skb, addrs);

	if (result == NET_XMIT_DROP && softhca_roce_wait_after_drop(egress, path, xmit_flags))
		return &egress->wait.txq;
	if (net_xmit_eval(result))
		softhca_count_add(path->port, SOFTHCA_TX_DROPS, packets);
	else
		softhca_roce_xmit_done(egress, path, xmit_flags);
	return NULL;
}

/* The link's xmit operation; see struct softhca_link_ops. */
struct softhca_txq *softhca_roce_xmit(struct softhca_path *path, struct sk_buff *skb,
				      enum softhca_xmit_flags xmit_flags)
{
	struct softhca_roce *roce = path->port->priv;
	struct softhca_rx_addrs addrs __uninitialized;
	struct sk_buff *next;

	if (!softhca_roce_resolve(path)) {
		softhca_count_add(path->port, SOFTHCA_TX_DROPS, count_packets(skb));
		kfree_skb_list(skb);
		return NULL;
	}

	softhca_roce_fill_addrs(&addrs, path);
	softhca_rx_addrs_set_length(&addrs, skb->len);
	if (!softhca_roce_cache(path)->loopback)
		return send_to_netdev(path, skb, &addrs, xmit_flags);

	if (!softhca_roce_may_loop_back(roce, xmit_flags))
		return refuse(skb, &roce->loopback_txq);
	/* Only a datagram's receiver sees the length in @addrs, and a burst has no datagram. */
	skb_list_walk_safe(skb, skb, next)
		softhca_port_deliver(path->port, skb, &addrs);
	return NULL;
}
