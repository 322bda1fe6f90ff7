// SPDX-License-Identifier: GPL-2.0-only
/* The invariant CRC of RoCEv2 (IBA A17.3.3), which is based on InfiniBand's (IBA 7.8.1). */
#include <linux/crc32.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include "roce/internal.h"

#define LRH_LEN		8
#define MAX_IP_LEN	60

/*
 * The ICRC of @len bytes at @bth, which follow an IP header of @ip_len bytes and
 * a UDP header at @ip_header. Fields that routers change count as all ones, as
 * does the LRH that RoCE lacks.
 */
__le32 softhca_icrc(const void *ip_header, unsigned int ip_len, const void *bth,
		    unsigned int len)
{
	u8 headers[LRH_LEN + MAX_IP_LEN + sizeof(struct udphdr) +
		   sizeof(struct softhca_bth)] __aligned(8) __uninitialized;
	struct iphdr *ip4 = (void *)headers + LRH_LEN;
	struct udphdr *udp = (void *)ip4 + ip_len;
	struct softhca_bth *masked = (void *)(udp + 1);
	u32 crc;

	memset(headers, 0xff, LRH_LEN);
	memcpy(headers + LRH_LEN, ip_header, ip_len + sizeof(*udp));
	memcpy(masked, bth, sizeof(*masked));
	if (ip4->version == 4) {
		ip4->tos = 0xff;
		ip4->ttl = 0xff;
		ip4->check = CSUM_MANGLED_0; /* 0xffff */
	} else {
		struct ipv6hdr *ip6 = (void *)ip4;

		ip6_flow_hdr(ip6, 0xff, IPV6_FLOWLABEL_MASK);
		ip6->hop_limit = 0xff;
	}
	udp->check = CSUM_MANGLED_0;
	/* The byte before the QPN has the congestion bits, FECN and BECN. */
	masked->qpn |= cpu_to_be32((u32)~SOFTHCA_QPN_MASK);

	crc = crc32_le(~0, headers, (u8 *)(masked + 1) - headers);
	crc = crc32_le(crc, bth + sizeof(*masked), len - sizeof(*masked));
	return cpu_to_le32(~crc);
}

/* The same for a packet that has arrived, whose data now runs from BTH to pad */
__le32 softhca_icrc_of_skb(const struct sk_buff *skb, unsigned int ip_len)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);
	u32 crc;

	crc = ~le32_to_cpu(softhca_icrc(skb_network_header(skb), ip_len, skb->data,
					skb_headlen(skb)));
	for (int i = 0; i < shinfo->nr_frags; i++)
		crc = crc32_le(crc, skb_frag_address(&shinfo->frags[i]),
			       skb_frag_size(&shinfo->frags[i]));
	return cpu_to_le32(~crc);
}
