/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reservations (NVMe Base 2.1, section 8.1.22), with which the hosts of a cluster keep each other
 * off a namespace. A host first registers a key of its choice. A registrant may then acquire
 * the reservation, whose type says what the others may still do. It may also preempt another
 * registrant, which fences that host.
 *
 *   access.c    admits or refuses I/O, and waits for the writes of a fenced host
 *   commands.c  Register, Acquire, Release and Report
 *   notices.c   tells hosts what others have done to them
 *
 * A change to a namespace's struct nvt_reservation holds nvt_lock and the structure's own lock.
 */
#ifndef NVT_RESERVATION_INTERNAL_H
#define NVT_RESERVATION_INTERNAL_H

#include "nvmet.h"

/* The specification knows a host by its ID. But only its name is authenticated, so both count. */
struct nvt_registrant {
	struct list_head entry;
	u64 serial;		/* tells this registration from the same host's next */
	u64 key;
	uuid_t hostid;
	char hostnqn[NVMF_NQN_FIELD_LEN];
};

static inline bool nvt_registrant_has(const struct nvt_registrant *registrant,
				      const struct nvt_ctrl *ctrl)
{
	return uuid_equal(&registrant->hostid, &ctrl->hostid) &&
	       !strcmp(registrant->hostnqn, ctrl->hostnqn);
}

/* Under these types, every registrant holds the reservation. */
static inline bool nvt_resv_all_hold(u8 type)
{
	return type == NVME_PR_WRITE_EXCLUSIVE_ALL_REGS ||
	       type == NVME_PR_EXCLUSIVE_ACCESS_ALL_REGS;
}

/* Under these types, every registrant may read and write. */
static inline bool nvt_resv_is_shared(u8 type)
{
	return type >= NVME_PR_WRITE_EXCLUSIVE_REG_ONLY;
}

/* access.c */
struct nvt_registrant *nvt_resv_find(struct nvt_reservation *resv, const struct nvt_ctrl *ctrl);
void nvt_resv_fence(struct nvt_reservation *resv, const struct nvt_registrant *registrant);
u16 nvt_resv_wait_for_fenced(struct nvt_cmd *cmd, u16 status);

/* notices.c */
void nvt_resv_notify(struct nvt_ns *ns, const struct nvt_registrant *registrant, u8 type);

#endif /* NVT_RESERVATION_INTERNAL_H */
