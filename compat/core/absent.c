// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stand-ins for the files that Kbuild leaves out of ib_core on an older kernel. Each acts as
 * that kernel's own core does, to which the feature is unknown.
 */
#include "device/nldev/internal.h"
#include "uverbs/internal.h"
#include "verbs/internal.h"

#ifndef HAVE_comp_cntr
const struct uverbs_definitions uverbs_comp_cntr_defs;
const struct uverbs_definitions uverbs_comp_cntr_caps_defs;
const struct uverbs_definitions uverbs_comp_cntr_attach_defs;

void ibcore_qp_comp_cntrs_init(struct ib_qp *qp)
{
}

void ibcore_qp_comp_cntrs_release(struct ib_qp *qp)
{
}

int nldev_put_comp_cntr_summary(struct nldev_request *req)
{
	return 0;
}
#endif

#ifndef HAVE_dmabuf_export
const struct uverbs_definitions uverbs_dmabuf_defs;

void uverbs_dmabufs_init(struct rdma_user_mmap_entry *entry)
{
}

void uverbs_dmabufs_revoke(struct rdma_user_mmap_entry *entry)
{
}
#endif

#ifndef HAVE_dmah
const struct uverbs_definitions uverbs_dmah_defs;
const struct uverbs_definitions uverbs_reg_mr_defs;
#endif

#ifndef HAVE_enabled_caps
const struct uverbs_definitions uverbs_ucaps_defs;

int uverbs_ucaps_init(void)
{
	return 0;
}

void uverbs_ucaps_exit(void)
{
}

int uverbs_get_ucaps(struct uverbs_attr_bundle *attrs, u64 *caps)
{
	*caps = 0;
	return 0;
}
#endif

#ifndef HAVE_frmr_pools
int nldev_list_frmr_pools(struct nldev_request *req)
{
	return -EINVAL;
}

int nldev_set_frmr_pools(struct nldev_request *req)
{
	return -EINVAL;
}
#endif

#ifndef HAVE_port_speed
const struct uverbs_definitions uverbs_port_speed_defs;
#endif

#ifndef HAVE_report_port_event
/* These kernels' drivers follow their netdevs themselves. */
void ibcore_link_state_changed(struct ib_device *dev, struct net_device *ndev, unsigned long event)
{
}
#endif

#ifndef HAVE_srq_buf_umem
const struct uverbs_definitions uverbs_srq_buffer_defs;
#endif

#ifndef HAVE_umem_buffers
const struct uverbs_definitions uverbs_cq_buffer_defs;
const struct uverbs_definitions uverbs_qp_buffer_defs;
#endif
