// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rules by which ports accept a packet: local identifiers (LIDs), partition keys
 * (P_Keys), port states and the MTU.
 * Packets and direct copies go through these same functions, so the two cannot
 * disagree. Nothing here changes a port or a counter.
 */
#include "fabric/subnet/internal.h"

/* An end port owns each LID that differs from its base LID only in the low LMC bits (IBA 4.1.3). */
bool fabric_owns_lid(const struct fabric_endport *endport, u16 lid)
{
	u16 base = READ_ONCE(endport->lid);

	return base && !((base ^ lid) >> READ_ONCE(endport->lmc));
}

/**
 * fabric_source_lid() - the source LID of the packets on a path
 * @endport: the port that sends them
 * @path_bits: the path's source path bits; only the low LMC bits count
 *
 * Return: The port's base LID, combined with the path bits.
 */
u16 fabric_source_lid(const struct fabric_endport *endport, u16 path_bits)
{
	return READ_ONCE(endport->lid) | (path_bits & (BIT(READ_ONCE(endport->lmc)) - 1));
}

/*
 * Returns @port's table entry for the partition of @pkey, or 0 if it has none. If the
 * port is both a full and a limited member, returns the full entry.
 */
static u16 find_pkey(const struct fabric_port *port, u16 pkey)
{
	u16 partition = pkey & ~FABRIC_PKEY_FULL, found = 0;

	for (unsigned int i = 0; partition && i < fabric_nr_pkeys(port->node); i++) {
		u16 entry = READ_ONCE(port->pkeys[i]);

		if (entry == (partition | FABRIC_PKEY_FULL))
			return entry;
		if (entry == partition)
			found = entry;
	}
	return found;
}

/**
 * fabric_match_pkey() - find the P_Key with which a port may accept and answer a packet
 * @port: the port
 * @pkey: the packet's P_Key
 *
 * Two P_Keys match if they name the same partition and at least one is a full member's
 * (IBA 10.9.3).
 *
 * Return: The matching entry of @port's table, or 0 if there is none.
 */
u16 fabric_match_pkey(const struct fabric_port *port, u16 pkey)
{
	u16 entry = find_pkey(port, pkey);

	return (entry | pkey) & FABRIC_PKEY_FULL ? entry : 0;
}

/* Returns FABRIC_NO_ERROR if @packet's length and P_Key let it leave by @out, or the counter. */
enum fabric_counter fabric_check_egress(const struct fabric_port *out,
					const struct fabric_packet *packet)
{
	if (packet->smp)
		return FABRIC_NO_ERROR;
	if (packet->len > ib_mtu_enum_to_int(READ_ONCE(out->mtu)) + FABRIC_MAX_OVERHEAD)
		return FABRIC_MTU_DISCARDS;
	if (READ_ONCE(out->enforce) & FABRIC_ENFORCE_OUT && !fabric_match_pkey(out, packet->pkey))
		return FABRIC_XMIT_CONSTRAINT_ERRORS;
	return FABRIC_NO_ERROR;
}

/* Returns FABRIC_NO_ERROR if @packet may enter by @port, or else the counter for the drop. */
enum fabric_counter fabric_check_ingress(const struct fabric_port *port,
					 const struct fabric_packet *packet)
{
	u16 entry;

	if (packet->smp)
		return FABRIC_NO_ERROR;
	if (READ_ONCE(port->state) < IB_PORT_ARMED)
		return FABRIC_RCV_ERRORS;
	if (!(READ_ONCE(port->enforce) & FABRIC_ENFORCE_IN))
		return FABRIC_NO_ERROR;

	/* The sender must be a member, and a limited one may not claim to be full. */
	entry = find_pkey(port, packet->pkey);
	if (!entry || packet->pkey & ~entry & FABRIC_PKEY_FULL)
		return FABRIC_RCV_CONSTRAINT_ERRORS;
	return FABRIC_NO_ERROR;
}

static bool owns_gid(const struct fabric_endport *endport, const union ib_gid *gid)
{
	if (gid->global.subnet_prefix != READ_ONCE(endport->gid_prefix) &&
	    gid->global.subnet_prefix != cpu_to_be64(FABRIC_GID_PREFIX))
		return false;
	for (int i = 0; gid->global.interface_id && i < FABRIC_GUIDS; i++)
		if (gid->global.interface_id == READ_ONCE(endport->guids[i]))
			return true;
	return false;
}

/* Does the end port of @port accept a packet's destination LID, and its GID if it has one? */
bool fabric_is_addressed_to(const struct fabric_port *port, const struct softhca_rx_addrs *addr,
			    bool smp)
{
	if (addr->dlid == FABRIC_PERMISSIVE_LID)
		return smp;
	if (fabric_is_multicast(addr->dlid))
		return !smp;
	return fabric_owns_lid(port->endport, addr->dlid) &&
	       (!addr->global || owns_gid(port->endport, &addr->grh.ibgrh.dgid));
}
