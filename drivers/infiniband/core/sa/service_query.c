// SPDX-License-Identifier: GPL-2.0-only
/*
 * ServiceRecord queries. A server registers such a record with the SA, so that clients can
 * find its port by the service's ID or name. A query may match many records.
 */

#include "sa/internal.h"

/* A ServiceRecord has no bit fields, so the kernel's struct is its wire format. */
static_assert(sizeof(struct sa_service_rec) == sizeof_field(struct sa_request, record));

/* Neither pointer need be aligned. */
static void sa_copy_service(void *to, const void *from)
{
	memcpy(to, from, sizeof(struct sa_service_rec));
	memset(to + offsetof(struct sa_service_rec, reserved), 0,
	       sizeof_field(struct sa_service_rec, reserved));
}

void ib_sa_pack_service(struct sa_service_rec *rec, void *attribute)
{
	sa_copy_service(attribute, rec);
}
EXPORT_SYMBOL(ib_sa_pack_service);

void ib_sa_unpack_service(void *attribute, struct sa_service_rec *rec)
{
	sa_copy_service(rec, attribute);
}
EXPORT_SYMBOL(ib_sa_unpack_service);

/* Returns the number of records in *@recs, which the caller frees, or a negative errno. */
static int sa_unpack_services(const struct sa_request *request, const void *table,
			      struct sa_service_rec **recs)
{
	size_t stride = max_t(size_t, request->table_stride, sizeof(**recs));
	int count = request->table_size / stride;

	if (!count)
		return -ENODATA;
	*recs = kvmalloc_array(count, sizeof(**recs), GFP_KERNEL | __GFP_NOWARN);
	if (!*recs)
		return -ENOMEM;
	for (int i = 0; i < count; i++)
		sa_copy_service(*recs + i, table + i * stride);
	return count;
}

static void sa_services_done(const struct sa_request *request, int status, const void *table)
{
	struct sa_service_rec *recs = NULL;
	int ret = status;

	if (!request->services_callback)
		return;
	if (!status)
		ret = sa_unpack_services(request, table, &recs);
	request->services_callback(min(ret, 0), recs, max(ret, 0), request->context);
	kvfree(recs);
}

/**
 * ib_sa_service_rec_get() - look up services at the SA
 * @client: stays registered until the query has ended
 * @device: the device
 * @port_num: its port
 * @rec: the values that a service must have
 * @comp_mask: the fields of @rec that count
 * @timeout_ms: the time for all tries together
 * @gfp_mask: for the allocations
 * @callback: gets the status, which is -ENODATA if no service matches, and during the call
 *	the records; may be NULL
 * @context: for @callback
 * @query: is set to the handle for ib_sa_cancel_query()
 *
 * Context: any that @gfp_mask allows. @callback may run before this returns.
 * Return: the query's ID; or a negative errno, and then @callback is not called.
 */
int ib_sa_service_rec_get(struct ib_sa_client *client, struct ib_device *device, u32 port_num,
			  struct sa_service_rec *rec, ib_sa_comp_mask comp_mask,
			  unsigned long timeout_ms, gfp_t gfp_mask,
			  void (*callback)(int status, struct sa_service_rec *recs,
					   unsigned int count, void *context),
			  void *context, struct ib_sa_query **query)
{
	struct sa_port *port = sa_port_find(device, port_num);
	struct sa_request request = {
		.method = IB_MGMT_METHOD_GET_TABLE,
		.attribute = IB_SA_ATTR_SERVICE_REC,
		.comp_mask = comp_mask,
		.timeout_ms = timeout_ms,
		.client = client,
		.done = sa_services_done,
		.context = context,
		.services_callback = callback,
	};

	if (!port)
		return -ENODEV;
	ib_sa_pack_service(rec, request.record);
	return sa_query_start(port, &request, gfp_mask, query);
}
EXPORT_SYMBOL(ib_sa_service_rec_get);
