/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * softhca's interface to its providers, the libraries that libibverbs loads for it.
 * It is that of <rdma/rdma_user_rxe.h>, so that rdma-core's stock rxe provider works,
 * with the additions in this file. For XRC:
 *
 * - An XRC SRQ is created, mapped and posted to like any other. Its number is
 *   in the core's response and in struct rxe_create_srq_resp.
 * - An XRC send QP has only a send queue: rq_mi.size is 0. Each work request
 *   names the remote SRQ in SOFTHCA_WR_SRQN().
 * - An XRC receive QP has no queue, and no driver data in either direction.
 * - The completion of a receive goes to the SRQ's CQ, with the receive QP's
 *   number in qp_num.
 */
#ifndef SOFTHCA_ABI_H
#define SOFTHCA_ABI_H

#include <linux/types.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>

#define SOFTHCA_ABI_VERSION	2

/* "SHCA" */
#define SOFTHCA_ABI_MAGIC	0x53484341

#define SOFTHCA_FEATURE_XRC	0x1

/* Every QP's number is below this. */
#define SOFTHCA_QPN_LIMIT	((1 << 18) + 2)

/*
 * The driver's response to GET_CONTEXT, if the provider leaves room for it.
 * rdma_rxe has the same driver ID and writes nothing, so a provider that zeroes
 * this first can tell the two apart.
 *
 * It is also the driver's response to the extended QUERY_DEVICE. Only a provider
 * that leaves room for it there is told of device memory and timestamps.
 */
struct softhca_alloc_context_resp {
	__u32 magic;
	__u32 features;
};

/*
 * A slot of a CQ. The times are set if the CQ was made with
 * IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION, and count the nanoseconds of
 * CLOCK_MONOTONIC and CLOCK_REALTIME.
 *
 * The bit IBV_WC_RECV in the opcode tells a receive completion from a send
 * completion, even after an error. In a send completion, src_qp is the index of the
 * send queue's next slot. Polling the completion frees all the slots before that one.
 */
struct softhca_cqe {
	struct ib_uverbs_wc wc;
	__aligned_u64 timestamp;
	__aligned_u64 wallclock;
};

/* A method of UVERBS_OBJECT_DM: where to map device memory, and its length in bytes */
enum softhca_dm_methods {
	SOFTHCA_METHOD_DM_QUERY = 1U << UVERBS_ID_NS_SHIFT,
};

enum softhca_dm_query_attrs {
	SOFTHCA_ATTR_DM_QUERY_HANDLE = 1U << UVERBS_ID_NS_SHIFT,
	SOFTHCA_ATTR_DM_QUERY_RESP,	/* struct mminfo */
};

/* The remote SRQ's number, given a pointer to a struct rxe_send_wr */
#define SOFTHCA_WR_SRQN(wr)	((wr)->reserved)

/* The arguments of a flush. This is rxe_send_wr's wr.flush, which older headers lack. */
struct softhca_flush_wr {
	__aligned_u64 remote_addr;
	__u32 length;
	__u32 rkey;
	__u8 placement;		/* enum ib_placement_type */
	__u8 selectivity;	/* enum ib_selectivity_level */
};

#endif
