// SPDX-License-Identifier: GPL-2.0-only
/*
 * test_uverbs: the mock HCA "uvt0", for the programs that test the uverbs char device.
 *
 * It does what hardware drivers do and software ones don't: it maps page frames into a
 * program, and lets the program post and poll through system calls. Each work request comes
 * back at once as a completion, whose fields tell what the driver was given. methods.c adds
 * ioctl objects and methods of the driver's own, and abi.h declares them for the programs.
 */

#include <linux/delay.h>
#include <linux/kfifo.h>
#include <linux/module.h>

#include "../lib/mock_hca.h"
#include "driver.h"

struct uvt_context {
	struct ib_ucontext ib;
	struct rdma_user_mmap_entry *entry;
};

struct uvt_cq {
	struct ib_cq ib;
	DECLARE_KFIFO(wcs, struct ib_wc, 32);
};

bool uvt_resetting;
static struct ib_device *uvt;
static u32 *registers;
static DEFINE_MUTEX(uvt_lock);
static int live;
module_param(live, int, 0444);
MODULE_PARM_DESC(live, "How many of the driver's own objects and mmap entries exist");

static bool like_hfi1;
module_param(like_hfi1, bool, 0444);
MODULE_PARM_DESC(like_hfi1, "Have hfi1's driver ID, and like rdmavt bear no empty list of sends");

static bool no_post_send;
module_param(no_post_send, bool, 0444);
MODULE_PARM_DESC(no_post_send, "Like most cards, take no sends by command");

void uvt_count(int change)
{
	guard(mutex)(&uvt_lock);
	live += change;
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

static struct ib_mr *uvt_rereg_mr(struct ib_mr *mr, int flags, u64 start, u64 length, u64 iova,
				  int access, struct ib_pd *pd, struct ib_udata *udata)
{
	return pd->device->ops.reg_user_mr(pd, start, length, iova, access, NULL, udata);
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
			wc.slid = mock_hca_ah_dlid(ud_wr(wr)->ah);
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

static const struct ib_device_ops uvt_ops = {
	.driver_id = UVT_DRIVER_ID,
	.uverbs_abi_ver = 7,

	.alloc_ucontext = uvt_alloc_ucontext,
	.dealloc_ucontext = uvt_dealloc_ucontext,
	.query_ucontext = uvt_query_ucontext,
	.mmap = uvt_mmap,
	.mmap_free = uvt_mmap_free,
	.rereg_user_mr = uvt_rereg_mr,
	.create_cq = uvt_create_cq,
	.modify_cq = uvt_modify_cq,
	.poll_cq = uvt_poll_cq,
	.post_send = uvt_post_send,
	.post_recv = uvt_post_recv,
	.post_srq_recv = uvt_post_srq_recv,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, uvt_context, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, uvt_cq, ib),
};

static int uvt_add(void)
{
	uvt = mock_hca_alloc();
	if (!uvt)
		return -ENOMEM;
	ib_set_device_ops(uvt, &uvt_ops);
	mock_hca_init(uvt);
	mock_hca_add_verbs(uvt, MOCK_HCA_UCONTEXT | MOCK_HCA_PD | MOCK_HCA_CQ | MOCK_HCA_QP |
			   MOCK_HCA_SRQ | MOCK_HCA_AH | MOCK_HCA_MR);
	uvt->node_guid = cpu_to_be64(1);
	uvt->num_comp_vectors = 3;
	uvt->driver_def = uvt_definitions;
	uvt->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
				BIT_ULL(IB_USER_VERBS_CMD_POST_SRQ_RECV) |
				BIT_ULL(IB_USER_VERBS_CMD_POLL_CQ);
	if (no_post_send)
		uvt->uverbs_cmd_mask &= ~BIT_ULL(IB_USER_VERBS_CMD_POST_SEND);
	if (like_hfi1)
		uvt->ops.driver_id = RDMA_DRIVER_HFI1;
	return mock_hca_register(uvt, "uvt0", NULL);
}

static int __init uvt_init(void)
{
	int err;

	registers = alloc_pages_exact(2 * PAGE_SIZE, GFP_KERNEL | __GFP_ZERO);
	if (!registers)
		return -ENOMEM;
	*registers = UVT_PAGE_MAGIC;

	err = uvt_add();
	if (err)
		free_pages_exact(registers, 2 * PAGE_SIZE);
	return err;
}

static void __exit uvt_exit(void)
{
	mock_hca_remove(uvt);
	free_pages_exact(registers, 2 * PAGE_SIZE);
	WARN(live, "%d objects have outlived the device\n", live);
}

module_init(uvt_init);
module_exit(uvt_exit);
MODULE_DESCRIPTION("A device with uverbs objects of its own, for tests");
MODULE_LICENSE("GPL");
