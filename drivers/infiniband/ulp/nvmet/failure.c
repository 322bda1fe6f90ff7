// SPDX-License-Identifier: GPL-2.0-only
/* What a host is told when a backend fails. */
#include "nvmet.h"

/* A host that sends a failed command again does so at once. */
#define NVT_RETRY_GAP		HZ
#define NVT_RETURNS_TO_DIVERT	2
#define NVT_RETURNS_TO_GIVE_UP	4
#define NVT_TIME_TO_GIVE_UP	(3 * HZ)

static u16 status_from_errno(const struct nvt_cmd *cmd, int err)
{
	switch (err) {
	case -ENODATA:		/* the block layer's word for a failed medium */
	case -EILSEQ:		/* and for data that fails its checksum */
		if (cmd->op == &nvt_op_read)
			return NVT_FINAL(NVME_SC_READ_ERROR);
		return NVT_FINAL(NVME_SC_WRITE_FAULT);
	case -ENOSPC:
	case -EDQUOT:
		return NVT_FINAL(NVME_SC_CAP_EXCEEDED);
	case -EROFS:
		return NVT_FINAL(NVME_SC_NS_WRITE_PROTECTED);
	case NVT_WRITES_LOST:
		return NVT_FINAL(NVME_SC_INTERNAL);
	case -ENOMEM:
	case -EAGAIN:
		return NVME_SC_INTERNAL;
	default:
		return NVME_SC_INTERNAL_PATH_ERROR;
	}
}

static const char *op_name(const struct nvt_op *op)
{
	if (op == &nvt_op_read)
		return "read";
	if (op == &nvt_op_flush)
		return "flush";
	if (op == &nvt_op_dsm)
		return "discard";
	return "write";
}

/* Logs a backend's failure, and returns the status for it. Any context. */
u16 nvt_backend_failed(const struct nvt_cmd *cmd, int err)
{
	pr_warn_ratelimited("namespace %u of %s: a %s failed: %pe\n",
			    le32_to_cpu(cmd->sqe->common.nsid), cmd->sq->ctrl->subsys->nqn,
			    op_name(cmd->op), ERR_PTR(err));
	return status_from_errno(cmd, err);
}

static bool is_watched(const struct nvt_retry_watch *watch, const struct nvme_rw_command *sqe)
{
	return watch->opcode == sqe->opcode && watch->nsid == sqe->nsid && watch->slba == sqe->slba;
}

/**
 * nvt_path_error_status() - the status for a failure that another path might not meet
 * @cmd: the command that has failed
 *
 * Linux's host answers a path error by choosing a path again, without limit, and by default
 * it chooses the same. So a controller watches one failed command. If that keeps coming
 * back, the status becomes an ANA transition, at which a host avoids the path until it has
 * read the ANA log. If it still comes back there is no other path, and the status becomes an
 * error that the host retries a few times and then reports.
 *
 * Return: a status that allows a retry.
 */
u16 nvt_path_error_status(const struct nvt_cmd *cmd)
{
	const struct nvme_rw_command *sqe = &cmd->sqe->rw;
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	struct nvt_retry_watch *watch = &ctrl->retry_watch;

	guard(spinlock)(&ctrl->error_lock);
	if (!watch->nsid || time_after(cmd->started_at, watch->last_failure + NVT_RETRY_GAP)) {
		*watch = (struct nvt_retry_watch){
			.opcode = sqe->opcode,
			.nsid = sqe->nsid,
			.slba = sqe->slba,
			.first_failure = jiffies,
			.last_failure = jiffies,
		};
	} else if (is_watched(watch, sqe)) {
		watch->nr_returns++;
		watch->last_failure = jiffies;
	}

	if (watch->nr_returns >= NVT_RETURNS_TO_GIVE_UP &&
	    time_after(watch->last_failure, watch->first_failure + NVT_TIME_TO_GIVE_UP))
		return NVME_SC_INTERNAL;
	if (watch->nr_returns >= NVT_RETURNS_TO_DIVERT)
		return NVME_SC_ANA_TRANSITION;
	return NVME_SC_INTERNAL_PATH_ERROR;
}
