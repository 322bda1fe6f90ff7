/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The device layer: the lowest layer of ib_core. Drivers register their RDMA devices
 * here. Clients, which are the other layers and the upper-layer protocols (ULPs), learn
 * here of devices, ports, addresses and events.
 *
 * This header declares what the layer offers to the rest of ib_core, beyond the
 * kernel's <rdma/ib_verbs.h>, <rdma/ib_cache.h>, <rdma/restrack.h> and
 * <rdma/rdma_netlink.h>. Each function has its kernel-doc where it is defined.
 *
 * Files
 *
 *   init.c		starts the layer, and owns the workqueues
 *   alloc.c		allocates a device, and sets its operations
 *   register.c		registers, renames, moves and unregisters a device
 *   names.c		the table of devices, by name and index
 *   client.c		tells clients of devices
 *   subdevice.c		devices that are part of another device
 *   netns.c		network namespaces, and a device's sysfs directory in each
 *   ulp_pds.c		makes unregistration wait for the PDs of ULPs
 *   event.c		delivers the events of a device and its ports
 *   port.c, sriov.c	queries and changes that go straight to the driver
 *   cache.c		each port's state, LMC, subnet prefix and P_Keys
 *   gid.c, gid_type.c	each port's GID table, and the types of GID
 *   gid_roce.c		makes RoCE GIDs from IP addresses
 *   netdev.c		the netdev under a port
 *   link_state.c	the port's events when that netdev goes up or down
 *   eth_speed.c		that netdev's speed
 *   rdma_netdev.c	a driver's offload for IPoIB
 *   sm_watch.c		logs ports that wait for a subnet manager
 *   restrack.c		tracks objects and their owners
 *   hw_stats.c		the driver's counters
 *   qp_counters.c	sets of those counters for chosen QPs
 *   frmr_pools.c	a driver's stock of memory keys
 *   sysfs*.c		/sys/class/infiniband
 *   netlink.c, nldev/	the netlink socket, and the commands of rdma(8)
 *   print.c		ibdev_err() and the like
 *
 * Lifetimes
 *
 * A layer learns of devices by registering an ib_client. Clients are added to a device
 * in the order of their registration and removed in the reverse order, so a layer may
 * use the layers below it in both add() and remove(). When a device moves to another
 * network namespace, its clients are removed and added again, with one exception:
 * see ibcore_client_keep_on_netns_move().
 *
 * A device has two kinds of reference:
 *
 * - ib_device_try_get() keeps the device registered. It already succeeds when the first
 *   client's add() runs. After the last client's remove(), unregistration waits for
 *   ib_device_put(), so hold this reference briefly, or drop it in remove().
 * - get_device(&dev->dev) keeps only the memory, including the port data and the
 *   GID tables.
 *
 * Locks, outermost first
 *
 *   dev->subdev_lock		a parent's list of sub-devices
 *   dev->unregistration_lock	one registration, rename, namespace move or
 *				unregistration at a time
 *   clients_rwsem		the set of clients; held around add(), remove()
 *   dev->client_data_rwsem	which clients are attached to one device; held
 *				around the clients' other callbacks
 *   ibcore_names_lock		names, namespaces and what sysfs shows of them
 *   refresh_lock		one refresh of a device's caches at a time
 *   rtnl
 *   roce_devices_lock		the list of devices with RoCE ports
 *   dev->event_handler_rwsem	the handler list; held around handlers
 *   GID table lock		changes to one port's table; held around the
 *				driver's add_gid and del_gid
 *
 * The lock of a port's struct rdma_hw_stats is taken before the device's counters_lock,
 * which is held around the driver's counter_*() calls.
 *
 * dev->cache_lock (P_Keys), port->netdev_lock and the event queue's lock are irq-safe,
 * and no other lock of ib_core is taken inside them. GIDs are read under RCU alone.
 *
 * It follows that:
 *
 * - add() and remove() may take rtnl and register event handlers. They may not register
 *   or unregister a client or a device.
 * - An event handler may sleep. It may not register or unregister a handler. Nor may it
 *   take rtnl, because IPoIB holds rtnl while it unregisters its handler. Note that
 *   ib_query_port() takes rtnl on Ethernet ports.
 * - The remove() of ib_core's own layers must not wait for rtnl, because some drivers
 *   hold rtnl while they unregister a device.
 */
#ifndef IBCORE_DEVICE_H
#define IBCORE_DEVICE_H

#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_netlink.h>
#include <rdma/restrack.h>

/* Clients */

void ibcore_clients_mark_builtin(void);
void ibcore_client_keep_on_netns_move(const struct ib_client *client);

/* The layer itself */

int ibcore_device_init(void);
void ibcore_device_exit(void);

/*
 * Code that must not wait for rtnl queues the work that needs rtnl here. The queue runs
 * one item at a time, in order.
 */
extern struct workqueue_struct *ibcore_rtnl_wq;

/* The directory "ib_core" in debugfs. A layer removes the files that it adds. */
extern struct dentry *ibcore_debugfs_root;

/* Devices and namespaces; see also rdma_dev_access_netns() */

struct ib_device *ibcore_device_get_by_index(const struct net *net, u32 index);
bool ibcore_privileged_qkey_enabled(void);
void ibcore_device_copy_name(struct ib_device *dev, char name[IB_DEVICE_NAME_MAX]);

/* Ports. These work in any context. */

u64 ibcore_subnet_prefix(struct ib_device *dev, u32 port);
unsigned long ibcore_port_gid_types(struct ib_device *dev, u32 port);
const char *ibcore_gid_type_name(enum ib_gid_type type);
int ibcore_gid_type_parse(const char *name);
void ibcore_sm_watch_port(struct ib_device *dev, u32 port, enum ib_port_state state);

/* A client's own directories under ports/N in sysfs */

int ibcore_port_add_groups(struct ib_device *dev, u32 port, const struct attribute_group **groups);
void ibcore_port_remove_groups(struct ib_device *dev, u32 port,
			       const struct attribute_group **groups);

/* Call these before and after each driver operation that is passed a GID entry. */

int ibcore_gid_hw_get(const struct ib_gid_attr *attr);
void ibcore_gid_hw_put(const struct ib_gid_attr *attr);

/*
 * Resource tracking (restrack), which lists objects for "rdma resource". Call:
 *
 *	ibcore_res_init()	before the driver sees the object; needs no undoing
 *	ibcore_res_add()	once the object is complete; cannot fail
 *	ibcore_res_del()	before the driver destroys it; waits for readers
 *
 * If the driver refuses to destroy the object, add the entry again.
 *
 * Readers follow an object's pd and uobject pointers, so those must not change while
 * the entry is added. Readers also cast a CQ's struct ib_ucq_object, which this layer
 * cannot see, so that structure must begin with its struct ib_uobject.
 */

void ibcore_res_init(struct rdma_restrack_entry *res,
		     enum rdma_restrack_type type, const char *kern_name);
void ibcore_res_init_from(struct rdma_restrack_entry *res,
			  enum rdma_restrack_type type,
			  const struct rdma_restrack_entry *parent);
void ibcore_res_add(struct ib_device *dev, struct rdma_restrack_entry *res);
void ibcore_res_del(struct ib_device *dev, struct rdma_restrack_entry *res);
u32 ibcore_res_qp_id(u32 qp_num, u32 port);

/* The PDs that unregistration waits for */

void ibcore_ulp_pd_add(struct ib_pd *pd);
void ibcore_ulp_pd_del(struct ib_pd *pd);

/* The set of counters that a QP is bound to, for "rdma statistic qp" */

bool ibcore_counter_bind_auto(struct ib_qp *qp, u32 port);
void ibcore_counter_unbind_auto(struct ib_qp *qp);
int ibcore_counter_destroy_qp(struct ib_qp *qp, struct ib_udata *udata);

/**
 * typedef ibcore_cm_id_fill_t - describe an RDMA CM ID to netlink
 * @msg: the reply. The function adds RDMA_NLDEV_ATTR_PORT_INDEX and the ID's
 *	RDMA_NLDEV_ATTR_RES_LQPN, _TYPE, _PS, _STATE, _SRC_ADDR and _DST_ADDR, and then calls
 *	the driver's fill_res_cm_id_entry. The caller adds the ID's number and owner.
 * @res: the ID's entry. The caller holds a reference, for which ibcore_res_del() waits.
 * @port: the port that was asked for, or 0 for all
 *
 * Context: May sleep, but not on a lock that is held around ibcore_res_del().
 * Return: 0, -EAGAIN to leave the ID out, or -EMSGSIZE.
 */
typedef int (*ibcore_cm_id_fill_t)(struct sk_buff *msg,
				   struct rdma_restrack_entry *res, u32 port);

void ibcore_res_set_cm_id_fill(ibcore_cm_id_fill_t fill);

/**
 * struct ib_client_nl_info - a client's answer to RDMA_NLDEV_CMD_GET_CHARDEV
 * @nl_msg: the reply, for attributes of the client's own
 * @cdev: out: the char device, which must live until the client's remove(),
 *	or until the client is unregistered. No reference changes hands.
 * @port: the port that was asked for, or U32_MAX if none was
 * @abi: out: the version of the char device's ABI
 *
 * Programs ask by the client's name: "uverbs", "umad" and "issm" through
 * get_nl_info(), and "rdma_cm" through get_global_nl_info().
 */
struct ib_client_nl_info {
	struct sk_buff *nl_msg;
	struct device *cdev;
	u32 port;
	u64 abi;
};

/* The rdma cgroup limits how many contexts and objects a program may have. */

#ifdef CONFIG_CGROUP_RDMA
/**
 * ibcore_cg_charge - charge a context or an object to the caller's rdma cgroup
 * @obj: records the cgroup that was charged
 * @dev: the device
 * @type: whether this is a context or an object
 *
 * Return: 0, or an error if the cgroup is at its limit.
 */
static inline int ibcore_cg_charge(struct ib_rdmacg_object *obj,
				   struct ib_device *dev,
				   enum rdmacg_resource_type type)
{
	return rdmacg_try_charge(&obj->cg, &dev->cg_device, type);
}

/**
 * ibcore_cg_uncharge - undo ibcore_cg_charge()
 * @obj: as filled in by the charge
 * @dev: the device
 * @type: as given to the charge
 */
static inline void ibcore_cg_uncharge(struct ib_rdmacg_object *obj,
				      struct ib_device *dev,
				      enum rdmacg_resource_type type)
{
	rdmacg_uncharge(obj->cg, &dev->cg_device, type);
}
#else
static inline int ibcore_cg_charge(struct ib_rdmacg_object *obj,
				   struct ib_device *dev,
				   enum rdmacg_resource_type type)
{
	return 0;
}

static inline void ibcore_cg_uncharge(struct ib_rdmacg_object *obj,
				      struct ib_device *dev,
				      enum rdmacg_resource_type type)
{
}
#endif

#endif /* IBCORE_DEVICE_H */
