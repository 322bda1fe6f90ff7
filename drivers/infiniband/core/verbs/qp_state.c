// SPDX-License-Identifier: GPL-2.0-only
/*
 * The state machine of a queue pair (QP): which transitions exist, and which
 * attributes each takes. Drivers check against it with ib_modify_qp_is_ok(), and
 * the core uses it to log why a modification was refused. The rules are those of
 * the Modify Queue Pair verb (IBA 11.2.5.2).
 *
 * A QP normally goes from RESET through INIT and RTR (ready to receive) to RTS
 * (ready to send). The other states are SQD (send queue drained), SQE (send queue error)
 * and ERR (IBA 10.3.1).
 */
#include <linux/seq_buf.h>

#include "verbs/internal.h"

/*
 * Groups of attributes, for the two tables below. SENDER is what every type of QP but raw
 * packet has, and CONNECTED is what every type with a single peer has.
 */
#define PORT_KEYS	(IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY)
#define MIGRATION	(IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE)
#define PEER		(IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN)
#define REQUESTER	IBCORE_QP_REQUESTER
#define RESPONDER	IBCORE_QP_RESPONDER
#define SENDER		(IB_QP_SQ_PSN | IB_QP_CUR_STATE | IB_QP_EN_SQD_ASYNC_NOTIFY)
#define CONNECTED	(SENDER | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS | PEER | \
			 MIGRATION)
#define RTS_OPTIONAL	(IB_QP_CUR_STATE | IB_QP_QKEY | IB_QP_ACCESS_FLAGS | MIGRATION | \
			 IB_QP_MIN_RNR_TIMER | IB_QP_RATE_LIMIT)

/* The attributes that exist for each type of QP. */
static const u32 qp_type_attrs[IB_QPT_MAX] = {
	[IB_QPT_SMI]		= SENDER | IB_QP_PKEY_INDEX | IB_QP_QKEY,
	[IB_QPT_GSI]		= SENDER | IB_QP_PKEY_INDEX | IB_QP_QKEY,
	[IB_QPT_UD]		= SENDER | PORT_KEYS,
	[IB_QPT_UC]		= CONNECTED,
	[IB_QPT_RC]		= CONNECTED | IB_QP_TIMEOUT | REQUESTER | RESPONDER,
	[IB_QPT_XRC_INI]	= CONNECTED | IB_QP_TIMEOUT | REQUESTER,
	[IB_QPT_XRC_TGT]	= CONNECTED | IB_QP_TIMEOUT | RESPONDER,
	[IB_QPT_RAW_PACKET]	= IB_QP_PORT | IB_QP_RATE_LIMIT,
};

/*
 * The legal transitions; @from is a mask of states. Modify QP must be given the @required
 * attributes, and may be given the @optional ones. Both masks are first narrowed to the
 * attributes that the QP's type has.
 */
static const struct transition {
	u32 from;
	enum ib_qp_state to;
	u32 required;
	u32 optional;
} transitions[] = {
	{ BIT(IB_QPS_RESET), IB_QPS_INIT, PORT_KEYS | IB_QP_ACCESS_FLAGS, 0 },
	{ BIT(IB_QPS_INIT), IB_QPS_INIT, 0, PORT_KEYS | IB_QP_ACCESS_FLAGS },
	{ BIT(IB_QPS_INIT), IB_QPS_RTR, PEER | RESPONDER,
	  IB_QP_PKEY_INDEX | IB_QP_QKEY | IB_QP_ACCESS_FLAGS | IB_QP_ALT_PATH },
	{ BIT(IB_QPS_RTR), IB_QPS_RTS, IB_QP_SQ_PSN | IB_QP_TIMEOUT | REQUESTER, RTS_OPTIONAL },
	{ BIT(IB_QPS_RTS) | BIT(IB_QPS_SQD), IB_QPS_RTS, 0, RTS_OPTIONAL },
	{ BIT(IB_QPS_RTS), IB_QPS_SQD, 0, IB_QP_EN_SQD_ASYNC_NOTIFY },
	{ BIT(IB_QPS_SQD), IB_QPS_SQD, 0,
	  PORT_KEYS | IB_QP_ACCESS_FLAGS | IB_QP_AV | MIGRATION | IB_QP_TIMEOUT | REQUESTER |
	  RESPONDER },
	{ BIT(IB_QPS_SQE), IB_QPS_RTS, 0, IB_QP_CUR_STATE | IB_QP_QKEY | IB_QP_ACCESS_FLAGS },
	{ ~(u32)BIT(IB_QPS_RESET), IB_QPS_ERR, 0, 0 },
	{ U32_MAX, IB_QPS_RESET, 0, 0 },
};

static const char * const state_names[] = {
	[IB_QPS_RESET] = "RESET", [IB_QPS_INIT] = "INIT", [IB_QPS_RTR] = "RTR",
	[IB_QPS_RTS] = "RTS", [IB_QPS_SQD] = "SQD", [IB_QPS_SQE] = "SQE", [IB_QPS_ERR] = "ERR",
};

#define NAME(attribute)[const_ilog2(IB_QP_##attribute)] = #attribute

static const char * const attribute_names[BITS_PER_TYPE(u32)] = {
	NAME(STATE), NAME(CUR_STATE), NAME(EN_SQD_ASYNC_NOTIFY), NAME(ACCESS_FLAGS),
	NAME(PKEY_INDEX), NAME(PORT), NAME(QKEY), NAME(AV), NAME(PATH_MTU), NAME(TIMEOUT),
	NAME(RETRY_CNT), NAME(RNR_RETRY), NAME(RQ_PSN), NAME(MAX_QP_RD_ATOMIC), NAME(ALT_PATH),
	NAME(MIN_RNR_TIMER), NAME(SQ_PSN), NAME(MAX_DEST_RD_ATOMIC), NAME(PATH_MIG_STATE),
	NAME(CAP), NAME(DEST_QPN), NAME(RATE_LIMIT),
};

/* The attributes that a mask lacks for a transition, and those that it must not have. */
struct mask_errors {
	u32 missing;
	u32 forbidden;
};

static u32 attributes_of_type(enum ib_qp_type type)
{
	return (unsigned int)type < IB_QPT_MAX ? qp_type_attrs[type] : 0;
}

/* Returns whether the transition exists. If so, @errors says what is wrong with @mask. */
static bool lookup_transition(enum ib_qp_state from, enum ib_qp_state to, enum ib_qp_type type,
			      u32 mask, struct mask_errors *errors)
{
	u32 always = IB_QP_STATE | (DRIVERS_CHECK_RATE_LIMIT ? IB_QP_RATE_LIMIT : 0);
	u32 type_attrs = attributes_of_type(type);
	const struct transition *t;

	if ((unsigned int)from > IB_QPS_ERR)
		return false;
	for (t = transitions; t < transitions + ARRAY_SIZE(transitions); t++) {
		if (t->to != to || !(t->from & BIT(from)))
			continue;
		errors->missing = t->required & type_attrs & ~mask;
		errors->forbidden = mask & ~(always | ((t->required | t->optional) & type_attrs));
		return true;
	}
	return false;
}

bool ib_modify_qp_is_ok(enum ib_qp_state cur_state, enum ib_qp_state next_state,
			enum ib_qp_type type, enum ib_qp_attr_mask mask)
{
	struct mask_errors errors;

	if (!lookup_transition(cur_state, next_state, type, mask, &errors))
		return false;
	return !errors.missing && !errors.forbidden;
}
EXPORT_SYMBOL(ib_modify_qp_is_ok);

/* Whether @qp is of a connected type, which has one destination QP. */
bool ibcore_qp_has_peer(const struct ib_qp *qp)
{
	return attributes_of_type(qp->qp_type) & IB_QP_DEST_QPN;
}

static void list_attributes(struct seq_buf *text, const char *prefix, unsigned long mask)
{
	unsigned int bit;

	if (!mask)
		return;
	seq_buf_puts(text, prefix);
	for_each_set_bit(bit, &mask, ARRAY_SIZE(attribute_names))
		seq_buf_printf(text, " %s", attribute_names[bit] ? attribute_names[bit] : "?");
}

/*
 * Writes to @text why the table forbids the modification. Returns false, with nothing
 * written, if the table allows it or does not apply to this QP.
 */
static bool describe_illegal_transition(struct seq_buf *text, struct ib_qp *qp,
					const struct ib_qp_attr *attr, int mask)
{
	struct ib_device *device = qp->device;
	struct ib_qp_init_attr init = {};
	struct ib_qp_attr cur = {};
	struct mask_errors errors;
	enum ib_qp_state to;
	int err;

	/* Only the driver knows the QP's state. iWARP has a state machine of its own. */
	if (device->node_type == RDMA_NODE_RNIC || !attributes_of_type(qp->qp_type) ||
	    !device->ops.query_qp)
		return false;
	err = device->ops.query_qp(qp, &cur, IB_QP_STATE, &init);
	if (err)
		return false;
	if ((unsigned int)cur.qp_state > IB_QPS_ERR)
		return false;

	to = mask & IB_QP_STATE ? attr->qp_state : cur.qp_state;
	if (!lookup_transition(cur.qp_state, to, qp->qp_type, mask, &errors)) {
		seq_buf_printf(text, "there is no transition from %s to %s",
			       state_names[cur.qp_state], state_names[to]);
		return true;
	}
	if (!errors.missing && !errors.forbidden)
		return false;
	seq_buf_printf(text, "from %s to %s", state_names[cur.qp_state], state_names[to]);
	list_attributes(text, ", the mask lacks", errors.missing);
	list_attributes(text, ", the mask must not have", errors.forbidden);
	return true;
}

/* Logs the likely reason why the driver or the security module has failed Modify QP with @err. */
void ibcore_qp_log_modify_error(struct ib_qp *qp, const struct ib_qp_attr *attr, int mask, int err)
{
	static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);
	DECLARE_SEQ_BUF(text, 256);

	if (!__ratelimit(&limit))
		return;
	if (err != -EINVAL || !describe_illegal_transition(&text, qp, attr, mask)) {
		seq_buf_printf(&text, "%pe from the %s", ERR_PTR(err),
			       err == -EACCES && qp->qp_sec ? "security module" : "driver");
		if (mask & IB_QP_STATE)
			seq_buf_printf(&text, ", on the way to %s", state_names[attr->qp_state]);
		list_attributes(&text, ", with", (u32)mask & ~IB_QP_STATE);
	}
	ibdev_info(qp->device, "QP %u: modify_qp refused: %s\n", qp->qp_num, seq_buf_str(&text));
}
