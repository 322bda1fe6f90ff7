/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The newest <uapi/rdma/> for older kernels: the parts that need nothing of a driver, and
 * so work on every kernel, and the numbers by which the source refers to the others.
 */
#ifndef IBSTACK_COMPAT_RDMA_ABI_H
#define IBSTACK_COMPAT_RDMA_ABI_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_netlink.h>
#include <rdma/rdma_user_cm.h>

/* uverbs */

#ifndef HAVE_atomic_write
#define IB_DEVICE_ATOMIC_WRITE	BIT_ULL(40)
#define IB_WR_ATOMIC_WRITE	15
#define IB_WC_ATOMIC_WRITE	9
#define IB_OPCODE_ATOMIC_WRITE	0x1d
#endif

/* Such a core refuses to register a region with the right to flush, so no device offers it. */
#ifndef HAVE_flush
#define IB_DEVICE_FLUSH_GLOBAL		0
#define IB_DEVICE_FLUSH_PERSISTENT	0
#define IB_ODP_SUPPORT_FLUSH		0
#define IB_ACCESS_FLUSH_GLOBAL		BIT(8)
#define IB_ACCESS_FLUSH_PERSISTENT	BIT(9)
#define IB_WR_FLUSH			14
#define IB_WC_FLUSH			8
#define IB_OPCODE_FLUSH			0x1c
enum { IB_FLUSH_GLOBAL = 1, IB_FLUSH_PERSISTENT };
enum { IB_FLUSH_RANGE, IB_FLUSH_MR };
#elif !defined(HAVE_odp_support_flush)
#define IB_ODP_SUPPORT_FLUSH		BIT(6)
#endif

#ifndef HAVE_odp_support_flush
#define IB_ODP_SUPPORT_ATOMIC_WRITE	BIT(7)
#endif

#ifndef HAVE_cc_dma_bounce
#define IB_DEVICE_CC_DMA_BOUNCE BIT_ULL(41)
#endif

#ifndef HAVE_robust_udata_flag
#define IB_UVERBS_CORE_SUPPORT_ROBUST_UDATA BIT(1)
#endif

/* netlink */

#ifndef HAVE_rename_events
#define RDMA_RENAME_EVENT (RDMA_NETDEV_DETACH_EVENT + 1)
#define RDMA_NETDEV_RENAME_EVENT (RDMA_NETDEV_DETACH_EVENT + 2)
#endif

#ifndef HAVE_bind_opcnt
#define RDMA_NLDEV_ATTR_STAT_OPCOUNTER_ENABLED (RDMA_NLDEV_SYS_ATTR_MONITOR_MODE + 1)
#endif

#ifndef HAVE_frmr_pools
#define RDMA_NLDEV_CMD_FRMR_POOLS_GET (RDMA_NLDEV_CMD_MONITOR + 1)
#define RDMA_NLDEV_CMD_FRMR_POOLS_SET (RDMA_NLDEV_CMD_MONITOR + 2)
#define RDMA_NLDEV_NUM_OPS (RDMA_NLDEV_CMD_MONITOR + 3)
#endif

/* SUMMARY_HAS_MAX: older programs reject a reply with an attribute that they do not know. */
#ifdef HAVE_summary_entry_max
#define SUMMARY_HAS_MAX true
#else
#define SUMMARY_HAS_MAX false
#define RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_MAX (RDMA_NLDEV_SYS_ATTR_MONITOR_MODE + 15)
#define RDMA_NLDEV_ATTR_MAX (RDMA_NLDEV_SYS_ATTR_MONITOR_MODE + 16)
#endif

/* The RDMA CM's char device */

#ifndef HAVE_service_recs
#define RDMA_USER_CM_CMD_RESOLVE_IB_SERVICE (RDMA_USER_CM_CMD_JOIN_MCAST + 1)
#define RDMA_USER_CM_CMD_WRITE_CM_EVENT (RDMA_USER_CM_CMD_JOIN_MCAST + 2)
#define RDMA_USER_CM_QUERY_IB_SERVICE (RDMA_USER_CM_QUERY_GID + 1)
#define RDMA_USER_CM_IB_SERVICE_FLAG_ID BIT(0)
#define RDMA_USER_CM_IB_SERVICE_FLAG_NAME BIT(1)

struct rdma_ucm_ib_service {
	__aligned_u64 service_id;
	__u8 service_name[64];
	__u32 flags, reserved;
};

struct rdma_ucm_resolve_ib_service {
	__u32 id, reserved;
	struct rdma_ucm_ib_service ibs;
};

struct rdma_ucm_query_ib_service_resp {
	__u32 num_service_recs, reserved;
};

struct rdma_ucm_write_cm_event {
	__u32 id, reserved, event, status;
	union {
		__u64 arg;
		struct rdma_ucm_conn_param conn;
		struct rdma_ucm_ud_param ud;
	} param;
};
#endif

#endif
