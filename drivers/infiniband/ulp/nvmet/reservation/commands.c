// SPDX-License-Identifier: GPL-2.0-only
/* The I/O commands Reservation Register, Acquire, Release and Report. */
#include <linux/bitfield.h>
#include <linux/slab.h>
#include <linux/unaligned.h>

#include "reservation/internal.h"

#define NVT_MAX_REGISTRANTS	256

/* The fields of dword 10, in all commands but Report */
#define NVT_RESV_ACTION		GENMASK(2, 0)
#define NVT_RESV_TYPE		GENMASK(15, 8)
#define NVT_RESV_CPTPL		GENMASK(31, 30)	/* change "persist through power loss" */
#define NVT_CPTPL_RESERVED	1

#define NVT_CONFLICT		NVT_DNR(NVME_SC_RESERVATION_CONFLICT)
#define NVT_SC_HOST_ID_UNSET	0x27
#define NVT_HOLDS_RESERVATION	BIT(0)

static u8 cmd_action(const struct nvt_cmd *cmd)
{
	return le32_get_bits(cmd->sqe->common.cdw10, NVT_RESV_ACTION);
}

static u8 cmd_type(const struct nvt_cmd *cmd)
{
	return le32_get_bits(cmd->sqe->common.cdw10, NVT_RESV_TYPE);
}

static bool cmd_ignores_key(const struct nvt_cmd *cmd)
{
	return le32_to_cpu(cmd->sqe->common.cdw10) & NVME_PR_IGNORE_KEY;
}

static u16 bad_dword10(struct nvt_cmd *cmd)
{
	return nvt_field_error(cmd, common.cdw10, NVME_SC_INVALID_FIELD);
}

static bool type_is_valid(u8 type)
{
	return type >= NVME_PR_WRITE_EXCLUSIVE && type <= NVME_PR_EXCLUSIVE_ACCESS_ALL_REGS;
}

static u16 resv_check(struct nvt_cmd *cmd, u32 len)
{
	u16 status = nvt_io_check_namespace(cmd, false);

	if (status)
		return status;
	if (!cmd->ns->resv.enabled)
		return nvt_field_error(cmd, common.opcode, NVME_SC_INVALID_OPCODE);
	cmd->len = len;
	return NVME_SC_SUCCESS;
}

/* The registration of the command's host, if @key is its key or need not be. */
static struct nvt_registrant *find_issuer(struct nvt_cmd *cmd, __le64 key)
{
	struct nvt_registrant *issuer = nvt_resv_find(&cmd->ns->resv, cmd->sq->ctrl);

	return issuer && (cmd_ignores_key(cmd) || issuer->key == le64_to_cpu(key)) ? issuer : NULL;
}

static bool holds(const struct nvt_reservation *resv, const struct nvt_registrant *registrant)
{
	return nvt_resv_all_hold(resv->type) || resv->holder == registrant;
}

/* Gives @holder a reservation of @type, or with NULL and 0 leaves none. */
static void set_reservation(struct nvt_reservation *resv, struct nvt_registrant *holder, u8 type)
{
	resv->holder = nvt_resv_all_hold(type) ? NULL : holder;
	WRITE_ONCE(resv->type, type);
}

static void notify_others(struct nvt_ns *ns, const struct nvt_registrant *issuer, u8 notice)
{
	struct nvt_registrant *other;

	list_for_each_entry(other, &ns->resv.registrants, entry) {
		if (other != issuer)
			nvt_resv_notify(ns, other, notice);
	}
}

/* The others are told only if the reservation has kept strangers out on their behalf. */
static void release(struct nvt_ns *ns, const struct nvt_registrant *issuer)
{
	if (nvt_resv_is_shared(ns->resv.type))
		notify_others(ns, issuer, NVME_PR_LOG_RESERVATION_RELEASED);
	set_reservation(&ns->resv, NULL, 0);
}

/* A reservation ends with its last holder. */
static void unregister(struct nvt_ns *ns, struct nvt_registrant *registrant)
{
	struct nvt_reservation *resv = &ns->resv;

	if (resv->holder == registrant || list_is_singular(&resv->registrants))
		release(ns, registrant);
	list_del(&registrant->entry);
	kfree(registrant);
}

/*
 * No namespace claims to persist through power loss, and the Report says that none does. But a
 * request for it is no error, because Linux's host makes one whenever it registers.
 */
static u16 register_check(struct nvt_cmd *cmd)
{
	u16 status = resv_check(cmd, sizeof(struct nvmet_pr_register_data));

	if (status)
		return status;
	if (cmd_action(cmd) > NVME_PR_REGISTER_ACT_REPLACE ||
	    le32_get_bits(cmd->sqe->common.cdw10, NVT_RESV_CPTPL) == NVT_CPTPL_RESERVED)
		return bad_dword10(cmd);
	if (uuid_is_null(&cmd->sq->ctrl->hostid))
		return NVT_DNR(NVT_SC_HOST_ID_UNSET);
	return NVME_SC_SUCCESS;
}

static u16 add_registrant(struct nvt_cmd *cmd, u64 key)
{
	struct nvt_reservation *resv = &cmd->ns->resv;
	const struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	struct nvt_registrant *registrant;

	if (list_count_nodes(&resv->registrants) == NVT_MAX_REGISTRANTS) {
		pr_warn_ratelimited("namespace %u of %s has %u registrants, and takes no more\n",
				    cmd->ns->nsid, ctrl->subsys->nqn, NVT_MAX_REGISTRANTS);
		return NVT_DNR(NVME_SC_INTERNAL);
	}
	registrant = kmalloc(sizeof(*registrant), GFP_KERNEL);
	if (!registrant)
		return NVME_SC_INTERNAL;
	registrant->key = key;
	uuid_copy(&registrant->hostid, &ctrl->hostid);
	strscpy(registrant->hostnqn, ctrl->hostnqn);

	guard(spinlock)(&resv->lock);
	registrant->serial = ++resv->last_serial;
	list_add_tail(&registrant->entry, &resv->registrants);
	return NVME_SC_SUCCESS;
}

static u16 change_registration(struct nvt_cmd *cmd)
{
	const struct nvmet_pr_register_data *data = nvt_cmd_data(cmd);
	struct nvt_reservation *resv = &cmd->ns->resv;
	struct nvt_registrant *issuer = nvt_resv_find(resv, cmd->sq->ctrl);
	u64 new_key = le64_to_cpu(data->nrkey);
	u8 action = cmd_action(cmd);

	if (action == NVME_PR_REGISTER_ACT_REG) {
		if (!issuer)
			return add_registrant(cmd, new_key);
		return issuer->key == new_key ? NVME_SC_SUCCESS : NVT_CONFLICT;
	}
	/* This is how a host registers a key when it doesn't know whether it has one. */
	if (!issuer && action == NVME_PR_REGISTER_ACT_REPLACE && cmd_ignores_key(cmd) && new_key)
		return add_registrant(cmd, new_key);
	if (!find_issuer(cmd, data->crkey))
		return NVT_CONFLICT;

	guard(spinlock)(&resv->lock);
	if (action == NVME_PR_REGISTER_ACT_REPLACE)
		issuer->key = new_key;
	else
		unregister(cmd->ns, issuer);
	return NVME_SC_SUCCESS;
}

static u16 register_execute(struct nvt_cmd *cmd)
{
	u16 status;

	guard(mutex)(&nvt_lock);
	status = change_registration(cmd);
	if (!status)
		cmd->ns->resv.generation++;
	return status;
}

const struct nvt_op nvt_op_resv_register = {
	.check = register_check,
	.execute = register_execute,
	.long_sgl = true,
};

static u16 acquire_check(struct nvt_cmd *cmd)
{
	u16 status = resv_check(cmd, sizeof(struct nvmet_pr_acquire_data));

	if (status)
		return status;
	if (cmd_action(cmd) > NVME_PR_ACQUIRE_ACT_PREEMPT_AND_ABORT || cmd_ignores_key(cmd) ||
	    !type_is_valid(cmd_type(cmd)))
		return bad_dword10(cmd);
	return NVME_SC_SUCCESS;
}

static u16 acquire(struct nvt_reservation *resv, struct nvt_registrant *issuer, u8 type)
{
	if (resv->type && (resv->type != type || !holds(resv, issuer)))
		return NVT_CONFLICT;
	set_reservation(resv, issuer, type);
	return NVME_SC_SUCCESS;
}

/* Unregisters the hosts but @issuer that have *@key, or all if @key is NULL. Returns how many. */
static unsigned int preempt_others(struct nvt_ns *ns, const struct nvt_registrant *issuer,
				   const u64 *key)
{
	struct nvt_registrant *other, *next;
	unsigned int count = 0;

	list_for_each_entry_safe(other, next, &ns->resv.registrants, entry) {
		if (other == issuer || (key && other->key != *key))
			continue;
		nvt_resv_notify(ns, other, NVME_PR_LOG_REGISTRATION_PREEMPTED);
		nvt_resv_fence(&ns->resv, other);
		unregister(ns, other);
		count++;
	}
	return count;
}

/* The holder's key takes the reservation over, and so does 0 if all hold it. */
static u16 preempt(struct nvt_cmd *cmd, struct nvt_registrant *issuer, u64 key)
{
	struct nvt_ns *ns = cmd->ns;
	struct nvt_reservation *resv = &ns->resv;
	u8 old_type = resv->type;

	if (resv->holder ? resv->holder->key == key : old_type && !key) {
		set_reservation(resv, issuer, cmd_type(cmd));
		preempt_others(ns, issuer, nvt_resv_all_hold(old_type) ? NULL : &key);
		if (resv->type != old_type)
			notify_others(ns, issuer, NVME_PR_LOG_RESERVATION_RELEASED);
	} else if (resv->holder && !key) {
		return NVT_DNR(NVME_SC_INVALID_FIELD);
	} else if (issuer->key == key) {
		preempt_others(ns, issuer, &key);
		unregister(ns, issuer);
	} else if (!preempt_others(ns, issuer, &key)) {
		return NVT_CONFLICT;
	}
	resv->generation++;
	return NVME_SC_SUCCESS;
}

static u16 acquire_execute(struct nvt_cmd *cmd)
{
	const struct nvmet_pr_acquire_data *data = nvt_cmd_data(cmd);
	struct nvt_reservation *resv = &cmd->ns->resv;
	struct nvt_registrant *issuer;
	u16 status;

	guard(mutex)(&nvt_lock);
	guard(spinlock)(&resv->lock);
	issuer = find_issuer(cmd, data->crkey);
	if (!issuer)
		status = NVT_CONFLICT;
	else if (cmd_action(cmd) == NVME_PR_ACQUIRE_ACT_ACQUIRE)
		status = acquire(resv, issuer, cmd_type(cmd));
	else
		status = preempt(cmd, issuer, le64_to_cpu(data->prkey));

	if (cmd_action(cmd) == NVME_PR_ACQUIRE_ACT_PREEMPT_AND_ABORT)
		return nvt_resv_wait_for_fenced(cmd, status);
	return status;
}

const struct nvt_op nvt_op_resv_acquire = {
	.check = acquire_check,
	.execute = acquire_execute,
	.long_sgl = true,
};

static u16 release_check(struct nvt_cmd *cmd)
{
	u16 status = resv_check(cmd, sizeof(struct nvmet_pr_release_data));

	if (status)
		return status;
	if (cmd_action(cmd) > NVME_PR_RELEASE_ACT_CLEAR || cmd_ignores_key(cmd))
		return bad_dword10(cmd);
	return NVME_SC_SUCCESS;
}

static void clear(struct nvt_ns *ns, const struct nvt_registrant *issuer)
{
	struct nvt_registrant *registrant, *next;

	notify_others(ns, issuer, NVME_PR_LOG_RESERVATION_PREEMPTED);
	set_reservation(&ns->resv, NULL, 0);
	list_for_each_entry_safe(registrant, next, &ns->resv.registrants, entry)
		unregister(ns, registrant);
	ns->resv.generation++;
}

static u16 release_execute(struct nvt_cmd *cmd)
{
	const struct nvmet_pr_release_data *data = nvt_cmd_data(cmd);
	struct nvt_reservation *resv = &cmd->ns->resv;
	struct nvt_registrant *issuer;

	guard(mutex)(&nvt_lock);
	guard(spinlock)(&resv->lock);
	issuer = find_issuer(cmd, data->crkey);
	if (!issuer)
		return NVT_CONFLICT;

	if (cmd_action(cmd) == NVME_PR_RELEASE_ACT_CLEAR) {
		clear(cmd->ns, issuer);
	} else if (holds(resv, issuer)) {
		if (cmd_type(cmd) != resv->type)
			return bad_dword10(cmd);
		release(cmd->ns, issuer);
	}
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_resv_release = {
	.check = release_check,
	.execute = release_execute,
	/* Older releases of Linux's host send 16 bytes. */
	.long_sgl = true,
};

static u16 report_check(struct nvt_cmd *cmd)
{
	u32 last_dword = le32_to_cpu(cmd->sqe->common.cdw10);
	u16 status = resv_check(cmd, (last_dword + 1) * sizeof(u32));

	if (status)
		return status;
	if (last_dword >= NVT_MAX_TRANSFER / sizeof(u32))
		return bad_dword10(cmd);
	/* A host's ID has 128 bits on a fabric, and only the extended form has room for that. */
	if (!(le32_to_cpu(cmd->sqe->common.cdw11) & NVME_EXTENDED_DATA_STRUCT))
		return nvt_field_error(cmd, common.cdw11, NVME_SC_HOST_ID_INCONSIST);
	return NVME_SC_SUCCESS;
}

/* The Report has one entry for each host, whatever its controllers, and so names none of them. */
static u16 report_execute(struct nvt_cmd *cmd)
{
	struct nvt_reservation *resv = &cmd->ns->resv;
	struct nvme_registered_ctrl_ext *entry;
	struct nvt_registrant *registrant;
	size_t count, size;

	guard(mutex)(&nvt_lock);
	count = list_count_nodes(&resv->registrants);
	size = struct_size_t(struct nvme_reservation_status_ext, regctl_eds, count);

	struct nvme_reservation_status_ext *report __free(kvfree) = kvzalloc(size, GFP_KERNEL);

	if (!report)
		return NVME_SC_INTERNAL;
	report->gen = cpu_to_le32(resv->generation);
	report->rtype = resv->type;
	put_unaligned_le16(count, report->regctl);
	entry = report->regctl_eds;
	list_for_each_entry(registrant, &resv->registrants, entry) {
		entry->cntlid = cpu_to_le16(NVME_CNTLID_DYNAMIC);
		entry->rcsts = holds(resv, registrant) ? NVT_HOLDS_RESERVATION : 0;
		entry->rkey = cpu_to_le64(registrant->key);
		export_uuid(entry->hostid, &registrant->hostid);
		entry++;
	}
	nvt_cmd_copy_out(cmd, report, size);
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_resv_report = {
	.check = report_check,
	.execute = report_execute,
};
