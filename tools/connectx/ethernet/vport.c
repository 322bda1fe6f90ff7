// SPDX-License-Identifier: GPL-2.0-only
/* The Ethernet port as the driver sees it: its address, state and counters, and its RoCE GIDs. */
#include "ethernet/ethernet.h"

#define FCS_BYTES	4

void ethernet_receive(struct card *card, const u8 *bytes, size_t length, u32 looped_from)
{
	struct frame frame;

	if (length < ETH_HLEN || length + FCS_BYTES > card->port.mtu) {
		card->port.counters[RECEIVE_ERRORS]++;
		return;
	}
	frame_parse(&frame, bytes, length);
	frame.looped_from = looped_from;
	if (!roce_receive(card, &frame))
		steering_receive(card, &frame);
}

static enum status query_nic_vport_context(struct command *cmd)
{
	u8 *context = ADDR(query_nic_vport_context_out, cmd->out, nic_vport_context);
	struct card *card = cmd->card;

	SET(nic_vport_context, context, roce_en, card->port.roce_enabled);
	SET(nic_vport_context, context, mtu, card->port.mtu);
	SET(nic_vport_context, context, system_image_guid, port_guid(card));
	SET(nic_vport_context, context, node_guid, port_guid(card));
	SET(nic_vport_context, context, port_guid, port_guid(card));
	SET(nic_vport_context, context, qkey_violation_counter,
	    get_bits(card->port.info, PI_Q_KEY_VIOLATIONS));
	port_mac(card, ADDR(nic_vport_context, context, permanent_address.mac_addr_47_32));
	return STATUS_OK;
}

/* The lists of addresses are for a switch between virtual functions, and there are none. */
static enum status modify_nic_vport_context(struct command *cmd)
{
	if (GET(modify_nic_vport_context_in, cmd->in, field_select.roce_en))
		cmd->card->port.roce_enabled =
			GET(modify_nic_vport_context_in, cmd->in, nic_vport_context.roce_en);
	return STATUS_OK;
}

static enum status query_vport_state(struct command *cmd)
{
	SET(query_vport_state_out, cmd->out, admin_state, !cmd->card->port.disabled);
	SET(query_vport_state_out, cmd->out, state, port_state(&cmd->card->port) == PORT_ACTIVE);
	return STATUS_OK;
}

/* It counts packets, RoCE's among them. The port's registers count the bytes. */
static enum status query_vport_counter(struct command *cmd)
{
	const u64 *counters = cmd->card->port.counters;
	u8 *out = cmd->out;

	SET(query_vport_counter_out, out, received_eth_unicast.packets, counters[RECEIVED_UNICAST]);
	SET(query_vport_counter_out, out, transmitted_eth_unicast.packets, counters[SENT_UNICAST]);
	SET(query_vport_counter_out, out, received_eth_multicast.packets,
	    counters[RECEIVED_MULTICAST]);
	SET(query_vport_counter_out, out, transmitted_eth_multicast.packets,
	    counters[SENT_MULTICAST]);
	return STATUS_OK;
}

/* An address of zeros clears the entry. */
static enum status set_roce_address(struct command *cmd)
{
	u16 index = GET(set_roce_address_in, cmd->in, roce_address_index);

	if (index >= NUM_ROCE_ADDRESSES)
		return STATUS_BAD_PARAMETER;
	memcpy(cmd->card->port.roce_addresses[index],
	       ADDR(set_roce_address_in, cmd->in, roce_address),
	       IFC_BYTES(roce_addr_layout));
	return STATUS_OK;
}

static enum status query_roce_address(struct command *cmd)
{
	u16 index = GET(query_roce_address_in, cmd->in, roce_address_index);

	if (index >= NUM_ROCE_ADDRESSES)
		return STATUS_BAD_PARAMETER;
	memcpy(ADDR(query_roce_address_out, cmd->out, roce_address),
	       cmd->card->port.roce_addresses[index], IFC_BYTES(roce_addr_layout));
	return STATUS_OK;
}

const struct command_type vport_commands[] = {
	COMMAND_TYPE(QUERY_NIC_VPORT_CONTEXT, query_nic_vport_context, query_nic_vport_context),
	COMMAND_TYPE(MODIFY_NIC_VPORT_CONTEXT, modify_nic_vport_context, modify_nic_vport_context),
	COMMAND_TYPE(QUERY_VPORT_STATE, query_vport_state, query_vport_state),
	COMMAND_TYPE(QUERY_VPORT_COUNTER, query_vport_counter, query_vport_counter),
	COMMAND_TYPE(SET_ROCE_ADDRESS, set_roce_address, set_roce_address),
	COMMAND_TYPE(QUERY_ROCE_ADDRESS, query_roce_address, query_roce_address),
	{}
};
