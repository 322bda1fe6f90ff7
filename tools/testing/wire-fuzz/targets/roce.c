// SPDX-License-Identifier: GPL-2.0-only
/*
 * RoCEv2 packets, from their IP header on, and so softhca's whole transport. Two RC, UC or UD
 * QPs send, write, read and do atomic operations. Each has a region that its peer may only read.
 */
#include <linux/unaligned.h>

#include "fuzz.h"
#include "endpoint.h"
#include "roce/internal.h"

#define BUFFER_SIZE	5000
#define QUEUE_DEPTH	8

enum region { WRITABLE, READ_ONLY, NR_REGIONS };

static struct end {
	struct endpoint ep;
	struct ib_ah *ah;
	u8 *buffers[NR_REGIONS];
	struct ib_mr *mrs[NR_REGIONS];
} ends[2];

static struct softhca_roce links[2];
static struct net_device netdevs[2];
/* How much that follows the UDP header the netdevs put in a packet's linear part; 0 for all */
static unsigned int linear_len;

/* The two functions of the link that the receiving side needs beside its own. */
struct softhca_roce *softhca_roce_by_upper_dev(struct net_device *ndev)
{
	return &links[ndev - netdevs];
}

u16 softhca_netdev_vlan(struct net_device *ndev)
{
	return 0xffff;
}

static unsigned int ip_header_len(bool ip4)
{
	return ip4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

static void send(struct softhca_path *path, struct sk_buff *skb)
{
	unsigned int ip_len = ip_header_len(softhca_gid_is_ip4(&path->dgid));
	struct softhca_rx_addrs addrs;

	softhca_roce_fill_addrs(&addrs, path);
	softhca_rx_addrs_set_length(&addrs, skb->len);
	memset(skb_push(skb, sizeof(struct udphdr)), 0, sizeof(struct udphdr));
	skb_put_zero(skb, SOFTHCA_ICRC_LEN);
	wire_send(&netdevs[other_port(path->port->num) - 1], (void *)(&addrs.grh + 1) - ip_len,
		  ip_len, skb->data, skb->len);
}

/* A packet gets its right ICRC, unless the script has set its first byte to 0xff. */
static void receive(void *to, u8 *data, unsigned int len)
{
	bool ip4 = data[0] >> 4 == 4;
	unsigned int ip_len = ip_header_len(ip4), bth_at = ip_len + sizeof(struct udphdr);
	struct sk_buff *skb;

	if (len < bth_at || (!ip4 && data[0] >> 4 != 6))
		return;
	if (len >= bth_at + sizeof(struct softhca_bth) + SOFTHCA_ICRC_LEN) {
		u8 *icrc = data + len - SOFTHCA_ICRC_LEN;
		__le32 right = softhca_icrc(data, ip_len, data + bth_at, icrc - data - bth_at);

		put_unaligned_le32(le32_to_cpu(right) ^ (*icrc == 0xff), icrc);
	}
	skb = skb_from_wire(data, len);
	if (!skb)
		return;
	if (linear_len && len > bth_at + linear_len)
		skb_fragment(skb, bth_at + linear_len);
	skb->dev = to;
	skb->protocol = htons(ip4 ? ETH_P_IP : ETH_P_IPV6);
	skb_reset_network_header(skb);
	__skb_pull(skb, ip_len);
	skb_reset_transport_header(skb);
	udp_socket_receive(skb);
}

static void init(void)
{
	hca_init(send);
	for (int i = 0; i < 2; i++)
		links[i].port = softhca_port(hca, i + 1);
	must(softhca_sockets_get(&init_net));
}

static void create_qp(struct endpoint *ep, enum ib_qp_type type, bool shared)
{
	struct ib_srq_init_attr srq = { .attr = { .max_wr = QUEUE_DEPTH, .max_sge = 2 } };
	struct ib_qp_init_attr attr = {
		.qp_type = type,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, .max_send_sge = 2, .max_recv_sge = 2 },
	};

	must(endpoint_prepare(ep, hca, 2 * QUEUE_DEPTH, &attr));
	if (shared)
		ep->srq = need(ib_create_srq(ep->pd, &srq));
	attr.srq = ep->srq;
	ep->qp = need(ib_create_qp(ep->pd, &attr));
}

/* A UD QP cannot register memory, so a QP is made for that. */
static void create_regions(struct end *end)
{
	static const int access[] = {
		[WRITABLE] = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ |
			     IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC,
		[READ_ONLY] = IB_ACCESS_REMOTE_READ,
	};
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = NR_REGIONS,
		.send_cq = end->ep.cq,
		.recv_cq = end->ep.cq,
	};
	struct ib_qp *qp = need(ib_create_qp(end->ep.pd, &attr));

	hca_connect(qp, 1, qp->qp_num, -1, IB_MTU_256);
	for (int region = 0; region < NR_REGIONS; region++) {
		u8 *buffer = kmalloc(BUFFER_SIZE, GFP_KERNEL);

		end->buffers[region] = memset(buffer, region + 1, BUFFER_SIZE);
		end->mrs[region] = hca_register(qp, buffer, BUFFER_SIZE, access[region]);
	}
	run_until_idle();
	must(ib_destroy_qp(qp));
}

static void begin(void)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_RC, IB_QPT_UC, IB_QPT_UD };
	enum ib_qp_type type = *take_one_of(types);
	enum ib_mtu mtu = take_flag() ? IB_MTU_4096 : IB_MTU_256;
	int gid_index = take_flag();

	linear_len = take_flag() ? take_below(256) : 0;
	for (int i = 0; i < 2; i++)
		create_qp(&ends[i].ep, type, i && take_flag());
	for (int i = 0; i < 2; i++) {
		struct rdma_ah_attr path = hca_path(i + 1, gid_index);
		struct end *end = &ends[i];

		hca_connect(end->ep.qp, i + 1, ends[!i].ep.qp->qp_num, gid_index, mtu);
		end->ah = need(rdma_create_ah(end->ep.pd, &path, RDMA_CREATE_AH_SLEEPABLE));
		create_regions(end);
	}
}

/* Returns the number of @sges, which may reach beyond their regions. */
static int take_sges(const struct end *end, struct ib_sge *sges)
{
	int count = take_below(3);

	for (int i = 0; i < count; i++) {
		sges[i].lkey = (*take_one_of(end->mrs))->lkey;
		sges[i].addr = take_below(256);
		sges[i].length = take_flag() ? take_below(BUFFER_SIZE) : sizeof(u64);
	}
	return count;
}

static void post_send(const struct end *end, const struct end *peer)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND, IB_WR_SEND_WITH_IMM, IB_WR_SEND_WITH_INV, IB_WR_RDMA_WRITE,
		IB_WR_RDMA_WRITE_WITH_IMM, IB_WR_RDMA_READ, IB_WR_ATOMIC_CMP_AND_SWP,
		IB_WR_ATOMIC_FETCH_AND_ADD,
	};
	u32 rkey = (*take_one_of(peer->mrs))->rkey;
	struct ib_sge sges[2];
	struct ib_send_wr common = {
		.opcode = *take_one_of(opcodes),
		.send_flags = take_below(8) & (IB_SEND_FENCE | IB_SEND_SOLICITED),
		.ex.invalidate_rkey = rkey,
		.sg_list = sges,
		.num_sge = take_sges(end, sges),
	};
	struct ib_ud_wr ud = { common, end->ah, .remote_qpn = peer->ep.qp->qp_num, HCA_QKEY };
	struct ib_atomic_wr atomic = { common, take_below(256), .rkey = rkey };
	struct ib_rdma_wr rdma = { common, atomic.remote_addr, rkey };
	const struct ib_send_wr *bad;

	if (end->ep.qp->qp_type == IB_QPT_UD)
		ib_post_send(end->ep.qp, &ud.wr, &bad);
	else if (common.opcode >= IB_WR_ATOMIC_CMP_AND_SWP &&
		 common.opcode <= IB_WR_ATOMIC_FETCH_AND_ADD)
		ib_post_send(end->ep.qp, &atomic.wr, &bad);
	else
		ib_post_send(end->ep.qp, &rdma.wr, &bad);
}

static void post_recv(const struct end *end)
{
	struct ib_sge sges[2];
	struct ib_recv_wr wr = { .sg_list = sges, .num_sge = take_sges(end, sges) };

	if (end->ep.srq)
		ib_post_srq_recv(end->ep.srq, &wr, NULL);
	else
		ib_post_recv(end->ep.qp, &wr, NULL);
}

static void act(void)
{
	int i = take_flag();
	struct ib_wc wc;

	while (ib_poll_cq(ends[i].ep.cq, 1, &wc) > 0)
		;
	if (take_flag())
		post_recv(&ends[i]);
	else
		post_send(&ends[i], &ends[!i]);
}

static void end(void)
{
	for (struct end *end = ends; end < ends + 2; end++) {
		if (memchr_inv(end->buffers[READ_ONLY], READ_ONLY + 1, BUFFER_SIZE))
			found("a read-only region has changed");
		must(ib_destroy_qp(end->ep.qp));
		end->ep.qp = NULL;
		rdma_destroy_ah(end->ah, RDMA_DESTROY_AH_SLEEPABLE);
		for (int region = 0; region < NR_REGIONS; region++) {
			must(ib_dereg_mr(end->mrs[region]));
			kfree(end->buffers[region]);
		}
		endpoint_destroy(&end->ep);
	}
}

const struct target target = { init, begin, act, receive, end };
