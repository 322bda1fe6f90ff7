// SPDX-License-Identifier: GPL-2.0-only
/*
 * Flow steering. A flow is a rule that sends matching Ethernet packets to a QP. A flow
 * action is something that a flow does to its packets, such as rewriting a header.
 *
 * Only a driver's own methods create actions, and those methods may create flows too.
 * They initialise them with uverbs_flow_action_fill_action() and ib_set_flow(). This
 * file destroys those actions and flows too.
 */

#include "uverbs/internal.h"

/**
 * flow_resources_alloc() - allocate the list of the actions and counters that a flow uses
 * @num_specs: the most that the list can hold
 *
 * Return: an empty list, or NULL.
 */
struct ib_uflow_resources *flow_resources_alloc(size_t num_specs)
{
	struct ib_uflow_resources *res;
	void **slots;

	res = kzalloc(size_add(sizeof(*res), array3_size(2, num_specs, sizeof(*slots))),
		      GFP_KERNEL_ACCOUNT);
	if (!res)
		return NULL;
	slots = (void **)(res + 1);
	res->max = num_specs;
	res->counters = (struct ib_counters **)slots;
	res->collection = (struct ib_flow_action **)(slots + num_specs);
	return res;
}
EXPORT_SYMBOL(flow_resources_alloc);

/**
 * flow_resources_add() - keep an action or a set of counters alive for a flow
 * @uflow_res: the flow's list
 * @type: IB_FLOW_SPEC_ACTION_HANDLE or IB_FLOW_SPEC_ACTION_COUNT
 * @ibobj: the struct ib_flow_action or struct ib_counters
 */
void flow_resources_add(struct ib_uflow_resources *uflow_res, enum ib_flow_spec_type type,
			void *ibobj)
{
	struct ib_flow_action *action = ibobj;
	struct ib_counters *counters = ibobj;

	if (WARN_ON_ONCE(uflow_res->num == uflow_res->max))
		return;

	if (type == IB_FLOW_SPEC_ACTION_HANDLE) {
		atomic_inc(&action->usecnt);
		uflow_res->collection[uflow_res->collection_num++] = action;
	} else if (!WARN_ON_ONCE(type != IB_FLOW_SPEC_ACTION_COUNT)) {
		atomic_inc(&counters->usecnt);
		uflow_res->counters[uflow_res->counters_num++] = counters;
	}
	uflow_res->num = uflow_res->collection_num + uflow_res->counters_num;
}
EXPORT_SYMBOL(flow_resources_add);

/**
 * ib_uverbs_flow_resources_free() - release a flow's actions and counters, and free the list
 * @uflow_res: the list, or NULL
 */
void ib_uverbs_flow_resources_free(struct ib_uflow_resources *uflow_res)
{
	if (!uflow_res)
		return;
	for (size_t i = 0; i < uflow_res->collection_num; i++)
		atomic_dec(&uflow_res->collection[i]->usecnt);
	for (size_t i = 0; i < uflow_res->counters_num; i++)
		atomic_dec(&uflow_res->counters[i]->usecnt);
	kfree(uflow_res);
}
EXPORT_SYMBOL(ib_uverbs_flow_resources_free);

static bool flow_attr_ok(struct ib_qp *qp, const struct ib_uverbs_flow_attr *user)
{
	/*
	 * DONT_TRAP passes a packet on to the rules of lower priority. A default rule gets
	 * only the packets that no other rule matches, so there are none to pass them to.
	 */
	if ((user->type == IB_FLOW_ATTR_ALL_DEFAULT || user->type == IB_FLOW_ATTR_MC_DEFAULT) &&
	    (user->flags & IB_FLOW_ATTR_FLAGS_DONT_TRAP))
		return false;

	return (qp->qp_type == IB_QPT_UD || qp->qp_type == IB_QPT_RAW_PACKET) &&
	       user->type <= IB_FLOW_ATTR_SNIFFER && user->flags < IB_FLOW_ATTR_FLAGS_RESERVED &&
	       user->num_of_specs <= IB_FLOW_SPEC_SUPPORT_LAYERS &&
	       rdma_is_port_valid(qp->device, user->port) &&
	       !memchr_inv(user->reserved, 0, sizeof(user->reserved));
}

/*
 * The use counts of the flow's actions and counters rise before the driver is called,
 * and fall only after its destroy_flow, because mlx5 reads them.
 */
static struct ib_flow *flow_create(struct uverbs_attr_bundle *attrs, struct ib_qp *qp,
				   const struct ib_uverbs_flow_attr *user,
				   struct ib_uflow_resources *resources)
{
	struct ib_flow_attr *rule;
	const void *specs;
	int err;

	specs = uverbs_read_tail(attrs, sizeof(struct ib_uverbs_create_flow), user->size);
	if (IS_ERR(specs))
		return ERR_CAST(specs);
	rule = uverbs_zalloc(attrs, struct_size(rule, flows, user->num_of_specs));
	if (IS_ERR(rule))
		return ERR_CAST(rule);
	rule->type = user->type;
	rule->size = sizeof(*rule);
	rule->priority = user->priority;
	rule->flags = user->flags;
	rule->num_of_specs = user->num_of_specs;
	rule->port = user->port;

	err = uverbs_flow_decode_specs(attrs, specs, user->size, rule, resources);
	if (err)
		return ERR_PTR(err);
	return qp->device->ops.create_flow(qp, rule, &attrs->driver_udata);
}

static int write_create_flow(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_create_flow_resp *resp = response;
	const struct ib_uverbs_create_flow *req = request;
	struct ib_uflow_resources *resources;
	struct ib_uobject *uobj;
	struct ib_flow *flow;
	struct ib_qp *qp;

	if (!attrs->context->device->ops.create_flow)
		return -EOPNOTSUPP;
	/* A flow can take anybody's packets. */
	if (!rdma_uattrs_has_raw_cap(attrs))
		return -EPERM;
	qp = uverbs_get_obj(attrs, UVERBS_OBJECT_QP, req->qp_handle);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	if (req->comp_mask || !flow_attr_ok(qp, &req->flow_attr))
		return -EINVAL;
	uobj = uverbs_alloc_uobj(attrs, UVERBS_OBJECT_FLOW);
	if (IS_ERR(uobj))
		return PTR_ERR(uobj);

	resources = flow_resources_alloc(req->flow_attr.num_of_specs);
	if (!resources)
		return -ENOMEM;
	flow = flow_create(attrs, qp, &req->flow_attr, resources);
	if (IS_ERR(flow)) {
		ib_uverbs_flow_resources_free(resources);
		return PTR_ERR(flow);
	}
	ib_set_flow(uobj, flow, qp, qp->device, resources);
	uverbs_uobj_created(attrs, uobj, flow);
	resp->flow_handle = uobj->id;
	return 0;
}

static int flow_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why,
			struct uverbs_attr_bundle *attrs)
{
	struct ib_uflow_object *uflow = container_of(uobj, struct ib_uflow_object, uobject);
	struct ib_flow *flow = uobj->object;
	struct ib_qp *qp = flow->qp;
	int err;

	err = flow->device->ops.destroy_flow(flow);
	if (err)
		return err;
	if (qp)
		atomic_dec(&qp->usecnt);
	ib_uverbs_flow_resources_free(uflow->resources);
	return 0;
}

static int write_destroy_flow(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	const struct ib_uverbs_destroy_flow *req = request;

	if (req->comp_mask)
		return -EINVAL;
	return PTR_ERR_OR_ZERO(uverbs_destroy_uobj(attrs, UVERBS_OBJECT_FLOW, req->flow_handle));
}

DECLARE_UVERBS_NAMED_METHOD_DESTROY(UVERBS_METHOD_FLOW_DESTROY,
				    UVERBS_DESTROYS(UVERBS_ATTR_DESTROY_FLOW_HANDLE, FLOW));

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_FLOW,
			    UVERBS_TYPE_ALLOC_IDR_SZ(sizeof(struct ib_uflow_object), flow_destroy),
			    &UVERBS_METHOD(UVERBS_METHOD_FLOW_DESTROY));

static const struct uverbs_command flow_commands[] = {
	{ UVERBS_EX_CMD(CREATE_FLOW, write_create_flow), UVERBS_REQ(ib_uverbs_create_flow),
	  UVERBS_RESP(ib_uverbs_create_flow_resp), .flags = UVERBS_CMD_HAS_TAIL },
	{ UVERBS_EX_CMD(DESTROY_FLOW, write_destroy_flow), UVERBS_REQ(ib_uverbs_destroy_flow),
	  .flags = UVERBS_CMD_CLEANUP },
	{}
};

const struct uverbs_definitions uverbs_flow_defs = {
	&UVERBS_OBJECT(UVERBS_OBJECT_FLOW), flow_commands
};

static int action_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why,
			  struct uverbs_attr_bundle *attrs)
{
	struct ib_flow_action *action = uobj->object;

	if (atomic_read(&action->usecnt))
		return -EBUSY;
	return action->device->ops.destroy_flow_action(action);
}

DECLARE_UVERBS_NAMED_METHOD_DESTROY(UVERBS_METHOD_FLOW_ACTION_DESTROY,
				    UVERBS_DESTROYS(UVERBS_ATTR_DESTROY_FLOW_ACTION_HANDLE,
						    FLOW_ACTION));

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_FLOW_ACTION, UVERBS_TYPE_ALLOC_IDR(action_destroy),
			    &UVERBS_METHOD(UVERBS_METHOD_FLOW_ACTION_DESTROY));

const struct uverbs_definitions uverbs_flow_action_defs = {
	&UVERBS_OBJECT(UVERBS_OBJECT_FLOW_ACTION)
};
