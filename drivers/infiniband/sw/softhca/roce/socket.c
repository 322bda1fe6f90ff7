// SPDX-License-Identifier: GPL-2.0-only
/*
 * Receiving RoCEv2 packets (IBA A17.3.4). A pair of sockets listens on UDP port 4791 in
 * each network namespace that a port reaches. Their callback checks the invariant CRC
 * (ICRC), strips the IP and UDP headers, and gives the packet to the transport.
 */
#include <linux/if_macvlan.h>
#include <net/addrconf.h>
#include <net/udp_tunnel.h>

#include "roce/internal.h"

struct softhca_sockets {
	struct list_head node;
	struct net *net;
	unsigned int users;
	struct socket *ip4;
	struct socket *ip6;
};

static LIST_HEAD(all_sockets);

/*
 * Strips the UDP header and the ICRC, which it puts in @icrc. The payload stays in the
 * pages in which the netdev has put it, if the transport can read it there.
 */
static int strip_udp_and_icrc(struct sk_buff *skb, __le32 *icrc)
{
	unsigned int linear_len = min_t(unsigned int, skb->len,
					sizeof(struct udphdr) + SOFTHCA_RX_LINEAR_LEN);

	if (skb_has_frag_list(skb) || skb_shinfo(skb)->nr_frags > SOFTHCA_RX_MAX_FRAGS ||
	    !skb_frags_readable(skb))
		linear_len = skb->len;
	if (!pskb_may_pull(skb, linear_len))
		return -ENOMEM;
	__skb_pull(skb, sizeof(struct udphdr));
	return skb_copy_bits(skb, skb->len - sizeof(*icrc), icrc, sizeof(*icrc)) ?:
	       pskb_trim(skb, skb->len - sizeof(*icrc));
}

/* Checks the lengths and the ICRC, and leaves @skb running from BTH to pad. */
static bool decapsulate(struct softhca_port *port, struct sk_buff *skb,
			struct softhca_rx_addrs *addrs)
{
	bool ip4 = skb->protocol == htons(ETH_P_IP);
	unsigned int ip_len = ip4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
	__le32 icrc;

	/* RoCEv2 has no IP options or extension headers. */
	if (skb_network_header_len(skb) != ip_len ||
	    skb->len < sizeof(struct udphdr) + sizeof(struct softhca_bth) + SOFTHCA_ICRC_LEN) {
		softhca_count(port, SOFTHCA_RX_MALFORMED);
		return false;
	}
	if (strip_udp_and_icrc(skb, &icrc)) {
		softhca_count(port, SOFTHCA_RX_OVERRUNS);
		return false;
	}
	if (softhca_icrc_of_skb(skb, ip_len) != icrc) {
		softhca_count(port, SOFTHCA_RX_BAD_ICRC);
		return false;
	}

	*addrs = (struct softhca_rx_addrs) {
		.vlan_id = softhca_netdev_vlan(skb->dev),
		.global = true,
		.network = ip4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6,
	};
	/* The IP header goes at the end of the GRH's 40 bytes, as consumers expect. */
	memcpy((void *)(&addrs->grh + 1) - ip_len, skb_network_header(skb), ip_len);
	if (skb_mac_header_was_set(skb) && skb_mac_header_len(skb) == ETH_HLEN)
		addrs->smac = eth_hdr(skb)->h_source;
	return true;
}

/* The port's own netdev also gets each multicast frame that its macvlans get. */
static bool is_macvlan_duplicate(const struct softhca_roce *roce, const struct sk_buff *skb)
{
	return skb->pkt_type == PACKET_MULTICAST && netif_is_macvlan(skb->dev) &&
	       macvlan_dev_real_dev(skb->dev) == roce->ndev;
}

static int udp_encap_rcv(struct sock *sk, struct sk_buff *skb)
{
	struct softhca_roce *roce = skb->dev ? softhca_roce_by_upper_dev(skb->dev) : NULL;
	struct softhca_rx_addrs addrs;

	if (roce && !is_macvlan_duplicate(roce, skb) && decapsulate(roce->port, skb, &addrs))
		softhca_port_receive(roce->port, skb, &addrs);
	else
		kfree_skb(skb);
	return 0;
}

static int open_socket(struct net *net, int family, struct socket **sock)
{
	struct udp_tunnel_sock_cfg tunnel = { .encap_type = 1, .encap_rcv = udp_encap_rcv };
	struct udp_port_cfg config = {
		.family = family,
		.local_udp_port = htons(ROCE_V2_UDP_DPORT),
		.ipv6_v6only = true,
	};
	int err = udp_sock_create(net, &config, sock);

	if (err == -EADDRINUSE)
		pr_err_ratelimited("UDP port %d is in use\n", ROCE_V2_UDP_DPORT);
	if (!err)
		setup_udp_tunnel_sock(net, (*sock)->sk, &tunnel);
	return err;
}

static struct softhca_sockets *find_sockets(struct net *net)
{
	struct softhca_sockets *sockets;

	ASSERT_RTNL();
	list_for_each_entry(sockets, &all_sockets, node)
		if (net_eq(sockets->net, net))
			return sockets;
	return NULL;
}

/*
 * Opens or shares the sockets of @net. They hold no reference to @net, so the caller must
 * put them when its last netdev leaves @net.
 */
int softhca_sockets_get(struct net *net)
{
	struct softhca_sockets *sockets = find_sockets(net);
	int err;

	if (sockets) {
		sockets->users++;
		return 0;
	}
	sockets = kzalloc(sizeof(*sockets), GFP_KERNEL);
	if (!sockets)
		return -ENOMEM;
	err = open_socket(net, AF_INET, &sockets->ip4);
	if (err)
		goto err_free_sockets;
	if (ipv6_mod_enabled()) {
		err = open_socket(net, AF_INET6, &sockets->ip6);
		if (err)
			goto err_close_ip4;
	}

	sockets->net = net;
	sockets->users = 1;
	list_add(&sockets->node, &all_sockets);
	return 0;

err_close_ip4:
	udp_tunnel_sock_release(sockets->ip4->sk);
err_free_sockets:
	kfree(sockets);
	return err;
}

void softhca_sockets_put(struct net *net)
{
	struct softhca_sockets *sockets = find_sockets(net);

	if (--sockets->users)
		return;
	list_del(&sockets->node);
	if (sockets->ip6)
		udp_tunnel_sock_release(sockets->ip6->sk);
	udp_tunnel_sock_release(sockets->ip4->sk);
	kfree(sockets);
}
