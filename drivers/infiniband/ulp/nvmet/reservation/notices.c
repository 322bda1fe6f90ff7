// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Reservation Notification log. Each controller has a queue of what other hosts have done
 * to its host's registrations and reservations. A read of the log takes the oldest entry.
 * nvt_lock covers all of this.
 */
#include "reservation/internal.h"

static void log_add(struct nvt_resv_log *log, u32 nsid, u8 type)
{
	/* When the queue is full, the gap in the last entry's count shows how many were lost. */
	if (log->length < ARRAY_SIZE(log->entries)) {
		log->entries[log->length].nsid = nsid;
		log->entries[log->length].type = type;
		log->length++;
	}
	log->entries[log->length - 1].count = ++log->count;
}

/* Tells each controller of @registrant. A log entry's @type is also its bit in the mask. */
void nvt_resv_notify(struct nvt_ns *ns, const struct nvt_registrant *registrant, u8 type)
{
	struct nvt_ctrl *ctrl;
	unsigned long cntlid;

	lockdep_assert_held(&nvt_lock);
	if (ns->resv.notice_mask & BIT(type))
		return;
	xa_for_each(&ns->subsys->ctrls, cntlid, ctrl) {
		if (nvt_registrant_has(registrant, ctrl)) {
			log_add(&ctrl->resv_log, ns->nsid, type);
			nvt_notice_raise(ctrl, NVT_NOTICE_RESERVATION);
		}
	}
}

/* Writes the oldest entry to a zeroed @page, and returns the page's length. */
size_t nvt_resv_log_fill(struct nvt_cmd *cmd, void *page)
{
	const struct nvt_resv_log *log = &cmd->sq->ctrl->resv_log;
	struct nvme_pr_log *entry = page;

	if (log->length) {
		entry->count = cpu_to_le64(log->entries[0].count);
		entry->type = log->entries[0].type;
		entry->nr_pages = log->length - 1;
		entry->nsid = cpu_to_le32(log->entries[0].nsid);
	}
	return sizeof(*entry);
}

/* Drops the entry that the host has read, and announces the next. */
void nvt_resv_log_advance(struct nvt_ctrl *ctrl)
{
	struct nvt_resv_log *log = &ctrl->resv_log;

	if (!log->length)
		return;
	log->length--;
	memmove(log->entries, log->entries + 1, log->length * sizeof(log->entries[0]));
	if (log->length)
		nvt_notice_raise(ctrl, NVT_NOTICE_RESERVATION);
}
