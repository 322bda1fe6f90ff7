// SPDX-License-Identifier: GPL-2.0-only
/*
 * "rdma statistic qp": shows the sets of counters that QPs are bound to, binds and
 * unbinds QPs, and sets a port's automatic mode. device/qp_counters.c keeps the sets.
 */

#include "device/nldev/internal.h"

/* Lists the set's QPs from ID *@next on. If one does not fit, *@next is left at its ID. */
static int put_qps(struct sk_buff *msg, struct rdma_counter *set,
		   unsigned long *next)
{
	struct rdma_restrack_entry *res;
	struct nlattr *table;
	int err = 0;

	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_RES_QP);
	if (!table)
		return -EMSGSIZE;
	while ((res = ibcore_res_get_next(set->device, RDMA_RESTRACK_QP, next))) {
		struct ib_qp *qp = container_of(res, struct ib_qp, res);

		if (qp->counter == set && ibcore_res_visible(res, true))
			err = nldev_put_qp_range(msg, qp->qp_num, qp->qp_num);
		rdma_restrack_put(res);
		if (err)
			break;
		++*next;
		cond_resched();
	}
	nla_nest_end(msg, table);
	return err;
}

static int put_values(struct sk_buff *msg, struct rdma_counter *set)
{
	const struct rdma_hw_stats *stats = set->stats;
	struct nlattr *table;
	int i, err;

	err = set->device->ops.counter_update_stats(set);
	if (err < 0)
		return err;
	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!table)
		return -EMSGSIZE;
	for (i = 0; i < stats->num_counters; i++)
		if (!test_bit(i, stats->is_disabled) &&
		    rdma_nl_stat_hwcounter_entry(msg, stats->descs[i].name,
						 stats->value[i]))
			return -EMSGSIZE;
	nla_nest_end(msg, table);
	return 0;
}

/* Describes a set, except for its QPs. An automatic set shows what its QPs have in common. */
static int put_set(struct sk_buff *msg, struct rdma_counter *set)
{
	int err;

	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, set->port);
	if (err)
		return err;
	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, set->id);
	if (err)
		return err;
	if (set->mode.mask & RDMA_COUNTER_MASK_QP_TYPE) {
		err = nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_TYPE, set->mode.param.qp_type);
		if (err)
			return err;
	}
	if (set->mode.mask & RDMA_COUNTER_MASK_PID) {
		err = nldev_put_owner(msg, &set->res);
		if (err)
			return err;
	}
	return put_values(msg, set);
}

static int get_set(struct nldev_request *req, u32 id)
{
	struct rdma_counter *set;
	unsigned long qp = 0;
	int err;

	guard(mutex)(&to_core(req->dev)->counters_lock);

	set = ibcore_counter_find(req->dev, req->port, id);
	if (!set)
		return -ENOENT;
	err = nldev_put_device(req->reply, req->dev);
	if (err)
		return err;
	err = put_set(req->reply, set);
	if (err)
		return err;
	return put_qps(req->reply, set, &qp);
}

/* Answers with the set that is named, or else with the port's mode. */
int nldev_get_qp_counter(struct nldev_request *req)
{
	const struct nlattr *id = req->attrs[RDMA_NLDEV_ATTR_STAT_COUNTER_ID];
	struct rdma_counter_mode mode;
	int err;

	if (id)
		return get_set(req, nla_get_u32(id));

	err = nldev_put_port(req);
	if (err)
		return err;
	mode = ibcore_counter_mode(req->dev, req->port);
	err = nla_put_u32(req->reply, RDMA_NLDEV_ATTR_STAT_MODE, mode.mode);
	if (err)
		return err;
	if (!mode.mask)
		return 0;
	err = nla_put_u32(req->reply, RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK, mode.mask);
	if (err)
		return err;
	return nla_put_u8(req->reply, RDMA_NLDEV_ATTR_STAT_OPCOUNTER_ENABLED,
			  OPTIONAL_FIELD(&mode, bind_opcnt));
}

/*
 * Writes one set per message. cursor[0] is the set's ID and cursor[1] a QP's ID: a set
 * with more QPs than one part of the dump can hold is repeated with the rest of them.
 */
int nldev_list_qp_counters(struct nldev_request *req)
{
	unsigned long *id = &req->cursor[0], qp = req->cursor[1];
	bool part_was_empty = req->reply->len == NLMSG_HDRLEN;
	struct sk_buff *msg = req->reply;
	struct nlattr *table, *entry;
	struct rdma_counter *set;
	unsigned long wanted = *id;
	int err;

	guard(mutex)(&to_core(req->dev)->counters_lock);

	while ((set = ibcore_counter_next(req->dev, req->port, id)) &&
	       !ibcore_res_visible(&set->res, true))
		++*id;
	if (!set)
		return -ENODATA;
	/* If the set that the last part left unfinished has gone, start at this one's first QP. */
	if (*id != wanted) {
		qp = 0;
		req->cursor[1] = 0;
	}

	if (nldev_put_device(msg, req->dev))
		return -EMSGSIZE;
	table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_STAT_COUNTER);
	entry = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_STAT_COUNTER_ENTRY);
	if (!table || !entry)
		return -EMSGSIZE;
	err = put_set(msg, set);
	if (err)
		return err;

	err = put_qps(msg, set, &qp);
	if (!err) {
		/* The set is complete, so go on to the next. */
		req->cursor[1] = 0;
		++*id;
	} else if (part_was_empty && qp != req->cursor[1]) {
		/* The set fills a whole part. Send these QPs, and the rest next time. */
		req->cursor[1] = qp;
	} else {
		return err;
	}
	nla_nest_end(msg, entry);
	nla_nest_end(msg, table);
	return 0;
}

/*
 * Binds or unbinds the QP that the request names, and answers with the QP and its set.
 * A request to bind that names no set gets a new one.
 */
static int change_binding(struct nldev_request *req, bool bind)
{
	const struct nlattr *set = req->attrs[RDMA_NLDEV_ATTR_STAT_COUNTER_ID];
	const struct nlattr *number = req->attrs[RDMA_NLDEV_ATTR_RES_LQPN];
	u32 id = set ? nla_get_u32(set) : 0;
	struct rdma_restrack_entry *res;
	struct ib_qp *qp;
	int err;

	if (!number || (!bind && !set))
		return nldev_error(req, -EINVAL, "No QP or no counter was given");
	res = rdma_restrack_get_byid(req->dev, RDMA_RESTRACK_QP,
				     ibcore_res_qp_id(nla_get_u32(number),
						      req->port));
	if (IS_ERR(res))
		return PTR_ERR(res);

	qp = container_of(res, struct ib_qp, res);
	if (!ibcore_res_visible(res, true))
		err = -ENOENT;
	else if (bind)
		err = ibcore_counter_bind(qp, req->port, !set, &id);
	else
		err = ibcore_counter_unbind(qp, req->port, id);
	rdma_restrack_put(res);
	if (err)
		return err;

	err = nldev_put_port(req);
	if (err)
		return err;
	err = nla_put_u32(req->reply, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, id);
	if (err)
		return err;
	return nla_put_u32(req->reply, RDMA_NLDEV_ATTR_RES_LQPN, nla_get_u32(number));
}

int nldev_set_qp_counter(struct nldev_request *req)
{
	const struct nlattr *mode = req->attrs[RDMA_NLDEV_ATTR_STAT_MODE];
	const struct nlattr *mask =
		req->attrs[RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK];
	const struct nlattr *optional = req->attrs[RDMA_NLDEV_ATTR_STAT_OPCOUNTER_ENABLED];
	int err;

	if (mode && nla_get_u32(mode) == RDMA_COUNTER_MODE_MANUAL)
		return change_binding(req, true);
	if (!mode || nla_get_u32(mode) != RDMA_COUNTER_MODE_AUTO)
		return nldev_error(req, -EINVAL, "The mode is auto or manual");

	err = ibcore_counter_set_auto(req->dev, req->port, mask ? nla_get_u32(mask) : 0,
				      optional && nla_get_u8(optional));
	if (err == -EBUSY)
		return nldev_error(req, err, "QPs are bound already");
	if (err)
		return err;
	return nldev_put_port(req);
}

int nldev_unbind_qp_counter(struct nldev_request *req)
{
	if (nldev_stat_res_type(req) != RDMA_NLDEV_ATTR_RES_QP)
		return nldev_error(req, -EINVAL, "Only QPs are bound");
	return change_binding(req, false);
}
