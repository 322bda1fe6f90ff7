// SPDX-License-Identifier: GPL-2.0-only
/*
 * A query is one request to the subnet administrator (SA) and its response (IBA 15.2.1
 * and 15.2.2). This file does what is the same for every type of record: it builds and
 * posts the MAD, cancels it, and turns the outcome into an errno.
 */

#include "device/device.h"
#include "sa/internal.h"

/* A query's time-out is divided among this many sends. A response to any of them counts. */
#define SA_TRIES 4

/*
 * The MAD layer pads a short packet with zeroes, which must not pass for a record. The longest
 * record that comes alone is a GUIDInfoRecord.
 */
#define SA_MIN_RESPONSE_LEN (sizeof(struct ib_grh) + IB_MGMT_SA_HDR + \
			     sizeof(struct ib_sa_guidinfo_rec))

/*
 * The queries in progress, by ID. A cancel or a reply from ibacm looks its query up here,
 * because the query may have ended and been freed.
 */
DEFINE_XARRAY_FLAGS(sa_queries, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
static u32 sa_next_id;

/**
 * ib_sa_register_client() - prepare a client for queries and joins
 * @client: the client, whose memory the caller provides
 */
void ib_sa_register_client(struct ib_sa_client *client)
{
	atomic_set(&client->users, 1);
	init_completion(&client->comp);
}
EXPORT_SYMBOL(ib_sa_register_client);

/**
 * ib_sa_unregister_client() - wait until a client has no query and no member left
 * @client: the client
 *
 * This cancels nothing. Afterwards none of the client's callbacks runs.
 *
 * Context: may sleep.
 */
void ib_sa_unregister_client(struct ib_sa_client *client)
{
	sa_client_put(client);
	wait_for_completion(&client->comp);
}
EXPORT_SYMBOL(ib_sa_unregister_client);

/* Gives @query its ID, by which a cancel or a reply from ibacm can find it. */
static int sa_query_publish(struct ib_sa_query *query, gfp_t gfp)
{
	unsigned long flags;
	int err;

	xa_lock_irqsave(&sa_queries, flags);
	err = __xa_alloc_cyclic(&sa_queries, &query->id, query, xa_limit_31b, &sa_next_id, gfp);
	xa_unlock_irqrestore(&sa_queries, flags);
	return min(err, 0);	/* 1 means success, after the IDs have wrapped */
}

static void sa_query_unpublish(struct ib_sa_query *query)
{
	unsigned long flags;

	xa_lock_irqsave(&sa_queries, flags);
	__xa_erase(&sa_queries, query->id);
	xa_unlock_irqrestore(&sa_queries, flags);
}

static void sa_query_cancel(struct ib_sa_query *query)
{
	lockdep_assert_held(&sa_queries.xa_lock);
	if (!sa_acm_cancel(query))
		ib_cancel_mad(query->buf);
}

/**
 * ib_sa_cancel_query() - make a query end soon, with -EINTR
 * @id: the ID that starting the query returned
 * @query: the query's handle
 *
 * The query may have ended already, and then nothing happens.
 *
 * Context: any. Does not wait for the callback.
 */
void ib_sa_cancel_query(int id, struct ib_sa_query *query)
{
	unsigned long flags;

	xa_lock_irqsave(&sa_queries, flags);
	if (query && xa_load(&sa_queries, id) == query)
		sa_query_cancel(query);
	xa_unlock_irqrestore(&sa_queries, flags);
}
EXPORT_SYMBOL(ib_sa_cancel_query);

void sa_query_cancel_all(struct sa_port *port)
{
	struct ib_sa_query *query;
	unsigned long id;

	xa_lock_irq(&sa_queries);
	xa_for_each(&sa_queries, id, query)
		if (query->port == port)
			sa_query_cancel(query);
	xa_unlock_irq(&sa_queries);
}

static void sa_query_free(struct ib_sa_query *query)
{
	struct sa_port *port = query->port;

	if (query->buf)
		ib_free_send_mad(query->buf);
	sa_sm_addr_put(query->sm_addr);
	sa_client_put(query->request.client);
	kvfree(query->table);
	kfree(query);

	guard(spinlock_irqsave)(&port->lock);
	port->nr_queries--;
	if (!port->nr_queries && port->closing)
		wake_up_all(&port->wait);
}

/* Runs the callback and frees @query. If @status is 0, @query holds the response. */
void sa_query_finish(struct ib_sa_query *query, int status)
{
	const void *records = query->table ?: query->request.record;

	sa_query_unpublish(query);
	query->request.done(&query->request, status, status ? NULL : records);
	sa_query_free(query);
}

static void sa_log_absent_sm(const struct ib_sa_query *query, const char *symptom)
{
	ibdev_info_ratelimited(query->port->device,
			       "port %u: the subnet manager at LID %u may have stopped: a query for attribute %#x %s\n",
			       query->port->num, query->sm_addr->sm_lid, query->request.attribute,
			       symptom);
}

/* Joins the data of the segments in which RMPP has brought a table. */
static int sa_save_table(struct ib_sa_query *query, struct ib_mad_recv_wc *wc)
{
	const struct ib_sa_mad *mad = (const void *)wc->recv_buf.mad;
	size_t size = max(wc->mad_len, IB_MGMT_SA_HDR) - IB_MGMT_SA_HDR, done = 0, part;
	struct ib_mad_recv_buf *segment;

	query->table = kvzalloc(size, GFP_KERNEL | __GFP_NOWARN);
	if (!query->table)
		return -ENOMEM;
	query->request.table_size = size;
	query->request.table_stride = be16_to_cpu(mad->sa_hdr.attr_offset) * sizeof(u64);
	list_for_each_entry(segment, &wc->rmpp_list, list) {
		part = min_t(size_t, size - done, IB_MGMT_SA_DATA);
		memcpy(query->table + done, ((struct ib_sa_mad *)segment->mad)->data, part);
		done += part;
	}
	return 0;
}

/* Only saves the response. sa_send_handler() runs next, and ends the query. */
static void sa_recv_handler(struct ib_mad_agent *agent, struct ib_mad_send_buf *buf,
			    struct ib_mad_recv_wc *wc)
{
	const struct ib_sa_mad *mad = (const void *)wc->recv_buf.mad;
	u16 status = be16_to_cpu(mad->mad_hdr.status);
	struct ib_sa_query *query;

	if (buf) {
		query = buf->context[0];
		/* A node's MAD layer gives this status when no SA runs on the node. */
		if (status == IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB)
			sa_log_absent_sm(query, "is not supported there");
		if (status)
			query->status = status == IB_MGMT_MAD_STATUS_BUSY ? -EBUSY : -EINVAL;
		else if (be16_to_cpu(mad->mad_hdr.attr_id) != query->request.attribute)
			query->status = -EIO;
		else if (query->request.method == IB_MGMT_METHOD_GET_TABLE)
			query->status = sa_save_table(query, wc);
		else if (wc->wc->byte_len < SA_MIN_RESPONSE_LEN)
			query->status = -EIO;
		memcpy(query->request.record, mad->data, sizeof(query->request.record));
	}
	ib_free_recv_mad(wc);
}

static void sa_send_handler(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ib_sa_query *query = wc->send_buf->context[0];
	int status;

	switch (wc->status) {
	case IB_WC_SUCCESS:
		status = query->status;
		break;
	case IB_WC_RESP_TIMEOUT_ERR:
		status = -ETIMEDOUT;
		sa_log_absent_sm(query, "has timed out");
		break;
	case IB_WC_WR_FLUSH_ERR:
		status = -EINTR;
		break;
	default:
		status = -EIO;
	}
	sa_query_finish(query, status);
}

struct ib_mad_agent *sa_agent_register(struct sa_port *port)
{
	return ib_register_mad_agent(port->device, port->num, IB_QPT_GSI, NULL,
				     IB_MGMT_RMPP_VERSION, sa_send_handler, sa_recv_handler,
				     port, 0);
}

static struct ib_sa_query *sa_query_alloc(struct sa_port *port, const struct sa_request *request,
					  gfp_t gfp)
{
	struct ib_sa_query *query = kzalloc(sizeof(*query), gfp);

	if (!query)
		return ERR_PTR(-ENOMEM);

	guard(spinlock_irqsave)(&port->lock);
	if (!port->sm_addr) {
		kfree(query);
		/* Have the log say so if the port goes on waiting for an SM. */
		ibcore_sm_watch_port(port->device, port->num, IB_PORT_INIT);
		return ERR_PTR(-EAGAIN);
	}
	query->request = *request;
	query->port = port;
	query->sm_addr = port->sm_addr;
	kref_get(&query->sm_addr->ref);
	sa_client_get(request->client);
	port->nr_queries++;
	return query;
}

static void sa_query_build_mad(struct ib_sa_query *query)
{
	const struct sa_request *request = &query->request;
	struct ib_mad_send_buf *buf = query->buf;
	struct ib_sa_mad *mad = buf->mad;

	mad->mad_hdr.base_version = IB_MGMT_BASE_VERSION;
	mad->mad_hdr.mgmt_class = IB_MGMT_CLASS_SUBN_ADM;
	mad->mad_hdr.class_version = IB_SA_CLASS_VERSION;
	mad->mad_hdr.method = request->method;
	mad->mad_hdr.tid = cpu_to_be64((u64)buf->mad_agent->hi_tid << 32 | query->id);
	mad->mad_hdr.attr_id = cpu_to_be16(request->attribute);
	mad->sa_hdr.comp_mask = request->comp_mask;
	memcpy(mad->data, request->record, sizeof(request->record));

	buf->ah = query->sm_addr->ah;
	buf->context[0] = query;
	buf->timeout_ms = clamp(request->timeout_ms / SA_TRIES, 1UL, (unsigned long)INT_MAX);
	buf->retries = SA_TRIES - 1;
}

/* Returns the query's ID, or an errno, in which case @request->done is not called. */
int sa_query_start(struct sa_port *port, const struct sa_request *request, gfp_t gfp,
		   struct ib_sa_query **handle)
{
	struct ib_mad_send_buf *buf;
	struct ib_sa_query *query;
	int id, err;

	*handle = NULL;
	query = sa_query_alloc(port, request, gfp);
	if (IS_ERR(query))
		return PTR_ERR(query);

	buf = ib_create_send_mad(port->agent, 1, query->sm_addr->pkey_index, false, IB_MGMT_SA_HDR,
				 IB_MGMT_SA_DATA, gfp, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf)) {
		err = PTR_ERR(buf);
		goto err_free;
	}
	query->buf = buf;
	err = sa_query_publish(query, gfp);
	if (err)
		goto err_free;
	sa_query_build_mad(query);

	/* The callback may run, and the query be freed, before the post returns. */
	id = query->id;
	*handle = query;
	if (sa_acm_can_answer(query)) {
		sa_acm_start(query);
		return id;
	}
	err = ib_post_send_mad(buf, NULL);
	if (!err)
		return id;

	*handle = NULL;
	sa_query_unpublish(query);
err_free:
	sa_query_free(query);
	return err;
}
