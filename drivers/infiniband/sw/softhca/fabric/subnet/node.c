// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creates, resets and destroys nodes. A node gets all of its tables when it is created, so no
 * request of the subnet manager can fail for lack of memory.
 */
#include <linux/hashtable.h>

#include "fabric/subnet/internal.h"

#define ENDPORT_CAPS	(IB_PORT_TRAP_SUP | IB_PORT_SL_MAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP | \
			 IB_PORT_EXTENDED_SPEEDS_SUP | IB_PORT_CAP_MASK2_SUP | \
			 IB_PORT_DR_NOTICE_SUP | IB_PORT_CAP_MASK_NOTICE_SUP | \
			 IB_PORT_OTHER_LOCAL_CHANGES_SUP)
#define HCA_CAPS	(IB_PORT_AUTO_MIGR_SUP | IB_PORT_CLIENT_REG_SUP)
#define SWITCH_CAPS	IB_PORT_PKEY_SW_EXT_PORT_TRAP_SUP
/* In PortInfo: a VLStallCount of 7, and no limit to a packet's lifetime */
#define DEFAULT_STALL_AND_LIFETIME	0xff

static DEFINE_HASHTABLE(nodes_by_guid, 10);
static unsigned int nr_nodes;

/**
 * fabric_port_guid() - the GUID of an end port
 * @id: the node's settings
 * @index: which end port, from 0
 *
 * Return: The GUID that @id gives, or else the node's GUID plus the port's number.
 */
u64 fabric_port_guid(const struct fabric_identity *id, unsigned int index)
{
	return id->port_guids[index] ?: id->guid + fabric_first_port(id) + index;
}

static void init_endport(struct fabric_node *node, unsigned int index)
{
	struct fabric_endport *endport = &node->endports[index];

	endport->port = &node->ports[fabric_first_port(&node->id) + index];
	endport->cap_mask = ENDPORT_CAPS | (node->sw ? SWITCH_CAPS : HCA_CAPS);
	endport->guids[0] = cpu_to_be64(fabric_port_guid(&node->id, index));
	node->agents->init(endport);
}

static void init_port(struct fabric_node *node, unsigned int num)
{
	const struct fabric_rate default_rate = { IB_WIDTH_4X, IB_SPEED_QDR };
	struct fabric_port *port = &node->ports[num];

	port->node = node;
	port->num = num;
	port->endport = &node->endports[node->sw ? 0 : num - 1];
	port->traffic = node->traffic + num;
	port->state = IB_PORT_DOWN;
	fabric_lanes_init(port);
	fabric_port_set_supported_rates(port, default_rate);
	if (!num)
		port->active = default_rate;
}

static void reset_endport(struct fabric_endport *endport)
{
	WRITE_ONCE(endport->lid, 0);
	WRITE_ONCE(endport->lmc, 0);
	WRITE_ONCE(endport->sm_lid, 0);
	WRITE_ONCE(endport->sm_sl, 0);
	WRITE_ONCE(endport->subnet_timeout, 0);
	WRITE_ONCE(endport->gid_prefix, cpu_to_be64(FABRIC_GID_PREFIX));
	for (int i = 1; i < FABRIC_GUIDS; i++)
		WRITE_ONCE(endport->guids[i], 0);
	for (int i = 0; i < FABRIC_NR_VIOLATIONS; i++)
		atomic_long_set(&endport->violations[i], 0);
	endport->init_type_reply = 0;
	endport->mkey = 0;
	endport->mkey_protect = 0;
	endport->mkey_lease = 0;
	endport->mkey_lease_end = 0;
}

static void reset_port(struct fabric_port *port)
{
	WRITE_ONCE(port->mtu, IB_MTU_4096);
	WRITE_ONCE(port->operational_vls, FABRIC_VL_CAP);
	WRITE_ONCE(port->enforce, 0);
	WRITE_ONCE(port->stall_and_lifetime, DEFAULT_STALL_AND_LIFETIME);
	for (int i = 0; i < FABRIC_HCA_PKEYS; i++)
		WRITE_ONCE(port->pkeys[i], i ? 0 : IB_DEFAULT_PKEY_FULL);
	port->disabled = false;
	port->enabled = port->supported;
	port->link_down_default = IB_PORT_PHYS_STATE_POLLING;
	port->error_thresholds = 0;
	fabric_arbiter_reset(port);
	/* A switch's port 0 needs no cable. Only an enhanced port 0 waits for the SM. */
	if (!port->num)
		port->state = port->node->id.enhanced_port0 ? IB_PORT_INIT : IB_PORT_ACTIVE;
}

static size_t nr_sl_maps(const struct fabric_identity *id)
{
	size_t slots = id->nr_ports + 1;

	return id->type == RDMA_NODE_IB_SWITCH ? slots * slots : slots;
}

static size_t switch_size(const struct fabric_identity *id)
{
	struct fabric_switch *sw;

	return struct_size(sw, mft, FABRIC_NR_MLIDS * fabric_mft_positions(id));
}

/* Undoes all that a subnet manager has set on a node, whose links are down. */
static void reset_node(struct fabric_node *node)
{
	memset(node->sl_maps, 0, nr_sl_maps(&node->id) * sizeof(*node->sl_maps));
	if (node->sw) {
		memset(node->sw, 0, switch_size(&node->id));
		memset(node->sw->lft, FABRIC_NO_PORT, sizeof(node->sw->lft));
	}
	for (unsigned int i = 0; i < fabric_nr_endports(&node->id); i++)
		reset_endport(&node->endports[i]);
	for (unsigned int num = fabric_first_port(&node->id); num <= node->id.nr_ports; num++)
		reset_port(&node->ports[num]);
}

static void free_node(struct fabric_node *node)
{
	for (unsigned int num = 0; num <= node->id.nr_ports; num++)
		kfree(node->ports[num].baselines);
	free_percpu(node->traffic);
	kvfree(node->sl_maps);
	kvfree(node->endports);
	kvfree(node->sw);
	kvfree(node);
}

static struct fabric_node *alloc_node(const struct fabric_identity *id)
{
	bool is_switch = id->type == RDMA_NODE_IB_SWITCH;
	size_t slots = id->nr_ports + 1;
	struct fabric_node *node;

	node = kvzalloc(struct_size(node, ports, slots), GFP_KERNEL);
	if (!node)
		return NULL;
	node->endports = kvcalloc(fabric_nr_endports(id), sizeof(*node->endports), GFP_KERNEL);
	node->sl_maps = kvcalloc(nr_sl_maps(id), sizeof(*node->sl_maps), GFP_KERNEL);
	node->traffic = __alloc_percpu(slots * sizeof(struct fabric_traffic), sizeof(u64));
	if (is_switch)
		node->sw = kvmalloc(switch_size(id), GFP_KERNEL);
	if (!node->endports || !node->sl_maps || !node->traffic || (is_switch && !node->sw)) {
		free_node(node);
		return NULL;
	}
	return node;
}

static bool guid_in_use(u64 guid)
{
	struct fabric_node *node;

	hash_for_each_possible(nodes_by_guid, node, by_guid, guid)
		if (node->id.guid == guid)
			return true;
	return false;
}

/**
 * fabric_node_create() - add a node to the subnet, with no cables
 * @id: the node's settings, which are copied
 * @agents: the management agents that answer for the node
 *
 * Context: The caller holds fabric_lock.
 * Return: The node, or an ERR_PTR(): -EINVAL if @id has no GUID or too many ports,
 * -EEXIST if the GUID is in use, -ENOSPC if the subnet is full, or -ENOMEM.
 */
struct fabric_node *fabric_node_create(const struct fabric_identity *id,
				       const struct fabric_agent_ops *agents)
{
	struct fabric_node *node;

	lockdep_assert_held(&fabric_lock);
	if (!id->guid || (id->type != RDMA_NODE_IB_SWITCH && id->nr_ports > FABRIC_MAX_HCA_PORTS))
		return ERR_PTR(-EINVAL);
	if (guid_in_use(id->guid))
		return ERR_PTR(-EEXIST);
	if (nr_nodes == FABRIC_MAX_NODES)
		return ERR_PTR(-ENOSPC);
	node = alloc_node(id);
	if (!node)
		return ERR_PTR(-ENOMEM);

	node->id = *id;
	node->id.system_guid = id->system_guid ?: id->guid;
	node->agents = agents;
	refcount_set(&node->refs, 1);
	node->remote = id->address.sa.sa_family &&
		       !fabric_addresses_equal(&id->address, &fabric_own_address);
	node->powered = true;
	for (unsigned int i = 0; i < fabric_nr_endports(id); i++)
		init_endport(node, i);
	for (unsigned int num = fabric_first_port(id); num <= id->nr_ports; num++)
		init_port(node, num);
	reset_node(node);

	hash_add(nodes_by_guid, &node->by_guid, id->guid);
	nr_nodes++;
	return node;
}

static void free_node_rcu(struct rcu_head *rcu)
{
	free_node(container_of(rcu, struct fabric_node, rcu));
}

void fabric_node_put(struct fabric_node *node)
{
	if (refcount_dec_and_test(&node->refs))
		call_rcu(&node->rcu, free_node_rcu);
}

/**
 * fabric_node_destroy() - remove a node from the subnet, and drop its creator's
 * reference
 * @node: a node with no cable and no device, so that no new packet can reach it
 *
 * Packets that have already reached @node may still raise traps. Those traps are never
 * sent, because the agents' exit operation disables the work that sends them.
 *
 * Context: May sleep. Takes fabric_lock.
 */
void fabric_node_destroy(struct fabric_node *node)
{
	scoped_guard(mutex, &fabric_lock) {
		hash_del(&node->by_guid);
		nr_nodes--;
	}
	for (unsigned int i = 0; i < fabric_nr_endports(&node->id); i++)
		node->agents->exit(&node->endports[i]);
	fabric_node_put(node);
}

/**
 * fabric_node_set_description() - change a node's NodeDescription, and tell the SM
 * @node: the node
 * @description: IB_DEVICE_NODE_DESC_MAX bytes, padded with zeroes
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_node_set_description(struct fabric_node *node, const char *description)
{
	lockdep_assert_held(&fabric_lock);
	memcpy(node->id.description, description, sizeof(node->id.description));
	if (node->device)
		memcpy(node->device->ibdev.node_desc, description, IB_DEVICE_NODE_DESC_MAX);
	for (unsigned int i = 0; i < fabric_nr_endports(&node->id); i++)
		node->agents->local_change(&node->endports[i], IB_NOTICE_TRAP_NODE_DESC_CHG);
}

static void forget_endport(struct fabric_endport *endport)
{
	endport->port->node->agents->reset(endport);
	fabric_port_apply_settings(endport->port);
	fabric_port_dispatch_event(endport->port, IB_EVENT_LID_CHANGE);
	fabric_port_dispatch_event(endport->port, IB_EVENT_GID_CHANGE);
	fabric_port_dispatch_event(endport->port, IB_EVENT_PKEY_CHANGE);
}

/**
 * fabric_node_set_power() - switch a node off or on
 * @node: the node
 * @on: its new state
 *
 * A node that is switched off loses its links, its counters and all that the SM has set. A
 * live HCA keeps its device.
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_node_set_power(struct fabric_node *node, bool on)
{
	lockdep_assert_held(&fabric_lock);
	if (node->powered == on)
		return;
	node->powered = on;
	for (unsigned int num = 1; num <= node->id.nr_ports; num++)
		fabric_port_retrain(&node->ports[num]);
	if (on)
		return;

	reset_node(node);
	for (unsigned int num = fabric_first_port(&node->id); num <= node->id.nr_ports; num++)
		fabric_clear_counters(&node->ports[num]);
	for (unsigned int i = 0; i < fabric_nr_endports(&node->id); i++)
		forget_endport(&node->endports[i]);
}

/**
 * fabric_set_own_address() - say which of the fabric's machines this one is
 * @address: the address that remote cables bind to. Nodes with another are remote.
 *
 * Context: The caller holds fabric_lock.
 * Return: 0, or -EBUSY if there are nodes.
 */
int fabric_set_own_address(const union fabric_address *address)
{
	lockdep_assert_held(&fabric_lock);
	if (nr_nodes)
		return -EBUSY;
	fabric_own_address = *address;
	return 0;
}
