/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the rdma_cm char device share. ucma.h has the overview. */
#ifndef IBCORE_CMA_UCMA_INTERNAL_H
#define IBCORE_CMA_UCMA_INTERNAL_H

#include <rdma/ib_marshall.h>

#include "cma/internal.h"

/* An open file of the char device, which librdmacm calls an event channel. */
struct ucma_file {
	struct file *filp;
	wait_queue_head_t wait;
	spinlock_t lock;		/* covers both lists, and the fields below that say so */
	struct list_head ids;
	struct list_head events;
};

/**
 * struct ucma_id - a program's ID
 * @ref: keeps the memory
 * @rcu: delays freeing for lookups by handle
 * @cma: the RDMA CM's ID, with a reference to its memory
 * @handle: the program's name for the ID. It is unique across files, since IDs can migrate.
 * @uid: the program's own value, returned in each event; under the handler mutex
 * @unaccepted: the ID came with a request and has no @uid yet; under the handler mutex
 * @lock: covers @file and @closing
 * @file: the file that has the ID; NULL until the program has read the ID's request
 * @closing: a command is destroying the ID
 * @link: in the file's IDs
 * @events: unread events, which for a listener include its requests
 * @nr_events: the length of @events
 * @backlog: the most unread requests that a listener may have; written under the handler mutex
 * @events_reported: how many events the program has read
 * @groups: the multicast groups; under the handler mutex
 */
struct ucma_id {
	refcount_t ref;
	struct rcu_head rcu;
	struct cma_id *cma;
	u32 handle;
	u64 uid;
	bool unaccepted;

	spinlock_t lock;		/* file, closing */
	struct ucma_file *file;
	bool closing;

	/* Under the file's lock, except for backlog. */
	struct list_head link;
	struct list_head events;
	unsigned int nr_events;
	unsigned int backlog;
	u32 events_reported;

	struct list_head groups;
};

/* A multicast group that a program has joined. Its fields are like those of struct ucma_id. */
struct ucma_group {
	struct list_head link;
	struct ucma_id *id;
	u32 handle;
	u64 uid;
	u32 events_reported;		/* under the file's lock */
};

/* A command, copied in and padded with zeroes. */
struct ucma_call {
	struct ucma_file *file;
	struct ucma_id *id;		/* if the command names one */
	u16 out_size;			/* of the program's buffer for the response */
	union {
		struct rdma_ucm_create_id create_id;
		struct rdma_ucm_destroy_id destroy_id;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_addr resolve_addr;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_query query;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_init_qp_attr init_qp_attr;
		struct rdma_ucm_get_event get_event;
		struct rdma_ucm_set_option set_option;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_join_ip_mcast join_ip_mcast;
		struct rdma_ucm_join_mcast join_mcast;
		struct rdma_ucm_migrate_id migrate_id;
		struct rdma_ucm_resolve_ib_service resolve_ib_service;
		struct rdma_ucm_write_cm_event write_cm_event;
	} in;
};

static inline struct rdma_cm_id *ucma_cm_id(const struct ucma_call *call)
{
	return &call->id->cma->pub;
}

/* Copies a response to the program. An older library has a shorter buffer, and gets what fits. */
static inline int ucma_respond(const struct ucma_call *call, u64 to, const void *from, size_t size)
{
	size = min_t(size_t, size, call->out_size);
	return copy_to_user(u64_to_user_ptr(to), from, size) ? -EFAULT : 0;
}

/* Checks that a 32-bit response can be written to @to, before a command that can't be undone. */
static inline int ucma_check_response_ptr(u64 to)
{
	return put_user(0, (u32 __user *)u64_to_user_ptr(to));
}

/* Whether @addr is of a known family, whose addresses fit in @room bytes. */
static inline bool ucma_addr_fits(const void *addr, size_t room)
{
	int size = rdma_addr_size(addr);

	return size && size <= room;
}

static inline bool ucma_addr_has_size(const void *addr, u16 size)
{
	return size && size == rdma_addr_size(addr);
}

/* commands.c */
int ucma_bind_ip(struct ucma_call *call);
int ucma_bind(struct ucma_call *call);
int ucma_resolve_ip(struct ucma_call *call);
int ucma_resolve_addr(struct ucma_call *call);
int ucma_resolve_ib_service(struct ucma_call *call);
int ucma_resolve_route(struct ucma_call *call);
int ucma_connect(struct ucma_call *call);
int ucma_listen(struct ucma_call *call);
int ucma_accept(struct ucma_call *call);
int ucma_reject(struct ucma_call *call);
int ucma_disconnect(struct ucma_call *call);
int ucma_notify(struct ucma_call *call);
int ucma_set_option(struct ucma_call *call);
extern int ucma_max_backlog;

/* events.c */
int ucma_handler(struct rdma_cm_id *cm_id, struct rdma_cm_event *event);
int ucma_get_event(struct ucma_call *call);
int ucma_write_cm_event(struct ucma_call *call);
int ucma_check_event_limit(struct ucma_id *id);
u32 ucma_id_set_file(struct ucma_id *id, struct ucma_file *to);
void ucma_drop_events(struct ucma_id *id, struct ucma_group *group);

/* file.c */
extern const struct file_operations ucma_fops;

/* id.c */
struct ucma_id *ucma_id_alloc(struct rdma_cm_id *cm_id, gfp_t extra_gfp);
void ucma_id_free(struct ucma_id *id);
u32 ucma_id_destroy(struct ucma_id *id);
struct ucma_id *ucma_id_get(struct ucma_file *file, u32 handle);
void ucma_id_put(struct ucma_id *id);
int ucma_create_id(struct ucma_call *call);
int ucma_destroy_id(struct ucma_call *call);
int ucma_migrate_id(struct ucma_call *call);
void ucma_ids_exit(void);

/* multicast.c */
int ucma_join_ip_mcast(struct ucma_call *call);
int ucma_join_mcast(struct ucma_call *call);
int ucma_leave_mcast(struct ucma_call *call);
void ucma_free_groups(struct ucma_id *id);

/* query.c */
int ucma_query(struct ucma_call *call);
int ucma_query_route(struct ucma_call *call);
int ucma_init_qp_attr(struct ucma_call *call);

#endif /* IBCORE_CMA_UCMA_INTERNAL_H */
