// SPDX-License-Identifier: GPL-2.0-only
/* The commands that query the device, its ports and their global identifiers (GIDs). */

#include <rdma/opa_addr.h>

#include "uverbs/internal.h"

static void fill_device_resp(struct ib_device *ibdev, const struct ib_device_attr *attr,
			     struct ib_uverbs_query_device_resp *resp)
{
	*resp = (struct ib_uverbs_query_device_resp){
		.fw_ver = attr->fw_ver,
		.node_guid = ibdev->node_guid,
		.sys_image_guid = attr->sys_image_guid,
		.max_mr_size = attr->max_mr_size,
		.page_size_cap = attr->page_size_cap,
		.vendor_id = attr->vendor_id,
		.vendor_part_id = attr->vendor_part_id,
		.hw_ver = attr->hw_ver,
		.max_qp = attr->max_qp,
		.max_qp_wr = attr->max_qp_wr,
		.device_cap_flags = lower_32_bits(attr->device_cap_flags),
		.max_sge = min(attr->max_send_sge, attr->max_recv_sge),
		.max_sge_rd = attr->max_sge_rd,
		.max_cq = attr->max_cq,
		.max_cqe = attr->max_cqe,
		.max_mr = attr->max_mr,
		.max_pd = attr->max_pd,
		.max_qp_rd_atom = attr->max_qp_rd_atom,
		.max_ee_rd_atom = attr->max_ee_rd_atom,
		.max_res_rd_atom = attr->max_res_rd_atom,
		.max_qp_init_rd_atom = attr->max_qp_init_rd_atom,
		.max_ee_init_rd_atom = attr->max_ee_init_rd_atom,
		.atomic_cap = attr->atomic_cap,
		.max_ee = attr->max_ee,
		.max_rdd = attr->max_rdd,
		.max_mw = attr->max_mw,
		.max_raw_ipv6_qp = attr->max_raw_ipv6_qp,
		.max_raw_ethy_qp = attr->max_raw_ethy_qp,
		.max_mcast_grp = attr->max_mcast_grp,
		.max_mcast_qp_attach = attr->max_mcast_qp_attach,
		.max_total_mcast_qp_attach = attr->max_total_mcast_qp_attach,
		.max_ah = attr->max_ah,
		.max_srq = attr->max_srq,
		.max_srq_wr = attr->max_srq_wr,
		.max_srq_sge = attr->max_srq_sge,
		.max_pkeys = attr->max_pkeys,
		.local_ca_ack_delay = attr->local_ca_ack_delay,
		.phys_port_cnt = min_t(u32, ibdev->phys_port_cnt, U8_MAX),
	};
}

static int write_query_device(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_device *ibdev = attrs->context->device;

	fill_device_resp(ibdev, &ibdev->attrs, response);
	return 0;
}

static void fill_device_resp_ex(const struct ib_device_attr *attr,
				struct ib_uverbs_ex_query_device_resp *resp)
{
	const struct ib_odp_caps *odp = &attr->odp_caps;

	resp->odp_caps.general_caps = odp->general_caps;
	resp->odp_caps.per_transport_caps.rc_odp_caps = odp->per_transport_caps.rc_odp_caps;
	resp->odp_caps.per_transport_caps.uc_odp_caps = odp->per_transport_caps.uc_odp_caps;
	resp->odp_caps.per_transport_caps.ud_odp_caps = odp->per_transport_caps.ud_odp_caps;
	resp->xrc_odp_caps = odp->per_transport_caps.xrc_odp_caps;
	resp->timestamp_mask = attr->timestamp_mask;
	resp->hca_core_clock = attr->hca_core_clock;
	resp->device_cap_flags_ex = attr->device_cap_flags;
	resp->rss_caps = (struct ib_uverbs_rss_caps){
		.supported_qpts = attr->rss_caps.supported_qpts,
		.max_rwq_indirection_tables = attr->rss_caps.max_rwq_indirection_tables,
		.max_rwq_indirection_table_size = attr->rss_caps.max_rwq_indirection_table_size,
	};
	resp->max_wq_type_rq = attr->max_wq_type_rq;
	resp->max_dm_size = attr->max_dm_size;
	resp->raw_packet_caps = attr->raw_packet_caps;
	resp->tm_caps = (struct ib_uverbs_tm_caps){
		.max_rndv_hdr_size = attr->tm_caps.max_rndv_hdr_size,
		.max_num_tags = attr->tm_caps.max_num_tags,
		.flags = attr->tm_caps.flags,
		.max_ops = attr->tm_caps.max_ops,
		.max_sge = attr->tm_caps.max_sge,
	};
	resp->cq_moderation_caps.max_cq_moderation_count = attr->cq_caps.max_cq_moderation_count;
	resp->cq_moderation_caps.max_cq_moderation_period = attr->cq_caps.max_cq_moderation_period;
}

static int write_query_device_ex(struct uverbs_attr_bundle *attrs, const void *request,
				 void *response)
{
	struct ib_uverbs_ex_query_device_resp *resp = response;
	const struct ib_uverbs_ex_query_device *req = request;
	struct ib_device *ibdev = attrs->context->device;
	struct ib_device_attr attr = {};
	int err;

	if (req->comp_mask || req->reserved)
		return -EINVAL;
	err = ibdev->ops.query_device(ibdev, &attr, &attrs->driver_udata);
	if (err)
		return err;

	fill_device_resp(ibdev, &attr, &resp->base);
	fill_device_resp_ex(&attr, resp);
	if (OPTIONAL_FIELD(ibdev, cc_dma_bounce))
		resp->device_cap_flags_ex |= IB_DEVICE_CC_DMA_BOUNCE;
	resp->response_length = uverbs_response_length(attrs, sizeof(*resp));
	return 0;
}

/* An Omni-Path LID has 32 bits. One that does not fit the ABI's 16 is reported as 0. */
static u16 short_lid(struct ib_device *ibdev, u32 port, u32 lid)
{
	return rdma_cap_opa_ah(ibdev, port) ? OPA_TO_IB_UCAST_LID(lid) : lid;
}

static int query_port(struct ib_device *ibdev, u64 port,
		      struct ib_uverbs_query_port_resp_ex *resp)
{
	struct ib_port_attr attr = {};
	int err;

	if (port > U32_MAX || !rdma_is_port_valid(ibdev, port))
		return -EINVAL;
	err = ib_query_port(ibdev, port, &attr);
	if (err)
		return err;

	/* The ABI reuses this bit of PortInfo:CapabilityMask to say that GIDs are IP addresses. */
	attr.port_cap_flags &= ~IB_UVERBS_PCF_IP_BASED_GIDS;
	if (attr.ip_gids)
		attr.port_cap_flags |= IB_UVERBS_PCF_IP_BASED_GIDS;

	*resp = (struct ib_uverbs_query_port_resp_ex){
		.legacy_resp = {
			.port_cap_flags = attr.port_cap_flags,
			.max_msg_sz = attr.max_msg_sz,
			.bad_pkey_cntr = attr.bad_pkey_cntr,
			.qkey_viol_cntr = attr.qkey_viol_cntr,
			.gid_tbl_len = attr.gid_tbl_len,
			.pkey_tbl_len = attr.pkey_tbl_len,
			.lid = short_lid(ibdev, port, attr.lid),
			.sm_lid = short_lid(ibdev, port, attr.sm_lid),
			.state = attr.state,
			.max_mtu = attr.max_mtu,
			.active_mtu = attr.active_mtu,
			.lmc = attr.lmc,
			.max_vl_num = attr.max_vl_num,
			.sm_sl = attr.sm_sl,
			.subnet_timeout = attr.subnet_timeout,
			.init_type_reply = attr.init_type_reply,
			.active_width = attr.active_width,
			.active_speed = min_t(u16, attr.active_speed, IB_SPEED_NDR),
			.phys_state = attr.phys_state,
			.link_layer = rdma_port_get_link_layer(ibdev, port),
			.flags = rdma_is_grh_required(ibdev, port) ? IB_UVERBS_QPF_GRH_REQUIRED : 0,
		},
		.port_cap_flags2 = attr.port_cap_flags2,
		.active_speed_ex = attr.active_speed,
	};
	return 0;
}

static int write_query_port(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	const struct ib_uverbs_query_port *req = request;
	struct ib_uverbs_query_port_resp_ex port;
	int err;

	err = query_port(attrs->context->device, req->port_num, &port);
	if (!err)
		memcpy(response, &port.legacy_resp, sizeof(port.legacy_resp));
	return err;
}

static int UVERBS_HANDLER(UVERBS_METHOD_QUERY_PORT)(struct uverbs_attr_bundle *attrs)
{
	u64 port = uverbs_attr_u64(attrs, UVERBS_ATTR_QUERY_PORT_PORT_NUM);
	struct ib_uverbs_query_port_resp_ex resp;
	int err;

	err = query_port(attrs->context->device, port, &resp);
	if (err)
		return err;
	return uverbs_copy_to_struct_or_zero(attrs, UVERBS_ATTR_QUERY_PORT_RESP, &resp,
					     sizeof(resp));
}

static int UVERBS_HANDLER(UVERBS_METHOD_QUERY_GID_ENTRY)(struct uverbs_attr_bundle *attrs)
{
	u64 index = uverbs_attr_u64(attrs, UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX);
	u64 port = uverbs_attr_u64(attrs, UVERBS_ATTR_QUERY_GID_ENTRY_PORT);
	struct ib_device *ibdev = attrs->context->device;
	struct ib_uverbs_gid_entry entry = {};
	const struct ib_gid_attr *gid;
	struct net_device *ndev;
	u32 flags;
	int err;

	err = uverbs_get_flags32(&flags, attrs, UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS, 0);
	if (err)
		return err;
	if (port > U32_MAX || !rdma_is_port_valid(ibdev, port) ||
	    index >= ibdev->port_data[port].immutable.gid_tbl_len)
		return -EINVAL;
	gid = rdma_get_gid_attr(ibdev, port, index);
	if (IS_ERR(gid))
		return -ENODATA;

	memcpy(entry.gid, &gid->gid, sizeof(entry.gid));
	entry.gid_index = gid->index;
	entry.port_num = gid->port_num;
	entry.gid_type = gid->gid_type;
	scoped_guard(rcu) {
		ndev = rdma_read_gid_attr_ndev_rcu(gid);
		entry.netdev_ifindex = IS_ERR_OR_NULL(ndev) ? 0 : ndev->ifindex;
	}
	rdma_put_gid_attr(gid);
	return uverbs_copy_to_struct_or_zero(attrs, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, &entry,
					     sizeof(entry));
}

/* A program's entries are @stride bytes long, which may be more than ours. */
static int reply_gid_entries(struct uverbs_attr_bundle *attrs,
			     const struct ib_uverbs_gid_entry *entries, u64 count, size_t stride)
{
	void *packed = uverbs_kcalloc(attrs, count, stride);
	int err;

	if (IS_ERR(packed))
		return PTR_ERR(packed);
	for (size_t i = 0; i < count; i++)
		memcpy(packed + i * stride, &entries[i], sizeof(*entries));
	err = uverbs_reply(attrs, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, packed, count * stride);
	if (err)
		return err;
	return uverbs_reply(attrs, UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, &count,
			    sizeof(count));
}

static int UVERBS_HANDLER(UVERBS_METHOD_QUERY_GID_TABLE)(struct uverbs_attr_bundle *attrs)
{
	u64 stride = uverbs_attr_u64(attrs, UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE);
	struct ib_uverbs_gid_entry *entries;
	ssize_t count;
	u32 flags;
	int capacity, err;

	err = uverbs_get_flags32(&flags, attrs, UVERBS_ATTR_QUERY_GID_TABLE_FLAGS, 0);
	if (err)
		return err;
	if (stride < sizeof(*entries) || stride > U16_MAX)
		return -EINVAL;
	capacity = uverbs_attr_ptr_get_array_size(attrs, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES,
						  stride);
	if (capacity <= 0)
		return -EINVAL;

	entries = uverbs_kcalloc(attrs, capacity, sizeof(*entries));
	if (IS_ERR(entries))
		return PTR_ERR(entries);
	count = rdma_query_gid_table(attrs->context->device, entries, capacity);
	if (count < 0)
		return count;
	return reply_gid_entries(attrs, entries, count, stride);
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QUERY_PORT,
			    UVERBS_IN(UVERBS_ATTR_QUERY_PORT_PORT_NUM, u64, UA_MANDATORY),
			    UVERBS_OUT_STRUCT(UVERBS_ATTR_QUERY_PORT_RESP,
					      ib_uverbs_query_port_resp_ex, reserved));

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QUERY_GID_ENTRY,
			    UVERBS_IN(UVERBS_ATTR_QUERY_GID_ENTRY_PORT, u64, UA_MANDATORY),
			    UVERBS_IN(UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX, u64, UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS, u32),
			    UVERBS_OUT_STRUCT(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY,
					      ib_uverbs_gid_entry, netdev_ifindex));

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QUERY_GID_TABLE,
			    UVERBS_IN(UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE, u64, UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(UVERBS_ATTR_QUERY_GID_TABLE_FLAGS, u32),
			    UVERBS_ATTR_PTR_OUT(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES,
						UVERBS_ATTR_MIN_SIZE(0), UA_MANDATORY),
			    UVERBS_OUT(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, u64,
				       UA_MANDATORY));

DECLARE_UVERBS_GLOBAL_METHODS(UVERBS_OBJECT_DEVICE, &UVERBS_METHOD(UVERBS_METHOD_QUERY_PORT),
			      &UVERBS_METHOD(UVERBS_METHOD_QUERY_GID_ENTRY),
			      &UVERBS_METHOD(UVERBS_METHOD_QUERY_GID_TABLE));

static const struct uverbs_command query_commands[] = {
	{ UVERBS_CMD(QUERY_DEVICE, write_query_device), UVERBS_REQ(ib_uverbs_query_device),
	  UVERBS_RESP(ib_uverbs_query_device_resp) },
	{ UVERBS_EX_CMD(QUERY_DEVICE, write_query_device_ex), UVERBS_REQ(ib_uverbs_ex_query_device),
	  UVERBS_EX_RESP(ib_uverbs_ex_query_device_resp, response_length) },
	{ UVERBS_CMD(QUERY_PORT, write_query_port), UVERBS_REQ(ib_uverbs_query_port),
	  UVERBS_RESP(ib_uverbs_query_port_resp) },
	{}
};

const struct uverbs_definitions uverbs_query_defs = {
	&UVERBS_OBJECT(UVERBS_OBJECT_DEVICE), query_commands
};
