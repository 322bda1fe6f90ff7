// SPDX-License-Identifier: GPL-2.0-only
/*
 * The NVMe status that a host gets when a backend fails.
 *
 * After a path error, Linux's host chooses a path and retries, without limit. By default it
 * chooses the same path again. The target ends that loop in two ways:
 *
 *  - For a while the controller demotes the namespace's asymmetric namespace access (ANA)
 *    group to non-optimized, so that a host with a better path moves there.
 *  - A command that still keeps coming back gets an error that is not a path error.
 *
 * The group is not shown as inaccessible, since a host with no other path would wait for
 * ever.
 */
#include <linux/jhash.h>

#include "nvmet.h"

/*
 * A host retries at once, but may try other paths first, and each may take as long to fail
 * as this one. So a command counts as a retry if it arrives within NVT_RETRY_GAP plus
 * NVT_OTHER_PATH_TRIES times the duration of the failed attempt.
 */
#define NVT_RETRY_GAP		HZ
#define NVT_OTHER_PATH_TRIES	8
/* When a command's status changes; see nvt_path_error_status(). */
#define NVT_FAILURES_TO_FAIL_OVER	3
#define NVT_FAILURES_TO_GIVE_UP	5
#define NVT_TIME_TO_GIVE_UP	(3 * HZ)
/* How long a group stays demoted after the last time at which a retry was expected. */
#define NVT_DEMOTION_TIME	(10 * HZ)

static u16 status_from_errno(const struct nvt_cmd *cmd, int err)
{
	switch (err) {
	case -ENODATA:		/* the block layer's word for a failed medium */
	case -EILSEQ:		/* and for data that fails its checksum */
		if (cmd->op->access == NVT_READS)
			return NVT_DNR(NVME_SC_READ_ERROR);
		return NVT_DNR(NVME_SC_WRITE_FAULT);
	case -ENOSPC:
	case -EDQUOT:
		return NVT_DNR(NVME_SC_CAP_EXCEEDED);
	case -EROFS:
		return NVT_DNR(NVME_SC_NS_WRITE_PROTECTED);
	case -EOPNOTSUPP:
	case -EINVAL:
	case -EFBIG:
	case -EPERM:
	case -EREMOTEIO:	/* the device itself has refused */
	case NVT_WRITES_LOST:
		return NVT_DNR(NVME_SC_INTERNAL);
	case -ENOMEM:
	case -EAGAIN:
		return NVME_SC_INTERNAL;
	default:
		/* nvt_cmd_finish() lets nvt_path_error_status() replace this. */
		return NVME_SC_INTERNAL_PATH_ERROR;
	}
}

/* Logs a backend's failure, and returns the status for it. Any context. */
u16 nvt_backend_failed(const struct nvt_cmd *cmd, int err)
{
	pr_warn_ratelimited("namespace %u of %s: a %s failed: %pe\n",
			    le32_to_cpu(cmd->sqe->common.nsid), cmd->sq->ctrl->subsys->nqn,
			    cmd->op->name, ERR_PTR(err));
	return status_from_errno(cmd, err);
}

/* The state of an ANA group as this controller reports it. The caller holds nvt_lock. */
u8 nvt_ctrl_ana_state(const struct nvt_ctrl *ctrl, u32 group)
{
	u8 state = ctrl->port->ana_state[group];

	if (state == NVME_ANA_OPTIMIZED && test_bit(group, ctrl->demoted_groups))
		return NVME_ANA_NONOPTIMIZED;
	return state;
}

/* Tells the host when a group has begun to fail, and when the failures are over. */
void nvt_demotion_work(struct work_struct *work)
{
	struct nvt_ctrl *ctrl = container_of(work, struct nvt_ctrl, demotion_work.work);

	guard(mutex)(&nvt_lock);
	scoped_guard(spinlock, &ctrl->error_lock) {
		long left = ctrl->failing_until - jiffies;

		if (left > 0) {
			queue_delayed_work(nvt_control_wq, &ctrl->demotion_work, left);
		} else {
			bitmap_zero(ctrl->failing_groups, NVT_MAX_ANA_GROUP + 1);
			memset(ctrl->failed_cmds, 0, sizeof(ctrl->failed_cmds));
		}
		if (bitmap_equal(ctrl->demoted_groups, ctrl->failing_groups, NVT_MAX_ANA_GROUP + 1))
			return;
		bitmap_copy(ctrl->demoted_groups, ctrl->failing_groups, NVT_MAX_ANA_GROUP + 1);
	}
	ctrl->ana_changes++;
	nvt_notice_raise(ctrl, NVT_NOTICE_ANA);
}

static void demote_group(struct nvt_ctrl *ctrl, u32 group, unsigned long until)
{
	lockdep_assert_held(&ctrl->error_lock);
	if (bitmap_empty(ctrl->failing_groups, NVT_MAX_ANA_GROUP + 1) ||
	    time_after(until, ctrl->failing_until))
		ctrl->failing_until = until;
	if (!__test_and_set_bit(group, ctrl->failing_groups))
		mod_delayed_work(nvt_control_wq, &ctrl->demotion_work, 0);
}

/* A hash that a command shares with its retries, whose command IDs and buffers differ. */
static u32 command_hash(const struct nvt_cmd *cmd)
{
	const struct nvme_rw_command *sqe = &cmd->sqe->rw;
	u32 hash = jhash_2words(sqe->opcode, le32_to_cpu(sqe->nsid), 0);

	if (cmd->op == &nvt_op_dsm)
		return jhash(nvt_cmd_data(cmd), cmd->len, hash);
	hash = jhash_1word(le16_to_cpu(sqe->length), hash);
	return jhash(&sqe->slba, sizeof(sqe->slba), hash);
}

/*
 * Finds or starts the command's entry in ctrl->failed_cmds. Returns NULL while another
 * command has the bucket; the failures of this one are not counted until then.
 */
static struct nvt_failed_cmd *find_failed_cmd(struct nvt_ctrl *ctrl, const struct nvt_cmd *cmd)
{
	u32 hash = command_hash(cmd);
	struct nvt_failed_cmd *failed = &ctrl->failed_cmds[hash % NVT_FAILED_CMD_BUCKETS];

	lockdep_assert_held(&ctrl->error_lock);
	if (!failed->nr_failures || time_after(cmd->started_at, failed->expires))
		*failed = (struct nvt_failed_cmd){ .hash = hash, .first_failure = jiffies };
	return failed->hash == hash ? failed : NULL;
}

/**
 * nvt_path_error_status() - choose the status for a failure that may be this path's alone
 * @cmd: the command that has failed
 *
 * The first failures of a command are path errors. Later ones are ANA transitions, which
 * make the host avoid this path until it has read the ANA log. If the command still comes
 * back, the host has no other path. It then gets an internal error, which it retries a few
 * times and reports.
 *
 * Return: a status that allows a retry.
 */
u16 nvt_path_error_status(const struct nvt_cmd *cmd)
{
	unsigned long now = jiffies, duration = now - cmd->started_at;
	unsigned long expires = now + NVT_RETRY_GAP + NVT_OTHER_PATH_TRIES * duration;
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	struct nvt_failed_cmd *failed;

	guard(spinlock)(&ctrl->error_lock);
	if (cmd->ns)
		demote_group(ctrl, READ_ONCE(cmd->ns->ana_group), expires + NVT_DEMOTION_TIME);

	/*
	 * After a path error, Linux's host resubmits the request's bios and ends the request
	 * without an error. A Flush has no bio, so it would seem to have succeeded.
	 */
	if (cmd->op == &nvt_op_flush)
		return NVME_SC_INTERNAL;

	failed = find_failed_cmd(ctrl, cmd);
	if (!failed)
		return NVME_SC_INTERNAL_PATH_ERROR;
	if (!failed->nr_failures || time_after(expires, failed->expires))
		failed->expires = expires;
	failed->nr_failures++;

	if (failed->nr_failures >= NVT_FAILURES_TO_GIVE_UP &&
	    time_after(now, failed->first_failure + NVT_TIME_TO_GIVE_UP))
		return NVME_SC_INTERNAL;
	if (failed->nr_failures >= NVT_FAILURES_TO_FAIL_OVER)
		return NVME_SC_ANA_TRANSITION;
	return NVME_SC_INTERNAL_PATH_ERROR;
}
