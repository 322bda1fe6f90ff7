// SPDX-License-Identifier: GPL-2.0-only
/* A softhca device on ib_core, with two InfiniBand ports that are always active. */
#include <net/ipv6.h>

#include "device/device.h"
#include "verbs/verbs.h"
#include "fuzz.h"
#include "transport/transport.h"

#define NR_GIDS		2
#define MAX_BURST	4
#define GID_PREFIX	0xfe80000000000000ULL

struct ib_device *hca;

static const u16 pkeys[] = { IB_DEFAULT_PKEY_FULL, 0x0001 };
static void (*send_packet)(struct softhca_path *path, struct sk_buff *skb);

union ib_gid hca_gid(u32 port, int index)
{
	union ib_gid gid = { .global = { cpu_to_be64(GID_PREFIX), cpu_to_be64(port) } };

	if (index == HCA_GID_IP4)
		ipv6_addr_set_v4mapped(htonl(0xc0000200 + port), (struct in6_addr *)&gid);
	return gid;
}

static int query_port(struct ib_device *ibdev, u32 num, struct ib_port_attr *attr)
{
	*attr = (struct ib_port_attr){
		.state = IB_PORT_ACTIVE,
		.max_mtu = IB_MTU_4096,
		.active_mtu = IB_MTU_4096,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_EDR,
		.gid_tbl_len = NR_GIDS,
		.pkey_tbl_len = ARRAY_SIZE(pkeys),
		.lid = num,
		.sm_lid = other_port(num),
		.subnet_prefix = GID_PREFIX,
	};
	return 0;
}

static int query_gid(struct ib_device *ibdev, u32 num, int index, union ib_gid *gid)
{
	*gid = hca_gid(num, index);
	return 0;
}

static int query_pkey(struct ib_device *ibdev, u32 num, u16 index, u16 *pkey)
{
	*pkey = pkeys[index];
	return 0;
}

static int modify_port(struct ib_device *ibdev, u32 num, int mask, struct ib_port_modify *modify)
{
	return 0;
}

static int get_port_immutable(struct ib_device *ibdev, u32 num, struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable){
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
		.gid_tbl_len = NR_GIDS,
		.pkey_tbl_len = ARRAY_SIZE(pkeys),
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

/* The agents get every MAD. */
static int process_mad(struct ib_device *ibdev, int flags, u32 num, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	return IB_MAD_RESULT_SUCCESS;
}

static struct softhca_txq *xmit(struct softhca_path *path, struct sk_buff *skb,
				enum softhca_xmit_flags xmit_flags)
{
	struct sk_buff *next;

	skb_list_walk_safe(skb, skb, next) {
		send_packet(path, skb);
		consume_skb(skb);
	}
	return NULL;
}

static unsigned int max_burst(struct softhca_path *path, unsigned int len)
{
	return MAX_BURST;
}

static struct softhca_port *no_direct_copy(struct softhca_path *path, u16 pkey, u32 payload,
					   struct softhca_rx_addrs *addrs)
{
	return NULL;
}

static const struct softhca_link_ops link_ops = {
	.verbs = &(const struct ib_device_ops){
		.query_port = query_port,
		.query_gid = query_gid,
		.query_pkey = query_pkey,
		.modify_port = modify_port,
		.get_port_immutable = get_port_immutable,
		.process_mad = process_mad,
	},
	.migrates = true,
	.xmit = xmit,
	.max_burst = max_burst,
	.route = no_direct_copy,
	.datagram_route = no_direct_copy,
};

/* Starts the core's lowest layers, and registers the device. @send gets each of its packets. */
void hca_init(void (*send)(struct softhca_path *path, struct sk_buff *skb))
{
	struct softhca_device *dev;

	send_packet = send;
	softhca_wq = alloc_workqueue("softhca", 0, 0);
	must(ibcore_device_init());
	must(ibcore_verbs_init());
	dev = need(softhca_device_alloc(&link_ops, 2));
	hca = &dev->ibdev;
	hca->node_guid = cpu_to_be64(0x100);
	/* Large queues would take most of the time to clear. */
	hca->attrs.max_qp_wr = 64;
	for (int i = 0; i < hca->phys_port_cnt; i++) {
		dev->ports[i].pkeys = pkeys;
		dev->ports[i].num_pkeys = ARRAY_SIZE(pkeys);
		dev->ports[i].mtu = IB_MTU_4096;
	}
	must(softhca_device_register(dev, "fuzz0"));
}

/* On the wire, a packet has its addresses in front, so that a script can change them too. */
void hca_send_infiniband(struct softhca_path *path, struct sk_buff *skb)
{
	struct softhca_rx_addrs addrs;

	softhca_rx_addrs_init(&addrs, path, skb->len);
	addrs.slid = path->port->num;
	wire_send(softhca_port(hca, other_port(path->port->num)), &addrs,
		  offsetof(struct softhca_rx_addrs, smac), skb->data, skb->len);
}

void hca_receive_infiniband(void *to, u8 *data, unsigned int len)
{
	const unsigned int bth_at = offsetof(struct softhca_rx_addrs, smac);
	struct softhca_rx_addrs addrs = {};
	struct sk_buff *skb;

	/* The link has checked these things. */
	if (len < bth_at + sizeof(struct softhca_bth))
		return;
	memcpy(&addrs, data, bth_at);
	addrs.network = RDMA_NETWORK_IB;
	addrs.sl %= 16;
	skb = skb_from_wire(data + bth_at, len - bth_at);
	if (skb)
		softhca_port_deliver(to, skb, &addrs);
}

/* The way from @port to the other one; with no GRH if @gid_index is negative. */
struct rdma_ah_attr hca_path(u32 port, int gid_index)
{
	struct rdma_ah_attr path = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = port };
	union ib_gid dgid = hca_gid(other_port(port), gid_index);

	rdma_ah_set_dlid(&path, other_port(port));
	if (gid_index >= 0)
		rdma_ah_set_grh(&path, &dgid, 0, gid_index, 1, 0);
	return path;
}

/* Takes a new QP of any service to RTS. Its PSNs soon wrap. */
void hca_connect(struct ib_qp *qp, u32 port, u32 peer_qpn, int gid_index, enum ib_mtu mtu)
{
	const int connected = qp->qp_type == IB_QPT_UD ? 0 : ~0;
	const int reliable = qp->qp_type == IB_QPT_RC ? ~0 : 0;
	const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT |
				(connected ? IB_QP_ACCESS_FLAGS : IB_QP_QKEY),
		[IB_QPS_RTR] = (connected & (IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
					     IB_QP_RQ_PSN)) |
			       (reliable & (IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER)),
		[IB_QPS_RTS] = IB_QP_SQ_PSN |
			       (reliable & (IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
					    IB_QP_MAX_QP_RD_ATOMIC)),
	};
	struct ib_qp_attr attr = {
		.port_num = port,
		.qkey = HCA_QKEY,
		.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE |
				   IB_ACCESS_REMOTE_ATOMIC,
		.ah_attr = hca_path(port, gid_index),
		.path_mtu = mtu,
		.dest_qp_num = peer_qpn,
		.rq_psn = SOFTHCA_PSN_MASK - 2,
		.sq_psn = SOFTHCA_PSN_MASK - 2,
		.max_dest_rd_atomic = 2,
		.max_rd_atomic = 2,
		.min_rnr_timer = 1,
		.timeout = 14,
		.retry_cnt = 3,
		.rnr_retry = 3,
	};

	guard(no_failures)();
	for (attr.qp_state = IB_QPS_INIT; attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		must(ib_modify_qp(qp, &attr, IB_QP_STATE | masks[attr.qp_state]));
}

/* Registers @buffer at the address 0, through a connected QP. */
struct ib_mr *hca_register(struct ib_qp *qp, void *buffer, size_t size, int access)
{
	struct ib_mr *mr = need(ib_alloc_mr(qp->pd, IB_MR_TYPE_MEM_REG, PFN_UP(size) + 1));
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR, .mr = mr, .key = mr->rkey, .access = access,
	};
	struct scatterlist sg;

	sg_init_one(&sg, buffer, size);
	must(ib_dma_map_sg(hca, &sg, 1, DMA_BIDIRECTIONAL) != 1);
	must(ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE) != 1);
	mr->iova = 0;
	must(ib_post_send(qp, &wr.wr, NULL));
	return mr;
}
