// SPDX-License-Identifier: GPL-2.0-only
/*
 * The subnet management agent's tables: GUIDInfo, partition keys (P_Keys), the mapping
 * of service levels to virtual lanes (SL to VL), VL arbitration, and a switch's linear
 * and multicast forwarding tables (LFT and MFT). One request reads or writes one block
 * of a table, and its attribute modifier says which block.
 */
#include "fabric/agents/internal.h"

#define PKEYS_PER_BLOCK		32
#define PKEY_PORT		GENMASK(31, 16)
#define PKEY_BLOCK		GENMASK(15, 0)

#define SL_MAP_ALL_INPUTS	BIT(17)
#define SL_MAP_ALL_OUTPUTS	BIT(16)
#define SL_MAP_INPUT		GENMASK(15, 8)
#define SL_MAP_OUTPUT		GENMASK(7, 0)

#define ARBITRATION_BLOCK	GENMASK(31, 16)
#define ARBITRATION_PORT	GENMASK(15, 0)
#define ARBITRATION_LOW		1
#define ARBITRATION_HIGH	3

#define LFT_BLOCK_SIZE		64

#define MFT_BLOCK_SIZE		32
#define MFT_POSITION		GENMASK(31, 28)
#define MFT_BLOCK		GENMASK(8, 0)

/* A switch uses the port @num from the modifier. Other nodes use the request's own port. */
static struct fabric_port *table_port(const struct fabric_request *req, u32 num)
{
	return req->in_port->node->sw ? fabric_port(req->in_port->node, num) : req->in_port;
}

/* GUIDInfo (IBA 14.2.5.5). The first GUID is the port's own, and cannot be set. */
u16 fabric_sma_guid_info(struct fabric_request *req)
{
	struct fabric_endport *endport = req->in_port->endport;
	const __be64 *set = req->set;

	BUILD_BUG_ON(sizeof(endport->guids) != IB_SMP_DATA_SIZE);
	if (req->modifier)
		return FABRIC_BAD_VALUE;
	if (set && memcmp(endport->guids + 1, set + 1, sizeof(endport->guids) - sizeof(*set))) {
		for (int i = 1; i < FABRIC_GUIDS; i++)
			WRITE_ONCE(endport->guids[i], set[i]);
		fabric_port_dispatch_event(endport->port, IB_EVENT_GID_CHANGE);
	}
	memcpy(req->reply, endport->guids, sizeof(endport->guids));
	return 0;
}

/* P_KeyTable (IBA 14.2.5.7) */
u16 fabric_sma_pkey_table(struct fabric_request *req)
{
	struct fabric_port *port = table_port(req, FIELD_GET(PKEY_PORT, req->modifier));
	unsigned int first = FIELD_GET(PKEY_BLOCK, req->modifier) * PKEYS_PER_BLOCK;
	const __be16 *set = req->set;
	__be16 *reply = req->reply;
	bool changed = false;

	if (!port || first >= fabric_nr_pkeys(port->node))
		return FABRIC_BAD_VALUE;
	for (int i = 0; i < PKEYS_PER_BLOCK; i++) {
		u16 *pkey = &port->pkeys[first + i];

		if (set && *pkey != be16_to_cpu(set[i])) {
			WRITE_ONCE(*pkey, be16_to_cpu(set[i]));
			changed = true;
		}
		reply[i] = cpu_to_be16(*pkey);
	}
	if (changed)
		fabric_port_dispatch_event(port, IB_EVENT_PKEY_CHANGE);
	return 0;
}

static void set_sl_maps(const struct fabric_request *req, u8 in, u8 out)
{
	struct fabric_node *node = req->in_port->node;
	bool all_in = node->sw && req->modifier & SL_MAP_ALL_INPUTS;
	bool all_out = node->sw && req->modifier & SL_MAP_ALL_OUTPUTS;
	const struct fabric_sl_map *set = req->set;
	u8 first_in = all_in ? 0 : in;
	u8 last_in = all_in ? node->id.nr_ports : in;
	u8 first_out = all_out ? 0 : out;
	u8 last_out = all_out ? node->id.nr_ports : out;

	for (int i = first_in; i <= last_in; i++)
		for (int o = first_out; o <= last_out; o++)
			for (int n = 0; n < ARRAY_SIZE(set->vls); n++)
				WRITE_ONCE(fabric_sl_map(node, i, o)->vls[n], set->vls[n]);
}

/* SLtoVLMappingTable (IBA 14.2.5.8) */
u16 fabric_sma_sl_to_vl(struct fabric_request *req)
{
	struct fabric_port *out = table_port(req, FIELD_GET(SL_MAP_OUTPUT, req->modifier));
	struct fabric_port *in = table_port(req, FIELD_GET(SL_MAP_INPUT, req->modifier));
	struct fabric_sl_map *reply = req->reply;

	if (!in || !out)
		return FABRIC_BAD_VALUE;
	if (req->set)
		set_sl_maps(req, in->num, out->num);
	*reply = *fabric_sl_map(in->node, in->num, out->num);
	return 0;
}

/* VLArbitrationTable (IBA 14.2.5.9) */
u16 fabric_sma_vl_arbitration(struct fabric_request *req)
{
	struct fabric_port *port = table_port(req, FIELD_GET(ARBITRATION_PORT, req->modifier));
	unsigned int block = FIELD_GET(ARBITRATION_BLOCK, req->modifier);
	bool high = block == ARBITRATION_HIGH;

	if (!port || (!high && block != ARBITRATION_LOW))
		return FABRIC_BAD_VALUE;
	if (req->set)
		fabric_port_set_arbitration(port, high, req->set);
	memcpy(req->reply, port->arbiter.tables[high].entries,
	       sizeof(port->arbiter.tables[high].entries));
	return 0;
}

/* LinearForwardingTable (IBA 14.2.5.10) */
u16 fabric_sma_lft(struct fabric_request *req)
{
	const u8 *set = req->set;
	u8 *block;

	if (req->modifier >= FABRIC_LFT_SIZE / LFT_BLOCK_SIZE)
		return FABRIC_BAD_VALUE;
	block = &req->in_port->node->sw->lft[req->modifier * LFT_BLOCK_SIZE];
	for (int i = 0; set && i < LFT_BLOCK_SIZE; i++)
		WRITE_ONCE(block[i], set[i]);
	memcpy(req->reply, block, LFT_BLOCK_SIZE);
	return 0;
}

/* MulticastForwardingTable (IBA 14.2.5.12) */
u16 fabric_sma_mft(struct fabric_request *req)
{
	unsigned int first = FIELD_GET(MFT_BLOCK, req->modifier) * MFT_BLOCK_SIZE;
	unsigned int position = FIELD_GET(MFT_POSITION, req->modifier);
	struct fabric_node *node = req->in_port->node;
	const __be16 *set = req->set;
	__be16 *reply = req->reply;

	if (first >= FABRIC_NR_MLIDS || position >= fabric_mft_positions(&node->id))
		return FABRIC_BAD_VALUE;
	for (int i = 0; i < MFT_BLOCK_SIZE; i++) {
		u16 *mask = &fabric_mft_entry(node, first + i)[position];

		if (set)
			WRITE_ONCE(*mask, be16_to_cpu(set[i]));
		reply[i] = cpu_to_be16(*mask);
	}
	return 0;
}
