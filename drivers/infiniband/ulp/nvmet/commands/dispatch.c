// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tables from opcodes to handlers, and the steps that all commands share. The transport
 * calls nvt_cmd_init(), nvt_cmd_check(), the handler's execute() and nvt_cmd_finish(), in
 * that order. A new command needs an entry in one of the three tables.
 */
#include <linux/nospec.h>
#include <linux/uio.h>

#include "nvmet.h"
#include "trace.h"

static_assert(sizeof(struct nvme_command) == 64);
static_assert(sizeof(struct nvme_completion) == 16);

#define NVT_NO_ERROR_OFFSET	U16_MAX
#define NVT_NO_SQ_HEAD		U16_MAX

static const struct nvt_op * const fabrics_ops[] = {
	[nvme_fabrics_type_property_set]	= &nvt_op_property_set,
	[nvme_fabrics_type_connect]		= &nvt_op_connect,
	[nvme_fabrics_type_property_get]	= &nvt_op_property_get,
	[nvme_fabrics_type_auth_send]		= &nvt_op_auth_send,
	[nvme_fabrics_type_auth_receive]	= &nvt_op_auth_receive,
};

static const struct nvt_op * const admin_ops[] = {
	[nvme_admin_get_log_page]	= &nvt_op_get_log_page,
	[nvme_admin_identify]		= &nvt_op_identify,
	[nvme_admin_abort_cmd]		= &nvt_op_abort,
	[nvme_admin_set_features]	= &nvt_op_set_features,
	[nvme_admin_get_features]	= &nvt_op_get_features,
	[nvme_admin_async_event]	= &nvt_op_async_event,
	[nvme_admin_keep_alive]		= &nvt_op_keep_alive,
};

static const struct nvt_op * const io_ops[] = {
	[nvme_cmd_flush]		= &nvt_op_flush,
	[nvme_cmd_write]		= &nvt_op_write,
	[nvme_cmd_read]			= &nvt_op_read,
	[nvme_cmd_compare]		= &nvt_op_compare,
	[nvme_cmd_write_zeroes]		= &nvt_op_write_zeroes,
	[nvme_cmd_dsm]			= &nvt_op_dsm,
	[nvme_cmd_verify]		= &nvt_op_verify,
	[nvme_cmd_resv_register]	= &nvt_op_resv_register,
	[nvme_cmd_resv_report]		= &nvt_op_resv_report,
	[nvme_cmd_resv_acquire]		= &nvt_op_resv_acquire,
	[nvme_cmd_resv_release]		= &nvt_op_resv_release,
};

static const struct nvt_op *op_find(const struct nvt_op * const *ops, size_t nr_ops, u8 code)
{
	return code < nr_ops ? ops[array_index_nospec(code, nr_ops)] : NULL;
}

/* The handlers of an admin opcode, or NULL if @ctrl does not have that command. */
const struct nvt_op *nvt_admin_op(const struct nvt_ctrl *ctrl, u8 opcode)
{
	const struct nvt_op *op = op_find(admin_ops, ARRAY_SIZE(admin_ops), opcode);

	return op && (op->discovery || !nvt_ctrl_is_discovery(ctrl)) ? op : NULL;
}

/* The handlers of an I/O opcode, or NULL. */
const struct nvt_op *nvt_io_op(u8 opcode)
{
	return op_find(io_ops, ARRAY_SIZE(io_ops), opcode);
}

static u16 find_fabrics_op(struct nvt_cmd *cmd)
{
	cmd->op = op_find(fabrics_ops, ARRAY_SIZE(fabrics_ops), cmd->sqe->fabrics.fctype);
	if (cmd->op == &nvt_op_connect)
		return NVME_SC_SUCCESS;
	if (!cmd->sq->ctrl)
		return NVT_DNR(NVME_SC_CMD_SEQ_ERROR);
	if (cmd->op == &nvt_op_auth_send || cmd->op == &nvt_op_auth_receive)
		return NVME_SC_SUCCESS;
	if (READ_ONCE(cmd->sq->must_authenticate))
		return NVT_DNR(NVME_SC_AUTH_REQUIRED);
	if (!cmd->op || cmd->sq->qid)
		return nvt_field_error(cmd, fabrics.fctype, NVME_SC_INVALID_OPCODE);
	return NVME_SC_SUCCESS;
}

/* Only admin commands check for READY: I/O queues close when the controller leaves that state. */
static u16 find_op(struct nvt_cmd *cmd)
{
	const struct nvme_common_command *sqe = &cmd->sqe->common;
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;

	if (unlikely(READ_ONCE(cmd->sq->must_authenticate)))
		return NVT_DNR(NVME_SC_AUTH_REQUIRED);
	if (unlikely(!ctrl || (!cmd->sq->qid && READ_ONCE(ctrl->state) != NVT_CTRL_READY)))
		return NVT_DNR(NVME_SC_CMD_SEQ_ERROR);

	cmd->op = cmd->sq->qid ? nvt_io_op(sqe->opcode) : nvt_admin_op(ctrl, sqe->opcode);
	if (unlikely(!cmd->op))
		return nvt_field_error(cmd, common.opcode, NVME_SC_INVALID_OPCODE);
	/* Data must be described by an SGL. Fused commands and metadata are not supported. */
	if (unlikely(sqe->flags != NVME_CMD_SGL_METABUF))
		return nvt_field_error(cmd, common.flags, NVME_SC_INVALID_FIELD);
	return NVME_SC_SUCCESS;
}

/* Resets @cmd for the new entry in cmd->sqe, and advances the submission queue's head. */
void nvt_cmd_init(struct nvt_cmd *cmd)
{
	struct nvt_sq *sq = cmd->sq;

	cmd->op = NULL;
	cmd->len = 0;
	cmd->bvec = NULL;
	cmd->result = 0;
	cmd->error_offset = NVT_NO_ERROR_OFFSET;
	cmd->started_at = jiffies;
	cmd->nr_probes = 0;
	cmd->registration = 0;
	if (++sq->head >= sq->size)
		sq->head = 0;
}

/**
 * nvt_cmd_check() - decide whether a command can be executed now
 * @cmd: the command, which holds no namespace
 *
 * Return: an NVMe status. On success the command has its op and len, and its
 * ns if it needs one.
 */
u16 nvt_cmd_check(struct nvt_cmd *cmd)
{
	u16 status = unlikely(nvme_is_fabrics(cmd->sqe)) ? find_fabrics_op(cmd) : find_op(cmd);

	if (status || !cmd->op->check)
		return status;
	return cmd->op->check(cmd);
}

/* Makes @len bytes the command's data for the host: cut short, or followed by zeroes. */
void nvt_cmd_copy_out(struct nvt_cmd *cmd, const void *data, size_t len)
{
	struct iov_iter iter;
	size_t copied;

	iov_iter_bvec(&iter, ITER_DEST, cmd->bvec, cmd->nr_bvecs, cmd->len);
	copied = copy_to_iter(data, min_t(size_t, len, cmd->len), &iter);
	iov_iter_zero(cmd->len - copied, &iter);
}

/**
 * nvt_cmd_put_ns() - drop a command's reference to its namespace, if it has one
 * @cmd: the command; its ns is NULL afterwards
 */
void nvt_cmd_put_ns(struct nvt_cmd *cmd)
{
	if (cmd->admitted)
		nvt_resv_write_done(cmd);
	if (cmd->ns)
		nvt_ns_put(cmd->ns);
	cmd->ns = NULL;
}

/* Ends a command that has its status, and writes its completion entry. */
void nvt_cmd_finish(struct nvt_cmd *cmd, struct nvme_completion *cqe)
{
	struct nvt_sq *sq = cmd->sq;

	if (unlikely(cmd->status == NVME_SC_INTERNAL_PATH_ERROR))
		cmd->status = nvt_path_error_status(cmd);
	trace_nvt_cmd_done(cmd);
	nvt_cmd_put_ns(cmd);
	if (unlikely(cmd->status) && sq->ctrl)
		nvt_error_log_add(cmd);

	cqe->result.u64 = cpu_to_le64(cmd->result);
	cqe->sq_head = cpu_to_le16(sq->no_flow_control ? NVT_NO_SQ_HEAD : sq->head);
	cqe->sq_id = cpu_to_le16(sq->qid);
	cqe->command_id = cmd->sqe->common.command_id;
	/* Bit 0 is the phase tag, which fabrics don't use. */
	cqe->status = cpu_to_le16(cmd->status << 1);
}
