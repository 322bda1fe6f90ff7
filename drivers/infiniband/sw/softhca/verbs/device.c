// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of a device, whatever its link: its capabilities, its table of verbs and its
 * registration with the core. link.h gives the order of the calls.
 */
#include <linux/idr.h>
#include <linux/module.h>

#include "verbs/internal.h"

static DEFINE_IDA(parent_ids);

/*
 * lockdep gives all xarrays of one file the same class, but only dev->ahs is taken with
 * interrupts off.
 */
static struct lock_class_key ahs_lock_class;

#define ODP_RELIABLE	(IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_WRITE | IB_ODP_SUPPORT_READ | \
			 IB_ODP_SUPPORT_ATOMIC | IB_ODP_SUPPORT_SRQ_RECV | \
			 IB_ODP_SUPPORT_ATOMIC_WRITE | IB_ODP_SUPPORT_FLUSH)

/* Our "firmware" is the driver: its major, minor and patch number, from the file VERSION. */
static const u16 fw_version[] = { SOFTHCA_VERSION };
static_assert(ARRAY_SIZE(fw_version) == 3);

static const struct ib_device_attr softhca_attrs = {
	.vendor_id = SOFTHCA_VENDOR_ID,
	.vendor_part_id = SOFTHCA_PART_ID,
	.device_cap_flags = IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |
			    IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_PORT_ACTIVE_EVENT |
			    IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |
			    IB_DEVICE_SRQ_RESIZE | IB_DEVICE_MEM_MGT_EXTENSIONS |
			    IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B |
			    IB_DEVICE_XRC | IB_DEVICE_ATOMIC_WRITE | IB_DEVICE_FLUSH_GLOBAL,
	.kernel_cap_flags = IBK_LOCAL_DMA_LKEY | IBK_ON_DEMAND_PAGING,
	.odp_caps = {
		.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT,
		/* An unreliable message that arrives at an absent page is lost. */
		.per_transport_caps = {
			.rc_odp_caps = ODP_RELIABLE | IB_ODP_SUPPORT_RECV,
			.xrc_odp_caps = ODP_RELIABLE,
			.uc_odp_caps = IB_ODP_SUPPORT_SEND,
			.ud_odp_caps = IB_ODP_SUPPORT_SEND,
		},
	},
	.max_mr_size = U64_MAX,
	.page_size_cap = GENMASK(31, 12),
	.max_pd = SOFTHCA_MAX_OBJECTS,
	.max_cq = SOFTHCA_MAX_OBJECTS,
	.max_qp = SOFTHCA_MAX_OBJECTS,
	.max_srq = SOFTHCA_MAX_OBJECTS,
	.max_mr = SOFTHCA_MAX_KEYS,
	.max_mw = SOFTHCA_MAX_KEYS,
	.max_ah = SOFTHCA_MAX_AHS,
	.max_cqe = SOFTHCA_MAX_CQE,
	.max_qp_wr = SOFTHCA_MAX_WR,
	.max_srq_wr = SOFTHCA_MAX_WR,
	.max_send_sge = SOFTHCA_MAX_SGE,
	.max_recv_sge = SOFTHCA_MAX_SGE,
	.max_sge_rd = SOFTHCA_MAX_SGE,
	.max_srq_sge = SOFTHCA_MAX_SGE,
	.max_qp_rd_atom = SOFTHCA_MAX_RD_ATOMIC,
	.max_qp_init_rd_atom = SOFTHCA_MAX_RD_ATOMIC,
	.max_res_rd_atom = SOFTHCA_MAX_RD_ATOMIC * SOFTHCA_MAX_OBJECTS,
	.atomic_cap = IB_ATOMIC_HCA,
	.max_mcast_grp = SOFTHCA_MAX_MEMBERS,
	.max_mcast_qp_attach = SOFTHCA_MAX_MEMBERS,
	.max_total_mcast_qp_attach = SOFTHCA_MAX_MEMBERS,
	.max_fast_reg_page_list_len = SOFTHCA_MAX_FAST_PAGES,
	/* 134 ms: unlike a card's ACK, ours may have to wait for the scheduler. */
	.local_ca_ack_delay = 15,
};

static void softhca_get_fw_str(struct ib_device *ibdev, char *str)
{
	snprintf(str, IB_FW_VERSION_NAME_MAX, "%u.%u.%u", fw_version[0], fw_version[1],
		 fw_version[2]);
}

/* Lets a provider tell us from rdma_rxe without opening the device. */
static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "softhca\n");
}
static DEVICE_ATTR_RO(board_id);

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "softhca\n");
}
static DEVICE_ATTR_RO(hca_type);

static struct attribute *softhca_device_attrs[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	NULL
};

static const struct attribute_group softhca_device_group = { .attrs = softhca_device_attrs };

static const struct ib_device_ops softhca_device_ops = {
	.owner = THIS_MODULE,
	/* libibverbs picks a provider by this ID, so rxe's ID gets the stock one. */
	.driver_id = RDMA_DRIVER_RXE,
	.uverbs_abi_ver = SOFTHCA_ABI_VERSION,
	.device_group = &softhca_device_group,

	.get_dev_fw_str = softhca_get_fw_str,
};

static const struct ib_device_ops * const ops_tables[] = {
	&softhca_device_ops, &softhca_ah_ops, &softhca_counter_ops, &softhca_cq_ops,
	&softhca_dm_ops, &softhca_mmap_ops, &softhca_mcast_ops, &softhca_modify_ops,
	&softhca_mr_ops, &softhca_mw_ops, &softhca_post_ops, &softhca_prefetch_ops,
	&softhca_qp_ops, &softhca_srq_ops, &softhca_user_mr_ops, &softhca_context_ops,
};

/*
 * Makes the device's parent in sysfs. A program's open file can hold the last reference to
 * the parent until after this module has gone. So it is a root device, whose release
 * function is in the kernel and not in this module.
 */
static int parent_create(struct softhca_device *dev)
{
	int id = ida_alloc(&parent_ids, GFP_KERNEL);
	char name[24];

	if (id < 0)
		return id;
	snprintf(name, sizeof(name), "softhca.%d", id);
	dev->parent = __root_device_register(name, NULL);
	if (IS_ERR(dev->parent)) {
		ida_free(&parent_ids, id);
		return PTR_ERR(dev->parent);
	}
	dev->parent->id = id;
	return 0;
}

static void parent_destroy(struct device *parent)
{
	int id = parent->id;

	root_device_unregister(parent);
	ida_free(&parent_ids, id);
}

static void free_counters(struct softhca_device *dev)
{
	for (u32 i = 0; i < dev->ibdev.phys_port_cnt; i++)
		free_percpu(dev->ports[i].counters);
}

static int init_ports(struct softhca_device *dev)
{
	for (u32 i = 0; i < dev->ibdev.phys_port_cnt; i++) {
		struct softhca_port *port = &dev->ports[i];

		port->dev = dev;
		port->num = i + 1;
		skb_queue_head_init(&port->backlog);
		skb_queue_head_init(&port->smp_backlog);
		INIT_WORK(&port->backlog_work, softhca_backlog_work);
		port->counters = alloc_percpu(struct softhca_counters);
		if (!port->counters)
			return -ENOMEM;
	}
	return 0;
}

static void init_device(struct softhca_device *dev, const struct softhca_link_ops *link)
{
	struct ib_device *ibdev = &dev->ibdev;

	dev->link = link;
	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->keys, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->srqs, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->ahs, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	lockdep_set_class(&dev->ahs.xa_lock, &ahs_lock_class);
	mutex_init(&dev->mcast_lock);
	hash_init(dev->members);

	ibdev->dev.parent = dev->parent;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->local_dma_lkey = SOFTHCA_LOCAL_DMA_KEY;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	ibdev->driver_def = softhca_dm_uapi;
	ibdev->attrs = softhca_attrs;
	ibdev->attrs.fw_ver = (u64)fw_version[0] << 32 | fw_version[1] << 16 | fw_version[2];
	if (link->migrates)
		ibdev->attrs.device_cap_flags |= IB_DEVICE_AUTO_PATH_MIG;

	for (size_t i = 0; i < ARRAY_SIZE(ops_tables); i++)
		ib_set_device_ops(ibdev, ops_tables[i]);
	ib_set_device_ops(ibdev, link->verbs);
}

/**
 * softhca_device_alloc() - Allocate a device for a link
 * @link: the link's operations
 * @num_ports: how many ports it has
 *
 * The device gets a sysfs parent of its own. It also keeps rdma_rxe from loading.
 *
 * Context: May sleep. The RTNL must not be held.
 * Return: the device or an ERR_PTR(); -EADDRINUSE, with a line in the log, if rdma_rxe
 * is loaded.
 */
struct softhca_device *softhca_device_alloc(const struct softhca_link_ops *link,
					    u32 num_ports)
{
	struct softhca_device *dev;
	struct ib_device *ibdev;
	int err;

	if (!softhca_driver_id_try_get()) {
		pr_err_ratelimited("rdma_rxe is loaded; unload it to make a device\n");
		return ERR_PTR(-EADDRINUSE);
	}

	BUILD_BUG_ON(offsetof(struct softhca_device, ibdev));
	ibdev = _ib_alloc_device(struct_size(dev, ports, num_ports), &init_net);
	if (!ibdev) {
		err = -ENOMEM;
		goto err_put_driver_id;
	}
	dev = to_softhca(ibdev);
	ibdev->phys_port_cnt = num_ports;
	err = init_ports(dev);
	if (err)
		goto err_free_device;
	err = parent_create(dev);
	if (err)
		goto err_free_device;

	init_device(dev, link);
	return dev;

err_free_device:
	free_counters(dev);
	ib_dealloc_device(ibdev);
err_put_driver_id:
	softhca_driver_id_put();
	return ERR_PTR(err);
}

/**
 * softhca_device_register() - Register a device with the RDMA core
 * @dev: the device
 * @name: its name, which may hold a "%d"
 *
 * After a failure, the caller must still free the device.
 *
 * Context: May sleep.
 * Return: 0 or a negative errno.
 */
int softhca_device_register(struct softhca_device *dev, const char *name)
{
	/* The core clears its copy of the attributes and then asks for them. */
	dev->attrs = dev->ibdev.attrs;
	dev->attrs.max_pkeys = dev->ports[0].num_pkeys;
	if (!dev->attrs.sys_image_guid)
		dev->attrs.sys_image_guid = dev->ibdev.node_guid;

	/* With no DMA device, a DMA address is a kernel virtual address. */
	return ib_register_device(&dev->ibdev, name, NULL);
}

/**
 * softhca_device_release_paths() - Drop the routes that the link has cached for a device's QPs
 * @dev: the device
 *
 * Context: Takes each QP's lock.
 */
void softhca_device_release_paths(struct softhca_device *dev)
{
	struct softhca_qp *qp;
	unsigned long qpn;

	guard(rcu)();
	xa_for_each(&dev->qps, qpn, qp)
		softhca_qp_release_path(qp);
	for (u32 i = 0; i < dev->ibdev.phys_port_cnt; i++) {
		/* QP1 is not in the table. RoCE, the only link that caches routes, has no QP0. */
		qp = rcu_dereference(dev->ports[i].special_qp[1]);
		if (qp)
			softhca_qp_release_path(qp);
	}
}

/**
 * softhca_device_cleanup() - Free all that a device holds, but not the device itself
 * @dev: an unregistered device
 *
 * Waits for RCU readers, and drops the packets that were not delivered. A link calls this
 * from its dealloc_driver operation, after which the core frees the device.
 *
 * Context: May sleep. The RTNL must not be held.
 */
void softhca_device_cleanup(struct softhca_device *dev)
{
	/* After this, nobody can deliver a packet and so queue the work again. */
	synchronize_rcu_expedited();
	for (u32 i = 0; i < dev->ibdev.phys_port_cnt; i++)
		softhca_backlog_destroy(&dev->ports[i]);
	free_counters(dev);
	xa_destroy(&dev->qps);
	xa_destroy(&dev->keys);
	xa_destroy(&dev->srqs);
	xa_destroy(&dev->ahs);
	mutex_destroy(&dev->mcast_lock);
	parent_destroy(dev->parent);
	softhca_driver_id_put();
}

/**
 * softhca_device_free() - Do softhca_device_cleanup(), and free the device
 * @dev: an unregistered device
 *
 * Context: May sleep. The RTNL must not be held.
 */
void softhca_device_free(struct softhca_device *dev)
{
	softhca_device_cleanup(dev);
	ib_dealloc_device(&dev->ibdev);
}
