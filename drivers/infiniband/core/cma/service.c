// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the peer by a service's ID or name, which the SA knows, in place of an address. The ID
 * goes through the states of address resolution, and its peer is the first service that matches.
 */
#include "cma/internal.h"

#define CMA_SERVICE_TIMEOUT_MS 2000

/* Runs once for each query, even a cancelled one, and has a reference to the ID. */
static void cma_services_handler(int status, struct sa_service_rec *recs, unsigned int count,
				 void *context)
{
	struct cma_id *id = context;

	if (!status) {
		id->services = cma_zalloc_for(id, array_size(count, sizeof(*recs)), __GFP_NOWARN);
		if (id->services)
			memcpy(id->services, recs, count * sizeof(*recs));
		else
			status = -ENOMEM;
	}
	id->nr_services = count;
	id->query_status = status;
	cma_queue_event(id, CMA_PENDING_SERVICE);
	cma_id_put(id);
}

int rdma_resolve_ib_service(struct rdma_cm_id *pub, struct rdma_ucm_ib_service *ibs)
{
	struct cma_id *id = to_cma_id(pub);
	struct sa_service_rec query = {};
	ib_sa_comp_mask mask = 0;
	int ret;

	guard(mutex)(&id->lock);
	ret = cma_check_transition(id, CMA_RESOLVE_ADDR);
	if (ret)
		return ret;
	if (!pub->device)
		return -EINVAL;
	if (!rdma_cap_ib_sa(pub->device, pub->port_num))
		return -EOPNOTSUPP;

	if (ibs->flags & RDMA_USER_CM_IB_SERVICE_FLAG_ID) {
		query.id = cpu_to_be64(ibs->service_id);
		mask |= IB_SA_SERVICE_REC_SERVICE_ID;
	}
	if (ibs->flags & RDMA_USER_CM_IB_SERVICE_FLAG_NAME) {
		memcpy(query.name, ibs->service_name,
		       strnlen(ibs->service_name, sizeof(query.name)));
		mask |= IB_SA_SERVICE_REC_SERVICE_NAME;
	}

	refcount_inc(&id->ref);
	ret = ib_sa_service_rec_get(&cma_sa_client, pub->device, pub->port_num, &query, mask,
				    CMA_SERVICE_TIMEOUT_MS, GFP_KERNEL, cma_services_handler, id,
				    &id->sa_query);
	if (ret < 0) {
		id->sa_query = NULL;
		cma_id_put(id);
		return ret;
	}
	id->sa_query_id = ret;
	cma_transition(id, CMA_RESOLVE_ADDR);
	return 0;
}
EXPORT_SYMBOL(rdma_resolve_ib_service);

/* Ends a service query, and fills in @event for the handler. */
void cma_finish_service(struct cma_id *id, struct rdma_cm_event *event)
{
	const struct sa_service_rec *first = id->services;
	struct sockaddr_ib *dst = &cma_dst(id)->ib;
	union ib_gid dgid;

	id->sa_query = NULL;
	event->status = id->query_status;
	if (event->status) {
		event->event = RDMA_CM_EVENT_ADDRINFO_ERROR;
		cma_transition(id, CMA_ADDR_FAILED);
		return;
	}

	*dst = (struct sockaddr_ib) {
		.sib_family = AF_IB,
		.sib_pkey = first->pkey,
		.sib_sid = first->id,
	};
	memcpy(&dst->sib_addr, first->gid, sizeof(first->gid));
	memcpy(&dgid, first->gid, sizeof(dgid));
	cma_set_dgid(id, &dgid);
	id->pkey = ntohs(first->pkey);
	ib_addr_set_pkey(cma_dev_addr(id), id->pkey);

	OPTIONAL_FIELD(&id->pub.route, service_recs) = id->services;
	OPTIONAL_FIELD(&id->pub.route, num_service_recs) = id->nr_services;
	event->event = RDMA_CM_EVENT_ADDRINFO_RESOLVED;
	cma_transition(id, CMA_ADDR_FOUND);
}
