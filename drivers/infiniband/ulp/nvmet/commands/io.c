// SPDX-License-Identifier: GPL-2.0-only
/*
 * The I/O commands: Read, Write, Flush, Write Zeroes and Dataset Management (DSM), which
 * deallocates blocks (NVMe 1.4, chapter 6). Each is checked and then handed to its
 * namespace's backend, and ends in nvt_io_done(). Force Unit Access (FUA) asks that the
 * data be durable before the command completes.
 */
#include "nvmet.h"
#include "trace.h"

#define NVT_DSM_RANGES		GENMASK(7, 0)	/* counted from 0 */

static_assert(NVME_DSM_MAX_RANGES * sizeof(struct nvme_dsm_range) <= PAGE_SIZE);

static u16 find_namespace(struct nvt_cmd *cmd)
{
	cmd->ns = nvt_ns_get(cmd->sq->ctrl->subsys, le32_to_cpu(cmd->sqe->common.nsid));
	if (unlikely(!cmd->ns))
		return nvt_field_error(cmd, common.nsid, NVME_SC_INVALID_NS);
	return NVME_SC_SUCCESS;
}

static u16 check_reservation(struct nvt_cmd *cmd)
{
	return cmd->ns->resv.enabled ? nvt_resv_admit(cmd) : NVME_SC_SUCCESS;
}

/* Finds the command's namespace, and checks that this port is a path to it for this host. */
u16 nvt_io_check_namespace(struct nvt_cmd *cmd, bool changes_data)
{
	u16 status = find_namespace(cmd);

	if (unlikely(status))
		return status;
	if (unlikely(changes_data && cmd->ns->read_only))
		return NVT_DNR(NVME_SC_NS_WRITE_PROTECTED);

	switch (READ_ONCE(cmd->sq->port->ana_state[READ_ONCE(cmd->ns->ana_group)])) {
	case NVME_ANA_INACCESSIBLE:
		return NVME_SC_ANA_INACCESSIBLE;
	case NVME_ANA_PERSISTENT_LOSS:
		return NVME_SC_ANA_PERSISTENT_LOSS;
	case NVME_ANA_CHANGE:
		return NVME_SC_ANA_TRANSITION;
	default:
		return check_reservation(cmd);
	}
}

static bool range_is_valid(const struct nvt_ns *ns, u64 slba, u64 nr_blocks)
{
	u64 blocks = READ_ONCE(ns->blocks);

	return slba <= blocks && nr_blocks <= blocks - slba;
}

/* The commands that have a range have it, and their control bits, in the same places. */
static u32 rw_blocks(const struct nvt_cmd *cmd)
{
	return le16_to_cpu(cmd->sqe->rw.length) + 1;
}

/* The offset in bytes of the command's range. */
loff_t nvt_io_pos(const struct nvt_cmd *cmd)
{
	return le64_to_cpu(cmd->sqe->rw.slba) << cmd->ns->block_shift;
}

/* The length in bytes of the command's range. */
loff_t nvt_io_bytes(const struct nvt_cmd *cmd)
{
	return (loff_t)rw_blocks(cmd) << cmd->ns->block_shift;
}

static bool rw_control(const struct nvt_cmd *cmd, u16 bit)
{
	return le16_to_cpu(cmd->sqe->rw.control) & bit;
}

static bool write_must_be_durable(const struct nvt_cmd *cmd)
{
	return rw_control(cmd, NVME_RW_FUA) ||
	       !READ_ONCE(cmd->sq->ctrl->features[NVME_FEAT_VOLATILE_WC]);
}

/* The check of a command that has a range, and moves no data. */
u16 nvt_io_check_range(struct nvt_cmd *cmd)
{
	u16 status = nvt_io_check_namespace(cmd, cmd->op->access == NVT_WRITES);

	if (status)
		return status;
	if (unlikely(!range_is_valid(cmd->ns, le64_to_cpu(cmd->sqe->rw.slba), rw_blocks(cmd))))
		return nvt_field_error(cmd, rw.slba, NVME_SC_LBA_RANGE);
	return NVME_SC_SUCCESS;
}

/* The check of a command whose data is as long as its range. */
u16 nvt_io_check_transfer(struct nvt_cmd *cmd)
{
	u16 status = nvt_io_check_range(cmd);

	if (status)
		return status;
	if (unlikely(nvt_io_bytes(cmd) > cmd->sq->port->max_transfer))
		return nvt_field_error(cmd, rw.length, NVME_SC_INVALID_FIELD);
	cmd->len = nvt_io_bytes(cmd);
	return NVME_SC_SUCCESS;
}

static void update_stats(struct nvt_stats __percpu *stats, const struct nvt_cmd *cmd, u16 status)
{
	if (unlikely(status)) {
		if ((status & NVME_SCT_MASK) == NVME_SCT_MEDIA_ERROR)
			this_cpu_inc(stats->media_errors);
	} else if (cmd->op->access == NVT_READS) {
		if (cmd->op != &nvt_op_verify)
			this_cpu_inc(stats->reads);
		this_cpu_add(stats->sectors_read, nvt_io_bytes(cmd) >> SECTOR_SHIFT);
	} else if (cmd->op == &nvt_op_write) {
		this_cpu_inc(stats->writes);
		this_cpu_add(stats->sectors_written, cmd->len >> SECTOR_SHIFT);
	}
}

/* The backend has finished the command, with 0 or an errno. Any context. */
void nvt_io_done(struct nvt_cmd *cmd, int err)
{
	u16 status = unlikely(err) ? nvt_backend_failed(cmd, err) : NVME_SC_SUCCESS;

	nvt_write_order_remove(cmd);
	update_stats(cmd->sq->ctrl->subsys->stats, cmd, status);
	if (cmd->ns)
		update_stats(cmd->ns->stats, cmd, status);
	nvt_cmd_complete(cmd, status);
}

static struct nvt_transfer rw_transfer(const struct nvt_cmd *cmd)
{
	bool write = cmd->op == &nvt_op_write;

	return (struct nvt_transfer){
		.pos = nvt_io_pos(cmd),
		.write = write,
		.fua = write && write_must_be_durable(cmd),
	};
}

static bool is_fua_read(const struct nvt_cmd *cmd)
{
	return cmd->op->access == NVT_READS && rw_control(cmd, NVME_RW_FUA);
}

/* A command that reads with FUA may see only durable data, so this flushes before it. */
int nvt_io_flush_for_read(const struct nvt_cmd *cmd)
{
	return is_fua_read(cmd) ? cmd->ns->backend->flush(cmd->ns) : 0;
}

static void transfer_run(struct nvt_cmd *cmd)
{
	struct nvt_transfer transfer = rw_transfer(cmd);
	int err = nvt_io_flush_for_read(cmd);

	if (err)
		nvt_io_done(cmd, err);
	else
		cmd->ns->backend->transfer(cmd, &transfer);
}

/*
 * Starts a read or write directly if the backend can do so without waiting. Everything else
 * goes to the store's workqueue, so that the poller can serve other commands.
 */
static u16 io_start(struct nvt_cmd *cmd)
{
	struct nvt_ns *ns = cmd->ns;

	if (cmd->run == transfer_run && ns->backend->start_transfer && !is_fua_read(cmd)) {
		struct nvt_transfer transfer = rw_transfer(cmd);

		ns->backend->start_transfer(cmd, &transfer);
	} else {
		nvt_cmd_queue_work(cmd, ns->store->wq);
	}
	return NVT_PENDING;
}

/* Starts a command that changes @len bytes at @pos, after earlier ones that overlap it. */
static u16 io_start_ordered(struct nvt_cmd *cmd, u64 pos, u64 len)
{
	u16 status = nvt_write_order_add(cmd, pos, pos + len - 1);

	if (status == NVT_PENDING)
		trace_nvt_cmd_waits(cmd->sq->ctrl, cmd->sq->qid, "earlier write");
	if (status)
		return status;
	return io_start(cmd);
}

static u16 read_execute(struct nvt_cmd *cmd)
{
	cmd->run = transfer_run;
	return io_start(cmd);
}

const struct nvt_op nvt_op_read = {
	.name = "read",
	.check = nvt_io_check_transfer,
	.execute = read_execute,
	.access = NVT_READS,
	.has_range = true,
};

static u16 write_execute(struct nvt_cmd *cmd)
{
	cmd->run = transfer_run;
	return io_start_ordered(cmd, nvt_io_pos(cmd), cmd->len);
}

const struct nvt_op nvt_op_write = {
	.name = "write",
	.check = nvt_io_check_transfer,
	.execute = write_execute,
	.access = NVT_WRITES,
	.has_range = true,
	.effects = NVME_CMD_EFFECTS_LBCC,
};

/* A Flush runs in any ANA state: Linux's host would report a Flush with an ANA error as done. */
static u16 flush_check(struct nvt_cmd *cmd)
{
	if (le32_to_cpu(cmd->sqe->common.nsid) == NVME_NSID_ALL)
		return NVME_SC_SUCCESS;
	return find_namespace(cmd) ?: check_reservation(cmd);
}

static void flush_run(struct nvt_cmd *cmd)
{
	nvt_io_done(cmd, cmd->ns->backend->flush(cmd->ns));
}

static void flush_all_run(struct nvt_cmd *cmd)
{
	nvt_io_done(cmd, nvt_subsys_flush(cmd->sq->ctrl->subsys));
}

static u16 flush_execute(struct nvt_cmd *cmd)
{
	if (cmd->ns) {
		cmd->run = flush_run;
		return io_start(cmd);
	}
	cmd->run = flush_all_run;
	nvt_cmd_queue_work(cmd, cmd->sq->ctrl->subsys->wq);
	return NVT_PENDING;
}

/* Flush (NVMe 1.4, section 6.8) */
const struct nvt_op nvt_op_flush = {
	.name = "flush",
	.check = flush_check,
	.execute = flush_execute,
	.access = NVT_WRITES,
};

/* Deallocates with or without the Deallocate bit, which Linux's host seldom sets. */
static void write_zeroes_run(struct nvt_cmd *cmd)
{
	struct nvt_ns *ns = cmd->ns;
	int err;

	err = ns->backend->zero(ns, nvt_io_pos(cmd), nvt_io_bytes(cmd));
	if (!err && write_must_be_durable(cmd))
		err = ns->backend->flush(ns);
	nvt_io_done(cmd, err);
}

static u16 write_zeroes_execute(struct nvt_cmd *cmd)
{
	cmd->run = write_zeroes_run;
	return io_start_ordered(cmd, nvt_io_pos(cmd), nvt_io_bytes(cmd));
}

const struct nvt_op nvt_op_write_zeroes = {
	.name = "write",
	.check = nvt_io_check_range,
	.execute = write_zeroes_execute,
	.access = NVT_WRITES,
	.has_range = true,
	.effects = NVME_CMD_EFFECTS_LBCC,
};

static bool dsm_deallocates(const struct nvt_cmd *cmd)
{
	return le32_to_cpu(cmd->sqe->dsm.attributes) & NVME_DSMGMT_AD;
}

static unsigned int dsm_nr_ranges(const struct nvt_cmd *cmd)
{
	return (le32_to_cpu(cmd->sqe->dsm.nr) & NVT_DSM_RANGES) + 1;
}

static u16 dsm_check(struct nvt_cmd *cmd)
{
	cmd->len = dsm_nr_ranges(cmd) * sizeof(struct nvme_dsm_range);
	return nvt_io_check_namespace(cmd, dsm_deallocates(cmd));
}

/* Returns the length in bytes of the command's range @index, and sets *@pos. */
static u64 dsm_range(const struct nvt_cmd *cmd, unsigned int index, u64 *pos)
{
	const struct nvme_dsm_range *ranges = nvt_cmd_data(cmd);

	*pos = le64_to_cpu(ranges[index].slba) << cmd->ns->block_shift;
	return (u64)le32_to_cpu(ranges[index].nlb) << cmd->ns->block_shift;
}

/* Whether the ranges of a DSM command include any of the bytes from @first to @last. */
bool nvt_dsm_overlaps(const struct nvt_cmd *cmd, u64 first, u64 last)
{
	for (unsigned int i = 0; i < dsm_nr_ranges(cmd); i++) {
		u64 pos, len = dsm_range(cmd, i, &pos);

		if (len && pos <= last && pos + len > first)
			return true;
	}
	return false;
}

/* Deallocation is advice, so a backend that can't do it has not failed. */
static void deallocate_run(struct nvt_cmd *cmd)
{
	int err = 0;

	for (unsigned int i = 0; i < dsm_nr_ranges(cmd) && !err; i++) {
		u64 pos, len = dsm_range(cmd, i, &pos);

		if (len)
			err = cmd->ns->backend->discard(cmd->ns, pos, len);
	}
	nvt_io_done(cmd, err == -EOPNOTSUPP ? 0 : err);
}

static u16 dsm_execute(struct nvt_cmd *cmd)
{
	const struct nvme_dsm_range *range = nvt_cmd_data(cmd);
	u64 first = U64_MAX, end = 0;

	for (unsigned int i = 0; i < dsm_nr_ranges(cmd); i++) {
		u64 pos, len = dsm_range(cmd, i, &pos);

		if (!range_is_valid(cmd->ns, le64_to_cpu(range[i].slba), le32_to_cpu(range[i].nlb)))
			return NVT_DNR(NVME_SC_LBA_RANGE);
		if (len) {
			first = min(first, pos);
			end = max(end, pos + len);
		}
	}
	if (!dsm_deallocates(cmd) || !end)
		return NVME_SC_SUCCESS;
	cmd->run = deallocate_run;
	return io_start_ordered(cmd, first, end - first);
}

/* Dataset Management (NVMe 1.4, section 6.7) */
const struct nvt_op nvt_op_dsm = {
	.name = "discard",
	.check = dsm_check,
	.execute = dsm_execute,
	.access = NVT_WRITES,
	/* Linux's host sends room for 256 ranges, however many there are. */
	.long_sgl = true,
	.effects = NVME_CMD_EFFECTS_LBCC,
};
