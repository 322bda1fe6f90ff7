/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of the verbs layer share. "av" is an address vector, a struct
 * rdma_ah_attr. A "real" QP is the driver's own, as opposed to a handle of a shared XRC
 * receive QP.
 */
#ifndef IBCORE_VERBS_INTERNAL_H
#define IBCORE_VERBS_INTERNAL_H

#include <linux/export.h>

#include "device/device.h"
#include "verbs/verbs.h"

/* A program's object belongs to the calling process; a kernel object to the owner of its PD. */
static inline void ibcore_res_init_in_pd(struct rdma_restrack_entry *res,
					 enum rdma_restrack_type type, struct ib_pd *pd, bool user)
{
	if (user)
		ibcore_res_init(res, type, NULL);
	else
		ibcore_res_init_from(res, type, &pd->res);
}

/*
 * A program's object is charged to the program's memory cgroup. Callers pass a pointer
 * that only a program's call has, such as its udata or its uobject, as @user.
 */
static inline gfp_t ibcore_gfp(bool user)
{
	return user ? GFP_KERNEL_ACCOUNT : GFP_KERNEL;
}

/*
 * Frees a QP, AH or memory window after an RCU grace period, because rdma_rxe and siw
 * look these up under RCU and do not wait themselves. The kernel's structures have no
 * rcu_head, so one overlays their start. That is safe because a late lookup reads only
 * the driver's reference count.
 */
static inline void ibcore_free_rcu(void *object)
{
	struct { struct rcu_head rcu; } *overlay = object;

	kfree_rcu(overlay, rcu);
}

static inline void ibcore_put_sgid(const struct ib_gid_attr *sgid_attr)
{
	if (sgid_attr)
		rdma_put_gid_attr(sgid_attr);
}

int ibcore_av_prepare(struct ib_device *device, struct rdma_ah_attr *av,
		      const struct rdma_ah_attr *attr);
int ibcore_av_resolve(struct rdma_ah_attr *av);
struct net_device *ibcore_av_get_slave(struct ib_device *device, const struct rdma_ah_attr *av);

int ibcore_init_cq(struct ib_cq *cq, struct ib_device *device, const struct ib_cq_init_attr *attr,
		   const struct ibcore_cq_owner *owner);
unsigned int ibcore_cq_pick_vector(struct ib_device *dev, int hint);
void ibcore_cq_process_pending(struct ib_cq *cq);
void ibcore_cq_dim_start(struct ib_cq *cq, struct ib_device *device);
void ibcore_cq_dim_stop(struct ib_cq *cq);

struct ib_qp *ibcore_create_real_qp(struct ib_device *device, struct ib_pd *pd,
				    struct ib_qp_init_attr *attr, struct ib_uqp_object *uobject,
				    struct ib_udata *udata, const char *caller);
int ibcore_destroy_real_qp(struct ib_qp *qp, struct ib_udata *udata);
struct ib_qp *ibcore_create_xrc_tgt_qp(struct ib_device *device, struct ib_qp_init_attr *attr,
				       struct ib_uqp_object *uobject, const char *caller);

/* The attributes that only a requester has, and those that only a responder has. */
#define IBCORE_QP_REQUESTER	(IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC)
#define IBCORE_QP_RESPONDER	(IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER)

bool ibcore_qp_has_peer(const struct ib_qp *qp);
void ibcore_qp_log_modify_error(struct ib_qp *qp, const struct ib_qp_attr *attr, int mask, int err);

void ibcore_qp_comp_cntrs_init(struct ib_qp *qp);
void ibcore_qp_comp_cntrs_release(struct ib_qp *qp);

#ifdef CONFIG_SECURITY_INFINIBAND
int ibcore_qp_security_alloc(struct ib_qp *qp);
void ibcore_qp_security_free(struct ib_qp *qp);
void ibcore_qp_security_track(struct ib_qp *qp, bool track);
int ibcore_qp_security_modify(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			      struct ib_udata *udata);
#else
static inline int ibcore_qp_security_alloc(struct ib_qp *qp) { return 0; }
static inline void ibcore_qp_security_free(struct ib_qp *qp) {}
static inline void ibcore_qp_security_track(struct ib_qp *qp, bool track) {}

static inline int ibcore_qp_security_modify(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
					    struct ib_udata *udata)
{
	return qp->device->ops.modify_qp(qp, attr, mask, udata);
}
#endif

#endif
