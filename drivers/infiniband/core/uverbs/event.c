// SPDX-License-Identifier: GPL-2.0-only
/*
 * Event files: the descriptors from which programs read events. There are two kinds.
 *
 * A completion channel reports that an armed CQ has a new completion. Such an event
 * says only which CQ raised it. So the channel queues the CQs and counts their events,
 * allocates nothing, and loses nothing.
 *
 * An asynchronous event file reports errors and changes of state. These events keep
 * their order, so each is allocated. Once a source has too many unread events, a new
 * one replaces an earlier one of the same type. That bounds the memory. The program
 * still sees each type of event that has happened, and sees the latest state last.
 */

#include <linux/pagemap.h>
#include <linux/poll.h>

#include "uverbs/event.h"

/* The unread events of one source, beyond which a new event replaces an earlier one. */
#define UVERBS_MAX_OBJECT_EVENTS	64
#define UVERBS_MAX_DEVICE_EVENTS	1024

/**
 * struct uverbs_event_file - a completion channel or an asynchronous event file
 * @uobj: the descriptor; each bound source has a reference
 * @lock: covers @queue, @closed, @fatal_pending and the bound sources
 * @queue: in a channel, the sources that have unread events; otherwise the unread
 *	events, each a struct uverbs_async_event
 * @closed: no more events are accepted; read() fails once the queue is empty
 * @fatal_pending: the device has been removed, and the program has yet to read the
 *	IB_EVENT_DEVICE_FATAL that says so
 * @wait: where read() and poll() sleep
 * @fasync: the processes that want SIGIO
 * @device_events: the source of the events of the device and its ports
 * @handler: receives those events from the device layer
 */
struct uverbs_event_file {
	struct ib_uobject uobj;
	spinlock_t lock; /* see above */
	struct list_head queue;
	bool closed;
	bool fatal_pending;
	wait_queue_head_t wait;
	struct fasync_struct *fasync;
	struct uverbs_event_source device_events;
	struct ib_event_handler handler;
};

/* An unread event. It is on its file's queue, and on its source's list. */
struct uverbs_async_event {
	struct list_head in_file;
	struct list_head in_source;
	struct uverbs_event_source *source;
	struct ib_uverbs_async_event_desc desc;
};

/* Takes the next event, under the file's lock. Returns false if there is none. */
typedef bool (*uverbs_dequeue_t)(struct uverbs_event_file *efile, void *desc);

static struct uverbs_event_file *to_efile(struct ib_uobject *uobj)
{
	return container_of(uobj, struct uverbs_event_file, uobj);
}

static void efile_init(struct uverbs_event_file *efile)
{
	spin_lock_init(&efile->lock);
	INIT_LIST_HEAD(&efile->queue);
	init_waitqueue_head(&efile->wait);
}

static void efile_wake(struct uverbs_event_file *efile)
{
	wake_up_interruptible(&efile->wait);
	kill_fasync(&efile->fasync, SIGIO, POLL_IN);
}

static void efile_close(struct uverbs_event_file *efile, bool device_removed)
{
	scoped_guard(spinlock_irq, &efile->lock) {
		WRITE_ONCE(efile->closed, true);
		efile->fatal_pending = device_removed;
	}
	efile_wake(efile);
}

static bool efile_ready(struct uverbs_event_file *efile)
{
	return !list_empty(&efile->queue) || READ_ONCE(efile->closed);
}

static int efile_try_dequeue(struct uverbs_event_file *efile, uverbs_dequeue_t dequeue, void *desc)
{
	int err = 0;

	spin_lock_irq(&efile->lock);
	if (!dequeue(efile, desc))
		err = efile->closed ? -EIO : -EAGAIN;
	spin_unlock_irq(&efile->lock);
	return err;
}

static ssize_t efile_read(struct file *file, char __user *buf, size_t count,
			  uverbs_dequeue_t dequeue, void *desc, size_t size)
{
	struct uverbs_event_file *efile = to_efile(file->private_data);
	int err;

	if (count < size)
		return -EINVAL;
	/*
	 * Check the buffer before dequeuing. When a program destroys an object, libibverbs
	 * waits until each dequeued event has been acknowledged. An event that was lost to
	 * a fault would make it wait for ever.
	 */
	if (fault_in_writeable(buf, size))
		return -EFAULT;

	for (;;) {
		err = efile_try_dequeue(efile, dequeue, desc);
		if (err != -EAGAIN || file->f_flags & O_NONBLOCK)
			break;
		if (wait_event_interruptible(efile->wait, efile_ready(efile)))
			return -ERESTARTSYS;
	}
	if (err)
		return err;
	return copy_to_user(buf, desc, size) ? -EFAULT : size;
}

static __poll_t efile_poll(struct file *file, struct poll_table_struct *wait)
{
	struct uverbs_event_file *efile = to_efile(file->private_data);
	__poll_t ready = EPOLLIN | EPOLLRDNORM;

	poll_wait(file, &efile->wait, wait);

	spin_lock_irq(&efile->lock);
	/* With nothing to read, a closed file is still readable: read() fails at once. */
	if (list_empty(&efile->queue) && !efile->fatal_pending)
		ready = efile->closed ? ready | EPOLLERR : 0;
	spin_unlock_irq(&efile->lock);
	return ready;
}

static int efile_fasync(int fd, struct file *file, int on)
{
	return fasync_helper(fd, file, on, &to_efile(file->private_data)->fasync);
}

static void source_bind(struct uverbs_event_source *source, struct ib_uobject *owner,
			struct uverbs_event_file *efile)
{
	INIT_LIST_HEAD(&source->link);
	source->element = owner->user_handle;
	source->file = efile;
	if (efile)
		uverbs_uobject_get(&efile->uobj);
}

static void source_unbind(struct uverbs_event_source *source)
{
	uverbs_uobject_put(&source->file->uobj);
	source->file = NULL;
}

/* Completion channels */

/* Sends the completion events of @owner to @channel, or nowhere if that is NULL. */
void uverbs_comp_bind(struct uverbs_event_source *source, struct ib_uobject *owner,
		      struct ib_uobject *channel)
{
	source_bind(source, owner, channel ? to_efile(channel) : NULL);
}

/* Drops the source's unread events. The driver must be unable to raise any more. */
void uverbs_comp_unbind(struct uverbs_event_source *source)
{
	if (!source->file)
		return;
	scoped_guard(spinlock_irq, &source->file->lock)
		list_del_init(&source->link);
	source_unbind(source);
}

/* Queues a completion event and wakes the reader. Any context. */
void uverbs_comp_raise(struct uverbs_event_source *source)
{
	struct uverbs_event_file *efile = source->file;

	if (!efile)
		return;
	scoped_guard(spinlock_irqsave, &efile->lock) {
		if (!source->unread)
			list_add_tail(&source->link, &efile->queue);
		if (source->unread < U32_MAX)
			source->unread++;
	}
	efile_wake(efile);
}

static bool comp_dequeue(struct uverbs_event_file *efile, void *to)
{
	struct ib_uverbs_comp_event_desc *desc = to;
	struct uverbs_event_source *source;

	source = list_first_entry_or_null(&efile->queue, struct uverbs_event_source, link);
	if (!source)
		return false;
	desc->cq_handle = source->element;
	source->reported++;
	source->unread--;
	if (source->unread)
		list_move_tail(&source->link, &efile->queue);
	else
		list_del_init(&source->link);
	return true;
}

static ssize_t comp_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct ib_uverbs_comp_event_desc desc;

	return efile_read(file, buf, count, comp_dequeue, &desc, sizeof(desc));
}

static const struct file_operations comp_fops = {
	.owner = THIS_MODULE,
	.read = comp_read,
	.poll = efile_poll,
	.fasync = efile_fasync,
	.release = uverbs_uobject_fd_release,
};

static void channel_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why)
{
	efile_close(to_efile(uobj), false);
}

static int write_create_channel(struct uverbs_attr_bundle *attrs, const void *request,
				void *response)
{
	struct ib_uobject *uobj = uverbs_alloc_uobj(attrs, UVERBS_OBJECT_COMP_CHANNEL);
	struct ib_uverbs_create_comp_channel_resp *resp = response;

	if (IS_ERR(uobj))
		return PTR_ERR(uobj);
	efile_init(to_efile(uobj));
	resp->fd = uobj->id;
	return 0;
}

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_COMP_CHANNEL,
			    UVERBS_TYPE_ALLOC_FD(sizeof(struct uverbs_event_file), channel_destroy,
						 &comp_fops, "[infinibandevent]", O_RDONLY));

static const struct uverbs_command channel_commands[] = {
	{ UVERBS_CMD(CREATE_COMP_CHANNEL, write_create_channel),
	  UVERBS_REQ(ib_uverbs_create_comp_channel),
	  UVERBS_RESP(ib_uverbs_create_comp_channel_resp) },
	{}
};

const struct uverbs_definitions uverbs_channel_defs = {
	&UVERBS_OBJECT(UVERBS_OBJECT_COMP_CHANNEL), channel_commands
};

/* Asynchronous events */

static void async_unlink(struct uverbs_async_event *event)
{
	list_del(&event->in_file);
	list_del(&event->in_source);
	event->source->unread--;
}

static struct uverbs_async_event *async_find(struct uverbs_event_source *source, u64 element,
					     u32 type)
{
	struct uverbs_async_event *event;

	list_for_each_entry(event, &source->link, in_source)
		if (event->desc.element == element && event->desc.event_type == type)
			return event;
	return NULL;
}

static void async_add(struct uverbs_event_source *source, u32 limit, u64 element, u32 type)
{
	struct uverbs_event_file *efile = source->file;
	struct uverbs_async_event *event = NULL;

	lockdep_assert_held(&efile->lock);

	if (source->unread >= limit)
		event = async_find(source, element, type);
	if (event)
		async_unlink(event);
	else
		event = kmalloc(sizeof(*event), GFP_ATOMIC | __GFP_NOWARN);
	if (!event) {
		pr_warn_ratelimited("out of memory: a program has lost an asynchronous event\n");
		return;
	}

	event->source = source;
	event->desc = (struct ib_uverbs_async_event_desc){ .element = element, .event_type = type };
	list_add_tail(&event->in_file, &efile->queue);
	list_add_tail(&event->in_source, &source->link);
	source->unread++;
}

static void async_raise(struct uverbs_event_source *source, u32 limit, u64 element, u32 type)
{
	struct uverbs_event_file *efile = source->file;
	unsigned long flags;

	spin_lock_irqsave(&efile->lock, flags);
	if (!efile->closed)
		async_add(source, limit, element, type);
	spin_unlock_irqrestore(&efile->lock, flags);
	efile_wake(efile);
}

static void async_purge(struct uverbs_event_source *source)
{
	struct uverbs_async_event *event, *next;

	spin_lock_irq(&source->file->lock);
	list_for_each_entry_safe(event, next, &source->link, in_source) {
		async_unlink(event);
		kfree(event);
	}
	spin_unlock_irq(&source->file->lock);
}

/*
 * The event handler of a CQ, QP, SRQ or WQ. @context is the object's event source. May be
 * called in any context.
 */
void uverbs_async_handler(struct ib_event *event, void *context)
{
	struct uverbs_event_source *source = context;

	if (source->file)
		async_raise(source, UVERBS_MAX_OBJECT_EVENTS, source->element, event->event);
}

static void async_device_handler(struct ib_event_handler *handler, struct ib_event *event)
{
	struct uverbs_event_file *efile = container_of(handler, struct uverbs_event_file, handler);

	async_raise(&efile->device_events, UVERBS_MAX_DEVICE_EVENTS,
		    event->event == IB_EVENT_DEVICE_FATAL ? 0 : event->element.port_num,
		    event->event);
}

/* Sends the asynchronous events of @owner to @file, or to the default file if that is NULL. */
void uverbs_async_bind(struct uverbs_event_source *source, struct ib_uobject *owner,
		       struct ib_uobject *file)
{
	spin_lock(&to_ufile(owner->ufile)->list_lock);
	source_bind(source, owner,
		    file ? to_efile(file) : to_ufile(owner->ufile)->default_async_file);
	spin_unlock(&to_ufile(owner->ufile)->list_lock);
}

/* Drops the source's unread events. The driver must be unable to raise any more. */
void uverbs_async_unbind(struct uverbs_event_source *source)
{
	if (!source->file)
		return;
	async_purge(source);
	source_unbind(source);
}

static bool async_dequeue(struct uverbs_event_file *efile, void *to)
{
	struct ib_uverbs_async_event_desc *desc = to;
	struct uverbs_async_event *event;

	event = list_first_entry_or_null(&efile->queue, struct uverbs_async_event, in_file);
	if (event) {
		*desc = event->desc;
		event->source->reported++;
		async_unlink(event);
		kfree(event);
		return true;
	}
	if (!efile->fatal_pending)
		return false;
	efile->fatal_pending = false;
	*desc = (struct ib_uverbs_async_event_desc){ .event_type = IB_EVENT_DEVICE_FATAL };
	return true;
}

static ssize_t async_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct ib_uverbs_async_event_desc desc;

	return efile_read(file, buf, count, async_dequeue, &desc, sizeof(desc));
}

static const struct file_operations async_fops = {
	.owner = THIS_MODULE,
	.read = async_read,
	.poll = efile_poll,
	.fasync = efile_fasync,
	.release = uverbs_uobject_fd_release,
};

/* Subscribes a new event file to its device's events. It becomes the default if there is none. */
void uverbs_async_file_init(struct uverbs_attr_bundle *attrs, struct ib_uobject *uobj)
{
	struct uverbs_event_file *efile = to_efile(uobj);

	efile_init(efile);
	efile->device_events.file = efile;
	INIT_LIST_HEAD(&efile->device_events.link);
	INIT_IB_EVENT_HANDLER(&efile->handler, attrs->context->device, async_device_handler);
	ib_register_event_handler(&efile->handler);

	scoped_guard(spinlock, &to_ufile(attrs->ufile)->list_lock)
		if (!to_ufile(attrs->ufile)->default_async_file)
			to_ufile(attrs->ufile)->default_async_file = efile;
	uverbs_uobj_created(attrs, uobj, efile);
}

static void async_file_destroy(struct ib_uobject *uobj, enum rdma_remove_reason why)
{
	struct uverbs_event_file *efile = to_efile(uobj);

	scoped_guard(spinlock, &to_ufile(uobj->ufile)->list_lock)
		if (to_ufile(uobj->ufile)->default_async_file == efile)
			to_ufile(uobj->ufile)->default_async_file = NULL;
	ib_unregister_event_handler(&efile->handler);
	async_purge(&efile->device_events);
	efile_close(efile, why == RDMA_REMOVE_DRIVER_REMOVE);
}

static int UVERBS_HANDLER(UVERBS_METHOD_ASYNC_EVENT_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobj;

	uobj = uverbs_attr_get_uobject(attrs, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE);
	uverbs_async_file_init(attrs, uobj);
	return 0;
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_ASYNC_EVENT_ALLOC,
			    UVERBS_ATTR_FD(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE,
					   UVERBS_OBJECT_ASYNC_EVENT, UVERBS_ACCESS_NEW,
					   UA_MANDATORY));

DECLARE_UVERBS_NAMED_OBJECT(UVERBS_OBJECT_ASYNC_EVENT,
			    UVERBS_TYPE_ALLOC_FD(sizeof(struct uverbs_event_file),
						 async_file_destroy, &async_fops,
						 "[infinibandevent]", O_RDONLY),
			    &UVERBS_METHOD(UVERBS_METHOD_ASYNC_EVENT_ALLOC));

const struct uverbs_definitions uverbs_async_defs = { &UVERBS_OBJECT(UVERBS_OBJECT_ASYNC_EVENT) };
