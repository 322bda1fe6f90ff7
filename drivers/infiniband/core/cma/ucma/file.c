// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rdma_cm char device: its file operations, and the table of its commands.
 *
 * A running command holds only a reference to its ID's memory. If another thread destroys the
 * ID meanwhile, the ID's state makes the command fail. So destroying an ID waits for no
 * command.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sysctl.h>

#include "cma/ucma/internal.h"
#include "cma/ucma/ucma.h"

/**
 * struct ucma_command - a row of the table of commands
 * @run: carries out the command
 * @size: the size of its arguments
 * @min_size: the size that the oldest library sends
 * @min_out: the least room that the program must have for the response
 * @id_offset: the offset in the arguments of the handle of an ID of this file, or UCMA_NO_ID
 */
struct ucma_command {
	int (*run)(struct ucma_call *call);
	u16 size;
	u16 min_size;
	u16 min_out;
	s16 id_offset;
};

#define UCMA_NO_ID (-1)

/*
 * The rows of the table. ON_FILE() is for a command whose ID, if any, ucma_write() does not look
 * up, and ON_ID() for the others. Older libraries send the arguments of ON_ID_WITH_ECE() without
 * their last field, the vendor options. UP_TO() is the size of a response without its newer fields.
 */
#define UCMA_ROW(name, handler, args, min_size, out, id) \
	[RDMA_USER_CM_CMD_##name] = { handler, sizeof(struct rdma_ucm_##args), min_size, out, id }
#define ON_FILE(name, handler, args, out) \
	UCMA_ROW(name, handler, args, sizeof(struct rdma_ucm_##args), out, UCMA_NO_ID)
#define ON_ID(name, handler, args, out) \
	UCMA_ROW(name, handler, args, sizeof(struct rdma_ucm_##args), out, \
		 offsetof(struct rdma_ucm_##args, id))
#define ON_ID_WITH_ECE(name, handler, args) \
	UCMA_ROW(name, handler, args, offsetof(struct rdma_ucm_##args, ece), 0, \
		 offsetof(struct rdma_ucm_##args, id))
#define UP_TO(type, field) offsetof(struct rdma_ucm_##type, field)

static const struct ucma_command ucma_commands[] = {
	ON_FILE(CREATE_ID, ucma_create_id, create_id, sizeof(u32)),
	ON_FILE(GET_EVENT, ucma_get_event, get_event, UP_TO(event_resp, reserved)),
	ON_FILE(MIGRATE_ID, ucma_migrate_id, migrate_id, sizeof(u32)),
	ON_FILE(LEAVE_MCAST, ucma_leave_mcast, destroy_id, sizeof(u32)),
	ON_ID(DESTROY_ID, ucma_destroy_id, destroy_id, sizeof(u32)),
	ON_ID(BIND_IP, ucma_bind_ip, bind_ip, 0),
	ON_ID(BIND, ucma_bind, bind, 0),
	ON_ID(RESOLVE_IP, ucma_resolve_ip, resolve_ip, 0),
	ON_ID(RESOLVE_ADDR, ucma_resolve_addr, resolve_addr, 0),
	ON_ID(RESOLVE_IB_SERVICE, ucma_resolve_ib_service, resolve_ib_service, 0),
	ON_ID(RESOLVE_ROUTE, ucma_resolve_route, resolve_route, 0),
	ON_ID(LISTEN, ucma_listen, listen, 0),
	ON_ID_WITH_ECE(CONNECT, ucma_connect, connect),
	ON_ID_WITH_ECE(ACCEPT, ucma_accept, accept),
	ON_ID(REJECT, ucma_reject, reject, 0),
	ON_ID(DISCONNECT, ucma_disconnect, disconnect, 0),
	ON_ID(NOTIFY, ucma_notify, notify, 0),
	ON_ID(WRITE_CM_EVENT, ucma_write_cm_event, write_cm_event, 0),
	ON_ID(SET_OPTION, ucma_set_option, set_option, 0),
	ON_ID(JOIN_IP_MCAST, ucma_join_ip_mcast, join_ip_mcast, sizeof(u32)),
	ON_ID(JOIN_MCAST, ucma_join_mcast, join_mcast, sizeof(u32)),
	ON_ID(QUERY, ucma_query, query, sizeof(struct rdma_ucm_query_path_resp)),
	ON_ID(QUERY_ROUTE, ucma_query_route, query, UP_TO(query_route_resp, ibdev_index)),
	ON_ID(INIT_QP_ATTR, ucma_init_qp_attr, init_qp_attr, sizeof(struct ib_uverbs_qp_attr)),
};

static ssize_t ucma_write(struct file *filp, const char __user *buf, size_t len, loff_t *pos)
{
	struct ucma_call call = { .file = filp->private_data };
	const struct ucma_command *command;
	struct rdma_ucm_cmd_hdr hdr;
	int err;

	/*
	 * The arguments hold pointers, through which commands write to the caller's memory. So
	 * refuse a privileged program that was handed the file, for example as its stderr.
	 */
	if (!ib_safe_file_access(filp))
		return -EACCES;
	if (len < sizeof(hdr))
		return -EINVAL;
	if (copy_from_user(&hdr, buf, sizeof(hdr)))
		return -EFAULT;
	if (hdr.cmd >= ARRAY_SIZE(ucma_commands) || hdr.in > len - sizeof(hdr))
		return -EINVAL;
	command = &ucma_commands[array_index_nospec(hdr.cmd, ARRAY_SIZE(ucma_commands))];
	if (!command->run)
		return -EOPNOTSUPP;
	if (hdr.in < command->min_size)
		return -EINVAL;
	if (hdr.out < command->min_out)
		return -ENOSPC;
	if (copy_from_user(&call.in, buf + sizeof(hdr), min(hdr.in, command->size)))
		return -EFAULT;
	call.out_size = hdr.out;

	if (command->id_offset != UCMA_NO_ID) {
		call.id = ucma_id_get(call.file, *(u32 *)((void *)&call.in + command->id_offset));
		if (!call.id)
			return -ENOENT;
	}
	/*
	 * An ID whose device is being removed can only be destroyed, even before cma_release()
	 * has run. When a query fails with ENODEV, librdmacm drops the event that prompted the
	 * query.
	 */
	if (call.id && READ_ONCE(call.id->cma->state) == CMA_REMOVED &&
	    hdr.cmd != RDMA_USER_CM_CMD_DESTROY_ID)
		err = -ENODEV;
	else
		err = command->run(&call);
	if (call.id)
		ucma_id_put(call.id);
	return err ?: len;
}

static __poll_t ucma_poll(struct file *filp, poll_table *table)
{
	struct ucma_file *file = filp->private_data;
	bool empty;

	poll_wait(filp, &file->wait, table);
	spin_lock(&file->lock);
	empty = list_empty(&file->events);
	spin_unlock(&file->lock);
	return empty ? 0 : EPOLLIN | EPOLLRDNORM;
}

static int ucma_open(struct inode *inode, struct file *filp)
{
	struct ucma_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	file->filp = filp;
	init_waitqueue_head(&file->wait);
	spin_lock_init(&file->lock);
	INIT_LIST_HEAD(&file->ids);
	INIT_LIST_HEAD(&file->events);
	filp->private_data = file;
	return stream_open(inode, filp);
}

/* No lock is needed: only a command adds an ID to a file or takes one away, and none is running. */
static int ucma_release(struct inode *inode, struct file *filp)
{
	struct ucma_file *file = filp->private_data;

	while (!list_empty(&file->ids)) {
		ucma_id_destroy(list_first_entry(&file->ids, struct ucma_id, link));
		cond_resched();
	}
	kfree(file);
	return 0;
}

const struct file_operations ucma_fops = {
	.owner = THIS_MODULE,
	.open = ucma_open,
	.release = ucma_release,
	.write = ucma_write,
	.poll = ucma_poll,
};

static ssize_t abi_version_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", RDMA_USER_CM_ABI_VERSION);
}
static DEVICE_ATTR_RO(abi_version);

static struct attribute *ucma_attrs[] = { &dev_attr_abi_version.attr, NULL };
ATTRIBUTE_GROUPS(ucma);

static struct miscdevice ucma_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rdma_cm",
	.nodename = "infiniband/rdma_cm",
	.mode = 0666,
	.fops = &ucma_fops,
	.groups = ucma_groups,
};

static int ucma_get_nl_info(struct ib_client_nl_info *info)
{
	info->cdev = ucma_device.this_device;
	info->abi = RDMA_USER_CM_ABI_VERSION;
	return 0;
}

static struct ib_client ucma_client = {
	.name = "rdma_cm",
	.get_global_nl_info = ucma_get_nl_info,
};

static struct ctl_table ucma_sysctls[] = {
	{
		.procname = "max_backlog",
		.data = &ucma_max_backlog,
		.maxlen = sizeof(ucma_max_backlog),
		.mode = 0644,
		.proc_handler = proc_dointvec_minmax,
		.extra1 = SYSCTL_ONE,
	},
};

static struct ctl_table_header *ucma_sysctl_header;

int ucma_init(void)
{
	int err;

	ucma_sysctl_header = register_net_sysctl(&init_net, "net/rdma_ucm", ucma_sysctls);
	if (IS_ENABLED(CONFIG_SYSCTL) && !ucma_sysctl_header)
		return -ENOMEM;
	err = misc_register(&ucma_device);
	if (err)
		goto err_unregister_sysctl;
	err = ib_register_client(&ucma_client);
	if (err)
		goto err_deregister_device;
	return 0;

err_deregister_device:
	misc_deregister(&ucma_device);
err_unregister_sysctl:
	unregister_net_sysctl_table(ucma_sysctl_header);
	return err;
}

void ucma_exit(void)
{
	ib_unregister_client(&ucma_client);
	misc_deregister(&ucma_device);
	unregister_net_sysctl_table(ucma_sysctl_header);
	ucma_ids_exit();
}
