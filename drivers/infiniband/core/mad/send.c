// SPDX-License-Identifier: GPL-2.0-only
/*
 * The send path: send buffers, the state machine of a send, and its time-outs and retries.
 * A send that expects a response or an RMPP ACK opens a transaction, which the receive path
 * finds by its transaction ID (TID; IBA 13.4.6.4).
 */

#include "mad/internal.h"

#define CREATE_TRACE_POINTS
#include "mad/trace.h"

/* The longest wait for an RMPP ACK; a send's own time-out may shorten it. */
#define MAD_ACK_TIMEOUT_MS 2000U

/*
 * The legal changes of state:
 *
 *	IDLE	-> QUEUED	the agent has posted the send
 *	IDLE	-> DONE		it answers a shared Report, which the layer has answered
 *	QUEUED	-> WAITING	its last packet, or the last of the window, is posted
 *	QUEUED	-> DONE		posted and expects no answer; or answered, cancelled or failed
 *	WAITING	-> QUEUED	a retry, or an ACK has opened the window
 *	WAITING	-> WAITING	the time-out restarts
 *	WAITING	-> DONE		answered, timed out, cancelled or failed
 *	DONE	-> IDLE		the agent's handler is about to run
 */
static const u8 mad_send_transitions[] = {
	[MAD_SEND_IDLE]		= BIT(MAD_SEND_QUEUED) | BIT(MAD_SEND_DONE),
	[MAD_SEND_QUEUED]	= BIT(MAD_SEND_WAITING) | BIT(MAD_SEND_DONE),
	[MAD_SEND_WAITING]	= BIT(MAD_SEND_QUEUED) | BIT(MAD_SEND_WAITING) | BIT(MAD_SEND_DONE),
	[MAD_SEND_DONE]		= BIT(MAD_SEND_IDLE),
};

static bool mad_send_awaits_ack(const struct mad_send *send)
{
	return send->rmpp.last_acked < send->buf.seg_count;
}

bool mad_send_awaits_response(const struct mad_send *send)
{
	return send->buf.timeout_ms && !ib_response_mad(&send->hdr);
}

/* In jiffies. The extra one makes up for the part of the current jiffy that has passed. */
static unsigned long mad_send_timeout(const struct mad_send *send)
{
	unsigned int ms = send->buf.timeout_ms;

	if (mad_send_awaits_ack(send))
		ms = min_not_zero(ms, MAD_ACK_TIMEOUT_MS);
	return msecs_to_jiffies(ms) + 1;
}

/*
 * Moves @send to @state, and does the bookkeeping for leaving the old state and entering the
 * new one.
 *
 * After a change to MAD_SEND_QUEUED, the caller must call mad_qp_post_sends() or queue the
 * port's post_work.
 */
void mad_send_set_state(struct mad_send *send, enum mad_send_state state)
{
	struct mad_agent *agent = send->agent;
	struct mad_port *port = agent->port;

	lockdep_assert_held(&port->lock);
	if (WARN_ON_ONCE(!(mad_send_transitions[send->state] & BIT(state))))
		return;
	trace_ib_mad_send_state(send, state);

	switch (send->state) {
	case MAD_SEND_IDLE:
		list_add_tail(&send->agent_node, &agent->sends);
		WRITE_ONCE(agent->nr_sends, agent->nr_sends + 1);
		break;
	case MAD_SEND_QUEUED:
		list_del(&send->event.node);
		break;
	case MAD_SEND_WAITING:
		timer_delete(&send->timer);
		break;
	case MAD_SEND_DONE:
		list_del(&send->agent_node);
		WRITE_ONCE(agent->nr_sends, agent->nr_sends - 1);
		break;
	}

	send->state = state;
	switch (state) {
	case MAD_SEND_IDLE:
		break;
	case MAD_SEND_QUEUED:
		if (send->hop.type == MAD_HOP_LOCAL) {
			list_add_tail(&send->event.node, &port->loopback);
			queue_work(mad_wq, &port->loopback_work);
		} else {
			list_add_tail(&send->event.node, &agent->qp->send_backlog);
		}
		break;
	case MAD_SEND_WAITING:
		mod_timer(&send->timer, jiffies + mad_send_timeout(send));
		break;
	case MAD_SEND_DONE:
		if (!RB_EMPTY_NODE(&send->transaction)) {
			rb_erase(&send->transaction, &port->transactions);
			RB_CLEAR_NODE(&send->transaction);
		}
		if (!send->nr_posted)
			mad_agent_queue_event(agent, &send->event);
		break;
	}
}

/* Ends @send with @status. Its handlers run later, once its posted packets have completed. */
void mad_send_finish(struct mad_send *send, enum ib_wc_status status)
{
	send->status = status;
	mad_send_set_state(send, MAD_SEND_DONE);
}

/* Returns the send to its agent, which may free it or post it again. */
void mad_send_call_handlers(struct mad_send *send)
{
	struct ib_mad_agent *agent = &send->agent->ib;
	struct mad_recv *response = send->response;
	struct ib_mad_send_wc wc = { &send->buf, send->status, send->vendor_err };

	timer_delete_sync(&send->timer);
	send->buf.retries = send->retries_used;
	if (response) {
		response->wc.wr_id = (uintptr_t)&send->buf;
		agent->recv_handler(agent, &send->buf, &response->ib);
	}
	agent->send_handler(agent, &wc);
}

/*
 * Writes the next packet of a queued send to @packet, and returns its length. The caller
 * reports the packet's completion with mad_send_packet_done().
 */
unsigned int mad_send_build_packet(struct mad_send *send, void *packet)
{
	send->nr_posted++;
	if (send->buf.seg_count) {
		if (!mad_rmpp_next_segment(send, packet))
			mad_send_set_state(send, MAD_SEND_WAITING);
		return send->packet_len;
	}

	memcpy(packet, send->data, send->packet_len);
	if (send->hop.type != MAD_HOP_UNKNOWN)
		mad_dr_set_hop_ptr(packet, send->hop.hop_ptr);
	mad_send_set_state(send, mad_send_awaits_response(send) ? MAD_SEND_WAITING : MAD_SEND_DONE);
	return send->packet_len;
}

void mad_send_packet_done(struct mad_send *send, enum ib_wc_status status, u32 vendor_err)
{
	if (status != IB_WC_SUCCESS) {
		send->vendor_err = vendor_err;
		/*
		 * An error ends a send that is in progress. A flush does not: it comes from
		 * another send's error, so it counts as a lost packet, and the timer retries.
		 * A send that is already done reports the error only if it has no other result.
		 */
		if (send->state != MAD_SEND_DONE && status != IB_WC_WR_FLUSH_ERR)
			mad_send_finish(send, status);
		else if (send->state == MAD_SEND_DONE && !send->status && !send->response)
			send->status = status;
	}
	send->nr_posted--;
	if (!send->nr_posted && send->state == MAD_SEND_DONE)
		mad_agent_queue_event(send->agent, &send->event);
}

static bool mad_send_retry(struct mad_send *send)
{
	if (mad_send_awaits_ack(send))
		return mad_rmpp_rewind(send);
	if (!send->retries_left)
		return false;
	send->retries_left--;
	if (send->buf.seg_count)
		mad_rmpp_start(send);
	return true;
}

static void mad_send_timer_fn(struct timer_list *timer)
{
	struct mad_send *send = timer_container_of(send, timer, timer);
	struct mad_port *port = send->agent->port;

	guard(spinlock_irqsave)(&port->lock);
	/* While this waited for the lock, the send may have moved on or restarted its timer. */
	if (send->state != MAD_SEND_WAITING || timer_pending(timer))
		return;

	if (mad_send_retry(send)) {
		send->retries_used++;
		mad_send_set_state(send, MAD_SEND_QUEUED);
		queue_work(mad_wq, &port->post_work);
	} else {
		send->agent->timeouts++;
		mad_send_finish(send, IB_WC_RESP_TIMEOUT_ERR);
	}
}

static struct mad_send *mad_transaction_send(const struct rb_node *node)
{
	return rb_entry(node, struct mad_send, transaction);
}

static int mad_transaction_cmp(const void *tid, const struct rb_node *node)
{
	u64 a = be64_to_cpup(tid), b = be64_to_cpu(mad_transaction_send(node)->hdr.tid);

	return a < b ? -1 : a > b;
}

static bool mad_transaction_less(struct rb_node *a, const struct rb_node *b)
{
	return mad_transaction_cmp(&mad_transaction_send(a)->hdr.tid, b) < 0;
}

/**
 * mad_send_find() - find the send of an open transaction
 * @port: the port
 * @hdr: gives the TID and the class
 * @is_response: whether to look for a response or a request
 * @peer: for a response, its destination, since two requesters may choose the same TID
 *
 * A request is found by TID and class alone, because this port chose the TID. Its response
 * may come from another address, after a redirection or along a directed route.
 *
 * Return: the send, which is queued or waiting, or NULL.
 */
struct mad_send *mad_send_find(struct mad_port *port, const struct ib_mad_hdr *hdr,
			       bool is_response, const struct mad_peer *peer)
{
	struct rb_node *node;

	lockdep_assert_held(&port->lock);
	rb_for_each(node, &hdr->tid, &port->transactions, mad_transaction_cmp) {
		struct mad_send *send = mad_transaction_send(node);

		if (send->hdr.mgmt_class == hdr->mgmt_class &&
		    ib_response_mad(&send->hdr) == is_response &&
		    (!is_response || mad_peer_matches(&send->peer, peer)))
			return send;
	}
	return NULL;
}

/* Completes the request that @response answers. Returns true if that consumed @response. */
bool mad_send_match_response(struct mad_port *port, struct mad_recv *response)
{
	struct mad_send *send;
	int err;

	guard(spinlock_irq)(&port->lock);
	send = mad_send_find(port, &response->hdr, false, NULL);
	if (!send || !mad_send_awaits_response(send))
		return false;
	err = mad_agent_check_access(send->agent, response->wc.pkey_index);
	if (err)
		return false;
	send->response = response;
	send->agent->received++;
	mad_send_finish(send, IB_WC_SUCCESS);
	return true;
}

/*
 * Whether an ACK or a response will look for @send in port->transactions. The method Send
 * has no response (IBA 13.4.5), except in baseboard management. The CM gives its Sends a
 * time-out only to have them repeated.
 */
static bool mad_send_opens_transaction(const struct mad_send *send)
{
	if (send->buf.seg_count)
		return true;
	if (send->hdr.method == IB_MGMT_METHOD_SEND && send->hdr.mgmt_class != IB_MGMT_CLASS_BM)
		return false;
	return mad_send_awaits_response(send);
}

/* Whether an open transaction could not be told from that of @send. */
static bool mad_send_is_duplicate(struct mad_send *send)
{
	/* An agent that does its own RMPP gives all its segments one TID. */
	if (!send->buf.seg_count && mad_rmpp_active(send->data))
		return false;
	return mad_send_find(send->agent->port, &send->hdr, ib_response_mad(&send->hdr),
			     &send->peer);
}

static void mad_send_set_peer(struct mad_send *send)
{
	struct rdma_ah_attr attr = {};

	memset(&send->peer, 0, sizeof(send->peer));
	if (rdma_query_ah(send->buf.ah, &attr))
		return;
	if (rdma_ah_get_ah_flags(&attr) & IB_AH_GRH)
		send->peer.gid = attr.grh.dgid;
	if (send->buf.ah->type != RDMA_AH_ATTR_TYPE_ROCE) {
		attr.type = send->buf.ah->type;
		send->peer.lid = rdma_ah_get_dlid(&attr);
	}
}

static int mad_send_prepare(struct mad_send *send)
{
	struct mad_agent *agent = send->agent;
	struct ib_mad_send_buf *buf = &send->buf;
	u8 class = send->hdr.mgmt_class;

	if (READ_ONCE(send->state) != MAD_SEND_IDLE || !buf->ah || !agent->ib.send_handler)
		return -EINVAL;
	if (buf->timeout_ms && !agent->ib.recv_handler)
		return -EINVAL;
	if (mad_class_qp_type(class) != agent->qp->type)
		return -EINVAL;
	if (buf->seg_count && buf->hdr_len != ib_get_mad_data_offset(class))
		return -EINVAL;

	/* Find the first hop, unless this is an SMP that mad_forward_smp() has routed. */
	if (agent != agent->qp->reply_agent || send->hop.type == MAD_HOP_UNKNOWN) {
		send->hop.type = MAD_HOP_UNKNOWN;
		if (class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
			send->hop = mad_dr_route_send(agent->port, send->data);
		if (send->hop.type == MAD_HOP_INVALID)
			return -EINVAL;
	}

	send->status = IB_WC_SUCCESS;
	send->vendor_err = 0;
	send->response = NULL;
	send->retries_left = buf->retries;
	send->retries_used = 0;
	if (buf->seg_count) {
		mad_send_set_peer(send);
		send->rmpp.highest_sent = 0;
		mad_rmpp_start(send);
	}
	return 0;
}

static int mad_send_queue(struct mad_send *send)
{
	struct mad_agent *agent = send->agent;
	struct mad_port *port = agent->port;

	guard(spinlock_irqsave)(&port->lock);
	if (agent->unregistering)
		return -ENODEV;
	if (agent != agent->qp->reply_agent && mad_is_shared_report_resp(port, send->data)) {
		mad_send_finish(send, IB_WC_SUCCESS);
		return 0;
	}

	if (mad_send_opens_transaction(send)) {
		if (mad_send_is_duplicate(send))
			return -EINVAL;
		rb_add(&send->transaction, &port->transactions, mad_transaction_less);
	}
	agent->sent++;
	mad_send_set_state(send, MAD_SEND_QUEUED);
	return 0;
}

/**
 * ib_post_send_mad() - queue a chain of sends
 * @send_buf: the first send; the others follow by their next pointers
 * @bad_send_buf: if not NULL, is set to the send that failed
 *
 * Each send that is queued returns through the agent's send handler, possibly before this
 * function returns.
 *
 * Context: any.
 * Return: 0, or the errno of the first send that failed. The sends before it are queued.
 */
int ib_post_send_mad(struct ib_mad_send_buf *send_buf, struct ib_mad_send_buf **bad_send_buf)
{
	int err;

	while (send_buf) {
		/* Once it is queued, the send may complete and be freed. */
		struct ib_mad_send_buf *next = send_buf->next;
		struct mad_send *send = to_mad_send(send_buf);
		struct mad_qp *qp = send->agent->qp;

		err = mad_agent_check_access(send->agent, send->pkey_index);
		if (err)
			goto err_set_bad_buf;
		err = mad_send_prepare(send);
		if (err)
			goto err_set_bad_buf;
		err = mad_send_queue(send);
		if (err)
			goto err_set_bad_buf;

		mad_qp_post_sends(qp);
		send_buf = next;
	}
	return 0;

err_set_bad_buf:
	if (bad_send_buf)
		*bad_send_buf = send_buf;
	return err;
}
EXPORT_SYMBOL(ib_post_send_mad);

/**
 * ib_modify_mad() - restart the time-out of a posted send, or cancel the send
 * @send_buf: the send, which must not have been freed
 * @timeout_ms: the new time-out, or 0 to complete the send with IB_WC_WR_FLUSH_ERR
 *
 * Context: any.
 * Return: 0, or -EINVAL if the send is not in progress or its agent can't receive.
 */
int ib_modify_mad(struct ib_mad_send_buf *send_buf, u32 timeout_ms)
{
	struct mad_send *send;

	if (!send_buf)
		return -EINVAL;
	send = to_mad_send(send_buf);
	if (timeout_ms && !send->agent->ib.recv_handler)
		return -EINVAL;

	guard(spinlock_irqsave)(&send->agent->port->lock);
	if (send->state != MAD_SEND_QUEUED && send->state != MAD_SEND_WAITING)
		return -EINVAL;
	if (!timeout_ms) {
		mad_send_finish(send, IB_WC_WR_FLUSH_ERR);
		return 0;
	}
	send_buf->timeout_ms = timeout_ms;
	if (send->state == MAD_SEND_WAITING)
		mad_send_set_state(send, MAD_SEND_WAITING);
	return 0;
}
EXPORT_SYMBOL(ib_modify_mad);

static int mad_send_alloc_segments(struct mad_send *send, gfp_t gfp)
{
	struct ib_mad_send_buf *buf = &send->buf;
	struct ib_rmpp_hdr *rmpp = mad_rmpp_hdr(send->data);

	if (!ib_mad_kernel_rmpp_agent(buf->mad_agent) || buf->hdr_len < IB_MGMT_RMPP_HDR ||
	    buf->hdr_len >= send->packet_len)
		return -EINVAL;

	buf->seg_size = send->packet_len - buf->hdr_len;
	buf->seg_rmpp_size = send->packet_len - IB_MGMT_RMPP_HDR;
	buf->seg_count = DIV_ROUND_UP((unsigned int)buf->data_len, buf->seg_size) ?: 1;
	if (buf->seg_count > MAD_MAX_SEGMENTS)
		return -EMSGSIZE;
	send->rmpp.payload = kvcalloc(buf->seg_count, buf->seg_size, gfp | __GFP_NOWARN);
	if (!send->rmpp.payload)
		return -ENOMEM;

	rmpp->rmpp_version = IB_MGMT_RMPP_VERSION;
	rmpp->rmpp_type = IB_MGMT_RMPP_TYPE_DATA;
	ib_set_rmpp_flags(rmpp, IB_MGMT_RMPP_FLAG_ACTIVE);
	return 0;
}

/**
 * ib_create_send_mad() - allocate a zeroed send
 * @mad_agent: the agent that will post it
 * @remote_qpn: the destination QP
 * @pkey_index: the P_Key to send with
 * @rmpp_active: whether the layer is to segment the data
 * @hdr_len: the length of the headers; with RMPP, ib_get_mad_data_offset() of the class
 * @data_len: the length of the data, which without RMPP must fit one MAD
 * @gfp_mask: for the allocations
 * @base_version: OPA_MGMT_BASE_VERSION for one of Omni-Path's longer MADs
 *
 * Return: the send or an ERR_PTR().
 */
struct ib_mad_send_buf *ib_create_send_mad(struct ib_mad_agent *mad_agent, u32 remote_qpn,
					   u16 pkey_index, int rmpp_active, int hdr_len,
					   int data_len, gfp_t gfp_mask, u8 base_version)
{
	struct mad_agent *agent = to_mad_agent(mad_agent);
	bool opa = mad_is_opa(agent->port, base_version);
	int size = opa ? OPA_MGMT_MAD_SIZE : IB_MGMT_MAD_SIZE;
	struct mad_send *send;
	int err;

	if (hdr_len < 0 || hdr_len > size || data_len < 0 ||
	    (!rmpp_active && data_len > size - hdr_len))
		return ERR_PTR(-EINVAL);

	send = kzalloc(offsetof(struct mad_send, data) + size, gfp_mask);
	if (!send)
		return ERR_PTR(-ENOMEM);

	send->buf.mad = send->data;
	send->buf.mad_agent = mad_agent;
	send->buf.hdr_len = hdr_len;
	send->buf.data_len = data_len;
	send->agent = agent;
	send->remote_qpn = remote_qpn;
	send->remote_qkey = IB_QP1_QKEY;
	send->pkey_index = pkey_index;
	send->packet_len = opa && !rmpp_active ? hdr_len + data_len : size;
	send->event.is_send = true;
	RB_CLEAR_NODE(&send->transaction);
	timer_setup(&send->timer, mad_send_timer_fn, 0);

	if (rmpp_active) {
		err = mad_send_alloc_segments(send, gfp_mask);
		if (err) {
			kfree(send);
			return ERR_PTR(err);
		}
	}
	return &send->buf;
}
EXPORT_SYMBOL(ib_create_send_mad);

/**
 * ib_free_send_mad() - free a send, but not its address handle
 * @send_buf: a send that was never posted, or that the send handler has been given
 */
void ib_free_send_mad(struct ib_mad_send_buf *send_buf)
{
	struct mad_send *send = to_mad_send(send_buf);

	kvfree(send->rmpp.payload);
	kfree(send);
}
EXPORT_SYMBOL(ib_free_send_mad);
