// SPDX-License-Identifier: GPL-2.0-only
/* The device: its ucap, its port's speed, its DMA handles and regions, and its CQs' buffers. */
#include <rdma/ib_ucaps.h>
#include <rdma/ib_umem.h>
#include <rdma/uverbs_ioctl.h>

#include "../lib/tap.h"
#include "offloads.h"

#define CQ_BYTES 1024

DEFINE_TAP_STATE;
struct ib_device *offloads_device;
static struct dentry *suites;

static char seen[128];
module_param_string(seen, seen, sizeof(seen), 0444);

void offloads_saw(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(seen, sizeof(seen), format, args);
	va_end(args);
}

static int query_port_speed(struct ib_device *dev, u32 port, u64 *speed)
{
	*speed = 4000;
	return 0;
}

static int alloc_dmah(struct ib_dmah *dmah, struct uverbs_attr_bundle *attrs)
{
	offloads_saw("dmah valid=%#x cpu=%u memory=%u ph=%u", dmah->valid_fields, dmah->cpu_id,
		     dmah->mem_type, dmah->ph);
	return 0;
}

static int dealloc_dmah(struct ib_dmah *dmah, struct uverbs_attr_bundle *attrs)
{
	return 0;
}

static struct ib_mr *reg_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			    struct ib_dmah *dmah, struct ib_udata *udata)
{
	offloads_saw("mr start=%#llx length=%llu iova=%#llx access=%d ph=%d", start, length, iova,
		     access, dmah ? dmah->ph : -1);
	return mock_hca_reg_user_mr(pd, start, length, iova, access, dmah, udata);
}

static int create_user_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			  struct uverbs_attr_bundle *attrs)
{
	struct ib_umem *umem = ib_umem_get_cq_buf(cq->device, attrs, CQ_BYTES, 0);

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	offloads_saw("cq length=%zu", umem ? umem->length : 0);
	ib_umem_release(umem);
	return mock_hca_create_cq(cq, attr, attrs);
}

static const struct ib_device_ops offloads_ops = {
	.uverbs_robust_udata = true,
	.query_port_speed = query_port_speed,
	.alloc_dmah = alloc_dmah,
	.dealloc_dmah = dealloc_dmah,
	.reg_user_mr = reg_mr,
	.create_user_cq = create_user_cq,
	.size_ib_dmah = sizeof(struct ib_dmah),
};

static int __init offloads_init(void)
{
	struct ib_device *dev = mock_hca_alloc();
	int err;

	if (!dev)
		return -ENOMEM;
	ib_set_device_ops(dev, &offloads_ops);
	ib_set_device_ops(dev, &offloads_export_ops);
	if (&offloads_comp_cntr_ops)
		ib_set_device_ops(dev, &offloads_comp_cntr_ops);
	mock_hca_init(dev);
	mock_hca_add_verbs(dev, MOCK_HCA_UCONTEXT | MOCK_HCA_PD | MOCK_HCA_CQ | MOCK_HCA_QP |
			   MOCK_HCA_MR);
	err = mock_hca_register(dev, "offloads%d", NULL);
	if (err)
		return err;
	err = ib_create_ucap(RDMA_UCAP_MLX5_CTRL_LOCAL);
	if (err) {
		mock_hca_remove(dev);
		return err;
	}
	offloads_device = dev;
	suites = debugfs_create_dir(KBUILD_MODNAME, NULL);
	tap_add_suite(suites, "pools", offloads_test_pools);
	return 0;
}
module_init(offloads_init);

static void __exit offloads_exit(void)
{
	debugfs_remove(suites);
	offloads_detach();
	ib_remove_ucap(RDMA_UCAP_MLX5_CTRL_LOCAL);
	mock_hca_remove(offloads_device);
}
module_exit(offloads_exit);

MODULE_DESCRIPTION("A mock HCA with the operations of newer kernels");
MODULE_IMPORT_NS("DMA_BUF");
MODULE_LICENSE("GPL");
