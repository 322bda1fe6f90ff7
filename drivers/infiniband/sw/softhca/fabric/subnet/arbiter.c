// SPDX-License-Identifier: GPL-2.0-only
/*
 * Virtual lane arbitration (IBA 7.6.9). A port has a table of high priority and one of low
 * priority. Each is a weighted round robin: an entry lets its lane start packets until they
 * have used up its weight. The high table goes first, but after VLHighLimit it lets one
 * packet of the low table pass. A lane that has no weight in either table never sends.
 */
#include "fabric/subnet/internal.h"

#define ENTRY_VL		GENMASK(3, 0)
#define HIGH_LIMIT_UNIT		SZ_4K
#define NO_HIGH_LIMIT		255
#define DEFAULT_WEIGHT		64

static unsigned int entry_vls(const struct ib_vl_weight_elem *entry)
{
	return entry->weight ? BIT(FIELD_GET(ENTRY_VL, entry->vl)) : 0;
}

/* @ready has a lane of @table. */
static unsigned int take_turn(struct fabric_arbitration_table *table, unsigned int ready,
			      const u16 lengths[FABRIC_DATA_VLS])
{
	unsigned int vl;

	while (table->left <= 0 || !(entry_vls(&table->entries[table->index]) & ready)) {
		table->index = (table->index + 1) % FABRIC_ARBITRATION_CAP;
		table->left = table->entries[table->index].weight;
	}
	vl = FIELD_GET(ENTRY_VL, table->entries[table->index].vl);
	table->left -= DIV_ROUND_UP(lengths[vl], FABRIC_BLOCK_SIZE);
	return vl;
}

/*
 * Returns the lane that sends next. @ready is a mask of those among fabric_arbiter_vls()
 * that have a packet and credits for it, and @lengths has the bytes of those packets.
 */
unsigned int fabric_arbitrate(struct fabric_port *port, unsigned int ready,
			      const u16 lengths[FABRIC_DATA_VLS])
{
	struct fabric_arbiter *arbiter = &port->arbiter;
	bool low = ready & arbiter->tables[0].vls, high = ready & arbiter->tables[1].vls;
	bool high_may_go = arbiter->high_limit == NO_HIGH_LIMIT || !arbiter->high_sent ||
			   arbiter->high_sent < arbiter->high_limit * HIGH_LIMIT_UNIT;
	unsigned int vl;

	if (fabric_has_one_lane(port) || (!low && !high))
		return __ffs(ready);
	if (low && !(high && high_may_go)) {
		arbiter->high_sent = 0;
		return take_turn(&arbiter->tables[0], ready, lengths);
	}
	vl = take_turn(&arbiter->tables[1], ready, lengths);
	arbiter->high_sent = min(arbiter->high_sent + lengths[vl], NO_HIGH_LIMIT * HIGH_LIMIT_UNIT);
	return vl;
}

/**
 * fabric_port_set_arbitration() - replace one of a port's VL arbitration tables
 * @port: the port
 * @high: the table of high priority, or else that of low priority
 * @entries: FABRIC_ARBITRATION_CAP entries
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_port_set_arbitration(struct fabric_port *port, bool high,
				 const struct ib_vl_weight_elem *entries)
{
	struct fabric_arbitration_table *table = &port->arbiter.tables[high];
	unsigned int vls = 0;

	for (int i = 0; i < FABRIC_ARBITRATION_CAP; i++)
		vls |= entry_vls(&entries[i]);

	guard(fabric_traffic)();
	memcpy(table->entries, entries, sizeof(table->entries));
	WRITE_ONCE(table->vls, vls & GENMASK(FABRIC_DATA_VLS - 1, 0));
	table->left = 0;
	fabric_schedule_port(port);
}

/* Gives all lanes the same weight, since a subnet manager without QoS sets no table. */
void fabric_arbiter_reset(struct fabric_port *port)
{
	struct ib_vl_weight_elem entries[FABRIC_ARBITRATION_CAP] = {};

	fabric_port_set_arbitration(port, true, entries);
	for (int vl = 0; vl < FABRIC_DATA_VLS; vl++)
		entries[vl] = (struct ib_vl_weight_elem){ .vl = vl, .weight = DEFAULT_WEIGHT };
	fabric_port_set_arbitration(port, false, entries);
	WRITE_ONCE(port->arbiter.high_limit, 0);
}
