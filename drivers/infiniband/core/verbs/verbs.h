/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The verbs layer. A verb is an operation on an RDMA object, such as creating a
 * queue pair (QP). This layer has the one implementation of each verb that kernel
 * modules (ULPs) and programs share. It checks the arguments, calls the driver,
 * counts which object uses which, and lists the object for "rdma resource".
 *
 *   pd.c, mr.c, mw.c           protection domains, memory regions, memory windows
 *   cq.c, srq.c, wq.c          completion, shared receive and work queues
 *   qp.c, mcast.c              creating and destroying QPs; multicast groups
 *   qp_modify.c, qp_state.c    modifying a QP; the table of its state transitions
 *   comp_cntr.c                the completion counters that are attached to a QP
 *   xrc.c                      XRC domains and their shared receive QPs
 *   security.c                 the security module's checks of a QP's P_Keys
 *   ah.c, ah_attr.c            address handles; the address vectors in them
 *   ah_from_wc.c, bond.c       the address for a reply; the slave of a bond
 *
 * Helpers for ULPs:
 *
 *   cq_poll.c, cq_pool.c       CQs that the core polls; pools of shared CQs
 *   cq_dim.c                   adaptive interrupt moderation of those CQs
 *   drain.c                    waiting until a QP has no request outstanding
 *   rw.c, mr_pool.c            RDMA READ and WRITE of a scatterlist; pools of MRs
 *   rw_bvec.c                  the same for an array of bio_vecs
 *
 * Helpers for drivers:
 *
 *   umem.c                     a program's memory, pinned
 *   umem_odp.c, umem_dmabuf.c  such memory paged on demand, or from a dma-buf
 *   odp_table.c                the table of an on-demand umem
 *   sg.c                       scatterlists as lists of pages
 *   pack.c, ud_header.c        packing wire formats; the headers of a UD packet
 *   rate.c                     static rates
 *
 * The kernel's <rdma/ib_verbs.h> declares most of the layer. Where that header has
 * a form of a verb that takes udata, such as ib_dealloc_pd_user(), uverbs calls that
 * form. This header declares the other forms that uverbs needs. udata is the part of
 * a program's command that is meant for the driver, and is NULL for a kernel caller.
 *
 * Several users can share one XRC receive QP. Each gets a struct ib_qp of its own, called
 * a handle, and the driver's QP behind them is called the real QP: see xrc.c.
 *
 * Rules for every verb:
 *
 *  - A verb that the driver lacks returns -EOPNOTSUPP.
 *  - Objects of different devices cannot be combined.
 *  - Destroying an object that another object still uses returns -EBUSY.
 *  - A verb that fails has changed nothing. The exceptions are a kernel module's MR
 *    and PD that the driver refuses to free: see mr.c and pd.c.
 *  - A program's object belongs to the task that creates it.
 *  - The caller must not destroy an object while another call uses it, nor modify
 *    one QP or re-register one MR from two threads at once. The handles of one XRC
 *    receive QP may be used at once: this layer serialises them.
 *
 * Locks, outermost first:
 *
 *   xrcd->tgt_qps_rwsem        opening, closing and modifying a domain's shared QPs
 *   tracked_qps_lock           the list of QPs that security.c revalidates
 *   a real QP's sec.mutex      its P_Key indexes and labels; held around modify_qp
 *   device->qp_open_list_lock  the handles of a shared QP; their event handlers
 *                              run under it, with interrupts off
 *
 * device->cq_pools_lock (the shared CQs) and qp->mr_lock (the QP's pools of MRs) are
 * leaves: no other lock is taken under them.
 */
#ifndef IBCORE_VERBS_H
#define IBCORE_VERBS_H

#include <rdma/ib_verbs.h>

/**
 * ibcore_verbs_init() - start the layer
 *
 * Call this before any ULP can register, so that shared CQs outlive every ULP.
 *
 * Return: 0 or a negative errno.
 */
int ibcore_verbs_init(void);

/**
 * ibcore_verbs_exit() - stop the layer, and free the shared CQs
 */
void ibcore_verbs_exit(void);

/**
 * ibcore_alloc_user_pd() - allocate a protection domain for a program
 * @device: the device
 * @uobject: the program's handle
 * @udata: the driver's part of the command
 *
 * Return: the PD or an error pointer.
 */
struct ib_pd *ibcore_alloc_user_pd(struct ib_device *device, struct ib_uobject *uobject,
				   struct ib_udata *udata);

/**
 * ibcore_create_user_ah() - create an address handle, and on RoCE find the peer's MAC
 * @pd: the protection domain
 * @attr: the address. The caller has checked the port and set the type with
 *	rdma_ah_find_type(). With a GRH, it sets either sgid_index or sgid_attr.
 * @uobject: the program's handle, or NULL for a kernel object
 * @udata: the driver's part of a program's command, or NULL for a kernel caller
 *
 * Context: may sleep until the neighbour answers.
 * Return: the AH or an error pointer.
 */
struct ib_ah *ibcore_create_user_ah(struct ib_pd *pd, struct rdma_ah_attr *attr,
				    struct ib_uobject *uobject, struct ib_udata *udata);

/**
 * struct ibcore_cq_owner - the handlers and the owner of a new CQ
 * @comp_handler: called for a completion event
 * @event_handler: called for an asynchronous event
 * @context: passed to both
 * @uobject: the program's handle, or NULL for a kernel CQ
 * @attrs: the program's command, which holds its udata; or NULL for a kernel CQ
 * @caller: the module that owns a kernel CQ, or NULL
 */
struct ibcore_cq_owner {
	ib_comp_handler comp_handler;
	void (*event_handler)(struct ib_event *event, void *context);
	void *context;
	struct ib_ucq_object *uobject;
	struct uverbs_attr_bundle *attrs;
	const char *caller;
};

/**
 * ibcore_create_cq() - create a completion queue
 * @device: the device
 * @attr: its size, completion vector and flags
 * @owner: its handlers and its owner
 *
 * Return: the CQ or an error pointer.
 */
struct ib_cq *ibcore_create_cq(struct ib_device *device, const struct ib_cq_init_attr *attr,
			       const struct ibcore_cq_owner *owner);

/**
 * ibcore_resize_cq() - change the size of a CQ that is not from a pool
 * @cq: the CQ
 * @cqe: the least number of entries that it must hold
 * @udata: the driver's part of a program's command, or NULL for a kernel caller
 *
 * Return: 0 or a negative errno.
 */
int ibcore_resize_cq(struct ib_cq *cq, int cqe, struct ib_udata *udata);

/**
 * ibcore_modify_srq() - change the size or the limit of a shared receive queue
 * @srq: the SRQ
 * @attr: the new values
 * @mask: which of them to apply
 * @udata: the driver's part of a program's command, or NULL for a kernel caller
 *
 * Return: 0 or a negative errno.
 */
int ibcore_modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr,
		      enum ib_srq_attr_mask mask, struct ib_udata *udata);

/**
 * ibcore_qp_attach_comp_cntr() - count some of a QP's operations in a counter
 * @qp: the QP, which the caller has to itself
 * @cntr: the counter, which cannot then be destroyed before the QP
 * @attr: the operations
 *
 * Return: 0, -EBUSY if one of the operations has a counter already, or another error.
 */
int ibcore_qp_attach_comp_cntr(struct ib_qp *qp, struct ib_comp_cntr *cntr,
			       struct ib_qp_attach_comp_cntr_attr *attr);

/**
 * ibcore_create_user_qp() - create a queue pair for a program
 * @device: the device
 * @pd: the protection domain, or NULL for IB_QPT_XRC_TGT
 * @attr: what to create; on success, its cap is what the driver has granted
 * @uobject: the program's handle
 * @udata: the driver's part of the command
 *
 * For IB_QPT_XRC_TGT the result is a handle, as from ibcore_open_qp().
 *
 * ib_attach_mcast() counts every call, and an attached QP cannot be destroyed. So the
 * caller keeps a list of the QP's groups, to skip repeats and to detach on close.
 *
 * Return: the QP or an error pointer.
 */
struct ib_qp *ibcore_create_user_qp(struct ib_device *device, struct ib_pd *pd,
				    struct ib_qp_init_attr *attr, struct ib_uqp_object *uobject,
				    struct ib_udata *udata);

/**
 * ibcore_open_qp() - get another handle of an XRC receive QP
 * @xrcd: the XRC domain
 * @attr: the QP's number and type, and the handle's event handler
 * @uobject: the program's handle, or NULL for a kernel object
 *
 * The handle's real_qp is the driver's QP, which lives until ib_destroy_qp_user() or
 * ib_close_qp() has released the last handle. Each event reaches every handle, with
 * element.qp set to that handle. A handle works only with the verbs that modify, query
 * and destroy.
 *
 * Return: the handle or an error pointer; -EINVAL if the domain has no such QP.
 */
struct ib_qp *ibcore_open_qp(struct ib_xrcd *xrcd, const struct ib_qp_open_attr *attr,
			     struct ib_uqp_object *uobject);

/**
 * struct ibcore_mr_attr - a range of a program's memory to register
 * @start: its address in the current process
 * @length: its length in bytes
 * @iova: the address by which work requests name @start
 * @access: enum ib_access_flags, which this layer checks
 * @dmah: the DMA handle of a new MR, or NULL
 */
struct ibcore_mr_attr {
	u64 start;
	u64 length;
	u64 iova;
	u32 access;
	struct ib_dmah *dmah;
};

/**
 * ibcore_check_mr_access() - check the access flags of a registration, and log a refusal
 * @device: the device
 * @access: enum ib_access_flags
 *
 * Return: 0, or the error of ib_check_mr_access().
 */
int ibcore_check_mr_access(struct ib_device *device, unsigned int access);

/**
 * ibcore_reg_user_mr() - register a range of the calling process's memory
 * @pd: the protection domain
 * @attr: the range and its access flags
 * @uobject: the program's handle, or NULL for a kernel object
 * @udata: the driver's part of a program's command, or NULL for a kernel caller
 *
 * Return: the MR or an error pointer.
 */
struct ib_mr *ibcore_reg_user_mr(struct ib_pd *pd, const struct ibcore_mr_attr *attr,
				 struct ib_uobject *uobject, struct ib_udata *udata);

/**
 * ibcore_reg_dmabuf_mr() - register a range of a dma-buf, for a program
 * @pd: the protection domain
 * @fd: the dma-buf's file descriptor
 * @attr: the range, whose start is its offset in the buffer, and its access flags
 * @uobject: the program's handle
 * @attrs: the program's command
 *
 * Return: the MR or an error pointer.
 */
struct ib_mr *ibcore_reg_dmabuf_mr(struct ib_pd *pd, int fd, const struct ibcore_mr_attr *attr,
				   struct ib_uobject *uobject, struct uverbs_attr_bundle *attrs);

/**
 * ibcore_rereg_user_mr() - change the range, the PD or the access flags of an MR
 * @mr: the MR
 * @flags: enum ib_mr_rereg_flags, which say what to change
 * @pd: the new PD; read only with IB_MR_REREG_PD
 * @attr: the new range and access flags
 * @udata: the driver's part of a program's command, or NULL for a kernel caller
 *
 * Return: @mr, an error pointer, or a new MR. A new MR replaces @mr, which has been
 * freed, and the caller must point its uobject at the new one.
 */
struct ib_mr *ibcore_rereg_user_mr(struct ib_mr *mr, int flags, struct ib_pd *pd,
				   const struct ibcore_mr_attr *attr, struct ib_udata *udata);

/**
 * ibcore_init_mr() - fill in the core's fields of an MR that a driver has just created
 * @mr: the MR
 * @pd: the protection domain
 * @type: the kind of MR
 * @uobject: the program's handle, or NULL for a kernel object
 *
 * The MR then counts as a user of @pd until ib_dereg_mr_user(). For device memory, the
 * caller afterwards sets mr->dm and increments its usecnt.
 */
void ibcore_init_mr(struct ib_mr *mr, struct ib_pd *pd, enum ib_mr_type type,
		    struct ib_uobject *uobject);

/**
 * ibcore_alloc_mw() - allocate a memory window
 * @pd: the protection domain
 * @type: IB_MW_TYPE_1 or IB_MW_TYPE_2
 * @uobject: the program's handle, or NULL for a kernel object
 * @udata: the driver's part of a program's command, or NULL for a kernel caller
 *
 * Return: the window or an error pointer.
 */
struct ib_mw *ibcore_alloc_mw(struct ib_pd *pd, enum ib_mw_type type, struct ib_uobject *uobject,
			      struct ib_udata *udata);

/**
 * ibcore_dealloc_mw() - free a memory window
 * @mw: the window
 *
 * Return: 0, or the driver's error, in which case the window remains.
 */
int ibcore_dealloc_mw(struct ib_mw *mw);

/**
 * ibcore_create_wq() - create a work queue
 * @pd: the protection domain
 * @attr: its size and its CQ
 * @uobject: the program's handle, or NULL for a kernel object
 * @udata: the driver's part of a program's command, or NULL for a kernel caller
 *
 * Return: the work queue or an error pointer.
 */
struct ib_wq *ibcore_create_wq(struct ib_pd *pd, struct ib_wq_init_attr *attr,
			       struct ib_uwq_object *uobject, struct ib_udata *udata);

#endif
