// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests of the RDMA netlink API that modules use. This file is the kernel's client, and a
 * kernel socket takes the part of its user-space daemon.
 */

#include <net/netlink.h>
#include <net/sock.h>
#include <rdma/rdma_netlink.h>

#include "device_test.h"

#define DAEMON	4242
#define TYPE	RDMA_NL_GET_TYPE(RDMA_NL_LS, RDMA_NL_LS_OP_SET_TIMEOUT)

static int requests;

static int count_request(struct sk_buff *skb, struct nlmsghdr *nlh, struct netlink_ext_ack *extack)
{
	requests++;
	return 0;
}

static const struct rdma_nl_cbs handlers[RDMA_NL_LS_NUM_OPS] = {
	[RDMA_NL_LS_OP_SET_TIMEOUT] = { .doit = count_request },
};

/* Builds a message that carries @value. Sending the message frees it. */
static struct sk_buff *message(u32 value)
{
	struct sk_buff *skb = nlmsg_new(NLMSG_GOODSIZE, GFP_KERNEL | __GFP_NOFAIL);
	struct nlmsghdr *nlh;

	need(ibnl_put_msg(skb, &nlh, 0, 0, RDMA_NL_LS, RDMA_NL_LS_OP_SET_TIMEOUT, 0));
	need(!ibnl_put_attr(skb, nlh, sizeof(value), &value, LS_NLA_TYPE_TIMEOUT));
	nlmsg_end(skb, nlh);
	return skb;
}

static bool receives(struct socket *daemon, u32 value)
{
	struct {
		struct nlmsghdr header;
		struct nlattr attr;
		u32 value;
	} got;
	struct kvec vec = { &got, sizeof(got) };
	struct msghdr msg = {};

	return kernel_recvmsg(daemon, &msg, &vec, 1, sizeof(got), MSG_DONTWAIT) == sizeof(got) &&
	       got.header.nlmsg_type == TYPE && got.attr.nla_type == LS_NLA_TYPE_TIMEOUT &&
	       got.value == value;
}

static int request(struct socket *daemon)
{
	struct nlmsghdr header = { sizeof(header), TYPE, NLM_F_REQUEST };
	struct kvec vec = { &header, sizeof(header) };
	struct msghdr msg = {};

	requests = 0;
	kernel_sendmsg(daemon, &msg, &vec, 1, sizeof(header));
	return requests;
}

void test_netlink(void)
{
	struct sockaddr_nl address = {
		.nl_family = AF_NETLINK,
		.nl_pid = DAEMON,
		.nl_groups = BIT(RDMA_NL_GROUP_LS - 1),
	};
	bool had_listener = rdma_nl_chk_listeners(RDMA_NL_GROUP_LS);
	struct socket *daemon;

	if (!need(!sock_create_kern(&init_net, AF_NETLINK, SOCK_RAW, NETLINK_RDMA, &daemon)))
		return;
	need(!kernel_bind(daemon, (struct sockaddr_unsized *)&address, sizeof(address)));
	ok(!had_listener && rdma_nl_chk_listeners(RDMA_NL_GROUP_LS), "a listener is noticed");
	ok(!rdma_nl_multicast(&init_net, message(1), RDMA_NL_GROUP_LS, GFP_KERNEL) &&
	   receives(daemon, 1), "it gets its group's messages");
	ok(!rdma_nl_unicast(&init_net, message(2), DAEMON) && receives(daemon, 2) &&
	   !rdma_nl_unicast_wait(&init_net, message(3), DAEMON) && receives(daemon, 3) &&
	   rdma_nl_unicast_wait(&init_net, message(4), DAEMON + 1) == -ECONNREFUSED,
	   "and its own");

	/* No client index is free, so take ib_core's. It can't use ibacm until it is reloaded. */
	rdma_nl_unregister(RDMA_NL_LS);
	rdma_nl_register(RDMA_NL_LS, handlers);
	ok(request(daemon) == 1, "a client gets its requests");
	rdma_nl_unregister(RDMA_NL_LS);
	ok(!request(daemon), "until it has gone");
	sock_release(daemon);
}
