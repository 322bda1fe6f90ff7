// SPDX-License-Identifier: GPL-2.0-only
/*
 * The handler of programs' IDs, and the queue in which their events wait to be read. A
 * connection request waits as an event of its listener. The request's new ID is added to the
 * file from which the program reads that event.
 */
#include <linux/pagemap.h>
#include <linux/poll.h>

#include "cma/ucma/internal.h"

/* With this many unread events on an ID, the commands that would add more are refused. */
#define UCMA_EVENT_LIMIT 2048

struct ucma_event {
	struct list_head file_link;
	struct list_head id_link;
	struct ucma_id *id;
	struct ucma_id *child;		/* a request's new ID */
	struct ucma_group *group;	/* a multicast event's group */
	struct rdma_ucm_event_resp resp;
};

int ucma_check_event_limit(struct ucma_id *id)
{
	return READ_ONCE(id->nr_events) < UCMA_EVENT_LIMIT ? 0 : -ENOBUFS;
}

static void ucma_copy_conn(struct rdma_ucm_conn_param *to, const struct rdma_conn_param *from)
{
	if (from->private_data_len)
		memcpy(to->private_data, from->private_data, from->private_data_len);
	to->private_data_len = from->private_data_len;
	to->qp_num = from->qp_num;
	to->srq = from->srq;
	to->responder_resources = from->responder_resources;
	to->initiator_depth = from->initiator_depth;
	to->flow_control = from->flow_control;
	to->retry_count = from->retry_count;
	to->rnr_retry_count = from->rnr_retry_count;
}

static void ucma_copy_ud(struct rdma_cm_id *cm_id, struct rdma_ucm_ud_param *to,
			 struct rdma_ud_param *from)
{
	if (from->private_data_len)
		memcpy(to->private_data, from->private_data, from->private_data_len);
	to->private_data_len = from->private_data_len;
	to->qp_num = from->qp_num;
	to->qkey = from->qkey;
	if (from->ah_attr.port_num)	/* zero if the event has no address */
		ib_copy_ah_attr_to_user(cm_id->device, &to->ah_attr, &from->ah_attr);
}

static void ucma_fill_event(struct ucma_event *event, struct ucma_id *id, struct rdma_cm_id *cm_id,
			    struct rdma_cm_event *from)
{
	struct rdma_ucm_event_resp *resp = &event->resp;

	event->id = id;
	resp->uid = READ_ONCE(id->uid);
	resp->id = id->handle;
	resp->event = from->event;
	resp->status = from->status;
	resp->ece = from->ece;
	if (cm_id->qp_type == IB_QPT_UD)
		ucma_copy_ud(cm_id, &resp->param.ud, &from->param.ud);
	else
		ucma_copy_conn(&resp->param.conn, &from->param.conn);

	if (from->event == RDMA_CM_EVENT_MULTICAST_JOIN ||
	    from->event == RDMA_CM_EVENT_MULTICAST_ERROR) {
		event->group = (struct ucma_group *)from->param.ud.private_data;
		resp->uid = event->group->uid;
		resp->id = event->group->handle;
	}
}

/*
 * Whether an event like @event is unread already. The network can cause ADDR_CHANGE and
 * MULTICAST_ERROR any number of times, so only one is queued for each ID or group.
 */
static bool ucma_event_is_duplicate(const struct ucma_event *event)
{
	const struct ucma_event *unread;

	if (event->resp.event != RDMA_CM_EVENT_ADDR_CHANGE &&
	    event->resp.event != RDMA_CM_EVENT_MULTICAST_ERROR)
		return false;
	list_for_each_entry(unread, &event->id->events, id_link)
		if (unread->resp.event == event->resp.event && unread->group == event->group)
			return true;
	return false;
}

/* Queues @event. Returns false for a duplicate or a full backlog; the caller then keeps @event. */
static bool ucma_queue_event(struct ucma_event *event)
{
	struct ucma_id *id = event->id;
	struct ucma_file *file;
	bool wanted;

	spin_lock(&id->lock);
	file = id->file;
	spin_lock(&file->lock);
	if (event->child)
		wanted = id->nr_events < READ_ONCE(id->backlog);
	else
		wanted = !ucma_event_is_duplicate(event);
	if (wanted) {
		list_add_tail(&event->file_link, &file->events);
		list_add_tail(&event->id_link, &id->events);
		WRITE_ONCE(id->nr_events, id->nr_events + 1);
	}
	spin_unlock(&file->lock);
	if (wanted)
		wake_up_interruptible_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
	spin_unlock(&id->lock);
	return wanted;
}

static int ucma_handle_request(struct rdma_cm_id *cm_id, struct rdma_cm_event *from)
{
	struct cma_id *id = to_cma_id(cm_id);
	struct ucma_event *event = cma_zalloc_for(id, sizeof(*event), CMA_GFP_REQUEST);
	struct ucma_id *listener = cm_id->context;
	struct ucma_id *child = NULL;

	if (event)
		child = ucma_id_alloc(cm_id, CMA_GFP_REQUEST);
	if (child) {
		ucma_fill_event(event, listener, cm_id, from);
		child->unaccepted = true;
		event->child = child;
		event->resp.id = child->handle;
		if (ucma_queue_event(event))
			return 0;
		ucma_id_free(child);
	}
	cma_log_reject(cm_id->device, cma_dst(id), cma_src(id),
		       child ? "the listener's backlog is full" : "the listener is out of memory");
	kfree(event);
	rdma_reject(cm_id, NULL, 0, IB_CM_REJ_NO_RESOURCES);
	return -ENOBUFS;
}

int ucma_handler(struct rdma_cm_id *cm_id, struct rdma_cm_event *from)
{
	struct ucma_id *id = cm_id->context;
	struct ucma_event *event;

	if (from->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return ucma_handle_request(cm_id, from);
	/* Without a uid, librdmacm can't tell whose event this is. The accept will fail instead. */
	if (id->unaccepted)
		return 0;

	/* A program would wait for ever for an event that was dropped. */
	event = cma_zalloc_for(id->cma, sizeof(*event), __GFP_NOFAIL);
	ucma_fill_event(event, id, cm_id, from);
	if (!ucma_queue_event(event))
		kfree(event);
	return 0;
}

/* A program queues an event of its own, for example to wake a thread that waits on the file. */
int ucma_write_cm_event(struct ucma_call *call)
{
	const struct rdma_ucm_write_cm_event *in = &call->in.write_cm_event;
	struct ucma_id *id = call->id;
	struct ucma_event *event;
	int err;

	if (in->event != RDMA_CM_EVENT_USER && in->event != RDMA_CM_EVENT_INTERNAL)
		return -EINVAL;
	err = ucma_check_event_limit(id);
	if (err)
		return err;
	event = kzalloc(sizeof(*event), GFP_KERNEL_ACCOUNT);
	if (!event)
		return -ENOMEM;
	event->id = id;
	event->resp.id = id->handle;
	event->resp.event = in->event;
	event->resp.status = in->status;
	memcpy(&event->resp.param, &in->param.arg, sizeof(in->param.arg));

	/* As for the RDMA CM's own events, this keeps the ID from being destroyed meanwhile. */
	cma_lock_handler(id->cma);
	if (id->unaccepted || id->cma->destroy_on_unlock) {
		kfree(event);
		err = -EINVAL;
	} else {
		event->resp.uid = id->uid;
		ucma_queue_event(event);
	}
	cma_unlock_handler(id->cma);
	return err;
}

static void ucma_unlink_event(struct ucma_event *event)
{
	list_del(&event->file_link);
	list_del(&event->id_link);
	WRITE_ONCE(event->id->nr_events, event->id->nr_events - 1);
}

/*
 * Copies the oldest event to the program and only then dequeues it, so that a bad pointer loses
 * no event. The copy is under a spinlock and can't fault a page in: after -EFAULT the caller does
 * that and tries again.
 */
static int ucma_dequeue_event(struct ucma_file *file, void __user *to, size_t size)
{
	struct ucma_event *event;
	int err = 0;

	spin_lock(&file->lock);
	event = list_first_entry_or_null(&file->events, struct ucma_event, file_link);
	if (!event)
		err = -EAGAIN;
	else if (copy_to_user_nofault(to, &event->resp, size))
		err = -EFAULT;
	if (!err) {
		ucma_unlink_event(event);
		event->id->events_reported++;
		if (event->group)
			event->group->events_reported++;
		/* Until it has a file nobody else can reach the child, so its lock isn't needed. */
		if (event->child) {
			list_add_tail(&event->child->link, &file->ids);
			WRITE_ONCE(event->child->file, file);
		}
	}
	spin_unlock(&file->lock);
	if (!err)
		kfree(event);
	return err;
}

int ucma_get_event(struct ucma_call *call)
{
	size_t size = min_t(size_t, call->out_size, sizeof(struct rdma_ucm_event_resp));
	void __user *to = u64_to_user_ptr(call->in.get_event.response);
	struct ucma_file *file = call->file;
	int err;

	for (;;) {
		err = ucma_dequeue_event(file, to, size);
		if (!err)
			return 0;
		if (err == -EFAULT) {
			if (fault_in_writeable(to, size) || fatal_signal_pending(current))
				return err;
			continue;
		}
		if (file->filp->f_flags & O_NONBLOCK)
			return err;
		if (wait_event_interruptible(file->wait, !list_empty(&file->events)))
			return -ERESTARTSYS;
	}
}

/*
 * Moves @id and its unread events to the file @to, which may be NULL. Returns how many of the
 * ID's events the program has read.
 */
u32 ucma_id_set_file(struct ucma_id *id, struct ucma_file *to)
{
	struct ucma_file *from = id->file;
	struct ucma_event *event;
	u32 reported;

	lockdep_assert_held(&id->lock);
	if (from) {
		spin_lock(&from->lock);
		list_del(&id->link);
		list_for_each_entry(event, &id->events, id_link)
			list_del(&event->file_link);
		spin_unlock(&from->lock);
	}
	reported = id->events_reported;
	WRITE_ONCE(id->file, to);
	if (to) {
		spin_lock(&to->lock);
		list_add_tail(&id->link, &to->ids);
		list_for_each_entry(event, &id->events, id_link)
			list_add_tail(&event->file_link, &to->events);
		spin_unlock(&to->lock);
		if (READ_ONCE(id->nr_events))
			wake_up_interruptible_poll(&to->wait, EPOLLIN | EPOLLRDNORM);
	}
	return reported;
}

/* Drops the unread events of @group, or with NULL all of @id's. Unread requests are rejected. */
void ucma_drop_events(struct ucma_id *id, struct ucma_group *group)
{
	struct ucma_event *event, *next;
	LIST_HEAD(dropped);

	spin_lock(&id->lock);
	if (id->file) {
		spin_lock(&id->file->lock);
		list_for_each_entry_safe(event, next, &id->events, id_link) {
			if (group && event->group != group)
				continue;
			ucma_unlink_event(event);
			list_add_tail(&event->id_link, &dropped);
		}
		spin_unlock(&id->file->lock);
	}
	spin_unlock(&id->lock);

	list_for_each_entry_safe(event, next, &dropped, id_link) {
		if (event->child)
			ucma_id_destroy(event->child);
		kfree(event);
	}
}
