// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lets a Linux security module, such as SELinux, decide which InfiniBand partitions a
 * QP may use. A partition is named by a partition key (P_Key), which a QP selects by
 * its index in a port's table.
 *
 * A QP, and each handle of a shared QP, has the security label of the task that created
 * it. When the QP's port or P_Key index changes, every label is checked. The policy and
 * the P_Key tables can change too. Then all QPs are revalidated, and a QP that has lost
 * its access is moved to the error state.
 *
 * Lock order: tracked_qps_lock, then a real QP's sec.mutex.
 */
#include <linux/security.h>

#include "verbs/internal.h"
#include "verbs/security.h"

struct port_pkey {
	u32 port;	/* 0 while there is none */
	u16 index;
};

/**
 * struct qp_security - the security state of a real QP or of a handle
 * @sec: the label. A real QP's sec.shared_qp_list links the sec of each of its handles.
 * @node: in tracked_qps; real QPs only
 * @primary: the port and P_Key index of the primary path; covered by sec.mutex
 * @alt: the same for the alternate path
 */
struct qp_security {
	struct ib_qp_security sec;
	struct list_head node;
	struct port_pkey primary, alt;
};

/* Covers tracked_qps, the real QPs that are revalidated. */
static DEFINE_MUTEX(tracked_qps_lock);
static LIST_HEAD(tracked_qps);

static struct qp_security *to_qp_security(struct ib_qp *qp)
{
	return qp->qp_sec ? container_of(qp->qp_sec, struct qp_security, sec) : NULL;
}

int ibcore_pkey_access(void *label, struct ib_device *device, u32 port, u16 index)
{
	u16 pkey;
	int err;

	if (!rdma_is_port_valid(device, port) || !rdma_protocol_ib(device, port))
		return 0;
	err = ib_get_cached_pkey(device, port, index, &pkey);
	if (err)
		return err;
	return security_ib_pkey_access(label, ibcore_subnet_prefix(device, port), pkey);
}

static int check_label(struct ib_qp_security *sec, struct port_pkey primary, struct port_pkey alt)
{
	int err;

	err = ibcore_pkey_access(sec->security, sec->dev, primary.port, primary.index);
	if (err)
		return err;
	return ibcore_pkey_access(sec->security, sec->dev, alt.port, alt.index);
}

static int check_labels(struct qp_security *real, struct port_pkey primary, struct port_pkey alt)
{
	struct ib_qp_security *handle;
	int err;

	lockdep_assert_held(&real->sec.mutex);

	err = check_label(&real->sec, primary, alt);
	if (err)
		return err;
	list_for_each_entry(handle, &real->sec.shared_qp_list, shared_qp_list) {
		err = check_label(handle, primary, alt);
		if (err)
			return err;
	}
	return 0;
}

/* The MAD layer checks each packet of QP0 and QP1, and drivers' own QPs serve no task. */
static bool needs_label(const struct ib_qp *qp)
{
	u32 port;

	if (qp->qp_type == IB_QPT_SMI || qp->qp_type == IB_QPT_GSI ||
	    qp->qp_type >= IB_QPT_RESERVED1)
		return false;
	rdma_for_each_port(qp->device, port)
		if (rdma_protocol_ib(qp->device, port))
			return true;
	return false;
}

static int attach_to_real_qp(struct qp_security *handle, struct qp_security *real)
{
	int err;

	guard(mutex)(&real->sec.mutex);
	err = check_label(&handle->sec, real->primary, real->alt);
	if (!err)
		list_add(&handle->sec.shared_qp_list, &real->sec.shared_qp_list);
	return err;
}

/*
 * Gives a new QP or handle the current task's label. Fails for a handle whose task may
 * not use the real QP's P_Keys.
 */
int ibcore_qp_security_alloc(struct ib_qp *qp)
{
	struct qp_security *new;
	int err;

	if (!needs_label(qp->real_qp))
		return 0;
	new = kzalloc(sizeof(*new), GFP_KERNEL_ACCOUNT);
	if (!new)
		return -ENOMEM;
	new->sec.qp = qp;
	new->sec.dev = qp->device;
	mutex_init(&new->sec.mutex);
	INIT_LIST_HEAD(&new->sec.shared_qp_list);

	err = security_ib_alloc_security(&new->sec.security);
	if (err)
		goto err_free;
	if (qp->real_qp != qp) {
		err = attach_to_real_qp(new, to_qp_security(qp->real_qp));
		if (err)
			goto err_free_label;
	}
	qp->qp_sec = &new->sec;
	return 0;

err_free_label:
	security_ib_free_security(new->sec.security);
err_free:
	kfree(new);
	return err;
}

/*
 * The last handle is freed after its real QP, whose mutex is gone by then. Freeing the
 * real QP has taken the list's head off the list, which leaves that handle linked only to
 * itself. So list_empty() on a handle means that there is no mutex to take.
 */
void ibcore_qp_security_free(struct ib_qp *qp)
{
	struct qp_security *old = to_qp_security(qp);

	if (!old)
		return;
	if (list_empty(&old->sec.shared_qp_list) || qp->real_qp == qp) {
		list_del_init(&old->sec.shared_qp_list);
	} else {
		guard(mutex)(&qp->real_qp->qp_sec->mutex);
		list_del(&old->sec.shared_qp_list);
	}
	security_ib_free_security(old->sec.security);
	kfree(old);
}

/* Calls the driver's modify_qp for a real QP, if every label may use the new partitions. */
int ibcore_qp_security_modify(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			      struct ib_udata *udata)
{
	struct qp_security *real = to_qp_security(qp);
	struct port_pkey primary, alt;
	int err;

	if (!real)
		return qp->device->ops.modify_qp(qp, attr, mask, udata);

	guard(mutex)(&real->sec.mutex);
	primary = real->primary;
	alt = real->alt;
	if (mask & IB_QP_PORT)
		primary.port = attr->port_num;
	if (mask & IB_QP_PKEY_INDEX)
		primary.index = attr->pkey_index;
	if (mask & IB_QP_ALT_PATH)
		alt = (struct port_pkey) { attr->alt_port_num, attr->alt_pkey_index };
	if (mask & IB_QP_STATE && attr->qp_state == IB_QPS_RESET) {
		primary.port = 0;
		alt.port = 0;
	}

	if (mask & (IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ALT_PATH)) {
		err = check_labels(real, primary, alt);
		if (err)
			return err;
	}
	err = qp->device->ops.modify_qp(qp, attr, mask, udata);
	if (err)
		return err;
	real->primary = primary;
	real->alt = alt;
	return 0;
}

/* Moves the QP to the error state, and tells its users, if one has lost its P_Key. */
static void revalidate_qp(struct qp_security *real)
{
	struct ib_qp *qp = real->sec.qp;
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct ib_event event = {
		.device = qp->device,
		.element.qp = qp,
		.event = IB_EVENT_QP_FATAL,
	};
	int err;

	scoped_guard(mutex, &real->sec.mutex) {
		err = check_labels(real, real->primary, real->alt);
		if (!err)
			return;
		err = qp->device->ops.modify_qp(qp, &attr, IB_QP_STATE, NULL);
		if (err) {
			ibdev_err_ratelimited(qp->device, "cannot stop QP %u, which has lost its P_Key\n",
					      qp->qp_num);
			return;
		}
		/* The QP can only be used again after a reset, which leads to new checks. */
		real->primary.port = 0;
		real->alt.port = 0;
	}
	qp->event_handler(&event, qp->qp_context);
}

/*
 * Adds a real QP to the list that is revalidated, or removes it. A QP is on that list
 * only between the driver's create_qp and its destroy_qp.
 */
void ibcore_qp_security_track(struct ib_qp *qp, bool track)
{
	struct qp_security *real = to_qp_security(qp);

	if (!real)
		return;
	guard(mutex)(&tracked_qps_lock);
	if (!track) {
		list_del(&real->node);
		return;
	}
	list_add_tail(&real->node, &tracked_qps);
	/* A QP that is added again, after a failed destroy_qp, may have missed a revalidation. */
	revalidate_qp(real);
}

static void revalidate_all_qps(struct work_struct *work)
{
	struct qp_security *real;

	guard(mutex)(&tracked_qps_lock);
	list_for_each_entry(real, &tracked_qps, node) {
		revalidate_qp(real);
		cond_resched();
	}
}

static DECLARE_WORK(revalidate_work, revalidate_all_qps);

static int policy_changed(struct notifier_block *block, unsigned long event, void *data)
{
	if (event != LSM_POLICY_CHANGE)
		return NOTIFY_DONE;
	revalidate_all_qps(NULL);
	return NOTIFY_OK;
}

static struct notifier_block policy_notifier = { .notifier_call = policy_changed };

static void port_changed(struct ib_event_handler *handler, struct ib_event *event)
{
	/* Any of a port's events may bring new P_Keys or a new prefix into the cache. */
	if (event->event != IB_EVENT_DEVICE_FATAL &&
	    rdma_is_port_valid(event->device, event->element.port_num) &&
	    rdma_protocol_ib(event->device, event->element.port_num))
		queue_work(system_dfl_wq, &revalidate_work);
}

static struct ib_client security_client;

static int add_device(struct ib_device *device)
{
	struct ib_event_handler *handler = kzalloc(sizeof(*handler), GFP_KERNEL);

	if (!handler)
		return -ENOMEM;
	INIT_IB_EVENT_HANDLER(handler, device, port_changed);
	ib_set_client_data(device, &security_client, handler);
	ib_register_event_handler(handler);
	return 0;
}

static void remove_device(struct ib_device *device, void *handler)
{
	ib_unregister_event_handler(handler);
	kfree(handler);
}

static struct ib_client security_client = {
	.name = "security",
	.add = add_device,
	.remove = remove_device,
	.no_kverbs_req = true,
};

int ibcore_security_init(void)
{
	int err = register_blocking_lsm_notifier(&policy_notifier);

	if (err)
		return err;
	err = ib_register_client(&security_client);
	if (err)
		unregister_blocking_lsm_notifier(&policy_notifier);
	return err;
}

void ibcore_security_exit(void)
{
	ib_unregister_client(&security_client);
	unregister_blocking_lsm_notifier(&policy_notifier);
	cancel_work_sync(&revalidate_work);
}
