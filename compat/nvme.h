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

#ifndef HAVE_nvme_rhii
#define NVME_CTRL_ATTR_RHII	BIT(18)
#endif

#ifndef HAVE_nvme_supported_logs
#define NVME_LOG_SUPPORTED	0x00
#define NVME_LOG_FEATURES	0x12
#define NVME_LIDS_LSUPP		BIT(0)
#define NVME_ID_CNS_NS_ACTIVE_LIST_CS 0x07
#define NVME_FIS_FSUPP		BIT(0)
#define NVME_FIS_NSCPE		BIT(20)
#define NVME_FIS_CSCPE		BIT(21)
#endif

#ifndef HAVE_nvme_pr_types
enum {
	NVME_PR_WRITE_EXCLUSIVE = 1,
	NVME_PR_EXCLUSIVE_ACCESS,
	NVME_PR_WRITE_EXCLUSIVE_REG_ONLY,
	NVME_PR_EXCLUSIVE_ACCESS_REG_ONLY,
	NVME_PR_WRITE_EXCLUSIVE_ALL_REGS,
	NVME_PR_EXCLUSIVE_ACCESS_ALL_REGS,
};

#define NVME_EXTENDED_DATA_STRUCT BIT(0)

struct nvme_registered_ctrl_ext {
	__le16 cntlid;
	u8 rcsts, reserved[5];
	__le64 rkey;
	u8 hostid[16], reserved2[32];
};

struct nvme_reservation_status_ext {
	__le32 gen;
	u8 rtype, regctl[2], reserved[57];
	struct nvme_registered_ctrl_ext regctl_eds[];
};
#endif

#ifndef HAVE_nvme_pr_log
#define NVME_PR_LOG_REGISTRATION_PREEMPTED	1
#define NVME_PR_LOG_RESERVATION_RELEASED	2
#define NVME_PR_REGISTER_ACT_REG		0
#define NVME_PR_REGISTER_ACT_REPLACE		2
#define NVME_PR_ACQUIRE_ACT_ACQUIRE		0
#define NVME_PR_ACQUIRE_ACT_PREEMPT_AND_ABORT	2
#define NVME_PR_RELEASE_ACT_CLEAR		1
#define NVME_PR_IGNORE_KEY			BIT(3)

struct nvme_pr_log {
	__le64 count;
	u8 type, nr_pages, reserved[2];
	__le32 nsid;
	u8 reserved2[48];
};

struct nvmet_pr_register_data { __le64 crkey, nrkey; };
struct nvmet_pr_acquire_data { __le64 crkey, prkey; };
struct nvmet_pr_release_data { __le64 crkey; };
#endif

#ifndef HAVE_nvme_pr_preempted
#define NVME_PR_LOG_RESERVATION_PREEMPTED 3
#endif

#ifndef HAVE_nvme_pr_event
#define NVME_AEN_RESV_LOG_PAGE_AVAILABLE 0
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
