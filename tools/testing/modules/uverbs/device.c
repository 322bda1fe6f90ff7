// SPDX-License-Identifier: GPL-2.0-only
/*
 * A device that does what hardware drivers do to uverbs and software ones don't:
 * it maps page frames, and posts and polls by command. Each work request comes
 * back as a completion that tells what the driver was given.
 */

#include <linux/delay.h>
#include <linux/kfifo.h>
#include <linux/module.h>

#include "driver.h"

struct uvt_device {
	struct ib_device ib;
};

struct uvt_context {
	struct ib_ucontext ib;
	struct rdma_user_mmap_entry *entry;
};

struct uvt_pd {
	struct ib_pd ib;
};

struct uvt_ah {
	struct ib_ah ib;
	u16 dlid;
};

struct uvt_cq {
	struct ib_cq ib;
	DECLARE_KFIFO(wcs, struct ib_wc, 32);
};

struct uvt_qp {
	struct ib_qp ib;
};

struct uvt_srq {
	struct ib_srq ib;
};

bool uvt_resetting;
static struct uvt_device *uvt;
static u32 *registers;
static DEFINE_MUTEX(uvt_lock);
static int live;
module_param(live, int, 0444);
MODULE_PARM_DESC(live, "How many of the driver's own objects and mmap entries exist");

static bool like_hfi1;
module_param(like_hfi1, bool, 0444);
MODULE_PARM_DESC(like_hfi1, "Have hfi1's driver ID, and like rdmavt bear no empty list of sends");

void uvt_count(int change)
{
	guard(mutex)(&uvt_lock);
	live += change;
}

static int uvt_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			    struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){ .max_cqe = 32, .max_qp_wr = 32 };
	return 0;
}

static int uvt_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	attr->state = IB_PORT_ACTIVE;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = 1;
	return 0;
}

static int uvt_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *fixed)
{
	fixed->core_cap_flags = RDMA_CORE_CAP_PROT_IB;
	fixed->gid_tbl_len = 1;
	fixed->pkey_tbl_len = 1;
	return 0;
}

static int uvt_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	*gid = (union ib_gid){ .raw = { 0xfe, 0x80, [15] = 1 } };
	return 0;
}

static int uvt_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = 0xffff;
	return 0;
}

static int uvt_alloc_ucontext(struct ib_ucontext *ibctx, struct ib_udata *udata)
{
	struct uvt_context *context = rdma_udata_to_drv_context(udata, struct uvt_context, ib);
	struct uvt_context_resp resp;
	int err;

	if (&context->ib != ibctx || udata->outlen < sizeof(resp))
		return -EINVAL;
	context->entry = kzalloc(sizeof(*context->entry), GFP_KERNEL);
	if (!context->entry)
		return -ENOMEM;
	err = rdma_user_mmap_entry_insert_exact(ibctx, context->entry, 2 * PAGE_SIZE, 16);
	if (err) {
		kfree(context->entry);
		return err;
	}
	uvt_count(1);

	resp.mmap_offset = rdma_user_mmap_get_offset(context->entry);
	err = ib_copy_to_udata(udata, &resp, sizeof(resp));
	if (err)
		rdma_user_mmap_entry_remove(context->entry);
	return err;
}

static void uvt_dealloc_ucontext(struct ib_ucontext *ibctx)
{
	rdma_user_mmap_entry_remove(container_of(ibctx, struct uvt_context, ib)->entry);
}

/* Having this callback lets the module be unloaded while programs have the device open. */
static void uvt_disassociate(struct ib_ucontext *ibctx)
{
}

static int uvt_query_ucontext(struct ib_ucontext *ibctx, struct uverbs_attr_bundle *attrs)
{
	return ib_uverbs_get_ucontext(attrs) == ibctx ? 0 : -EINVAL;
}

static int uvt_mmap(struct ib_ucontext *ibctx, struct vm_area_struct *vma)
{
	unsigned long pfn = page_to_pfn(virt_to_page(registers));
	struct rdma_user_mmap_entry *entry;
	int err;

	if (READ_ONCE(uvt_resetting))
		return -EAGAIN;
	/* Time for a reset to begin behind this test. */
	usleep_range(200, 400);

	if (vma->vm_pgoff == UVT_LEGACY_OFFSET >> PAGE_SHIFT && vma_pages(vma) == 1)
		return remap_pfn_range(vma, vma->vm_start, pfn, PAGE_SIZE, vma->vm_page_prot);

	entry = rdma_user_mmap_entry_get(ibctx, vma);
	if (!entry)
		return -EINVAL;
	err = rdma_user_mmap_io(ibctx, vma, pfn, 2 * PAGE_SIZE, vma->vm_page_prot, entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

static void uvt_mmap_free(struct rdma_user_mmap_entry *entry)
{
	kfree(entry);
	uvt_count(-1);
}

static int uvt_pd_verb(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* Keys are never used twice, so that a test sees when a region has been replaced. */
static struct ib_mr *uvt_reg_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				struct ib_udata *udata)
{
	struct ib_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	static atomic_t keys;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->lkey = atomic_inc_return(&keys);
	mr->rkey = mr->lkey;
	return mr;
}

static struct ib_mr *uvt_rereg_mr(struct ib_mr *mr, int flags, u64 start, u64 length, u64 iova,
				  int access, struct ib_pd *pd, struct ib_udata *udata)
{
	return uvt_reg_mr(pd, start, length, iova, access, udata);
}

static int uvt_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	kfree(mr);
	return 0;
}

static int uvt_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	container_of(ah, struct uvt_ah, ib)->dlid = rdma_ah_get_dlid(attr->ah_attr);
	return 0;
}

static int uvt_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

/* The driver's own attribute of this method adds to the size. */
static int uvt_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			 struct uverbs_attr_bundle *attrs)
{
	u64 extra = 0;

	INIT_KFIFO(container_of(cq, struct uvt_cq, ib)->wcs);
	if (IS_UVERBS_COPY_ERR(uverbs_copy_from(&extra, attrs, UVT_ATTR_VALUE)))
		return -EINVAL;
	cq->cqe = attr->cqe + extra;
	return 0;
}

static int uvt_modify_cq(struct ib_cq *cq, u16 count, u16 period)
{
	return count < period ? 0 : -ERANGE;
}

static int uvt_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return 0;
}

static int uvt_poll_cq(struct ib_cq *cq, int count, struct ib_wc *wc)
{
	guard(mutex)(&uvt_lock);
	return kfifo_out(&container_of(cq, struct uvt_cq, ib)->wcs, wc, count);
}

/* The byte count is the sum of the lengths, and the vendor's code that of the keys. */
static int echo(struct ib_cq *cq, struct ib_wc *wc, const struct ib_sge *sges, int num_sge)
{
	if (wc->wr_id == UVT_BAD_WR_ID)
		return -ENOMEM;
	for (int i = 0; i < num_sge; i++) {
		wc->byte_len += sges[i].length;
		wc->vendor_err += sges[i].lkey;
	}
	guard(mutex)(&uvt_lock);
	return kfifo_put(&container_of(cq, struct uvt_cq, ib)->wcs, *wc) ? 0 : -ENOMEM;
}

static int uvt_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad)
{
	if (!wr && like_hfi1)
		return -EFAULT;
	for (; wr; wr = wr->next) {
		struct ib_wc wc = { .wr_id = wr->wr_id, .qp = qp, .ex.imm_data = wr->ex.imm_data };

		if (qp->qp_type == IB_QPT_UD) {
			wc.slid = container_of(ud_wr(wr)->ah, struct uvt_ah, ib)->dlid;
			wc.src_qp = ud_wr(wr)->remote_qpn;
		} else if (wr->opcode == IB_WR_RDMA_WRITE) {
			wc.src_qp = rdma_wr(wr)->rkey + rdma_wr(wr)->remote_addr;
		} else if (wr->opcode == IB_WR_ATOMIC_CMP_AND_SWP) {
			wc.src_qp = atomic_wr(wr)->rkey + atomic_wr(wr)->swap;
		}
		*bad = wr;
		if (echo(qp->send_cq, &wc, wr->sg_list, wr->num_sge))
			return -ENOMEM;
	}
	return 0;
}

static int echo_recvs(struct ib_cq *cq, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	/* A completion must name a QP, even if none has taken the request. */
	static struct ib_qp nobody;

	for (; wr; wr = wr->next) {
		struct ib_wc wc = { .wr_id = wr->wr_id, .opcode = IB_WC_RECV, .qp = &nobody };

		*bad = wr;
		if (!cq || echo(cq, &wc, wr->sg_list, wr->num_sge))
			return -ENOMEM;
	}
	return 0;
}

static int uvt_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	return echo_recvs(qp->recv_cq, wr, bad);
}

/* Only a tag matching SRQ has a CQ to answer on. */
static int uvt_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad)
{
	return echo_recvs(srq->ext.cq, wr, bad);
}

static int uvt_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	static atomic_t numbers = ATOMIC_INIT(1);

	qp->qp_num = atomic_inc_return(&numbers);
	return 0;
}

static int uvt_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return 0;
}

static int uvt_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *attr, struct ib_udata *udata)
{
	return 0;
}

static int uvt_destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	return 0;
}

static const struct ib_device_ops uvt_ops = {
	.owner = THIS_MODULE,
	.driver_id = UVT_DRIVER_ID,
	.uverbs_abi_ver = 7,

	.query_device = uvt_query_device,
	.query_port = uvt_query_port,
	.get_port_immutable = uvt_port_immutable,
	.query_gid = uvt_query_gid,
	.query_pkey = uvt_query_pkey,
	.alloc_ucontext = uvt_alloc_ucontext,
	.dealloc_ucontext = uvt_dealloc_ucontext,
	.disassociate_ucontext = uvt_disassociate,
	.query_ucontext = uvt_query_ucontext,
	.mmap = uvt_mmap,
	.mmap_free = uvt_mmap_free,
	.alloc_pd = uvt_pd_verb,
	.dealloc_pd = uvt_pd_verb,
	.reg_user_mr = uvt_reg_mr,
	.rereg_user_mr = uvt_rereg_mr,
	.dereg_mr = uvt_dereg_mr,
	.create_user_ah = uvt_create_ah,
	.destroy_ah = uvt_destroy_ah,
	.create_cq = uvt_create_cq,
	.modify_cq = uvt_modify_cq,
	.destroy_cq = uvt_destroy_cq,
	.poll_cq = uvt_poll_cq,
	.create_qp = uvt_create_qp,
	.destroy_qp = uvt_destroy_qp,
	.post_send = uvt_post_send,
	.post_recv = uvt_post_recv,
	.create_srq = uvt_create_srq,
	.destroy_srq = uvt_destroy_srq,
	.post_srq_recv = uvt_post_srq_recv,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, uvt_context, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, uvt_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, uvt_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, uvt_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, uvt_qp, ib),
	INIT_RDMA_OBJ_SIZE(ib_srq, uvt_srq, ib),
};

static int __init uvt_init(void)
{
	int err = -ENOMEM;

	registers = alloc_pages_exact(2 * PAGE_SIZE, GFP_KERNEL | __GFP_ZERO);
	if (!registers)
		return err;
	*registers = UVT_PAGE_MAGIC;

	uvt = ib_alloc_device(uvt_device, ib);
	if (!uvt)
		goto err_free_registers;
	uvt->ib.node_type = RDMA_NODE_IB_CA;
	uvt->ib.phys_port_cnt = 1;
	uvt->ib.num_comp_vectors = 3;
	uvt->ib.driver_def = uvt_definitions;
	uvt->ib.uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				   BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
				   BIT_ULL(IB_USER_VERBS_CMD_POST_SRQ_RECV) |
				   BIT_ULL(IB_USER_VERBS_CMD_POLL_CQ);
	ib_set_device_ops(&uvt->ib, &uvt_ops);
	if (like_hfi1)
		uvt->ib.ops.driver_id = RDMA_DRIVER_HFI1;
	err = ib_register_device(&uvt->ib, "uvt0", NULL);
	if (err)
		goto err_free_device;
	return 0;

err_free_device:
	ib_dealloc_device(&uvt->ib);
err_free_registers:
	free_pages_exact(registers, 2 * PAGE_SIZE);
	return err;
}

static void __exit uvt_exit(void)
{
	ib_unregister_device(&uvt->ib);
	ib_dealloc_device(&uvt->ib);
	free_pages_exact(registers, 2 * PAGE_SIZE);
	WARN(live, "%d objects have outlived the device\n", live);
}

module_init(uvt_init);
module_exit(uvt_exit);
MODULE_DESCRIPTION("A device with uverbs objects of its own, for tests");
MODULE_LICENSE("GPL");
