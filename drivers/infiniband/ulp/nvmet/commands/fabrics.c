// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Fabrics commands. Connect is the first command on every queue: it creates a
 * controller for an admin queue, and attaches an I/O queue to one (NVMe over Fabrics 1.1,
 * section 3.3). Property Get and Property Set take the place of a PCI controller's
 * registers.
 */
#include <linux/bitfield.h>

#include "nvmet.h"

static_assert(sizeof(struct nvmf_connect_data) == 1024);

/*
 * The Controller Capabilities property: maximum queue entries, contiguous queues required,
 * the time-out for becoming ready, and the command sets supported.
 */
#define NVT_CAP_MQES		GENMASK_ULL(15, 0)
#define NVT_CAP_CQR		BIT_ULL(16)
#define NVT_CAP_TO		GENMASK_ULL(31, 24)
#define NVT_CAP_CSS		GENMASK_ULL(44, 37)
#define NVT_READY_TIMEOUT	60	/* half seconds */

/* How long a port that has just started may still be given its subsystems. */
#define NVT_PORT_SETTLING	(5 * HZ)

#define NVT_PROPERTY_SIZE	GENMASK(2, 0)
#define NVT_PROPERTY_64_BIT	1

/* Connect Invalid Parameters says where the parameter is: in the SQE, or in the data. */
#define NVT_CONNECT_IN_DATA	BIT(16)
#define SQE_FIELD(field)	offsetof(struct nvmf_connect_command, field)
#define DATA_FIELD(field)	(NVT_CONNECT_IN_DATA | offsetof(struct nvmf_connect_data, field))

/* Both macros log the reason for refusing a Connect, and evaluate to its status. */
#define refuse_connect(cmd, status, ...) ({ nvt_log_refused_connect(cmd, __VA_ARGS__); (status); })
#define refuse_parameter(cmd, where, ...) ({						\
	struct nvt_cmd *refused = (cmd);						\
											\
	refused->result = (where);							\
	refuse_connect(refused, NVT_DNR(NVME_SC_CONNECT_INVALID_PARAM), __VA_ARGS__);	\
})

/* An empty NQN is accepted here. It matches no subsystem and no allowed host. */
static bool nqn_is_terminated(const char *field)
{
	return strnlen(field, NVMF_NQN_FIELD_LEN) <= NVMF_NQN_SIZE;
}

/*
 * A host that is told not to retry gives its disks up for good. That must not happen while a
 * saved configuration is restored, which starts a port with the first of its subsystems.
 */
static u16 refuse_subsystem(struct nvt_cmd *cmd, const struct nvmf_connect_data *data)
{
	const struct nvt_port *port = cmd->sq->port;
	u16 status;

	status = refuse_parameter(cmd, DATA_FIELD(subsysnqn), "port %u has no subsystem \"%*pE\"",
				  port->addr.portid, (int)strlen(data->subsysnqn), data->subsysnqn);
	if (jiffies - port->enabled_at < NVT_PORT_SETTLING)
		status &= ~NVME_STATUS_DNR;
	return status;
}

/* Refuses a host whose keys can't serve. It may retry, since they may be half set up. */
static u16 check_keys(struct nvt_cmd *cmd, const struct nvt_host *host, const char *nqn)
{
	if (!host || !nvt_host_has_key(host))
		return NVME_SC_SUCCESS;
	if (!host->key.text || host->key.unusable || host->ctrl_key.unusable)
		return refuse_connect(cmd, NVME_SC_CONNECT_INVALID_HOST,
				      "host \"%*pE\" has no usable %s", (int)strlen(nqn), nqn,
				      host->ctrl_key.unusable ? "dhchap_ctrl_key" : "dhchap_key");
	return NVME_SC_SUCCESS;
}

static u16 connect_admin(struct nvt_cmd *cmd, struct nvt_subsys_link *link,
			 const struct nvmf_connect_data *data)
{
	int hostnqn_len = strlen(data->hostnqn);
	u16 cntlid = le16_to_cpu(data->cntlid);
	struct nvt_ctrl *ctrl;

	if (!link && !nvt_is_discovery_nqn(data->subsysnqn))
		return refuse_subsystem(cmd, data);
	if (link && !nvt_subsys_allows(link->subsys, data->hostnqn))
		return refuse_connect(cmd, NVT_DNR(NVME_SC_CONNECT_INVALID_HOST),
				      "host \"%*pE\" is not allowed to use %s", hostnqn_len,
				      data->hostnqn, link->subsys->nqn);
	if (cntlid != NVME_CNTLID_DYNAMIC)
		return refuse_parameter(cmd, DATA_FIELD(cntlid), "it asks for static controller %u",
					cntlid);

	/* Memory or a controller ID may become free, so the host may retry. */
	ctrl = nvt_ctrl_create(cmd->sq, link, data, le32_to_cpu(cmd->sqe->connect.kato));
	if (IS_ERR(ctrl))
		return refuse_connect(cmd, NVME_SC_CONNECT_CTRL_BUSY, "%s has no %s left",
				      data->subsysnqn,
				      ctrl == ERR_PTR(-ENOMEM) ? "memory" : "controller ID");
	return NVME_SC_SUCCESS;
}

static u16 connect_io(struct nvt_cmd *cmd, struct nvt_subsys_link *link,
		      const struct nvmf_connect_data *data)
{
	u16 cntlid = le16_to_cpu(data->cntlid);
	struct nvt_sq *sq = cmd->sq;
	struct nvt_ctrl *ctrl;

	if (!link)
		return refuse_subsystem(cmd, data);
	ctrl = xa_load(&link->subsys->ctrls, cntlid);
	if (!ctrl || ctrl->link != link || ctrl->state == NVT_CTRL_DEAD)
		return refuse_parameter(cmd, DATA_FIELD(cntlid),
					"%s has no controller %u on this port", link->subsys->nqn,
					cntlid);
	if (strcmp(ctrl->hostnqn, data->hostnqn))
		return refuse_parameter(cmd, DATA_FIELD(hostnqn),
					"controller %u has another host NQN", cntlid);
	if (!uuid_equal(&ctrl->hostid, &data->hostid))
		return refuse_parameter(cmd, DATA_FIELD(hostid),
					"controller %u has another host ID", cntlid);
	if (sq->qid > nvt_ctrl_max_qid(ctrl))
		return refuse_parameter(cmd, SQE_FIELD(qid),
					"queue %u, but controller %u has only %u I/O queues",
					sq->qid, cntlid, nvt_ctrl_max_qid(ctrl));
	if (ctrl->state != NVT_CTRL_READY)
		return refuse_connect(cmd, NVT_DNR(NVME_SC_CMD_SEQ_ERROR),
				      "controller %u is not ready", cntlid);
	/* A queue that has not authenticated may be a stranger's, so the host must not give up. */
	if (ctrl->queues[sq->qid])
		return refuse_connect(cmd, READ_ONCE(ctrl->queues[sq->qid]->must_authenticate) ?
				      NVME_SC_CMD_SEQ_ERROR : NVT_DNR(NVME_SC_CMD_SEQ_ERROR),
				      "queue %u of controller %u is in use", sq->qid, cntlid);

	nvt_ctrl_attach(ctrl, sq);
	return NVME_SC_SUCCESS;
}

static u16 connect_check(struct nvt_cmd *cmd)
{
	const struct nvmf_connect_command *sqe = &cmd->sqe->connect;
	u16 sqsize = le16_to_cpu(sqe->sqsize);
	struct nvt_sq *sq = cmd->sq;

	if (sq->ctrl)
		return refuse_connect(cmd, NVT_DNR(NVME_SC_CMD_SEQ_ERROR),
				      "the queue is connected already");
	if (sqe->recfmt)
		return refuse_connect(cmd, NVT_DNR(NVME_SC_CONNECT_FORMAT),
				      "record format %u is unknown", le16_to_cpu(sqe->recfmt));
	if (le16_to_cpu(sqe->qid) != sq->qid)
		return refuse_parameter(cmd, SQE_FIELD(qid),
					"queue %u, but the connection is for queue %u",
					le16_to_cpu(sqe->qid), sq->qid);
	if (!sqsize || sqsize >= sq->size)
		return refuse_parameter(cmd, SQE_FIELD(sqsize),
					"a queue size of %u is not from 2 to %u", sqsize + 1,
					sq->size);
	cmd->len = sizeof(struct nvmf_connect_data);
	return NVME_SC_SUCCESS;
}

static u16 connect_execute(struct nvt_cmd *cmd)
{
	const struct nvmf_connect_command *sqe = &cmd->sqe->connect;
	const struct nvmf_connect_data *data = nvt_cmd_data(cmd);
	const struct nvt_host *host = NULL;
	struct nvt_subsys_link *link;
	struct nvt_sq *sq = cmd->sq;
	u16 status;

	if (!nqn_is_terminated(data->subsysnqn))
		return refuse_parameter(cmd, DATA_FIELD(subsysnqn),
					"its subsystem NQN is too long");
	if (!nqn_is_terminated(data->hostnqn))
		return refuse_parameter(cmd, DATA_FIELD(hostnqn), "its host NQN is too long");

	guard(mutex)(&nvt_lock);
	link = nvt_port_find_link(sq->port, data->subsysnqn);
	if (link)
		host = nvt_subsys_find_host(link->subsys, data->hostnqn);
	status = check_keys(cmd, host, data->hostnqn);
	if (status)
		return status;
	status = sq->qid ? connect_io(cmd, link, data) : connect_admin(cmd, link, data);
	if (status)
		return status;

	sq->size = le16_to_cpu(sqe->sqsize) + 1;
	sq->head = 1;	/* this Connect was the first entry */
	sq->no_flow_control = sqe->cattr & NVME_CONNECT_DISABLE_SQFLOW;
	cmd->result = sq->ctrl->cntlid;
	if (host && nvt_host_has_key(host)) {
		sq->must_authenticate = true;
		cmd->result |= NVME_CONNECT_AUTHREQ_ATR;
	} else {
		nvt_sq_admitted(sq);
	}
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_connect = {
	.check = connect_check,
	.execute = connect_execute,
};

/* Property Get (NVMe over Fabrics 1.1, section 3.5) */
static u16 property_get_execute(struct nvt_cmd *cmd)
{
	const struct nvmf_property_get_command *sqe = &cmd->sqe->prop_get;
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	u32 offset = le32_to_cpu(sqe->offset);

	if ((sqe->attrib & NVT_PROPERTY_SIZE) != (offset == NVME_REG_CAP ? NVT_PROPERTY_64_BIT : 0))
		return nvt_field_error(cmd, prop_get.attrib, NVME_SC_INVALID_FIELD);

	guard(mutex)(&nvt_lock);
	switch (offset) {
	case NVME_REG_CAP:
		cmd->result = FIELD_PREP(NVT_CAP_MQES, ctrl->port->max_queue_size - 1) |
			      FIELD_PREP(NVT_CAP_TO, NVT_READY_TIMEOUT) |
			      FIELD_PREP(NVT_CAP_CSS, NVME_CAP_CSS_NVM | NVME_CAP_CSS_CSI) |
			      NVT_CAP_CQR | NVME_CAP_CRMS_CRWMS;
		return NVME_SC_SUCCESS;
	case NVME_REG_CRTO:
		cmd->result = NVT_READY_TIMEOUT;
		return NVME_SC_SUCCESS;
	case NVME_REG_VS:
		cmd->result = ctrl->subsys->version;
		return NVME_SC_SUCCESS;
	case NVME_REG_CC:
		cmd->result = ctrl->cc;
		return NVME_SC_SUCCESS;
	case NVME_REG_CSTS:
		cmd->result = nvt_ctrl_read_csts(ctrl);
		return NVME_SC_SUCCESS;
	default:
		return nvt_field_error(cmd, prop_get.offset, NVME_SC_INVALID_FIELD);
	}
}

const struct nvt_op nvt_op_property_get = {
	.execute = property_get_execute,
};

static u16 property_set_execute(struct nvt_cmd *cmd)
{
	const struct nvmf_property_set_command *sqe = &cmd->sqe->prop_set;

	if (sqe->attrib & NVT_PROPERTY_SIZE)
		return nvt_field_error(cmd, prop_set.attrib, NVME_SC_INVALID_FIELD);
	if (le32_to_cpu(sqe->offset) != NVME_REG_CC)
		return nvt_field_error(cmd, prop_set.offset, NVME_SC_INVALID_FIELD);

	guard(mutex)(&nvt_lock);
	nvt_ctrl_write_cc(cmd->sq->ctrl, lower_32_bits(le64_to_cpu(sqe->value)));
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_property_set = {
	.execute = property_set_execute,
};
