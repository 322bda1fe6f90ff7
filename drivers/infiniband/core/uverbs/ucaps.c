// SPDX-License-Identifier: GPL-2.0-only
/*
 * User capabilities (ucaps): rights over a card's firmware that an administrator can give to
 * chosen users. Each is a char device that does nothing, and that at first only root may open. A
 * program shows that it has the right by passing the open file when it creates its context.
 */

#include <linux/file.h>
#include <rdma/ib_ucaps.h>

#include "uverbs/internal.h"

static const char *const ucap_names[] = {
	[RDMA_UCAP_MLX5_CTRL_LOCAL] = "mlx5_perm_ctrl_local",
	[RDMA_UCAP_MLX5_CTRL_OTHER_VHCA] = "mlx5_perm_ctrl_other_vhca",
};

static_assert(ARRAY_SIZE(ucap_names) == RDMA_UCAP_MAX);

/* A ucap's minor number is its type. It exists while any driver's device asks for it. */
static int ucap_major;
static unsigned int ucap_users[RDMA_UCAP_MAX];
static DEFINE_MUTEX(ucap_users_lock);

static const struct file_operations ucap_fops = { .owner = THIS_MODULE };

static char *ucap_devnode(const struct device *dev, umode_t *mode)
{
	if (mode)
		*mode = 0600;
	return kasprintf(GFP_KERNEL, "infiniband/%s", dev_name(dev));
}

static const struct class ucap_class = {
	.name = "infiniband_ucaps",
	.devnode = ucap_devnode,
};

/**
 * ib_create_ucap() - make a ucap's char device, or count one more user of it
 * @type: the ucap
 *
 * Return: 0 or a negative errno.
 */
int ib_create_ucap(enum rdma_user_cap type)
{
	struct device *dev;

	if (type >= RDMA_UCAP_MAX)
		return -EINVAL;

	guard(mutex)(&ucap_users_lock);
	if (!ucap_users[type]) {
		dev = device_create(&ucap_class, NULL, MKDEV(ucap_major, type), NULL, "%s",
				    ucap_names[type]);
		if (IS_ERR(dev))
			return PTR_ERR(dev);
	}
	ucap_users[type]++;
	return 0;
}
EXPORT_SYMBOL(ib_create_ucap);

/**
 * ib_remove_ucap() - undo one ib_create_ucap()
 * @type: the ucap
 */
void ib_remove_ucap(enum rdma_user_cap type)
{
	guard(mutex)(&ucap_users_lock);
	if (WARN_ON(type >= RDMA_UCAP_MAX || !ucap_users[type]))
		return;
	ucap_users[type]--;
	if (!ucap_users[type])
		device_destroy(&ucap_class, MKDEV(ucap_major, type));
}
EXPORT_SYMBOL(ib_remove_ucap);

/**
 * ib_get_ucaps() - find the ucaps that the caller's open files stand for
 * @fds: the file descriptors
 * @fd_count: their number
 * @idx_mask: receives a bit for each type
 *
 * Return: 0, -EBADF if one is no ucap's, or -EINVAL if its ucap has been removed.
 */
int ib_get_ucaps(int *fds, int fd_count, uint64_t *idx_mask)
{
	guard(mutex)(&ucap_users_lock);
	*idx_mask = 0;
	for (int i = 0; i < fd_count; i++) {
		CLASS(fd, file)(fds[i]);
		unsigned int type;

		if (fd_empty(file) || fd_file(file)->f_op != &ucap_fops)
			return -EBADF;
		type = iminor(file_inode(fd_file(file)));
		if (!ucap_users[type])
			return -EINVAL;
		*idx_mask |= BIT_ULL(type);
	}
	return 0;
}
EXPORT_SYMBOL(ib_get_ucaps);

/* The ucaps that a program passes to the method that creates its context. */
int uverbs_get_ucaps(struct uverbs_attr_bundle *attrs, u64 *caps)
{
	const u16 id = UVERBS_ATTR_GET_CONTEXT_FD_ARR;
	int count;

	*caps = 0;
	if (!uverbs_attr_is_valid(attrs, id))
		return 0;
	count = uverbs_attr_ptr_get_array_size(attrs, id, sizeof(int));
	if (count < 0)
		return count;
	return ib_get_ucaps(uverbs_attr_get_alloced_ptr(attrs, id), count, caps);
}

ADD_UVERBS_ATTRIBUTES_SIMPLE(ucap_files, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT,
			     UVERBS_ATTR_PTR_IN(UVERBS_ATTR_GET_CONTEXT_FD_ARR,
						UVERBS_ATTR_MIN_SIZE(sizeof(int)), UA_OPTIONAL,
						UA_ALLOC_AND_COPY));

const struct uverbs_definitions uverbs_ucaps_defs = { &ucap_files };

int uverbs_ucaps_init(void)
{
	int err;

	ucap_major = __register_chrdev(0, 0, RDMA_UCAP_MAX, ucap_class.name, &ucap_fops);
	if (ucap_major < 0)
		return ucap_major;
	err = class_register(&ucap_class);
	if (err)
		__unregister_chrdev(ucap_major, 0, RDMA_UCAP_MAX, ucap_class.name);
	return err;
}

void uverbs_ucaps_exit(void)
{
	class_unregister(&ucap_class);
	__unregister_chrdev(ucap_major, 0, RDMA_UCAP_MAX, ucap_class.name);
}
