// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of nldev commands, and the steps that they share: checking the attributes,
 * finding the device and the port, and framing the reply. A request either gets one
 * reply, or asks for a dump: a list that netlink fetches in parts.
 */

#include <linux/module.h>
#include <net/sock.h>

#include "device/nldev/internal.h"

MODULE_ALIAS_RDMA_NETLINK(RDMA_NL_NLDEV, 5);

#define STRING(size)	{ .type = NLA_NUL_STRING, .len = (size) - 1 }

static const struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
	[RDMA_NLDEV_ATTR_DEV_INDEX]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_DEV_NAME]		= STRING(IB_DEVICE_NAME_MAX),
	[RDMA_NLDEV_ATTR_DEV_DIM]		= NLA_POLICY_MAX(NLA_U8, 1),
	[RDMA_NLDEV_ATTR_DEV_TYPE]		= { .type = NLA_U8 },
	[RDMA_NLDEV_ATTR_PORT_INDEX]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_NDEV_NAME]		= STRING(IFNAMSIZ),
	[RDMA_NLDEV_ATTR_LINK_TYPE]		= STRING(IFNAMSIZ),
	[RDMA_NLDEV_ATTR_CHARDEV_TYPE] =
		STRING(RDMA_NLDEV_ATTR_CHARDEV_TYPE_SIZE),
	[RDMA_NLDEV_NET_NS_FD]			= { .type = NLA_U32 },
	[RDMA_NLDEV_SYS_ATTR_NETNS_MODE]	= NLA_POLICY_MAX(NLA_U8, 1),
	[RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE] = NLA_POLICY_MAX(NLA_U8, 1),
	[RDMA_NLDEV_ATTR_DRIVER_DETAILS]	= { .type = NLA_U8 },
	[RDMA_NLDEV_ATTR_RES_LQPN]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_PDN]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_CQN]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_MRN]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_CM_IDN]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_CTXN]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_SRQN]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_STAT_RES]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_STAT_MODE]		= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK]	= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_STAT_COUNTER_ID]	= { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_STAT_HWCOUNTERS]	= { .type = NLA_NESTED },
	[RDMA_NLDEV_ATTR_STAT_OPCOUNTER_ENABLED] = { .type = NLA_U8 },
};

/* Which attributes a command cannot do without. */
enum {
	NEEDS_DEVICE = BIT(0),
	NEEDS_PORT = BIT(1),
};

/* What a dump runs through, calling get() for each. */
enum dump_kind {
	NO_DUMP,
	EACH_DEVICE,
	EACH_PORT,
};

/**
 * struct nldev_command - how to run one command
 * @get: writes the reply
 * @set: makes a change; needs CAP_NET_ADMIN
 * @set_replies: @set also writes a reply. That reply must fit the first buffer, since
 *	send_reply() would otherwise run @set again.
 * @list: for a dump, writes the next message and advances the cursor; returns -ENODATA
 *	if nothing was left
 * @dump_each: for a dump without @list, what to call @get for
 * @needs: NEEDS_* flags
 */
struct nldev_command {
	int (*get)(struct nldev_request *req);
	int (*set)(struct nldev_request *req);
	bool set_replies;
	int (*list)(struct nldev_request *req);
	enum dump_kind dump_each;
	unsigned int needs;
};

#define RESOURCE {							\
	.get = nldev_get_resource,					\
	.list = nldev_list_resources,					\
	.needs = NEEDS_DEVICE,						\
}

static const struct nldev_command commands[RDMA_NLDEV_NUM_OPS] = {
	[RDMA_NLDEV_CMD_GET] = {
		.get = nldev_get_device,
		.dump_each = EACH_DEVICE,
		.needs = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_SET] = {
		.set = nldev_set_device,
		.needs = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_NEWLINK] = { .set = nldev_new_link },
	[RDMA_NLDEV_CMD_DELLINK] = {
		.set = nldev_del_link,
		.needs = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_NEWDEV] = {
		.set = nldev_new_subdevice,
		.needs = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_DELDEV] = {
		.set = nldev_del_subdevice,
		.needs = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_PORT_GET] = {
		.get = nldev_get_port,
		.dump_each = EACH_PORT,
		.needs = NEEDS_DEVICE | NEEDS_PORT,
	},
	[RDMA_NLDEV_CMD_SYS_GET] = { .get = nldev_get_system },
	[RDMA_NLDEV_CMD_SYS_SET] = { .set = nldev_set_system },
	[RDMA_NLDEV_CMD_GET_CHARDEV] = { .get = nldev_get_chardev },
	[RDMA_NLDEV_CMD_RES_GET] = {
		.get = nldev_get_summary,
		.dump_each = EACH_DEVICE,
		.needs = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_RES_QP_GET] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_CM_ID_GET] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_CQ_GET] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_MR_GET] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_PD_GET] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_CTX_GET] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_SRQ_GET] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_QP_GET_RAW] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_CQ_GET_RAW] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_MR_GET_RAW] = RESOURCE,
	[RDMA_NLDEV_CMD_RES_SRQ_GET_RAW] = RESOURCE,
	[RDMA_NLDEV_CMD_STAT_GET] = {
		.get = nldev_get_stats,
		.list = nldev_list_stats,
		.needs = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_STAT_GET_STATUS] = {
		.get = nldev_get_stat_status,
		.needs = NEEDS_DEVICE | NEEDS_PORT,
	},
	[RDMA_NLDEV_CMD_STAT_SET] = {
		.set = nldev_set_stats,
		.set_replies = true,
		.needs = NEEDS_DEVICE | NEEDS_PORT,
	},
	[RDMA_NLDEV_CMD_STAT_DEL] = {
		.set = nldev_unbind_qp_counter,
		.set_replies = true,
		.needs = NEEDS_DEVICE | NEEDS_PORT,
	},
	[RDMA_NLDEV_CMD_FRMR_POOLS_GET] = {
		.list = nldev_list_frmr_pools,
		.needs = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_FRMR_POOLS_SET] = {
		.set = nldev_set_frmr_pools,
		.needs = NEEDS_DEVICE,
	},
};

/* Writes the two attributes that say which device an answer is about. */
int nldev_put_device(struct sk_buff *msg, struct ib_device *dev)
{
	char name[IB_DEVICE_NAME_MAX];
	int err;

	ibcore_device_copy_name(dev, name);
	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_DEV_INDEX, dev->index);
	if (err)
		return err;
	return nla_put_string(msg, RDMA_NLDEV_ATTR_DEV_NAME, name);
}

/*
 * Replaces the request's ib_device_try_get() reference by a get_device() one, which the
 * caller must drop. Calls that take the unregistration_lock need this: see register.c.
 */
struct ib_device *nldev_downgrade_dev_ref(struct nldev_request *req)
{
	struct ib_device *dev = req->dev;

	get_device(&dev->dev);
	ib_device_put(dev);
	req->dev = NULL;
	return dev;
}

static void end_request(struct nldev_request *req)
{
	if (req->dev)
		ib_device_put(req->dev);
	req->dev = NULL;
}

/* Parses a request, and finds its device and port. Even if this fails, call end_request(). */
static int begin_request(struct nldev_request *req, const struct nlmsghdr *nlh,
			 unsigned int needs)
{
	struct nlattr *index, *port;
	int err;

	req->nlh = nlh;
	req->net = sock_net(req->skb->sk);
	/* A newer rdma(8) may send attributes that we don't know. */
	err = __nlmsg_parse(nlh, 0, req->attrs, RDMA_NLDEV_ATTR_MAX - 1, policy,
			    NL_VALIDATE_TRAILING, req->extack);
	if (err)
		return err;

	index = req->attrs[RDMA_NLDEV_ATTR_DEV_INDEX];
	port = req->attrs[RDMA_NLDEV_ATTR_PORT_INDEX];
	if (!index && needs & NEEDS_DEVICE)
		return nldev_error(req, -EINVAL, "No device was given");
	if (!port && needs & NEEDS_PORT)
		return nldev_error(req, -EINVAL, "No port was given");
	if (!index)
		return 0;

	req->dev = ibcore_device_get_by_index(req->net, nla_get_u32(index));
	if (!req->dev)
		return nldev_error(req, -EINVAL, "No such device");
	if (port) {
		req->port = nla_get_u32(port);
		if (!rdma_is_port_valid(req->dev, req->port))
			return nldev_error(req, -EINVAL, "No such port");
	}
	return 0;
}

/* Appends one message to the reply, or nothing if @fill fails. */
static int put_message(struct nldev_request *req, const struct nlmsghdr *request_nlh,
		       int (*fill)(struct nldev_request *req))
{
	struct nlmsghdr *nlh;
	int err;

	nlh = nlmsg_put(req->reply, NETLINK_CB(req->skb).portid,
			request_nlh->nlmsg_seq, request_nlh->nlmsg_type, 0,
			req->cursor ? NLM_F_MULTI : 0);
	if (!nlh)
		return -EMSGSIZE;
	err = fill(req);
	if (err)
		nlmsg_cancel(req->reply, nlh);
	else
		nlmsg_end(req->reply, nlh);
	return err;
}

/*
 * Builds and sends the reply, with a larger buffer each time that it does not fit. Most
 * replies fit a page, but a driver may have hundreds of counters.
 */
static int send_reply(struct nldev_request *req, const struct nlmsghdr *nlh,
		      int (*fill)(struct nldev_request *req))
{
	size_t size;
	int err;

	for (size = NLMSG_DEFAULT_SIZE; size < SZ_64K; size *= 4) {
		req->reply = nlmsg_new(size, GFP_KERNEL);
		if (!req->reply)
			return -ENOMEM;
		err = put_message(req, nlh, fill);
		if (!err)
			return rdma_nl_unicast(req->net, req->reply,
					       NETLINK_CB(req->skb).portid);
		nlmsg_free(req->reply);
		if (err != -EMSGSIZE)
			return err;
	}
	return -EMSGSIZE;
}

static int run_command(struct sk_buff *skb, struct nlmsghdr *nlh,
		       struct netlink_ext_ack *extack)
{
	struct nldev_request req = {
		.skb = skb,
		.extack = extack,
		.cmd = RDMA_NL_GET_OP(nlh->nlmsg_type),
	};
	const struct nldev_command *cmd = &commands[req.cmd];
	int err;

	err = begin_request(&req, nlh, cmd->needs);
	if (err)
		goto out_end_request;

	if (!cmd->set)
		err = send_reply(&req, nlh, cmd->get);
	else if (cmd->set_replies)
		err = send_reply(&req, nlh, cmd->set);
	else
		err = cmd->set(&req);
out_end_request:
	end_request(&req);
	return err;
}

/* The dump_*() functions return -EMSGSIZE when this part is full, and 0 at the dump's end. */

static int dump_devices(struct nldev_request *req, const struct nlmsghdr *nlh)
{
	int err;

	for (;; ++*req->cursor) {
		end_request(req);	/* puts the previous device */
		req->dev = ibcore_device_get_next(req->net, req->cursor);
		if (!req->dev)
			return 0;
		err = put_message(req, nlh, commands[req->cmd].get);
		if (err)
			return err;
	}
}

static int dump_ports(struct nldev_request *req, const struct nlmsghdr *nlh)
{
	int err;

	for (;; ++*req->cursor) {
		req->port = rdma_start_port(req->dev) + *req->cursor;
		if (!rdma_is_port_valid(req->dev, req->port))
			return 0;
		err = put_message(req, nlh, commands[req->cmd].get);
		if (err)
			return err;
	}
}

static int dump_list(struct nldev_request *req, const struct nlmsghdr *nlh)
{
	int err;

	do {
		err = put_message(req, nlh, commands[req->cmd].list);
	} while (!err);
	return err == -ENODATA ? 0 : err;
}

static int run_dump(struct sk_buff *reply, struct netlink_callback *cb)
{
	struct nldev_request req = {
		.skb = cb->skb,
		.extack = cb->extack,
		.cmd = RDMA_NL_GET_OP(cb->nlh->nlmsg_type),
		.reply = reply,
		.cursor = (unsigned long *)&cb->args[0],
	};
	enum dump_kind dump_each = commands[req.cmd].dump_each;
	int err;

	err = begin_request(&req, cb->nlh,
			    dump_each == EACH_DEVICE ? 0 : NEEDS_DEVICE);
	if (err)
		goto out_end_request;

	if (dump_each == EACH_DEVICE)
		err = dump_devices(&req, cb->nlh);
	else if (dump_each == EACH_PORT)
		err = dump_ports(&req, cb->nlh);
	else
		err = dump_list(&req, cb->nlh);
out_end_request:
	end_request(&req);

	/* A positive result has netlink send this part, and call again for the next. */
	if (err == -EMSGSIZE && reply->len)
		return reply->len;
	return err;
}

static struct rdma_nl_cbs handlers[RDMA_NLDEV_NUM_OPS];

void ibcore_nldev_init(void)
{
	unsigned int i;

	for (i = 0; i < RDMA_NLDEV_NUM_OPS; i++) {
		const struct nldev_command *cmd = &commands[i];

		if (cmd->get || cmd->set)
			handlers[i].doit = run_command;
		if (cmd->list || cmd->dump_each != NO_DUMP)
			handlers[i].dump = run_dump;
		if (cmd->set)
			handlers[i].flags = RDMA_NL_ADMIN_PERM;
	}
	rdma_nl_register(RDMA_NL_NLDEV, handlers);
}

void ibcore_nldev_exit(void)
{
	rdma_nl_unregister(RDMA_NL_NLDEV);
}
