// SPDX-License-Identifier: GPL-2.0-only
/*
 * The admin command Identify, with which a host learns what a controller supports and
 * which namespaces it has (NVMe Base 2.1, section 5.1.13). The command's Controller or
 * Namespace Structure field (CNS) selects the 4 KiB structure to return. Some structures belong
 * to a command set, and the only one here is NVM, the set for disks of blocks.
 */
#include <linux/blkdev.h>
#include <linux/unaligned.h>

#include "nvmet.h"

static_assert(sizeof(struct nvme_id_ctrl) == NVME_IDENTIFY_DATA_SIZE);
static_assert(sizeof(struct nvme_id_ns) == NVME_IDENTIFY_DATA_SIZE);
static_assert(NVT_MAX_NAMESPACES * sizeof(__le32) <= NVME_IDENTIFY_DATA_SIZE);

#define NVT_SGLS_SUPPORTED	BIT(0)
#define NVT_SGLS_KEYED		BIT(2)
#define NVT_SGLS_OFFSET		BIT(20)
#define NVT_LPA_SMART_PER_NS	BIT(0)
#define NVT_LPA_EXTENDED	BIT(2)
#define NVT_LPA_SUPPORT_LOGS	BIT(5)
#define NVT_ONCS_VERIFY		BIT(7)
#define NVT_FRMW_ONE_FIXED_SLOT	(BIT(0) | 1 << 1)
#define NVT_VWC_FLUSH_ALL	(3 << 1)
#define NVT_ANACAP_ALL_STATES	GENMASK(4, 0)
#define NVT_ANA_TRANSITION_SECS	10
#define NVT_ABORT_LIMIT		4
#define NVT_CAPSULE_UNIT	16
#define NVT_DLFEAT_ZEROES_UNMAP	BIT(3)
#define NVT_RESCAP_ALL_TYPES	GENMASK(6, 1)
#define NVT_RESCAP_IEKEY_1_3	BIT(7)		/* only Register can ignore a key */
#define NVT_NSTAT_READY		BIT(0)
#define NVT_CNS_COMMAND_SETS	0x1c
#define NVT_NVM_VERSION		NVME_VS(1, 1, 0)
#define NVT_NVM_VERSION_OFFSET	20		/* in the command set's Identify Controller */

static void identify_io_ctrl(const struct nvt_sq *sq, struct nvme_id_ctrl *id)
{
	id->cntrltype = NVME_CTRL_IO;
	id->cmic = NVME_CTRL_CMIC_MULTI_PORT | NVME_CTRL_CMIC_MULTI_CTRL | NVME_CTRL_CMIC_ANA;
	id->acl = NVT_ABORT_LIMIT - 1;
	id->frmw = NVT_FRMW_ONE_FIXED_SLOT;
	id->lpa |= NVT_LPA_SMART_PER_NS | NVME_CTRL_LPA_CMD_EFFECTS_LOG;
	id->anatt = NVT_ANA_TRANSITION_SECS;
	id->anacap = NVT_ANACAP_ALL_STATES;
	id->anagrpmax = cpu_to_le32(NVT_MAX_ANA_GROUP);
	id->nanagrpid = cpu_to_le32(NVT_MAX_ANA_GROUP);
	id->sqes = NVME_NVM_IOSQES << 4 | NVME_NVM_IOSQES;
	id->cqes = NVME_NVM_IOCQES << 4 | NVME_NVM_IOCQES;
	id->nn = cpu_to_le32(sq->ctrl->subsys->max_nsid);
	id->mnan = cpu_to_le32(NVT_MAX_NAMESPACES);
	id->oncs = cpu_to_le16(NVME_CTRL_ONCS_COMPARE | NVME_CTRL_ONCS_DSM | NVT_ONCS_VERIFY |
			       NVME_CTRL_ONCS_WRITE_ZEROES | NVME_CTRL_ONCS_RESERVATIONS);
	id->ctratt |= cpu_to_le32(NVME_CTRL_ATTR_RHII);
	id->vwc = NVME_CTRL_VWC_PRESENT | NVT_VWC_FLUSH_ALL;
	id->ioccsz = cpu_to_le32((sizeof(struct nvme_command) + sq->inline_size) /
				 NVT_CAPSULE_UNIT);
	id->iorcsz = cpu_to_le32(sizeof(struct nvme_completion) / NVT_CAPSULE_UNIT);
	id->msdbd = 1;
}

/* The Identify Controller data structure (NVMe 1.4, section 5.15.2.2) */
static void identify_ctrl(const struct nvt_sq *sq, struct nvme_id_ctrl *id)
{
	const struct nvt_ctrl *ctrl = sq->ctrl;
	const struct nvt_subsys *subsys = ctrl->subsys;

	guard(mutex)(&nvt_lock);
	memcpy_and_pad(id->sn, sizeof(id->sn), subsys->serial, strlen(subsys->serial), ' ');
	memcpy_and_pad(id->mn, sizeof(id->mn), subsys->model, strlen(subsys->model), ' ');
	memcpy_and_pad(id->fr, sizeof(id->fr), subsys->firmware, strlen(subsys->firmware), ' ');
	id->vid = cpu_to_le16(subsys->vendor_id);
	id->ssvid = cpu_to_le16(subsys->subsys_vendor_id);
	put_unaligned_le24(subsys->ieee_oui, id->ieee);
	strscpy(id->subnqn, ctrl->subnqn);
	id->cntlid = cpu_to_le16(ctrl->cntlid);
	id->ver = cpu_to_le32(subsys->version);
	id->mdts = ilog2(ctrl->port->max_transfer / SZ_4K);
	id->oaes = cpu_to_le32(nvt_notices_supported(ctrl));
	id->ctratt = cpu_to_le32(NVME_CTRL_ATTR_HID_128_BIT | NVME_CTRL_ATTR_TBKAS);
	id->aerl = NVT_MAX_AERS - 1;
	id->lpa = NVT_LPA_EXTENDED | NVT_LPA_SUPPORT_LOGS;
	id->elpe = NVT_ERROR_SLOTS - 1;
	id->kas = cpu_to_le16(NVT_KATO_UNIT_MS / 100);
	id->maxcmd = cpu_to_le16(ctrl->port->max_queue_size);
	id->sgls = cpu_to_le32(NVT_SGLS_SUPPORTED | NVT_SGLS_KEYED |
			       (sq->inline_size ? NVT_SGLS_OFFSET : 0));

	if (nvt_ctrl_is_discovery(ctrl))
		id->cntrltype = NVME_CTRL_DISC;
	else
		identify_io_ctrl(sq, id);
}

/* Converts bytes to blocks minus one, which is how Identify gives sizes. */
static __le16 zero_based_blocks(const struct nvt_ns *ns, u32 bytes)
{
	return cpu_to_le16(clamp(bytes >> ns->block_shift, 1U, U16_MAX + 1U) - 1);
}

static void identify_device_geometry(const struct nvt_ns *ns, struct nvme_id_ns *id)
{
	struct block_device *bdev = file_bdev(ns->file);

	id->npwg = zero_based_blocks(ns, bdev_io_min(bdev));
	id->npwa = id->npwg;
	id->npdg = zero_based_blocks(ns, bdev_discard_granularity(bdev));
	id->npda = id->npdg;
	id->nows = zero_based_blocks(ns, bdev_io_opt(bdev));

	/*
	 * Hosts take the atomic write unit as the physical sector size. A partition that
	 * starts in the middle of a physical sector has no such unit.
	 */
	if (bdev_alignment_offset(bdev))
		return;
	id->nsfeat |= NVME_NS_FEAT_ATOMICS;
	id->nawupf = zero_based_blocks(ns, bdev_physical_block_size(bdev));
	id->nawun = id->nawupf;
	id->nabspf = id->nawupf;
	id->nabsn = id->nawupf;
}

/* Prefer writes of whole file system blocks. A file has no atomic write unit to report. */
static void identify_file_geometry(const struct nvt_ns *ns, struct nvme_id_ns *id)
{
	id->npwg = zero_based_blocks(ns, min(i_blocksize(ns->store->inode), SZ_4K));
	id->npwa = id->npwg;
	id->npdg = id->npwg;
	id->npda = id->npwg;
}

static u8 reservation_capabilities(const struct nvt_ns *ns)
{
	return ns->resv.enabled ? NVT_RESCAP_ALL_TYPES | NVT_RESCAP_IEKEY_1_3 : 0;
}

/* The I/O Command Set Independent Identify Namespace data structure */
static void identify_ns_independent(const struct nvt_ns *ns, struct nvme_id_ns_cs_indep *id)
{
	id->nmic = NVME_NS_NMIC_SHARED;
	id->rescap = reservation_capabilities(ns);
	id->anagrpid = cpu_to_le32(READ_ONCE(ns->ana_group));
	id->nsattr = ns->read_only ? NVME_NS_ATTR_RO : 0;
	id->nstat = NVT_NSTAT_READY;
}

/* The Identify Namespace data structure (NVMe 1.4, section 5.15.2.1) */
static void identify_ns(struct nvt_ns *ns, const struct nvt_port *port, struct nvme_id_ns *id)
{
	u32 group = READ_ONCE(ns->ana_group);
	u8 ana_state = READ_ONCE(port->ana_state[group]);

	nvt_ns_revalidate(ns);
	id->nsze = cpu_to_le64(READ_ONCE(ns->blocks));
	id->ncap = id->nsze;
	if (ana_state != NVME_ANA_INACCESSIBLE && ana_state != NVME_ANA_PERSISTENT_LOSS)
		id->nuse = id->nsze;
	id->nmic = NVME_NS_NMIC_SHARED;
	id->rescap = reservation_capabilities(ns);
	id->anagrpid = cpu_to_le32(group);
	id->nsattr = ns->read_only ? NVME_NS_ATTR_RO : 0;
	export_uuid(id->nguid, &ns->nguid);
	id->lbaf[0].ds = ns->block_shift;
	id->dlfeat = NVT_DLFEAT_ZEROES_UNMAP;
	id->nsfeat = BIT(NVME_NS_FEAT_OPTPERF_SHIFT);
	if (S_ISBLK(ns->store->inode->i_mode))
		identify_device_geometry(ns, id);
	else
		identify_file_geometry(ns, id);
}

static void identify_ns_list(struct nvt_subsys *subsys, u32 after, __le32 *list)
{
	unsigned int nr = 0;
	unsigned long nsid;
	struct nvt_ns *ns;

	guard(mutex)(&nvt_lock);
	xa_for_each_start(&subsys->namespaces, nsid, ns, after + 1)
		list[nr++] = cpu_to_le32(nsid);
}

static void *append_descriptor(void *pos, u8 type, const void *value, u8 len)
{
	struct nvme_ns_id_desc *desc = pos;

	desc->nidt = type;
	desc->nidl = len;
	memcpy(pos + sizeof(*desc), value, len);
	return pos + sizeof(*desc) + len;
}

static void identify_ns_descriptors(const struct nvt_ns *ns, void *pos)
{
	const u8 csi = NVME_CSI_NVM;

	if (!uuid_is_null(&ns->uuid))
		pos = append_descriptor(pos, NVME_NIDT_UUID, &ns->uuid, NVME_NIDT_UUID_LEN);
	if (!uuid_is_null(&ns->nguid))
		pos = append_descriptor(pos, NVME_NIDT_NGUID, &ns->nguid, NVME_NIDT_NGUID_LEN);
	append_descriptor(pos, NVME_NIDT_CSI, &csi, NVME_NIDT_CSI_LEN);
}

static bool cns_names_command_set(u8 cns)
{
	return cns == NVME_ID_CNS_CS_NS || cns == NVME_ID_CNS_CS_CTRL ||
	       cns == NVME_ID_CNS_NS_ACTIVE_LIST_CS;
}

static u16 identify_check(struct nvt_cmd *cmd)
{
	u32 nsid = le32_to_cpu(cmd->sqe->identify.nsid);
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	u8 cns = cmd->sqe->identify.cns;

	cmd->len = NVME_IDENTIFY_DATA_SIZE;
	if (cns == NVME_ID_CNS_CTRL)
		return NVME_SC_SUCCESS;
	if (nvt_ctrl_is_discovery(ctrl))
		return nvt_field_error(cmd, identify.cns, NVME_SC_INVALID_FIELD);
	if (cns_names_command_set(cns) && cmd->sqe->identify.csi != NVME_CSI_NVM)
		return nvt_field_error(cmd, identify.csi, NVME_SC_INVALID_FIELD);

	switch (cns) {
	case NVME_ID_CNS_CS_CTRL:
	case NVT_CNS_COMMAND_SETS:
		return NVME_SC_SUCCESS;
	case NVME_ID_CNS_NS:
	case NVME_ID_CNS_CS_NS:
	case NVME_ID_CNS_NS_CS_INDEP:
		/* cmd->ns stays NULL for an inactive namespace, which is described by zeroes. */
		if (!nsid || nsid > READ_ONCE(ctrl->subsys->max_nsid))
			break;
		cmd->ns = nvt_ns_get(ctrl->subsys, nsid);
		return NVME_SC_SUCCESS;
	case NVME_ID_CNS_NS_ACTIVE_LIST:
	case NVME_ID_CNS_NS_ACTIVE_LIST_CS:
		if (nsid >= NVME_NSID_ALL - 1)
			break;
		return NVME_SC_SUCCESS;
	case NVME_ID_CNS_NS_DESC_LIST:
		cmd->ns = nvt_ns_get(ctrl->subsys, nsid);
		if (!cmd->ns)
			break;
		return NVME_SC_SUCCESS;
	default:
		return nvt_field_error(cmd, identify.cns, NVME_SC_INVALID_FIELD);
	}
	return nvt_field_error(cmd, identify.nsid, NVME_SC_INVALID_NS);
}

static u16 identify_execute(struct nvt_cmd *cmd)
{
	struct nvt_ctrl *ctrl = cmd->sq->ctrl;
	void *data = nvt_cmd_data(cmd);

	memset(data, 0, NVME_IDENTIFY_DATA_SIZE);
	switch (cmd->sqe->identify.cns) {
	case NVME_ID_CNS_CTRL:
		identify_ctrl(cmd->sq, data);
		break;
	case NVME_ID_CNS_NS:
		if (cmd->ns)
			identify_ns(cmd->ns, ctrl->port, data);
		break;
	case NVME_ID_CNS_NS_CS_INDEP:
		if (cmd->ns)
			identify_ns_independent(cmd->ns, data);
		break;
	case NVME_ID_CNS_NS_ACTIVE_LIST:
	case NVME_ID_CNS_NS_ACTIVE_LIST_CS:
		identify_ns_list(ctrl->subsys, le32_to_cpu(cmd->sqe->identify.nsid), data);
		break;
	case NVME_ID_CNS_NS_DESC_LIST:
		identify_ns_descriptors(cmd->ns, data);
		break;
	case NVME_ID_CNS_CS_NS:
		/* It describes metadata and protection information, and there are none. */
		break;
	case NVME_ID_CNS_CS_CTRL:
		/* The zeroes say that no command has a limit of its own. */
		put_unaligned_le32(NVT_NVM_VERSION, data + NVT_NVM_VERSION_OFFSET);
		break;
	case NVT_CNS_COMMAND_SETS:
		put_unaligned_le64(BIT(NVME_CSI_NVM), data);
		break;
	}
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_identify = {
	.check = identify_check,
	.execute = identify_execute,
	.discovery = true,
};
