// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests of unusual things that the distribution's drivers do, and the core must accept.
 * Most checks are named for the driver that the mock imitates.
 */

#include <linux/delay.h>

#include "../lib/rtnl_holder.h"
#include "device_test.h"

static struct mock *add_with_caps(u32 ethernet_caps, struct net_device *ndev)
{
	struct mock *mock = mock_alloc(ndev);

	if (!mock)
		return NULL;
	mock->ethernet_caps = ethernet_caps;
	if (mock_hca_register(&mock->dev, "odd", NULL))
		return NULL;
	return mock;
}

static void test_mana(struct net_device *ndev)
{
	struct mock *mock;

	mock = add_with_caps(RDMA_CORE_PORT_RAW_PACKET | RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP, ndev);
	if (ok(mock, "mana: a RoCE port may give no size for MADs"))
		ib_unregister_device(&mock->dev);
}

static void test_qedr(struct net_device *ndev)
{
	struct mock *mock = add_with_caps(RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP, ndev);
	struct rtnl_holder holder;

	if (!need(mock))
		return;
	rtnl_hold(&holder);
	ib_unregister_device(&mock->dev);
	ok(rtnl_was_held(&holder), "qedr: a device is unregistered while rtnl is held");
}

static void test_cxgb4(struct net_device *ndev)
{
	struct mock *mock = add_with_caps(RDMA_CORE_PORT_IWARP, ndev);
	struct rtnl_holder holder;

	if (!need(mock))
		return;
	mock->asks_for_speed = true;
	rtnl_hold(&holder);
	mock_dispatch(mock, ROCE_PORT, IB_EVENT_PORT_ACTIVE);
	need(wait_for_completion_timeout(&mock->asking, WAIT_TIMEOUT));
	ib_unregister_device(&mock->dev);
	ok(rtnl_was_held(&holder), "cxgb4: even while its query_port waits for the link's speed");
}

/* The netdev of the port's first GID, or NULL. */
static struct net_device *gid_netdev(struct mock *mock)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(&mock->dev, ROCE_PORT, 0);
	struct net_device *ndev;

	if (IS_ERR(gid))
		return NULL;
	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(gid);
	rcu_read_unlock();
	rdma_put_gid_attr(gid);
	return IS_ERR(ndev) ? NULL : ndev;
}

static bool gid_follows(struct mock *mock, struct net_device *ndev)
{
	ib_device_set_netdev(&mock->dev, ndev, ROCE_PORT);
	return eventually(gid_netdev(mock) == ndev);
}

static int activate_without_event(struct ib_device *dev)
{
	WRITE_ONCE(to_mock(dev)->state, IB_PORT_ACTIVE);
	return 0;
}

static bool is_cached_as_active(struct mock *mock, u32 port)
{
	enum ib_port_state state;

	return !ib_get_cached_port_state(&mock->dev, port, &state) && state == IB_PORT_ACTIVE;
}

static void test_activation_without_event(struct net_device *ndev)
{
	struct mock *mock = mock_alloc(ndev);

	if (!need(mock))
		return;
	mock->ethernet_caps = RDMA_CORE_CAP_PROT_IB | RDMA_CORE_CAP_IB_SA;
	mock->dev.ops.enable_driver = activate_without_event;
	if (!need(!mock_hca_register(&mock->dev, "late", NULL)))
		return;
	ok(eventually(is_cached_as_active(mock, ROCE_PORT)),
	   "mlx5: a port that becomes active during registration is noticed without an event");
	ib_unregister_device(&mock->dev);
}

static void test_iwarp(struct net_device *ndev)
{
	struct mock *mock = add_with_caps(RDMA_CORE_PORT_IWARP, ndev);
	struct ib_port_attr attr;

	if (!need(mock))
		return;
	ok(!ib_query_port(&mock->dev, ROCE_PORT, &attr) && attr.active_mtu == IB_MTU_1024,
	   "cxgb4: an iWARP port's MTU is read off its netdev");
	ok(gid_netdev(mock) == ndev, "an iWARP port's GID has the port's netdev");
	ok(gid_follows(mock, NULL) && gid_follows(mock, ndev), "and goes and comes with it");
	ib_unregister_device(&mock->dev);
}

static void test_mlx5(struct endpoint *ep)
{
	struct ib_qp_init_attr pattern = {
		.qp_type = IB_QPT_UD,
		.send_cq = ep->cq,
		.recv_cq = ep->cq,
		.event_handler = ep->qp->event_handler,
	};
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_RTR,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = ROCE_PORT },
	};
	struct ib_event event = { .event = IB_EVENT_QP_LAST_WQE_REACHED };
	struct ib_qp *qp;

	rdma_ah_set_grh(&attr.ah_attr, NULL, 0, 3, 64, 0);
	ok(!ib_modify_qp(ep->qp, &attr, IB_QP_STATE | IB_QP_AV),
	   "mlx5: a DC target's vector needs no destination");

	qp = ib_create_qp(ep->pd, &pattern);
	if (!need(!IS_ERR(qp)))
		return;
	event.element.qp = qp;
	qp->event_handler(&event, qp->qp_context);
	ok(completion_done(&qp->srq_completion), "mlx5: a QP may take over another's handler");
	ib_destroy_qp(qp);
}

/* The address of a GID goes while the driver makes an AH from it. */
static struct {
	struct work_struct work;
	struct mock *mock;
	struct net_device *ndev;
	bool had_context;
} removal;

static void remove_gids(struct work_struct *work)
{
	roce_del_all_netdev_gids(&removal.mock->dev, ROCE_PORT, removal.ndev);
}

static void race_with_removal(const struct ib_gid_attr *gid)
{
	union ib_gid listed;

	queue_work(system_dfl_wq, &removal.work);
	eventually(rdma_query_gid(gid->device, ROCE_PORT, gid->index, &listed) != 0);
	/* Time for a removal that doesn't wait to reach the driver. */
	msleep(50);
	removal.had_context = rdma_read_gid_hw_context(gid);
}

static void test_bnxt_re(struct endpoint *ep, struct net_device *ndev)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(ep->dev, ROCE_PORT, 3);
	struct mock *mock = to_mock(ep->dev);
	struct rdma_ah_attr av;
	struct ib_ah *ah;

	if (!need(!IS_ERR(gid)))
		return;
	av = make_ah_attr(gid, 0);
	removal.mock = mock;
	removal.ndev = ndev;
	INIT_WORK(&removal.work, remove_gids);
	mock->create_ah_hook = race_with_removal;
	ah = rdma_create_ah(ep->pd, &av, RDMA_CREATE_AH_SLEEPABLE);
	mock->create_ah_hook = NULL;
	flush_work(&removal.work);
	ok(!IS_ERR(ah) && removal.had_context && !rdma_read_gid_hw_context(gid),
	   "bnxt_re: a GID is deleted only after the call that is using it");
	if (!IS_ERR(ah))
		rdma_destroy_ah(ah, 0);

	ah = rdma_create_ah(ep->pd, &av, 0);
	ok(PTR_ERR(ah) == -ENODEV, "no driver is shown a GID that it has deleted");
	if (!IS_ERR(ah))
		rdma_destroy_ah(ah, 0);
	rdma_put_gid_attr(gid);
}

static void test_subdevices(struct mock *mock)
{
	int freed = atomic_read(&mocks_freed);
	struct ib_device *sub;

	ok(!ib_add_sub_device(&mock->dev, RDMA_DEVICE_TYPE_SMI, "plane0") &&
	   !ib_add_sub_device(&mock->dev, RDMA_DEVICE_TYPE_SMI, "plane1") &&
	   ib_add_sub_device(&mock->dev, RDMA_DEVICE_TYPE_SMI, "plane%d") == -EINVAL,
	   "mlx5: a card gets sub-devices, under plain names");
	sub = ib_device_get_by_name("plane0", MOCK_DRIVER);
	if (need(sub)) {
		ok(ib_add_sub_device(sub, RDMA_DEVICE_TYPE_SMI, "deeper") == -EOPNOTSUPP,
		   "they get none of their own");
		ok(!ib_del_sub_device_and_put(sub) && atomic_read(&mocks_freed) == freed + 1,
		   "one is removed");
	}

	get_device(&mock->dev.dev);
	ib_unregister_device(&mock->dev);
	ok(atomic_read(&mocks_freed) == freed + 3 &&
	   ib_add_sub_device(&mock->dev, RDMA_DEVICE_TYPE_SMI, "late") == -ENODEV,
	   "the other goes with its parent");
	put_device(&mock->dev.dev);
}

void test_drivers(void)
{
	struct net_device *ndev = dev_get_by_name(&init_net, "spare0");
	struct ib_qp_init_attr attr = { .qp_type = IB_QPT_DRIVER };
	struct mock *mock;
	struct endpoint ep;

	if (!need(ndev))
		return;
	test_mana(ndev);
	test_qedr(ndev);
	test_cxgb4(ndev);
	test_iwarp(ndev);
	test_activation_without_event(ndev);

	mock = mock_add("odd", ndev);
	if (need(!IS_ERR(mock))) {
		mock_add_verbs(mock);
		if (need(!endpoint_create(&ep, &mock->dev, 1, &attr))) {
			test_mlx5(&ep);
			test_bnxt_re(&ep, ndev);
		}
		endpoint_destroy(&ep);
		test_subdevices(mock);
	}
	dev_put(ndev);
}
