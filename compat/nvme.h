/* SPDX-License-Identifier: GPL-2.0-only */
/* The newest kernel's <linux/nvme.h> and <linux/nvme-rdma.h>, for older kernels. */
#ifndef IBSTACK_COMPAT_NVME_H
#define IBSTACK_COMPAT_NVME_H

#ifndef HAVE_nvme_optperf
#define NVME_NS_FEAT_OPTPERF_SHIFT 4
#endif

#ifndef HAVE_nvme_sct
#define NVME_SCT_MASK		0x700
#define NVME_SCT_MEDIA_ERROR	0x200
#endif

#ifndef HAVE_cntlid
#include <linux/nvme.h>
#include <linux/nvme-rdma.h>

#define NVME_RDMA_CM_INVALID_CNTLID 9

/* The private data of a connection request. Hosts send the controller's ID to any target. */
#define nvme_rdma_cm_req compat_nvme_rdma_cm_req
struct nvme_rdma_cm_req {
	__le16 recfmt, qid, hrqsize, hsqsize, cntlid;
	u8 reserved[22];
};
#endif

#ifndef HAVE_nvme_rdma_default_size
#include <linux/nvme.h>
#include <linux/nvme-rdma.h>

#undef NVME_RDMA_MAX_QUEUE_SIZE
#define NVME_RDMA_MAX_QUEUE_SIZE	256
#define NVME_RDMA_DEFAULT_QUEUE_SIZE	128

#define nvme_is_write(cmd)	nvme_is_write((struct nvme_command *)(cmd))
#define nvme_is_fabrics(cmd)	nvme_is_fabrics((struct nvme_command *)(cmd))
#endif

#endif
