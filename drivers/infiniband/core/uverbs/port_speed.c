// SPDX-License-Identifier: GPL-2.0-only
/* The method that asks for the speed that a port can use now, which on a bond may change. */

#include "uverbs/internal.h"

static int UVERBS_HANDLER(UVERBS_METHOD_QUERY_PORT_SPEED)(struct uverbs_attr_bundle *attrs)
{
	u64 port = uverbs_attr_u64(attrs, UVERBS_ATTR_QUERY_PORT_SPEED_PORT_NUM), speed;
	struct ib_device *ibdev = attrs->context->device;
	int err;

	if (!ibdev->ops.query_port_speed)
		return -EOPNOTSUPP;
	if (port > U32_MAX || !rdma_is_port_valid(ibdev, port))
		return -EINVAL;
	err = ibdev->ops.query_port_speed(ibdev, port, &speed);
	if (err)
		return err;
	return uverbs_reply(attrs, UVERBS_ATTR_QUERY_PORT_SPEED_RESP, &speed, sizeof(speed));
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_QUERY_PORT_SPEED,
			    UVERBS_IN(UVERBS_ATTR_QUERY_PORT_SPEED_PORT_NUM, u64, UA_MANDATORY),
			    UVERBS_OUT(UVERBS_ATTR_QUERY_PORT_SPEED_RESP, u64, UA_MANDATORY));

DECLARE_UVERBS_GLOBAL_METHODS(UVERBS_OBJECT_DEVICE, &UVERBS_METHOD(UVERBS_METHOD_QUERY_PORT_SPEED));

const struct uverbs_definitions uverbs_port_speed_defs = { &UVERBS_OBJECT(UVERBS_OBJECT_DEVICE) };
