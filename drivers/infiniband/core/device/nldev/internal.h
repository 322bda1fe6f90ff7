/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * nldev: the netlink commands by which rdma(8) and libibverbs list and configure
 * devices. dispatch.c checks each request and calls its handler in one of the other
 * files. Functions named nldev_put_*() append attributes to a reply.
 */
#ifndef IBCORE_NLDEV_INTERNAL_H
#define IBCORE_NLDEV_INTERNAL_H

#include <net/netlink.h>

#include "device/internal.h"

/**
 * struct nldev_request - a command whose attributes have been checked
 * @attrs: the attributes by type; only those in dispatch.c's policy may be read
 * @skb: the buffer that the request came in
 * @nlh: the request itself
 * @net: the sender's namespace
 * @extack: carries the text of an error back to the sender
 * @cmd: an enum rdma_nldev_command
 * @dev: the device that the request names, with a reference, or NULL
 * @port: the valid port that the request names, or else 0
 * @reply: the buffer for the reply
 * @cursor: NULL unless this is a dump. A dump is sent in parts; cursor[0] and
 *	cursor[1], which start at 0, say where the next part begins.
 */
struct nldev_request {
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX];
	struct sk_buff *skb;
	const struct nlmsghdr *nlh;
	struct net *net;
	struct netlink_ext_ack *extack;
	unsigned int cmd;
	struct ib_device *dev;
	u32 port;
	struct sk_buff *reply;
	unsigned long *cursor;
};

static inline int nldev_put_u64(struct sk_buff *msg, int type, u64 value)
{
	return nla_put_u64_64bit(msg, type, value, RDMA_NLDEV_ATTR_PAD);
}

/* Returns @err, and gives the sender @why as the reason. */
static inline int nldev_error(struct nldev_request *req, int err,
			      const char *why)
{
	if (req->extack)
		req->extack->_msg = why;
	return err;
}

/* Which kind of object an "rdma statistic" command is about; UNSPEC for the port itself. */
static inline u32 nldev_stat_res_type(const struct nldev_request *req)
{
	const struct nlattr *attr = req->attrs[RDMA_NLDEV_ATTR_STAT_RES];

	return attr ? nla_get_u32(attr) : RDMA_NLDEV_ATTR_UNSPEC;
}

/* dispatch.c */
int nldev_put_device(struct sk_buff *msg, struct ib_device *dev);
struct ib_device *nldev_downgrade_dev_ref(struct nldev_request *req);

/* device.c */
int nldev_put_netdev(struct sk_buff *msg, struct ib_device *dev, u32 port,
		     const struct net *net);
int nldev_get_device(struct nldev_request *req);
int nldev_set_device(struct nldev_request *req);
int nldev_get_port(struct nldev_request *req);
int nldev_new_subdevice(struct nldev_request *req);
int nldev_del_subdevice(struct nldev_request *req);
int nldev_get_chardev(struct nldev_request *req);

/* link.c */
int nldev_new_link(struct nldev_request *req);
int nldev_del_link(struct nldev_request *req);

/* system.c */
int nldev_get_system(struct nldev_request *req);
int nldev_set_system(struct nldev_request *req);

/* resource.c */
int nldev_put_owner(struct sk_buff *msg, const struct rdma_restrack_entry *res);
int nldev_put_qp_range(struct sk_buff *msg, u32 first, u32 last);
int nldev_put_summary_entry(struct nldev_request *req, enum rdma_restrack_type type,
			    const char *name, u32 max);
int nldev_get_summary(struct nldev_request *req);
int nldev_get_resource(struct nldev_request *req);
int nldev_list_resources(struct nldev_request *req);

/* statistic.c */
int nldev_put_port(struct nldev_request *req);
int nldev_get_stats(struct nldev_request *req);
int nldev_list_stats(struct nldev_request *req);
int nldev_get_stat_status(struct nldev_request *req);
int nldev_set_stats(struct nldev_request *req);

/* qp_counters.c */
int nldev_get_qp_counter(struct nldev_request *req);
int nldev_list_qp_counters(struct nldev_request *req);
int nldev_set_qp_counter(struct nldev_request *req);
int nldev_unbind_qp_counter(struct nldev_request *req);

/* comp_cntr.c */
int nldev_put_comp_cntr_summary(struct nldev_request *req);

/* frmr_pools.c */
int nldev_list_frmr_pools(struct nldev_request *req);
int nldev_set_frmr_pools(struct nldev_request *req);

#endif /* IBCORE_NLDEV_INTERNAL_H */
