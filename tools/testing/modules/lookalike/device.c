// SPDX-License-Identifier: GPL-2.0-only
/*
 * test_lookalike: the mock HCA "lookalike0", which rdma-core's mlx5 provider takes for a
 * ConnectX. Programs can thus reach the uverbs commands that only real cards offer.
 *
 * It moves no data. Each verb writes a line about its arguments to the parameter "notes", so
 * that a test can compare what two cores pass to a driver.
 *
 *	device.c	the device, the notes, and the verbs that every HCA has
 *	memory.c	doorbell pages, device memory and memory regions
 *	steering.c	work queues and flow steering
 *	own_tree.c	the few ioctl methods of mlx5_ib that the provider needs
 *	real_tree.c	in their place, a copy of all the methods of a loaded driver
 */

#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/seq_buf.h>
#include <net/netlink.h>

#include "../lib/mock_hca.h"
#include "lookalike.h"

static struct ib_device *lk;
static DEFINE_MUTEX(lk_lock);
static char notes_text[4000];
static struct seq_buf notes = { .buffer = notes_text, .size = sizeof(notes_text) };

static char *netdev = "veth0";
module_param(netdev, charp, 0444);
MODULE_PARM_DESC(netdev, "The netdev of the device's port");

static unsigned long definitions;
module_param(definitions, ulong, 0400);
MODULE_PARM_DESC(definitions, "The address of a real driver_def to offer, from /proc/kallsyms");

static bool refuse;
module_param(refuse, bool, 0644);
MODULE_PARM_DESC(refuse, "Make no object, and say EDQUOT");

static int live;
module_param(live, int, 0444);
MODULE_PARM_DESC(live, "How many objects exist");

void lk_note(const char *format, ...)
{
	struct va_format note = { .fmt = format };
	va_list args;

	guard(mutex)(&lk_lock);
	va_start(args, format);
	note.va = &args;
	seq_buf_printf(&notes, "%pV\n", &note);
	va_end(args);
}

static int take_notes(char *to, const struct kernel_param *param)
{
	int len;

	guard(mutex)(&lk_lock);
	len = seq_buf_used(&notes);
	memcpy(to, notes_text, len);
	seq_buf_clear(&notes);
	return len;
}

module_param_call(notes, NULL, take_notes, NULL, 0400);
MODULE_PARM_DESC(notes, "What the verbs have been given since this was last read");

/* Counts a new object, unless the test wants it refused. */
int lk_add_object(void)
{
	guard(mutex)(&lk_lock);
	if (refuse)
		return -EDQUOT;
	live++;
	return 0;
}

int lk_remove_object(void)
{
	guard(mutex)(&lk_lock);
	live--;
	return 0;
}

/* An object of the kind that the driver allocates, or an error pointer. */
void *lk_new(size_t size)
{
	int err = lk_add_object();

	return err ? ERR_PTR(err) : kzalloc(size, GFP_KERNEL | __GFP_NOFAIL);
}

int lk_free(void *object)
{
	kfree(object);
	return lk_remove_object();
}

u32 lk_number(void)
{
	static atomic_t numbers = ATOMIC_INIT(100);

	return atomic_inc_return(&numbers);
}

static int answer(struct ib_udata *udata, void *resp, size_t size)
{
	return ib_copy_to_udata(udata, resp, min(udata->outlen, size));
}

static int lk_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			   struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.kernel_cap_flags = IBK_ON_DEMAND_PAGING,
		.odp_caps = { IB_ODP_SUPPORT, { .rc_odp_caps = 3, .xrc_odp_caps = 5 } },
		.timestamp_mask = 0xffffffffffff,
		.hca_core_clock = 156250,
		.rss_caps = { BIT(IB_QPT_RAW_PACKET), 12, 8192 },
		.max_wq_type_rq = 34,
		.raw_packet_caps = IB_RAW_PACKET_CAP_IP_CSUM,
		.cq_caps = { 56, 78 },
		.max_dm_size = 2 * PAGE_SIZE,
	};
	return 0;
}

static int lk_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_CAP_PROT_ROCE_UDP_ENCAP | RDMA_CORE_CAP_ETH_AH |
				RDMA_CORE_CAP_PROT_RAW_PACKET;
	immutable->gid_tbl_len = 16;
	immutable->pkey_tbl_len = 1;
	return 0;
}

static enum rdma_link_layer lk_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static struct mlx5_ib_alloc_ucontext_resp context_resp = {
	.qp_tab_size = 1 << 16,
	.bf_reg_size = 512,
	.cache_line_size = 64,
	.max_sq_desc_sz = 512,
	.max_rq_desc_sz = 512,
	.max_send_wqebb = 1024,
	.max_recv_wr = 1024,
	.max_srq_recv_wr = 1024,
	.num_ports = 1,
	.cqe_version = 1,
	.response_length = sizeof(context_resp),
};

static int lk_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return answer(udata, &context_resp, sizeof(context_resp));
}

static int lk_query_ucontext(struct ib_ucontext *context, struct uverbs_attr_bundle *attrs)
{
	return uverbs_copy_to_struct_or_zero(attrs, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX,
					     &context_resp, sizeof(context_resp));
}

static int lk_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return lk_add_object();
}

static int lk_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return lk_remove_object();
}

static int lk_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			struct uverbs_attr_bundle *attrs)
{
	lk_note("create_cq cqe=%u flags=%#x in=%zu out=%zu", attr->cqe, attr->flags,
		attrs->driver_udata.inlen, attrs->driver_udata.outlen);
	cq->cqe = attr->cqe;
	return lk_add_object();
}

static int lk_modify_cq(struct ib_cq *cq, u16 count, u16 period)
{
	lk_note("modify_cq count=%u period=%u", count, period);
	return 0;
}

static int lk_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return lk_remove_object();
}

/* Each kind of detail that "rdma -dd resource" can show */
static int lk_describe_cq(struct sk_buff *msg, struct ib_cq *cq)
{
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);

	if (!table || rdma_nl_put_driver_string(msg, "colour", "red") ||
	    rdma_nl_put_driver_u32(msg, "small", 26) ||
	    rdma_nl_put_driver_u32_hex(msg, "small_hex", 26) ||
	    rdma_nl_put_driver_u64(msg, "large", BIT_ULL(40)) ||
	    rdma_nl_put_driver_u64_hex(msg, "large_hex", BIT_ULL(40)))
		return -EMSGSIZE;
	nla_nest_end(msg, table);
	return 0;
}

static int lk_dump_cq(struct sk_buff *msg, struct ib_cq *cq)
{
	static const u8 record[] = { 7, 8, 9 };

	return nla_put(msg, RDMA_NLDEV_ATTR_RES_RAW, sizeof(record), record);
}

/* The provider indexes a table with the SRQ's number, which it has not initialised. */
static int lk_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *attr, struct ib_udata *udata)
{
	struct mlx5_ib_create_srq_resp resp = {};
	int err = answer(udata, &resp, sizeof(resp));

	if (err)
		return err;
	return lk_add_object();
}

static int lk_destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	return lk_remove_object();
}

static int lk_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	lk_note("create_qp type=%u flags=%#x send_cq=%d recv_cq=%d srq=%d table=%u source=%u",
		qp->qp_type, attr->create_flags, !!attr->send_cq, !!attr->recv_cq, !!qp->srq,
		qp->rwq_ind_tbl ? qp->rwq_ind_tbl->ind_tbl_num : 0, attr->source_qpn);
	if (qp->qp_type == IB_QPT_XRC_TGT)
		lk_note("xrc target udata=%d uobject=%d", !!udata, !!qp->uobject);
	qp->qp_num = lk_number();
	return lk_add_object();
}

static int lk_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct mlx5_ib_modify_qp_resp resp = { sizeof(resp), .dctn = qp->qp_num };

	lk_note("modify_qp mask=%#x state=%u gid=%d rate=%u", mask, attr->qp_state,
		(mask & IB_QP_AV) && attr->ah_attr.grh.sgid_attr, attr->rate_limit);
	if (mask & IB_QP_RETRY_CNT)
		lk_note("timeout=%u retry=%u rnr_retry=%u rnr_timer=%u sl=%u", attr->timeout,
			attr->retry_cnt, attr->rnr_retry, attr->min_rnr_timer, attr->ah_attr.sl);
	return answer(udata, &resp, sizeof(resp));
}

static int lk_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return lk_remove_object();
}

/* Linux's core offers the methods of a type only if the driver has its verbs. */
static int lk_dealloc_mw(struct ib_mw *mw)
{
	return 0;
}

static int lk_xrcd_verb(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	return 0;
}

static const struct ib_device_ops lk_ops = {
	.driver_id = RDMA_DRIVER_MLX5,
	.uverbs_abi_ver = MLX5_IB_UVERBS_ABI_VERSION,

	.query_device = lk_query_device,
	.get_port_immutable = lk_port_immutable,
	.get_link_layer = lk_link_layer,
	.alloc_ucontext = lk_alloc_ucontext,
	.query_ucontext = lk_query_ucontext,
	.alloc_pd = lk_alloc_pd,
	.dealloc_pd = lk_dealloc_pd,
	.create_cq = lk_create_cq,
	.modify_cq = lk_modify_cq,
	.destroy_cq = lk_destroy_cq,
	.fill_res_cq_entry = lk_describe_cq,
	.fill_res_cq_entry_raw = lk_dump_cq,
	.create_srq = lk_create_srq,
	.destroy_srq = lk_destroy_srq,
	.create_qp = lk_create_qp,
	.modify_qp = lk_modify_qp,
	.destroy_qp = lk_destroy_qp,
	.dealloc_mw = lk_dealloc_mw,
	.alloc_xrcd = lk_xrcd_verb,
	.dealloc_xrcd = lk_xrcd_verb,

	.size_ib_xrcd = sizeof(struct ib_xrcd),
};

static int lk_set_netdev(void)
{
	struct net_device *ndev = dev_get_by_name(&init_net, netdev);
	int err;

	if (!ndev)
		return -ENODEV;
	err = ib_device_set_netdev(lk, ndev, 1);
	dev_put(ndev);
	return err;
}

static int __init lk_init(void)
{
	int err;

	lk = mock_hca_alloc();
	if (!lk)
		return -ENOMEM;
	ib_set_device_ops(lk, &lk_ops);
	ib_set_device_ops(lk, &lk_memory_ops);
	ib_set_device_ops(lk, &lk_steering_ops);
	mock_hca_init(lk);
	mock_hca_add_verbs(lk, MOCK_HCA_UCONTEXT | MOCK_HCA_PD | MOCK_HCA_CQ | MOCK_HCA_QP |
			   MOCK_HCA_SRQ | MOCK_HCA_AH);
	err = lk_set_netdev();
	if (err) {
		ib_dealloc_device(lk);
		return err;
	}

	lk->driver_def = definitions ? lk_tree_copy((const void *)definitions) : lk_own_tree;
	err = mock_hca_register(lk, "lookalike0", NULL);
	if (err)
		lk_tree_free();
	return err;
}

static void __exit lk_exit(void)
{
	mock_hca_remove(lk);
	lk_tree_free();
	WARN(live, "%d objects have outlived the device\n", live);
}

module_init(lk_init);
module_exit(lk_exit);
MODULE_DESCRIPTION("A device that passes for a ConnectX to programs, for tests");
MODULE_LICENSE("GPL");
