// SPDX-License-Identifier: GPL-2.0-only
/*
 * A sample driver for a host channel adapter (HCA): a RoCE device, "loop0", that
 * delivers every message to itself.
 *
 * It has just what a kernel ULP needs to connect to an address of the device's netdev
 * and to exchange messages: the general services (GSI) QP, which the connection manager
 * uses, and SENDs on reliable connection (RC) QPs. Documentation/writing-a-driver.md
 * explains it.
 */
#include <linux/kfifo.h>
#include <linux/module.h>
#include <net/addrconf.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#define MAX_WR		1024
#define MAX_SGE		2
#define MAX_CQE		8192
#define MAX_QPN		1023
#define GIDS		16

static char *netdev = "eth0";
module_param(netdev, charp, 0444);
MODULE_PARM_DESC(netdev, "The netdev whose addresses the device gets (default: eth0)");

/* The core allocates the device, PDs, AHs, CQs and QPs, each with room for our fields. */
struct loop_device {
	struct ib_device ib;
	struct net_device *ndev;	/* changed under rtnl */
	struct xarray qps;		/* its lock, irq-safe, covers all QPs and CQs */
};

struct loop_pd {
	struct ib_pd ib;
};

struct loop_ah {
	struct ib_ah ib;
	struct ib_grh grh;
};

struct loop_cq {
	struct ib_cq ib;
	DECLARE_KFIFO_PTR(completions, struct ib_wc);
	bool armed;
	struct work_struct interrupt;
};

struct loop_receive {
	u64 wr_id;
	struct ib_sge sge;
};

struct loop_send {
	u64 wr_id;
	struct ib_sge sges[MAX_SGE];
	const struct ib_grh *grh;	/* of a datagram */
	bool signal;
};

struct loop_qp {
	struct ib_qp ib;
	enum ib_qp_state state;
	bool signal_all;
	u32 peer;
	DECLARE_KFIFO_PTR(receives, struct loop_receive);
	DECLARE_KFIFO_PTR(sends, struct loop_send);
};

#define to_loop(object, type) container_of(object, struct loop_##type, ib)

static struct loop_device *loop;

/* The device and its port */

static int loop_query_device(struct ib_device *ib, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	attr->max_qp = MAX_QPN;
	attr->max_qp_wr = MAX_WR;
	attr->max_cqe = MAX_CQE;
	attr->max_send_sge = MAX_SGE;
	attr->max_recv_sge = 1;
	attr->max_pkeys = 1;
	return 0;
}

static int loop_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->gid_tbl_len = GIDS;
	immutable->pkey_tbl_len = 1;
	return 0;
}

static int loop_query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	bool up = READ_ONCE(loop->ndev);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_1024;
	attr->active_width = IB_WIDTH_1X;
	attr->active_speed = IB_SPEED_SDR;
	attr->max_msg_sz = SZ_1M;
	attr->gid_tbl_len = GIDS;
	attr->pkey_tbl_len = 1;
	attr->ip_gids = true;
	return 0;
}

static int loop_query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return index ? -EINVAL : 0;
}

static enum rdma_link_layer loop_link_layer(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

/* Memory: only the kernel's own, for local use, so there is nothing to protect */

static int loop_pd_noop(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *loop_get_dma_mr(struct ib_pd *pd, int access)
{
	struct ib_mr *mr;

	if (access & ~IB_ACCESS_LOCAL_WRITE)
		return ERR_PTR(-EOPNOTSUPP);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	return mr;
}

/*
 * Linux's core offers a device to ULPs only if it has this operation. It is never called, since
 * no program can open this device, so it leaves out the parameters, which vary with the kernel.
 */
static struct ib_mr *loop_reg_user_mr(void)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int loop_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	kfree(mr);
	return 0;
}

/* Address handles */

static int loop_create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	const struct ib_global_route *route = rdma_ah_read_grh(init->ah_attr);

	to_loop(ib, ah)->grh = (struct ib_grh) {
		.version_tclass_flow = cpu_to_be32(6 << 28),
		.next_hdr = IPPROTO_UDP,
		.sgid = route->sgid_attr->gid,
		.dgid = route->dgid,
	};
	return 0;
}

static int loop_destroy_ah(struct ib_ah *ib, u32 flags)
{
	return 0;
}

/* Completion queues */

/* A CQ's handler must not run inside the ULP's call to post, so a worker plays the IRQ. */
static void loop_interrupt(struct work_struct *work)
{
	struct loop_cq *cq = container_of(work, struct loop_cq, interrupt);

	local_bh_disable();
	if (cq->ib.comp_handler)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	local_bh_enable();
}

static void loop_complete(struct ib_cq *ib, const struct ib_wc *wc)
{
	struct loop_cq *cq = to_loop(ib, cq);

	if (!kfifo_put(&cq->completions, *wc))
		ibdev_err_ratelimited(ib->device, "a CQ has overrun\n");
	if (cq->armed)
		schedule_work(&cq->interrupt);
	cq->armed = false;
}

static int loop_create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
			  struct uverbs_attr_bundle *attrs)
{
	struct loop_cq *cq = to_loop(ib, cq);

	if (attr->flags)
		return -EOPNOTSUPP;
	if (attr->cqe > MAX_CQE)
		return -EINVAL;
	ib->cqe = attr->cqe;
	INIT_WORK(&cq->interrupt, loop_interrupt);
	return kfifo_alloc(&cq->completions, attr->cqe + 1, GFP_KERNEL);
}

static int loop_destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct loop_cq *cq = to_loop(ib, cq);

	cancel_work_sync(&cq->interrupt);
	kfifo_free(&cq->completions);
	return 0;
}

static int loop_poll_cq(struct ib_cq *ib, int max, struct ib_wc *wc)
{
	guard(spinlock_irqsave)(&loop->qps.xa_lock);
	return kfifo_out(&to_loop(ib, cq)->completions, wc, max);
}

static int loop_req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	struct loop_cq *cq = to_loop(ib, cq);

	guard(spinlock_irqsave)(&loop->qps.xa_lock);
	cq->armed = true;
	return flags & IB_CQ_REPORT_MISSED_EVENTS && !kfifo_is_empty(&cq->completions);
}

/* Queue pairs */

static void loop_free_queues(struct loop_qp *qp)
{
	kfifo_free(&qp->sends);
	kfifo_free(&qp->receives);
}

static int loop_create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct xa_limit numbers = attr->qp_type == IB_QPT_GSI ? XA_LIMIT(1, 1) :
								XA_LIMIT(2, MAX_QPN);
	struct loop_qp *qp = to_loop(ib, qp);
	int err;

	if ((attr->qp_type != IB_QPT_RC && attr->qp_type != IB_QPT_GSI) || attr->create_flags)
		return -EOPNOTSUPP;
	if (attr->cap.max_send_wr > MAX_WR || attr->cap.max_send_sge > MAX_SGE ||
	    attr->cap.max_recv_wr > MAX_WR || attr->cap.max_recv_sge > 1)
		return -EINVAL;
	qp->signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	/* The GSI QP talks to itself, and modify_qp gives the others their peers. */
	qp->peer = 1;

	err = kfifo_alloc(&qp->receives, max(attr->cap.max_recv_wr, 2), GFP_KERNEL);
	if (err)
		goto err_free_queues;
	err = kfifo_alloc(&qp->sends, max(attr->cap.max_send_wr, 2), GFP_KERNEL);
	if (err)
		goto err_free_queues;
	err = xa_alloc_irq(&loop->qps, &ib->qp_num, qp, numbers, GFP_KERNEL);
	if (err)
		goto err_free_queues;
	return 0;

err_free_queues:
	loop_free_queues(qp);
	return err;
}

static int loop_destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	xa_erase_irq(&loop->qps, ib->qp_num);
	loop_free_queues(to_loop(ib, qp));
	return 0;
}

/* In the error state every request completes at once: ib_drain_qp() relies on it. */
static void loop_qp_set_error(struct loop_qp *qp)
{
	struct ib_wc wc = { .qp = &qp->ib, .status = IB_WC_WR_FLUSH_ERR };
	struct loop_receive receive;
	struct loop_send send;

	qp->state = IB_QPS_ERR;
	while (kfifo_get(&qp->sends, &send)) {
		wc.wr_id = send.wr_id;
		loop_complete(qp->ib.send_cq, &wc);
	}
	while (kfifo_get(&qp->receives, &receive)) {
		wc.wr_id = receive.wr_id;
		loop_complete(qp->ib.recv_cq, &wc);
	}
}

static int loop_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct loop_qp *qp = to_loop(ib, qp);
	enum ib_qp_state next;

	guard(spinlock_irqsave)(&loop->qps.xa_lock);

	next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	if (!ib_modify_qp_is_ok(qp->state, next, ib->qp_type, mask))
		return -EINVAL;
	if (mask & IB_QP_DEST_QPN)
		qp->peer = attr->dest_qp_num;
	qp->state = next;
	if (next == IB_QPS_ERR) {
		loop_qp_set_error(qp);
	} else if (next == IB_QPS_RESET) {
		kfifo_reset(&qp->sends);
		kfifo_reset(&qp->receives);
	}
	return 0;
}

/* The data path, which may be entered in any context */

/* Appends to a receive's buffer. Without a DMA device, an address is a kernel pointer. */
static void loop_append(const struct ib_sge *to, struct ib_wc *wc, const void *from, u32 length)
{
	if (length > to->length - wc->byte_len) {
		wc->status = IB_WC_LOC_LEN_ERR;
		return;
	}
	memcpy(ib_virt_dma_to_ptr(to->addr) + wc->byte_len, from, length);
	wc->byte_len += length;
}

/* Copies a message to the peer's next receive. Returns the status for an RC sender. */
static enum ib_wc_status loop_deliver(struct loop_qp *from, const struct loop_send *send)
{
	struct ib_wc wc = { .opcode = IB_WC_RECV, .src_qp = from->ib.qp_num, .port_num = 1 };
	struct loop_qp *to = xa_load(&loop->qps, from->peer);
	struct loop_receive receive;
	int i;

	if (!to || to->peer != from->ib.qp_num ||
	    (to->state != IB_QPS_RTR && to->state != IB_QPS_RTS))
		return IB_WC_RETRY_EXC_ERR;
	if (!kfifo_get(&to->receives, &receive))
		return IB_WC_RNR_RETRY_EXC_ERR;

	if (send->grh) {
		/*
		 * The receiver addresses its reply from this header. Any GID fits the
		 * IPv6 form.
		 */
		loop_append(&receive.sge, &wc, send->grh, sizeof(*send->grh));
		wc.wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE;
		wc.network_hdr_type = RDMA_NETWORK_IPV6;
	}
	for (i = 0; i < MAX_SGE; i++)
		loop_append(&receive.sge, &wc, ib_virt_dma_to_ptr(send->sges[i].addr),
			    send->sges[i].length);

	wc.wr_id = receive.wr_id;
	wc.qp = &to->ib;
	loop_complete(to->ib.recv_cq, &wc);
	if (wc.status && !send->grh)
		loop_qp_set_error(to);
	return wc.status ? IB_WC_REM_INV_REQ_ERR : IB_WC_SUCCESS;
}

/*
 * Delivers the queued sends. If the peer has posted no receive, a datagram is dropped,
 * and an RC message stays queued until loop_post_recv() calls this again.
 */
static void loop_process_sends(struct loop_qp *qp)
{
	struct ib_wc wc = { .qp = &qp->ib, .opcode = IB_WC_SEND };
	struct loop_send send;

	while (kfifo_peek(&qp->sends, &send)) {
		wc.status = loop_deliver(qp, &send);
		if (send.grh)
			wc.status = IB_WC_SUCCESS;
		if (wc.status == IB_WC_RNR_RETRY_EXC_ERR)
			return;
		/* A QP that is its own peer may have been flushed. */
		if (!kfifo_get(&qp->sends, &send))
			return;

		wc.wr_id = send.wr_id;
		if (wc.status || send.signal)
			loop_complete(qp->ib.send_cq, &wc);
		if (wc.status)
			loop_qp_set_error(qp);
	}
}

static int loop_post_send(struct ib_qp *ib, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	struct loop_qp *qp = to_loop(ib, qp);

	guard(spinlock_irqsave)(&loop->qps.xa_lock);

	for (; wr; wr = wr->next) {
		bool valid = qp->state == IB_QPS_RTS && wr->opcode == IB_WR_SEND;
		struct loop_send send = { .wr_id = wr->wr_id };

		*bad_wr = wr;
		if ((u32)wr->num_sge > MAX_SGE || (!valid && qp->state != IB_QPS_ERR))
			return -EINVAL;
		memcpy(send.sges, wr->sg_list, wr->num_sge * sizeof(*send.sges));
		send.signal = qp->signal_all || wr->send_flags & IB_SEND_SIGNALED;
		if (valid && ib->qp_type == IB_QPT_GSI)
			send.grh = &to_loop(ud_wr(wr)->ah, ah)->grh;
		if (!kfifo_put(&qp->sends, send))
			return -ENOMEM;

		if (valid)
			loop_process_sends(qp);
		else
			loop_qp_set_error(qp);
	}
	return 0;
}

static int loop_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	struct loop_qp *qp = to_loop(ib, qp), *peer;

	guard(spinlock_irqsave)(&loop->qps.xa_lock);

	peer = xa_load(&loop->qps, qp->peer);
	for (; wr; wr = wr->next) {
		struct loop_receive receive = { .wr_id = wr->wr_id };

		*bad_wr = wr;
		if (wr->num_sge > 1 || qp->state == IB_QPS_RESET)
			return -EINVAL;
		if (wr->num_sge)
			receive.sge = wr->sg_list[0];
		if (!kfifo_put(&qp->receives, receive))
			return -ENOMEM;

		if (qp->state == IB_QPS_ERR)
			loop_qp_set_error(qp);
		else if (peer)
			loop_process_sends(peer);
	}
	return 0;
}

static const struct ib_device_ops loop_ops = {
	.owner = THIS_MODULE,

	.query_device = loop_query_device,
	.get_port_immutable = loop_port_immutable,
	.query_port = loop_query_port,
	.query_pkey = loop_query_pkey,
	.get_link_layer = loop_link_layer,
	.alloc_pd = loop_pd_noop,
	.dealloc_pd = loop_pd_noop,
	.get_dma_mr = loop_get_dma_mr,
	.reg_user_mr = (void *)loop_reg_user_mr,
	.dereg_mr = loop_dereg_mr,
	.create_ah = loop_create_ah,
	.destroy_ah = loop_destroy_ah,
	.create_cq = loop_create_cq,
	.destroy_cq = loop_destroy_cq,
	.poll_cq = loop_poll_cq,
	.req_notify_cq = loop_req_notify_cq,
	.create_qp = loop_create_qp,
	.modify_qp = loop_modify_qp,
	.destroy_qp = loop_destroy_qp,
	.post_recv = loop_post_recv,
	.post_send = loop_post_send,

	INIT_RDMA_OBJ_SIZE(ib_ah, loop_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, loop_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, loop_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, loop_qp, ib),
};

/* Registration and removal */

/* The core holds a reference to the netdev, so tell the core when the netdev unregisters. */
static int loop_netdev_event(struct notifier_block *nb, unsigned long what, void *info)
{
	struct ib_event event = {
		.device = &loop->ib,
		.element.port_num = 1,
		.event = IB_EVENT_PORT_ERR,
	};

	if (what != NETDEV_UNREGISTER || netdev_notifier_info_to_dev(info) != loop->ndev)
		return NOTIFY_DONE;
	WRITE_ONCE(loop->ndev, NULL);
	ib_device_set_netdev(&loop->ib, NULL, 1);
	if (ib_device_try_get(&loop->ib)) {
		ib_dispatch_event(&event);
		ib_device_put(&loop->ib);
	}
	return NOTIFY_OK;
}

static struct notifier_block loop_netdev_nb = { .notifier_call = loop_netdev_event };

static int loop_bind_netdev(void)
{
	int err = -ENODEV;

	rtnl_lock();
	loop->ndev = __dev_get_by_name(&init_net, netdev);
	if (loop->ndev && loop->ndev->type == ARPHRD_ETHER) {
		addrconf_addr_eui48((u8 *)&loop->ib.node_guid, loop->ndev->dev_addr);
		err = ib_device_set_netdev(&loop->ib, loop->ndev, 1);
	}
	rtnl_unlock();
	return err;
}

static int __init loop_init(void)
{
	int err;

	loop = ib_alloc_device(loop_device, ib);
	if (!loop)
		return -ENOMEM;
	xa_init_flags(&loop->qps, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	loop->ib.node_type = RDMA_NODE_IB_CA;
	loop->ib.phys_port_cnt = 1;
	loop->ib.num_comp_vectors = 1;
	ib_set_device_ops(&loop->ib, &loop_ops);

	err = register_netdevice_notifier(&loop_netdev_nb);
	if (err)
		goto err_dealloc;
	err = loop_bind_netdev();
	if (err)
		goto err_unregister_notifier;
	/* Clients use the device before registration returns, so that comes last. */
	err = ib_register_device(&loop->ib, "loop%d", NULL);
	if (err)
		goto err_unregister_notifier;
	return 0;

err_unregister_notifier:
	unregister_netdevice_notifier(&loop_netdev_nb);
err_dealloc:
	ib_dealloc_device(&loop->ib);
	return err;
}
module_init(loop_init);

static void __exit loop_exit(void)
{
	/* The verbs must work until this returns: clients destroy their objects in it. */
	ib_unregister_device(&loop->ib);
	unregister_netdevice_notifier(&loop_netdev_nb);
	xa_destroy(&loop->qps);
	ib_dealloc_device(&loop->ib);
}
module_exit(loop_exit);

MODULE_DESCRIPTION("A sample HCA driver that loops messages back");
MODULE_LICENSE("GPL");
