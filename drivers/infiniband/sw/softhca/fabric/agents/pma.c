// SPDX-License-Identifier: GPL-2.0-only
/*
 * The performance management agent (PMA), which serves a port's counters (IBA 16.1).
 *
 * A reset does not clear the subnet's count. It records that count as a baseline, which
 * later reads subtract. PortCountersExtended has baselines of its own, so resetting it leaves
 * PortCounters alone.
 */
#include <linux/unaligned.h>
#include <rdma/ib_pma.h>

#include "fabric/agents/internal.h"

#define ALL_PORTS	0xff
#define ALL_OPCODES	0xff

/* The attributes that <rdma/ib_pma.h> lacks */
#define RCV_ERROR_DETAILS	cpu_to_be16(0x15)
#define XMIT_DISCARD_DETAILS	cpu_to_be16(0x16)
#define VL_OP_PACKETS		cpu_to_be16(0x19)
#define VL_OP_DATA		cpu_to_be16(0x1a)
#define VL_FLOW_CONTROL_ERRORS	cpu_to_be16(0x1b)
#define VL_XMIT_WAIT		cpu_to_be16(0x1c)
#define EXT_SPEEDS_COUNTERS	cpu_to_be16(0x1f)
#define VL_CONGESTION		cpu_to_be16(0x30)
#define XMIT_DATA_SL		cpu_to_be16(0x36)
#define RCV_DATA_SL		cpu_to_be16(0x37)

/**
 * struct field_run - fields of an attribute that lie side by side
 * @counter: the first one's counter; the others have the next ones
 * @count: how many there are
 * @offset: the first one's place in the attribute, in bytes
 * @size: the bytes of each. A field stops at its maximum.
 * @select_bit: the first one's bit in CounterSelect
 */
struct field_run {
	u8 counter;
	u8 count;
	u8 offset;
	u8 size;
	u8 select_bit;
};

#define BASIC_AT(member)	offsetof(struct ib_pma_portcounters, member)
#define MAX_RUNS		8

/* A field that no run covers counts something that never happens here. */
static const struct counter_attribute {
	__be16 id;
	struct field_run runs[MAX_RUNS];
} attributes[] = {
	{ IB_PMA_PORT_COUNTERS, {
		{ FABRIC_SYMBOL_ERRORS, 1, BASIC_AT(symbol_error_counter), 2, 0 },
		{ FABRIC_LINK_DOWNED, 1, BASIC_AT(link_downed_counter), 1, 2 },
		{ FABRIC_RCV_ERRORS, 1, BASIC_AT(port_rcv_errors), 2, 3 },
		{ FABRIC_RELAY_ERRORS, 2, BASIC_AT(port_rcv_switch_relay_errors), 2, 5 },
		{ FABRIC_XMIT_CONSTRAINT_ERRORS, 2, BASIC_AT(port_xmit_constraint_errors), 1, 7 },
		{ FABRIC_VL15_DROPPED, 1, BASIC_AT(vl15_dropped), 2, 11 },
		{ FABRIC_XMIT_WORDS, 4, BASIC_AT(port_xmit_data), 4, 12 },
		{ FABRIC_XMIT_WAIT, 1, BASIC_AT(port_xmit_wait), 4, 16 },
	} },
	{ IB_PMA_PORT_COUNTERS_EXT, { { FABRIC_XMIT_WORDS, FABRIC_NR_TRAFFIC_COUNTERS, 8, 8 } } },
	{ RCV_ERROR_DETAILS, { { FABRIC_PHYSICAL_ERRORS, 6, 4, 2 } } },
	{ XMIT_DISCARD_DETAILS, { { FABRIC_INACTIVE_DISCARDS, 4, 4, 2 } } },
	{ EXT_SPEEDS_COUNTERS, { { FABRIC_LANE0_ERRORS, 1, 20, 2, 2 } } },
	{ VL_OP_PACKETS, { { FABRIC_VL_RCV_PACKETS, FABRIC_NR_VLS, 4, 2 } } },
	{ VL_OP_DATA, { { FABRIC_VL_RCV_WORDS, FABRIC_NR_VLS, 4, 4 } } },
	{ VL_FLOW_CONTROL_ERRORS },
	{ VL_XMIT_WAIT, { { FABRIC_VL_XMIT_WAIT, FABRIC_NR_VLS, 4, 2 } } },
	{ VL_CONGESTION, { { FABRIC_VL_DISCARDS, FABRIC_NR_VLS, 4, 2 } } },
	{ XMIT_DATA_SL, { { FABRIC_SL_XMIT_WORDS, FABRIC_NR_SLS, 4, 4 } } },
	{ RCV_DATA_SL, { { FABRIC_SL_RCV_WORDS, FABRIC_NR_SLS, 4, 4 } } },
};

/* One Get or Set of an attribute of counters, for the ports from @first to @last. */
struct query {
	__be16 id;
	struct fabric_port *first, *last;
	u64 reset;
};

/* Every attribute has PortSelect in its second byte. Returns false if there is no such port. */
static bool select_ports(struct query *query, const struct fabric_request *req, const u8 *data)
{
	struct fabric_node *node = req->in_port->node;

	((u8 *)req->reply)[1] = data[1];
	query->first = data[1] == ALL_PORTS ? &node->ports[1] : fabric_request_port(req, data[1]);
	query->last = data[1] == ALL_PORTS ? &node->ports[node->id.nr_ports] : query->first;
	return query->first;
}

/* Returns CounterSelect, and copies it to the reply. Two attributes have more than 16 bits. */
static u64 select_counters(__be16 id, const u8 *data, u8 *reply)
{
	const unsigned int select2 = BASIC_AT(reserved1);

	if (id == EXT_SPEEDS_COUNTERS) {
		memcpy(reply + 8, data + 8, sizeof(u64));
		return get_unaligned_be64(data + 8);
	}
	memcpy(reply + 2, data + 2, sizeof(u16));
	if (id != IB_PMA_PORT_COUNTERS)
		return get_unaligned_be16(data + 2);
	reply[select2] = data[select2];
	return data[select2] << 16 | get_unaligned_be16(data + 2);
}

static bool alloc_baselines(const struct query *query)
{
	for (struct fabric_port *port = query->first; port <= query->last; port++) {
		if (!port->baselines)
			port->baselines = kzalloc(sizeof(*port->baselines), GFP_KERNEL);
		if (!port->baselines)
			return false;
	}
	return true;
}

static u64 count_since_reset(const struct query *query, struct fabric_port *port,
			     enum fabric_counter counter, bool reset)
{
	u64 count = fabric_read_counter(port, counter), *baseline;

	if (!port->baselines)
		return count;
	if (query->id == IB_PMA_PORT_COUNTERS_EXT)
		baseline = &port->baselines->extended[counter - FABRIC_XMIT_WORDS];
	else
		baseline = &port->baselines->basic[counter];
	if (reset)
		*baseline = count;
	return count - min(count, *baseline);
}

static void fill_run(const struct query *query, const struct field_run *run, u8 *reply)
{
	for (unsigned int i = 0; i < run->count; i++) {
		bool reset = query->reset & BIT_ULL(run->select_bit + i);
		u64 sum = 0;
		__be64 value;

		for (struct fabric_port *port = query->first; port <= query->last; port++)
			sum += count_since_reset(query, port, run->counter + i, reset);
		value = cpu_to_be64(min(sum, U64_MAX >> (64 - 8 * run->size)));
		memcpy(reply + run->offset + i * run->size, (u8 *)(&value + 1) - run->size,
		       run->size);
	}
}

/* Answers with the sums of the selected ports, after a Set has reset the selected counters. */
static u16 counters(struct fabric_request *req, const struct counter_attribute *attr,
		    const u8 *data)
{
	u64 selected = select_counters(attr->id, data, req->reply);
	struct query query = { .id = attr->id, .reset = req->set ? selected : 0 };

	if (!select_ports(&query, req, data))
		return FABRIC_BAD_VALUE;
	if (query.reset && !alloc_baselines(&query))
		return IB_MGMT_MAD_STATUS_BUSY;
	for (int i = 0; i < MAX_RUNS; i++)
		fill_run(&query, &attr->runs[i], req->reply);
	return 0;
}

/* PortSamplesControl. Nothing is sampled, but it gives the length of a tick. */
static u16 samples_control(struct fabric_request *req, const u8 *data)
{
	struct ib_pma_portsamplescontrol *control = req->reply;
	struct query query;

	if (!select_ports(&query, req, data))
		return FABRIC_BAD_VALUE;
	control->opcode = ALL_OPCODES;
	control->tick = FABRIC_TICK_BYTES - 1;
	return 0;
}

/* ClassPortInfo (IBA 13.4.8.1) */
static u16 class_port_info(struct fabric_request *req)
{
	struct ib_class_port_info *info = req->reply;

	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = 1;
	info->capability_mask = IB_PMA_CLASS_CAP_ALLPORTSELECT | IB_PMA_CLASS_CAP_EXT_WIDTH |
				IB_PMA_CLASS_CAP_XMIT_WAIT;
	ib_set_cpi_resp_time(info, FABRIC_RESPONSE_TIME);
	return 0;
}

static u16 handle_request(struct fabric_request *req, const struct ib_pma_mad *mad)
{
	const struct ib_mad_hdr *hdr = &mad->mad_hdr;

	if (hdr->base_version != IB_MGMT_BASE_VERSION || hdr->class_version != 1)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (hdr->attr_id == IB_PMA_CLASS_PORT_INFO && !req->set)
		return class_port_info(req);
	if (hdr->attr_id == IB_PMA_PORT_SAMPLES_CONTROL && !req->set)
		return samples_control(req, mad->data);
	for (int i = 0; i < ARRAY_SIZE(attributes); i++)
		if (hdr->attr_id == attributes[i].id)
			return counters(req, &attributes[i], mad->data);
	return FABRIC_UNSUPPORTED;
}

int fabric_pma_process_mad(struct fabric_port *in_port, const struct ib_mad *in, struct ib_mad *out)
{
	const struct ib_pma_mad *request = (const struct ib_pma_mad *)in;
	struct fabric_request req = {
		.in_port = in_port,
		.set = in->mad_hdr.method == IB_MGMT_METHOD_SET ? request->data : NULL,
		.reply = ((struct ib_pma_mad *)out)->data,
	};

	lockdep_assert_held(&fabric_lock);
	if (!fabric_is_get_or_set(in->mad_hdr.method))
		return IB_MAD_RESULT_SUCCESS;

	*out = (struct ib_mad){ .mad_hdr = in->mad_hdr };
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	out->mad_hdr.status = cpu_to_be16(handle_request(&req, request));
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
