/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the device layer share. Other layers use device.h. */
#ifndef IBCORE_DEVICE_INTERNAL_H
#define IBCORE_DEVICE_INTERNAL_H

#include <rdma/ib_sysfs.h>

#include "device/device.h"

/* A device's tracked objects of one type, by ID; see restrack.c */
struct rdma_restrack_root {
	struct xarray xa;
	u32 next_id;
};

/**
 * struct ibcore_events - a device's events that wait for delivery
 * @lock: covers @slots and @queue; irq-safe
 * @slots: one for each port and type of event; NULL while events are ignored
 * @queue: the slots that hold a pending event, oldest first
 * @work: delivers the pending events
 * @recheck_work: runs once, to report changes of port state that the driver missed
 *	during registration
 */
struct ibcore_events {
	spinlock_t lock;		/* slots and queue */
	struct event_slot *slots;
	struct list_head queue;
	struct work_struct work;
	struct delayed_work recheck_work;
};

/**
 * struct ibcore_device - the core's private part of a device
 * @registered: set from a successful registration until unregistration; under the
 *	unregistration_lock
 * @enabled: the clients are attached, and lookups find the device; written under the
 *	unregistration_lock with clients_rwsem held for reading
 * @unregistering: unregistration has begun; ends the waits in eth_speed.c
 * @subdevs_removed: unregistration has removed the sub-devices, and no more may be
 *	added; under subdev_lock
 * @link_deleted: the driver's dellink has succeeded; under the lock in nldev/link.c
 * @attached: the clients whose add() succeeded, by ID; under client_data_rwsem
 * @netns_link: in the list of devices that are in sysfs; under ibcore_names_lock
 * @compat_devs: the device's sysfs directories in other network namespaces; under
 *	ibcore_names_lock
 * @roce_link: in the list of devices with RoCE ports; under roce_devices_lock
 * @sm_watch: looks for InfiniBand ports that wait for a subnet manager (SM)
 * @no_sm_logged: the ports whose lack of an SM has been logged, by 8-bit port number
 * @refresh_lock: held from querying the driver until the caches are updated, so that an
 *	older answer cannot replace a newer one
 * @events: pending events
 * @res: tracked objects, by type
 * @nr_ulp_pds: how many PDs the kernel's ULPs have on the device
 * @stats: the counters of the device as a whole, or NULL
 * @counters_lock: covers the sets of QP counters; see qp_counters.c
 * @ib: the public part. It must stay last, because the driver's structure starts with
 *	it and extends beyond it.
 */
struct ibcore_device {
	bool registered;
	bool enabled;
	bool unregistering;
	bool subdevs_removed;
	bool link_deleted;
	struct xarray attached;
	struct list_head netns_link;
	struct list_head compat_devs;
	struct list_head roce_link;
	struct delayed_work sm_watch;
	DECLARE_BITMAP(no_sm_logged, U8_MAX + 1);
	struct mutex refresh_lock;	/* from the queries to the update */
	struct ibcore_events events;
	struct rdma_restrack_root res[RDMA_RESTRACK_MAX];
	atomic_t nr_ulp_pds;
	struct ibcore_stats *stats;
	struct mutex counters_lock;	/* the sets that QPs are bound to */
	struct ib_device ib ____cacheline_aligned;
};

/* Not to be confused with dev->coredev, which is the device's directory in sysfs. */
static inline struct ibcore_device *to_core(struct ib_device *dev)
{
	return container_of(dev, struct ibcore_device, ib);
}

static inline struct net *ibcore_device_net(const struct ib_device *dev)
{
	return read_pnet(&dev->coredev.rdma_net);
}

/* init.c */
extern struct workqueue_struct *ibcore_device_wq;

/* alloc.c */
int ibcore_ports_alloc(struct ib_device *dev);

/* names.c */
extern struct mutex ibcore_names_lock;

bool ibcore_name_valid(const char *name);
int ibcore_name_assign(struct ib_device *dev, const char *pattern);
void ibcore_name_release(struct ib_device *dev);
bool ibcore_name_is_free(const struct ib_device *dev, const char *name, const struct net *net);
int ibcore_name_change(struct ib_device *dev, const char *name, struct net *net);
void ibcore_name_return(struct ib_device *dev);
struct ib_device *ibcore_device_get_next(const struct net *net,
					 unsigned long *index);
struct ib_device *ibcore_device_get_next_any(unsigned long *index);

/* register.c */
void ibcore_unregister_work(struct work_struct *work);
int ibcore_device_rename(struct ib_device *dev, const char *name);
int ibcore_device_move(struct ib_device *dev, struct net *from, struct net *to, const char *name);
void ibcore_device_return(struct ib_device *dev, struct net *from);

/* subdevice.c */
void ibcore_subdevices_remove(struct ib_device *dev);

/* client.c */
int ibcore_clients_attach(struct ib_device *dev, bool may_fail);
void ibcore_clients_detach(struct ib_device *dev, bool moving);
void ibcore_clients_rename(struct ib_device *dev);
int ibcore_client_get_chardev(struct ib_device *dev, const char *name,
			      struct ib_client_nl_info *info);

/* netns.c */
int ibcore_netns_init(void);
void ibcore_netns_exit(void);
bool ibcore_netns_is_shared(void);
int ibcore_netns_set_shared(bool shared);
int ibcore_netns_add_device(struct ib_device *dev);
void ibcore_netns_del_device(struct ib_device *dev);
void ibcore_netns_rename(struct ib_device *dev);

/* netdev.c */
int ibcore_netdev_init(void);
void ibcore_netdev_exit(void);
void ibcore_netdev_unbind_all(struct ib_device *dev);

/* link_state.c */
void ibcore_link_state_changed(struct ib_device *dev, struct net_device *ndev, unsigned long event);

/* eth_speed.c */
void ibcore_eth_speed_abort_waits(struct ib_device *dev);

/* sm_watch.c */
void ibcore_sm_watch_init(struct ib_device *dev);
void ibcore_sm_watch_start(struct ib_device *dev);
void ibcore_sm_watch_stop(struct ib_device *dev);

/* event.c */
void ibcore_events_init(struct ib_device *dev);
int ibcore_events_start(struct ib_device *dev);
void ibcore_events_recheck_ports(struct ib_device *dev);
void ibcore_events_stop(struct ib_device *dev);
void ibcore_report_gid_change(struct ib_device *dev, u32 port);

/* cache.c */
int ibcore_cache_start(struct ib_device *dev);
void ibcore_cache_stop(struct ib_device *dev);
void ibcore_cache_free(struct ib_device *dev);
int ibcore_cache_refresh(struct ib_device *dev, u32 port);

/* gid.c */
#define IBCORE_GID_ANY_INDEX	(-1)

/* Returns true for an entry to remove. Runs under the table's lock; @ndev is the entry's. */
typedef bool (*ibcore_gid_filter_t)(const struct ib_gid_attr *attr,
				    struct net_device *ndev, void *arg);

bool ibcore_gid_has_old_mac(const struct ib_gid_attr *attr);
int ibcore_gid_table_alloc(struct ib_device *dev, u32 port);
void ibcore_gid_table_put(struct ib_gid_table *table);
int ibcore_gid_add(struct ib_device *dev, u32 port, int index,
		   const union ib_gid *gid, enum ib_gid_type type,
		   struct net_device *ndev);
bool ibcore_gid_remove_if(struct ib_device *dev, u32 port,
			  ibcore_gid_filter_t filter, void *arg);

/* gid_roce.c */
int ibcore_roce_init(void);
void ibcore_roce_exit(void);
void ibcore_roce_add_device(struct ib_device *dev);
void ibcore_roce_del_device(struct ib_device *dev);
void ibcore_roce_queue_sync(void);

/* restrack.c */
void ibcore_restrack_init(struct ib_device *dev);
void ibcore_restrack_free(struct ib_device *dev);
bool ibcore_res_visible(const struct rdma_restrack_entry *res, bool details);
struct rdma_restrack_entry *ibcore_res_get_next(struct ib_device *dev,
						enum rdma_restrack_type type,
						unsigned long *id);

/* ulp_pds.c */
void ibcore_ulp_pds_wait(struct ib_device *dev);

/* hw_stats.c */
struct ibcore_stats *ibcore_stats_alloc(struct ib_device *dev, u32 port,
					bool per_port);
void ibcore_stats_free(struct ibcore_stats *stats);
const struct attribute_group *ibcore_stats_group(struct ibcore_stats *stats);
struct rdma_hw_stats *ibcore_stats_values(struct ibcore_stats *stats);

/* qp_counters.c; the first two are called under the counters_lock */
struct rdma_counter *ibcore_counter_next(struct ib_device *dev, u32 port,
					 unsigned long *id);
struct rdma_counter *ibcore_counter_find(struct ib_device *dev, u32 port, u32 id);
int ibcore_counter_bind(struct ib_qp *qp, u32 port, bool new_set, u32 *id);
int ibcore_counter_unbind(struct ib_qp *qp, u32 port, u32 id);
int ibcore_counter_set_auto(struct ib_device *dev, u32 port, u32 mask, bool optional);
struct rdma_counter_mode ibcore_counter_mode(struct ib_device *dev, u32 port);
void ibcore_counters_refresh(struct ib_device *dev, u32 port);
u64 ibcore_counters_sum(struct ib_device *dev, u32 port, int index);
void ibcore_counters_free(struct ib_device *dev);

/* sysfs.c */
extern const struct class ibcore_class;

ssize_t ibcore_emit_enum(char *buf, unsigned int value,
			 const char *const *names, size_t count);
int ibcore_sysfs_prepare(struct ib_device *dev);
void ibcore_sysfs_unprepare(struct ib_device *dev);
void ibcore_sysfs_init(struct ib_core_device *coredev, struct ib_device *dev,
		       struct net *net, void (*release)(struct device *));
int ibcore_sysfs_add(struct ib_core_device *coredev);
void ibcore_sysfs_del(struct ib_core_device *coredev);

/* sysfs_port.c */
int ibcore_port_sysfs_prepare(struct ib_device *dev, u32 port);
void ibcore_port_sysfs_unprepare(struct ib_device *dev, u32 port);
int ibcore_port_sysfs_add(struct ib_core_device *coredev);
void ibcore_port_sysfs_del(struct ib_core_device *coredev);
struct rdma_hw_stats *ibcore_port_stats(struct ib_device *dev, u32 port);

/* sysfs_pma.c */
const struct attribute_group *ibcore_pma_probe(struct ib_device *dev, u32 port);
int ibcore_pma_add(struct kobject *port_dir,
		   const struct attribute_group *traffic_group);

/* netlink.c */
int ibcore_netlink_init(void);
void ibcore_netlink_exit(void);

/* nldev/dispatch.c */
void ibcore_nldev_init(void);
void ibcore_nldev_exit(void);

#endif /* IBCORE_DEVICE_INTERNAL_H */
