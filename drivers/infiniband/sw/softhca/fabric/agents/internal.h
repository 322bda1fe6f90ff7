/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the management agents share. */
#ifndef SOFTHCA_FABRIC_AGENTS_INTERNAL_H
#define SOFTHCA_FABRIC_AGENTS_INTERNAL_H

#include "fabric/agents/agents.h"

#define FABRIC_BAD_VALUE	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE
#define FABRIC_UNSUPPORTED	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define FABRIC_RESPONSE_TIME	18	/* 4.096 us << 18, about a second */

/**
 * struct fabric_request - a Get or a Set, as the handler of an attribute sees it
 * @in_port: the port by which the request came in
 * @modifier: the attribute modifier
 * @set: the attribute's new value, or NULL for a Get
 * @reply: zeroed room, in which the handler puts the attribute's value after any Set
 * @hide_mkey: the requester may not read the M_Key
 *
 * A handler runs under fabric_lock and returns the MAD status. If a handler refuses a
 * Set, it changes nothing.
 */
struct fabric_request {
	struct fabric_port *in_port;
	u32 modifier;
	const void *set;
	void *reply;
	bool hide_mkey;
};

/* dispatch.c */
struct fabric_port *fabric_request_port(const struct fabric_request *req, u32 num);
void fabric_send_smp(struct fabric_port *from, const struct ib_smp *smp, u16 dlid, u8 sl);

/* sma.c, pma.c. These return enum ib_mad_result flags, as process_mad does. */
int fabric_sma_process_mad(struct fabric_port *in_port, u16 slid, bool check_mkey,
			   const struct ib_smp *in, struct ib_smp *out);
int fabric_pma_process_mad(struct fabric_port *in_port, const struct ib_mad *in,
			   struct ib_mad *out);

/* sma_node.c */
u16 fabric_sma_node_description(struct fabric_request *req);
u16 fabric_sma_node_info(struct fabric_request *req);
u16 fabric_sma_switch_info(struct fabric_request *req);

/* sma_port.c */
u16 fabric_sma_port_info(struct fabric_request *req);
u16 fabric_sma_mlnx_port_info(struct fabric_request *req);

/* sma_tables.c */
u16 fabric_sma_guid_info(struct fabric_request *req);
u16 fabric_sma_pkey_table(struct fabric_request *req);
u16 fabric_sma_sl_to_vl(struct fabric_request *req);
u16 fabric_sma_vl_arbitration(struct fabric_request *req);
u16 fabric_sma_lft(struct fabric_request *req);
u16 fabric_sma_mft(struct fabric_request *req);

/* trap.c. Raising a trap never sleeps. */
void fabric_traps_init(struct fabric_endport *endport);
void fabric_traps_reset(struct fabric_endport *endport);
void fabric_traps_exit(struct fabric_endport *endport);
void fabric_trap_link_state(struct fabric_endport *endport);
void fabric_trap_bad_mkey(struct fabric_endport *endport, u16 slid, const struct ib_smp *smp);
bool fabric_trap_repress(struct fabric_endport *endport, __be64 tid);

static inline bool fabric_is_get_or_set(u8 method)
{
	return method == IB_MGMT_METHOD_GET || method == IB_MGMT_METHOD_SET;
}

#endif
