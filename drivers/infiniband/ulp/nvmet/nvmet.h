/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An NVMe over Fabrics target, which serves block devices and files to hosts over RDMA.
 *
 * The administrator creates subsystems, gives them namespaces (disks), and links them to
 * ports. A host that connects to a subsystem gets a controller, with one admin queue and
 * some I/O queues. Each queue is one RDMA connection. Hosts and subsystems are named by
 * NVMe qualified names (NQNs).
 *
 *   main.c        the module's start and end
 *   controller.c  a controller's states, queues and keep-alive timer
 *   namespace.c   enabling and disabling a namespace
 *   discovery.c   the discovery subsystem, which lists the others
 *   configfs/     the administrator's interface
 *   transport/    RDMA connections, and the transfer of commands and data
 *   commands/     the NVMe commands; dispatch.c has the tables of opcodes
 *   auth/         in-band authentication of hosts
 *   reservation/  reservations, with which hosts fence each other
 *   backend/      block devices and files, the order of writes, and I/O errors
 *
 * Each queue has one work item, its poller, which starts the queue's commands and sends
 * their responses. It must never wait for a backend; see transport/internal.h.
 *
 * Locks, outermost first:
 *
 *   port->lock, ns->lock  Held while a port or a namespace starts or stops, which
 *                         waits for backends. Only configfs takes them.
 *   nvt_lock              The configuration and the state of every controller.
 *                         Admin commands take it, so it is never held while
 *                         waiting for a backend, a host or a queue.
 *   ns->resv.lock         What I/O needs of a namespace's reservation.
 *   ctrl->error_lock      The error log and the failed commands, which I/O queues record.
 *   store->lock           The order of writes. Backends take it in any context.
 *
 * Without reservations, a read that succeeds takes none of these locks, and a write only the last.
 */
#ifndef NVT_NVMET_H
#define NVT_NVMET_H

#include <linux/blk_types.h>
#include <linux/configfs.h>
#include <linux/errseq.h>
#include <linux/mutex.h>
#include <linux/nvme.h>
#include <linux/nvme-rdma.h>
#include <linux/percpu-refcount.h>
#include <linux/rbtree.h>
#include <linux/sizes.h>
#include <linux/socket.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <net/ipv6.h>

#define NVT_MAX_TRANSFER	SZ_1M
#define NVT_MAX_INLINE		SZ_16K	/* of data inside a command's capsule */
#define NVT_MAX_QID		128
#define NVT_MAX_NAMESPACES	1024
#define NVT_MAX_ANA_GROUP	128
#define NVT_MAX_AERS		4	/* Asynchronous Event Requests of a controller */
#define NVT_ERROR_SLOTS		64	/* entries of the Error Information log */
#define NVT_RESV_LOG_SLOTS	64	/* entries of the Reservation Notification log */
#define NVT_FEAT_IOCS_PROFILE	0x19	/* the feature I/O Command Set Profile */
#define NVT_FAILED_CMD_BUCKETS	128
#define NVT_KATO_UNIT_MS	1000	/* keep-alive time-outs are rounded up to this */

/* Adds the Do Not Retry bit to a status. */
#define NVT_DNR(status)	((status) | NVME_STATUS_DNR)
/* From execute(), in place of a status: nvt_cmd_complete() will be called later. */
#define NVT_PENDING		U16_MAX
/*
 * From execute(): probe whether the host is still connected, and if so execute the command
 * again. backend/write_order.c says why.
 */
#define NVT_PROBE_HOST		(U16_MAX - 1)
/* The errno of a flush that has lost acknowledged writes, which no retry brings back. */
#define NVT_WRITES_LOST		(-ENOTRECOVERABLE)

struct net;
struct nvt_auth;
struct nvt_cmd;
struct nvt_listener;
struct nvt_registrant;

/* Where a port listens, or where a referral points. */
struct nvt_address {
	struct config_group group;
	bool enabled;			/* the address is in use, and can't change */
	u16 portid;
	u8 trtype;
	u8 adrfam;
	u8 treq;
	char traddr[NVMF_TRADDR_SIZE];
	char trsvcid[NVMF_TRSVCID_SIZE];
	struct list_head entry;		/* while enabled: in nvt_ports, or a port's referrals */
};

/*
 * Asymmetric namespace access (ANA) tells a host how good a path each port is to each
 * group of namespaces. This is one group's directory under one port.
 */
struct nvt_ana_group {
	struct config_group group;
	struct nvt_port *port;
	u32 id;
};

/* An address on which the target listens while it has subsystems. It outlives its queues. */
struct nvt_port {
	struct nvt_address addr;
	struct net *net;		/* the network namespace of whoever made the port */
	unsigned long enabled_at;	/* jiffies */
	struct mutex lock;		/* covers listener; held while links changes */
	struct nvt_listener *listener;
	struct list_head links;		/* of struct nvt_subsys_link */
	struct list_head referrals;	/* of struct nvt_address */
	int inline_size;		/* negative asks for the default */
	int max_queue_size;		/* likewise */
	int mdts;			/* log2 of the most 4 KiB pages in a command, if positive */
	u32 max_transfer;		/* in bytes; from mdts */
	bool wants_pi;			/* see nvt_check_no_pi() */
	u8 ana_state[NVT_MAX_ANA_GROUP + 1];
	struct config_group subsystems_dir, referrals_dir, ana_dir;
	struct nvt_ana_group first_ana_group;
};

/* A symlink that offers a subsystem on a port. It outlives the controllers made through it. */
struct nvt_subsys_link {
	struct list_head entry;
	struct nvt_subsys *subsys;
	atomic_t nr_ctrls;
};

/* A key for authentication, as it was typed. */
struct nvt_secret {
	char *text;			/* NULL if there is none */
	bool unusable;
};

/* What a subsystem that lists a host asks of it. nvt_lock covers the keys. */
struct nvt_host {
	struct config_group group;
	struct nvt_secret key, ctrl_key;
	u8 hash, dhgroup;		/* the weakest that it may use */
};

struct nvt_allowed_host {
	struct list_head entry;
	struct nvt_host *host;
};

struct nvt_stats {
	u64 reads, writes;
	u64 sectors_read, sectors_written;
	u64 media_errors;
};

/* Settings that are only stored; see configfs/passthru.c. */
struct nvt_passthru {
	struct config_group group;
	u32 admin_timeout, io_timeout, clear_ids;
};

/* A set of namespaces that hosts connect to by one NQN. nvt_lock covers what can change. */
struct nvt_subsys {
	struct config_group group;
	char nqn[NVMF_NQN_FIELD_LEN];
	struct xarray namespaces;	/* the enabled ones; RCU for readers */
	unsigned int nr_namespaces;
	u32 max_nsid;			/* grows to cover every namespace */
	struct xarray ctrls;		/* by controller ID (cntlid) */
	u32 next_cntlid;
	struct list_head allowed_hosts;
	bool allow_any_host;
	bool wants_pi;			/* see nvt_check_no_pi() */
	u32 cntlid_min, cntlid_max, qid_max;
	u32 version, ieee_oui, vendor_id, subsys_vendor_id;
	char serial[20 + 1], model[40 + 1], firmware[8 + 1];
	time64_t created;
	struct nvt_stats __percpu *stats;
	struct workqueue_struct *wq;	/* for work that may wait for any of its backends */
	struct config_group namespaces_dir, allowed_hosts_dir;
	struct nvt_passthru passthru;
};

/**
 * struct nvt_backing_store - a device or a file, shared by the enabled namespaces on it
 * @entry: in the list of stores; under nvt_lock
 * @inode: identifies the device or file
 * @id: tells a data buffer which store it last served; never 0, and never reused
 * @nr_namespaces: the reference count; under nvt_lock
 * @buffered: all its namespaces use the page cache; otherwise none does
 * @wq: runs whatever has to wait for this store
 * @lock: covers the members below, and each struct nvt_write_range
 * @write_ranges: the interval tree of unfinished writes
 * @last_writer: the controller that wrote last; only compared, since it may have been freed
 * @last_writer_since: when @last_writer last changed, in jiffies
 */
struct nvt_backing_store {
	struct list_head entry;
	struct inode *inode;
	u64 id;
	unsigned int nr_namespaces;
	bool buffered;
	struct workqueue_struct *wq;

	spinlock_t lock;		/* covers the members below */
	struct rb_root_cached write_ranges;
	const struct nvt_ctrl *last_writer;
	unsigned long last_writer_since;
};

/**
 * struct nvt_write_range - the bytes that a command writes, zeroes or deallocates
 * @node: in store->write_ranges
 * @first: the first byte
 * @last: the last byte
 * @subtree_last: for the interval tree
 * @same_range: a ring of the writes with exactly this range. Only the oldest is in the
 *     tree.
 * @nr_blockers: the number of earlier nodes that must finish before the command starts
 * @has_waiters: a later node counts this one in its @nr_blockers
 * @active: the command is between nvt_write_order_add() and nvt_write_order_remove()
 */
struct nvt_write_range {
	struct rb_node node;
	u64 first, last, subtree_last;
	struct list_head same_range;
	unsigned int nr_blockers;
	bool has_waiters;
	bool active;
};

/**
 * struct nvt_reservation - who may use a namespace; see reservation/internal.h
 * @enabled: the namespace has reservations; fixed while it is enabled
 * @type: an enum nvme_pr_type, or 0 if nobody holds a reservation
 * @notice_mask: the feature Reservation Notification Mask; under nvt_lock
 * @generation: counts the changes to @registrants; under nvt_lock
 * @lock: covers @type and the members below
 * @holder: who holds the reservation, or NULL if nobody or every registrant does
 * @registrants: the hosts that have registered a key
 * @last_serial: that of the newest registration
 * @nr_preempted: how many registrants have ever been preempted
 * @writes: the writes that have been admitted and have not finished
 * @nr_fenced: how many of @writes a Preempt and Abort must wait for
 * @aborts: the commands Preempt and Abort that wait so
 */
struct nvt_reservation {
	bool enabled;
	u8 type;
	u32 notice_mask;
	u32 generation;

	spinlock_t lock;		/* covers type and the members below */
	struct nvt_registrant *holder;
	struct list_head registrants;
	u64 last_serial;
	u32 nr_preempted;
	struct list_head writes;
	unsigned int nr_fenced;
	struct list_head aborts;
};

/* A namespace: one disk of a subsystem. */
struct nvt_ns {
	/* What commands use. Only blocks and ana_group change while the namespace is enabled. */
	struct percpu_ref users;
	const struct nvt_backend *backend;
	struct nvt_backing_store *store;
	struct file *file;
	errseq_t writeback_errors;	/* the file's, sampled at enabling */
	u64 blocks;
	u8 block_shift;
	bool read_only;
	u32 ana_group;
	struct nvt_stats __percpu *stats;
	struct nvt_reservation resv;

	struct config_group group;
	struct nvt_subsys *subsys;
	u32 nsid;
	struct completion no_users;	/* the last reference in users has gone */
	struct mutex lock;		/* covers the members below */
	bool enabled;
	bool buffered;
	u32 block_size;			/* 0 for the backend's own */
	uuid_t uuid, nguid;
	char *path;
};

/* What a backend needs for a read or a write, besides the command's data. */
struct nvt_transfer {
	loff_t pos;
	bool write, fua;
};

/**
 * struct nvt_direct_io - a read or write of a file that is under way
 * @iocb: the file system's part
 * @users: one for its submission, and one until it has ended
 * @result: the bytes that it has moved, or an errno
 */
struct nvt_direct_io {
	struct kiocb iocb;
	refcount_t users;
	long result;
};

/**
 * struct nvt_backend - how a namespace does I/O to its backing store
 * @start_transfer: optional. Like @transfer, but never waits for the store. If it would
 *     have to, it queues the command on the store's workqueue.
 * @transfer: reads or writes, and calls nvt_io_done() before or after it returns
 * @read: reads into a buffer that is not a command's
 * @flush: makes every completed write durable
 * @zero: makes a range of bytes read as zeroes, and deallocates it if possible
 * @discard: deallocates a range of bytes, if the store supports that
 *
 * The last four sleep until they are done, and return 0 or an errno.
 */
struct nvt_backend {
	void (*start_transfer)(struct nvt_cmd *cmd, const struct nvt_transfer *transfer);
	void (*transfer)(struct nvt_cmd *cmd, const struct nvt_transfer *transfer);
	int (*read)(struct nvt_ns *ns, loff_t pos, struct bio_vec *bvec, unsigned int nr, u32 len);
	int (*flush)(struct nvt_ns *ns);
	int (*zero)(struct nvt_ns *ns, loff_t pos, loff_t len);
	int (*discard)(struct nvt_ns *ns, loff_t pos, loff_t len);
};

enum nvt_ctrl_state {
	NVT_CTRL_DISABLED,
	NVT_CTRL_STARTING,	/* waits for commands of the host's closed queues */
	NVT_CTRL_READY,
	NVT_CTRL_RESETTING,	/* waits until its I/O queues are gone */
	NVT_CTRL_STOPPING,	/* shutdown: waits likewise, and then flushes */
	NVT_CTRL_STOPPED,
	NVT_CTRL_FAILED,	/* Controller Fatal Status, until a reset */
	NVT_CTRL_DEAD,		/* every queue is closing */
};

/* The asynchronous events that the target sends. */
enum nvt_notice {
	NVT_NOTICE_NAMESPACE,
	NVT_NOTICE_ANA,
	NVT_NOTICE_DISCOVERY,
	NVT_NOTICE_RESERVATION,
	NVT_NR_NOTICES
};

/* What a controller's host has yet to read of the Reservation Notification log, oldest first. */
struct nvt_resv_log {
	u64 count;			/* of all notices so far */
	unsigned int length;
	struct {
		u64 count;
		u32 nsid;
		u8 type;
	} entries[NVT_RESV_LOG_SLOTS];
};

/* A command that has failed, and that its host may send again. */
struct nvt_failed_cmd {
	u32 hash;			/* see command_hash() */
	unsigned int nr_failures;	/* 0 if the entry is unused */
	unsigned long first_failure, expires;	/* jiffies */
};

/**
 * struct nvt_ctrl - one host's session with a subsystem; it lives while it has a queue
 * @subsys: the subsystem
 * @port: the port that the host connected to
 * @link: the link between those two, or NULL for a discovery controller
 * @cntlid: the controller's ID in @subsys
 * @hostid: the host's ID, from Connect
 * @hostnqn: the host's name, from Connect
 * @subnqn: the name by which the host asked for @subsys
 * @state: changed only by ctrl_set_state()
 * @cc: the Controller Configuration property, as the host last wrote it
 * @stop_work: finishes a reset or a shutdown
 * @free_work: frees the controller
 * @queues: by queue ID; 0 is the admin queue
 * @nr_io_queues: the number of @queues other than the admin queue
 * @features: the values for Get Features, by feature ID
 * @keep_alive: disconnects a host that has been silent for its keep-alive time-out (KATO)
 * @aers: Asynchronous Event Requests (AERs) that wait for an event
 * @notices_pending: a bit for each enum nvt_notice that has yet to be sent
 * @notices_masked: a bit for each that was sent, and whose log page the host has not read
 * @changed_nsids: the Changed Namespace List log
 * @nr_changed: the length of @changed_nsids, or its capacity plus one after an overflow
 * @resv_log: the Reservation Notification log
 * @ana_changes: the change count in the ANA log
 * @demoted_groups: ANA groups that are shown as non-optimized because their I/O fails
 * @demotion_work: copies @failing_groups to @demoted_groups, and tells the host
 * @error_lock: covers the members below; nvt_lock covers those above
 * @nr_errors: the number of commands that have ever failed
 * @errors: the Error Information log, as a ring
 * @failed_cmds: a hash table of recent path errors; see backend/error.c
 * @failing_groups: ANA groups with recent path errors
 * @failing_until: when @failing_groups is cleared, in jiffies
 */
struct nvt_ctrl {
	struct nvt_subsys *subsys;
	struct nvt_port *port;
	struct nvt_subsys_link *link;
	u16 cntlid;
	uuid_t hostid;
	char hostnqn[NVMF_NQN_FIELD_LEN];
	char subnqn[NVMF_NQN_FIELD_LEN];

	enum nvt_ctrl_state state;
	u32 cc;
	struct work_struct stop_work, free_work;
	struct nvt_sq *queues[NVT_MAX_QID + 1];
	unsigned int nr_io_queues;
	u32 features[NVT_FEAT_IOCS_PROFILE + 1];
	struct delayed_work keep_alive;

	struct nvt_cmd *aers[NVT_MAX_AERS];
	unsigned long notices_pending, notices_masked;
	u32 changed_nsids[NVME_MAX_CHANGED_NAMESPACES];
	unsigned int nr_changed;
	struct nvt_resv_log resv_log;
	u64 ana_changes;
	DECLARE_BITMAP(demoted_groups, NVT_MAX_ANA_GROUP + 1);
	struct delayed_work demotion_work;

	spinlock_t error_lock;		/* covers the members below */
	u64 nr_errors;
	struct nvme_error_slot errors[NVT_ERROR_SLOTS];
	struct nvt_failed_cmd failed_cmds[NVT_FAILED_CMD_BUCKETS];
	DECLARE_BITMAP(failing_groups, NVT_MAX_ANA_GROUP + 1);
	unsigned long failing_until;
};

/* A submission queue and its completion queue: one RDMA connection. */
struct nvt_sq {
	struct nvt_port *port;
	struct nvt_ctrl *ctrl;		/* NULL until Connect */
	u16 qid;
	u16 size;			/* in entries */
	u16 head;			/* responses report it, so the host sees free entries */
	bool no_flow_control;		/* the host has asked not to be told the head */
	bool must_authenticate;		/* before it may do anything else */
	struct nvt_auth *auth;		/* NULL until it begins to */
	u32 inline_size;		/* the most in-capsule data; 0 if the HCA can take none */
	unsigned long last_active;	/* jiffies */
	struct sockaddr_storage local_addr, peer_addr;
	int ifindex;			/* of the interface that has local_addr */
};

/* What an I/O command does to its namespace, as reservations and error statuses see it. */
enum nvt_access {
	NVT_NO_ACCESS,
	NVT_READS,
	NVT_WRITES,
};

/**
 * struct nvt_op - the handlers of one opcode
 * @name: for the kernel log, if the command uses a backend
 * @check: optional. Validates the command, and sets its len and ns. It must change nothing
 *     else, because it runs again each time that the command has had to wait.
 * @execute: runs once the host's data has arrived. Returns a status, NVT_PENDING or
 *     NVT_PROBE_HOST.
 * @effects: for the Commands Supported and Effects log
 * @access: whether it reads or writes a namespace
 * @has_range: it names blocks in the same fields as Read does
 * @long_sgl: the scatter/gather list (SGL) may be longer than the command's data
 * @discovery: discovery controllers have this admin command too
 *
 * Both handlers run in the queue's poller. They may sleep, but must not wait for a backend.
 */
struct nvt_op {
	const char *name;
	u16 (*check)(struct nvt_cmd *cmd);
	u16 (*execute)(struct nvt_cmd *cmd);
	u32 effects;
	enum nvt_access access;
	bool has_range;
	bool long_sgl;
	bool discovery;
};

/**
 * struct nvt_cmd - a command in progress
 * @sqe: the submission queue entry, as the host sent it
 * @sq: the queue
 * @op: the handlers of its opcode
 * @ns: a reference to its namespace, or NULL. It is dropped while the command waits for the
 *     host or a buffer.
 * @len: the length of the data
 * @bvec: the data; each element starts at a page boundary
 * @nr_bvecs: the number of elements in @bvec
 * @result: the command-specific field of the completion
 * @status: the NVMe status
 * @error_offset: the offset in @sqe of the field that caused an error
 * @started_at: when the target began the command, in jiffies
 * @host_alive_at: the latest time, in jiffies, at which the host is known to have been
 *     connected. transport/capsule.c sets it, and backend/write_order.c says why.
 * @nr_probes: how often execute() has returned NVT_PROBE_HOST
 * @admitted: it is a write, and is among those of its namespace's reservation
 * @fenced: it counts in that reservation's nr_fenced
 * @nr_preempted: that reservation's count when the write was first admitted
 * @registration: the serial of its host's registration at that time, or 0
 * @resv_entry: in the reservation's writes or aborts
 * @run: does the backend's part of an I/O command, and may sleep
 * @work: calls @run
 * @batch_entry: in a batch of commands that share one work item
 * @write_range: the command's place in the order of writes
 * @bio: for the block device backend
 * @direct: for direct I/O to a file
 */
struct nvt_cmd {
	const struct nvme_command *sqe;
	struct nvt_sq *sq;
	const struct nvt_op *op;
	struct nvt_ns *ns;
	u32 len;
	struct bio_vec *bvec;
	unsigned int nr_bvecs;
	u64 result;
	u16 status;
	u16 error_offset;
	unsigned long started_at;
	unsigned long host_alive_at;
	unsigned int nr_probes;
	bool admitted, fenced;
	u32 nr_preempted;
	u64 registration;
	struct list_head resv_entry;

	void (*run)(struct nvt_cmd *cmd);
	struct work_struct work;
	struct list_head batch_entry;
	struct nvt_write_range write_range;
	union {
		struct bio bio;
		struct nvt_direct_io direct;
	};
};

/* The first page of a command's data. */
static inline void *nvt_cmd_data(const struct nvt_cmd *cmd)
{
	return bvec_virt(cmd->bvec);
}

/* Records @field of struct nvme_command for the error log, and returns @status with DNR. */
#define nvt_field_error(cmd, field, status) \
	nvt_error_at(cmd, offsetof(struct nvme_command, field), status)

static inline u16 nvt_error_at(struct nvt_cmd *cmd, u16 offset, u16 status)
{
	cmd->error_offset = offset;
	return NVT_DNR(status);
}

static inline bool nvt_ctrl_is_discovery(const struct nvt_ctrl *ctrl)
{
	return !ctrl->link;
}

static inline bool nvt_addr_is_link_local(const struct sockaddr_storage *addr)
{
	const struct sockaddr_in6 *sin6 = (const struct sockaddr_in6 *)addr;

	return addr->ss_family == AF_INET6 &&
	       ipv6_addr_type(&sin6->sin6_addr) & IPV6_ADDR_LINKLOCAL;
}

/* Whether the host must authenticate to the subsystems that list it. */
static inline bool nvt_host_has_key(const struct nvt_host *host)
{
	return host->key.text || host->ctrl_key.text;
}

/* main.c */
extern struct mutex nvt_lock;
extern struct workqueue_struct *nvt_queue_wq, *nvt_control_wq, *nvt_auth_wq, *nvt_reauth_wq;

/* configfs/ */
extern struct list_head nvt_ports;
int nvt_config_init(void);
void nvt_config_exit(void);
struct nvt_subsys_link *nvt_port_find_link(struct nvt_port *port, const char *nqn);
int nvt_subsys_init(struct nvt_subsys *subsys, const char *nqn);
void nvt_subsys_destroy(struct nvt_subsys *subsys);
struct nvt_host *nvt_subsys_find_host(const struct nvt_subsys *subsys, const char *nqn);
bool nvt_subsys_allows(const struct nvt_subsys *subsys, const char *hostnqn);

/* transport/ */
struct nvt_listener *nvt_listener_start(struct nvt_port *port);
void nvt_listener_stop(struct nvt_listener *listener);
unsigned long nvt_connect_timeout(void);
void nvt_sq_admitted(struct nvt_sq *sq);
void nvt_sq_close_within(struct nvt_sq *sq, unsigned long delay);
void nvt_sq_close(struct nvt_sq *sq);
bool nvt_sq_is_closing(struct nvt_sq *sq);
void nvt_cmd_complete(struct nvt_cmd *cmd, u16 status);

/* commands/dispatch.c */
void nvt_cmd_init(struct nvt_cmd *cmd);
u16 nvt_cmd_check(struct nvt_cmd *cmd);
void nvt_cmd_copy_out(struct nvt_cmd *cmd, const void *data, size_t len);
void nvt_cmd_put_ns(struct nvt_cmd *cmd);
void nvt_cmd_finish(struct nvt_cmd *cmd, struct nvme_completion *cqe);
const struct nvt_op *nvt_admin_op(const struct nvt_ctrl *ctrl, u8 opcode);
const struct nvt_op *nvt_io_op(u8 opcode);

/* commands/fabrics.c */
extern const struct nvt_op nvt_op_connect, nvt_op_property_get, nvt_op_property_set;

/* Each reason has a rate limit of its own, so a flood of one hides no other. */
#define nvt_log_refused_connect(cmd, reason, ...)				\
	pr_info_ratelimited("refused a Connect from %pISc: " reason "\n",	\
			    &(cmd)->sq->peer_addr, ##__VA_ARGS__)

/* controller.c */
struct nvt_ctrl *nvt_ctrl_create(struct nvt_sq *sq, struct nvt_subsys_link *link,
				 const struct nvmf_connect_data *data, u32 kato);
void nvt_ctrl_attach(struct nvt_ctrl *ctrl, struct nvt_sq *sq);
bool nvt_ctrl_has_io_queue(const struct nvt_ctrl *ctrl);
void nvt_ctrl_detach(struct nvt_sq *sq);
void nvt_ctrl_disconnect(struct nvt_ctrl *ctrl);
void nvt_subsys_disconnect_host(struct nvt_subsys *subsys, const char *hostnqn);
void nvt_ctrl_write_cc(struct nvt_ctrl *ctrl, u32 cc);
u32 nvt_ctrl_read_csts(struct nvt_ctrl *ctrl);
void nvt_ctrl_set_kato(struct nvt_ctrl *ctrl, u32 kato);

/* commands/async_event.c */
extern const struct nvt_op nvt_op_async_event, nvt_op_abort;
u32 nvt_notices_supported(const struct nvt_ctrl *ctrl);
void nvt_notices_send(struct nvt_ctrl *ctrl);
void nvt_notice_raise(struct nvt_ctrl *ctrl, enum nvt_notice notice);
void nvt_notice_log_read(struct nvt_ctrl *ctrl, u8 lid);
void nvt_notices_reset(struct nvt_ctrl *ctrl);
void nvt_notify_namespace(struct nvt_ns *ns);
void nvt_notify_ana(struct nvt_subsys *subsys, const struct nvt_port *port);

/* commands/features.c, commands/identify.c and commands/log_page.c */
extern const struct nvt_op nvt_op_get_features, nvt_op_set_features, nvt_op_keep_alive;
extern const struct nvt_op nvt_op_identify, nvt_op_get_log_page;
u32 nvt_feature_effects(const struct nvt_ctrl *ctrl, u8 fid);
void nvt_features_reset(struct nvt_ctrl *ctrl);
u16 nvt_ctrl_max_qid(const struct nvt_ctrl *ctrl);
void nvt_error_log_add(const struct nvt_cmd *cmd);

/* discovery.c */
extern struct nvt_subsys nvt_discovery;
bool nvt_is_discovery_nqn(const char *nqn);
size_t nvt_discovery_log_max(struct nvt_port *port);
size_t nvt_discovery_log_fill(struct nvt_cmd *cmd, void *page);
void nvt_discovery_port_changed(const struct nvt_port *port);
void nvt_discovery_subsys_changed(const struct nvt_subsys *subsys);

/* commands/io.c and commands/compare.c */
extern const struct nvt_op nvt_op_read, nvt_op_write, nvt_op_flush;
extern const struct nvt_op nvt_op_write_zeroes, nvt_op_dsm, nvt_op_compare, nvt_op_verify;
u16 nvt_io_check_namespace(struct nvt_cmd *cmd, bool changes_data);
u16 nvt_io_check_range(struct nvt_cmd *cmd);
u16 nvt_io_check_transfer(struct nvt_cmd *cmd);
loff_t nvt_io_pos(const struct nvt_cmd *cmd);
loff_t nvt_io_bytes(const struct nvt_cmd *cmd);
int nvt_io_flush_for_read(const struct nvt_cmd *cmd);
void nvt_io_done(struct nvt_cmd *cmd, int err);
bool nvt_dsm_overlaps(const struct nvt_cmd *cmd, u64 first, u64 last);

/* auth/ */
extern const struct nvt_op nvt_op_auth_send, nvt_op_auth_receive;
int nvt_auth_check_key(const char *text);
void nvt_auth_release(struct nvt_sq *sq);

/* reservation/ */
extern const struct nvt_op nvt_op_resv_register, nvt_op_resv_acquire;
extern const struct nvt_op nvt_op_resv_release, nvt_op_resv_report;
void nvt_resv_init(struct nvt_reservation *resv);
void nvt_resv_forget(struct nvt_reservation *resv);
u16 nvt_resv_admit(struct nvt_cmd *cmd);
void nvt_resv_write_done(struct nvt_cmd *cmd);
size_t nvt_resv_log_fill(struct nvt_cmd *cmd, void *page);
void nvt_resv_log_advance(struct nvt_ctrl *ctrl);

/* backend/write_order.c */
u16 nvt_write_order_add(struct nvt_cmd *cmd, u64 first, u64 last);
void nvt_write_order_remove(struct nvt_cmd *cmd);

/* backend/error.c */
u16 nvt_backend_failed(const struct nvt_cmd *cmd, int err);
u16 nvt_path_error_status(const struct nvt_cmd *cmd);
void nvt_demotion_work(struct work_struct *work);
u8 nvt_ctrl_ana_state(const struct nvt_ctrl *ctrl, u32 group);

/* backend/store.c */
struct nvt_backing_store *nvt_store_get(struct file *file, bool buffered);
void nvt_store_put(struct nvt_backing_store *store);
void nvt_cmd_queue_work(struct nvt_cmd *cmd, struct workqueue_struct *wq);
void nvt_cmd_queue_batched(struct nvt_cmd *cmd);

/* backend/bdev.c and backend/file.c */
extern const struct nvt_backend nvt_bdev_backend, nvt_buffered_backend, nvt_direct_backend;
struct file *nvt_bdev_open(const char *path);
struct file *nvt_file_open(const char *path, bool buffered);
void nvt_file_transfer(struct nvt_cmd *cmd, const struct nvt_transfer *transfer);

/* backend/direct.c */
void nvt_direct_start_transfer(struct nvt_cmd *cmd, const struct nvt_transfer *transfer);
void nvt_direct_transfer(struct nvt_cmd *cmd, const struct nvt_transfer *transfer);

/* namespace.c */
int nvt_ns_enable(struct nvt_ns *ns);
void nvt_ns_disable(struct nvt_ns *ns);
struct nvt_ns *nvt_ns_get(struct nvt_subsys *subsys, u32 nsid);
void nvt_ns_revalidate(struct nvt_ns *ns);
int nvt_subsys_flush(struct nvt_subsys *subsys);

static inline void nvt_ns_put(struct nvt_ns *ns)
{
	percpu_ref_put(&ns->users);
}

#endif /* NVT_NVMET_H */
