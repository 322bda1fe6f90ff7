// SPDX-License-Identifier: GPL-2.0-only
/* The commands that start and stop the firmware, and say what card this is. */
#include "link/link.h"
#include "memory/mkey.h"

#define BOARD_ID	"IBSTACK_MODEL"
/* The revision of the driver's interface in which an ordinary SRQ is an RMP object */
#define ISSI		1

static enum status enable_hca(struct command *cmd)
{
	if (GET(enable_hca_in, cmd->in, function_id))
		return STATUS_BAD_PARAMETER;
	card_reset(cmd->card);
	cmd->card->state = FIRMWARE_ENABLED;
	return STATUS_OK;
}

static enum status disable_hca(struct command *cmd)
{
	card_reset(cmd->card);
	return STATUS_OK;
}

static enum status init_hca(struct command *cmd)
{
	if (cmd->card->state != FIRMWARE_ENABLED)
		return STATUS_BAD_SYSTEM_STATE;
	cmd->card->state = FIRMWARE_RUNNING;
	link_update();
	return STATUS_OK;
}

/* Objects that are left by now are a leak of the driver's or of its users'. */
static enum status teardown_hca(struct command *cmd)
{
	objects_log_leaks(cmd->card);
	card_reset(cmd->card);
	cmd->card->state = FIRMWARE_ENABLED;
	return STATUS_OK;
}

static enum status query_issi(struct command *cmd)
{
	SET(query_issi_out, cmd->out, supported_issi_dw0, BIT(ISSI));
	return STATUS_OK;
}

static enum status set_issi(struct command *cmd)
{
	return GET(set_issi_in, cmd->in, current_issi) == ISSI ? STATUS_OK : STATUS_BAD_PARAMETER;
}

/* The model keeps its contexts in its own memory, so it asks for none of the guest's. */
static enum status query_pages(struct command *cmd)
{
	SET(query_pages_out, cmd->out, num_pages, 0);
	return STATUS_OK;
}

static enum status query_adapter(struct command *cmd)
{
	u8 *block = ADDR(query_adapter_out, cmd->out, query_adapter_struct);

	SET(query_adapter_param_block, block, ieee_vendor_id, VENDOR_OUI);
	memcpy(ADDR(query_adapter_param_block, block, vsd_contd_psid), BOARD_ID, sizeof(BOARD_ID));
	return STATUS_OK;
}

static enum status query_special_contexts(struct command *cmd)
{
	SET(query_special_contexts_out, cmd->out, null_mkey, NULL_MKEY);
	SET(query_special_contexts_out, cmd->out, terminate_scatter_list_mkey, MLX5_INVALID_LKEY);
	return STATUS_OK;
}

static enum status nop(struct command *cmd)
{
	return STATUS_OK;
}

const struct command_type startup_commands[] = {
	COMMAND_TYPE(ENABLE_HCA, enable_hca, enable_hca, .before_init = true),
	COMMAND_TYPE(DISABLE_HCA, disable_hca, disable_hca, .before_init = true),
	COMMAND_TYPE(INIT_HCA, init_hca, init_hca, .before_init = true),
	COMMAND_TYPE(TEARDOWN_HCA, teardown_hca, teardown_hca),
	COMMAND_TYPE(QUERY_ISSI, query_issi, query_issi, .before_init = true),
	COMMAND_TYPE(SET_ISSI, set_issi, set_issi, .before_init = true),
	COMMAND_TYPE(QUERY_PAGES, query_pages, query_pages, .before_init = true),
	COMMAND_TYPE(QUERY_ADAPTER, query_adapter, query_adapter, .before_init = true),
	COMMAND_TYPE(QUERY_SPECIAL_CONTEXTS, query_special_contexts, query_special_contexts),
	COMMAND_TYPE(QUERY_LAG, nop, query_lag),	/* zeros: the port is in no bond */
	COMMAND_TYPE(NOP, nop, nop, .before_init = true),
	{}
};
