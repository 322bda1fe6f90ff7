// SPDX-License-Identifier: GPL-2.0-only
/*
 * The char device's commands that only read an ID. Each gathers its response under the ID's lock,
 * and copies it to the program after unlocking.
 */
#include "cma/ucma/internal.h"

static void ucma_fill_gid_addr(void *to, struct cma_id *id, union cma_addr *addr,
			       const union ib_gid *gid)
{
	struct sockaddr_ib *sib = to;

	if (addr->sa.sa_family == AF_IB) {
		*sib = addr->ib;
		return;
	}
	sib->sib_family = AF_IB;
	sib->sib_pkey = htons(id->pkey);
	sib->sib_sid = rdma_get_service_id(&id->pub, &addr->sa);
	if (id->pub.device)
		memcpy(&sib->sib_addr, gid, sizeof(*gid));
}

/* Gives the addresses as they were bound, or with @as_gids their GIDs. */
static int ucma_query_addr(struct ucma_call *call, bool as_gids)
{
	struct rdma_ucm_query_addr_resp resp = {};
	struct cma_id *id = call->id->cma;

	if (call->out_size < offsetof(struct rdma_ucm_query_addr_resp, ibdev_index))
		return -ENOSPC;

	mutex_lock(&id->lock);
	if (id->pub.device) {
		resp.node_guid = (__force __u64)id->pub.device->node_guid;
		resp.ibdev_index = id->pub.device->index;
		resp.port_num = id->pub.port_num;
		resp.pkey = (__force __u16)htons(id->pkey);
	}
	if (as_gids) {
		resp.src_size = sizeof(struct sockaddr_ib);
		resp.dst_size = sizeof(struct sockaddr_ib);
		ucma_fill_gid_addr(&resp.src_addr, id, cma_src(id), &id->sgid);
		ucma_fill_gid_addr(&resp.dst_addr, id, cma_dst(id), &id->dgid);
	} else {
		resp.src_size = rdma_addr_size(&cma_src(id)->sa);
		resp.dst_size = rdma_addr_size(&cma_dst(id)->sa);
		memcpy(&resp.src_addr, cma_src(id), resp.src_size);
		memcpy(&resp.dst_addr, cma_dst(id), resp.dst_size);
	}
	mutex_unlock(&id->lock);
	return ucma_respond(call, call->in.query.response, &resp, sizeof(resp));
}

static int ucma_query_path(struct ucma_call *call)
{
	struct cma_id *id = call->id->cma;
	struct {
		u32 num_paths;
		u32 reserved;
		struct ib_path_rec_data data[ARRAY_SIZE(id->paths)];
	} resp = {};
	int i;

	static_assert(offsetof(typeof(resp), data) == sizeof(struct rdma_ucm_query_path_resp));

	mutex_lock(&id->lock);
	resp.num_paths = id->pub.route.num_pri_alt_paths;
	for (i = 0; i < resp.num_paths; i++) {
		struct sa_path_rec path = id->paths[i];

		/* The wire format is InfiniBand's, and has LIDs where a RoCE path keeps its MAC. */
		if (sa_path_is_roce(&path)) {
			path.rec_type = SA_PATH_REC_TYPE_IB;
			path.ib = (struct sa_path_rec_ib) {};
		}
		sa_convert_path_opa_to_ib(&path, &id->paths[i]);
		ib_sa_pack_path(&path, resp.data[i].path_rec);
		resp.data[i].flags = IB_PATH_GMP | IB_PATH_BIDIRECTIONAL |
				     (i ? IB_PATH_ALTERNATE : IB_PATH_PRIMARY);
	}
	mutex_unlock(&id->lock);
	return ucma_respond(call, call->in.query.response, &resp, sizeof(resp));
}

/* Gives the number of services that were found, and as many of their records as fit. */
static int ucma_query_services(struct ucma_call *call)
{
	void __user *to = u64_to_user_ptr(call->in.query.response);
	struct rdma_ucm_query_ib_service_resp resp = {};
	struct cma_id *id = call->id->cma;
	size_t count;

	/* Once the query has ended well, the records stay as they are until the ID is freed. */
	scoped_guard(mutex, &id->lock)
		if (id->state > CMA_ADDR_QUERY && cma_state_in(id, CMA_IN_USE) && id->services)
			resp.num_service_recs = id->nr_services;
	if (!resp.num_service_recs)
		return -ENODATA;

	count = min_t(size_t, resp.num_service_recs,
		      (call->out_size - sizeof(resp)) / sizeof(*id->services));
	if (copy_to_user(to, &resp, sizeof(resp)) ||
	    copy_to_user(to + sizeof(resp), id->services, count * sizeof(*id->services)))
		return -EFAULT;
	return 0;
}

int ucma_query(struct ucma_call *call)
{
	switch (call->in.query.option) {
	case RDMA_USER_CM_QUERY_ADDR:
		return ucma_query_addr(call, false);
	case RDMA_USER_CM_QUERY_GID:
		return ucma_query_addr(call, true);
	case RDMA_USER_CM_QUERY_PATH:
		return ucma_query_path(call);
	case RDMA_USER_CM_QUERY_IB_SERVICE:
		return ucma_query_services(call);
	default:
		return -EINVAL;
	}
}

/* Gives the addresses, the GIDs and the paths at once, for libraries that don't know AF_IB. */
int ucma_query_route(struct ucma_call *call)
{
	struct rdma_ucm_query_route_resp resp = {};
	struct cma_id *id = call->id->cma;
	int i;

	mutex_lock(&id->lock);
	resp.src_addr = cma_src(id)->v6;
	resp.dst_addr = cma_dst(id)->v6;
	if (id->pub.device) {
		resp.node_guid = (__force __u64)id->pub.device->node_guid;
		resp.ibdev_index = id->pub.device->index;
		resp.port_num = id->pub.port_num;
		resp.num_paths = id->pub.route.num_pri_alt_paths;
		memcpy(resp.ib_route[0].sgid, &id->sgid, sizeof(id->sgid));
		memcpy(resp.ib_route[0].dgid, &id->dgid, sizeof(id->dgid));
		resp.ib_route[0].pkey = htons(id->pkey);
	}
	for (i = 0; i < resp.num_paths; i++)
		ib_copy_path_rec_to_user(&resp.ib_route[i], &id->paths[i]);
	mutex_unlock(&id->lock);
	return ucma_respond(call, call->in.query.response, &resp, sizeof(resp));
}

int ucma_init_qp_attr(struct ucma_call *call)
{
	const struct rdma_ucm_init_qp_attr *in = &call->in.init_qp_attr;
	struct ib_qp_attr attr = { .qp_state = in->qp_state };
	struct ib_uverbs_qp_attr resp = {};
	struct cma_id *id = call->id->cma;
	int err, mask;

	if (in->qp_state > IB_QPS_ERR)
		return -EINVAL;
	mutex_lock(&id->lock);
	err = cma_init_qp_attr(id, &attr, &mask);
	if (!err)
		ib_copy_qp_attr_to_user(id->pub.device, &resp, &attr);
	mutex_unlock(&id->lock);
	if (err)
		return err;
	resp.qp_attr_mask = mask;
	return ucma_respond(call, in->response, &resp, sizeof(resp));
}
