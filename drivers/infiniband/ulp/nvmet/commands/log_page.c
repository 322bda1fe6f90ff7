// SPDX-License-Identifier: GPL-2.0-only
/*
 * The admin command Get Log Page (NVMe 1.4, section 5.14). The whole page is built under
 * nvt_lock, and the part that the host asked for is copied out. log_filler() maps a log
 * identifier (LID) to the function that builds the page.
 */
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/unaligned.h>

#include "nvmet.h"

#define NVT_LOG_RETAIN_EVENT	BIT(7)		/* in the byte of the log specific field */
#define NVT_LOG_INDEX_OFFSET	BIT(23)		/* in dword 14 */
#define NVT_LOG_MI_EFFECTS	0x13
#define NVT_SECTORS_PER_UNIT	1000		/* in one of SMART's "data units" */

/* Adds a failed command to its controller's error log. */
void nvt_error_log_add(const struct nvt_cmd *cmd)
{
	const struct nvme_command *sqe = cmd->sqe;
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	struct nvme_error_slot error = {
		.sqid = cpu_to_le16(cmd->sq->qid),
		.cmdid = (__force __le16)sqe->common.command_id,
		.status_field = cpu_to_le16(cmd->status << 1),
		.param_error_location = cpu_to_le16(cmd->error_offset),
	};

	if (!nvme_is_fabrics(sqe))
		error.nsid = sqe->common.nsid;
	if (cmd->op && cmd->op->has_range)
		error.lba = sqe->rw.slba;

	guard(spinlock)(&ctrl->error_lock);
	error.error_count = cpu_to_le64(++ctrl->nr_errors);
	ctrl->errors[ctrl->nr_errors % NVT_ERROR_SLOTS] = error;
}

static size_t fill_errors(struct nvt_cmd *cmd, void *page)
{
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	struct nvme_error_slot *log = page;

	guard(spinlock)(&ctrl->error_lock);
	for (unsigned int age = 0; age < NVT_ERROR_SLOTS; age++)
		log[age] = ctrl->errors[(ctrl->nr_errors - age) % NVT_ERROR_SLOTS];
	return sizeof(ctrl->errors);
}

/* The counts are of commands that succeeded, through any controller of the subsystem. */
static size_t fill_smart(struct nvt_cmd *cmd, void *page)
{
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	struct nvt_stats __percpu *stats = cmd->ns ? cmd->ns->stats : ctrl->subsys->stats;
	struct nvme_smart_log *log = page;
	struct nvt_stats sum = {};
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct nvt_stats *part = per_cpu_ptr(stats, cpu);

		sum.reads += READ_ONCE(part->reads);
		sum.writes += READ_ONCE(part->writes);
		sum.sectors_read += READ_ONCE(part->sectors_read);
		sum.sectors_written += READ_ONCE(part->sectors_written);
		sum.media_errors += READ_ONCE(part->media_errors);
	}
	log->avail_spare = 100;
	put_unaligned_le64(sum.reads, log->host_reads);
	put_unaligned_le64(sum.writes, log->host_writes);
	put_unaligned_le64(DIV_ROUND_UP_ULL(sum.sectors_read, NVT_SECTORS_PER_UNIT),
			   log->data_units_read);
	put_unaligned_le64(DIV_ROUND_UP_ULL(sum.sectors_written, NVT_SECTORS_PER_UNIT),
			   log->data_units_written);
	put_unaligned_le64(sum.media_errors, log->media_errors);
	put_unaligned_le64(div_u64(ktime_get_seconds() - ctrl->subsys->created, 60 * 60),
			   log->power_on_hours);
	scoped_guard(spinlock, &ctrl->error_lock)
		put_unaligned_le64(ctrl->nr_errors, log->num_err_log_entries);
	return sizeof(*log);
}

static size_t fill_firmware(struct nvt_cmd *cmd, void *page)
{
	const char *firmware = cmd->sq->ctrl->subsys->firmware;
	struct nvme_fw_slot_info_log *log = page;

	log->afi = 1;	/* the active firmware is in slot 1 */
	memcpy_and_pad(&log->frs[0], sizeof(log->frs[0]), firmware, strlen(firmware), ' ');
	return sizeof(*log);
}

static int compare_nsids(const void *a, const void *b)
{
	return *(const u32 *)a < *(const u32 *)b ? -1 : 1;
}

static size_t fill_changed_namespaces(struct nvt_cmd *cmd, void *page)
{
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	__le32 *log = page;

	if (ctrl->nr_changed > NVME_MAX_CHANGED_NAMESPACES) {
		log[0] = cpu_to_le32(NVME_NSID_ALL);
	} else {
		sort(ctrl->changed_nsids, ctrl->nr_changed, sizeof(u32), compare_nsids, NULL);
		for (unsigned int i = 0; i < ctrl->nr_changed; i++)
			log[i] = cpu_to_le32(ctrl->changed_nsids[i]);
	}
	return NVME_MAX_CHANGED_NAMESPACES * sizeof(*log);
}

static __le32 op_effects(const struct nvt_op *op)
{
	return cpu_to_le32(op ? NVME_CMD_EFFECTS_CSUPP | op->effects : 0);
}

/*
 * The log Commands Supported and Effects (NVMe 1.4, section 5.14.1.5). Another command set than
 * NVM has no I/O commands here. That is no error, since nvme-cli asks for each set that it knows.
 */
static size_t fill_effects(struct nvt_cmd *cmd, void *page)
{
	struct nvme_effects_log *log = page;

	for (int opcode = 0; opcode <= U8_MAX; opcode++) {
		log->acs[opcode] = op_effects(nvt_admin_op(cmd->sq->ctrl, opcode));
		if (cmd->sqe->get_log_page.csi == NVME_CSI_NVM)
			log->iocs[opcode] = op_effects(nvt_io_op(opcode));
	}
	return sizeof(*log);
}

/* The log Feature Identifiers Supported and Effects */
static size_t fill_features(struct nvt_cmd *cmd, void *page)
{
	__le32 *log = page;

	for (int fid = 0; fid <= U8_MAX; fid++)
		log[fid] = cpu_to_le32(nvt_feature_effects(cmd->sq->ctrl, fid));
	return (U8_MAX + 1) * sizeof(*log);
}

/* The log of the Management Interface's commands is mandatory, though there is none to list. */
static size_t fill_mi_effects(struct nvt_cmd *cmd, void *page)
{
	return SZ_4K;
}

/*
 * The most that the ANA log can hold. Hosts compute this size from Identify, and may read that
 * much. It also serves as the buffer size for every other log but the discovery log.
 */
#define NVT_ANA_LOG_SIZE	(sizeof(struct nvme_ana_rsp_hdr) + \
				 NVT_MAX_NAMESPACES * sizeof(__le32) + \
				 NVT_MAX_ANA_GROUP * sizeof(struct nvme_ana_group_desc))

static size_t fill_ana(struct nvt_cmd *cmd, void *page)
{
	bool groups_only = cmd->sqe->get_log_page.lsp & NVME_ANA_LOG_RGO;
	DECLARE_BITMAP(groups, NVT_MAX_ANA_GROUP + 1) = {};
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	struct nvme_ana_rsp_hdr *header = page;
	void *pos = header + 1;
	unsigned long group, nsid;
	struct nvt_ns *ns;

	xa_for_each(&ctrl->subsys->namespaces, nsid, ns)
		__set_bit(ns->ana_group, groups);
	header->chgcnt = cpu_to_le64(ctrl->ana_changes);
	header->ngrps = cpu_to_le16(bitmap_weight(groups, NVT_MAX_ANA_GROUP + 1));

	for_each_set_bit(group, groups, NVT_MAX_ANA_GROUP + 1) {
		struct nvme_ana_group_desc *desc = pos;
		u32 nr = 0;

		xa_for_each(&ctrl->subsys->namespaces, nsid, ns) {
			if (ns->ana_group == group && !groups_only)
				desc->nsids[nr++] = cpu_to_le32(nsid);
		}
		desc->grpid = cpu_to_le32(group);
		desc->nnsids = cpu_to_le32(nr);
		put_unaligned_le64(ctrl->ana_changes, &desc->chgcnt);
		desc->state = nvt_ctrl_ana_state(ctrl, group);
		pos += struct_size(desc, nsids, nr);
	}
	return NVT_ANA_LOG_SIZE;
}

/* Fills a zeroed page of NVT_ANA_LOG_SIZE, or the discovery log's size; returns its length. */
typedef size_t (*log_fill_fn)(struct nvt_cmd *cmd, void *page);

static log_fill_fn log_filler(const struct nvt_ctrl *ctrl, u8 lid);

/* The log Supported Log Pages */
static size_t fill_supported(struct nvt_cmd *cmd, void *page)
{
	__le32 *log = page;

	for (int lid = 0; lid <= U8_MAX; lid++)
		log[lid] = cpu_to_le32(log_filler(cmd->sq->ctrl, lid) ? NVME_LIDS_LSUPP : 0);
	return (U8_MAX + 1) * sizeof(*log);
}

static log_fill_fn log_filler(const struct nvt_ctrl *ctrl, u8 lid)
{
	switch (lid) {
	case NVME_LOG_SUPPORTED:
		return fill_supported;
	case NVME_LOG_ERROR:
		return fill_errors;
	case NVME_LOG_FEATURES:
		return fill_features;
	case NVT_LOG_MI_EFFECTS:
		return fill_mi_effects;
	}
	if (nvt_ctrl_is_discovery(ctrl))
		return lid == NVME_LOG_DISC ? nvt_discovery_log_fill : NULL;

	switch (lid) {
	case NVME_LOG_SMART:
		return fill_smart;
	case NVME_LOG_FW_SLOT:
		return fill_firmware;
	case NVME_LOG_CHANGED_NS:
		return fill_changed_namespaces;
	case NVME_LOG_CMD_EFFECTS:
		return fill_effects;
	case NVME_LOG_ANA:
		return fill_ana;
	case NVME_LOG_RESERVATION:
		return nvt_resv_log_fill;
	default:
		return NULL;
	}
}

static u16 get_log_page_check(struct nvt_cmd *cmd)
{
	const struct nvme_get_log_page_command *sqe = &cmd->sqe->get_log_page;
	u64 dwords = ((u64)le16_to_cpu(sqe->numdu) << 16 | le16_to_cpu(sqe->numdl)) + 1;
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	u32 nsid = le32_to_cpu(sqe->nsid);

	if (!log_filler(ctrl, sqe->lid))
		return nvt_field_error(cmd, get_log_page.lid, NVME_SC_INVALID_LOG_PAGE);
	/* The offset must be in bytes, and not an index. */
	if (le32_to_cpu(cmd->sqe->common.cdw14) & NVT_LOG_INDEX_OFFSET)
		return nvt_field_error(cmd, common.cdw14, NVME_SC_INVALID_FIELD);
	if (dwords > NVT_MAX_TRANSFER / sizeof(u32))
		return nvt_field_error(cmd, get_log_page.numdl, NVME_SC_INVALID_FIELD);
	if (!IS_ALIGNED(le64_to_cpu(sqe->lpo), sizeof(u32)))
		return nvt_field_error(cmd, get_log_page.lpo, NVME_SC_INVALID_FIELD);
	if (sqe->lid == NVME_LOG_SMART && nsid && nsid != NVME_NSID_ALL) {
		cmd->ns = nvt_ns_get(ctrl->subsys, nsid);
		if (!cmd->ns)
			return nvt_field_error(cmd, get_log_page.nsid, NVME_SC_INVALID_NS);
	}
	cmd->len = dwords * sizeof(u32);
	return NVME_SC_SUCCESS;
}

static u16 get_log_page_execute(struct nvt_cmd *cmd)
{
	const struct nvme_get_log_page_command *sqe = &cmd->sqe->get_log_page;
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	u64 offset = le64_to_cpu(sqe->lpo);
	size_t size;

	guard(mutex)(&nvt_lock);
	size = sqe->lid == NVME_LOG_DISC ? nvt_discovery_log_max(ctrl->port) : NVT_ANA_LOG_SIZE;

	void *page __free(kvfree) = kvzalloc(size, GFP_KERNEL);

	if (!page)
		return NVME_SC_INTERNAL;
	size = log_filler(ctrl, sqe->lid)(cmd, page);
	if (offset > size)
		return nvt_field_error(cmd, get_log_page.lpo, NVME_SC_INVALID_FIELD);

	nvt_cmd_copy_out(cmd, page + offset, size - offset);
	if (!(sqe->lsp & NVT_LOG_RETAIN_EVENT)) {
		nvt_notice_log_read(ctrl, sqe->lid);
		if (sqe->lid == NVME_LOG_CHANGED_NS)
			ctrl->nr_changed = 0;
	}
	if (sqe->lid == NVME_LOG_RESERVATION && !offset && cmd->len >= size)
		nvt_resv_log_advance(ctrl);
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_get_log_page = {
	.check = get_log_page_check,
	.execute = get_log_page_execute,
	.discovery = true,
};
