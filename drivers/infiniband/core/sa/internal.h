/* SPDX-License-Identifier: GPL-2.0-only */
/* The SA client's private types and functions. */
#ifndef IBCORE_SA_INTERNAL_H
#define IBCORE_SA_INTERNAL_H

#include "sa/sa.h"

/* The SM's address. A query holds a reference, and keeps using it even if the SM changes. */
struct sa_sm_addr {
	struct kref ref;
	struct ib_ah *ah;
	u32 sm_lid;
	u16 pkey_index;
};

/**
 * struct sa_port - a port whose subnet has an SA
 * @device: the device
 * @num: the port's number
 * @agent: sends the queries
 * @events: watches for a new SM, LID or P_Key table
 * @sm_mutex: held while a new @sm_addr is looked up and stored
 * @wait: woken when a query, a group or a member's callback has ended
 * @lock: covers the members below, and every group and member
 * @sm_addr: NULL while no SM is known
 * @nr_queries: the number of queries in progress
 * @nr_groups: the number of @groups
 * @groups: the tree of struct sa_group, by multicast GID (MGID)
 * @closing: the port is being removed
 */
struct sa_port {
	struct ib_device *device;
	u32 num;
	struct ib_mad_agent *agent;
	struct ib_event_handler events;
	struct mutex sm_mutex;		/* orders updates of @sm_addr */
	wait_queue_head_t wait;

	spinlock_t lock;		/* covers the members below */
	struct sa_sm_addr *sm_addr;
	unsigned int nr_queries;
	unsigned int nr_groups;
	struct rb_root groups;
	bool closing;
};

struct sa_request;

/* @record is the response's records in wire format, or NULL if @status is not 0. */
typedef void (*sa_done_t)(const struct sa_request *request, int status, const void *record);

/**
 * struct sa_request - what to ask the SA, and whom to tell
 * @method: Get, GetTable, Set or Delete
 * @attribute: the type of the record
 * @comp_mask: the component mask, which says which fields of @record count
 * @timeout_ms: the time for all tries together
 * @client: is kept registered until the query ends; may be NULL
 * @done: called once, with the result
 * @context: for @done
 * @path_callback: the ULP's callback for a path query, which @done calls
 * @guids_callback: the same for a GUIDInfoRecord query
 * @services_callback: the same for a ServiceRecord query
 * @wants_opa: @path_callback wants an Omni-Path record
 * @table_size: for @done, the bytes of all the records that answer a GetTable
 * @table_stride: for @done, the bytes from one of those records to the next
 * @record: the record in wire format, with room for the largest type, a ServiceRecord
 */
struct sa_request {
	u8 method;
	u16 attribute;
	ib_sa_comp_mask comp_mask;
	unsigned long timeout_ms;
	struct ib_sa_client *client;
	sa_done_t done;
	void *context;
	union {				/* for @done */
		void (*path_callback)(int status, struct sa_path_rec *resp, unsigned int num_prs,
				      void *context);
		void (*guids_callback)(int status, struct ib_sa_guidinfo_rec *resp, void *context);
		void (*services_callback)(int status, struct sa_service_rec *recs,
					  unsigned int count, void *context);
	};
	bool wants_opa;
	u32 table_size;
	u32 table_stride;
	u8 record[176] __aligned(8);
};

/**
 * enum sa_acm_state - how far a query has got with the ibacm daemon
 * @SA_ACM_UNUSED: the query does not use ibacm, or has finished with it
 * @SA_ACM_QUEUED: the work item is about to send the request
 * @SA_ACM_SENT: the request waits for a reply
 * @SA_ACM_RESOLVED: ibacm gave a usable path
 * @SA_ACM_FAILED: ibacm replied without a usable path
 * @SA_ACM_CANCELLED: the ULP cancelled the query
 */
enum sa_acm_state {
	SA_ACM_UNUSED,
	SA_ACM_QUEUED,
	SA_ACM_SENT,
	SA_ACM_RESOLVED,
	SA_ACM_FAILED,
	SA_ACM_CANCELLED,
};

/* A query in progress. ULPs see only a pointer to it, as the handle for cancelling. */
struct ib_sa_query {
	struct sa_request request;	/* the response overwrites its record */
	void *table;			/* or, for a GetTable, goes here */
	struct sa_port *port;
	struct sa_sm_addr *sm_addr;
	struct ib_mad_send_buf *buf;
	u32 id;				/* its index in sa_queries, and the lower half of its TID */
	int status;			/* of the SA's response, as an errno */
	enum sa_acm_state acm_state;	/* under the lock of sa_queries */
	struct delayed_work acm_work;
};

#define SA_JOIN_STATES GENMASK(NUM_JOIN_MEMBERSHIP_TYPES - 1, 0)

/**
 * struct sa_group - a port's membership of one multicast group
 * @port: the port
 * @node: in port->groups; several groups may have the zero MGID
 * @work: sends all the group's requests and runs all its callbacks
 * @rec: the MGID; after the first join, the SA's latest record
 * @nr_members: the number of members, in any state
 * @joining: members that wait for the result of their join
 * @joined: members whose join has succeeded
 * @lost: members that have lost the group, and wait for their -ENETRESET callback
 * @state_refs: for each JoinState bit, how many of @joined have it
 * @recorded_state: the JoinState bits that this SA or an earlier one may have recorded
 * @confirmed_state: the bits of @recorded_state that the current SA has confirmed
 * @sm_generation: counts the events, such as a new SM, after which the port must join again
 * @rejoins_left: the tries that remain before the members lose the group
 * @rejoin_after: the time of the next try, in jiffies
 * @querying_member: the member whose join waits for the SA; cleared if that member is freed
 * @callback_member: the member whose callback is running
 */
struct sa_group {
	struct sa_port *port;
	struct rb_node node;
	struct delayed_work work;
	struct ib_sa_mcmember_rec rec;
	unsigned int nr_members;
	struct list_head joining;
	struct list_head joined;
	struct list_head lost;
	unsigned int state_refs[NUM_JOIN_MEMBERSHIP_TYPES];
	u8 recorded_state;
	u8 confirmed_state;
	unsigned int sm_generation;
	unsigned int rejoins_left;
	unsigned long rejoin_after;
	struct sa_member *querying_member;
	struct sa_member *callback_member;
};

/**
 * struct sa_member - one user of a multicast group
 * @multicast: the public part
 * @client: is kept registered while the member exists
 * @group: the group
 * @node: on one of the group's three lists, or on none
 * @join_state: the JoinState bits that the user asked for
 * @counted: the member is on group->joined, so group->state_refs includes @join_state
 * @freeing: ib_sa_free_multicast() has been called
 */
struct sa_member {
	struct ib_sa_multicast multicast;
	struct ib_sa_client *client;
	struct sa_group *group;
	struct list_head node;
	u8 join_state;
	bool counted;
	bool freeing;
};

static inline void sa_client_get(struct ib_sa_client *client)
{
	if (client)
		atomic_inc(&client->users);
}

static inline void sa_client_put(struct ib_sa_client *client)
{
	if (client && atomic_dec_and_test(&client->users))
		complete(&client->comp);
}

/* port.c */
extern struct workqueue_struct *sa_mcast_wq;

struct sa_port *sa_port_find(struct ib_device *device, u32 num);
void sa_sm_addr_put(struct sa_sm_addr *sm_addr);

/* query.c */
extern struct xarray sa_queries;

struct ib_mad_agent *sa_agent_register(struct sa_port *port);
int sa_query_start(struct sa_port *port, const struct sa_request *request, gfp_t gfp,
		   struct ib_sa_query **handle);
void sa_query_finish(struct ib_sa_query *query, int status);
void sa_query_cancel_all(struct sa_port *port);

/* acm.c */
int sa_acm_init(void);
void sa_acm_exit(void);
bool sa_acm_can_answer(const struct ib_sa_query *query);
void sa_acm_start(struct ib_sa_query *query);
bool sa_acm_cancel(struct ib_sa_query *query);

/* record.c */
void sa_pack_mcmember(const struct ib_sa_mcmember_rec *rec, void *wire);
void sa_unpack_mcmember(const void *wire, struct ib_sa_mcmember_rec *rec);

/* mcast_group.c */
struct sa_group *sa_group_alloc(struct sa_port *port, const union ib_gid *mgid, gfp_t gfp);
struct sa_group *sa_group_find(struct sa_port *port, const union ib_gid *mgid);
void sa_group_insert(struct sa_group *group);
void sa_group_schedule(struct sa_group *group);
void sa_groups_rejoin(struct sa_port *port);
void sa_groups_check_pkeys(struct sa_port *port);

/* mcast_member.c */
bool sa_member_matches(const struct sa_member *member, const struct ib_sa_mcmember_rec *rec);
void sa_member_move(struct sa_member *member, struct list_head *list);
void sa_member_notify(struct sa_member *member, int status);

#endif
