/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the RDMA CM share. cma.h has the overview and the order of the locks. */
#ifndef IBCORE_CMA_INTERNAL_H
#define IBCORE_CMA_INTERNAL_H

#include <linux/mutex.h>
#include <rdma/ib.h>
#include <rdma/ib_cm.h>
#include <rdma/iw_cm.h>
#include <rdma/rdma_cm_ib.h>

#include "cma/cma.h"
#include "device/device.h"

enum cma_state {
	CMA_IDLE,
	CMA_BOUND,
	CMA_LISTENING,
	CMA_ADDR_QUERY,
	CMA_ADDR_RESOLVED,
	CMA_ROUTE_QUERY,
	CMA_ROUTE_RESOLVED,
	CMA_CONNECTING,		/* we have sent a request */
	CMA_RESPONDED,		/* the peer's reply waits for our user */
	CMA_REQUESTED,		/* the peer's request waits for our user */
	CMA_ACCEPTED,		/* our user has accepted, and we wait for the peer */
	CMA_CONNECTED,
	CMA_DISCONNECTING,
	CMA_CLOSED,		/* the connection is over, or never came about */
	CMA_REMOVED,		/* the ID's device is being removed */
	CMA_DESTROYED,
};

/* Sets of states, as bit masks. CMA_IN_USE is every state before CMA_REMOVED. */
#define CMA_IN(state)	BIT(CMA_##state)
#define CMA_IN_CONNECTION						\
	(CMA_IN(CONNECTING) | CMA_IN(RESPONDED) | CMA_IN(REQUESTED) |	\
	 CMA_IN(ACCEPTED) | CMA_IN(CONNECTED) | CMA_IN(DISCONNECTING))
#define CMA_IN_USE	(CMA_IN(REMOVED) - 1)

/* What changes an ID's state. The table in state.c says when each may happen. */
enum cma_event {
	CMA_BIND,
	CMA_UNBIND,
	CMA_LISTEN,
	CMA_RESOLVE_ADDR,
	CMA_ADDR_FOUND,
	CMA_ADDR_FAILED,
	CMA_RESOLVE_ROUTE,
	CMA_ROUTE_FOUND,
	CMA_ROUTE_FAILED,
	CMA_CONNECT,
	CMA_GOT_REP,
	CMA_SEND_RTU,
	CMA_GOT_REQUEST,
	CMA_ACCEPT,
	CMA_GOT_RTU,
	CMA_ESTABLISH,
	CMA_REJECT,
	CMA_DISCONNECT,
	CMA_CLOSE,
	CMA_REMOVE,
	CMA_DESTROY,
};

/* The bits of cma_id.pending: events that the ID's work item has yet to deliver. */
enum cma_pending {
	CMA_PENDING_ADDR,		/* the address query has ended */
	CMA_PENDING_SERVICE,		/* the service query has ended */
	CMA_PENDING_ROUTE,		/* the route query has ended */
	CMA_PENDING_GROUP,		/* a multicast group may have an event */
	CMA_PENDING_ADDR_CHANGE,	/* our netdev's link address has changed */
	CMA_PENDING_NEIGH_CHANGE,	/* the peer's MAC has changed */
};

union cma_addr {
	struct sockaddr sa;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_ib ib;
};

/* A port's settings in configfs. */
struct cma_defaults {
	enum ib_gid_type gid_type;
	u8 tos;
};

/**
 * struct cma_device - the RDMA CM's state for one device
 * @link: in cma_devices
 * @ib: the device
 * @users: references; the device's removal waits until there are none
 * @wildcards: the bindings of wildcard listeners; under cma_devices_rwsem
 * @iw_link: in the list of iWARP devices; under cma_iw_mutex
 * @lock: covers @bindings and @removing
 * @bindings: the bindings of the IDs that are attached to the device
 * @removing: the device is being removed, so no ID may attach
 * @defaults: indexed by port number
 */
struct cma_device {
	struct list_head link;
	struct ib_device *ib;
	atomic_t users;
	struct list_head wildcards;
	struct list_head iw_link;
	spinlock_t lock;		/* covers bindings and removing */
	struct list_head bindings;
	bool removing;
	struct cma_defaults defaults[];
};

/*
 * Ties an ID to a device, and lists it in that device's resources. A wildcard listener, which
 * is bound to no particular address, has one binding for each device.
 */
struct cma_binding {
	struct list_head link;		/* in the device's bindings or wildcards */
	struct list_head id_link;	/* in a wildcard listener's wildcard_bindings */
	struct cma_device *dev;
	struct cma_id *id;
	struct rdma_restrack_entry res;
};

/* The local end of a connection. It holds references to @dev and @sgid_attr. */
struct cma_source {
	struct cma_device *dev;
	const struct ib_gid_attr *sgid_attr;
	u16 pkey;
};

struct cma_id;

/**
 * struct cma_transport - the operations of a lower CM: the IB CM or the iWARP CM
 * @listen: returns the value for cma_id.lower_id, or an error pointer. NULL if the lower CM need
 *	not be told of listeners.
 * @connect: sends the request, and sets cma_id.lower_id
 * @accept: accepts the peer's request
 * @send_rtu: accepts the peer's reply. NULL if the transport never raises CMA_GOT_REP.
 * @reject: rejects the peer's request or reply
 * @disconnect: starts or completes a disconnection, and has the ID's QP flushed
 * @init_qp_attr: as rdma_init_qp_attr(), once there is a cma_id.lower_id
 * @notify: as rdma_notify(); called in any context, with no lock
 * @release: destroys a cma_id.lower_id; called with no lock, maybe from its own handler
 *
 * The other operations run under the ID's lock, in a state that allows them. A transport passes
 * events up through cma_deliver(), and new requests through cma_request_begin().
 */
struct cma_transport {
	void *(*listen)(struct cma_id *id);
	int (*connect)(struct cma_id *id, const struct rdma_conn_param *param,
		       const struct rdma_ucm_ece *ece);
	int (*accept)(struct cma_id *id, const struct rdma_conn_param *param,
		      const struct rdma_ucm_ece *ece);
	int (*send_rtu)(struct cma_id *id);
	int (*reject)(struct cma_id *id, const void *data, u8 len, u8 reason);
	void (*disconnect)(struct cma_id *id);
	int (*init_qp_attr)(struct cma_id *id, struct ib_qp_attr *attr, int *mask);
	int (*notify)(void *lower_id, enum ib_event_type event);
	void (*release)(void *lower_id);
};

/* The value of an option that the user has not set. */
#define CMA_UNSET (-1)

/* A QP's ACK timeout and its RNR NAK timer are codes of five bits. */
#define CMA_MAX_TIMER_CODE 31

/*
 * Flags for allocations that a peer's request causes. If the listener's memory cgroup is full,
 * the allocation fails and the request is rejected. The OOM killer is not called.
 */
#define CMA_GFP_REQUEST (__GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/**
 * struct cma_id - an RDMA CM ID
 * @pub: the part that the user sees
 * @ref: keeps only the memory. The port, the device and the rest go in cma_release().
 * @module: the name of the kernel ULP that owns the ID; NULL for a program's ID
 * @task: the program that owns the ID, or NULL
 * @memcg: that program's memory cgroup, which pays for what work items allocate for the ID
 * @work: delivers @pending
 * @pending: bits of enum cma_pending
 * @handler_mutex: held around the handler, so that events come one at a time
 * @handler_owner: the task that holds @handler_mutex, to recognise calls from the handler
 * @destroy_on_unlock: cma_unlock_handler() is to destroy the ID, or has; under @handler_mutex
 * @lock: covers the fields below that name no other lock, and @pub except for its context
 * @state: written only by cma_transition()
 * @released: cma_release() has begun
 * @binding: the ID's tie to its device, if it has one
 * @transport: the operations for the ID's port
 * @lower_id: the lower CM's ID: a struct ib_cm_id or a struct iw_cm_id
 * @groups: the multicast groups that the ID has joined
 * @nr_groups: the length of @groups
 * @requests: a listener's requests whose handler is running
 * @wildcard_link: in the list of wildcard listeners; under cma_devices_rwsem
 * @wildcard_bindings: a wildcard listener's binding to each device; under cma_devices_rwsem
 * @iw_link: in the list of wildcard listeners that serve iWARP; under cma_iw_mutex
 * @dev_listeners: a wildcard listener's listener on each iWARP device; under cma_iw_mutex
 * @backlog: as given to rdma_listen()
 * @neigh_link: in the table of IDs by peer address; under cma_neigh_lock
 * @port_link: in the list of the IDs that share the port
 * @port_key: the port space and the port, as in the low half of a service ID; 0 if unbound
 * @listening: requests to the port may find this ID
 * @reuseaddr: see rdma_set_reuseaddr()
 * @afonly: see rdma_set_afonly(); or CMA_UNSET
 * @node_type: see rdma_restrict_node_type(); fixed once the ID is bound
 * @sgid: our GID
 * @dgid: the peer's GID
 * @pkey: the P_Key
 * @qp_num: the number of the QP that is to be connected
 * @rq_psn: the first PSN that our QP expects; chosen at random
 * @qkey: the Q_Key of a datagram ID; 0 until cma_choose_qkey()
 * @srq: the QP has a shared receive queue
 * @tos: the type of service, or CMA_UNSET
 * @ack_timeout: the QP's ACK timeout, or CMA_UNSET
 * @min_rnr_timer: the QP's RNR NAK timer, or CMA_UNSET
 * @nr_paths: how many of @paths are valid
 * @paths: the primary and the alternate path
 * @resolving_ip: the address query goes through rdma_resolve_ip()
 * @query_status: the result of the address or route query
 * @resolved_src: the source address that rdma_resolve_ip() has chosen
 * @resolved: the link addresses that rdma_resolve_ip() has found
 * @services: what the service query has found, or NULL
 * @nr_services: the length of @services
 * @sa_query: the path or service query in progress, or NULL
 * @sa_query_id: the number by which @sa_query is cancelled
 */
struct cma_id {
	struct rdma_cm_id pub;
	refcount_t ref;
	const char *module;
	struct task_struct *task;
	struct mem_cgroup *memcg;
	struct work_struct work;
	unsigned long pending;

	struct mutex handler_mutex;	/* one event at a time */
	struct task_struct *handler_owner;
	bool destroy_on_unlock;

	struct mutex lock;		/* see above */
	enum cma_state state;
	bool released;
	struct cma_binding binding;
	const struct cma_transport *transport;
	void *lower_id;
	struct list_head groups;
	unsigned int nr_groups;
	struct list_head requests;
	struct list_head wildcard_link;
	struct list_head wildcard_bindings;
	struct list_head iw_link;
	struct list_head dev_listeners;
	int backlog;
	struct hlist_node neigh_link;

	/* While the ID has a port, changing these needs cma_net.lock as well. */
	struct hlist_node port_link;
	u32 port_key;
	bool listening;
	bool reuseaddr;
	s8 afonly;
	u8 node_type;

	union ib_gid sgid;
	union ib_gid dgid;
	u16 pkey;
	u32 qp_num;
	u32 rq_psn;
	u32 qkey;
	bool srq;
	s16 tos;
	s16 ack_timeout;
	s8 min_rnr_timer;
	u8 nr_paths;
	struct sa_path_rec paths[2];

	/* A query's callback writes its result here without the lock, then sets a pending bit. */
	bool resolving_ip;
	int query_status;
	union cma_addr resolved_src;
	struct rdma_dev_addr resolved;
	struct sa_service_rec *services;
	unsigned int nr_services;
	struct ib_sa_query *sa_query;
	int sa_query_id;
};

/**
 * struct cma_request - a connection request, from its arrival until its handler has returned
 * @source: the device, GID and P_Key on which it has arrived
 * @net: the network namespace to which it belongs
 * @port_key: the port space and the port that it asks for
 * @qp_type: the type of QP that it asks for
 * @has_ip: @src and @dst are valid IP addresses. If not, only an AF_IB listener can take it.
 * @src: our address, which becomes the new ID's source
 * @dst: the peer's address, which becomes the new ID's destination
 * @dev_addr: the netdev on which it has arrived
 * @listener: the listener, with a reference. cma_request_begin() sets this and what follows.
 * @link: in the listener's requests
 * @task: the task that runs the handler
 * @destroy_listener: the handler has called rdma_destroy_id() on the listener
 */
struct cma_request {
	struct cma_source source;
	struct net *net;
	u32 port_key;
	enum ib_qp_type qp_type;
	bool has_ip;
	union cma_addr src;
	union cma_addr dst;
	struct rdma_dev_addr dev_addr;

	struct cma_id *listener;
	struct list_head link;
	struct task_struct *task;
	bool destroy_listener;
};

static inline struct cma_id *to_cma_id(struct rdma_cm_id *pub)
{
	return container_of(pub, struct cma_id, pub);
}

/* Whether a program owns @id, and not a kernel ULP. */
static inline bool cma_is_user_id(const struct cma_id *id)
{
	return !id->module;
}

static inline bool cma_state_in(const struct cma_id *id, u32 states)
{
	return BIT(id->state) & states;
}

static inline union cma_addr *cma_src(struct cma_id *id)
{
	return (union cma_addr *)&id->pub.route.addr.src_addr;
}

static inline union cma_addr *cma_dst(struct cma_id *id)
{
	return (union cma_addr *)&id->pub.route.addr.dst_addr;
}

static inline struct rdma_dev_addr *cma_dev_addr(struct cma_id *id)
{
	return &id->pub.route.addr.dev_addr;
}

static inline bool cma_on_roce(const struct cma_id *id)
{
	return rdma_protocol_roce(id->pub.device, id->pub.port_num);
}

static inline bool cma_on_iwarp(const struct cma_id *id)
{
	return rdma_protocol_iwarp(id->pub.device, id->pub.port_num);
}

/* Whether an ID that is restricted to @node_type, or to none, may use @ib. */
static inline bool cma_node_type_allows(u8 node_type, const struct ib_device *ib)
{
	return node_type == RDMA_NODE_UNSPECIFIED || node_type == ib->node_type;
}

/* addr.c */
int cma_bind(struct cma_id *id, const union cma_addr *addr, const union cma_addr *peer);
void cma_unbind(struct cma_id *id);
void cma_set_dgid(struct cma_id *id, const union ib_gid *dgid);
void cma_finish_addr(struct cma_id *id, struct rdma_cm_event *event);

/* configfs.c */
#if IS_ENABLED(CONFIG_CONFIGFS_FS)
int cma_configfs_init(void);
void cma_configfs_exit(void);
#else
static inline int cma_configfs_init(void) { return 0; }
static inline void cma_configfs_exit(void) { }
#endif

/* connect.c */
struct cma_id *cma_request_begin(struct cma_request *req);
void cma_request_end(struct cma_request *req);

/* device.c */
extern struct rw_semaphore cma_devices_rwsem;
extern struct list_head cma_devices;
const struct cma_transport *cma_transport_of(struct ib_device *ib, u32 port);
int cma_device_init(void);
void cma_device_exit(void);
struct cma_device *cma_device_get(struct ib_device *ib);
struct cma_device *cma_device_by_name(const char *name);
void cma_device_put(struct cma_device *dev);
void cma_restrack_add(struct cma_binding *binding, struct cma_id *id, struct cma_device *dev);
int cma_attach(struct cma_id *id, struct cma_source *source);
void cma_detach(struct cma_id *id);
void cma_netdev_changed(const struct net_device *ndev);

/* event.c */
extern struct workqueue_struct *ibcore_cma_wq;
void cma_queue_event(struct cma_id *id, enum cma_pending what);
void cma_deliver(struct cma_id *id, struct rdma_cm_event *event);
void cma_work(struct work_struct *work);

/* ib.c, ib_request.c */
extern const struct cma_transport cma_ib_transport;
int cma_ib_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event);
int cma_ib_request_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event);
int cma_ib_format_header(struct cma_id *id, void *data);

/* id.c */
void *cma_zalloc_for(const struct cma_id *id, size_t size, gfp_t extra_gfp);
struct cma_id *cma_id_alloc(struct net *net, enum rdma_ucm_port_space ps, enum ib_qp_type qp_type,
			    const char *module, const struct cma_id *parent);
void cma_id_put(struct cma_id *id);
void cma_lock_handler(struct cma_id *id);
void cma_unlock_handler(struct cma_id *id);
void cma_notify_removal(struct cma_id *id);
void cma_destroy(struct cma_id *id);

/* iw.c, iw_listen.c */
extern const struct cma_transport cma_iw_transport;
bool cma_iw_supports_id(struct cma_id *id);
struct iw_cm_id *cma_iw_create(struct cma_id *id, struct ib_device *device, iw_cm_handler handler,
			       void *context);
void cma_iw_fill_event(struct rdma_cm_event *event, const struct iw_cm_event *from);
int cma_iw_handler(struct iw_cm_id *cm_id, struct iw_cm_event *from);
void *cma_iw_listen(struct cma_id *id);
int cma_iw_wildcard_add(struct cma_id *id);
void cma_iw_wildcard_del(struct cma_id *id);
void cma_iw_add_device(struct cma_device *dev);
void cma_iw_remove_device(struct cma_device *dev);

/* log.c */
void cma_log_failure(struct cma_id *id, const struct rdma_cm_event *event);
void cma_log_reject(struct ib_device *ib, const union cma_addr *from, const union cma_addr *to,
		    const char *cause);

/* multicast.c */
bool cma_next_group_event(struct cma_id *id, struct rdma_cm_event *event);
void cma_leave_group(struct cma_id *id, const union cma_addr *addr, void *context);
void cma_leave_groups(struct cma_id *id);

/* netdev.c */
int cma_netdev_init(void);
void cma_netdev_exit(void);
void cma_watch_neigh(struct cma_id *id);
void cma_unwatch_neigh(struct cma_id *id);

/* port.c */
int cma_port_init(void);
void cma_port_exit(void);
bool cma_is_afonly(struct cma_id *id, const union cma_addr *addr);
int cma_port_bind(struct cma_id *id, const union cma_addr *addr, const union cma_addr *peer);
void cma_port_unbind(struct cma_id *id);
int cma_port_listen(struct cma_id *id);
void cma_port_set_addr(struct cma_id *id, const union cma_addr *addr);
struct cma_id *cma_port_find_listener(const struct cma_request *req);

/* qp.c */
int cma_modify_qp(struct cma_id *id, enum ib_qp_state state, const struct rdma_conn_param *param);
int cma_qp_to_rts(struct cma_id *id, const struct rdma_conn_param *param);
void cma_qp_to_error(struct cma_id *id);
int cma_choose_qkey(struct cma_id *id);
int cma_init_qp_attr(struct cma_id *id, struct ib_qp_attr *attr, int *mask);

/* resource.c */
int cma_fill_resource(struct sk_buff *msg, struct rdma_restrack_entry *res, u32 port);

/* route.c */
extern struct ib_sa_client cma_sa_client;
int cma_set_paths(struct cma_id *id, const struct sa_path_rec *paths, int count);
void cma_finish_route(struct cma_id *id, struct rdma_cm_event *event);
struct net_device *cma_get_netdev(const struct ib_gid_attr *sgid_attr);
u8 cma_tos(const struct cma_id *id);

/* service.c */
void cma_finish_service(struct cma_id *id, struct rdma_cm_event *event);

/* sockaddr.c */
bool cma_addr_is_zero(const union cma_addr *addr);
bool cma_addr_is_loopback(const union cma_addr *addr);
bool cma_addr_needs_scope(const union cma_addr *addr);
bool cma_addr_equal(const union cma_addr *a, const union cma_addr *b);
u16 cma_addr_port(const union cma_addr *addr);
int cma_addr_copy(union cma_addr *to, const struct sockaddr *from);
bool cma_addr_is_on_netdev(const union cma_addr *ip, struct net *net, int ifindex);
void cma_addr_to_gid(const union cma_addr *addr, union ib_gid *gid);
void cma_addr_to_ip(union cma_addr *ip, const union cma_addr *addr);

/* Such an address belongs to no device, so an ID that is bound to it may use any. */
static inline bool cma_addr_is_zero_or_loopback(const union cma_addr *addr)
{
	return cma_addr_is_zero(addr) || cma_addr_is_loopback(addr);
}

/* source.c */
int cma_source_by_dev_addr(struct cma_source *source, struct rdma_dev_addr *dev_addr,
			   const union cma_addr *ip, u8 node_type);
int cma_source_by_gid(struct cma_source *source, struct net *net, const union ib_gid *gid,
		      u16 pkey);
int cma_source_by_dgid(struct cma_source *source, struct net *net, const union ib_gid *dgid,
		       u16 pkey);
int cma_source_for_loopback(struct cma_source *source, struct net *net);
int cma_source_on_rnic(struct cma_source *source, struct ib_device *ib,
		       const struct rdma_dev_addr *dev_addr);
void cma_source_put(struct cma_source *source);

/* state.c */
bool cma_transition_allowed(const struct cma_id *id, enum cma_event event);
int cma_check_transition(const struct cma_id *id, enum cma_event event);
int cma_state_error(const struct cma_id *id);
bool cma_transition(struct cma_id *id, enum cma_event event);

/* wildcard.c */
int cma_wildcard_add(struct cma_id *id);
void cma_wildcard_del(struct cma_id *id);
int cma_wildcard_add_device(struct cma_device *dev);
void cma_wildcard_remove_device(struct cma_device *dev);

#endif /* IBCORE_CMA_INTERNAL_H */
