// SPDX-License-Identifier: GPL-2.0-only
/*
 * The admin commands Get Features, Set Features and Keep Alive. A feature is a setting of
 * one controller, such as its number of queues, or of one namespace (NVMe 1.4, section 5.21.1).
 * None is saveable.
 */
#include <linux/bitfield.h>

#include "nvmet.h"

#define NVT_FEAT_FID		GENMASK(7, 0)
#define NVT_FEAT_SELECT		GENMASK(10, 8)
#define NVT_FEAT_SAVE		BIT(31)
#define NVT_FEAT_NR_SQS		GENMASK(15, 0)	/* both count from 0 */
#define NVT_FEAT_NR_CQS		GENMASK(31, 16)
#define NVT_FEAT_EXTENDED_ID	BIT(0)
#define NVT_ARBITRATION_NO_LIMIT 7
#define NVT_RESV_NOTICES	GENMASK(3, 1)
#define NVT_RESV_PERSISTS	BIT(0)

static u32 queue_counts(u32 nr_queues)
{
	return FIELD_PREP(NVT_FEAT_NR_SQS, nr_queues - 1) |
	       FIELD_PREP(NVT_FEAT_NR_CQS, nr_queues - 1);
}

/**
 * nvt_ctrl_max_qid() - get the highest queue ID that a host may connect
 * @ctrl: the controller
 *
 * Context: holds nvt_lock.
 * Return: the number of I/O queues that the feature Number of Queues grants.
 */
u16 nvt_ctrl_max_qid(const struct nvt_ctrl *ctrl)
{
	return FIELD_GET(NVT_FEAT_NR_SQS, ctrl->features[NVME_FEAT_NUM_QUEUES]) + 1;
}

/* Restores the defaults, except for the keep-alive time-out, which came with Connect. */
void nvt_features_reset(struct nvt_ctrl *ctrl)
{
	ctrl->features[NVME_FEAT_ARBITRATION] = NVT_ARBITRATION_NO_LIMIT;
	ctrl->features[NVME_FEAT_VOLATILE_WC] = 1;
	ctrl->features[NVME_FEAT_NUM_QUEUES] = queue_counts(ctrl->subsys->qid_max);
	ctrl->features[NVME_FEAT_WRITE_ATOMIC] = 0;
	ctrl->features[NVME_FEAT_ASYNC_EVENT] = 0;
}

static u8 feature_id(const struct nvt_cmd *cmd)
{
	return le32_get_bits(cmd->sqe->features.fid, NVT_FEAT_FID);
}

/* A feature's entry in the log Feature Identifiers Supported and Effects; 0 if @ctrl lacks it. */
u32 nvt_feature_effects(const struct nvt_ctrl *ctrl, u8 fid)
{
	bool discovery = nvt_ctrl_is_discovery(ctrl);

	switch (fid) {
	case NVME_FEAT_ASYNC_EVENT:
	case NVME_FEAT_KATO:
		return NVME_FIS_FSUPP | NVME_FIS_CSCPE;
	case NVME_FEAT_ARBITRATION:
	case NVME_FEAT_POWER_MGMT:
	case NVME_FEAT_ERR_RECOVERY:
	case NVME_FEAT_VOLATILE_WC:
	case NVME_FEAT_NUM_QUEUES:
	case NVME_FEAT_WRITE_ATOMIC:
	case NVT_FEAT_IOCS_PROFILE:
	case NVME_FEAT_HOST_ID:
		return discovery ? 0 : NVME_FIS_FSUPP | NVME_FIS_CSCPE;
	case NVME_FEAT_RESV_MASK:
	case NVME_FEAT_RESV_PERSIST:
		return discovery ? 0 : NVME_FIS_FSUPP | NVME_FIS_NSCPE;
	default:
		return 0;
	}
}

/* The features of a namespace are those of reservations. They may be set for all at once. */
static u16 feature_check(struct nvt_cmd *cmd)
{
	u32 effects = nvt_feature_effects(cmd->sq->ctrl, feature_id(cmd));
	u32 nsid = le32_to_cpu(cmd->sqe->features.nsid);

	if (!effects)
		return nvt_field_error(cmd, features.fid, NVME_SC_INVALID_FIELD);
	if (!(effects & NVME_FIS_NSCPE) ||
	    (nsid == NVME_NSID_ALL && cmd->op == &nvt_op_set_features))
		return NVME_SC_SUCCESS;
	cmd->ns = nvt_ns_get(cmd->sq->ctrl->subsys, nsid);
	if (!cmd->ns || !cmd->ns->resv.enabled)
		return nvt_field_error(cmd, features.nsid, NVME_SC_INVALID_FIELD);
	return NVME_SC_SUCCESS;
}

static u16 get_features_check(struct nvt_cmd *cmd)
{
	const struct nvme_features *sqe = &cmd->sqe->features;

	if (le32_get_bits(sqe->fid, NVT_FEAT_SELECT))
		return nvt_field_error(cmd, features.fid, NVME_SC_INVALID_FIELD);
	if (feature_id(cmd) == NVME_FEAT_HOST_ID) {
		if (!(le32_to_cpu(sqe->dword11) & NVT_FEAT_EXTENDED_ID))
			return nvt_field_error(cmd, features.dword11, NVME_SC_INVALID_FIELD);
		cmd->len = sizeof(uuid_t);
	}
	return feature_check(cmd);
}

static u16 get_features_execute(struct nvt_cmd *cmd)
{
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	u8 fid = feature_id(cmd);

	guard(mutex)(&nvt_lock);
	if (fid == NVME_FEAT_HOST_ID)
		export_uuid(nvt_cmd_data(cmd), &ctrl->hostid);
	else if (fid == NVME_FEAT_RESV_MASK)
		cmd->result = cmd->ns->resv.notice_mask;
	else if (fid != NVME_FEAT_RESV_PERSIST)
		cmd->result = ctrl->features[fid];
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_get_features = {
	.check = get_features_check,
	.execute = get_features_execute,
	.discovery = true,
};

static u16 set_features_check(struct nvt_cmd *cmd)
{
	u16 status = feature_check(cmd);

	if (status)
		return status;
	if (le32_to_cpu(cmd->sqe->features.fid) & NVT_FEAT_SAVE)
		return nvt_field_error(cmd, features.fid, NVME_SC_FEATURE_NOT_SAVEABLE);
	/* The host ID comes from Connect, and can't change. */
	if (feature_id(cmd) == NVME_FEAT_HOST_ID)
		return NVT_DNR(NVME_SC_CMD_SEQ_ERROR);
	return NVME_SC_SUCCESS;
}

/* The feature Number of Queues (NVMe 1.4, section 5.21.1.7) */
static u16 set_number_of_queues(struct nvt_cmd *cmd, u32 value)
{
	u32 sqs = FIELD_GET(NVT_FEAT_NR_SQS, value), cqs = FIELD_GET(NVT_FEAT_NR_CQS, value);
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;

	if (sqs == U16_MAX || cqs == U16_MAX)
		return nvt_field_error(cmd, features.dword11, NVME_SC_INVALID_FIELD);
	if (nvt_ctrl_has_io_queue(ctrl))
		return NVT_DNR(NVME_SC_CMD_SEQ_ERROR);
	cmd->result = queue_counts(min3(sqs + 1, cqs + 1, ctrl->subsys->qid_max));
	ctrl->features[NVME_FEAT_NUM_QUEUES] = cmd->result;
	return NVME_SC_SUCCESS;
}

static u16 set_reservation_mask(struct nvt_cmd *cmd, u32 mask)
{
	unsigned long nsid;
	struct nvt_ns *ns;

	if (mask & ~NVT_RESV_NOTICES)
		return nvt_field_error(cmd, features.dword11, NVME_SC_INVALID_FIELD);
	xa_for_each(&cmd->sq->ctrl->subsys->namespaces, nsid, ns) {
		if (ns->resv.enabled && (!cmd->ns || ns == cmd->ns))
			ns->resv.notice_mask = mask;
	}
	return NVME_SC_SUCCESS;
}

static u16 set_features_execute(struct nvt_cmd *cmd)
{
	u32 value = le32_to_cpu(cmd->sqe->features.dword11);
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	u8 fid = feature_id(cmd);

	guard(mutex)(&nvt_lock);
	switch (fid) {
	case NVME_FEAT_NUM_QUEUES:
		return set_number_of_queues(cmd, value);
	case NVME_FEAT_KATO:
		nvt_ctrl_set_kato(ctrl, value);
		return NVME_SC_SUCCESS;
	case NVME_FEAT_ASYNC_EVENT:
		/* The low byte enables SMART warnings. It is accepted, though none arises. */
		ctrl->features[fid] = value & (nvt_notices_supported(ctrl) | U8_MAX);
		nvt_notices_send(ctrl);
		return NVME_SC_SUCCESS;
	case NVME_FEAT_VOLATILE_WC:
	case NVME_FEAT_WRITE_ATOMIC:
		WRITE_ONCE(ctrl->features[fid], value & 1);
		return NVME_SC_SUCCESS;
	case NVME_FEAT_RESV_MASK:
		return set_reservation_mask(cmd, value);
	case NVME_FEAT_RESV_PERSIST:
		if (!(value & NVT_RESV_PERSISTS))
			return NVME_SC_SUCCESS;
		break;
	default:
		if (value == ctrl->features[fid])
			return NVME_SC_SUCCESS;
		break;
	}
	return nvt_field_error(cmd, features.dword11, NVME_SC_FEATURE_NOT_CHANGEABLE);
}

const struct nvt_op nvt_op_set_features = {
	.check = set_features_check,
	.execute = set_features_execute,
	.discovery = true,
};

/* There is nothing to do: the poller sets sq->last_active for every command that arrives. */
static u16 keep_alive_execute(struct nvt_cmd *cmd)
{
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_keep_alive = {
	.execute = keep_alive_execute,
	.discovery = true,
};
