// SPDX-License-Identifier: GPL-2.0-only
/*
 * Controllers. A host's Connect on an admin queue creates one, and it lives until its last
 * queue has gone. The host enables, resets and shuts down the controller by writing the
 * Controller Configuration property (CC), and follows the result in Controller Status
 * (CSTS). The table below is that state machine.
 */
#include <linux/slab.h>

#include "nvmet.h"
#include "trace.h"

/* A discovery controller that asks for no time-out gets this one. */
#define NVT_DISCOVERY_KATO_MS	(2 * 60 * MSEC_PER_SEC)

/* CC's memory page size, arbitration mechanism, and sizes of I/O queue entries. */
#define NVT_CC_MPS		GENMASK(10, 7)
#define NVT_CC_AMS		GENMASK(13, 11)
#define NVT_CC_IOSQES		GENMASK(19, 16)
#define NVT_CC_IOCQES		GENMASK(23, 20)

enum ctrl_event {
	CTRL_ENABLE,		/* CC.EN is set */
	CTRL_RESET,		/* CC.EN is cleared */
	CTRL_SHUTDOWN,		/* CC.SHN is set */
	CTRL_DONE,		/* what the state waited for has happened */
	CTRL_ERROR,
	CTRL_NR_EVENTS
};

/*
 * For each state: its name, its CSTS, and the next state for each event. TO() adds one, so
 * that an event that is not listed reads as 0 and is ignored. Any state can become DEAD.
 */
#define TO(state) (NVT_CTRL_##state + 1)
static const struct {
	const char *name;
	u32 csts;
	u8 next[CTRL_NR_EVENTS];
} states[] = {
	[NVT_CTRL_DISABLED] = { "disabled", 0, {
		[CTRL_ENABLE] = TO(STARTING),
		[CTRL_SHUTDOWN] = TO(STOPPING),
		[CTRL_ERROR] = TO(FAILED),
	} },
	[NVT_CTRL_STARTING] = { "starting", 0, {
		[CTRL_DONE] = TO(READY),
		[CTRL_RESET] = TO(RESETTING),
		[CTRL_SHUTDOWN] = TO(STOPPING),
	} },
	[NVT_CTRL_READY] = { "ready", NVME_CSTS_RDY, {
		[CTRL_RESET] = TO(RESETTING),
		[CTRL_SHUTDOWN] = TO(STOPPING),
	} },
	[NVT_CTRL_RESETTING] = { "resetting", NVME_CSTS_RDY, {
		[CTRL_DONE] = TO(DISABLED),
		[CTRL_ENABLE] = TO(FAILED),
		[CTRL_SHUTDOWN] = TO(STOPPING),
	} },
	[NVT_CTRL_STOPPING] = { "stopping", NVME_CSTS_RDY | NVME_CSTS_SHST_OCCUR, {
		[CTRL_DONE] = TO(STOPPED),
		[CTRL_RESET] = TO(RESETTING),
		[CTRL_ERROR] = TO(FAILED),
	} },
	[NVT_CTRL_STOPPED] = { "stopped", NVME_CSTS_RDY | NVME_CSTS_SHST_CMPLT, {
		[CTRL_ENABLE] = TO(STARTING),
		[CTRL_RESET] = TO(RESETTING),
	} },
	[NVT_CTRL_FAILED] = { "failed", NVME_CSTS_CFS, {
		[CTRL_RESET] = TO(RESETTING),
	} },
	[NVT_CTRL_DEAD] = { "dead", NVME_CSTS_CFS },
};

#undef TO

static void ctrl_close_queues(struct nvt_ctrl *ctrl, u16 first_qid)
{
	for (int qid = first_qid; qid <= NVT_MAX_QID; qid++) {
		if (ctrl->queues[qid])
			nvt_sq_close(ctrl->queues[qid]);
	}
}

static void ctrl_set_state(struct nvt_ctrl *ctrl, enum nvt_ctrl_state state)
{
	lockdep_assert_held(&nvt_lock);
	WRITE_ONCE(ctrl->state, state);
	trace_nvt_ctrl_state(ctrl, 0, states[state].name);

	switch (state) {
	case NVT_CTRL_DISABLED:
		nvt_features_reset(ctrl);
		break;
	case NVT_CTRL_RESETTING:
		nvt_notices_reset(ctrl);
		fallthrough;
	case NVT_CTRL_STOPPING:
		ctrl_close_queues(ctrl, 1);
		queue_work(ctrl->subsys->wq, &ctrl->stop_work);
		break;
	case NVT_CTRL_DEAD:
		ctrl_close_queues(ctrl, 0);
		nvt_notices_reset(ctrl);
		break;
	default:
		break;
	}
}

static void ctrl_handle_event(struct nvt_ctrl *ctrl, enum ctrl_event event)
{
	u8 next = states[ctrl->state].next[event];

	if (next)
		ctrl_set_state(ctrl, next - 1);
}

/* Closes all the controller's queues. The last one frees it. The caller holds nvt_lock. */
void nvt_ctrl_disconnect(struct nvt_ctrl *ctrl)
{
	ctrl_set_state(ctrl, NVT_CTRL_DEAD);
}

/* Disconnects every controller that a host has in @subsys. The caller holds nvt_lock. */
void nvt_subsys_disconnect_host(struct nvt_subsys *subsys, const char *hostnqn)
{
	struct nvt_ctrl *ctrl;
	unsigned long cntlid;

	xa_for_each(&subsys->ctrls, cntlid, ctrl) {
		if (!strcmp(ctrl->hostnqn, hostnqn))
			nvt_ctrl_disconnect(ctrl);
	}
}

/* Finishes a reset or a shutdown once no I/O queue is left. The last to go queues this again. */
static void ctrl_stop_work(struct work_struct *work)
{
	struct nvt_ctrl *ctrl = container_of(work, struct nvt_ctrl, stop_work);
	int err;

	scoped_guard(mutex, &nvt_lock) {
		if (ctrl->nr_io_queues)
			return;
		if (ctrl->state == NVT_CTRL_RESETTING)
			ctrl_handle_event(ctrl, CTRL_DONE);
		if (ctrl->state != NVT_CTRL_STOPPING)
			return;
	}
	err = nvt_subsys_flush(ctrl->subsys);

	guard(mutex)(&nvt_lock);
	if (ctrl->state == NVT_CTRL_STOPPING)
		ctrl_handle_event(ctrl, err ? CTRL_ERROR : CTRL_DONE);
}

/* A queue that has yet to authenticate may be anyone's, so it must not get in the host's way. */
static bool is_hosts_queue(const struct nvt_sq *sq)
{
	return sq && !READ_ONCE(sq->must_authenticate);
}

/* Whether the host has connected an I/O queue. The caller holds nvt_lock. */
bool nvt_ctrl_has_io_queue(const struct nvt_ctrl *ctrl)
{
	for (int qid = 1; qid <= NVT_MAX_QID; qid++) {
		if (is_hosts_queue(ctrl->queues[qid]))
			return true;
	}
	return false;
}

static bool ctrl_has_closing_io_queue(struct nvt_ctrl *ctrl)
{
	for (int qid = 1; qid <= NVT_MAX_QID; qid++) {
		if (is_hosts_queue(ctrl->queues[qid]) && nvt_sq_is_closing(ctrl->queues[qid]))
			return true;
	}
	return false;
}

/*
 * Makes a starting controller ready, unless the same host has an I/O queue that is closing.
 *
 * A host that has crashed does not repeat its unanswered writes. If one of them were still
 * in a backend, it could change a block after the host had read that block for its
 * recovery.
 */
static void ctrl_try_start(struct nvt_ctrl *ctrl)
{
	struct nvt_ctrl *other;
	unsigned long cntlid;

	if (ctrl->state != NVT_CTRL_STARTING)
		return;
	xa_for_each(&ctrl->subsys->ctrls, cntlid, other) {
		if (other->nr_io_queues && !strcmp(other->hostnqn, ctrl->hostnqn) &&
		    ctrl_has_closing_io_queue(other))
			return;
	}
	ctrl_handle_event(ctrl, CTRL_DONE);
}

static bool cc_is_supported(u32 cc)
{
	u32 sqes = cc & NVT_CC_IOSQES, cqes = cc & NVT_CC_IOCQES, css = cc & NVME_CC_CSS_MASK;

	if ((css != NVME_CC_CSS_NVM && css != NVME_CC_CSS_CSI) || cc & (NVT_CC_MPS | NVT_CC_AMS))
		return false;
	/* A host may leave the queue entry sizes 0 until it makes I/O queues. */
	return (!sqes || sqes == NVME_CC_IOSQES) && (!cqes || cqes == NVME_CC_IOCQES);
}

/* Property Set of CC. The caller holds nvt_lock. */
void nvt_ctrl_write_cc(struct nvt_ctrl *ctrl, u32 cc)
{
	u32 old = ctrl->cc;

	ctrl->cc = cc;
	if (cc & ~old & NVME_CC_ENABLE)
		ctrl_handle_event(ctrl, cc_is_supported(cc) ? CTRL_ENABLE : CTRL_ERROR);
	if (old & ~cc & NVME_CC_ENABLE)
		ctrl_handle_event(ctrl, CTRL_RESET);
	if ((cc & NVME_CC_SHN_MASK) && !(old & NVME_CC_SHN_MASK))
		ctrl_handle_event(ctrl, CTRL_SHUTDOWN);
	ctrl_try_start(ctrl);
}

/* Property Get of CSTS, which the host polls after it writes CC. The caller holds nvt_lock. */
u32 nvt_ctrl_read_csts(struct nvt_ctrl *ctrl)
{
	ctrl_try_start(ctrl);
	return states[ctrl->state].csts;
}

/* Disconnects the controller if all of its queues have been idle for the keep-alive time-out. */
static void ctrl_keep_alive_work(struct work_struct *work)
{
	struct nvt_ctrl *ctrl = container_of(work, struct nvt_ctrl, keep_alive.work);
	long timeout, left = 0;

	guard(mutex)(&nvt_lock);
	timeout = msecs_to_jiffies(ctrl->features[NVME_FEAT_KATO]);
	if (!timeout || ctrl->state == NVT_CTRL_DEAD)
		return;

	for (int qid = 0; qid <= NVT_MAX_QID; qid++) {
		struct nvt_sq *sq = ctrl->queues[qid];

		/* A host can send no Keep Alive until it has authenticated. */
		if (is_hosts_queue(sq))
			left = max(left, (long)(READ_ONCE(sq->last_active) + timeout - jiffies));
		else if (sq && !qid)
			left = timeout;
	}
	if (left) {
		queue_delayed_work(nvt_control_wq, &ctrl->keep_alive, left);
		return;
	}
	pr_warn_ratelimited("controller %u of %s: no keep-alive for %u ms\n", ctrl->cntlid,
			    ctrl->subsys->nqn, ctrl->features[NVME_FEAT_KATO]);
	nvt_ctrl_disconnect(ctrl);
}

/* Sets the keep-alive time-out, in milliseconds or 0 for none. The caller holds nvt_lock. */
void nvt_ctrl_set_kato(struct nvt_ctrl *ctrl, u32 kato)
{
	if (!kato && nvt_ctrl_is_discovery(ctrl))
		kato = NVT_DISCOVERY_KATO_MS;
	kato = roundup(min_t(u32, kato, INT_MAX - NVT_KATO_UNIT_MS), NVT_KATO_UNIT_MS);
	ctrl->features[NVME_FEAT_KATO] = kato;
	mod_delayed_work(nvt_control_wq, &ctrl->keep_alive, msecs_to_jiffies(kato));
}

/**
 * nvt_ctrl_attach() - make a queue one of a controller's queues
 * @ctrl: the controller
 * @sq: the queue, whose qid the caller has found to be valid and free in @ctrl
 *
 * Context: holds nvt_lock.
 */
void nvt_ctrl_attach(struct nvt_ctrl *ctrl, struct nvt_sq *sq)
{
	lockdep_assert_held(&nvt_lock);
	ctrl->queues[sq->qid] = sq;
	if (sq->qid)
		ctrl->nr_io_queues++;
	sq->ctrl = ctrl;
}

/* Runs on the subsystem's workqueue, because stop_work may still wait for a backend. */
static void ctrl_free_work(struct work_struct *work)
{
	struct nvt_ctrl *ctrl = container_of(work, struct nvt_ctrl, free_work);

	cancel_work_sync(&ctrl->stop_work);
	if (ctrl->link && atomic_dec_and_test(&ctrl->link->nr_ctrls))
		wake_up_var(&ctrl->link->nr_ctrls);
	kfree(ctrl);
}

/**
 * nvt_ctrl_create() - make a controller around an admin queue
 * @sq: the admin queue
 * @link: the subsystem on the queue's port, or NULL for discovery
 * @data: the checked data of the Connect command
 * @kato: its keep-alive time-out
 *
 * Context: holds nvt_lock.
 * Return: the controller, or an ERR_PTR().
 */
struct nvt_ctrl *nvt_ctrl_create(struct nvt_sq *sq, struct nvt_subsys_link *link,
				 const struct nvmf_connect_data *data, u32 kato)
{
	struct nvt_subsys *subsys = link ? link->subsys : &nvt_discovery;
	struct nvt_ctrl *ctrl = kzalloc(sizeof(*ctrl), GFP_KERNEL);
	u32 cntlid;
	int err;

	if (!ctrl)
		return ERR_PTR(-ENOMEM);
	/* Allocate cyclically, since a host may remember the ID of a controller that has gone. */
	err = xa_alloc_cyclic(&subsys->ctrls, &cntlid, ctrl,
			      XA_LIMIT(subsys->cntlid_min, subsys->cntlid_max),
			      &subsys->next_cntlid, GFP_KERNEL);
	if (err < 0) {
		kfree(ctrl);
		return ERR_PTR(err);
	}
	ctrl->cntlid = cntlid;
	ctrl->subsys = subsys;
	ctrl->port = sq->port;
	ctrl->link = link;
	if (link)
		atomic_inc(&link->nr_ctrls);
	uuid_copy(&ctrl->hostid, &data->hostid);
	strscpy(ctrl->hostnqn, data->hostnqn);
	strscpy(ctrl->subnqn, data->subsysnqn);
	spin_lock_init(&ctrl->error_lock);
	INIT_WORK(&ctrl->stop_work, ctrl_stop_work);
	INIT_WORK(&ctrl->free_work, ctrl_free_work);
	INIT_DELAYED_WORK(&ctrl->keep_alive, ctrl_keep_alive_work);
	INIT_DELAYED_WORK(&ctrl->demotion_work, nvt_demotion_work);

	ctrl_set_state(ctrl, NVT_CTRL_DISABLED);
	nvt_ctrl_attach(ctrl, sq);
	nvt_ctrl_set_kato(ctrl, kato);
	return ctrl;
}

/*
 * Removes a queue from its controller, if it has one. The queue has no command left.
 *
 * The admin queue has called nvt_ctrl_disconnect() before it gets here. So once the last
 * queue is removed, nothing can find the controller or queue its work, and it can be freed.
 */
void nvt_ctrl_detach(struct nvt_sq *sq)
{
	struct nvt_ctrl *ctrl = sq->ctrl;

	if (!ctrl)
		return;
	scoped_guard(mutex, &nvt_lock) {
		ctrl->queues[sq->qid] = NULL;
		if (sq->qid) {
			ctrl->nr_io_queues--;
			if (!ctrl->nr_io_queues)
				queue_work(ctrl->subsys->wq, &ctrl->stop_work);
		}
		if (ctrl->queues[0] || ctrl->nr_io_queues)
			return;
		xa_erase(&ctrl->subsys->ctrls, ctrl->cntlid);
	}
	cancel_delayed_work_sync(&ctrl->keep_alive);
	cancel_delayed_work_sync(&ctrl->demotion_work);
	queue_work(ctrl->subsys->wq, &ctrl->free_work);
}
