// SPDX-License-Identifier: GPL-2.0-only
/* The objects that are little more than a number: domains, UARs, user contexts, counter sets. */
#include "card.h"

struct counter_set {
	struct object object;
	u8 values[IFC_BYTES(query_q_counter_out)];
};

static enum status allocate(struct command *cmd, enum object_type type, size_t size)
{
	return object_finish(object_new(cmd, type, size, NULL), STATUS_OK, cmd->out);
}

static enum status alloc_pd(struct command *cmd)
{
	return allocate(cmd, OBJECT_PD, sizeof(struct object));
}

static enum status dealloc_pd(struct command *cmd)
{
	return object_destroy(object_of_command(cmd, OBJECT_PD));
}

static enum status alloc_xrcd(struct command *cmd)
{
	return allocate(cmd, OBJECT_XRCD, sizeof(struct object));
}

static enum status dealloc_xrcd(struct command *cmd)
{
	return object_destroy(object_of_command(cmd, OBJECT_XRCD));
}

static enum status alloc_uar(struct command *cmd)
{
	return allocate(cmd, OBJECT_UAR, sizeof(struct object));
}

static enum status dealloc_uar(struct command *cmd)
{
	return object_destroy(object_of_command(cmd, OBJECT_UAR));
}

static enum status alloc_transport_domain(struct command *cmd)
{
	return allocate(cmd, OBJECT_TRANSPORT_DOMAIN, sizeof(struct object));
}

static enum status dealloc_transport_domain(struct command *cmd)
{
	return object_destroy(object_of_command(cmd, OBJECT_TRANSPORT_DOMAIN));
}

static enum status create_uctx(struct command *cmd)
{
	if (cmd->uid || GET(create_uctx_in, cmd->in, uctx.cap))
		return STATUS_BAD_PARAMETER;
	return allocate(cmd, OBJECT_UCTX, sizeof(struct object));
}

static enum status destroy_uctx(struct command *cmd)
{
	return object_destroy(object_of_command(cmd, OBJECT_UCTX));
}

/* Adds one to a field of QUERY_Q_COUNTER's output, if there is such a set. */
void counter_set_add(struct card *card, u32 number, struct field field)
{
	struct counter_set *set = object_find(card, OBJECT_COUNTER_SET, number);

	if (set)
		set_bits(set->values, field, get_bits(set->values, field) + 1);
}

static enum status alloc_q_counter(struct command *cmd)
{
	return allocate(cmd, OBJECT_COUNTER_SET, sizeof(struct counter_set));
}

static enum status dealloc_q_counter(struct command *cmd)
{
	return object_destroy(object_of_command(cmd, OBJECT_COUNTER_SET));
}

static enum status query_q_counter(struct command *cmd)
{
	struct counter_set *set = object_find(cmd->card, OBJECT_COUNTER_SET,
					      GET(query_q_counter_in, cmd->in, counter_set_id));

	if (!set)
		return STATUS_BAD_RESOURCE;
	memcpy(cmd->out, set->values, sizeof(set->values));
	if (GET(query_q_counter_in, cmd->in, clear))
		memset(set->values, 0, sizeof(set->values));
	return STATUS_OK;
}

const struct command_type domain_commands[] = {
	COMMAND_TYPE(ALLOC_PD, alloc_pd, alloc_pd, .builds = true),
	COMMAND_TYPE(DEALLOC_PD, dealloc_pd, dealloc_pd),
	COMMAND_TYPE(ALLOC_XRCD, alloc_xrcd, alloc_xrcd, .builds = true),
	COMMAND_TYPE(DEALLOC_XRCD, dealloc_xrcd, dealloc_xrcd),
	COMMAND_TYPE(ALLOC_UAR, alloc_uar, alloc_uar, .builds = true),
	COMMAND_TYPE(DEALLOC_UAR, dealloc_uar, dealloc_uar),
	COMMAND_TYPE(ALLOC_TRANSPORT_DOMAIN, alloc_transport_domain, alloc_transport_domain,
		     .builds = true),
	COMMAND_TYPE(DEALLOC_TRANSPORT_DOMAIN, dealloc_transport_domain, dealloc_transport_domain),
	COMMAND_TYPE(CREATE_UCTX, create_uctx, create_uctx, .builds = true),
	COMMAND_TYPE(DESTROY_UCTX, destroy_uctx, destroy_uctx),
	COMMAND_TYPE(ALLOC_Q_COUNTER, alloc_q_counter, alloc_q_counter, .builds = true),
	COMMAND_TYPE(DEALLOC_Q_COUNTER, dealloc_q_counter, dealloc_q_counter),
	COMMAND_TYPE(QUERY_Q_COUNTER, query_q_counter, query_q_counter),
	{}
};
