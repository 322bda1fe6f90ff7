// SPDX-License-Identifier: GPL-2.0-only
/*
 * Traps: the notices that a node sends to the subnet manager (SM) without being asked.
 * Each carries a Notice attribute (IBA 13.4.8.2).
 *
 * An end port keeps the latest notice of each kind. It repeats the notice once in each
 * subnet timeout, until the SM answers with a TrapRepress or MAX_SENDS is reached. A
 * notice of a change replaces the previous one and goes out at once. Notices of bad keys
 * are limited, because a program can cause them at will: a new one is dropped while the
 * previous one is pending, and at most one of each kind goes out in a subnet timeout.
 */
#include "fabric/agents/internal.h"

#define MAX_SENDS		16
#define MIN_INTERVAL_MS		100
#define MAX_INTERVAL_MS		10000
#define OTHER_LOCAL_CHANGES	BIT(0)
/* Trap 259's DataValid has a bit for each field, from the source LID to the two GIDs. */
#define ALL_DATA_VALID		0xff00
#define GIDS_VALID		0x0300

/*
 * A notice's DataDetails, for traps 128, 144, 256, 257 and 258, and 259, in that order.
 * ib_mad.h has no layout for 128 and 259, and its layout for 144 lacks CapabilityMask2.
 */
union details {
	u8 raw[sizeof_field(struct fabric_trap, details)];
	__be16 switch_lid;
	struct {
		__be16 reserved;
		__be16 lid;
		u8 reserved2;
		u8 local_changes;
		__be32 cap_mask;
		__be16 change_flags;
		__be16 cap_mask2;
	} __packed change;
	typeof_member(struct ib_mad_notice_attr, details.ntc_256) mkey;
	typeof_member(struct ib_mad_notice_attr, details.ntc_257_258) key;
	struct {
		__be16 valid;
		__be16 slid, dlid;
		__be16 pkey;
		__be32 sl_src_qpn;
		__be32 dest_qpn;
		union ib_gid sgid, dgid;
		__be16 switch_lid;
		u8 port;
	} __packed switch_pkey;
} __packed;

static const struct {
	u16 number;
	u8 type;
} trap_kinds[FABRIC_NR_TRAP_KINDS] = {
	[FABRIC_TRAP_LINK] = { 128, IB_NOTICE_TYPE_URGENT },
	[FABRIC_TRAP_CHANGE] = { 144, IB_NOTICE_TYPE_INFO },
	[FABRIC_TRAP_MKEY] = { 256, IB_NOTICE_TYPE_SECURITY },
	[FABRIC_TRAP_PKEY] = { 257, IB_NOTICE_TYPE_SECURITY },
	[FABRIC_TRAP_QKEY] = { 258, IB_NOTICE_TYPE_SECURITY },
	[FABRIC_TRAP_SWITCH_PKEY] = { 259, IB_NOTICE_TYPE_SECURITY },
};

/*
 * The upper half of a trap's transaction ID is 0. The RDMA core gives that value to
 * none of its MAD agents, so the ID tells our traps from theirs.
 */
static atomic_t last_tid;

static unsigned long resend_interval(const struct fabric_endport *endport)
{
	u64 ms = div_u64(4096ULL << READ_ONCE(endport->subnet_timeout), NSEC_PER_MSEC);

	return msecs_to_jiffies(clamp_t(u64, ms, MIN_INTERVAL_MS, MAX_INTERVAL_MS));
}

/*
 * Fills in @smp and returns true if the notice of @kind is due now. If the notice will
 * be due later, lowers *@next to that time.
 */
static bool prepare_due_trap(struct fabric_endport *endport, int kind, struct ib_smp *smp,
			     u64 *next)
{
	struct ib_mad_notice_attr *notice = (void *)smp->data;
	struct fabric_trap *trap = &endport->traps[kind];
	u64 now = get_jiffies_64();
	bool due;

	spin_lock_bh(&endport->trap_lock);
	due = trap->sends_left && time_after_eq64(now, trap->due);
	if (due) {
		trap->sends_left--;
		trap->due = now + resend_interval(endport);
		smp->tid = trap->tid;
		notice->generic_type = trap_kinds[kind].type;
		notice->trap_num = cpu_to_be16(trap_kinds[kind].number);
		memcpy(notice->details.raw_data.details, trap->details, sizeof(trap->details));
	}
	if (trap->sends_left)
		*next = min(*next, trap->due);
	spin_unlock_bh(&endport->trap_lock);
	return due;
}

static void send_traps_work(struct work_struct *work)
{
	struct fabric_endport *endport = container_of(to_delayed_work(work), typeof(*endport),
						      trap_work);
	struct ib_smp smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_TRAP,
		.attr_id = IB_SMP_ATTR_NOTICE,
	};
	struct ib_mad_notice_attr *notice = (void *)smp.data;
	u64 next = U64_MAX;

	/* Producer types are numbered as node types are. */
	notice->prod_type_lsb = cpu_to_be16(endport->port->node->id.type);
	notice->issuer_lid = cpu_to_be16(READ_ONCE(endport->lid));
	for (int kind = 0; kind < FABRIC_NR_TRAP_KINDS; kind++)
		if (prepare_due_trap(endport, kind, &smp, &next))
			fabric_send_smp(endport->port, &smp, READ_ONCE(endport->sm_lid),
					READ_ONCE(endport->sm_sl));
	if (next != U64_MAX)
		queue_delayed_work(fabric_wq, &endport->trap_work,
				   max_t(s64, next - get_jiffies_64(), 0));
}

static void raise_trap(struct fabric_endport *endport, enum fabric_trap_kind kind,
		       const union details *details)
{
	bool is_change = trap_kinds[kind].type != IB_NOTICE_TYPE_SECURITY;
	struct fabric_trap *trap = &endport->traps[kind];

	if (!READ_ONCE(endport->lid) || !READ_ONCE(endport->sm_lid))
		return;

	spin_lock_bh(&endport->trap_lock);
	if (is_change || !trap->sends_left) {
		memcpy(trap->details, details->raw, sizeof(trap->details));
		trap->tid = cpu_to_be64((u32)atomic_inc_return(&last_tid));
		trap->sends_left = MAX_SENDS;
		if (is_change)
			trap->due = 0;
		mod_delayed_work(fabric_wq, &endport->trap_work, 0);
	}
	spin_unlock_bh(&endport->trap_lock);
}

/* Raises trap 128: a link of this switch has gone down or come up. */
void fabric_trap_link_state(struct fabric_endport *endport)
{
	union details details = { .raw = {} };

	details.switch_lid = cpu_to_be16(endport->lid);
	raise_trap(endport, FABRIC_TRAP_LINK, &details);
}

/**
 * fabric_trap_local_change() - raise trap 144, for a change to an end port or its node
 * @endport: the end port
 * @other_changes: IB_NOTICE_TRAP_*_CHG flags, or 0 if only the capability mask changed
 *
 * Context: The caller holds fabric_lock.
 */
void fabric_trap_local_change(struct fabric_endport *endport, u16 other_changes)
{
	struct fabric_trap *last = &endport->traps[FABRIC_TRAP_CHANGE];
	union details details;

	/* This notice replaces one that the SM may have missed, so keep that one's flags. */
	scoped_guard(spinlock_bh, &endport->trap_lock) {
		memcpy(details.raw, last->details, sizeof(details.raw));
		if (last->sends_left)
			other_changes |= be16_to_cpu(details.change.change_flags);
	}
	details.change.lid = cpu_to_be16(endport->lid);
	details.change.local_changes = other_changes ? OTHER_LOCAL_CHANGES : 0;
	details.change.cap_mask = cpu_to_be32(endport->cap_mask);
	details.change.change_flags = cpu_to_be16(other_changes);
	details.change.cap_mask2 = cpu_to_be16(FABRIC_CAP_MASK2);
	raise_trap(endport, FABRIC_TRAP_CHANGE, &details);
}

/* Counts an SMP that was refused for its M_Key, and raises trap 256. */
void fabric_trap_bad_mkey(struct fabric_endport *endport, u16 slid, const struct ib_smp *smp)
{
	union details details = { .raw = {} };
	u8 hops = min_t(u8, smp->hop_cnt, sizeof(details.mkey.dr_rtn_path));

	details.mkey.lid = cpu_to_be16(slid);
	details.mkey.method = smp->method;
	details.mkey.attr_id = smp->attr_id;
	details.mkey.attr_mod = smp->attr_mod;
	details.mkey.mkey = smp->mkey;
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		details.mkey.dr_slid = smp->dr_slid;
		details.mkey.dr_trunc_hop = IB_NOTICE_TRAP_DR_NOTICE | hops |
					    (hops < smp->hop_cnt ? IB_NOTICE_TRAP_DR_TRUNC : 0);
		memcpy(details.mkey.dr_rtn_path, smp->return_path,
		       sizeof(details.mkey.dr_rtn_path));
	}
	atomic_long_inc(&endport->violations[FABRIC_BAD_MKEY]);
	raise_trap(endport, FABRIC_TRAP_MKEY, &details);
}

static void copy_gids(u8 *sgid, u8 *dgid, const struct softhca_rx_addrs *addr)
{
	if (!addr->global)
		return;
	memcpy(sgid, &addr->grh.ibgrh.sgid, sizeof(union ib_gid));
	memcpy(dgid, &addr->grh.ibgrh.dgid, sizeof(union ib_gid));
}

/**
 * fabric_trap_bad_key() - report a packet that was dropped for its P_Key or Q_Key
 * @port: the port that dropped it
 * @violation: the packet's addresses and key
 *
 * An end port counts the violation, and raises trap 257 for a P_Key or 258 for a Q_Key.
 * A switch's external port raises trap 259.
 *
 * Context: Does not sleep. Not in a hard interrupt, or with interrupts off.
 */
void fabric_trap_bad_key(struct fabric_port *port, const struct softhca_violation *violation)
{
	const struct softhca_rx_addrs *addr = violation->addrs;
	__be32 sl_src_qpn = cpu_to_be32((u32)addr->sl << 28 | violation->src_qpn);
	union details details = { .raw = {} };
	struct fabric_endport *endport = port->endport;

	/* The two LIDs have the same offsets in traps 257, 258 and 259. */
	details.key.lid1 = cpu_to_be16(addr->slid);
	details.key.lid2 = cpu_to_be16(addr->dlid);

	if (fabric_is_endport(port)) {
		details.key.key = cpu_to_be32(violation->key);
		details.key.sl_qp1 = sl_src_qpn;
		details.key.qp2 = cpu_to_be32(violation->dest_qpn);
		copy_gids(details.key.gid1.raw, details.key.gid2.raw, addr);
		if (violation->is_qkey) {
			atomic_long_inc(&endport->violations[FABRIC_BAD_QKEY]);
			raise_trap(endport, FABRIC_TRAP_QKEY, &details);
		} else {
			atomic_long_inc(&endport->violations[FABRIC_BAD_PKEY]);
			raise_trap(endport, FABRIC_TRAP_PKEY, &details);
		}
		return;
	}

	details.switch_pkey.valid = cpu_to_be16(ALL_DATA_VALID & ~(addr->global ? 0 : GIDS_VALID));
	details.switch_pkey.pkey = cpu_to_be16(violation->key);
	details.switch_pkey.sl_src_qpn = sl_src_qpn;
	details.switch_pkey.dest_qpn = cpu_to_be32(violation->dest_qpn);
	copy_gids(details.switch_pkey.sgid.raw, details.switch_pkey.dgid.raw, addr);
	details.switch_pkey.switch_lid = cpu_to_be16(READ_ONCE(endport->lid));
	details.switch_pkey.port = port->num;
	raise_trap(endport, FABRIC_TRAP_SWITCH_PKEY, &details);
}

/*
 * Stops repeating the trap with @tid, unless a newer one has replaced it. Returns false
 * if @tid is not that of a trap from this file.
 */
bool fabric_trap_repress(struct fabric_endport *endport, __be64 tid)
{
	spin_lock_bh(&endport->trap_lock);
	for (int kind = 0; kind < FABRIC_NR_TRAP_KINDS; kind++)
		if (endport->traps[kind].tid == tid)
			endport->traps[kind].sends_left = 0;
	spin_unlock_bh(&endport->trap_lock);
	return !upper_32_bits(be64_to_cpu(tid));
}

void fabric_traps_init(struct fabric_endport *endport)
{
	spin_lock_init(&endport->trap_lock);
	INIT_DELAYED_WORK(&endport->trap_work, send_traps_work);
}

void fabric_traps_reset(struct fabric_endport *endport)
{
	guard(spinlock_bh)(&endport->trap_lock);
	memset(endport->traps, 0, sizeof(endport->traps));
}

void fabric_traps_exit(struct fabric_endport *endport)
{
	disable_delayed_work_sync(&endport->trap_work);
}
