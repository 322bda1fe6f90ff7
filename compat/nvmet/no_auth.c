// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the place of ib_nvmet's folder auth on a kernel without NVMe's authentication helpers.
 * No key is usable there, so Connect refuses every host that has one.
 */
#include "nvmet.h"

int nvt_auth_check_key(const char *text)
{
	return -EOPNOTSUPP;
}

void nvt_auth_release(struct nvt_sq *sq)
{
}

static u16 refuse(struct nvt_cmd *cmd)
{
	return nvt_field_error(cmd, fabrics.fctype, NVME_SC_INVALID_OPCODE);
}

const struct nvt_op nvt_op_auth_send = { .check = refuse };
const struct nvt_op nvt_op_auth_receive = { .check = refuse };
