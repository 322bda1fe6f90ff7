// SPDX-License-Identifier: GPL-2.0-only
/*
 * The datagrams of a remote cable, the InfiniBand frames in them, and the management agents
 * that those reach. An HCA sends frames of any kind across the cable, to a switch with another
 * HCA behind it. Each end of the cable leads to an image of the node at the other end.
 */
#include <linux/udp.h>
#include <rdma/ib_pack.h>
#include <rdma/ib_pma.h>
#include <rdma/softhca_cable.h>

#include "fuzz.h"
#include "fabric/agents/agents.h"

#define IMAGE_BIT	0x800
#define NR_REAL_NODES	3

/* The LID of a real node is one more than its index. */
enum { NEAR_HCA, SWITCH, FAR_HCA, NEAR_HCA_IMAGE, SWITCH_IMAGE, NR_NODES };

static const struct {
	int from, from_port, to, to_port;
} cabling[] = {
	{ NEAR_HCA, 1, SWITCH_IMAGE, 1 },
	{ SWITCH, 1, NEAR_HCA_IMAGE, 1 },
	{ SWITCH, 2, FAR_HCA, 1 },
};

static struct fabric_node *nodes[NR_NODES];
static struct fabric_cable cables[ARRAY_SIZE(cabling)];

int kernel_sendmsg(struct socket *sock, struct msghdr *msg, struct kvec *parts, size_t count,
		   size_t len)
{
	struct softhca_cable_header header = *(struct softhca_cable_header *)parts[0].iov_base;
	struct softhca_cable_status status;
	const void *body = parts[1].iov_base;

	header.guid ^= cpu_to_be64(IMAGE_BIT);
	if (header.type == SOFTHCA_CABLE_STATUS) {
		body = memcpy(&status, body, sizeof(status));
		status.guid ^= cpu_to_be64(IMAGE_BIT);
	}
	wire_send(NULL, &header, sizeof(header), body, parts[1].iov_len);
	return len;
}

/* Unless the header's reserved byte says otherwise, a whole frame gets its right CRCs. */
static void receive(void *to, u8 *data, unsigned int len)
{
	const unsigned int shortest = fabric_link_overhead(true) + sizeof(struct softhca_bth) +
				      FABRIC_VCRC_LEN;
	struct softhca_cable_header *header = (void *)data;
	u8 datagram[sizeof(struct udphdr) + WIRE_MTU];
	struct sk_buff *skb;

	if (len >= sizeof(*header) + shortest && header->type == SOFTHCA_CABLE_FRAME &&
	    be16_to_cpu(header->length) == len - sizeof(*header) && !header->reserved)
		fabric_frame_set_crcs((u8 *)(header + 1), len - sizeof(*header));
	memcpy(datagram + sizeof(struct udphdr), data, len);
	skb = skb_from_wire(datagram, sizeof(struct udphdr) + len);
	if (skb)
		udp_socket_receive(skb);
}

static union fabric_address address(u16 port)
{
	return (union fabric_address){ .ip4 = { AF_INET, htons(port) } };
}

static void init(void)
{
	union fabric_address own = address(1);

	must(fabric_subnet_init());
	must(fabric_set_own_address(&own));
}

static void create_nodes(void)
{
	guard(mutex)(&fabric_lock);
	for (int i = 0; i < NR_NODES; i++) {
		bool image = i >= NR_REAL_NODES, is_switch = i % NR_REAL_NODES == SWITCH;
		struct fabric_identity id = {
			.type = is_switch ? RDMA_NODE_IB_SWITCH : RDMA_NODE_IB_CA,
			.nr_ports = is_switch ? 3 : 1,
			.guid = 0x100 * (1 + i % NR_REAL_NODES) | (image ? IMAGE_BIT : 0),
			.address = address(1 + image),
		};

		nodes[i] = need(fabric_node_create(&id, &fabric_agents));
	}
	for (int i = 0; i < ARRAY_SIZE(cables); i++) {
		memset(&cables[i], 0, sizeof(cables[i]));
		fabric_cable_init(&cables[i]);
		must(fabric_cable_connect(&cables[i],
					  &nodes[cabling[i].from]->ports[cabling[i].from_port],
					  &nodes[cabling[i].to]->ports[cabling[i].to_port]));
	}
}

/* What a subnet manager would have set */
static void activate(void)
{
	struct fabric_switch *sw = nodes[SWITCH]->sw;

	guard(mutex)(&fabric_lock);
	for (int i = 0; i < NR_REAL_NODES; i++) {
		nodes[i]->endports->lid = i + 1;
		nodes[i]->endports->sm_lid = NEAR_HCA + 1;
	}
	for (int i = 0; i < ARRAY_SIZE(cables); i++) {
		for (int end = 0; end < 2; end++) {
			must(cables[i].ends[end]->state != IB_PORT_INIT);
			fabric_port_set_state(cables[i].ends[end], IB_PORT_ACTIVE);
		}
	}
	sw->lft[NEAR_HCA + 1] = 1;
	sw->lft[SWITCH + 1] = 0;
	sw->lft[FAR_HCA + 1] = 2;
	sw->lft_top = FAR_HCA + 1;
	*fabric_mft_entry(nodes[SWITCH], 0) = BIT(1) | BIT(2);
}

static void begin(void)
{
	create_nodes();
	pass_time(SOFTHCA_CABLE_STATUS_MS * NSEC_PER_MSEC);
	wire_deliver(UINT_MAX);
	activate();
}

static void take_mad(struct fabric_mad_packet *packet, struct softhca_rx_addrs *addrs)
{
	static const u8 classes[] = {
		IB_MGMT_CLASS_SUBN_LID_ROUTED, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE,
		IB_MGMT_CLASS_PERF_MGMT,
	};
	struct ib_smp *smp = &packet->smp;

	smp->base_version = IB_MGMT_BASE_VERSION;
	smp->class_version = 1;
	smp->mgmt_class = *take_one_of(classes);
	smp->method = take_flag() ? IB_MGMT_METHOD_SET : IB_MGMT_METHOD_GET;
	smp->attr_id = cpu_to_be16(take_below(0x80));
	smp->attr_mod = cpu_to_be32(take_below(4) | take_below(4) << 8);
	if (smp->mgmt_class == IB_MGMT_CLASS_PERF_MGMT) {
		packet->bth.qpn = cpu_to_be32(1);
		packet->deth.src_qpn = cpu_to_be32(1);
		packet->deth.qkey = cpu_to_be32(IB_QP1_QKEY);
	} else if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		addrs->dlid = FABRIC_PERMISSIVE_LID;
		addrs->slid = FABRIC_PERMISSIVE_LID;
		smp->dr_dlid = IB_LID_PERMISSIVE;
		smp->dr_slid = IB_LID_PERMISSIVE;
		smp->hop_cnt = take_below(4);
		memcpy(smp->initial_path, "\0\1\2\1", 4);
	}
	take_bytes(smp->data, take_below(sizeof(smp->data)));
}

/* From a bare BTH to a little over the MTU */
static unsigned int take_length(void)
{
	return sizeof(struct softhca_bth) + round_down(take_below(SZ_4K + 32), 4);
}

static void act(void)
{
	static const u16 dlids[] = { NEAR_HCA + 1, SWITCH + 1, FAR_HCA + 1, FABRIC_FIRST_MLID };
	struct softhca_path path = { .dlid = *take_one_of(dlids), .sl = take_below(16) };
	struct fabric_mad_packet packet = {
		.bth = { IB_OPCODE_UD_SEND_ONLY, .pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL) },
	};
	unsigned int len = take_below(4) ? sizeof(packet) : take_length();
	struct sk_buff *skb = softhca_packet_alloc(len);
	struct softhca_rx_addrs addrs;

	if (!skb)
		return;
	path.global = !take_below(8);
	softhca_rx_addrs_init(&addrs, &path, len);
	addrs.slid = NEAR_HCA + 1;
	take_mad(&packet, &addrs);
	take_changes(&packet, sizeof(packet));
	memcpy_and_pad(skb_put(skb, len), len, &packet, sizeof(packet), 0);
	fabric_agent_send(&nodes[NEAR_HCA]->ports[1], skb, &addrs);
}

static void end(void)
{
	scoped_guard(mutex, &fabric_lock) {
		for (int i = 0; i < ARRAY_SIZE(cables); i++)
			fabric_cable_disconnect(&cables[i]);
	}
	for (int i = 0; i < NR_NODES; i++)
		fabric_node_destroy(nodes[i]);
}

const struct target target = { init, begin, act, receive, end };
