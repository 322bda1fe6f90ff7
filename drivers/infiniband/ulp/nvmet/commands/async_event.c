// SPDX-License-Identifier: GPL-2.0-only
/*
 * The commands Asynchronous Event Request (AER; NVMe 1.4, section 5.2) and Abort.
 *
 * The controller holds a host's AER until it has a notice to report, and then completes the
 * AER with it. After that, notices of the same kind are masked until the host has read the
 * matching log page. nvt_lock covers all of this state.
 */
#include "nvmet.h"

static const struct {
	u32 enable;		/* its bit in the Asynchronous Event Configuration, if it has one */
	u8 type;		/* the completion's Asynchronous Event Type */
	u8 info;		/* the completion's Asynchronous Event Information */
	u8 lid;			/* the log page that has the details */
} notices[NVT_NR_NOTICES] = {
	[NVT_NOTICE_NAMESPACE] = {
		NVME_AEN_CFG_NS_ATTR, NVME_AER_NOTICE, NVME_AER_NOTICE_NS_CHANGED,
		NVME_LOG_CHANGED_NS
	},
	[NVT_NOTICE_ANA] = {
		NVME_AEN_CFG_ANA_CHANGE, NVME_AER_NOTICE, NVME_AER_NOTICE_ANA, NVME_LOG_ANA
	},
	[NVT_NOTICE_DISCOVERY] = {
		BIT(NVME_AEN_BIT_DISC_CHANGE), NVME_AER_NOTICE, NVME_AER_NOTICE_DISC_CHANGED,
		NVME_LOG_DISC
	},
	[NVT_NOTICE_RESERVATION] = {
		0, NVME_AER_CSS, NVME_AEN_RESV_LOG_PAGE_AVAILABLE, NVME_LOG_RESERVATION
	},
};

/**
 * nvt_notices_supported() - list the notices that a controller can send
 * @ctrl: the controller
 *
 * A discovery controller reports changes to the discovery log. Any other controller reports
 * changes to namespaces and to ANA states.
 *
 * Return: their bits in the feature Asynchronous Event Configuration.
 */
u32 nvt_notices_supported(const struct nvt_ctrl *ctrl)
{
	if (nvt_ctrl_is_discovery(ctrl))
		return notices[NVT_NOTICE_DISCOVERY].enable;
	return notices[NVT_NOTICE_NAMESPACE].enable | notices[NVT_NOTICE_ANA].enable;
}

static void aer_complete(struct nvt_ctrl *ctrl, int index, u16 status)
{
	nvt_cmd_complete(ctrl->aers[index], status);
	ctrl->aers[index] = NULL;
}

/* Sends the notices that are pending, enabled and not masked, as long as AERs are left. */
void nvt_notices_send(struct nvt_ctrl *ctrl)
{
	unsigned int notice, i = 0;

	lockdep_assert_held(&nvt_lock);
	for_each_set_bit(notice, &ctrl->notices_pending, NVT_NR_NOTICES) {
		if (test_bit(notice, &ctrl->notices_masked) ||
		    notices[notice].enable & ~ctrl->features[NVME_FEAT_ASYNC_EVENT])
			continue;
		while (!ctrl->aers[i]) {
			if (++i == NVT_MAX_AERS)
				return;
		}
		__clear_bit(notice, &ctrl->notices_pending);
		__set_bit(notice, &ctrl->notices_masked);
		ctrl->aers[i]->result = notices[notice].type | notices[notice].info << 8 |
					notices[notice].lid << 16;
		aer_complete(ctrl, i, NVME_SC_SUCCESS);
	}
}

/*
 * Marks a notice as pending, even if the host has not enabled it. Hosts enable notices only
 * after their first scan, and would otherwise miss a change between the two.
 */
void nvt_notice_raise(struct nvt_ctrl *ctrl, enum nvt_notice notice)
{
	__set_bit(notice, &ctrl->notices_pending);
	nvt_notices_send(ctrl);
}

/* Clears and unmasks the notice of log page @lid, which the host has read. */
void nvt_notice_log_read(struct nvt_ctrl *ctrl, u8 lid)
{
	for (int notice = 0; notice < NVT_NR_NOTICES; notice++) {
		if (notices[notice].lid == lid) {
			__clear_bit(notice, &ctrl->notices_pending);
			__clear_bit(notice, &ctrl->notices_masked);
		}
	}
}

/* Clears every notice, and aborts the AERs that are waiting. */
void nvt_notices_reset(struct nvt_ctrl *ctrl)
{
	lockdep_assert_held(&nvt_lock);
	ctrl->notices_pending = 0;
	ctrl->notices_masked = 0;
	ctrl->resv_log.length = 0;
	for (int i = 0; i < NVT_MAX_AERS; i++) {
		if (ctrl->aers[i])
			aer_complete(ctrl, i, NVME_SC_ABORT_QUEUE);
	}
}

static void note_changed_nsid(struct nvt_ctrl *ctrl, u32 nsid)
{
	if (ctrl->nr_changed > NVME_MAX_CHANGED_NAMESPACES)
		return;
	for (unsigned int i = 0; i < ctrl->nr_changed; i++) {
		if (ctrl->changed_nsids[i] == nsid)
			return;
	}
	if (ctrl->nr_changed < NVME_MAX_CHANGED_NAMESPACES)
		ctrl->changed_nsids[ctrl->nr_changed] = nsid;
	ctrl->nr_changed++;
}

/* Tells the hosts that @ns has been enabled, disabled or resized. The caller holds nvt_lock. */
void nvt_notify_namespace(struct nvt_ns *ns)
{
	struct nvt_ctrl *ctrl;
	unsigned long cntlid;

	xa_for_each(&ns->subsys->ctrls, cntlid, ctrl) {
		note_changed_nsid(ctrl, ns->nsid);
		ctrl->ana_changes++;
		nvt_notice_raise(ctrl, NVT_NOTICE_NAMESPACE);
	}
}

/* Tells the hosts on @port, or on all ports if it is NULL, that an ANA group has changed. */
void nvt_notify_ana(struct nvt_subsys *subsys, const struct nvt_port *port)
{
	struct nvt_ctrl *ctrl;
	unsigned long cntlid;

	xa_for_each(&subsys->ctrls, cntlid, ctrl) {
		if (port && ctrl->port != port)
			continue;
		ctrl->ana_changes++;
		nvt_notice_raise(ctrl, NVT_NOTICE_ANA);
	}
}

static u16 async_event_execute(struct nvt_cmd *cmd)
{
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;

	guard(mutex)(&nvt_lock);
	if (ctrl->state != NVT_CTRL_READY)
		return NVT_DNR(NVME_SC_CMD_SEQ_ERROR);
	for (int i = 0; i < NVT_MAX_AERS; i++) {
		if (!ctrl->aers[i]) {
			ctrl->aers[i] = cmd;
			nvt_notices_send(ctrl);
			return NVT_PENDING;
		}
	}
	return NVT_DNR(NVME_SC_ASYNC_LIMIT);
}

const struct nvt_op nvt_op_async_event = {
	.execute = async_event_execute,
	.discovery = true,
};

/*
 * Only an AER can be aborted. Every other command is with a backend or the HCA, and for
 * those bit 0 of the result says "not aborted".
 */
static u16 abort_execute(struct nvt_cmd *cmd)
{
	const struct nvme_abort_cmd *sqe = &cmd->sqe->abort;
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;

	guard(mutex)(&nvt_lock);
	for (int i = 0; i < NVT_MAX_AERS && !sqe->sqid; i++) {
		if (ctrl->aers[i] && ctrl->aers[i]->sqe->common.command_id == sqe->cid) {
			aer_complete(ctrl, i, NVME_SC_ABORT_REQ);
			return NVME_SC_SUCCESS;
		}
	}
	cmd->result = 1;
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_abort = {
	.execute = abort_execute,
};
