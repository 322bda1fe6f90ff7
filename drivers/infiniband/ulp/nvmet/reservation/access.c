// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a reservation means for I/O. A command is admitted or refused each time that it is checked,
 * and the last check comes just before it goes to the backend. From then on it can't be stopped.
 * So the admitted writes are kept on a list, and Preempt and Abort completes only when those of
 * the hosts that it has fenced are gone. A write of theirs that is still waiting for its data or
 * for a buffer is aborted at its next check.
 */
#include <linux/slab.h>

#include "reservation/internal.h"
#include "trace.h"

void nvt_resv_init(struct nvt_reservation *resv)
{
	spin_lock_init(&resv->lock);
	INIT_LIST_HEAD(&resv->registrants);
	INIT_LIST_HEAD(&resv->writes);
	INIT_LIST_HEAD(&resv->aborts);
}

/* Forgets the reservation and the registrants of a namespace that is not enabled. */
void nvt_resv_forget(struct nvt_reservation *resv)
{
	struct nvt_registrant *registrant, *next;

	list_for_each_entry_safe(registrant, next, &resv->registrants, entry)
		kfree(registrant);
	*resv = (struct nvt_reservation){};
	nvt_resv_init(resv);
}

/* The registration of the host that has @ctrl, or NULL. The caller holds either lock. */
struct nvt_registrant *nvt_resv_find(struct nvt_reservation *resv, const struct nvt_ctrl *ctrl)
{
	struct nvt_registrant *registrant;

	list_for_each_entry(registrant, &resv->registrants, entry) {
		if (nvt_registrant_has(registrant, ctrl))
			return registrant;
	}
	return NULL;
}

static bool anyone_may_read(u8 type)
{
	return !type || type == NVME_PR_WRITE_EXCLUSIVE ||
	       type == NVME_PR_WRITE_EXCLUSIVE_REG_ONLY || type == NVME_PR_WRITE_EXCLUSIVE_ALL_REGS;
}

/* @registrant is NULL for a host that has not registered. */
static bool has_full_access(struct nvt_reservation *resv, const struct nvt_registrant *registrant)
{
	if (!resv->type)
		return true;
	return registrant && (nvt_resv_is_shared(resv->type) || registrant == resv->holder);
}

/* Whether the host has lost its registration to a preemption since @cmd was first admitted. */
static bool was_preempted(struct nvt_reservation *resv, struct nvt_cmd *cmd,
			  const struct nvt_registrant *registrant)
{
	u64 serial = registrant ? registrant->serial : 0;

	if (!cmd->registration) {
		cmd->registration = serial;
		cmd->nr_preempted = resv->nr_preempted;
	}
	return cmd->registration != serial && cmd->nr_preempted != resv->nr_preempted;
}

/**
 * nvt_resv_admit() - decide whether a command conflicts with its namespace's reservation
 * @cmd: an I/O command, whose namespace has reservations
 *
 * A write that is admitted stays on record until it drops its namespace.
 *
 * Return: an NVMe status.
 */
u16 nvt_resv_admit(struct nvt_cmd *cmd)
{
	struct nvt_reservation *resv = &cmd->ns->resv;
	enum nvt_access access = cmd->op->access;
	const struct nvt_registrant *registrant;

	if (!access || (access == NVT_READS && anyone_may_read(READ_ONCE(resv->type))))
		return NVME_SC_SUCCESS;

	guard(spinlock)(&resv->lock);
	registrant = nvt_resv_find(resv, cmd->sq->ctrl);
	if (!has_full_access(resv, registrant))
		return NVT_DNR(NVME_SC_RESERVATION_CONFLICT);
	if (access == NVT_WRITES) {
		if (was_preempted(resv, cmd, registrant))
			return NVT_DNR(NVME_SC_ABORTED_PREEMPT_ABORT);
		cmd->admitted = true;
		cmd->fenced = false;
		list_add_tail(&cmd->resv_entry, &resv->writes);
	}
	return NVME_SC_SUCCESS;
}

/* Takes an admitted write off the record. If it was the last fenced one, the aborts complete. */
void nvt_resv_write_done(struct nvt_cmd *cmd)
{
	struct nvt_reservation *resv = &cmd->ns->resv;
	struct nvt_cmd *abort, *next;

	guard(spinlock)(&resv->lock);
	cmd->admitted = false;
	list_del(&cmd->resv_entry);
	if (!cmd->fenced || --resv->nr_fenced)
		return;
	list_for_each_entry_safe(abort, next, &resv->aborts, resv_entry) {
		list_del(&abort->resv_entry);
		nvt_cmd_complete(abort, abort->status);
	}
}

static void fence_write(struct nvt_reservation *resv, struct nvt_cmd *write)
{
	resv->nr_fenced += !write->fenced;
	write->fenced = true;
}

/* Marks the admitted writes of a registrant that is being preempted. */
void nvt_resv_fence(struct nvt_reservation *resv, const struct nvt_registrant *registrant)
{
	struct nvt_cmd *write;

	lockdep_assert_held(&resv->lock);
	resv->nr_preempted++;
	list_for_each_entry(write, &resv->writes, resv_entry) {
		if (nvt_registrant_has(registrant, write->sq->ctrl))
			fence_write(resv, write);
	}
}

/**
 * nvt_resv_wait_for_fenced() - end a Preempt and Abort once no fenced write is left
 * @cmd: the command
 * @status: its outcome
 *
 * Fenced are the writes of every host that has been preempted, and any that would not be admitted
 * now. Even a command that has failed waits. It may be the retry of one that succeeded on a
 * path that is lost, and its host will find that the other is gone, and rely on that.
 *
 * Return: @status, or NVT_PENDING.
 */
u16 nvt_resv_wait_for_fenced(struct nvt_cmd *cmd, u16 status)
{
	struct nvt_reservation *resv = &cmd->ns->resv;
	struct nvt_cmd *write;

	lockdep_assert_held(&resv->lock);
	list_for_each_entry(write, &resv->writes, resv_entry) {
		if (!has_full_access(resv, nvt_resv_find(resv, write->sq->ctrl)))
			fence_write(resv, write);
	}
	if (!resv->nr_fenced)
		return status;
	trace_nvt_cmd_waits(cmd->sq->ctrl, cmd->sq->qid, "fenced write");
	cmd->status = status;
	list_add_tail(&cmd->resv_entry, &resv->aborts);
	return NVT_PENDING;
}
